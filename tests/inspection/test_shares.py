import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.datasets import make_choices
from sklearn_choice.inspection import Scenario, elasticities, marginal_effects, predicted_shares
from tests.helpers import dummy_design, long_model, widened

NUMBERS = ["estimate", "std_err"]
SCENARIOS = [
    None,
    {"z0": 0.5, ("x0", "b"): lambda x: 2 * x + 1, ("seat", "a"): "soft", "member": True},
    Scenario({"x1": lambda x: x / 2}, remove="b"),
    Scenario({("x0", "e"): lambda x: x - 1, ("x0", "c"): 0}, add={"e": "c", "f": "a"}, remove="a"),
]


def test_a_logit_with_constants_reproduces_the_sample_shares(travel, travel_model):
    X, y = travel
    table = predicted_shares(travel_model, X)
    assert table.index.name == "alternative"
    assert list(table) == ["estimate", "std_err", "ci_lower", "ci_upper"]
    assert_allclose(table["estimate"], y.groupby(X["mode"]).mean())


def test_changes_and_differences_by_brute_force(market, market_model, brute_force, shares_of):
    X, model = market[0], market_model
    before = X.copy()
    changed = X.assign(
        z0=0.5,
        member=True,
        x0=X["x0"].mask(X["alternative"] == "b", 2 * X["x0"] + 1),
        seat=X["seat"].mask(X["alternative"] == "a", "soft"),
    )
    table = predicted_shares(model, X, SCENARIOS[1])
    assert_frame_equal(X, before)
    assert_allclose(table[NUMBERS], brute_force(model, lambda: shares_of(model, changed)), 1e-6)
    assert_frame_equal(predicted_shares(model, X, changed), table)
    assert_frame_equal(
        predicted_shares(model, X, dict(changed[["z0", "member", "x0", "seat"]])), table
    )
    expected = brute_force(model, lambda: shares_of(model, changed) - shares_of(model, X))
    assert_allclose(predicted_shares(model, X, changed, baseline=X)[NUMBERS], expected, 1e-6)


def test_removing_an_alternative(market, market_model):
    X = market[0]
    without = X[X["alternative"] != "b"]
    table = predicted_shares(market_model, X, Scenario(remove="b"))
    assert_frame_equal(table, predicted_shares(market_model, without))
    change = predicted_shares(market_model, X, Scenario(remove=["b"]), baseline={})
    today = predicted_shares(market_model, X)
    assert_allclose(change.loc["b", NUMBERS], today.loc["b", NUMBERS] * [-1, 1])
    assert change["estimate"].sum() == pytest.approx(0, abs=1e-14)


def test_adding_an_alternative_by_brute_force(market, market_model, brute_force):
    X, model = market[0], market_model
    copy = X.assign(x1=X["x1"] - 1)

    def shares():
        new = copy.assign(utility=model.predict_utility(copy)).query("alternative == 'c'")
        rows = pd.concat([X.assign(utility=model.predict_utility(X)), new.assign(alternative="e")])
        odds = np.exp(rows["utility"])
        weighted = rows["w"] * odds / odds.groupby(rows["case"]).transform("sum")
        return weighted.groupby(rows["alternative"]).sum() / weighted.sum()

    table = predicted_shares(model, X, Scenario({("x1", "e"): lambda x: x - 1}, add={"e": "c"}))
    assert table.index.tolist() == list("abcde")
    assert_allclose(table[NUMBERS], brute_force(model, shares), rtol=1e-6)


@pytest.mark.parametrize("n_offered", [3, 12])
def test_a_copy_keeps_the_offset_and_terms_of_few_of_many_alternatives(n_offered):
    X, y = make_choices(600, 12, 2, n_case_features=1, shuffle=True, random_state=0)
    place = pd.Series(np.random.default_rng(0).random(len(X)) - np.asarray(y), X.index)
    kept = place.groupby(X["case"]).rank() <= n_offered
    X, y = X[kept], y[kept]
    model = ConditionalLogitClassifier(case="case", alternative="alternative", offset="x1")
    swap = Scenario({("x1", 99): lambda x: x + 1}, add={99: 5}, remove=5)
    expected = predicted_shares(model.fit(X, y), X, {("x1", 5): lambda x: x + 1})
    assert_frame_equal(predicted_shares(model, X, swap).rename({99: 5}).sort_index(), expected)


def test_a_copy_starts_from_the_values_in_x(travel, travel_model):
    scenario = Scenario({("gcost", "bus"): 1e4}, add={"coach": "bus"})
    table = predicted_shares(travel_model, travel[0], scenario).drop("bus")
    expected = predicted_shares(travel_model, travel[0]).rename({"bus": "coach"})
    assert_frame_equal(table, expected, check_like=True)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_wide_equals_long(market, market_model, wide_market, scenario):
    expected = predicted_shares(market_model, market[0], scenario, by="member")
    assert_frame_equal(predicted_shares(*wide_market, scenario, by="member"), expected, rtol=1e-6)


