"""Measures of the chosen alternative's rank within its case."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Unpack

import numpy as np
from sklearn.utils import check_scalar

from sklearn_choice._core.predictions import TIE, Predictions
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._docstrings import documented
from sklearn_choice._typing import Data, FloatArray, IntArray
from sklearn_choice.metrics._arguments import MeasureOptions, read

Gain = Callable[[IntArray], np.ndarray]


@documented
def top_k_accuracy_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    k: int = 3,
    **options: Unpack[MeasureOptions],
) -> float:
    """The share of cases whose chosen alternative is among the `k` most probable.

    Where it ties with others, it gets the mean over all their orders.

    Parameters
    ----------
    <measure>
    k : int, default=3
        The length of the list. A case with no more alternatives is always a hit.
    <score>

    Examples
    --------
    >>> proba = [[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.2, 0.4, 0.4]]
    >>> round(top_k_accuracy_score([0, 2, 1], proba, groups=None, k=2), 3)
    0.667
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return top_k_accuracy(predictions, k=k)


@documented
def reciprocal_rank_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """The mean of ``1 / rank`` of the chosen alternative.

    Where it ties with others, it gets the mean over all their orders.

    Parameters
    ----------
    <measure, score>

    Examples
    --------
    >>> proba = [[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.2, 0.4, 0.4]]
    >>> round(reciprocal_rank_score([0, 2, 1], proba, groups=None), 3)
    0.694
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return reciprocal_rank(predictions)


@documented
def ndcg_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    k: int | None = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """The normalised discounted cumulative gain: the mean of ``1 / log2(1 + rank)``.

    The rank is the chosen alternative's.
    Where it ties with others, it gets the mean over all their orders.

    Parameters
    ----------
    <measure>
    k : int, optional
        A rank beyond it gains nothing.
    <score>

    Examples
    --------
    >>> proba = [[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.2, 0.4, 0.4]]
    >>> round(ndcg_score([0, 2, 1], proba, groups=None), 3)
    0.772
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return ndcg(predictions, k=k)


def top_k_accuracy(predictions: Predictions, *, k: int = 3) -> float:
    check_scalar(k, "k", Integral, min_val=1)
    return _mean_gain(predictions, lambda rank: rank <= k)


def reciprocal_rank(predictions: Predictions) -> float:
    return _mean_gain(predictions, lambda rank: 1 / rank)


def ndcg(predictions: Predictions, *, k: int | None = None) -> float:
    last = np.inf if k is None else check_scalar(k, "k", Integral, min_val=1)
    return _mean_gain(predictions, lambda rank: (rank <= last) / np.log2(1 + rank))


def gain_of_choice(gain: Gain, sets: ChoiceSets, log_proba: FloatArray) -> FloatArray:
    """Return the gain at the rank of each case's choice; alternatives that tie share theirs."""
    gains = gain(np.arange(1, sets.n_slots + 1)) * 1.0
    if sets.shares is None:
        chosen, up_to = sets.at_chosen(log_proba), np.append(0.0, gains.cumsum())
        not_below = log_proba >= chosen - TIE
        if sets.available is not None:
            not_below &= sets.available
        above, last = (log_proba > chosen + TIE).sum(axis=0), not_below.sum(axis=0)
        return (up_to[last] - up_to[above]) / (last - above)
    # Comparing each counted alternative with all others would cost more than a sort.
    keys = np.where(sets.is_available, np.minimum(-log_proba, 1e300), 2e300).T
    order = keys.argsort(axis=1)
    ties = (np.diff(np.take_along_axis(keys, order, axis=1), prepend=-1) > TIE).cumsum() - 1
    shared = np.bincount(ties, np.tile(gains, sets.n_cases)) / np.bincount(ties)
    return np.vecdot(shared[ties].reshape(keys.shape), np.take_along_axis(sets.shares.T, order, 1))


def largest_set(predictions: Predictions) -> int:
    return max(predictions.sets.map(lambda sets: int(sets.sizes.max())))


def _mean_gain(predictions: Predictions, gain: Gain) -> float:
    return predictions.mean(partial(gain_of_choice, gain))
