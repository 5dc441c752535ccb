"""Columns that only look like features, and settings of the wrong shape."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sklearn_choice import (
    ConditionalLogitClassifier,
    ConditionalLogitClassifierCV,
    FixedEffectsLogit,
    LogitClassifier,
    OmittedTermWarning,
    add_outside_option,
    describe_choices,
    long_to_wide,
    wide_to_long,
)
from sklearn_choice.datasets import make_choices
from sklearn_choice.inference import hausman_mcfadden_test, profile_intervals
from sklearn_choice.inspection import Scenario, predicted_shares, willingness_to_pay
from tests.helpers import assert_same_fit, long_model, travel_model, widened

WIDE = {"layout": "wide", "attributes": ["x0", "x1"], "availability": "av"}
TRAITS = {
    "number": lambda case: 20.0 + case % 41,
    "flag": lambda case: case % 5 == 0,
    "text": lambda case: (case % 3).map({0: "north", 1: "south", 2: "west"}),
}


@pytest.mark.parametrize("n_cases", [300, 6000])
@pytest.mark.parametrize("labels", ["alternative", None])
@pytest.mark.parametrize("trait", TRAITS.values(), ids=TRAITS)
def test_a_trait_with_typos_is_refused(trait, labels, n_cases):
    X, y = make_choices(n_cases, 3, 1, shuffle=True, random_state=0)
    wrong = X["case"].isin([4, 9, 14]) & (X["alternative"] == 1)
    X = X.assign(trait=trait(X["case"] + wrong))
    model = long_model(alternative=labels, features=["x0", "trait"])
    with pytest.raises(ValueError, match=r"3 cases have several values of the column 'trait'"):
        model.fit(X, y)
    assert sorted(describe_choices(X, y, case="case").invalid.index) == [4, 9, 14]


def test_typos_in_a_sparse_matrix(uneven):
    X, y = uneven
    X = X.assign(z0=X["z0"].mask(X.index == 7, 0.0))
    with pytest.raises(ValueError, match="1 case has several values of the column 4"):
        ConditionalLogitClassifier(case=0, alternative=1).fit(sparse.csr_array(X.to_numpy()), y)


@pytest.mark.parametrize("usual", [0, 1])
def test_a_rare_attribute_still_fits(usual):
    X, y = make_choices(3000, 2, 1, random_state=0)
    rare = (np.random.default_rng(0).random(len(X)) < 0.02) | (X["case"] < 3)
    model = long_model().fit(X.assign(promotion=usual + rare), y)
    assert ("promotion", "") in model.coef_table().index


def test_a_column_that_rarely_varies_fits_once_it_is_declared(uneven):
    X, y = uneven
    X = X.assign(z0=X["z0"] + (X.index % 40 == 0))
    assert ("z0", "") in long_model(case_specific=[]).fit(X, y).coef_table().index
    assert len(FixedEffectsLogit(case="case", features=["z0"]).fit(X, y).coef_) == 1


@pytest.mark.parametrize(
    "name", ["Unnamed: 0", "Unnamed: 0.1", "", "...1", "index", "level_0", "X"]
)
def test_saved_row_numbers_are_no_feature(uneven, name):
    for (X, y), params in [(uneven, {"case": "case"}), (widened(*uneven), WIDE)]:
        model = ConditionalLogitClassifier(**params)
        model.set_params(alternative="alternative" if "case" in params else None)
        saved = X.assign(**{name: np.arange(len(X))[::-1] * 2})
        expected = model.fit(X, y).coef_table()
        pd.testing.assert_frame_equal(model.fit(saved, y).coef_table(), expected)
        assert f"Left out as row numbers: {name!r}." in model.summary().notes
    assert len(LogitClassifier(features=[name]).fit(saved, y).coef_table()) == 6


def test_a_real_column_named_like_row_numbers_is_a_feature(uneven):
    X, y = uneven
    metres = np.random.default_rng(0).choice(10**5, len(X), replace=False)
    for name, values in [("index", X["x0"] ** 2), ("X", X["x0"].round()), ("X", metres)]:
        assert name in long_model().fit(X.assign(**{name: values}), y).coef_table()["coef"]


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_empty_rows_and_columns_are_ignored(uneven, layout):
    X, y = uneven if layout == "long" else widened(*uneven)
    params = {"case": "case", "alternative": "alternative"} if layout == "long" else WIDE
    lines = X.assign(w=2, blank="", y=y).to_csv(index=False).splitlines()
    empty = "," * lines[0].count(",")
    sheet = pd.read_csv(io.StringIO("\n".join([*lines[:3], empty, *lines[3:], empty])))
    chosen = sheet.pop("y")
    model = ConditionalLogitClassifier(**params, weight="w", cov_type="hessian").fit(sheet, chosen)
    expected = ConditionalLogitClassifier(**params).fit(X, y)
    assert_same_fit(model, expected)
    assert model.score(sheet, chosen) == pytest.approx(expected.score(X, y))
    proba = model.predict_proba(sheet)
    assert np.isnan(proba[[2, -1]]).all()
    np.testing.assert_allclose(np.delete(proba, [2, -1], axis=0), expected.predict_proba(X))
    found = describe_choices(sheet, chosen, **params)
    assert (found.n_cases, found.n_valid, len(found.rows_without_id)) == (300, 300, 0)


def test_an_empty_column_that_is_asked_for_and_a_row_with_a_choice_are_faults(uneven):
    X, y = uneven
    with pytest.raises(ValueError, match=r"300 cases have missing .* in 'blank'"):
        long_model(features=["x0", "blank"]).fit(X.assign(blank=np.nan), y)
    wide, chosen = widened(X, y)
    with pytest.raises(ValueError, match="1 case has missing"):
        ConditionalLogitClassifier(**WIDE).fit(wide.mask(wide["z0"] == wide["z0"][0]), chosen)


@pytest.mark.parametrize(
    "params",
    [
        {"case": {"case": "id"}},
        {"case": pd.Series([1, 1, 2, 2])},
        {"alternative": ["alternative"]},
        {"features": {"x0": "price"}},
        {"features": [["x0"], ["x1"]]},
        {"features": [True, False]},
        {"features": lambda X: ["x0"]},
        {"base_alternative": [1]},
        {"case_specific": {"z0": {1: "a", 2: "a"}}},
        {"case_specific": True},
        {"alternative_specific": {"x0": []}},
        {"warm_start": "no"},
        {"alternative_specific": {"x0": [[1, 2], [3]]}},
        {"availability": ["av"]},
        {"offset": {1: "x0"}},
        {"weight": ["x0", "x1"]},
        {"weight": np.ones(4)},
        {"cluster": {"z0": 1}},
        {"fit_intercept": [1, 2]},
        {"on_invalid": ["drop_case"]},
        {"classes": [0, 1]},
        {"attributes": {"x0": ["x0_0", "x0_1"]}, "layout": "wide"},
        {"attributes": {"x0": "x0_0"}, "layout": "wide"},
        {"availability": ["av_0", "av_1"], "layout": "wide"},
        {"offset": {0: ["x0_0"]}, "layout": "wide"},
        {"classes": "abc", "layout": "wide"},
        {"classes": [0, 1, 1], "layout": "wide"},
    ],
    ids=lambda params: next(iter(params)),
)
def test_a_setting_of_the_wrong_shape(uneven, params):
    with pytest.raises(ValueError, match=f"^{next(iter(params))}(= takes|= describes| must be)"):
        ConditionalLogitClassifier(**params).fit(*uneven)


def test_too_many_columns_are_blamed_and_not_y():
    X = sparse.eye_array(50, 100_000, format="csr")
    with pytest.raises(ValueError, match="X has 100,000 feature columns"):
        LogitClassifier().fit(X, np.arange(50) % 2)
    with pytest.raises(ValueError, match=r"8,002 terms.*X has 4,000 feature columns"):
        LogitClassifier().fit(X[:, :4000], np.arange(50) % 3)


def test_a_dict_where_a_function_takes_a_list(travel):
    X, y = travel
    model = travel_model(features=["gcost", "wait"]).fit(X, y)
    for call in (
        lambda: willingness_to_pay(model, {"wait": "air"}, price="gcost"),
        lambda: profile_intervals(model, X, y, {"wait": "air"}),
        lambda: hausman_mcfadden_test(model, X, y, drop={"air": False}),
        lambda: predicted_shares(model, X, Scenario(remove={"air": False})),
        lambda: predicted_shares(model, X, {"wait": {"air": 0}}),
    ):
        with pytest.raises((TypeError, ValueError), match="a dict"):
            call()
    for name, value in {"alphas": {"low": 0.1}, "scoring": ["accuracy"]}.items():
        with pytest.raises(ValueError, match=f"^{name} "):
            ConditionalLogitClassifierCV(case="traveller", **{name: value}).fit(X, y)


def test_an_empty_column_of_dates_is_ignored(uneven):
    X, y = uneven
    assert_same_fit(long_model().fit(X.assign(day=pd.NaT), y), long_model().fit(X, y))


@pytest.mark.parametrize("target", ["x0", ("x0", 1)])
def test_a_scenario_leaves_empty_rows_empty(uneven, target):
    X, y = uneven
    model = long_model().fit(X, y)
    sheet = X.reset_index(drop=True).reindex(range(len(X) + 2))
    found, expected = (predicted_shares(model, data, {target: 1.0}) for data in (sheet, X))
    np.testing.assert_allclose(found, expected)


def test_reshaping_turns_no_row_numbers_into_a_feature(travel, uneven):
    X, y = travel
    keys = {"case": "traveller", "alternative": "mode"}
    shown = X.loc[X["mode"] != "car", ["traveller", "mode", "wait"]].astype({"mode": str})
    model = travel_model().fit(*add_outside_option(shown.reset_index(), y[shown.index], **keys))
    assert len(model.coef_) == 1
    wide = widened(*uneven)[0].reset_index(drop=True).reset_index()
    assert "index" not in wide_to_long(wide, attributes=["x0", "x1"], availability="av")
    assert long_to_wide(X.reset_index(), **keys).equals(long_to_wide(X, **keys))


def test_the_outside_option_does_not_hide_a_trait_with_typos(travel):
    X, y = travel
    X.loc[[5, 22], "income"] += 1
    with pytest.raises(ValueError, match="2 cases have several values of 'income'"):
        add_outside_option(X, y, case="traveller", alternative="mode")


def test_several_series_as_subgroups(travel):
    X, y = travel
    model, parts = travel_model().fit(X, y), [X["size"], X["income"] > 30]
    with pytest.raises(ValueError, match=r"by= takes.*pd.concat"):
        predicted_shares(model, X, by=parts)
    assert predicted_shares(model, X, by=pd.concat(parts, axis=1)).index.nlevels == 3


def test_an_omitted_term_names_those_that_it_repeats(travel):
    X, y = travel
    model = ConditionalLogitClassifier(case="traveller", features=["gcost", "travel", "wait", "s"])
    with pytest.warns(OmittedTermWarning, match="from gcost, wait,.*Leave one of these out"):
        model.fit(X.assign(s=X["gcost"] + X["wait"]), y)
