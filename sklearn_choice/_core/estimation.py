"""From a likelihood to estimates: omitted terms, a quick start, and separation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.family import ConcaveLikelihood, Likelihood
from sklearn_choice._core.linalg import (
    independent_columns,
    is_positive,
    solve_positive,
    submatrix,
)
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._core.solver import HeadStart, Loss, Options, Solution, minimize
from sklearn_choice._typing import BoolArray, FloatArray

# Large fits start from a rough fit to one batch in this many.
_PILOT_STEP = 8
_PILOT_CASES_PER_TERM = 15
# A warm start whose utilities spread further than this belongs to other data.
_FAR_START = 100.0
# With more terms than this, a Hessian costs several gradients.
_DEAR_HESSIAN = 50
# A pilot has misled if the first Newton step on all cases is longer than this.
_PILOT_REACH = 0.5
_PILOT_OPTIONS = Options(tol=1e-2, max_iter=15, refresh_above=0.3)
# Look for separation if the information in some direction fell below this share.
_COLLAPSED = 1e-4
# An outcome is ruled out if it holds less than this share of all weighted probability.
_NEGLIGIBLE = 1e-10


@dataclass(frozen=True)
class Estimate:
    """The maximum of a likelihood. Losses and their Hessians are means over cases."""

    params: FloatArray
    loss: float
    hessian: FloatArray
    #: The Hessian at equal probabilities: the natural scale of the parameters.
    information: FloatArray
    #: Parameters held at zero because the data says nothing of them.
    omitted: BoolArray
    #: ``(n_params, n_directions)``: the directions in which separation leaves no estimate.
    unbounded: FloatArray
    #: The parameters on which the Hessian can be inverted.
    identified: BoolArray
    n_iter: int
    converged: bool


def mean_loss(
    likelihood: Likelihood, batches: Batches[Any], free: BoolArray, held: FloatArray | float = 0.0
) -> Callable[[FloatArray, bool], Loss]:
    """Return the solver's objective in the free parameters, the others being `held`."""

    def objective(params: FloatArray, with_hessian: bool) -> Loss:
        loss = batches.sum(likelihood.loss, held + expand(params, free), with_hessian).mean()
        hessian = None if loss.hessian is None else submatrix(loss.hessian, free)
        return Loss(loss.value, loss.gradient[free], hessian, loss.weight)

    return objective


def expand(values: FloatArray, free: BoolArray) -> FloatArray:
    """Spread a vector or square matrix over all parameters, with zeros for the fixed."""
    if free.all():
        return values
    result = np.zeros((len(free),) * values.ndim)
    result[np.ix_(*[free] * values.ndim)] = values
    return result


def estimate(
    likelihood: ConcaveLikelihood,
    batches: Batches[Any],
    penalty: Penalty,
    options: Options,
    start: FloatArray | None = None,
    *,
    warm: bool = False,
) -> Estimate:
    """Maximise a concave likelihood, and find the terms that have no estimate.

    A `warm` start is taken to be near the maximum; any other is only a guess.
    """
    start = np.zeros(len(penalty.l1)) if start is None else start
    information, free, pilot = _identify(likelihood, batches, penalty)
    objective, free_penalty = mean_loss(likelihood, batches, free), penalty[free]
    if warm and start @ information @ start > _FAR_START**2:
        start, warm = np.zeros(len(start)), False
    params, first = start[free], None
    if pilot is not None and not warm:
        rough = minimize(
            mean_loss(likelihood, pilot, free),
            params,
            submatrix(information, free),
            free_penalty,
            _PILOT_OPTIONS,
            HeadStart(submatrix(information, free)),
        )
        first = _if_near(rough, objective, free_penalty)
        if first is not None:
            params = rough.params
        else:
            information = _structure(likelihood, batches)
    if len(params) > _DEAR_HESSIAN:
        options = replace(options, refresh_above=0.08)
    if options.tol > Options.tol:
        # Too loose a stop could come before a single separated case shows in the Hessian.
        loosest = np.sqrt(_COLLAPSED / 10 / _count_cases(batches))
        options = replace(options, tol=min(options.tol, float(loosest)))
    solution = minimize(
        objective, params, submatrix(information, free), free_penalty, options, first
    )

    result = Estimate(
        params=expand(solution.params, free),
        loss=solution.value,
        hessian=expand(solution.hessian, free),
        information=information,
        omitted=~free,
        unbounded=np.zeros((len(free), 0)),
        identified=free,
        n_iter=solution.n_iter,
        converged=solution.converged,
    )
    unpenalised = free & ~penalty.penalised
    if is_positive(submatrix(result.hessian - _COLLAPSED * information, unpenalised)):
        return result
    if options.tol > Options.tol and result.converged:
        return estimate(
            likelihood, batches, penalty, replace(options, tol=Options.tol), start, warm=warm
        )
    return _with_separation(result, likelihood, batches, unpenalised)