def test_offering_an_alternative_everywhere(wide_market):
    model, X = wide_market
    changes = {"offered": 1, "x0": 0, "x1": 0, "seat": "bed"}
    filled = X.assign(**{f"{stem}_{j}": value for stem, value in changes.items() for j in "abcd"})
    expected = np.average(model.predict_proba(filled), axis=0, weights=X["w"])
    assert_allclose(predicted_shares(model, X, changes)["estimate"], expected)


def test_grid_and_subgroups(travel, travel_model):
    X = travel[0].assign(party=lambda X: np.where(X["size"] > 1, "several", "alone"))
    over = {"income": [50, 10], ("gcost", "air"): {"same": lambda x: x, "+5%": lambda x: x * 1.05}}
    wait = X["wait"].to_numpy()[::-1] * (X["mode"] != "car")
    table = predicted_shares(travel_model, X, {"wait": wait}, over=over, by="party", baseline=X)
    assert table.index.names == ["party", "income", "gcost (air)", "alternative"]
    assert table.index[0] == ("alone", 50, "same", "air")
    several = X["party"] == "several"
    cost = X["gcost"] * np.where(X["mode"] == "air", 1.05, 1)
    changed = X.assign(income=10, gcost=cost, wait=wait)[several]
    expected = predicted_shares(travel_model, changed, baseline=X[several])
    assert_frame_equal(table.loc["several", 10, "+5%"].drop(columns="note"), expected)
    two = predicted_shares(travel_model, X, by=["party", "size"])
    assert_frame_equal(two.loc["several", 2], predicted_shares(travel_model, X[X["size"] == 2]))


def test_pipeline_with_shifted_columns(travel, travel_model):
    X, y = travel
    scenario = Scenario({("gcost", "jet"): lambda cost: cost + 30.5}, add={"jet": "air"})
    expected = predicted_shares(travel_model, X, scenario)
    shifted = X.assign(gcost=X["gcost"] + 10**9).set_index(["traveller", "mode"])
    piped = make_pipeline(StandardScaler(), clone(travel_model)).set_output(transform="pandas")
    for model in (clone(travel_model), piped):
        table = predicted_shares(model.fit(shifted, y), shifted, scenario)
        assert_frame_equal(table, expected, rtol=1e-7)


def test_a_column_that_the_pipeline_drops_is_refused(travel):
    X, y = travel[0].set_index(["traveller", "mode"]), travel[1]
    X = X.assign(seat=np.resize(["hard", "soft", "soft"], len(X)))
    bins = KBinsDiscretizer(3, encode="ordinal", strategy="uniform")
    steps = make_column_transformer((StandardScaler(), ["gcost"]), (bins, ["income"]))
    logit = ConditionalLogitClassifier(case="traveller", alternative="mode")
    model = make_pipeline(steps, logit).set_output(transform="pandas").fit(X, y)
    for options in ({"scenario": {("wait", "air"): 0}}, {"over": {"seat": ["hard", "soft"]}}):
        with pytest.raises(ValueError, match="does not use"):
            predicted_shares(model, X, **options)
    for feature, levels in (("wait", None), ("wait", [0, 10]), ("seat", None)):
        with pytest.raises(ValueError, match=f"does not use '{feature}'"):
            marginal_effects(model, X, feature, levels=levels)
    # A change within a bin truly has no effect, even for a single case.
    one = X.iloc[:4]
    table = predicted_shares(model, one, {"income": lambda x: x + 0.01}, baseline=one)
    assert (table["estimate"] == 0).all()


def test_small_integers_do_not_overflow_or_truncate(travel, travel_model):
    X, scenario = travel[0], {"income": lambda income: income * 10, ("wait", "air"): 0.5}
    table = predicted_shares(travel_model, X.astype({"income": "int8", "wait": "int8"}), scenario)
    assert_frame_equal(table, predicted_shares(travel_model, X.astype({"wait": float}), scenario))


def test_intervals_stay_within_the_possible(travel, travel_model):
    table = predicted_shares(travel_model, travel[0], {"income": 300})
    assert (table["estimate"] < 1.96 * table["std_err"]).any()
    assert table[["ci_lower", "ci_upper"]].stack().between(0, 1).all()


