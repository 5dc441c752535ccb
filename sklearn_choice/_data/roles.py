"""Role columns that a scorer names by itself, apart from any model."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.labels import Labels, present_in_order, refuse_lookalikes
from sklearn_choice._data.spec import Metadata, check_option
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_numbers
from sklearn_choice._data.wide_columns import find_attributes, role_stem
from sklearn_choice._typing import Data, FloatArray, IntArray

#: The keywords that describe the raw X.
ROLES = ("case", "alternative", "offset", "availability", "weight", "weight_type")


def check_roles(names: Mapping[str, Any]) -> None:
    """Refuse unknown keywords, and values where names belong."""
    for role, name in names.items():
        if role not in ROLES:
            raise TypeError(f"Unexpected keyword {role!r}. The roles are {', '.join(ROLES)}.")
        if role != "case" and not isinstance(name, tuple) and np.ndim(name):
            raise TypeError(
                f"{role}= takes the name of a column or index level of X, not its values, so "
                "that each fold gets its own rows."
            )
    check_option("weight_type", names.get("weight_type", "sampling"), ["sampling", "frequency"])


class Roles:
    """The columns of the raw X that have a role. A role named as None is switched off."""

    def __init__(self, X: Data, names: Mapping[str, Any]) -> None:
        check_roles(names)
        self.names, self._X = names, X

    @cached_property
    def table(self) -> Table:
        return Table(self._X)

    def is_set(self, role: str) -> bool:
        return self.names.get(role) is not None

    def column(self, role: str) -> pd.Series:
        return self.table.column(self.names[role], role)

    def fill_in(self, metadata: Metadata, *roles: str) -> Metadata:
        """Take the per-row values of some roles from their columns, where these are named."""
        wanted = set(filter(self.is_set, roles))
        if "case" in wanted:
            parts = self.table.key(self.names["case"], "case")
            key = parts[0].array if len(parts) == 1 else pd.MultiIndex.from_arrays(parts)
            metadata = replace(metadata, groups=key)
        if "alternative" in wanted:
            metadata = replace(metadata, alternatives=self.column("alternative").array)
        if "weight" in wanted:
            if metadata.sample_weight is not None:
                raise ValueError(
                    f"Both weight={self.names['weight']!r} and sample_weight were given. Use one."
                )
            metadata = replace(metadata, sample_weight=self.column("weight").array)
        return metadata

    def cells(self, role: str, wide_labels: list[Any] | None) -> Data:
        """Read the offset or availability: a long column, or one wide column per label."""
        if not self.is_set(role):
            return None
        if wide_labels is None:
            return self.column(role).array
        table, stem = self.table, self.names[role]
        attributes = find_attributes(None, table.header.names, wide_labels, **{role: stem})
        columns = attributes[role_stem(role, stem)]
        default = np.full(table.n_rows, 1.0 if role == "availability" else 0.0)
        return np.column_stack(
            [
                table.column(columns[label], role) if label in columns else default
                for label in wide_labels
            ]
        )

    def offsets(self, wide_labels: list[Any] | None) -> FloatArray | None:
        """Read one offset per cell, as a flat array."""
        cells = self.cells("offset", wide_labels)
        if cells is None:
            return None
        where = f"The offset {self.names['offset']!r}"
        columns = [read_numbers(column, where) for _, column in pd.DataFrame(cells).items()]
        return np.stack(columns, axis=1, dtype=float).ravel()

    def labels(self) -> tuple[list[Any], IntArray]:
        """Read long data's alternatives in order, and each row's code; -1 if missing."""
        labels = Labels.read(self.column("alternative"))
        refuse_lookalikes(labels.values, repr(self.names["alternative"]))
        ordered = present_in_order(labels.values, labels.declared)
        return ordered, labels.places_in(ordered)
