"""Cases written out once for each of their choices, which costs the square of their size."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._typing import IntArray

# Rows may grow to this number, or else by this factor.
_MOST_ROWS, _MOST_GROWTH = 30_000_000, 20
_CELLS_PER_BLOCK = 50_000


def limit_repeats(sizes: IntArray, times: IntArray, cause: str, advice: str) -> None:
    """Refuse to repeat cases of these sizes so many times, if that makes too many rows."""
    before, after = int(sizes.sum()), int(sizes.astype(np.int64) @ times)
    if after > max(_MOST_ROWS, _MOST_GROWTH * before):
        raise ValueError(
            f"{cause}, which would turn {before:,} rows into {after:,}. The limit is "
            f"{_MOST_ROWS:,} rows, or {_MOST_GROWTH} times the data's if that is more. {advice}"
        )


def one_per_choice(blocks: Sequence[Block]) -> Sequence[Block]:
    """Give each counted alternative a column, for a likelihood that is not linear in shares."""
    if blocks[0].sets.shares is None:
        return blocks
    limit_repeats(
        np.hstack([block.sets.sizes for block in blocks]),
        np.hstack([block.sets.is_chosen.sum(axis=0) for block in blocks]),
        "This model repeats a case for each alternative with a count above 0",
        "Use fewer cases or alternatives. The conditional logit, nests that do not overlap and "
        "models with panel= have no such limit.",
    )
    parts = []
    for block in blocks:
        case, slot = np.nonzero(block.sets.is_chosen.T)
        step = max(block.sets.n_cases, _CELLS_PER_BLOCK // block.sets.n_slots)
        edges = range(step, len(case), step)
        parts += [_choosing(block, *part) for part in np.hsplit(np.stack([case, slot]), edges)]
    return parts


def _choosing(block: Block, case: IntArray, slot: IntArray) -> Block:
    taken, share = block.select(case), block.sets.observed[slot, case]
    assert taken.sets.repeats is not None
    repeats, weight = np.rint(taken.sets.repeats * share), taken.sets.weighted(share)
    sets = replace(taken.sets, chosen=slot, shares=None, repeats=repeats, weight=weight)
    return replace(taken, sets=sets)
