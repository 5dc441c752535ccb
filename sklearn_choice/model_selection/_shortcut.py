"""Leaving out cases of a plain logit without refitting it."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.block import Block
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.softmax import log_softmax
from sklearn_choice._core.solver import Options
from sklearn_choice._data.keys import Key
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.deletion.leave_one_out import LeaveOneOut
from sklearn_choice._evaluate.deletion.leverage import read_casewise
from sklearn_choice._evaluate.wrappers import is_stateless
from sklearn_choice._typing import FloatArray
from sklearn_choice._words import counted, first_few
from sklearn_choice.exceptions import SeparationWarning
from sklearn_choice.model_selection._refits import Score, with_progress


def has_shortcut(full: ModelOnData, cases: Key | None) -> bool:
    """Tell whether the model is a converged logit, behind steps that learn nothing."""
    return (
        full.is_ours
        and not full.has_search
        and full.results.family.has_iia
        and not full.results.firth
        and full.results.estimate.hessian is not None
        and not full.results.parameters.is_constrained.any()
        and full.results.estimate.converged
        and all(map(is_stateless, full.steps))
        and (not full.steps or _treats_cases_singly(full, cases))
    )


class Shortcut:
    """Gives what `Refits` does, from how far each case shifts the parameters of one fit."""

    def __init__(self, full: ModelOnData, progress: bool) -> None:
        self.full, self._progress = full, progress
        self._results = results = full.results
        self._data = data = read_casewise(results, full.transformed, full.y, full.metadata)
        options = Options(full.estimator.tol, full.estimator.max_iter)
        with blas_threads_for(len(results.names)):
            solver = LeaveOneOut(data.blocks, results, options)
            self._shifts, refits = solver.solve(len(data.choices.ids))
        self._warn_of(refits)

    def proba(self) -> FloatArray:
        """Predict every row as `predict_proba` does; a case outside the fit moves nothing."""
        keys = replace(self.full.metadata, sample_weight=None)
        data = read_casewise(self._results, self.full.transformed, None, keys)
        proba = data.by_cell(lambda block: np.exp(self._held_out(block)), unavailable=0.0)
        return data.design.layout.proba_by_class(proba)

    def held_out(self, score: Score | None = None) -> tuple[FloatArray, FloatArray]:
        """Return the cells' held-out log-probabilities, and each fit's score on all cases."""
        scores = np.full(self._shifts.shape[1], np.nan)
        if score is not None:
            numbers = np.concatenate([sets.case_numbers for sets in self._data.sets])
            for number in with_progress(numbers, len(numbers), "Scoring", self._progress, delay=2):
                scores[number] = score(self._without(number))
        return self._data.by_cell(self._held_out, unavailable=-np.inf), scores

    def _without(self, number: int) -> FloatArray:
        """Return each scored cell's utility by the fit without one case."""
        params = self._results.params + self._shifts[:, number]
        return self._data.by_cell(lambda block: block.utility(params), unavailable=-np.inf)

    def _held_out(self, block: Block) -> FloatArray:
        moves = np.einsum("kjn,kn->jn", block.dense(), self._shifts[:, block.sets.cases])
        return log_softmax(block.utility(self._results.params) + moves)

    def _warn_of(self, refits: dict[int, Estimate]) -> None:
        n_unbounded, ids = self._results.estimate.unbounded.shape[1], self._data.choices.ids
        separating = [n for n, refit in refits.items() if refit.unbounded.shape[1] > n_unbounded]
        failing = [n for n, refit in refits.items() if not refit.converged]
        for numbers, category, outcome in (
            (separating, SeparationWarning, "has separation. A small alpha keeps it finite"),
            (failing, ConvergenceWarning, "does not converge. Raise max_iter"),
        ):
            if numbers:
                warnings.warn(
                    f"For {counted(len(numbers), 'case')} ({first_few(ids[numbers].tolist())}), "
                    f"the fit that leaves the case out {outcome}.",
                    category,
                    stacklevel=5,
                )


def _treats_cases_singly(full: ModelOnData, cases: Key | None) -> bool:
    """Catch a function such as ``X - X.mean()``, which learns although it has no state."""
    classes = full.estimator.classes_.tolist()
    together = full.log_proba(classes)
    case = np.arange(len(together)) if cases is None else cases.codes
    singles = [case == number for number in np.linspace(0, case.max(), 3, dtype=int)]
    # A function that changes few rows, as clipping at a quantile does, shows in a half.
    for rows in map(np.flatnonzero, [*singles, case % 2 == 0, case % 2 == 1]):
        alone = full.take(rows).log_proba(classes)
        if not np.allclose(alone, together[rows], rtol=1e-9, atol=1e-9, equal_nan=True):
            return False
    return True
