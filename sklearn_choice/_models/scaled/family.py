"""``scale=``: any family of independent cases, with utility scaled for each group of cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.likelihood import CaseLikelihood
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.scale import ScaledLikelihood, linearised, scaled
from sklearn_choice._core.solver import Options
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._models.base import terms_of_utility
from sklearn_choice._models.scaled.search import ScaleSearch, fit_logit
from sklearn_choice._models.scaled.terms import (
    scale_notes,
    scale_terms,
    scale_tests,
    scale_warnings,
)
from sklearn_choice._results.family import Family, Maximum
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.report import Section
from sklearn_choice._results.results import Results
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray, Term


class FamilyOfCases(Family, CaseLikelihood, Protocol):
    """A family that is its own likelihood, and whose own terms end the table."""


def with_scales(
    family: FamilyOfCases, design: Design, starts: Sequence[Any] = ((),)
) -> tuple[Family, Parameters]:
    """Return the family, scaled if the design asks for that, and the terms before its own."""
    if len(design.scale_levels or ()) < 2:
        return family, terms_of_utility(design)
    scales = scale_terms(design)
    return ScaledFamily(family, scales.names, np.array(starts)), terms_of_utility(design) + scales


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
