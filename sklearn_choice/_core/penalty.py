"""The elastic net, and the minimum of a quadratic under it."""

from dataclasses import dataclass

import numpy as np

from sklearn_choice._core.linalg import solve_positive
from sklearn_choice._typing import BoolArray, FloatArray


@dataclass(frozen=True)
class Penalty:
    """``l1 @ abs(params) + l2 @ params**2 / 2``, with one strength per parameter."""

    l1: FloatArray
    l2: FloatArray

    @classmethod
    def elastic_net(cls, alpha: float, l1_ratio: float, penalised: BoolArray) -> "Penalty":
        return cls(alpha * l1_ratio * penalised, alpha * (1.0 - l1_ratio) * penalised)

    @classmethod
    def none(cls, n_params: int) -> "Penalty":
        return cls(np.zeros(n_params), np.zeros(n_params))

    @property
    def penalised(self) -> BoolArray:
        return self.l1 + self.l2 > 0

    def __call__(self, params: FloatArray) -> float:
        return float(self.l1 @ np.abs(params) + self.l2 @ params**2 / 2)

    def __getitem__(self, kept: BoolArray) -> "Penalty":
        return Penalty(self.l1[kept], self.l2[kept])

    def newton_step(
        self, params: FloatArray, gradient: FloatArray, hessian: FloatArray
    ) -> FloatArray:
        """Step to the minimum of the penalty plus the loss's quadratic approximation."""
        gradient = gradient + self.l2 * params
        hessian = hessian + np.diag(self.l2)
        if not self.l1.any():
            return solve_positive(hessian, -gradient)
        return _lasso_minimum(params, gradient, hessian, self.l1) - params


def _lasso_minimum(
    start: FloatArray, gradient: FloatArray, hessian: FloatArray, l1: FloatArray
) -> FloatArray:
    """Minimise a quadratic plus an L1 penalty exactly, by an active set of signs."""
    params, signs = start.copy(), np.sign(start)
    # Each round lowers the objective; the limit only stops cycles caused by rounding.
    for _ in range(10 * len(start) + 10):
        active = (signs != 0) | (l1 == 0)
        slope = gradient + hessian @ (params - start) + l1 * signs
        step = np.zeros(len(start))
        step[active] = solve_positive(hessian[np.ix_(active, active)], -slope[active])
        crossing = np.flatnonzero((l1 > 0) & (signs * (params + step) < 0))
        if len(crossing):
            fractions = -params[crossing] / step[crossing]
            params += fractions.min() * step
            reached = crossing[fractions == fractions.min()]
            params[reached] = signs[reached] = 0.0
            continue
        params += step
        slope = gradient + hessian @ (params - start)
        entering = ~active & (np.abs(slope) > l1 * (1 + 1e-9))
        if not entering.any():
            break
        signs[entering] = -np.sign(slope[entering])
    return params
