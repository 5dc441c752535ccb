"""The changes to a raw column whose effects are asked for."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from sklearn_choice._data.columns import Levels
from sklearn_choice._data.labels import Labels
from sklearn_choice._data.spec import as_list
from sklearn_choice._design.editing import Place, holds_numbers, values_of
from sklearn_choice._design.terms import feature_name
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._typing import Name
from sklearn_choice.inspection._places import (
    NO_LABELS,
    columns_of,
    places_of,
    split_target,
    with_values,
)
from sklearn_choice.inspection._probing import Response, require_use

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


def moves_of(sample: ModelOnData, target: Any, labels: list[Any] | None, levels: Any) -> list[Move]:
    """List a feature's moves: one per changed alternative, and per level but the first."""
    feature, places = split_target(target)[0], places_of(sample, target)
    name = feature_name(feature)
    responses = {place.column: _response(sample, place.column, place.rows) for place in places}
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
    spec, table = sample.results.design.spec, sample.table
    levels = [] if table.frame is None else filter(None, table.frame.index.names)
    columns = [
        column
        for column in dict.fromkeys([*table.header.names, *levels])
        if column not in [*spec.case_roles, spec.alternative]
        and _response(sample, column).kind in ("smooth", "broken")
    ]
    parts = [
        _one_at_a_time(sample, column, places_of(sample, column), labels) for column in columns
    ]
    return [place for part in parts for (place,) in part.values()]


def at_means(sample: ModelOnData, places: list[Place]) -> ModelOnData:
    """Set raw quantities to their means, so that a pipeline squares the mean age."""
    return with_values(sample, *((place, _mean(sample, place)) for place in places))


def _mean(sample: ModelOnData, place: Place) -> float:
    """Average over cases, however many rows each has."""
    values, rows = values_of(sample.table.column(place.column)), sample.rows
    known = place.rows & ~np.isnan(values)
    weight = rows.per_case(rows.weight[known], known)
    if not weight.any():
        return np.nan
    return float(np.average(rows.per_case(values[known], known), weights=weight))


def _response(sample: ModelOnData, column: Name, rows: Any = True) -> Response:
    layout = sample.results.design.layout
    if not sample.steps:
        if column not in layout.columns_read:
            return Response("unused")
        if layout.holds_levels(column):
            return Response("levels")
    is_quantity = holds_numbers(sample.table.column(column))
    return Response.of(sample, column, rows) if is_quantity else Response("levels")


def _one_at_a_time(
    sample: ModelOnData, feature: Name, places: list[Place], labels: list[Any] | None
) -> dict[Any, list[Place]]:
    """Split a long column by alternative, unless it describes the whole case."""
    design, rows, first = sample.results.design, sample.rows, places[0]
    if first.alternative == "" and design.layout.may_vary(first.column):
        is_generic = any(coding.feature == first.column for coding in design.terms.generic)
        varies = is_generic or rows.differ_within_cases(sample.table.column(first.column))
        if labels is None:
            if not varies:
                raise ValueError(f"{feature!r} describes the whole case, so its effect {NO_LABELS}")
            ranks = rows.ranks()
            return {EACH: [replace(first, rows=ranks == rank) for rank in range(ranks.max() + 1)]}
        if varies:
            assert rows.labels is not None
            codes = {label: code for code, label in enumerate(rows.labels.values)}
            places = [
                Place(first.column, label, rows.labels.codes == codes[label])
                for label in labels
                if label in codes
            ]
    elif len(places) > 1:
        owners = columns_of(sample, feature)
        order = [label for label in design.terms.alternatives or () if label in owners]
        places = [places_of(sample, (feature, label))[0] for label in order]
    return {place.alternative: [rows.offered(place)] for place in places}


def _levels(sample: ModelOnData, feature: Name, *, is_encoded: bool) -> list[Any]:
    """List a discrete feature's levels, the base first."""
    places = places_of(sample, feature)
    design, columns = sample.results.design, [sample.table.column(p.column) for p in places]
    if not sample.steps:
        source = design.layout.columns_read[places[0].column]
        coded = [coding.levels for coding in design.terms.codings if coding.feature == source]
        if coded and coded[0] is not None:
            return coded[0]
    found = [
        Labels.read(column).among(sample.rows.offered(place).rows)
        for column, place in zip(columns, places, strict=True)
    ]
    present = frozenset(value for labels in found for value in labels.values)
    if present and all(isinstance(value, bool | np.bool_) for value in present):
        return [False, True]
    ordered = Levels(present, tuple(as_list(found[0].declared))).ordered()
    levels = [level for level in ordered if level in present]
    if holds_numbers(columns[0]) and (len(levels) > _MAX_LEVELS or not is_encoded):
        raise ValueError(
            f"The predictions have no derivative in {feature!r}: the pipeline cuts it into bins, "
            "or breaks at some of its values in X, as a square root does at 0. Ask "
            "marginal_effects for a discrete change, with levels=[from, to]."
        )
    if len(levels) < 2:
        raise ValueError(f"X has one level of {feature!r}. Name those to compare with levels=.")
    return levels
