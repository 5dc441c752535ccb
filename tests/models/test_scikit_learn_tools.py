"""The estimator inside scikit-learn's tools; the scorers have tests of their own."""

import numpy as np
import pytest
from sklearn import clone, config_context
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import RFECV
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
    learning_curve,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.metrics import mcfadden_r2_scorer
from sklearn_choice.model_selection import CaseKFold
from tests.helpers import long_model, travel_model, widened

FOLDS = CaseKFold(3, case="case", shuffle=True, random_state=0)


def test_cross_val_predict_equals_a_loop(uneven):
    X, y = uneven
    expected = np.empty((len(X), 2))
    for train, test in FOLDS.split(X):
        expected[test] = long_model().fit(X.iloc[train], y.iloc[train]).predict_proba(X.iloc[test])
    np.testing.assert_allclose(
        cross_val_predict(long_model(), X, y, cv=FOLDS, method="predict_proba"), expected
    )


def test_cross_val_predict_keeps_wide_labels_and_columns_together(uneven):
    X, y = uneven
    X, y = widened(X.assign(alternative=X["alternative"].map(dict(enumerate("dbca")))), y)
    model = ConditionalLogitClassifier(
        layout="wide", attributes=["x0", "x1"], availability="av", base_alternative="c"
    )
    expected = np.empty((len(X), 4))
    for train, test in StratifiedKFold().split(X, y):
        expected[test] = clone(model).fit(X.iloc[train], y.iloc[train]).predict_proba(X.iloc[test])
    with pytest.raises(
        ValueError, match=r"no alternative: 0, 1, 2, 3.*classes=\['a', 'b', 'c', 'd'"
    ):
        cross_val_predict(model, X, y, method="predict_proba")
    model.set_params(classes=list("abcd"))
    np.testing.assert_allclose(cross_val_predict(model, X, y, method="predict_proba"), expected)


def test_stock_scorers_work_with_case_and_fail_loudly_with_groups(uneven):
    X, y = uneven
    model = long_model().fit(X, y)
    assert get_scorer("roc_auc")(model, X, y) == pytest.approx(
        roc_auc_score(y, model.predict_proba(X)[:, 1])
    )
    features, params = X[["x0", "x1"]], {"groups": X["case"]}
    bare, failure = (
        ConditionalLogitClassifier(),
        pytest.raises(ValueError, match=r"(?s)case='case_id'.*groups="),
    )
    with failure:
        cross_val_score(bare, features, y, groups=X["case"], cv=CaseKFold(), error_score="raise")
    with config_context(enable_metadata_routing=True):
        with failure:
            cross_val_score(
                bare,
                features,
                y,
                params=params,
                cv=CaseKFold(),
                scoring="roc_auc",
                error_score="raise",
            )
        with failure:
            cross_val_predict(
                bare, features, y, params=params, cv=CaseKFold(), method="predict_proba"
            )
        search = GridSearchCV(bare, {"alpha": [0.0]}, cv=CaseKFold()).fit(features, y, **params)
        with failure:
            search.predict_proba(features)


@pytest.mark.parametrize("cv", [4, KFold(3, shuffle=True, random_state=0)])
def test_row_wise_folds_are_refused(travel, cv):
    with pytest.raises(ValueError, match=r"no chosen row.*CaseKFold"):
        cross_val_score(travel_model(on_invalid="drop_case"), *travel, cv=cv, error_score="raise")


def test_a_routed_pipeline_scores_and_predicts(uneven):
    X, y = uneven
    keys, features = (
        {"groups": X["case"], "alternatives": X["alternative"]},
        X.iloc[:, 2:].to_numpy(),
    )
    expected = long_model().fit(X, y)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), ConditionalLogitClassifier()).fit(
            features, y, **keys
        )
        assert pipeline.score(features, y, **keys) == pytest.approx(expected.score(X, y))
        np.testing.assert_allclose(
            pipeline.predict_proba(features, **keys), expected.predict_proba(X)
        )


def test_keys_survive_a_pipeline_in_the_index_or_by_passthrough(uneven):
    X, y = uneven
    expected = long_model().fit(X, y).predict_proba(X)
    indexed = X.set_index(["case", "alternative"])
    scaled = make_pipeline(StandardScaler(), long_model())
    with pytest.raises(ValueError, match=r"set_index.*passthrough"):
        scaled.fit(indexed, y)
    scaled.set_output(transform="pandas").fit(indexed, y)
    np.testing.assert_allclose(scaled.predict_proba(indexed), expected)

    X = X.assign(kind=np.where(X["x0"] > 0.3, "a", "b"))
    steps = [("kind", OneHotEncoder(drop="first", sparse_output=False), ["kind"])]
    columns = ColumnTransformer(steps, remainder="passthrough")
    pipeline = make_pipeline(columns, long_model()).set_output(transform="pandas")
    with pytest.raises(ValueError, match="verbose_feature_names_out=False"):
        pipeline.fit(X, y)
    columns.set_params(verbose_feature_names_out=False)
    np.testing.assert_allclose(
        pipeline.fit(X, y).predict_proba(X), long_model().fit(X, y).predict_proba(X)
    )


def test_learning_curve(travel):
    X, y = travel
    model, folds = (
        travel_model(features=["gcost", "wait"]),
        CaseKFold(3, case="traveller", shuffle=True, random_state=0),
    )
    _, _, scores = learning_curve(
        model,
        X,
        y,
        cv=folds,
        train_sizes=[280, 560],
        scoring=mcfadden_r2_scorer,
        error_score="raise",
    )
    np.testing.assert_allclose(
        scores[-1], cross_val_score(model, X, y, cv=folds, scoring=mcfadden_r2_scorer)
    )


def test_permutation_importance(uneven):
    X, y = uneven
    X = (
        X.assign(noise=np.sin(np.arange(len(X))))
        .set_index(["case", "alternative"])
        .drop(columns="z0")
    )
    found = permutation_importance(
        long_model().fit(X, y), X, y, scoring=mcfadden_r2_scorer, random_state=0
    )
    assert found.importances_mean[:2].min() > 0.03 > abs(found.importances_mean[2])


def test_tools_that_take_single_rows_are_told_what_to_use(travel):
    X, y = travel
    model, cv = long_model(case="traveller", alternative="mode"), CaseKFold(case="traveller")
    with pytest.raises(ValueError, match=r"long_to_wide.*case_learning_curve"):
        learning_curve(model, X, y, cv=cv, train_sizes=[0.5], shuffle=True, error_score="raise")
    with pytest.raises(ValueError, match="features= with GridSearchCV"):
        RFECV(model, cv=cv).fit(X.set_index(["traveller", "mode"]), y)
    for first in ("traveller", "mode", "income"):
        moved = X[[first, *X.columns.drop(first)]]
        with pytest.raises(ValueError, match=r"sklearn_choice\.inspection\.permutation_importance"):
            permutation_importance(model.fit(X, y), moved, y, random_state=0)
