"""McFadden's prediction-success table."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
import pandas as pd

from sklearn_choice._core.linalg import as_array
from sklearn_choice._core.null import by_label
from sklearn_choice._core.predictions import Predicted, Predictions, most_probable
from sklearn_choice._data.spec import Metadata, check_option
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice._words import NEEDS_LABELS
from sklearn_choice.metrics._arguments import RoleOptions


@documented
def prediction_success_table(
    model: Any,
    X: Data,
    y: Data,
    *,
    kind: str = "probability",
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
    **roles: Unpack[RoleOptions],
) -> pd.DataFrame:
    """Tabulate observed against predicted choices, with McFadden's success indices.

    Parameters
    ----------
    model : fitted classifier, pipeline, search or FrozenEstimator
    X, y, groups, alternatives, sample_weight
        As for `ConditionalLogitClassifier.score`.
    kind : {"probability", "most_probable"}, default="probability"
        Spread each case over the columns by its probabilities, or count it under its most
        probable alternative. Alternatives that tie share the case.
    **roles
        ``case``, ``alternative`` and the other columns that `make_choice_scorer` takes.

    Returns
    -------
    DataFrame
        ``N_ij``, with a row per chosen and a column per predicted alternative. The columns
        "Total" and "Observed share" follow, and the rows "Total", "Predicted share",
        "Proportion successful" (``N_jj / N_.j``) and "Success index" (that less the
        predicted share). Under "Total", the last two hold the overall figures.

    Examples
    --------
    >>> from sklearn_choice.metrics import prediction_success_table
    <travel model>
    >>> print(prediction_success_table(model, X, y).loc["Success index", "Total"].round(4))
    0.2747
    """
    data = ModelOnData(model, X, y, Metadata(groups, alternatives, sample_weight), roles=roles)
    predictions = data.predictions()
    return with_margins(success_counts(predictions, kind), predictions.alternatives or [])


def success_counts(predictions: Predictions, kind: str) -> FloatArray:
    """Count the cases by the alternative that they chose (rows) and that is predicted."""
    check_option("kind", kind, ["probability", "most_probable"])
    labels = predictions.alternatives
    if labels is None:
        raise ValueError(f"The prediction-success table {NEEDS_LABELS}")
    counts = predictions.batches.sum(_counts, len(labels), kind).reshape(len(labels), -1)
    return counts * (predictions.n_cases / predictions.total_weight)


def with_margins(counts: FloatArray, labels: list[Any]) -> pd.DataFrame:
    """Tabulate the counts with their totals, shares and indices."""
    total, observed, predicted = counts.sum(), counts.sum(axis=1), counts.sum(axis=0)
    shares, overall = predicted / total, np.trace(counts) / total
    with np.errstate(invalid="ignore"):
        successful = np.diag(counts) / predicted
    beside = {"Total": observed, "Observed share": observed / total}
    below = {
        "Total": [*predicted, total, 1.0],
        "Predicted share": [*shares, 1.0, np.nan],
        "Proportion successful": [*successful, overall, np.nan],
        "Success index": [*(successful - shares), overall - shares @ shares, np.nan],
    }

    def axis(name: str, margins: Iterable[str]) -> pd.Index:
        margins = [f"{word} (all)" if word in labels else word for word in margins]
        return pd.Index([*labels, *margins], name=name, tupleize_cols=False)

    cells = np.vstack([np.column_stack([counts, *beside.values()]), *below.values()])
    return pd.DataFrame(cells, axis("observed", below), axis("predicted", beside))


def _counts(batch: Predicted, n_labels: int, kind: str) -> FloatArray:
    sets, log_proba = batch
    if kind == "probability":
        shares = np.exp(log_proba)
    else:
        top = most_probable(log_proba)
        shares = top / top.sum(axis=0)
    if sets.shares is not None:
        chosen, predicted = (
            by_label(sets, part, n_labels) for part in (sets.weighted(sets.shares), shares)
        )
        return as_array(chosen.T @ predicted).ravel()
    cell = sets.chosen_alternative.astype(np.intp) * n_labels + sets.alternative_of_cell
    return np.bincount(cell.ravel(), sets.weighted(shares).ravel(), n_labels**2).astype(float)
