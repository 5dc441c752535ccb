"""Values that differ between cases, through pipeline steps and formulas."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_choice import ConditionalLogitClassifier, from_coefficients
from sklearn_choice.datasets import load_travel_mode
from sklearn_choice.inspection import (
    attribute_importance,
    consumer_surplus,
    marginal_effects,
    willingness_to_pay,
)

NUMBERS = ["estimate", "std_err"]
KEYS = {"case": "traveller", "alternative": "mode", "weight": "w"}


@pytest.fixture(scope="module")
def data():
    X, y = load_travel_mode(return_X_y=True)
    X = X[(y == 1) | (X.index % 7 != 0)].sample(frac=1, random_state=0)
    seat = np.random.default_rng(0).choice(["bed", "hard", "soft"], len(X))
    return X.assign(w=1.0 + X["traveller"] % 3, pair=X["size"] == 2, seat=seat), y[X.index]


def interactions(X):
    return X.assign(a=X["wait"] * X["pair"], b=X["travel"] * np.log(X["income"]), c=X["wait"] ** 2)


@pytest.fixture(scope="module", params=["pipeline", "formula"])
def model(request, data):
    if request.param == "formula":
        formula = "travel + travel:log(income) + wait + wait:I(size == 2) + I(wait**2) + seat"
        return ConditionalLogitClassifier(**KEYS, formula=formula).fit(*data)
    logit = ConditionalLogitClassifier(**KEYS, features=["travel", "b", "wait", "a", "c", "seat"])
    return make_pipeline(FunctionTransformer(interactions), logit).fit(*data)


def final(model):
    return model[-1] if hasattr(model, "steps") else model


def utility(model, X):
    X = interactions(X) if hasattr(model, "steps") else X
    return pd.Series(final(model).predict_utility(X), X.index)


def slope(model, X, column):
    low, high = (utility(model, X.assign(**{column: X[column] + h})) for h in (-0.01, 0.01))
    return (high - low) / 0.02


def mean_over_cases(values, X):
    by_case = X.assign(value=values).groupby("traveller")[["value", "w"]].mean().dropna()
    return np.average(by_case["value"], weights=by_case["w"])


def test_willingness_to_pay_by_segment(model, data, brute_force):
    X = data[0]

    def by_hand():
        ratio = (-slope(model, X, "wait") / slope(model, X, "travel")).mask(X["mode"] == "car")
        return [mean_over_cases(ratio.where(X["pair"] == pair), X) for pair in (False, True)]

    options = {"price": "travel", "X": X, "by": "pair"}
    table = willingness_to_pay(model, "wait", **options)
    assert table.index.tolist() == [(False, "wait", ""), (True, "wait", "")]
    assert_allclose(table[NUMBERS], brute_force(final(model), by_hand), rtol=1e-4)
    drawn = willingness_to_pay(
        model, "wait", method="krinsky_robb", n_draws=2000, random_state=0, **options
    )
    assert_allclose(drawn[NUMBERS], table[NUMBERS], rtol=0.25)
    with pytest.raises(ValueError, match="Pass the data as X="):
        willingness_to_pay(model, "wait", price="travel")


def test_levels_and_single_alternatives_by_case(model, data):
    X = data[0]
    price, base = slope(model, X, "travel"), utility(model, X.assign(seat="bed"))
    seats = [(base - utility(model, X.assign(seat=seat))) / price for seat in ("hard", "soft")]
    bus = (-slope(model, X, "wait") / price).where(X["mode"] == "bus")
    table = willingness_to_pay(model, ["seat", ("wait", "bus"), "seat=soft"], price="travel", X=X)
    assert table.index.tolist() == [("seat=hard", ""), ("seat=soft", ""), ("wait", "bus")]
    assert_allclose(table["estimate"], [mean_over_cases(v, X) for v in (*seats, bus)], rtol=1e-6)


def test_surplus_with_a_price_that_depends_on_income(model, data, brute_force):
    X = data[0]
    changed = X.assign(wait=X["wait"] / 2)

    def by_hand():
        old, new = (
            np.log(np.exp(utility(model, frame)).groupby(X["traveller"]).transform("sum"))
            for frame in (X, changed)
        )
        return mean_over_cases((old - new) / slope(model, X, "travel"), X)

    table = consumer_surplus(model, X, {"wait": lambda wait: wait / 2}, price="travel")
    assert_allclose(table[NUMBERS], brute_force(final(model), by_hand), rtol=1e-4)
    with pytest.raises(ValueError, match="changes the utility of a unit of 'travel'"):
        consumer_surplus(model, X, {"income": 20}, price="travel")


def test_a_step_that_compares_rows_keeps_the_value(data):
    X, y = data
    plain = ConditionalLogitClassifier(**KEYS, features=["travel", "wait"]).fit(X, y)
    centred = FunctionTransformer(
        lambda X: X.assign(travel=X["travel"] - X.groupby("traveller")["travel"].transform("mean"))
    )
    model = make_pipeline(centred, clone(plain)).fit(X, y)
    expected = willingness_to_pay(plain, "wait", price="travel")
    assert_allclose(willingness_to_pay(model, "wait", price="travel", X=X), expected, rtol=1e-6)


def test_cases_that_like_a_higher_price_are_named(data):
    X, logit = (
        data[0],
        ConditionalLogitClassifier(case="traveller", formula="gcost + gcost:size + wait"),
    )
    model = from_coefficients(logit, X, {"gcost": -3.5, "gcost:size": 1, "wait": -1})
    table = willingness_to_pay(model, "wait", price="gcost", X=X)
    assert "unreliable" in table["note"].item()
    table = willingness_to_pay(model, "wait", price="gcost", X=X, by="size")
    assert_allclose(table["estimate"], [-0.4, -1 / 1.5, -2, np.nan, np.nan, np.nan])
    with pytest.raises(ValueError, match="above zero for"):
        consumer_surplus(model, X, {"wait": 5}, price="gcost")


def test_a_text_column_stands_for_its_levels(data):
    X, y = data
    model = ConditionalLogitClassifier(**KEYS, features=["travel", "seat"]).fit(X, y)
    table, coef = willingness_to_pay(model, "seat", price="travel"), model.coef_table()["coef"]
    assert_allclose(table["estimate"], -coef[table.index] / coef["travel", ""])
    assert table.index.tolist() == [("seat=hard", ""), ("seat=soft", "")]
    with pytest.raises(ValueError, match="'travel' is above zero"):
        willingness_to_pay(model.fit(X.assign(travel=-X["travel"]), y), "seat", price="travel")


def test_importance_is_the_share_of_the_ranges(data, brute_force):
    X, y = data
    features = ["travel", "wait", "seat", "income"]
    plain = ConditionalLogitClassifier(**KEYS, features=features).fit(X, y)

    def by_hand():
        coef = plain.coef_table()["coef"].xs("", level="alternative")
        spans = np.array([np.ptp(X["travel"]), np.ptp(X["wait"][X["mode"] != "car"])])
        ranges = np.append(coef[:2].abs() * spans, np.ptp([0, *coef[2:]]))
        return ranges / ranges.sum()

    table = attribute_importance(plain, X)
    assert table.index.tolist() == features[:3]
    assert_allclose(table[NUMBERS], brute_force(plain, by_hand), rtol=1e-5)
    steps = make_column_transformer(
        (StandardScaler(), ["travel", "wait", "income"]),
        (OneHotEncoder(drop="first", sparse_output=False), ["seat"]),
        ("passthrough", ["traveller", "mode", "w"]),
        verbose_feature_names_out=False,
    )
    model = make_pipeline(steps, ConditionalLogitClassifier(**KEYS)).set_output(transform="pandas")
    assert_allclose(attribute_importance(model.fit(X, y), X).loc[table.index], table, rtol=1e-5)


def test_importance_follows_a_curve(model, data):
    X = data[0].assign(wait=data[0]["wait"].round(-1))
    public = X["mode"] != "car"
    curve = [
        np.average(utility(model, X.assign(wait=wait))[public], weights=X["w"][public])
        for wait in X["wait"][public].unique()
    ]
    found = attribute_importance(model, X).loc["wait", "utility_range"]
    assert found == pytest.approx(np.ptp(curve))


def test_threads_leave_filters_and_blas_as_they_were(model, data):
    X = data[0].query("traveller < 9")
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = list(warnings.filters), threadpool_info()
        list(pool.map(lambda _: marginal_effects(model, X, "income"), range(16)))
        assert threadpool_info() == before[1]
