"""The predictions behind a plot: one set, a set per fold, or sets at drawn coefficients."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from sklearn.utils import check_consistent_length, check_random_state

from sklearn_choice._core.block import Block
from sklearn_choice._core.predictions import Predicted, Predictions
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import covariance_root
from sklearn_choice._results.results import Results
from sklearn_choice._typing import FloatArray
from sklearn_choice._words import first_few
from sklearn_choice.display._rows import Rows, choose

# Draws are pooled up to this many rows at a time, so that memory stays flat.
_ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Folds:
    """Predictions for one data set, or for each test fold of a cross-validation."""

    parts: list[Predictions]
    #: What made each fold's predictions; empty if they were given.
    sources: list[ModelOnData] = field(default_factory=list)
    #: How many test folds hold a row, on average.
    repeats: float = 1.0

    @classmethod
    def of(cls, sources: list[ModelOnData], repeats: float = 1.0) -> "Folds":
        """Predict with each model."""
        return cls([source.predictions() for source in sources], sources, repeats)

    @classmethod
    def of_cv_results(cls, cv_results: Any, whole: ModelOnData) -> "Folds":
        """Predict each test fold of the data with the model that did not see it."""
        models, indices = cv_parts(cv_results, "estimator", "indices")
        tests = indices["test"]
        check_consistent_length(whole.X, whole.y, *vars(whole.metadata).values())
        if len(whole.y) <= max(np.max(rows) for rows in tests):
            raise ValueError("X and y have fewer rows than the data that was cross-validated.")
        folds = [whole.with_model(m).take(rows) for m, rows in zip(models, tests, strict=True)]
        times = np.bincount(np.concatenate(tests))
        return cls.of(folds, times.sum() / np.count_nonzero(times))

    @cached_property
    def labels(self) -> list[Any] | None:
        """The alternatives of all the folds, in the order of the fullest."""
        lists = sorted((part.alternatives or [] for part in self.parts), key=len, reverse=True)
        return list(dict.fromkeys(label for labels in lists for label in labels)) or None

    def name(self, given: Any, labels: Collection[Any] = ()) -> Any:
        """Name the curves of some alternatives, by default after the model."""
        # Several alternatives go by their labels, which a class name would crowd out.
        if given is not None or len(set(labels)) > 1:
            return given
        return model_name(self.sources[0].model) if self.sources else "Classifier"

    def rows(self, which: Any, parts: list[Predictions] | None = None) -> dict[Any, Rows]:
        """Pool the folds, or other `parts`, and split them by the alternatives to draw."""
        parts, labels = parts or self.parts, self.labels or []
        rows = Rows.read(parts, self.labels)
        found = {
            label: rows if label is None else rows.of(labels.index(label))
            for label in choose(which, self.labels)
        }
        # One fold among several may lack an alternative.
        if len(parts) >= len(self.parts) and not any(map(len, found.values())):
            raise ValueError(f"No case offers {first_few(found)}.")
        return {label: rows for label, rows in found.items() if len(rows)}

    def simulated(self, which: Any, n_draws: int, random_state: Any) -> Iterator[dict[Any, Rows]]:
        """Give the `rows` of `n_draws` draws of the coefficients, some draws at a time."""
        if not self.sources:
            raise TypeError("n_simulations needs the model: use from_estimator.")
        rng = check_random_state(random_state)
        streams = (_draws(s, fold, rng) for s, fold in zip(self.sources, self.parts, strict=True))
        draws = islice(zip(*streams, strict=True), n_draws)
        step = max(_ROWS_AT_ONCE // sum(int(np.prod(fold.shape)) for fold in self.parts), 1)
        while parts := [part for draw in islice(draws, step) for part in draw]:
            yield self.rows(which, parts)


def model_name(model: Any) -> str:
    """Name a model after the class of its final estimator."""
    return type(ModelOnData(model).estimator).__name__


def cv_parts(cv_results: Any, *keys: str) -> list[Any]:
    """Take entries from the output of `cross_validate`, and say how to get missing ones."""
    if any(key not in cv_results for key in keys):
        options = " and ".join(f"return_{key}=True" for key in keys)
        raise ValueError(f"cv_results must come from cross_validate with {options}.")
    return [cv_results[key] for key in keys]


def _draws(
    source: ModelOnData, fitted: Predictions, rng: np.random.RandomState
) -> Iterator[Predictions]:
    """Predict, without end, at coefficients drawn from their sampling distribution."""
    results = replace(source, caller="n_simulations").results
    root = covariance_root(_covariance_to_draw_from(results))
    spec = results.design.spec
    if other := [role for role, name in source.roles.items() if name != getattr(spec, role)]:
        raise ValueError(f"With n_simulations, set {other[0]}= on the model, not on the plot.")
    if results.design.layout.unknown(fitted.alternatives):
        raise ValueError("n_simulations cannot be used: y holds a label unseen at fit.")
    blocks = results.design.read(source.transformed, source.y, source.metadata, keep=True).blocks

    def predict(block: Block, params: FloatArray) -> Predicted:
        return Predicted(block.sets, results.family.log_proba(block, params))

    while True:
        params = results.params + root @ rng.standard_normal(len(root))
        yield replace(fitted, stages=blocks.map(predict, params))


def _covariance_to_draw_from(results: Results) -> FloatArray:
    covariance = results.uncertainty.covariance
    if covariance is None:
        raise ValueError(f"n_simulations needs standard errors, but {results.uncertainty.reason}.")
    if results.separated.any():
        names = results.parameters.listed(results.separated)
        raise ValueError(f"n_simulations cannot draw {names}: no finite estimate exists.")
    return covariance
