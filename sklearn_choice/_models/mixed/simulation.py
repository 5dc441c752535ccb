"""Integrals over each person's tastes, and the fit of the proposals that they are taken with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.softmax import softmax_in_place
from sklearn_choice._models.mixed.choices import Choices
from sklearn_choice._models.mixed.draws import steps
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.panels import Persons
from sklearn_choice._models.mixed.proposals import Proposals, affine
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray

_MOST_STEPS = 40
# A mode is close enough once the next step is this long, in the posterior's deviations.
_CLOSE = 0.05
_NUDGE = 1e-3
# A refit takes a quarter of the draws, at least so many per random term and at most so many.
_FEWEST_TO_REFIT, _MOST_TO_REFIT = 12, 1000
# In a refit, the proposal so far counts as this many draws.
_INERTIA = 4
# A spread that moves utility by more than this is wide.
_WIDE = 1.5


class Sample(NamedTuple):
    """Draws of some persons. The last axis runs over the draws."""

    persons: slice
    #: ``(n_persons, 1 + n_random, n)``, with ones in row 0.
    draws: FloatArray
    #: ``(n_persons, n)``: each draw's share of the person's likelihood.
    shares: FloatArray
    choices: Choices


@dataclass(frozen=True)
class Simulation:
    """A batch of persons with their proposals."""

    mixing: Mixing
    persons: Persons
    proposals: Proposals

    @property
    def sets(self) -> ChoiceSets:
        return self.persons.sets

    def log_likelihoods(self) -> FloatArray:
        """Return the joint log-likelihood of each person's choices, at the anchor."""
        return self.expect(self.proposals.anchor, lambda _: [])[0]

    def log_likelihood(self) -> float:
        return float(self.log_likelihoods() @ self.sets.weights)

    def conditional_means(self) -> FloatArray:
        """Return ``(n_persons, n_random)`` expected coefficients, given the choices."""

        def means(sample: Sample) -> list[FloatArray]:
            return [sample.choices.utilities.coefficients @ sample.shares[..., None]]

        return self.expect(self.proposals.anchor, means)[1][..., 0]

    def expect(
        self, loadings: FloatArray, statistics: Callable[[Sample], list[FloatArray]]
    ) -> tuple[FloatArray, ...]:
        """Return each person's log-likelihood, then the posterior means of some statistics."""
        size = self.persons.gaps.shape[1] + len(self.mixing.cells[0])
        groups, parts = steps(len(self.persons), self.proposals.n_points, size)

        def of_part(some: slice, part: slice) -> tuple[FloatArray, ...]:
            draws, shares = self.proposals.draws(loadings, some, part)
            choices = Choices(self.persons[some], self.mixing, loadings, draws)
            shares += choices.log_likelihood
            return softmax_in_place(shares.T), *statistics(Sample(some, draws, shares, choices))

        def of_group(some: slice) -> Sequence[FloatArray]:
            found = [of_part(some, part) for part in parts]
            if len(found) == 1:
                return found[0]
            shares, *means = map(np.array, zip(*found, strict=True))
            totals = softmax_in_place(shares)
            return totals, *(np.einsum("kp,kp...->p...", shares, each) for each in means)

        return tuple(map(np.concatenate, zip(*map(of_group, groups), strict=True)))

    def drift(self, other: "Simulation") -> float:
        return float(self.sets.weights @ self.proposals.drift(other.proposals))

    def with_proposals(self, **changes: object) -> "Simulation":
        return replace(self, proposals=replace(self.proposals, **changes))  # type: ignore[arg-type]


