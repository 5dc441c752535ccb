"""The fixed-effects logit: the chance of a case's positives, given their number.

Let each row be an independent coin with the log-odds ``V + t``. Given the number of
positives, t cancels, and the likelihood is ``P(outcomes) / P(number)``. The denominator
and its derivatives come from a recursion over the rows, whose state is the count so far.
It only adds and multiplies probabilities, and t is chosen to make the observed number
likely, so nothing that matters overflows, underflows or cancels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import special

from sklearn_choice._core.block import Block
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.solver import Loss
from sklearn_choice._typing import BoolArray, FloatArray, IntArray

# The observed number is likely enough once the expected one is this close to it.
_CLOSE_COUNT = 10
# A longer recursion is run in halves, instead of being stored whole.
_MAX_STORED = 2_000_000


@dataclass(frozen=True)
class FixedEffects:
    """The exact conditional likelihood of cases with both outcomes and generic terms."""

    #: Marks the positive cells, flat.
    positive: BoolArray

    def log_likelihood(self, block: Block, params: FloatArray) -> float:
        """Sum the weighted log-likelihood, without derivatives."""
        coins = self._coins(block, params)
        total = reduce(_retreat, reversed(coins.steps), coins.goal)[0]
        return float(block.sets.weighted(coins.log_observed - np.log(total)).sum())

    def loss(self, block: Block, params: FloatArray, with_hessian: bool) -> Loss:
        sets, coins = block.sets, self._coins(block, params)
        columns = block.generic * coins.sign if with_hessian else None
        total, flipped, earlier = _sweep(coins, columns)
        value = sets.weighted(np.log(total) - coins.log_observed).sum()
        gradient = block.gradient(sets.weighted(coins.sign * flipped))
        hessian = None if columns is None else _covariance(sets, columns, flipped, earlier)
        return Loss(value, gradient, hessian, sets.total_weight)

    def scores(self, block: Block, params: FloatArray) -> FloatArray:
        coins = self._coins(block, params)
        return -block.case_gradients(coins.sign * _sweep(coins).flipped)

    def structure(
        self, block: Block, params: FloatArray | None = None, negligible: float = 0.0
    ) -> Loss:
        sets, in_play = block.sets, block.sets.is_available
        if params is not None:
            in_play = sets.weighted(_sweep(self._coins(block, params)).flipped) > negligible
        size = np.maximum(in_play.sum(axis=0), 2)
        number = (in_play & sets.take(self.positive)).sum(axis=0)
        # Relative to a row in play, a column that varies among none of them is exactly zero.
        first = block.generic[:, in_play.argmax(axis=0), np.arange(sets.n_cases)]
        columns = (block.generic - first[:, None]) * in_play
        columns -= (columns.sum(axis=1) / size)[:, None]
        # The variance of a sum that is drawn without replacement.
        columns *= in_play * np.sqrt(sets.weighted(number * (size - number) / (size * (size - 1))))
        return Loss(0.0, np.zeros(block.n_terms), _products(columns, columns), sets.total_weight)

    def _coins(self, block: Block, params: FloatArray) -> "_Coins":
        sets = block.sets
        positive = sets.take(self.positive) & sets.is_available
        number, sign = positive.sum(axis=0), np.where(positive, -1.0, 1.0)
        log_odds = sign * _tilted(block.utility(params), number)
        flip, log_keep = special.expit(log_odds), special.log_expit(-log_odds)
        keep = np.exp(log_keep)
        # Counting each case's rarer outcome keeps the states few.
        counted = (positive ^ (2 * number > sets.sizes)) & sets.is_available
        count = counted.sum(axis=0)
        return _Coins(
            steps=np.stack([np.where(counted, flip, keep), np.where(counted, keep, flip)], axis=1),
            flips=np.stack([flip * counted, flip * ~counted], axis=1),
            goal=(np.arange(count.max() + 1)[:, None] == count).astype(float),
            sign=sign,
            log_observed=log_keep.sum(axis=0),
        )


class _Coins(NamedTuple):
    """The rows as independent coins. A coin *flips* if it differs from the row's outcome.

    Derivatives are taken through the flips, so that they stay exact as a fit nears perfection.
    """

    #: ``(n_slots, 2, n_cases)``: the chances that a row adds 0, and 1, to the count.
    steps: FloatArray
    #: The same, but only by way of a flip.
    flips: FloatArray
    #: ``(n_counts, n_cases)``: 1 at the observed count.
    goal: FloatArray
    #: What a flip adds to the number of positives.
    sign: FloatArray
    #: Each case's log-probability of no flip.
    log_observed: FloatArray


class _Moments(NamedTuple):
    #: Each case's probability of the observed count, on which the others are conditional.
    total: FloatArray
    #: Each row's probability of a flip.
    flipped: FloatArray
    #: For each column and row, the mean of its flip times the sum over earlier flipped rows.
    earlier: FloatArray


def _tilted(utility: FloatArray, number: IntArray) -> FloatArray:
    """Shift each case's utilities so that about `number` coins are expected to be positive."""
    ordered, cases = np.sort(utility, axis=0), np.arange(len(number))
    utility -= (ordered[-number, cases] + ordered[-number - 1, cases]) / 2
    if len(utility) <= 2 * _CLOSE_COUNT:
        return utility
    # The right shift now lies within log(n_slots) of zero: bisect.
    for step in np.log(len(utility)) / 2.0 ** np.arange(1, 30):
        excess = special.expit(utility).sum(axis=0) - number
        far = np.abs(excess) > _CLOSE_COUNT
        if not far.any():
            break
        utility -= step * np.sign(excess) * far
    return utility


