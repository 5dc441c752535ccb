"""The nested logit as a family: its fit, and what its summary says of the scales."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_choice._core.concave import maximize_concave
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._design.training import Training
from sklearn_choice._models.nested.estimation import estimate_nested
from sklearn_choice._models.nested.likelihood import Nested
from sklearn_choice._results.family import Family, Maximum
from sklearn_choice._results.hypotheses import ChiSquaredTest, wald_test_of_terms
from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray
from sklearn_choice.exceptions import OmittedTermWarning, SeparationWarning


@dataclass(frozen=True)
class NestedFamily(Nested, Family):
    nest_names: list[Any]
    members: list[frozenset[Any]]
    #: The mean loss of the conditional logit, against which the LR test of the scales runs.
    logit_loss: float = np.nan

    def maximize(self, training: Training, parameters: Parameters, options: Options) -> Maximum:
        blocks, linear = training.blocks, parameters.head(len(training.design.terms))
        logit = maximize_concave(Logit(), blocks, linear, replace(options, verbose=0))
        estimate = estimate_nested(self, blocks, parameters, logit, options)
        return Maximum(replace(self, logit_loss=logit.loss), parameters, estimate, self, blocks)

    def warnings(self, results: Results) -> list[Warning]:
        return [*_omitted_scales(results), *_runaway_scales(results)]

    def notes(self, results: Results) -> list[str]:
        return _implausible_scales(results)

    def tests(self, results: Results) -> list[ChiSquaredTest]:
        tested = ~results.of_utility & results.estimated
        if not tested.any():
            return []
        tests = _wald_tests(results, tested & np.isfinite(results.covariance.diagonal()))
        table = results.parameters
        admits_one = (table.lower <= 1) & (table.upper >= 1) & ~(np.abs(table.fixed - 1) > 0)
        if results.why_no_lr_test is None and admits_one[~results.of_utility].all():
            statistic = 2 * results.n_cases * (self.logit_loss - results.estimate.loss)
            name = f"LR test of {_hypothesis(results, tested)}"
            tests.append(ChiSquaredTest(name, statistic, int(tested.sum())))
        return tests

    def lacks(self, other: Family) -> str | None:
        if not isinstance(other, NestedFamily):
            return Family.lacks(self, other)
        own, needed = ({nest for nest in each.members if len(nest) > 1} for each in (self, other))
        if not needed <= own:
            return "some nests"
        is_shared = self.n_scales < len(own)
        if needed and is_shared and not (needed == own and other.n_scales == 1):
            return "a scale for each nest, as its nests share one scale"
        return None


def _omitted_scales(results: Results) -> list[Warning]:
    omitted, silent = (
        ~results.of_utility & results.omitted,
        results.estimate.information.diagonal() <= 0,
    )
    causes = {
        "no case has an open choice between two of the nest's alternatives": omitted & silent,
        "the other terms can undo any change in it, as when a nest holds all alternatives or "
        "the model has only constants": omitted & ~silent,
    }
    return [
        OmittedTermWarning(
            f"Omitted because {cause}: {results.parameters.listed(scales)}. An omitted scale is "
            "held at 1 and has no standard error."
        )
        for cause, scales in causes.items()
        if scales.any()
    ]


def _runaway_scales(results: Results) -> list[Warning]:
    runaway = ~results.of_utility & results.separated
    if not runaway.any():
        return []
    message = (
        f"No estimate exists for {results.parameters.listed(runaway)}: the likelihood keeps "
        "rising as the scale nears 0, where utility predicts the choice within the nest "
        "perfectly, or infinity, where it predicts nothing. At that limit the other terms' errors "
        "are not reliable either. Use shared_scale=True, other nests or more cases."
    )
    return [SeparationWarning(message)]


def _implausible_scales(results: Results) -> list[str]:
    values = results.coefficients
    outside = ~results.of_utility & ((values <= 0) | (values > 1))
    if not outside.any():
        return []
    return [
        f"Outside (0, 1]: {results.parameters.listed(outside)}. With such a scale the model does "
        "not agree with utility maximisation for all data; try other nests."
    ]


def _hypothesis(results: Results, tested: BoolArray) -> str:
    return f"{results.parameters.listed(tested) if tested.sum() == 1 else 'the scales'} = 1"


def _wald_tests(results: Results, scales: BoolArray) -> list[ChiSquaredTest]:
    """Test each scale against 1, and then, if there are several, all of them."""
    singles = [np.arange(len(scales)) == place for place in np.flatnonzero(scales)]
    return [
        wald_test_of_terms(f"Wald test of {_hypothesis(results, tested)}", results, tested)
        for tested in ([*singles, scales] if len(singles) > 1 else singles)
    ]
