"""Newton's method in a trust region. It knows nothing of choices."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_choice._core.penalty import Penalty
from sklearn_choice._typing import FloatArray

_FIRST_RADIUS = 10.0
_DAMPINGS = (0.0, *2.0 ** np.arange(-100, 150))
_SAFE_LENGTH = 1e-3
_SLIGHT_DAMPING = 1e-6
# Where the minimum lies at infinity, gains shrink slowly for ever: stop below this one.
_STALLED_GAIN = 1e-12


@dataclass(frozen=True)
class Loss:
    """A loss and its derivatives, summed over observations of total weight `weight`."""

    value: float
    gradient: FloatArray
    hessian: FloatArray | None = None
    weight: float = 1.0

    def __add__(self, other: "Loss") -> "Loss":
        return Loss(
            self.value + other.value,
            self.gradient + other.gradient,
            None if self.hessian is None or other.hessian is None else self.hessian + other.hessian,
            self.weight + other.weight,
        )

    def mean(self) -> "Loss":
        """Divide by the total weight, which is kept for reference."""
        hessian = None if self.hessian is None else self.hessian / self.weight
        return Loss(self.value / self.weight, self.gradient / self.weight, hessian, self.weight)


@dataclass(frozen=True)
class Options:
    """How far to go, and how."""

    #: Stop once the Newton step, measured by the Hessian, is shorter than this.
    tol: float = 1e-8
    max_iter: int = 100
    verbose: int = 0
    #: Compute a new Hessian after a step that leaves more than this share of the gain.
    refresh_above: float = 0.02
    #: End on an exact Hessian. Fits along a path, which need no errors, save its cost.
    exact_end: bool = True


@dataclass(frozen=True)
class Solution:
    """Where a search ended, with the unpenalised mean loss there."""

    params: FloatArray
    value: float
    n_iter: int
    converged: bool
    #: None if the search formed no Hessian.
    hessian: Any = None


def minimize(
    objective: Callable[[FloatArray, bool], Loss],
    start: FloatArray,
    information: FloatArray,
    penalty: Penalty,
    options: Options,
    curvature: FloatArray | None = None,
    loss: Loss | None = None,
) -> Solution:
    """Minimise a smooth mean loss plus a penalty.

    Exact Hessians cost more than gradients, so while progress is fast the last one
    is updated by BFGS instead. The last iteration always has an exact one.

    Parameters
    ----------
    objective : callable
        Takes the parameters and whether the Hessian is wanted.
    start : ndarray of shape (n_params,)
    information : ndarray of shape (n_params, n_params)
        Measures the length of a step, which makes the method independent of units.
    penalty : Penalty
    options : Options
    curvature : ndarray of shape (n_params, n_params), optional
        An approximate Hessian, which saves computing the first one.
    loss : Loss, optional
        The objective at the start, if that is known.
    """
    information = information + _SLIGHT_DAMPING * np.diag(np.diag(information))
    params, loss = start, loss or objective(start, curvature is None)
    radius, last_gain, converged, n_iter = _FIRST_RADIUS, np.inf, False, 0
    while n_iter < options.max_iter:
        n_iter += 1
        exact = loss.hessian is not None
        curvature = loss.hessian if exact else curvature
        assert curvature is not None
        plain, gradient, hessian = penalty.near(params, loss.gradient, curvature)
        step, damping = _bounded_step(params, gradient, hessian, information, plain, radius)
        moved = penalty.within_bounds(params + step)
        length = float(np.sqrt(step @ information @ step))
        gain = abs(float(step @ hessian @ step + plain.l2 @ step**2) + damping * length**2)
        rate = gain / last_gain if last_gain > 0 else 0.0
        if options.verbose:
            print(f"Iteration {n_iter}: mean loss {loss.value:.12f}, step {np.sqrt(gain):.2e}")
        may_end = exact or not options.exact_end
        if may_end and (gain <= options.tol**2 or (gain < _STALLED_GAIN and rate > 0.1)):
            # The last step goes unchecked, so skip one that is long for all its small gain.
            params = moved if length < _SAFE_LENGTH else params
            converged = damping <= _SLIGHT_DAMPING
            break

        slow = rate > options.refresh_above or (exact and gain > 0.01 and last_gain == np.inf)
        next_gain = gain * (gain if exact else min(rate, 1.0) or 1e-3)
        # A Hessian that comes a step too soon costs more than a step too many.
        trial = objective(moved, slow or (options.exact_end and 2 * next_gain <= options.tol**2))
        before, after = loss.value + penalty(params), trial.value + penalty(moved)
        # Rounding can hide a tiny gain, above all where columns are nearly collinear.
        rounding = _STALLED_GAIN if length < _SAFE_LENGTH and gain < _STALLED_GAIN else 1e-14
        if after <= before - 1e-4 * gain + rounding * (1 + abs(before)):
            if trial.hessian is None:
                curvature = _bfgs_update(
                    curvature,
                    step,
                    trial.gradient - loss.gradient,
                    rescale=n_iter == 1 and not exact,
                )
            # A damped step along which the loss fell as fast as at its start was too short.
            too_short = damping > 0 and before - after > 0.9 * gain
            radius = 10 * radius if too_short else max(radius, 4 * length)
            params, loss, last_gain = moved, trial, gain
        elif exact:
            radius, last_gain = length / 4, np.inf
        else:
            loss, last_gain = objective(params, True), np.inf

    if loss.hessian is None and options.exact_end:
        loss = objective(params, True)
    last = curvature if loss.hessian is None else loss.hessian
    return Solution(params, float(loss.value), n_iter, converged, last)


def _bounded_step(
    params: FloatArray,
    gradient: FloatArray,
    curvature: FloatArray,
    information: FloatArray,
    penalty: Penalty,
    radius: float,
) -> tuple[FloatArray, float]:
    """Return the least damped Newton step that is within the radius, and its damping."""

    def step_at(damping: float) -> FloatArray | None:
        damped = curvature + damping * information if damping else curvature
        try:
            step = penalty.newton_step(params, gradient, damped)
        except np.linalg.LinAlgError:
            return None
        with np.errstate(over="ignore", invalid="ignore"):
            return step if step @ information @ step <= radius**2 else None

    if (step := step_at(0.0)) is not None:
        return step, 0.0
    least = bisect_left(
        _DAMPINGS, True, hi=len(_DAMPINGS) - 1, key=lambda d: step_at(d) is not None
    )
    if (step := step_at(_DAMPINGS[least])) is None:
        raise ValueError("The likelihood overflows. Rescale the columns with the largest values.")
    return step, _DAMPINGS[least]


def _bfgs_update(
    curvature: FloatArray, step: FloatArray, change: FloatArray, *, rescale: bool
) -> FloatArray:
    expected = curvature @ step
    found, assumed = float(step @ change), float(step @ expected)
    if found <= 0 or assumed <= 0:
        return curvature
    # A Hessian from other cases, or another point, is mostly off by a common factor.
    factor = min(max(found / assumed, 0.5), 2.0) if rescale else 1.0
    kept = curvature - expected[:, None] * expected / assumed
    return factor * kept + change[:, None] * change / found
