"""A row for choosing nothing."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.keys import Key
from sklearn_choice._data.labels import NO_LEVEL, Labels, refuse_lookalikes
from sklearn_choice._data.layout import saved_row_numbers
from sklearn_choice._data.spec import Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_flags
from sklearn_choice._data.varying import advice_on_varying, row_of_each_case
from sklearn_choice._tools.frames import appended
from sklearn_choice._typing import BoolArray, Data, IntArray, Name
from sklearn_choice._words import counted

# In fewer cases than this, an attribute may well happen to vary in none.
_TELLING_CASES = 30


def add_outside_option(
    X: Data,
    y: Data = None,
    *,
    case: Any = None,
    alternative: Name = None,
    label: Any = "none",
    case_specific: Any = "auto",
    availability: Name = None,
    offset: Name = None,
    weight: Name = None,
    cluster: Any = None,
    values: Mapping[Name, Any] | None = None,
    groups: Data = None,
    alternatives: Data = None,
) -> Any:
    """Give each case of long data a row for "none of these", chosen where nothing else is.

    The new row repeats what describes the whole case. Of an attribute it has nothing: 0
    for a number, and for text or a categorical ``"<no level>"``, to which the estimators
    give no term.

    Parameters
    ----------
    X : DataFrame or array
    y : array-like of shape (n_rows,), optional
        Marks the chosen rows; a case may have none.
    case : str or list of str
        The column or index level that holds the case id.
    alternative : str, optional
        The one that holds the labels. Without labels there are no constants, so a new
        column named `label` marks the new rows with 1 and gives them one.
    label : default="none"
    case_specific : "auto" or list, default="auto"
        The columns to repeat; by default those that vary within no case. Data to predict
        must agree with the training data in this, so without y they have to be listed
        unless 30 cases have several rows.
    availability, offset : str, optional
        The new row is available, and its offset is 0.
    weight, cluster : str, optional
        Repeated, whatever `case_specific` lists.
    values : dict, optional
        The new row's value in any columns, in place of the above.
    groups, alternatives : array-like of shape (n_rows,), optional
        In place of `case` and `alternative`. They become the columns ``"case"`` and
        ``"alternative"``.

    Returns
    -------
    X_new : DataFrame
        The new row follows the last row of its case. Named index levels are extended
        like columns; any other index is reset.
    y_new : Series
        Spelled as y is. Returned only if y is given.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_choice import add_outside_option
    >>> log = pd.DataFrame(
    ...     {"visit": [1, 1, 2], "shop": ["a", "b", "a"], "price": [9, 7, 8], "age": [30, 30, 52]}
    ... )
    >>> X, y = add_outside_option(log, [0, 1, 0], case="visit", alternative="shop")
    >>> X.assign(bought=y)
       visit  shop  price  age  bought
    0      1     a      9   30       0
    1      1     b      7   30       1
    2      1  none      0   30       0
    3      2     a      8   52       0
    4      2  none      0   52       1
    """
    table = Table(X)
    columns = {name: table.column(name) for name in [*table.levels, *table.header.names]}
    if not as_list(case):
        case = _add_ids(columns, table, groups)
    if alternative is None and alternatives is not None:
        alternative = _add(columns, "alternative", table.beside(alternatives, "alternatives"))
    if not isinstance(values, Mapping | None):
        raise TypeError(f"values= takes a dict, as in values={{'price': 0}}; got {values!r}.")
    if not isinstance(label, Hashable):
        raise TypeError(f"label= takes one label, as in label='none'; got {label!r}.")
    values = dict(values or {})
    for name, value in values.items():
        if not isinstance(value, Hashable):
            raise TypeError(
                f"values= takes one value for each column, as in values={{{name!r}: 0}}; got a "
                f"{type(value).__name__}."
            )
    if alternative is None:
        values[_add(columns, str(label), pd.Series(np.zeros(table.n_rows, int)))] = 1
    spec = Spec(
        case=case,
        alternative=alternative,
        case_specific=case_specific,
        availability=availability,
        offset=offset,
        weight=weight,
        cluster=cluster,
    )
    keyed = Table.of_columns({name: column.array for name, column in columns.items()})
    outside = _OutsideRows(keyed, spec, label, values, to_predict=y is None)
    extended = pd.DataFrame({name: outside.extend(name, columns[name]) for name in columns})
    extended = extended.set_index(table.levels) if table.levels else extended
    if y is None:
        return extended
    series = table.beside(y, "y")
    marks = pd.Series(outside.mark(series), extended.index)
    return extended, marks.rename("chosen" if series.name is None else series.name)


class _OutsideRows:
    """One new row per case, and its value in each column."""

    def __init__(
        self, table: Table, spec: Spec, label: Any, values: dict[Name, Any], *, to_predict: bool
    ) -> None:
        cases = Key(table.key(spec.case, "case"))
        self._spec, self._cases, self._label = spec, cases, label
        self._n_telling = int(np.count_nonzero(cases.sizes > 1))
        self._can_tell = self._n_telling >= (_TELLING_CASES if to_predict else 1)
        self._repeated = [*spec.case_roles, *spec.listed_case_specific]
        for role in ("weight", "cluster"):
            table.require(as_list(getattr(spec, role)), role)
        table.require(list(spec.listed_case_specific), "case_specific")
        table.require(list(values), "values")
        self._numbering = saved_row_numbers(table)
        self._available: BoolArray | None = None
        self._fixed = self._role_values(table) | values

        # Order the old rows, followed by the new ones, so that each ends its case.
        last_rows = np.zeros(len(cases) + 1, dtype=np.intp)
        last_rows[cases.codes] = np.arange(cases.n_rows)
        places = np.concatenate([np.arange(cases.n_rows), last_rows[:-1]])
        self._order = np.argsort(places, kind="stable")

    def extend(self, name: Name, column: pd.Series) -> Any:
        """Return the column with the new rows' values in their places."""
        if name in self._fixed:
            return self._filled(column, self._fixed[name])
        if name in self._numbering and name not in self._repeated:
            return self._filled(column, np.nan)
        if name in self._repeated or self._spec.auto_case_specific:
            source, varies = row_of_each_case(self._cases, column, self._available)
            if not varies.any():
                self._require_evidence(name)
                return self._taken(column, source)
            if advice := advice_on_varying(self._spec, name, column, source, varies):
                self._cases.refuse(varies, f"several values of {name!r}", advice)
        return self._filled(column, self._nothing(column))

    def mark(self, y: pd.Series) -> Any:
        """Extend y; a case with no chosen row but a missing value stays undecided."""
        flags, cases = read_flags(y, "y marks the chosen row, so it"), self._cases
        decided = cases.having(flags.yes)
        extended = appended(y, flags.spellings.tolist())
        source = len(y) + (~decided).astype(np.intp)
        if flags.missing is not None:
            source[cases.having(flags.missing) & ~decided] = flags.missing.argmax()
        return self._taken(extended, source)

    def _role_values(self, table: Table) -> dict[Name, Any]:
        spec, fixed = self._spec, {}
        if spec.alternative is not None:
            labels = Labels.read(table.column(spec.alternative, "alternative")).values
            if self._label in labels:
                raise ValueError(
                    f"{spec.alternative!r} already has the label {self._label!r}. If that is not "
                    "the outside option, choose another with label=."
                )
            refuse_lookalikes([*labels, self._label], repr(spec.alternative))
            fixed[spec.alternative] = self._label
        if spec.availability is not None:
            column = table.column(spec.availability, "availability")
            flags = read_flags(column, f"The availability {spec.availability!r}")
            self._available, fixed[spec.availability] = flags.yes, flags.spellings.tolist()[1]
        if spec.offset is not None:
            table.require([spec.offset], "offset")
            fixed[spec.offset] = 0
        return fixed

    def _require_evidence(self, name: Name) -> None:
        if not (name in self._repeated or self._can_tell):
            few = f"There is no y, and only {counted(self._n_telling, 'case')} with several rows"
            cause = few if self._n_telling else "Every case has one row"
            raise ValueError(
                f"{cause}, so nothing tells whether {name!r} describes the case or the "
                "alternative. List the former kind in case_specific=, which may be []."
            )

    def _nothing(self, column: pd.Series) -> Any:
        # A first level would depend on which rows are at hand.
        kind = pd.api.types.infer_dtype(column, skipna=True)
        if kind in ("categorical", "string", "mixed", "mixed-integer"):
            return NO_LEVEL
        if kind.startswith(("date", "time", "period", "interval")):
            return None
        return False if kind == "boolean" else 0

    def _filled(self, column: pd.Series, value: Any) -> Any:
        return self._taken(appended(column, [value]), np.full(len(self._cases), len(column)))

    def _taken(self, column: pd.Series, source: IntArray) -> Any:
        return column.array[np.concatenate([np.arange(self._cases.n_rows), source])[self._order]]


def _add_ids(columns: dict[Name, pd.Series], table: Table, groups: Data) -> list[Name]:
    if groups is None:
        raise ValueError(
            "add_outside_option needs to know which rows form a case. Name their column, as in "
            "case='visit', or pass one id per row as groups=."
        )
    parts = table.key_beside(groups, "groups")
    names = ["case"] if len(parts) == 1 else [f"case{i}" for i in range(len(parts))]
    return [_add(columns, name, part) for name, part in zip(names, parts, strict=True)]


def _add(columns: dict[Name, pd.Series], name: str, column: pd.Series) -> str:
    if name in columns:
        raise ValueError(f"add_outside_option would add the column {name!r}, which X already has.")
    columns[name] = column
    return name
