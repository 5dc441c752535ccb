"""Checked choice sets of either layout, before any term is known."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.columns import Columns, Levels
from sklearn_choice._data.keys import Key
from sklearn_choice._data.labels import NO_LEVEL, Labels, positions_in, require_seen, tally
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.problems import DROP_ADVICE, Problem
from sklearn_choice._data.spec import Spec
from sklearn_choice._data.table import Table
from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Name

_ROUNDING = 4 * np.finfo(float).eps


@dataclass(eq=False, kw_only=True)
class ChoiceData:
    """The rows of X and y as choice sets, with their faults.

    Arrays over cells have the shape `grid`, and flattened they follow ``sets.cells``.
    """

    # What the layout finds.

    layout: Layout
    table: Table
    #: The case of each row.
    cases: Key
    #: The shape of a prediction with one value per cell.
    shape: tuple[int, ...]
    #: The label of each cell, as codes that broadcast to `grid`; None if there are no labels.
    alternatives: Labels | None
    #: Whether the cells come case by case, with the same labels in the same order.
    regular: bool
    #: The numbers of the cells that y marks, in order; None without y.
    chosen: IntArray | None = None
    #: Their ranks, counts, or 1 and -1 for the best and the worst; None if all are just chosen.
    marks: NDArray[Any] | None = None
    #: The cells whose y is missing, as an array that broadcasts to `grid`; None if none is.
    undecided: BoolArray | None = None
    #: The label that each row chose, if that is no alternative.
    misspelt: Labels | None = None
    #: The rows of an outside option without a label.
    outside: BoolArray | None = None

    # What the checks find.

    columns: Columns = field(init=False)
    problems: list[Problem] = field(default_factory=list)
    #: The cells that matter: available, and of a case with weight. None for all.
    live: BoolArray | None = None
    #: The rows that hold nothing at all.
    empty: BoolArray | None = None
    offset: FloatArray | None = None
    #: The clusters, persons and scale levels that `sets` numbers, by role.
    keys: dict[str, Key] = field(default_factory=dict)
    #: Each case's weight and its numbers in `keys`, by role.
    case_values: dict[str, NDArray[Any]] = field(default_factory=dict)

    # What remains once the problems are settled.

    #: The live cells that `on_invalid` leaves; None for all.
    kept: BoolArray | None = None
    #: The rows that get no prediction.
    lost: BoolArray | None = None
    #: The number of cases, or cells, dropped by ``(unit, reason)``; each under its first reason.
    dropped: dict[tuple[str, str], int] = field(default_factory=dict)
    #: How many cases were set aside for having one alternative.
    n_single: int = 0
    sets: list[ChoiceSets] = field(default_factory=list)
    #: The alternatives that `sets` numbers; None if they have no labels.
    labels: list[Any] | None = None

    @property
    def spec(self) -> Spec:
        return self.layout.spec

    @property
    def ids(self) -> pd.Index:
        """The id of every case that was read, valid or not."""
        return self.cases.ids

    @property
    def grid(self) -> tuple[int, int]:
        """The number of rows, and of cells in each."""
        return self.shape[0], self.shape[1] if len(self.shape) > 1 else 1

    @cached_property
    def is_chosen(self) -> BoolArray:
        marked = np.zeros(self.grid, dtype=bool)
        marked.ravel()[self.chosen] = True
        return marked

    @cached_property
    def marked(self) -> FloatArray:
        """Each cell's mark, or 0."""
        marks = np.zeros(self.grid)
        marks.ravel()[self.chosen] = 1.0 if self.marks is None else self.marks
        return marks

    @cached_property
    def owners(self) -> Labels | None:
        """The cells' labels; without any, those of the outside option and of no other."""
        if self.outside is None:
            return self.alternatives
        return Labels(self.outside[:, None].astype(np.intp) - 1, [self.layout.outside_name])

    @cached_property
    def contested(self) -> BoolArray | None:
        """The kept cells, but for those that are alone in their case; None for all."""
        if self.n_single or all(sets.sizes.min() > 1 for sets in self.sets):
            return self.kept
        return self.among(self.kept, self.cases.rows_of(self.sizes(self.kept) > 1))

    @property
    def offered(self) -> BoolArray:
        """The live cells of the rows that belong to a case."""
        return self.among(self.live, self.cases.codes >= 0)

    def per_cell(self, features: list[Name], sets: ChoiceSets) -> list[NDArray[Any]]:
        """Return each feature as ``(n_slots, n_cases)``, finite also where unavailable."""
        return self.layout.gather(self, features, sets)

    def per_case(self, features: list[Name], sets: ChoiceSets) -> list[NDArray[Any]]:
        """Return each feature as ``(n_cases,)``."""
        return self.columns.take(features, self.layout.first_rows(sets))

    def rows_of_cells(self, sets: ChoiceSets) -> IntArray:
        """Return the row of X that holds each cell, as ``(n_slots, n_cases)``."""
        rows = np.arange(self.grid[0])
        if self.grid[1] == 1:
            return sets.take(rows)
        return np.broadcast_to(rows[self.layout.first_rows(sets)], sets.shape)

    def often_repeated(self) -> list[Name]:
        """List the sparse features whose entries mostly recur in another row of their case.

        Only these can describe cases. Finding them is much quicker than `count_varying`.
        """
        names = self.layout.sparse
        matrix, excess = self.columns.take_sparse(names), np.zeros(len(names))
        for sets in self.sets:
            first, last = (matrix[rows] for rows in self.rows_of_cells(sets)[[0, -1]])
            both = first.multiply(last)
            excess += 2 * np.bincount(both.indices, minlength=len(names))
            excess -= np.bincount(first.indices[first.data != 0], minlength=len(names))
        return [names[place] for place in np.flatnonzero(excess > 0)]

    def count_varying(self, sparse_features: list[Name]) -> tuple[IntArray, IntArray]:
        """Count the cases in which each feature varies, and those in which it is one non-zero."""
        matrix = self.columns.take_sparse(sparse_features)
        counts = np.zeros((2, len(sparse_features)), dtype=np.intp)
        for sets in self.sets:
            first, *others = (matrix[rows] for rows in self.rows_of_cells(sets))
            changes = sum((other != first for other in others), start=first != first)
            for count, marked in zip(counts, (changes, (first != 0) > changes), strict=True):
                count += np.bincount(marked.indices, minlength=len(count))
        return counts[0], counts[1]

    def slot(self, label: Any) -> slice:
        """Find which of a row's cells a column describes, from its key in `columns_of`."""
        if label == "" or self.alternatives is None:
            return slice(None)
        place = self.alternatives.values.index(label)
        return slice(place, place + 1)

    def among(self, cells: BoolArray | None, rows: BoolArray, label: Any = "") -> BoolArray:
        """Narrow some cells, or all, to those that a column describes in the marked rows."""
        marked = np.zeros(self.grid, dtype=bool)
        marked[:, self.slot(label)] = rows[:, None]
        return marked if cells is None else marked & cells

    def rows_with(self, cells: BoolArray) -> BoolArray:
        """Mark the rows that hold any of the marked cells."""
        return cells[:, 0] if cells.shape[1] == 1 else _row_sums(cells) > 0

    def cases_with(self, cells: BoolArray) -> BoolArray:
        """Mark the cases that have any of the marked cells."""
        return self.cases.having(self.rows_with(cells))

    def sizes(self, cells: BoolArray | None) -> IntArray:
        """Count each case's marked cells."""
        if cells is None:
            return self.cases.sizes * self.grid[1]
        if self.grid[1] > 1:
            return _row_sums(cells)
        return tally(self.cases.codes[cells[:, 0]], len(self.cases))

    def count_by_owner(self, cells: BoolArray | None) -> IntArray:
        """Count the marked cells of each label in `owners`."""
        assert self.owners is not None
        codes = np.broadcast_to(self.owners.codes, self.grid)
        return tally(codes.ravel() if cells is None else codes[cells], len(self.owners.values))

    def cells_of(self, labels: Iterable[Any]) -> BoolArray:
        """Mark the cells of some labels in `owners`."""
        if self.owners is None:
            return np.broadcast_to(False, self.grid)
        marked = np.append(positions_in(list(labels), self.owners.values) >= 0, False)
        return np.broadcast_to(marked[self.owners.codes], self.grid)

    def require_seen(self, labels: Iterable[Any], known: list[Any], kind: str, where: str) -> None:
        """Refuse levels or alternatives that the model has no terms for, unless told not to."""
        if self.spec.handle_unknown == "error":
            advice = " Or let it count as 0, with handle_unknown='ignore'."
            require_seen(labels, known, kind, where, advice)

    def levels_of(self, feature: Name) -> Levels:
        """Find the levels that a text feature has where they can matter."""
        levels, cells = self.columns.levels[feature], self.contested
        present = np.zeros(len(levels) + 1, dtype=bool)
        for label, column in self.layout.columns_of(feature).items():
            (codes,) = self.columns.take([column], slice(None))
            rows = slice(None) if cells is None else self.rows_with(cells[:, self.slot(label)])
            present[codes[rows]] = True
        found = frozenset(levels[code] for code in np.flatnonzero(present[:-1]))
        return Levels(found - {NO_LEVEL}, tuple(self.columns.declared[feature]))

    def scale_levels(self) -> Levels:
        """Find the levels of the column that multiplies utility, in the cases in use."""
        ids = self.keys["scale"].ids
        codes: list[Any] = [np.empty(0, dtype=np.intp), *(sets.scale for sets in self.sets)]
        declared = ids.categories.tolist() if isinstance(ids, pd.CategoricalIndex) else ()
        return Levels(frozenset(ids[np.unique(np.concatenate(codes))].tolist()), tuple(declared))

    def cases_varying(self, feature: Name) -> IntArray:
        """Find the cases in which a feature has several values."""
        found: list[IntArray] = [np.empty(0, dtype=np.intp)]
        if self.layout.may_vary(feature) and not self._changes_only_between_cases(feature):
            for sets in self.sets:
                found.append(sets.case_numbers[varies(self.per_cell([feature], sets)[0])])
        return np.sort(np.concatenate(found))

    def report(self, reason: str, cells: BoolArray | None, advice: str = DROP_ADVICE) -> None:
        """Record a fault of the marked cells. Only with `DROP_ADVICE` can they be dropped."""
        if cells is not None and len(numbers := np.flatnonzero(self.cases_with(cells))):
            droppable = cells if advice.endswith(DROP_ADVICE) else None
            self.problems.append(Problem(reason, numbers, droppable, advice))

    def _changes_only_between_cases(self, feature: Name) -> bool:
        """Clear most constant columns without gathering them."""
        if not self.cases.contiguous or self.kept is not None or feature in self.layout.attributes:
            return False
        (values,) = self.columns.take([feature], slice(None))
        changes = values[1:] != values[:-1]
        return np.count_nonzero(changes) == np.count_nonzero(changes[self.cases.first_rows[1:] - 1])


def varies(values: NDArray[Any]) -> BoolArray:
    """Mark the cases of ``(..., n_slots, n_cases)`` values that differ by more than rounding."""
    later, earlier = values[..., 1:, :], values[..., :-1, :]
    differs = later != earlier
    if values.dtype == float and differs.any():
        # A value computed anew for each row may differ in its last digits.
        new = later[differs]
        differs[differs] = np.abs(new - earlier[differs]) > _ROUNDING * np.abs(new)
    return np.logical_or.reduce(differs, axis=-2)


def _row_sums(cells: BoolArray) -> IntArray:
    # Several times quicker than a sum along a short axis.
    return np.einsum("ij->i", cells, dtype=np.intp)
