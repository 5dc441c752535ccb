"""A formula gives the model that hand-made columns give."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from sklearn_choice import (
    ConditionalLogitClassifier,
    FixedEffectsLogit,
    LatentClassLogitClassifier,
    LogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
    OmittedTermWarning,
    add_outside_option,
    load,
    save,
)
from sklearn_choice.datasets import load_election, make_choices
from sklearn_choice.inference import likelihood_ratio_test
from sklearn_choice.inspection import (
    marginal_effects,
    predicted_shares,
    simulate_choices,
    willingness_to_pay,
)
from sklearn_choice.metrics import log_likelihood_scorer
from sklearn_choice.model_selection import CaseKFold
from tests.helpers import assert_same_fit, long_model, travel_model
from tests.reference import assert_matches_terms, load_reference


@pytest.fixture
def shop():
    """Shuffled, uneven sets, with a number and a text for the alternatives and for the case."""
    X, y = make_choices(400, 4, 2, min_alternatives=2, shuffle=True, random_state=0)
    rng = np.random.default_rng(0)
    X = X.assign(
        cost=np.exp(X["x0"] / 2),
        time=X["x1"],
        seat=rng.choice(list("abc"), len(X)),
        income=rng.uniform(10, 90, 400)[X["case"]],
        town=rng.choice(list("uv"), 400)[X["case"]],
    )
    return X.drop(columns=["x0", "x1"]), y


def pivoted(X, y):
    stems = ["cost", "time", "seat"]
    parts = [
        X.assign(av=1).pivot(index="case", columns="alternative", values=s) for s in [*stems, "av"]
    ]
    parts[-1] = parts[-1].fillna(0)
    wide = pd.concat(
        [p.add_prefix(f"{s}_") for p, s in zip(parts, [*stems, "av"], strict=True)], axis=1
    )
    chosen = X[np.asarray(y) == 1].set_index("case").sort_index()
    return wide.join(chosen[["income", "town"]]), chosen["alternative"]


def test_reference():
    expected, X, y, _ = load_reference("modecanada_formula", shuffle=True)
    keys = {"case": "case", "alternative": "alt", "base_alternative": "car"}
    for cov_type, error in (("hessian", "se"), ("robust", "se_robust")):
        model = ConditionalLogitClassifier(
            **keys, formula=expected["spec"]["formula"], cov_type=cov_type
        ).fit(X, y)
        assert_matches_terms(model, expected["terms"], error)
    assert model.log_likelihood_ == pytest.approx(expected["loglik"], rel=1e-8)


@pytest.mark.parametrize(
    ("name", "constraint"),
    [
        ("tied", {"tied": [["I(ivt)", "ovt"], [("income", "train"), ("income", "bus")]]}),
        ("fixed", {"fixed": {"I(cost/100)": -4}}),
    ],
)
def test_reference_with_constraints(name, constraint):
    expected, X, y, _ = load_reference(f"modecanada_{name}", shuffle=True)
    formula = "I(cost/100) + I(ivt) + ovt + freq | income"
    model = ConditionalLogitClassifier(
        case="case", alternative="alt", base_alternative="car", formula=formula, **constraint
    ).fit(X, y)
    table = model.coef_table().rename({"I(ivt)": "ivt", "I(cost/100)": "cost"})
    table.loc["cost", ["coef", "std_err"]] = table.loc["cost", ["coef", "std_err"]].to_numpy() / 100
    for term in expected["terms"]:
        for row in product(term["feature"].split("+"), (term["alternative"] or "").split("+")):
            assert_allclose(table.loc[row, ["coef", "std_err"]], [term["coef"], term["se"]], 1e-6)


def by_hand(X):
    cases = X.groupby("case")["income"].first()
    seat = {level: X["seat"] == level for level in "abc"}
    return {
        "cost": X["cost"],
        "time": X["time"],
        "income": X["income"],
        "cost:log(income)": X["cost"] * np.log(X["income"]),
        "I(cost/income)": X["cost"] / X["income"],
        "I(time**2)": X["time"] ** 2,
        "cost:time": X["cost"] * X["time"],
        "log(income)": np.log(X["income"]),
        "sqrt(cost)": np.sqrt(X["cost"]),
        "scale(income)": (X["income"] - cases.mean()) / cases.std(),
        "time:center(cost)": X["time"] * (X["cost"] - X["cost"].mean()),
        "town=v": X["town"] == "v",
        "town=u": X["town"] == "u",
        "cost:town=v": X["cost"] * (X["town"] == "v"),
        "I(0 < time < 1 and seat in ['a', 'b'])": X["time"].between(0, 1) & ~seat["c"],
        "maximum(cost - 1, 0):I(town != 'u')": (X["cost"] - 1).clip(0) * (X["town"] != "u"),
        "C(clip(floor(time), -1, 1))=0": X["time"].between(0, 1),
        "C(clip(floor(time), -1, 1))=1": X["time"] >= 1,
        **{f"seat={v}": seat[v] for v in "abc"},
        **{f"cost:seat={v}": X["cost"] * seat[v] for v in "abc"},
        **{f"seat={v}:income": X["income"] * seat[v] for v in "abc"},
        **{f"C(seat, contr.sum)={v}": 1.0 * seat[v] - seat["c"] for v in "ab"},
        **{f"C(seat, contr.treatment('b'))={v}": seat[v] for v in "ac"},
        "C(seat, contr.helmert)=b": 1.0 * seat["b"] - seat["a"],
        "C(seat, contr.helmert)=c": 3.0 * seat["c"] - 1,
    }


FORMULAS = {
    "cost + cost:log(income) + log(income)": "cost;cost:log(income);log(income)",
    "I(cost/income) + I(time**2) | scale(income)": "I(cost/income);I(time**2);scale(income)",
    "cost*time + seat + town": "cost;time;cost:time;seat=b;seat=c;town=v",
    "cost + cost:seat + cost:town": "cost;cost:seat=b;cost:seat=c;cost:town=v",
    "cost:seat": "cost:seat=a;cost:seat=b;cost:seat=c",
    "seat:income + time:center(cost)": "seat=b:income;seat=c:income;time:center(cost)",
    "C(seat, contr.sum)": "C(seat, contr.sum)=a;C(seat, contr.sum)=b",
    "C(seat, contr.helmert)": "C(seat, contr.helmert)=b;C(seat, contr.helmert)=c",
    "C(seat, contr.treatment('b'))": "C(seat, contr.treatment('b'))=a;"
    "C(seat, contr.treatment('b'))=c",
    "C(clip(floor(time), -1, 1))": "C(clip(floor(time), -1, 1))=0;C(clip(floor(time), -1, 1))=1",
    "I(0 < time < 1 and seat in ['a', 'b'])": "I(0 < time < 1 and seat in ['a', 'b'])",
    "maximum(cost - 1, 0):I(town != 'u')": "maximum(cost - 1, 0):I(town != 'u')",
    "time | income | sqrt(cost)": "time;income;sqrt(cost)",
    "0 | income": "income",
    "time | 1 | sqrt(cost)": "time;sqrt(cost)",
    "time | 0": "time",
    "time - 1": "time",
    "time | 0 + town": "time;town=u;town=v",
}


@pytest.mark.parametrize("formula", FORMULAS)
def test_equals_hand_made_columns_in_both_layouts(shop, formula):
    X, y = shop
    names = FORMULAS[formula].split(";")
    columns = X[["case", "alternative"]].assign(**{n: 1.0 * by_hand(X)[n] for n in names})
    expected = long_model(
        fit_intercept="| 0" not in formula and not formula.endswith("- 1"),
        alternative_specific=["sqrt(cost)"] if "sqrt" in formula else None,
    ).fit(columns, y)
    model = long_model(formula=formula).fit(X, y)
    assert model.coef_table().index.tolist() == expected.coef_table().index.tolist()
    assert_same_fit(model, expected, rtol=1e-6)
    few = X["case"] < 2
    assert_allclose(
        model.predict_utility(X[few]), expected.predict_utility(columns[few]), atol=1e-6
    )
    wide = ConditionalLogitClassifier(layout="wide", availability="av", formula=formula)
    assert_same_fit(wide.fit(*pivoted(X, y)), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "term", ["poly(cost, 3)", "bs(cost, df=5)", "bs(cost, knots=[1], degree=1)", "cr(cost, df=4)"]
)
def test_bases_are_formulaic_s_and_go_on_beyond_the_data(shop, term):
    X, y = shop
    model = long_model(formula=term).fit(X, y)
    basis = model_matrix(f"0 + {term}", X).iloc[:, int(term.startswith("cr")) :]
    expected = long_model().fit(X[["case", "alternative"]].join(basis), y)
    assert_allclose(model.coef_, expected.coef_, rtol=1e-6)
    assert_allclose(model.log_likelihood_, expected.log_likelihood_, rtol=1e-10)
    top, low = X["cost"].max(), X["cost"].min()
    far = pd.DataFrame({"case": range(4), "alternative": X["alternative"].min()})
    for cost in ([top - 1e-7, top, top + 5, top + 10], [low + 1e-7, low, low - 5, low - 10]):
        slopes = np.diff(model.predict_utility(far.assign(cost=cost))) / np.diff(cost)
        assert term.startswith("poly") or np.allclose(slopes, slopes[0], rtol=1e-4)


def test_what_is_learned_ignores_layout_order_and_absent_rows(shop):
    X, y = shop
    formula = "bs(cost, df=4) + scale(time) | poly(income, 2)"
    times = X["case"] % 3
    rows = np.repeat(np.arange(len(X)), times)
    repeated = X.iloc[rows].assign(copy=pd.Series(rows).groupby(rows).cumcount().to_numpy())
    expected = long_model(case=["case", "copy"], formula=formula).fit(repeated, np.asarray(y)[rows])
    absent = X.drop_duplicates("case").assign(alternative=9, cost=1e6, time=np.nan, av=0)
    padded = pd.concat([absent, X.assign(av=1)]).assign(n=lambda frame: frame["case"] % 3)
    options = {"formula": formula, "availability": "av", "weight": "n", "weight_type": "frequency"}
    model = long_model(**options).fit(padded, np.append(np.zeros(len(absent), int), y))
    assert_same_fit(model, expected, rtol=1e-6)
    wide, chosen = pivoted(X, y)
    model = ConditionalLogitClassifier(layout="wide", **options)
    assert_same_fit(model.fit(wide.assign(n=wide.index % 3), chosen), expected, rtol=1e-6)


def test_attributes_that_do_not_apply(travel):
    X, y = travel
    car, formula = X["mode"] == "car", "log(wait) + I(gcost/wait) + I(log(wait) + travel):income"
    log = np.log(X["wait"].mask(car, 1))
    columns = X[["traveller", "mode"]].assign(
        a=log, b=(X["gcost"] / X["wait"]).mask(car, 0), c=(log + X["travel"]) * X["income"]
    )
    expected = travel_model().fit(columns, y)
    blank = X.assign(wait=X["wait"].mask(car))
    model = travel_model(formula=formula).fit(blank, y)
    assert_allclose(model.predict_proba(blank), expected.predict_proba(columns), atol=1e-8)
    wide = X.pivot(index="traveller", columns="mode", values=["gcost", "wait", "travel"])
    wide.columns = [f"{stem}_{mode}" for stem, mode in wide.columns]
    wide = wide.drop(columns="wait_car").assign(income=X["income"].to_numpy()[::4])
    model = ConditionalLogitClassifier(layout="wide", formula=formula)
    assert_allclose(model.fit(wide, X["mode"][y == 1]).coef_, expected.coef_, rtol=1e-6)


def test_outside_option_without_labels(shop):
    X, y = shop
    y = y * (X["case"] % 4 > 0)
    X, y = add_outside_option(X[["case", "cost", "seat"]], y, case="case")
    model = ConditionalLogitClassifier(case="case", formula="log(cost) + C(seat, contr.sum)")
    columns = X.drop(columns="seat").assign(
        cost=np.log(X["cost"].mask(X["cost"] == 0, 1)),
        **{v: 1.0 * (X["seat"] == v) - (X["seat"] == "c") for v in "ab"},
    )
    expected = ConditionalLogitClassifier(case="case").fit(columns, y)
    assert_allclose(model.fit(X, y).predict_proba(X), expected.predict_proba(columns), atol=1e-8)


def test_outside_option_with_a_label_of_its_own(travel):
    X, y = travel
    keys = {"case": "traveller", "alternative": "mode"}
    X, y = add_outside_option(X, y * (X["traveller"] % 4 > 0), **keys, label="home")
    expected = travel_model(features=["gcost", "wait"])
    expected.fit(X.assign(gcost=np.log(X["gcost"].clip(lower=1))), y)
    assert_allclose(travel_model(formula="log(gcost) + wait").fit(X, y).coef_, expected.coef_)


def test_a_stem_leaves_a_longer_one_alone(travel):
    X, y = travel
    wide = X.pivot(index="traveller", columns="mode", values=["travel", "wait"])
    wide.columns = [f"{'time' if s == 'travel' else 'time_wait'}_{mode}" for s, mode in wide]
    for formula, same in {"time - 1": "travel - 1", "time + time_wait": "travel + wait"}.items():
        model = ConditionalLogitClassifier(layout="wide", formula=formula)
        expected = travel_model(formula=same).fit(X, y)
        assert_allclose(model.fit(wide, X["mode"][y == 1]).coef_, expected.coef_, rtol=1e-6)


def test_names_and_columns_of_every_kind(travel):
    X, y = travel
    X = X.rename(columns={"gcost": "cost, €", "wait": "class"}).assign(
        day=np.where(X["traveller"] % 2, "01/03/2026", "02/03/2026")
    )
    model = travel_model(
        formula="`cost, €` + log(`cost, €`):C(day) + I(`class`)"
        " + income:I(mode == 'air') + C(size > 2)",
        case_specific={"C(size > 2)": ["car"]},
    ).fit(X.set_index(["traveller", "mode", "income"]), y)
    assert model.coef_table().index[3:].tolist() == [
        ("cost, €", ""),
        ("log(`cost, €`):C(day)=01/03/2026", ""),
        ("log(`cost, €`):C(day)=02/03/2026", ""),
        ("I(`class`)", ""),
        ("income:I(mode == 'air')", ""),
        ("C(size > 2)=1", "car"),
    ]
    voters, vote = load_election(return_X_y=True)
    array = voters[["age", "income"]].to_numpy(dtype=float)
    expected = LogitClassifier().fit(np.column_stack([array[:, 0] ** 2, array[:, 1]]), vote)
    model = LogitClassifier(formula="I(x0**2) + x1").fit(array, vote)
    assert_allclose(model.coef_table(), expected.coef_table())


def test_a_trait_in_the_generic_part_is_omitted(shop):
    with pytest.warns(OmittedTermWarning, match=r"log\(income\)"):
        long_model(formula="cost + log(income) | town").fit(*shop)


@pytest.mark.parametrize(
    ("family", "params"),
    [
        (NestedLogitClassifier, {"alternative": "mode", "nests": {"public": ["bus", "train"]}}),
        (MixedLogitClassifier, {"alternative": "mode", "random": ["log(travel)"], "n_draws": 20}),
        (LatentClassLogitClassifier, {"alternative": "mode", "n_init": 1, "fit_intercept": False}),
        (FixedEffectsLogit, {}),
    ],
)
def test_every_family(travel, family, params):
    X, y = travel
    columns = {"log(travel)": np.log(X["travel"]), "wait:size": X["wait"] * X["size"]}
    params = params | {"case": "traveller", "bounds": {"wait:size": (None, 0.5)}}
    model = family(formula="log(travel) + wait:size", **params).fit(X, y)
    expected = family(features=list(columns), **params).fit(X.assign(**columns), y)
    assert_same_fit(model, expected, rtol=1e-4)


def test_grid_over_formulas_and_saving(shop, tmp_path):
    X, y = shop
    grid = {"formula": ["time", "time + bs(log(cost), df=4) + C(seat, contr.sum) | scale(income)"]}
    search = GridSearchCV(
        long_model(), grid, cv=CaseKFold(3, case="case"), scoring=log_likelihood_scorer
    ).fit(X, y)
    assert search.best_index_ == 1
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert_allclose(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))
    save(search.best_estimator_, tmp_path / "model.json")
    assert_allclose(load(tmp_path / "model.json").predict_proba(X), search.predict_proba(X))


@pytest.mark.parametrize("as_array", [False, True])
def test_a_missing_level_is_refused_in_a_table_of_numbers(as_array):
    X, y = make_choices(50, 3, random_state=0)
    X = X.assign(x1=np.arange(150) // 2 % 3 * 1.0)[["x0", "x1", "case"]]
    gap = X.assign(x1=X["x1"].mask(X.index == 4))
    X, gap, case = (X.to_numpy(), gap.to_numpy(), 2) if as_array else (X, gap, "case")
    model = ConditionalLogitClassifier(case=case, formula="x0 + C(x1)")
    with pytest.raises(ValueError, match="1 case has missing"):
        model.fit(gap, y)
    with pytest.raises(ValueError, match="1 case has missing"):
        model.fit(X, y).predict_proba(gap)


@pytest.mark.parametrize("term", ["x1", "sqrt(x1)"])
def test_the_third_part_omits_what_does_not_apply_as_the_list_does(term):
    X, y = make_choices(100, 3, random_state=0)
    X["x1"] = (X["x1"] + 5) * (X["alternative"] != 1)
    model = ConditionalLogitClassifier(
        case="case", alternative="alternative", formula=f"x0 | 1 | {term}"
    )
    with pytest.warns(OmittedTermWarning, match="because of no variation"):
        model.fit(X, y)


def test_dask(shop):
    dd = pytest.importorskip("dask.dataframe")
    X, y = shop
    parts = dd.from_pandas(X.assign(y=np.asarray(y)).reset_index(drop=True), npartitions=2)
    data = parts.drop(columns="y"), parts["y"]
    formula = "log(cost):income + C(seat, contr.sum) | log(income) | time"
    assert_same_fit(long_model(formula=formula).fit(*data), long_model(formula=formula).fit(X, y))
    model = long_model(formula=formula, alpha=0.05, standardize=True)
    assert_allclose(model.fit(*data).coef_, model.fit(X, y).coef_, rtol=1e-6)
    model = long_model(
        formula="bs(time, knots=[1], lower_bound=0, upper_bound=99) + poly(cost, 2, raw=True)"
        " + cost:C(income > 30, levels=[1, 0])"
    )
    assert_same_fit(clone(model).fit(*data), model.fit(X, y))
    with pytest.raises(ValueError, match=r"center\(cost\) with Dask: it learns from all the rows"):
        long_model(formula="center(cost)").fit(*data)


@pytest.mark.parametrize(
    ("small", "large", "df"),
    [
        ("cost + income:cost", "time + cost + I(cost * income)", 1),
        ("time + I(time ** 2)", "poly(time, 3)", 1),
        ("center(cost) + seat", "bs(cost, df=4) + C(seat, contr.sum)", 3),
        ("cost", "cost:seat", 2),
        ("cost", "log(cost) + time", None),
        ("poly(time, 3)", "poly(time, 2) + cost + seat", None),
        ("bs(cost, df=4)", "bs(cost, df=6)", None),
    ],
)
def test_nesting_does_not_depend_on_spelling(shop, small, large, df):
    models = [long_model(formula=formula).fit(*shop) for formula in (small, large)]
    if df is None:
        with pytest.raises(ValueError, match="lacks"):
            likelihood_ratio_test(*models)
    else:
        assert likelihood_ratio_test(*models).df == df


def test_effects_and_values_go_through_the_formula(shop):
    X, y = shop
    formula = "log(cost) + cost:log(income) + bs(time, df=4) + time:C(seat, contr.sum) | town"
    y = simulate_choices(
        long_model(formula="I(-cost) + time", fixed={"I(-cost)": 2}).fit(X, y), X, 0
    )
    model = long_model(formula=formula).fit(X, y)
    first = X["alternative"] == X["alternative"].min()

    def shares(**changes):
        proba = pd.Series(model.predict_proba(X.assign(**changes))[:, 1], X.index)
        return proba.groupby(X["alternative"]).sum().to_numpy() / 400

    def slopes(name):
        up, down = (model.predict_utility(X.assign(**{name: X[name] + h})) for h in (1e-6, -1e-6))
        return (up - down) / 2e-6

    expected = (shares(income=X["income"] + 1e-4) - shares(income=X["income"] - 1e-4)) / 2e-4
    assert_allclose(marginal_effects(model, X, "income")["estimate"], expected, rtol=1e-4)
    label = X["alternative"].min()
    changed = predicted_shares(model, X, {("cost", label): lambda cost: 2 * cost})
    assert_allclose(changed["estimate"], shares(cost=X["cost"] * (1 + first)))
    seats = [shares(seat=X["seat"].mask(first, level))[0] for level in "abc"]
    found = marginal_effects(model, X, ("seat", label))["estimate"].xs(label, level="alternative")
    assert_allclose(found, np.array(seats[1:]) - seats[0])
    values = pd.Series(-slopes("time") / slopes("cost"), X.index).groupby(X["case"]).mean()
    found = willingness_to_pay(model, "time", price="cost", X=X)["estimate"]
    assert_allclose(found, values.mean(), rtol=1e-4)