def _sweep(coins: _Coins, columns: FloatArray | None = None) -> _Moments:
    """Join, at each row, the counts before it with the chances of completing them after it."""
    flipped = np.empty(coins.sign.shape)
    earlier = np.empty(0 if columns is None else columns.shape)
    counts: FloatArray = np.zeros(coins.goal.shape)
    counts[0] = 1.0
    sums: FloatArray = np.zeros((len(earlier), *counts.shape))
    for slot, completion in enumerate(_completions(coins.steps, coins.goal)):
        step, flip = coins.steps[slot], coins.flips[slot]
        by_flip = _retreat(completion, flip)
        flipped[slot] = np.einsum("mn,mn->n", counts, by_flip)
        if columns is not None:
            earlier[:, slot] = np.einsum("gmn,mn->gn", sums, by_flip)
            sums = _advance(sums, step)
            sums += columns[:, slot, None] * _advance(counts, flip)
        counts = _advance(counts, step)
    total = (counts * coins.goal).sum(axis=0)
    return _Moments(total, flipped / total, earlier if columns is None else earlier / total)


def _completions(steps: FloatArray, goal: FloatArray) -> Iterator[FloatArray]:
    """Yield, row by row, the chance that the later rows take each count to the goal."""
    if len(steps) > 1 and len(steps) * goal.size > _MAX_STORED:
        first, second = np.array_split(steps, 2)
        yield from _completions(first, reduce(_retreat, reversed(second), goal))
        yield from _completions(second, goal)
        return
    stored = [goal]
    for step in steps[:0:-1]:
        stored.append(_retreat(stored[-1], step))
    yield from reversed(stored)


def _advance(by_count: FloatArray, step: FloatArray) -> FloatArray:
    """Carry ``(..., n_counts, n_cases)`` values forward over one row."""
    result = by_count * step[0]
    result[..., 1:, :] += by_count[..., :-1, :] * step[1]
    return result


def _retreat(by_count: FloatArray, step: FloatArray) -> FloatArray:
    """Carry ``(n_counts, n_cases)`` values backward over one row."""
    result = by_count * step[0]
    result[:-1] += by_count[1:] * step[1]
    return result


def _covariance(
    sets: ChoiceSets, columns: FloatArray, flipped: FloatArray, earlier: FloatArray
) -> FloatArray:
    """Sum over cases the weighted covariance of the columns' sums over the flipped rows."""
    expected = columns * flipped
    means = expected.sum(axis=1)
    half = _products(sets.weighted(earlier + expected / 2), columns)
    return half + half.T - sets.weighted(means) @ means.T


def _products(left: FloatArray, right: FloatArray) -> FloatArray:
    return np.tensordot(left, right, axes=((1, 2), (1, 2)))