def test_unlabelled_model_needs_labels_for_shares(travel):
    X, y = travel
    model = ConditionalLogitClassifier(case="traveller", features=["gcost", "wait"]).fit(X, y)
    with pytest.raises(ValueError, match=r"needs labelled alternatives.*alternatives="):
        predicted_shares(model, X)
    expected = pd.Series(model.predict_proba(X)[:, 1]).groupby(X["mode"]).mean()
    assert_allclose(predicted_shares(model, X, alternatives=X["mode"])["estimate"], expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"scenario": {"fare": 1}}, ValueError, "no column or index level 'fare'"),
        ({"scenario": {("gcost", "tram"): 1}}, ValueError, "no alternative 'tram'"),
        ({"scenario": {("income", "air"): 1}}, ValueError, "describes the whole case"),
        ({"scenario": {"gcost": [1, 2]}}, ValueError, "inconsistent numbers"),
        ({"scenario": {"gcost": lambda x: x[:3]}}, ValueError, "one value for each"),
        ({"scenario": {"gcost": np.nan}}, ValueError, "missing"),
        ({"scenario": {"travel": 0}}, ValueError, "does not use 'travel'"),
        ({"scenario": "gcost"}, TypeError, "A scenario is a dict"),
        ({"scenario": Scenario(remove="tram")}, ValueError, "no alternative 'tram'"),
        ({"scenario": Scenario(remove=["air", "bus", "car", "train"])}, ValueError, "leaves some"),
        ({"scenario": Scenario(add={"air": "bus"})}, ValueError, "needs a new label"),
        ({"scenario": Scenario(add={"jet": "plane"})}, ValueError, "no alternative 'plane'"),
        ({"scenario": {"wait": 1}, "over": {"wait": [1]}}, ValueError, "in both"),
        ({"over": {"wait": 1}}, TypeError, "over= must map"),
        ({"by": np.full(840, np.nan)}, ValueError, "by= has missing values"),
    ],
)
def test_refusals(travel, travel_model, options, error, message):
    with pytest.raises(error, match=message):
        predicted_shares(travel_model, travel[0], **options)


def test_other_classifiers_are_refused(travel):
    X, y = travel[0][["gcost"]], travel[1]
    with pytest.raises(TypeError, match="predicted_shares needs a model from sklearn_choice"):
        predicted_shares(LogisticRegression().fit(X, y), X)


def test_a_scenario_may_not_spoil_valid_rows(uneven):
    X, y = widened(*uneven)
    model = ConditionalLogitClassifier(
        layout="wide", attributes=["x0", "x1"], availability="av", on_invalid="drop_case"
    ).fit(X, y)
    for scenario in ({("av", 1): 1}, X.assign(av_1=1), {("x0", 1): X["x0_2"]}):
        with pytest.raises(ValueError, match=r"scenario leaves cases with missing.*'x0_1'"):
            predicted_shares(model, X, scenario, baseline=X)
    centred = predicted_shares(model, X, {("x0", 1): lambda x: x - x.mean()})
    assert_frame_equal(
        centred, predicted_shares(model, X.assign(x0_1=X["x0_1"] - X["x0_1"].mean()))
    )


@pytest.mark.parametrize("n_cases", [400, 1000])
def test_many_constants_give_the_errors_of_the_dense_formula(n_cases):
    # Few cases leave each label few rivals, so that the gradients are very sparse too.
    X, y = make_choices(n_cases, 3, 2, min_alternatives=2, random_state=0)
    shift = X["case"] + X["alternative"] * (1 + X["case"] // 210)
    X = X.assign(alternative=shift % 210)
    # Repeating each case with each choice keeps every constant finite.
    again = pd.concat(
        X.assign(case=X["case"] + (slot + 1) * n_cases, y=X.groupby("case").cumcount() == slot)
        for slot in range(3)
    )
    X = pd.concat([X.assign(y=y == 1), again[again.groupby("case")["y"].transform("any")]])
    X = X.sample(frac=1, random_state=0, ignore_index=True)
    y = X.pop("y")
    model = long_model().fit(X, y)
    columns, proba = dummy_design(model, X), model.predict_proba(X)[:, 1:]
    means = pd.DataFrame(columns * proba).groupby(X["case"]).transform("sum")
    gradient = ((columns - means) * proba).groupby(X["alternative"]).sum() / X["case"].nunique()
    variance = (gradient @ np.asarray(model.covariance_) * gradient).sum(axis=1)
    assert_allclose(predicted_shares(model, X)["std_err"], np.sqrt(variance), rtol=1e-8)

    effects = marginal_effects(model, X, ("x0", 5)).droplevel([0, 1])
    moved = predicted_shares(model, X, {("x0", 5): lambda x: x + 1e-6}, baseline=X)
    assert_allclose(effects[NUMBERS], moved[NUMBERS] / 1e-6, rtol=1e-4, atol=1e-9)
    assert elasticities(model, X, ("x0", 5))["std_err"].notna().all()
