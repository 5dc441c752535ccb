"""What the data tools share: columns and labels, outside any model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_choice._data.checks import has_typos
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.keys import Key
from sklearn_choice._data.problems import CONSTANT_ADVICE, TYPO_ADVICE
from sklearn_choice._data.read import read_choices
from sklearn_choice._data.spec import Spec
from sklearn_choice._data.table import Table
from sklearn_choice._typing import BoolArray, Data, IntArray, Name


def frame_of(table: Table) -> pd.DataFrame:
    """Return X as a pandas frame; an array's columns are named by position."""
    if table.frame is not None:
        return table.frame
    return pd.DataFrame(table.matrix.toarray() if sparse.issparse(table.matrix) else table.matrix)


def index_levels(table: Table) -> list[Name]:
    """List the index levels that no column hides."""
    return [name for name in table.levels if name not in table.positions]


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


def row_of_each_case(
    cases: Key, column: pd.Series, rows: BoolArray | None
) -> tuple[IntArray, BoolArray]:
    """Find a row that holds each case's value, and mark the cases that have several values.

    Missing values do not count, and those outside the marked `rows` only as a last resort.
    """
    known = np.flatnonzero(column.notna().to_numpy())
    telling = known if rows is None else known[rows[known]]
    source = np.append(cases.first_rows, -1)
    for candidates in (known, telling):
        source[cases.codes[candidates]] = candidates
    values = column.array
    differs = np.zeros(cases.n_rows, dtype=bool)
    differs[telling] = np.asarray(values[telling] != values[source[cases.codes[telling]]], bool)
    return source[:-1], cases.having(differs)


def advice_on_varying(
    spec: Spec, name: Name, column: pd.Series, source: IntArray, varies: BoolArray
) -> str | None:
    """Say why a column must not vary as `row_of_each_case` found; None if it may."""
    if name in [*spec.case_roles, *spec.listed_case_specific]:
        return CONSTANT_ADVICE
    n_unusual = column.iloc[source[~varies]].value_counts().iloc[1:].sum()
    return TYPO_ADVICE if has_typos(spec, name, len(varies), varies.sum(), n_unusual) else None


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
