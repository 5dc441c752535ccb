"""Chi-squared tests on a fit."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sklearn_choice._core.covariance import wald_statistic
from sklearn_choice._results.results import Results


@dataclass(frozen=True)
class ChiSquaredTest:
    """The result of a chi-squared test.

    Attributes
    ----------
    name : str
        What was tested.
    statistic : float
    df : int
        The degrees of freedom.
    note : str
        What a reader must know about this result; usually empty.
    """

    name: str
    statistic: float
    df: int
    note: str = ""

    @property
    def p_value(self) -> float:
        """The chance of a statistic at least this large if the hypothesis holds."""
        return float(special.chdtrc(self.df, np.maximum(self.statistic, 0))) if self.df else np.nan

    def __repr__(self) -> str:
        line = f"{self.name}: chi2({self.df}) = {self.statistic:.4f}, p = {self.p_value:.4g}"
        return f"{line}\n{self.note}" if self.note else line


def wald_test_of_slopes(results: Results) -> ChiSquaredTest:
    """Test that the slopes of utility are all zero, leaving out those without an error."""
    slopes = results.is_slope & results.estimated
    tested = slopes & results.is_linear & ~results.separated
    statistic = wald_statistic(
        results.coefficients[tested], results.covariance[np.ix_(tested, tested)]
    )
    kinds = {"separated": (slopes & results.separated).any(), "log-normal": results.log_terms}
    left_out = " and ".join(kind for kind, present in kinds.items() if present)
    note = left_out and f"The Wald test leaves out the {left_out} terms."
    return ChiSquaredTest("Wald test of all slopes", statistic, int(tested.sum()), note)


def lr_test_of_slopes(results: Results) -> ChiSquaredTest:
    """Test the model against itself without slopes; see `Results.why_no_lr_test`."""
    statistic = 2 * (results.log_likelihood - results.log_likelihood_no_slopes)
    return ChiSquaredTest("LR test of all slopes", statistic, results.n_slopes)
