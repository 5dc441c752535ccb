import numpy as np
from scipy import optimize

from sklearn_choice._core.penalty import Penalty
from sklearn_choice._core.solver import Loss, Options, minimize


def test_finds_the_minimum_of_a_function_that_is_not_convex():
    def rosenbrock(params, with_hessian):
        hessian = optimize.rosen_hess(params) if with_hessian else None
        return Loss(optimize.rosen(params), optimize.rosen_der(params), hessian)

    found = minimize(rosenbrock, np.array([-1.2, 3.0]), np.eye(2), Penalty.none(2), Options())
    assert found.converged
    np.testing.assert_allclose(found.params, 1, atol=1e-8)
    np.testing.assert_allclose(found.hessian, optimize.rosen_hess(np.ones(2)), rtol=1e-6)


def test_lasso_step_meets_the_optimality_conditions():
    rng = np.random.default_rng(0)
    for _ in range(50):
        columns = rng.normal(size=(12, 8)) + 2 * rng.normal(size=(12, 1))
        hessian, gradient, start = columns.T @ columns, 5 * rng.normal(size=8), rng.normal(size=8)
        l1 = np.append(0.0, rng.uniform(0, 8, 7))
        step = Penalty.lasso(l1).newton_step(start, gradient, hessian)
        slope, params = gradient + hessian @ step, start + step
        np.testing.assert_allclose((slope + l1 * np.sign(params))[params != 0], 0, atol=1e-8)
        assert (np.abs(slope) <= l1 + 1e-8).all()


def test_a_step_within_bounds_meets_the_optimality_conditions():
    rng = np.random.default_rng(0)
    for _ in range(50):
        columns = rng.normal(size=(12, 8)) + 2 * rng.normal(size=(12, 1))
        hessian, gradient = columns.T @ columns, 5 * rng.normal(size=8)
        l1 = rng.uniform(0, 4, 8) * rng.integers(2, size=8)
        lower = rng.choice([-np.inf, -0.3, 0.0, 0.2], 8)
        upper = np.maximum(lower, -0.4) + rng.choice([0.3, 1.0, np.inf], 8)
        start = rng.normal(size=8).round().clip(lower, upper)
        step = Penalty(l1, np.zeros(8), lower, upper).newton_step(start, gradient, hessian)
        params, slope = start + step, gradient + hessian @ step
        # The minimum is the fixed point of a proximal gradient step.
        shrunk = np.sign(params - slope) * np.maximum(np.abs(params - slope) - l1, 0)
        np.testing.assert_allclose(shrunk.clip(lower, upper), params, atol=1e-8)
