"""How a logit's total gradient bends away from its tangent at the fit.

Three ever costlier answers: not at all, by the third derivatives, and exactly. All work
along the unit axes of `leverage`, on a column of `shifts` per left-out case.

The derivatives of a log-sum are cumulants of the case's columns z. For a shift u, the
term of order m in the gradient is therefore at most ``|u|^(m-2) u' M u``, with M a sum
of ``z z'`` weighted by powers of ``|z|``. Within `RADIUS` no probability grows by more
than ``exp(RADIUS |z|)``, which covers the higher orders.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Protocol

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.softmax import softmax_in_place
from sklearn_choice._evaluate.deletion.leverage import Cases
from sklearn_choice._typing import FloatArray

#: In standard errors. Squared shifts sum to about the number of terms, so few go further.
RADIUS = 0.5
_CACHED_VALUES = 100_000
# One product for several axes is far quicker than one for each.
_THICKNESS = 8


class Remainder(Protocol):
    """The total gradient less its tangent, within a known error."""

    #: The longest shift for which `error` holds.
    radius: float

    def __call__(self, shifts: FloatArray) -> FloatArray | float:
        """Return the remainder at each shift."""

    def error(self, shifts: FloatArray) -> FloatArray | float:
        """Bound the length of what that misses."""


class Tangent:
    """Takes the gradient to be linear."""

    radius = RADIUS

    def __init__(self, all_cases: Iterable[Cases]) -> None:
        self._bound = sum(_third_bound(cases) for cases in all_cases) / 2

    def __call__(self, shifts: FloatArray) -> float:
        return 0.0

    def error(self, shifts: FloatArray) -> FloatArray:
        return (np.dot(self._bound, shifts) * shifts).sum(axis=0)


class Parabola:
    """Takes the gradient to be quadratic."""

    radius = RADIUS

    def __init__(self, all_cases: Iterable[Cases], n_axes: int) -> None:
        self._bound = np.zeros((n_axes, n_axes))
        self._slabs = [_Slab(start, n_axes) for start in range(0, n_axes, _THICKNESS)]
        for cases in all_cases:
            self._bound += _fourth_bound(cases) / 6
            # Single precision is twice as quick, and ample for a correction this small.
            columns = cases.columns.reshape(n_axes, -1).astype(np.float32)
            weighted = columns * (cases.proba * cases.weight).ravel().astype(np.float32)
            for slab in self._slabs:
                slab.add(columns, weighted)

    def __call__(self, shifts: FloatArray) -> FloatArray:
        step = max(_CACHED_VALUES // len(shifts), 1)
        parts = np.split(shifts, range(step, shifts.shape[1], step), axis=1)
        return np.hstack([self._gradient(part.astype(np.float32, order="C")) for part in parts])

    def _gradient(self, shifts: FloatArray) -> FloatArray:
        gradient = np.zeros_like(shifts)
        for slab in self._slabs:
            slab.add_gradient(gradient, shifts)
        return gradient

    def error(self, shifts: FloatArray) -> FloatArray:
        return ((self._bound @ shifts) * shifts).sum(axis=0) * np.linalg.norm(shifts, axis=0)


class _Slab:
    """The entries (a, b, c) of the symmetric tensor T with a <= b <= c, for a few b."""

    def __init__(self, start: int, n_axes: int) -> None:
        axes = np.arange(n_axes)
        self._middle = slice(start, start + _THICKNESS)
        sides = slice(start + _THICKNESS), slice(start, None)
        self._short, self._long = sorted(sides, key=lambda side: len(axes[side]))
        b, one, other = np.ix_(axes[self._middle], axes[self._short], axes[self._long])
        a, c = (one, other) if self._short is sides[0] else (other, one)
        # With these shares, the sum of u[a] u[b] u[c] times the entries is T[u, u, u] / 6.
        shares = ((a <= b) & (b <= c)) / np.array([1, 2, 6])[(a == b) * 1 + (b == c)]
        self._shares = shares.reshape(-1, shares.shape[2])
        self._sums = np.zeros(self._shares.shape)

    def add(self, columns: FloatArray, weighted: FloatArray) -> None:
        self._sums += self._pairs(weighted, columns) @ columns[self._long].T

    def add_gradient(self, gradient: FloatArray, shifts: FloatArray) -> None:
        middle, short = shifts[self._middle], shifts[self._short]
        product = (self._entries @ shifts[self._long]).reshape(len(middle), len(short), -1)
        gradient[self._middle] += np.einsum("ban,an->bn", product, short)
        gradient[self._short] += np.einsum("ban,bn->an", product, middle)
        gradient[self._long] += self._entries.T @ self._pairs(shifts, shifts)

    @cached_property
    def _entries(self) -> FloatArray:
        return (self._sums * self._shares).astype(np.float32)

    def _pairs(self, left: FloatArray, right: FloatArray) -> FloatArray:
        return (left[self._middle, None] * right[self._short]).reshape(len(self._sums), -1)


class Exact:
    """Passes over all cases, for many shifts at once."""

    radius = np.inf

    def __init__(
        self, blocks: Batches[Block], params: FloatArray, axes: FloatArray, unit: float
    ) -> None:
        self._blocks, self._params, self._axes, self._unit = blocks, params, axes, unit

    def __call__(self, shifts: FloatArray) -> FloatArray:
        return self._axes.T @ self._blocks.sum(self._of_block, self._axes @ shifts) / self._unit

    def error(self, shifts: FloatArray) -> float:
        return 0.0

    def _of_block(self, block: Block, shifts: FloatArray) -> FloatArray:
        sets, utility = block.sets, block.utility(self._params)
        proba = utility.copy()
        softmax_in_place(proba)
        dense = block.dense()
        columns, weighted = (part.reshape(len(dense), -1) for part in (dense, sets.weighted(dense)))
        remainder = -(weighted @ proba.ravel())[:, None] - block.covariance(proba) @ shifts
        step = max(_CACHED_VALUES // utility.size, 1)
        for start in range(0, shifts.shape[1], step):
            moved = (shifts[:, start : start + step].T @ columns).reshape(-1, *sets.shape)
            moved += utility
            softmax_in_place(moved.swapaxes(0, 1))
            remainder[:, start : start + step] += weighted @ moved.reshape(len(moved), -1).T
        return remainder


def _third_bound(cases: Cases) -> FloatArray:
    """Return the M of the third cumulant: a moment, and what a shift of the mean adds to it."""
    proba, lengths = _largest_proba(cases), cases.lengths
    # The mean starts at zero, and moves by at most RADIUS times the variance.
    of_mean = np.minimum(
        (proba * lengths).sum(axis=0), 3 * RADIUS * (proba * lengths**2).sum(axis=0)
    )
    return cases.moments(proba * (lengths + of_mean))


def _fourth_bound(cases: Cases) -> FloatArray:
    """Return the M of the fourth cumulant: a moment, and products of two variances."""
    proba, squares = _largest_proba(cases), cases.lengths**2
    return cases.moments(proba * (squares + 3 * (proba * squares).sum(axis=0)))


def _largest_proba(cases: Cases) -> FloatArray:
    with np.errstate(over="ignore"):
        return np.minimum(np.exp(cases.log_proba + RADIUS * cases.lengths), 1.0)
