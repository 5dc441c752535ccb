"""Dealing a feature's values to other cases, so that the choice sets stay valid."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.read import read_choices
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.varying import row_of_each_case
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._typing import BoolArray, IntArray, Name
from sklearn_choice.inspection._places import columns_of

# A choice set is common if this many cases have it, and an alternative if this share does.
_COMMON_SET, _COMMON_ALTERNATIVE = 10, 0.1


@dataclass(frozen=True)
class Permuter:
    """A model's data, with the case and the alternative of each cell."""

    data: ModelOnData

    @cached_property
    def choices(self) -> ChoiceData:
        data, metadata = self.data, self.data.metadata
        if data.is_ours:
            return data.read().choices
        if "case" not in data.roles and metadata.groups is None:
            data.predictions()  # refuses long data, whose rows must not pass for cases
            metadata = Metadata(groups=np.arange(data.table.n_rows))
        spec = Spec(features=[], fit_intercept=False, **data.roles)
        return read_choices(spec, data.table, None, metadata, weighted=True)

    @cached_property
    def cells(self) -> BoolArray:
        """The cells in use."""
        return self.choices.among(self.choices.kept, self.choices.cases.codes >= 0)

    @cached_property
    def used(self) -> IntArray:
        """The numbers of the cases in use."""
        return np.flatnonzero(self.choices.cases_with(self.cells))

    def features(self) -> dict[Name, dict[Any, Name]]:
        """Give each feature its raw column for each alternative, or under "" its one column."""
        data, layout = self.data, self.choices.layout
        names, stems = data.table.header.names, list(layout.attributes)
        if data.steps:
            # A step may rename the columns of an attribute, or make it from another.
            stems += layout.stems_among([name for name in names if name not in layout.columns_read])
        found = {stem: columns_of(data, stem) for stem in stems}
        spread = {column for columns in found.values() for column in columns.values()}
        found |= {name: {"": name} for name in names if name not in spread}

        spec = layout.spec
        roles = [*spec.case_roles, *as_list(spec.alternative), *as_list(spec.scale)]
        for role in ("availability", "offset"):
            roles += layout.columns_of_role(role).values()
        fixed = {*roles, *(map(data.column_name, roles) if data.is_ours else ())}
        return {name: own for name, own in found.items() if own and fixed.isdisjoint(own.values())}

    def shuffled(self, columns: dict[Any, Name], orders: list[IntArray]) -> Iterator[ModelOnData]:
        """Yield a copy of the data for each order of the cases in use."""
        values = {label: self.data.table.column(name) for label, name in columns.items()}
        for order in orders:
            donors = np.arange(len(self.choices.cases))
            donors[self.used] = self.used[order]
            yield self.data.with_columns(
                {
                    columns[label]: column.iloc[self._sources(column, label, donors)]
                    for label, column in values.items()
                }
            )

    def _sources(self, column: pd.Series, label: Any, donors: IntArray) -> IntArray:
        """Find the row from which each row takes its value."""
        choices, slot = self.choices, self.choices.slot(label)
        in_use = choices.rows_with(self.cells[:, slot])
        rows, sources = np.flatnonzero(in_use), np.arange(len(column))
        case = choices.cases.codes[rows]
        if label == "":
            with_value, varies = row_of_each_case(choices.cases, column, in_use)
            if not varies.any():
                sources[rows] = with_value[donors[case]]
                return sources
        # Within a pool, line the rows up by case twice: as they are, and as the donors come.
        labels, pools = self._labels[rows, slot][:, 0], self._pools[rows, slot][:, 0]
        takers, givers = (np.lexsort([labels, c, pools]) for c in (case, donors.argsort()[case]))
        sources[rows[takers]] = rows[givers]
        return sources

    @cached_property
    def _labels(self) -> IntArray:
        """Number each cell's label; 0 if it has none."""
        owners = self.choices.owners
        codes = 0 if owners is None else owners.codes.astype(np.intp) + 1
        return np.broadcast_to(codes, self.choices.grid)

    @cached_property
    def _pools(self) -> IntArray:
        """Number the groups of cells that exchange values: by choice set, or else by label."""
        case, labels = self.choices.cases.codes, self._labels
        counts = np.bincount(labels[self.cells], minlength=labels.max() + 1)
        # Equal sets have equal sums of their labels' random numbers, and others do not.
        numbers = np.random.default_rng(0).integers(2**63, size=len(counts), dtype=np.uint64)
        sums = np.zeros(len(self.choices.cases), dtype=np.uint64)
        np.add.at(sums, case, (numbers[labels] * self.cells).sum(axis=1))
        sets = pd.factorize(sums)[0]
        common_set = (np.bincount(sets) >= _COMMON_SET)[sets[case], None]
        common_label = (counts >= _COMMON_ALTERNATIVE * len(self.used))[labels]
        return np.where(common_set, len(counts) + sets[case, None], common_label * labels)
