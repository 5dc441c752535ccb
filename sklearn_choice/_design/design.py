"""How a fitted model reads data: its columns and its terms, frozen at fit."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np

from sklearn_choice._core.batches import Batches, blas_threads_for
from sklearn_choice._core.block import Block
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.counts import Counts
from sklearn_choice._data.labels import in_order, positions_in, require_seen
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.persons import find_persons
from sklearn_choice._data.problems import CONSTANT_ADVICE, SHUFFLED_ADVICE
from sklearn_choice._data.read import read_choices
from sklearn_choice._data.spec import NO_METADATA, Metadata, Spec
from sklearn_choice._data.stages import in_stages
from sklearn_choice._data.varying import require_constant
from sklearn_choice._design.derived import Derivation, FeatureValues, Reference
from sklearn_choice._design.encode import Encoder
from sklearn_choice._design.terms import Coding, Terms
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, Data, FloatArray, Name
from sklearn_choice._words import feature_name

_FEW_CELLS = 1000
_VARIES_AT_FIT = (
    f"{CONSTANT_ADVICE} If it may vary, list it in alternative_specific=, or leave it out of "
    "case_specific=."
)
_VARIES_LATER = f"It had one value per case at fit. {SHUFFLED_ADVICE}"


@saved("design")
@dataclass(frozen=True)
class Design:
    """The columns that a model reads, the terms that it makes of them, and what it was fit to."""

    layout: Layout
    terms: Terms
    counts: Counts
    #: The columns of ``Block.traits``.
    traits: list[Coding] = field(default_factory=list)
    #: The levels that ``ChoiceSets.scale`` numbers.
    scale_levels: list[Any] | None = None
    #: The features whose terms were all omitted, such as a rare dummy that was always 0.
    unused: frozenset[Name] = frozenset()
    #: What makes further features out of those of the layout.
    derivation: Derivation | None = None
    #: The ids of the persons that ``ChoiceSets.known`` numbers.
    persons: list[Any] | None = None

    @property
    def spec(self) -> Spec:
        return self.layout.spec

    @property
    def n_cases(self) -> float:
        """The number of training cases, in which a frequency weight counts as so many."""
        return self.counts.total_weight if self.spec.frequency_weights else self.counts.n_cases

    @property
    def unit_weight(self) -> float:
        """The weight that counts as one case: the mean of sampling weights, and else 1."""
        return self.counts.total_weight / self.n_cases

    @property
    def trait_names(self) -> list[str]:
        """The names of the rows of ``Block.traits``."""
        return [name for coding in self.traits for name in coding.names]

    @property
    def case_level(self) -> list[Name]:
        """The features and traits that describe a whole case."""
        codings = [c for c in [*self.terms.per_case, *self.traits] if c.derived is None]
        inputs = self.derivation.of_case if self.derivation else []
        return list(dict.fromkeys([*(name for c in codings for name in c.features), *inputs]))

    def inputs_of(self, feature: Name) -> list[Name]:
        """List the features of the layout that are behind the feature of a term."""
        return self.derivation.inputs.get(feature, [feature]) if self.derivation else [feature]

    def terms_of(self, feature: Name) -> list[int]:
        """Find all the terms that a feature of the layout feeds."""
        return [k for k, own in enumerate(self.terms.features) if feature in self.inputs_of(own)]

    def is_plain(self, feature: Name) -> bool:
        """Tell whether a feature of the layout feeds only terms of its own, as it is."""
        inputs = self.derivation.inputs.values() if self.derivation else ()
        return not any(feature in own for own in inputs)

    @property
    def references(self) -> list[Reference]:
        """The levels that have no term."""
        coded = {c.feature: c.levels for c in [*self.terms.codings, *self.traits] if c.levels}
        own = [Reference(feature_name(name), levels[0]) for name, levels in coded.items()]
        derived = self.derivation.references() if self.derivation else []
        return list({found.column: found for found in own + derived}.values())

    def with_omitted(self, omitted: BoolArray) -> "Design":
        """Note which terms the fit omitted."""
        if not omitted.any() and all(coding.width for coding in self.terms.codings):
            return self
        used = {
            name for own in compress(self.terms.features, ~omitted) for name in self.inputs_of(own)
        }
        return replace(self, unused=frozenset(self.layout.features).difference(used))

    def uncentred(self) -> "Design":
        """Return the design whose parameters are the user's coefficients."""
        return replace(self, terms=self.terms.uncentred(set(self.terms.features)))

    def read(
        self,
        X: Data,
        y: Data = None,
        metadata: Metadata = NO_METADATA,
        *,
        weighted: bool = False,
        keep: bool = False,
        relative: bool = True,
        n_threads: int = 1,
    ) -> "Encoded":
        """Turn new data into blocks: `observe`, then `encode`."""
        data = self.observe(X, y, metadata, weighted=weighted)
        return self.encode(data, keep=keep, relative=relative, n_threads=n_threads)

    def observe(
        self, X: Data, y: Data, metadata: Metadata, *, weighted: bool = False
    ) -> ChoiceData:
        """Read and check new data; weights count where y is given or `weighted` is set."""
        data = read_choices(self.layout, X, y, metadata, weighted=weighted)
        self.require_constant(data, fitting=False)
        return data

    def require_constant(self, data: ChoiceData, *, fitting: bool) -> None:
        """Refuse case-specific features and traits that vary within a case."""
        if fitting:
            # The others are case-specific because they do not vary.
            listed = set(chain(*map(self.inputs_of, self.spec.listed_case_specific)))
            features, advice = [*filter(listed.__contains__, self.layout.features)], _VARIES_AT_FIT
        else:
            features, advice = self._constant_at_fit, _VARIES_LATER
        require_constant(data, features, "case-specific column", advice)
        require_constant(data, [c.feature for c in self.traits], "trait", CONSTANT_ADVICE)

    def encode(
        self,
        data: ChoiceData,
        *,
        keep: bool = False,
        relative: bool = True,
        expandable: bool = True,
        n_threads: int = 1,
        alternatives: list[Any] | None = None,
    ) -> "Encoded":
        """Build the blocks of checked data.

        Parameters
        ----------
        data : ChoiceData
        keep : bool, default=False
            Build them once, because they will be used more than once.
        relative, expandable : bool, default=True
            See `Encoder`.
        n_threads : int, default=1
        alternatives : list, optional
            The model's alternatives followed by new ones, where several parts of the data
            must number those alike.
        """
        alternatives, buckets = self._numbered(data, alternatives or self.terms.alternatives or [])
        if self.scale_levels is not None:
            where = repr(self.spec.scale)
            require_seen(data.scale_levels().present, self.scale_levels, "level", where)
            codes = positions_in(self.scale_levels, data.keys["scale"].ids.tolist())
            buckets = [replace(sets, scale=codes[sets.scale]) for sets in buckets]
        if self.persons is not None:
            known = find_persons(data, self.persons)
            buckets = [replace(sets, known=known[sets.panel]) for sets in buckets]
        buckets = in_stages(data, buckets)
        n_labels = len(alternatives or ())
        values = FeatureValues(data, [*self.terms.codings, *self.traits], self.derivation)
        encoder = Encoder(
            values,
            buckets,
            n_labels,
            self.terms,
            self.traits,
            relative=relative,
            expandable=expandable,
        )
        blocks = Batches(encoder.blocks(keep=keep), n_threads)
        return Encoded(self, blocks, alternatives, data, buckets=buckets)

    @cached_property
    def _constant_at_fit(self) -> list[Name]:
        """The features in use that are read once per case, though their rows could differ."""
        own = [name for coding in self.terms.per_case for name in coding.features]
        names = chain(*map(self.inputs_of, own), self.derivation.of_case if self.derivation else ())
        varying = filter(self.layout.may_vary, dict.fromkeys(names))
        return [name for name in varying if name not in self.unused]

    def _numbered(
        self, data: ChoiceData, numbered: list[Any]
    ) -> tuple[list[Any] | None, list[ChoiceSets]]:
        """Number the model's alternatives first, then any new ones."""
        known, has_own_terms = self.terms.alternatives or [], self.terms.specific_terms.size > 0
        if data.labels is None:
            if has_own_terms:
                raise ValueError(
                    "The model has terms per alternative, so it needs their labels: pass "
                    "alternatives= as at fit, or name their column with alternative=."
                )
            return None, data.sets
        new = in_order(set(data.labels).difference(known))
        if new and has_own_terms and not self.layout.unknown(data.labels):
            assert data.alternatives is not None
            # A label that meets no other in any case needs no terms.
            rivals = compress(data.alternatives.values, data.count_by_owner(data.contested))
            data.require_seen(rivals, known, "alternative", repr(self.layout.source_of_labels))
        numbered = list(dict.fromkeys([*numbered, *new]))
        places = positions_in(numbered, data.labels)
        if (places == np.arange(len(places))).all():
            return numbered, data.sets
        return numbered, [replace(sets, alternative=places[sets.alternative]) for sets in data.sets]


