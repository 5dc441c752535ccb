"""From the conditional logit's fit to the nested logit's."""

from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.concave import negligible_weight
from sklearn_choice._core.estimation import Estimate, extend
from sklearn_choice._core.linalg import independent_columns, submatrix
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.solver import Loss, Options
from sklearn_choice._models.nested.likelihood import Nested
from sklearn_choice._typing import BoolArray, FloatArray

# A scale has run away if it is off 1 by this factor, or kept only this share of its information.
_EXTREME = 1e3
_COLLAPSED = 1e-6


def estimate_nested(
    nested: Nested,
    blocks: Batches[Block],
    parameters: Parameters,
    logit: Estimate,
    options: Options,
) -> Estimate:
    """Maximise the likelihood, holding the scales that the data cannot identify at 1."""
    n_terms = len(logit.params)
    start = parameters.guess(np.append(logit.params, np.ones(nested.n_scales)))
    structure = blocks.sum(nested.structure, start, negligible_weight(blocks)).mean().hessian
    assert structure is not None
    free = np.append(logit.identified, parameters.free[n_terms:])
    free[free] = independent_columns(submatrix(parameters.to_free(structure), free))
    information, omitted = structure.diagonal()[n_terms:], ~free[n_terms:]
    maximise = partial(
        extend,
        logit,
        batches=blocks,
        parameters=parameters,
        options=options,
        information=information,
        omitted=omitted,
    )

    def with_signs(signs: FloatArray) -> Estimate:
        in_logs = _InLogs(nested, signs)
        fit = maximise(in_logs, start=np.append(logit.params, np.zeros(nested.n_scales)))
        params, slope = in_logs.params(fit.params)
        return replace(fit, params=params, hessian=fit.hessian / np.outer(slope, slope))

    # Steps in the scales themselves overshoot, and can get trapped near zero, so logs come first.
    in_logs = not parameters.is_constrained[n_terms:].any()
    found = with_signs(np.ones(nested.n_scales)) if in_logs else maximise(nested, start=start)
    # If they fail, a maximum at a negative scale may lie beyond zero, or beyond infinity.
    if in_logs and not found.converged:
        found = min(found, maximise(nested, start=start), key=attrgetter("loss"))
    if in_logs and (runaway := _runaway(found, n_terms)).any():
        signs = np.where(runaway[n_terms:], -1.0, 1.0)
        found = min(found, with_signs(signs), key=attrgetter("loss"))
    runaway = _runaway(found, n_terms)
    return replace(
        found,
        unbounded=np.hstack([found.unbounded, np.eye(len(start))[:, runaway]]),
        identified=found.identified & ~runaway,
    )


@dataclass(frozen=True)
class _InLogs:
    """The nested logit as a function of the logarithms of its scales' sizes."""

    nested: Nested
    signs: FloatArray

    def params(self, in_logs: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the nested logit's parameters, and their derivatives by `in_logs`."""
        coef, logs = np.split(in_logs, [len(in_logs) - len(self.signs)])
        # A trial step may be wild, but must not overflow.
        scales = self.signs * np.exp(logs.clip(-100, 100))
        return np.append(coef, scales), np.append(np.ones(len(coef)), scales)

    def loss(self, block: Block, in_logs: FloatArray, with_hessian: bool) -> Loss:
        params, slope = self.params(in_logs)
        loss = self.nested.loss(block, params, with_hessian)
        gradient, hessian = loss.gradient * slope, loss.hessian
        if hessian is not None:
            is_scale = np.arange(len(params)) >= block.n_terms
            hessian = hessian * np.outer(slope, slope) + np.diag(gradient * is_scale)
        return replace(loss, gradient=gradient, hessian=hessian)

    def scores(self, block: Block, in_logs: FloatArray) -> FloatArray:
        params, slope = self.params(in_logs)
        return self.nested.scores(block, params) * slope[:, None]


def _runaway(fit: Estimate, n_terms: int) -> BoolArray:
    """Mark the scales that are on their way to zero or infinity."""
    size = np.abs(fit.params)
    collapsed = np.abs(fit.hessian.diagonal()) * size**2 < _COLLAPSED * fit.information.diagonal()
    extreme = (size > _EXTREME) | ((size < 1 / _EXTREME) & (not fit.converged))
    return (collapsed | extreme) & fit.identified & (np.arange(len(size)) >= n_terms)
