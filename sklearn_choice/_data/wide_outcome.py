"""The chosen labels of wide data."""

import traceback
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._data.labels import Labels


def read_chosen_labels(y: pd.Series) -> Labels:
    """Read class labels, and refuse a target that is continuous."""
    if y.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold the chosen labels.")
    labels = Labels.read(y)
    if any(isinstance(label, float) and not label.is_integer() for label in labels.values):
        raise ValueError(
            "Unknown label type: continuous. y must hold the chosen labels, not fractions or inf."
        )
    return labels


def as_classes(labels: list[Any], y: pd.Series) -> NDArray[Any]:
    """Return the labels as an array of y's own type."""
    if any(isinstance(label, str) for label in labels):
        return np.array(labels, dtype=object)
    return np.array(
        labels, dtype=y.dtype if isinstance(y.dtype, np.dtype) and y.dtype != object else None
    )


def encoded_by_cross_val_predict(y: Any) -> bool:
    """Tell whether y holds the ranks of the sorted labels instead of the labels.

    `cross_val_predict` hands these to `fit` whenever it predicts probabilities. The
    values cannot tell: a user's own codes may stand for the labels in any order, and
    guessing would pair choices with the wrong columns. So only the caller decides.
    """
    return (
        isinstance(y, np.ndarray)
        and y.dtype.kind == "i"
        and any(
            frame.f_code.co_name == "_fit_and_predict" and frame.f_locals.get("method") != "predict"
            for frame, _ in traceback.walk_stack(None)
        )
    )
