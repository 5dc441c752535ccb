import warnings

import numpy as np
import pytest
from scipy import linalg, optimize

from sklearn_choice import ConditionalLogitClassifier, SeparationWarning

# These samples rule out, at a finite maximum, every outcome that speaks of some term.
NEARLY_SEPARATED = [0, 140, 228, 492, 1107, 1381, 2096, 2521]


def tiny_sample(seed):
    rng = np.random.default_rng(seed)
    n_cases, n_slots, n_terms = rng.integers(6, 30), rng.integers(2, 4), rng.integers(2, 5)
    x = rng.normal(size=(n_cases, n_slots, n_terms))
    x *= np.exp(rng.normal(size=(n_cases, 1, 1)) * rng.choice([0, 0.7]))
    for term in range(n_terms):
        if rng.random() < 0.4:
            x[..., term] = rng.random((n_cases, n_slots)) < rng.choice([0.05, 0.15, 0.4])
    utility = x @ (rng.normal(size=n_terms) * rng.choice([1, 3, 6]))
    return x, (utility + rng.gumbel(size=utility.shape)).argmax(axis=1)


def infinite_terms(margins):
    """A linear programme finds all outcomes that some direction rules out, and harms none."""
    n_rows, n_terms = margins.shape
    ruled_out = optimize.linprog(
        np.append(np.zeros(n_terms), -np.ones(n_rows)),
        A_ub=np.hstack([-margins, np.eye(n_rows)]),
        b_ub=np.zeros(n_rows),
        bounds=[(None, None)] * n_terms + [(0, 1)] * n_rows,
    ).x[n_terms:]
    return np.abs(linalg.null_space(margins[ruled_out < 0.5], 1e-10)).sum(axis=1) > 1e-8


@pytest.mark.parametrize("seed", [*NEARLY_SEPARATED, *range(7, 19)])
def test_the_separated_terms_are_those_of_a_linear_programme(seed):
    x, chosen = tiny_sample(seed)
    n_cases, n_slots, n_terms = x.shape
    expected = infinite_terms((x[np.arange(n_cases), chosen][:, None] - x).reshape(-1, n_terms))
    y, cases = np.arange(n_slots) == chosen[:, None], np.repeat(np.arange(n_cases), n_slots)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = ConditionalLogitClassifier().fit(x.reshape(-1, n_terms), y.ravel(), groups=cases)
    assert any(each.category is SeparationWarning for each in caught) == expected.any()
    np.testing.assert_array_equal(model.coef_table()["std_err"].isna(), expected)
