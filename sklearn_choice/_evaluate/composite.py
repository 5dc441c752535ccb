"""The estimator inside a pipeline, a search or a `FrozenEstimator`."""

from dataclasses import dataclass
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data


@dataclass(frozen=True)
class Composite:
    """A fitted estimator, and the fitted transformers that come before it."""

    transformers: tuple[Any, ...]
    estimator: Any

    def transform(self, X: Data) -> Data:
        """Turn raw data into what the estimator reads."""
        for transformer in self.transformers:
            X = transformer.transform(X)
        return X


def unwrap(model: Any) -> Composite:
    """Look through any nesting of pipelines, fitted searches and frozen estimators."""
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    if isinstance(model, Pipeline):
        *first, last = (step for _, step in model.steps)
        inner = unwrap(last)
        transformers = [step for step in first if step is not None and step != "passthrough"]
        return Composite((*transformers, *inner.transformers), inner.estimator)
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_)
    if hasattr(model, "best_params_"):
        raise ValueError(
            "The search kept no model. Fit it with refit=True, or the name of a score."
        )
    if hasattr(model, "__sklearn_tags__"):
        check_is_fitted(model)
    return Composite((), model)


def results_of(model: Any, purpose: str) -> Results:
    """Return the fit of one of this package's estimators, however it is wrapped."""
    estimator = unwrap(model).estimator
    if not isinstance(estimator, ChoiceModel):
        raise TypeError(
            f"{purpose} needs a model from sklearn_choice, such as LogitClassifier; "
            f"got {type(estimator).__name__}."
        )
    return estimator._fitted()
