"""Sums of money where the price's coefficient differs between people, against quadrature."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import approx_fprime

from sklearn_choice import LatentClassLogitClassifier, MixedLogitClassifier
from sklearn_choice.inspection import consumer_surplus, marginal_effects, willingness_to_pay
from tests.simulated_panels import KEYS, simulate_panel
from tests.slow_mixed import logit_at, normal_grid

_z = np.random.default_rng(0).normal(size=(2, 80))
X, y = simulate_panel(
    np.exp(0.5 * _z[1])[:, None] * np.c_[1 + _z[0], -np.ones(80)], 10, uneven=True
)
IS_FIRST = X["alternative"] == 0
BETTER = {("x0", 0): lambda x0: x0 + 1}


def assert_matches(table, model, function):
    slopes = approx_fprime(model.coef_, function)
    np.testing.assert_allclose(table["estimate"], function(model.coef_), rtol=0.01)
    np.testing.assert_allclose(
        table["std_err"], np.sqrt(slopes @ model.covariance_ @ slopes), rtol=0.03
    )


def surplus(of_x0, of_price, weights):
    def log_sums(x0):
        odds = np.exp(np.outer(x0, of_x0) + np.outer(X["x1"], of_price))
        return np.log(pd.DataFrame(odds).groupby(X["case"].to_numpy()).sum()).mean()

    return (log_sums(X["x0"] + IS_FIRST) - log_sums(X["x0"])) / -of_price @ weights


@pytest.mark.parametrize("scale", [{}, {"scale": "lognormal"}])
def test_willingness_to_pay_space(scale):
    params = {"random": {"x0": "normal"} | scale, "wtp_price": "x1", "fit_intercept": False}
    model = MixedLogitClassifier(**KEYS, **params, n_draws=500).fit(X, y)
    z0, z1, weights = normal_grid(n_nodes=11)

    def tastes(coef):
        factor = np.exp(coef[1] + coef[3] * z1) if scale else coef[1] + 0 * z1
        return factor * (coef[0] + coef[2] * z0), -factor

    def effect(coef):
        proba = logit_at(X, tastes(coef))[IS_FIRST]
        return (proba * (1 - proba) * tastes(coef)[1]).sum(axis=0) @ weights / y.sum()

    table = willingness_to_pay(model, "x0", price="x1")
    assert_matches(table[:1], model, lambda coef: coef[0])
    if scale:
        assert_matches(table[-2:-1], model, lambda coef: stats.norm(*coef[[0, 2]]).ppf(0.75))
    assert_matches(marginal_effects(model, X, ("x1", 0))[:1], model, effect)
    table = consumer_surplus(model, X, BETTER, price="x1")
    assert_matches(table, model, lambda coef: surplus(*tastes(coef), weights))


def test_a_lognormal_price():
    random = {"x0": "lognormal", "x1": "negative_lognormal"}
    model = MixedLogitClassifier(**KEYS, random=random, fit_intercept=False, n_draws=200).fit(X, y)
    table = willingness_to_pay(model, "x0", price="x1")
    assert_matches(table[:1], model, lambda c: np.exp(c[0] - c[1] + (c[2] ** 2 + c[3] ** 2) / 2))
    assert_matches(table[3:4], model, lambda c: np.exp(c[0] - c[1]))


def test_the_surplus_of_latent_classes():
    model = LatentClassLogitClassifier(**KEYS, fit_intercept=False, n_init=3).fit(X, y)

    def by_hand(coef):
        return surplus(coef[[0, 2]], coef[[1, 3]], np.exp([0, coef[4]]) / (1 + np.exp(coef[4])))

    assert_matches(consumer_surplus(model, X, BETTER, price="x1"), model, by_hand)
