"""What y says of each cell: chosen, ranked, best or worst, or chosen so many times."""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.labels import in_order, tally
from sklearn_choice._data.problems import (
    NO_CHOSEN_ADVICE,
    SELECTOR_ADVICE,
    SHUFFLED_ADVICE,
    misspelt_advice,
)
from sklearn_choice._data.spec import Spec
from sklearn_choice._data.values import not_finite, read_flags, read_numbers
from sklearn_choice._typing import BoolArray, Data, FloatArray, IntArray
from sklearn_choice._words import first_few

_MEANINGS = {
    "choice": "y must mark exactly one row per case, as 0/1, True/False or yes/no.",
    "rank": "With outcome='rank', y is 1 for the best, 2 for the next and so on, without gaps or "
    "ties, and 0 or blank if unranked.",
    "best_worst": "With outcome='best_worst', y is 1 for each case's best, -1 for its worst, and "
    "else 0.",
    "count": "With outcome='count', y is how often each alternative was chosen: 0, 1, 2 and so on.",
}
_OTHER_KINDS = (
    "A model reads ranks with outcome='rank', a best and a worst with outcome='best_worst', and "
    "counts with outcome='count'; for only the first choice, pass y = (rank == 1), and for labels "
    "y = (label == alternative). For groups with several positives, use FixedEffectsLogit."
)
_CUT = "Splitting by row causes this too: use CaseKFold or case_train_test_split."
RENUMBERED = (
    "For probabilities, cross_val_predict and stacking renumber y from 0; predict each fold from "
    "cross_validate(..., return_estimator=True, return_indices=True) instead."
)
_RESTARTING_IDS = (
    "If the ids restart for each person, use a compound key such as case=['person', 'trip']."
)


def read_marks(data: ChoiceData, columns: list[pd.Series]) -> Any:
    """Note which cells y marks, and with what, from a column per cell of a row.

    Return y's own spellings of "not chosen" and "chosen".
    """
    spec, dtype = data.spec, columns[0].dtype
    if spec.outcome == "choice" and not (isinstance(dtype, np.dtype) and dtype.kind in "biuf"):
        where = "In the long layout y marks the chosen row, so it"
        flags = read_flags(columns[0], where, "" if spec.several_chosen else _OTHER_KINDS)
        data.chosen = np.flatnonzero(flags.yes)
        data.undecided = None if flags.missing is None else flags.missing[:, None]
        return flags.spellings
    parts = [read_numbers(column, f"With outcome={spec.outcome!r}, y") for column in columns]
    values = parts[0] if len(parts) == 1 else np.column_stack(parts).ravel()
    if not_finite(values) is not None:
        blank = np.isnan(values)
        values = np.where(blank, 0.0, values)
        data.undecided = None if spec.outcome == "rank" else blank.reshape(data.grid)
    data.chosen = np.flatnonzero(values if values.dtype == bool else values != 0)
    data.marks = values[data.chosen] if spec.outcome == "choice" else values[data.chosen] * 1.0
    return np.array([0, 1], dtype=dtype if spec.outcome == "choice" else int)


def check_outcome(data: ChoiceData, repeated: BoolArray | None) -> None:
    """Report the cases whose marks are not those of the kind of outcome."""
    assert data.chosen is not None
    spec, cases, cells = data.spec, data.cases, data.chosen
    case = cases.codes[cells] if cases.period is None else cells // (cases.period * data.grid[1])
    marks = np.ones(len(cells), dtype=bool) if data.marks is None else data.marks
    if not (valid := _is_valid(marks, spec.outcome)).all():
        advice = "y must be 0/1, True/False or yes/no." if spec.several_chosen else _advice(spec)
        wrong = (f"{mark:g}" for mark in np.unique(marks[~valid]))
        reason = f"a y that holds {first_few(wrong, quote=False)}"
        data.report(reason, data.among_cases(None, _count(data, case[~valid]) > 0), advice)
        return
    if spec.several_chosen or spec.outcome == "count":
        return
    one_each = len(case) == len(cases) and case[0] >= 0 and (case[1:] > case[:-1]).all()
    if one_each and spec.outcome == "choice":
        return
    if repeated is not None and data.alternatives is not None:
        # A marked row that was entered twice is one choice, and a fault of its own.
        rows = pd.MultiIndex.from_arrays([case, data.alternatives.codes.ravel()[cells], marks])
        once = ~(rows.duplicated() & repeated.ravel()[cells])
        case, marks = case[once], marks[once]
    _check_each_case(data, case, marks)


