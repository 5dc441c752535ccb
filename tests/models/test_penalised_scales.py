"""The penalty applies at the choices' mean scale, so no scale or lambda can undo it."""

import numpy as np
import pytest
from scipy import optimize

from sklearn_choice import (
    ConditionalLogitClassifier,
    ConditionalLogitClassifierCV,
    LatentClassLogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
)
from tests.slow_nests import Market

A, B = ("a", ""), ("b", "")
Q, R = ("scale.survey=q", ""), ("scale.survey=r", "")
OUTER, INNER = ("lambda", "outer"), ("lambda", "inner")
NESTS = {"outer": [0, {"inner": [1, 2]}]}
KEYS = {"case": "case", "alternative": "alt", "features": ["a", "b"], "fit_intercept": False}


def coefficients(model, market, X=None):
    return model.fit(market.X if X is None else X, market.y).coef_table()["coef"].to_dict()


def mean_scale(market, values):
    of_case = np.select([market.survey == "q", market.survey == "r"], [values[Q], values[R]], 1)
    offered = market.offered
    inner = offered[:, 1] & offered[:, 2]
    outer = offered[:, 0] & offered[:, 1:3].any(axis=1)
    more = inner * (values[INNER] ** -2 - 1) + outer * (values[OUTER] ** -2 - 1)
    return np.sqrt(np.mean(of_case**2) * np.mean(1 + more / (offered.sum(axis=1) - 1)))


@pytest.mark.parametrize(
    ("l1_ratio", "params"),
    [(0.0, {}), (1.0, {"fixed": {Q: 0.7}}), (0.5, {"bounds": {A: (0.9, None)}, "tied": [[Q, R]]})],
)
def test_matches_brute_force(l1_ratio, params):
    market = Market(NESTS, {Q: 0.5, R: 2.0, OUTER: 0.8, INNER: 0.5}, 400)
    model = NestedLogitClassifier(
        nests=NESTS, scale="survey", alpha=0.1, l1_ratio=l1_ratio, **KEYS, **params
    )
    free = [term for term in market.truth if term != Q or not params]

    def values_at(point):
        values = dict(zip(free, point, strict=True))
        return {Q: values[R]} | values | params.get("fixed", {})

    def objective(point):
        values = values_at(point)
        slopes = mean_scale(market, values) * np.array([values[A], values[B]])
        penalty = l1_ratio * np.abs(slopes).sum() + (1 - l1_ratio) * slopes @ slopes / 2
        return 0.1 * penalty - market.log_likelihood(values) / 400

    bounds = [params.get("bounds", {}).get(term, (None, None)) for term in free]
    start = [market.truth[term] for term in free]
    best = optimize.minimize(objective, start, method="SLSQP", bounds=bounds, tol=1e-13)
    assert coefficients(model, market) == pytest.approx(values_at(best.x), abs=1e-4)


@pytest.fixture(scope="module")
def plain():
    return Market({}, {}, 2000)


@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0.05, 0), (1, 0), (1000, 0), (0.2, 1)])
def test_scales_and_lambdas_of_one_stay_near_one(plain, alpha, l1_ratio):
    model = NestedLogitClassifier(
        nests=NESTS, scale="survey", alpha=alpha, l1_ratio=l1_ratio, **KEYS
    )
    values = coefficients(model, plain)
    assert [values[term] for term in (Q, R, OUTER, INNER)] == pytest.approx([1] * 4, abs=0.25)


@pytest.mark.parametrize(
    "model",
    [
        ConditionalLogitClassifier(l1_ratio=0.5),
        MixedLogitClassifier(random=["a"], n_draws=30),
        LatentClassLogitClassifier(n_components=1),
    ],
)
def test_the_first_level_does_not_matter(model):
    market = Market({}, {Q: 0.5, R: 2.0}, 500)
    model.set_params(scale="survey", alpha=0.05, **KEYS)
    values, proba = coefficients(model, market), model.predict_proba(market.X)
    assert 0.4 < values[Q] < 0.8
    assert 1.2 < values[R] < 2
    renamed = market.X.replace({"survey": {"r": "first"}})
    np.testing.assert_allclose(
        model.fit(renamed, market.y).predict_proba(renamed), proba, atol=1e-3
    )


@pytest.mark.parametrize(
    "params", [{}, {"random": {"scale": "lognormal"}, "fixed": {"sd.scale": 0}, "n_draws": 4}]
)
def test_a_model_in_money_is_penalised_as_it_is_in_utility(params):
    market = Market({}, {Q: 0.5, R: 2.0}, 500)
    keys = KEYS | {"scale": "survey", "alpha": 0.2, "l1_ratio": 0.5, "standardize": True}
    X, y = market.X.assign(b=100 * market.X["b"]), market.y
    in_money = MixedLogitClassifier(wtp_price="b", **keys, **params).fit(X, y)
    in_utility = ConditionalLogitClassifier(penalty_weights={"b": 0}, **keys).fit(X, y)
    np.testing.assert_allclose(in_money.predict_proba(X), in_utility.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_path_converges_and_equals_single_fits(l1_ratio):
    market = Market({}, {Q: 0.5, R: 2.0} | {("const", label): 0.4 * label for label in (1, 2)}, 400)
    keys = KEYS | {"scale": "survey", "l1_ratio": l1_ratio, "fit_intercept": True}
    path = ConditionalLogitClassifierCV(alphas=4, cv=2, **keys).fit(market.X, market.y)
    for alpha, coef in zip(path.alphas_, path.coef_path_, strict=True):
        single = ConditionalLogitClassifier(alpha=alpha, **keys).fit(market.X, market.y)
        np.testing.assert_allclose(coef, single.coef_, atol=1e-6)


def test_a_first_group_of_little_signal_fits_as_it_does_in_last_place():
    market = Market({}, {A: 0.02, B: -0.01, Q: 60.0, R: 60.0}, 600, seed=2)
    model = ConditionalLogitClassifier(scale="survey", **KEYS)
    last = model.fit(market.X.replace({"survey": {"p": "z"}}), market.y).log_likelihood_
    assert model.fit(market.X, market.y).log_likelihood_ == pytest.approx(last, abs=1e-6)