@saved("sampler")
@dataclass(frozen=True)
class Sampler:
    """Fits proposals that depend on a person's own choices and on nothing else."""

    n_draws: int
    seed: int
    #: Factors that free the random terms' columns of their units.
    units: FloatArray | float = 1.0

    def simulate(self, persons: Persons, mixing: Mixing, loadings: FloatArray) -> Simulation:
        """Start from each posterior's mode and curvature, then refit its mean and covariance."""
        distributions, size = tuple(mixing.random.values()), len(mixing.random)
        # A hash that tells persons apart, whatever their ids and the order of the rows.
        weights = self.units * np.sqrt(np.arange(size) + np.pi)
        sums = (np.sin(persons.gaps[..., mixing.terms] @ weights) * persons.times).sum(axis=1)
        keys = np.round(1e5 * sums).astype(np.intp)
        n_trial, fitted = (
            min(self.n_draws // 4, _MOST_TO_REFIT),
            _laplace(persons, mixing, loadings),
        )
        proposals = Proposals(distributions, n_trial, self.seed, loadings, keys, *fitted)
        found = Simulation(mixing, persons, proposals)
        if n_trial >= _FEWEST_TO_REFIT * size > 0:
            # Log-normals and wide spreads make posteriors far from normal, even after one choice.
            spreads = np.linalg.norm(loadings[mixing.terms, 1:], axis=1)
            is_skewed = mixing.signs.any() or (spreads > _WIDE * np.abs(self.units)).any()
            n_choices = sum(n_cases for _, n_cases in persons.shapes) * persons.times.max()
            if is_skewed or n_choices > 1:
                found = _refit(_refit(found))
            found = _with_mean_gain(found) if is_skewed else found
        return found.with_proposals(n_draws=self.n_draws)


# A trial step may overflow; its NaN counts as no better.
@np.errstate(over="ignore", invalid="ignore", divide="ignore")
def _laplace(
    persons: Persons, mixing: Mixing, loadings: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Find the modes by damped Gauss-Newton steps; return the posteriors and the gains."""
    size, factor = len(mixing.random), loadings[mixing.terms, 1:]

    def at(normals: FloatArray) -> list[FloatArray]:
        draws, slopes = np.insert(normals, 0, 1.0, axis=1), np.ones(normals.shape)
        for row in np.flatnonzero(~mixing.is_gaussian):
            shares = special.ndtr(normals[:, row] + [0, _NUDGE])
            here, nudged = mixing.random[mixing.terms[row]].quantile(shares).T
            draws[:, 1 + row, 0], slopes[:, row, 0] = here, (nudged - here) / _NUDGE
        choices, by_normals = Choices(persons, mixing, loadings, draws), slopes * factor.T
        rows = choices.information()[:, :size, :, 0]
        value = choices.log_likelihood[:, 0] - (normals**2).sum(axis=(1, 2)) / 2
        gradient = by_normals @ choices.gradient[:, mixing.terms] - normals
        return [
            value,
            gradient,
            by_normals @ rows[..., mixing.terms] @ by_normals.mT,
            rows,
            normals,
        ]

    best, reach = at(np.zeros((len(persons), size, 1))), np.ones(len(persons))
    value, gradient, information, rows, mode = best
    for _ in range(_MOST_STEPS):
        # The prior adds 1 to the information; a little more keeps that from being rounded away.
        step = np.linalg.solve(information * (1 + 1e-9 * np.eye(size)) + np.eye(size), gradient)
        moving = reach**2 * (step * gradient).sum(axis=(1, 2)) > _CLOSE**2
        if not moving.any():
            break
        trial = at(mode + reach[:, None, None] * step)
        better = moving & (trial[0] > value)
        for kept, new in zip(best, trial, strict=True):
            kept[better] = new[better]
        reach[moving] = np.where(better, np.minimum(2 * reach, 1.0), reach / 4)[moving]

    values, vectors = np.linalg.eigh(information)
    root = vectors / np.sqrt(1 + np.maximum(values, 0.0))[:, None] @ vectors.mT
    return affine(mode[..., 0], root), _gain(mixing, loadings, rows)


def _gain(mixing: Mixing, loadings: FloatArray, information: FloatArray) -> FloatArray:
    """Make the gains with which the draws follow a normal posterior of this information."""
    # Only normal draws can move: the others would leave their range.
    factor = loadings[mixing.terms] * np.append(False, mixing.is_gaussian)
    return factor.T @ information[:, : len(mixing.random)]


def _with_mean_gain(simulation: Simulation) -> Simulation:
    def mean(sample: Sample) -> list[FloatArray]:
        return [np.einsum("pvnr,pr->pvn", sample.choices.information(), sample.shares)]

    anchor = simulation.proposals.anchor
    gain = _gain(simulation.mixing, anchor, simulation.expect(anchor, mean)[1])
    return simulation.with_proposals(gain=gain)


def _refit(simulation: Simulation) -> Simulation:
    """Match the posteriors' means and covariances, as far as the draws can tell them."""
    proposals = simulation.proposals

    def moments(sample: Sample) -> list[FloatArray]:
        normals, shares = sample.draws, sample.shares
        for row, distribution in enumerate(proposals.distributions, 1):
            if not distribution.is_gaussian:
                normals[:, row] = special.ndtri(distribution.cdf(normals[:, row])).clip(-9, 9)
        return [normals * shares[:, None] @ normals.mT, (shares**2).sum(axis=1)]

    _, found, concentration = simulation.expect(proposals.anchor, moments)
    trust, old = 1 / (1 + _INERTIA * concentration[:, None, None]), proposals.posteriors
    blended = trust * found + (1 - trust) * old @ old.mT
    return simulation.with_proposals(posteriors=np.linalg.cholesky(blended))
