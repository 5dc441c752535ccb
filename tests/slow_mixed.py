"""A slow, obvious mixed logit for two random terms, integrated on a Gauss-Hermite grid."""

import numpy as np
import pandas as pd
from scipy import optimize, special


def normal_grid(correlation=0.0, n_nodes=21):
    """Return two rows of standard normals with this correlation, and their weights."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(n_nodes)
    first, second = (each.ravel() for each in np.meshgrid(nodes, nodes))
    second = correlation * first + np.sqrt(1 - correlation**2) * second
    return first, second, np.outer(weights, weights).ravel() / (2 * np.pi)


def logit_at(X, coefficients):
    """Return each row's probability under each column of coefficients of x0, x1, ..."""
    columns = X[[f"x{i}" for i in range(len(coefficients))]].to_numpy()
    utility = columns @ np.array(np.broadcast_arrays(*coefficients))
    utility = pd.DataFrame(utility * X.get("factor", pd.Series(1.0)).to_numpy()[:, None])
    cases = X["case"].to_numpy()
    odds = np.exp(utility - utility.groupby(cases).transform("max"))
    return (odds / odds.groupby(cases).transform("sum")).to_numpy()


def joint_logs(X, y, coefficients, panel="person"):
    """Return a row per person: the log-probability of their choices under each column."""
    chosen = y.to_numpy() == 1
    logs = np.log(np.maximum(logit_at(X, coefficients)[chosen], 1e-300))
    return pd.DataFrame(logs).groupby(X[panel].to_numpy()[chosen]).sum()


def log_likelihoods(X, y, coefficients, weights, panel="person"):
    return special.logsumexp(joint_logs(X, y, coefficients, panel), b=weights, axis=1)


def assert_maximises(model, log_likelihood, free=slice(None), atol=0.05):
    """Check a fit's value, place and errors against a function of its free coefficients."""
    table = model.coef_table().iloc[free]
    coef, errors = table["coef"].to_numpy(), table["std_err"].to_numpy()

    def in_errors(steps):
        return log_likelihood(coef + steps * errors).sum()

    def gradient(steps):
        return optimize.approx_fprime(steps, in_errors, 1e-5)

    zero = np.zeros(len(coef))
    covariance = np.linalg.inv(-optimize.approx_fprime(zero, gradient, 1e-3))
    np.testing.assert_allclose(model.log_likelihood_, in_errors(zero), atol=3 * atol)
    np.testing.assert_allclose(covariance @ gradient(zero), 0, atol=atol)
    np.testing.assert_allclose(covariance.diagonal() ** 0.5, 1, atol=atol)
