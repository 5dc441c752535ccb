"""The maximum of a concave likelihood: omitted terms, a quick start, and separation."""

from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.concave.likelihood import ConcaveLikelihood, mean_structure
from sklearn_choice._core.concave.newton_cg import descend
from sklearn_choice._core.concave.separation import with_separation
from sklearn_choice._core.estimation import Estimate, Objective
from sklearn_choice._core.linalg import expand, independent_columns, is_positive, submatrix
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._typing import BoolArray, FloatArray

# Large fits start from a rough fit to one batch in this many.
_PILOT_STEP = 8
_PILOT_CASES_PER_TERM = 15
# A warm start whose utilities spread further than this belongs to other data.
_FAR_START = 100.0
# With more terms than this, a Hessian costs several gradients.
_DEAR_HESSIAN = 50
# With more than this, it costs more than all the products of a search without it.
_MANY_TERMS = 300
# Newton's last step squares the error, so on large data it may be this many times `tol`.
_LAST_STEP = 100
# A pilot has misled if the first Newton step on all cases is longer than this.
_PILOT_REACH = 0.5
_PILOT_OPTIONS = Options(tol=1e-2, max_iter=15, refresh_above=0.3)
# Look for separation if the information in some direction fell below this share.
_COLLAPSED = 1e-4


def maximize_concave(
    likelihood: ConcaveLikelihood,
    batches: Batches[Any],
    parameters: Parameters,
    options: Options,
    guess: FloatArray | None = None,
) -> Estimate:
    """Maximise, and find the terms that have no estimate.

    The table's `start`, if it has one, is taken to be near the maximum; a `guess` is not.
    """
    information, moving, pilot = _identify(likelihood, batches, parameters)
    start, warm = parameters.guess(guess), parameters.has_start
    if warm and start @ information @ start > _FAR_START**2:
        start, warm = np.zeros(len(start)), False
    start = parameters.clipped(np.where(moving, start, 0.0))
    objective = Objective(likelihood, batches, parameters, start, moving, information)
    if options.tol > Options.tol:
        # Too loose a stop could come before a single separated case shows in the Hessian.
        loosest = np.sqrt(_COLLAPSED / 10 / _count_cases(batches))
        options = replace(options, tol=min(options.tol, float(loosest)))
    if np.count_nonzero(moving) > _DEAR_HESSIAN:
        options = replace(options, refresh_above=0.08)
    if len(parameters) > _MANY_TERMS:
        found = _after_products(objective, options)
    elif warm:
        found = objective.estimate(objective.solve(options))
    elif pilot is None:
        found = _from_equal_probabilities(objective, options)
    else:
        found = _after_pilot(objective, pilot, options) or _from_equal_probabilities(
            replace(objective, information=mean_structure(likelihood, batches)), options
        )

    suspects = found.identified & ~parameters.penalty.penalised
    remaining = found.hessian - _COLLAPSED * parameters.to_free(found.information)
    if is_positive(submatrix(remaining, suspects)):
        return found
    if options.tol > Options.tol and found.converged:
        tight = replace(options, tol=Options.tol)
        return maximize_concave(likelihood, batches, parameters, tight, guess)
    return with_separation(found, likelihood, batches, parameters, suspects)


def _identify(
    likelihood: ConcaveLikelihood, batches: Batches[Any], parameters: Parameters
) -> tuple[FloatArray, BoolArray, Batches[Any] | None]:
    """Return the information, the terms to estimate, and pilot batches that identify them."""
    pilot = _pilot(batches, len(parameters))
    information = mean_structure(likelihood, pilot or batches)
    moving = _estimable(information, parameters)
    # What part of the data identifies, all of it does; only a gap needs a second look.
    if pilot is None or (moving == parameters.free).all():
        return information, moving, pilot
    information = mean_structure(likelihood, batches)
    moving_in_all = _estimable(information, parameters)
    return information, moving_in_all, pilot if (moving == moving_in_all).all() else None


def _estimable(information: FloatArray, parameters: Parameters) -> BoolArray:
    """Mark the terms to estimate; a penalty settles the collinearity of its own terms."""
    information = parameters.to_free(information)
    moving, unpenalised = np.diag(information) > 0, ~parameters.penalty.penalised
    moving[unpenalised] = independent_columns(submatrix(information, unpenalised))
    return moving


def _pilot(batches: Batches[Any], n_terms: int) -> Batches[Any] | None:
    """Pick the batches of a rough first fit; None if that would not pay."""
    if batches.count() < _PILOT_STEP // 2:
        return None
    pilot = batches.every(_PILOT_STEP)
    return pilot if _count_cases(pilot) >= _PILOT_CASES_PER_TERM * n_terms else None


def _from_equal_probabilities(objective: Objective, options: Options) -> Estimate:
    """Start from afar, where the information is about the Hessian."""
    return objective.estimate(objective.solve(options, objective.information))


def _after_pilot(objective: Objective, pilot: Batches[Any], options: Options) -> Estimate | None:
    """Start from a fit to the pilot; None if that misleads, as when it missed an outlier."""
    rough = replace(objective, batches=pilot).solve(_PILOT_OPTIONS, objective.information)
    if not rough.converged:
        return None
    loss = objective(rough.params, False)
    try:
        step = objective.penalty.newton_step(rough.params, loss.gradient, rough.hessian)
    except np.linalg.LinAlgError:
        return None
    if not step @ rough.hessian @ step < _PILOT_REACH**2:
        return None
    near, curvature = objective.starting_at(rough.params), expand(rough.hessian, objective.moving)
    return objective.estimate(near.solve(_confirming(options), curvature, loss))


def _after_products(objective: Objective, options: Options) -> Estimate:
    """Search without a Hessian, so that one at the end is usually enough."""
    rough = descend(objective, options)
    options = _confirming(options) if rough.converged else options
    last = objective.starting_at(rough.params).solve(options)
    return objective.estimate(replace(last, n_iter=rough.n_iter + last.n_iter - 1))


def _confirming(options: Options) -> Options:
    """Relax the stop for a start near the maximum, where each pass is dear."""
    return replace(options, tol=max(options.tol, _LAST_STEP * min(options.tol, Options.tol)))


def _count_cases(batches: Batches[Any]) -> int:
    return batches.sum(lambda batch: batch.sets.n_cases)
