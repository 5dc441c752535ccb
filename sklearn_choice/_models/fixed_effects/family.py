"""The fixed-effects logit as a family."""

from dataclasses import dataclass

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.concave.penalised import maximize_penalised
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._design.design import Encoded
from sklearn_choice._models.fixed_effects.likelihood import FixedEffects
from sklearn_choice._results.family import Family, Maximum
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray

_NO_PROBABILITIES = "The fixed-effects logit gives no probabilities: they depend on the outcomes."


@saved("fixed effects")
@dataclass(frozen=True)
class FixedEffectsFamily(Family):
    """Its likelihood holds the outcomes, so it is made anew for each data set."""

    def maximize(self, training: Encoded, parameters: Parameters, options: Options) -> Maximum:
        likelihood = _likelihood(training.choices)
        estimate = maximize_penalised(likelihood, training.blocks, parameters, options)
        return Maximum(self, parameters, estimate, likelihood, training.blocks)

    def null_log_likelihood(self, training: Encoded, *, constants: bool) -> float:
        no_terms = np.zeros(len(training.design.terms))
        return mean_log_likelihood(training.choices, training.blocks, no_terms)

    def log_proba(self, block: Block, params: FloatArray) -> FloatArray:
        raise TypeError(_NO_PROBABILITIES)

    def log_sum(self, block: Block, params: FloatArray) -> FloatArray:
        raise TypeError(_NO_PROBABILITIES)


def mean_log_likelihood(choices: ChoiceData, blocks: Batches[Block], params: FloatArray) -> float:
    """Average the conditional log-likelihood over the cases with both outcomes."""
    total = blocks.sum(_likelihood(choices).log_likelihood, params)
    return total / sum(sets.total_weight for sets in choices.sets)


def _likelihood(choices: ChoiceData) -> FixedEffects:
    return FixedEffects(choices.is_chosen.ravel())
