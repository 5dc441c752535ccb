"""Fits that are large enough to start from a part of the cases."""

import numpy as np
import pytest

from sklearn_choice.datasets import make_choices
from tests.helpers import dummy_design, long_model, softmax_by_case


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_end_is_the_maximum_and_its_errors_are_those_there(shuffle, weighted):
    X, y = make_choices(
        20_000, 5, 5, n_case_features=2, min_alternatives=3, shuffle=shuffle, random_state=0
    )
    X["rare"] = (np.random.default_rng(0).random(len(X)) < 0.002) * 1.0
    weight = (1.0 + weighted * (X["case"] % 3)).to_numpy()
    model = long_model(weight_type="frequency").fit(X, y, sample_weight=weight)

    table, columns = model.coef_table(), dummy_design(model, X)
    case = X["case"].to_numpy()
    proba = softmax_by_case(columns @ table["coef"].to_numpy(), case)
    means = np.column_stack([np.bincount(case, proba * column) for column in columns.T])
    centred = columns - means[case]
    covariance = np.linalg.inv(centred.T * (weight * proba) @ centred)
    np.testing.assert_allclose(covariance @ columns.T @ (weight * (y - proba)), 0, atol=1e-9)
    np.testing.assert_allclose(table["std_err"], np.sqrt(covariance.diagonal()), rtol=3e-6)
