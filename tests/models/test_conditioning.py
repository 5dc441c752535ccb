"""Predictions for known persons, against quadrature."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special
from scipy.optimize import approx_fprime

from sklearn_choice import MixedLogitClassifier, load, save, simulate_choices
from sklearn_choice.inspection import predicted_shares
from sklearn_choice.metrics import log_likelihood_scorer
from tests.simulated_panels import KEYS, simulate_panel
from tests.slow_mixed import joint_logs, logit_at, normal_grid

TASTES = np.random.default_rng(1).normal([0.5, -1.0, 0.5], [1.5, 0.7, 0.0], (60, 3))
X, y = simulate_panel(TASTES, 12, uneven=True)
# Persons from 50 up have no past.
IS_PAST = (X["case"] % 3 > 0) & (X["person"] < 50)
PAST, NEW = (X[IS_PAST], y[IS_PAST]), (X[~IS_PAST], y[~IS_PAST])


@pytest.fixture(scope="module")
def fitted():
    random = {"x0": "normal", "x1": "negative_lognormal"}
    return MixedLogitClassifier(**KEYS, random=random, fit_intercept=False).fit(*PAST)


@pytest.fixture(scope="module")
def known(fitted):
    return fitted.condition_on(*PAST)


def by_hand(coef):
    """Return a grid of coefficients, and each person's posterior weights on it."""
    z0, z1, weights = normal_grid(n_nodes=31)
    grid = [coef[0] + coef[3] * z0, -np.exp(coef[1] + coef[4] * z1), coef[2]]
    logs = joint_logs(*PAST, grid).reindex(range(60), fill_value=0.0)
    return grid, special.softmax(logs.to_numpy() + np.log(weights), axis=1)


def proba_by_hand(coef):
    grid, posterior = by_hand(coef)
    return (logit_at(NEW[0], grid) * posterior[NEW[0]["person"]]).sum(axis=1)


def test_predictions_and_scores_match_quadrature(fitted, known):
    (X, y), (grid, posterior) = NEW, by_hand(fitted.coef_)
    proba, is_new = known.predict_proba(X)[:, 1], X["person"] >= 50
    np.testing.assert_allclose(proba, proba_by_hand(fitted.coef_), atol=0.005)
    np.testing.assert_allclose(proba[is_new], fitted.predict_proba(X)[is_new, 1])
    means = posterior @ np.transpose(np.broadcast_arrays(*grid))
    expected = (X[["x0", "x1", "x2"]] * means[X["person"]]).sum(axis=1)
    np.testing.assert_allclose(known.predict_utility(X), expected, atol=0.03)

    logs = joint_logs(X, y, grid)
    expected = special.logsumexp(logs, b=posterior[logs.index], axis=1).sum() / y.sum()
    assert log_likelihood_scorer(known, X, y) == pytest.approx(expected, abs=1e-3)
    assert expected > log_likelihood_scorer(fitted, X, y) + 0.02
    pd.testing.assert_frame_equal(known.coef_table(), fitted.coef_table())


def test_errors_of_shares_allow_for_the_past_choices(known):
    def shares(coef):
        return np.bincount(NEW[0]["alternative"], proba_by_hand(coef)) / NEW[1].sum()

    table, slopes = predicted_shares(known, NEW[0]), approx_fprime(known.coef_, shares)
    np.testing.assert_allclose(table["estimate"], shares(known.coef_), atol=1e-3)
    errors = (slopes @ known.covariance_ @ slopes.T).diagonal() ** 0.5
    np.testing.assert_allclose(table["std_err"], errors, rtol=0.15)


def test_simulated_choices_follow_the_posterior(fitted, known):
    drawn = [simulate_choices(model, NEW[0], random_state=0) for model in (known, fitted)]
    assert log_likelihood_scorer(known, NEW[0], drawn[0]) > log_likelihood_scorer(
        known, NEW[0], drawn[1]
    )


def test_it_keeps_no_rows_and_survives_a_file(fitted, known, tmp_path):
    X, y = PAST
    twice = pd.concat([X, X.assign(case=-1 - X["case"])]), pd.concat([y, y])
    assert len(pickle.dumps(fitted.condition_on(*twice))) == pytest.approx(
        len(pickle.dumps(known)), abs=50
    )
    save(known, tmp_path / "known.json")
    np.testing.assert_array_equal(
        load(tmp_path / "known.json").predict_proba(X), known.predict_proba(X)
    )


def test_refused(fitted, known):
    with pytest.raises(ValueError, match="X needs 'person'"):
        known.predict(X.drop(columns="person"))
    with pytest.raises(ValueError, match="Give the column the same type"):
        known.predict(X.astype({"person": str}))
    with pytest.raises(ValueError, match="needs y"):
        fitted.condition_on(X, None)
    with pytest.raises(ValueError, match="fitted with panel="):
        MixedLogitClassifier(case="case", features=["x0"], random={}).fit(X, y).condition_on(X, y)
