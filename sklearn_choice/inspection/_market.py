"""Blocks of cases whose choice sets can grow, shrink, or be averaged into one case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_choice._core.batches import Batches, OnDemand, blas_threads_for
from sklearn_choice._core.block import Block
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.labels import positions_in, refuse_lookalikes
from sklearn_choice._design.design import Encoded
from sklearn_choice._design.editing import require_alternative
from sklearn_choice._evaluate.delta import Delta
from sklearn_choice._typing import FloatArray, IntArray
from sklearn_choice._words import first_few
from sklearn_choice.inspection._block_sums import Sums
from sklearn_choice.inspection._wider_block import WiderBlock


@dataclass(frozen=True)
class Market:
    """The cases over which a result is summed. Blocks are built as they are needed."""

    blocks: Sequence[Block]
    #: What `outcomes` numbers; None if the alternatives have no labels.
    labels: list[Any] | None
    #: How many of the last labels, and of each block's last slots, are added copies.
    n_added: int = 0

    @classmethod
    def of(cls, data: Encoded, origin: FloatArray | None = None) -> "Market":
        """Wrap data, with its generic columns measured from `origin` if that is given."""
        market = cls(data.blocks.items, data.alternatives)
        if origin is None:
            return market
        return market._map(
            lambda block: replace(
                block, generic=block.generic - origin[block.generic_terms, None, None]
            )
        )

    def sum(self, function: Callable[[Block], FloatArray]) -> FloatArray:
        """Add up the function over the blocks."""
        with blas_threads_for(0):
            return Batches(self.blocks).sum(function)

    def outcomes(self, sets: ChoiceSets) -> IntArray:
        """Return the label code of each slot."""
        assert sets.alternative is not None
        if not self.n_added:
            return sets.alternative
        codes = sets.alternative.copy()
        codes.T[..., -self.n_added :] = np.arange(len(self.labels or ()))[-self.n_added :]
        return codes

    def with_copy(self, label: Any, original: Any, source: "Market") -> "Market":
        """Add an alternative that has the terms of `original`, and its values in `source`."""
        labels = self.labels or []
        require_alternative(original, source.labels or [], "X")
        if label in labels:
            raise ValueError(f"add= needs a new label, but {label!r} is an alternative already.")
        refuse_lookalikes([*labels, label], "add=")
        code = labels.index(original)
        if len(source.blocks) != len(self.blocks):
            raise _other_sets_error(original)

        def widened(number: int) -> Block:
            block, copied = self.blocks[number], source.blocks[number]
            if not np.array_equal(block.sets.case_numbers, copied.sets.case_numbers):
                raise _other_sets_error(original)
            return WiderBlock.of(block, copied, code)

        blocks = OnDemand(widened, range(len(self.blocks)))
        return Market(blocks, [*labels, label], self.n_added + 1)

    def without(self, removed: list[Any]) -> "Market":
        """Make some alternatives unavailable."""
        for label in removed:
            require_alternative(label, self.labels or [], "X")
        codes = positions_in(self.labels or [], removed)

        def reduced(block: Block) -> Block:
            sets = block.sets
            gone = np.isin(self.outcomes(sets), codes).reshape(sets.n_slots, -1)
            available = sets.is_available & ~gone
            if not available.any(axis=0).all():
                raise ValueError(
                    f"Removing {first_few(removed)} leaves some cases with no alternative. Leave "
                    "the cases that are offered nothing else out of X, or fit a model with an "
                    "outside option."
                )
            return replace(block, sets=replace(sets, available=available))

        return self._map(reduced)

    def averaged(self, delta: Delta) -> "Market":
        """Make one case, in which each alternative has its means over the cases that offer it."""
        sums = Sums(delta, len(self.labels or ()))

        def totals(block: Block) -> FloatArray:
            sets, outcome = block.sets, self.outcomes(block.sets)
            weight = sets.is_available * sets.weights
            offset = np.where(sets.is_available, 0.0 if sets.offset is None else sets.offset, 0.0)
            counts = [sums.of_cells(values, outcome) for values in (weight, weight * offset)]
            return np.vstack([*counts, sums.of_columns(block, outcome, weight).T])

        total = self.sum(totals)
        offered = np.flatnonzero(total[0])
        means = np.ascontiguousarray((total[1:, offered] / total[0, offered])[:, :, None])
        cells = slice(0, len(offered))
        sets = ChoiceSets(len(offered), 1, slice(0, 1), cells, offered, offset=means[0])
        columns = means[1:]
        return Market([Block(sets, len(columns), columns, np.arange(len(columns)))], self.labels)

    def _map(self, function: Callable[[Block], Block]) -> "Market":
        return replace(self, blocks=OnDemand(function, self.blocks))


def typical_values(data: Encoded) -> FloatArray:
    """Return an origin near the generic columns, so that a large shift costs no digits."""
    block = data.blocks.items[0]
    origin = np.zeros(block.n_terms)
    origin[block.generic_terms] = block.generic[:, block.sets.is_available[:, 0].argmax(), 0]
    return origin


def _other_sets_error(original: Any) -> ValueError:
    return ValueError(
        f"A copy of {original!r} cannot be added while the scenario changes where it or "
        f"{original!r} is available. Use remove=, or make that change in X."
    )
