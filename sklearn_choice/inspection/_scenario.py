"""What-if questions: changed columns, and alternatives that come or go."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from sklearn_choice._data.spec import listed
from sklearn_choice._data.table import require_same_order
from sklearn_choice._data.values import values_of
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta
from sklearn_choice._evaluate.rows import Place
from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Name
from sklearn_choice._words import term_name
from sklearn_choice.inspection._changes import require_as_valid, separated_in
from sklearn_choice.inspection._market import Market, origin_of
from sklearn_choice.inspection._places import (
    NO_LABELS,
    inapplicable_notes,
    places_of,
    split_target,
    with_blanks_as_zero,
)
from sklearn_choice.inspection._probing import require_use
from sklearn_choice.inspection._subgroups import is_given_as_values, subgroups

Item = TypeVar("Item")


@dataclass(frozen=True)
class Scenario:
    """Changes to the data, for `predicted_shares` and `consumer_surplus`.

    Parameters
    ----------
    changes : dict, optional
        Each key is a raw column (or a wide attribute's stem), or ``(column, alternative)``
        to change one alternative alone. Each value is the new value, an array with one
        per row of X, or a function that turns the old, non-missing values into new ones.
        A change to a whole column leaves alone the alternatives that it does not apply to.
    add : dict, optional
        ``{new label: existing alternative}``. The new alternative is offered wherever the
        existing one is, and borrows its constant, its own coefficients and its nest. It
        starts with that alternative's values in X; `changes` can give it others.
    remove : label or list, optional
        Alternatives that are no longer offered.

    Examples
    --------
    >>> from sklearn_choice.inspection import Scenario
    >>> express = Scenario(
    ...     {("travel", "express"): lambda minutes: minutes / 2},
    ...     add={"express": "train"},
    ...     remove="bus",
    ... )
    """

    changes: Mapping[Any, Any] = field(default_factory=dict)
    _: KW_ONLY
    add: Mapping[Any, Any] = field(default_factory=dict)
    remove: Any = None

    def __post_init__(self) -> None:
        examples = {"changes": "{('price', 'air'): 80}", "add": "{'express': 'train'}"}
        for name, example in examples.items():
            if not isinstance(getattr(self, name), Mapping):
                raise TypeError(f"A scenario's {name} must be a dict, such as {example}.")


@dataclass(frozen=True)
class Situation:
    """A scenario, and the data that it applies to."""

    sample: ModelOnData
    scenario: Scenario
    #: The data of which `sample` holds these rows, and X, for which that may stand in.
    rows: IntArray | slice
    whole: ModelOnData
    today: ModelOnData

    @cached_property
    def changed(self) -> ModelOnData:
        return self._changed()

    def flat_directions(self, delta: Delta) -> BoolArray:
        """Mark the directions of separation whose columns differ from those of X."""
        touched = separated_in(delta, self.today, self.whole)
        if not delta.results.separated.any():
            return touched
        return touched | separated_in(delta, self.sample, self.changed)

    def market(self, origin: FloatArray | None = None) -> Market:
        """Build the blocks. Utilities keep their level, less that of `origin`, if it is given."""
        add, removed = self.scenario.add, listed("remove", self.scenario.remove)
        data = self.changed.read(relative=origin is None and not add)
        if (add or removed) and data.alternatives is None:
            raise ValueError(f"Adding or removing an alternative {NO_LABELS}")
        origin = origin_of(data) if add and origin is None else origin
        market = Market.of(data, origin)
        for label, original in add.items():
            source = Market.of(self._changed(as_copy=label).read(relative=False), origin)
            market = market.with_copy(label, original, source)
        return market.without(removed) if removed else market

    def _changed(self, as_copy: Any = None) -> ModelOnData:
        """Apply the changes; with `as_copy`, give that label's to its original instead."""
        sample, add, edits = self.sample, self.scenario.add, []
        for target, change in self.scenario.changes.items():
            feature, label = split_target(target)
            if as_copy is not None and label == as_copy:
                label = add[as_copy]
            elif label in add or (as_copy is not None and label == add[as_copy]):
                continue
            places = places_of(self.whole, (feature, label))
            edits += [(place.among(self.rows), change) for place in places]
        for place, change in edits:
            sample = sample.with_values((place, _new_values(sample, place, change)))
        if edits:
            require_as_valid(self.sample, sample)
        return sample


def situations(
    sample: ModelOnData, given: Any, by: Any, over: Any = None
) -> dict[tuple[Any, ...], Situation]:
    """Apply a scenario in any of its forms to each subgroup and each point of a grid."""
    today = sample
    if given is None or isinstance(given, Mapping):
        given = Scenario(given or {})
    elif not isinstance(given, Scenario):
        if not hasattr(given, "shape"):
            raise TypeError(
                "A scenario is a dict of changes, a Scenario, or the changed data; "
                f"got {type(given).__name__}."
            )
        # Values that come beside X pair with the changed rows by position too.
        if is_given_as_values(sample, by) or any(map(np.ndim, vars(sample.metadata).values())):
            require_same_order(sample.X, given, "the changed data")
        sample, given = sample.with_X(given), Scenario()
        if sample.X is not today.X and sample.table.n_rows == today.table.n_rows:
            require_as_valid(today, sample)
    points = {point: _with_changes(given, changes, sample) for point, changes in _grid(over)}
    first = next(iter(points.values()))
    targets = map(split_target, first.changes)
    sample = with_blanks_as_zero(
        sample, [(name, first.add.get(label, label)) for name, label in targets]
    )
    _require_features(sample, list(points.values()))
    return {
        (*group, *point): Situation(part, _for_rows(scenario, rows), rows, sample, today)
        for group, (part, rows) in subgroups(sample, by).items()
        for point, scenario in points.items()
    }


def notes_on(asked: list[Situation]) -> str:
    """Name the alternatives that the scenarios' changes to whole columns leave alone."""
    changes = {(each.whole, tuple(each.scenario.changes)): None for each in asked}
    return "; ".join(dict.fromkeys(note for pair in changes for note in inapplicable_notes(*pair)))


def baseline_of(found: dict[tuple[Any, ...], Item], key: tuple[Any, ...], n_levels: int) -> Item:
    """Return the baseline of the subgroup that the first levels of a key name."""
    if key[:n_levels] not in found:
        raise ValueError(f"The baseline has no case in the subgroup {key[:n_levels]}.")
    return found[key[:n_levels]]


def grid_names(over: Any) -> list[Name]:
    """Name the index levels of a grid."""
    return [term_name(split_target(target)) for target in over or ()]


def _grid(over: Any) -> Iterator[tuple[tuple[Any, ...], dict[Any, Any]]]:
    """Yield the labels and the changes of every combination of values."""
    over = {} if over is None else over
    if not isinstance(over, Mapping) or not all(
        pd.api.types.is_list_like(values) and len(values) for values in over.values()
    ):
        raise TypeError("over= must map columns to values, such as {'income': [20, 40, 60]}.")
    axes = [
        list(values.items() if isinstance(values, Mapping) else zip(values, values, strict=True))
        for values in over.values()
    ]
    for point in product(*axes):
        labels, changes = [label for label, _ in point], [change for _, change in point]
        yield tuple(labels), dict(zip(over, changes, strict=True))


def _with_changes(scenario: Scenario, more: dict[Any, Any], sample: ModelOnData) -> Scenario:
    """Add a grid point's changes, and make arrays of those that are given row by row."""
    if twice := [target for target in more if target in scenario.changes]:
        raise ValueError(f"{twice[0]!r} is in both the scenario and over=; choose one.")
    changes = {**scenario.changes, **more}
    for target, change in changes.items():
        if isinstance(change, Mapping):
            raise TypeError(
                f"The change to {target!r} is a dict. Give each alternative's change a key of its "
                "own, as in {('price', 'air'): 80}."
            )
        if pd.api.types.is_list_like(change):
            changes[target] = sample.table.beside(change, f"the change to {target!r}").to_numpy()
    return replace(scenario, changes=changes)


def _for_rows(scenario: Scenario, rows: IntArray | slice) -> Scenario:
    """Cut the changes that are given row by row down to a subgroup."""
    changes = {
        target: change[rows] if np.ndim(change) else change
        for target, change in scenario.changes.items()
    }
    return replace(scenario, changes=changes)


def _require_features(sample: ModelOnData, points: list[Scenario]) -> None:
    """Refuse a change to a column that the model never sees, at any point of a grid."""
    for target in points[0].changes:
        feature, label = split_target(target)
        places = places_of(sample, (feature, points[0].add.get(label, label)))
        changes = (
            (place, _new_values(sample, place, point.changes[target]))
            for point, place in product(points, places)
        )
        require_use(sample, feature, changes)


def _new_values(sample: ModelOnData, place: Place, change: Any) -> Any:
    if not callable(change):
        return change[place.rows] if np.ndim(change) else change
    old = values_of(sample.table.column(place.column))[place.rows]
    # One missing value, as of an unavailable alternative, would spoil a mean for all.
    known = pd.notna(old)
    values = change(old[known])
    if values is None or np.shape(values) not in [(), (np.count_nonzero(known),)]:
        raise ValueError(
            f"The function that changes {place.column!r} must return one value for each that "
            "it is given."
        )
    if known.all() or not np.ndim(values):
        return values
    return pd.Series(np.asarray(values), np.flatnonzero(known)).reindex(range(len(old))).to_numpy()
