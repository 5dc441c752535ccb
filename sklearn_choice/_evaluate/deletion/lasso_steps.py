"""The minima of many quadratics that share a Hessian, under an L1 penalty."""

import numpy as np

from sklearn_choice._core.linalg import solve_positive, submatrix
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._typing import FloatArray


def lasso_steps(
    params: FloatArray, pulls: FloatArray, hessian: FloatArray, l1: FloatArray, scales: FloatArray
) -> FloatArray:
    """Minimise ``s' H s / 2 - pull' s + scale * l1 @ abs(params + s)`` for each column.

    Few patterns of signs occur. Each is found once, and then tried on all open columns.
    """
    steps, pending, signs = np.empty(pulls.shape), np.arange(len(scales)), np.sign(params)
    while True:
        strengths = l1[:, None] * scales[pending]
        active = (signs != 0) | (l1 == 0)
        trial = np.tile(np.where(active, 0.0, -params)[:, None], len(pending))
        right = pulls[:, pending] - strengths * signs[:, None] - hessian @ trial[:, :1]
        trial[active] = solve_positive(submatrix(hessian, active), right[active])
        crossing = (l1 * signs)[:, None] * (params[:, None] + trial) < 0
        entering = np.abs(pulls[:, pending] - hessian @ trial) > strengths * (1 + 1e-9)
        steps[:, pending] = trial
        pending = pending[crossing.any(axis=0) | entering[~active].any(axis=0)]
        if len(pending):
            first, pending = pending[0], pending[1:]
            penalty = Penalty.lasso(l1 * scales[first])
            steps[:, first] = penalty.newton_step(params, -pulls[:, first], hessian)
            signs = np.sign(params + steps[:, first])
        if not len(pending):
            return steps
