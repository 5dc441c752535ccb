"""Leaving out cases by fitting the model anew for each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from tqdm import tqdm

from sklearn_choice._data.keys import Key
from sklearn_choice._data.read import read_weight
from sklearn_choice._data.spec import Spec
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.deletion.leverage import Weighting
from sklearn_choice._evaluate.evaluation import chosen_column
from sklearn_choice._evaluate.jobs import run_jobs
from sklearn_choice._typing import FloatArray, IntArray

#: Scores the log-probabilities of all cells.
Score = Callable[[FloatArray], float]


@dataclass(frozen=True)
class Refits:
    """One true fit per case, for any classifier."""

    #: The fit to all cases.
    full: ModelOnData
    #: The roles of the weights.
    spec: Spec
    #: The rows of each case; None where each row is one.
    cases: Key | None
    n_jobs: int | None
    progress: bool

    def held_out(self, score: Score | None = None) -> tuple[FloatArray, FloatArray]:
        """Return the cells' held-out log-probabilities, and each fit's score on all cases."""
        cells = self._cells(self.full)
        tests: Any = np.arange(len(cells))[:, None]
        if self.cases is not None:
            tests = np.split(self.cases.rows_by_id(), self.cases.sizes.cumsum()[:-1])
        results = run_jobs(partial(self._refit, n_rows=len(cells), score=score), tests, self.n_jobs)
        scores = np.empty(len(tests))
        for number, result in enumerate(
            with_progress(results, len(tests), "Refits", self.progress)
        ):
            cells[tests[number]], scores[number] = result
        return cells, scores

    def proba(self) -> FloatArray:
        """Predict as ``predict_proba`` does, summing to one in a case whatever the classifier."""
        proba = np.exp(self.held_out()[0])
        if self.cases is None:
            return proba
        codes, known = self.cases.codes + 1, ~np.isnan(proba)
        proba[known & (np.bincount(codes, np.nan_to_num(proba))[codes] == 0)] = 1.0
        proba[known] /= np.bincount(codes, np.nan_to_num(proba))[codes[known]]
        return np.column_stack([1 - proba, proba] if self._chosen_column else [proba, 1 - proba])

    @cached_property
    def _chosen_column(self) -> int:
        return chosen_column(self.full.estimator.classes_.tolist())

    def _cells(self, data: ModelOnData) -> FloatArray:
        log_proba = data.log_proba(self.full.estimator.classes_.tolist())
        return log_proba if self.cases is None else log_proba[:, self._chosen_column].copy()

    def _refit(self, test: IntArray, n_rows: int, score: Score | None) -> tuple[FloatArray, float]:
        data = self.full.with_model(self._without(test, n_rows).refit())
        on_all = np.nan if score is None else score(self._cells(data))
        return self._cells(data.take(test)), on_all

    def _without(self, test: IntArray, n_rows: int) -> ModelOnData:
        full, spec = self.full, self.spec
        weighted = spec.weight is not None or full.metadata.sample_weight is not None
        if weighted and spec.frequency_weights:
            weights = np.array(read_weight(spec, full.table, full.metadata))
            weights[test] -= Weighting(1.0, frequency=True).removed(weights[test])
            if (weights[test] > 0).any():
                return full.with_weights(weights, spec.weight)
        return full.take(np.delete(np.arange(n_rows), test))


def with_progress(items: Any, total: int, title: str, shown: bool, delay: float = 0.0) -> Any:
    """Draw a progress bar on standard error, after `delay` seconds."""
    return tqdm(items, title, total, leave=False, unit="case", disable=not shown, delay=delay)
