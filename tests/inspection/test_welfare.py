import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)

from sklearn_choice import ConditionalLogitClassifier, LogitClassifier
from sklearn_choice.inspection import (
    Scenario,
    consumer_surplus,
    predicted_shares,
    willingness_to_pay,
)
from tests.reference import load_reference

NUMBERS = ["estimate", "std_err"]
CHEAPER = {("gcost", "train"): lambda cost: cost - 10}


def test_willingness_to_pay_matches_r():
    reference, X, y, params = load_reference("travelmode", shuffle=True)
    table = willingness_to_pay(
        ConditionalLogitClassifier(**params).fit(X, y), "wait", price="gcost"
    )
    expected = reference["extras"]["wtp"]
    assert_allclose(table.loc[("wait", ""), NUMBERS], [-expected["value"], expected["se"]], 1e-6)


def test_any_term_can_be_valued(travel_model):
    terms = [("const", "bus"), ("income", "train"), ("wait", "")]
    table = willingness_to_pay(travel_model, terms, price="gcost")
    assert table.index.tolist() == terms
    coef, index = travel_model.coef_table()["coef"], travel_model.coef_table().index
    for term in terms:
        pair = [index.get_loc(term), index.get_loc(("gcost", ""))]
        top, bottom = coef.iloc[pair]
        gradient = np.array([-1 / bottom, top / bottom**2])
        variance = gradient @ travel_model.covariance_[np.ix_(pair, pair)] @ gradient
        assert_allclose(table.loc[term, NUMBERS], [-top / bottom, np.sqrt(variance)])


def test_a_binary_logit_needs_no_label_for_an_interaction(travel):
    X, y = travel
    model = LogitClassifier(formula="gcost + wait + wait:income").fit(X, y)
    gcost, wait, product = model.coef_[0]
    found = willingness_to_pay(model, "wait", price="gcost", X=X)["estimate"]
    assert_allclose(found, -(wait + product * X["income"].mean()) / gcost)


def test_krinsky_robb_gives_the_quantiles_of_a_ratio_of_normals(travel_model):
    options = {"price": "gcost", "method": "krinsky_robb", "random_state": 0, "confidence": 0.8}
    table = willingness_to_pay(travel_model, "wait", n_draws=200_000, **options)
    assert_frame_equal(table, willingness_to_pay(travel_model, "wait", n_draws=200_000, **options))
    pair = [3, 4]
    assert travel_model.coef_table().index[pair].tolist() == [("gcost", ""), ("wait", "")]
    mean = travel_model.coef_table()["coef"].to_numpy()[pair]
    covariance = travel_model.covariance_[np.ix_(pair, pair)]

    def probability_below(value):
        # -wait / cost < value, for either sign of the cost.
        both = np.array([[value, 1], [1, 0]])
        centre, spread = both @ mean, both @ covariance @ both.T
        return sum(stats.multivariate_normal(s * centre, spread).cdf([0, 0]) for s in (1, -1))

    row = table.iloc[0]
    assert row["estimate"] == pytest.approx(-8.73592666)
    assert probability_below(row["ci_lower"]) == pytest.approx(0.1, abs=0.003)
    assert probability_below(row["ci_upper"]) == pytest.approx(0.9, abs=0.003)


def test_pipeline_keeps_the_raw_units(market, market_model):
    X, y = market
    scale = make_column_transformer(
        (StandardScaler(), ["x0"]),
        (make_pipeline(MinMaxScaler(), StandardScaler()), ["x1", "member"]),
        (OneHotEncoder(drop="first", sparse_output=False), ["seat"]),
        remainder="passthrough",
        verbose_feature_names_out=False,
    )
    model = make_pipeline(scale, clone(market_model)).set_output(transform="pandas").fit(X, y)
    terms = [("x1", "b"), ("member", "c"), ("z0", "d")]
    expected = willingness_to_pay(market_model, [*terms, "seat=soft"], price="x0")
    for rows in (None, X.head(20)):
        table = willingness_to_pay(model, [*terms, "seat_soft"], price="x0", X=rows)
        assert_allclose(table, expected, rtol=1e-6)


