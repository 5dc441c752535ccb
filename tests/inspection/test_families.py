"""Nested and mixed logits get every result from their probabilities and log-sums alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from sklearn_choice import FixedEffectsLogit, MixedLogitClassifier, NestedLogitClassifier
from sklearn_choice.datasets import load_travel_mode, make_choices
from sklearn_choice.inspection import (
    Scenario,
    consumer_surplus,
    elasticities,
    marginal_effects,
    predicted_shares,
    willingness_to_pay,
)

NUMBERS = ["estimate", "std_err"]
ROLES = {"case": "traveller", "alternative": "mode", "features": ["gcost", "wait", "income"]}


def mixed(distribution, column="wait"):
    return MixedLogitClassifier(random={column: distribution}, n_draws=30, random_state=0, **ROLES)


@pytest.fixture(scope="module")
def data():
    X, y = load_travel_mode(return_X_y=True)
    kept = X[(y == 1) | (X.index % 7 != 0)].sample(frac=1, random_state=0)
    return kept, y[kept.index]


@pytest.fixture(scope="module", params=["nested", "normal", "negative_lognormal"])
def model(request, data):
    if request.param == "nested":
        nests = {"ground": ["train", "bus", "car"], "fly": ["air"]}
        return NestedLogitClassifier(nests=nests, **ROLES).fit(*data)
    return mixed(request.param).fit(*data)


def shares(model, X):
    return pd.Series(model.predict_proba(X)[:, 1], X.index).groupby(X["mode"]).sum() / 210


def test_shares_and_effects_by_brute_force(model, data, brute_force):
    X = data[0]
    is_bus = X["mode"] == "bus"
    low, high = (X.assign(wait=X["wait"] * np.exp(step * is_bus)) for step in (-1e-4, 1e-4))
    expected = brute_force(model, lambda: np.log(shares(model, high) / shares(model, low)) / 2e-4)
    assert_allclose(elasticities(model, X, ("wait", "bus"))[NUMBERS], expected, rtol=1e-5)
    expected = brute_force(model, lambda: shares(model, X.assign(income=70)) - shares(model, X))
    table = predicted_shares(model, X, {"income": 70}, baseline=X)
    assert_allclose(table[NUMBERS], expected, rtol=1e-5)


def test_at_the_means_is_the_effect_for_the_mean_case(model, travel):
    X = travel[0]
    mean = X.groupby("mode", as_index=False).mean().assign(traveller=1)
    table = elasticities(model, X, ["wait", "income"], at="means")
    expected = elasticities(model, mean, ["wait", "income"], aggregate=False)
    assert_frame_equal(table, expected, rtol=1e-4, atol=1e-7)


def test_a_copy_takes_the_place_of_its_original(model, data):
    X = data[0]
    swap = Scenario({("wait", "coach"): 5}, add={"coach": "bus"}, remove="bus")
    expected = predicted_shares(model, X, {("wait", "bus"): 5}).rename({"bus": "coach"})
    assert_frame_equal(predicted_shares(model, X, swap), expected, check_like=True, rtol=1e-6)


def test_a_copy_joins_the_nest_of_its_original(data):
    nests = {"public": ["train", "bus"], "private": ["air", "car"]}
    model = NestedLogitClassifier(nests=nests, shared_scale=True, **ROLES).fit(*data)
    # Two equal alternatives in a nest count as one that is better by lambda * log(2).
    coef = model.coef_table()["coef"]
    saving = coef["lambda", ""] * np.log(2) / coef["gcost", ""]
    expected = predicted_shares(model, data[0], {("gcost", "bus"): lambda cost: cost + saving})
    table = predicted_shares(model, data[0], Scenario(add={"coach": "bus"}))
    merged = table["estimate"].rename({"coach": "bus"}).groupby("alternative").sum()
    assert_allclose(merged, expected["estimate"])


def test_surplus_is_the_area_under_demand(model, data, brute_force):
    X, (nodes, weights) = data[0], np.polynomial.legendre.leggauss(4)
    cuts = [X.assign(gcost=X["gcost"] - 5 * (node + 1) * (X["mode"] == "bus")) for node in nodes]
    expected = brute_force(model, lambda: 5 * weights @ [shares(model, cut)["bus"] for cut in cuts])
    table = consumer_surplus(model, X, {("gcost", "bus"): lambda x: x - 10}, price="gcost")
    assert_allclose(table[NUMBERS], expected, rtol=1e-5)


def test_willingness_to_pay_is_the_mean_over_people(model, brute_force):
    results = model._fitted()
    price, wait = results.parameters.position("gcost"), results.parameters.position("wait")

    def ratio():
        params = results.params
        if getattr(model, "random", None) != {"wait": "negative_lognormal"}:
            return -params[wait] / params[price]
        return np.exp(params[wait] + params[-1] ** 2 / 2) / params[price]

    table = willingness_to_pay(model, "wait", price="gcost")
    assert_allclose(table[NUMBERS], brute_force(model, ratio), rtol=1e-5)
    options = {"method": "krinsky_robb", "n_draws": 500, "random_state": 0}
    drawn = willingness_to_pay(model, "wait", price="gcost", **options).iloc[0]
    assert drawn["ci_lower"] < drawn["estimate"] < drawn["ci_upper"] < 0
    with pytest.raises(ValueError, match="a scale or a spread"):
        willingness_to_pay(model, results.names[-1], price="gcost")


def test_surplus_refuses_a_price_that_some_like(data):
    model = mixed("normal").fit(*data)
    with pytest.raises(ValueError, match="price 'wait' has a random coefficient"):
        consumer_surplus(model, data[0], {"gcost": 1}, price="wait")


def test_fixed_effects_have_ratios_but_no_probabilities():
    X, y = make_choices(100, 3, constants=False, random_state=0)
    model = FixedEffectsLogit(case="case", features=["x0", "x1"]).fit(X, y)
    table = willingness_to_pay(model, "x0", price="x1")
    assert table["estimate"].item() == pytest.approx(-model.coef_[0] / model.coef_[1])
    with pytest.raises(TypeError, match="FixedEffectsLogit does not give"):
        marginal_effects(model, X, "x0")
