"""Long rows, in any order and with any set sizes, as rectangles."""

from itertools import pairwise

import numpy as np

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.keys import Key
from sklearn_choice._typing import BoolArray, IntArray

# One slot per label pays while at least this share of the slots is filled.
_MIN_FILL = 0.3


def as_given(cases: Key, alternative: IntArray | None) -> ChoiceSets:
    """View rows that already come case by case, each case with the same labels."""
    assert cases.period is not None
    return ChoiceSets(
        n_slots=cases.period,
        n_cases=len(cases),
        cases=slice(0, len(cases)),
        cells=slice(0, cases.n_rows),
        alternative=None if alternative is None else alternative[: cases.period],
    )


def arrange(
    cases: Key,
    kept: BoolArray | None,
    alternative: IntArray | None,
    n_labels: int,
    *,
    prefer_aligned: bool,
) -> list[ChoiceSets]:
    """Give each label its own slot where that pays, and else group the cases by size."""
    rows = None if kept is None else np.flatnonzero(kept)
    n_rows = cases.n_rows if rows is None else len(rows)
    if not n_rows:
        return []

    def of_kept(values: IntArray) -> IntArray:
        return values if rows is None else values[rows]

    sizes = cases.sizes if rows is None else np.bincount(cases.codes[rows], minlength=len(cases))
    if alternative is not None:
        if n_rows >= (_MIN_FILL if prefer_aligned else 1) * np.count_nonzero(sizes) * n_labels:
            numbers = np.arange(n_rows) if rows is None else rows
            slots = of_kept(alternative)
            return [_one_slot_per_label(numbers, of_kept(cases.codes), slots, sizes, n_labels)]
        alternative = alternative.astype(np.min_scalar_type(-n_labels - 1))
    if not cases.contiguous:
        # Sorting packed pairs is several times quicker than a stable argsort.
        rows = np.sort(of_kept(cases.codes << 32 | np.arange(cases.n_rows))) & 0xFFFFFFFF
    return _by_size(rows, sizes, alternative)


def _one_slot_per_label(
    rows: IntArray, case: IntArray, slot: IntArray, sizes: IntArray, n_labels: int
) -> ChoiceSets:
    cells = np.full((n_labels, len(sizes)), -1)
    cells.ravel()[slot * np.intp(len(sizes)) + case] = rows
    present = np.flatnonzero(sizes)
    cells = cells if len(present) == len(sizes) else cells.take(present, axis=1)
    available = None if len(rows) == cells.size else cells >= 0
    if available is not None:
        # Padding, now -1, points at another row of its case.
        cells += ~available * (cells.max(axis=0) + 1)
    return ChoiceSets(n_labels, len(present), present, cells, np.arange(n_labels), available)


def _by_size(
    rows: IntArray | None, sizes: IntArray, alternative: IntArray | None
) -> list[ChoiceSets]:
    """Pad sizes above 16 by up to an eighth, so that few rectangles hold all cases."""
    starts = np.cumsum(sizes) - sizes
    unit = 1 << np.maximum(np.frexp(sizes)[1] - 4, 0)
    padded = -(-sizes // unit) * unit
    # Small integers get a radix sort.
    order = np.argsort(padded.astype(np.min_scalar_type(padded.max())), kind="stable")
    result = []
    for start, stop in pairwise(np.unique(np.bincount(padded).cumsum())):
        members = order[start:stop]
        member_sizes = sizes[members]
        slot = np.arange(member_sizes.max())[:, None]
        available = None if member_sizes.min() == len(slot) else slot < member_sizes
        cells = starts[members] + (slot if available is None else slot * available)
        cells = cells if rows is None else rows.take(cells)
        labels = None if alternative is None else alternative.take(cells).astype(np.intp)
        result.append(ChoiceSets(len(slot), len(members), members, cells, labels, available))
    return result
