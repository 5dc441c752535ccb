"""The changes to raw columns that effects ask for: small steps, other levels, and the means."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from sklearn_choice._data.labels import Labels, present_in_order
from sklearn_choice._data.values import holds_numbers, values_of
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.rows import Place
from sklearn_choice._typing import FloatArray, IntArray, Name
from sklearn_choice._words import feature_name
from sklearn_choice.inspection._changes import require_use
from sklearn_choice.inspection._places import (
    NO_LABELS,
    describes_case,
    places_of,
    raw_columns,
    split_target,
)
from sklearn_choice.inspection._probing import Response, response_of

#: Stands for the changed alternative where alternatives have no labels.
EACH = "each"
# An encoded numeric column with more values than this needs its levels named.
_MAX_LEVELS = 30


@dataclass(frozen=True)
class Move:
    """A small change in a feature, or one from level to level."""

    name: str
    alternative: Any
    #: Changed one after the other. There are several only if alternatives have no labels.
    places: list[Place]
    change: Response | tuple[Any, Any]

    def ends(
        self, sample: ModelOnData, place: Place, *, per_percent: bool = False
    ) -> tuple[Any, Any, FloatArray]:
        """Return the values between which a place's rows move, and one over their distance."""
        if not isinstance(self.change, Response):
            return *self.change, np.ones(np.count_nonzero(place.rows))
        values = values_of(sample.table.column(place.column))[place.rows]
        steps = self.change.steps(values)
        low, high = values - steps, values + steps
        # A missing value that the pipeline imputes does not move.
        return low, high, np.nan_to_num((values if per_percent else 1) / (high - low))

    def among(self, rows: IntArray | slice) -> "Move":
        """Return the same move in some rows of X."""
        return replace(self, places=[place.among(rows) for place in self.places])


def moves_of(sample: ModelOnData, target: Any, labels: list[Any] | None, levels: Any) -> list[Move]:
    """List a feature's moves: one per changed alternative, and per level but the first."""
    feature, places = split_target(target)[0], places_of(sample, target)
    name = feature_name(feature)
    responses = {place.column: response_of(sample, place.column, place.rows) for place in places}
    kinds = {response.kind for response in responses.values()}
    if kinds == {"unused"}:
        if not sample.steps:
            raise ValueError(f"The model does not use {feature!r} as a feature.")
        require_use(sample, feature)
    parts = _one_at_a_time(sample, feature, places, labels)
    if levels is None and kinds - {"unused"} == {"smooth"}:
        return [Move(name, label, own, responses[own[0].column]) for label, own in parts.items()]
    if levels is None:
        levels = _levels(sample, feature, is_encoded=kinds == {"levels"})
    require_use(sample, feature, product(places, levels))
    return [
        Move(f"{name}={level}", label, own, (levels[0], level))
        for level in levels[1:]
        for label, own in parts.items()
    ]


def quantities_in(sample: ModelOnData, labels: list[Any] | None) -> list[Place]:
    """List the places that have a mean: those of the raw numbers that count as quantities."""
    parts = [
        _one_at_a_time(sample, column, places, labels)
        for column in raw_columns(sample)
        for places in [places_of(sample, column)]
        if response_of(sample, column, places[0].rows).kind in ("smooth", "broken")
    ]
    return [place for part in parts for (place,) in part.values()]


def at_means(sample: ModelOnData, places: list[Place]) -> ModelOnData:
    """Set raw quantities to their means, so that a pipeline squares the mean age."""
    return sample.with_values(*((place, _mean(sample, place)) for place in places))


def _mean(sample: ModelOnData, place: Place) -> float:
    """Average over cases, however many rows each has."""
    values, rows = values_of(sample.table.column(place.column)), sample.rows
    known = place.rows & ~np.isnan(values)
    weight = rows.per_case(rows.weight[known], known)
    if not weight.any():
        return np.nan
    return float(np.average(rows.per_case(values[known], known), weights=weight))


def _one_at_a_time(
    sample: ModelOnData, feature: Name, places: list[Place], labels: list[Any] | None
) -> dict[Any, list[Place]]:
    """Split a long column by alternative, unless it describes the whole case."""
    design, rows, first = sample.design, sample.rows, places[0]
    if first.alternative == "" and design.layout.may_vary(first.column):
        varies = not describes_case(sample, feature)
        if labels is None:
            if not varies:
                raise ValueError(f"{feature!r} describes the whole case, so its effect {NO_LABELS}")
            ranks = rows.ranks(first.rows)
            return {EACH: [replace(first, rows=ranks == rank) for rank in range(ranks.max() + 1)]}
        if varies:
            places = [Place(first.column, label, rows.holding(label)) for label in labels]
            places = [place for place in places if first.rows[place.rows].any()]
    elif len(places) > 1:
        owners = [place.alternative for place in places]
        order = [label for label in design.terms.alternatives or () if label in owners]
        places = [places_of(sample, (feature, label))[0] for label in order]
    return {place.alternative: [rows.offered(place)] for place in places}


def levels_in(sample: ModelOnData, places: list[Place]) -> list[Any]:
    """List in order the values that X has in some places."""
    found = [
        Labels.read(sample.table.column(place.column)).among(sample.rows.offered(place).rows)
        for place in places
    ]
    present = frozenset(value for labels in found for value in labels.values)
    if present and all(isinstance(value, bool | np.bool_) for value in present):
        return [False, True]
    return present_in_order(list(present), found[0].declared)


def _levels(sample: ModelOnData, feature: Name, *, is_encoded: bool) -> list[Any]:
    """List a discrete feature's levels, the base first."""
    places = places_of(sample, feature)
    design, columns = sample.design, [sample.table.column(p.column) for p in places]
    if not sample.steps:
        source = sample.choices.layout.columns_read[places[0].column]
        coded = [coding.levels for coding in design.terms.codings if coding.feature == source]
        if coded and coded[0] is not None:
            return coded[0]
    levels = levels_in(sample, places)
    if holds_numbers(columns[0]) and (len(levels) > _MAX_LEVELS or not is_encoded):
        raise ValueError(
            f"The predictions have no derivative in {feature!r}: trees, a step or a formula bin "
            "it, or break at some of its values in X, as a square root does at 0. Ask "
            "marginal_effects for a discrete change, with levels=[from, to]."
        )
    if len(levels) < 2:
        raise ValueError(f"X has one level of {feature!r}. Name those to compare with levels=.")
    return levels
