"""Reading the roles of long rows, and finding their faults."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._data.columns import Columns
from sklearn_choice._data.keys import Key, comparable
from sklearn_choice._data.labels import Labels
from sklearn_choice._data.observations import Observations, required_roles
from sklearn_choice._data.problems import (
    CONSTANT_ADVICE,
    DROP_ADVICE,
    NO_CASES,
    NO_CHOSEN_ADVICE,
    SEVERAL_CHOSEN_ADVICE,
    Problem,
    missing_reason,
)
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import not_finite, read_flags, read_numbers
from sklearn_choice._typing import BoolArray, Data, FloatArray, IntArray, Name
from sklearn_choice._words import first_few


class CheckedRows(Observations):
    """Long rows with their cases, labels and outcome, and their `problems`."""

    def __init__(
        self,
        spec: Spec,
        features: list[Name],
        text: frozenset[Name] | None,
        table: Table,
        y: Data,
        metadata: Metadata,
        *,
        weighted: bool,
    ) -> None:
        self.spec = spec
        self.shape, self.problems = (table.n_rows,), []
        self.sources = {name: [name] for name in features}
        self.cases = _read_cases(spec, table, metadata, table.header.owner)
        self._read_alternatives(table, metadata)
        #: The rows that matter: available, and of a case with weight. None for all.
        self.live: BoolArray | None = None
        self.chosen: BoolArray | None = None
        self._missing: dict[Name, BoolArray | None] = {}
        self._per_case: dict[str, NDArray[Any]] = {}

        if spec.availability is not None:
            flags = read_flags(
                table.column(spec.availability, "availability"),
                f"The availability {spec.availability!r}",
            )
            self._missing[spec.availability] = flags.missing
            self.live = flags.yes if flags.missing is None else flags.yes | flags.missing
        unavailable = None if self.live is None else ~self.live
        roles = required_roles(fitting=text is None, scoring=y is not None)
        weightless = self._read_case_values(table, metadata, roles, weighted=weighted)
        self.offset: FloatArray | None = None
        if spec.offset is not None:
            self.offset = read_numbers(
                table.column(spec.offset, "offset"), f"The offset {spec.offset!r}"
            )
            self._missing[spec.offset] = not_finite(self.offset)
        self.columns = Columns(table, features, text)
        self._missing.update(self.columns.missing())

        self._find_missing_ids()
        repeated = self._repeated_alternatives()
        if y is not None:
            self._read_outcome(table.beside(y, "y"), repeated)
            if unavailable is not None and self.chosen is not None:
                unavailable &= self.chosen if weightless is None else self.chosen & ~weightless
                self._report(
                    f"a chosen alternative that {spec.availability!r} marks unavailable",
                    unavailable,
                )
        self._report(f"an alternative twice in {self._alternative_name!r}", repeated)
        for name, rows in self._missing.items():
            self._report(missing_reason(name), self._if_live(rows))

    @property
    def ids(self) -> pd.Index:
        return self.cases.ids

    def _if_live(self, rows: BoolArray | None) -> BoolArray | None:
        return rows if rows is None or self.live is None else rows & self.live

    def _report(self, reason: str, rows: BoolArray | None, fatal_advice: str | None = None) -> None:
        if rows is not None and rows.any():
            numbers = np.flatnonzero(self.cases.having(rows))
            if len(numbers):
                cells = None if fatal_advice else rows
                self.problems.append(Problem(reason, numbers, cells, fatal_advice or DROP_ADVICE))

    def _read_alternatives(self, table: Table, metadata: Metadata) -> None:
        self.alternatives: Labels | None = None
        self._alternative_name = self.spec.alternative
        #: Whether the rows come case by case, with the same labels in the same order.
        self._regular = self.cases.period is not None
        if self.spec.alternative is not None:
            series = table.column(self.spec.alternative, "alternative")
        elif metadata.alternatives is not None:
            self._alternative_name = "alternatives"
            series = table.beside(metadata.alternatives, "alternatives")
        else:
            return
        self.alternatives, self._regular = _read_labels(series, self.cases.period)

    def _read_case_values(
        self, table: Table, metadata: Metadata, required: list[str], *, weighted: bool
    ) -> BoolArray | None:
        """Read weights, clusters and persons; return the rows of cases without weight."""
        weight, name = self._read_case_roles(table, metadata, required=required)
        weightless = None
        if weight is not None:
            missing = not_finite(weight)
            per_case = self._one_per_case(weight, missing, f"weight {name!r}")
            if weighted:
                self._report(
                    f"a negative weight in {name!r}",
                    self._if_live(weight < 0),
                    "Weights must be zero or more.",
                )
                self._per_case["weight"], self._missing[name] = per_case, missing
                if not per_case.all():
                    weightless = self.cases.rows_of(per_case == 0)
                    self.live = self._if_live(~weightless)
        for role, key in self.keys.items():
            name = getattr(self.spec, role)
            self._per_case[role] = self._one_per_case(key.codes, key.missing, f"{role} {name!r}")
            if weighted:
                self._missing[first_few(as_list(name), quote=False)] = key.missing
        return weightless

    def _one_per_case(
        self, values: NDArray[Any], missing: BoolArray | None, what: str
    ) -> NDArray[Any]:
        """Take each case's value, -1 if it has none, and report the cases that have several."""
        codes = self.cases.codes
        rows = self.live if missing is None else self._if_live(~missing)
        per_case = np.full(len(self.cases) + 1, -1, dtype=values.dtype)
        per_case[codes if rows is None else codes[rows]] = values if rows is None else values[rows]
        differs = per_case[codes] != values
        self._report(
            f"several values of the {what}",
            differs if rows is None else differs & rows,
            CONSTANT_ADVICE,
        )
        return per_case[:-1]

    def _find_missing_ids(self) -> None:
        if self.alternatives is not None and not self._regular:
            self._missing[self._alternative_name] = self.alternatives.missing
        rows = self._if_live(self.cases.missing)
        if rows is not None and rows.any():
            name = "groups" if self.spec.case is None else self.spec.case
            advice = (
                "Fill in the ids or remove the rows; on_invalid='drop_row' or 'drop_case' does "
                "the latter."
            )
            problem = Problem(
                f"a missing case id in {name!r}", np.flatnonzero(rows), rows, advice, "row"
            )
            self.problems.insert(0, problem)

    def _repeated_alternatives(self) -> BoolArray | None:
        """Mark every row whose case has its alternative more than once."""
        if self.alternatives is None or self._regular:
            return None
        pairs = self.cases.codes * len(self.alternatives.values) + self.alternatives.codes
        if _all_distinct(pairs):
            return None
        rows = self._if_live((self.cases.codes >= 0) & ~self.alternatives.missing)
        repeated = np.zeros(len(pairs), dtype=bool)
        repeated[rows] = pd.Index(pairs[rows]).duplicated(keep=False)
        return repeated

    def _read_outcome(self, y: pd.Series, repeated: BoolArray | None) -> None:
        advice = "" if self.spec.several_chosen else SEVERAL_CHOSEN_ADVICE
        flags = read_flags(y, "In the long layout y marks the chosen row, so it", advice)
        self.chosen, self.classes, self._missing["y"] = flags.yes, flags.spellings, flags.missing
        if self.spec.several_chosen:
            return
        rows, cases = np.flatnonzero(flags.yes), self.cases
        if repeated is not None and self.alternatives is not None:
            # A chosen row that was entered twice is one choice, and a fault of its own.
            pairs = pd.MultiIndex.from_arrays([cases.codes[rows], self.alternatives.codes[rows]])
            rows = rows[~(pairs.duplicated() & repeated[rows])]
        case = cases.codes[rows] if cases.period is None else rows // cases.period
        self._chosen_rows = rows
        if len(case) == len(cases) and case[0] >= 0 and (case[1:] > case[:-1]).all():
            return

        counts = np.bincount(case + 1, minlength=len(cases) + 1)
        matters = np.ones(len(cases), dtype=bool) if self.live is None else cases.having(self.live)
        several, none = matters & (counts[1:] > 1), matters & (counts[1:] == 0)
        if flags.missing is not None:
            none &= ~cases.having(flags.missing if self.live is None else flags.missing & self.live)
        if several.any():
            self.problems.append(
                Problem(
                    "several chosen rows", np.flatnonzero(several), advice=SEVERAL_CHOSEN_ADVICE
                )
            )
        if np.count_nonzero(none) > counts[0]:
            self.problems.append(
                Problem("no chosen row", np.flatnonzero(none), advice=NO_CHOSEN_ADVICE)
            )
        else:
            self._report(
                "a chosen row without its case id", cases.rows_of(none) if none.any() else None
            )


