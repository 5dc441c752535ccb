"""Where the raw data holds a feature, and what follows from changing it there."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.read import read_choices
from sklearn_choice._design.editing import (
    Place,
    differs,
    find_columns,
    overwritten,
    require_alternative,
)
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta
from sklearn_choice._typing import BoolArray, Name

NO_LABELS = (
    "needs labelled alternatives: name their column with the model's alternative=, or pass "
    "alternatives=, one label per row. The model need not have been fitted with them."
)


def split_target(target: Any) -> tuple[Any, Any]:
    """Read ``"price"`` or ``("price", "air")`` as a feature and an alternative, "" for all."""
    if not isinstance(target, tuple):
        return target, ""
    if len(target) != 2:
        raise ValueError(f"Name a column, or a (column, alternative) pair; got {target!r}.")
    return target


def labels_offered(sample: ModelOnData) -> list[Any] | None:
    """List in the model's order the alternatives that some case offers; None if unlabelled."""
    data = sample.read()
    if data.alternatives is None:
        return None
    own = data.choices.labels or []
    codes = [sets.alternative_of_cell[sets.is_available] for sets in data.choices.sets]
    offered = {own[code] for code in np.flatnonzero(np.bincount(np.concatenate(codes)))}
    return [label for label in data.alternatives if label in offered]


def columns_of(sample: ModelOnData, feature: Name) -> dict[Any, Name]:
    """Find a feature's raw column for each alternative, or under "" its one column."""
    layout = sample.results.design.layout
    return find_columns(layout, sample.table, feature, transformed=bool(sample.steps))


def places_of(sample: ModelOnData, target: Any) -> list[Place]:
    """Find where X holds ``"price"``, or ``("price", "air")``."""
    feature, label = split_target(target)
    columns = columns_of(sample, feature)
    if not columns:
        sample.table.require([feature], "features")
    everywhere = np.ones(sample.table.n_rows, dtype=bool)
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
    design = sample.results.design
    if columns[""] in design.case_level or not design.layout.may_vary(columns[""]):
        raise ValueError(
            f"{feature!r} describes the whole case, so it cannot change for {label!r} alone."
        )
    labels = sample.rows.labels
    if labels is None:
        raise ValueError(f"Changing {feature!r} for {label!r} alone {NO_LABELS}")
    require_alternative(label, labels.values, "X")
    return [Place(columns[""], label, labels.codes == labels.values.index(label))]


def with_values(sample: ModelOnData, *changes: tuple[Place, Any]) -> ModelOnData:
    """Return a copy with new values, one or one per row, in some places."""
    columns: dict[Name, pd.Series] = {}
    for place, values in changes:
        name = place.column
        old = columns[name] if name in columns else sample.table.column(name)
        columns[name] = overwritten(old, place.rows, values)
    return sample.with_columns(columns)


def differing(before: ModelOnData, after: ModelOnData, columns: Iterable[Name]) -> list[Name]:
    """List which of the estimator's columns have other values in changed data."""
    old, new = before.model_table, after.model_table
    return [name for name in columns if name in old and differs(old, new, name)]


def separated_in(delta: Delta, before: ModelOnData, after: ModelOnData) -> BoolArray:
    """Mark the flat directions of separation whose columns differ in changed data.

    The probabilities that such a term rules are stuck at 0 or 1, so no gradient shows it.
    """
    design, involved = delta.results.design, delta.separated_terms
    read = design.layout.columns_read if involved.any() else {}
    changed = {read[column] for column in differing(before, after, read)}
    moved = [feature is not None and feature in changed for feature in design.terms.features]
    return np.logical_or.reduce(involved[np.flatnonzero(moved)])


def require_as_valid(before: ModelOnData, after: ModelOnData) -> None:
    """Refuse changes that spoil valid rows: dropping those would pass for an effect."""
    for fault in _faults(after):
        known = np.logical_or.reduce([old.cells for old in _faults(before)])
        if (fault.cells & ~known).any():
            raise ValueError(
                f"The scenario leaves cases with {fault.reason}, where X has no such fault. "
                "Give every available alternative a value; one that becomes available needs "
                "all its attributes."
            )


def _faults(sample: ModelOnData) -> list[Any]:
    """List what is wrong with some rows, whether or not the model would drop them."""
    layout = sample.results.design.layout
    problems = read_choices(
        layout, sample.model_table, None, sample.metadata, weighted=True, settle=False
    ).problems
    return [problem for problem in problems if problem.cells is not None]
