"""What the training data says about its columns. Facts of several partitions add up."""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.counts import Counts, summed
from sklearn_choice._data.labels import Levels
from sklearn_choice._data.varying import cases_varying, count_varying, often_repeated, varies
from sklearn_choice._typing import FloatArray, Name
from sklearn_choice._words import first_few

# The golden ratio spreads a sample over the cases without following any period in them.
_SAMPLE = np.sort(np.arange(64) * 0.6180339887498949 % 1)
# Beyond this many cases, a pass over a column costs more than the call that makes it.
_MANY_CASES = 5000


@dataclass
class Facts:
    """All that the choice of terms depends on."""

    counts: Counts = field(init=False)
    #: The cases in use, however many choices each holds.
    n_cases: int = 0
    alternatives: Levels | None = None
    #: Those of each text feature or trait.
    levels: dict[Name, Levels] = field(default_factory=dict)
    scale: Levels | None = None
    #: For each feature that varies within cases, in how many; all, if evidently in many.
    varying: dict[Name, int] = field(default_factory=dict)
    #: In how many cases a feature is constant, at another value than its typical one.
    unusual: dict[Name, int] = field(default_factory=dict)
    #: A typical value of each numeric feature; for a wide attribute, one per alternative,
    #: and only if a column lies far from zero.
    centres: dict[Name, Any] = field(default_factory=dict)
    #: The labels on offer; without labels, that of any outside option.
    offered: frozenset[Any] = frozenset()
    #: For each feature that is always 0 for some of them, those.
    zero: dict[Name, frozenset[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, data: ChoiceData, *, whole: bool = True) -> "Facts":
        """Look at all the data or, unless it is `whole`, at a partition."""
        layout, labels = data.layout, data.labels
        declared = (data.alternatives and data.alternatives.declared) or ()
        facts = cls(
            n_cases=sum(sets.n_cases for sets in data.sets),
            alternatives=None if labels is None else Levels(frozenset(labels), tuple(declared)),
            levels={name: data.levels_of(name) for name in data.columns.levels},
            scale=None if layout.spec.scale is None else data.scale_levels(),
            offered=frozenset(labels or (data.owners.values if data.owners else ())),
        )
        if data.sets:
            facts._scan(data, whole)
        varying = [name for name in layout.dense if name in facts.varying]
        facts.counts = Counts.of(data, varying, whole=whole)
        return facts

    def __add__(self, other: "Facts") -> "Facts":
        if differing := self.levels.keys() ^ other.levels.keys():
            raise ValueError(
                f"{first_few(differing)} holds text in some partitions and numbers in others."
            )
        offered = self.offered | other.offered
        facts = Facts(
            n_cases=self.n_cases + other.n_cases,
            alternatives=self.alternatives
            and other.alternatives
            and self.alternatives + other.alternatives,
            levels={name: levels + other.levels[name] for name, levels in self.levels.items()},
            scale=self.scale and other.scale and self.scale + other.scale,
            varying=summed(self.varying, other.varying),
            unusual=summed(self.unusual, other.unusual),
            centres=other.centres | self.centres,
            offered=offered,
            zero={f: offered - self._having(f) - other._having(f) for f in self.zero | other.zero},
        )
        facts.counts = self.counts + other.counts
        return facts

    def _having(self, feature: Name) -> frozenset[Any]:
        return self.offered - self.zero.get(feature, frozenset())

    def _scan(self, data: ChoiceData, whole: bool) -> None:
        """Settle what a sample of the cases can, and read whole columns only for the rest."""
        layout = data.layout
        if layout.sparse and layout.may_vary(layout.sparse[0]):
            self._count_sparse(data)
        sets = max(data.sets, key=lambda sets: sets.n_cases)
        if sets.n_cases > len(_SAMPLE):
            sets = sets.select((_SAMPLE * sets.n_cases).astype(np.intp))
        if of_cases := [name for name in layout.dense if not layout.may_vary(name)]:
            self._note_centres(of_cases, np.array(data.per_case(of_cases, sets), dtype=float))
        # An attribute with a column per alternative varies by the user's word.
        if stems := [name for name in layout.dense if name in layout.attributes]:
            values = np.array(data.per_cell(stems, sets), dtype=float)
            self.varying |= dict.fromkeys(stems, self.n_cases)
            self._note_far_centres(stems, values, sets)
            self._find_zeros(data, stems, values, sets)
        if of_cells := [n for n in layout.dense if layout.may_vary(n) and n not in stems]:
            values = np.array(data.per_cell(of_cells, sets), dtype=float)
            typical = self._note_centres(of_cells, values[:, sets.is_available])
            self._count_varying(data, of_cells, values, typical, whole)
            self._find_zeros(data, of_cells, values, sets)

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

    def _count_varying(
        self,
        data: ChoiceData,
        features: list[Name],
        values: FloatArray,
        typical: FloatArray,
        whole: bool,
    ) -> None:
        marked = varies(values)
        n_varying = marked.sum(axis=1)
        evident = n_varying > len(_SAMPLE) / 3
        if self.n_cases > _MANY_CASES:
            evident |= n_varying > (~marked & (values[:, 0] != typical[:, None])).sum(axis=1) + 3
        for feature, is_evident, centre in zip(features, evident, typical, strict=True):
            if is_evident:
                self.varying[feature] = self.n_cases
                continue
            if len(cases := cases_varying(data, feature)):
                self.varying[feature] = len(cases)
            elif whole:
                continue
            steady = np.ones(len(data.cases), dtype=bool)
            steady[cases] = False
            self.unusual[feature] = sum(
                int(((data.per_case([feature], sets)[0] != centre) & steady[sets.cases]).sum())
                for sets in data.sets
            )

    def _count_sparse(self, data: ChoiceData) -> None:
        """Count those that may describe cases; the others, even if empty, are attributes."""
        self.varying |= dict.fromkeys(data.layout.sparse, self.n_cases)
        if names := often_repeated(data):
            for name, n_varying, n_unusual in zip(names, *count_varying(data, names), strict=True):
                self.varying[name], self.unusual[name] = int(n_varying), int(n_unusual)
                if not n_varying:
                    del self.varying[name]

    def _find_zeros(
        self, data: ChoiceData, features: list[Name], values: FloatArray, sets: ChoiceSets
    ) -> None:
        if (owners := data.owners) is None:
            return
        if sets.alternative is not None:
            # Most features are nowhere 0 in the sample, or show a value in each of its slots.
            has_value = (values != 0) | ~sets.is_available
            in_slots = (has_value & sets.is_available).any(axis=2).all(axis=1) & sets.aligned
            n_sampled = np.count_nonzero(np.bincount(sets.alternative_of_cell[sets.is_available]))
            nowhere_zero = has_value.all(axis=(1, 2)) & (n_sampled == len(self.offered))
            features = list(compress(features, ~(in_slots | nowhere_zero)))
        for feature in features:
            filled = {label: own != 0 for label, own in data.values_of(feature).items()}
            if (cells := data.on_grid(filled, False)).all():
                continue
            counts = data.count_by_owner(cells if data.kept is None else cells & data.kept)
            if zero := self.offered.intersection(compress(owners.values, counts == 0)):
                self.zero[feature] = zero
