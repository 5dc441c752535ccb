"""Attributes that do not apply to an alternative, and the constant of the outside option."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_choice import (
    ConditionalLogitClassifier,
    add_outside_option,
    describe_choices,
    sample_alternatives,
)
from sklearn_choice.datasets import make_choices
from sklearn_choice.inference import wald_test
from sklearn_choice.metrics import log_likelihood_scorer
from tests.helpers import assert_same_fit, long_model, travel_model, widened

WIDE = {"layout": "wide", "attributes": ["x0", "x1"], "availability": "av"}


@pytest.mark.parametrize("layout", ["long", "wide"])
@pytest.mark.parametrize("nothing", [0.0, "<no level>"])
def test_always_blank_is_nothing(uneven, layout, nothing):
    X, y = uneven
    x1 = X["x1"] if nothing == 0 else (X["x1"] > 0).map({True: "high", False: "low"})
    clean, blank = ((X.assign(x1=x1.mask(X["alternative"] == 2, v)), y) for v in (nothing, None))
    model, expected = long_model(), long_model()
    if layout == "wide":
        clean, blank = widened(*clean), widened(*blank)
        model, expected = ConditionalLogitClassifier(**WIDE), ConditionalLogitClassifier(**WIDE)
    assert_same_fit(model.fit(*blank), expected.fit(*clean))
    assert "'x1' does not apply to 2: it is always blank, and read as 0." in model.summary().notes
    for fitted in (model, expected):
        assert list(fitted._results.design.layout.inapplicable) == ["x1"]
        assert list(fitted._results.design.layout.inapplicable["x1"]) == [2]
        np.testing.assert_allclose(fitted.predict_proba(blank[0]), expected.predict_proba(clean[0]))


def test_blank_in_some_rows_is_a_fault(travel):
    X, y = travel
    some = X.assign(wait=X["wait"].mask((X["mode"] == "car") & (X["traveller"] > 1)))
    for call in (travel_model().fit, travel_model().fit(X, y).score):
        with pytest.raises(ValueError, match=r"209 cases have missing .* in 'wait'"):
            call(some, y)
    with pytest.raises(ValueError, match="210 cases have missing"):
        travel_model().fit(X.assign(wait=np.where(X["mode"] == "car", np.inf, X["wait"])), y)


def test_one_blank_of_a_rare_alternative_is_a_fault(travel):
    X, y = travel
    X.loc[0, ["mode", "wait"]] = "boat", np.nan
    with pytest.raises(ValueError, match=r"1 case has missing .* in 'wait'"):
        travel_model().fit(X, y)


@pytest.fixture
def shop():
    X, y = make_choices(400, 4, n_case_features=1, constants=False, shuffle=True, random_state=0)
    shown = X["alternative"] > 0
    return X[shown].drop(columns="alternative"), y[shown]


@pytest.mark.parametrize("options", [{}, {"label": "no purchase", "values": {"x0": 0.5}}])
def test_an_unlabelled_outside_option_keeps_its_constant(shop, options):
    X, y = add_outside_option(*shop, case="case", **options)
    marker = options.get("label", "none")
    saved = pd.read_csv(io.StringIO(X.assign(y=y)[X["case"] < 300].to_csv()))
    model = ConditionalLogitClassifier(case="case", features=["x0", "x1"]).fit(saved, saved["y"])
    expected = ConditionalLogitClassifier(case="case", features=["x0", "x1", marker])
    assert_same_fit(model, expected.fit(saved, saved["y"]))
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X))
    assert f"{marker!r} is the constant of the outside option." in model.summary().notes
    data = model._results.design.read(X).choices
    cells = data.cells_of(data.layout.inapplicable["x1"])
    np.testing.assert_array_equal(cells.ravel(), X[marker] == 1)

    scaled = make_pipeline(StandardScaler(), model).set_output(transform="pandas")
    scaled.fit(saved.set_index("case"), saved["y"].to_numpy())
    assert model.log_likelihood_ == pytest.approx(expected.log_likelihood_)


def test_the_outside_label_keeps_its_constant_in_a_model_without_labels(shop):
    X, y = shop
    X = X.assign(item="i" + X.groupby("case").cumcount().astype(str))
    X, y = add_outside_option(X, y, case="case", alternative="item")
    X = X.assign(own=(X["item"] == "none") * 1)
    model = ConditionalLogitClassifier(case="case", features=["x0"]).fit(X.drop(columns="own"), y)
    expected = ConditionalLogitClassifier(case="case", features=["x0", "own"]).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X))


def test_other_markers_of_one_row_per_case_stay_out(travel):
    X, y = travel
    X = X.assign(is_car=X["mode"] == "car", chosen=y)
    assert len(travel_model(alternative=None, features=["wait"]).fit(X, y).coef_) == 1


def test_the_description_shows_ranges_and_zeros(travel):
    X, y = travel
    table = describe_choices(X, y, case="traveller", alternative="mode").attributes
    expected = X.groupby("mode")["wait"].agg(["min", "max", lambda wait: (wait == 0).mean()])
    np.testing.assert_allclose(table.loc["wait"], expected)
    assert "income" not in table.index
    wide = X.pivot(index="traveller", columns="mode", values="wait").add_prefix("wait_")
    found = describe_choices(wide.assign(wait_car=np.nan), layout="wide", attributes=["wait"])
    np.testing.assert_allclose(found.attributes, expected)
    assert "wait (car)" in str(found)


@pytest.mark.parametrize("labels", [None, "item"])
def test_sampled_sets_keep_the_constant(shop, labels):
    X, y = shop
    X = X.assign(item="i" + X.groupby("case").cumcount().astype(str))
    X, y = add_outside_option(X, y, case="case", alternative=labels)
    X, y = sample_alternatives(X, y, case="case", n=1, random_state=0)
    own = X[["case", "x0"]].assign(own=(X["x0"] == 0) * 1)
    model = ConditionalLogitClassifier(case="case", features=["x0"]).fit(X, y)
    expected = ConditionalLogitClassifier(case="case").fit(own, y)
    np.testing.assert_allclose(model.coef_, expected.coef_)


def test_a_level_called_none_is_no_outside_option(shop):
    X, y = shop
    X = X.assign(wifi=np.array(["none", "slow", "fast"])[X.groupby("case").cumcount()])
    X, y = X[y.groupby(X["case"]).transform("any")], y[y.groupby(X["case"]).transform("any")]
    assert len(ConditionalLogitClassifier(case="case", features=["x0"]).fit(X, y).coef_) == 1


def test_a_pipeline_that_drops_the_constant_is_refused(shop):
    X, y = add_outside_option(*shop, case="case")

    def fitted(remainder, **params):
        step = make_column_transformer((StandardScaler(), ["x0"]), remainder=remainder)
        model = make_pipeline(step, ConditionalLogitClassifier(case="case", **params))
        return model.set_output(transform="pandas").fit(X.set_index("case")[["x0", "none"]], y)

    with pytest.raises(ValueError, match="drops the column 'none'"):
        wald_test(fitted("drop"))
    assert wald_test(fitted("passthrough")).df == 2
    assert wald_test(fitted("drop", fit_intercept=False)).df == 1


def test_a_pipeline_that_drops_the_outside_label_is_refused(shop):
    X, y = shop
    X = X.assign(item=X.groupby("case").cumcount().astype(str))[["case", "item", "x0"]]
    X, y = add_outside_option(X, y, case="case", alternative="item")

    def score(items, X=X):
        step = make_column_transformer(("passthrough", ["x0"]), (items, ["item"]))
        model = make_pipeline(step, ConditionalLogitClassifier(case="case"))
        X = X.set_index("case")
        model.set_output(transform="pandas").fit(X, y.to_numpy())
        return log_likelihood_scorer(model, X, y.to_numpy())

    with pytest.raises(ValueError, match="drops the column 'item'"):
        score("drop")
    encoded = score(OneHotEncoder(drop=["none"], sparse_output=False))
    labelled = ConditionalLogitClassifier(case="case", alternative="item").fit(X, y)
    assert encoded == pytest.approx(log_likelihood_scorer(labelled, X, y))
    score("drop", X.assign(item=np.random.default_rng(0).choice(["none", "some"], len(X))))


@pytest.mark.parametrize(("stem", "assumed", "other"), [("x0", 0, 2), ("av", 1, 0)])
def test_a_column_that_the_fit_lacked_is_never_ignored(stem, assumed, other):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(90, 5)), columns=["x0_a", "x0_b", "x1_a", "x1_b", "x1_c"])
    X, y = X.assign(av_a=1), rng.choice(list("abc"), 90)
    model = ConditionalLogitClassifier(**WIDE).fit(X, y)
    same, changed = (X.assign(**{f"{stem}_c": value}) for value in (assumed, other))
    expected = model.predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(same), expected)
    with pytest.raises(ValueError, match=f"'{stem}_c', which the fit lacked"):
        model.predict_proba(changed)
    np.testing.assert_allclose(model.fit(same, y).predict_proba(same), expected)
    assert not np.allclose(model.predict_proba(changed), expected)
