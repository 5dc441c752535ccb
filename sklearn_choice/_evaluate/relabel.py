"""The same predictions under other labels or another offset, which give another null."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_choice._core.predictions import Predicted, Predictions
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._typing import FloatArray, IntArray


def with_offset(predictions: Predictions, offsets: FloatArray | None) -> Predictions:
    """Replace the offset by one value per cell, or remove it."""

    def change(sets: ChoiceSets) -> ChoiceSets:
        offset = None if offsets is None else np.where(sets.is_available, sets.take(offsets), 0.0)
        if offset is not None and not np.isfinite(offset).all():
            raise ValueError("The column named by offset= has missing or infinite values.")
        return replace(
            sets, offset=offset if offset is None or sets.sign is None else offset * sets.sign
        )

    return _with_sets(predictions, change)


def with_labels(
    predictions: Predictions, labels: list[Any] | None, codes: IntArray | None
) -> Predictions:
    """Replace the alternatives by one code per cell, or remove them."""

    def change(sets: ChoiceSets) -> ChoiceSets:
        return replace(sets, alternative=None if codes is None else _checked_codes(sets, codes))

    facts = dict(predictions.model_facts)
    if facts.get("base_alternative") not in (labels or ()):
        facts["base_alternative"] = None
    return replace(_with_sets(predictions, change), alternatives=labels, model_facts=facts)


def without_unused_labels(predictions: Predictions, keep: set[Any]) -> Predictions:
    """Forget the labels that no case offers, so that an unused category changes nothing."""
    labels = predictions.alternatives or []
    used = np.array([label in keep for label in labels], dtype=bool)
    if not used.all():
        used |= predictions.sets.sum(_times_offered, len(labels)) > 0
    if used.all():
        return predictions
    places = np.maximum(used.cumsum() - 1, 0)
    renumbered = _with_sets(
        predictions, lambda sets: replace(sets, alternative=places[sets.alternative])
    )
    return replace(renumbered, alternatives=[labels[code] for code in np.flatnonzero(used)])


def _with_sets(predictions: Predictions, change: Callable[[ChoiceSets], ChoiceSets]) -> Predictions:
    stages = predictions.stages.map(lambda batch: Predicted(change(batch.sets), batch.log_proba))
    return replace(predictions, stages=stages, uncut=None)


def _times_offered(sets: ChoiceSets, n_labels: int) -> IntArray:
    return np.bincount(sets.alternative_of_cell[sets.is_available], minlength=n_labels)


def _checked_codes(sets: ChoiceSets, codes: IntArray) -> IntArray:
    taken = sets.take(codes)
    if (taken[sets.is_available] < 0).any():
        raise ValueError("The column named by alternative= has missing values.")
    # Distinct negative codes keep unavailable slots from looking like repeats.
    distinct = np.where(sets.is_available, taken, -1 - np.arange(sets.n_slots)[:, None])
    if not np.diff(np.sort(distinct, axis=0), axis=0).all():
        raise ValueError("The column named by alternative= has a label twice in a case.")
    return np.maximum(taken, 0, order="C")
