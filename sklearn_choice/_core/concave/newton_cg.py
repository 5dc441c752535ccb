"""Newton's method without a Hessian: conjugate gradients find each step from its products."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from sklearn_choice._core.concave.likelihood import ConcaveLikelihood, Expansion
from sklearn_choice._core.estimation import Objective
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._core.solver import Options, Solution
from sklearn_choice._typing import BoolArray, FloatArray, IntArray

# Gradients are not more exact than this.
_ROUNDING = 1e-11
_MAX_PRODUCTS = 250
_NEAR_END = 50
_MAX_SHORTENINGS = 60
# A step is solved anew, at most this often, without the parameters that it took to an edge.
_MAX_SOLVES = 4
# Each constant that the preconditioner centres the columns on costs a product.
_MAX_CENTRED = 10
# Precondition anew after a step that leaves more than this share of the distance.
_REFRESH_ABOVE = 0.4
# Where the loss is flat a lasso still pulls, so it counts this share of the earlier curvature.
_FLAT = 1e-4


class _Quadratic:
    """An objective and its gradient at a point, and what can be asked of its Hessian there."""

    def __init__(self, objective: Objective, values: FloatArray) -> None:
        likelihood = cast(ConcaveLikelihood, objective.likelihood)
        self._parts = objective.batches.map(likelihood.expansion, objective.point(values))
        loss = self._parts.sum(lambda part: part.loss)
        self._parameters, self._weight = objective.parameters, loss.weight
        # A slice costs nothing, where a mask would copy for each of many products.
        self._moving = slice(None) if objective.moving.all() else objective.moving
        self.value, self.gradient = loss.value / loss.weight, self._mean(loss.gradient)

    def times(self, step: FloatArray) -> FloatArray:
        direction = np.zeros(len(self._parameters))
        direction[self._moving] = step
        return self._mean(self._parts.sum(Expansion.times, self._parameters.to_terms(direction)))

    def diagonal(self) -> FloatArray:
        """It may be approximate."""
        return self._mean(self._parts.sum(Expansion.diagonal))

    def _mean(self, derivatives: FloatArray) -> FloatArray:
        return self._parameters.to_free(derivatives)[self._moving] / self._weight


def descend(objective: Objective, options: Options) -> Solution:
    """Like `Objective.solve`, in memory that is linear in the number of terms."""
    params, penalty = objective.start[objective.moving], objective.penalty
    here = _Quadratic(objective, params)
    scaling, last_distance = _Scaling.at(here, penalty, penalty.l2), np.inf
    # A lasso's Hessian may be singular, and any may flatten out after a step that was too long.
    # Damping mends both, and vanishes at the minimum.
    damping, spread = float(not penalty.is_smooth), scaling.diagonal
    tol = max(options.tol, _ROUNDING)
    for n_iter in range(1, options.max_iter + 1):
        slope, low, high = penalty.smooth_region(params, here.gradient)
        distance = float(np.linalg.norm(scaling.inwards(slope)))
        if options.verbose:
            print(f"Iteration {n_iter}: mean loss {here.value:.12f}, step {distance:.2e}")
        if distance <= tol:
            return Solution(params, here.value, n_iter, True)
        if distance > _REFRESH_ABOVE * last_distance:
            scaling = _Scaling.at(here, penalty, penalty.l2 + _FLAT * spread * (penalty.l1 > 0))
            spread = np.maximum(spread, scaling.diagonal)
        ridge = penalty.l2 + damping * distance * spread
        accuracy = min(0.3, np.sqrt(distance)) * distance
        # Near the end, a few more products are cheaper than another step, unless kinks spoil it.
        if accuracy < (_NEAR_END if penalty.is_smooth else 1) * tol:
            accuracy = 0.8 * tol
        times = partial(_ridged, here, ridge)
        before = here.value + penalty(params)
        steps = _steps(times, scaling, slope, low - params, high - params, accuracy)
        for n_failed, step in enumerate(steps):
            moved = (params + step).clip(low, high)
            there = _Quadratic(objective, moved)
            wanted = before + 1e-4 * slope @ (moved - params) + 1e-14 * (1 + abs(before))
            if there.value + penalty(moved) <= wanted:
                damping = max(4 * damping, 0.1) if n_failed else 0.3 * damping
                break
        else:
            break
        params, here, last_distance = moved, there, distance
    return Solution(params, here.value, n_iter, False)


@dataclass(frozen=True)
class _Scaling:
    """The preconditioner: variables in which the columns are centred and of equal spread."""

    diagonal: FloatArray
    scale: FloatArray
    #: The unpenalised parameters, and a row for each: how it follows the new variables.
    constants: IntArray
    following: FloatArray

    @classmethod
    def at(cls, here: _Quadratic, penalty: Penalty, ridge: FloatArray) -> "_Scaling":
        diagonal = here.diagonal() + ridge
        # Any scale lets a lasso take the warm start of an empty column back to 0.
        diagonal = np.where(diagonal > 0, diagonal, penalty.l1**2)
        unbounded = np.isinf(penalty.lower) & np.isinf(penalty.upper)
        constants = np.flatnonzero(~penalty.penalised & unbounded & (diagonal > 0))
        constants = constants[: len(constants) if len(constants) <= _MAX_CENTRED else 0]
        units = np.equal.outer(constants, np.arange(len(diagonal))).astype(float)
        rows = np.array([here.times(unit) for unit in units]).reshape(units.shape)
        # The margin keeps a column that repeats the constants from dividing by zero.
        root = linalg.cholesky(rows[:, constants] + 1e-8 * np.diag(diagonal[constants]))
        inverse = linalg.inv(root)
        explained = inverse.T @ rows
        spread = np.maximum(diagonal - (explained**2).sum(axis=0), 1e-8 * diagonal)
        scale = np.divide(1, np.sqrt(spread), out=np.zeros(len(spread)), where=spread > 0)
        scale[constants] = 0.0
        return cls(diagonal, scale, constants, inverse @ (units - explained * scale))

    def inwards(self, gradient: FloatArray) -> FloatArray:
        """Turn a gradient into one by the new variables."""
        return gradient * self.scale + np.dot(gradient[self.constants], self.following)

    def outwards(self, variables: FloatArray) -> FloatArray:
        """Turn a step in the new variables into one in the parameters."""
        step = variables * self.scale
        step[self.constants] = self.following @ variables
        return step

    def among(self, free: BoolArray) -> "_Scaling":
        """Hold the other parameters still."""
        return _Scaling(self.diagonal, self.scale * free, self.constants, self.following * free)


def _ridged(here: _Quadratic, ridge: FloatArray, step: FloatArray) -> FloatArray:
    return here.times(step) + ridge * step


def _steps(
    times: Callable[[FloatArray], FloatArray],
    scaling: _Scaling,
    slope: FloatArray,
    low: FloatArray,
    high: FloatArray,
    accuracy: float,
) -> Iterator[FloatArray]:
    """Yield steps to try: the Newton step between `low` and `high`, then ever shorter ones."""

    def solve(free: BoolArray, right: FloatArray) -> FloatArray:
        within = scaling if free.all() else scaling.among(free)
        hessian = LinearOperator(
            (len(right),) * 2, lambda x: within.inwards(times(within.outwards(x))), dtype=float
        )
        found, _ = cg(hessian, within.inwards(right), rtol=0, atol=accuracy, maxiter=_MAX_PRODUCTS)
        return within.outwards(found)

    free = low < high
    first = step = solve(free, -slope)
    for _ in range(_MAX_SOLVES - 1):
        inside = step.clip(low, high)
        if scaling.diagonal @ (step - inside) ** 2 <= accuracy**2:
            break
        free &= inside == step
        step = inside + solve(free, -slope - times(inside))
    if step is not first:
        yield step
    yield from (first / 3.0**power for power in range(_MAX_SHORTENINGS))
