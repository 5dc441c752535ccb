"""The path picks what a grid search picks, from the same scores."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import clone, config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)

from sklearn_choice import (
    ConditionalLogitClassifier,
    ConditionalLogitClassifierCV,
    load,
    metrics,
    save,
)
from sklearn_choice.datasets import make_choices
from sklearn_choice.model_selection import ByCase, CaseKFold, leave_one_out_proba
from tests.helpers import widened

KEYS = {"case": "case", "alternative": "alternative"}
ALPHAS = [0.003, 0.3, 0.0, 0.03, 0.01]
FOLDS = CaseKFold(3, case="case")


@pytest.fixture(scope="module")
def long():
    return make_choices(
        150, 4, 6, n_case_features=1, min_alternatives=2, shuffle=True, random_state=0
    )


def assert_like_a_search(params, X, y, cv=FOLDS, scoring=None, alphas=ALPHAS, atol=1e-7, **beside):
    model = ConditionalLogitClassifierCV(alphas=alphas, cv=cv, scoring=scoring, **params)
    plain, scoring = ConditionalLogitClassifier(**params), scoring or metrics.log_likelihood_scorer
    search = GridSearchCV(plain, {"alpha": alphas}, cv=cv, scoring=scoring, error_score="raise")
    model.fit(X, y, **beside), search.fit(X, y, **beside)
    expected = [search.cv_results_[f"split{fold}_test_score"] for fold in range(search.n_splits_)]
    np.testing.assert_allclose(model.scores_, expected, atol=atol)
    assert (model.alpha_, model.alphas_.tolist()) == (search.best_params_["alpha"], alphas)
    table = search.best_estimator_.coef_table()
    pd.testing.assert_frame_equal(model.coef_table(), table, atol=10 * atol)
    last = clone(plain).set_params(alpha=alphas[-1]).fit(X, y, **beside)
    np.testing.assert_allclose(model.coef_path_[-1], last.coef_, atol=100 * atol)
    return model


@pytest.mark.parametrize(
    "scoring",
    [
        metrics.adjusted_mcfadden_r2_scorer,
        metrics.percent_correct_scorer,
        metrics.make_choice_scorer(metrics.mcfadden_r2_score, null="equal"),
        "roc_auc",
        lambda model, X, y: (
            -abs(model.alpha - 0.03) + model.score(X[X["case"] > 9], y[X["case"] > 9])
        ),
    ],
)
def test_scorers(long, scoring):
    assert_like_a_search(KEYS | {"l1_ratio": 1.0}, *long, scoring=scoring)


@pytest.mark.parametrize(
    "params",
    [
        {"l1_ratio": 0.5, "weight": "w", "penalty_weights": {"x0": 0}},
        {"tied": [["x0", "x1"]], "fixed": {"x2": 0.2}, "bounds": {"x3": (0.5, None)}},
        {"formula": "bs(x0, df=4) + scale(x1) + x2:z0 | z0", "standardize": True},
        {"scale": "w", "features": ["x0", "x1", "x2"]},
    ],
)
def test_settings(long, params):
    X, y = long
    X, cv = X.assign(w=1 + X["case"] % 2), ByCase(TimeSeriesSplit(2, test_size=20), case="case")
    assert_like_a_search(KEYS | params, X, y, cv, alphas=[0.003, 0.03, 0.01])


@pytest.mark.parametrize("outcome", ["rank", "count"])
def test_other_outcomes(long, outcome):
    X = long[0]
    y = (X["x0"] + np.random.default_rng(0).gumbel(size=len(X))).groupby(X["case"]).rank()
    assert_like_a_search(KEYS | {"outcome": outcome}, X, y, alphas=[0.1, 0.03, 0.01])


def test_wide_data_is_stratified(long):
    params = {"layout": "wide", "attributes": [f"x{i}" for i in range(6)], "availability": "av"}
    assert_like_a_search(params, *widened(*long), cv=3)


def test_the_same_folds_of_rankings_score_alike_in_both_layouts(long):
    X, (wide, _) = long[0], widened(*long)
    y = (X["x0"] + np.random.default_rng(0).gumbel(size=len(X))).groupby(X["case"]).rank()
    ranks = X.assign(y=y).pivot(index="case", columns="alternative", values="y")
    order = np.random.default_rng(0).permutation(len(wide))
    shared = {"outcome": "rank", "alphas": 3, "cv": FOLDS}
    layout = {"layout": "wide", "attributes": [f"x{i}" for i in range(6)], "availability": "av"}
    from_long = ConditionalLogitClassifierCV(**KEYS, **shared).fit(X, y)
    from_wide = ConditionalLogitClassifierCV(**layout, **shared)
    from_wide.fit(wide.iloc[order], ranks.iloc[order])
    np.testing.assert_allclose(from_wide.alphas_, from_long.alphas_)
    np.testing.assert_allclose(from_wide.scores_, from_long.scores_, atol=1e-6)


def test_an_alternative_that_one_training_fold_lacks(long):
    X, y = long
    labels = X["alternative"].mask((X["case"] < 40) & (X["alternative"] == 3), 4)
    X = X.assign(alternative=labels.astype("category"), z0=X["z0"] + 5)
    with pytest.warns(UserWarning, match="const"):
        assert_like_a_search(KEYS, X, y, alphas=[0.3, 0.1, 0.01])


def test_sparse_columns_with_routed_ids():
    X, y = make_choices(150, 3, random_state=0)
    columns = sparse.random_array((len(X), 400), density=0.02, rng=0)
    matrix = sparse.hstack([sparse.csr_array(X[["x0", "x1"]]), columns]).tocsr()
    with config_context(enable_metadata_routing=True):
        beside = {"groups": X["case"], "sample_weight": 1 + X["case"] % 2}
        options = {"cv": CaseKFold(2), "alphas": [0.1, 0.03, 0.01], "atol": 1e-5}
        assert_like_a_search({"l1_ratio": 0.5}, matrix, y, **options, **beside)


def test_the_grid_starts_where_the_lasso_keeps_nothing(long):
    model = ConditionalLogitClassifierCV(alphas=5, cv=2, l1_ratio=1.0, **KEYS).fit(*long)
    just_below = ConditionalLogitClassifier(alpha=0.999 * model.alphas_[0], l1_ratio=1.0, **KEYS)
    assert np.abs(model.coef_path_[0]).max() < 1e-7 < np.abs(just_below.fit(*long).coef_).max()
    assert model.coef_path_[-1].all()
    assert model.alphas_[-1] < model.alpha_ < model.alphas_[0]


def test_default_folds_keep_clusters_together(long):
    X, y = long
    X = X.assign(person=X["case"] % 10)
    model = ConditionalLogitClassifierCV(alphas=[0.1], cluster="person", **KEYS)
    by_person = clone(model).set_params(cv=CaseKFold(case="person"))
    np.testing.assert_array_equal(model.fit(X, y).scores_, by_person.fit(X, y).scores_)


@pytest.mark.parametrize(
    ("cv", "scoring"),
    [
        (FOLDS, metrics.make_choice_scorer(metrics.mcfadden_r2_score, null="equal")),
        (ByCase(RepeatedKFold(n_splits=2, n_repeats=1, random_state=0), case="case"), "roc_auc"),
        (2, metrics.neg_brier_scorer),
    ],
)
def test_it_survives_a_file_and_a_pickle(long, tmp_path, cv, scoring):
    model = ConditionalLogitClassifierCV(alphas=2, cv=cv, scoring=scoring, **KEYS).fit(*long)
    assert b"_logit_cv" not in pickle.dumps(model)
    save(model, tmp_path / "model.json")
    for copy in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.coef_path_, model.coef_path_)
        np.testing.assert_array_equal(copy.predict_proba(long[0]), model.predict_proba(long[0]))
        np.testing.assert_array_equal(clone(copy).fit(*long).scores_, model.scores_)
    with pytest.raises(TypeError, match="pickle"):
        save(model.set_params(scoring=metrics.make_choice_scorer(np.mean)), tmp_path / "model.json")


def test_refits_choose_their_own_penalty(long):
    X, y = (part[long[0]["case"] < 12] for part in long)
    model = ConditionalLogitClassifierCV(alphas=[1, 0.1], cv=2, case="case", features=["x0", "x1"])
    expected = cross_val_predict(
        model, X, y, cv=ByCase(LeaveOneOut(), case="case"), method="predict_proba"
    )
    np.testing.assert_allclose(leave_one_out_proba(model, X, y, progress=False), expected)


def test_a_fold_that_does_not_converge_is_reported(long):
    with pytest.warns(ConvergenceWarning) as caught:
        ConditionalLogitClassifierCV(alphas=[0.01], max_iter=1, **KEYS).fit(*long)
    assert "along the path" in str(caught[0].message)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"cv": KFold()}, "ByCase"),
        ({"alphas": [-1]}, "alphas must be"),
        ({"alphas": 0.1}, "alphas must be"),
        ({"features": []}, "no slope to penalise"),
        ({"case": None}, "which rows form a case"),
    ],
)
def test_refusals(long, params, message):
    with pytest.raises(ValueError, match=message):
        ConditionalLogitClassifierCV(**KEYS | params).fit(*long)


def test_the_grid_of_a_wide_model_forms_no_square_matrix():
    X, y = make_choices(1000, 4, 2, random_state=0)
    X["item"] = pd.Categorical(np.arange(len(X)) % 3000)
    tracemalloc.start()
    model = ConditionalLogitClassifierCV(alphas=2, cv=2, **KEYS).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.coef_.size**2 * 8 / 2
