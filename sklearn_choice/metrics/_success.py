"""McFadden's prediction-success table."""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class PredictionSuccess:
    """Cases by the alternative that they chose (rows) and that is predicted (columns)."""

    alternatives: list[Any]
    counts: FloatArray

    @property
    def observed_share(self) -> FloatArray:
        """The share of cases that chose each alternative."""
        return self.counts.sum(axis=1) / self.counts.sum()

    @property
    def predicted_share(self) -> FloatArray:
        """The share of cases that is predicted to choose each alternative."""
        return self.counts.sum(axis=0) / self.counts.sum()

    @property
    def proportion_successful(self) -> FloatArray:
        """The share of each alternative's predictions that came true; NaN if it has none."""
        with np.errstate(invalid="ignore"):
            return np.diag(self.counts) / self.counts.sum(axis=0)

    @property
    def success_index(self) -> FloatArray:
        """What each alternative's proportion successful gains over guessing by shares."""
        return self.proportion_successful - self.predicted_share

    @property
    def overall_proportion(self) -> float:
        """The share of all predictions that came true."""
        return float(np.trace(self.counts) / self.counts.sum())

    @property
    def overall_index(self) -> float:
        """The mean of the success indices, weighted by the predicted shares."""
        return self.overall_proportion - float(self.predicted_share @ self.predicted_share)

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the counts with their margins and indices."""
        counts = self.counts
        below = {
            "Total": [*counts.sum(axis=0), counts.sum(), 1.0],
            "Predicted share": [*self.predicted_share, 1.0, np.nan],
            "Proportion successful": [*self.proportion_successful, self.overall_proportion, np.nan],
            "Success index": [*self.success_index, self.overall_index, np.nan],
        }
        body = np.column_stack([counts, counts.sum(axis=1), self.observed_share])
        return pd.DataFrame(
            np.vstack([body, *below.values()]),
            index=self._axis("observed", list(below)),
            columns=self._axis("predicted", ["Total", "Observed share"]),
        )

    def _axis(self, name: str, margins: list[str]) -> pd.Index:
        margins = [f"{word} (all)" if word in self.alternatives else word for word in margins]
        return pd.Index([*self.alternatives, *margins], name=name, tupleize_cols=False)


def prediction_success(predictions: Predictions, kind: str = "probability") -> PredictionSuccess:
    """Count the cases by choice and prediction; see `prediction_success_table`."""
    check_option("kind", kind, ["probability", "most_probable"])
    labels = predictions.alternatives
    if labels is None:
        raise ValueError(f"The prediction-success table {NEEDS_LABELS}")
    counts = predictions.batches.sum(_counts, len(labels), kind).reshape(len(labels), -1)
    return PredictionSuccess(labels, counts * (predictions.n_cases / predictions.total_weight))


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
    return prediction_success(data.predictions(), kind).to_frame()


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
