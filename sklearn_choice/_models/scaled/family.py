"""``scale=``: any family of independent cases, with utility scaled for each group of cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.likelihood import CaseLikelihood
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.scale import ScaledLikelihood, linearised, scaled
from sklearn_choice._core.solver import Options
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._models.base import terms_of_utility
from sklearn_choice._models.scaled.search import ScaleSearch, fit_logit
from sklearn_choice._results.family import Family, Maximum
from sklearn_choice._results.hypotheses import ChiSquaredTest, wald_tests_of_scales
from sklearn_choice._results.report import Section
from sklearn_choice._results.results import Results
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, FloatArray, Term
from sklearn_choice._words import feature_name
from sklearn_choice.exceptions import OmittedTermWarning, SeparationWarning


class FamilyOfCases(Family, CaseLikelihood, Protocol):
    """A family that is its own likelihood, and whose own terms end the table."""


def scale_terms(design: Design) -> Parameters:
    """Make the table of the scales: one for each level of ``scale=`` but the first."""
    column, levels = feature_name(design.spec.scale), design.scale_levels or []
    return Parameters.of([(f"scale.{column}={level}", "") for level in levels[1:]], Kind.SCALE)


def with_scales(
    family: FamilyOfCases, design: Design, starts: Sequence[Any] = ((),)
) -> tuple[Family, Parameters]:
    """Return the family, scaled if the design asks for that, and the terms before its own."""
    scales = scale_terms(design)
    whole = ScaledFamily(family, scales.names, np.array(starts)) if len(scales) else family
    return whole, terms_of_utility(design) + scales


@saved("scaled")
@dataclass(frozen=True)
class ScaledFamily(Family):
    """The scales follow the terms of utility in the table, and precede the inner family's."""

    inner: FamilyOfCases
    terms: list[Term]
    #: A row for each start of the inner family's own terms.
    starts: FloatArray

    def maximize(self, training: Encoded, parameters: Parameters, options: Options) -> Maximum:
        blocks = self.inner.blocks_to_fit(training)
        likelihood = ScaledLikelihood(self.inner, len(self.terms))
        logit = fit_logit(blocks, parameters, options)
        search = ScaleSearch(likelihood, blocks, logit, options, len(self.terms))
        starts = [np.append(np.ones(len(self.terms)), own) for own in self.starts]
        return Maximum(self, *search.best(parameters, starts), likelihood, blocks)

    def maximize_near(
        self, last: Estimate, training: Encoded, parameters: Parameters, options: Options
    ) -> Estimate:
        """Start anew: under a strong penalty the scales rest on the constants, and may be wild."""
        return self.maximize(training, parameters.changed(..., start=np.nan), options).estimate

    def shares_within_nests(self, training: Encoded) -> FloatArray:
        return self.inner.shares_within_nests(training)

    def log_proba(self, block: Block, params: FloatArray) -> FloatArray:
        return self.inner.log_proba(*self._scaled(block, params))

    def proba(self, block: Block, params: FloatArray) -> FloatArray:
        return self.inner.proba(*self._scaled(block, params))

    def log_sum(self, block: Block, params: FloatArray) -> FloatArray:
        return self.inner.log_sum(*self._scaled(block, params))

    def utility(self, block: Block, params: FloatArray) -> FloatArray:
        return self.inner.utility(*self._scaled(block, params))

    def log_proba_gradient(
        self, block: Block, params: FloatArray, size: FloatArray, outcomes: Outcomes
    ) -> FloatArray:
        at = linearised(block, params, len(self.terms))
        return self.inner.log_proba_gradient(*at, size, outcomes)

    def log_sum_gradient(self, block: Block, params: FloatArray) -> FloatArray:
        return self.inner.log_sum_gradient(*linearised(block, params, len(self.terms)))

    def warnings(self, results: Results) -> list[Warning]:
        return scale_warnings(results) + self.inner.warnings(results)

    def notes(self, results: Results) -> list[str]:
        return scale_notes(results) + self.inner.notes(results)

    def tests(self, results: Results) -> list[ChiSquaredTest]:
        return scale_tests(results) + self.inner.tests(results)

    def sections(self, results: Results) -> list[Section]:
        return self.inner.sections(results)

    def lacks(self, other: Family) -> str | None:
        if not isinstance(other, ScaledFamily):
            return self.inner.lacks(other)
        return self.inner.lacks(other.inner) if other.terms == self.terms else "some scales"

    def _scaled(self, block: Block, params: FloatArray) -> tuple[Block, FloatArray]:
        terms = block.n_terms + np.arange(len(self.terms))
        return scaled(block, params[terms]), np.delete(params, terms)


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


def _scales(results: Results) -> BoolArray:
    names = set(scale_terms(results.design).names)
    return np.array([name in names for name in results.names], dtype=bool)