@dataclass(frozen=True)
class Encoded:
    """Blocks for a likelihood, with the data that they were made of."""

    design: Design
    blocks: Batches[Block]
    #: The labels that the blocks number: the model's, then any new ones.
    alternatives: list[Any] | None
    #: None where the rows lie on Dask's workers.
    local: ChoiceData | None = None
    #: For training data: one more than the highest code in ``sets.cluster``.
    n_cluster_codes: int = 0
    #: For training data: what the user should hear about it.
    warnings: tuple[Warning, ...] = ()
    #: The blocks' choice sets before they were cut to size, where those are at hand.
    buckets: list[ChoiceSets] | None = None
    #: For training data on Dask's workers: its rows, which each use reads anew.
    partitions: Batches[ChoiceData] | None = None

    @cached_property
    def sets(self) -> Batches[ChoiceSets]:
        """The choice sets without their columns."""
        if self.buckets is None:
            return self.blocks.map(lambda block: block.sets)
        return Batches(self.buckets)

    @property
    def choices(self) -> ChoiceData:
        if self.local is None:
            raise TypeError("This needs all rows in one process: pass pandas data, not Dask.")
        return self.local

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a prediction with one value per cell; empty for Dask's rows."""
        return () if self.local is None else self.local.shape

    @cached_property
    def unknown(self) -> list[Any]:
        """The last `alternatives`, if y holds labels that the model has no class for."""
        return self.design.layout.unknown(self.alternatives)

    def by_cell(self, function: Callable[[Block], FloatArray], *, unavailable: float) -> FloatArray:
        """Put each block's ``(n_slots, n_cases)`` values in input order; NaN if dropped."""
        cells = np.full(self.choices.shape, unavailable)

        def fill(block: Block) -> int:
            block.sets.put(cells.ravel(), function(block))
            return 0

        if self.blocks.count():
            # BLAS uses no threads on a few cells, and setting the limit would take as long.
            with blas_threads_for(0) if cells.size > _FEW_CELLS else nullcontext():
                self.blocks.sum(fill)
        if self.choices.lost is not None:
            cells[self.choices.lost] = np.nan
        return cells
