"""From a family, its table and the training data to the results of a fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.predictions import null_for_many_labels
from sklearn_choice._core.solver import Options
from sklearn_choice._design.design import Encoded
from sklearn_choice._results.family import Family
from sklearn_choice._results.results import Results
from sklearn_choice._results.uncertainty import measure_uncertainty


def fit_family(
    family: Family, parameters: Parameters, training: Encoded, options: Options, cov_type: str
) -> Results:
    """Maximise the likelihood, and add the covariance and the null models."""
    maximum = family.maximize(training, parameters, options)
    design, n_cases = training.design, training.design.n_cases
    estimate = _with_absent_at_zero(maximum.estimate, maximum.parameters)
    n_labels = len(design.terms.alternatives or ())
    too_many_labels = null_for_many_labels(n_labels, n_cases) == "equal"
    null_of = cache(lambda constants: family.null_log_likelihood(training, constants=constants))
    return Results(
        design=design.with_omitted(estimate.omitted[maximum.parameters.tie]),
        family=maximum.family,
        parameters=maximum.parameters.changed(..., start=np.nan),
        estimate=estimate,
        uncertainty=measure_uncertainty(maximum, training, cov_type),
        n_cases=int(n_cases) if float(n_cases).is_integer() else n_cases,
        log_likelihood_null=n_cases * null_of(n_labels > 0 and not too_many_labels),
        log_likelihood_no_slopes=n_cases * _without_slopes(family, parameters, training, null_of),
        too_many_labels=too_many_labels,
    )


def _with_absent_at_zero(estimate: Estimate, parameters: Parameters) -> Estimate:
    """Give the constants that no case depends on the coefficient 0, whatever the centring."""
    if not estimate.omitted.any():
        return estimate
    absent = estimate.omitted & (estimate.information.diagonal() <= 0)
    params = estimate.params - absent * parameters.to_coefficients(estimate.params)
    return replace(
        estimate, params=np.where(parameters.of_kind(Kind.CONSTANT), params, estimate.params)
    )


def _without_slopes(
    family: Family, parameters: Parameters, training: Encoded, null_of: Callable[[bool], float]
) -> float:
    """Return the mean log-likelihood where only constants are free; NaN if bounds forbid that."""
    if not family.has_lr_test_of_slopes:
        return np.nan
    neutral, is_constant = parameters.neutral, parameters.of_kind(Kind.CONSTANT)
    slopes = ~is_constant & ~parameters.is_fixed
    if (slopes & ((neutral < parameters.lower) | (neutral > parameters.upper))).any():
        return np.nan
    has_effect = parameters.is_fixed & (parameters.fixed != neutral)
    if not (has_effect | (is_constant & parameters.is_constrained)).any():
        return null_of(training.design.terms.n_constants > 0)
    is_linear = (
        len(parameters) == len(training.design.terms) and family.linear_terms(parameters).all()
    )
    if not (is_linear and parameters.penalty.is_zero):
        return np.nan
    held = np.isin(parameters.tie, parameters.tie[slopes])
    restricted = parameters.changed(held, fixed=neutral[held])
    return -family.maximize(training, restricted, Options()).estimate.loss
