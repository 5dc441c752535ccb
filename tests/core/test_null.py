import numpy as np
import pandas as pd
import pytest

from sklearn_choice import SeparationWarning
from sklearn_choice.datasets import make_choices
from tests.helpers import long_model


@pytest.mark.parametrize("n_labels", [4, 80, 350])
@pytest.mark.parametrize("offset", [None, "x0"])
def test_null_is_the_fitted_constants_only_model(n_labels, offset):
    X, y = make_choices(40 * n_labels, 4, min_alternatives=2, shuffle=True, random_state=0)
    X["alternative"] = (X["alternative"] + X["case"]) % n_labels
    X["w"] = 1 + X["case"] % 3
    model = long_model(features=[], offset=offset, weight="w").fit(X, y)
    assert model.log_likelihood_null_ == pytest.approx(model.log_likelihood_, rel=1e-9)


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
