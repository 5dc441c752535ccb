"""One level of a tree of nests: the logit by which each nest chooses among its children."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_choice._typing import FloatArray, IntArray


class Grouping:
    """Groups the rows of ``(n_children, n_cases)`` arrays into ``(n_nests, n_cases)`` ones.

    `nest` holds each child's nest, in one column if all cases agree. Otherwise a case has
    rows only for its own nests, so the cost does not grow with the number of nests.
    """

    def __init__(self, nest: IntArray) -> None:
        order = nest.argsort(axis=0)
        is_first = np.diff(np.take_along_axis(nest, order, axis=0), axis=0, prepend=-1) > 0
        #: The row of each child's nest.
        self.row = np.empty_like(nest)
        np.put_along_axis(self.row, order, is_first.cumsum(axis=0) - 1, axis=0)
        self.n_rows, self._n_columns = int(self.row.max()) + 1, nest.shape[1]
        self._place = self.row * self._n_columns + np.arange(self._n_columns)

    def common(self, codes: IntArray) -> IntArray:
        """Return the code that each nest's children share; 0 in a row that a case leaves empty."""
        result = np.zeros((self.n_rows, self._n_columns), dtype=np.intp)
        result.put(self._place, codes)
        return result

    def spread(self, by_nest: NDArray[Any]) -> NDArray[Any]:
        """Give each child the value of its nest."""
        if self._n_columns == 1:
            return by_nest.take(self.row[:, 0], axis=0)
        return by_nest.take(self.row if by_nest.shape[1] == 1 else self._place)

    def sum(self, values: FloatArray) -> FloatArray:
        if self._n_columns == 1:
            return self._members @ values
        sums = np.bincount(self._place.ravel(), values.ravel(), self.n_rows * self._n_columns)
        return sums.astype(float, copy=False).reshape(self.n_rows, -1)

    def max(self, values: FloatArray) -> FloatArray:
        if self._n_columns == 1:
            return np.array([np.maximum.reduce(values[rows]) for rows in self._rows])
        top = np.full((self.n_rows, self._n_columns), -np.inf)
        np.maximum.at(top.ravel(), self._place.ravel(), values.ravel())
        return top

    @cached_property
    def _members(self) -> FloatArray:
        return np.eye(self.n_rows)[:, self.row[:, 0]]

    @cached_property
    def _rows(self) -> list[IntArray]:
        return list(map(np.flatnonzero, self._members))


class Level:
    """The choice of each nest among its children, whose values are -inf where absent."""

    def __init__(self, nests: Grouping, term: IntArray, own: FloatArray, values: FloatArray):
        self.nests = nests
        #: The term of each nest's lambda, and its value.
        self.term, self.scale = term, own[term]
        absent = values == -np.inf
        scaled = values / nests.spread(self.scale)
        # A negative lambda has turned -inf around.
        np.putmask(scaled, absent, -np.inf)
        top = nests.max(scaled)
        empty = top == -np.inf
        np.putmask(top, empty, 0.0)
        scaled -= nests.spread(top)
        exponentials = np.exp(scaled)
        total = nests.sum(exponentials) + empty
        log_total = np.log(total)

        #: The probability of each child, given its nest.
        self.proba = exponentials / nests.spread(total)
        self.log_proba = scaled - nests.spread(log_total)
        #: The nests' inclusive values.
        self.values = np.where(empty, -np.inf, self.scale * (top + log_total))
        self._absent = absent

    @cached_property
    def minus_log_proba(self) -> FloatArray:
        """0 where absent. Its mean within a nest is the entropy, the slope of W in lambda."""
        return np.where(self._absent, 0.0, -self.log_proba)
