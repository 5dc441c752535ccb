"""Everything that a fit found. It holds no training rows."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.linalg import solve_positive, submatrix
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._data.counts import Counts
from sklearn_choice._design.design import Design
from sklearn_choice._results.family import Family
from sklearn_choice._results.indices import Gain
from sklearn_choice._results.uncertainty import Uncertainty
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, FloatArray, Term


@saved("results")
@dataclass(frozen=True)
class Results:
    """A fitted model. Log-likelihoods are sums over `n_cases`."""

    design: Design
    family: Family
    parameters: Parameters
    estimate: Estimate
    uncertainty: Uncertainty
    n_cases: float
    log_likelihood_null: float
    #: That of this model without its slopes, against which the LR test runs; NaN if the
    #: constraints rule that model out.
    log_likelihood_no_slopes: float
    #: The warnings of the fit, which the summary repeats.
    warnings: list[str] = field(default_factory=list)
    #: Whether the labels are too many for the cases, so that the null is equal shares.
    too_many_labels: bool = False

    @property
    def null_has_constants(self) -> bool:
        return self.design.terms.alternatives is not None and not self.too_many_labels

    @property
    def counts(self) -> Counts:
        return self.design.counts

    @property
    def names(self) -> list[Term]:
        return self.parameters.names

    @property
    def params(self) -> FloatArray:
        """The coefficients of the centred columns, which the family works with."""
        return self.estimate.params

    @cached_property
    def coefficients(self) -> FloatArray:
        return self.parameters.to_coefficients(self.params)

    @cached_property
    def covariance(self) -> FloatArray:
        """The covariance of the coefficients; NaN for terms without a standard error."""
        convert, covariance = self.parameters.to_coefficients, self.uncertainty.covariance
        if covariance is None:
            return np.broadcast_to(np.nan, (len(self.names),) * 2)
        covariance = convert(convert(covariance).T)
        unknown = self.status != ""
        covariance[unknown] = covariance[:, unknown] = np.nan
        return covariance

    @cached_property
    def status(self) -> Any:
        """Why each term has no standard error of its own; "" where nothing is amiss."""
        causes = {
            "fixed": self.parameters.is_fixed,
            "omitted": self.omitted,
            "separated": self.separated,
            "at bound": self.on_bound,
        }
        return np.select(list(causes.values()), list(causes), "")

    @property
    def omitted(self) -> BoolArray:
        return self.estimate.omitted[self.parameters.tie]

    @property
    def on_bound(self) -> BoolArray:
        return self.estimate.on_bound[self.parameters.tie]

    @cached_property
    def separated(self) -> BoolArray:
        """The coefficients that have no finite estimate."""
        parameters, directions = self.parameters, self.estimate.unbounded
        if not directions.size:
            return np.zeros(len(parameters), dtype=bool)
        size = np.abs(directions)
        size[parameters.shifted] += np.abs(parameters.shift) @ size
        moved = np.abs(parameters.to_coefficients(directions)) > 1e-7 * size
        return moved.any(axis=1) & ~self.omitted

    @cached_property
    def omitted_directions(self) -> FloatArray:
        """A column per omitted term: it, less the mix of kept terms that it repeats."""
        parameters, omitted = self.parameters, self.estimate.omitted
        directions = np.zeros((len(omitted), np.count_nonzero(omitted)))
        directions[omitted, np.arange(directions.shape[1])] = 1.0
        if omitted.any() and not self.penalised:
            information = parameters.to_free(self.estimate.information)
            kept = parameters.free & ~omitted & self.of_utility
            mix = solve_positive(submatrix(information, kept), information[np.ix_(kept, omitted)])
            directions[kept] = -mix
        return parameters.to_terms(directions)

    def repeated_by(self, omitted: BoolArray) -> BoolArray:
        """Mark the kept terms that are collinear with some of the omitted ones."""
        directions = self.omitted_directions[:, omitted[self.estimate.omitted]]
        sizes = np.abs(directions) * np.sqrt(np.abs(self.estimate.information.diagonal()))[:, None]
        return (sizes > 1e-5 * sizes.max(axis=0, initial=0.0)).any(axis=1) & ~self.omitted

    @property
    def is_slope(self) -> BoolArray:
        """All terms but the constants."""
        return ~self.parameters.of_kind(Kind.CONSTANT)

    @property
    def of_utility(self) -> BoolArray:
        """The terms that belong to a column of utility, unlike scales or spreads."""
        return self.parameters.of_kind(Kind.CONSTANT, Kind.SLOPE, Kind.LOG_SLOPE)

    @property
    def is_log_odds(self) -> BoolArray:
        """The terms whose exponential is an odds ratio."""
        return self.family.log_odds_terms(self.parameters)

    @property
    def estimated(self) -> BoolArray:
        """The terms that count: free, and neither omitted nor set to zero by the penalty."""
        zeroed = self.parameters.penalty.penalised & (self.params == 0)
        return self.parameters.free & ~self.omitted & ~zeroed

    @property
    def n_params(self) -> int:
        return int(self.estimated.sum())

    @property
    def n_slopes(self) -> int:
        return int((self.estimated & self.is_slope).sum())

    @property
    def log_likelihood(self) -> float:
        return -self.estimate.loss * self.n_cases

    @property
    def gain(self) -> Gain:
        n_cases = self.n_cases
        return Gain(
            -self.estimate.loss, self.log_likelihood_null / n_cases, self.n_slopes / n_cases
        )

    @property
    def penalised(self) -> bool:
        return not (self.parameters.penalty.is_zero and self.family.has_coefficients)

    @property
    def is_fit(self) -> bool:
        """False if the coefficients were given or recalibrated, and so have no likelihood."""
        return not np.isnan(self.estimate.loss)

    @property
    def firth(self) -> bool:
        return self.estimate.firth_penalty is not None

    @property
    def frequency_weights(self) -> bool:
        return self.design.spec.frequency_weights

    @property
    def sampling_weights(self) -> bool:
        return self.counts.weighted and not self.frequency_weights

    @property
    def why_no_lr_test(self) -> str | None:
        """The reason why this fit's likelihood cannot be tested against another's, if any."""
        return self.why_no_profile or ("has Firth's penalty" if self.firth else None)

    @property
    def why_no_profile(self) -> str | None:
        """The reason why likelihood ratios within this model are not chi-squared, if any."""
        if not self.is_fit:
            return "has no likelihood, as its coefficients were set"
        if not self.family.has_coefficients:
            return "has trees in place of coefficients"
        if self.penalised:
            return "is penalised (alpha > 0)"
        if self.sampling_weights:
            return "has sampling weights"
        return None if self.design.spec.cluster is None else "has clusters"

    def require_coefficients(self) -> None:
        if not self.family.has_coefficients:
            raise TypeError(
                "Boosted trees have no coefficients. Compare models by cross-validation, and "
                "read the trees through predicted_shares or permutation_importance."
            )

    def table(self, confidence: float = 0.95, odds_ratios: bool = False) -> pd.DataFrame:
        """Tabulate the coefficients with their errors, tests and intervals."""
        self.require_coefficients()
        coef, std_err = self.coefficients, np.sqrt(self.covariance.diagonal())
        margin = self.uncertainty.quantile(confidence) * std_err
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            z, lower, upper = coef / std_err, coef - margin, coef + margin
            if odds_ratios:
                values = np.array([coef, lower, upper])
                coef, lower, upper = np.where(self.is_log_odds, np.exp(values), values)
                std_err = np.where(self.is_log_odds, std_err * coef, std_err)
        return pd.DataFrame(
            np.column_stack([coef, std_err, z, self.uncertainty.p_value(z), lower, upper]),
            index=term_index(self.names),
            columns=_table_columns("odds_ratio" if odds_ratios else "coef").copy(),
            copy=False,
        )


@cache
def _table_columns(first: str) -> pd.Index:
    # An index of text is slow to make, beside a small fit.
    return pd.Index([first, "std_err", "z", "p_value", "ci_lower", "ci_upper"])


def term_index(names: list[Term]) -> pd.MultiIndex:
    """Index terms by feature and alternative, with labels of any type."""
    levels: list[dict[Any, int]] = [{}, {}]
    codes = [
        [level.setdefault(name[part], len(level)) for name in names]
        for part, level in enumerate(levels)
    ]
    return pd.MultiIndex(
        levels=[pd.Index(list(level), dtype=object, tupleize_cols=False) for level in levels],
        codes=codes,
        names=["feature", "alternative"],
        verify_integrity=False,
    )
