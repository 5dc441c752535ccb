"""From one row per case and alternative to one row per case."""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.layout import saved_row_numbers
from sklearn_choice._data.spec import as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.varying import advice_on_varying, row_of_each_case
from sklearn_choice._tools.frames import read_cases
from sklearn_choice._typing import BoolArray, Data, IntArray, Name
from sklearn_choice._words import counted, first_few

_AVAILABLE = "available"
# A table with more cells than this is refused if nearly all of them would be empty.
_MANY_CELLS = 10_000_000


def long_to_wide(
    X: Data,
    y: Data = None,
    *,
    case: Any,
    alternative: Name = None,
    availability: Name = None,
    case_specific: Any = "auto",
    outcome: str = "choice",
) -> Any:
    """Give each case one row, for the tools that sample rows. The inverse of `wide_to_long`.

    A model with ``layout="wide"``, the attributes' names as `attributes` and
    ``availability="available"`` fits the result as the long model fits X.

    Parameters
    ----------
    X : DataFrame or array
        One row per case and alternative.
    y : array-like of shape (n_rows,), optional
        Marks the chosen rows, unless `outcome` says otherwise.
    case : str or list of str
        The column or index level that holds the case id.
    alternative : str, optional
        The one that holds the labels. Without it, the rows of each case are labelled
        0, 1, ... in their order; fit those with ``fit_intercept=False``.
    availability : str, optional
        The column that marks the rows on offer; by default ``"available"``, if X has it.
    case_specific : "auto" or list, default="auto"
        The columns that stay one column; by default those that vary within no case. List
        them to convert a handful of cases, in which an attribute may not vary either.
    outcome : {"choice", "rank", "best_worst", "count"}, default="choice"
        What y holds, as in the estimators.

    Returns
    -------
    X_wide : DataFrame
        Indexed by the case ids, in their order of appearance. Each attribute has the columns
        ``<attribute>_<label>``. Where a case has no row for a label they are missing, and
        ``available_<label>`` is 0.
    y_wide : Series or DataFrame
        The chosen labels; for other outcomes, a column per label. Only if y is given.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_choice import long_to_wide
    >>> trips = pd.DataFrame({"trip": [1, 1, 2], "mode": ["bus", "car", "bus"], "cost": [2, 5, 3]})
    >>> X, y = long_to_wide(trips, [0, 1, 1], case="trip", alternative="mode")
    >>> X.assign(chosen=y)  # doctest: +NORMALIZE_WHITESPACE
          cost_bus  cost_car  available_bus  available_car chosen
    trip
    1            2       5.0              1              1    car
    2            3       NaN              1              0    bus
    """
    table = Table(X)
    availability = _AVAILABLE if availability is None and _AVAILABLE in table else availability
    keys = {"case": case, "alternative": alternative, "availability": availability}
    data = read_cases(table, y, case_specific=case_specific, outcome=outcome, **keys)
    table.require(list(data.spec.listed_case_specific), "case_specific")
    cases, offered = data.cases, data.offered[:, 0]
    labels, slots = _slots(data)
    rows = _row_of_each_cell(data, offered, slots, len(labels))

    roles = {*as_list(case), alternative, availability, *saved_row_numbers(table)}
    attributes, traits = [], []
    for name in [*table.levels, *table.header.names]:
        if name not in roles:
            column = table.column(name)
            if (source := _row_with_trait(data, name, offered)) is None:
                attributes += _spread(name, column, labels, rows)
            else:
                traits.append((name, column.array[source]))
    flags = _spread(_AVAILABLE, pd.Series(offered), labels, rows, absent=0)
    columns = [*attributes, *flags, *traits]

    names = pd.Index([name for name, _ in columns], tupleize_cols=False)
    if not names.is_unique:
        repeated = first_few(names[names.duplicated()])
        raise ValueError(f"Two columns would be named {repeated}. Rename one in X first.")
    wide = pd.DataFrame(dict(columns), cases.ids.set_names(as_list(case)))
    if data.chosen is None:
        return wide
    if outcome != "choice":
        marks = [values for _, values in _spread("", table.beside(y, "y"), labels, rows, absent=0)]
        return wide, pd.DataFrame(dict(zip(labels, marks, strict=True)), wide.index)
    chosen = np.full(len(cases), -1)
    chosen[cases.codes[data.chosen]] = slots[data.chosen]
    return wide, pd.Series(labels.array.take(chosen, allow_fill=True), wide.index, name="chosen")


def _slots(data: ChoiceData) -> tuple[pd.Index, IntArray]:
    """Return the labels in order, and the place of each row's label among them."""
    cases, found = data.cases, data.alternatives
    if found is None:
        positions = pd.Series(cases.codes).groupby(cases.codes).cumcount().to_numpy()
        return pd.RangeIndex(cases.sizes.max()), positions
    found = found.ordered(repr(data.spec.alternative))
    index = pd.Index(found.values, tupleize_cols=False)
    return pd.CategoricalIndex(index, index) if found.declared else index, found.codes[:, 0]


def _row_of_each_cell(
    data: ChoiceData, offered: BoolArray, slots: IntArray, n_labels: int
) -> IntArray:
    """Return the row of each label and case; -1 where there is none."""
    cases = data.cases
    if len(cases) * n_labels > max(_MANY_CELLS, 20 * cases.n_rows):
        raise ValueError(
            f"{counted(n_labels, 'label')} would give each attribute as many columns, nearly "
            "all empty. Leave alternative= unset, to label the rows by their position."
        )
    rows = np.full((n_labels, len(cases)), -1)
    # An unavailable row keeps its values, unless an available one has its label too.
    for marked in ((cases.codes >= 0) & (slots >= 0), offered):
        rows[slots[marked], cases.codes[marked]] = np.flatnonzero(marked)
    return rows


def _row_with_trait(data: ChoiceData, name: Name, offered: BoolArray) -> IntArray | None:
    """Find a row with each case's value of a column; None if the column is an attribute."""
    cases, spec, column = data.cases, data.spec, data.table.column(name)
    if not (spec.auto_case_specific or name in spec.listed_case_specific):
        return None
    source, varies = row_of_each_case(cases, column, offered)
    blank = column.isna().to_numpy()
    varies |= cases.having(offered & blank) & cases.having(offered & ~blank)
    if not varies.any():
        return source
    if advice := advice_on_varying(spec, name, column, source, varies):
        cases.refuse(varies, f"several values of {name!r}", advice)
    return None


def _spread(
    stem: Name, column: pd.Series, labels: pd.Index, rows: IntArray, absent: Any = None
) -> list[tuple[Name, Any]]:
    # A gap would turn True and False into objects.
    values = column.astype(int).array if column.dtype == bool else column.array
    return [
        (f"{stem}_{label}", values.take(own, allow_fill=True, fill_value=absent))
        for label, own in zip(labels, rows, strict=True)
    ]
