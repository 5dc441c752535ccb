"""Columns by name, from any kind of X."""

from difflib import get_close_matches
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from sklearn_choice._data.spec import as_list
from sklearn_choice._typing import Data, Name
from sklearn_choice._words import first_few

_KEY_RECIPES = (
    " If a pipeline step lost or renamed it, move it to the index, X.set_index({name!r}), and "
    "call pipeline.set_output(transform='pandas'); or pass it through with ColumnTransformer("
    "..., remainder='passthrough', verbose_feature_names_out=False)"
    ".set_output(transform='pandas')."
)


class Table:
    """The columns and index levels of X. An array's columns are named by position.

    Parameters
    ----------
    X : frame, array or sparse matrix
    fitted : Header, optional
        The columns seen at fit. Frames are matched to them by name, arrays by position.
    """

    def __init__(self, X: Data, fitted: "Header | None" = None) -> None:
        #: A pandas frame; None if the data is in `matrix`.
        self.frame: Any = None
        #: The numbers of a 2-D array or sparse matrix, whose rows are quicker to take whole.
        self.matrix: Any = None
        if is_frame(X):
            self.frame = as_frame(X)
        else:
            self._read_array(X)
        shape: Any = getattr(self.matrix, "shape", None) or self.frame.shape
        self.n_rows, n_columns = shape
        names = list(range(n_columns)) if self.frame is None else self.frame.columns.tolist()
        self.header = Header(names, named=is_frame(X))
        if fitted is not None:
            self.header.owner = fitted.owner
        if fitted is not None and not (fitted.named and self.header.named):
            self._name_by_position(fitted)
        self.positions = {name: position for position, name in enumerate(self.header.names)}
        if len(self.positions) < len(names):
            repeated = {name for name in names if names.count(name) > 1}
            raise ValueError(f"X has several columns named {first_few(repeated)}; rename them.")
        if self.n_rows == 0:
            raise ValueError("X has no rows.")

    def __contains__(self, name: Name) -> bool:
        return name in self.positions or name in self._index_names

    def column(self, name: Name, role: str = "features") -> pd.Series:
        """Return a column or index level."""
        self.require([name], role)
        if self.frame is None:
            values = self.matrix[:, [self.positions[name]]]
            values = values.toarray() if sparse.issparse(values) else values
            return pd.Series(values.ravel(), copy=False)
        if name in self.positions:
            return self.frame[name]
        level = self.frame.index.get_level_values(name)
        return pd.Series(level.array, dtype=level.dtype, copy=False)

    def key(self, names: Any, role: str) -> list[pd.Series]:
        """Return the parts of a key that may be compound."""
        return [self.column(name, role) for name in as_list(names)]

    def require(self, names: list[Name], role: str) -> None:
        """Refuse names that X lacks."""
        missing = [name for name in names if name not in self]
        if not missing:
            return
        message = f"X has no column or index level {first_few(missing)}, needed for {role}=."
        if not self.header.named:
            message += " X is an array, so its columns have no names."
        else:
            spelled = {str(name).strip().casefold(): name for name in self.header.names}
            close = get_close_matches(str(missing[0]).casefold(), spelled, n=1, cutoff=0.8)
            message += f" Its columns are {first_few(self.header.names, 12)}."
            message += f" Did you mean {spelled[close[0]]!r}?" if close else ""
        raise ValueError(
            message + ("" if role == "features" else _KEY_RECIPES.format(name=missing[0]))
        )

    def beside(self, values: Data, what: str) -> pd.Series:
        """Read values that pair with the rows by position."""
        series = as_series(values, what)
        if len(series) != self.n_rows:
            raise ValueError(
                f"X and {what} have inconsistent numbers of samples: "
                f"{self.n_rows} rows and {len(series)} values."
            )
        return series

    def key_beside(self, values: Data, what: str) -> list[pd.Series]:
        """Read a key that pairs with the rows; several columns make a compound key."""
        return [self.beside(part, what) for part in key_parts(values)]

    @property
    def _index_names(self) -> list[Name]:
        names = [] if self.frame is None else self.frame.index.names
        return [name for name in names if name is not None]

    def _read_array(self, X: Data) -> None:
        if is_distributed(X) or nw.dependencies.is_polars_lazyframe(X):
            raise TypeError(
                "This needs the rows in memory: call .compute() or .collect() first. Only fit, "
                "predict_proba and the scores of ConditionalLogitClassifier and LogitClassifier "
                "take a Dask DataFrame."
            )
        # A list may mix text and numbers, which NumPy would turn into text.
        X = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        array = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        if array.dtype.kind in "biuf":
            self.matrix = array
        else:
            self.frame = pd.DataFrame(array)

    def _name_by_position(self, fitted: "Header") -> None:
        if len(self.header.names) != len(fitted.names):
            raise ValueError(
                f"X has {len(self.header.names)} features, but {fitted.owner} is expecting "
                f"{len(fitted.names)} features as input."
            )
        self.header = fitted
        if self.frame is not None:
            self.frame = self.frame.set_axis(fitted.names, axis=1)


class Header:
    """The names of X's columns, and whether X itself had them."""

    def __init__(self, names: list[Name], *, named: bool, owner: str = "the model") -> None:
        self.names = names
        self.named = named
        self.owner = owner


def is_frame(X: Data) -> bool:
    """Tell a pandas, Polars or Arrow table from an array."""
    return isinstance(X, pd.DataFrame) or nw.dependencies.is_into_dataframe(X)


def is_distributed(X: Data) -> bool:
    """Tell whether X is a Dask DataFrame, without importing Dask."""
    return nw.dependencies.is_dask_dataframe(X)


def as_frame(X: Data) -> pd.DataFrame:
    """Convert a table to pandas."""
    if isinstance(X, pd.DataFrame):
        return X
    columns = nw.from_native(X, eager_only=True).iter_columns()
    return pd.DataFrame({column.name: _from_narwhals(column) for column in columns}, copy=False)


def as_series(values: Data, what: str) -> pd.Series:
    """Convert one column of values to pandas, keeping its type."""
    if isinstance(values, pd.Series):
        return values
    if isinstance(values, str):
        raise ValueError(f"{what} takes one value per row, not the name {values!r}.")
    if nw.dependencies.is_into_series(values):
        return pd.Series(_from_narwhals(nw.from_native(values, series_only=True)), copy=False)
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values)
    if isinstance(values, list | tuple) and not (values and isinstance(values[0], list)):
        # With a None among them, pandas would send large integers through float.
        return pd.Series(values, dtype=object if any(value is None for value in values) else None)
    array = np.asarray(values)
    if array.ndim == 0 or array.size != len(array):
        raise ValueError(f"{what} should be a 1d array; got one of shape {array.shape}.")
    array = array if array.ndim == 1 else column_or_1d(array, warn=what == "y")
    return pd.Series(array, dtype=object if array.dtype.kind in "OU" else None, copy=False)


def key_parts(values: Data) -> list[Data]:
    """Split a key that is given as values into its columns."""
    if isinstance(values, pd.MultiIndex):
        values = values.to_frame(index=False, allow_duplicates=True)
    if is_frame(values):
        return [column for _, column in as_frame(values).items()]
    return list(values.T) if isinstance(values, np.ndarray) and values.ndim == 2 else [values]


def _from_narwhals(column: Any) -> Any:
    # Narwhals' own to_pandas needs PyArrow, and sends integers with nulls through float.
    if column.dtype == nw.Enum:
        return pd.Categorical(column.to_numpy(), categories=column.dtype.categories)
    if column.dtype.is_integer() and column.null_count():
        return pd.array(column.to_list())
    return column.to_numpy()
