"""McKelvey and Zavoina's R², the explained share of latent variance."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from sklearn_choice._core.predictions import Predicted, Predictions
from sklearn_choice._docstrings import documented
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice._words import first_few
from sklearn_choice.metrics._arguments import MeasureOptions, read


@documented
def mckelvey_zavoina_r2_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    base_alternative: Any = None,
    **options: Unpack[MeasureOptions],
) -> pd.Series:
    """McKelvey and Zavoina's R² of each equation, ``S / (S + n pi² / 3)``.

    S is the centred sum of squares of ``log(p_j / p_base)`` over the n cases that offer
    both alternatives. The value depends on the base. It ignores the choices, so it cannot
    select a model and has no scorer.

    Parameters
    ----------
    <measure>
    base_alternative : label, optional
        By default the first.

    Returns
    -------
    Series
        One value per alternative but the base; NaN if no case offers both.

    Examples
    --------
    >>> y, proba = ["bus", "car", "car"], [0.2, 0.7, 0.4]
    >>> mckelvey_zavoina_r2_score(y, proba, groups=None).round(3).to_dict()
    {'car': 0.203}
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return mckelvey_zavoina_r2(predictions, base_alternative=base_alternative)


def mckelvey_zavoina_r2(predictions: Predictions, *, base_alternative: Any = None) -> pd.Series:
    labels = predictions.alternatives
    if labels is None:
        raise ValueError("McKelvey-Zavoina needs labelled alternatives: pass alternatives=.")
    if base_alternative is not None and base_alternative not in labels:
        raise ValueError(
            f"base_alternative={base_alternative!r} is not among {first_few(labels, 10)}."
        )
    base = 0 if base_alternative is None else labels.index(base_alternative)

    weight, total, squares = predictions.batches.sum(_moments, base, len(labels))
    with np.errstate(invalid="ignore"):
        variance = np.maximum(squares / weight - (total / weight) ** 2, 0)
    index = pd.Index(labels, name="alternative", tupleize_cols=False)
    values = pd.Series(variance / (variance + np.pi**2 / 3), index, name="mckelvey_zavoina_r2")
    values.attrs["base"] = labels[base]
    return values.iloc[np.arange(len(labels)) != base]


def _moments(batch: Predicted, base: int, n_labels: int) -> FloatArray:
    """Sum the weights, log-odds and squared log-odds of each alternative against the base."""
    sets, log_proba = batch
    is_base = (sets.alternative_of_cell == base) & sets.is_available
    paired = sets.is_available & is_base.any(axis=0)
    log_odds = np.where(paired, log_proba - np.where(is_base, log_proba, 0.0).sum(axis=0), 0.0)
    weight = sets.weighted(paired.astype(float))
    moments = [weight, weight * log_odds, weight * log_odds**2]
    if sets.aligned:
        moments = [moment.sum(axis=1) for moment in moments]
    labels = np.ravel(sets.alternative)  # type: ignore[arg-type]
    return np.array([np.bincount(labels, moment.ravel(), n_labels) for moment in moments])
