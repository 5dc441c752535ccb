"""The situations that ``scenario=``, ``baseline=``, ``over=`` and ``by=`` ask about."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.table import require_same_order
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._words import term_name
from sklearn_choice.inspection._changes import require_use
from sklearn_choice.inspection._places import (
    inapplicable_notes,
    places_of,
    split_target,
    with_blanks_as_zero,
)
from sklearn_choice.inspection._scenario import Scenario, Situation, new_values, require_as_valid
from sklearn_choice.inspection._subgroups import is_given_as_values, subgroup_names, subgroups

#: The values that name a subgroup, or a point of the grid; empty if there is none.
Labels = tuple[Any, ...]


class WhatIf:
    """A scenario in each subgroup at each point of a grid, and any baseline in each subgroup."""

    def __init__(
        self, sample: ModelOnData, scenario: Any, baseline: Any, over: Any, by: Any
    ) -> None:
        self.asked = _situations(sample, scenario, by, over)
        given = {} if baseline is None else _situations(sample, baseline, by)
        self.baselines = {group: situation for (group, _), situation in given.items()}
        for group, _ in self.asked:
            if baseline is not None and group not in self.baselines:
                raise ValueError(f"The baseline has no case in the subgroup {group}.")
        #: The index levels of the subgroups, and then of the grid.
        self.names = subgroup_names(sample, by) + [term_name(split_target(t)) for t in over or ()]

    @property
    def note(self) -> str:
        """Name the alternatives that the changes to whole columns leave alone."""
        situations = [*self.asked.values(), *self.baselines.values()]
        changes = dict.fromkeys((each.whole, tuple(each.scenario.changes)) for each in situations)
        notes = (note for data, targets in changes for note in inapplicable_notes(data, targets))
        return "; ".join(dict.fromkeys(notes))


def _situations(
    today: ModelOnData, given: Any, by: Any, over: Any = None
) -> dict[tuple[Labels, Labels], Situation]:
    """Apply a scenario to each subgroup and each point of a grid."""
    whole, scenario = _read_scenario(today, given, by)
    points = {point: _with_changes(scenario, changes, whole) for point, changes in _grid(over)}
    scenarios = list(points.values())
    # A new alternative's values are written where those of its original stand.
    targets = {
        target: (feature, scenario.add.get(label, label))
        for target in scenarios[0].changes
        for feature, label in [split_target(target)]
    }
    whole = with_blanks_as_zero(whole, targets.values())
    for target, (feature, label) in targets.items():
        trials = product(scenarios, places_of(whole, (feature, label)))
        changes = ((place, new_values(whole, place, s.changes[target])) for s, place in trials)
        require_use(whole, feature, changes)
    return {
        (group, point): Situation(scenario, part, rows, whole, today)
        for group, (part, rows) in subgroups(whole, by).items()
        for point, scenario in points.items()
    }


def _read_scenario(today: ModelOnData, given: Any, by: Any) -> tuple[ModelOnData, Scenario]:
    """Read any form of a scenario as some data, and the changes to make to it."""
    if isinstance(given, Scenario):
        return today, given
    if given is None or isinstance(given, Mapping):
        return today, Scenario(given or {})
    if not hasattr(given, "shape"):
        raise TypeError(
            "A scenario is a dict of changes, a Scenario, or the changed data; "
            f"got {type(given).__name__}."
        )
    # Values that come beside X pair with the changed rows by position too.
    if is_given_as_values(today, by) or any(map(np.ndim, today.metadata.given.values())):
        require_same_order(today.X, given, "the changed data")
    changed = today.with_X(given)
    if given is not today.X and changed.table.n_rows == today.table.n_rows:
        require_as_valid(today, changed)
    return changed, Scenario()


def _grid(over: Any) -> Iterator[tuple[Labels, dict[Any, Any]]]:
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
