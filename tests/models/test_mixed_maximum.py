"""The mixed logit's maximum, against quadrature and published fits."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from sklearn_choice import ConditionalLogitClassifier, MixedLogitClassifier, from_coefficients
from sklearn_choice._models.mixed import precision
from sklearn_choice.display import TasteDisplay
from sklearn_choice.metrics import goodness_of_fit, log_likelihood_scorer
from tests.reference import assert_matches_terms, reference_path
from tests.simulated_panels import KEYS, simulate_panel
from tests.slow_mixed import assert_maximises, log_likelihoods, logit_at, normal_grid

_normals = np.random.default_rng(5).multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 100).T
TASTES = np.column_stack([1 + _normals[0], -np.exp(0.7 * _normals[1]), np.full(100, 0.5)])
X, y = simulate_panel(TASTES, 8, uneven=True)
RANDOM = {"x0": "normal", "x1": "negative_lognormal"}


def mixed(**params):
    return MixedLogitClassifier(**{**KEYS, "fit_intercept": False, "random": RANDOM, **params})


def slow(m0, m1, m2, s0, s1, correlation=0.0, panel="person", data=(X, y)):
    z0, z1, weights = normal_grid(correlation)
    return log_likelihoods(*data, [m0 + s0 * z0, -np.exp(m1 + s1 * z1), m2], weights, panel)


def yogurt(name, **params):
    expected = json.loads(reference_path(f"{name}.json").read_text())
    frame = pd.read_csv(reference_path("yogurt.csv")).sample(frac=1, random_state=0)
    model = MixedLogitClassifier(case="case", alternative="alt", features=["price", "feat"])
    return expected, model.set_params(**params).fit(frame, frame["chosen"])


def test_correlated_terms_match_quadrature():
    model = mixed(correlated=True).fit(X, y)
    assert_maximises(model, lambda coef: slow(*coef))
    assert log_likelihood_scorer(model, X, y) * model.n_cases_ == pytest.approx(
        model.log_likelihood_
    )

    scores = approx_fprime(model.coef_, lambda coef: slow(*coef))
    sandwich = model.covariance_ @ scores.T @ scores @ model.covariance_ * 100 / 99
    robust = mixed(correlated=True, cov_type="robust").fit(X, y)
    np.testing.assert_allclose(robust.covariance_.diagonal(), sandwich.diagonal(), rtol=0.03)


def test_cases_without_a_panel_match_quadrature_and_do_not_share_their_errors():
    data = simulate_panel(TASTES.repeat(5, axis=0), 1)
    model = mixed(panel=None, features=["x0", "x1", "x2"]).fit(*data)
    assert_maximises(model, lambda coef: slow(*coef, panel="case", data=data))

    results = model._results
    (batch,) = results.family.simulate(results.design.read(*data).blocks, results.params)
    assert len(np.unique(batch.proposals.keys)) > 350


def test_where_the_draws_of_the_fit_are_capped_the_log_likelihood_gets_more(monkeypatch):
    monkeypatch.setattr(precision, "_MOST_IN_ALL", 1)
    # Large weights magnify the noise, as many persons would.
    model = mixed(weight="times", weight_type="frequency").fit(X.assign(times=150), y)
    m0, m1, m2, s0, s1 = model.coef_
    z0, z1, weights = normal_grid(0.0, n_nodes=70)
    exact = 150 * log_likelihoods(X, y, [m0 + s0 * z0, -np.exp(m1 + s1 * z1), m2], weights).sum()
    of_the_fit = log_likelihood_scorer(model, X.assign(times=150), y) * model.n_cases_
    assert abs(model.log_likelihood_ - exact) < 0.5 < abs(of_the_fit - exact)
    assert goodness_of_fit(model, X.assign(times=150), y).in_sample


@pytest.mark.parametrize("wtp_price", [None, "x1"])
def test_a_fit_without_a_panel_knows_its_own_cases(wtp_price):
    model = mixed(panel=None, features=["x0", "x1"], random=["x0"], n_draws=20)
    model.set_params(wtp_price=wtp_price).fit(X, y)
    assert np.isfinite(goodness_of_fit(model, X[::-1], y[::-1]).aic)
    assert not goodness_of_fit(model, X.assign(x0=1.001 * X["x0"]), y).in_sample


def test_heavy_tails_get_more_draws():
    tastes = -np.exp(2 * _normals.T)
    data = simulate_panel(np.column_stack([tastes, np.zeros(100)]), 8, n_alternatives=2)
    random = dict.fromkeys(["x0", "x1"], "negative_lognormal")
    model = mixed(random=random, correlated=True, features=["x0", "x1"]).fit(*data)
    m0, m1, s0, s1, correlation = model.coef_
    z0, z1, weights = normal_grid(correlation, n_nodes=70)
    exact = log_likelihoods(*data, [-np.exp(m0 + s0 * z0), -np.exp(m1 + s1 * z1)], weights)
    assert model.log_likelihood_ == pytest.approx(exact.sum(), abs=0.3)
    assert "Error of the log-likelihood" in str(model.summary())


@pytest.mark.parametrize(
    ("params", "free", "expand"),
    [
        ({"fixed": {"x1": 0.3, "sd.x0": 0.5}}, [0, 2, 4], lambda a, c, s: (a, 0.3, c, 0.5, s)),
        ({"tied": [["sd.x0", "sd.x1"]]}, [0, 1, 2, 3], lambda a, b, c, s: (a, b, c, s, s)),
        (
            {"bounds": {"x1": (0.4, None), "sd.x0": (None, 0.3), "sd.x1": (0, None)}},
            [0, 2, 4],
            lambda a, c, s: (a, 0.4, c, 0.3, s),
        ),
        (
            {"correlated": True, "fixed": {"corr.x0:x1": 0.8}, "tied": [["x0", "x2"]]},
            [0, 1, 3, 4],
            lambda a, b, s, t: (a, b, a, s, t, 0.8),
        ),
        (
            {"correlated": True, "fixed": {"sd.x0": 1.5, "x2": 0.5}},
            [0, 1, 4, 5],
            lambda a, b, t, r: (a, b, 0.5, 1.5, t, r),
        ),
        (
            {"correlated": True, "bounds": {"corr.x0:x1": (0.9, None)}, "fixed": {"x2": 0.5}},
            [0, 1, 3, 4],
            lambda a, b, s, t: (a, b, 0.5, s, t, 0.9),
        ),
    ],
)
def test_constraints_match_quadrature(params, free, expand):
    model = mixed(**params).fit(X, y)
    np.testing.assert_allclose(model.coef_, expand(*model.coef_[free]))
    assert_maximises(model, lambda coef: slow(*expand(*coef)), free)


def test_a_spread_fixed_at_zero_leaves_the_other_term_random():
    with pytest.warns(UserWarning, match="Omitted and held at 0: corr.x0:x1"):
        model = mixed(correlated=True, fixed={"sd.x1": 0}, n_draws=200).fit(X, y)
    expected = mixed(random=["x0"]).fit(X, y)
    assert model.log_likelihood_ == pytest.approx(expected.log_likelihood_, abs=0.05)


def test_a_penalty_shrinks_the_means_and_a_warm_start_ends_alike():
    model = mixed(alpha=0.01, n_draws=200).fit(X, y)
    slopes = approx_fprime(model.coef_, lambda coef: slow(*coef).sum()) / model.n_cases_
    np.testing.assert_allclose(slopes, 0.01 * model.coef_ * [1, 0, 1, 0, 0], atol=3e-4)
    cold = model.coef_
    np.testing.assert_allclose(model.set_params(warm_start=True).fit(X, y).coef_, cold, atol=0.01)


@pytest.mark.parametrize("scale", ["lognormal", None])
def test_willingness_to_pay_space_matches_quadrature(scale):
    random = {"x0": "normal"} | ({"scale": scale} if scale else {})
    X, y = simulate_panel(-TASTES[:, [1]] * np.where([0, 1, 0], -1, TASTES), 8)
    model = mixed(random=random, wtp_price="x1", correlated=bool(scale)).fit(X, y)
    assert model.coef_table().index[1] == ("scale", "")

    def slow(coef):
        w0, location, w2, spread, *others = coef
        z0, z1, weights = normal_grid(*others[1:])
        factor = np.exp(location + others[0] * z1) if scale else location
        return log_likelihoods(X, y, [factor * (w0 + spread * z0), -factor, factor * w2], weights)

    assert_maximises(model, slow, atol=0.1)


def test_willingness_to_pay_space_without_random_terms_is_the_logit():
    logit = ConditionalLogitClassifier(case="case", alternative="alternative")
    logit.fit(X.drop(columns="person"), y)
    model = MixedLogitClassifier(**KEYS, wtp_price="x1").fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba(X), logit.predict_proba(X.drop(columns="person"))
    )
    np.testing.assert_allclose(
        model.predict_utility(X), logit.predict_utility(X.drop(columns="person"))
    )

    model = mixed(random=None, wtp_price="x1", fixed={"x0": 2}).fit(X, y)
    assert_maximises(
        model,
        lambda c: log_likelihoods(X, y, [[2 * c[0]], -c[0], c[0] * c[1]], 1.0),
        [1, 2],
        atol=1e-3,
    )


@pytest.mark.parametrize("wtp_price", [None, "x1"])
def test_scales_of_surveys_match_quadrature(wtp_price):
    data = X.assign(survey=np.where(X["case"] % 2, "b", "a"))
    model = mixed(random=["x0"], scale="survey", wtp_price=wtp_price).fit(data, y)
    assert model.coef_table().index[3] == ("scale.survey=b", "")
    z0, _, weights = normal_grid(n_nodes=15)

    def at(coef):
        b0, b1, b2, scale, spread = coef
        tastes = np.broadcast_arrays(b0 + spread * z0, b1, b2)
        tastes = [b1 * tastes[0], -b1, b1 * b2] if wtp_price else tastes
        return X.assign(factor=np.where(X["case"] % 2, scale, 1.0)), tastes

    assert_maximises(model, lambda coef: log_likelihoods(at(coef)[0], y, at(coef)[1], weights))
    expected = logit_at(*at(model.coef_)) @ weights
    np.testing.assert_allclose(model.predict_proba(data)[:, 1], expected, atol=3e-3)
    assert "scale.survey=b" in str(model.summary())


def test_sums_of_money_are_drawn_as_such_and_have_no_odds_ratios():
    params = {"random": {"x0": "normal", "scale": "lognormal"}, "wtp_price": "x1"}
    coef = {"x0": 3.0, "scale": -1.0, "x2": 1.0, "sd.x0": 2.0, "sd.scale": 0.5}
    model = from_coefficients(mixed(**params), X, coef)
    tastes = TasteDisplay.from_estimator(model).tastes
    assert tastes.median().to_dict() == pytest.approx({"x0": 3, "scale": np.exp(-1)})
    assert model.coef_table(odds_ratios=True)["odds_ratio"].tolist() == list(coef.values())

    with pytest.raises(ValueError, match="spread is not negative"):
        from_coefficients(mixed(**params), X, coef | {"sd.x0": -2.0})
    with pytest.raises(ValueError, match="can have these correlations"):
        from_coefficients(mixed(**params, correlated=True), X, coef | {"corr.x0:scale": 1.5})


def test_a_positive_price_is_named():
    with pytest.warns(UserWarning, match="The scale is negative"):
        mixed(random=None, wtp_price="x0").fit(X, y)


@pytest.mark.parametrize("seed", [0, 1])
def test_yogurt_with_correlated_terms(seed):
    params = {"random": ["feat", "const"], "panel": "id", "correlated": True}
    expected, model = yogurt("yogurt_correlated", **params, random_state=seed)
    assert model.log_likelihood_ == pytest.approx(expected["loglik"], abs=0.3)
    table, extras = model.coef_table(), expected["extras"]
    spreads = table.iloc[[8, 5, 6, 7]]
    np.testing.assert_allclose((spreads["coef"] - extras["sd"]) / extras["sd_se"], 0, atol=0.1)
    np.testing.assert_allclose(spreads["std_err"], extras["sd_se"], rtol=0.05)
    assert table["std_err"].notna().all()


def test_yogurt_in_willingness_to_pay_space():
    expected, model = yogurt("yogurt_wtp", wtp_price="price")
    assert_matches_terms(model, expected["terms"])

    random = {"feat": "normal", "const": "normal"}
    for name, scale in [("yogurt_wtp_mixed", {}), ("yogurt_wtp_random_scale", {"scale": "ln"})]:
        params = {"wtp_price": "price", "panel": "id", "n_draws": 500}
        expected, model = yogurt(name, **params, random=random | scale)
        assert model.log_likelihood_ == pytest.approx(expected["loglik"], abs=1)
        assert_matches_terms(model, expected["terms"], coef_tol=0.3, rtol=0.1)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"fixed": {"sd.x0": -1}}, "makes the spread sd.x0 negative"),
        ({"correlated": True, "fixed": {"corr.x0:x1": 1.2}}, "no value strictly between"),
        (
            {
                "random": ["x0", "x1", "x2"],
                "correlated": True,
                "fixed": {"corr.x0:x1": 0.9, "corr.x0:x2": 0.9, "corr.x1:x2": -0.9},
            },
            "No correlation matrix",
        ),
        ({"wtp_price": "cost"}, "wtp_price= names 'cost'"),
        ({"wtp_price": ["x1"]}, "must be one column's name"),
        ({"wtp_price": "x1"}, "random= names 'x1'.* x0, scale"),
        ({"wtp_price": "x2", "alternative_specific": ["x2"]}, "one coefficient for all"),
        ({"wtp_price": "x1", "random": {"scale": "-ln"}}, "The scale is positive"),
    ],
)
def test_refused(params, message):
    with pytest.raises(ValueError, match=message):
        mixed(**params).fit(X, y)


def test_a_scale_of_one_leaves_a_log_normal_term_as_it_is():
    pooled = mixed(scale="survey", fixed={"scale.survey=1": 1})
    pooled.fit(X.assign(survey=X["person"] % 2), y)
    assert slow(*np.delete(pooled.coef_, 3)).sum() == pytest.approx(pooled.log_likelihood_, abs=0.1)
