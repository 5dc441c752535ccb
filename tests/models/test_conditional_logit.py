import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from statsmodels.discrete.conditional_models import ConditionalLogit

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.datasets import make_choices
from tests.helpers import (
    assert_same_fit,
    dummy_design,
    long_model,
    softmax_by_case,
    travel_model,
    widened,
)


def test_every_kind_of_term_matches_statsmodels(uneven):
    X, y = uneven
    model = long_model(
        base_alternative=2, case_specific={"z0": [0, 2]}, alternative_specific=["x1"]
    ).fit(X, y)
    assert model.coef_table().index.tolist() == [
        *(("const", label) for label in (0, 1, 3)),
        ("x0", ""),
        *(("x1", label) for label in range(4)),
        ("z0", 0),
        ("z0", 2),
    ]
    expected = ConditionalLogit(y, dummy_design(model, X), groups=X["case"]).fit(
        method="newton", disp=0
    )
    table = model.coef_table()
    np.testing.assert_allclose(table["coef"], expected.params, atol=1e-7)
    np.testing.assert_allclose(table["std_err"], expected.bse, rtol=1e-4)
    np.testing.assert_allclose(table["p_value"], expected.pvalues, atol=1e-4)
    np.testing.assert_allclose(table[["ci_lower", "ci_upper"]], expected.conf_int(), atol=1e-4)
    np.testing.assert_array_equal(np.append(model.intercept_, model.coef_), table["coef"])


def test_predictions_follow_the_input_rows(uneven):
    X, y = uneven
    model = long_model(offset="x1", alternative_specific=["x0"]).fit(X, y)
    utility = dummy_design(model, X) @ model.coef_table()["coef"].to_numpy() + X["x1"]
    proba = softmax_by_case(utility, X["case"])
    best = utility == utility.groupby(X["case"]).transform("max")

    np.testing.assert_allclose(model.predict_utility(X), utility, atol=1e-12)
    np.testing.assert_allclose(model.predict_proba(X), np.c_[1 - proba, proba], atol=1e-12)
    np.testing.assert_allclose(
        model.predict_log_proba(X), np.log(np.c_[1 - proba, proba]), atol=1e-10
    )
    np.testing.assert_allclose(model.decision_function(X), np.log(proba / (1 - proba)), atol=1e-10)
    np.testing.assert_array_equal(model.predict(X), best)
    assert model.score(X, y) == pytest.approx(best[y == 1].mean())
    assert model.log_likelihood_ == pytest.approx(np.log(proba[y == 1]).sum())


def test_ties_mark_the_first_label_and_share_the_score(uneven):
    X, y = uneven
    model = long_model(features=[], fit_intercept=False).fit(X, y)
    first = X["alternative"] == X.groupby("case")["alternative"].transform("min")
    np.testing.assert_array_equal(model.predict(X), first)
    assert model.score(X, y) == pytest.approx((1 / X.groupby("case").size()).mean())


def test_arrays_with_groups_equal_named_columns(uneven):
    X, y = uneven
    keys = {"groups": X["case"].to_numpy(), "alternatives": X["alternative"].to_numpy()}
    array = X.iloc[:, 2:].to_numpy()
    model, expected = ConditionalLogitClassifier().fit(array, y, **keys), long_model().fit(X, y)
    np.testing.assert_allclose(model.coef_, expected.coef_)
    np.testing.assert_allclose(model.predict_proba(array, **keys), expected.predict_proba(X))
    assert model.score(array, y, **keys) == expected.score(X, y)
    with pytest.raises(ValueError, match="needs their labels"):
        model.predict(array, groups=keys["groups"])


