"""The predictions and the score of every family that gives choice probabilities."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from sklearn_choice._core.block import Block
from sklearn_choice._core.predictions import Predictions, credit_for_correct, most_probable
from sklearn_choice._data.outcomes import RENUMBERED
from sklearn_choice._data.spec import Metadata
from sklearn_choice._design.design import Encoded
from sklearn_choice._docstrings import documented
from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._models.scoring import check_whole, predict_choices
from sklearn_choice._typing import Data, FloatArray

# Stands in for the logarithm of 0. A far lower value would flatten a calibrator's sigmoid.
_LOG_OF_ZERO = -20.0

_ROWS = {"groups": True, "alternatives": True}


@dataclass(kw_only=True, eq=False, repr=False)
class ChoiceClassifier(ClassifierMixin, ChoiceModel):
    """A choice model whose family gives probabilities."""

    classes: Any = None
    outcome: str = "choice"
    fit_intercept: bool = True
    base_alternative: Any = None

    __metadata_request__fit = __metadata_request__score = _ROWS | {"sample_weight": True}
    __metadata_request__predict = __metadata_request__decision_function = _ROWS
    __metadata_request__predict_proba = __metadata_request__predict_log_proba = _ROWS

    @documented
    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        groups: Data = None,
        alternatives: Data = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        <X, y, sample_weight, groups, alternatives>

        Returns
        -------
        self
        """
        return self._fit(X, y, Metadata(groups, alternatives, sample_weight))

    @documented
    def predict_proba(
        self, X: Data, *, groups: Data = None, alternatives: Data = None
    ) -> FloatArray:
        """Predict choice probabilities.

        Parameters
        ----------
        <X, groups, alternatives>

        Returns
        -------
        ndarray of shape (n_rows, 2) or (n_rows, n_alternatives)
            In input order. In the long layout, column 1 is the probability that the row
            is chosen and sums to one within each case. An unavailable alternative gets
            0, and a case that `on_invalid` drops gets NaN.
        """
        return self._proba(X, Metadata(groups, alternatives))

    @documented
    def predict_log_proba(
        self, X: Data, *, groups: Data = None, alternatives: Data = None
    ) -> FloatArray:
        """Predict the logarithm of `predict_proba`, exactly also where that rounds to 0 or 1.

        Parameters
        ----------
        <X, groups, alternatives>

        Returns
        -------
        ndarray of shape (n_rows, 2) or (n_rows, n_alternatives)
        """
        data = self._read(X, None, Metadata(groups, alternatives))
        return self._log_proba_by_class(check_whole(data))

    @documented
    def decision_function(
        self, X: Data, *, groups: Data = None, alternatives: Data = None
    ) -> FloatArray:
        """Predict finite scores that rise with the probabilities.

        Parameters
        ----------
        <X, groups, alternatives>

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_alternatives)
            The log-odds of column 1 of `predict_proba`; in the wide layout with more
            than two alternatives, the log-probabilities. The logarithm of a probability
            of 0 is replaced by -20, or by less if another is that low.
        """
        data = self._read(X, None, Metadata(groups, alternatives))
        # Calibrators of scikit-learn 1.9 call this, and a few cut cases bend their curve.
        scores = self._log_proba_by_class(check_whole(data, strict=True))
        lowest = scores.min(where=np.isfinite(scores), initial=0.0)
        scores = np.maximum(scores, min(_LOG_OF_ZERO, lowest - 1))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    @documented
    def predict(self, X: Data, *, groups: Data = None, alternatives: Data = None) -> NDArray[Any]:
        """Predict each case's most probable alternative; a tie goes to the first label.

        Parameters
        ----------
        <X, groups, alternatives>

        Returns
        -------
        ndarray of shape (n_rows,)
            Long layout: marks one row per case, spelled as y was. Wide layout: the
            label. A case that `on_invalid` drops has no marked row, or the label None.
        """
        data = self._read(X, None, Metadata(groups, alternatives))
        marked = data.by_cell(self._first_most_probable, unavailable=0.0) == 1
        return data.design.layout.predicted_classes(marked)

    @documented
    def predict_utility(
        self, X: Data, *, groups: Data = None, alternatives: Data = None
    ) -> FloatArray:
        """Predict the systematic utilities, offset included.

        Parameters
        ----------
        <X, groups, alternatives>

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_alternatives)
            One per row in the long layout; -inf where unavailable.
        """
        return self._utility(X, Metadata(groups, alternatives))

    @documented
    def score(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        groups: Data = None,
        alternatives: Data = None,
    ) -> float:
        """Return the share of cases predicted correctly; ties share the credit.

        Parameters
        ----------
        <X, y, sample_weight, groups, alternatives>

        Returns
        -------
        float
        """
        metadata = Metadata(groups, alternatives, sample_weight)
        return self._predictions(X, y, metadata).mean(credit_for_correct)

    @property
    def classes_(self) -> NDArray[Any]:
        design = self._fitted().design
        if design.spec.outcome != "choice":
            # Nothing shows that y was renumbered, but the tools that do so all ask for this.
            raise AttributeError(
                f"With outcome={design.spec.outcome!r}, y holds no classes, so the model has no "
                f"classes_; the labels are in alternatives_. {RENUMBERED}"
            )
        return design.layout.classes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.outcome != "choice":
            # Else voting would renumber y, and cv=5 stratify on its values.
            tags.estimator_type = tags.classifier_tags = None
        return tags

    def _proba(self, X: Data, metadata: Metadata) -> FloatArray:
        results, data = self._fitted(), check_whole(self._read(X, None, metadata))
        proba = data.by_cell(
            lambda block: results.family.proba(block, results.params), unavailable=0.0
        )
        return results.design.layout.proba_by_class(proba)

    def _log_proba(self, block: Block) -> FloatArray:
        return self._results.family.log_proba(block, self._results.params)

    def _log_proba_by_class(self, data: Encoded) -> FloatArray:
        log_proba = data.by_cell(self._log_proba, unavailable=-np.inf)
        return data.design.layout.log_proba_by_class(log_proba, data.choices)

    def _first_most_probable(self, block: Block) -> FloatArray:
        sets, top = block.sets, most_probable(self._log_proba(block))
        slots = np.arange(sets.n_slots)[:, None]
        rank = slots if sets.alternative is None else sets.alternative_of_cell
        return (rank == np.where(top, rank, np.iinfo(rank.dtype).max).min(axis=0)).astype(float)

    def _read_scored(self, X: Data, y: Data, metadata: Metadata) -> Encoded:
        return self._read(X, y, metadata)

    def _predictions(self, X: Data, y: Data, metadata: Metadata) -> Predictions:
        results = self._fitted()
        if y is None:
            raise ValueError("Scoring needs y, the actual choices.")
        return predict_choices(results, self._read_scored(X, y, metadata))


@dataclass(kw_only=True, eq=False, repr=False)
class EitherLayoutClassifier(ChoiceClassifier):
    """A classifier of long or wide data, whose alternatives have attributes."""

    case: Any = None
    alternative: Any = None
    case_specific: Any = "auto"
    alternative_specific: Any = None
    availability: Any = None
    offset: Any = None
    layout: str = "long"
    attributes: Any = None
