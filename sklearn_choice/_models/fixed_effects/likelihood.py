"""The fixed-effects logit: the chance of a case's positives, given their number.

Let each row be an independent coin with the log-odds ``V + t``. Given the number of
positives, t cancels, and the likelihood is ``P(outcomes) / P(number)``. The denominator
is the mean of the number's characteristic function over a grid of angles, and so are its
derivatives. t is chosen to make the observed number likely, so that nothing cancels, and
few angles then give every digit, however large the case.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from sklearn_choice._core.block import Block
from sklearn_choice._core.concave.likelihood import Expansion
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.solver import Loss
from sklearn_choice._typing import BoolArray, FloatArray, IntArray

# The observed number is likely enough once the expected one is this close to it.
_CLOSE_COUNT = 2
# What is smaller than exp(-_ROUNDING) is lost in rounding.
_ROUNDING = 40.0
_TINY = 1e-30


@dataclass(frozen=True)
class FixedEffects:
    """The exact conditional likelihood of cases with both outcomes."""

    #: Marks the positive cells, flat.
    positive: BoolArray

    def log_likelihood(self, block: Block, params: FloatArray) -> float:
        """Sum the weighted log-likelihood, without derivatives."""
        coins = self._coins(block, params)
        total = _conditional(coins).total
        return float(block.sets.weighted(coins.log_observed - np.log(total)).sum())

    def loss(self, block: Block, params: FloatArray, with_hessian: bool) -> Loss:
        sets, positive = block.sets, self._positive(block)
        if np.count_nonzero(positive) == sets.n_cases:
            # Matched sets with one positive each are choices, and the logit is quicker.
            choices = replace(block, sets=replace(sets, chosen=positive.argmax(axis=0)))
            return Logit().loss(choices, params, with_hessian)
        coins = self._coins(block, params)
        total, flipped, hessian = _conditional(coins, block if with_hessian else None)
        return _loss(block, coins, total, flipped, hessian)

    def expansion(self, block: Block, params: FloatArray) -> Expansion:
        """Approximate the Hessian as Hájek did: by that of a choice among the rows' variances."""
        sets, coins = block.sets, self._coins(block, params)
        total, flipped, _ = _conditional(coins)
        variance = np.maximum(flipped * (1 - flipped), _TINY) * sets.is_available
        spread = variance.sum(axis=0)
        shares = variance / spread
        # This factor makes the sum of the rows' variances exact, and so all of a pair's Hessian.
        weight = sets.weighted(spread / np.maximum(1 - (shares**2).sum(axis=0), 0.5))
        alike = replace(block, sets=replace(sets, weight=weight))
        return Expansion(_loss(block, coins, total, flipped, None), alike, shares)

    def scores(self, block: Block, params: FloatArray) -> FloatArray:
        coins = self._coins(block, params)
        return -block.case_gradients(coins.sign * _conditional(coins).flipped)

    def structure(
        self, block: Block, params: FloatArray | None = None, negligible: float = 0.0
    ) -> Loss:
        sets, in_play, columns = block.sets, block.sets.is_available, block.dense()
        if params is not None:
            in_play = sets.weighted(_conditional(self._coins(block, params)).flipped) > negligible
        size = np.maximum(in_play.sum(axis=0), 2)
        number = (in_play & sets.take(self.positive)).sum(axis=0)
        # Relative to a row in play, a column that varies among none of them is exactly zero.
        first = columns[:, in_play.argmax(axis=0), np.arange(sets.n_cases)]
        columns = (columns - first[:, None]) * in_play
        columns -= (columns.sum(axis=1) / size)[:, None]
        # The variance of a sum that is drawn without replacement.
        columns *= in_play * np.sqrt(sets.weighted(number * (size - number) / (size * (size - 1))))
        return Loss(0.0, np.zeros(block.n_terms), _products(columns, columns), sets.total_weight)

    def _positive(self, block: Block) -> BoolArray:
        return block.sets.take(self.positive) & block.sets.is_available

    def _coins(self, block: Block, params: FloatArray) -> "_Coins":
        positive = self._positive(block)
        sign = np.where(positive, -1.0, 1.0)
        log_odds = sign * _tilted(block.utility(params), positive.sum(axis=0))
        log_keep = special.log_expit(-log_odds)
        return _Coins(-np.expm1(log_keep), sign, log_keep.sum(axis=0))


class _Coins(NamedTuple):
    """The rows as independent coins. A coin *flips* if it differs from the row's outcome.

    Derivatives are taken through the flips, so that they stay exact as a fit nears perfection.
    """

    #: Each row's chance of a flip.
    flip: FloatArray
    #: What a flip adds to the number of positives.
    sign: FloatArray
    #: Each case's log-probability of no flip.
    log_observed: FloatArray


