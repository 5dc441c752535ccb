"""Measures of how well probabilities rank and match the choices."""

import numpy as np

from sklearn_choice._core.predictions import TIE, Predictions, credit_for_correct
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._results.indices import undefined_by_perfect_null
from sklearn_choice._typing import FloatArray
from sklearn_choice.metrics._measure import measure


@measure(has_null=False, result="1.0")
def percent_correct_score(predictions: Predictions) -> float:
    """The share, from 0 to 1, of cases whose choice has the highest probability.

    Alternatives that tie for the highest probability share the credit.
    """
    return predictions.mean(credit_for_correct)


@measure(has_null=True, result="1.0")
def percent_correct_improvement_score(predictions: Predictions) -> float:
    """The share of the null model's wrong predictions that the model saves.

    It is ``(model - null) / (1 - null)`` in the shares of cases predicted correctly.
    """
    return improvement(
        predictions.mean(credit_for_correct), predictions.of_null.mean(credit_for_correct)
    )


@measure(has_null=False, result="1.0")
def concordance_score(predictions: Predictions) -> float:
    """How often the chosen is ranked above the unchosen; ties count half.

    With two labelled alternatives this is the area under the ROC curve of the second.
    Otherwise it is the mean, over cases, of the share of unchosen alternatives that are
    less probable than the chosen one.
    """
    return (
        _area_under_roc(predictions)
        if predictions.is_binary
        else predictions.mean(_share_ranked_below)
    )


@measure(has_null=True, result="0.565")
def efron_r2_score(predictions: Predictions) -> float:
    """Efron's (Lave's) R², ``1 - sum (y - p)² / sum (y - p0)²`` with p0 from the null."""
    null = predictions.of_null.mean(_squared_error)
    return 1 - predictions.mean(_squared_error) / null if null > 0 else undefined_by_perfect_null()


def improvement(model: float, null: float) -> float:
    """Return the share of the way from the null's score to 1 that the model goes."""
    return undefined_by_perfect_null() if null > 1 - TIE else (model - null) / (1 - null)


def _squared_error(sets: ChoiceSets, log_proba: FloatArray) -> FloatArray:
    error = np.exp(log_proba, order="C")
    error.ravel()[sets.chosen_position] -= 1
    return np.einsum("jn,jn->n", error, error)


def _share_ranked_below(sets: ChoiceSets, log_proba: FloatArray) -> FloatArray:
    chosen = sets.at_chosen(log_proba)
    above, not_below = (
        (log_proba > chosen + TIE).sum(axis=0),
        (log_proba >= chosen - TIE).sum(axis=0),
    )
    return 1 - (above + not_below - 1) / (2 * (sets.sizes - 1))


def _area_under_roc(predictions: Predictions) -> float:
    """Count the pairs of cases directly: `roc_auc_score` lets rounding break ties."""
    log_odds, positives, negatives = _sorted_cases(predictions)
    if not (positives.any() and negatives.any()):
        return undefined_by_perfect_null()
    rises = np.diff(log_odds) > TIE
    if not rises.all():
        starts = np.flatnonzero(np.append(True, rises))
        positives, negatives = (np.add.reduceat(side, starts) for side in (positives, negatives))
    below = negatives.cumsum()
    return float((positives @ below - positives @ negatives / 2) / (positives.sum() * below[-1]))


def _sorted_cases(predictions: Predictions) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Sort the log-odds, and give each case's weight as a positive and as a negative."""
    log_odds = np.concatenate([_log_odds(*batch) for batch in predictions.batches])
    is_positive = np.concatenate([sets.chosen_alternative == 1 for sets in predictions.sets])
    if any(sets.weight is not None for sets in predictions.sets):
        order = np.argsort(log_odds)
        weights = np.concatenate([sets.weights for sets in predictions.sets]).take(order)
        positives = weights * is_positive.take(order)
        return log_odds.take(order), positives, weights - positives
    # `sort` is several times quicker than `argsort`, so the last bit carries the outcome along.
    bits = log_odds.view(np.int64)
    bits &= ~1
    bits |= is_positive
    log_odds.sort()
    positives = (bits & 1).astype(float)
    bits &= ~1
    return log_odds, positives, 1 - positives


def _log_odds(sets: ChoiceSets, log_proba: FloatArray) -> FloatArray:
    if sets.aligned and sets.n_slots == 2:
        second = int(sets.alternative_of_cell[1, 0] == 1)
        log_odds = log_proba[second] - log_proba[1 - second]
    else:
        signed = np.where(sets.alternative_of_cell == 1, log_proba, -log_proba)
        log_odds = signed.sum(axis=0, where=sets.is_available)
    return log_odds.clip(-1e300, 1e300)
