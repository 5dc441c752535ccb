"""Finding the rows of `add_outside_option` in data whose alternatives have no labels.

They are told by their values, which survive a split, a file and most pipelines.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_choice._data.blanks import TELLING_OFFERS
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.layout import Layout, saved_row_numbers
from sklearn_choice._data.table import Table
from sklearn_choice._typing import BoolArray, IntArray, Name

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
    first_cases = data.cases.codes[: max(_HEAD, 20 * data.cases.sizes.max())]
    for name in names:
        value = _marking_value(table.column(name), first_cases)
        if value is None:
            continue
        if _marks_outside(data, name, value, [other for other in names if other != name]):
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


def _marks_outside(data: ChoiceData, name: Name, value: Any, others: list[Name]) -> bool:
    """Tell whether the rows with a value are the outside option, which sampled sets may lack."""
    marked = marks_of(data.table, name, value)
    counts = data.sizes(marked[:, None])
    if counts.max() != 1:
        return False
    if str(name).rpartition("__")[2] == NONE:
        return True
    if value != NONE:
        return bool(counts.all()) and _holds_nothing(data, others, marked)
    # "none" is also a common level of an attribute, whose rows differ in the other features.
    features = (data.table.column(other) for other in others if other in data.layout.features)
    alike = any(own[marked].nunique() <= 1 < own.nunique(dropna=False) for own in features)
    return alike and bool(counts.all() or counts.sum() >= TELLING_OFFERS)


def _marking_value(column: pd.Series, first_cases: IntArray) -> Any:
    """Return the label "none", or the larger of a column's only two numbers."""
    head = column.iloc[: len(first_cases)]
    if column.dtype.kind not in "biuf":
        return NONE if head.isin([NONE]).any() else None
    if column.iloc[:_HEAD].nunique() > 2 or (n_values := head.nunique()) > 2:
        return None
    # The first rows show of most flags that they mark several rows of a case.
    if n_values == 2:
        cases = first_cases[(head == head.max()).to_numpy(dtype=bool, na_value=False)]
        if pd.Index(cases[cases >= 0]).has_duplicates:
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
