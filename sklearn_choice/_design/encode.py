"""From checked data and terms to blocks."""

import math
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise

import numpy as np

from sklearn_choice._core.batches import OnDemand
from sklearn_choice._core.block import Block, cases_per_block
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.sparse import SparseDesign
from sklearn_choice._core.specific import specific_design
from sklearn_choice._design.derived import FeatureValues
from sklearn_choice._design.sparse import set_sparse_aside
from sklearn_choice._design.terms import Coding, Terms
from sklearn_choice._typing import FloatArray

_KEPT_OF_SINGLE = 0.65
_MOST_EXPANDED = 2**24
_NEIGHBOURS = 64
_CACHED_ROWS = 3_000_000


class Encoder:
    """Builds the blocks of some choice sets.

    Parameters
    ----------
    values : FeatureValues
    buckets : list of ChoiceSets
        The data's sets, with the alternatives numbered as the model's are.
    n_labels : int
        How many are numbered, new ones included.
    terms : Terms
    traits : list of Coding
    relative : bool
        Subtract one slot's generic values from the whole case. That changes no
        probability and keeps every digit of a shifted column, but it moves the utilities.
    expandable : bool
        Keep the blocks so small that even their sparse columns can be made dense.
    """

    def __init__(
        self,
        values: FeatureValues,
        buckets: list[ChoiceSets],
        n_labels: int,
        terms: Terms,
        traits: list[Coding],
        *,
        relative: bool,
        expandable: bool,
    ) -> None:
        self._values, self._data = values, values.data
        self._terms, self._traits, self._relative = terms, traits, relative
        # Alternatives that are new have no terms of their own.
        n_known, width = terms.specific_terms.shape
        no_terms = np.full((max(n_labels - n_known, 0), width), -1)
        own = np.vstack([terms.specific_terms, no_terms])
        self._generic_terms, shared = set_sparse_aside(values, terms.generic, terms.generic_terms)
        slopes, specific = set_sparse_aside(
            values, [*terms.per_case, *terms.per_alternative], own[:, terms.n_ones :]
        )
        self._specific_terms = np.hstack([own[:, : terms.n_ones], slopes])
        self._sparse = [*shared, *specific]
        generic, self._per_case, varying = (
            [coding for coding in codings if not coding.is_sparse]
            for codings in (terms.generic, terms.per_case, terms.per_alternative)
        )
        self._n_generic = len(self._generic_terms)
        self._n_varying = sum(coding.width for coding in varying)
        self._n_per_case = self._specific_terms.shape[1] - self._n_varying
        self._by_cell = [*generic, *varying]
        self._first_column = [0, *accumulate(coding.width for coding in self._by_cell)]
        widths = [self._values_per_case(sets) for sets in buckets]
        n_values = sum(width * sets.n_cases for width, sets in zip(widths, buckets, strict=True))
        self._parts: list[ChoiceSets] = []
        for width, sets in zip(widths, buckets, strict=True):
            n_cases = cases_per_block(width, len(terms), n_values)
            if expandable and terms:
                n_expanded = max(_MOST_EXPANDED // len(terms), 4 * len(terms))
                n_cases = min(n_cases, n_expanded // sets.n_slots)
            self._parts += sets.split(n_cases)

    def blocks(self, *, keep: bool) -> Sequence[Block]:
        """Return the blocks: built once if they are to be kept, else at each use."""
        columns, parts = self._data.columns, self._parts
        gathered = columns.matrix is None and any(map(_is_scattered, parts))
        if not (keep or gathered):
            return OnDemand(self._block, parts)
        if columns.single_precision and not gathered:
            # Blocks are twice the size of such columns, so some are built anew at each use.
            n_kept = math.ceil(_KEPT_OF_SINGLE * len(parts))
            kept = map(self._block, parts[:n_kept], self._spaces(parts[:n_kept]))
            return OnDemand(self._block_or_itself, [*kept, *parts[n_kept:]])
        spaces = self._spaces(parts)
        if not gathered:
            return list(map(self._block, parts, spaces))
        self._gather(list(zip(parts, spaces, strict=True)))
        return list(map(self._assemble, parts, spaces))

    def _spaces(self, parts: list[ChoiceSets]) -> list[FloatArray]:
        # One large allocation gets huge pages, which are far quicker to fill.
        edges = [0, *accumulate(map(self._n_values, parts))]
        whole = np.empty(edges[-1])
        return [whole[start:stop] for start, stop in pairwise(edges)]

    def _block_or_itself(self, part: Block | ChoiceSets) -> Block:
        return part if isinstance(part, Block) else self._block(part)

    def _gather(self, parts: list[tuple[ChoiceSets, FloatArray]]) -> None:
        """Fill the blocks column by column, as scattered reads are quick only from cache."""
        data = self._data
        parts.sort(key=lambda part: part[0].case_numbers[0])
        for first in range(0, len(parts), _NEIGHBOURS):
            neighbours = parts[first : first + _NEIGHBOURS]
            ends = np.concatenate([np.asarray(data.first_rows(sets)) for sets, _ in neighbours])
            rows = slice(ends.min(), ends.max() + 1)
            stop = 0
            for feature, run in groupby(self._by_cell, lambda coding: coding.feature):
                start, stop = stop, stop + len(list(run))
                for name in self._values.inputs.get(feature, [feature]):
                    if rows.stop - rows.start < _CACHED_ROWS:
                        # Reading the rows in order is what loads them.
                        for column in data.layout.columns_of(name).values():
                            data.columns.take([column], rows)[0].max()
                for sets, space in neighbours:
                    self._fill_cells(sets, space, start, stop)

    def _values_per_case(self, sets: ChoiceSets) -> int:
        # Each pass also needs a few arrays with one value per cell.
        return self._n_values(sets) // sets.n_cases + 2 * sets.n_slots

    def _n_values(self, sets: ChoiceSets) -> int:
        return (
            (self._n_generic + self._n_varying) * sets.n_slots + self._n_per_case
        ) * sets.n_cases

    def _block(self, sets: ChoiceSets, space: FloatArray | None = None) -> Block:
        space = np.empty(self._n_values(sets)) if space is None else space
        self._fill_cells(sets, space, 0, len(self._by_cell))
        return self._assemble(sets, space)

    def _cell_columns(self, sets: ChoiceSets, space: FloatArray) -> FloatArray:
        n_columns = self._n_generic + self._n_varying
        return space[: n_columns * sets.n_slots * sets.n_cases].reshape(n_columns, *sets.shape)

    def _fill_cells(self, sets: ChoiceSets, space: FloatArray, start: int, stop: int) -> None:
        """Write the columns of some of the features that have a value per cell."""
        codings = self._by_cell[start:stop]
        columns, first = self._cell_columns(sets, space), self._first_column[start]
        self._fill(columns[first:], codings, sets, per_case=False)
        generic = columns[first : min(self._first_column[stop], self._n_generic)]
        if self._relative and len(generic):
            generic -= self._reference(sets, generic)[:, None]

    def _reference(self, sets: ChoiceSets, generic: FloatArray) -> FloatArray:
        """Return the values of the chosen slot, or else of the first available one.

        Relative to the chosen slot, derivatives stay exact as its probability nears one.
        """
        if sets.chosen is not None:
            return sets.in_slot(generic)
        if sets.available is None or sets.available[0].all():
            return generic[:, 0].copy()
        return generic[:, sets.available.argmax(axis=0), np.arange(sets.n_cases)]

    def _assemble(self, sets: ChoiceSets, space: FloatArray) -> Block:
        terms, by_cell = self._terms, self._cell_columns(sets, space)
        generic, varying = by_cell[: self._n_generic], by_cell[self._n_generic :]
        specific = traits = None
        if self._specific_terms.size:
            per_case = space[by_cell.size :].reshape(self._n_per_case, sets.n_cases)
            per_case[: terms.n_ones] = 1.0
            self._fill(per_case[terms.n_ones :], self._per_case, sets, per_case=True)
            specific = specific_design(
                sets, self._specific_terms, per_case, varying if len(varying) else None
            )
        if self._traits:
            traits = np.empty((sum(coding.width for coding in self._traits), sets.n_cases))
            self._fill(traits, self._traits, sets, per_case=True)
        designs = [part.design(self._values, sets) for part in self._sparse]
        sparse = SparseDesign.joined(designs) if designs else None
        block = Block(sets, len(terms), generic, self._generic_terms, specific, sparse, traits)
        return block if sets.sign is None else block.scaled(sets.sign)

    def _fill(
        self, columns: FloatArray, codings: list[Coding], sets: ChoiceSets, *, per_case: bool
    ) -> None:
        start, features = 0, self._values.of(codings, sets, per_case=per_case)
        for coding, values in zip(codings, features, strict=True):
            stop = start + coding.width
            if coding.void:
                columns[start:stop] = 0.0
            elif coding.levels is not None:
                columns[start:stop] = np.equal.outer(np.arange(1, len(coding.levels)), values)
            elif coding.centre:
                np.subtract(values, coding.centre, out=columns[start], dtype=float)
            else:
                columns[start] = values
                if coding.centres is not None:
                    columns[start, : len(coding.centres)] -= coding.centres[:, None]
            start = stop


def _is_scattered(sets: ChoiceSets) -> bool:
    """Tell whether the cells lie far apart among those of other cases."""
    cells = sets.cells
    return not isinstance(cells, slice) and int(np.ptp(cells)) > 2 * cells.size
