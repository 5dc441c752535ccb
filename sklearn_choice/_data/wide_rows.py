"""Wide rows, checked and laid out as choice sets."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.columns import Columns, is_standardised
from sklearn_choice._data.labels import Labels, positions_in, refuse_lookalikes
from sklearn_choice._data.observations import Observations, required_roles
from sklearn_choice._data.problems import DROP_ADVICE, Problem, missing_reason
from sklearn_choice._data.spec import Metadata, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import not_finite, read_flags, read_numbers
from sklearn_choice._data.wide_columns import WideColumns, role_stem
from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Name
from sklearn_choice._words import first_few

_ABSENT_ADVICE = "If that alternative was not on offer, mark it with availability=."


class WideObservations(Observations):
    """Wide rows, each a case."""

    labels: list[Any]

    def __init__(
        self,
        reader: WideColumns,
        table: Table,
        y: Labels | None,
        metadata: Metadata,
        *,
        weighted: bool,
    ) -> None:
        self.spec, self.problems, self._table = reader.spec, [], table
        self.labels, self.declared = list(reader.alternatives), reader.declared
        self._attributes = {
            name: reader.attributes[name] for name in reader.features if name in reader.attributes
        }
        self._offset_columns = reader.columns_of_role("offset")
        self.sources = {
            name: list(self._attributes[name].values()) if name in self._attributes else [name]
            for name in reader.features
        }
        names = list(
            dict.fromkeys(column for columns in self.sources.values() for column in columns)
        )
        self.columns = Columns(table, names, reader.text)
        #: The cases that have weight; None for all.
        self.live: BoolArray | None = None
        self._per_case: dict[str, NDArray[Any]] = {}
        roles = required_roles(fitting=reader.text is None, scoring=y is not None)
        missing = self._read_case_values(table, metadata, roles, weighted=weighted)
        if y is not None:
            self.classes, missing["y"] = reader.classes, y.missing
            self._per_case["chosen"] = self._chosen_slots(y.among(self.live), reader.classes)
        self.shape = (table.n_rows, len(self.labels))

        for name, cases in missing.items():
            self._report(missing_reason(name), cases)
        self._read_availability(table, reader.columns_of_role("availability"))
        self._read_offset(table)
        self._find_missing_features()

    @cached_property
    def ids(self) -> pd.Index:
        table = self._table
        if self.spec.case is None or not all(name in table for name in as_list(self.spec.case)):
            return pd.RangeIndex(table.n_rows) if table.frame is None else table.frame.index
        parts = table.key(self.spec.case, "case")
        return pd.Index(parts[0]) if len(parts) == 1 else pd.MultiIndex.from_arrays(parts)

    def varying(self, features: list[Name], sets: ChoiceSets) -> list[NDArray[Any]]:
        result = []
        for feature in features:
            values = np.zeros(sets.shape)
            for slot, column in zip(
                self._slots[feature],
                self.columns.take(self.sources[feature], sets.cases),
                strict=True,
            ):
                values[slot] = column
            if sets.available is not None:
                values[~sets.available] = 0.0
            result.append(values)
        return result

    def per_case(self, features: list[Name], sets: ChoiceSets) -> list[NDArray[Any]]:
        return self.columns.take(features, sets.cases)

    def varies(self, feature: Name) -> bool:
        return feature in self._attributes

    def require_constant(self, features: list[Name]) -> None:
        if stems := [feature for feature in features if feature in self._attributes]:
            raise ValueError(
                f"case_specific= lists the attribute {first_few(stems)}. For one coefficient per "
                "alternative, list it in alternative_specific=."
            )

    def alternatives_with(self, feature: Name) -> list[Any] | None:
        return list(self._attributes[feature]) if feature in self._attributes else None

    def rows_in_use(self, column: Name) -> BoolArray | None:
        if self.available is None or column not in self._slots_of_column:
            return self.kept
        rows = np.logical_or.reduce(self.available[self._slots_of_column[column]])
        return rows if self.kept is None else rows & self.kept

    def scaled_one_by_one(self) -> list[Name]:
        scaled = [
            stem
            for stem in self._attributes
            if all(map(self.columns.is_standardised, self.sources[stem]))
        ]
        slots = positions_in(self.labels, list(self._offset_columns))
        if self.offset is not None and all(is_standardised(self.offset[slot]) for slot in slots):
            scaled.append(role_stem("offset", self.spec.offset))
        return scaled

    @cached_property
    def _slots(self) -> dict[Name, Any]:
        """For each feature, the slot of each of its columns; all slots if case-specific."""
        return {
            name: positions_in(self.labels, list(self._attributes[name]))
            if name in self._attributes
            else [slice(None)]
            for name in self.sources
        }

    @cached_property
    def _slots_of_column(self) -> dict[Name, list[int]]:
        """The slots that each column of an attribute fills."""
        slots: dict[Name, list[int]] = {}
        for stem in self._attributes:
            for slot, column in zip(self._slots[stem], self.sources[stem], strict=True):
                slots.setdefault(column, []).append(slot)
        return slots

    def _report(self, reason: str, cases: BoolArray | None, slots: Any = slice(None)) -> None:
        """Record a fault of some cases, which concerns the given slots."""
        if cases is None or not cases.any():
            return
        cells = np.zeros(self.shape[::-1], dtype=bool)
        cells[slots] = cases if self.live is None else cases & self.live
        if not isinstance(slots, slice) and self.available is not None:
            cells &= self.available
        if cells.any():
            advice = DROP_ADVICE if isinstance(slots, slice) else f"{_ABSENT_ADVICE} {DROP_ADVICE}"
            self.problems.append(Problem(reason, np.flatnonzero(cells.any(axis=0)), cells, advice))

    def _read_case_values(
        self, table: Table, metadata: Metadata, required: list[str], *, weighted: bool
    ) -> dict[Name, BoolArray | None]:
        """Read weights, clusters and persons; return where each is missing."""
        weight, name = self._read_case_roles(table, metadata, required=required)
        missing: dict[Name, BoolArray | None] = {}
        if weight is not None and weighted:
            if (weight < 0).any():
                reason, advice = f"a negative weight in {name!r}", "Weights must be zero or more."
                self.problems.append(Problem(reason, np.flatnonzero(weight < 0), advice=advice))
            self._per_case["weight"], missing[name] = weight, not_finite(weight)
            self.live = None if weight.all() else weight != 0
        for role, key in self.keys.items():
            self._per_case[role] = key.codes
            if weighted:
                missing[first_few(as_list(getattr(self.spec, role)), quote=False)] = key.missing
        return missing

    def _chosen_slots(self, y: Labels, classes: NDArray[Any]) -> IntArray:
        """Find each choice's slot; a label that the fit never saw gets a new one."""
        slots = positions_in(classes.tolist(), y.values)
        unseen = np.flatnonzero(slots < 0)
        slots[unseen] = len(self.labels) + np.arange(len(unseen))
        self.labels += [y.values[code] for code in unseen]
        refuse_lookalikes(self.labels, "y")
        return np.append(slots, 0)[y.codes]

    def _read_availability(self, table: Table, columns: dict[Any, Name]) -> None:
        self.available: BoolArray | None = None
        if not columns:
            return
        available = np.ones(self.shape[::-1], dtype=bool)
        for slot, column in zip(
            positions_in(self.labels, list(columns)), columns.values(), strict=True
        ):
            flags = read_flags(table.column(column, "availability"), f"The availability {column!r}")
            available[slot] = flags.yes if flags.missing is None else flags.yes | flags.missing
            self._report(missing_reason(column), flags.missing, [slot])
            if "chosen" in self._per_case:
                reason = f"a chosen alternative that {column!r} marks unavailable"
                self._report(reason, ~available[slot] & (self._per_case["chosen"] == slot))
        self.available = available

    def _read_offset(self, table: Table) -> None:
        self.offset: FloatArray | None = (
            np.zeros(self.shape[::-1]) if self._offset_columns else None
        )
        for label, column in self._offset_columns.items():
            assert self.offset is not None
            slot = self.labels.index(label)
            self.offset[slot] = read_numbers(
                table.column(column, "offset"), f"The offset {column!r}"
            )
            self._report(missing_reason(column), not_finite(self.offset[slot]), [slot])

    def _find_missing_features(self) -> None:
        for column, cases in self.columns.missing().items():
            self._report(
                missing_reason(column), cases, self._slots_of_column.get(column, slice(None))
            )

    def _drop_problems(self, kept: BoolArray) -> None:
        """Unmark the cases that go, and make the other faulty cells unavailable."""
        if self.available is None:
            self.available = np.ones(self.shape[::-1], dtype=bool)
        chosen, lost = self._per_case.get("chosen"), np.zeros(len(kept), dtype=bool)
        for problem in self.problems:
            assert problem.cells is not None
            affected = problem.cells.any(axis=0)
            if self.spec.on_invalid == "drop_row" and chosen is None:
                affected &= ~(self.available & ~problem.cells).any(axis=0)
            elif self.spec.on_invalid == "drop_row":
                affected = problem.cells[chosen, np.arange(len(kept))]
            self.dropped.count("case", problem.reason, affected & ~lost)
            lost |= affected
            self.dropped.count(
                "alternative", problem.reason, problem.cells & self.available & ~lost
            )
            self.available &= ~problem.cells
        kept &= ~lost
        self.dropped.cells = np.repeat(lost, len(self.labels))

    def _lay_out(self) -> list[ChoiceSets]:
        n_cases, n_slots = self.shape
        kept = np.ones(n_cases, dtype=bool) if self.live is None else self.live.copy()
        if self.problems:
            self._drop_problems(kept)
        available, offset = self.available, self.offset
        if available is not None:
            sizes = available.sum(axis=0)
            self.n_single = (
                0 if self.classes is None else int(np.count_nonzero(kept & (sizes == 1)))
            )
            kept &= sizes > (0 if self.classes is None else 1)
            offset = None if offset is None else np.where(available, offset, 0.0)

        self.kept = None if kept.all() else kept
        sets = ChoiceSets(
            n_slots, n_cases, slice(0, n_cases), slice(0, n_cases * n_slots), np.arange(n_slots)
        )
        if self.kept is not None:
            cases = np.flatnonzero(kept)
            sets = replace(
                sets,
                n_cases=len(cases),
                cases=cases,
                cells=cases * n_slots + np.arange(n_slots)[:, None],
            )
            available = None if available is None else available.take(cases, axis=1)
            offset = None if offset is None else offset.take(cases, axis=1)
        sets = replace(
            sets,
            available=None if available is None or available.all() else available,
            offset=offset,
        )
        return [self._with_case_values(sets, self._per_case)] if sets.n_cases else []
