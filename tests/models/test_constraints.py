"""Fixed, tied and bounded terms, and penalty weights."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from sklearn.base import clone

from sklearn_choice import FixedEffectsLogit, NestedLogitClassifier, OmittedTermWarning
from sklearn_choice.inference import compare_models, likelihood_ratio_test, wald_test
from sklearn_choice.inspection import influence, predicted_shares
from sklearn_choice.metrics import goodness_of_fit
from sklearn_choice.model_selection import leave_one_out_proba
from tests.helpers import dummy_design, long_model, softmax_by_case, travel_model, widened
from tests.reference import reference_path

COLUMNS = ["coef", "std_err"]


@pytest.mark.parametrize("cov_type", ["hessian", "robust"])
@pytest.mark.parametrize(
    ("name", "constraints"),
    [
        ("tied", {"tied": [["ivt", "ovt"], [("income", "train"), ("income", "bus")]]}),
        ("fixed", {"fixed": {"cost": -0.04}}),
    ],
)
def test_matches_r(name, constraints, cov_type):
    expected = json.loads(reference_path(f"modecanada_{name}.json").read_text())
    X = pd.read_csv(reference_path("modecanada.csv")).sample(frac=1, random_state=0)
    features = ["cost", "ivt", "ovt", "freq", "income"]
    model = long_model(alternative="alt", features=features, base_alternative="car", **constraints)
    table = model.set_params(cov_type=cov_type).fit(X, X["chosen"]).coef_table()
    for term in expected["terms"]:
        rows = (term["feature"].split("+"), (term["alternative"] or "").split("+"))
        error = term["se" if cov_type == "hessian" else "se_robust"]
        for row in table.loc[rows, COLUMNS].to_numpy():
            assert_allclose(row, [term["coef"], error], rtol=1e-6)
    report = goodness_of_fit(model, X, X["chosen"])
    assert report.aic == pytest.approx(2 * len(expected["terms"]) - 2 * expected["loglik"])
    assert report.lr_df == len(expected["terms"]) - 3


@pytest.mark.parametrize("alpha", [0, 0.02])
def test_a_tie_is_a_summed_column_and_a_fixed_term_an_offset(uneven, alpha):
    X, y = uneven
    X = X.assign(x2=np.sin(np.arange(len(X))), person=X["case"] // 3)
    shared = {"cluster": "person", "alpha": alpha, "l1_ratio": 0.5}
    model = long_model(tied=[["x0", "x2"]], fixed={"x1": 0.5}, **shared).fit(X, y)
    built = X.assign(x0=X["x0"] + X["x2"], x1=0.5 * X["x1"]).drop(columns="x2")
    expected = long_model(offset="x1", **shared).fit(built, y)
    table, wanted = model.coef_table(), expected.coef_table()
    assert_allclose(table.loc[wanted.index], wanted, rtol=1e-6)
    assert_allclose(table.loc["x2"], table.loc["x0"])
    assert_allclose(table.loc["x1"].iloc[0], [0.5, *[np.nan] * 5])
    assert_allclose(
        *(predicted_shares(m, x).iloc[:, :4] for m, x in [(model, X), (expected, built)]), 1e-6
    )
    assert_allclose(influence(model, X, y), influence(expected, built, y), rtol=1e-5)


def test_constraints_on_constants_match_scipy_in_both_layouts(uneven):
    X, y = uneven
    X = X.assign(z0=X["z0"] + 3)
    constraints = {
        "fixed": {("const", 1): 0.25},
        "tied": [[("const", 2), ("const", 3)]],
        "bounds": {"x0": (-0.1, 0.1), "z0": (None, 0.05)},
    }
    model = long_model(**constraints).fit(X, y)
    columns = dummy_design(model, X)

    def terms(free):
        return np.r_[0.25, free[0], free]

    def loss(free):
        return -np.log(softmax_by_case(columns @ terms(free), X["case"]))[y == 1].sum()

    limits = [(None, None), (-0.1, 0.1), (None, None), *[(None, 0.05)] * 3]
    found = optimize.minimize(loss, np.zeros(6), bounds=limits, tol=1e-13)
    assert_allclose(model.coef_table()["coef"], terms(found.x), atol=1e-4)
    assert model.log_likelihood_ == pytest.approx(-found.fun)
    wide = {"layout": "wide", "attributes": ["x0", "x1"], "availability": "av"}
    in_wide = clone(model).set_params(case=None, alternative=None, **wide).fit(*widened(X, y))
    assert_allclose(in_wide.coef_table(), model.coef_table(), rtol=1e-5, atol=1e-9)


def test_a_term_at_its_bound_is_flagged_and_counts_as_fixed_for_errors(travel):
    features = ["gcost", "wait", "income"]
    bounded = travel_model(features=features, bounds={"gcost": (0, None)}).fit(*travel)
    fixed = travel_model(features=features, fixed={"gcost": 0}).fit(*travel)
    assert_allclose(bounded.coef_table(), fixed.coef_table(), rtol=1e-6)
    assert "(at bound)" in str(bounded.summary())
    assert "(fixed)" in str(fixed.summary())
    slack = travel_model(features=features, bounds={"gcost": (None, 0)}).fit(*travel)
    free = travel_model(features=features).fit(*travel)
    assert_allclose(slack.coef_table(), free.coef_table(), rtol=1e-6)


def test_a_bound_stops_separation(uneven):
    X, y = uneven
    model = long_model(bounds={"leak": (None, 3)}).fit(X.assign(leak=y * (X["case"] < 50)), y)
    assert model.coef_table().loc[("leak", ""), "coef"] == 3


def test_constrained_models_nest_in_freer_ones(travel):
    def fit(**constraints):
        return travel_model(features=["gcost", "wait", "travel"], **constraints).fit(*travel)

    free, tied = fit(), fit(tied=[["wait", "travel"]])
    both = fit(tied=[["wait", "travel"]], fixed={"gcost": -0.01})
    for small, large, df in [(tied, free, 1), (both, tied, 1), (both, free, 2)]:
        test = likelihood_ratio_test(small, large)
        assert test.df == df
        assert test.statistic == pytest.approx(2 * (large.log_likelihood_ - small.log_likelihood_))
    assert compare_models({"both": both, "free": free}).fit["n_terms"].tolist() == [4, 6]
    with pytest.raises(ValueError, match="ties travel to wait"):
        likelihood_ratio_test(fit(fixed={"wait": -0.1, "gcost": 0}), tied)
    with pytest.raises(ValueError, match="fixes gcost"):
        likelihood_ratio_test(both, fit(fixed={"gcost": -0.02}))

    no_slopes = fit(fixed={"gcost": -0.01, "wait": 0, "travel": 0})
    report = goodness_of_fit(both, *travel)
    assert report.lr_chi2 == pytest.approx(2 * (both.log_likelihood_ - no_slopes.log_likelihood_))
    z = both.coef_table().loc[("wait", ""), "z"]
    for terms in (None, ["gcost", "wait", "travel"]):
        assert (test := wald_test(both, terms)).df == 1
        assert test.statistic == pytest.approx(z**2)
    with pytest.raises(ValueError, match="settles that about wait, travel"):
        wald_test(tied, {"wait": 1, "travel": -1})


def test_a_tie_can_repeat_another_column(travel):
    X, y = travel
    model = travel_model(features=["both", "gcost", "wait"], tied=[["gcost", "wait"]])
    with pytest.warns(OmittedTermWarning, match="earlier terms: gcost, wait.* from both"):
        model.fit(X.assign(both=X["gcost"] + X["wait"]), y)


def test_other_families(travel, uneven):
    settings = {"case": "traveller", "alternative": "mode", "features": ["gcost", "wait"]}
    nested = NestedLogitClassifier(nests={"ground": ["bus", "car", "train"]}, **settings)
    at_one = clone(nested).set_params(fixed={"lambda": 1}).fit(*travel)
    logit = travel_model(**settings).fit(*travel)
    assert_allclose(at_one.coef_table().iloc[:-1], logit.coef_table(), rtol=1e-6)
    bounded = clone(nested).set_params(bounds={"lambda": (0.9, 1)}).fit(*travel)
    fixed = clone(nested).set_params(fixed={"lambda": 0.9}).fit(*travel)
    assert_allclose(bounded.coef_table(), fixed.coef_table(), rtol=1e-5)
    assert likelihood_ratio_test(fixed, nested.fit(*travel)).df == 1

    X, y = uneven
    tied = FixedEffectsLogit(case="case", features=["x0", "x1"], tied=[["x0", "x1"]]).fit(X, y)
    summed = long_model(alternative=None, features=["x0"]).fit(X.assign(x0=X["x0"] + X["x1"]), y)
    assert_allclose(tied.coef_table().iloc[1], summed.coef_table().iloc[0], rtol=1e-6)


def test_leave_one_out_keeps_the_constraints(uneven):
    X, y = (part[uneven[0]["case"] < 25] for part in uneven)
    model = long_model(features=["x0", "x1"], tied=[["x0", "x1"]], fit_intercept=False)
    first = X["case"] == 0
    expected = clone(model).fit(X[~first], y[~first]).predict_proba(X[first])
    assert_allclose(leave_one_out_proba(model, X, y, progress=False)[first], expected, atol=1e-6)


def test_a_penalty_weight_is_a_change_of_units(uneven):
    X, y = uneven
    weights = {("z0", 1): 1, "z0": 0, "x0": 4}
    model = long_model(alpha=0.1, penalty_weights=weights).fit(X, y)
    columns, strength = dummy_design(model, X), 0.1 * np.array([0, 0, 0, 4, 1, 1, 0, 0])
    coef = model.coef_table()["coef"].to_numpy()
    gradient = (softmax_by_case(columns @ coef, X["case"]) - y) @ columns / 300
    assert_allclose(gradient + strength * coef, 0, atol=1e-8)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"fixed": {"cost": 1}}, "fixed= names 'cost', which is not in the model"),
        ({"fixed": ["wait"]}, "fixed must be a dict"),
        ({"fixed": {"wait": np.nan}}, "fixed must be a dict"),
        ({"tied": ["wait", "gcost"]}, "tied must be a list of lists"),
        ({"tied": [["wait"]]}, "at least two terms"),
        ({"tied": [["wait", "gcost"]], "fixed": {"wait": 1, "gcost": 2}}, "different values"),
        ({"bounds": {"wait": 0}}, "bounds must be a dict"),
        ({"bounds": {"wait": (1, 0)}}, "low below high"),
        ({"bounds": {"wait": (0, 1)}, "fixed": {"wait": 2}}, "No value of wait"),
        ({"penalty_weights": {"wait": -1}}, "from 0 up"),
        ({"penalty_weights": {"const": 1}}, "only slopes"),
    ],
)
def test_mistakes_are_named(travel, params, message):
    with pytest.raises(ValueError, match=message):
        travel_model(**params).fit(*travel)
