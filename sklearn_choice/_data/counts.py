"""A description of the training cases that holds none of their rows."""

import sys
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.stages import in_stages
from sklearn_choice._state import saved
from sklearn_choice._typing import IntArray

_HASHED_FEATURES = 6


@saved("counts")
@dataclass(frozen=True)
class Counts:
    """Counts and hashes of the cases in use. Those of several partitions add up."""

    n_cases: int
    n_cells: int
    total_weight: float
    weighted: bool
    smallest_set: int
    largest_set: int
    #: The cases set aside for having one alternative.
    n_single: int
    #: What `on_invalid` dropped, by ``(unit, reason)``.
    dropped: dict[tuple[str, str], int]
    #: The weight of the cases that chose each label, if any did.
    chosen: dict[Any, float]
    #: A hash of the set of case ids; None where the cases have none.
    fingerprint: int | None
    #: Hashes of which case made which choice, in several ways of which two fits to the
    #: same cases, in the same layout and both with or without labels, share at least one.
    #: Empty if unknown.
    pairings: frozenset[int] = frozenset()
    #: Whether the ids are those of X's index, which may only count the rows.
    ids_from_index: bool = False
    #: Whether y held the labels. Else any column might, and another fit may read another.
    labels_from_y: bool = False

    @classmethod
    def of(cls, data: ChoiceData, varying: list[Any], *, whole: bool) -> "Counts":
        """Count all the data or, unless it is `whole`, a partition."""
        buckets, labels, spec = data.sets, data.labels, data.spec
        sizes = [sets.sizes[:1] if sets.available is None else sets.sizes for sets in buckets]
        chosen = np.zeros(len(labels or ()))
        staged = in_stages(data, buckets)
        for sets in staged:
            if labels is not None and sets.chosen is not None:
                chosen += sets.wins(len(labels))
        # An array has no index, and that of partitions often restarts.
        has_ids = not spec.one_row_per_case or (whole and data.table.header.named)
        hashes = _id_hashes(data) if has_ids else None
        return cls(
            n_cases=sum(sets.n_independent for sets in staged),
            n_cells=sum(
                s.n_cells if s.repeats is None else int(s.sizes @ s.repeats) for s in staged
            ),
            total_weight=sum(sets.total_weight for sets in staged),
            weighted=any(sets.weight is not None for sets in buckets),
            smallest_set=min((int(part.min()) for part in sizes), default=sys.maxsize),
            largest_set=max((int(part.max()) for part in sizes), default=0),
            n_single=data.n_single,
            dropped=data.dropped,
            chosen={key: n for key, n in zip(labels or (), chosen.tolist(), strict=True) if n},
            fingerprint=None if hashes is None else int(hashes.sum()),
            pairings=_pairings(data, hashes, varying) if whole else frozenset(),
            ids_from_index=spec.one_row_per_case and spec.case is None,
            labels_from_y=spec.one_row_per_case,
        )

    def __add__(self, other: "Counts") -> "Counts":
        hashes = [self.fingerprint, other.fingerprint]
        return Counts(
            n_cases=self.n_cases + other.n_cases,
            n_cells=self.n_cells + other.n_cells,
            total_weight=self.total_weight + other.total_weight,
            weighted=self.weighted or other.weighted,
            smallest_set=min(self.smallest_set, other.smallest_set),
            largest_set=max(self.largest_set, other.largest_set),
            n_single=self.n_single + other.n_single,
            dropped=summed(self.dropped, other.dropped),
            chosen=summed(self.chosen, other.chosen),
            fingerprint=None if None in hashes else sum(filter(None, hashes)) % 2**64,
            ids_from_index=self.ids_from_index,
            labels_from_y=self.labels_from_y,
        )

    def ids_differ(self, other: "Counts") -> bool:
        """Tell whether both know ids of one kind, and those are not the same."""
        hashes = self.fingerprint, other.fingerprint
        alike = None not in hashes and self.ids_from_index == other.ids_from_index
        return alike and hashes[0] != hashes[1]

    def labels_compare(self, other: "Counts") -> bool:
        """Tell whether the labels of both stand for the same thing."""
        from_y = self.labels_from_y or other.labels_from_y
        same = self.chosen.keys() == other.chosen.keys()
        return same or (from_y and bool(self.chosen and other.chosen))

    def pairings_differ(self, other: "Counts") -> bool:
        """Tell whether both hashed their choices alike, and some case chose otherwise."""
        spelled_alike = set(map(str, self.chosen)) == set(map(str, other.chosen))
        alike = self.labels_from_y == other.labels_from_y and (self.labels_from_y or spelled_alike)
        known = bool(self.pairings and other.pairings)
        return alike and known and self.pairings.isdisjoint(other.pairings)


def summed(first: dict[Any, Any], second: dict[Any, Any]) -> dict[Any, Any]:
    """Add positive counts by key."""
    return dict(Counter(first) + Counter(second))


def _id_hashes(data: ChoiceData) -> IntArray:
    ids = data.ids
    if isinstance(ids.dtype, np.dtype) and ids.dtype.kind in "iu":
        hashes = pd.util.hash_array(ids.to_numpy(dtype=np.int64))
    else:
        hashes = pd.util.hash_pandas_object(ids, categorize=False).to_numpy()
    return np.concatenate([hashes[:0], *(hashes[sets.cases] for sets in data.sets)])


def _pairings(data: ChoiceData, hashes: IntArray | None, varying: list[Any]) -> frozenset[int]:
    buckets, labels = data.sets, data.labels
    if not buckets or buckets[0].chosen is None:
        return frozenset()
    if data.spec.one_row_per_case:
        # Its ids may be mere positions, so the sequence of choices counts too.
        choices = (buckets[0].chosen + 1).astype(np.uint64)
        by_id = [] if hashes is None else [int(hashes @ choices)]
        return frozenset([zlib.crc32(choices.astype(np.uint16).tobytes()), *by_id])
    if labels is None:
        # Without labels a choice is known by its row, or by its value in some column.
        rows = np.concatenate([_chosen_cells(sets) for sets in buckets])
        numeric = (name for name in varying if name not in data.columns.levels)
        values = data.columns.take(list(islice(numeric, _HASHED_FEATURES)), rows)
        ways = [part.astype(float).view(np.uint64).byteswap() for part in (rows, *values)]
    else:
        spelled = np.array([zlib.crc32(str(label).encode()) for label in labels], dtype=np.uint64)
        ways = [np.concatenate([spelled[sets.chosen_alternative] for sets in buckets])]
    return frozenset(int(hashes @ way) for way in ways if hashes is not None)


def _chosen_cells(sets: ChoiceSets) -> IntArray:
    assert sets.chosen is not None
    if isinstance(sets.cells, slice):
        return np.arange(sets.cells.start, sets.cells.stop, sets.n_slots) + sets.chosen
    return sets.in_slot(sets.cells)
