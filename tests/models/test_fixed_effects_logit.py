import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse, special
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.discrete.conditional_models import ConditionalLogit

from sklearn_choice import (
    ConditionalLogitClassifier,
    FixedEffectsLogit,
    OmittedTermWarning,
    SeparationWarning,
)
from sklearn_choice.model_selection import CaseKFold
from tests.reference import assert_matches_terms, load_reference


def simulate(sizes):
    """Shuffled rows whose case effects are correlated with the column a."""
    rng = np.random.default_rng(0)
    case = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    effect = rng.normal(size=len(sizes))[case]
    X = pd.DataFrame(
        {"case": case, "a": effect + rng.normal(size=len(case)), "b": rng.normal(size=len(case))}
    )
    return X, effect + X["a"] - 0.5 * X["b"] + rng.logistic(size=len(case)) > 0


@pytest.fixture
def panel():
    return simulate(np.arange(80) % 8 + 1)


def fit(X, y, **params):
    return FixedEffectsLogit(case="case", **params).fit(X, y)


def assert_same_fit(first, second):
    np.testing.assert_allclose(first.coef_table(), second.coef_table(), rtol=1e-6, atol=1e-9)
    assert first.log_likelihood_ == pytest.approx(second.log_likelihood_)
    assert first.log_likelihood_null_ == pytest.approx(second.log_likelihood_null_)
    assert first.n_cases_ == second.n_cases_


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(("cov_type", "error"), [("hessian", "se"), ("robust", "se_robust")])
def test_bacteria_matches_r(cov_type, error, shuffle):
    expected, X, y, params = load_reference("bacteria", shuffle=shuffle)
    model = FixedEffectsLogit(**params, cov_type=cov_type).fit(X, y)
    assert_matches_terms(model, expected["terms"], error)
    assert model.n_cases_ == expected["n_cases"]
    assert model.log_likelihood_ == pytest.approx(expected["loglik"], rel=1e-10)
    assert model.log_likelihood_null_ == pytest.approx(expected["loglik_equal_shares"], rel=1e-10)
    assert model.score(X, y) == pytest.approx(expected["loglik"] / expected["n_cases"])
    assert "Set aside 26 cases with only one outcome" in str(model.summary())


@pytest.mark.filterwarnings("ignore:Dropped")
def test_likelihood_and_null_match_statsmodels(panel):
    X, y = panel
    model, peer = fit(X, y), ConditionalLogit(y.astype(int), X[["a", "b"]], groups=X["case"])
    assert model.log_likelihood_ == pytest.approx(peer.loglike(model.coef_))
    np.testing.assert_allclose(peer.score(model.coef_), 0, atol=1e-8)
    cases = y.groupby(X["case"])
    null = -np.log(special.comb(cases.size(), cases.sum())).sum()
    assert model.log_likelihood_null_ == pytest.approx(null)


@pytest.mark.parametrize(
    "params",
    [{}, {"weight": "w"}, {"cluster": "town"}, {"offset": "o"}, {"alpha": 0.1, "l1_ratio": 0.5}],
)
def test_one_positive_per_case_gives_the_conditional_logit(uneven, params):
    X, y = uneven
    X = X.assign(w=X["case"] % 3 + 0.5, town=X["case"] % 11, o=np.sin(X.index))
    params = params | {"features": ["x0", "x1"]}
    logit = ConditionalLogitClassifier(case="case", **params).fit(X, y)
    model = fit(X, y, **params)
    assert_same_fit(model, logit)
    np.testing.assert_allclose(model.predict_utility(X), logit.predict_utility(X), atol=1e-7)


@pytest.mark.parametrize("sizes", [[10] * 3000, [2000]], ids=["many", "large"])
def test_recovers_the_truth(sizes):
    table = fit(*simulate(sizes)).coef_table()
    assert (abs(table["coef"] - [1, -0.5]) < 3 * table["std_err"]).all()
    assert (table["std_err"] < 0.1).all()


def test_frequency_weights_repeat_cases(panel):
    X, y = panel
    weight = X["case"] % 3
    rows = X.index.repeat(weight)
    repeated = X.loc[rows].assign(case=lambda X: 3 * X["case"] + X.groupby(level=0).cumcount())
    params = {"weight_type": "frequency", "cov_type": "robust"}
    model = FixedEffectsLogit(case="case", **params).fit(X, y, sample_weight=weight)
    assert_same_fit(model, fit(repeated, y[rows], **params))
    assert model.score(X, y, weight) == pytest.approx(model.score(repeated, y[rows]))


