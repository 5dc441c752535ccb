"""Measures that depend on the log-likelihood alone."""

from numbers import Real
from typing import Unpack

import pandas as pd
from sklearn.utils import check_scalar

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._docstrings import documented
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.indices import INDICES, Gain, fit_index
from sklearn_choice._typing import Data
from sklearn_choice.metrics._arguments import MeasureOptions, read, with_null


@documented
def log_likelihood_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """The mean log-likelihood per case.

    Parameters
    ----------
    <measure, score>

    Examples
    --------
    >>> round(log_likelihood_score([0, 1, 1], [0.2, 0.7, 0.4], groups=None), 3)
    -0.499
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return predictions.log_likelihood


@documented
def mcfadden_r2_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """McFadden's rho², ``1 - LL / LL0``.

    Parameters
    ----------
    <measure, score>

    Examples
    --------
    >>> round(mcfadden_r2_score([0, 1, 1], [0.2, 0.7, 0.4], groups=None), 3)
    0.217
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return pseudo_r2("mcfadden_r2", with_null(predictions))


@documented
def adjusted_mcfadden_r2_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    n_slopes: int | None = None,
    n_fit: float | None = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """McFadden's rho² with a charge per slope, ``1 - (LL - K n / n_fit) / LL0``.

    In sample this is Ben-Akiva and Lerman's ``1 - (LL - K) / LL0``. A test fold of n
    cases bears only its share of the charge.

    Parameters
    ----------
    <measure>
    n_slopes : int
        K, the number of estimated terms other than constants.
    n_fit : float, optional
        The number of training cases; by default those being scored.
    <score>

    Examples
    --------
    >>> y, proba = [0, 1, 1], [0.2, 0.7, 0.4]
    >>> round(adjusted_mcfadden_r2_score(y, proba, groups=None, n_slopes=1), 3)
    -0.307
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return adjusted_mcfadden_r2(with_null(predictions), n_slopes=n_slopes, n_fit=n_fit)


@documented
def maddala_r2_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """Maddala's (Cox and Snell's) R², ``1 - exp(-LR / n)`` with ``LR = 2 (LL - LL0)``.

    Parameters
    ----------
    <measure, score>

    Examples
    --------
    >>> round(maddala_r2_score([0, 1, 1], [0.2, 0.7, 0.4], groups=None), 3)
    0.241
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return pseudo_r2("maddala_r2", with_null(predictions))


@documented
def cragg_uhler_r2_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """Cragg and Uhler's (Nagelkerke's) R²: Maddala's over its maximum, ``1 - exp(2 LL0 / n)``.

    Parameters
    ----------
    <measure, score>

    Examples
    --------
    >>> round(cragg_uhler_r2_score([0, 1, 1], [0.2, 0.7, 0.4], groups=None), 3)
    0.335
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return pseudo_r2("cragg_uhler_r2", with_null(predictions))


@documented
def aldrich_nelson_r2_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """Aldrich and Nelson's R², ``LR / (LR + n)`` with ``LR = 2 (LL - LL0)``.

    Held-out data can make LR negative. The index is then ``LR / (|LR| + n)``, so that it
    keeps falling with the log-likelihood.

    Parameters
    ----------
    <measure, score>

    Examples
    --------
    >>> round(aldrich_nelson_r2_score([0, 1, 1], [0.2, 0.7, 0.4], groups=None), 3)
    0.216
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return pseudo_r2("aldrich_nelson_r2", with_null(predictions))


@documented
def veall_zimmermann_r2_score(
    y_true: Data,
    y_proba: Data,
    *,
    groups: Data,
    alternatives: Data = None,
    sample_weight: Data = None,
    **options: Unpack[MeasureOptions],
) -> float:
    """Veall and Zimmermann's R²: Aldrich and Nelson's over its maximum, ``-2 LL0 / (n - 2 LL0)``.

    Held-out data can make ``LR = 2 (LL - LL0)`` negative. Aldrich and Nelson's index is
    then ``LR / (|LR| + n)``, so that the score keeps falling with the log-likelihood.

    Parameters
    ----------
    <measure, score>

    Examples
    --------
    >>> round(veall_zimmermann_r2_score([0, 1, 1], [0.2, 0.7, 0.4], groups=None), 3)
    0.386
    """
    predictions = read(y_true, y_proba, groups, alternatives, sample_weight, **options)
    return pseudo_r2("veall_zimmermann_r2", with_null(predictions))


def fit_indices(
    log_likelihood: float, log_likelihood_null: float, n_cases: float, n_slopes: int
) -> pd.Series:
    """Compute the likelihood-based indices from four numbers, such as a paper reports.

    Parameters
    ----------
    log_likelihood, log_likelihood_null : float
        Those of the model and of its null.
    n_cases : float
        The number of cases, not of rows.
    n_slopes : int
        The number of estimated terms other than constants.

    Returns
    -------
    Series
        ``mcfadden_r2``, ``adjusted_mcfadden_r2``, ``maddala_r2``, ``cragg_uhler_r2``,
        ``aldrich_nelson_r2``, ``veall_zimmermann_r2``, ``lr_chi2``, ``lr_df`` and
        ``lr_p_value``; read them as items or as attributes.

    Examples
    --------
    >>> from sklearn_choice.metrics import fit_indices
    >>> print(fit_indices(-259.679, -491.338, n_cases=504, n_slopes=9).mcfadden_r2.round(4))
    0.4715
    """
    check_scalar(log_likelihood, "log_likelihood", Real, max_val=0)
    check_scalar(log_likelihood_null, "log_likelihood_null", Real, max_val=0)
    check_scalar(n_cases, "n_cases", Real, min_val=0, include_boundaries="neither")
    check_scalar(n_slopes, "n_slopes", Real, min_val=0)
    gain = Gain(log_likelihood / n_cases, log_likelihood_null / n_cases, n_slopes / n_cases)
    test = ChiSquaredTest("LR test", 2 * (log_likelihood - log_likelihood_null), n_slopes)
    indices = {name: fit_index(name, gain) for name in INDICES}
    return pd.Series(
        indices | {"lr_chi2": test.statistic, "lr_df": test.df, "lr_p_value": test.p_value}
    )


def pseudo_r2(name: str, predictions: Predictions) -> float:
    """Compute one of `INDICES`, with no charge for slopes."""
    return fit_index(name, Gain(predictions.log_likelihood, predictions.null.log_likelihood))


def adjusted_mcfadden_r2(
    predictions: Predictions, *, n_slopes: int | None = None, n_fit: float | None = None
) -> float:
    """See `adjusted_mcfadden_r2_score`."""
    if n_slopes is None:
        raise ValueError(
            "The adjusted index needs n_slopes, the number of estimated terms other than "
            "constants. For trees or another library's model, give it to make_choice_scorer."
        )
    check_scalar(n_slopes, "n_slopes", Real, min_val=0)
    n_fit = predictions.n_cases if n_fit is None else n_fit
    check_scalar(n_fit, "n_fit", Real, min_val=0, include_boundaries="neither")
    gain = Gain(predictions.log_likelihood, predictions.null.log_likelihood, n_slopes / n_fit)
    return fit_index("adjusted_mcfadden_r2", gain)
