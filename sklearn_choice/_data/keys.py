"""Which rows share an id: a case, a cluster or a person."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.labels import factorize
from sklearn_choice._data.problems import Problem
from sklearn_choice._typing import BoolArray, IntArray


class Key:
    """Rows grouped by an id of any type, numbered in order of first appearance.

    Parameters
    ----------
    parts : list of Series
        The columns of the id; several make a compound key.
    """

    #: The number of rows with each id.
    sizes: IntArray
    #: Whether the rows of each id follow each other.
    contiguous: bool
    #: The rows without an id, whose code is -1; None if there are none.
    missing: BoolArray | None = None

    def __init__(self, parts: list[pd.Series]) -> None:
        self._parts = parts = [_blanks_as_missing(part) for part in parts]
        self.n_rows = len(parts[0])
        starts = _run_starts(parts)
        if starts is not None and _is_unique(ids := self._at(starts)):
            self.sizes, self.contiguous = np.append(starts[1:], self.n_rows) - starts, True
            self.first_rows, self.ids = starts, ids
            return
        self.codes = _factorize(parts)
        if self.codes.min() < 0:
            self.missing = self.codes < 0
        self.sizes = np.bincount(self.codes if self.missing is None else self.codes[~self.missing])
        self.contiguous = self.missing is None and bool((self.codes[1:] >= self.codes[:-1]).all())

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def codes(self) -> IntArray:
        """The number of each row's id."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def first_rows(self) -> IntArray:
        return np.flatnonzero(np.diff(np.maximum.accumulate(self.codes), prepend=-1))

    @cached_property
    def ids(self) -> pd.Index:
        """The distinct ids, in the order of their numbers."""
        return self._at(self.first_rows)

    @cached_property
    def ranks(self) -> IntArray:
        """The place of each id in sorted order, which the order of the rows does not change."""
        levels = [
            pd.factorize(self.ids.get_level_values(level), sort=True)[0]
            for level in range(self.ids.nlevels)
        ]
        return levels[0] if len(levels) == 1 else np.argsort(np.lexsort(levels[::-1]))

    @cached_property
    def period(self) -> int | None:
        """The number of rows per id, if it is the same for all and they are contiguous."""
        even = self.contiguous and self.sizes.min() == self.sizes.max()
        return int(self.sizes[0]) if even else None

    def having(self, rows: BoolArray) -> BoolArray:
        """Mark the ids that have any of the marked rows."""
        marked = np.zeros(len(self) + 1, dtype=bool)
        marked[self.codes[rows]] = True
        return marked[:-1]

    def rows_of(self, ids: BoolArray) -> BoolArray:
        """Mark the rows of the marked ids."""
        return np.append(ids, False)[self.codes]

    def rows_by_id(self) -> IntArray:
        """List the rows of the first id, then of the second, and so on."""
        return np.argsort(self.codes, kind="stable")[self.n_rows - self.sizes.sum() :]

    def refuse(self, ids: BoolArray, reason: str, advice: str) -> None:
        """Raise if any id is marked; `reason` completes "3 cases have ..."."""
        if ids.any():
            raise Problem(reason, np.flatnonzero(ids), advice=advice).error(self.ids)

    def _at(self, rows: IntArray) -> pd.Index:
        levels = [
            pd.Index(part.array.take(rows), name=part.name, tupleize_cols=False)
            for part in self._parts
        ]
        return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def comparable(series: pd.Series) -> Any:
    """Return values that are quick to compare with ``!=``; None if there are none such."""
    if isinstance(series.dtype, np.dtype):
        is_plain = series.dtype.kind in "iub" or (series.dtype.kind == "f" and not series.hasnans)
        return series.to_numpy() if is_plain else None
    if series.hasnans:
        return None
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.array.codes
    return series.array


def _is_unique(ids: pd.Index) -> bool:
    # For text, `is_unique` would first make a Python string of each id.
    is_text = isinstance(ids.dtype, pd.StringDtype)
    return len(ids.array.unique()) == len(ids) if is_text else ids.is_unique


def _blanks_as_missing(series: pd.Series) -> pd.Series:
    if series.dtype.kind in "iufbmM":
        return series
    blank = series.isin(["", " "]).to_numpy()
    return series.mask(blank) if blank.any() else series


def _run_starts(parts: list[pd.Series]) -> IntArray | None:
    """Find where ids change, which beats hashing them; None unless rows look grouped."""
    changes = np.zeros(len(parts[0]), dtype=bool)
    changes[0] = True
    for part in parts:
        values = comparable(part)
        if values is None:
            return None
        changes[1:] |= np.asarray(values[1:] != values[:-1], dtype=bool)
    return np.flatnonzero(changes) if np.count_nonzero(changes) <= 0.6 * len(changes) else None


def _factorize(parts: list[pd.Series]) -> IntArray:
    codes = factorize(parts[0])[0]
    for part in parts[1:]:
        more, uniques = factorize(part)
        missing = (codes < 0) | (more < 0)
        codes = pd.factorize(pd.arrays.IntegerArray(codes * len(uniques) + more, missing))[0]
    return codes
