"""The conditional logit: P(j) = exp(V_j) / sum_k exp(V_k) within each case."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.concave.likelihood import Expansion
from sklearn_choice._core.softmax import log_softmax, log_sum_exp, softmax_in_place
from sklearn_choice._core.solver import Loss
from sklearn_choice._typing import FloatArray


@dataclass(frozen=True)
class Logit:
    """The conditional logit, one block of cases at a time."""

    def log_proba(self, block: Block, params: FloatArray) -> FloatArray:
        return log_softmax(block.utility(params))

    def proba(self, block: Block, params: FloatArray) -> FloatArray:
        proba = _utility_of_all_slots(block, params)
        softmax_in_place(proba, block.sets.available)
        return proba

    def log_sum(self, block: Block, params: FloatArray) -> FloatArray:
        return log_sum_exp(block.utility(params))

    def loss(self, block: Block, params: FloatArray, with_hessian: bool) -> Loss:
        if block.sets.shares is None and block.pairs:
            return block.pairs.loss(params, with_hessian)
        value, proba = _value_and_proba(block, params)
        hessian = block.covariance(proba) if with_hessian else None
        return Loss(value, _gradient(block, proba), hessian, block.sets.total_weight)

    def expansion(self, block: Block, params: FloatArray) -> Expansion:
        value, proba = _value_and_proba(block, params)
        loss = Loss(value, _gradient(block, proba.copy()), None, block.sets.total_weight)
        return Expansion(loss, block, proba)

    def scores(self, block: Block, params: FloatArray) -> Any:
        return -block.sparse_case_gradients(block.sets.less_observed(self.proba(block, params)))

    def score_spread(self, block: Block, params: FloatArray) -> FloatArray:
        return block.covariance(block.sets.observed)

    def structure(
        self, block: Block, params: FloatArray | None = None, negligible: float = 0.0
    ) -> Loss:
        sets = block.sets
        in_play = sets.is_available
        if params is not None:
            in_play = sets.is_chosen | (sets.weighted(self.proba(block, params)) > negligible)
        sizes = in_play.sum(axis=0)
        # A case with one outcome in play has no variance, and would only add rounding errors.
        hessian = block.covariance(in_play * ((sizes > 1) / sizes))
        return Loss(0.0, np.zeros(block.n_terms), hessian, sets.total_weight)


def _utility_of_all_slots(block: Block, params: FloatArray) -> FloatArray:
    utility = block.product(params)
    if block.sets.offset is not None:
        utility += block.sets.offset
    return utility


def _value_and_proba(block: Block, params: FloatArray) -> tuple[float, FloatArray]:
    sets, proba = block.sets, _utility_of_all_slots(block, params)
    chosen_utility = sets.at_chosen(proba)
    return sets.weighted(softmax_in_place(proba, sets.available) - chosen_utility).sum(), proba


def _gradient(block: Block, proba: FloatArray) -> FloatArray:
    return block.gradient(block.sets.weighted(block.sets.less_observed(proba)))
