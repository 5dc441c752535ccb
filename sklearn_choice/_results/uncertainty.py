"""The covariance of a fit, and the distribution that its tests and intervals use."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sklearn_choice._core.covariance import cluster_meat, robust_meat, sandwich
from sklearn_choice._core.linalg import submatrix
from sklearn_choice._core.parameters import Kind
from sklearn_choice._design.design import Encoded
from sklearn_choice._results.family import Maximum
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray


@saved("uncertainty")
@dataclass(frozen=True)
class Uncertainty:
    """The covariance of the parameters, or the reason why there is none."""

    #: "hessian", "robust" or "cluster".
    kind: str
    #: Zero for terms that do not move. Under separation, right for whatever has an estimate.
    covariance: FloatArray | None
    n_clusters: int | None = None
    reason: str = ""
    #: The degrees of freedom of t and F; None where tests are normal and chi-squared.
    df: int | None = None

    def quantile(self, confidence: float) -> float:
        """Return the half-width of an interval in standard errors."""
        normal = normal_quantile(confidence)
        return float(special.stdtrit(self.df, (1 + confidence) / 2)) if self.df else normal

    def p_value(self, z: FloatArray) -> FloatArray:
        """Return the two-sided p-value of estimates that lie `z` standard errors from 0."""
        return 2 * (special.stdtr(self.df, -np.abs(z)) if self.df else special.ndtr(-np.abs(z)))


def normal_quantile(confidence: float) -> float:
    """Return the half-width of a normal interval in standard errors."""
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95; got {confidence!r}.")
    return float(special.ndtri((1 + confidence) / 2))


def measure_uncertainty(maximum: Maximum, training: Encoded, cov_type: str) -> Uncertainty:
    """Compute the covariance of the parameters, where there is a valid one."""
    spec, counts, estimate = training.design.spec, training.design.counts, maximum.estimate
    frequency = spec.frequency_weights
    if cov_type == "auto":
        sampling = counts.weighted and not frequency
        cov_type = "cluster" if spec.cluster is not None else "robust" if sampling else "hessian"
    if not maximum.family.has_coefficients:
        return Uncertainty(cov_type, None, reason="the model has trees in place of coefficients")
    if not maximum.parameters.penalty.is_zero:
        reason = "a penalty (alpha > 0) biases the coefficients. Refit with alpha=0 for inference"
        return Uncertainty(cov_type, None, reason=reason)
    try:
        bread = estimate.inverse_hessian(maximum.parameters) / counts.total_weight
    except np.linalg.LinAlgError:
        reason = "the Hessian is not positive definite, so the fit is no strict maximum"
        return Uncertainty(cov_type, None, reason=reason)
    plain = bread * training.design.unit_weight
    if cov_type == "hessian":
        return Uncertainty(cov_type, plain)

    fit = (maximum.likelihood, maximum.batches, estimate.params)
    if cov_type == "robust":
        meat, n_units = robust_meat(*fit, frequency=frequency)
    else:
        meat, n_units = cluster_meat(*fit, training.n_cluster_codes)
    n_clusters = int(n_units) if cov_type == "cluster" else None
    if n_units <= 1:
        unit = "cluster" if cov_type == "cluster" else "case"
        return Uncertainty(cov_type, None, n_clusters, f"the sandwich needs more than one {unit}")
    # At a spread of 0 every score vanishes, and the sandwich with it, so the Hessian stands in.
    at_zero = maximum.parameters.of_kind(Kind.SPREAD) & (
        estimate.params**2 < plain.diagonal() / 100
    )
    covariance = sandwich(bread, meat, n_units)
    covariance[np.ix_(at_zero, at_zero)] += submatrix(plain, at_zero)
    return Uncertainty(cov_type, covariance, n_clusters, df=n_clusters and n_clusters - 1)
