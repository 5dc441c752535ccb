"""The wide layout: one row per case."""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.labels import Labels, in_order, refuse_lookalikes
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.wide_columns import Attributes, WideColumns, find_attributes, role_stem
from sklearn_choice._data.wide_outcome import as_classes, read_chosen_labels
from sklearn_choice._data.wide_rows import WideObservations
from sklearn_choice._typing import Data, Name
from sklearn_choice._words import counted, first_few


class WideReader(WideColumns):
    """Finds the parts of wide data's columns at fit, and reads data by them."""

    @classmethod
    def for_table(
        cls, spec: Spec, table: Table, y: pd.Series, chosen: Labels, *, encoded: bool = False
    ) -> "WideReader":
        """Find the alternatives in the chosen labels and in the names of the columns.

        With `encoded`, y holds the ranks of the sorted labels instead of the labels.
        """
        unclaimed = {*spec.case_roles, *spec.listed_case_specific}
        attributes = find_attributes(
            spec.attributes,
            [name for name in table.header.names if name not in unclaimed],
            [] if encoded else chosen.values,
            availability=spec.availability,
            offset=spec.offset,
        )
        named = in_order(label for columns in attributes.values() for label in columns)
        if encoded and named:
            alternatives = _decoded_alternatives(named, chosen.values)
            classes = np.arange(len(alternatives))
        else:
            alternatives = _joined_alternatives(named, chosen.values)
            classes = as_classes(alternatives, y)
        features = _features(spec, table, attributes)
        return cls(spec, table.header, features, alternatives, classes, attributes, chosen.declared)

    def read(
        self, table: Table, y: Data, metadata: Metadata, *, weighted: bool = False
    ) -> WideObservations:
        """Read X; y is None, labels, or `Labels` that are already read."""
        if not (y is None or isinstance(y, Labels)):
            y = read_chosen_labels(table.beside(y, "y"))
        return WideObservations(self, table, y, metadata, weighted=weighted or y is not None)


def _joined_alternatives(named: list[Any], chosen: list[Any]) -> list[Any]:
    alternatives = in_order([*chosen, *named])
    refuse_lookalikes(alternatives, "y and the names of the columns" if named else "y")
    if named and not set(named) & set(chosen):
        raise ValueError(
            f"y holds {first_few(in_order(chosen))}, but the attributes' columns are for "
            f"{first_few(named)}. Give y the same labels, or pass attributes={{stem: "
            "{alternative: column}} with y's labels as the keys."
        )
    if len(alternatives) < 2:
        raise ValueError(
            f"y holds {counted(len(alternatives), 'class')} ({first_few(alternatives)}), but a "
            "choice needs at least two."
        )
    return alternatives


def _decoded_alternatives(named: list[Any], ranks: list[int]) -> list[Any]:
    if set(ranks) != set(range(len(named))):
        raise ValueError(
            f"cross_val_predict replaced y's labels by the numbers {first_few(sorted(ranks))}, "
            f"which do not pair off with the alternatives that have columns, {first_few(named)}. "
            "Give every alternative a column (zeros will do) and use stratified folds, or convert "
            "the data with wide_to_long."
        )
    return named


def _features(spec: Spec, table: Table, attributes: Attributes) -> list[Name]:
    """List stems and case-specific columns, in the order of `features` or else of X."""
    stem_of = {column: stem for stem, columns in attributes.items() for column in columns.values()}
    roles = [
        *spec.case_roles,
        role_stem("availability", spec.availability),
        role_stem("offset", spec.offset),
    ]
    if clash := [
        stem for stem in attributes if stem in table.positions and stem not in [*roles, *stem_of]
    ]:
        raise ValueError(
            f"{first_few(clash)} is both an attribute and a column of X. Rename the column."
        )
    listed = table.header.names if spec.features is None else as_list(spec.features)
    features = list(
        dict.fromkeys(name if name in attributes else stem_of.get(name, name) for name in listed)
    )
    if spec.features is None:
        return [name for name in dict.fromkeys([*features, *attributes]) if name not in roles]
    partial = [
        name
        for name in features
        if name in attributes
        and name not in listed
        and not set(attributes[name].values()) <= set(listed)
    ]
    if wrong := [*(name for name in features if name in roles), *partial]:
        raise ValueError(
            f"features= lists {first_few(wrong)}, which has another role or is only part of an "
            "attribute. List case-specific columns and whole attributes, the latter by their stems."
        )
    return features
