"""Boosted utilities, against the truth, LightGBM's own binary loss, and the other layout."""

import pickle
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklearn_choice import BoostedChoiceClassifier, load, recalibrate, save
from sklearn_choice.datasets import make_choices
from sklearn_choice.inference import compare_models, wald_test
from sklearn_choice.inspection import marginal_effects, predicted_shares
from sklearn_choice.metrics import adjusted_mcfadden_r2_scorer, log_likelihood_scorer
from sklearn_choice.model_selection import CaseKFold, leave_one_out_proba
from tests.helpers import long_model, softmax_by_case, widened

KEYS = {"case": "case", "alternative": "alternative"}


def curved(n_cases, seed=0):
    """Shuffled, uneven sets whose utility no line can follow; also the true utility."""
    X, _ = make_choices(n_cases, 4, 2, min_alternatives=2, shuffle=True, random_state=seed)
    rng = np.random.default_rng(seed)
    X = X.assign(offset=rng.normal(size=len(X)), seat=rng.choice(list("abc"), len(X)))
    utility = 2 * np.cos(2 * X["x0"]) - X["x1"] + (X["seat"] == "b") + X["offset"]
    noisy = utility + rng.gumbel(size=len(X))
    return X, (noisy == noisy.groupby(X["case"]).transform("max")).astype(int), utility


def test_comes_near_the_truth_and_beats_the_logit_in_one_grid():
    X, y, _ = curved(2000)
    models = [long_model(offset="offset"), BoostedChoiceClassifier(**KEYS, offset="offset")]
    search = GridSearchCV(
        Pipeline([("model", models[0])]),
        {"model": models},
        cv=CaseKFold(2, case="case"),
        scoring=log_likelihood_scorer,
    ).fit(X, y)
    assert search.best_index_ == 1
    X, y, utility = curved(1000, seed=1)
    truth = np.log(softmax_by_case(utility, X["case"])[y == 1]).mean()
    assert truth - 0.06 < search.score(X, y) < truth + 0.01


def test_scales_of_pooled_surveys_are_recovered(tmp_path):
    X, _, utility = curved(1500)
    X["survey"] = np.where(X["case"] % 2, "new", "old")
    utility = (utility - X["offset"]) * np.where(X["case"] % 2, 0.3, 1.2) + X["offset"]
    noisy = utility + np.random.default_rng(1).gumbel(size=len(X))
    y = noisy == noisy.groupby(X["case"]).transform("max")
    model = BoostedChoiceClassifier(**KEYS, offset="offset", scale="survey").fit(X, y)
    assert model.scales_ == {"new": 1, "old": pytest.approx(4, rel=0.3)}
    save(model, tmp_path / "trees.json")
    model, X = load(tmp_path / "trees.json"), X.assign(offset=0.0)
    new, old = (model.predict_utility(X.assign(survey=level)) for level in model.scales_)
    assert_allclose(old, new * model.scales_["old"])


def test_first_tree_of_a_binary_choice_is_lightgbm_s():
    rng = np.random.default_rng(0)
    x, weight = rng.integers(1, 30, 500), rng.integers(1, 4, 500)
    bought = rng.random(500) < expit(x / 10 - 2)
    X = pd.DataFrame({"case": np.arange(500).repeat(2), "x": np.c_[x, 0 * x].ravel()})
    options = {"early_stopping": False, "max_iter": 1, "min_samples_leaf": 1, "max_leaf_nodes": 40}
    model = BoostedChoiceClassifier(case="case", weight_type="frequency", **options)
    peer = lightgbm.LGBMClassifier(
        n_estimators=1, learning_rate=0.2, reg_lambda=0, min_child_samples=1, verbose=-1, n_jobs=1
    )
    model.set_params(l2_regularization=0.0)
    model.fit(X, np.c_[bought, ~bought].ravel(), weight.repeat(2))
    peer.set_params(num_leaves=40, boost_from_average=False).fit(x[:, None], bought, weight)
    assert_allclose(
        model.predict_utility(X)[::2], peer.booster_.predict(x[:, None], raw_score=True), atol=1e-6
    )


def test_layouts_availability_and_weights_agree():
    X, y, _ = curved(300)
    X = X.drop(columns="seat").assign(w=1 + X["case"] % 2)
    options = {"offset": "offset", "weight": "w", "max_iter": 10, "features": ["x0", "x1"]}
    long = BoostedChoiceClassifier(**KEYS, **options).fit(X, y)
    wide, chosen = widened(X.assign(w=1000 * X["w"]), y)
    model = BoostedChoiceClassifier(
        layout="wide", attributes=["x0", "x1"], availability="av", **options
    ).fit(wide, chosen)
    slots = np.searchsorted(model.classes_, X["alternative"])
    assert_allclose(model.predict_proba(wide)[X["case"], slots], long.predict_proba(X)[:, 1], 1e-5)


