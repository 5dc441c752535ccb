"""Constants that reproduce known shares."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize

from sklearn_choice._core.block import Block
from sklearn_choice._core.linalg import as_array
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.parameters import Kind
from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.spec import Metadata
from sklearn_choice._design.design import Encoded
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice._words import first_few
from sklearn_choice.inspection._places import NO_LABELS, labels_offered

# Published shares are rounded, so their sum may miss 1 by this much.
_ROUNDING = 0.011


@documented
def recalibrate(
    model: Any,
    X: Data,
    shares: Any,
    *,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> Any:
    """Copy a model, with the constants at which it predicts known shares on X.

    This carries a model from a survey to a market. All other terms stay as they are. The
    shares count as exact, so the new constants are only as uncertain as those terms make them.

    Parameters
    ----------
    <model, X>
    shares : dict or Series
        The share of each alternative that X offers. They must sum to 1.
    <groups, alternatives, sample_weight>

    Returns
    -------
    fitted estimator
        In the same wrappers as `model`. It has no log-likelihood of its own.

    Examples
    --------
    >>> from sklearn_choice import recalibrate
    >>> from sklearn_choice.inspection import predicted_shares
    <travel model>
    >>> market = recalibrate(model, X, {"air": 0.14, "bus": 0.09, "car": 0.64, "train": 0.13})
    >>> predicted_shares(market, X)["estimate"].round(2).tolist()
    [0.14, 0.09, 0.64, 0.13]
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    sample = ModelOnData(deepcopy(model), X, None, metadata, caller="recalibrate")
    results, labels = sample.require_probabilities().results, labels_offered(sample)
    results.require_coefficients()
    if labels is None:
        raise ValueError(f"recalibrate {NO_LABELS}")
    target, data = _target(shares, labels), sample.read(keep=True)
    moves = _moves_of_constants(results, labels)
    codes = positions_in(data.alternatives or [], labels)

    def misfit(shifts: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Compare the log-odds against the first label; give their gradients too."""
        sums = data.blocks.sum(_share_sums, results, results.params + moves @ shifts, data)[codes]
        with np.errstate(divide="ignore", invalid="ignore"):
            logs, slopes = np.log(sums[:, 0] / target), sums[:, 1:] / sums[:, :1]
        return logs[1:] - logs[0], slopes[1:] - slopes[0]

    def equations(shifts: FloatArray) -> tuple[FloatArray, FloatArray]:
        gaps, slopes = misfit(shifts)
        return gaps, slopes @ moves

    shifts = optimize.root(equations, np.zeros(len(labels) - 1), jac=True, tol=1e-13).x
    gaps, slopes = misfit(shifts)
    if not np.abs(gaps).max() < 1e-8:
        raise ValueError(
            "No constants give these shares on X. An alternative's share must stay below that of "
            "the cases that offer it, and above that of the cases that offer nothing else."
        )
    # How the parameters follow a change in any of them, while the shares stay.
    follow = np.eye(len(moves)) - moves @ np.linalg.solve(slopes @ moves, slopes)
    sample.estimator._results = _moved(results, results.params + moves @ shifts, follow)
    return sample.model


def _target(shares: Any, labels: list[Any]) -> FloatArray:
    if not isinstance(shares, Mapping | pd.Series) or set(dict(shares)) != set(labels):
        raise ValueError(f"shares must be a dict with a share for each of {first_few(labels, 20)}.")
    target = np.array([shares[label] for label in labels], dtype=float)
    if not ((target > 0).all() and abs(target.sum() - 1) < _ROUNDING):
        raise ValueError(
            f"The shares must be above 0 and sum to 1; they sum to {target.sum():.6g}. Leave an "
            "alternative that nobody chooses out of X."
        )
    return target


def _moves_of_constants(results: Results, labels: list[Any]) -> FloatArray:
    """Mark, in a column for all labels but one, the constants of that alternative."""
    table = results.parameters
    owners = positions_in(labels, [label for _, label in table.names])
    is_free = table.of_kind(Kind.CONSTANT) & ~(table.is_constrained & ~table.is_tied)
    moves = is_free[:, None] & (owners[:, None] == np.arange(len(labels)))
    # A tie may join an alternative's constants in several classes, but nothing else.
    moves = moves[:, (moves[table.tie] == moves).all(axis=0) & moves.any(axis=0)]
    if moves.shape[1] < len(labels) - 1:
        raise ValueError(
            "recalibrate needs a free constant for every alternative but one. Fit the model with "
            "alternative= and fit_intercept=True, and without fixing, tying or bounding constants."
        )
    return moves[:, : len(labels) - 1] * 1.0


def _share_sums(block: Block, results: Results, params: FloatArray, data: Encoded) -> FloatArray:
    assert block.sets.alternative is not None
    outcomes = Outcomes(block.sets.alternative, len(data.alternatives or ()))
    size = block.sets.weighted(results.family.proba(block, params))
    gradient = results.family.log_proba_gradient(block, params, size, outcomes)
    return np.column_stack([outcomes.of_cells(size), as_array(gradient)])


def _moved(results: Results, params: FloatArray, follow: FloatArray) -> Results:
    estimate, covariance = results.estimate, results.uncertainty.covariance
    # A constant that had no estimate has one now.
    unbounded = follow @ estimate.unbounded
    unbounded[np.abs(unbounded) < 1e-9 * np.abs(estimate.unbounded).max(axis=0)] = 0.0
    return replace(
        results,
        estimate=replace(
            estimate,
            params=params,
            loss=np.nan,
            omitted=estimate.omitted & (params == estimate.params),
            unbounded=unbounded[:, unbounded.any(axis=0)],
        ),
        uncertainty=replace(
            results.uncertainty,
            covariance=None if covariance is None else follow @ covariance @ follow.T,
        ),
    )
