"""Each scorer equals a hand-written loop in scikit-learn's tools."""

import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn import clone, config_context
from sklearn.model_selection import (
    GridSearchCV,
    ValidationCurveDisplay,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler

from sklearn_choice import ConditionalLogitClassifier, metrics
from sklearn_choice.datasets import make_choices
from sklearn_choice.model_selection import CaseKFold
from tests.metrics.by_hand import NAMES, SCORERS, by_hand, of_model

KEYS = {"case": "case", "alternative": "alternative"}
ALPHAS = [0.0, 0.1]
X, y = make_choices(240, 3, 2, n_case_features=1, min_alternatives=2, shuffle=True, random_state=3)
# With the largest value at 1 in every fold, MaxAbsScaler leaves the penalty's meaning alone.
X = X.assign(**{name: X[name].clip(-1, 1) for name in ("x0", "x1", "z0")})
WEIGHT = 1.0 + X["case"] % 3
FOLDS = CaseKFold(2, case="case", shuffle=True, random_state=0)


def held_out(train, test, alpha, weight):
    def part(rows):
        return None if weight is None else weight.iloc[rows]

    model = ConditionalLogitClassifier(**KEYS, alpha=alpha)
    model.fit(X.iloc[train], y.iloc[train], sample_weight=part(train))
    proba, n_fit = model.predict_proba(X.iloc[test])[:, 1], X["case"].iloc[train].nunique()
    return by_hand(X.iloc[test], y.iloc[test], proba, n_slopes=4, n_fit=n_fit, weight=part(test))


def loop(rows, alpha, weight=None):
    folds = FOLDS.split(X.iloc[rows])
    return pd.DataFrame(held_out(rows[train], rows[test], alpha, weight) for train, test in folds)


@pytest.fixture(scope="module")
def expected():
    """The scores of each fold, by whether there are weights and by alpha."""
    rows = np.arange(len(X))
    return {
        weighted: {alpha: loop(rows, alpha, WEIGHT if weighted else None) for alpha in ALPHAS}
        for weighted in (False, True)
    }


@dataclass
class Setting:
    model: Any
    X: Any
    cv: CaseKFold
    params: dict
    grid: dict

    @property
    def weighted(self):
        return "sample_weight" in self.params


@pytest.fixture(
    params=[
        "case",
        "case, pipeline",
        "case, routing",
        "case, routing, pipeline, weights",
        "groups, routing, weights",
        "groups, routing, pipeline",
    ]
)
def setting(request):
    words = request.param.split(", ")
    model, data, cv = ConditionalLogitClassifier(**KEYS), X.set_index(list(KEYS)), FOLDS
    params, grid = {"sample_weight": WEIGHT} if "weights" in words else {}, {"alpha": ALPHAS}
    if "groups" in words:
        model, data = ConditionalLogitClassifier(), data.to_numpy()
        cv = CaseKFold(2, shuffle=True, random_state=0)
        params |= {"groups": X["case"].to_numpy(), "alternatives": X["alternative"].to_numpy()}
    if "pipeline" in words:
        model, grid = Pipeline([("scale", MaxAbsScaler()), ("m", model)]), {"m__alpha": ALPHAS}
        model.set_output(transform="pandas" if "case" in words else "default")
    with config_context(enable_metadata_routing="routing" in words):
        yield Setting(model, data, cv, params, grid)


def test_cross_validate(setting, expected):
    given = {"cv": setting.cv, "params": setting.params, "error_score": "raise"}
    wanted = expected[setting.weighted][0.0]
    found = cross_validate(setting.model, setting.X, y, scoring=SCORERS, **given)
    for name in NAMES:
        np.testing.assert_allclose(found[f"test_{name}"], wanted[name], atol=1e-7, err_msg=name)
    one = cross_val_score(setting.model, setting.X, y, scoring=SCORERS["efron_r2"], **given)
    np.testing.assert_allclose(one, wanted["efron_r2"], atol=1e-7)


def test_grid_search_with_several_metrics(setting, expected):
    search = GridSearchCV(
        setting.model, setting.grid, cv=setting.cv, scoring=SCORERS, refit="mcfadden_r2"
    ).fit(setting.X, y, **setting.params)
    for name in NAMES:
        means = [expected[setting.weighted][alpha][name].mean() for alpha in ALPHAS]
        np.testing.assert_allclose(search.cv_results_[f"mean_test_{name}"], means, atol=1e-7)


@pytest.fixture(scope="module")
def expected_nested():
    def outer(train, test, weight):
        means = [loop(train, alpha, weight)["veall_zimmermann_r2"].mean() for alpha in ALPHAS]
        return held_out(train, test, ALPHAS[np.argmax(means)], weight)

    return {
        weighted: pd.DataFrame(
            outer(*fold, WEIGHT if weighted else None) for fold in FOLDS.split(X)
        )
        for weighted in (False, True)
    }


def test_nested_cross_validation(setting, expected_nested):
    scorer = SCORERS["veall_zimmermann_r2"]
    search = GridSearchCV(setting.model, setting.grid, cv=setting.cv, scoring=scorer)
    found = cross_validate(
        search, setting.X, y, cv=setting.cv, params=setting.params, scoring=SCORERS
    )
    for name in NAMES:
        np.testing.assert_allclose(
            found[f"test_{name}"], expected_nested[setting.weighted][name], atol=1e-7, err_msg=name
        )


def test_scorers_travel_to_other_processes(expected):
    model = ConditionalLogitClassifier(**KEYS)
    search = GridSearchCV(
        model, {"alpha": ALPHAS}, cv=FOLDS, scoring=SCORERS, refit=False, n_jobs=2
    )
    search.fit(X, y)
    for name in NAMES:
        means = [expected[False][alpha][name].mean() for alpha in ALPHAS]
        np.testing.assert_allclose(search.cv_results_[f"mean_test_{name}"], means, atol=1e-7)


def test_a_search_without_routing_hands_weights_to_each_scorer(expected):
    model = ConditionalLogitClassifier(**KEYS)
    search = GridSearchCV(model, {"alpha": [0.0]}, cv=FOLDS, scoring=SCORERS, refit=False)
    results = search.fit(X, y, sample_weight=WEIGHT).cv_results_
    found = [results[f"mean_test_{name}"][0] for name in NAMES]
    np.testing.assert_allclose(found, expected[True][0.0][NAMES].mean(), atol=1e-7)


def test_a_weight_column_reaches_scorers_without_routing(expected):
    model = ConditionalLogitClassifier(**KEYS, weight="w")
    found = cross_val_score(model, X.assign(w=WEIGHT), y, cv=FOLDS, scoring=SCORERS["maddala_r2"])
    np.testing.assert_allclose(found, expected[True][0.0]["maddala_r2"], atol=1e-7)


def test_a_scorer_refuses_cases_that_were_cut_apart():
    model = ConditionalLogitClassifier(**KEYS).fit(X, y)
    with pytest.raises(ValueError, match=r"no chosen row.*CaseKFold"):
        SCORERS["mcfadden_r2"](model, X[:200], y[:200])


def test_a_scorer_takes_requests_as_scikit_learns_do(survey, logit):
    X, y = survey
    cv, shared = CaseKFold(3, case="case"), metrics.mcfadden_r2_scorer
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        shared.set_score_request(sample_weight=False)
    with config_context(enable_metadata_routing=True):
        scoring = {
            "weighted": shared,
            "plain": shared.set_score_request(sample_weight=False),
            "other": metrics.make_choice_scorer(metrics.mcfadden_r2_score),
        }
        scoring["other"].set_score_request(sample_weight="other")
        search = GridSearchCV(logit().set_fit_request(sample_weight=False), {}, cv=cv, refit=False)
        search = pickle.loads(pickle.dumps(clone(search.set_params(scoring=scoring))))
        found = search.fit(X, y, sample_weight=X["w"], other=1 / X["w"]).cv_results_
    train, test = next(cv.split(X))
    model, X, y = logit().fit(X.iloc[train], y.iloc[train]), X.iloc[test], y.iloc[test]
    for name, weight in {"weighted": X["w"], "plain": None, "other": 1 / X["w"]}.items():
        expected = of_model(model, X, y, 5, weight=weight)["mcfadden_r2"]
        assert found[f"split0_test_{name}"] == pytest.approx([expected])


def test_pickled_scorers_name_only_public_paths():
    assert b"metrics._" not in pickle.dumps(SCORERS)
    assert repr(pickle.loads(pickle.dumps(SCORERS))) == repr(SCORERS)


def test_a_validation_curve_is_labelled_with_the_measure(survey, logit):
    display = ValidationCurveDisplay.from_estimator(
        logit(),
        *survey,
        param_name="alpha",
        param_range=[0.1, 1],
        cv=CaseKFold(2, case="case"),
        scoring=metrics.log_likelihood_scorer,
    )
    assert display.ax_.get_ylabel() == "Log likelihood"
