"""Models from published coefficients, recalibrated constants and simulated choices."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_choice import (
    ConditionalLogitClassifier,
    LatentClassLogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
    from_coefficients,
    long_to_wide,
    recalibrate,
    simulate_choices,
)
from sklearn_choice.datasets import make_choices
from sklearn_choice.inference import compare_models, delta_method
from sklearn_choice.inspection import (
    influence,
    marginal_effects,
    predicted_shares,
    willingness_to_pay,
)

NUMBERS = ["estimate", "std_err"]
KEYS = {"case": "case", "alternative": "alternative", "features": ["x0", "x1", "z0"]}
TARGET = {0: 0.1, 1: 0.45, 2: 0.25, 3: 0.2}
MODELS = {
    "logit": ConditionalLogitClassifier(**KEYS, weight="w", tied=[[("z0", 1), ("z0", 2)]]),
    "nested": NestedLogitClassifier(nests={"a": [0, 1]}, **KEYS, fixed={"x1": 0.5}),
    "mixed": MixedLogitClassifier(random=["x0"], n_draws=20, panel="person", **KEYS),
    "classes": LatentClassLogitClassifier(n_init=1, panel="person", **KEYS),
    "pipeline": make_pipeline(StandardScaler(), ConditionalLogitClassifier(**KEYS)).set_output(
        transform="pandas"
    ),
}


@pytest.fixture(scope="module")
def data():
    X, y = make_choices(
        400, 4, 2, n_case_features=1, min_alternatives=2, shuffle=True, random_state=0
    )
    person = X["case"] // 8
    X = X.assign(person=person, w=1.0 + person % 3, x0=X["x0"] * (1 + person % 2 * 4))
    return X.assign(z0=X["z0"] + 5).set_index(["case", "alternative"]), y.to_numpy()


@pytest.fixture(scope="module", params=MODELS)
def model(request, data):
    return clone(MODELS[request.param]).fit(*data)


def final(model):
    return model[-1] if hasattr(model, "steps") else model


def test_a_fit_is_rebuilt_from_its_table(model, data):
    X, fit = data[0], final(model)
    given = from_coefficients(model, X, fit.coef_table()["coef"], fit.covariance_)
    assert_allclose(given.predict_proba(X), model.predict_proba(X), atol=1e-10)
    assert_allclose(final(given).coef_table(), fit.coef_table(), rtol=1e-7)
    expected = marginal_effects(model, X, ("x0", 1))
    assert_allclose(marginal_effects(given, X, ("x0", 1)), expected, rtol=1e-5)
    assert "Log-likelihood" not in str(final(given).summary())


def test_published_values_predict_by_the_formula():
    X = pd.DataFrame({"cost_a": [1.0, 2], "cost_b": [3.0, 1], "age": [20, 50]})
    logit = ConditionalLogitClassifier(layout="wide", attributes="cost", base_alternative="b")
    values = {"cost": -0.5, ("const", "a"): 1.0, ("age", "a"): -0.02}
    model = from_coefficients(logit, X, values)
    expected = special.expit(1 - 0.5 * (X["cost_a"] - X["cost_b"]) - 0.02 * X["age"])
    assert_allclose(model.predict_proba(X)[:, 0], expected)
    assert "no covariance" in predicted_shares(model, X)["note"].iloc[0]
    with pytest.raises(ValueError, match="has no likelihood"):
        compare_models({"given": model})
    with pytest.raises(ValueError, match="plain fit"):
        influence(model, X, ["a", "b"])
    with pytest.raises(ValueError, match="no finite value for age"):
        from_coefficients(logit, X, {"cost": -0.5, ("const", "a"): 1.0})
    with pytest.raises(ValueError, match="no term 'price'"):
        from_coefficients(logit, X, values | {"price": 1})
    with pytest.raises(ValueError, match="positive semi-definite"):
        from_coefficients(logit, X, values, [[1, 2, 0], [2, 1, 0], [0, 0, 1]])
    with pytest.raises(ValueError, match="values of cost"):
        from_coefficients(logit.set_params(fixed={"cost": -1}), X, values)


def test_recalibration_moves_the_constants_alone(model, data):
    X, before = data[0], final(model).coef_table()
    market = recalibrate(model, X, TARGET)
    weight = X["w"] if final(model).weight else pd.Series(1.0, X.index)
    shares = (market.predict_proba(X)[:, 1] * weight).groupby("alternative").sum()
    assert_allclose(shares / shares.sum(), list(TARGET.values()), atol=1e-8)
    slopes = ~before.index.get_level_values(0).str.endswith("const") | before.index.isin(
        [("membership2.const", "")]
    )
    assert_allclose(final(market).coef_table()[slopes], before[slopes])
    assert_allclose(final(model).coef_table(), before)
    assert_allclose(predicted_shares(market, X)["std_err"], 0, atol=1e-7)


def test_recalibration_refusals(data):
    model = clone(MODELS["logit"]).fit(*data)
    for shares, message in (
        ({0: 0.5, 1: 0.5}, "a share for each"),
        (dict.fromkeys(range(4), 25), "sum to 1"),
        ({0: 0.97, 1: 0.01, 2: 0.01, 3: 0.01}, "No constants give"),
    ):
        with pytest.raises(ValueError, match=message):
            recalibrate(model, data[0], shares)
    with pytest.raises(ValueError, match="needs a free constant"):
        recalibrate(model.set_params(fit_intercept=False).fit(*data), data[0], TARGET)


def test_simulated_choices_follow_the_probabilities(model, data):
    X = data[0]
    draws = np.array([simulate_choices(model, X, seed) for seed in range(40)])
    assert (pd.DataFrame(draws.T, X.index).groupby("case").sum() == 1).all(axis=None)
    proba = model.predict_proba(X)[:, 1]
    bins = pd.qcut(proba, 5, labels=False)
    assert_allclose(np.bincount(bins, draws.mean(axis=0)), np.bincount(bins, proba), atol=3)
    assert (simulate_choices(model, X, random_state=0) == draws[0]).all()


def test_a_person_keeps_one_set_of_tastes():
    X = pd.DataFrame({"case": np.arange(2000).repeat(2), "x": np.tile([0, 1], 2000)})
    X = X.assign(person=X["case"] % 200, mode=X["x"].map({0: "a", 1: "b"}))
    wide = long_to_wide(X, case="case", alternative="mode").sample(frac=1, random_state=0)
    mixed = MixedLogitClassifier(
        layout="wide",
        attributes="x",
        random=["x"],
        panel="person",
        fit_intercept=False,
        features="x",
    )
    model = from_coefficients(mixed, wide, {"x": 0.0, "sd.x": 1000.0})
    own = pd.Series(simulate_choices(model, wide, 0) == "b").groupby(wide["person"].values).mean()
    assert own.isin([0, 1]).mean() > 0.97
    assert own.mean() == pytest.approx(0.5, abs=0.1)


def test_a_random_price_gives_quantiles_and_a_mean_where_one_exists(data):
    X, keys = data[0], {"case": "case", "features": ["x0", "x1"]}
    mixed = MixedLogitClassifier(random={"x0": "-ln"}, **keys)
    values, covariance = np.array([-1.0, 2.0, 0.6]), np.diag([0.1, 0.2, 0.05]) ** 2
    terms = dict(zip(["x0", "x1", "sd.x0"], values, strict=True))
    model = from_coefficients(mixed, X, terms, covariance)
    z = stats.norm.ppf([0.05, 0.25, 0.5, 0.75, 0.95])

    def exact(b):
        return dict(
            enumerate(b["x1"] * np.exp(np.append(b["sd.x0"] / 2, z) * b["sd.x0"] - b["x0"]))
        )

    table = willingness_to_pay(model, "x1", price="x0")
    assert table.index.get_level_values("statistic")[[0, 3]].tolist() == ["mean", "50%"]
    assert_allclose(table[NUMBERS], delta_method(model, exact)[NUMBERS], rtol=2e-3)
    options = {"method": "krinsky_robb", "n_draws": 600, "random_state": 0}
    drawn = willingness_to_pay(model, "x1", price="x0", **options)
    assert_allclose(drawn[NUMBERS], table[NUMBERS], rtol=0.1)

    model = from_coefficients(mixed.set_params(random=["x0"]), X, terms | {"sd.x0": 0.2})
    table = willingness_to_pay(model, "x1", price="x0")
    assert "no mean" in table["note"].iloc[0]
    assert_allclose(table["estimate"], [np.nan, *(2 / (1 - 0.2 * z))], rtol=2e-3)


def test_each_latent_class_has_its_own_value(data):
    classes = LatentClassLogitClassifier(case="case", features=["x0", "x1"])
    terms = {"class1.x0": -1, "class1.x1": 2, "class2.x0": -4, "class2.x1": 1}
    model = from_coefficients(classes, data[0], terms | {"membership2.const": -1}, np.eye(5) / 99)

    def exact(b):
        first, second = (-b[f"class{n}.x1"] / b[f"class{n}.x0"] for n in (1, 2))
        mean = first + special.expit(b["membership2.const"]) * (second - first)
        return {"mean": mean, "class1": first, "class2": second}

    table = willingness_to_pay(model, "x1", price="x0").loc["x1", ""]
    assert table.index.tolist() == ["mean", "class1", "class2"]
    assert_allclose(table, delta_method(model, exact), rtol=1e-6)
