"""The subgroups of the cases that ``by=`` asks for."""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.containers import key_parts
from sklearn_choice._data.keys import Key
from sklearn_choice._data.spec import as_list
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._typing import Name
from sklearn_choice._words import first_few


def subgroup_names(sample: ModelOnData, by: Any) -> list[Name]:
    """Name the index levels of the subgroups."""
    if not is_given_as_values(sample, by):
        return as_list(by)
    return [getattr(part, "name", None) or "group" for part in key_parts(by)]


def subgroups(sample: ModelOnData, by: Any) -> dict[tuple[Any, ...], tuple[ModelOnData, Any]]:
    """Split the cases by columns or by values, in sorted order; also say which rows each has."""
    if not (names := subgroup_names(sample, by)):
        return {(): (sample, slice(None))}
    named, table, rows = not is_given_as_values(sample, by), sample.table, sample.rows
    key = Key([table.column(name) for name in names] if named else table.key_beside(by, "by"))
    if (key.codes[rows.in_use] < 0).any():
        raise ValueError(f"by= has missing values in {first_few(names)}; fill them in.")
    if rows.differ_within_cases(key.codes):
        raise ValueError(
            f"by= needs one value per case, but {first_few(names)} varies within cases."
        )
    codes = rows.throughout_cases(key.codes)
    members = pd.Series(codes).groupby(codes).indices
    ids = [label if len(names) > 1 else (label,) for label in key.ids]
    order = [code for code in np.argsort(key.ranks) if code in members]
    return {ids[code]: (sample.take(members[code]), members[code]) for code in order}


def is_given_as_values(sample: ModelOnData, by: Any) -> bool:
    """Tell one value per row from the names of columns."""
    if isinstance(by, list):
        if by and isinstance(by[-1], pd.Series | np.ndarray):
            raise ValueError("by= takes several Series as one frame: pd.concat([...], axis=1).")
        return len(by) == sample.table.n_rows and not all(name in sample.table for name in by)
    return pd.api.types.is_list_like(by)
