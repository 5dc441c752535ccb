"""The three ways to make a display of predicted probabilities."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from sklearn_choice._data.probabilities import read_probabilities
from sklearn_choice._data.roles import ROLES
from sklearn_choice._data.spec import Metadata
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._typing import Data
from sklearn_choice.display._folds import Folds, cv_parts


class ProbabilityDisplay(ABC):
    """A display that needs only probabilities and choices, so takes any classifier."""

    name: Any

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
        **options: Any,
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

        Returns
        -------
        display
        """
        roles, own, drawing = cls._sort_options(options, ROLES)
        metadata = Metadata(groups, alternatives, sample_weight)
        folds = Folds.of([ModelOnData(model, X, y, metadata, roles=roles)])
        return cls._measure(folds, **own)._named(name, model_name(model)).plot(ax, **drawing)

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
        **options: Any,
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

        Returns
        -------
        display
        """
        about_data = ("weight_type", "availability", "on_invalid")
        reading, own, drawing = cls._sort_options(options, about_data)
        reading.update(groups=groups, alternatives=alternatives, sample_weight=sample_weight)
        folds = Folds([read_probabilities(y_true, y_proba, **reading)])
        return cls._measure(folds, **own)._named(name, "Classifier").plot(ax, **drawing)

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
        **options: Any,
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

        Returns
        -------
        display
        """
        roles, own, drawing = cls._sort_options(options, ROLES)
        metadata = Metadata(groups, alternatives, sample_weight)
        model = cv_parts(cv_results, "estimator", "indices")[0][0]
        folds = Folds.of_cv_results(cv_results, ModelOnData(model, X, y, metadata, roles=roles))
        return cls._measure(folds, **own)._named(name, model_name(model)).plot(ax, **drawing)

    @abstractmethod
    def plot(self, ax: Any = None) -> Self:
        """Draw the stored numbers."""

    @classmethod
    @abstractmethod
    def _measure(cls, folds: Folds) -> Self:
        """Compute the numbers; its keywords are the display's own options."""

    @classmethod
    def _sort_options(cls, options: dict[str, Any], about_data: Any) -> list[dict[str, Any]]:
        """Tell the keywords of reading, measuring and drawing apart."""
        kinds = [list(about_data), _keywords(cls._measure), _keywords(cls.plot)]
        known = [name for names in reversed(kinds) for name in names]
        if unknown := [name for name in options if name not in known]:
            raise TypeError(
                f"{cls.__name__} has no option {unknown[0]!r}. Its options are {', '.join(known)}."
            )
        return [{name: options[name] for name in names if name in options} for names in kinds]

    def _named(self, name: str | None, default: str) -> Self:
        # Curves of several alternatives go by their labels, which a class name would crowd out.
        labels = getattr(self, "pos_label", None)
        several = isinstance(labels, list) and len(set(labels)) > 1
        self.name = default if name is None and not several else name
        return self


def model_name(model: Any) -> str:
    """Name a model after the class of its final estimator."""
    return type(ModelOnData(model).estimator).__name__


def one_or_list(values: list[Any]) -> Any:
    """Store a value per curve as scikit-learn does: bare if there is one curve."""
    return values[0] if len(values) == 1 else values


def per_curve(display: Any, *names: str) -> list[dict[str, Any]]:
    """Undo `one_or_list` for some attributes, of which the first holds arrays."""
    stored = {name: getattr(display, name) for name in names}
    first = stored[names[0]]
    if not (isinstance(first, list) and first and np.ndim(first[0])):
        return [stored]
    if any(isinstance(values, list) and len(values) != len(first) for values in stored.values()):
        raise ValueError(f"{', '.join(names)} must be lists of one length, an item per curve.")
    return [
        {name: v[place] if isinstance(v, list) else v for name, v in stored.items()}
        for place in range(len(first))
    ]


def _keywords(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
