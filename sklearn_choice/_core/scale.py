"""Utilities that are multiplied by a scale for each group of cases, as in pooled surveys.

The parameters are the terms of utility, a scale for each group but the first, and then
any others. The offset is not scaled.
"""

from dataclasses import dataclass, replace

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.likelihood import Likelihood
from sklearn_choice._core.solver import Loss
from sklearn_choice._typing import FloatArray


def scaled(block: Block, scales: FloatArray) -> Block:
    """Multiply each case's columns by its scale."""
    return block.scaled(case_scales(block, scales))


def case_scales(block: Block, scales: FloatArray) -> FloatArray:
    assert block.sets.scale is not None
    return np.append(1.0, scales)[block.sets.scale]


def linearised(block: Block, params: FloatArray, n_scales: int) -> tuple[Block, FloatArray]:
    """Return a plain block with a column per scale, and parameters for it.

    It has the same utilities, and the same first derivatives by every parameter.
    """
    terms = block.n_terms + np.arange(n_scales)
    in_group = np.arange(1, n_scales + 1)[:, None, None] == block.sets.scale
    columns = block.product(params[: block.n_terms]) * in_group
    block = scaled(block, params[terms])
    wider = replace(
        block,
        n_terms=block.n_terms + n_scales,
        generic=np.concatenate([block.generic, columns]),
        generic_terms=np.append(block.generic_terms, terms),
    )
    params = params.copy()
    params[terms] = 0.0
    return wider, params


@dataclass(frozen=True)
class ScaledLikelihood:
    """A likelihood of independent cases, with scaled utilities."""

    inner: Likelihood
    n_scales: int

    def loss(self, block: Block, params: FloatArray, with_hessian: bool) -> Loss:
        at = linearised(block, params, self.n_scales)
        loss = self.inner.loss(*at, with_hessian)
        if loss.hessian is not None:
            # Utility is a product, so it has a second derivative by a term and a scale.
            scores = block.sets.weighted(self.inner.scores(*at)[: block.n_terms])
            for group, term in enumerate(block.n_terms + np.arange(self.n_scales), start=1):
                cross = scores @ (block.sets.scale == group) / params[term]
                loss.hessian[term, : block.n_terms] -= cross
                loss.hessian[: block.n_terms, term] -= cross
        return loss

    def scores(self, block: Block, params: FloatArray) -> FloatArray:
        return self.inner.scores(*linearised(block, params, self.n_scales))
