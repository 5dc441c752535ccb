"""Columns by name, from any kind of X."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from sklearn_choice._data.containers import (
    as_frame,
    as_series,
    is_distributed,
    is_frame,
    key_parts,
    plain,
)
from sklearn_choice._data.problems import ARRAY_ADVICE
from sklearn_choice._data.spec import as_list
from sklearn_choice._state import saved
from sklearn_choice._typing import Data, Name
from sklearn_choice._words import did_you_mean, first_few

_KEY_RECIPES = (
    " If a pipeline step lost or renamed it, move it to the index, X.set_index({name!r}), and "
    "call pipeline.set_output(transform='pandas'); or pass it through with ColumnTransformer("
    "..., remainder='passthrough', verbose_feature_names_out=False)"
    ".set_output(transform='pandas')."
)
_FEW_ROWS = 2000
_PLAIN_NUMBERS = frozenset([np.dtype(float), np.dtype(int)])
_REPEATED_LABELS = " The labels repeat, so .loc needs a unique index first, set before sorting."


class Table:
    """The columns and index levels of X. An array's columns are named by position.

    Parameters
    ----------
    X : frame, array or sparse matrix
    fitted : Header, optional
        The columns seen at fit. Frames are matched to them by name, arrays by position.
    owner : str
        What messages call the model, until there is a `fitted` header.
    """

    def __init__(self, X: Data, fitted: "Header | None" = None, owner: str = "the model") -> None:
        #: A pandas frame; None if the data is in `matrix`.
        self.frame: Any = None
        #: The numbers of a 2-D array or sparse matrix, whose rows are quicker to take whole.
        self.matrix: Any = None
        #: X and what was read beside it, whose indexes must not contradict each other.
        self._paired: dict[str, Data] = {"X": X}
        #: All columns as one matrix, where that is quicker than to look them up one by one.
        self.numbers: Any = None
        named = is_frame(X)
        if not named:
            self._read_array(X)
        elif _is_short_and_numeric(X):
            self.frame, self.numbers = X, X.to_numpy(float)
        else:
            self.frame = as_frame(X)
        shape: Any = getattr(self.matrix, "shape", None) or self.frame.shape
        self.n_rows, n_columns = shape
        names = list(range(n_columns)) if self.frame is None else self.frame.columns.tolist()
        self.header = Header(names, named, owner if fitted is None else fitted.owner)
        if fitted is not None and not (fitted.named and self.header.named):
            self._name_by_position(fitted)
        self.positions = dict(zip(self.header.names, range(n_columns), strict=True))
        if len(self.positions) < len(names):
            repeated = {name for place, name in enumerate(names) if self.positions[name] != place}
            raise ValueError(f"X has several columns named {first_few(repeated)}; rename them.")
        if self.n_rows == 0:
            raise ValueError("X has no rows.")

    @classmethod
    def of_columns(cls, columns: dict[Name, Any]) -> "Table":
        """Gather arrays in a table that has no index for other values to contradict."""
        table = cls(pd.DataFrame(columns, copy=False))
        table._paired.clear()
        return table

    def __contains__(self, name: Name) -> bool:
        return name in self.positions or name in self.levels

    @property
    def levels(self) -> list[Name]:
        """The names of the index levels that have one, unless a column hides them."""
        names = [] if self.frame is None else self.frame.index.names
        return [name for name in names if name is not None and name not in self.positions]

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
        return plain(pd.Series(level.array, dtype=level.dtype, copy=False))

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
            message += f" {ARRAY_ADVICE}"
        else:
            message += f" Its columns are {first_few(self.header.names, 12)}."
            message += did_you_mean(missing[0], self.header.names, 0.8)
        raise ValueError(
            message + ("" if role == "features" else _KEY_RECIPES.format(name=missing[0]))
        )

    def beside(self, values: Data, what: str) -> pd.Series:
        """Read values that pair with the rows by position."""
        self.pair(values, what)
        return self._one_per_row(values, what)

    def key_beside(self, values: Data, what: str) -> list[pd.Series]:
        """Read a key that pairs with the rows; several columns make a compound key."""
        self.pair(values, what)
        return [self._one_per_row(part, what) for part in key_parts(values)]

    def pair(self, values: Data, what: str) -> None:
        """Refuse values whose index shows another order than X's, or than earlier values'."""
        for name, earlier in self._paired.items():
            require_same_order(earlier, values, what, first_name=name)
        self._paired[what] = values

    def _one_per_row(self, values: Data, what: str) -> pd.Series:
        series = as_series(values, what)
        if len(series) != self.n_rows:
            raise ValueError(
                f"X and {what} have inconsistent numbers of samples: "
                f"{self.n_rows} rows and {len(series)} values."
            )
        return series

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
            self.matrix = self.numbers = array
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


@saved("header")
@dataclass(frozen=True)
class Header:
    """The names of X's columns, and whether X itself had them."""

    names: list[Name]
    named: bool
    owner: str


def _is_short_and_numeric(X: Data) -> bool:
    short = isinstance(X, pd.DataFrame) and len(X) <= _FEW_ROWS
    return short and _PLAIN_NUMBERS.issuperset(X.dtypes.to_numpy())


def require_same_order(first: Data, values: Data, what: str, *, first_name: str = "X") -> None:
    """Refuse pandas values whose index holds the labels of `first` in another order.

    Rows pair by position, so they would be paired with the wrong rows. Any other index,
    and anything that has none, passes.
    """
    if not all(isinstance(data, pd.Series | pd.DataFrame) for data in (first, values)):
        return
    if _is_reordered(first.index, values.index):
        name = what if what.isidentifier() else "values"
        raise ValueError(
            f"The index of {what} holds the same labels as that of {first_name}, in another order, "
            f"as after sorting only one of them. To pair the rows by label, pass "
            f"{name}.loc[{first_name}.index]; to pair them by position, {name}.to_numpy()."
            + ("" if first.index.is_unique else _REPEATED_LABELS)
        )


def _is_reordered(left: pd.Index, right: pd.Index) -> bool:
    if left.is_(right) or len(left) != len(right) or left.nlevels != right.nlevels:
        return False
    if left.dtype == right.dtype == int and left.equals(right):
        return False
    if left.names != right.names and len({*left.names} & {*right.names}) == left.nlevels > 1:
        right = right.reorder_levels(left.names)
    left, right = (
        index if index.nlevels > 1 else pd.Index(as_series(index, "The index"), tupleize_cols=False)
        for index in (left, right)
    )
    if left.equals(right):
        return False
    # Most unrelated indexes show it here, before any hashing.
    if left.dtype.kind == right.dtype.kind == "i":
        if left.min() != right.min() or left.max() != right.max():
            return False
    elif not right.isin(left[:1]).any():
        return False
    ours, theirs = np.split(left.append(right).factorize(use_na_sentinel=False)[0], 2)
    return (ours != theirs).any() and np.array_equal(np.bincount(ours), np.bincount(theirs))
