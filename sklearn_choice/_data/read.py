"""The one way from X and y to checked choice sets."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.checks import check
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.long import LongLayout
from sklearn_choice._data.outcomes import refuse_ranks_from_zero
from sklearn_choice._data.spec import NO_METADATA, Metadata, Spec
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_numbers
from sklearn_choice._data.wide import WideLayout
from sklearn_choice._typing import BoolArray, Data, FloatArray

_LAYOUTS: dict[str, type[Layout]] = {"long": LongLayout, "wide": WideLayout}
# A prediction does without the columns of these roles.
_NEEDED_TO_SCORE = ["weight", "panel"]
_NEEDED_TO_FIT = [*_NEEDED_TO_SCORE, "cluster"]


def read_choices(
    known: Spec | Layout,
    X: Data,
    y: Data = None,
    metadata: Metadata = NO_METADATA,
    *,
    weighted: bool = False,
    settle: bool = True,
) -> ChoiceData:
    """Read and check data of either layout.

    Parameters
    ----------
    known : Spec or Layout
        What the user said, or what an earlier reading made of it.
    X : frame, array, sparse matrix or Table
    y : array-like, optional
    metadata : Metadata
    weighted : bool, default=False
        Let the weights count without y.
    settle : bool, default=True
        Refuse or drop the problems, as `on_invalid` says, and lay out the `sets`.
        Otherwise the problems are only listed.
    """
    first = isinstance(known, Spec)
    table = X if isinstance(X, Table) else Table(X, getattr(known, "header", None))
    if isinstance(known, Spec):
        known = _LAYOUTS[known.layout](spec=known, header=table.header)
    spec, weighted = known.spec, weighted or y is not None
    required = _NEEDED_TO_FIT if known.text is None else [] if y is None else _NEEDED_TO_SCORE

    weight = None
    if "weight" in required or metadata.sample_weight is not None or spec.weight in table:
        weight = read_weight(spec, table, metadata)
    counted = None if weight is None or not weighted or weight.all() else weight != 0
    data = known.locate(table, y, metadata, counted, first=first)
    check(data, weight, required, weighted=weighted, first=first)
    if first:
        refuse_ranks_from_zero(data, y)
    if settle:
        settle_problems(data)
        if y is not None and not data.sets:
            raise no_cases_error(spec, data.dropped)
    return data


def read_weight(spec: Spec, table: Table, metadata: Metadata) -> FloatArray | None:
    """Read each row's weight, if there is any."""
    given = metadata.sample_weight
    if given is None and spec.weight is None:
        return None
    if given is None:
        series = table.column(spec.weight, "weight")
    elif spec.weight is None:
        given = np.full(table.n_rows, given) if np.isscalar(given) else given
        series = table.beside(given, "sample_weight")
    else:
        raise ValueError(
            f"Both weight={spec.weight!r} and sample_weight were given. Use one of them; "
            "to combine two weights, multiply them into one column."
        )
    name = "sample_weight" if spec.weight is None else spec.weight
    return read_numbers(series, f"The weight {name!r}").astype(float, copy=False)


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
