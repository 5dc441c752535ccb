"""Richer likelihoods, maximised from the conditional logit's fit."""

from typing import Any

import numpy as np
from scipy.linalg import block_diag

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.estimation import Estimate, expand, mean_loss
from sklearn_choice._core.family import Likelihood
from sklearn_choice._core.linalg import submatrix
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._core.solver import HeadStart, Options, minimize
from sklearn_choice._typing import BoolArray, FloatArray


def extend(
    logit: Estimate,
    likelihood: Likelihood,
    batches: Batches[Any],
    start: FloatArray,
    options: Options,
    *,
    information: FloatArray,
    omitted: BoolArray | None = None,
    curvature: FloatArray | None = None,
) -> Estimate:
    """Maximise a likelihood whose parameters are the logit's, then some more.

    What the logit could not estimate, this model cannot either: omitted terms, and one
    term for each direction of separation, stay at their starting values.

    Parameters
    ----------
    logit : Estimate
        The conditional logit's fit to the same data.
    likelihood : Likelihood
    batches : Batches
    start : ndarray of shape (n_params,)
    options : Options
    information : ndarray of shape (n_extra,) or (n_params, n_params)
        The mean square change in utility per unit of each extra parameter; or the whole
        information, where the logit's parameters change their meaning.
    omitted : ndarray of shape (n_extra,), optional
        The extra parameters to hold at their starting values.
    curvature : ndarray of shape (n_params, n_params), optional
        An approximate Hessian of the mean loss, which saves computing the first one.
    """
    n_extra = len(start) - len(logit.params)
    omitted = np.zeros(n_extra, dtype=bool) if omitted is None else omitted
    information = (
        information
        if information.ndim == 2
        else block_diag(logit.information, np.diag(information))
    )
    free = np.concatenate([logit.identified, ~omitted])
    held = np.where(free, 0.0, start)
    solution = minimize(
        mean_loss(likelihood, batches, free, held),
        start[free],
        submatrix(information, free),
        Penalty.none(int(free.sum())),
        options,
        None if curvature is None else HeadStart(submatrix(curvature, free)),
    )
    return Estimate(
        params=held + expand(solution.params, free),
        loss=solution.value,
        hessian=expand(solution.hessian, free),
        information=information,
        omitted=np.concatenate([logit.omitted, omitted]),
        unbounded=np.pad(logit.unbounded, [(0, n_extra), (0, 0)]),
        identified=free,
        n_iter=solution.n_iter,
        converged=solution.converged,
    )
