"""The mixed logit as a family."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.concave import maximize_concave
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._data.persons import require_one_per_person
from sklearn_choice._design.design import Encoded
from sklearn_choice._models.mixed import summary
from sklearn_choice._models.mixed.estimation import estimate_mixed
from sklearn_choice._models.mixed.panels import by_person
from sklearn_choice._models.mixed.probabilities import MixedLogit
from sklearn_choice._results.family import Family, Maximum
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.report import Section
from sklearn_choice._results.results import Results
from sklearn_choice._typing import FloatArray, Term

_PERFECT_CORRELATION = 1 - 1e-3


@dataclass(frozen=True)
class MixedFamily(MixedLogit, Family):
    random_names: list[Term]
    panel: list[Any]
    #: None outside a panel; with frequency weights, the persons' total weight.
    n_persons: float | None = None
    #: The conditional logit's parameters and mean loss.
    logit_params: FloatArray = field(default_factory=lambda: np.empty(0))
    logit_loss: float = np.nan

    def maximize(self, training: Encoded, parameters: Parameters, options: Options) -> Maximum:
        require_one_per_person(training.choices, "weight", "cluster")
        linear = parameters.head(self.mixing.n_terms)
        logit = maximize_concave(Logit(), training.blocks, linear, Options())
        persons = training.blocks.rebuild(
            partial(by_person, mixing=self.mixing, n_draws=len(self.draws))
        )
        fitted, estimate, persons = estimate_mixed(
            logit, self.mixing, self.draws, persons, parameters, options, is_panel=self.has_panel
        )
        frequency = training.design.spec.weight_type == "frequency"
        n_persons = sum(p.sets.total_weight if frequency else p.sets.n_cases for p in persons)
        family = replace(
            self,
            mixing=fitted.mixing,
            anchor=fitted.anchor,
            n_persons=n_persons if self.has_panel else None,
            logit_params=logit.params,
            logit_loss=logit.loss,
        )
        is_correlation = parameters.of_kind(Kind.CORRELATION)
        perfect = is_correlation & (np.abs(estimate.params) > _PERFECT_CORRELATION)
        estimate = replace(estimate, on_bound=estimate.on_bound | perfect)
        linear_now = self.mixing.terms[self.mixing.signs != fitted.mixing.signs]
        parameters = parameters.changed(linear_now, kinds=Kind.SLOPE)
        return Maximum(family, parameters, estimate, family, persons)

    @property
    def random_terms(self) -> list[int]:
        return list(self.random)

    @property
    def has_panel(self) -> bool:
        return bool(self.panel)

    def log_likelihood(self, blocks: Batches[Block], params: FloatArray) -> float:
        likelihood, loadings = self.likelihood, self.mixing.to_loadings(params)
        return blocks.rebuild(self.persons).sum(
            lambda batch: likelihood.log_likelihoods(batch, loadings) @ batch.sets.weights
        )

    def warnings(self, results: Results) -> list[Warning]:
        return summary.diagnose_mixing(self, results, self.logit_params)

    def notes(self, results: Results) -> list[str]:
        return summary.correlation_notes(results)

    def tests(self, results: Results) -> list[ChiSquaredTest]:
        return summary.spread_tests(results, self.logit_loss)

    def sections(self, results: Results) -> list[Section]:
        return summary.mixing_sections(self, results, self.n_persons)

    def lacks(self, other: Family) -> str | None:
        if not isinstance(other, MixedFamily):
            return Family.lacks(self, other)
        own, needed = (
            {(name, law.name) for name, law in zip(f.random_names, f.random.values(), strict=True)}
            for f in (self, other)
        )
        if not needed <= own:
            return "some random coefficients"
        if len(needed) > 1 and other.mixing.correlated and not self.mixing.correlated:
            return "the correlations"
        return (
            "the same persons, as their panels differ"
            if needed and self.panel != other.panel
            else None
        )
