"""Chi-squared tests on a fit."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sklearn_choice._core.covariance import wald_statistic
from sklearn_choice._core.linalg import submatrix
from sklearn_choice._core.parameters import Kind
from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray


@dataclass(frozen=True)
class ChiSquaredTest:
    """The result of a chi-squared test, or under clustering of its F form.

    Attributes
    ----------
    name : str
        What was tested.
    statistic : float
        The chi-squared statistic. The F statistic is this over `df`.
    df : int
        The degrees of freedom.
    note : str
        What a reader must know about this result; usually empty.
    df_denominator : int or None
        With clustered errors, the number of clusters less one. The p-value then comes
        from the F distribution, which holds its level with few clusters too.
    """

    name: str
    statistic: float
    df: int
    note: str = ""
    df_denominator: int | None = None

    @property
    def p_value(self) -> float:
        """The chance of a statistic at least this large if the hypothesis holds."""
        if not self.df:
            return np.nan
        statistic = np.maximum(self.statistic, 0)
        if self.df_denominator is None:
            return float(special.chdtrc(self.df, statistic))
        return float(special.fdtrc(self.df, self.df_denominator, statistic / self.df))

    def __repr__(self) -> str:
        value = f"chi2({self.df}) = {self.statistic:.4f}"
        if self.df_denominator is not None and self.df:
            value = f"F({self.df}, {self.df_denominator}) = {self.statistic / self.df:.4f}"
        line = f"{self.name}: {value}, p = {self.p_value:.4g}"
        return f"{line}\n{self.note}" if self.note else line


def wald_test_of_terms(
    name: str, results: Results, tested: BoolArray, note: str = ""
) -> ChiSquaredTest:
    """Test that the marked terms have no effect: that they are 0, or for a scale 1."""
    distances = (results.coefficients - results.parameters.neutral)[tested]
    statistic = np.nan
    if results.uncertainty.covariance is not None:
        statistic = wald_statistic(distances, submatrix(results.covariance, tested))
    return ChiSquaredTest(name, statistic, int(tested.sum()), note, results.uncertainty.df)


def wald_test_of_slopes(results: Results) -> ChiSquaredTest:
    """Test that the slopes of utility are all zero, leaving out those without an error."""
    slopes = results.parameters.of_kind(Kind.SLOPE) & results.estimated
    left_out = {
        "separated": slopes & results.separated,
        "bounded": slopes & results.on_bound,
        "log-normal": results.parameters.of_kind(Kind.LOG_SLOPE),
    }
    kinds = " and ".join(kind for kind, terms in left_out.items() if terms.any())
    note = kinds and f"The Wald test leaves out the {kinds} terms."
    tested = slopes & (results.status == "")
    return wald_test_of_terms("Wald test of all slopes", results, tested, note)


def lr_test_of_slopes(results: Results) -> ChiSquaredTest:
    """Test the model against itself without slopes; see `Results.why_no_lr_test`."""
    statistic = 2 * (results.log_likelihood - results.log_likelihood_no_slopes)
    df = 0 if np.isnan(statistic) else results.n_slopes
    return ChiSquaredTest("LR test of all slopes", statistic, df)
