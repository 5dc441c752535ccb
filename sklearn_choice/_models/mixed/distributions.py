"""The distributions that a random coefficient can have."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray


@saved("distribution")
@dataclass(frozen=True)
class Distribution:
    """The law of ``location + spread * draw``; for a log-normal, of ``sign * exp`` of that.

    A draw is symmetric about 0.
    """

    name: str

    @property
    def sign(self) -> int:
        """The sign of a log-normal coefficient; 0 for the other distributions."""
        return {"lognormal": 1, "negative_lognormal": -1}.get(self.name, 0)

    @property
    def is_gaussian(self) -> bool:
        """Whether the draws are normal, so that they can be correlated."""
        return self.name not in {"uniform", "triangular"}

    @property
    def std(self) -> float:
        """The standard deviation of a draw."""
        return {"uniform": 3**-0.5, "triangular": 6**-0.5}.get(self.name, 1.0)

    def quantile(self, share: FloatArray) -> FloatArray:
        """Return the draws that have these shares of all draws below them."""
        if self.is_gaussian:
            return special.ndtri(share)
        even = 2 * share - 1
        return even if self.name == "uniform" else np.sign(even) * (1 - np.sqrt(1 - np.abs(even)))

    def cdf(self, draws: FloatArray) -> FloatArray:
        if self.is_gaussian:
            return special.ndtr(draws)
        beyond = np.maximum(1 - np.abs(draws), 0) ** (1 if self.name == "uniform" else 2)
        return (1 + np.sign(draws) * (1 - beyond)) / 2

    def mean(self, location: float, spread: float) -> float:
        with np.errstate(over="ignore"):
            return self.sign * np.exp(location + spread**2 / 2) if self.sign else location

    def describe(self, location: float, spread: float) -> tuple[float, float, float, float]:
        """Return the coefficient's mean, standard deviation, median and share above 0."""
        mean = self.mean(location, spread)
        with np.errstate(over="ignore"):
            if self.sign:
                std = abs(mean) * np.sqrt(np.expm1(spread**2))
                return mean, std, self.mean(location, 0.0), float(self.sign > 0)
        share = self.cdf(np.array(location / spread)) if spread else location > 0
        return mean, spread * self.std, mean, float(share)
