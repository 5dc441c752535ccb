"""Which of the model's columns a change to the raw data reaches, if any."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from sklearn_choice._data.values import holds_numbers, values_of
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta
from sklearn_choice._evaluate.editing import differs
from sklearn_choice._evaluate.rows import Place
from sklearn_choice._typing import BoolArray, Name
from sklearn_choice._words import feature_name
from sklearn_choice.inspection._places import places_of

# A value beyond any bin's edge.
_FAR = 1e18


def _differing(before: ModelOnData, after: ModelOnData, columns: Iterable[Name]) -> list[Name]:
    """List which of the estimator's columns have other values in changed data."""
    old, new = before.model_table, after.model_table
    return [name for name in columns if name in old and differs(old, new, name)]


def changed_features(before: ModelOnData, after: ModelOnData) -> set[Name]:
    """Find the features that have other values in changed data; None is the offset or scale."""
    read = before.choices.layout.columns_read
    return {read[column] for column in _differing(before, after, read)}


def separated_in(delta: Delta, before: ModelOnData, after: ModelOnData) -> BoolArray:
    """Mark the flat directions of separation whose columns differ in changed data.

    The probabilities that such a term rules are stuck at 0 or 1, so no gradient shows it.
    """
    design, involved = delta.results.design, delta.separated_terms
    changed = changed_features(before, after) if involved.any() else set()
    moved = [term for feature in changed - {None} for term in design.terms_of(feature)]
    return np.logical_or.reduce(involved[moved])


def require_use(
    sample: ModelOnData, feature: Name, changes: Iterable[tuple[Place, Any]] = ()
) -> None:
    """Refuse changes that could not matter, which would pass for a finding of no effect."""
    if not is_used(sample, feature, changes):
        raise ValueError(f"The model does not use {feature!r}, so changing it has no effect.")


def is_used(sample: ModelOnData, feature: Name, changes: Iterable[tuple[Place, Any]] = ()) -> bool:
    """Tell whether a raw column may reach the estimator, under these changes or any others."""
    layout, places = sample.choices.layout, places_of(sample, feature)
    used = [
        *layout.columns_read,
        *layout.columns_of_role("availability").values(),
        layout.spec.weight,
    ]
    if not sample.steps:
        return any(place.column in used for place in places)
    if any(is_encoded(sample, place.column) for place in places):
        return True
    trials = (sample.with_values(change) for change in chain(_probes(sample, places), changes))
    return not _none_reaches(sample, trials, places, used)


def _probes(sample: ModelOnData, places: list[Place]) -> Iterator[tuple[Place, Any]]:
    """Yield changes that tell a dropped column from one whose change stays within a bin."""
    for place in places:
        column = sample.table.column(place.column)
        yield place, np.roll(values_of(column)[place.rows], 1)
        if holds_numbers(column):
            yield from ((place, _FAR), (place, -_FAR))


@np.errstate(all="ignore")
def _none_reaches(
    sample: ModelOnData, trials: Iterable[ModelOnData], places: list[Place], used: list[Name]
) -> bool:
    """Tell whether some trials change the raw places, but none changes a used column."""
    is_tried = False
    for trial in trials:
        try:
            if _differing(sample, trial, used):
                return False
        except (ValueError, KeyError):
            # A step that refuses the values reads them.
            return False
        is_tried |= any(differs(sample.table, trial.table, place.column) for place in places)
    return is_tried


def is_encoded(sample: ModelOnData, column: Name) -> bool:
    """Tell whether the estimator or one of scikit-learn's encoders reads a column as levels."""
    layout = sample.choices.layout
    if not sample.steps:
        return layout.holds_levels(column)
    read = (sample.lineage[name] for name in layout.columns_read if name in sample.lineage)
    return any(feature_name(column) in found.encoded for found in read)


def slopes_in(sample: ModelOnData, names: set[str], columns: Iterable[Name]) -> dict[Name, float]:
    """Find which `columns` the steps make from any of the names, with their slopes, or else NaN."""
    lineage = sample.lineage if sample.steps else {}
    return {
        column: next((found.slopes[name] for name in names if name in found.slopes), np.nan)
        for column in columns
        if (found := lineage.get(column)) and found.sources & names
    }
