"""The faults that data of either layout can have."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._data.blanks import find_empty_rows, settle_blanks
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.columns import Columns
from sklearn_choice._data.keys import Key
from sklearn_choice._data.outcomes import check_outcome
from sklearn_choice._data.problems import (
    ABSENT_ADVICE,
    CONSTANT_ADVICE,
    DROP_ADVICE,
    NO_ID_ADVICE,
    SHUFFLED_ADVICE,
    Problem,
)
from sklearn_choice._data.sparse import read_sparse
from sklearn_choice._data.spec import as_list
from sklearn_choice._data.values import not_finite, read_flags, read_numbers
from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Name
from sklearn_choice._words import first_few

#: The rows in which a column is missing, by its name and its key in `Layout.columns_of`.
Missing = dict[tuple[Name, Any], BoolArray | None]


def check(
    data: ChoiceData, weight: FloatArray | None, required: list[str], *, weighted: bool, first: bool
) -> None:
    """Read the columns, and list the `problems` in the order in which they are refused.

    The roles that are `required` must have their columns; the others are read if present.
    """
    layout = data.layout
    made = {} if data.outside is None else {layout.outside_name: data.outside}
    made = {name: values for name, values in made.items() if name not in data.table}
    layout, matrix = read_sparse(data.table, layout, first=first)
    data.layout, data.columns = layout, Columns(data.table, layout, made, matrix)
    in_features = data.columns.missing(layout)
    missing = _read_availability(data)
    data.empty = find_empty_rows(data, in_features)
    if data.empty is not None:
        data.live = data.among(data.live, ~data.empty)

    available = data.live
    weightless = None if weight is None else _read_weight(data, weight, missing, weighted)
    missing |= _read_keys(data, required, weighted)
    missing |= _read_offset(data)
    missing |= settle_blanks(data, in_features, first=first)
    missing |= _missing_in_sparse(matrix, layout.sparse)
    _check_ids(data)

    name, repeated = layout.source_of_labels, None
    if data.alternatives is not None and not data.regular:
        missing[name, ""] = data.rows_with(data.alternatives.missing)
        repeated = _repeated_alternatives(data)
    if data.chosen is not None:
        check_outcome(data, repeated)
        _check_chosen_available(data, available, weightless)
    later = DROP_ADVICE if layout.text is None else f"{SHUFFLED_ADVICE} {DROP_ADVICE}"
    data.report(f"an alternative twice in {name!r}", repeated, later)
    for (name, label), rows in missing.items():
        if rows is not None and rows.any():
            reason = f"missing (NaN) or infinite values in {name!r}"
            advice = DROP_ADVICE if label == "" else f"{ABSENT_ADVICE} {later}"
            data.report(reason, data.among(data.live, rows, label), advice)
    if data.undecided is not None:
        cells = np.broadcast_to(data.undecided, data.grid)
        cells = cells if data.live is None else cells & data.live
        data.report("missing (NaN) or infinite values in 'y'", cells)


def _read_availability(data: ChoiceData) -> Missing:
    missing: Missing = {}
    offered = {}
    for label, column in data.layout.columns_of_role("availability").items():
        series = data.table.column(column, "availability")
        flags = read_flags(series, f"The availability {column!r}")
        missing[column, label] = flags.missing
        offered[label] = flags.yes if flags.missing is None else flags.yes | flags.missing
    if offered:
        data.live = data.on_grid(offered, True)
    return missing


def _read_weight(
    data: ChoiceData, weight: FloatArray, missing: Missing, weighted: bool
) -> BoolArray | None:
    """Take each case's weight; return the rows of the cases that have none."""
    name = "sample_weight" if data.spec.weight is None else data.spec.weight
    unknown = not_finite(weight)
    per_case = _one_per_case(data, weight, unknown, f"weight {name!r}")
    if not weighted:
        return None
    if (weight < 0).any():
        advice = "Weights must be zero or more; if a pipeline scaled them, pass them through."
        data.report(f"a negative weight in {name!r}", data.among(data.live, weight < 0), advice)
    data.case_values["weight"], missing[name, ""] = per_case, unknown
    if per_case.all():
        return None
    weightless = data.cases.rows_of(per_case == 0)
    data.live = data.among(data.live, ~weightless)
    return weightless