def _identify(
    likelihood: ConcaveLikelihood, batches: Batches[Any], penalty: Penalty
) -> tuple[FloatArray, BoolArray, Batches[Any] | None]:
    """Return the information, the terms to estimate, and pilot batches that identify them too."""
    pilot = _pilot(batches, len(penalty.l1))
    information = _structure(likelihood, pilot or batches)
    free = _estimable(information, penalty)
    # What part of the data identifies, all of it does; only a gap needs a second look.
    if pilot is None or free.all():
        return information, free, pilot
    information = _structure(likelihood, batches)
    free_in_all = _estimable(information, penalty)
    return information, free_in_all, pilot if (free == free_in_all).all() else None


def _if_near(
    rough: Solution, objective: Callable[[FloatArray, bool], Loss], penalty: Penalty
) -> HeadStart | None:
    """Try a pilot's fit on all cases; None if it misleads, as when it missed an outlier."""
    if not rough.converged:
        return None
    loss = objective(rough.params, False)
    try:
        step = penalty.newton_step(rough.params, loss.gradient, rough.hessian)
    except np.linalg.LinAlgError:
        return None
    return HeadStart(rough.hessian, loss) if step @ rough.hessian @ step < _PILOT_REACH**2 else None


def _pilot(batches: Batches[Any], n_terms: int) -> Batches[Any] | None:
    """Pick the batches of a rough first fit; None if that would not pay."""
    if batches.count() < _PILOT_STEP // 2:
        return None
    pilot = batches.every(_PILOT_STEP)
    return pilot if _count_cases(pilot) >= _PILOT_CASES_PER_TERM * n_terms else None


def _count_cases(batches: Batches[Any]) -> int:
    return batches.sum(lambda batch: batch.sets.n_cases)


def negligible_weight(batches: Batches[Any]) -> float:
    """Return the weighted probability below which a fit has ruled an outcome out."""
    return _NEGLIGIBLE * batches.sum(lambda batch: batch.sets.total_weight)


def _structure(likelihood: ConcaveLikelihood, batches: Batches[Any], *args: Any) -> FloatArray:
    hessian = batches.sum(likelihood.structure, *args).mean().hessian
    assert hessian is not None
    return hessian


def _estimable(information: FloatArray, penalty: Penalty) -> BoolArray:
    """Mark the terms to estimate; a penalty settles the collinearity of its own terms."""
    free, unpenalised = np.diag(information) > 0, ~penalty.penalised
    free[unpenalised] = independent_columns(submatrix(information, unpenalised))
    return free


def _with_separation(
    result: Estimate, likelihood: ConcaveLikelihood, batches: Batches[Any], suspects: BoolArray
) -> Estimate:
    """Find the directions that only the outcomes which the fit rules out speak of."""
    remaining = _structure(likelihood, batches, result.params, negligible_weight(batches))
    kept = suspects.copy()
    kept[suspects] = independent_columns(submatrix(remaining, suspects))
    lost = suspects & ~kept

    directions = np.eye(len(kept))[:, lost]
    directions[kept] = -solve_positive(submatrix(remaining, kept), remaining[np.ix_(kept, lost)])
    size = np.abs(directions) * np.sqrt(np.diag(result.information))[:, None]
    directions[size < 1e-7 * size.max(axis=0, initial=0)] = 0.0
    return replace(result, unbounded=directions, identified=result.identified & ~lost)