class _Conditional(NamedTuple):
    #: Each case's probability of the observed number, on which the others are conditional.
    total: FloatArray
    #: Each row's probability of a flip.
    flipped: FloatArray
    #: The weighted covariance of the columns' sums over the positive rows.
    covariance: FloatArray | None


def _loss(
    block: Block, coins: _Coins, total: FloatArray, flipped: FloatArray, hessian: FloatArray | None
) -> Loss:
    sets = block.sets
    value = sets.weighted(np.log(total) - coins.log_observed).sum()
    gradient = block.gradient(sets.weighted(coins.sign * flipped))
    return Loss(value, gradient, hessian, sets.total_weight)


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


def _angles(lean: FloatArray, signs: FloatArray, n_angles: int) -> Iterator[tuple[float, Any]]:
    """Yield the cotangent of half of each angle above zero, and the angle's weight in the mean.

    At the angle 2h, a coin's function is ``exp(i sign h) (cos h + i lean sin h)``.
    """
    variance, factors = (1 - lean**2).sum(axis=0).min() / 4, np.empty(lean.shape, dtype=complex)
    turn = np.exp(1j * np.pi / n_angles * signs.sum(axis=0))
    # The angles below zero mirror those above, and the function dies away from zero.
    weight = 2 / n_angles
    for half in np.pi / n_angles * np.arange(1, n_angles // 2 + 1):
        if variance * (1 - np.cos(2 * half)) > _ROUNDING:
            return
        factors.real, weight = np.cos(half), weight * turn
        np.multiply(lean, np.sin(half), out=factors.imag)
        yield 1 / np.tan(half), weight * factors.prod(axis=0)


def _grid_size(coins: _Coins, variance: float) -> int:
    """Count the angles: a grid of n mistakes a change of n positives for none."""
    n_positive = (coins.sign < 0).sum(axis=0)
    changes = np.arange(max(n_positive.max(), len(coins.sign) - n_positive.min()) + 1)
    # Bennett's inequality bounds the chance of each change.
    excess, variance = (changes - _CLOSE_COUNT).clip(min=0), max(variance, 0.1)
    possible = (variance + excess) * np.log1p(excess / variance) - excess < _ROUNDING
    # An odd number avoids the angle pi, at which a fair coin's function is 0.
    return int(possible.sum()) | 1


def _conditional(coins: _Coins, block: Block | None = None) -> _Conditional:
    """Condition the flips on the observed number; the covariance needs the block.

    An angle with the cotangent k adds ``2 sign variance / (lean - ik)`` to the chance of a flip,
    and multiplies its variance by ``-(1 + k^2) / (lean - ik)^2``. Real arithmetic is quicker.
    """
    variance, lean = coins.flip * (1 - coins.flip), coins.sign * (2 * coins.flip - 1)
    n_angles, squares = _grid_size(coins, variance.sum(axis=0).max()), lean**2
    columns = None if block is None else block.dense()
    total = np.full(lean.shape[1], 1 / n_angles)
    change, within = np.zeros(lean.shape), np.full(lean.shape, 1 / n_angles)
    between: list[Any] = [(total.copy(), 0.0)]
    for k, weight in _angles(lean, coins.sign, n_angles):
        total += weight.real
        real, imag, length = weight.real.copy(), k * weight.imag, squares + k**2
        part = lean * real
        part -= imag
        part /= length
        change += part
        if columns is not None:
            within += (1 + k**2) * (real - 2 * lean * part) / length
            moved = 2 * variance / length
            between.append((weight, _sums(columns, moved * lean) + 1j * k * _sums(columns, moved)))
    change *= 2 * variance / total
    flipped = coins.flip + coins.sign * change
    if block is None or columns is None:
        return _Conditional(total, flipped, None)
    # The law of total covariance: the coins are independent at each angle.
    share, mean = block.sets.weights / total, _sums(columns, change)
    covariance = _products(columns * (share * variance * within), columns)
    for weight, sums in between:
        covariance += (((sums - mean) * (share * weight)) @ (sums - mean).T).real
    return _Conditional(total, flipped, covariance)


def _sums(columns: FloatArray, weights: FloatArray) -> FloatArray:
    return np.einsum("gjn,jn->gn", columns, weights)


def _products(left: FloatArray, right: FloatArray) -> FloatArray:
    return np.tensordot(left, right, axes=((1, 2), (1, 2)))
