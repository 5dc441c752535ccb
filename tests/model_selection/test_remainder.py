"""The expansions and error bounds that let leave-one-out skip refits."""

import numpy as np
import pytest

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice._core.linalg import unit_axes
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._data.spec import Metadata
from sklearn_choice._evaluate.deletion.lasso_steps import lasso_steps
from sklearn_choice._evaluate.deletion.leverage import Cases, Weighting, read_casewise
from sklearn_choice._evaluate.deletion.remainder import RADIUS, Exact, Parabola, Tangent
from sklearn_choice.datasets import make_choices


@pytest.mark.parametrize(("seed", "n_features"), [*enumerate([1, 2, 1, 2, 1, 2]), (1, 7), (2, 19)])
def test_error_bounds_hold_and_have_the_right_order(seed, n_features):
    rng = np.random.default_rng(seed)
    X, y = make_choices(150, 2 + seed % 3, n_features, min_alternatives=2, random_state=seed)
    X["x0"], metadata = np.exp(X["x0"] * (1 + seed) / 2), Metadata(sample_weight=1 + X["case"] % 5)
    model = ConditionalLogitClassifier(case="case", alternative="alternative")
    results = model.fit(X, y, metadata.sample_weight)._fitted()
    blocks, weighting = read_casewise(results, X, y, metadata).blocks, Weighting.of(results)
    axes = unit_axes(150 * results.estimate.hessian, results.estimate.identified)
    cases = [Cases.of(block, results.params, axes, weighting) for block in blocks]
    exact = Exact(blocks, results.params, axes, weighting.unit)
    directions = rng.normal(size=(len(axes), 100))
    directions /= np.linalg.norm(directions, axis=0)

    for order, remainder in [(2, Tangent(cases)), (3, Parabola(cases, len(axes)))]:
        errors = []
        for shifts in (RADIUS * directions, RADIUS * directions / 10):
            errors.append(np.linalg.norm(exact(shifts) - remainder(shifts), axis=0))
            assert (errors[-1] <= remainder.error(shifts)).all()
        assert np.log10(errors[0].mean() / errors[1].mean()) == pytest.approx(order, abs=0.2)


def test_lasso_steps_match_one_at_a_time():
    rng = np.random.default_rng(0)
    root, pulls, scales = rng.normal(size=(4, 9)), rng.normal(size=(4, 50)), rng.uniform(1, 2, 50)
    params, l1 = np.array([0.3, 0.1, 0.0, -0.2]), np.array([0.0, 1, 1, 1])
    expected = [
        Penalty.lasso(l1 * scale).newton_step(params, -pull, root @ root.T)
        for pull, scale in zip(pulls.T, scales, strict=True)
    ]
    found = lasso_steps(params, pulls, root @ root.T, l1, scales)
    np.testing.assert_allclose(found.T, expected, atol=1e-12)
