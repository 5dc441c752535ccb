"""Quasi-random points, spread as evenly as their number allows."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from math import comb

import numpy as np
from scipy import special, stats

from sklearn_choice._models.mixed.distributions import Distribution
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray, IntArray

N_ROTATIONS = 1021
# The arrays of one step aim at the first size; past the second, the draws are cut up too.
_STEP_VALUES, _MOST_VALUES = 100_000, 500_000
# Posteriors have heavier tails than a normal, so their points follow a widened Student's t.
_FREEDOM, _WIDENING = 4, 1.3
# With fewer points than this per dimension, forcing their moments would distort them.
FEWEST_PER_DIMENSION = 6


@saved("draws")
@dataclass(frozen=True)
class Draws:
    """The equally likely draws of the population, which all predictions share."""

    distributions: tuple[Distribution, ...]
    n_draws: int
    seed: int

    def __len__(self) -> int:
        return self.n_draws

    @cached_property
    def common(self) -> FloatArray:
        """A row of ones, then a row per random term.

        Their errors do not cancel between cases, so each row is made an even grid of
        quantiles with the exact mean and variance.
        """
        points = _sobol(len(self), len(self.distributions), self.seed)
        shares = (points.argsort().argsort() + 0.5) / len(self)
        rows = [np.ones(len(self))]
        for distribution, share in zip(self.distributions, shares, strict=True):
            values = distribution.quantile(share)
            rows.append(values * (distribution.std / values.std()))
        return np.array(rows)


def steps(n_units: int, n_draws: int, size: int) -> tuple[list[slice], list[slice]]:
    """Cut up cases or persons, and their draws of `size` values each, to keep arrays small."""
    height, width = _STEP_VALUES // (size * n_draws) + 1, _MOST_VALUES // size + 1
    return _slices(n_units, height), _slices(n_draws, width)


def heavy_tailed_density(squares: FloatArray, size: int) -> FloatArray:
    """Return the density of `heavy_tailed_points` at these squared lengths, up to a factor."""
    return np.exp(-(_FREEDOM + size) / 2 * np.log(1 + squares / (_FREEDOM * _WIDENING)))


@lru_cache(maxsize=16)
def heavy_tailed_points(size: int, n_pairs: int, seed: int) -> tuple[FloatArray, FloatArray]:
    """Return points below a row of ones, and log-weights that make them a standard normal.

    No rotation cancels an error in the lengths, so these form an even grid of quantiles.
    The directions come in opposite pairs along random axes. That makes the low moments exact.
    """
    if not size:
        return np.ones((1, 1)), np.zeros(1)
    shares = _sobol(n_pairs // size + 1, comb(size, 2), seed)
    directions = np.hstack(list(_axes(shares, size)))[:, :n_pairs]
    squares = _WIDENING * size * special.fdtri(size, _FREEDOM, (np.arange(n_pairs) + 0.5) / n_pairs)
    points, squares = np.kron(np.sqrt(squares) * directions, [1, -1]), squares.repeat(2)
    log_weights = special.log_softmax(-squares / 2 - np.log(heavy_tailed_density(squares, size)))
    if len(squares) >= FEWEST_PER_DIMENSION * size:
        points = _whitened(points, np.exp(log_weights))
    return np.vstack([np.ones(len(squares)), points]), log_weights


def rotations(keys: IntArray, size: int, seed: int) -> FloatArray:
    """Return a random rotation per key, to set persons' points apart so that their errors cancel.

    Products of two from a short table are as good as a million of their own.
    """
    table, (first, second) = _rotations(size, seed), np.divmod(keys, N_ROTATIONS)
    return table[first % N_ROTATIONS] @ table[second]


@lru_cache(maxsize=4)
def _rotations(size: int, seed: int) -> FloatArray:
    axes, upper = np.linalg.qr(np.random.default_rng(seed).normal(size=(N_ROTATIONS, size, size)))
    return axes * np.sign(upper.diagonal(axis1=1, axis2=2))[:, None]


def _whitened(points: FloatArray, weights: FloatArray) -> FloatArray:
    """Move centred points until their weighted covariance is the identity.

    Far points stay: the normal density falls so steeply that a move would falsify their weights.
    """
    mobility = 1 / (1 + ((points**2).sum(axis=0) / (2 * len(points) + 2)) ** 4)
    for _ in range(20):
        values, vectors = np.linalg.eigh(points * weights @ points.T)
        points = points + mobility * (vectors / np.sqrt(values) @ vectors.T @ points - points)
    return points


def _slices(size: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, size, step)]


def _sobol(n_points: int, size: int, seed: int) -> FloatArray:
    sobol = stats.qmc.Sobol(size, rng=np.random.default_rng(seed))
    return sobol.random_base2((n_points - 1).bit_length())[:n_points].T


def _axes(shares: FloatArray, size: int) -> FloatArray:
    """Make a rotation of each column of shares, which give the angle in each plane.

    Evenly spread shares give evenly spread rotations.
    """
    axes = np.tile(np.eye(size), (shares.shape[1], 1, 1))
    planes = sorted(combinations(range(size), 2), key=lambda plane: plane[1])
    for (low, high), share in zip(planes, shares, strict=True):
        # The law of a coordinate on the sphere of the dimensions that are left.
        sine = 2 * special.betaincinv((high - low) / 2, (high - low) / 2, share) - 1
        cosine = np.sqrt(1 - sine**2)
        turn = np.array([[cosine, sine], [-sine, cosine]]).transpose(2, 0, 1)
        axes[:, [low, high]] = turn @ axes[:, [low, high]]
    return axes
