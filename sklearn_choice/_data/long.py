"""The long layout: one row per case and alternative."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.arrange import arrange, as_given
from sklearn_choice._data.columns import is_standardised
from sklearn_choice._data.labels import refuse_lookalikes
from sklearn_choice._data.long_checks import CheckedRows
from sklearn_choice._data.problems import (
    CONSTANT_ADVICE,
    Problem,
)
from sklearn_choice._data.spec import NO_METADATA, Metadata, Spec, as_list
from sklearn_choice._data.table import Header, Table
from sklearn_choice._typing import BoolArray, Data, Name
from sklearn_choice._words import first_few

_ROUNDING = 4 * np.finfo(float).eps


@dataclass(frozen=True)
class LongReader:
    """Which columns of long data play which part."""

    spec: Spec
    header: Header
    features: list[Name]
    #: The columns that the fit read as levels; None before it has.
    text: frozenset[Name] | None = None

    @classmethod
    def for_table(cls, spec: Spec, table: Table, metadata: Metadata = NO_METADATA) -> "LongReader":
        roles = [*spec.case_roles, spec.alternative, spec.availability, spec.offset]
        if spec.features is None:
            # With groups=X["id"], that column has a role too.
            keys = [(spec.case, metadata.groups), (spec.alternative, metadata.alternatives)]
            roles += [getattr(values, "name", None) for name, values in keys if name is None]
            return cls(
                spec, table.header, [name for name in table.header.names if name not in roles]
            )
        features = list(dict.fromkeys(as_list(spec.features)))
        if both := [name for name in features if name in roles]:
            raise ValueError(
                f"features= lists {first_few(both)}, which has another role. To use it as a "
                "feature too, copy the column under a new name."
            )
        return cls(spec, table.header, features)

    def read(
        self, table: Table, y: Data, metadata: Metadata, *, weighted: bool = False
    ) -> "LongObservations":
        return LongObservations(
            self.spec,
            self.features,
            self.text,
            table,
            y,
            metadata,
            weighted=weighted or y is not None,
        )


class LongObservations(CheckedRows):
    """Long rows laid out as choice sets."""

    def varying(self, features: list[Name], sets: ChoiceSets) -> list[NDArray[Any]]:
        return [sets.fold(values) for values in self.columns.take(features, sets.cells)]

    def per_case(self, features: list[Name], sets: ChoiceSets) -> list[NDArray[Any]]:
        cells = sets.cells
        first = (
            slice(cells.start, cells.stop, sets.n_slots) if isinstance(cells, slice) else cells[0]
        )
        return self.columns.take(features, first)

    def varies(self, feature: Name) -> bool:
        # Most varying columns give themselves away in the first few cases.
        head = [sets.part(0, 8) for sets in self.sets[-1:] if sets.n_cases > 8]
        if any(self._varies_in(feature, sets).any() for sets in head):
            return True
        if self.cases.contiguous and self.kept is None and self.columns.in_frame:
            (values,) = self.columns.take([feature], slice(None))
            changes = values[1:] != values[:-1]
            between_cases = changes[self.cases.first_rows[1:] - 1]
            if np.count_nonzero(changes) == np.count_nonzero(between_cases):
                return False
        return any(self._varies_in(feature, sets).any() for sets in self.sets)

    def require_constant(self, features: list[Name]) -> None:
        for feature in features:
            if self.varies(feature):
                numbers = [
                    sets.case_numbers[self._varies_in(feature, sets).any(axis=0)]
                    for sets in self.sets
                ]
                reason = f"several values of the case-specific column {feature!r}"
                advice = (
                    f"{CONSTANT_ADVICE} If it may vary, list it in alternative_specific=, or leave "
                    "it out of case_specific=."
                )
                raise Problem(reason, np.sort(np.concatenate(numbers)), advice=advice).error(
                    self.ids
                )

    def rows_in_use(self, column: Name) -> BoolArray | None:
        return self._rival_rows

    def rival_labels(self) -> list[Any]:
        return [] if self.alternatives is None else self.alternatives.among(self._rival_rows).values

    def rows_around(self, parts: list[ChoiceSets]) -> slice | None:
        ends = np.concatenate([np.asarray(sets.cells)[0] for sets in parts])
        return slice(ends.min(), ends.max() + 1)

    def scaled_one_by_one(self) -> list[Name]:
        return (
            [self.spec.offset] if self.offset is not None and is_standardised(self.offset) else []
        )

    @cached_property
    def _rival_rows(self) -> BoolArray | None:
        """Mark the kept rows, but for those that are alone in their case; None for all."""
        alone = np.zeros(len(self.cases), dtype=bool)
        for sets in self.sets:
            alone[sets.cases] = sets.sizes == 1
        if not alone.any():
            return self.kept
        return ~self.cases.rows_of(alone) & (True if self.kept is None else self.kept)

    def _varies_in(self, feature: Name, sets: ChoiceSets) -> BoolArray:
        (values,) = self.varying([feature], sets)
        differs = values[1:] != values[:-1]
        if values.dtype == float and differs.any():
            # A value computed anew for each row may differ in its last digits.
            differs = np.abs(values[1:] - values[:-1]) > _ROUNDING * np.abs(values[1:])
        return differs

    def _rows_to_keep(self) -> BoolArray | None:
        kept, cases = self.live, self.cases
        if self.problems:
            kept = self._drop_problems(np.ones(cases.n_rows, dtype=bool) if kept is None else kept)
        if self.chosen is not None and not self.spec.several_chosen:
            sizes = (
                cases.sizes
                if kept is None
                else np.bincount(cases.codes[kept], minlength=len(cases))
            )
            self.n_single = int(np.count_nonzero(sizes == 1))
            if self.n_single:
                kept = cases.rows_of(sizes > 1) & (True if kept is None else kept)
        return None if kept is None or kept.all() else kept

    def _with_both_outcomes(self, chosen: BoolArray, kept: BoolArray | None) -> BoolArray:
        """Set aside the cases whose rows are all chosen, or all not; their levels stay known."""
        rows = True if kept is None else kept
        yes, no = self.cases.having(chosen & rows), self.cases.having(~chosen & rows)
        self.n_single = int(np.count_nonzero(yes != no))
        return self.cases.rows_of(yes & no) & rows

    def _drop_problems(self, kept: BoolArray) -> BoolArray:
        cases, lost = self.cases, np.zeros(len(self.cases), dtype=bool)
        for problem in self.problems:
            assert problem.cells is not None
            affected = cases.having(problem.cells)
            if self.spec.on_invalid == "drop_row":
                affected &= ~cases.having(kept & ~problem.cells & self._needed_rows())
            self.dropped.count("case", problem.reason, affected & ~lost)
            lost |= affected
            kept = kept & ~cases.rows_of(affected)
            self.dropped.count("row", problem.reason, kept & problem.cells)
            kept &= ~problem.cells
        self.dropped.cells = cases.rows_of(lost) | (cases.codes < 0)
        return kept

    def _needed_rows(self) -> BoolArray | bool:
        """Mark the rows of which a case needs at least one."""
        return True if self.chosen is None or self.spec.several_chosen else self.chosen

    def _lay_out(self) -> list[ChoiceSets]:
        self.kept = kept = self._rows_to_keep()
        if self.spec.several_chosen and self.chosen is not None:
            kept = self._with_both_outcomes(self.chosen, kept)
        codes = None
        if self.alternatives is not None:
            self.alternatives = alternatives = self.alternatives.among(kept)
            refuse_lookalikes(alternatives.values, repr(self._alternative_name))
            codes, self.labels, self.declared = (
                alternatives.codes,
                alternatives.values,
                alternatives.declared,
            )
        if self._regular and kept is None:
            buckets = [as_given(self.cases, codes)]
        else:
            has_own_terms = self.spec.fit_intercept or bool(self.spec.listed_alternative_specific)
            buckets = arrange(
                self.cases, kept, codes, len(self.labels or ()), prefer_aligned=has_own_terms
            )
        return [
            self._with_case_values(self._with_cell_values(sets), self._per_case) for sets in buckets
        ]

    def _with_cell_values(self, sets: ChoiceSets) -> ChoiceSets:
        offset = (
            None
            if self.offset is None
            else np.ascontiguousarray(sets.take(self.offset), dtype=float)
        )
        chosen = None
        if self.chosen is not None and not self.spec.several_chosen:
            if isinstance(sets.cells, slice):
                chosen = self._chosen_rows - np.arange(0, self.cases.n_rows, sets.n_slots)
            else:
                # One slot per case is marked, and a sum is far quicker than argmax.
                slots = np.arange(sets.n_slots, dtype=np.min_scalar_type(sets.n_slots))[:, None]
                marked = (sets.take(self.chosen) & sets.is_available) * slots
                chosen = marked.sum(axis=0, dtype=slots.dtype).astype(np.intp)
        return replace(sets, offset=offset, chosen=chosen)
