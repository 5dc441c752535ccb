"""The scales' rows in the table, and what a summary says of them."""

import numpy as np

from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._design.design import Design
from sklearn_choice._results.hypotheses import ChiSquaredTest, wald_test_of_terms
from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray
from sklearn_choice._words import feature_name
from sklearn_choice.exceptions import OmittedTermWarning, SeparationWarning


def scale_terms(design: Design) -> Parameters:
    """Make the table of the scales: one for each level of ``scale=`` but the first."""
    column, levels = feature_name(design.spec.scale), design.scale_levels or []
    return Parameters.of([(f"scale.{column}={level}", "") for level in levels[1:]], Kind.SCALE)


def scale_warnings(results: Results) -> list[Warning]:
    scales, listed = _scales(results), results.parameters.listed
    found: list[Warning] = []
    if (omitted := scales & results.omitted).any():
        message = (
            "Omitted because no case has that level, or other terms can undo any change in "
            f"it, as when the groups share no coefficient: {listed(omitted)}. An omitted "
            "scale is held at 1 and has no standard error."
        )
        found.append(OmittedTermWarning(message))
    if (runaway := scales & results.separated).any():
        message = (
            f"No estimate exists for {listed(runaway)}: the likelihood keeps rising as the "
            "scale nears 0 or infinity, because utility predicts one group's choices "
            "perfectly, or not at all. At that limit the other terms' errors are not "
            "reliable either. Merge the level with another, or use bounds=."
        )
        found.append(SeparationWarning(message))
    return found


def scale_notes(results: Results) -> list[str]:
    design, negative = results.design, _scales(results) & (results.params < 0)
    if not design.scale_levels:
        return []
    notes = [f"The scale of {feature_name(design.spec.scale)}={design.scale_levels[0]} is 1."]
    if negative.any():
        notes.append(
            f"Negative: {results.parameters.listed(negative)}. That group prefers the opposite "
            "of the first, so check its coding, or fit it separately."
        )
    return notes


def scale_tests(results: Results) -> list[ChiSquaredTest]:
    tested = _scales(results) & results.estimated
    return wald_tests_of_scales(results, tested)


def wald_tests_of_scales(results: Results, scales: BoolArray) -> list[ChiSquaredTest]:
    """Test each scale that has an error against 1, and then, if there are several, all of them."""
    scales = scales & np.isfinite(results.covariance.diagonal())
    singles = [np.arange(len(scales)) == place for place in np.flatnonzero(scales)]
    return [
        wald_test_of_terms(f"Wald test of {equal_to_one(results, tested)}", results, tested)
        for tested in ([*singles, scales] if len(singles) > 1 else singles)
    ]


def equal_to_one(results: Results, scales: BoolArray) -> str:
    return f"{results.parameters.listed(scales) if scales.sum() == 1 else 'the scales'} = 1"


def _scales(results: Results) -> BoolArray:
    names = set(scale_terms(results.design).names)
    return np.array([name in names for name in results.names], dtype=bool)
