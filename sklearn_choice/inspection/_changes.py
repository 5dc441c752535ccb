"""What follows from a change to the raw data."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sklearn_choice._data.read import read_choices
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta
from sklearn_choice._evaluate.editing import differs
from sklearn_choice._typing import BoolArray, Name


def differing(before: ModelOnData, after: ModelOnData, columns: Iterable[Name]) -> list[Name]:
    """List which of the estimator's columns have other values in changed data."""
    old, new = before.model_table, after.model_table
    return [name for name in columns if name in old and differs(old, new, name)]


def changed_features(before: ModelOnData, after: ModelOnData) -> set[Name]:
    """Find the features that have other values in changed data; None is the offset or scale."""
    read = before.choices.layout.columns_read
    return {read[column] for column in differing(before, after, read)}


def separated_in(delta: Delta, before: ModelOnData, after: ModelOnData) -> BoolArray:
    """Mark the flat directions of separation whose columns differ in changed data.

    The probabilities that such a term rules are stuck at 0 or 1, so no gradient shows it.
    """
    design, involved = delta.results.design, delta.separated_terms
    changed = changed_features(before, after) if involved.any() else set()
    moved = [term for feature in changed - {None} for term in design.terms_of(feature)]
    return np.logical_or.reduce(involved[moved])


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
    layout = sample.design.layout
    problems = read_choices(
        layout, sample.model_table, None, sample.metadata, weighted=True, settle=False
    ).problems
    return [problem for problem in problems if problem.cells is not None]
