"""`standardize` equals the same penalty on columns that were scaled by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_choice import ConditionalLogitClassifier, LatentClassLogitClassifier, LogitClassifier
from sklearn_choice.datasets import load_election
from tests.helpers import long_model, widened


def within(X, columns, weight=None):
    deviations = columns - columns.groupby(X["case"]).transform("mean")
    return np.sqrt(np.average(deviations**2, axis=0, weights=weight))


def test_attributes_traits_levels_and_weights(uneven):
    X, y = uneven
    trait = X.columns.difference(["case", "alternative", "x0", "x1"])[0]
    X = X.assign(x0=1e3 * X["x0"] + 1e9, w=1 + X["case"] % 3)
    seat = np.random.default_rng(0).choice(list("abb"), len(X))
    cells = X[["x0", "x1"]].assign(b=1.0 * (seat == "b"))
    cases = X.drop_duplicates("case")
    between = np.sqrt(np.cov(cases[trait], aweights=cases["w"], ddof=0))
    spreads = within(X, cells, X["w"])
    scaled = X.assign(**cells / spreads, **{trait: X[trait] / between})
    params = {"alpha": 0.02, "l1_ratio": 0.3, "weight": "w", "alternative_specific": ["x1"]}
    expected = long_model(**params).fit(scaled, y)
    model = long_model(standardize=True, **params).fit(X.assign(seat=seat), y)
    assert_allclose(model.predict_proba(X.assign(seat=seat)), expected.predict_proba(scaled), 1e-5)
    assert model.coef_[0] == pytest.approx(expected.coef_[0] / spreads[0], rel=1e-5)


def test_layouts_and_formulas_agree(uneven):
    X, y = uneven
    params = {"alpha": 0.05, "standardize": True}
    expected = long_model(features=["x0", "x1"], **params).fit(X, y)
    model = ConditionalLogitClassifier(
        layout="wide", availability="av", formula="I(100 * x0) + x1", **params
    ).fit(*widened(X, y))
    assert_allclose(model.coef_ * [100, 1], expected.coef_, rtol=1e-6)


def test_binary_logit_equals_scikit_learn_behind_a_scaler():
    X, y = load_election(return_X_y=True)
    X = X[["age", "education", "income"]]
    ridge, total = LogisticRegression(tol=1e-10), 0.1 * len(X)
    # scikit-learn 1.10 replaces C by its inverse.
    ridge.set_params(**{"alpha": total} if "alpha" in ridge.get_params() else {"C": 1 / total})
    peer = make_pipeline(StandardScaler(), ridge)
    model = LogitClassifier(alpha=0.1, standardize=True).fit(X, y)
    assert_allclose(model.predict_proba(X), peer.fit(X, y).predict_proba(X), atol=1e-6)


def test_sparse_columns_without_a_hessian(uneven):
    X, y = uneven
    matrix = sparse.random_array((len(X), 300), density=0.05, rng=0).tocsr()
    spreads = within(X, pd.DataFrame(matrix.toarray(), X.index))
    model = ConditionalLogitClassifier(alpha=0.1, standardize=True).fit(matrix, y, groups=X["case"])
    expected = ConditionalLogitClassifier(alpha=0.1).fit(matrix / spreads, y, groups=X["case"])
    assert_allclose(model.coef_ * spreads, expected.coef_, atol=1e-5)


def test_every_class_gets_the_same_scales(travel):
    X, y = travel
    model = LatentClassLogitClassifier(
        case="traveller", features=["gcost", "wait"], alpha=0.002, standardize=True, n_init=1
    )
    expected = model.fit(X, y).predict_proba(X)
    X = X.assign(wait=X["wait"] / 60)
    assert_allclose(model.fit(X, y).predict_proba(X), expected, atol=1e-4)
