"""Hausman and McFadden's test of the independence of irrelevant alternatives."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.concave.maximum import maximize_concave
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.linalg import inverse_on, submatrix
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.solver import Options
from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.spec import Metadata, listed
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.evaluation import is_training_data
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray, Data, FloatArray, IntArray
from sklearn_choice._words import first_few
from sklearn_choice.inference._comparable import require_comparable

_NAME = "The Hausman-McFadden test"
# The two fits count as equally precise where their variances differ by less than this share.
_SAME_VARIANCE = 1e-8
_NEGATIVE = (
    "The statistic is negative, because in this sample the fit without the dropped alternatives "
    "is in some direction the more precise one. That is usually read as no evidence against "
    "independence, so p is 1; but it also happens where the model is wrong. A nested logit and "
    "likelihood_ratio_test give a test without this fault."
)
_INDEFINITE = (
    "The difference of the two covariances is not positive definite, so the chi-squared "
    "distribution is a poor guide here."
)


@documented
def hausman_mcfadden_test(
    model: Any,
    X: Data,
    y: Data,
    drop: Any,
    *,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> ChiSquaredTest:
    """Test the logit's independence of irrelevant alternatives (IIA).

    The model is refitted without some alternatives and the cases that chose them. Under
    IIA its coefficients move only by chance. With d their change, the statistic is
    ``d' inv(V_restricted - V_full) d``, over all that both fits identify, constants included.

    Parameters
    ----------
    model : fitted logit, pipeline, search or FrozenEstimator
        Unpenalised, and without sampling weights or clusters. A pipeline's earlier steps
        are not refitted.
    X, y, groups, alternatives, sample_weight
        The training data, as given to `fit`.
    drop : label or list of labels
        The alternatives to leave out. The base may be among them.

    Returns
    -------
    ChiSquaredTest
        With ``statistic``, ``df`` and ``p_value``. The statistic can be negative; p is
        then 1, and ``note`` explains it.

    Examples
    --------
    >>> from sklearn_choice.inference import hausman_mcfadden_test
    <travel model>
    >>> hausman_mcfadden_test(model, X, y, drop=["air"])
    Hausman-McFadden test without 'air': chi2(6) = 34.4161, p = 5.59e-06
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    fit = ModelOnData(model, X, y, metadata, caller="hausman_mcfadden_test")
    results, dropped = fit.results, listed("drop", drop)
    _check_model(fit)
    _check_dropped(results, dropped)
    if not is_training_data(fit):
        raise ValueError(f"{_NAME} needs the cases and weights that the model was fitted to.")

    with blas_threads_for(len(results.names)):
        refit, weight = _refit(results, fit.transformed, y, metadata, dropped)
        statistic, df, note = _statistic(*_contrast(results, refit, weight))
    if refit.unbounded.size or results.separated.any():
        note = f"{note} The test leaves out the separated terms.".strip()
    name = f"Hausman-McFadden test without {first_few(dropped)}"
    return ChiSquaredTest(name, statistic, df, note)


def _check_model(fit: ModelOnData) -> None:
    estimator = fit.estimator
    if not fit.results.family.has_iia:
        raise TypeError(
            f"{_NAME} is for the conditional and multinomial logit without scale=, which assume "
            f"independence of irrelevant alternatives; got {type(estimator).__name__}."
        )
    require_comparable([fit], _NAME)
    if reason := fit.results.why_no_lr_test:
        raise ValueError(
            f"{_NAME} is not valid, because the model {reason}. Fit a NestedLogitClassifier, and "
            "test its scales with wald_test(model, 'lambda', value=1)."
        )


def _check_dropped(results: Results, dropped: list[Any]) -> None:
    labels = results.design.terms.alternatives
    if labels is None:
        raise ValueError(f"{_NAME} needs labelled alternatives: fit with alternative=.")
    if not dropped or not set(dropped) <= set(labels):
        raise ValueError(
            f"drop= must name some of the alternatives {first_few(labels, 10)}; got {dropped}."
        )


def _refit(
    results: Results, X: Data, y: Data, metadata: Metadata, dropped: list[Any]
) -> tuple[Estimate, float]:
    """Fit the same terms to the smaller choice sets, and give the weight of their cases."""
    choices = results.design.observe(X, y, metadata)
    codes = positions_in(choices.labels or [], dropped)
    marked = choices.is_chosen.ravel()
    remaining = [_without(sets, sets.take(marked), codes) for sets in choices.sets]
    choices.sets = [sets for sets in remaining if sets.n_cases]
    if not choices.sets:
        raise ValueError(f"Without {first_few(dropped)}, no case has two alternatives left.")
    blocks = results.design.encode(choices, keep=True).blocks
    refit = maximize_concave(Logit(), blocks, results.parameters, Options())
    if not refit.at_maximum:
        raise ValueError(f"The fit without {first_few(dropped)} did not converge.")
    return refit, blocks.sum(lambda block: block.sets.total_weight)


def _without(sets: ChoiceSets, marked: BoolArray, codes: IntArray) -> ChoiceSets:
    """Make alternatives unavailable, and keep the cases that still made a choice."""
    available = sets.is_available & ~np.isin(sets.alternative_of_cell, codes)
    kept = (marked & available).any(axis=0) & (available.sum(axis=0) > 1)
    return replace(sets, available=available).select(np.flatnonzero(kept))


def _contrast(
    results: Results, refit: Estimate, weight: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the change in what both fits estimate, and its covariance in each."""
    full, table = results.estimate, results.parameters
    free, information = table.free & ~refit.omitted, table.to_free(refit.information)
    # A term that the refit omits is absorbed by the others: if the base goes, the remaining
    # constants turn into differences from a new one. This matrix does the same to the full fit.
    absorb = inverse_on(information, free) @ information
    drift = np.abs(absorb @ full.unbounded) * np.sqrt(np.diag(full.information))[:, None]
    size = np.abs(full.unbounded).T @ np.sqrt(np.diag(full.information))
    compared = free & ~refit.unbounded.any(axis=1) & (drift <= 1e-7 * size).all(axis=1)

    compared &= ~refit.on_bound & ~full.on_bound
    absorb = absorb[compared]
    restricted_covariance = inverse_on(refit.hessian * weight, refit.identified)
    full_covariance = inverse_on(full.hessian * results.n_cases, full.identified)
    return (
        refit.params[compared] - absorb @ full.params,
        submatrix(restricted_covariance, compared),
        absorb @ full_covariance @ absorb.T,
    )


def _statistic(
    change: FloatArray, restricted: FloatArray, full: FloatArray
) -> tuple[float, int, str]:
    """Invert the difference of the covariances in the directions where there is one."""
    shares, directions = linalg.eigh(restricted - full, restricted)
    differs = np.abs(shares) > _SAME_VARIANCE
    if not differs.any():
        return np.nan, 0, "There is no test, because both fits are bound to agree."
    statistic = float(np.sum((change @ directions[:, differs]) ** 2 / shares[differs]))
    note = _NEGATIVE if statistic < 0 else _INDEFINITE if shares[differs].min() < 0 else ""
    return statistic, int(differs.sum()), note
