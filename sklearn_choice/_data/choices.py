"""Checked choice sets of either layout, before any term is known."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.columns import Columns
from sklearn_choice._data.keys import Key
from sklearn_choice._data.labels import NO_LEVEL, Labels, Levels, positions_in, require_seen, tally
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.problems import DROP_ADVICE, Problem
from sklearn_choice._data.spec import Spec
from sklearn_choice._data.table import Table
from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Name, Positions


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
        return self.among_cases(self.kept, self.sizes(self.kept) > 1)

    @property
    def offered(self) -> BoolArray:
        """The live cells of the rows that belong to a case."""
        return self.among(self.live, self.cases.codes >= 0)

    def per_cell(self, features: list[Name], sets: ChoiceSets) -> list[NDArray[Any]]:
        """Return each feature as ``(n_slots, n_cases)``, finite also where unavailable."""
        return self.layout.gather(self, features, sets)

    def per_case(self, features: list[Name], sets: ChoiceSets) -> list[NDArray[Any]]:
        """Return each feature as ``(n_cases,)``."""
        return self.columns.take(features, self.first_rows(sets))

    def first_rows(self, sets: ChoiceSets) -> Positions:
        """Return the row of X that holds each case's first slot."""
        cells, width = sets.cells, self.grid[1]
        if isinstance(cells, slice):
            return slice(cells.start // width, cells.stop // width, sets.n_slots // width)
        return cells[0] // width

    def rows_of_cells(self, sets: ChoiceSets) -> IntArray:
        """Return the row of X that holds each cell, as ``(n_slots, n_cases)``."""
        cells = sets.cells
        numbers = np.arange(cells.start, cells.stop) if isinstance(cells, slice) else cells
        return sets.fold(numbers // self.grid[1])

    def on_grid(self, parts: dict[Any, NDArray[Any]], default: Any) -> NDArray[Any]:
        """Put columns, by their keys in `columns_of`, into the cells that they describe."""
        cells = np.full(self.grid, default)
        for label, values in parts.items():
            cells[:, self.slot(label)] = values[:, None]
        return cells

    def values_of(self, feature: Name) -> dict[Any, NDArray[Any]]:
        """Return all the rows of a feature's columns, by their keys in `columns_of`."""
        columns = self.layout.columns_of(feature)
        return dict(zip(columns, self.columns.take([*columns.values()]), strict=True))

    def slot(self, label: Any) -> slice:
        """Find which of a row's cells a column describes, from its key in `columns_of`."""
        if label == "" or self.alternatives is None:
            return slice(None)
        place = self.alternatives.values.index(label)
        return slice(place, place + 1)

    def among(self, cells: BoolArray | None, rows: BoolArray, label: Any = "") -> BoolArray:
        """Narrow some cells, or all, to those that a column describes in the marked rows."""
        marked = self.on_grid({label: rows}, False)
        return marked if cells is None else marked & cells

    def among_cases(self, cells: BoolArray | None, cases: BoolArray) -> BoolArray:
        """Narrow some cells, or all, to those of the marked cases."""
        return self.among(cells, self.cases.rows_of(cases))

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
        return np.broadcast_to(marked.take(self.owners.codes), self.grid)

    def require_seen(self, labels: Iterable[Any], known: list[Any], kind: str, where: str) -> None:
        """Refuse levels or alternatives that the model has no terms for, unless told not to."""
        if self.spec.handle_unknown == "error":
            advice = " Or let it count as 0, with handle_unknown='ignore'."
            require_seen(labels, known, kind, where, advice)

    def levels_of(self, feature: Name) -> Levels:
        """Find the levels that a text feature has where they can matter."""
        levels, cells = self.columns.levels[feature], self.contested
        present = np.zeros(len(levels) + 1, dtype=bool)
        for label, codes in self.values_of(feature).items():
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

    def report(self, reason: str, cells: BoolArray | None, advice: str = DROP_ADVICE) -> None:
        """Record a fault of the marked cells. Only with `DROP_ADVICE` can they be dropped."""
        if cells is not None and len(numbers := np.flatnonzero(self.cases_with(cells))):
            droppable = cells if advice.endswith(DROP_ADVICE) else None
            self.problems.append(Problem(reason, numbers, droppable, advice))


def _row_sums(cells: BoolArray) -> IntArray:
    # Several times quicker than a sum along a short axis.
    return np.einsum("ij->i", cells, dtype=np.intp)
