"""How far a maximum can be trusted: the noise of its draws, and whether its scale has one."""

from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from sklearn_choice._core.linalg import submatrix
from sklearn_choice._models.mixed.draws import N_ROTATIONS
from sklearn_choice._models.mixed.estimation import Progress, Search
from sklearn_choice._models.mixed.likelihood import SimulatedLikelihood
from sklearn_choice._models.mixed.simulation import Simulation
from sklearn_choice._typing import BoolArray, FloatArray

# The noise to aim at: in the log-likelihood, and in each term as a share of its error.
_AIMS = np.array([0.11, 0.06])
# So many times that variance is not worth another fit.
_TOLERATED = 1.6
_MOST_DRAWS, _MOST_IN_ALL = 16_000, 8_000_000
# The most error to leave in the reported log-likelihood, and the power of the draws that lowers it.
_MOST_ERROR, _RATE = 0.2, 0.75
# A fit may have run away if a spread moves utility by this much, or most coefficients have grown
# so many times since the logit. It has if the same growth again costs less than that.
_LARGE_SPREAD, _GROWTH, _FLAT = 4.0, 4.0, 0.5


def with_enough_draws(search: Search, progress: Progress, weight: float) -> tuple[Progress, float]:
    """Take more draws until the fit is precise; also return the log-likelihood's error.

    `weight` is what a weight of 1 counts in the log-likelihood.
    """
    most, is_first = min(_MOST_DRAWS, _MOST_IN_ALL / search.persons.sum(len)), True
    while True:
        noise, n_draws = _noise(search, progress, weight), progress.sampler.n_draws
        excess = np.max(noise / _AIMS) ** 2
        if not progress.estimate.converged:
            # Noise may have kept it from settling, which is worth one more try.
            excess = 4 * is_first
        factor, is_first = int(min(np.ceil(excess), most / n_draws)), False
        # Without a maximum, more draws would only push the estimates further out.
        if excess < _TOLERATED or factor < 2 or runaway_terms(search, progress, weight).any():
            return progress, float(noise[0])
        sampler = replace(progress.sampler, n_draws=factor * n_draws)
        progress = search.settle(sampler, progress.params, progress.estimate)


def with_precise_height(progress: Progress, error: float) -> tuple[Progress, float]:
    """Take more draws for the log-likelihood alone; also return the error that remains.

    That error grows with the persons, while the terms' does not, as a share of their standard
    errors. So large data needs one long pass without derivatives, rather than another fit.
    """
    n_draws = progress.sampler.n_draws
    factor = min(np.ceil((error / _MOST_ERROR) ** (1 / _RATE)), _MOST_DRAWS // n_draws)
    if not (factor > 1 and progress.estimate.converged):
        return progress, error
    fitted = progress.fitted.map(partial(Simulation.with_proposals, n_draws=int(factor) * n_draws))
    return progress._replace(fitted=fitted), float(error / factor**_RATE)


def runaway_terms(search: Search, progress: Progress, weight: float) -> BoolArray:
    """Mark the terms that can grow together for ever, as spreads drown the logit's own noise."""
    mixing, table, params = search.mixing, search.parameters, progress.params
    none = np.zeros(len(params), dtype=bool)
    logit = replace(mixing, random={}).mean_coefficients(search.logit.params)
    has_grown = np.abs(mixing.mean_coefficients(params)) > _GROWTH * np.abs(logit)
    is_large = mixing.spreads(params / search.units) > _LARGE_SPREAD
    if not table.penalty.is_zero or not (is_large.any() or has_grown.mean() > 0.5):
        return none
    larger = params.copy()
    for term in range(mixing.n_terms) if mixing.price is None else [mixing.price]:
        is_own = mixing.terms == term
        if mixing.signs[is_own].any():
            larger[term] += np.log(_GROWTH)
        else:
            larger[term] *= _GROWTH
            mixing.spreads(larger)[is_own] *= _GROWTH
    if (table.clipped(larger) != larger).any():
        return none
    total = search.simulate(progress.sampler, larger).sum(Simulation.log_likelihood)
    is_flat = weight * (total - progress.fitted.sum(Simulation.log_likelihood)) > -_FLAT
    return (larger != params) & is_flat


def _noise(search: Search, progress: Progress, weight: float) -> FloatArray:
    """Compare with other draws, to estimate what `_AIMS` limits."""
    fit, likelihood = progress.estimate, SimulatedLikelihood(progress.form)

    def errors(batch: Simulation) -> FloatArray:
        other = batch.with_proposals(seed=batch.proposals.seed + 2)
        first, second = (likelihood.by_person(each, fit.params) for each in (batch, other))
        # Persons with the same rotation may err alike.
        sums = np.zeros((N_ROTATIONS, len(first)))
        np.add.at(sums, batch.proposals.keys % N_ROTATIONS, batch.sets.weighted(first - second).T)
        return sums.T * weight / np.sqrt(2)

    found, kept = progress.used.sum(errors), fit.identified
    units, n_cases = search.units[kept], weight * search.persons.sum(attrgetter("case_weight"))
    hessian = n_cases * submatrix(fit.hessian, kept) * np.outer(units, units)
    covariance = np.linalg.pinv(hessian, hermitian=True)
    free = search.parameters.to_terms(np.eye(len(kept)))[:, kept]
    shifts = covariance @ (free * units).T @ found[1:]
    shares = (shifts**2).sum(axis=1) / np.abs(covariance.diagonal()).clip(1e-300)
    return np.sqrt([found[0] @ found[0], shares.max(initial=0.0)])
