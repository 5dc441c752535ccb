"""A fitted model beside the raw data that it is asked about."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from sklearn_choice._data.keys import Key
from sklearn_choice._data.problems import Problem
from sklearn_choice._data.spec import NO_METADATA, Metadata, as_list
from sklearn_choice._data.table import Table, is_frame, key_parts
from sklearn_choice._design.design import ChoiceData
from sklearn_choice._design.editing import (
    Place,
    RowMap,
    columns_read,
    differs,
    find_columns,
    overwritten,
    require_alternative,
    with_columns,
)
from sklearn_choice._evaluate.composite import Composite, results_of, unwrap
from sklearn_choice._models.classifier import ChoiceClassifier
from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray, Data, IntArray, Name
from sklearn_choice._words import first_few
from sklearn_choice.inspection._delta import Delta

NO_LABELS = (
    "needs labelled alternatives: name their column with the model's alternative=, or pass "
    "alternatives=, one label per row. The model need not have been fitted with them."
)


@dataclass(frozen=True)
class Sample:
    """Raw data, which may be changed before the model's pipeline and reader see it."""

    composite: Composite
    delta: Delta
    X: Data
    metadata: Metadata = NO_METADATA
    #: For a subgroup, its rows in the whole data.
    source_rows: IntArray | None = None

    @classmethod
    def of(cls, model: Any, X: Data, metadata: Metadata, purpose: str) -> "Sample":
        """Pair any wrapping of a model that gives probabilities with data."""
        results, composite = results_of(model, purpose), unwrap(model)
        if not isinstance(composite.estimator, ChoiceClassifier):
            raise TypeError(
                f"{purpose} needs choice probabilities, which "
                f"{type(composite.estimator).__name__} does not give."
            )
        return cls(composite, Delta(results), X, metadata)

    @property
    def results(self) -> Results:
        """The model's fit."""
        return self.delta.results

    @cached_property
    def table(self) -> Table:
        """The raw columns."""
        header = None if self.composite.transformers else self.results.design.reader.header
        return Table(self.X, header)

    @cached_property
    def transformed(self) -> Table:
        """The columns as the estimator reads them."""
        return Table(self._model_input, self.results.design.reader.header)

    @cached_property
    def rows(self) -> RowMap:
        """Each row's case, weight and alternative."""
        design, metadata = self.results.design, self.metadata
        observations = design.observe(self._model_input, None, metadata, weighted=True)
        return RowMap.of(observations, self.transformed, metadata)

    @cached_property
    def faults(self) -> list[Problem]:
        """What is wrong with the rows, whether or not the model would drop them."""
        reader = self.results.design.reader
        return reader.read(self.transformed, None, self.metadata, weighted=True).problems

    def require_as_valid(self, changed: "Sample") -> None:
        """Refuse changes that spoil valid rows: dropping those would pass for an effect."""
        known = reduce(
            or_, (fault.cells for fault in self.faults if fault.cells is not None), np.False_
        )
        for fault in changed.faults:
            if fault.cells is not None and (fault.cells & ~known).any():
                raise ValueError(
                    f"The scenario leaves cases with {fault.reason}, where X has no such fault. "
                    "Give every available alternative a value; one that becomes available needs "
                    "all its attributes."
                )

    def read(self, *, relative: bool = True) -> ChoiceData:
        """Turn the data into blocks."""
        data = self.results.design.read(
            self._model_input, None, self.metadata, weighted=True, relative=relative
        )
        if not data.blocks.count():
            raise ValueError("X has no valid case with an available alternative and a weight.")
        return data

    def labels_offered(self) -> list[Any] | None:
        """List in the model's order the alternatives that some case offers; None if unlabelled."""
        data = self.read()
        if data.alternatives is None:
            return None
        own = data.observations.labels or []
        codes = [sets.alternative_of_cell[sets.is_available] for sets in data.observations.sets]
        offered = {own[code] for code in np.flatnonzero(np.bincount(np.concatenate(codes)))}
        return [label for label in data.alternatives if label in offered]

    def columns_of(self, feature: Name) -> dict[Any, Name]:
        """Find a feature's raw column for each alternative, or under "" its one column."""
        reader, piped = self.results.design.reader, bool(self.composite.transformers)
        return find_columns(reader, self.table, feature, transformed=piped)

    def places(self, target: Any) -> list[Place]:
        """Find where X holds ``"price"``, or ``("price", "air")``."""
        feature, label = split_target(target)
        columns = self.columns_of(feature)
        if not columns:
            self.table.require([feature], "features")
        everywhere = np.ones(self.table.n_rows, dtype=bool)
        if label == "":
            return [Place(column, owner, everywhere) for owner, column in columns.items()]
        if "" not in columns:
            require_alternative(label, list(columns), f"The attribute {feature!r}")
            if list(columns.values()).count(columns[label]) > 1:
                raise ValueError(
                    f"The column {columns[label]!r} serves several alternatives, so it cannot "
                    f"change for {label!r} alone. Name the column instead."
                )
            return [Place(columns[label], label, everywhere)]
        design = self.results.design
        per_case = [coding.feature for coding in design.terms.per_case]
        if design.spec.layout == "wide" or columns[""] in per_case:
            raise ValueError(
                f"{feature!r} describes the whole case, so it cannot change for {label!r} alone."
            )
        labels = self.rows.labels
        if labels is None:
            raise ValueError(f"Changing {feature!r} for {label!r} alone {NO_LABELS}")
        require_alternative(label, labels.values, "X")
        return [Place(columns[""], label, labels.codes == labels.values.index(label))]

    def cut(self, place: Place) -> Place:
        """Narrow a place in the whole data to this subgroup."""
        rows = self.source_rows
        return place if rows is None else replace(place, rows=place.rows[rows])

    def separated_in(self, changed: "Sample") -> BoolArray:
        """Mark the flat directions of separation whose columns differ in changed data.

        The probabilities that such a term rules are stuck at 0 or 1, so no gradient shows it.
        """
        results, involved = self.results, self.delta.separated_terms
        read = columns_read(results.design.reader) if involved.any() else {}
        differing = {read[column] for column in self.differing(changed, read)}
        features = results.design.terms.features
        moved = [feature is not None and feature in differing for feature in features]
        return np.logical_or.reduce(involved[np.flatnonzero(moved)])

    def differing(self, changed: "Sample", columns: Iterable[Name]) -> list[Name]:
        """List which of the estimator's columns have other values in changed data."""
        before, after = self.transformed, changed.transformed
        return [name for name in columns if name in before and differs(before, after, name)]

    def with_values(self, *changes: tuple[Place, Any]) -> "Sample":
        """Return a copy with new values, one or one per row, in some places."""
        columns: dict[Name, pd.Series] = {}
        for place, values in changes:
            name = place.column
            old = columns[name] if name in columns else self.table.column(name)
            columns[name] = overwritten(old, place.rows, values)
        return replace(self, X=with_columns(self.X, self.table, columns)) if columns else self

    def subgroup_names(self, by: Any) -> list[Name]:
        """Name the index levels of the subgroups."""
        if self._names_columns(by):
            return as_list(by)
        return [getattr(part, "name", None) or "group" for part in key_parts(by)]

    def subgroups(self, by: Any) -> dict[tuple[Any, ...], "Sample"]:
        """Split the cases by columns or by values, in sorted order."""
        names, table = self.subgroup_names(by), self.table
        if not names:
            return {(): self}
        named, rows = self._names_columns(by), self.rows
        key = Key([table.column(name) for name in names] if named else table.key_beside(by, "by"))
        used = rows.in_use
        if (key.codes[used] < 0).any():
            raise ValueError(f"by= has missing values in {first_few(names)}; fill them in.")
        if rows.differ_within_cases(key.codes):
            raise ValueError(
                f"by= needs one value per case, but {first_few(names)} varies within cases."
            )
        codes = np.append(rows.per_case(key.codes[used], used, -1), -1)[rows.case]
        members = pd.Series(codes).groupby(codes).indices
        ids = [label if len(names) > 1 else (label,) for label in key.ids]
        order = [code for code in np.argsort(key.ranks) if code in members]
        return {ids[code]: self.take(members[code]) for code in order}

    def take(self, rows: IntArray) -> "Sample":
        """Return some of the rows."""
        beside = {
            name: pd.DataFrame(dict(enumerate(self._parts_beside(values, name, rows))))
            if name == "groups"
            else self._parts_beside(values, name, rows)[0]
            for name, values in vars(self.metadata).items()
            if values is not None and not np.isscalar(values)
        }
        X = self.X if is_frame(self.X) or self.table.matrix is None else self.table.matrix
        metadata = replace(self.metadata, **beside)
        return replace(self, X=_safe_indexing(X, rows), metadata=metadata, source_rows=rows)

    @cached_property
    def _model_input(self) -> Data:
        return self.composite.transform(self.X)

    def _parts_beside(self, values: Data, what: str, rows: IntArray) -> list[pd.Series]:
        parts = self.table.key_beside(values, what)
        return [part.iloc[rows].reset_index(drop=True) for part in parts]

    def _names_columns(self, by: Any) -> bool:
        if isinstance(by, list):
            return len(by) != self.table.n_rows or all(name in self.table for name in by)
        return not pd.api.types.is_list_like(by)


def split_target(target: Any) -> tuple[Any, Any]:
    """Read ``"price"`` or ``("price", "air")`` as a feature and an alternative, "" for all."""
    if not isinstance(target, tuple):
        return target, ""
    if len(target) != 2:
        raise ValueError(f"Name a column, or a (column, alternative) pair; got {target!r}.")
    return target
