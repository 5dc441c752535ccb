"""Frames and columns of any library, as pandas objects of ordinary types."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing, column_or_1d

from sklearn_choice._typing import Data, IntArray

_EXACT_IN_FLOAT = 2**53

_COLUMNS_OF_Y = (
    "With one row per case, a model reads a column of y per alternative if it has "
    "outcome='rank', outcome='best_worst' or outcome='count'."
)


def is_frame(X: Data) -> bool:
    """Tell a pandas, Polars or Arrow table from an array."""
    return isinstance(X, pd.DataFrame) or nw.dependencies.is_into_dataframe(X)


def is_distributed(X: Data) -> bool:
    """Tell whether X is a Dask DataFrame, without importing Dask."""
    return nw.dependencies.is_dask_dataframe(X)


def as_frame(X: Data) -> pd.DataFrame:
    """Convert a table to pandas, with ordinary types."""
    if isinstance(X, pd.DataFrame):
        rare = [place for place, dtype in enumerate(X.dtypes.to_numpy()) if _is_rare(dtype)]
        X = X.copy(deep=False) if rare else X
        for place in rare:
            X.isetitem(place, plain(X.iloc[:, place]).array)
        return X
    columns = nw.from_native(X, eager_only=True).iter_columns()
    return pd.DataFrame({column.name: _from_narwhals(column) for column in columns}, copy=False)


def as_series(values: Data, what: str) -> pd.Series:
    """Convert one column of values to pandas, with an ordinary type."""
    if isinstance(values, pd.Series):
        return plain(values)
    if isinstance(values, str):
        raise ValueError(f"{what} takes one value per row, not the name {values!r}.")
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        return plain(pd.Series(values))
    if hasattr(values, "to_pylist"):
        return plain(pd.Series(pd.arrays.ArrowExtensionArray(values)))
    if nw.dependencies.is_into_series(values):
        return pd.Series(_from_narwhals(nw.from_native(values, series_only=True)), copy=False)
    if isinstance(values, list | tuple) and not (values and isinstance(values[0], list)):
        # With a None among them, pandas would send large integers through float.
        return pd.Series(values, dtype=object if any(value is None for value in values) else None)
    array = np.asarray(values)
    if array.ndim == 0 or array.size != len(array):
        advice = f" {_COLUMNS_OF_Y}" if what == "y" and array.ndim == 2 else ""
        raise ValueError(f"{what} should be a 1d array; got one of shape {array.shape}.{advice}")
    array = array if array.ndim == 1 else column_or_1d(array, warn=what == "y")
    return pd.Series(array, dtype=object if array.dtype.kind in "OU" else None, copy=False)


def key_parts(values: Data) -> list[Data]:
    """Split a key that is given as values into its columns."""
    if isinstance(values, pd.MultiIndex):
        values = values.to_frame(index=False, allow_duplicates=True)
    if is_frame(values):
        return [column for _, column in as_frame(values).items()]
    return list(values.T) if isinstance(values, np.ndarray) and values.ndim == 2 else [values]


def plain(series: pd.Series) -> pd.Series:
    """Turn Arrow's dictionaries, string views and decimals into categories, text and numbers."""
    if not _is_rare(series.dtype):
        return series
    column = nw.from_native(series.array.__arrow_array__(), series_only=True)
    return pd.Series(_from_narwhals(column), series.index, name=series.name, copy=False)


def take_rows(data: Data, rows: IntArray) -> Data:
    """Return some rows of any X, y or key, in the same kind of container."""
    return _safe_indexing(without_views(data), rows)


def without_views(data: Data) -> Data:
    """Convert what scikit-learn cannot take rows of: Arrow's string views, and 128-bit series."""
    if isinstance(data, pd.DataFrame):
        data = as_frame(data) if any(map(_is_view, data.dtypes)) else data
    elif isinstance(data, pd.Series):
        data = plain(data) if _is_view(data.dtype) else data
    elif nw.dependencies.is_pyarrow_table(data):
        for place, field in enumerate(data.schema):
            if _is_view(field.type):
                data = data.set_column(place, field.name, data[place].cast("large_string"))
    elif _is_view(getattr(data, "type", None)):
        data = data.cast("large_string")
    elif str(getattr(data, "dtype", "")).endswith("Int128"):
        data = as_series(data, "y").to_numpy()
    return data


def _is_view(dtype: Any) -> bool:
    return str(dtype).startswith("string_view")


def _is_rare(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and dtype.name.startswith(
        ("dictionary", "string_view", "decimal")
    )


def _from_narwhals(column: Any) -> Any:
    # Narwhals' own to_pandas needs PyArrow, and sends integers with nulls through float.
    dtype = column.dtype
    if dtype == nw.Enum:
        return pd.Categorical(column.to_numpy(), categories=dtype.categories)
    if dtype == nw.Categorical:
        return _categories(column)
    if dtype in (nw.Decimal, nw.Int128, nw.UInt128):
        return _wide_numbers(column)
    if dtype == nw.String and nw.dependencies.get_pyarrow():
        # Where pandas keeps text in Arrow, this makes no Python strings.
        return column.to_pandas().array
    if dtype.is_integer() and column.null_count():
        return pd.array(column.to_list())
    return column.to_numpy()


def _categories(column: Any) -> pd.Categorical:
    """Sort the categories, unless their order is declared: it is that of their first rows."""
    if not column.implementation.is_pyarrow():
        return pd.Categorical(column.to_numpy())
    values = column.to_native().to_pandas().array
    return values if values.ordered else values.reorder_categories(values.categories.sort_values())


def _wide_numbers(column: Any) -> Any:
    """Narrow decimals and 128-bit integers to 64 bits, unless ids would lose digits."""
    floats = column.cast(nw.Float64).to_numpy()
    if (np.abs(floats) >= _EXACT_IN_FLOAT).any():
        exact = [
            int(value) if value and value == int(value) else value for value in column.to_list()
        ]
        return np.array(exact, dtype=object)
    return floats if (floats % 1 > 0).any() else _from_narwhals(column.cast(nw.Int64))