def test_traits_count_where_shares_are_equal_and_attributes_are_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=["x_0", "x_1", "x_2", "age"])
    y = pd.qcut(X["age"], 3, labels=False)
    model = BoostedChoiceClassifier(layout="wide", early_stopping=False, max_iter=20)
    for attributes in (None, ["x"]):
        assert model.set_params(attributes=attributes).fit(X, y).score(X, y) > 0.95


def test_monotone_holds_against_the_data():
    X, y, _ = curved(500)
    model = BoostedChoiceClassifier(**KEYS, formula="x0 + exp(x1):seat", monotone={"x0": -1})
    model.fit(X, y)
    utilities = [model.predict_utility(X.assign(x0=X["x0"] + step)) for step in (-1, 0, 0.3, 1)]
    assert (np.diff(utilities, axis=0) <= 0).all()
    assert (utilities[0] > utilities[-1]).any()
    with pytest.raises(ValueError, match=r"monotone= names 'x2', but .* are 'x0'"):
        model.set_params(monotone={"x2": 1}).fit(X, y)


def test_early_stopping_holds_out_whole_persons():
    # Each person repeats one random choice, which only their other cases can give away.
    rng = np.random.default_rng(0)
    person = np.arange(100).repeat(20)
    first = np.arange(2000) % 2 == rng.integers(2, size=100)[person]
    X = pd.DataFrame({"case": np.arange(2000) // 2, "alternative": np.arange(2000) % 2})
    X = X.assign(person=person, x=rng.normal(size=(100, 2))[person, X["alternative"]])
    model = BoostedChoiceClassifier(**KEYS, features=["x"], max_iter=60)
    assert model.fit(X, first).n_iter_ > 50
    assert model.set_params(panel="person").fit(X, first).n_iter_ < 20


def test_best_worst_answers_and_sparse_columns():
    X, _, _ = curved(400)
    matrix = sparse.random_array((len(X), 60), density=0.3, rng=0).tocsr()
    utility = pd.Series(4 * matrix[:, [7]].toarray().ravel(), X.index) + 0.3 * X["x0"]
    by_case = utility.groupby(X["case"])
    y = (utility == by_case.transform("max")) * 1 - (utility == by_case.transform("min"))
    model = BoostedChoiceClassifier(outcome="best_worst", max_iter=20)
    model.fit(matrix, y, groups=X["case"])
    assert model.feature_importances_.argmax() == 7
    assert np.corrcoef(model.predict_utility(matrix, groups=X["case"]), utility)[0, 1] > 0.85


def test_shares_saving_and_refusals(tmp_path):
    X, y, _ = curved(200)
    model = BoostedChoiceClassifier(**KEYS, max_iter=10, early_stopping=False).fit(X, y)
    save(model, tmp_path / "trees.json")
    for copy in (load(tmp_path / "trees.json"), pickle.loads(pickle.dumps(model))):
        assert_allclose(copy.predict_proba(X), model.predict_proba(X), rtol=1e-12)
    shares = predicted_shares(model, X, {"x1": lambda x: -x})
    proba = pd.Series(model.predict_proba(X.assign(x1=-X["x1"]))[:, 1], X.index)
    assert_allclose(shares["estimate"], proba.groupby(X["alternative"]).sum() / 200)
    assert shares["std_err"].isna().all()
    assert "AIC" not in str(model.summary())
    assert not hasattr(model, "coef_")
    few = X["case"] < 30
    held_out = leave_one_out_proba(model.set_params(max_iter=2, min_samples_leaf=2), X[few], y[few])
    rest, own = few & (X["case"] != 0), X["case"] == 0
    expected = model.fit(X[rest], y[rest]).predict_proba(X[own])
    assert_allclose(held_out[own[few]], expected)
    for call, message in (
        (model.coef_table, "no coefficients"),
        (lambda: recalibrate(model, X, dict.fromkeys(range(4), 0.25)), "no coefficients"),
        (lambda: wald_test(model, "x0"), "no coefficients"),
        (lambda: compare_models({"trees": model}), "no coefficients"),
        (lambda: marginal_effects(model, X, "x0"), "no derivative"),
        (lambda: adjusted_mcfadden_r2_scorer(model, X, y), "n_slopes"),
        (lambda: model.predict(X.assign(seat="z")), "'z' in 'seat' was not seen"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_without_lightgbm_the_error_names_the_extra(monkeypatch, travel):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(ImportError, match=r"sklearn-choice\[boost\]"):
        BoostedChoiceClassifier(case="traveller").fit(*travel)
