"""Measures of how well probabilities match the choices."""

from typing import Unpack

import numpy as np

from sklearn_choice._core.predictions import TIE, Predictions, credit_for_correct
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._docstrings import documented
from sklearn_choice._results.indices import undefined_by_perfect_null
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice.metrics._arguments import MeasureOptions, read, with_null
from sklearn_choice.metrics._ranks import gain_of_choice
from sklearn_choice.metrics._sorted_rows import SortedRows


@documented
def percent_correct_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """The share, from 0 to 1, of cases whose choice has the highest probability.

    Alternatives that tie for the highest probability share the credit.

    Parameters
    ----------
    <measure, score>

    Examples
    --------
    >>> round(percent_correct_score([0, 1, 1], [0.2, 0.7, 0.4], groups=None), 3)
    0.667
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return percent_correct(predictions)


@documented
def percent_correct_improvement_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """The share of the null model's wrong predictions that the model saves.

    It is ``(model - null) / (1 - null)`` in the shares of cases predicted correctly.

    Parameters
    ----------
    <measure, score>

    Examples
    --------
    >>> round(percent_correct_improvement_score([0, 1, 1], [0.2, 0.7, 0.4], groups=None), 3)
    0.0
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return percent_correct_improvement(with_null(predictions))


@documented
def concordance_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """How often the chosen is ranked above the unchosen; ties count half.

    With two labelled alternatives this is the area under the ROC curve of the second.
    Otherwise it is the mean, over cases, of the share of unchosen alternatives that are
    less probable than the chosen one.

    Parameters
    ----------
    <measure, score>

    Examples
    --------
    >>> round(concordance_score([0, 1, 1], [0.2, 0.7, 0.4], groups=None), 3)
    1.0
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return concordance(predictions)


@documented
def efron_r2_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """Efron's (Lave's) R², ``1 - sum (y - p)² / sum (y - p0)²`` with p0 from the null.

    Parameters
    ----------
    <measure, score>

    Examples
    --------
    >>> round(efron_r2_score([0, 1, 1], [0.2, 0.7, 0.4], groups=None), 3)
    0.265
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return efron_r2(with_null(predictions))


@documented
def brier_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """The Brier score: the mean, over cases, of ``sum (y - p)²`` over the alternatives.

    Lower is better, so its scorer is `neg_brier_scorer`.

    Parameters
    ----------
    <measure>

    Returns
    -------
    float
        From 0 to 2.

    Examples
    --------
    >>> round(brier_score([0, 1, 1], [0.2, 0.7, 0.4], groups=None), 3)
    0.327
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return brier(predictions)


def percent_correct(predictions: Predictions) -> float:
    return predictions.mean(credit_for_correct)


def percent_correct_improvement(predictions: Predictions) -> float:
    return improvement(percent_correct(predictions), percent_correct(predictions.of_null))


def concordance(predictions: Predictions) -> float:
    if not predictions.is_binary:
        return predictions.mean(_share_ranked_below)
    batches = list(predictions.sets)
    is_second = np.concatenate([sets.at_chosen(sets.alternative_of_cell == 1) for sets in batches])
    if is_second.min() == 1 or is_second.max() == 0:
        return undefined_by_perfect_null()
    weighted = batches[0].weight is not None
    weight = np.concatenate([sets.weights for sets in batches]) if weighted else None
    log_odds = np.concatenate([_log_odds(*batch) for batch in predictions.batches])
    return SortedRows.of(log_odds, is_second, weight).area_under_roc


def brier(predictions: Predictions) -> float:
    return predictions.mean(_squared_error)


def efron_r2(predictions: Predictions) -> float:
    null = brier(predictions.of_null)
    return 1 - brier(predictions) / null if null > 0 else undefined_by_perfect_null()


def improvement(model: float, null: float) -> float:
    """Return the share of the way from the null's score to 1 that the model goes."""
    return undefined_by_perfect_null() if null > 1 - TIE else (model - null) / (1 - null)


def _squared_error(sets: ChoiceSets, log_proba: FloatArray) -> FloatArray:
    error = sets.less_observed(np.exp(log_proba, order="C"))
    among_choices = 0.0 if sets.shares is None else sets.at_chosen(1 - sets.shares)
    return np.einsum("jn,jn->n", error, error) + among_choices


def _share_ranked_below(sets: ChoiceSets, log_proba: FloatArray) -> FloatArray:
    return 1 - gain_of_choice(lambda rank: rank - 1, sets, log_proba) / (sets.sizes - 1)


def _log_odds(sets: ChoiceSets, log_proba: FloatArray) -> FloatArray:
    """Return the log-odds of the second of two labelled alternatives."""
    if sets.aligned and sets.n_slots == 2:
        second = int(sets.alternative_of_cell[1, 0] == 1)
        return log_proba[second] - log_proba[1 - second]
    signed = np.where(sets.alternative_of_cell == 1, log_proba, -log_proba)
    return signed.sum(axis=0, where=sets.is_available)
