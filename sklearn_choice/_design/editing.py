"""Changed copies of the user's X, and where a feature lies in either layout."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.stems import find_attributes
from sklearn_choice._data.table import Table, is_frame
from sklearn_choice._data.values import read_numbers
from sklearn_choice._design.terms import feature_name
from sklearn_choice._typing import BoolArray, Data, IntArray, Name
from sklearn_choice._words import first_few


@dataclass(frozen=True)
class Place:
    """The part of a column that holds a feature for one alternative, or for all ("")."""

    column: Name
    alternative: Any
    rows: BoolArray

    def among(self, rows: IntArray | slice) -> "Place":
        """Return the same place in some rows of X."""
        return replace(self, rows=self.rows[rows])


class RowMap:
    """What each row of X stands for."""

    def __init__(self, data: ChoiceData) -> None:
        weights = np.zeros(data.grid)
        for sets in data.sets:
            sets.put(weights.ravel(), np.broadcast_to(sets.weights, sets.shape))
        self._data, self._cells_in_use = data, weights > 0
        #: The number of each row's case; -1 if it has no id.
        self.n_cases, self.case = len(data.cases), data.cases.codes
        #: The weight of each row's case; 0 for the rows that are not in use.
        self.weight = weights.max(axis=1)
        self.in_use = self.weight > 0
        self.labels = None if data.alternatives is None else data.alternatives.values

    def holding(self, label: Any) -> BoolArray:
        """Mark the rows that hold an alternative."""
        return self._data.rows_with(self._data.cells_of([label]))

    def offered(self, place: Place) -> Place:
        """Narrow a place to the rows that are in use and offer its alternative."""
        own = True if place.alternative == "" else self._data.cells_of([place.alternative])
        return replace(place, rows=place.rows & self._data.rows_with(self._cells_in_use & own))

    def per_case(self, values: Any, rows: BoolArray, default: Any = 0) -> Any:
        """Give each case its value in one of the marked rows, which `values` are of."""
        result = np.full(self.n_cases + 1, default, dtype=np.asarray(values).dtype)
        result[self.case[rows]] = values
        return result[:-1]

    def differ_within_cases(self, column: Any) -> bool:
        """Tell whether some case has several values in its rows that are in use."""
        used = self.in_use
        codes = pd.factorize(column[used])[0]
        return bool((self.per_case(codes, used)[self.case[used]] != codes).any())

    def ranks(self, rows: BoolArray) -> IntArray:
        """Number the marked rows that are in use 0, 1, ... within each case; the others -1."""
        used = rows & self.in_use
        case = pd.Series(np.where(used, self.case, -1))
        return np.where(used, case.groupby(case).cumcount(), -1)


def find_columns(
    layout: Layout, table: Table, feature: Name, *, transformed: bool
) -> dict[Any, Name]:
    """Find a feature's column for each alternative, or under "" its one column.

    With `transformed`, the layout describes what a pipeline makes of the table. The
    result is empty if the table lacks the feature.
    """
    spelled = {feature_name(name): name for name in table.header.names}
    column = feature if feature in table else spelled.get(str(feature))
    # A pipeline may put an array's columns in any other order.
    attributes = layout.attributes if table.header.named or not transformed else {}
    if column is not None:
        owners = [
            label for own in attributes.values() for label, name in own.items() if name == column
        ]
        return {owners[0] if len(owners) == 1 else "": column}
    if feature in attributes and all(name in table for name in attributes[feature].values()):
        return dict(attributes[feature])
    if layout.alternatives is None:
        return {}
    try:
        return find_attributes([feature], table.header.names, layout.alternatives)[feature]
    except ValueError:
        return {}


def require_alternative(label: Any, labels: list[Any], where: str) -> None:
    """Refuse a label that is none of the alternatives."""
    if label not in labels:
        raise ValueError(f"{where} has no alternative {label!r}; it has {first_few(labels, 10)}.")


def holds_numbers(column: pd.Series) -> bool:
    """Tell quantities from text, categories and booleans."""
    kind = column.infer_objects().dtype.kind
    return kind in "iuf" or pd.api.types.infer_dtype(column) in ("integer", "floating", "decimal")


def values_of(column: pd.Series) -> Any:
    """Return a column as 64-bit floats, or else as an array of its labels."""
    if holds_numbers(column):
        return read_numbers(column, "The column").astype(float, copy=False)
    return column.to_numpy()


def differs(before: Table, after: Table, column: Name) -> bool:
    """Tell whether a column has other values in one table than in another."""
    old, new = (pd.Series(values_of(table.column(column))) for table in (before, after))
    return not old.equals(new)


def overwritten(column: pd.Series, rows: BoolArray, values: Any) -> pd.Series:
    """Copy a column with new values in the marked rows, in a type that holds them exactly."""
    if isinstance(values, tuple):
        values = np.fromiter([values], object)  # One label, which NumPy would unpack.
    new = np.asarray(values)
    if new.dtype.kind in "biuf" and (column.dtype == bool or holds_numbers(column)):
        old = column.to_numpy() if isinstance(column.dtype, np.dtype) else values_of(column)
        numbers = old.astype(np.result_type(old.dtype, new.dtype))
        numbers[rows] = new
        return pd.Series(numbers, copy=False)
    labels = column.to_numpy(dtype=object, copy=True)
    labels[rows] = values
    result = pd.Series(labels, dtype=object)
    if isinstance(column.dtype, pd.CategoricalDtype):
        known = (result.isin(column.dtype.categories) | result.isna()).all()
        return result.astype(column.dtype) if known else result
    return result.infer_objects()


def with_columns(X: Data, table: Table, columns: Mapping[Name, pd.Series]) -> Data:
    """Copy X, as the same kind of container, with some of its table's columns replaced."""
    if isinstance(X, pd.DataFrame):
        return _pandas_with(X, table, columns)
    placed = {table.positions[name]: column for name, column in columns.items()}
    if is_frame(X):
        frame = nw.from_native(X, eager_only=True)
        new = [_series_for(frame, frame.columns[place], column) for place, column in placed.items()]
        return frame.with_columns(*new).to_native()
    if sparse.issparse(X):
        others = np.setdiff1d(np.arange(X.shape[1]), list(placed))
        joined = sparse.hstack([table.matrix[:, others], np.column_stack(list(placed.values()))])
        return joined.tocsr()[:, np.argsort([*others, *placed])]
    source = table.frame.to_numpy(dtype=object) if table.matrix is None else table.matrix
    array = source.astype(np.result_type(source, *map(np.asarray, placed.values())))
    for place, column in placed.items():
        array[:, place] = column
    return array


def _pandas_with(X: pd.DataFrame, table: Table, columns: Mapping[Name, pd.Series]) -> pd.DataFrame:
    X = X.copy(deep=False)
    for name, column in columns.items():
        if name in table.positions:
            X.isetitem(table.positions[name], column.set_axis(X.index))
            continue
        levels = [X.index.get_level_values(number) for number in range(X.index.nlevels)]
        levels[X.index.names.index(name)] = pd.Index(column, name=name)
        X.index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]
    return X


def _series_for(frame: Any, name: str, column: pd.Series) -> Any:
    backend = frame.implementation
    if column.dtype.kind in "biuf":
        return nw.new_series(name, column.to_numpy(), backend=backend)
    labels = column.to_numpy(dtype=object, na_value=None).tolist()
    series = nw.new_series(name, labels, backend=backend)
    is_enum = isinstance(column.dtype, pd.CategoricalDtype) and frame.schema[name] == nw.Enum
    return series.cast(frame.schema[name]) if is_enum else series