def refuse_ranks_from_zero(data: ChoiceData, y: Data) -> None:
    """Refuse an array of integers, as argsort and scikit-learn make them, with one 0 per case.

    If that 0 is the best, reading it as unranked would make it the worst.
    """
    if data.spec.outcome == "rank" and isinstance(y, np.ndarray) and y.dtype.kind in "iu":
        sizes = data.sizes(data.live)
        if sizes.any() and (sizes - data.sizes(data.is_chosen) == 1)[sizes > 0].all():
            raise ValueError(
                "Every case has exactly one 0 in y, so the ranks may count from 0. If 0 is the "
                "best, pass y + 1; if it is the unranked last, np.where(y == 0, np.nan, y). "
                f"{RENUMBERED}"
            )


def _is_valid(marks: FloatArray, outcome: str) -> BoolArray:
    if outcome in ("rank", "count"):
        return (marks > 0) & np.isfinite(marks) & (marks == np.floor(marks))
    return (np.abs(marks) if outcome == "best_worst" else marks) == 1


def _check_each_case(data: ChoiceData, case: IntArray, marks: FloatArray) -> None:
    spec, n_first = data.spec, _count(data, case[marks == 1])
    # Where a y or an id is missing, so may a mark be; that is a fault of its own.
    complete = np.ones(len(data.cases), dtype=bool)
    if data.undecided is not None:
        complete = ~data.cases_with(data.undecided & (True if data.live is None else data.live))
    none = complete & (data.sizes(data.live) > 0) & (_count(data, case) == 0)
    if data.misspelt is not None:
        labels = in_order(data.misspelt.values)
        advice = misspelt_advice(labels, data.layout.alternatives or [], spec.classes)
        _report(data, f"a label in y that is no alternative: {first_few(labels)}", none, advice)
        return

    advice = f"{_MEANINGS[spec.outcome]} {_RESTARTING_IDS} {_OTHER_KINDS}"
    if spec.outcome == "choice":
        # Where other cases have none, a tool may have moved the ids.
        moved = f" {SHUFFLED_ADVICE} {SELECTOR_ADVICE}" if none.any() else ""
        _report(data, "several chosen rows", n_first > 1, advice + moved)
    elif spec.outcome == "rank":
        order = np.lexsort([marks, case])
        case, marks = case[order], marks[order]
        steps = np.where(np.diff(case, prepend=-2) != 0, marks, np.diff(marks, prepend=0))
        tied = _count(data, case[steps == 0]) > 0
        _report(data, "tied ranks", tied, f"{advice} {RENUMBERED}")
        gaps = (_count(data, case[steps > 1]) > 0) & ~tied
        _report(data, "a gap in the ranks", gaps, f"{_MEANINGS['rank']} {_CUT}")
    else:
        n_worst, asked = _count(data, case[marks < 0]), complete & ~none
        _report(data, "several best or several worst", (n_first > 1) | (n_worst > 1), advice)
        lacking = asked & ((n_first == 0) | ((n_worst == 0) & (data.sizes(data.live) > 1)))
        _report(data, "no best or no worst", lacking, f"{_advice(spec)} {_CUT}")
    if np.count_nonzero(none) > np.count_nonzero(case < 0):
        _report(data, "no chosen row", none, NO_CHOSEN_ADVICE)
    elif none.any():
        data.report("a chosen row without its case id", data.among_cases(None, none))


def _advice(spec: Spec) -> str:
    renumbered = "" if spec.outcome == "choice" else f" {RENUMBERED}"
    return f"{_MEANINGS[spec.outcome]} {_OTHER_KINDS}{renumbered}"


def _count(data: ChoiceData, case: IntArray) -> IntArray:
    return tally(case, len(data.cases))


def _report(data: ChoiceData, reason: str, cases: BoolArray, advice: str) -> None:
    if cases.any():
        data.report(reason, data.among_cases(data.live, cases), advice)
