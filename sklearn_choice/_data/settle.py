"""From checked cells, with their problems, to the choice sets that are used."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.spec import Spec
from sklearn_choice._typing import BoolArray


def settle_problems(data: ChoiceData) -> None:
    """Refuse or drop the problems, as `on_invalid` says, and lay out the rest."""
    for error in data.columns.unreadable.values():
        raise error
    for problem in data.problems:
        if data.spec.on_invalid == "raise" or problem.cells is None:
            raise problem.error(data.ids)
    data.lost, kept = data.empty, data.live
    if data.problems:
        kept = _drop_problems(data)
    informative = _informative(data, kept)
    # Cases without both outcomes are set aside, but their levels stay known.
    kept = kept if data.spec.several_chosen else informative
    data.kept = None if kept is None or kept.all() else kept
    cells = None if informative is None or informative.all() else informative
    data.labels, buckets = data.layout.arrange(data, cells)
    data.sets = [_with_values(data, sets) for sets in buckets]


def no_cases_error(spec: Spec, dropped: Iterable[tuple[str, str]]) -> ValueError:
    """Explain that nothing is left to fit or score."""
    causes = "; ".join(reason for _, reason in dropped)
    causes = causes and f" after dropping those with {causes}"
    need = "both outcomes" if spec.several_chosen else "two available alternatives"
    hint = "" if spec.one_row_per_case else " For data with one row per case, use LogitClassifier."
    return ValueError(
        f"No case is left to use{causes}. A case needs {need} and a weight above zero.{hint}"
    )


def _drop_problems(data: ChoiceData) -> BoolArray:
    """Count what each problem costs, and return the cells that stay."""
    cases, spec = data.cases, data.spec
    kept = np.ones(data.grid, dtype=bool) if data.live is None else data.live
    needed = True if data.chosen is None or spec.several_chosen else data.marked > 0
    lost = np.zeros(len(cases), dtype=bool)
    for problem in data.problems:
        assert problem.cells is not None
        affected = data.cases_with(problem.cells)
        if spec.on_invalid == "drop_row":
            affected &= ~data.cases_with(kept & ~problem.cells & needed)
        kept = data.among(kept, ~cases.rows_of(affected))
        gone = {"case": affected & ~lost, data.layout.cell_noun: kept & problem.cells}
        for unit, marked in gone.items():
            if marked.any():
                data.dropped[unit, problem.reason] = int(np.count_nonzero(marked))
        lost |= affected
        kept &= ~problem.cells
    data.lost = cases.rows_of(lost) | (cases.codes < 0) | (data.empty is not None and data.empty)
    return kept


def _informative(data: ChoiceData, kept: BoolArray | None) -> BoolArray | None:
    """Set aside the cases whose outcome could not have been another."""
    if data.chosen is None:
        return kept
    sizes = data.sizes(kept)
    if data.spec.several_chosen:
        n_chosen = data.sizes(data.is_chosen if kept is None else data.is_chosen & kept)
        single = (sizes > 0) & ((n_chosen == 0) | (n_chosen == sizes))
    else:
        single = sizes == 1
    if data.spec.outcome == "count":
        # Like a weight of zero, a case that was never decided is an absent one.
        absent = data.sizes(data.is_chosen if kept is None else data.is_chosen & kept) == 0
        kept, single = data.among_cases(kept, ~absent), single & ~absent
    data.n_single = int(np.count_nonzero(single))
    return data.among_cases(kept, ~single) if data.n_single else kept


def _with_values(data: ChoiceData, sets: ChoiceSets) -> ChoiceSets:
    """Add the offsets, the values of whole cases, and plain choices; see `in_stages`."""
    offset = chosen = None
    if data.offset is not None:
        offset = sets.take(data.offset.ravel())
        offset = offset if sets.available is None else np.where(sets.available, offset, 0.0)
        offset = np.ascontiguousarray(offset, dtype=float)
    if data.chosen is not None and data.spec.outcome == "choice" and not data.spec.several_chosen:
        if isinstance(sets.cells, slice):
            chosen = data.chosen - np.arange(0, sets.cells.stop, sets.n_slots)
        else:
            # One slot per case is marked, and a sum is far quicker than argmax.
            slots = np.arange(sets.n_slots, dtype=np.min_scalar_type(sets.n_slots))[:, None]
            marked = (sets.take(data.is_chosen.ravel()) & sets.is_available) * slots
            chosen = marked.sum(axis=0, dtype=slots.dtype).astype(np.intp)
    of_cases: Any = {role: values[sets.cases] for role, values in data.case_values.items()}
    return replace(sets, offset=offset, chosen=chosen, **of_cases)
