"""Utilities that are multiplied by a scale for each group of cases, as in pooled surveys.

The parameters are the terms of utility, a scale for each group but the first, and then
any others. The offset is not scaled.
"""

from dataclasses import dataclass, replace

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.likelihood import CaseLikelihood
from sklearn_choice._core.solver import Loss
from sklearn_choice._typing import BoolArray, FloatArray


def scaled(block: Block, scales: FloatArray) -> Block:
    """Multiply each case's columns by its scale."""
    return block.scaled(case_scales(block, scales))


def case_scales(block: Block, scales: FloatArray) -> FloatArray:
    assert block.sets.scale is not None
    return np.append(1.0, scales)[block.sets.scale]


def with_columns(block: Block, columns: FloatArray) -> Block:
    """Append a generic term for each of some ``(n_slots, n_cases)`` columns."""
    return replace(
        block,
        n_terms=block.n_terms + len(columns),
        generic=np.concatenate([block.generic, columns]),
        generic_terms=np.append(block.generic_terms, block.n_terms + np.arange(len(columns))),
    )


def linearised(block: Block, params: FloatArray, n_scales: int) -> tuple[Block, FloatArray]:
    """Return a plain block with a column per scale, and parameters for it.

    It has the same utilities, and the same first derivatives by every parameter.
    """
    terms = block.n_terms + np.arange(n_scales)
    columns = block.product(params[: block.n_terms]) * _in_groups(block, n_scales)[:, None]
    wider = with_columns(scaled(block, params[terms]), columns)
    params = params.copy()
    params[terms] = 0.0
    return wider, params


def product_rule(
    block: Block, gradients: FloatArray, params: FloatArray, n_scales: int
) -> FloatArray:
    """Return what the Hessian on a `linearised` block lacks, given each case's gradient there."""
    scales, hessian = block.n_terms + np.arange(n_scales), np.zeros((len(params),) * 2)
    in_group = _in_groups(block, n_scales).T
    hessian[: block.n_terms, scales] = gradients[: block.n_terms] @ (in_group / params[scales])
    return hessian + hessian.T


@dataclass(frozen=True)
class ScaledLikelihood:
    """A likelihood of independent cases, with scaled utilities."""

    inner: CaseLikelihood
    n_scales: int

    def loss(self, block: Block, params: FloatArray, with_hessian: bool) -> Loss:
        at = linearised(block, params, self.n_scales)
        loss = self.inner.loss(*at, with_hessian)
        if loss.hessian is None:
            return loss
        gradients = -block.sets.weighted(self.inner.scores(*at))
        return replace(
            loss, hessian=loss.hessian + product_rule(block, gradients, params, self.n_scales)
        )

    def scores(self, block: Block, params: FloatArray) -> FloatArray:
        return self.inner.scores(*linearised(block, params, self.n_scales))

    def score_spread(self, block: Block, params: FloatArray) -> FloatArray:
        return self.inner.score_spread(*linearised(block, params, self.n_scales))


def _in_groups(block: Block, n_scales: int) -> BoolArray:
    """Mark the cases of each scale."""
    return np.arange(1, n_scales + 1)[:, None] == block.sets.scale
