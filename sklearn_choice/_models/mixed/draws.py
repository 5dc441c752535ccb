"""Quasi-random draws that depend on neither the order of the rows nor the ids."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from math import comb

import numpy as np
from scipy import special, stats

from sklearn_choice._models.mixed.mixing import Distribution
from sklearn_choice._typing import FloatArray, IntArray

# A batch aims at the first number of values; past the second, its draws are cut into parts.
BATCH_VALUES = 400_000
_MOST_VALUES = 2_000_000
# With fewer draws than this per random term, forcing their moments would distort them.
_ENOUGH = 16
_N_ROTATIONS = 509


@dataclass(frozen=True)
class Draws:
    """Scrambled Sobol points, which a panel moves to where each person's tastes lie.

    Arrays of draws have a row of ones, then a row per random term. The persons' draws
    are made anew in each pass, so that they are never stored.
    """

    distributions: tuple[Distribution, ...]
    n_draws: int
    seed: int

    def __len__(self) -> int:
        return self.n_draws

    @cached_property
    def common(self) -> FloatArray:
        """The equally likely draws that predictions, and all cases outside a panel, share.

        Their errors do not cancel between cases, so each row is made an even grid of
        quantiles with the exact mean and variance.
        """
        points = self._sobol(len(self), len(self.distributions))
        shares = (points.argsort().argsort() + 0.5) / len(self)
        rows = [np.ones(len(self))]
        for distribution, share in zip(self.distributions, shares, strict=True):
            values = distribution.quantile(share)
            rows.append(values * (distribution.std / values.std()))
        return np.array(rows)

    def of(self, proposals: FloatArray | None, part: slice) -> tuple[FloatArray, FloatArray]:
        """Return ``(n_persons, 1 + n_random, n)`` draws and ``(n_persons, n)`` log-weights.

        Without proposals, one set serves all persons.
        """
        if proposals is None:
            draws = self.common[None, :, part]
            return draws, np.full(draws[:, 0].shape, -np.log(len(self)))
        points, log_weights = self._spherical
        normals = proposals @ points[:, part]
        log_volume = np.linalg.slogdet(proposals).logabsdet[:, None]
        squares = np.einsum("pdr,pdr->pr", normals[:, 1:], normals[:, 1:])
        return self.from_normals(normals), log_weights[part] + log_volume - squares / 2

    def from_normals(self, normals: FloatArray) -> FloatArray:
        """Overwrite standard normal draws with those of each term's own distribution."""
        for row, distribution in enumerate(self.distributions, 1):
            if not distribution.is_gaussian:
                normals[:, row] = distribution.quantile(special.ndtr(normals[:, row]))
        return normals

    def rotations(self, keys: IntArray) -> FloatArray:
        """Return a random rotation per key, so that the persons' errors cancel."""
        return _rotations(len(self.distributions), self.seed)[keys % _N_ROTATIONS]

    def parts(self, values_per_draw: int) -> list[slice]:
        """Cut the draws so that the arrays of one part stay small."""
        step = max(_MOST_VALUES // values_per_draw, 1)
        return [slice(start, start + step) for start in range(0, len(self), step)]

    @cached_property
    def _spherical(self) -> tuple[FloatArray, FloatArray]:
        """Points for a standard normal, and the logarithms of their weights over its density.

        No rotation cancels an error in the lengths, so these form an even grid of quantiles.
        The directions come in opposite pairs along random axes. That makes the low moments
        exact, whose small differences are a long panel's standard errors.
        """
        size, n_pairs = len(self.distributions), (len(self) + 1) // 2
        directions = np.hstack(list(_axes(self._sobol(n_pairs // size + 1, comb(size, 2)), size)))
        # Posteriors have heavier tails than their curvature tells, so the squared lengths
        # reach beyond a chi-squared's: their mean is 1.3 * size + 3.
        wide = stats.gamma(size / 4, scale=4 * (1.3 + 3 / size))
        pair, sign = np.arange(len(self)) // 2, (-1) ** np.arange(len(self))
        squares = wide.ppf((pair + 0.5) / n_pairs)
        points = sign * np.sqrt(squares) * directions[:, pair]
        log_weights = special.log_softmax(stats.chi2.logpdf(squares, size) - wide.logpdf(squares))
        if len(self) >= _ENOUGH * size:
            points = _whitened(points, np.exp(log_weights))
        return np.vstack([np.ones(len(self)), points]), log_weights + (points**2).sum(axis=0) / 2

    def _sobol(self, n_points: int, size: int) -> FloatArray:
        sobol = stats.qmc.Sobol(size, rng=np.random.default_rng(self.seed))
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


def _whitened(points: FloatArray, weights: FloatArray) -> FloatArray:
    """Move centred points as little as it takes to make their covariance the identity."""
    values, vectors = np.linalg.eigh(points * weights @ points.T)
    return vectors / np.sqrt(values) @ vectors.T @ points


@lru_cache(maxsize=4)
def _rotations(size: int, seed: int) -> FloatArray:
    left, _, right = np.linalg.svd(
        np.random.default_rng(seed).normal(size=(_N_ROTATIONS, size, size))
    )
    return left @ right
