"""Measures that depend on the log-likelihood alone."""

from numbers import Real

import pandas as pd
from sklearn.utils import check_scalar

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.indices import INDICES, Gain, fit_index
from sklearn_choice.metrics._measure import measure


@measure(has_null=False, result="-0.364")
def log_likelihood_score(predictions: Predictions) -> float:
    """The mean log-likelihood per case."""
    return predictions.log_likelihood


@measure(has_null=True, result="0.429")
def mcfadden_r2_score(predictions: Predictions) -> float:
    """McFadden's rho², ``1 - LL / LL0``."""
    return _index("mcfadden_r2", predictions)


@measure(
    has_null=True,
    result="-0.095",
    keywords=", n_slopes=1",
    options="""\
n_slopes : int
    K, the number of estimated terms other than constants.
n_fit : float, optional
    The number of training cases; by default those being scored.
""",
)
def adjusted_mcfadden_r2_score(
    predictions: Predictions, *, n_slopes: int | None = None, n_fit: float | None = None
) -> float:
    """McFadden's rho² with a charge per slope, ``1 - (LL - K n / n_fit) / LL0``.

    In sample this is Ben-Akiva and Lerman's ``1 - (LL - K) / LL0``. A test fold of n
    cases bears only its share of the charge.
    """
    if n_slopes is None:
        raise ValueError(
            "The adjusted index needs n_slopes, the number of estimated terms other than "
            "constants. For a classifier from elsewhere, give it to make_choice_scorer."
        )
    check_scalar(n_slopes, "n_slopes", Real, min_val=0)
    n_fit = predictions.n_cases if n_fit is None else n_fit
    check_scalar(n_fit, "n_fit", Real, min_val=0, include_boundaries="neither")
    return _index("adjusted_mcfadden_r2", predictions, n_slopes / n_fit)


@measure(has_null=True, result="0.421")
def maddala_r2_score(predictions: Predictions) -> float:
    """Maddala's (Cox and Snell's) R², ``1 - exp(-LR / n)`` with ``LR = 2 (LL - LL0)``."""
    return _index("maddala_r2", predictions)


@measure(has_null=True, result="0.584")
def cragg_uhler_r2_score(predictions: Predictions) -> float:
    """Cragg and Uhler's (Nagelkerke's) R²: Maddala's over its maximum, ``1 - exp(2 LL0 / n)``."""
    return _index("cragg_uhler_r2", predictions)


@measure(has_null=True, result="0.353")
def aldrich_nelson_r2_score(predictions: Predictions) -> float:
    """Aldrich and Nelson's R², ``LR / (LR + n)`` with ``LR = 2 (LL - LL0)``.

    Held-out data can make LR negative. The index is then ``LR / (|LR| + n)``, so that it
    keeps falling with the log-likelihood.
    """
    return _index("aldrich_nelson_r2", predictions)


@measure(has_null=True, result="0.631")
def veall_zimmermann_r2_score(predictions: Predictions) -> float:
    """Veall and Zimmermann's R²: Aldrich and Nelson's over its maximum, ``-2 LL0 / (n - 2 LL0)``.

    Held-out data can make ``LR = 2 (LL - LL0)`` negative. Aldrich and Nelson's index is
    then ``LR / (|LR| + n)``, so that the score keeps falling with the log-likelihood.
    """
    return _index("veall_zimmermann_r2", predictions)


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


def _index(name: str, predictions: Predictions, slopes_per_case: float = 0.0) -> float:
    gain = Gain(predictions.log_likelihood, predictions.null.log_likelihood, slopes_per_case)
    return fit_index(name, gain)
