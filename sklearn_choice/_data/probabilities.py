"""Probabilities from anywhere, read through the same checks as a model's data, and back."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.predictions import Predicted, Predictions, floor_zeros
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.softmax import log_softmax
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.containers import as_frame, as_series, is_frame
from sklearn_choice._data.labels import in_order, positions_in, present_in_order
from sklearn_choice._data.layout import Attributes
from sklearn_choice._data.long import LongLayout
from sklearn_choice._data.read import read_choices
from sklearn_choice._data.spec import Metadata, Spec
from sklearn_choice._data.table import Table, require_same_order
from sklearn_choice._data.wide import WideLayout, as_classes, places_by_name, read_chosen_labels
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice._words import first_few

_PROBA = "y_proba"


def read_probabilities(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    weight_type: str = "sampling",
    offset: Data = None,
    availability: Data = None,
    on_invalid: str = "raise",
) -> Predictions:
    """Set given probabilities beside the choices, rescaled to sum to one in each case.

    With ``groups=None`` each row is a case: `alternatives` then labels the columns of
    `y_proba`, and `offset` and `availability` have a column per alternative too.
    """
    proba = check_array(
        y_proba, dtype=float, ensure_2d=False, ensure_all_finite=False, input_name=_PROBA
    )
    if (proba < 0).any() or (proba > 1 + 1e-6).any():
        raise ValueError(
            "y_proba must hold probabilities, from 0 to 1, as predict_proba gives them."
        )
    given = {"offset": offset, "availability": availability}
    roles = {role: values for role, values in given.items() if values is not None}
    paired = {"y_true": y_true, _PROBA: y_proba, "groups": groups, "sample_weight": sample_weight}
    paired |= roles if groups is None else {**roles, "alternatives": alternatives}
    for first, what in combinations(paired, 2):
        require_same_order(paired[first], paired[what], what, first_name=first)
    spec = Spec(
        offset=None if offset is None else "offset",
        availability=None if availability is None else "availability",
        weight_type=weight_type,
        on_invalid=on_invalid,
    )
    metadata = Metadata(groups, alternatives, sample_weight)
    if groups is None:
        names = list(getattr(y_proba, "columns", ()))
        data = _read_wide(spec, y_true, proba, names, roles, metadata)
    else:
        data = _read_long(spec, y_true, proba, roles, metadata)

    labels, buckets = data.labels, data.sets
    if labels is not None and data.alternatives is not None and groups is not None:
        labels, buckets = _in_label_order(labels, data.alternatives.declared, buckets)
    batches = [_rescaled(sets, data.per_cell([_PROBA], sets)[0]) for sets in buckets]
    return Predictions(Batches(batches), labels, data.shape, frequency=weight_type == "frequency")


def _in_label_order(
    labels: list[Any], declared: list[Any] | None, buckets: list[ChoiceSets]
) -> tuple[list[Any], list[ChoiceSets]]:
    """Renumber alternatives in category order, or else sorted."""
    ordered = present_in_order(labels, declared)
    places = positions_in(ordered, labels)
    return ordered, [replace(sets, alternative=places[sets.alternative]) for sets in buckets]


def _read_long(
    spec: Spec, y_true: Data, proba: FloatArray, roles: Mapping[str, Data], metadata: Metadata
) -> ChoiceData:
    if proba.ndim == 2 and proba.shape[1] > 2:
        raise ValueError(
            f"With groups, y_proba has one or two columns; got {proba.shape[1]}. For one row per "
            "case, pass groups=None."
        )
    columns: dict[Any, Any] = {_PROBA: proba if proba.ndim == 1 else proba[:, -1]}
    rows = Table.of_columns(columns)
    table = Table.of_columns(
        columns | {role: rows.beside(values, role).array for role, values in roles.items()}
    )
    layout = LongLayout(spec=spec, header=table.header, features=[_PROBA], text=frozenset())
    return read_choices(layout, table, y_true, metadata)


def _read_wide(
    spec: Spec,
    y_true: Data,
    proba: FloatArray,
    names: list[Any],
    roles: Mapping[str, Data],
    metadata: Metadata,
) -> ChoiceData:
    if proba.ndim == 1 or proba.shape[1] == 1:
        proba, names = np.column_stack([1 - proba, proba]), []
    if "availability" not in roles and (np.abs(proba.sum(axis=1) - 1) > 0.05).any():
        raise ValueError(
            "With groups=None each row is a case, so each row of y_proba must sum to one."
        )
    y = as_series(y_true, "y")
    chosen = read_chosen_labels(y)
    labels = _column_labels(chosen.values, metadata.alternatives, names, proba.shape[1])
    matrices: dict[Any, pd.DataFrame] = {
        _PROBA: pd.DataFrame(proba, columns=names or None, copy=False)
    }
    for role, values in roles.items():
        matrices[role] = as_frame(values) if is_frame(values) else pd.DataFrame(np.asarray(values))
        if matrices[role].shape != proba.shape:
            raise ValueError(f"With groups=None, {role} must have y_proba's shape {proba.shape}.")
    attributes: Attributes = {
        name: {label: f"{name}[{label}]" for label in labels} for name in matrices
    }
    columns = {
        column: matrices[name].iloc[:, place].array
        for name, found in attributes.items()
        for place, column in zip(
            places_by_name(list(matrices[name]), labels) or range(len(labels)),
            found.values(),
            strict=True,
        )
    }
    table = Table.of_columns(columns)
    layout = WideLayout(
        spec=replace(spec, layout="wide"),
        header=table.header,
        features=[_PROBA],
        attributes=attributes,
        alternatives=labels,
        classes=as_classes(labels, y),
        text=frozenset(),
    )
    return read_choices(layout, table, y, metadata)


def _column_labels(
    chosen: list[Any], alternatives: Data, names: list[Any], n_columns: int
) -> list[Any]:
    if alternatives is not None:
        labels = as_series(alternatives, "alternatives").tolist()
    elif set(chosen) < set(names) and names != list(range(n_columns)):
        labels = in_order(names)
    elif len(chosen) < n_columns == 2 and set(chosen) <= {0, 1}:
        labels = [0, 1]
    else:
        labels = in_order(chosen)
    if len(labels) != n_columns or len(set(labels)) != n_columns:
        raise ValueError(
            f"y_proba has {n_columns} columns, but the labels are {first_few(labels)}. With "
            "groups=None, pass the label of each column as alternatives=model.classes_."
        )
    if alternatives is not None and not set(chosen) & set(labels):
        raise ValueError(
            f"y holds {first_few(chosen)}, but the alternatives are {first_few(labels)}."
        )
    return labels


def _rescaled(sets: ChoiceSets, proba: FloatArray) -> Predicted:
    with np.errstate(divide="ignore"):
        log_proba = np.log(proba if sets.available is None else proba * sets.available, order="C")
    return Predicted(sets, log_softmax(floor_zeros(sets, log_proba)))


def as_arguments(predictions: Predictions) -> tuple[Any, Any, dict[str, Any]]:
    """Undo `read_probabilities`: give the scored rows, in input order, as its arguments."""
    wide, first = len(predictions.shape) == 2, next(iter(predictions.sets))
    if first.repeats is not None:
        raise ValueError(
            "A metric of your own gets one chosen row per case, which outcome='count' does not "
            "have. Use the measures of sklearn_choice.metrics, or call it on predict_proba."
        )
    case = _by_cell(predictions, lambda sets, _: sets.case_numbers, -1)
    rows = (case >= 0).any(axis=1) if wide else case >= 0

    def scored(values: Callable[..., Any], fill: Any) -> NDArray[Any]:
        return _by_cell(predictions, values, fill)[rows]

    chosen = scored(lambda sets, _: sets.is_chosen, False)
    proba = scored(lambda _, log_proba: np.exp(log_proba), 0.0)
    labels = pd.Index(predictions.alternatives or [], tupleize_cols=False).to_numpy()
    keywords: dict[str, Any] = {"groups": None if wide else case[rows]}
    if wide:
        keywords["alternatives"] = labels
        if (case[rows] < 0).any():
            keywords["availability"] = case[rows] >= 0
    elif len(labels):
        keywords["alternatives"] = labels[scored(lambda sets, _: sets.alternative_of_cell, 0)]
    if first.weight is not None:
        weight = scored(lambda sets, _: sets.weights, 0.0)
        keywords["sample_weight"] = weight.max(axis=1) if wide else weight
        if predictions.frequency:
            keywords["weight_type"] = "frequency"
    if first.offset is not None:
        keywords["offset"] = scored(lambda sets, _: sets.offset, 0.0)
    if predictions.null_kind is not None or not len(labels):
        keywords["null"] = predictions.null_kind or "equal"
    if wide:
        return labels[chosen.argmax(axis=1)], proba, keywords
    return chosen.astype(int), np.column_stack([1 - proba, proba]), keywords


def _by_cell(predictions: Predictions, values: Callable[..., Any], fill: Any) -> NDArray[Any]:
    cells = np.full(np.prod(predictions.shape), fill)
    for sets, log_proba in predictions.batches:
        sets.put(cells, np.broadcast_to(values(sets, log_proba), sets.shape))
    return cells.reshape(predictions.shape)
