"""A model and its data: fitting copies of it on some rows, and predicting others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.metadata_routing import get_routing_for_object

from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.spec import Metadata
from sklearn_choice._data.table import Table, as_frame, is_frame
from sklearn_choice._evaluate.composite import unwrap
from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._models.classifier import ChoiceClassifier
from sklearn_choice._typing import Data, FloatArray, IntArray, Name


@dataclass(frozen=True)
class Task:
    """An unfitted model, and data whose parts all have one entry per row."""

    model: Any
    X: Data
    y: Data
    metadata: Metadata

    @classmethod
    def of(cls, model: Any, X: Data, y: Data, metadata: Metadata) -> "Task":
        model = _thawed(model)
        *_, final = nested_models(model)
        if not hasattr(final, "predict_proba"):
            raise TypeError(
                f"Leaving out cases needs a model with predict_proba; {type(final).__name__} "
                "has none."
            )
        if y is None:
            raise ValueError("Leaving out cases needs y, the actual choices.")
        if np.isscalar(metadata.sample_weight):
            metadata = replace(metadata, sample_weight=np.full(len(y), metadata.sample_weight))
        X, y, *beside = indexable(X, y, *vars(metadata).values())
        return cls(clone(model), X, y, Metadata(*beside))

    def rows(self, rows: IntArray) -> "Task":
        parts = (self.X, self.y, *vars(self.metadata).values())
        X, y, *beside = (None if part is None else _safe_indexing(part, rows) for part in parts)
        return Task(self.model, X, y, Metadata(*beside))

    def with_weights(self, column: Name, weights: FloatArray) -> "Task":
        """Replace the weights: those in a column or index level, or else `sample_weight`."""
        if column is None:
            return replace(self, metadata=replace(self.metadata, sample_weight=weights))
        if not is_frame(self.X):
            X = self.X.copy()
            X[:, Table(X).positions[column]] = weights
            return replace(self, X=X)
        X = as_frame(self.X).copy()
        if column in X.columns:
            X[column] = weights
        else:
            levels = X.index.to_frame(index=False)
            levels[column] = weights
            X.index = pd.MultiIndex.from_frame(levels)
        return replace(self, X=X)

    def fit(self) -> Any:
        """Fit a copy of the model."""
        given = {name: part for name, part in vars(self.metadata).items() if part is not None}
        return clone(self.model).fit(self.X, self.y, **_addressed(self.model, given))

    def log_proba(self, fitted: Any, classes: list[Any]) -> FloatArray:
        """Predict a column per class; one that this fit never saw gets probability 0."""
        composite = unwrap(fitted)
        estimator, keys = composite.estimator, self.metadata
        if isinstance(estimator, ChoiceClassifier):
            known = estimator.predict_log_proba(
                composite.transform(self.X), groups=keys.groups, alternatives=keys.alternatives
            )
            if not estimator._is_wide:
                return known
        else:
            with np.errstate(divide="ignore"):
                known = np.log(fitted.predict_proba(self.X))
        padded = np.column_stack([known, np.full(len(known), -np.inf)])
        return padded[:, positions_in(estimator.classes_.tolist(), classes)]


def nested_models(model: Any) -> Iterator[Any]:
    """Walk through pipelines and searches, fitted or not, down to the estimator."""
    yield model
    if isinstance(model, Pipeline):
        yield from nested_models(model[-1])
    elif is_search(model):
        yield from nested_models(model.estimator)


def is_search(model: Any) -> bool:
    """Tell a search over parameters, of any kind, from other estimators."""
    return all(hasattr(model, name) for name in ("estimator", "cv", "refit"))


def _thawed(model: Any) -> Any:
    """Unfreeze the estimator: a frozen one would have seen the case that it predicts."""
    if isinstance(model, FrozenEstimator):
        return _thawed(model.estimator)
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return clone(model).set_params(**{name: _thawed(last)})
    return model


def _addressed(model: Any, given: dict[str, Data]) -> dict[str, Data]:
    """Name the keywords that take each array through `fit` to whoever needs it."""
    if isinstance(model, ChoiceModel):
        return given
    weights = {name: part for name, part in given.items() if name == "sample_weight"}
    if not (isinstance(model, Pipeline) or is_search(model)):
        return weights
    if get_config()["enable_metadata_routing"]:
        wanted = get_routing_for_object(model).consumes("fit", given)
        return weights | {name: given[name] for name in wanted}
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        return {f"{step}__{name}": part for name, part in _addressed(last, given).items()}
    # Without routing, a search keeps `groups` for its splitter.
    groups = {name: part for name, part in given.items() if name == "groups"}
    return _addressed(model.estimator, given) | groups
