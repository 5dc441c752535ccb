"""The directions in which a concave likelihood rises for ever."""

from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.concave.likelihood import ConcaveLikelihood, mean_structure
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.linalg import independent_columns, solve_positive, submatrix
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._core.solver import Loss, Options, minimize
from sklearn_choice._typing import BoolArray, FloatArray

# An outcome is ruled out if it holds less than this share of all weighted probability.
_NEGLIGIBLE = 1e-10
# A Hessian cannot show a smaller share of the information through its rounding errors.
_LEAST_CURVATURE = 1e-14
# Hundreds of separated terms take many steps.
_PATIENT = Options(max_iter=500)


def negligible_weight(batches: Batches[Any]) -> float:
    """Return the weighted probability below which a fit has ruled an outcome out."""
    return _NEGLIGIBLE * batches.sum(lambda batch: batch.sets.total_weight)


def with_separation(
    found: Estimate,
    likelihood: ConcaveLikelihood,
    batches: Batches[Any],
    parameters: Parameters,
    suspects: BoolArray,
) -> Estimate:
    """Find the directions that only the outcomes which the fit rules out speak of.

    Large finite terms rule outcomes out too. So the fit is repeated along those directions
    alone, with all else at zero: only separation rules the same outcomes out again.
    """
    negligible, information = negligible_weight(batches), parameters.to_free(found.information)

    def in_play(params: FloatArray) -> FloatArray:
        return parameters.to_free(mean_structure(likelihood, batches, params, negligible))

    remaining = in_play(found.params)
    lost, directions = _null_space(remaining, suspects, information)
    flat = lost
    while lost.any():
        along, n_lost = parameters.to_terms(directions), lost.sum()
        start = found.params[lost]
        remaining += in_play(_maximum_along(along, start, likelihood, batches, found.information))
        lost, directions = _null_space(remaining, suspects, information)
        if lost.sum() >= n_lost:
            break
    return replace(
        found,
        hessian=found.hessian + np.diag(_LEAST_CURVATURE * information.diagonal() * (flat & ~lost)),
        unbounded=parameters.to_terms(directions),
        identified=found.identified & ~lost,
    )


def _null_space(
    gram: FloatArray, suspects: BoolArray, information: FloatArray
) -> tuple[BoolArray, FloatArray]:
    """Return the terms that repeat earlier ones, and for each the direction that cancels it."""
    kept = suspects.copy()
    kept[suspects] = independent_columns(submatrix(gram, suspects))
    lost = suspects & ~kept
    directions = np.eye(len(kept))[:, lost]
    directions[kept] = -solve_positive(submatrix(gram, kept), gram[np.ix_(kept, lost)])
    size = np.abs(directions) * np.sqrt(information.diagonal())[:, None]
    directions[size < 1e-7 * size.max(axis=0, initial=0)] = 0.0
    return lost, directions


def _maximum_along(
    directions: FloatArray,
    start: FloatArray,
    likelihood: ConcaveLikelihood,
    batches: Batches[Any],
    information: FloatArray,
) -> FloatArray:
    def objective(steps: FloatArray, with_hessian: bool) -> Loss:
        loss = batches.sum(likelihood.loss, directions @ steps, with_hessian).mean()
        hessian = None if loss.hessian is None else directions.T @ loss.hessian @ directions
        return Loss(loss.value, loss.gradient @ directions, hessian)

    scale = directions.T @ information @ directions
    return directions @ minimize(objective, start, scale, Penalty.none(len(start)), _PATIENT).params
