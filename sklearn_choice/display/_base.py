"""The three ways to make a display of predicted probabilities."""

from abc import ABC, abstractmethod
from typing import Any, Self, Unpack

from sklearn_choice._data.probabilities import read_probabilities
from sklearn_choice._data.roles import ROLES
from sklearn_choice._data.spec import Metadata
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._typing import Data
from sklearn_choice.display._folds import Folds
from sklearn_choice.display._options import EstimatorOptions, PredictionOptions
from sklearn_choice.metrics._arguments import split_keywords


class ProbabilityDisplay(ABC):
    """A display that needs only probabilities and choices, so takes any classifier."""

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        X: Data,
        y: Data,
        *,
        groups: Data = None,
        alternatives: Data = None,
        sample_weight: Data = None,
        name: str | None = None,
        ax: Any = None,
        **options: Unpack[EstimatorOptions],
    ) -> Self:
        """Plot a fitted model's predictions.

        Parameters
        ----------
        model : fitted classifier, pipeline, search or FrozenEstimator
        X, y, groups, alternatives, sample_weight
            As for `ConditionalLogitClassifier.score`.
        name : str, optional
            For the legend. A single curve is by default named after the model's class.
        ax : Axes or array of Axes, optional
            Where to draw; by default in a new figure.
        **options
            The class's "Other Parameters", and the keywords of `plot`. For a classifier
            from elsewhere, also ``case``, ``alternative`` and the other columns that
            `make_choice_scorer` takes.
        """
        roles, own = split_keywords(options, ROLES)
        metadata = Metadata(groups, alternatives, sample_weight)
        folds = Folds.of([ModelOnData(model, X, y, metadata, roles=roles)])
        return cls._from_folds(folds, ax, name, **own)

    @classmethod
    def from_predictions(
        cls,
        y_true: Data,
        y_proba: Data,
        *,
        groups: Data,
        alternatives: Data = None,
        sample_weight: Data = None,
        name: str | None = None,
        ax: Any = None,
        **options: Unpack[PredictionOptions],
    ) -> Self:
        """Plot given probabilities, such as out-of-fold predictions.

        Parameters
        ----------
        y_true, y_proba, groups, alternatives, sample_weight
            As for `mcfadden_r2_score`; ``groups=None`` says that each row is a case.
        name : str, optional
            For the legend.
        ax : Axes or array of Axes, optional
            Where to draw; by default in a new figure.
        **options
            The class's "Other Parameters", the keywords of `plot`, and ``weight_type``,
            ``availability`` and ``on_invalid`` as for `mcfadden_r2_score`.
        """
        reading, own = split_keywords(options, ("weight_type", "availability", "on_invalid"))
        reading.update(groups=groups, alternatives=alternatives, sample_weight=sample_weight)
        folds = Folds([read_probabilities(y_true, y_proba, **reading)])
        return cls._from_folds(folds, ax, name, **own)

    @classmethod
    def from_cv_results(
        cls,
        cv_results: dict[str, Any],
        X: Data,
        y: Data,
        *,
        groups: Data = None,
        alternatives: Data = None,
        sample_weight: Data = None,
        name: str | None = None,
        ax: Any = None,
        **options: Unpack[EstimatorOptions],
    ) -> Self:
        """Plot each fold's predictions for its test cases.

        `RocDisplay` draws a curve per fold; the other displays pool the folds.

        Parameters
        ----------
        cv_results : dict
            From ``cross_validate(..., return_estimator=True, return_indices=True)``.
        X, y, groups, alternatives, sample_weight
            The data that was cross-validated.
        name, ax, **options
            As for `from_estimator`.
        """
        roles, own = split_keywords(options, ROLES)
        metadata = Metadata(groups, alternatives, sample_weight)
        folds = Folds.of_cv_results(cv_results, ModelOnData(None, X, y, metadata, roles=roles))
        return cls._from_folds(folds, ax, name, **own)

    @classmethod
    @abstractmethod
    def _from_folds(cls, folds: Folds, ax: Any, name: Any, **options: Any) -> Self:
        """Compute the numbers with the display's own keywords, and hand the rest to `plot`."""
