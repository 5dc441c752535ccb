import numpy as np
import pandas as pd
import pytest
from scipy import optimize, signal, special

from sklearn_choice import LogitClassifier, OmittedTermWarning, SeparationWarning
from sklearn_choice.datasets import make_choices
from sklearn_choice.inference import likelihood_ratio_test
from sklearn_choice.model_selection import leave_one_out_proba
from tests.helpers import assert_same_fit, dummy_design, long_model, softmax_by_case
from tests.reference import assert_matches_terms, load_reference


def slow_firth(design, X, y, coef):
    """Return the log-likelihood, the penalty and the information."""
    proba = softmax_by_case(design @ coef, X["case"])
    means = pd.DataFrame(design * proba[:, None]).groupby(X["case"].to_numpy()).transform("sum")
    centred = design - means.to_numpy()
    information = (centred.T * proba) @ centred
    return (
        np.log(proba[np.asarray(y) == 1]).sum(),
        np.linalg.slogdet(information)[1] / 2,
        information,
    )


@pytest.fixture(scope="module")
def separated():
    """Uneven, shuffled sets in which the largest x0 is always chosen."""
    X, _ = make_choices(
        25, 3, 2, n_case_features=1, min_alternatives=2, shuffle=True, random_state=0
    )
    return X, X["x0"] == X.groupby("case")["x0"].transform("max")


@pytest.mark.parametrize("name", ["sex2_firth", "infert_firth"])
def test_matches_r(name):
    expected, X, y, params = load_reference(name, shuffle=True)
    model = long_model(firth=True, **{"alternative": None} | params).fit(X, y)
    assert_matches_terms(model, expected["terms"])
    assert model.log_likelihood_ == pytest.approx(expected["loglik"], rel=1e-8)


@pytest.mark.parametrize("tied", [False, True])
def test_complete_separation_matches_a_slow_likelihood(separated, tied):
    X, y = separated
    model = long_model(firth=True, tied=[["const"]] if tied else None).fit(X, y)
    design, table = dummy_design(model, X), model.coef_table()
    if tied:
        design, table = np.column_stack([design[:, :2].sum(axis=1), design[:, 2:]]), table[1:]
    best = optimize.minimize(
        lambda at: -sum(slow_firth(design, X, y, at)[:2]), np.zeros(len(table))
    )
    log_likelihood, _, information = slow_firth(design, X, y, best.x)
    np.testing.assert_allclose(table["coef"], best.x, atol=2e-4)
    np.testing.assert_allclose(table["std_err"] ** 2, np.linalg.inv(information).diagonal(), 1e-3)
    assert model.log_likelihood_ == pytest.approx(log_likelihood, abs=1e-3)


def test_the_higher_of_two_maxima_is_found():
    x, y = np.array([[-1.0], [-1.0], [1.0], [1.0], [1.0], [20.0]]), [0, 0, 1, 1, 1, 1]
    slopes = np.linspace(0, 4, 4001)
    proba = special.expit(x * slopes)
    objective = np.log(special.expit(np.abs(x) * slopes)).sum(axis=0)
    objective += np.log((x**2 * proba * (1 - proba)).sum(axis=0)) / 2
    assert len(signal.argrelmax(objective)[0]) == 2
    model = LogitClassifier(firth=True, fit_intercept=False).fit(x, y)
    assert model.coef_.item() == pytest.approx(slopes[objective.argmax()], abs=1e-3)


def test_a_saturated_multinomial_logit_adds_a_half_to_each_count():
    counts = np.array([[4, 0, 0], [0, 3, 1]])
    group, label = np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), axis=1)
    model = LogitClassifier(firth=True).fit(group[:, None], label)
    expected = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba([[0], [1]]), expected, rtol=1e-7)


def test_weights_repeat_cases_and_omitted_terms_change_nothing(separated):
    X, y = separated
    weight = 1 + X["case"] % 2
    again = X[weight == 2].assign(case=lambda X: X["case"] + 100)
    repeated = long_model(firth=True).fit(pd.concat([X, again]), np.append(y, y[weight == 2]))
    model = long_model(firth=True, weight="w", weight_type="frequency")
    assert_same_fit(model.fit(X.assign(w=weight), y), repeated, rtol=1e-6)
    plain = long_model(firth=True).fit(X, y)
    model.set_params(weight_type="sampling").fit(X.assign(w=1000.0), y)
    np.testing.assert_allclose(model.coef_, plain.coef_, rtol=1e-6)
    with pytest.warns(OmittedTermWarning):
        table = long_model(firth=True).fit(X.assign(twice=2 * X["x0"]), y).coef_table()
    np.testing.assert_allclose(table.drop("twice"), plain.coef_table(), rtol=1e-6)


def test_leave_one_out_refits_with_the_penalty():
    X, y = np.arange(6.0)[:, None], np.array([0, 0, 1, 0, 1, 1])
    model = LogitClassifier(firth=True)
    found = leave_one_out_proba(model, X, y, progress=False)
    np.testing.assert_allclose(found[:1], model.fit(X[1:], y[1:]).predict_proba(X[:1]))


def test_the_warning_names_it_and_likelihood_ratios_are_refused(separated):
    with pytest.warns(SeparationWarning, match="firth=True"):
        long_model().fit(*separated)
    small, large = (long_model(firth=True, features=f).fit(*separated) for f in (["x0"], None))
    with pytest.raises(ValueError, match="has Firth's penalty"):
        likelihood_ratio_test(small, large)
    assert "LR test of" not in str(large.summary())


@pytest.mark.parametrize("params", [{"alpha": 0.1}, {"scale": "x1"}, {"firth": "yes"}])
def test_what_does_not_go_with_it_is_refused(separated, params):
    with pytest.raises(ValueError, match="firth"):
        long_model(**{"firth": True} | params).fit(*separated)
