"""The long layout: one row per case and alternative."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.softmax import log_complement
from sklearn_choice._data.arrange import arrange, as_given
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.keys import Key, comparable
from sklearn_choice._data.labels import Labels, refuse_lookalikes
from sklearn_choice._data.layout import Layout, saved_row_numbers
from sklearn_choice._data.outcomes import read_marks
from sklearn_choice._data.outside import find_outside_option, marks_of
from sklearn_choice._data.problems import NO_CASES
from sklearn_choice._data.spec import Metadata, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, Data, FloatArray, Name
from sklearn_choice._words import first_few


@saved("long layout")
@dataclass(frozen=True, kw_only=True)
class LongLayout(Layout):
    """Each row is a cell, and y marks the chosen ones."""

    cell_noun = "row"

    def locate(
        self, table: Table, y: Data, metadata: Metadata, counted: BoolArray | None, *, first: bool
    ) -> ChoiceData:
        cases = self.group_rows(table, metadata)
        labels, regular = self._labels(table, metadata, cases.period)
        data = ChoiceData(
            layout=self,
            table=table,
            cases=cases,
            shape=(table.n_rows,),
            alternatives=labels and replace(labels, codes=labels.codes[:, None]),
            regular=regular,
        )
        classes = np.arange(2) if y is None else read_marks(data, [table.beside(y, "y")])
        if first:
            data.layout = replace(self._with_features(table, metadata), classes=classes)
            if labels is None and not self.spec.several_chosen:
                data.layout = find_outside_option(data)
        if data.layout.outside is not None:
            data.outside = marks_of(table, *data.layout.outside)
        return data

    def arrange(
        self, data: ChoiceData, cells: BoolArray | None
    ) -> tuple[list[Any] | None, list[ChoiceSets]]:
        rows, codes, labels = None if cells is None else cells[:, 0], None, None
        if data.alternatives is not None:
            found = replace(data.alternatives, codes=data.alternatives.codes[:, 0]).among(rows)
            codes, labels = found.codes, found.values
            refuse_lookalikes(labels, repr(self.source_of_labels))
        if data.regular and rows is None:
            return labels, [as_given(data.cases, codes)]
        has_own_terms = self.spec.fit_intercept or bool(self.spec.listed_alternative_specific)
        n_labels = len(labels or ())
        return labels, arrange(data.cases, rows, codes, n_labels, prefer_aligned=has_own_terms)

    def gather(self, data: ChoiceData, features: list[Name], sets: ChoiceSets) -> list[Any]:
        return [sets.fold(values) for values in data.columns.take(features, sets.cells)]

    def proba_by_class(self, proba: FloatArray) -> FloatArray:
        return np.stack([1 - proba, proba]).T

    def log_proba_by_class(self, log_proba: FloatArray, data: ChoiceData) -> FloatArray:
        rest = np.where(np.isnan(log_proba), np.nan, 0.0)
        for sets in data.sets:
            own = np.where(sets.is_available, sets.take(log_proba), -np.inf)
            sets.put(rest, log_complement(np.ascontiguousarray(own)))
        return np.stack([rest, log_proba]).T

    def predicted_classes(self, marked: BoolArray) -> NDArray[Any]:
        return self.classes[marked.view(np.uint8)]

    def may_vary(self, feature: Name) -> bool:
        return True

    @property
    def source_of_labels(self) -> Name:
        return self.spec.alternative or "alternatives"

    def group_rows(self, table: Table, metadata: Metadata) -> Key:
        if as_list(self.spec.case):
            return Key(table.key(self.spec.case, "case"))
        if metadata.groups is None:
            labels = "" if self.spec.several_chosen else ", alternative='alternative'"
            keys = f"case='case_id'{labels}"
            raise ValueError(NO_CASES.format(owner=table.header.owner, keys=keys))
        return Key(table.key_beside(metadata.groups, "groups"))

    def _with_features(self, table: Table, metadata: Metadata) -> Layout:
        spec = self.spec
        roles = [*spec.case_roles, spec.alternative, spec.availability, spec.offset]
        if spec.features is not None:
            features = list(dict.fromkeys(as_list(spec.features)))
            # A formula may single out alternatives, as in cost:I(mode == 'air').
            free = [] if spec.formula is None else [spec.alternative]
            if both := [name for name in roles if name in features and name not in free]:
                raise ValueError(
                    f"{spec.names_features} lists {first_few(both)}, which has another role. To "
                    "use it as a feature too, copy the column under a new name."
                )
            return replace(self, features=features)
        # With groups=X["id"], that column has a role too.
        keys = [(spec.case, metadata.groups), (spec.alternative, metadata.alternatives)]
        roles += [getattr(values, "name", None) for name, values in keys if name is None]
        ignored = {name: "row numbers" for name in saved_row_numbers(table) if name not in roles}
        taken = {*roles, *spec.family_columns, *ignored}
        features = [name for name in table.header.names if name not in taken]
        return replace(self, features=features, ignored=ignored)

    def _labels(
        self, table: Table, metadata: Metadata, period: int | None
    ) -> tuple[Labels | None, bool]:
        """Read the alternatives, and tell whether every case lists the same ones in order."""
        if self.spec.alternative is not None:
            return _read_labels(table.column(self.spec.alternative, "alternative"), period)
        if metadata.alternatives is not None:
            return _read_labels(table.beside(metadata.alternatives, "alternatives"), period)
        return None, period is not None


def _read_labels(series: pd.Series, period: int | None) -> tuple[Labels, bool]:
    values = comparable(series) if period else None
    if period and values is not None and (values[period:] == values[:-period]).all():
        first = Labels.read(series.iloc[:period])
        if len(first.values) == period:
            codes = first.codes.astype(np.min_scalar_type(-period - 1))
            return replace(first, codes=np.tile(codes, len(series) // period)), True
    labels = Labels.read(series)
    regular = (
        len(labels.values) == period
        and (labels.codes.reshape(-1, period) == np.arange(period)).all()
    )
    return labels, bool(regular)