def test_wide_equals_long(uneven):
    X, y = uneven
    X = X.assign(offset=np.cos(X["x0"]), w=1 + X["case"] % 3, person=X["case"] // 4)
    shared = {
        "offset": "offset",
        "weight": "w",
        "cluster": "person",
        "alternative_specific": ["x1"],
    }
    wide, chosen = widened(X, y)
    model = ConditionalLogitClassifier(
        layout="wide", attributes=["x0", "x1"], availability="av", **shared
    )
    expected = long_model(**shared).fit(X, y)
    assert_same_fit(model.fit(wide, chosen), expected)
    cells = X["case"], X["alternative"]
    np.testing.assert_allclose(model.predict_proba(wide)[cells], expected.predict_proba(X)[:, 1])
    np.testing.assert_allclose(model.predict_utility(wide)[cells], expected.predict_utility(X))
    assert model.score(wide, chosen) == pytest.approx(expected.score(X, y))


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_fit_of_many_blocks_is_at_the_maximum(shuffle, n_jobs):
    X, y, truth = make_choices(
        20_000,
        20,
        3,
        min_alternatives=2,
        constants=False,
        shuffle=shuffle,
        return_coef=True,
        random_state=0,
    )
    X["rare"] = (X["case"] % 5000 == 4999) * X["x0"] ** 2
    model = long_model(fit_intercept=False, n_jobs=n_jobs).fit(X, y)
    design = dummy_design(model, X)
    proba = softmax_by_case(design @ model.coef_, X["case"])
    centred = (
        design
        - pd.DataFrame(design * proba[:, None]).groupby(X["case"]).transform("sum").to_numpy()
    )
    np.testing.assert_allclose(design.T @ (y - proba), 0, atol=1e-7)
    np.testing.assert_allclose(
        np.linalg.inv(model.covariance_), centred.T * proba @ centred, rtol=1e-6, atol=1e-4
    )
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], proba, atol=1e-12)
    np.testing.assert_allclose(model.coef_[:3], truth, atol=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_order_ids_base_and_units_change_no_probability(seed):
    rng = np.random.default_rng(seed)
    X, y = make_choices(200, 4, 2, n_case_features=2, min_alternatives=1, random_state=seed)
    expected = long_model(alternative_specific=["x1"]).fit(X, y)
    order, features = rng.permutation(len(X)), ["x0", "x1", "z0", "z1"]
    other = X.assign(case=rng.permutation(200)[X["case"]].astype(str))
    other[features] = (X[features] + rng.normal(scale=100, size=4)) * 10.0 ** rng.integers(
        -9, 10, 4
    )
    model = long_model(alternative_specific=["x1"], base_alternative=seed % 4)
    model.fit(other.iloc[order], y.iloc[order])
    np.testing.assert_allclose(model.predict_proba(other), expected.predict_proba(X), atol=1e-9)
    assert model.log_likelihood_null_ == pytest.approx(expected.log_likelihood_null_, rel=1e-12)


def test_odds_ratios(travel):
    model = travel_model().fit(*travel)
    plain, ratios = model.coef_table(0.9), model.coef_table(0.9, odds_ratios=True)
    bounds = ["ci_lower", "ci_upper"]
    assert "coef" not in ratios
    np.testing.assert_allclose(ratios[["odds_ratio", *bounds]], np.exp(plain[["coef", *bounds]]))
    np.testing.assert_allclose(ratios["std_err"], plain["std_err"] * ratios["odds_ratio"])
    np.testing.assert_allclose(plain["ci_upper"] - plain["coef"], 1.6448536 * plain["std_err"])


def test_warm_start_begins_at_the_last_fit(travel):
    model = travel_model(warm_start=True).fit(*travel)
    assert model.n_iter_ > 3
    assert model.fit(*travel).n_iter_ == 1


def test_no_convergence_is_reported(travel, capsys):
    with pytest.warns(ConvergenceWarning, match="2 iterations"):
        model = travel_model(max_iter=2, verbose=1).fit(*travel)
    assert "not converged" in str(model.summary())
    assert "Iteration 2" in capsys.readouterr().out


def test_a_failed_fit_leaves_no_model(travel):
    X, y = travel
    model = travel_model()
    with pytest.raises(ValueError, match="no chosen row"):
        model.fit(X, y * 0)
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert not [name for name in vars(model) if name.endswith("_")]


def test_a_fitted_model_keeps_no_rows():
    X, y = make_choices(20_000, random_state=0)
    model = long_model(cluster="person").fit(X.assign(person=X["case"] // 2), y)
    stored = pickle.dumps(model)
    assert len(stored) < 6000
    np.testing.assert_array_equal(pickle.loads(stored).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"alpha": -1}, "alpha"),
        ({"l1_ratio": 2}, "l1_ratio"),
        ({"layout": "tall"}, "layout"),
        ({"cov_type": "cluster"}, "needs cluster="),
        ({"attributes": ["gcost"]}, "layout='wide'"),
        ({"base_alternative": "bike"}, "'bike'.*'air'"),
        ({"features": ["gcots"]}, "Did you mean 'gcost'"),
        ({"features": ["mode"]}, "another role"),
        ({"case_specific": ["wealth"]}, "'wealth'"),
        ({"alternative_specific": {"wait": ["bike"]}}, "'bike'"),
        ({"case_specific": ["income"], "alternative_specific": ["income"]}, "both"),
        ({"alternative": None, "case_specific": ["income"]}, "labelled"),
    ],
)
def test_bad_parameters_are_named(travel, params, message):
    with pytest.raises(ValueError, match=message):
        travel_model(**params).fit(*travel)


@pytest.mark.parametrize("name", ["coef_", "intercept_", "covariance_"])
def test_an_edit_that_predictions_would_ignore_fails(travel, name):
    model = travel_model().fit(*travel)
    with pytest.raises(ValueError, match="read-only"):
        getattr(model, name)[0] += 1
    with pytest.raises(AttributeError, match=name):
        setattr(model, name, 0)


def test_the_summary_names_both_nulls_where_they_differ(travel):
    text = str(travel_model(features=["gcost", "wait"], fit_intercept=False).fit(*travel).summary())
    words = " ".join(text.split())
    assert f"Null of the LR test (equal shares) {210 * np.log(1 / 4):.4f}" in words
    assert "Null log-likelihood (constants only) -283.7588" in words
    assert "Null of the LR test" not in str(travel_model().fit(*travel).summary())
