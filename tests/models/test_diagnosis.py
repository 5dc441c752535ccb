import numpy as np
import pandas as pd
import pytest

from sklearn_choice import LogitClassifier, OmittedTermWarning, SeparationWarning
from sklearn_choice.datasets import make_choices
from tests.helpers import long_model


def without_errors(model):
    table = model.coef_table()
    return table.index[table["std_err"].isna()].tolist()


def assert_others_match(model, expected):
    wanted = expected.coef_table()[["coef", "std_err"]]
    np.testing.assert_allclose(
        model.coef_table().loc[wanted.index, wanted.columns], wanted, rtol=1e-6
    )
    assert model.log_likelihood_ == pytest.approx(expected.log_likelihood_, abs=1e-6)


@pytest.mark.parametrize(
    "extra",
    [
        lambda X: 3 * X["x0"] - 1e6 * X["x1"],
        lambda X: X["x0"] + X["z0"] + 1e4,
        lambda X: (X["x0"] + X["x1"]).astype("float32"),
        lambda X: (X["alternative"] == 2) * 7.0,
    ],
)
def test_the_later_collinear_column_is_omitted(uneven, extra):
    X, y = uneven
    with pytest.warns(OmittedTermWarning, match="collinearity.*extra"):
        model = long_model().fit(X.assign(extra=extra), y)
    assert without_errors(model) == [("extra", "")]
    assert model.coef_[-1] == 0
    assert_others_match(model, long_model().fit(X, y))
    assert "(omitted)" in str(model.summary())
    assert model._results.n_slopes == 5


def test_a_column_without_variation_is_omitted(uneven):
    X, y = uneven
    with pytest.warns(OmittedTermWarning, match="no variation.*z0"):
        model = long_model(alternative=None, features=["x0", "z0"]).fit(X, y)
    assert_others_match(model, long_model(alternative=None, features=["x0"]).fit(X, y))


def test_a_declared_but_absent_level_or_alternative_gets_zero(uneven):
    X, y = uneven
    X = X.assign(
        kind=pd.Categorical(np.where(X["x0"] > 0, "a", "b"), ["a", "b", "rare"]),
        alternative=pd.Categorical(X["alternative"], [9, 0, 1, 2, 3]),
    )
    with pytest.warns(OmittedTermWarning, match=r"const \(9\).*kind=rare"):
        model = long_model().fit(X, y)
    rare = X.assign(kind=X["kind"].where(X["kind"] != "a", "rare"))
    np.testing.assert_allclose(model.predict_proba(rare), model.predict_proba(X))


def test_a_role_for_a_column_that_is_no_feature_is_reported(uneven):
    with pytest.warns(OmittedTermWarning, match="Not in the model.*'z0'"):
        long_model(features=["x0"], case_specific=["z0"]).fit(*uneven)


@pytest.mark.parametrize("n_cases", [300, 40_000])
@pytest.mark.parametrize("cov_type", ["hessian", "robust"])
def test_partial_separation_leaves_the_other_terms_right(n_cases, cov_type):
    X, y = make_choices(
        n_cases, 4, 10 if n_cases > 300 else 2, min_alternatives=2, shuffle=True, random_state=0
    )
    sure = X["case"] < 3
    with pytest.warns(SeparationWarning, match="for tip,.*alpha"):
        model = long_model(cov_type=cov_type).fit(X.assign(tip=1e-6 * sure * y), y)
    expected = long_model(cov_type=cov_type).fit(X[~sure], y[~sure])
    assert without_errors(model) == [("tip", "")]
    np.testing.assert_allclose(model.coef_[:-1], expected.coef_, rtol=1e-6)
    np.testing.assert_allclose(
        model.covariance_[:-1, :-1], expected.covariance_, rtol=1e-4, atol=1e-9
    )
    proba = model.predict_proba(X.assign(tip=1e-6 * sure * y))[:, 1]
    np.testing.assert_allclose(proba[sure], y[sure], atol=1e-6)


def test_separation_by_a_combination_names_its_columns(uneven):
    X, y = uneven
    noise = np.random.default_rng(0).normal(size=len(X))
    with pytest.warns(SeparationWarning, match="for a, b,"):
        model = long_model().fit(X.assign(a=noise + y * (X["case"] < 20), b=5 * noise), y)
    assert without_errors(model) == [("a", ""), ("b", "")]


def test_complete_separation_leaves_no_error_and_a_penalty_mends_it(uneven):
    X, y = uneven
    X = X.assign(leak=y + 0.1 * np.sin(np.arange(len(X))))
    with pytest.warns(SeparationWarning, match="leak"):
        model = long_model().fit(X, y)
    assert model.coef_table()["p_value"].isna().all()
    assert model.score(X, y) == 1
    assert "(separated)" in str(model.summary())
    assert np.abs(long_model(alpha=1e-4).fit(X, y).coef_).max() < 20


def test_one_lucky_row_among_very_many_is_separation():
    X, y = make_choices(300, 200, constants=False, random_state=0)
    with pytest.warns(SeparationWarning, match="for tip,"):
        long_model(fit_intercept=False).fit(X.assign(tip=y * (X["case"] == 0)), y)


