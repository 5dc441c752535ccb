"""What the data tools share: columns and labels, outside any model."""

from dataclasses import replace
from typing import Any

import pandas as pd
from scipy import sparse

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.read import read_choices
from sklearn_choice._data.spec import Spec
from sklearn_choice._data.table import Table
from sklearn_choice._typing import Data


def frame_of(table: Table) -> pd.DataFrame:
    """Return X as a pandas frame; an array's columns are named by position."""
    if table.frame is not None:
        return table.frame
    return pd.DataFrame(table.matrix.toarray() if sparse.issparse(table.matrix) else table.matrix)


def read_cases(table: Table, y: Data, **roles: Any) -> ChoiceData:
    """Read the cases of long data, but none of its features, and refuse any fault."""
    if roles["case"] is None:
        raise ValueError("case= must name the column or index level that holds the case id.")
    data = read_choices(Spec(features=[], fit_intercept=False, **roles), table, y, settle=False)
    for problem in data.problems:
        # The advice on faults that can be dropped is on_invalid=, which only estimators have.
        advice = problem.advice if problem.cells is None else "Correct the data."
        raise replace(problem, advice=advice).error(data.ids)
    return data


def appended(column: pd.Series, values: list[Any]) -> pd.Series:
    """Append values, keeping the column's type if it can hold them."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        new = [value for value in values if value not in column.dtype.categories]
        column = column.cat.add_categories(new) if new else column
    tail = pd.Series(values)
    try:
        cast = tail.astype(column.dtype)
    except (TypeError, ValueError):
        cast = tail
    unchanged = values == [None] or cast.tolist() == values
    return pd.concat([column, cast if unchanged else tail], ignore_index=True)
