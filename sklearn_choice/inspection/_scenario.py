"""A scenario, and how it changes the data: its columns, and alternatives that come or go."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.read import read_choices
from sklearn_choice._data.spec import listed
from sklearn_choice._data.values import values_of
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta
from sklearn_choice._evaluate.rows import Place
from sklearn_choice._typing import BoolArray, FloatArray, IntArray
from sklearn_choice.inspection._changes import separated_in
from sklearn_choice.inspection._market import Market, origin_of
from sklearn_choice.inspection._places import (
    NO_LABELS,
    places_of,
    split_target,
)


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
    """A scenario in one subgroup of the cases."""

    scenario: Scenario
    #: The subgroup's data, and its rows in `whole`.
    sample: ModelOnData
    rows: IntArray | slice
    #: What the scenario applies to: X, which is `today`, or the data that came in its place.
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
            own = change[self.rows] if np.ndim(change) else change
            edits += [(place.among(self.rows), own) for place in places]
        for place, change in edits:
            sample = sample.with_values((place, new_values(sample, place, change)))
        if edits:
            require_as_valid(self.sample, sample)
        return sample


def new_values(sample: ModelOnData, place: Place, change: Any) -> Any:
    """Work out what a value, an array or a function puts in a place."""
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


def require_as_valid(before: ModelOnData, after: ModelOnData) -> None:
    """Refuse changes that spoil valid rows: dropping those would pass for an effect."""
    if not (faults := _faults(after)):
        return
    known = np.logical_or.reduce([old.cells for old in _faults(before)])
    for fault in faults:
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
