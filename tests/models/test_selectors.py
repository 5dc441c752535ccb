"""scikit-learn's selectors get the right columns, or an error that says how to."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.feature_selection import RFE, RFECV, SelectFromModel
from sklearn.metrics import mean_squared_error, r2_score

from sklearn_choice import (
    ConditionalLogitClassifier,
    FixedEffectsLogit,
    LatentClassLogitClassifier,
    LogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
)
from sklearn_choice.datasets import make_choices
from sklearn_choice.metrics import log_likelihood_scorer
from sklearn_choice.model_selection import CaseKFold
from tests.helpers import long_model, widened

KEYS = {"case": "case", "alternative": "alternative"}
SWAPPED = ["signal", "noise"]


@pytest.fixture(scope="module")
def long():
    X, y = make_choices(400, 3, 1, min_alternatives=2, shuffle=True, random_state=0)
    rng = np.random.default_rng(0)
    X.insert(2, "noise", 10 * rng.normal(size=len(X)))
    return X.rename(columns={"x0": "signal"}), y


def selected(model, X, y, **options):
    """Check that the default reading is refused, and return what the advised one selects."""
    with pytest.raises(ValueError, match="importance_getter='feature_importances_'"):
        SelectFromModel(model, **options).fit(X, y).get_support()
    selector = SelectFromModel(model, importance_getter="feature_importances_", **options)
    return selector.fit(X, y).get_feature_names_out().tolist()


@pytest.mark.parametrize(
    "model",
    [
        long_model(features=SWAPPED),
        FixedEffectsLogit(case="case", features=SWAPPED),
        NestedLogitClassifier(**KEYS, nests={"n": [1, 2]}, fixed={"lambda": 1}),
        MixedLogitClassifier(**KEYS, random={"signal": "normal"}, n_draws=20),
        LatentClassLogitClassifier(**KEYS, n_init=1, alpha=0.01),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore")
def test_other_orders_and_extra_terms(long, model):
    X, y = long
    assert selected(model, X.set_index(["case", "alternative"]), y.to_numpy()) == ["signal"]


def test_keys_and_dummies_that_happen_to_give_a_term_per_column(long):
    X, y = long
    X = X.assign(seat=np.resize(list("abcd"), len(X)))
    assert len(long_model().fit(X, y).coef_) == X.shape[1]
    assert selected(long_model(), X, y, max_features=1) == ["signal"]


def test_a_wide_attribute_is_selected_whole(uneven):
    X, y = widened(*uneven)
    model = ConditionalLogitClassifier(layout="wide", attributes=["x0", "x1"], availability="av")
    table = model.fit(X, y).coef_table()["coef"].abs().groupby("feature").sum()
    expected = [table.get(name.split("_")[0], 0.0) for name in X]
    np.testing.assert_allclose(model.feature_importances_, expected)
    assert len(selected(model, X, y, threshold=1e-9)) == 9


@pytest.mark.parametrize("n_classes", [2, 3])
def test_logit_classifier(n_classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["noise", "signal"])
    y = pd.qcut(X["signal"] + rng.logistic(size=300), n_classes, labels=False)
    assert SelectFromModel(LogitClassifier()).fit(X, y).get_support().tolist() == [False, True]
    assert selected(LogitClassifier(features=SWAPPED), X, y) == ["signal"]
    assert RFE(LogitClassifier()).fit(X, y).support_.tolist() == [False, True]
    with pytest.raises(ValueError, match="feature_importances_"):
        RFE(LogitClassifier(features=[1, 0])).fit(X.to_numpy(), y)


def test_recursive_elimination(long):
    X, y = long
    model, features, ids = ConditionalLogitClassifier(), X[["noise", "signal"]], X["case"]
    assert RFE(model).fit(features, y, groups=ids).support_.tolist() == [False, True]
    with config_context(enable_metadata_routing=True):
        found = RFECV(model, cv=CaseKFold(3), scoring=log_likelihood_scorer)
        assert found.fit(features, y, groups=ids).support_[1]


@pytest.mark.parametrize(
    ("model", "columns"),
    [
        (ConditionalLogitClassifier(case=0), ["case", "signal", "noise"]),
        (ConditionalLogitClassifier(features=[1, 0]), ["noise", "signal"]),
    ],
)
def test_recursive_elimination_of_misplaced_columns(long, model, columns):
    X, y = long
    frame = X[columns].set_axis(range(len(columns)), axis=1)
    for table in (frame, frame.to_numpy()):
        with pytest.raises(ValueError, match="feature_importances_"):
            RFE(model).fit(table, y, groups=X["case"])


def test_recursive_elimination_with_a_trait():
    X, y = make_choices(400, 3, 1, random_state=0)
    features = np.column_stack([np.sin(X["case"]), X["x0"]])
    selector = RFE(ConditionalLogitClassifier())
    keys = {"groups": X["case"], "alternatives": X["alternative"]}
    with pytest.raises(ValueError, match="feature_importances_"):
        selector.fit(features, y, **keys)
    selector.set_params(importance_getter="feature_importances_").fit(features, y, **keys)
    assert selector.support_.tolist() == [False, True]


def test_coef_is_otherwise_an_ordinary_array(long):
    model = long_model(features=SWAPPED).fit(*long)
    coef, plain = model.coef_, model.coef_table().loc[SWAPPED, "coef"].to_numpy()
    np.testing.assert_array_equal(coef, plain)
    assert repr(coef) == repr(plain)
    assert type(2 * coef) is type(pickle.loads(pickle.dumps(coef))) is np.ndarray
    assert isinstance(np.abs(coef).max(), float)
    assert np.linalg.norm(coef) == np.linalg.norm(plain)
    assert mean_squared_error(model.coef_, plain) == r2_score(plain, model.coef_) - 1 == 0
    assert pd.Series(coef).tolist() == plain.tolist()
    assert not np.zeros_like(coef, dtype=bool).any()
    for use in (plt.plot, plt.hist, pd.Series):
        use(coef := model.coef_)
        assert mean_squared_error(coef, plain) == 0
