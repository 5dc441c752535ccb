"""Predicting each case by a fit that has not seen it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sklearn_choice._core.predictions import Predicted, Predictions, floor_zeros
from sklearn_choice._core.softmax import log_softmax
from sklearn_choice._data.keys import Key
from sklearn_choice._data.roles import with_roles
from sklearn_choice._data.spec import Metadata, Spec
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice.metrics._apply import apply_metric
from sklearn_choice.metrics._scorers import check_measure, split_options
from sklearn_choice.model_selection._refits import Refits
from sklearn_choice.model_selection._shortcut import Shortcut, has_shortcut
from sklearn_choice.model_selection._units import key_beside


def leave_one_out_proba(
    model: Any,
    X: Data,
    y: Data,
    *,
    case: Any = None,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> FloatArray:
    """Predict each case by the model fitted to all the others.

    A logit, alone or behind steps that learn nothing, is fitted once, and the result is
    within 1e-6 of true refits. Any other model, pipeline or search is refitted per case.

    Parameters
    ----------
    model : classifier, pipeline, search or FrozenEstimator
        Fitted or not: only its parameters count, and it is not changed.
    X, y
        As for the model's ``fit``.
    case : str or list of str, optional
        For a classifier from elsewhere, the column or index level with the case id of long
        data. Its probabilities are then rescaled to sum to one in each case.
    groups, alternatives, sample_weight : array-like of shape (n_rows,), optional
        As for ``fit``. A case with a frequency weight loses one of its copies.
    n_jobs : int, optional
        The number of true refits to run at once.
    progress : bool, default=True
        Show a progress bar during true refits.

    Returns
    -------
    ndarray of shape (n_rows, 2) or (n_rows, n_alternatives)
        As from ``predict_proba``.

    Examples
    --------
    >>> from sklearn_choice import LogitClassifier
    >>> from sklearn_choice.datasets import load_election
    >>> from sklearn_choice.model_selection import leave_one_out_proba
    >>> X, y = load_election(return_X_y=True)
    >>> leave_one_out_proba(LogitClassifier(), X, y).shape
    (944, 2)
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    roles = {} if case is None else {"case": case}
    return _leaving_out(ModelOnData(model, X, y, metadata, roles=roles), n_jobs, progress).proba()


def leave_one_out_score(
    model: Any,
    X: Data,
    y: Data,
    *,
    metric: Callable[..., float],
    bias_adjusted: bool = False,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
    n_jobs: int | None = None,
    progress: bool = True,
    **options: Any,
) -> float:
    """Score the pooled predictions of `leave_one_out_proba`.

    Parameters
    ----------
    model, X, y, groups, alternatives, sample_weight, n_jobs, progress
        As for `leave_one_out_proba`.
    metric : callable
        A function such as `percent_correct_score`.
    bias_adjusted : bool, default=False
        Make up for fitting to one case fewer, as R's ``cv.glm`` does: add the full fit's
        score on all cases, and subtract the (weighted) mean score on all cases of the
        leave-one-out fits. That scores every fit, so its time grows with the square of the
        number of cases.
    **options
        As for `make_choice_scorer`, such as ``null`` or ``case``.

    Returns
    -------
    float

    Examples
    --------
    >>> from sklearn_choice import LogitClassifier
    >>> from sklearn_choice.datasets import load_election
    >>> from sklearn_choice.metrics import percent_correct_score
    >>> from sklearn_choice.model_selection import leave_one_out_score
    >>> X, y = load_election(return_X_y=True)
    >>> model = LogitClassifier(features=["age", "income", "self_placement"])
    >>> round(leave_one_out_score(model, X, y, metric=percent_correct_score), 2)
    0.79
    """
    check_measure(metric, options)
    roles, null, own = split_options(options)
    metadata = Metadata(groups, alternatives, sample_weight)
    fits = _leaving_out(ModelOnData(model, X, y, metadata, roles=roles), n_jobs, progress)
    in_sample = replace(fits.full.predictions(null), joint_log_likelihood=None)
    score = partial(_score_cells, metric, own, in_sample)
    held_out, on_all = fits.held_out(score if bias_adjusted else None)
    if not bias_adjusted:
        return score(held_out)
    numbers = np.concatenate([sets.case_numbers for sets in in_sample.sets])
    weights = np.concatenate([sets.weights for sets in in_sample.sets])
    bias = apply_metric(metric, in_sample, **own) - np.average(on_all[numbers], weights=weights)
    return score(held_out) + float(bias)


def _score_cells(
    metric: Callable[..., float], options: dict[str, Any], full: Predictions, cells: FloatArray
) -> float:
    """Score any log-probabilities, one per cell, on the cases that the full fit scores."""

    def replaced(batch: Predicted) -> Predicted:
        sets = batch.sets
        values = np.where(sets.is_available, sets.take(cells.ravel()), -np.inf)
        return Predicted(sets, log_softmax(floor_zeros(sets, np.ascontiguousarray(values))))

    predictions = replace(full, stages=full.stages.map(replaced), null_from=full)
    return float(apply_metric(metric, predictions, **options))


def _leaving_out(data: ModelOnData, n_jobs: int | None, progress: bool) -> Refits | Shortcut:
    """Fit the model to all cases, which also checks them, and choose how to leave each out."""
    if not hasattr(final := data.layers[-1], "predict_proba"):
        raise TypeError(
            f"Leaving out cases needs a model with predict_proba; {type(final).__name__} has none."
        )
    if data.y is None:
        raise ValueError("Leaving out cases needs y, the actual choices.")
    full, groups, roles = data.with_model(data.refit()), data.metadata.groups, data.roles
    named = with_roles(Metadata(), data.X, roles, "case").groups
    if full.is_ours:
        spec = full.results.design.spec
        advice = "Use cross_validate with ByCase(LeaveOneOut(), case=...)."
        spec.require_single_choices("Leaving out one choice at a time", advice)
        cases = full.results.design.layout.group_rows(full.model_table, data.metadata)
    else:
        spec = Spec(weight_type=roles.get("weight_type", "sampling"))
        is_binary = len(full.estimator.classes_) == 2
        cases = _key_of(data.X, groups if is_binary and "case" not in roles else named)

    _require_same_cases(cases, _key_of(data.X, named), "case")
    if not data.has_search:
        _require_same_cases(cases, _key_of(data.X, groups), "groups")
    if has_shortcut(full, cases):
        return Shortcut(full, progress)
    return Refits(full, spec, cases, n_jobs, progress)


def _require_same_cases(cases: Key | None, other: Key | None, name: str) -> None:
    if other is None:
        return
    if not np.array_equal(other.codes, np.arange(other.n_rows) if cases is None else cases.codes):
        raise ValueError(
            f"{name}= does not group the rows into the model's cases, which are what is left "
            "out. To leave out larger groups, use cross_val_predict with LeaveOneGroupOut."
        )


def _key_of(X: Data, ids: Data) -> Key | None:
    return None if ids is None else key_beside(X, ids, "groups")
