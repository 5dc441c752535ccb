from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from sklearn_choice import SeparationWarning
from sklearn_choice.datasets import make_choices
from sklearn_choice.metrics import mcfadden_r2_scorer
from tests.helpers import long_model


@pytest.mark.parametrize("n_labels", [4, 80, 350])
@pytest.mark.parametrize("offset", [None, "x0"])
def test_null_is_the_fitted_constants_only_model(n_labels, offset):
    X, y = make_choices(40 * n_labels, 4, min_alternatives=2, shuffle=True, random_state=0)
    X["alternative"] = (X["alternative"] + X["case"]) % n_labels
    X["w"] = 1 + X["case"] % 3
    model = long_model(features=[], offset=offset, weight="w").fit(X, y)
    assert model.log_likelihood_null_ == pytest.approx(model.log_likelihood_, rel=1e-9)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("n_labels", "n_cases"), [(3, 400), (9, 3000), (12, 3000), (30, 3000)])
def test_null_matches_iterative_scaling(n_labels, n_cases, fit_intercept):
    """Few labels merge their cases, more are dense by label, and the last is never chosen."""
    X, y = make_choices(n_cases, n_labels, min_alternatives=2, shuffle=True, random_state=0)
    kept = ~X["case"].isin(X["case"][(y == 1) & (X["alternative"] == n_labels - 1)])
    X, y = X[kept].assign(w=1 + X["case"] % 3), y[kept]
    weight, label = X["w"].to_numpy(), X["alternative"].to_numpy()
    wins, odds = np.bincount(label, weight * y), np.ones(n_labels)
    for _ in range(200):
        proba = odds[label] / np.bincount(X["case"], odds[label])[X["case"]]
        odds *= wins / np.maximum(np.bincount(label, weight * proba), 1e-300)
    expected = weight[y == 1] @ np.log(proba[y == 1])

    model = long_model(weight="w", weight_type="frequency", fit_intercept=fit_intercept)
    with pytest.warns(SeparationWarning) if fit_intercept else nullcontext():
        model.fit(X, y)
    assert model.log_likelihood_null_ == pytest.approx(expected, rel=1e-10)


def test_null_of_tidy_cases_that_lack_the_last_label():
    X, y = make_choices(3000, 10, random_state=0)
    model = long_model(offset="x0").fit(X, y)
    kept = (X["alternative"] < 9) & ~X["case"].isin(X["case"][(y == 1) & (X["alternative"] == 9)])
    X, y = X[kept], y[kept]
    null = long_model(features=[], offset="x0").fit(X, y).log_likelihood_
    own = np.log(model.predict_proba(X)[y == 1, 1]).sum()
    assert mcfadden_r2_scorer(model, X, y) == pytest.approx(1 - own / null, rel=1e-8)


def test_alternatives_never_or_always_chosen_drop_out_of_the_null():
    sets = ["Ab", "aB", "aBn", "abW", "Wn"]
    X = pd.DataFrame(
        [(i, mark) for i, marks in enumerate(sets) for mark in marks], columns=["case", "mark"]
    )
    y = X["mark"].str.isupper()
    with pytest.warns(SeparationWarning):
        model = long_model(features=[]).fit(X.assign(alternative=X["mark"].str.lower()), y)
    assert model.log_likelihood_null_ == pytest.approx(np.log(1 / 3) + 2 * np.log(2 / 3), rel=1e-12)
    assert model.log_likelihood_ == pytest.approx(model.log_likelihood_null_)
