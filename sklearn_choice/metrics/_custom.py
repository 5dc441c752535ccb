"""`Predictions` turned back into arrays, for a metric that a user wrote."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._core.predictions import Predictions


def call_on_arrays(metric: Callable[..., Any], predictions: Predictions, **options: Any) -> Any:
    """Call ``metric(y_true, y_proba, ...)`` with those of our keywords that it takes."""
    accepted = inspect.signature(metric).parameters
    y_true, y_proba, keywords = _as_arrays(predictions)
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        if "sample_weight" in keywords and "sample_weight" not in accepted:
            raise TypeError(
                f"The cases have weights, but the metric {metric!r} takes no sample_weight."
            )
        keywords = {name: value for name, value in keywords.items() if name in accepted}
    return metric(y_true, y_proba, **(unbound(metric, keywords) | options))


def unbound(metric: Callable[..., Any], keywords: dict[str, Any]) -> dict[str, Any]:
    """Leave out the keywords that the user has already set with `functools.partial`."""
    bound = getattr(metric, "keywords", {})
    return {name: value for name, value in keywords.items() if name not in bound}


def _as_arrays(predictions: Predictions) -> tuple[Any, Any, dict[str, Any]]:
    """Give the scored rows, in input order, as the arguments of a metric function."""
    wide, first = len(predictions.shape) == 2, next(iter(predictions.sets))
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
