"""What the training data says about its columns. Facts of several partitions add up."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData, varies
from sklearn_choice._data.columns import Levels
from sklearn_choice._data.counts import Counts, summed
from sklearn_choice._typing import FloatArray, Name
from sklearn_choice._words import first_few

# The golden ratio spreads a sample over the cases without following any period in them.
_SAMPLE = np.sort(np.arange(64) * 0.6180339887498949 % 1)
# Beyond this many cases, a pass over a column costs more than the call that makes it.
_MANY_CASES = 5000


@dataclass(frozen=True)
class Facts:
    """All that the choice of terms depends on."""

    counts: Counts
    alternatives: Levels | None
    #: Those of each text feature or trait.
    levels: dict[Name, Levels]
    scale: Levels | None
    #: For each feature that varies within cases, in how many; all, if evidently in many.
    varying: dict[Name, int]
    #: In how many cases a feature is constant, at another value than its typical one.
    unusual: dict[Name, int]
    #: A typical value of each numeric feature; for a wide attribute, one per alternative,
    #: and only if a column lies far from zero.
    centres: dict[Name, float | FloatArray]
    #: The labels on offer; without labels, that of any outside option.
    offered: frozenset[Any]
    #: For each feature that is always 0 for some of them, those.
    zero: dict[Name, frozenset[Any]]

    @classmethod
    def of(cls, data: ChoiceData, *, whole: bool = True) -> "Facts":
        """Look at all the data or, unless it is `whole`, at a partition."""
        layout, labels, found = data.layout, data.labels, _Scan(data)
        declared = (data.alternatives and data.alternatives.declared) or ()
        return cls(
            counts=Counts.of(
                data, [name for name in layout.dense if name in found.varying], whole=whole
            ),
            alternatives=None if labels is None else Levels(frozenset(labels), tuple(declared)),
            levels={name: data.levels_of(name) for name in data.columns.levels},
            scale=None if layout.spec.scale is None else data.scale_levels(),
            varying=found.varying,
            unusual=found.unusual,
            centres=found.centres,
            offered=found.offered,
            zero=found.zero,
        )

    def __add__(self, other: "Facts") -> "Facts":
        if differing := self.levels.keys() ^ other.levels.keys():
            raise ValueError(
                f"{first_few(differing)} holds text in some partitions and numbers in others."
            )
        offered = self.offered | other.offered
        zero = {
            name: offered - self._having(name) - other._having(name)
            for name in self.zero | other.zero
        }
        return Facts(
            counts=self.counts + other.counts,
            alternatives=self.alternatives
            and other.alternatives
            and self.alternatives + other.alternatives,
            levels={name: levels + other.levels[name] for name, levels in self.levels.items()},
            scale=self.scale and other.scale and self.scale + other.scale,
            varying=summed(self.varying, other.varying),
            unusual=summed(self.unusual, other.unusual),
            centres=other.centres | self.centres,
            offered=offered,
            zero=zero,
        )

    def _having(self, feature: Name) -> frozenset[Any]:
        return self.offered - self.zero.get(feature, frozenset())


class _Scan:
    """Settles what it can from a sample of cases, and reads whole columns only for the rest."""

    def __init__(self, data: ChoiceData) -> None:
        self._data, layout = data, data.layout
        self._n_cases = sum(sets.n_cases for sets in data.sets)
        self.varying = dict.fromkeys(
            filter(layout.attributes.__contains__, layout.dense), self._n_cases
        )
        self.unusual: dict[Name, int] = {}
        self.centres: dict[Name, Any] = {}
        self.zero: dict[Name, frozenset[Any]] = {}
        self.offered = frozenset(data.labels or (data.owners.values if data.owners else ()))
        if not data.sets:
            return
        if layout.sparse and not data.spec.one_row_per_case:
            self._count_sparse()
        sets = max(data.sets, key=lambda sets: sets.n_cases)
        if sets.n_cases > len(_SAMPLE):
            sets = sets.select((_SAMPLE * sets.n_cases).astype(np.intp))
        if of_cases := [name for name in layout.dense if not layout.may_vary(name)]:
            self._note_centres(of_cases, np.array(data.per_case(of_cases, sets), dtype=float))
        if of_cells := list(filter(layout.may_vary, layout.dense)):
            values = np.array(data.per_cell(of_cells, sets), dtype=float)
            if layout.attributes:
                self._note_far_centres(of_cells, values, sets)
            else:
                typical = self._note_centres(of_cells, values[:, sets.is_available])
                self._count_varying(of_cells, values, typical)
            self._find_zeros(of_cells, values, sets)

    def _note_centres(self, features: list[Name], values: FloatArray) -> FloatArray:
        """Take medians: any typical value keeps a large shift harmless."""
        medians = np.sort(values)[:, values.shape[1] // 2]
        self.centres |= zip(features, medians.tolist(), strict=True)
        return medians

    def _note_far_centres(self, stems: list[Name], values: FloatArray, sets: ChoiceSets) -> None:
        """Find the columns of wide attributes whose values lie far from zero for their spread."""
        high = values.max(axis=2, where=sets.is_available, initial=-np.inf)
        low = values.min(axis=2, where=sets.is_available, initial=np.inf)
        far = (low < high) & (np.abs(low) > 100 * (high - low))
        centres = zip(stems, np.where(far, low, 0.0), strict=True)
        self.centres |= compress(centres, far.any(axis=1))

    def _count_varying(self, features: list[Name], values: FloatArray, typical: FloatArray) -> None:
        data, marked = self._data, varies(values)
        n_varying = marked.sum(axis=1)
        evident = n_varying > len(_SAMPLE) / 3
        if self._n_cases > _MANY_CASES:
            evident |= n_varying > (~marked & (values[:, 0] != typical[:, None])).sum(axis=1) + 3
        for feature, is_evident, centre in zip(features, evident, typical, strict=True):
            if is_evident:
                self.varying[feature] = self._n_cases
                continue
            cases = data.cases_varying(feature)
            steady = np.ones(len(data.cases), dtype=bool)
            steady[cases] = False
            self.unusual[feature] = sum(
                int(((data.per_case([feature], sets)[0] != centre) & steady[sets.cases]).sum())
                for sets in data.sets
            )
            if len(cases):
                self.varying[feature] = len(cases)

    def _count_sparse(self) -> None:
        """Count those that may describe cases; the others, even if empty, are attributes."""
        self.varying |= dict.fromkeys(self._data.layout.sparse, self._n_cases)
        if names := self._data.often_repeated():
            for name, n_varying, n_unusual in zip(
                names, *self._data.count_varying(names), strict=True
            ):
                self.varying[name], self.unusual[name] = int(n_varying), int(n_unusual)
                if not n_varying:
                    del self.varying[name]

    def _find_zeros(self, features: list[Name], values: FloatArray, sets: ChoiceSets) -> None:
        data, owners = self._data, self._data.owners
        if owners is None:
            return
        if sets.aligned:
            everywhere = ((values != 0) & sets.is_available).any(axis=2).all(axis=1)
            features = list(compress(features, ~everywhere))
        for feature in features:
            found = np.zeros(len(owners.values) + 1, dtype=bool)
            for label, column in data.layout.columns_of(feature).items():
                rows, slot = data.columns.take([column], slice(None))[0] != 0, data.slot(label)
                if data.kept is not None:
                    rows &= data.rows_with(data.kept[:, slot])
                if label != "":
                    found[slot] = rows.any()
                elif rows.all():
                    found[:] = True
                else:
                    found[owners.codes[:, 0][rows]] = True
            if zero := self.offered.intersection(compress(owners.values, ~found)):
                self.zero[feature] = zero
