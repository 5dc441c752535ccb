"""From one row per case to one row per case and alternative."""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.keys import Key
from sklearn_choice._data.labels import (
    NO_LEVEL,
    Labels,
    joined_categories,
    positions_in,
    present_in_order,
)
from sklearn_choice._data.layout import role_stem, saved_row_numbers
from sklearn_choice._data.read import read_choices
from sklearn_choice._data.spec import Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_feature, read_flags
from sklearn_choice._data.wide import with_more_classes
from sklearn_choice._tools.frames import appended, frame_of
from sklearn_choice._typing import Data, Name
from sklearn_choice._words import first_few

_CASE = "case"


def wide_to_long(
    X: Data,
    y: Data = None,
    *,
    attributes: Any = None,
    classes: Any = None,
    availability: Any = None,
    offset: Any = None,
    case: Any = None,
    case_specific: Any = None,
    alternative: Name = "alternative",
    alternatives: Data = None,
) -> Any:
    """Give each case a row per alternative. The result fits as the wide data does.

    Parameters
    ----------
    X : DataFrame or array
        One row per case.
    y : array-like of shape (n_cases,), optional
        The chosen labels.
    attributes : list or dict, optional
        Stems (``"price"`` finds ``price_car`` and ``price_bus``), or
        ``{stem: {alternative: column}}``. Each becomes one column. An alternative that
        lacks an attribute gets 0, or for text or a categorical ``"<no level>"``, to which
        the estimators give no term.
    classes : list, optional
        All the labels, where y holds one that has no column of any attribute.
    availability, offset : str or dict, optional
        A stem, or ``{alternative: column}``, whose new column is named after the
        parameter. Unavailable alternatives keep their rows; one without a column is
        available.
    case : str or list of str, optional
        The column or index level that holds the case id. By default it is ``"case"``. If
        X has none, that column is made from the index, or the row numbers if it repeats.
    case_specific : list, optional
        Columns that belong to no attribute, although their names start like a stem.
    alternative : str, default="alternative"
        The name of the new column of labels.
    alternatives : list, optional
        Labels to add to those in the names of the columns, or without attributes in y.

    Returns
    -------
    X_long : DataFrame
        Case by case, with the alternatives in sorted (or y's category) order. All other
        columns, and named index levels, are repeated.
    y_long : Series
        1 in each case's chosen row, and NaN throughout a case whose label is missing.
        Returned only if y is given.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_choice import wide_to_long
    >>> wide = pd.DataFrame({"price_bus": [2, 3], "price_car": [5, 4], "income": [30, 60]})
    >>> X, y = wide_to_long(wide, ["bus", "car"], attributes=["price"])
    >>> X.assign(chosen=y)
       case alternative  price  income  chosen
    0     0         bus      2      30       1
    1     0         car      5      30       0
    2     1         bus      3      60       0
    3     1         car      4      60       1
    """
    table = Table(X)
    case = _CASE if case is None and _CASE in table else case
    spec = Spec(
        layout="wide",
        case=case,
        attributes=attributes,
        availability=availability,
        offset=offset,
        case_specific=case_specific,
        classes=classes,
        features=[],
    )
    data = read_choices(with_more_classes(spec, table, y, alternatives), table, y, settle=False)
    for problem in data.problems:
        if problem.cells is None:
            raise problem.error(data.ids)
    layout = data.layout
    labels = present_in_order(layout.alternatives or [], layout.declared)

    frame, n_labels = frame_of(table), len(labels)
    rows, slots = np.divmod(np.arange(table.n_rows * n_labels), n_labels)
    named = pd.CategoricalIndex(labels, labels) if layout.declared else pd.Index(labels)
    new = [*_case_column(table, frame, case, rows), (alternative, named.array[slots])]
    for stem, columns in layout.attributes.items():
        parts = {label: table.column(column) for label, column in columns.items()}
        is_availability = stem == role_stem("availability", availability)
        new.append((stem, _interleaved(stem, parts, labels, is_availability)))

    stacked = [column for columns in layout.attributes.values() for column in columns.values()]
    # Repeated for each alternative, saved row numbers would pass for a trait.
    named_columns = [*as_list(case), *spec.listed_case_specific]
    numbering = [name for name in saved_row_numbers(table) if name not in named_columns]
    long = frame.drop(columns=[*stacked, *numbering]).take(rows)
    long = long if table.levels else long.reset_index(drop=True)
    for place, (name, values) in enumerate(new):
        if name in long.columns or name in long.index.names:
            raise ValueError(f"X already has a column {first_few([name])}. Rename it first.")
        long.insert(place + _n_leading_keys(long, case), name, values)
    decided = y is not None and data.rows_with(data.is_chosen)
    # An empty row of a spreadsheet is no case.
    kept = (frame.notna().to_numpy().any(axis=1) | decided)[rows]
    if y is None:
        return long if kept.all() else long[kept]
    chosen = pd.Series(_marks(data, labels), long.index, name="chosen")
    return (long, chosen) if kept.all() else (long[kept], chosen[kept])


def _case_column(table: Table, frame: pd.DataFrame, case: Any, rows: Any) -> list[tuple[Name, Any]]:
    """Check the user's ids, or else make a column of them."""
    if case is None:
        index = frame.index
        usable = index.nlevels == 1 and index.is_unique and not index.hasnans
        return [(_CASE, index.array[rows] if usable else rows)]
    key = Key(table.key(case, "case"))
    advice = "Wide data has one row per case: use a compound key, or leave case= unset."
    key.refuse(key.sizes > 1, f"several rows with one {case!r}", advice)
    return []


def _n_leading_keys(long: pd.DataFrame, case: Any) -> int:
    """Count the id columns at the start, which stay in front of the new ones."""
    is_key = long.columns.isin(as_list(case))
    return int(np.append(is_key, False).argmin())


def _interleaved(
    stem: Name, parts: dict[Any, pd.Series], labels: list[Any], is_availability: bool
) -> Any:
    """Merge an attribute's columns case by case, making up those that are absent."""
    if is_availability:
        parts = {label: _as_flags(part) for label, part in parts.items()}
    given = pd.concat(parts.values(), ignore_index=True)
    dtypes = [part.dtype for part in parts.values()]
    if all(isinstance(dtype, pd.CategoricalDtype) for dtype in dtypes):
        categories = joined_categories(dtype.categories for dtype in dtypes)
        given = given.astype(pd.CategoricalDtype(categories, dtypes[0].ordered))
    n_cases, places = len(given) // len(parts), positions_in(list(parts), labels)
    if (places < 0).any():
        is_text = isinstance(read_feature(given, f"The attribute {stem!r}"), Labels)
        given = appended(given, [1 if is_availability else NO_LEVEL if is_text else 0])
    sources = np.where(places < 0, -1, places * n_cases + np.arange(n_cases)[:, None])
    return given.array[sources.ravel()]


def _as_flags(column: pd.Series) -> pd.Series:
    """Spell availability one way, since each alternative's column may have its own."""
    flags = read_flags(column, f"The availability {column.name!r}")
    ones = pd.Series(flags.yes.astype(int))
    return ones if flags.missing is None else ones.mask(flags.missing)


def _marks(data: ChoiceData, labels: list[Any]) -> Any:
    marks = data.is_chosen[:, positions_in(data.layout.alternatives or [], labels)].astype(int)
    if data.undecided is not None:
        marks = np.where(data.undecided, np.nan, marks)
    return marks.ravel()
