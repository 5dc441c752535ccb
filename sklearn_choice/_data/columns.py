"""The feature columns of X, read but not copied."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_choice._data.labels import Labels
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import not_finite, read_feature
from sklearn_choice._typing import BoolArray, IntArray, Name, Positions


class Columns:
    """Feature columns as numbers, or as codes of levels.

    Parameters
    ----------
    table : Table
    names : list
    text : frozenset, optional
        The columns that the fit read as levels; by default their types decide.
    """

    def __init__(self, table: Table, names: list[Name], text: frozenset[Name] | None) -> None:
        table.require(names, "features")
        self.labels: dict[Name, Labels] = {}
        self._arrays: dict[Name, NDArray[Any]] = {}
        self._matrix = table.matrix
        self._in_matrix: dict[Name, int] = {}
        for name in names:
            is_text = None if text is None else name in text
            if table.matrix is not None and not is_text:
                self._in_matrix[name] = table.positions[name]
                continue
            values = read_feature(table.column(name), f"The column {name!r}", text=is_text)
            if isinstance(values, Labels):
                self.labels[name], values = values, values.codes
            self._arrays[name] = values

    @property
    def sparse(self) -> bool:
        return sparse.issparse(self._matrix)

    @property
    def in_frame(self) -> bool:
        """Whether the data is stored column by column."""
        return self._matrix is None

    def take(self, names: list[Name], rows: Positions) -> list[NDArray[Any]]:
        """Return some rows of each named column."""
        if not self._in_matrix or not names:
            return [_take(self._arrays[name], rows) for name in names]
        rows = rows if isinstance(rows, slice) else rows.ravel()
        part = self._matrix[rows].toarray() if self.sparse else self._matrix[rows]
        return [
            self._arrays[name][rows] if name in self._arrays else part[:, self._in_matrix[name]]
            for name in names
        ]

    def recode(self, name: Name, codes: IntArray) -> None:
        """Make `take` give these codes for a column of levels."""
        self._arrays[name] = codes

    def missing(self) -> dict[Name, BoolArray]:
        """Mark the missing and infinite values of each column that has any."""
        found = {
            name: values < 0 if name in self.labels else not_finite(values)
            for name, values in self._arrays.items()
        }
        if (
            self._in_matrix
            and not_finite(self._matrix.data if self.sparse else self._matrix) is not None
        ):
            for name, position in self._in_matrix.items():
                values = self._matrix[:, [position]]
                found[name] = not_finite((values.toarray() if self.sparse else values).ravel())
        return {name: rows for name, rows in found.items() if rows is not None and rows.any()}

    def is_standardised(self, name: Name) -> bool:
        """Tell whether a column has mean 0 and variance 1."""
        if name in self.labels or self.sparse:
            return False
        return is_standardised(self.take([name], slice(None))[0])


def _take(values: NDArray[Any], rows: Positions) -> NDArray[Any]:
    # `take` gathers faster than indexing does, but first copies a strided column whole.
    if isinstance(rows, slice) or not values.flags.c_contiguous:
        return values[rows]
    return values.take(rows, mode="clip")


def is_standardised(values: NDArray[Any]) -> bool:
    """Tell whether numbers have mean 0 and variance 1, as a scaler leaves them."""
    if values.dtype.kind != "f" or (np.abs(values[:100]) > np.sqrt(len(values))).any():
        return False
    mean = values.mean()
    if not np.isfinite(mean):
        values = values[np.isfinite(values)]
        mean = values.mean() if len(values) else 1.0
    if abs(mean) > 1e-6 or len(values) < 3:
        return False
    variance = values.var(dtype=float)
    return bool(min(abs(variance - 1), abs(variance - 1 + 1 / len(values))) < 1e-5)
