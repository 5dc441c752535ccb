import pickle

import numpy as np
import pandas as pd
import pytest

from sklearn_choice import (
    ConditionalLogitClassifier,
    LatentClassLogitClassifier,
    LogitClassifier,
    NestedLogitClassifier,
    OmittedTermWarning,
    SeparationWarning,
)
from sklearn_choice.inference import hausman_mcfadden_test, likelihood_ratio_test
from sklearn_choice.inspection import (
    Scenario,
    consumer_surplus,
    influence,
    predicted_shares,
    willingness_to_pay,
)
from tests.reference import assert_matches_terms, load_swissmetro
from tests.slow_nests import Market, errors_at, slow_nested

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


@pytest.fixture(scope="module")
def classes(market):
    """A fit with two classes of persons, who each make six choices."""
    other = Market({}, TRUTH | {("a", ""): -1.0}, 600, n_labels=4)
    X = market.X.assign(person=market.X["case"] // 6)
    y = np.where(X["person"] < 60, market.chosen[X["case"]], other.chosen[X["case"]]) == X["alt"]
    model = LatentClassLogitClassifier(panel="person", n_init=4, fit_intercept=False, **KEYS)
    return model.fit(X, y), X, y


def by_class(values):
    """Return each class's share, and its values under the names of a plain logit."""
    share = 1 / (1 + np.exp(values.get(("membership2.const", ""), -np.inf)))
    renamed = [
        {(k.removeprefix(f"class{n}."), a): v for (k, a), v in values.items()} for n in (1, 2)
    ]
    return zip([share, 1 - share], renamed, strict=True)


def test_latent_classes_share_the_scales(market, classes):
    model, X, y = classes
    table, chosen = model.coef_table(), X[y].sort_values("case")["alt"]

    def loss(point):
        joint = [
            share * market.proba(own)[np.arange(600), chosen].reshape(-1, 6).prod(axis=1)
            for share, own in by_class(dict(zip(table.index, point, strict=True)))
        ]
        return -np.log(sum(joint)).sum()

    point = table["coef"].to_numpy()
    assert model.log_likelihood_ == pytest.approx(-loss(point))
    np.testing.assert_allclose(
        [loss(point + h) - loss(point - h) for h in 1e-5 * np.eye(7)], 0, atol=1e-9
    )
    np.testing.assert_allclose(table["std_err"], errors_at(loss, point), rtol=1e-3)
    assert "Wald test of scale.survey=q = 1" in str(model.summary())


@pytest.mark.parametrize("kind", ["logit", "nested", "classes"])
def test_shares_surplus_and_their_errors_by_brute_force(market, classes, kind):
    nests, X = {"pair": [1, 2]} if kind == "nested" else {}, classes[1]
    model = classes[0] if kind == "classes" else fit(market, **({"nests": nests} if nests else {}))
    table = model.coef_table()

    def slow(point):
        """Return the shares with a copy of 3, and with b one higher for 1, and that loss."""
        shares, dearer, log_sums = 0.0, 0.0, 0.0
        for share, own in by_class(dict(zip(table.index, point, strict=True))):
            scale = np.array([1, own[Q], own[R]])[np.searchsorted(list("pqr"), market.survey)]
            utility = market.utility(own)
            shares += share * slow_nested(nests, utility[:, [0, 1, 2, 3, 3]], own)[1].mean(axis=0)
            after = slow_nested(nests, utility + np.outer(scale * own["b", ""], [0, 1, 0, 0]), own)
            dearer += share * after[1].mean(axis=0)
            change = (after[0] - slow_nested(nests, utility, own)[0]) / scale
            log_sums += share * change.mean() / -own["b", ""]
        return np.r_[shares, dearer, log_sums]

    point, rise = table["coef"].to_numpy(), {("b", 1): lambda b: b + 1}
    slopes = np.array([slow(point + h) - slow(point - h) for h in 1e-6 * np.eye(len(point))]) / 2e-6
    expected = np.c_[slow(point), np.sqrt((slopes.T @ model.covariance_ @ slopes).diagonal())]
    tables = [predicted_shares(model, X, Scenario(add={4: 3})), predicted_shares(model, X, rise)]
    if kind != "classes":
        tables.append(consumer_surplus(model, X, rise, price="b"))
        ratio = -table["coef"]["a", ""] / table["coef"]["b", ""]
        assert willingness_to_pay(model, "a", price="b", X=X)["estimate"].item() == pytest.approx(
            ratio
        )
    found = np.vstack([each[["estimate", "std_err"]] for each in tables])
    np.testing.assert_allclose(found, expected[: len(found)], rtol=1e-5)


def test_the_offset_is_not_scaled(market):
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
