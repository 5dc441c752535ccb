"""The elastic net and bounds, and the minimum of a quadratic under them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sklearn_choice._core.linalg import solve_positive
from sklearn_choice._typing import BoolArray, FloatArray


@dataclass(frozen=True)
class Penalty:
    """``l1 @ abs(params) + l2 @ params**2 / 2`` within bounds, all given per parameter."""

    l1: FloatArray
    l2: FloatArray
    lower: FloatArray
    upper: FloatArray

    @classmethod
    def lasso(cls, l1: FloatArray) -> "Penalty":
        return cls(l1, np.zeros(len(l1)), np.full(len(l1), -np.inf), np.full(len(l1), np.inf))

    @classmethod
    def none(cls, n_params: int) -> "Penalty":
        return cls.lasso(np.zeros(n_params))

    @property
    def penalised(self) -> BoolArray:
        return self.l1 + self.l2 > 0

    @cached_property
    def is_smooth(self) -> bool:
        return not (self.l1.any() or np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    @cached_property
    def is_zero(self) -> bool:
        """Whether nothing is penalised; there may still be bounds."""
        return not self.penalised.any()

    def __call__(self, params: FloatArray) -> float:
        if self.is_zero:
            return 0.0
        return float(self.l1 @ np.abs(params) + self.l2 @ params**2 / 2)

    def __getitem__(self, kept: BoolArray) -> "Penalty":
        return Penalty(self.l1[kept], self.l2[kept], self.lower[kept], self.upper[kept])

    def within_bounds(self, params: FloatArray) -> FloatArray:
        return params if self.is_smooth else params.clip(self.lower, self.upper)

    def on_bound(self, params: FloatArray) -> BoolArray:
        return (params <= self.lower) | (params >= self.upper)

    def near(
        self, params: FloatArray, gradient: FloatArray, hessian: FloatArray
    ) -> tuple["Penalty", FloatArray, FloatArray]:
        """Return a plain penalty and a loss's derivatives whose sum is the objective near here."""
        return self, gradient, hessian

    def smooth_region(
        self, params: FloatArray, gradient: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the steepest slope of loss plus penalty, and the box downhill that has no kink."""
        gradient = gradient + self.l2 * params
        if self.is_smooth:
            return gradient, self.lower, self.upper
        rising = np.minimum(gradient + np.where(params >= 0, self.l1, -self.l1), 0)
        falling = np.maximum(gradient + np.where(params > 0, self.l1, -self.l1), 0)
        slope = rising * (params < self.upper) + falling * (params > self.lower)
        side, lasso = np.where(params == 0, -slope, params), self.l1 > 0
        low = np.where(lasso & (side >= 0), np.maximum(self.lower, 0), self.lower)
        high = np.where(lasso & (side <= 0), np.minimum(self.upper, 0), self.upper)
        held = (slope == 0) & self.on_bound(params)
        return slope, np.where(held, params, low), np.where(held, params, high)

    def newton_step(
        self, params: FloatArray, gradient: FloatArray, hessian: FloatArray
    ) -> FloatArray:
        """Step to the minimum of the penalty plus the loss's quadratic approximation."""
        if not self.is_zero:
            gradient, hessian = gradient + self.l2 * params, hessian + np.diag(self.l2)
        if self.is_smooth:
            return solve_positive(hessian, -gradient)
        if not (self.l1.any() or self.on_bound(params).any()):
            step = solve_positive(hessian, -gradient)
            if not self.on_bound(params + step).any():
                return step
        return self._minimum(params, gradient, hessian) - params

    def _minimum(self, start: FloatArray, gradient: FloatArray, hessian: FloatArray) -> FloatArray:
        """Minimise exactly, by an active set: the others rest on a bound, or on a lasso's 0."""
        l1, params, side = self.l1, start.copy(), np.sign(start)
        active = ~self.on_bound(start) & ((start != 0) | (l1 == 0))
        # Each round lowers the objective; the limit only stops cycles caused by rounding.
        for _ in range(10 * len(start) + 10):
            slope = gradient + hessian @ (params - start) + l1 * side
            step = np.zeros(len(start))
            step[active] = solve_positive(hessian[np.ix_(active, active)], -slope[active])
            reach = self.within_bounds(np.where(l1 * side * (params + step) < 0, 0, params + step))
            crossing = np.flatnonzero(active & (reach != params + step))
            if len(crossing):
                fractions = (reach - params)[crossing] / step[crossing]
                params += fractions.min() * step
                reached = crossing[fractions == fractions.min()]
                params[reached], active[reached] = reach[reached], False
                continue
            params += step
            if active.all():
                break
            slope = gradient + hessian @ (params - start)
            above, below = np.where(params >= 0, 1, -1), np.where(params > 0, 1, -1)
            rising = ~active & (params < self.upper) & (slope + l1 * above < -1e-9 * l1)
            falling = ~active & (params > self.lower) & (slope + l1 * below > 1e-9 * l1)
            if not (rising.any() or falling.any()):
                break
            side = np.where(rising, above, np.where(falling, below, side))
            active |= rising | falling
        return params


@dataclass(frozen=True)
class ScaledPenalty(Penalty):
    """The penalty on the parameters times a factor, which depends on the unpenalised ones."""

    #: Returns the factor's logarithm, with its gradient and its Hessian.
    log_factor: Callable[[FloatArray], tuple[float, FloatArray, FloatArray]]

    def __call__(self, params: FloatArray) -> float:
        return super().__call__(np.exp(self.log_factor(params)[0]) * params)

    def near(
        self, params: FloatArray, gradient: FloatArray, hessian: FloatArray
    ) -> tuple[Penalty, FloatArray, FloatArray]:
        logarithm, slope, curvature = self.log_factor(params)
        l1, l2 = self.l1 * np.exp(logarithm), self.l2 * np.exp(2 * logarithm)
        lasso, squares = l1 @ np.abs(params), l2 @ params**2
        half = np.outer(
            l1 * np.sign(params) + 2 * l2 * params + (lasso / 2 + squares) * slope, slope
        )
        return (
            Penalty(l1, l2, self.lower, self.upper),
            gradient + (lasso + squares) * slope,
            hessian + (lasso + squares) * curvature + half + half.T,
        )
