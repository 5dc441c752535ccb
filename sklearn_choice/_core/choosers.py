"""Whose tastes each case has, for the families in which people differ."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.repeat import one_per_choice
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._typing import IntArray


class Choosers(NamedTuple):
    """The persons of a panel. Without one, each case or counted choice is another person's."""

    blocks: Sequence[Block]
    #: The persons' numbers, weights and clusters; each counts as one case without slots.
    sets: ChoiceSets
    #: The person of each case, through all blocks; and the first case of each person.
    owners: IntArray
    first: IntArray


def find_choosers(blocks: Sequence[Block]) -> Choosers:
    if blocks[0].sets.panel is None:
        blocks = one_per_choice(blocks)
    parts = [_of_cases(block.sets) for block in blocks]
    joined: Any = {
        role: np.hstack([part[role] for part in parts])
        for role, values in parts[0].items()
        if values is not None
    }
    _, first, owners = np.unique(joined["cases"], return_index=True, return_inverse=True)
    own: Any = {role: values[first] for role, values in joined.items()}
    return Choosers(blocks, ChoiceSets(0, len(first), cells=slice(0, 0), **own), owners, first)


def _of_cases(sets: ChoiceSets) -> dict[str, Any]:
    """Describe each case's person, in the fields of `ChoiceSets`."""
    numbers, weight, repeats = sets.case_numbers, sets.weight, sets.repeats
    if sets.panel is not None:
        numbers, repeats = sets.panel, None
        weight = None if weight is None else weight / sets.times
    elif repeats is not None:
        numbers = sets.in_slot(np.asarray(sets.cells))
    kept = {"cluster": sets.cluster, "known": sets.known}
    return {"cases": numbers, "weight": weight, "repeats": repeats, **kept}
