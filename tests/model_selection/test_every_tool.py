"""Each of scikit-learn's tools equals a loop by case, or says what to use instead.

The table in docs/scikit-learn-tools.md shows the result.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn import calibration, clone, ensemble, feature_selection, inspection
from sklearn import model_selection as sk
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_choice import ConditionalLogitClassifier, long_to_wide
from sklearn_choice.datasets import make_choices
from sklearn_choice.metrics import log_likelihood_scorer
from sklearn_choice.model_selection import CaseKFold
from tests.helpers import long_model

FOLDS, ALPHAS = CaseKFold(2, case="case"), [0.3, 0.01]
SCORED = {"cv": FOLDS, "scoring": log_likelihood_scorer}
STRICT = SCORED | {"error_score": "raise"}


@dataclass
class Problem:
    model: Any
    X: pd.DataFrame
    y: pd.Series

    @property
    def data(self):
        return self.X, self.y

    @property
    def given(self):
        return self.model, self.X, self.y

    @property
    def ids(self):
        return self.X.reset_index()["case"].to_numpy()

    def fit(self, rows=slice(None), **params):
        return clone(self.model).set_params(**params).fit(self.X.iloc[rows], self.y.iloc[rows])

    def folds(self, **params):
        """Yield a fit to one half of the cases, and the rows of the other."""
        for test in (self.ids < 100, self.ids >= 100):
            yield self.fit(~test, **params), test

    def score(self, model, rows):
        """The mean log-probability of the choices."""
        proba, y = model.predict_proba(self.X.iloc[rows]), self.y.iloc[rows].to_numpy()
        chosen = proba[np.arange(len(y)), model.classes_.searchsorted(y)]
        return np.log(chosen[y == 1] if self.model.layout == "long" else chosen).mean()

    def scores(self, **params):
        return [self.score(*fold) for fold in self.folds(**params)]

    def held_out(self, method="predict_proba"):
        result = np.empty_like(getattr(self.fit(), method)(self.X))
        for model, test in self.folds():
            result[test] = getattr(model, method)(self.X[test])
        return result


def make_problem(layout):
    X, y = make_choices(200, 3, n_case_features=1, min_alternatives=2, shuffle=True, random_state=0)
    if layout == "long":
        return Problem(long_model(), X, y)
    X["alternative"] = X["alternative"].map({0: "car", 1: "air", 2: "bus"})
    X, y = long_to_wide(X, y, case="case", alternative="alternative")
    params = {"attributes": ["x0", "x1"], "availability": "available"}
    model = ConditionalLogitClassifier(layout="wide", classes=["air", "bus", "car"], **params)
    return Problem(model, X.fillna(0), y)


def cross_validation(p):
    return sk.cross_validate(*p.given, **STRICT)["test_score"], p.scores()


def out_of_fold_predictions(p):
    return sk.cross_val_predict(*p.given, cv=FOLDS, method="predict_proba"), p.held_out()


def grid_search(p):
    search = sk.GridSearchCV(p.model, {"alpha": ALPHAS}, **STRICT).fit(*p.data)
    return search.cv_results_["mean_test_score"], [np.mean(p.scores(alpha=a)) for a in ALPHAS]


def random_search(p):
    search = sk.RandomizedSearchCV(p.model, {"alpha": ALPHAS}, n_iter=1, random_state=0, **STRICT)
    return search.fit(*p.data).best_score_, np.mean(p.scores(**search.best_params_))


def validation_curve(p):
    found = sk.validation_curve(*p.given, param_name="alpha", param_range=ALPHAS, **STRICT)
    return found[1], [p.scores(alpha=alpha) for alpha in ALPHAS]


def halving_search(p):
    options = {"factor": 2, "random_state": 0, **STRICT}
    search = sk.HalvingGridSearchCV(p.model, {"alpha": ALPHAS}, **options).fit(*p.data)
    return search.best_score_, np.mean(p.scores(**search.best_params_))


def learning_curve(p):
    found = sk.learning_curve(*p.given, train_sizes=[80], **STRICT)[2][0]
    return found, [p.score(p.fit(np.flatnonzero(~test)[:80]), test) for _, test in p.folds()]


def permutation_test(p):
    return sk.permutation_test_score(p.model, p.X, p.y.to_numpy(), n_permutations=1, **SCORED)


def permutation_test_within_cases(p):
    options = {"groups": p.ids, "n_permutations": 1, "random_state": 0, **SCORED}
    score, permuted, _ = sk.permutation_test_score(p.model, p.X, p.y.to_numpy(), **options)
    rng, y = np.random.RandomState(0), p.y.copy()
    for rows in (np.flatnonzero(p.ids == case) for case in range(200)):
        y.iloc[rows] = p.y.iloc[rng.permutation(rows)].to_numpy()
    return [score, *permuted], [np.mean(p.scores()), np.mean(Problem(p.model, p.X, y).scores())]


def threshold(p):
    cuts, proba = np.array([0.3, 0.5, 0.7]), p.held_out()[:, 1]
    options = {"thresholds": cuts, "scoring": "accuracy", "store_cv_results": True}
    found = sk.TunedThresholdClassifierCV(p.model, cv=FOLDS, **options).fit(*p.data).cv_results_
    right = pd.DataFrame((proba[:, None] >= cuts) == p.y.to_numpy()[:, None])
    # It interpolates between the probabilities that occur.
    assert found["scores"] == pytest.approx(right.groupby(p.ids < 100).mean().mean(), abs=0.005)
    marks = sk.FixedThresholdClassifier(p.model, threshold=0.4).fit(*p.data).predict(p.X)
    return marks, p.fit().predict_proba(p.X)[:, 1] >= 0.4


def voting(p):
    members = [(str(alpha), clone(p.model).set_params(alpha=alpha)) for alpha in ALPHAS]
    found = ensemble.VotingClassifier(members, voting="soft").fit(*p.data).predict_proba(p.X)
    return found, np.mean([p.fit(alpha=alpha).predict_proba(p.X) for alpha in ALPHAS], axis=0)


def stacking(p):
    found = ensemble.StackingClassifier([("logit", p.model)], cv=FOLDS).fit(*p.data)
    used = slice(p.model.layout == "long", None)
    final = LogisticRegression().fit(p.held_out()[:, used], p.y)
    return found.predict_proba(p.X), final.predict_proba(p.fit().predict_proba(p.X)[:, used])


def bagging(p):
    ensemble.BaggingClassifier(p.model, 2).fit(*p.data)


def bagging_with_names(p):
    names = FunctionTransformer(pd.DataFrame, kw_args={"columns": p.X.columns})
    bag = ensemble.BaggingClassifier(make_pipeline(names, p.model), 2, random_state=0).fit(*p.data)
    members = [p.fit(rows).predict_proba(p.X) for rows in bag.estimators_samples_]
    return bag.predict_proba(p.X), np.mean(members, axis=0)


def boosting(p):
    ensemble.AdaBoostClassifier(p.model, n_estimators=2).fit(*p.data)


def calibrated(p, model, rows):
    """Calibrate on some rows, in one fold that tests them all."""
    fold = [(np.arange(rows.sum()),) * 2]
    calibrator = calibration.CalibratedClassifierCV(FrozenEstimator(model), cv=fold)
    return calibrator.fit(p.X[rows], p.y[rows]).predict_proba(p.X)


def calibrating(p):
    found = calibration.CalibratedClassifierCV(p.model, cv=FOLDS).fit(*p.data)
    return found.predict_proba(p.X), np.mean([calibrated(p, *fold) for fold in p.folds()], axis=0)


def calibrating_a_frozen_model(p, cv=FOLDS):
    found = calibration.CalibratedClassifierCV(FrozenEstimator(p.fit()), cv=cv).fit(*p.data)
    return found.predict_proba(p.X), calibrated(p, p.fit(), p.ids >= 0)


def calibrating_a_frozen_model_by_row(p):
    return calibrating_a_frozen_model(p, cv=None)


def select_from_model(p):
    feature_selection.SelectFromModel(p.model).fit(*p.data).get_support()


def recursive_elimination(p):
    feature_selection.RFE(p.model).fit(*p.data)


def recursive_elimination_cv(p):
    feature_selection.RFECV(p.model, cv=list(FOLDS.split(p.X))).fit(*p.data)


def sequential_selection(p):
    feature_selection.SequentialFeatureSelector(p.model, cv=FOLDS).fit(*p.data)


def permutation_importance(p):
    inspection.permutation_importance(p.fit(), *p.data, n_repeats=1, random_state=0)


def partial_dependence(p):
    model, grid = p.fit(), {"z0": [-1.0, 1.0]}
    found = inspection.partial_dependence(model, p.X, ["z0"], custom_values=grid).average
    means = np.transpose([model.predict_proba(p.X.assign(z0=z)).mean(axis=0) for z in grid["z0"]])
    return found, means[-len(found) :]


WORKS, NOT_FOR_IT = "works", "does not apply"
NAMES, FEATURES = "long_to_wide.*FunctionTransformer", "features=.*GridSearchCV"
TABLE = [
    # The tool, and its outcome on long and on wide data.
    (cross_validation, WORKS, WORKS),
    (out_of_fold_predictions, WORKS, WORKS),
    (grid_search, WORKS, WORKS),
    (random_search, WORKS, WORKS),
    (validation_curve, WORKS, WORKS),
    (halving_search, "long_to_wide", WORKS),
    (learning_curve, "case_learning_curve", WORKS),
    (permutation_test, "permutation_test_score.*groups=", "permutation_test_score.*groups="),
    (permutation_test_within_cases, WORKS, NOT_FOR_IT),
    (threshold, WORKS, NOT_FOR_IT),
    (voting, WORKS, WORKS),
    (stacking, WORKS, WORKS),
    (bagging, NAMES, NAMES),
    (bagging_with_names, "long_to_wide", WORKS),
    (boosting, "BoostedChoiceClassifier", "BoostedChoiceClassifier"),
    (calibrating, WORKS, WORKS),
    (calibrating_a_frozen_model, WORKS, WORKS),
    (calibrating_a_frozen_model_by_row, "cv=CaseKFold", WORKS),
    (select_from_model, "feature_importances_", "feature_importances_"),
    (recursive_elimination, FEATURES, FEATURES),
    (recursive_elimination_cv, FEATURES, FEATURES),
    (sequential_selection, FEATURES, FEATURES),
    (permutation_importance, "sklearn_choice.inspection", "sklearn_choice.inspection"),
    (partial_dependence, WORKS, WORKS),
]


@pytest.mark.parametrize(
    ("tool", "layout", "outcome"),
    [
        (tool, layout, outcome)
        for tool, *outcomes in TABLE
        for layout, outcome in zip(["long", "wide"], outcomes, strict=True)
        if outcome != NOT_FOR_IT
    ],
)
def test_tool(tool, layout, outcome):
    if outcome == WORKS:
        np.testing.assert_allclose(*tool(make_problem(layout)), atol=1e-7)
    else:
        with pytest.raises((ValueError, UserWarning), match=f"(?s){outcome}"):
            tool(make_problem(layout))


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_calibration_keeps_a_true_model_with_sure_outcomes(layout):
    p = make_problem(layout)
    if layout == "long":
        p.X["open"] = (p.y == 1) | (np.arange(len(p.y)) % 3 > 0)
        p.model.set_params(availability="open")
    model = p.fit()
    found = calibrated(p, model, p.ids >= 0)
    assert np.abs(found - model.predict_proba(p.X)).mean() < 0.05


def test_folds_by_row_are_noticed_in_large_sets_and_in_sorted_rows():
    X, y = make_choices(400, 20, shuffle=True, random_state=0)
    model = long_model().fit(X, y)
    # From scikit-learn 1.10 on, calibrators call predict_proba, which only warns.
    with pytest.raises((ValueError, UserWarning), match="cv=CaseKFold"):
        calibration.CalibratedClassifierCV(FrozenEstimator(model)).fit(X, y)
    with pytest.raises(ValueError, match="cv=CaseKFold"):
        model.decision_function(X[::5])
    with pytest.warns(UserWarning, match="cv=CaseKFold"):
        model.predict_proba(X[::5])
    model.predict_proba(X[X["alternative"] <= 1 + X["case"] % 19])
    with pytest.warns(UserWarning, match="cv=CaseKFold"):
        model.decision_function(X.sort_values("case")[:-1])
