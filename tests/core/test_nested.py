from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from sklearn_choice._core.block import Block
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.specific import specific_design
from sklearn_choice._models.nested.family import NestedFamily
from sklearn_choice._models.nested.tree import Tree
from tests.slow_nests import slow_nested

PAIRS = {"a": [0, 2], "b": [1, 3, 4]}
DEEP = {"a": [0, {"c": [2, {"d": [4, 5]}]}], "b": [{"e": [1, 3]}]}
CROSSED = {"a": [0, 1, {"c": [2, 3]}], "b": [1, 3, 4], "e": [1]}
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


def family_of(nests):
    """The blocks also hold the alternative 6, which the family has never seen."""
    return NestedFamily(Tree.of(nests, list(range(6)), shared_scale=False))


NESTINGS = pytest.mark.parametrize(
    ("nests", "own"),
    [
        (PAIRS, [0.4, 1.7]),
        (DEEP, [0.8, -0.6, 0.3, 1.2]),
        (CROSSED, [0.8, 0.5, 0.6, 0.2, 0.7, 0.5, 0.3, 0.3]),
    ],
)


@pytest.mark.parametrize(
    ("nests", "own"), [*NESTINGS.args[1], (CROSSED, [0.8, 0.5, 1.6, 0.0, 1.0, 0.5, 0.0, 0.5])]
)
def test_probabilities_and_log_sums_follow_the_formula(block, nests, own):
    family, params, sets = family_of(nests), params_with(own), block.sets
    cells = np.arange(N_CASES), sets.alternative_of_cell
    utility = np.full((N_CASES, 7), -np.inf)
    utility[cells] = block.utility(params[:N_TERMS])
    log_sum, proba = slow_nested(nests, utility, dict(zip(family.tree.terms, own, strict=True)))
    np.testing.assert_allclose(family.proba(block, params), proba[cells])
    np.testing.assert_allclose(np.exp(family.log_proba(block, params)), proba[cells])
    np.testing.assert_allclose(family.log_sum(block, params), log_sum)


@NESTINGS
def test_derivatives_match_finite_differences(block, nests, own):
    family, params, sets = family_of(nests), params_with(own), block.sets
    loss = family.loss(block, params, True).mean()
    gradient = differences(lambda at: family.loss(block, at, False).mean().value, params)
    hessian = differences(lambda at: family.loss(block, at, False).mean().gradient, params)
    np.testing.assert_allclose(loss.gradient, gradient, atol=1e-7)
    np.testing.assert_allclose(loss.hessian, hessian, atol=1e-7)

    slopes = differences(lambda at: np.nan_to_num(family.log_proba(block, at)), params)
    np.testing.assert_allclose(family.scores(block, params), sets.at_chosen(slopes), atol=1e-6)
    size, outcomes = sets.available * sets.offset, Outcomes(sets.alternative, 7)
    expected = np.transpose([outcomes.of_cells(size * slope) for slope in slopes])
    found = family.log_proba_gradient(block, params, size, outcomes)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    expected = differences(lambda at: family.log_sum(block, at), params) @ sets.weight
    np.testing.assert_allclose(
        family.log_sum_gradient(block, params), expected, rtol=1e-6, atol=0.01
    )


def test_unit_scales_give_the_logit(block):
    params = params_with([1.0, 1.0, 1.0, 0.2, 0.7, 0.5, 0.3, 0.3])
    nested = family_of(CROSSED).loss(block, params, True)
    logit = Logit().loss(block, params[:N_TERMS], True)
    assert nested.value == pytest.approx(logit.value)
    np.testing.assert_allclose(nested.hessian[:N_TERMS, :N_TERMS], logit.hessian, atol=1e-6)


@NESTINGS
def test_huge_utilities_stay_finite(block, nests, own):
    block = replace(block, sets=replace(block.sets, offset=1000 * np.sign(block.sets.offset)))
    family, params = family_of(nests), params_with([0.01, *own[1:]])
    log_proba, loss = family.log_proba(block, params), family.loss(block, params, True)
    assert np.isfinite(log_proba[block.sets.available]).all()
    np.testing.assert_allclose(logsumexp(log_proba, axis=0), 0, atol=1e-12)
    assert np.isfinite([loss.value, *loss.gradient, *loss.hessian.ravel()]).all()
