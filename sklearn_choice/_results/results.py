"""Everything that a fit found. It holds no training rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.family import Scores
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._data.census import Census
from sklearn_choice._design.design import Design
from sklearn_choice._results.indices import Gain
from sklearn_choice._typing import BoolArray, FloatArray, Term
from sklearn_choice._words import first_few, term_name


@dataclass(frozen=True)
class Maximum:
    """What a model family hands back from the training data."""

    #: Gives probabilities at any parameters: a `Family`, for a classifier.
    family: Any
    estimate: Estimate
    penalty: Penalty
    #: The likelihood that was maximised, and its batches: the sandwich needs its scores.
    likelihood: Scores
    batches: Batches[Any]
    #: The parameters that follow the design's terms, such as scales or spreads.
    extra_terms: list[Term] = field(default_factory=list)
    #: The positions of terms whose parameter is the mean of a coefficient's logarithm.
    log_terms: list[int] = field(default_factory=list)
    #: The positions of parameters that ended on a bound, where no error is valid.
    on_bound: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Uncertainty:
    """The covariance of the parameters, or the reason why there is none."""

    #: "hessian", "robust" or "cluster".
    kind: str
    #: Zero for omitted terms. Under separation, right for whatever has an estimate.
    covariance: FloatArray | None
    n_clusters: int | None = None
    reason: str = ""


@dataclass(frozen=True)
class Results:
    """A fitted model. Log-likelihoods are sums over `n_cases`."""

    design: Design
    census: Census
    family: Any
    names: list[Term]
    #: See `Maximum` for these two.
    log_terms: list[int]
    on_bound: list[int]
    estimate: Estimate
    penalty: Penalty
    uncertainty: Uncertainty
    n_cases: float
    log_likelihood_null: float
    #: That of this model without its slopes, against which the LR test runs.
    log_likelihood_no_slopes: float

    @property
    def params(self) -> FloatArray:
        """The coefficients of the centred columns, which the engine works with."""
        return self.estimate.params

    @cached_property
    def coefficients(self) -> FloatArray:
        return self.design.terms.to_coefficients(self.params)

    @cached_property
    def covariance(self) -> FloatArray:
        """The covariance of the coefficients; NaN for terms without a standard error."""
        convert, covariance = self.design.terms.to_coefficients, self.uncertainty.covariance
        if covariance is None:
            return np.full((len(self.names),) * 2, np.nan)
        covariance = convert(convert(covariance).T)
        unknown = self.omitted | self.separated
        unknown[self.on_bound] = True
        covariance[unknown] = covariance[:, unknown] = np.nan
        return covariance

    @property
    def omitted(self) -> BoolArray:
        return self.estimate.omitted

    @cached_property
    def separated(self) -> BoolArray:
        """The coefficients that have no finite estimate."""
        terms, directions = self.design.terms, self.estimate.unbounded
        size = np.abs(directions)
        size[: terms.n_constants] += np.abs(terms.shift) @ size[: len(terms)]
        moved = np.abs(terms.to_coefficients(directions)) > 1e-7 * size
        return moved.any(axis=1) & ~self.omitted

    @property
    def is_slope(self) -> BoolArray:
        return np.arange(len(self.names)) >= self.design.terms.n_constants

    @property
    def is_extra(self) -> BoolArray:
        """The family's own parameters, such as scales or spreads."""
        return np.arange(len(self.names)) >= len(self.design.terms)

    @property
    def is_linear(self) -> BoolArray:
        """The terms whose parameter multiplies a column of utility."""
        linear = ~self.is_extra
        linear[self.log_terms] = False
        return linear

    @property
    def estimated(self) -> BoolArray:
        """The terms that count: neither omitted nor set to zero by the penalty."""
        return ~self.omitted & ~(self.penalty.penalised & (self.params == 0))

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
        return bool(self.penalty.penalised.any())

    @property
    def frequency_weights(self) -> bool:
        return self.design.spec.weight_type == "frequency"

    @property
    def sampling_weights(self) -> bool:
        return self.census.weighted and not self.frequency_weights

    @property
    def why_no_lr_test(self) -> str | None:
        """The reason why likelihood ratios of this fit are not chi-squared, if there is one."""
        if self.penalised:
            return "is penalised (alpha > 0)"
        if self.sampling_weights:
            return "has sampling weights"
        return None if self.design.spec.cluster is None else "has clusters"

    def position(self, term: Any) -> int:
        """Find a term that is named as ``"price"`` or ``("time", "car")``."""
        key = term if isinstance(term, tuple) else (term, "")
        if key in self.names:
            return self.names.index(key)
        own = [name for name in self.names if name[0] == term]
        if len(own) == 1:
            return self.names.index(own[0])
        if own:
            raise ValueError(
                f"{term!r} has one term per alternative. Name one, such as {own[0]!r}."
            )
        raise ValueError(
            f"The model has no term {term!r}. Its terms are "
            f"{first_few(map(term_name, self.names), 20, quote=False)}."
        )

    def table(self, confidence: float = 0.95) -> pd.DataFrame:
        """Tabulate the coefficients with their errors, tests and intervals."""
        coef, std_err = self.coefficients, np.sqrt(np.diag(self.covariance))
        margin = normal_quantile(confidence) * std_err
        with np.errstate(divide="ignore", invalid="ignore"):
            z = coef / std_err
        return pd.DataFrame(
            np.column_stack(
                [coef, std_err, z, 2 * special.ndtr(-np.abs(z)), coef - margin, coef + margin]
            ),
            index=term_index(self.names),
            columns=["coef", "std_err", "z", "p_value", "ci_lower", "ci_upper"],
        )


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


def normal_quantile(confidence: float) -> float:
    """Return the half-width of a normal interval in standard errors."""
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95; got {confidence!r}.")
    return float(special.ndtri((1 + confidence) / 2))