def test_pipeline_on_arrays_and_wide_attributes(travel, travel_model, wide_market, market):
    X, y = travel
    rows = {"groups": X["traveller"], "alternatives": X["mode"]}
    columns = X[["gcost", "wait", "income"]].assign(gcost=X["gcost"] + 1e9)
    expected = willingness_to_pay(travel_model, "wait", price="gcost")
    for data, names in ((columns, ["wait", "gcost"]), (columns.to_numpy(), ["x1", 0])):
        model = make_pipeline(StandardScaler(), ConditionalLogitClassifier())
        model.fit(data, y, **{f"conditionallogitclassifier__{k}": v for k, v in rows.items()})
        assert_allclose(willingness_to_pay(model, names[0], price=names[1]), expected, rtol=1e-6)
    assert_allclose(
        consumer_surplus(model, data, {("x0", "train"): lambda x: x - 10}, price=0, **rows),
        consumer_surplus(travel_model, X, CHEAPER, price="gcost"),
        rtol=1e-6,
    )

    plain, wide = wide_market
    chosen = market[0][market[1] == 1].set_index("case")["alternative"].sort_index()
    tenths = FunctionTransformer(lambda X: X.assign(**dict(X.filter(like="x0_") / 10)))
    model = make_pipeline(tenths, clone(plain)).fit(wide, chosen)
    table = willingness_to_pay(model, ("x1", "a"), price="x0", X=wide)
    assert_frame_equal(table, willingness_to_pay(plain, ("x1", "a"), price="x0"))


@pytest.mark.parametrize(
    "step", [FunctionTransformer(np.log1p), PolynomialFeatures(include_bias=False)]
)
def test_a_price_that_is_not_linear_is_refused(travel, step):
    X, y = travel[0].set_index(["traveller", "mode"])[["gcost", "wait"]], travel[1]
    logit = ConditionalLogitClassifier(case="traveller", alternative="mode")
    model = make_pipeline(step, logit).set_output(transform="pandas").fit(X, y)
    with pytest.raises(ValueError, match="Pass the data as X="):
        willingness_to_pay(model, "wait", price="gcost")
    with pytest.raises(ValueError, match=r"another utility for each alternative|above zero"):
        consumer_surplus(model, X, CHEAPER, price="gcost")


def test_a_constant_has_no_raw_units_if_a_pipeline_may_move_its_zero(travel, travel_model):
    X, y, term = travel[0].set_index(["traveller", "mode"]), travel[1], ("const", "train")
    model = make_pipeline(StandardScaler(), clone(travel_model)).set_output(transform="pandas")
    with pytest.raises(ValueError, match="constant holds where 'income' is zero"):
        willingness_to_pay(model.fit(X, y), term, price="gcost")
    generic = model[-1].set_params(features=["gcost", "wait"])
    expected = willingness_to_pay(clone(generic).fit(X, y), term, price="gcost")
    assert_frame_equal(willingness_to_pay(model.fit(X, y), term, price="gcost"), expected)


def test_pipeline_that_needs_real_rows(travel, travel_model):
    X, y = travel
    step = FunctionTransformer(lambda X: X.assign(mode=X["mode"].str.upper(), wait=X["wait"] / 60))
    model = make_pipeline(step, clone(travel_model)).fit(X, y)
    with pytest.raises(ValueError, match="Pass the data as X="):
        willingness_to_pay(model, "wait", price="gcost")
    table = willingness_to_pay(model, "wait", price="gcost", X=X)
    assert_frame_equal(table, willingness_to_pay(travel_model, "wait", price="gcost"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"term": "income"}, "one term per alternative"),
        ({"term": "fare"}, "no term 'fare'"),
        ({"term": "wait", "n_draws": 10}, "krinsky_robb' only"),
        ({"term": "wait", "method": "fieller"}, "method must be one of"),
        ({"term": "wait", "by": "size"}, "pass X="),
    ],
)
def test_willingness_to_pay_refusals(travel_model, options, message):
    with pytest.raises(ValueError, match=message):
        willingness_to_pay(travel_model, price="gcost", **options)


