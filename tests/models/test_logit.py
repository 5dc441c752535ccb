import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from sklearn_choice import LogitClassifier
from sklearn_choice.datasets import load_election


@pytest.fixture
def election():
    X, y = load_election(return_X_y=True)
    return X[["age", "education", "income"]].assign(age2=X["age"] ** 2), y, X["party_id"]


def test_multinomial_matches_statsmodels(election):
    X, _, party = election
    model = LogitClassifier().fit(X, party)
    expected = sm.MNLogit(party, sm.add_constant(X)).fit(disp=0, tol=1e-12)
    np.testing.assert_allclose(
        model.coef_table()["std_err"], expected.bse.to_numpy().ravel(), rtol=1e-6
    )
    np.testing.assert_allclose(
        np.c_[model.intercept_, model.coef_][1:], expected.params.T, atol=1e-8
    )
    np.testing.assert_array_equal(model.coef_[0], 0)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict(), atol=1e-9)


@pytest.mark.parametrize("base", ["Clinton", "Dole"])
def test_binary_coefficients_are_those_of_the_second_class(election, base):
    X, y, _ = election
    y = y.map({0: "Clinton", 1: "Dole"})
    model = LogitClassifier(base_alternative=base).fit(X, y)
    expected = LogisticRegression(solver="newton-cholesky", tol=1e-12)
    expected.set_params(**{"alpha": 0} if "alpha" in expected.get_params() else {"C": np.inf}).fit(
        X, y
    )
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-6)
    np.testing.assert_allclose(model.intercept_, expected.intercept_, rtol=1e-6)
    np.testing.assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-7)
    np.testing.assert_array_equal(model.predict(X), expected.predict(X))
    np.testing.assert_allclose(
        cross_val_predict(
            model.set_params(classes=["Clinton", "Dole"]), X, y, method="predict_proba"
        ),
        cross_val_predict(expected, X, y, method="predict_proba"),
        atol=1e-7,
    )


def test_a_categorical_target_sets_the_base_but_classes_stay_sorted(election):
    X, y, _ = election
    y = y.map({0: "a", 1: "b"}).astype("category").cat.reorder_categories(["b", "a"])
    model = LogitClassifier().fit(X, y)
    assert model.classes_.tolist() == ["a", "b"]
    assert model.coef_table().index[0] == ("const", "a")


def test_scoring_a_class_that_the_fit_never_saw(election):
    X, _, party = election
    model = LogitClassifier().fit(X[party < 6], party[party < 6])
    with pytest.warns(UserWarning, match="y holds 6"):
        assert model.score(X, party) == pytest.approx((model.predict(X) == party).mean())
