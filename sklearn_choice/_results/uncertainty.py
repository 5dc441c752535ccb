"""Which covariance a fit gets."""

import numpy as np

from sklearn_choice._core.covariance import cluster_meat, robust_meat, sandwich
from sklearn_choice._core.linalg import inverse_on
from sklearn_choice._design.training import Training
from sklearn_choice._results.results import Maximum, Uncertainty


def measure_uncertainty(maximum: Maximum, training: Training, cov_type: str) -> Uncertainty:
    """Compute the covariance of the parameters, where there is a valid one."""
    spec, census, estimate = training.design.spec, training.census, maximum.estimate
    frequency = spec.weight_type == "frequency"
    if cov_type == "auto":
        sampling = census.weighted and not frequency
        cov_type = "cluster" if spec.cluster is not None else "robust" if sampling else "hessian"
    if maximum.penalty.penalised.any():
        reason = "a penalty (alpha > 0) biases the coefficients. Refit with alpha=0 for inference"
        return Uncertainty(cov_type, None, reason=reason)
    try:
        bread = inverse_on(estimate.hessian * census.total_weight, estimate.identified)
    except np.linalg.LinAlgError:
        reason = "the Hessian is not positive definite, so the fit is no strict maximum"
        return Uncertainty(cov_type, None, reason=reason)
    if cov_type == "hessian":
        return Uncertainty(
            cov_type, bread if frequency else bread * census.total_weight / census.n_cases
        )

    fit = (maximum.likelihood, maximum.batches, estimate.params)
    if cov_type == "robust":
        meat, n_units = robust_meat(*fit, frequency=frequency)
    else:
        meat, n_units = cluster_meat(*fit, training.n_cluster_codes)
    n_clusters = int(n_units) if cov_type == "cluster" else None
    if n_units <= 1:
        unit = "cluster" if cov_type == "cluster" else "case"
        return Uncertainty(cov_type, None, n_clusters, f"the sandwich needs more than one {unit}")
    return Uncertainty(cov_type, sandwich(bread, meat, n_units), n_clusters)
