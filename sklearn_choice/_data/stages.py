"""Rankings, best-worst answers and counts as plain choices, which every likelihood knows.

A ranking is a choice among all, then among the rest, and so on. The worst is chosen from
all but the best, by minus utility. Counts are one choice per chosen cell, with its repeats.
"""

from dataclasses import replace

import numpy as np

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData


def in_stages(data: ChoiceData, sets: ChoiceSets) -> ChoiceSets:
    """Give each choice in some of the data's cases a column, unless it has one already."""
    if data.chosen is None or sets.chosen is not None or data.spec.several_chosen:
        return sets
    marks = sets.take(data.marked.ravel()) * sets.is_available
    case, slot = np.nonzero(marks.T)
    mark = marks[slot, case]
    if data.spec.outcome == "count":
        staged = sets.select(case)
        return replace(staged, chosen=slot, repeats=mark, weight=staged.weighted(mark))

    order = np.lexsort([np.where(mark < 0, np.inf, mark), case])
    case, slot, mark = case[order], slot[order], mark[order]
    stage = np.arange(len(case)) - np.searchsorted(case, case)
    leaves_after = np.where(sets.is_available, sets.n_slots, -1)
    leaves_after[slot, case] = stage
    # The last of a complete ranking is no choice.
    real = stage < sets.sizes[case] - 1
    case, slot, mark, stage = case[real], slot[real], mark[real], stage[real]
    available = leaves_after.take(case, axis=1) >= stage
    staged = replace(
        sets.select(case),
        chosen=slot,
        stage=stage,
        available=None if available.all() else available,
    )
    if data.spec.outcome == "rank":
        return staged
    return replace(
        staged, sign=mark, offset=None if staged.offset is None else staged.offset * mark
    )
