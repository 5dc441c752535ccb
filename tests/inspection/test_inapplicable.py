"""Changes to a whole column leave alone the alternatives that it does not apply to."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_choice import ConditionalLogitClassifier, add_outside_option, long_to_wide
from sklearn_choice.datasets import make_choices
from sklearn_choice.inspection import (
    consumer_surplus,
    elasticities,
    marginal_effects,
    predicted_shares,
)

NUMBERS = ["estimate", "std_err"]
KEYS = {"case": "traveller", "alternative": "mode"}


@pytest.fixture(params=["blank", "scaled", "wide", "wide blank", "wide absent"])
def other_form(request, travel):
    """A model of travel's waiting times, which a car lacks, and its data in some other form."""
    X, y = travel[0][["traveller", "mode", "gcost", "wait"]], travel[1]
    model = ConditionalLogitClassifier(**KEYS)
    if "blank" in request.param:
        X = X.assign(wait=X["wait"].mask(X["mode"] == "car"))
    if request.param == "scaled":
        X = X.set_index(["traveller", "mode"])
        model = make_pipeline(StandardScaler(), model).set_output(transform="pandas")
    if "wide" in request.param:
        X, y = long_to_wide(X, y, **KEYS)
        X = X.filter(regex="gcost|wait").drop(columns=["wait_car"] * ("absent" in request.param))
        model = ConditionalLogitClassifier(layout="wide", attributes=["gcost", "wait"])
    return model.fit(X, y), X


def test_a_car_never_waits_unless_it_is_named(travel, other_form):
    (X, y), (model, data) = travel, other_form
    plain = ConditionalLogitClassifier(**KEYS, features=["gcost", "wait"]).fit(X, y)
    is_car = X["mode"] == "car"
    for target, moved in (("wait", ~is_car), (("wait", "car"), is_car)):
        scenario, by_hand = {target: lambda wait: wait + 10}, X.assign(wait=X["wait"] + 10 * moved)
        for function, options in ((predicted_shares, {}), (consumer_surplus, {"price": "gcost"})):
            table = function(model, data, scenario, **options)
            assert_allclose(table[NUMBERS], function(plain, X, by_hand, **options)[NUMBERS], 1e-5)
            assert ("note" in table and "'car'" in table["note"].iloc[0]) == (target == "wait")

    for at in ("average", "means"):
        table = marginal_effects(model, data, ["wait", ("wait", "car")], at=at)
        pairs = [("wait", mode) for mode in ("air", "bus", "train", "car")]
        assert_allclose(table[NUMBERS], marginal_effects(plain, X, pairs, at=at)[NUMBERS], 1e-5)
        assert table["note"].str.contains("'car'").tolist() == [True] * 12 + [False] * 4


@pytest.mark.parametrize("scaled", [False, True])
def test_an_outside_option_without_labels_has_no_price(scaled):
    X, y = make_choices(200, 4, 1, constants=False, shuffle=True, random_state=0)
    shown = X["alternative"] > 0
    X, y = add_outside_option(X.loc[shown, ["case", "x0"]], y[shown], case="case")
    plain = ConditionalLogitClassifier(case="case").fit(X, y)
    model, data = plain, X.set_index("case")
    if scaled:
        model = make_pipeline(StandardScaler(), clone(plain)).set_output(transform="pandas")
        model.fit(data, y)
    inside, proba = X["none"] == 0, plain.predict_proba(X)[:, 1]
    own = (plain.coef_table().loc[("x0", ""), "coef"] * proba * (1 - proba))[inside]
    table = marginal_effects(model, data, "x0")
    assert_allclose(table["estimate"], [own.mean(), -own.mean()], rtol=1e-5)
    assert "'none'" in table["note"].iloc[0]
    moved = (own * X["x0"][inside]).sum()
    expected = [moved / proba[inside].sum(), -moved / (1 - proba[inside]).sum()]
    assert_allclose(elasticities(model, data, "x0")["estimate"], expected, rtol=1e-5)
    labels = np.where(inside, "shop" + X.groupby("case").cumcount().astype(str), "none")
    dearer = predicted_shares(model, data, {"x0": lambda x: x + 1}, alternatives=labels)
    by_hand = plain.predict_proba(X.assign(x0=X["x0"] + inside))[~inside, 1].mean()
    assert dearer.loc["none", "estimate"] == pytest.approx(by_hand)
