"""Blocks of cases whose choice sets can grow, shrink, or be averaged into one case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_choice._core.batches import Batches, OnDemand, blas_threads_for
from sklearn_choice._core.block import Block
from sklearn_choice._core.linalg import as_array, side_by_side
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.sparse import SparseDesign, by_term
from sklearn_choice._data.labels import positions_in, refuse_lookalikes, require_alternative
from sklearn_choice._design.design import Encoded
from sklearn_choice._evaluate.delta import Delta, Quantity
from sklearn_choice._typing import FloatArray, IntArray
from sklearn_choice._words import first_few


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

    def sum(self, function: Callable[[Block], Any]) -> Any:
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
            return _with_copied_slot(block, copied, code)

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

    def averaged(self) -> "Market":
        """Make one case, in which each alternative has its means over the cases that offer it."""

        def totals(block: Block) -> FloatArray:
            sets, outcomes = block.sets, Outcomes(self.outcomes(block.sets), len(self.labels or ()))
            weight = sets.is_available * sets.weights
            offset = np.where(sets.is_available, 0.0 if sets.offset is None else sets.offset, 0.0)
            counts = [outcomes.of_cells(values) for values in (weight, weight * offset)]
            return np.vstack([*counts, outcomes.of_columns(block, weight).T])

        total, first = self.sum(totals), self.blocks[0]
        offered = np.flatnonzero(total[0])
        means = np.ascontiguousarray((total[1:, offered] / total[0, offered])[:, :, None])
        cells = slice(0, len(offered))
        sets = ChoiceSets(len(offered), 1, slice(0, 1), cells, offered, offset=means[0])
        if (scale := first.sets.scale) is not None:
            if self.sum(lambda block: np.count_nonzero(block.sets.scale != scale[0])):
                raise ValueError("The levels of scale= have no mean: name that column in by=.")
            sets = replace(sets, scale=scale[:1])
        columns, traits = means[1:], None
        if first.traits is not None:
            traits = self.sum(lambda block: np.asarray(block.traits) @ block.sets.weights)[:, None]
            traits = traits / self.sum(lambda block: block.sets.total_weight)
        block = Block(sets, len(columns), columns, np.arange(len(columns)), traits=traits)
        return Market([block], self.labels)

    def _map(self, function: Callable[[Block], Block]) -> "Market":
        return replace(self, blocks=OnDemand(function, self.blocks))


def probability_sums(
    market: Market,
    delta: Delta,
    weigh: Callable[[ChoiceSets], tuple[Outcomes, FloatArray, Any]],
    *,
    log: bool = False,
) -> tuple[Quantity, FloatArray]:
    """Sum the probabilities of each outcome, and count the cells that offer it.

    `weigh` gives each cell's outcome, and each case's weight in the sums and in the counts.
    """
    family, params = delta.results.family, delta.results.params

    def totals(block: Block) -> Any:
        available, (outcomes, weight, counted) = block.sets.is_available, weigh(block.sets)
        size = values = (available if log else family.proba(block, params)) * weight
        if log:
            values = size * np.where(available, family.log_proba(block, params), 0.0)
        sums = np.column_stack([outcomes.of_cells(available * counted), outcomes.of_cells(values)])
        if not delta.has_errors:
            return sums
        return side_by_side(sums, family.log_proba_gradient(block, params, size, outcomes))

    total = market.sum(totals)
    offered, sums = as_array(total[:, :2]).T
    return delta.quantity(sums, total[:, 2:]), offered


def origin_of(data: Encoded) -> FloatArray:
    """Return an origin near the generic columns, so that a large shift costs no digits."""
    block = data.blocks.items[0]
    origin = np.zeros(block.n_terms)
    origin[block.generic_terms] = block.generic[:, block.sets.is_available[:, 0].argmax(), 0]
    return origin


def _with_copied_slot(block: Block, source: Block, code: int) -> Block:
    """Add the alternative `code` as `source`, a block of the same cases, has it."""
    sets, copied = block.sets, source.sets
    is_copied = copied.is_available & (copied.alternative_of_cell == code)
    slot, case = is_copied.argmax(axis=0), np.arange(sets.n_cases)

    def joined(values: Any, last: Any) -> Any:
        return np.concatenate([values, np.broadcast_to(last, (1, *values.shape[1:]))])

    wider = replace(
        sets,
        n_slots=sets.n_slots + 1,
        alternative=joined(sets.alternative, code),
        available=joined(sets.is_available, is_copied.any(axis=0)),
        offset=None if copied.offset is None else joined(sets.offset, copied.offset[slot, case]),
    )
    generic = np.concatenate([block.generic, source.generic[:, None, slot, case]], axis=1)
    cells = sparse.vstack([_sparse_columns(block), _sparse_columns(source)], format="csr")
    n_own = sets.n_cases * sets.n_slots
    rows = np.column_stack(
        [np.arange(n_own).reshape(-1, sets.n_slots), n_own + case * copied.n_slots + slot]
    )
    whole = SparseDesign(cells[rows.ravel()], np.arange(block.n_terms), wider.n_slots)
    rest = whole.renumbered(np.where(np.isin(whole.terms, block.generic_terms), -1, whole.terms))
    return replace(block, sets=wider, generic=generic, specific=None, sparse=rest)


def _sparse_columns(block: Block) -> Any:
    """Return all but the generic columns as one matrix, with a row per cell."""
    nothing = sparse.csr_array((block.sets.n_cases * block.sets.n_slots, block.n_terms))
    parts = [design.as_sparse() for design in block.designs]
    return sum((by_term(part.matrix, part.terms, block.n_terms) for part in parts), nothing)


def _other_sets_error(original: Any) -> ValueError:
    return ValueError(
        f"A copy of {original!r} cannot be added while the scenario changes where it or "
        f"{original!r} is available. Use remove=, or make that change in X."
    )
