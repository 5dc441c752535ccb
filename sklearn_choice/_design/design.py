"""How a fitted model reads data: its columns and its terms, frozen at fit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_choice._core.batches import Batches, blas_threads_for
from sklearn_choice._core.block import Block
from sklearn_choice._data.long import LongReader
from sklearn_choice._data.observations import Observations
from sklearn_choice._data.spec import NO_METADATA, Metadata, Spec
from sklearn_choice._data.table import Table
from sklearn_choice._data.wide import WideReader
from sklearn_choice._design.encode import Encoder
from sklearn_choice._design.terms import Terms
from sklearn_choice._typing import BoolArray, Data, FloatArray, Name

Reader = LongReader | WideReader


@dataclass(frozen=True)
class ChoiceData:
    """Data that is ready for a fitted model."""

    observations: Observations
    blocks: Batches[Block]
    #: The labels that the blocks number: the model's, then any new ones.
    alternatives: list[Any] | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.observations.shape

    def by_cell(self, function: Callable[[Block], FloatArray], *, unavailable: float) -> FloatArray:
        """Put each block's ``(n_slots, n_cases)`` values in input order; NaN if dropped."""
        cells = np.full(math.prod(self.shape), unavailable)

        def fill(block: Block) -> int:
            block.sets.put(cells, function(block))
            return 0

        if self.blocks.count():
            with blas_threads_for(0):
                self.blocks.sum(fill)
        if self.observations.dropped.cells is not None:
            cells[self.observations.dropped.cells] = np.nan
        return cells.reshape(self.shape)


@dataclass(frozen=True)
class Design:
    """The columns that a model reads and the terms that it makes of them."""

    reader: Reader
    terms: Terms
    #: What `predict` returns.
    classes: NDArray[Any]
    #: The features whose terms were all omitted, such as a rare dummy that was always 0.
    unused: frozenset[Name] = frozenset()

    @property
    def spec(self) -> Spec:
        return self.reader.spec

    def observe(
        self, X: Data, y: Data, metadata: Metadata, *, weighted: bool = False
    ) -> Observations:
        """Read and check new data; weights count where y is given or `weighted` is set."""
        table = Table(X, self.reader.header)
        observations = self.reader.read(table, y, metadata, weighted=weighted).settle()
        self.require_constant(observations)
        return observations

    def require_constant(self, observations: Observations) -> None:
        """Refuse case-specific features that vary within a case."""
        features = [coding.feature for coding in self.terms.per_case]
        observations.require_constant([name for name in features if name not in self.unused])

    def with_omitted(self, omitted: BoolArray) -> "Design":
        """Note which terms the fit omitted."""
        used = set(compress(self.terms.features, ~omitted))
        return replace(self, unused=frozenset(self.reader.features).difference(used))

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
    ) -> ChoiceData:
        """Turn new data into blocks; `keep` them if they will be used more than once."""
        observations = self.observe(X, y, metadata, weighted=weighted)
        encoder = Encoder(observations, self.terms, relative=relative)
        return ChoiceData(
            observations, Batches(encoder.blocks(keep=keep), n_threads), encoder.alternatives
        )

    def uncentred(self) -> "Design":
        """Return the design whose parameters are the user's coefficients."""
        plain: dict[str, Any] = {
            kind: [
                replace(coding, centre=0.0, centres=None) for coding in getattr(self.terms, kind)
            ]
            for kind in ("generic", "per_case", "per_alternative")
        }
        return replace(self, terms=replace(self.terms, **plain))
