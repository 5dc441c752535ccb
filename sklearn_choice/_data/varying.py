"""Whether a column varies within cases, which tells an attribute from a trait of the case."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.keys import Key
from sklearn_choice._data.problems import CONSTANT_ADVICE, TYPO_ADVICE, Problem
from sklearn_choice._data.spec import Spec
from sklearn_choice._typing import BoolArray, IntArray, Name

_ROUNDING = 4 * np.finfo(float).eps
# A column that varies within a larger share of the cases is taken for an attribute.
_TYPO_SHARE = 0.1


def require_constant(data: ChoiceData, features: list[Name], what: str, advice: str) -> None:
    """Refuse features that vary within a case."""
    features = list(filter(data.layout.may_vary, features))
    if features and (in_matrix := list(set(features).intersection(data.layout.sparse))):
        cleared = set(compress(in_matrix, count_varying(data, in_matrix)[0] == 0))
        features = [name for name in features if name not in cleared]
    for feature in features:
        if len(numbers := cases_varying(data, feature)):
            reason = f"several values of the {what} {feature!r}"
            raise Problem(reason, numbers, advice=advice).error(data.ids)


def cases_varying(data: ChoiceData, feature: Name) -> IntArray:
    """Find the cases in which a feature has several values."""
    found: list[IntArray] = [np.empty(0, dtype=np.intp)]
    if not _changes_only_between_cases(data, feature):
        for sets in data.sets:
            found.append(sets.case_numbers[varies(data.per_cell([feature], sets)[0])])
    return np.sort(np.concatenate(found))


def varies(values: NDArray[Any]) -> BoolArray:
    """Mark the cases of ``(..., n_slots, n_cases)`` values that differ by more than rounding."""
    later, earlier = values[..., 1:, :], values[..., :-1, :]
    differs = later != earlier
    if values.dtype == float and differs.any():
        # A value computed anew for each row may differ in its last digits.
        new = later[differs]
        differs[differs] = np.abs(new - earlier[differs]) > _ROUNDING * np.abs(new)
    return np.logical_or.reduce(differs, axis=-2)


def often_repeated(data: ChoiceData) -> list[Name]:
    """List the sparse features whose entries mostly recur in another row of their case.

    Only these can describe cases. Finding them is much quicker than `count_varying`.
    """
    names = data.layout.sparse
    matrix, excess = data.columns.take_sparse(names), np.zeros(len(names))
    for sets in data.sets:
        first, last = (matrix[rows] for rows in data.rows_of_cells(sets)[[0, -1]])
        both = first.multiply(last)
        excess += 2 * np.bincount(both.indices, minlength=len(names))
        excess -= np.bincount(first.indices[first.data != 0], minlength=len(names))
    return [names[place] for place in np.flatnonzero(excess > 0)]


def count_varying(data: ChoiceData, sparse_features: list[Name]) -> tuple[IntArray, IntArray]:
    """Count the cases in which each feature varies, and those in which it is one non-zero."""
    matrix = data.columns.take_sparse(sparse_features)
    counts = np.zeros((2, len(sparse_features)), dtype=np.intp)
    for sets in data.sets:
        first, *others = (matrix[rows] for rows in data.rows_of_cells(sets))
        changes = sum((other != first for other in others), start=first != first)
        for count, marked in zip(counts, (changes, (first != 0) > changes), strict=True):
            count += np.bincount(marked.indices, minlength=len(count))
    return counts[0], counts[1]


def has_typos(spec: Spec, feature: Name, n_cases: int, n_varying: int, n_unusual: int) -> bool:
    """Tell whether a feature differs between cases, and within only a few.

    `n_unusual` counts the cases in which it is constant at another value than its typical
    one. A rare attribute, such as a promotion, has hardly any.
    """
    guessed = spec.auto_case_specific and feature not in spec.listed_alternative_specific
    few = 0 < n_varying <= _TYPO_SHARE * n_cases and n_varying < n_unusual
    return guessed and few and not spec.several_chosen


def row_of_each_case(
    cases: Key, column: pd.Series, rows: BoolArray | None
) -> tuple[IntArray, BoolArray]:
    """Find a row that holds each case's value, and mark the cases that have several values.

    Unlike the functions above, this takes a column of any type, which need not be a feature.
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


def _changes_only_between_cases(data: ChoiceData, feature: Name) -> bool:
    """Clear most constant columns without gathering them."""
    if not data.cases.contiguous or data.kept is not None or feature in data.layout.attributes:
        return False
    (values,) = data.columns.take([feature])
    changes = values[1:] != values[:-1]
    return np.count_nonzero(changes) == np.count_nonzero(changes[data.cases.first_rows[1:] - 1])
