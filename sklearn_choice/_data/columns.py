"""The feature columns of X, read but not copied."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_choice._data.labels import NO_LEVEL, Labels, joined_categories, positions_in
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import not_finite, read_feature
from sklearn_choice._typing import BoolArray, Name, Positions
from sklearn_choice._words import first_few

_ALL = slice(None)


class Columns:
    """Columns as numbers, or as codes of levels. Either way, 0 stands for nothing.

    Parameters
    ----------
    table : Table
    layout : Layout
        Its features and traits are read.
    made : dict
        The values of the features that are no columns of the table.
    sparse_part : CSR matrix or None
        The columns of ``layout.sparse``.
    """

    def __init__(
        self, table: Table, layout: Layout, made: dict[Name, NDArray[Any]], sparse_part: Any
    ) -> None:
        #: For each text feature, what its codes stand for; -1 is a missing value.
        self.levels: dict[Name, list[Any]] = {}
        #: For each text feature, the categories of its dtype.
        self.declared: dict[Name, list[Any]] = {}
        #: Why some features are neither numbers nor levels.
        self.unreadable: dict[Name, Exception] = {}
        self.matrix, self._arrays = table.numbers, dict(made)
        self.positions = {} if self.matrix is None else table.positions
        self._sparse_part, self._sparse_names = sparse_part, layout.sparse
        sources = {name: layout.attributes.get(name) for name in layout.variables}
        names = [
            column
            for name, columns in sources.items()
            if name not in made
            for column in (columns.values() if columns else (name,))
        ]
        table.require(names, "features")
        if sparse.issparse(self.matrix):
            if names != table.header.names:
                self.matrix = self.matrix[:, [table.positions[name] for name in names]]
                self.positions = {name: place for place, name in enumerate(names)}
            self.matrix = self.matrix.toarray()
        self._in_matrix = list(filter(self.positions.__contains__, names))
        # Numbers in the matrix need no reading, unless they stand for levels.
        coded = layout.text or layout.spec.categorical or ()
        for name in sources if len(self._in_matrix) < len(names) else coded:
            if name not in made:
                try:
                    self._read(table, layout, name)
                except (TypeError, ValueError) as error:
                    self.unreadable[name] = error

    @property
    def single_precision(self) -> bool:
        """Whether most of the columns are 32-bit floats."""
        arrays = self._arrays.values() if self.matrix is None else [self.matrix]
        return 2 * sum(values.dtype == np.float32 for values in arrays) > len(arrays)

    def take(self, names: list[Name], rows: Positions = _ALL) -> list[NDArray[Any]]:
        """Return all or some rows of each named column."""
        arrays = self._arrays
        for name in names:
            if name not in arrays and name not in self.positions:
                arrays[name] = self.take_sparse([name]).toarray().ravel()
        places = [self.positions[name] for name in names if name not in arrays]
        if not places:
            return [_take(arrays[name], rows) for name in names]
        rows = rows if isinstance(rows, slice) else rows.ravel()
        # Whole rows are the quickest to take.
        part = self.matrix[rows]
        found = (part[:, place] for place in places)
        return [arrays[name][rows] if name in arrays else next(found) for name in names]

    def take_sparse(self, names: list[Name]) -> Any:
        """Return some of the sparse features as a CSR matrix."""
        if names == self._sparse_names:
            return self._sparse_part
        return self._sparse_part[:, positions_in(self._sparse_names, names)]

    def missing(self, layout: Layout) -> dict[Name, BoolArray]:
        """Mark the missing and infinite values of each column that has any."""
        coded = {column for name in self.levels for column in layout.columns_of(name).values()}
        found = {
            name: values < 0 if name in coded else not_finite(values)
            for name, values in self._arrays.items()
        }
        if self._in_matrix and (faulty := not_finite(self.matrix)) is not None:
            found = {name: faulty[:, self.positions[name]] for name in self._in_matrix} | found
        return {name: rows for name, rows in found.items() if rows is not None and rows.any()}

    def blank(self, column: Name, missing: BoolArray) -> BoolArray:
        """Narrow a column's missing values to those that are not infinite."""
        return missing & ~np.isinf(self.take([column])[0])

    def clear(self, column: Name, rows: BoolArray) -> None:
        """Make `take` give 0 in the marked rows."""
        self._arrays[column] = np.where(rows, 0, self.take([column])[0])

    def _read(self, table: Table, layout: Layout, name: Name) -> None:
        declared_text = name in (layout.spec.categorical or ()) or None
        text = declared_text if layout.text is None else name in layout.text
        found: dict[Name, Any] = {
            column: read_feature(table.column(column), f"The column {column!r}", text=text)
            for column in layout.columns_of(name).values()
        }
        coded = {column: part for column, part in found.items() if isinstance(part, Labels)}
        if not (text or any(part.values for part in coded.values())):
            # Text without any value is a blank column.
            self._arrays |= found | {column: np.full(table.n_rows, np.nan) for column in coded}
            return
        if any(not np.isnan(found[column]).all() for column in found if column not in coded):
            raise ValueError(
                f"The attribute {name!r} has text in {first_few(coded)} but not in its other "
                "columns. Give them all one type."
            )
        levels = [NO_LEVEL, *(level for part in coded.values() for level in part.values)]
        self.levels[name] = levels = list(dict.fromkeys(levels))
        declared = joined_categories(part.declared or () for part in coded.values())
        self.declared[name] = [level for level in declared if level != NO_LEVEL]
        for column in found:
            codes = coded[column].places_in(levels) if column in coded else None
            self._arrays[column] = np.full(table.n_rows, -1) if codes is None else codes


def _take(values: NDArray[Any], rows: Positions) -> NDArray[Any]:
    # `take` gathers faster than indexing does, but first copies a strided column whole.
    if isinstance(rows, slice) or not values.flags.c_contiguous:
        return values[rows]
    return values.take(rows, mode="wrap")