def _all_distinct(numbers: IntArray) -> bool:
    low, high = numbers.min(), numbers.max()
    if low < 0 or high > 16 * len(numbers):
        return bool(np.diff(np.sort(numbers)).all())
    seen = np.zeros(high + 1, dtype=bool)
    seen[numbers] = True
    return bool(np.count_nonzero(seen) == len(numbers))


def _read_cases(spec: Spec, table: Table, metadata: Metadata, owner: str) -> Key:
    if as_list(spec.case):
        return Key(table.key(spec.case, "case"))
    if metadata.groups is None:
        keys = "case='case_id'" + ("" if spec.several_chosen else ", alternative='alternative'")
        raise ValueError(NO_CASES.format(owner=owner, keys=keys))
    return Key(table.key_beside(metadata.groups, "groups"))


def _read_labels(series: pd.Series, period: int | None) -> tuple[Labels, bool]:
    """Read the alternatives, and tell whether every case lists the same ones in order."""
    values = comparable(series) if period else None
    if period and values is not None and (values[period:] == values[:-period]).all():
        first = Labels.read(series.iloc[:period])
        if len(first.values) == period:
            codes = np.tile(
                first.codes.astype(np.min_scalar_type(-period - 1)), len(series) // period
            )
            return replace(first, codes=codes), True
    labels = Labels.read(series)
    regular = (
        len(labels.values) == period
        and (labels.codes.reshape(-1, period) == np.arange(period)).all()
    )
    return labels, bool(regular)
