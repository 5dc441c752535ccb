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
from sklearn_choice._data.observations import Observations
from sklearn_choice._typing import IntArray

_HASHED_FEATURES = 6


@dataclass(frozen=True)
class Census:
    """Counts over the cases in use. Those of several partitions add up."""

    n_cases: int
    n_cells: int
    total_weight: float
    weighted: bool
    smallest_set: int
    largest_set: int
    #: The cases set aside for having one alternative.
    n_single: int
    #: What `on_invalid` dropped, by ``(unit, reason)``.
    dropped: Counter[tuple[str, str]]
    #: The weight of the cases that chose each label.
    chosen: Counter[Any]
    #: A hash of the set of case ids; None where the cases have none.
    fingerprint: int | None
    #: Hashes of which case made which choice, in several ways of which two fits to the
    #: same cases, in the same layout and both with or without labels, share at least one.
    #: Empty if unknown.
    pairings: frozenset[int] = frozenset()

    @classmethod
    def of(cls, observations: Observations, *, has_ids: bool) -> "Census":
        buckets, labels = observations.sets, observations.labels
        sizes = [sets.sizes[:1] if sets.available is None else sets.sizes for sets in buckets]
        chosen = np.zeros(len(labels or ()))
        for sets in buckets:
            if labels is not None and sets.chosen is not None:
                chosen += np.bincount(sets.chosen_alternative, sets.weight, len(labels))
        hashes = _id_hashes(observations) if has_ids else None
        return cls(
            n_cases=sum(sets.n_cases for sets in buckets),
            n_cells=sum(
                int(np.count_nonzero(s.available))
                if s.available is not None
                else s.n_slots * s.n_cases
                for s in buckets
            ),
            total_weight=sum(sets.total_weight for sets in buckets),
            weighted=any(sets.weight is not None for sets in buckets),
            smallest_set=min((int(part.min()) for part in sizes), default=sys.maxsize),
            largest_set=max((int(part.max()) for part in sizes), default=0),
            n_single=observations.n_single,
            dropped=Counter(observations.dropped.counts),
            chosen=+Counter(dict(zip(labels or (), chosen.tolist(), strict=True))),
            fingerprint=None if hashes is None else int(hashes.sum()),
            pairings=_pairings(observations, hashes),
        )

    def __add__(self, other: "Census") -> "Census":
        unknown = self.fingerprint is None or other.fingerprint is None
        return Census(
            n_cases=self.n_cases + other.n_cases,
            n_cells=self.n_cells + other.n_cells,
            total_weight=self.total_weight + other.total_weight,
            weighted=self.weighted or other.weighted,
            smallest_set=min(self.smallest_set, other.smallest_set),
            largest_set=max(self.largest_set, other.largest_set),
            n_single=self.n_single + other.n_single,
            dropped=self.dropped + other.dropped,
            chosen=self.chosen + other.chosen,
            fingerprint=None
            if unknown
            else ((self.fingerprint or 0) + (other.fingerprint or 0)) % 2**64,
        )


def _id_hashes(observations: Observations) -> IntArray:
    ids = observations.ids
    if isinstance(ids.dtype, np.dtype) and ids.dtype.kind in "iu":
        hashes = pd.util.hash_array(ids.to_numpy(dtype=np.int64))
    else:
        hashes = pd.util.hash_pandas_object(ids, categorize=False).to_numpy()
    return np.concatenate([hashes[:0], *(hashes[sets.cases] for sets in observations.sets)])


def _pairings(observations: Observations, hashes: IntArray | None) -> frozenset[int]:
    buckets, labels = observations.sets, observations.labels
    if not buckets or buckets[0].chosen is None:
        return frozenset()
    if observations.spec.layout == "wide":
        # Its ids may be mere positions, so the sequence of choices counts too.
        choices = (buckets[0].chosen + 1).astype(np.uint64)
        by_id = [] if hashes is None else [int(hashes @ choices)]
        return frozenset([zlib.crc32(choices.astype(np.uint16).tobytes()), *by_id])
    if labels is None:
        # Without labels a choice is known by its row, or by its value in some column.
        rows = np.concatenate([_chosen_cells(sets) for sets in buckets])
        numeric = [name for name in observations.sources if name not in observations.columns.labels]
        features = list(islice(filter(observations.varies, numeric), _HASHED_FEATURES))
        values = observations.columns.take(features, rows)
        ways = [part.astype(float).view(np.uint64).byteswap() for part in (rows, *values)]
    else:
        spelled = np.array([zlib.crc32(str(label).encode()) for label in labels], dtype=np.uint64)
        ways = [np.concatenate([spelled[sets.chosen_alternative] for sets in buckets])]
    return frozenset(int(hashes @ way) for way in ways if hashes is not None)


def _chosen_cells(sets: ChoiceSets) -> IntArray:
    assert sets.chosen is not None
    if isinstance(sets.cells, slice):
        return np.arange(sets.cells.start, sets.cells.stop, sets.n_slots) + sets.chosen
    return sets.at_chosen(sets.cells)
