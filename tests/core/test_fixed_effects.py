from itertools import combinations

import numpy as np
import pytest
from scipy import special, stats

from sklearn_choice._core.block import Block
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._models.fixed_effects.likelihood import FixedEffects


def build(generic, positive, **fields):
    n_terms, n_slots, n_cases = generic.shape
    sets = ChoiceSets(n_slots, n_cases, slice(0, n_cases), slice(0, positive.size), **fields)
    return FixedEffects(positive.T.ravel()), Block(sets, n_terms, generic, np.arange(n_terms))


def uneven(*, offset=True):
    rng, shape = np.random.default_rng(0), (7, 25)
    positive, available = rng.random(shape) < rng.random(25), rng.random(shape) < 0.7
    positive[2], positive[4], available[[2, 4]] = True, False, True
    return build(
        rng.normal(size=(3, *shape)),
        positive,
        available=available,
        offset=rng.normal(size=shape) if offset else None,
        weight=rng.uniform(0.5, 2, 25),
    )


def enumerate_outcomes(likelihood, block, params):
    """Return the log-likelihood, the scores and the Hessian, subset by subset."""
    sets, utility = block.sets, block.utility(params)
    value, scores, hessian = 0.0, [], 0.0
    for case, weight in enumerate(sets.weights):
        rows = np.flatnonzero(sets.is_available[:, case])
        observed = tuple(rows[sets.take(likelihood.positive)[rows, case]])
        subsets = list(combinations(rows, len(observed)))
        log_proba = special.log_softmax(utility[subsets, case].sum(axis=1))
        sums, proba = block.generic[:, subsets, case].sum(axis=2), np.exp(log_proba)
        centred = sums - (sums @ proba)[:, None]
        value += weight * log_proba[subsets.index(observed)]
        scores.append(centred[:, subsets.index(observed)])
        hessian += weight * (centred * proba) @ centred.T
    return value, np.transpose(scores), hessian


@pytest.mark.parametrize("size", [0, 1, 1000])
def test_everything_matches_enumeration(size):
    (likelihood, block), params = uneven(), size * np.array([0.8, -0.5, 0.1])
    value, scores, hessian = enumerate_outcomes(likelihood, block, params)
    loss = likelihood.loss(block, params, True)
    assert loss.value == pytest.approx(-value, rel=1e-12)
    assert likelihood.log_likelihood(block, params) == pytest.approx(value, rel=1e-12)
    np.testing.assert_allclose(likelihood.scores(block, params), scores, atol=1e-10)
    np.testing.assert_allclose(loss.gradient, -scores @ block.sets.weight, atol=1e-10)
    np.testing.assert_allclose(loss.hessian, hessian, atol=1e-10)


def test_structure_is_the_hessian_at_equal_probabilities():
    likelihood, block = uneven(offset=False)
    hessian = enumerate_outcomes(likelihood, block, np.zeros(3))[2]
    np.testing.assert_allclose(likelihood.structure(block).hessian, hessian)


@pytest.mark.parametrize("log_odds_ratio", [-30.0, 0.0, 1.5, 30.0])
@pytest.mark.parametrize("n_positive", [1, 500, 1500])
def test_a_large_case_follows_the_noncentral_hypergeometric_law(log_odds_ratio, n_positive):
    rng = np.random.default_rng(0)
    exposed, positive = np.arange(2000) < 700, rng.permutation(2000) < n_positive
    likelihood, block = build(exposed[None, :, None].astype(float), positive[:, None])
    counts, observed = np.arange(701), np.count_nonzero(exposed & positive)
    log_proba = special.log_softmax(
        stats.hypergeom(2000, 700, n_positive).logpmf(counts) + log_odds_ratio * counts
    )
    mean = np.exp(log_proba) @ counts
    arrangements = special.gammaln(np.bincount(2 * exposed + positive) + 1).sum()
    arrangements -= special.gammaln([701, 1301]).sum()

    loss = likelihood.loss(block, np.array([log_odds_ratio]), True)
    assert loss.value == pytest.approx(-log_proba[observed] - arrangements, rel=1e-10)
    assert loss.gradient[0] == pytest.approx(mean - observed, abs=1e-7)
    assert loss.hessian[0, 0] == pytest.approx(np.exp(log_proba) @ (counts - mean) ** 2, abs=1e-7)
