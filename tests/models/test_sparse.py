"""Sparse columns and many levels give the fit of the same columns, dense."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

from sklearn_choice import ConditionalLogitClassifier, FixedEffectsLogit, LogitClassifier
from sklearn_choice.datasets import make_choices
from sklearn_choice.exceptions import OmittedTermWarning
from tests.helpers import assert_same_fit, long_model, widened

WIDTH = 110
PENALTIES = [{}, {"alpha": 1e-2}, {"alpha": 1e-3, "l1_ratio": 1}]


def indicators(n_rows, width=WIDTH, density=0.1):
    return sparse.random_array((n_rows, width), density=density, format="csr", rng=0)


def as_sparse(frame):
    names = [name for name in frame if name.startswith("s")]
    return frame.astype(dict.fromkeys(names, pd.SparseDtype(float, 0)))


@pytest.fixture(scope="module")
def catalogue():
    """Uneven, shuffled cases, with sparse attributes and then two sparse traits."""
    X, y = make_choices(900, 4, 2, min_alternatives=2, shuffle=True, random_state=0)
    columns = pd.DataFrame(indicators(len(X)).toarray()).add_prefix("s")
    columns[["s108", "s109"]] = indicators(900, 2, 0.3).toarray()[X["case"]]
    X = pd.concat([X.drop(columns="x1"), columns, X["x1"]], axis=1)
    return X.assign(w=1 + X["case"] % 3), y


@pytest.mark.parametrize("penalty", PENALTIES)
def test_sparse_columns_of_long_data(catalogue, penalty):
    X, y = catalogue
    params = {"weight": "w", "offset": "x1", "alternative_specific": ["s3"], **penalty}
    model, dense = (long_model(**params).fit(data, y) for data in (as_sparse(X), X))
    assert (model._results.estimate.hessian is None) == bool(penalty)
    assert model.coef_table().index.equals(dense.coef_table().index)
    columns = ["coef", "std_err"]
    assert_allclose(model.coef_table()[columns], dense.coef_table()[columns], atol=1e-6)
    for data in (X, as_sparse(X)):
        assert_allclose(model.predict_proba(data), dense.predict_proba(X), atol=1e-6)
    with pytest.raises(ValueError, match="case-specific column 's109'"):
        model.predict_proba(X.assign(s109=X["x0"]))


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_sparse_matrix_of_wide_data(n_classes, penalty):
    rng = np.random.default_rng(0)
    X = sparse.hstack([indicators(900), 1e9 + rng.normal(size=(900, 1))], format="csc")
    y = rng.integers(n_classes, size=900)
    model, dense = (LogitClassifier(**penalty).fit(data, y) for data in (X, X.toarray()))
    assert_allclose(model.coef_, dense.coef_, atol=1e-6)
    assert_allclose(model.predict_proba(X), dense.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_fixed_effects(catalogue, penalty):
    X = catalogue[0].drop(columns=["alternative", "w", "s108", "s109"])
    X = X.assign(case=X["case"] // 2)
    y = X["x0"] + np.random.default_rng(0).logistic(size=len(X)) > 0
    model, dense = (
        FixedEffectsLogit(case="case", **penalty).fit(data, y) for data in (as_sparse(X), X)
    )
    assert_allclose(model.coef_, dense.coef_, atol=1e-6)


@pytest.mark.parametrize("cov_type", ["hessian", "robust", "cluster"])
def test_many_levels_equal_their_dummies(cov_type):
    X, y = make_choices(2000, 4, 2, min_alternatives=2, shuffle=True, random_state=0)
    brand = pd.Series(np.random.default_rng(0).integers(100, 160, len(X)), dtype="category")
    dummies = pd.get_dummies(brand, prefix="brand", prefix_sep="=", drop_first=True)
    X["person"] = X["case"] // 5
    params = {"cluster": "person", "cov_type": cov_type}
    model = long_model(**params).fit(X.assign(brand=brand), y)
    assert_same_fit(model, long_model(**params).fit(X.join(dummies), y), rtol=1e-6)


def test_collinear_and_constant_sparse_columns_are_omitted():
    rng, n_rows = np.random.default_rng(0), 60_000
    level = np.minimum(rng.geometric(0.4, n_rows) - 1, 3) * 20
    level += (level == 60) * rng.integers(20, size=n_rows)
    level = np.where(rng.random(n_rows) < 0.1, rng.integers(80, size=n_rows), level)
    case = np.arange(n_rows) // 5
    one_hot = sparse.eye_array(80, format="csr")[level]
    X = sparse.hstack([one_hot, (case % 3 == 0)[:, None] * 0.1])
    with pytest.warns(OmittedTermWarning, match="x80.*x79"):
        long_model(case=None, alternative=None).fit(X, np.arange(n_rows) % 5 == 0, groups=case)


def test_warm_lasso_forgets_a_column_that_is_now_empty():
    X, y = indicators(300), np.arange(300) % 2
    model = LogitClassifier(alpha=1e-3, l1_ratio=1, warm_start=True).fit(X, y)
    X = X @ sparse.diags_array(np.arange(WIDTH) % 9 > 0, dtype=float)
    assert_allclose(model.fit(X, y).coef_, clone(model).fit(X, y).coef_, atol=1e-5)


def test_missing_value_in_a_sparse_column():
    X, y = indicators(300).tolil(), np.arange(300) % 2
    X[5, 7] = np.nan
    with pytest.raises(ValueError, match="infinite values in 7"):
        LogitClassifier(alpha=0.01).fit(X, y)
    assert LogitClassifier(alpha=0.01, on_invalid="drop_case").fit(X, y).n_cases_ == 299


def test_the_columns_of_a_wide_attribute_may_be_sparse():
    X, y = widened(*make_choices(100, 3, 1, random_state=0))
    model = ConditionalLogitClassifier(layout="wide", attributes=["x0"], availability="av")
    packed = X.astype(dict.fromkeys(X.filter(like="x0"), pd.SparseDtype(float, 0)))
    assert_same_fit(clone(model).fit(packed, y), model.fit(X, y))
