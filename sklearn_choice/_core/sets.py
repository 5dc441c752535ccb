"""Choice sets laid out as rectangles, so that sums within cases are vector sums."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Positions

# The fields whose last axis runs over cases.
_BY_CASE: tuple[str, ...] = ("available", "offset", "chosen", "weight", "cluster", "panel", "scale")
_BY_CASE += ("stage", "sign", "repeats", "shares", "known")


@dataclass(frozen=True)
class ChoiceSets:
    """Cases with the same number of slots; a slot holds an alternative or is padding.

    A *cell* is one alternative of one case: a row of long data, or an element of the
    flattened ``(n_cases, n_alternatives)`` output of wide data. Arrays over cells have
    the shape ``(n_slots, n_cases)``.
    """

    n_slots: int
    n_cases: int
    #: The cases' numbers among all the cases that were read.
    cases: Positions
    #: The cell in each slot; a slice if the cells follow each other case by case.
    cells: Positions
    #: Label codes: ``(n_slots,)`` if all cases share them, else one per slot and case.
    alternative: IntArray | None = None
    #: False for padding and unavailable alternatives; None if there is neither.
    available: BoolArray | None = None
    offset: FloatArray | None = None
    #: The slot that each case chose; with `shares`, the one that it chose most often.
    chosen: IntArray | None = None
    weight: FloatArray | None = None
    cluster: IntArray | None = None
    panel: IntArray | None = None
    #: The person's position among those whom the model was conditioned on; else -1.
    known: IntArray | None = None
    #: The level of the column that multiplies utility; 0 is the first.
    scale: IntArray | None = None

    #: How many choices among the same alternatives a column counts. `weight` includes it.
    repeats: FloatArray | None = None
    #: The share of those that went to each slot; None if all went to `chosen`.
    shares: FloatArray | None = None

    # A ranking, or a best and a worst, makes one case into several adjacent columns,
    # each with one chosen slot; `n_cases` then counts those. See `_data/stages.py`.

    #: The number of earlier choices that a column follows; None if all are independent.
    stage: IntArray | None = None
    #: -1 where the worst is chosen. The offset and a block's columns already have this sign.
    sign: FloatArray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_slots, self.n_cases

    @property
    def case_numbers(self) -> IntArray:
        """`cases` as an array."""
        cases = self.cases
        return np.arange(cases.start, cases.stop) if isinstance(cases, slice) else cases

    @property
    def aligned(self) -> bool:
        """Whether each slot holds the same alternative in every case."""
        return self.alternative is not None and self.alternative.ndim == 1

    @cached_property
    def is_available(self) -> BoolArray:
        return np.broadcast_to(True, self.shape) if self.available is None else self.available

    @property
    def is_chosen(self) -> BoolArray:
        if self.shares is not None:
            return self.shares > 0
        return np.arange(self.n_slots)[:, None] == self.chosen

    @property
    def observed(self) -> NDArray[Any]:
        """The share of each column's choices that went to each slot."""
        return self.is_chosen if self.shares is None else self.shares

    @cached_property
    def alternative_of_cell(self) -> IntArray:
        assert self.alternative is not None
        return np.broadcast_to(self.alternative.reshape(self.n_slots, -1), self.shape)

    @cached_property
    def chosen_alternative(self) -> IntArray:
        assert self.alternative is not None
        return self.alternative[self.chosen] if self.aligned else self.in_slot(self.alternative)

    @property
    def sizes(self) -> IntArray:
        """The number of alternatives in each case."""
        if self.available is None:
            return np.broadcast_to(self.n_slots, self.n_cases)
        return self.available.sum(axis=0)

    @property
    def n_cells(self) -> int:
        """The number of alternatives in all columns."""
        if self.available is None:
            return self.n_slots * self.n_cases
        return int(np.count_nonzero(self.available))

    @property
    def weights(self) -> FloatArray:
        """The weight of each case, 1 if there are none."""
        return np.broadcast_to(1.0, self.n_cases) if self.weight is None else self.weight

    @property
    def starts(self) -> IntArray:
        """The column with each case's first choice."""
        return np.arange(self.n_cases) if self.stage is None else np.flatnonzero(self.stage == 0)

    @property
    def total_weight(self) -> float:
        """The weight of the cases, in which a ranking counts once."""
        if self.stage is not None:
            return float(self.weights[self.starts].sum())
        return self.n_cases if self.weight is None else float(self.weight.sum())

    @property
    def n_independent(self) -> int:
        """The number of cases, in which a ranking counts once and each repetition counts."""
        if self.repeats is not None:
            return int(self.repeats.sum())
        return self.n_cases if self.stage is None else len(self.starts)

    @property
    def times(self) -> FloatArray | float:
        """How often each column's chooser made its choice."""
        return 1.0 if self.repeats is None or self.panel is None else self.repeats

    @cached_property
    def fixed_utility(self) -> FloatArray | None:
        """The part of utility that no term moves: the offset, or -inf if unavailable."""
        if self.available is None:
            return self.offset
        return np.where(self.available, 0.0 if self.offset is None else self.offset, -np.inf)

    @cached_property
    def _chosen_position(self) -> IntArray:
        """Where each case's chosen slot lies in a flattened array over cells."""
        assert self.chosen is not None
        return self.chosen * self.n_cases + np.arange(self.n_cases)

    def in_slot(self, values: NDArray[Any]) -> NDArray[Any]:
        """Reduce ``(..., n_slots, n_cases)`` to the values in the slots that `chosen` names."""
        flat = values.reshape(*values.shape[:-2], self.n_slots * self.n_cases)
        return flat.take(self._chosen_position, axis=-1)

    def at_chosen(self, values: NDArray[Any]) -> NDArray[Any]:
        """Reduce ``(..., n_slots, n_cases)`` to the mean value of each column's choices."""
        if self.shares is None:
            return self.in_slot(values)
        return np.einsum("...jn,jn->...n", np.where(self.is_chosen, values, 0.0), self.shares)

    def less_observed(self, proba: FloatArray) -> FloatArray:
        """Subtract `observed` from a contiguous array, in place."""
        if self.shares is None:
            proba.ravel()[self._chosen_position] -= 1
        else:
            proba -= self.shares
        return proba

    def weighted(self, values: FloatArray) -> FloatArray:
        """Multiply values, whose last axis runs over cases, by the weights."""
        return values if self.weight is None else values * self.weight

    def by_case(self, values: FloatArray) -> FloatArray:
        """Sum values, whose last axis runs over the columns, over the stages of each case."""
        if self.stage is None:
            return values
        edges = np.append(self.starts, self.n_cases)
        return values @ sparse.csc_array((np.ones(self.n_cases), np.arange(self.n_cases), edges))

    def wins(self, n_alternatives: int) -> FloatArray:
        """Sum the weights of each alternative's choices; the rest share those of a worst."""
        if self.sign is None and self.shares is None:
            return np.bincount(self.chosen_alternative, self.weight, n_alternatives).astype(float)
        won = self.observed
        if self.sign is not None:
            won = np.where(self.sign > 0, won, self.is_available & ~won)
        shares = self.weighted(won / won.sum(axis=0))
        return np.bincount(self.alternative_of_cell.ravel(), shares.ravel(), n_alternatives).astype(
            float
        )

    def fold(self, values: NDArray[Any]) -> NDArray[Any]:
        """Give ``column[self.cells]`` the shape ``(n_slots, n_cases)``."""
        if isinstance(self.cells, slice):
            return values.reshape(self.n_cases, self.n_slots).T
        return values.reshape(self.shape)

    def take(self, column: NDArray[Any]) -> NDArray[Any]:
        """Lay out a flat array with one value per cell as ``(n_slots, n_cases)``."""
        cells = self.cells
        return self.fold(column[cells] if isinstance(cells, slice) else column.take(cells))

    def put(self, column: NDArray[Any], values: NDArray[Any]) -> None:
        """Write the values of available slots back to a flat array: `take` reversed."""
        if isinstance(self.cells, slice):
            where = True if self.available is None else self.available
            np.copyto(self.take(column), values, where=where)
        elif self.available is None:
            column[self.cells] = values
        else:
            column[self.cells[self.available]] = values[self.available]

    def split(self, max_cases: int) -> Iterator["ChoiceSets"]:
        """Cut into parts of about equal size, with about `max_cases` columns of whole cases."""
        n_parts = -(-self.n_cases // max(max_cases, 1))
        if n_parts == 1:
            yield self
            return
        edges = np.arange(n_parts + 1) * self.n_cases // n_parts
        if self.stage is not None:
            edges = np.unique(edges - np.append(self.stage, 0)[edges])
        for start, stop in pairwise(edges.tolist()):
            yield self.part(start, stop)

    def part(self, start: int, stop: int) -> "ChoiceSets":
        """Return the cases from `start` up to `stop`."""

        def cut(positions: Positions, per_case: int) -> Positions:
            if isinstance(positions, slice):
                return slice(positions.start + start * per_case, positions.start + stop * per_case)
            return np.ascontiguousarray(positions[..., start:stop])

        cases, cells = cut(self.cases, 1), cut(self.cells, self.n_slots)
        return self._at(slice(start, stop), n_cases=stop - start, cases=cases, cells=cells)

    def select(self, places: IntArray) -> "ChoiceSets":
        """Return the cases in some places."""
        cases, cells = self.cases, self.cells
        cases = cases.start + places if isinstance(cases, slice) else cases[places]
        if isinstance(cells, slice):
            cells = cells.start + places * self.n_slots + np.arange(self.n_slots)[:, None]
        else:
            cells = cells.take(places, axis=1)
        return self._at(places, n_cases=len(places), cases=cases, cells=cells)

    def _at(self, places: Positions, **changes: Any) -> "ChoiceSets":
        for name in _BY_CASE if self.aligned else (*_BY_CASE, "alternative"):
            if (values := getattr(self, name)) is not None:
                changes[name] = np.ascontiguousarray(values[..., places])
        return replace(self, **changes)
