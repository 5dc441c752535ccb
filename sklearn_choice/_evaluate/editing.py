"""Changed copies of the user's X, in the same kind of container."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_choice._data.containers import is_frame
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import holds_numbers, values_of
from sklearn_choice._typing import BoolArray, Data, Name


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
