"""Finding the rows of `add_outside_option` in data whose alternatives have no labels.

They are told by their values, which survive a split, a file and most pipelines.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.layout import Layout, saved_row_numbers
from sklearn_choice._data.table import Table
from sklearn_choice._typing import BoolArray, Name

#: The default label of the outside option.
NONE = "none"
_HEAD = 200


def find_outside_option(data: ChoiceData) -> Layout:
    """Note in the layout what marks the outside option, and keep its constant as a feature."""
    layout, table, spec = data.layout, data.table, data.spec
    if sparse.issparse(table.matrix) or not len(data.cases):
        return layout
    roles = [*spec.case_roles, spec.availability, spec.offset, *saved_row_numbers(table)]
    # The features come first, since one of them may be the constant already.
    columns = dict.fromkeys([*layout.features, *table.header.names, *table.levels])
    names = [name for name in columns if name in table and name not in roles]
    for name in names:
        value = _marking_value(table.column(name), data.cases.sizes.max())
        if value is None:
            continue
        marked = marks_of(table, name, value)
        # Splitters and `on_invalid` keep cases whole, so each still has its one outside row.
        if (data.sizes(marked[:, None]) != 1).any():
            continue
        by_default = NONE in (value, str(name).rpartition("__")[2])
        if by_default or _holds_nothing(data, [other for other in names if other != name], marked):
            layout = replace(layout, outside=(name, value))
            if spec.fit_intercept and name not in layout.features:
                layout = replace(layout, features=[*layout.features, layout.outside_name])
            break
    return layout


def marks_of(table: Table, column: Name, value: Any) -> BoolArray:
    """Mark the rows of the outside option; none if a model without its constant lacks them."""
    if column not in table:
        return np.zeros(table.n_rows, dtype=bool)
    return (table.column(column) == value).to_numpy(dtype=bool, na_value=False)


def _marking_value(column: pd.Series, largest_set: int) -> Any:
    """Return the label "none", or the larger of a column's only two numbers."""
    head = column.iloc[: max(_HEAD, 20 * largest_set)]
    if column.dtype.kind not in "biuf":
        return NONE if head.isin([NONE]).any() else None
    if head.nunique() > 2:
        return None
    values = column.dropna().unique().tolist()
    return max(values) if len(values) == 2 else None


def _holds_nothing(data: ChoiceData, names: list[Name], marked: BoolArray) -> bool:
    """Tell whether the marked rows are all alike, but for what they repeat of their case."""
    case, telling = data.cases.codes, False
    for name in names:
        codes = pd.factorize(data.table.column(name))[0]
        own = np.zeros(len(data.cases) + 1, dtype=codes.dtype)
        own[case[marked]] = codes[marked]
        if (own[case] == codes)[case >= 0].all():
            continue
        if not np.ptp(codes[marked]):
            # A dummy for another alternative is constant in these rows too, and tells nothing.
            telling |= codes.max() > 1
        elif codes.max() > 1 or name in data.layout.features:
            # An unused column of two values may be y.
            return False
    return telling
