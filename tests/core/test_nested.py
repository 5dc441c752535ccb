from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from sklearn_choice._core.block import Block
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.specific import specific_design
from sklearn_choice._models.nested.likelihood import Nested

# Alternatives 0 to 6; 5 stands alone, and so does 6, which the family has never seen.
NEST = np.array([0, 1, 0, 1, 1, 2, 2])
FAMILY = Nested(NEST[:6], np.array([0, 1, 2]))
N_TERMS, N_CASES = 15, 30


@pytest.fixture(params=["aligned", "scattered"])
def block(request):
    """Uneven, weighted sets with an offset, and terms of every kind."""
    rng = np.random.default_rng(0)
    alternative = rng.permutation(7)
    if request.param == "scattered":
        alternative = rng.permuted(np.tile(alternative[:, None], N_CASES), axis=0)[:4]
    shape = (len(alternative), N_CASES)
    chosen = rng.integers(shape[0], size=N_CASES)
    sets = ChoiceSets(
        *shape,
        cases=slice(0, N_CASES),
        cells=slice(0, shape[0] * N_CASES),
        alternative=alternative,
        available=(rng.random(shape) < 0.6) | (np.arange(shape[0])[:, None] == chosen),
        offset=rng.normal(size=shape),
        chosen=chosen,
        weight=rng.uniform(0.5, 1e6, N_CASES),
    )
    terms = np.arange(1, 15).reshape(7, 2)
    terms[0, 0] = -1
    specific = specific_design(sets, terms, np.ones((1, N_CASES)), rng.normal(size=(1, *shape)))
    return Block(sets, N_TERMS, rng.normal(size=(2, *shape)), np.arange(2), specific)


def params_with(scales):
    return np.append(np.random.default_rng(1).normal(size=N_TERMS), scales)


def differences(function, params):
    steps = 1e-6 * np.eye(len(params))
    return np.array([function(params + step) - function(params - step) for step in steps]) / 2e-6


SCALES = pytest.mark.parametrize("scales", [(0.4, 1.7), (-0.6, 0.8), (1.0, 1.0)])


@SCALES
def test_probabilities_and_log_sums_follow_the_formula(block, scales):
    params, sets = params_with(scales), block.sets
    utilities, proba = block.utility(params[:N_TERMS]), FAMILY.proba(block, params)
    log_sums = FAMILY.log_sum(block, params)
    for case in range(N_CASES):
        offered = sets.available[:, case]
        nest = NEST[sets.alternative_of_cell[offered, case]]
        scale = np.array([*scales, 1.0])[nest]
        power = np.exp(utilities[offered, case] / scale)
        total = np.bincount(nest, power)[nest]
        numerator = power * total ** (scale - 1)
        np.testing.assert_allclose(proba[offered, case], numerator / numerator.sum())
        assert log_sums[case] == pytest.approx(np.log(numerator.sum()))
    assert not proba[~sets.available].any()
    np.testing.assert_allclose(np.exp(FAMILY.log_proba(block, params)), proba)


@SCALES
def test_derivatives_match_finite_differences(block, scales):
    params, sets = params_with(scales), block.sets
    loss = FAMILY.loss(block, params, True).mean()
    gradient = differences(lambda at: FAMILY.loss(block, at, False).mean().value, params)
    hessian = differences(lambda at: FAMILY.loss(block, at, False).mean().gradient, params)
    scores = differences(lambda at: sets.at_chosen(FAMILY.log_proba(block, at)), params)
    np.testing.assert_allclose(loss.gradient, gradient, atol=1e-7)
    np.testing.assert_allclose(loss.hessian, hessian, atol=1e-7)
    np.testing.assert_allclose(FAMILY.scores(block, params), scores, atol=1e-6)


def test_unit_scales_give_the_logit(block):
    params = params_with([1.0, 1.0])
    nested, logit = FAMILY.loss(block, params, True), Logit().loss(block, params[:N_TERMS], True)
    assert nested.value == pytest.approx(logit.value)
    np.testing.assert_allclose(nested.hessian[:N_TERMS, :N_TERMS], logit.hessian, atol=1e-6)


def test_huge_utilities_stay_finite(block):
    block = replace(block, sets=replace(block.sets, offset=1000 * np.sign(block.sets.offset)))
    params = params_with([0.01, 3.0])
    log_proba, loss = FAMILY.log_proba(block, params), FAMILY.loss(block, params, True)
    assert np.isfinite(log_proba[block.sets.available]).all()
    np.testing.assert_allclose(logsumexp(log_proba, axis=0), 0, atol=1e-12)
    assert np.isfinite([loss.value, *loss.gradient, *loss.hessian.ravel()]).all()


def test_a_scale_of_zero_is_no_candidate(block):
    assert FAMILY.loss(block, params_with([0.0, 1.0]), True).value == np.inf
