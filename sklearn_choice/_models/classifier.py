"""The predictions and the score of every family that gives choice probabilities."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.block import Block
from sklearn_choice._core.predictions import (
    Predicted,
    Predictions,
    credit_for_correct,
    floor_zeros,
    most_probable,
)
from sklearn_choice._data.outcomes import RENUMBERED
from sklearn_choice._data.persons import require_one_per_person
from sklearn_choice._data.spec import Metadata
from sklearn_choice._design.design import Encoded
from sklearn_choice._docstrings import documented
from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._results.family import Family
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice._words import first_few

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
        return self._log_proba_by_class(_check_whole(data))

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
        # Calibrators call this method, and a few cut cases are enough to bend their curve.
        scores = self._log_proba_by_class(_check_whole(data, strict=True))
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
        return self._predictions(X, y, Metadata(groups, alternatives, sample_weight)).mean(
            credit_for_correct
        )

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
        results, data = self._fitted(), _check_whole(self._read(X, None, metadata))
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
        rank = (
            np.arange(sets.n_slots)[:, None]
            if sets.alternative is None
            else sets.alternative_of_cell
        )
        return (rank == np.where(top, rank, np.iinfo(rank.dtype).max).min(axis=0)).astype(float)

    def _read_scored(self, X: Data, y: Data, metadata: Metadata) -> Encoded:
        return self._read(X, y, metadata)

    def _predictions(self, X: Data, y: Data, metadata: Metadata) -> Predictions:
        """Set the model's log-probabilities beside the choices, for a measure to read."""
        results = self._fitted()
        if y is None:
            raise ValueError("Scoring needs y, the actual choices.")
        data = self._read_scored(X, y, metadata)
        if data.design.spec.outcome == "count" and data.local is not None:
            # Part of a case still holds valid counts.
            _check_whole(data)
        family, params, known = results.family, results.params, results.design.terms.alternatives
        if known is not None and data.alternatives is None:
            raise ValueError(
                "The model was fitted with alternatives=, so scoring needs them too: without "
                "them the null model would be another one."
            )
        n_seen = _warn_of_unknown_choices(data)

        def predict(block: Block) -> Predicted:
            if n_seen is None:
                return Predicted(block.sets, family.log_proba(block, params))
            return _predict_seen(family, params, n_seen, block)

        predictions = Predictions(
            data.blocks.map(predict),
            data.alternatives,
            data.shape,
            frequency=results.frequency_weights,
            model_facts={
                "n_slopes": results.n_slopes,
                "n_fit": results.n_cases,
                "base_alternative": results.design.terms.base,
            },
        )
        # One person makes all the choices of a ranking, with one set of tastes.
        in_stages = results.design.spec.outcome in ("rank", "best_worst")
        if not (family.has_panel or (in_stages and family.random_terms)):
            return predictions
        joint = partial(_joint_log_likelihood, results, data, predictions, n_seen)
        return replace(predictions, joint_log_likelihood=joint)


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


def _check_whole(data: Encoded, strict: bool = False) -> Encoded:
    """Look for the traces of a split by row, which without y no check can prove.

    Many very small cases get a warning. If `strict`, they are refused, and a few get the warning.
    """
    counts, sizes = data.design.counts, data.choices.sizes(None)
    usual = counts.smallest_set if strict or data.choices.chosen is not None else 2
    n_short = np.count_nonzero(sizes < usual)
    if not n_short or sizes.min() == sizes.max():
        return data
    share = 0.1 + 2 * counts.n_single / (counts.n_cases + counts.n_single)
    many = np.count_nonzero(sizes < max(2, usual / 2)) >= max(10, share * len(sizes))
    message = (
        f"In {n_short:,} of {len(sizes):,} cases there are fewer than {usual} rows, unlike at fit. "
        "If a tool split the rows, as CalibratedClassifierCV does even for a FrozenEstimator, "
        "give it cv=CaseKFold(case=...). If the cases are whole, predict_proba is right for them."
    )
    if many and strict:
        raise ValueError(message)
    if many or (strict and not counts.n_single):
        warnings.warn(message, stacklevel=3)
    return data


def _joint_log_likelihood(
    results: Results, data: Encoded, predictions: Predictions, n_seen: int | None
) -> float:
    """Return the log-likelihood of each person's choices together, as a mean per case."""
    require_one_per_person(data.choices, "weight")
    blocks, unseen = data.blocks, 0.0
    if n_seen is not None:
        # The panels leave out choices that the fit never saw; they count as predicted.
        blocks = blocks.map(Block.among_first, n_seen)
        unseen = predictions.mean(
            lambda sets, log_proba: sets.at_chosen(log_proba) * (sets.chosen_alternative >= n_seen)
        )
    with blas_threads_for(0):
        total = results.family.log_likelihood(blocks, results.params)
    return total / predictions.total_weight + unseen


def _warn_of_unknown_choices(data: Encoded) -> int | None:
    """Return the number of the model's classes, if y holds other labels too."""
    if not data.unknown:
        return None
    warnings.warn(
        f"y holds {first_few(data.unknown)}, which nobody chose at fit, so the model gives it "
        "probability 0. Use stratified folds, or merge rare alternatives.",
        stacklevel=4,
    )
    return len(data.design.terms.alternatives or ())


def _predict_seen(family: Family, params: FloatArray, n_seen: int, block: Block) -> Predicted:
    log_proba = family.log_proba(block.among_first(n_seen), params)
    return Predicted(block.sets, floor_zeros(block.sets, log_proba))
