"""From observations and terms to the engine's blocks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_choice._core.batches import OnDemand
from sklearn_choice._core.block import Block, cases_per_block
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.specific import specific_design
from sklearn_choice._data.labels import NO_LEVEL, in_order, positions_in, unseen_error
from sklearn_choice._data.observations import Observations
from sklearn_choice._design.terms import Coding, Terms
from sklearn_choice._typing import FloatArray

_NEIGHBOURS = 64
_CACHED_ROWS = 3_000_000


class Encoder:
    """Builds blocks whose alternatives and levels are numbered as the model's are.

    Parameters
    ----------
    observations : Observations
    terms : Terms
    relative : bool, default=True
        Subtract one slot's generic values from the whole case. That changes no
        probability and keeps every digit of a shifted column, but it moves the utilities.
    alternatives : list, optional
        The model's alternatives followed by new ones, where several parts of the data
        must number those alike.
    """

    def __init__(
        self,
        observations: Observations,
        terms: Terms,
        *,
        relative: bool = True,
        alternatives: list[Any] | None = None,
    ) -> None:
        self._observations, self._terms, self._relative = observations, terms, relative
        self._n_generic = len(terms.generic_terms)
        self._n_varying = sum(coding.width for coding in terms.per_alternative)
        self._n_per_case = terms.specific_terms.shape[1] - self._n_varying
        self._by_cell = [*terms.generic, *terms.per_alternative]
        self._first_column = [0, *accumulate(coding.width for coding in self._by_cell)]
        self._renumber_levels()
        self.alternatives, self.buckets = self._renumber_alternatives(
            alternatives or terms.alternatives or []
        )
        n_new = max(len(self.alternatives or ()) - len(terms.specific_terms), 0)
        self._specific_terms = np.vstack(
            [terms.specific_terms, np.full((n_new, terms.specific_terms.shape[1]), -1)]
        )
        widths = [self._values_per_case(sets) for sets in self.buckets]
        n_values = sum(
            width * sets.n_cases for width, sets in zip(widths, self.buckets, strict=True)
        )
        self.sets = [
            part
            for width, sets in zip(widths, self.buckets, strict=True)
            for part in sets.split(cases_per_block(width, len(terms), n_values))
        ]

    def blocks(self, *, keep: bool) -> Sequence[Block]:
        """Return the blocks: built once if they are to be kept, else at each use."""
        columns = self._observations.columns
        gathered = columns.in_frame and not all(isinstance(sets.cells, slice) for sets in self.sets)
        if columns.sparse or not (keep or gathered):
            return OnDemand(self._block, self.sets)
        # One large allocation gets huge pages, which are far quicker to fill.
        sizes = [self._n_values(sets) for sets in self.sets]
        spaces = np.split(np.empty(sum(sizes)), np.cumsum(sizes)[:-1])
        if not gathered:
            return list(map(self._block, self.sets, spaces))
        self._gather(list(zip(self.sets, spaces, strict=True)))
        return list(map(self._assemble, self.sets, spaces))

    def _gather(self, parts: list[tuple[ChoiceSets, FloatArray]]) -> None:
        """Fill the blocks column by column, as scattered reads are quick only from cache."""
        parts.sort(key=lambda part: part[0].case_numbers[0])
        for first in range(0, len(parts), _NEIGHBOURS):
            neighbours = parts[first : first + _NEIGHBOURS]
            rows = self._observations.rows_around([sets for sets, _ in neighbours])
            for number, coding in enumerate(self._by_cell):
                if rows is not None and rows.stop - rows.start < _CACHED_ROWS:
                    # Reading the rows in order is what loads them.
                    self._observations.columns.take([coding.feature], rows)[0].max()
                for sets, space in neighbours:
                    self._fill_cells(sets, space, number, number + 1)

    def _values_per_case(self, sets: ChoiceSets) -> int:
        # Each pass also needs a few arrays with one value per cell.
        return self._n_values(sets) // sets.n_cases + 2 * sets.n_slots

    def _n_values(self, sets: ChoiceSets) -> int:
        return (
            (self._n_generic + self._n_varying) * sets.n_slots + self._n_per_case
        ) * sets.n_cases

    def _renumber_levels(self) -> None:
        observations = self._observations
        for coding in self._terms.codings:
            for column in observations.sources[coding.feature] if coding.levels is not None else ():
                labels = observations.columns.labels[column].among(observations.rows_in_use(column))
                places = positions_in(coding.levels or [], labels.values)
                places[[level == NO_LEVEL for level in labels.values]] = 0
                if (places < 0).any():
                    unseen = [labels.values[code] for code in np.flatnonzero(places < 0)]
                    raise unseen_error(unseen, "level", repr(column), coding.levels or [])
                observations.columns.recode(column, np.append(places, 0)[labels.codes])

    def _renumber_alternatives(
        self, numbered: list[Any]
    ) -> tuple[list[Any] | None, list[ChoiceSets]]:
        """Number the model's alternatives first, then any new ones."""
        observations, known = self._observations, self._terms.alternatives or []
        has_own_terms = self._terms.specific_terms.size > 0
        if observations.labels is None:
            if has_own_terms:
                raise ValueError(
                    "The model has terms per alternative, so it needs their labels: pass "
                    "alternatives= as at fit, or name their column with alternative=."
                )
            return None, observations.sets
        new = in_order(set(observations.labels).difference(known))
        need_terms = new and has_own_terms and observations.spec.layout == "long"
        if need_terms and (unseen := in_order(set(new).intersection(observations.rival_labels()))):
            where = repr(observations.spec.alternative or "alternatives")
            raise unseen_error(unseen, "alternative", where, known)
        numbered = list(dict.fromkeys([*numbered, *new]))
        places = positions_in(numbered, observations.labels)
        if (places == np.arange(len(places))).all():
            return numbered, observations.sets
        return numbered, [
            replace(sets, alternative=places[sets.alternative]) for sets in observations.sets
        ]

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
        features = self._observations.varying([coding.feature for coding in codings], sets)
        _fill(self._cell_columns(sets, space)[self._first_column[start] :], codings, features)

    def _assemble(self, sets: ChoiceSets, space: FloatArray) -> Block:
        terms, observations, by_cell = (
            self._terms,
            self._observations,
            self._cell_columns(sets, space),
        )
        generic, varying = by_cell[: self._n_generic], by_cell[self._n_generic :]
        if self._relative and self._n_generic:
            generic -= _reference(sets, generic)[:, None]
        if not self._specific_terms.size:
            return Block(sets, len(terms), generic, terms.generic_terms)

        per_case = space[by_cell.size :].reshape(self._n_per_case, sets.n_cases)
        n_ones = min(terms.n_constants, 1)
        per_case[:n_ones] = 1.0
        _fill(
            per_case[n_ones:],
            terms.per_case,
            observations.per_case([c.feature for c in terms.per_case], sets),
        )
        specific = specific_design(
            sets, self._specific_terms, per_case, varying if len(varying) else None
        )
        return Block(sets, len(terms), generic, terms.generic_terms, specific)


def _fill(columns: FloatArray, codings: list[Coding], features: list[NDArray[Any]]) -> None:
    start = 0
    for coding, values in zip(codings, features, strict=True):
        if coding.void:
            columns[start : start + coding.width] = 0.0
        elif coding.levels is not None:
            columns[start : start + coding.width] = np.equal.outer(
                np.arange(1, coding.width + 1), values
            )
        elif coding.centre:
            np.subtract(values, coding.centre, out=columns[start], dtype=float)
        else:
            columns[start] = values
            if coding.centres is not None:
                columns[start, : len(coding.centres)] -= coding.centres[:, None]
        start += coding.width


def _reference(sets: ChoiceSets, generic: FloatArray) -> FloatArray:
    """Return the values of the chosen slot, or else of the first available one.

    Relative to the chosen slot, derivatives stay exact as its probability nears one.
    """
    if sets.chosen is not None:
        return sets.at_chosen(generic)
    if sets.available is None:
        return generic[:, 0].copy()
    return generic[:, sets.available.argmax(axis=0), np.arange(sets.n_cases)]
