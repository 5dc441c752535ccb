"""Rankings, best-worst answers and counts as plain choices, which every likelihood knows.

A ranking is a choice among all, then among the rest, and so on. The worst is chosen from
all but the best, by minus utility. Counts are one weighted case, with a share for each slot.
"""

from dataclasses import replace

import numpy as np

from sklearn_choice._core.repeat import limit_repeats
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._typing import FloatArray


def in_stages(data: ChoiceData, buckets: list[ChoiceSets]) -> list[ChoiceSets]:
    """Add the choices to some of the data's cases; plain ones are there already."""
    outcome = data.spec.outcome
    if data.chosen is None or outcome == "choice" or not buckets:
        return buckets
    marked = data.marked.ravel()
    marks = [np.multiply(sets.take(marked), sets.is_available, order="C") for sets in buckets]
    if outcome == "count":
        return list(map(_with_shares, buckets, marks))
    limit_repeats(
        np.hstack([sets.sizes for sets in buckets]),
        np.hstack([np.count_nonzero(own, axis=0) for own in marks]),
        "A ranking repeats its case for each rank",
        "Keep the first ranks only, as in y.where(y <= 10).",
    )
    staged = list(map(_one_after_another, buckets, marks))
    return staged if outcome == "best_worst" else [replace(sets, sign=None) for sets in staged]


def _with_shares(sets: ChoiceSets, counts: FloatArray) -> ChoiceSets:
    total, most = counts.sum(axis=0), counts.argmax(axis=0)
    weight = sets.weighted(total)
    return replace(sets, chosen=most, repeats=total, shares=counts / total, weight=weight)


def _one_after_another(sets: ChoiceSets, marks: FloatArray) -> ChoiceSets:
    case, slot = np.nonzero(marks.T)
    mark = marks[slot, case]
    order = np.lexsort([np.where(mark < 0, np.inf, mark), case])
    case, slot, mark = case[order], slot[order], mark[order]
    stage = np.arange(len(case)) - np.searchsorted(case, case)
    leaves_after = np.where(sets.is_available, sets.n_slots, -1)
    leaves_after[slot, case] = stage
    # The last of a complete ranking is no choice.
    real = stage < sets.sizes[case] - 1
    case, slot, sign, stage = case[real], slot[real], np.sign(mark[real]), stage[real]
    available = leaves_after.take(case, axis=1) >= stage
    staged = sets.select(case)
    return replace(
        staged,
        chosen=slot,
        stage=stage,
        sign=sign,
        offset=None if staged.offset is None else staged.offset * sign,
        available=None if available.all() else available,
    )