def test_surplus_by_brute_force(market, market_model, brute_force):
    (X, y), model = market, market_model
    sign = -np.sign(model.coef_table().loc[("x0", ""), "coef"])
    X = X.assign(x0=sign * X["x0"])
    model = clone(model).fit(X, y)
    results = model._fitted()
    changed = X.assign(x1=X["x1"] + (X["alternative"] == "a"), z0=0).query("alternative != 'd'")

    def log_sum(X):
        sums = np.exp(pd.Series(model.predict_utility(X), X.index)).groupby(X["case"]).sum()
        return np.average(np.log(sums), weights=X.groupby("case")["w"].first())

    def surplus():
        return (log_sum(X) - log_sum(changed)) / results.params[results.parameters.position("x0")]

    scenario = Scenario({("x1", "a"): lambda x: x + 1, "z0": 0}, remove="d")
    table = consumer_surplus(model, X, scenario, price="x0")
    assert table.index.tolist() == ["all"]
    assert_frame_equal(consumer_surplus(model, X, changed, price="x0"), table)
    assert_allclose(table[NUMBERS], brute_force(model, surplus), rtol=1e-6)


def test_a_price_rise_for_everything_costs_exactly_that(travel, travel_model):
    rises = {rise: lambda cost, rise=rise: cost + rise for rise in (1, 7)}
    table = consumer_surplus(
        travel_model, travel[0], price="gcost", over={"gcost": rises}, by="size"
    )
    assert table.index.names == ["size", "gcost"]
    assert_allclose(table["estimate"], -table.index.get_level_values("gcost"))
    assert_allclose(table["std_err"], 0, atol=1e-9)


def test_the_slope_of_surplus_in_a_price_is_the_share(travel, travel_model):
    X = travel[0]
    low, high = ({("gcost", "bus"): lambda x, step=step: x + step} for step in (-0.01, 0.01))
    table = consumer_surplus(travel_model, X, low, baseline=high, price="gcost")
    expected = predicted_shares(travel_model, X).loc[["bus"]]
    assert_allclose(table / 0.02, expected, rtol=1e-6)


def test_a_new_alternative_is_worth_what_its_removal_costs(travel, travel_model):
    X = travel[0]
    swap = Scenario(add={"coach": "bus"}, remove="bus")
    gain = consumer_surplus(travel_model, X, swap, baseline=Scenario(remove="bus"), price="gcost")
    loss = consumer_surplus(travel_model, X, Scenario(remove="bus"), price="gcost")
    assert_allclose(gain[NUMBERS], loss[NUMBERS] * [-1, 1])


def test_surplus_ignores_a_shift(travel, travel_model):
    X = travel[0].assign(gcost=lambda X: X["gcost"] + 10**9, income=lambda X: X["income"] + 1e9)
    table = consumer_surplus(clone(travel_model).fit(X, travel[1]), X, CHEAPER, price="gcost")
    expected = consumer_surplus(travel_model, travel[0], CHEAPER, price="gcost")
    assert_frame_equal(table, expected, rtol=1e-9)


def test_surplus_refusals(travel, travel_model):
    X = travel[0]
    with pytest.raises(ValueError, match="only as a change"):
        consumer_surplus(travel_model, X, price="gcost")
    with pytest.raises(ValueError, match="same cases"):
        consumer_surplus(travel_model, X, X[4:], price="gcost")
    model = clone(travel_model).fit(X.assign(gcost=-X["gcost"]), travel[1])
    with pytest.raises(ValueError, match="'gcost' is above zero"):
        consumer_surplus(model, X, CHEAPER, price="gcost")
