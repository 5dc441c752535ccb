"""The pseudo-R² indices, each a function of mean log-likelihoods per case."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning


@dataclass(frozen=True)
class Gain:
    """A model's and its null's log-likelihood, and its number of slopes, all per case."""

    model: float
    null: float
    slopes: float = 0.0

    @property
    def ratio(self) -> float:
        """The likelihood-ratio statistic per case."""
        return 2 * (self.model - self.null)


def _maddala(gain: Gain) -> float:
    with np.errstate(over="ignore"):
        return -np.expm1(-gain.ratio)


def _aldrich_nelson(gain: Gain) -> float:
    # Without abs(), a model far worse than the null would cross a pole and score above 1.
    return gain.ratio / (abs(gain.ratio) + 1) if np.isfinite(gain.ratio) else -1.0


INDICES: dict[str, Callable[[Gain], float]] = {
    "mcfadden_r2": lambda gain: 1 - gain.model / gain.null,
    "adjusted_mcfadden_r2": lambda gain: 1 - (gain.model - gain.slopes) / gain.null,
    "maddala_r2": _maddala,
    "cragg_uhler_r2": lambda gain: _maddala(gain) / _maddala(Gain(0.0, gain.null)),
    "aldrich_nelson_r2": _aldrich_nelson,
    "veall_zimmermann_r2": lambda gain: (
        _aldrich_nelson(gain) / _aldrich_nelson(Gain(0.0, gain.null))
    ),
}

TITLES = {
    "mcfadden_r2": "McFadden R²",
    "adjusted_mcfadden_r2": "Adjusted McFadden R²",
    "maddala_r2": "Maddala (Cox-Snell) R²",
    "cragg_uhler_r2": "Cragg-Uhler (Nagelkerke) R²",
    "aldrich_nelson_r2": "Aldrich-Nelson R²",
    "veall_zimmermann_r2": "Veall-Zimmermann R²",
}


def fit_index(name: str, gain: Gain) -> float:
    """Compute one of `INDICES`; NaN, with a warning, if the null is perfect."""
    return float(INDICES[name](gain)) if gain.null < 0 else undefined_by_perfect_null()


def information_criteria(
    log_likelihood: float, n_params: int, n_cases: float
) -> tuple[float, float]:
    """Return the AIC and the BIC."""
    deviance = -2 * log_likelihood
    return deviance + 2 * n_params, deviance + n_params * float(np.log(n_cases))


def undefined_by_perfect_null() -> float:
    """Warn that there is no room to improve on the null, and return NaN."""
    warnings.warn(
        "The null model predicts these cases perfectly, as it does when all make the same "
        "choice, so the measure is undefined. With small folds, pool the out-of-fold "
        "predictions of cross_val_predict or leave_one_out_proba and score them once.",
        UndefinedMetricWarning,
        stacklevel=4,
    )
    return np.nan