def _read_keys(data: ChoiceData, required: list[str], weighted: bool) -> Missing:
    missing: Missing = {}
    for role in ("cluster", "panel", "scale"):
        value = getattr(data.spec, role)
        names, needed = as_list(value), role == "scale" or role in required
        if names and (needed or all(name in data.table for name in names)):
            data.keys[role] = key = Key(data.table.key(value, role))
            what = f"{role} {value!r}"
            data.case_values[role] = _one_per_case(data, key.codes, key.missing, what)
            if weighted or needed:
                missing[first_few(names, quote=False), ""] = key.missing
    return missing


def _one_per_case(
    data: ChoiceData, values: NDArray[Any], missing: BoolArray | None, what: str
) -> NDArray[Any]:
    """Take each case's value, -1 if it has none, and report the cases that have several."""
    if data.cases.period == 1:
        return values
    codes, rows = data.cases.codes, None if data.live is None else data.rows_with(data.live)
    if missing is not None:
        rows = ~missing if rows is None else rows & ~missing
    per_case = np.full(len(data.cases) + 1, -1, dtype=values.dtype)
    per_case[codes if rows is None else codes[rows]] = values if rows is None else values[rows]
    differs = (per_case[codes] != values) & (True if rows is None else rows)
    if differs.any():
        data.report(f"several values of the {what}", data.among(None, differs), CONSTANT_ADVICE)
    return per_case[:-1]


def _read_offset(data: ChoiceData) -> Missing:
    columns = data.layout.columns_of_role("offset")
    values = {
        label: read_numbers(data.table.column(column, "offset"), f"The offset {column!r}")
        for label, column in columns.items()
    }
    if values:
        data.offset = data.on_grid(values, 0.0)
    return {(column, label): not_finite(values[label]) for label, column in columns.items()}


def _missing_in_sparse(matrix: Any, names: list[Name]) -> Missing:
    faulty = None if matrix is None else not_finite(matrix.data)
    if faulty is None:
        return {}
    entries = matrix.tocoo()
    rows = np.bincount(entries.row[faulty], minlength=matrix.shape[0]) > 0
    names = [names[place] for place in np.unique(entries.col[faulty])]
    return {(names[0] if len(names) == 1 else first_few(names, quote=False), ""): rows}


def _check_ids(data: ChoiceData) -> None:
    if data.cases.missing is None:
        return
    cells = data.among(data.live, data.cases.missing)
    if cells.any():
        reason = f"a missing case id in {'groups' if data.spec.case is None else data.spec.case!r}"
        data.problems.insert(0, Problem(reason, np.flatnonzero(cells), cells, NO_ID_ADVICE, "row"))


def _repeated_alternatives(data: ChoiceData) -> BoolArray | None:
    """Mark every cell whose case has its alternative more than once."""
    assert data.alternatives is not None
    case, labels = data.cases.codes[:, None], data.alternatives
    pairs = case * len(labels.values) + labels.codes
    if _all_distinct(pairs.ravel()):
        return None
    cells = data.offered & ~labels.missing
    repeated = np.zeros(data.grid, dtype=bool)
    repeated[cells] = pd.Index(pairs[cells]).duplicated(keep=False)
    return repeated


def _all_distinct(numbers: IntArray) -> bool:
    low, high = numbers.min(), numbers.max()
    if low < 0 or high > 16 * len(numbers):
        return bool(np.diff(np.sort(numbers)).all())
    seen = np.zeros(high + 1, dtype=bool)
    seen[numbers] = True
    return bool(np.count_nonzero(seen) == len(numbers))


def _check_chosen_available(
    data: ChoiceData, available: BoolArray | None, weightless: BoolArray | None
) -> None:
    if available is None or available.ravel()[data.chosen].all():
        return
    rows = np.ones(data.grid[0], dtype=bool) if weightless is None else ~weightless
    for label, column in data.layout.columns_of_role("availability").items():
        cells = data.among(data.is_chosen & ~available, rows, label)
        reason = f"a chosen alternative that {column!r} marks unavailable"
        data.report(reason, cells, f"{SHUFFLED_ADVICE} {DROP_ADVICE}")