def test_unavailable_and_dropped_rows_count_as_absent(panel):
    X, y = panel
    gone = (X.index % 7 == 0) & ~y
    holed, expected = X.assign(a=X["a"].mask(gone)), fit(X[~gone], y[~gone])
    assert_same_fit(fit(holed.assign(open=~gone), y, availability="open"), expected)
    assert_same_fit(fit(holed, y, on_invalid="drop_row"), expected)
    whole = ~X["case"].isin(X["case"][gone])
    assert_same_fit(fit(holed, y, on_invalid="drop_case"), fit(X[whole], y[whole]))
    with pytest.raises(ValueError, match="on_invalid"):
        fit(holed, y)


def test_units_and_the_sign_of_y_change_no_test(panel):
    X, y = panel
    changed = fit(X.assign(a=X["a"] + 1e6, b=X["b"] * 1e-9), ~y)
    np.testing.assert_allclose(changed.coef_table()["z"], -fit(X, y).coef_table()["z"], rtol=1e-6)


def test_terms_that_only_set_aside_cases_speak_of_are_omitted(panel):
    X, y = panel
    silent = y.groupby(X["case"]).transform("nunique") == 1
    more = X.assign(age=X["case"] * 0.1, ward=np.where(silent & (X["b"] > 0), "b", "a"))
    with pytest.warns(OmittedTermWarning, match="no variation.*age, ward=b"):
        model = fit(more, y)
    np.testing.assert_allclose(model.predict_utility(more), fit(X, y).predict_utility(X))


@pytest.mark.parametrize("sizes", [[6] * 100, [300] * 2])
def test_separation_is_named_and_the_rest_is_right(sizes):
    X, y = simulate(sizes)
    sure = y & (X.index % 5 == 0)
    with pytest.warns(SeparationWarning, match="for sure,"):
        model = fit(X.assign(sure=sure), y)
    table = model.coef_table()
    np.testing.assert_allclose(table[:2], fit(X[~sure], y[~sure]).coef_table(), atol=1e-6)
    assert table["std_err"].isna().tolist() == [False, False, True]
    assert np.isfinite(fit(X.assign(sure=sure), y, alpha=0.01).coef_).all()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_arrays_with_groups(panel, container):
    X, y = panel
    values, groups = container(X[["a", "b"]].to_numpy()), X["case"].to_numpy()
    model = FixedEffectsLogit().fit(values, y, groups=groups)
    assert_same_fit(model, fit(X, y))
    np.testing.assert_allclose(model.predict_utility(values, groups=groups), values @ model.coef_)


def test_search_pipeline_and_routing(panel):
    X, y = panel
    pipeline = make_pipeline(StandardScaler(), FixedEffectsLogit(case="case"))
    search = GridSearchCV(
        pipeline.set_output(transform="pandas"),
        {"fixedeffectslogit__alpha": [0, 10]},
        cv=CaseKFold(3, case="case"),
    ).fit(X.set_index("case"), y)
    assert search.best_index_ == 0
    with sklearn.config_context(enable_metadata_routing=True):
        routed = cross_val_score(
            FixedEffectsLogit(), X[["a", "b"]], y, cv=CaseKFold(3), params={"groups": X["case"]}
        )
    assert routed.mean() == pytest.approx(search.best_score_)


def test_a_fitted_model_keeps_no_rows():
    small, large = (len(pickle.dumps(fit(*simulate([5] * n)))) for n in (100, 2000))
    assert large < small + 100


def test_bad_input_is_refused(panel):
    X, y = panel
    with pytest.raises(ValueError, match=r"FixedEffectsLogit\(case='case_id'\)"):
        FixedEffectsLogit().fit(X, y)
    with pytest.raises(ValueError, match="both outcomes"):
        fit(X, X["case"] % 2)
    with pytest.raises(ValueError, match="0/1"):
        fit(X, X["case"] % 3)
    with pytest.raises(ValueError, match="needs y"):
        fit(X, y).score(X, None)