@pytest.mark.parametrize("alpha", [0.0, 0.01])
def test_an_alternative_that_nobody_chose(uneven, alpha):
    X, y = uneven
    kept = ~X["case"].isin(X.loc[(y == 1) & (X["alternative"] == 3), "case"])
    kept &= X["case"].map(X[X["alternative"] != 3].groupby("case").size()) > 1
    X, y = X[kept], y[kept]
    with pytest.warns(SeparationWarning, match="Nobody chose 3: drop it"):
        model = long_model(alpha=alpha).fit(X, y)
    assert_others_match(
        model, long_model(alpha=alpha).fit(X[X["alternative"] != 3], y[X["alternative"] != 3])
    )


def test_a_level_with_one_outcome_in_a_binary_logit():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=400), "group": np.where(np.arange(400) < 250, 1, 0)})
    y = (X["x"] + rng.logistic(size=400) > 0) | (X["group"] == 1)
    with pytest.warns(SeparationWarning):
        model = LogitClassifier().fit(X, y)
    assert without_errors(model) == [("group", True)]
    assert_others_match(model, LogitClassifier(features=["x"]).fit(X[250:], y[250:]))


def test_a_large_but_finite_effect_raises_no_alarm():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50_000, 1))
    model = LogitClassifier().fit(x, 300 * x[:, 0] + rng.logistic(size=len(x)) > 0)
    assert abs(model.coef_[0, 0] - 300) < 3 * np.sqrt(model.covariance_[1, 1])


@pytest.mark.parametrize("size", [1e4, 1e9])
def test_one_huge_value_raises_no_alarm(uneven, size):
    X, y = uneven
    expected = long_model().fit(X[X["case"] > 0], y[X["case"] > 0])
    X = X.assign(x0=X["x0"] + size * np.sign(expected.coef_[0]) * y * (X["case"] == 0))
    assert_others_match(long_model().fit(X, y), expected)


def test_a_rare_dummy_that_is_always_zero_in_a_training_fold(uneven):
    X, y = uneven
    X = X.assign(promo=(X["case"] == 0) & (y == 1))
    with pytest.warns(OmittedTermWarning, match="no variation.*promo"):
        model = long_model().fit(X[X["case"] > 0], y[X["case"] > 0])
    np.testing.assert_allclose(model.predict_proba(X), model.predict_proba(X.assign(promo=False)))


@pytest.mark.parametrize("tol", [1e-4, 1e-1])
def test_a_loose_tolerance_does_not_hide_separation(uneven, tol):
    X, y = uneven
    with pytest.warns(SeparationWarning, match="for tip,"):
        long_model(tol=tol).fit(X.assign(tip=y * (X["case"] == 0)), y)


@pytest.mark.filterwarnings("ignore::sklearn_choice.SeparationWarning")
@pytest.mark.filterwarnings("ignore::sklearn_choice.OmittedTermWarning")
def test_tiny_separated_fits_converge_to_what_they_report():
    for seed in range(60):
        X, y = make_choices(
            8 + seed % 9, 4, 3, n_case_features=1, min_alternatives=2, random_state=seed
        )
        model = long_model().fit(X, y)
        actual = model.predict_log_proba(X)[y == 1, 1].sum()
        assert model.log_likelihood_ == pytest.approx(actual, abs=1e-8)


def test_an_absent_alternative_has_the_constant_zero_beside_centred_columns(uneven):
    X, y = uneven
    X = X.assign(x0=X["x0"] + 50, alternative=pd.Categorical(X["alternative"], range(5)))
    with pytest.warns(OmittedTermWarning):
        model = long_model(alternative_specific=["x0"]).fit(X, y)
    assert model.intercept_[-1] == 0
    with pytest.raises(ValueError, match="base_alternative= names 4"):
        long_model(base_alternative=4).fit(X, y)


def test_an_absent_first_level_is_not_the_reference(uneven):
    X, y = uneven
    X = X.assign(kind=pd.Categorical(np.where(X["x0"] > 0, "b", "c"), ["a", "b", "c"]))
    with pytest.warns(OmittedTermWarning, match="no variation.*: kind=a"):
        model = long_model().fit(X, y)
    assert "Reference levels: kind=b." in model.summary().notes


def test_an_id_among_the_features_is_named_before_the_fit(uneven):
    X, y = uneven
    with pytest.raises(UserWarning, match="'person' has 150 levels in 300 cases"):
        long_model().fit(X.assign(person="person-" + (X["case"] // 2).astype(str)), y)


@pytest.mark.parametrize("seed", range(10))
def test_a_small_difference_of_large_columns_is_collinear(seed):
    rng = np.random.default_rng(seed)
    net, bonus = rng.normal(50_000, 20_000, 300), rng.normal(size=300)
    with pytest.warns(OmittedTermWarning, match="collinearity with earlier terms: x2"):
        LogitClassifier().fit(np.c_[net, net + bonus, bonus], rng.random(300) < 0.5)
