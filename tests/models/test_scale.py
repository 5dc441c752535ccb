import pickle

import numpy as np
import pandas as pd
import pytest

from sklearn_choice import (
    ConditionalLogitClassifier,
    LogitClassifier,
    NestedLogitClassifier,
    OmittedTermWarning,
    SeparationWarning,
)
from sklearn_choice.inference import hausman_mcfadden_test, likelihood_ratio_test
from sklearn_choice.inspection import influence
from tests.reference import assert_matches_terms, load_swissmetro
from tests.slow_nests import Market

Q, R = ("scale.survey=q", ""), ("scale.survey=r", "")
KEYS = {"case": "case", "alternative": "alt", "features": ["a", "b"], "scale": "survey"}
TRUTH = {Q: 0.5, R: 2.0} | {("const", label): 0.1 * label for label in (1, 2, 3)}


@pytest.fixture(scope="module")
def market():
    return Market({}, TRUTH, 600, n_labels=4)


def fit(market, X=None, **params):
    kind = NestedLogitClassifier if "nests" in params else ConditionalLogitClassifier
    return kind(**KEYS | params).fit(market.X if X is None else X, market.y)


@pytest.mark.parametrize(("cov_type", "error"), [("hessian", "se"), ("robust", "se_robust")])
def test_matches_biogeme(cov_type, error):
    expected, X, y, params = load_swissmetro("swissmetro_scale")
    expected["terms"][-1]["feature"] = "scale.group=3"
    model = ConditionalLogitClassifier(scale="group", cov_type=cov_type, **params).fit(X, y)
    assert_matches_terms(model, expected["terms"], error)
    assert model.log_likelihood_ == pytest.approx(expected["loglik"], rel=1e-10)


@pytest.mark.parametrize("nests", [None, {"pair": [1, 2]}])
def test_matches_a_slow_likelihood(nests):
    market = Market(nests or {}, TRUTH | ({("lambda", "pair"): 0.5} if nests else {}), 600, 4)
    model = pickle.loads(pickle.dumps(fit(market, **({"nests": nests} if nests else {}))))
    values, log_likelihood, errors = market.maximum(market.truth)
    table, X = model.coef_table().loc[list(values)], market.X
    assert model.log_likelihood_ == pytest.approx(log_likelihood, abs=1e-6)
    np.testing.assert_allclose(table["coef"], list(values.values()), atol=1e-4)
    np.testing.assert_allclose(table["std_err"], errors(), rtol=1e-3)
    values, cells = table["coef"].to_dict(), (X["case"], X["alt"])
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], market.proba(values)[cells])
    np.testing.assert_allclose(model.predict_utility(X), market.utility(values)[cells])
    assert "Wald test of scale.survey=q = 1" in str(model.summary())


def test_a_penalty_spares_the_scales_and_the_offset_is_not_scaled(market):
    values = fit(market, alpha=0.05).coef_table()["coef"].to_dict()
    for term, value in values.items():
        up, down = (market.log_likelihood(values | {term: value + h}) for h in (1e-6, -1e-6))
        pull = 0.05 * value * (term[0] in "ab")
        assert (up - down) / 2e-6 / 600 == pytest.approx(pull, abs=1e-6)
    model = fit(market, market.X.assign(o=0.0), offset="o")
    low, high = (model.predict_utility(market.X.assign(o=o)) for o in (0.0, 1.0))
    np.testing.assert_allclose(high - low, 1)


def test_the_binary_logit_with_a_negative_scale_is_one_fit_per_group():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=400), "survey": rng.choice(["p", "q"], 400)})
    first, y = (
        X["survey"] == "p",
        X["x"] * np.where(X["survey"] == "p", 2, -1) > rng.logistic(size=400),
    )
    model = LogitClassifier(scale="survey", fit_intercept=False)
    alone = [
        LogitClassifier(fit_intercept=False).fit(X.loc[rows, ["x"]], y[rows]).coef_.item()
        for rows in (first, ~first)
    ]
    np.testing.assert_allclose(
        model.fit(X, y).coef_table()["coef"], [alone[0], alone[1] / alone[0]]
    )
    assert "Negative: scale.survey=q" in str(model.summary())


def test_scales_without_an_estimate_are_named(market):
    X = market.X
    with pytest.warns(OmittedTermWarning, match="survey=s.*held at 1"):
        model = fit(market, X.assign(survey=pd.Categorical(X["survey"], list("pqrs"))))
    assert model.log_likelihood_ == pytest.approx(fit(market).log_likelihood_)
    perfect = X.assign(a=X["a"].mask(X["survey"] == "r", 10.0 * market.y))
    with pytest.warns(SeparationWarning, match="No estimate exists for scale.survey=r:"):
        fit(market, perfect)


def test_tests_and_diagnostics_are_right_or_declined(market):
    plain, scaled = fit(market, scale=None), fit(market)
    assert likelihood_ratio_test(plain, scaled).df == 2
    assert likelihood_ratio_test(scaled, fit(market, nests={"pair": [1, 2]})).df == 1
    with pytest.raises(ValueError, match="lacks"):
        likelihood_ratio_test(
            scaled,
            fit(market, nests={"n": [0, {"m": [1, 2]}]}, scale=None, alternative_specific=["a"]),
        )
    with pytest.raises(TypeError):
        influence(scaled, market.X, market.y)
    with pytest.raises(TypeError, match="scale"):
        hausman_mcfadden_test(scaled, market.X, market.y, drop=3)
