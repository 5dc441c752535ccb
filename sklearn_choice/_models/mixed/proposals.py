"""Where each person's draws go.

A person's choices rule out most of the population's tastes, so plain draws mostly miss. Here
most draws come from a heavy-tailed fit to the person's posterior, and the rest from the
population, which bounds the weights where that fit is poor. Both are laws of the standard
normals behind the draws, and importance weights undo them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from sklearn_choice._models.mixed.distributions import Distribution
from sklearn_choice._models.mixed.draws import (
    FEWEST_PER_DIMENSION,
    heavy_tailed_density,
    heavy_tailed_points,
    rotations,
)
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray, IntArray, Positions

_POPULATION_SHARE = 1 / 8


@saved("proposals")
@dataclass(frozen=True)
class Proposals:
    """Some persons' importance draws, which are made anew in each pass and never stored.

    As the loadings leave the `anchor`, a person's draws d move so that
    ``d + gain @ loadings @ d`` stays the same. Where the choices say much about a taste, the
    gain is large: the taste keeps still and its density moves. Where they say little, or the
    spread is near 0, the draw keeps still and the taste moves. Each way alone would make the
    derivatives noisy in the other case.
    """

    distributions: tuple[Distribution, ...]
    n_draws: int
    seed: int
    anchor: FloatArray
    #: What picks each person's rotation.
    keys: IntArray
    #: ``(n_persons, 1 + n_random, 1 + n_random)``: they move a one and standard points to
    #: the posterior at the anchor.
    posteriors: FloatArray
    #: ``(n_persons, 1 + n_random, n_locations)``
    gain: FloatArray

    @property
    def n_points(self) -> int:
        """`n_draws`, made even; 1 if nothing is random."""
        return len(self._points[1])

    def draws(
        self, loadings: FloatArray, some: Positions, part: slice = slice(None)
    ) -> tuple[FloatArray, FloatArray]:
        """Return ``(n_persons, 1 + n_random, n)`` draws and their log-weights."""
        points, log_weights, share = self._points
        placement, inverse, volume = (each[some] for each in self._placement)
        draws, size = placement @ points[:, part], len(self.distributions)
        density = heavy_tailed_density(_squares(inverse @ draws), size) * ((1 - share) / volume)
        if share:
            density += share * heavy_tailed_density(_squares(draws), size)
        log_weights = log_weights[part] - np.log(density)
        for row, distribution in enumerate(self.distributions, 1):
            if not distribution.is_gaussian:
                log_weights -= draws[:, row] ** 2 / 2
                draws[:, row] = distribution.quantile(special.ndtr(draws[:, row]))
                # Cancels this row's share of the squares below.
                log_weights += draws[:, row] ** 2 / 2
        if loadings is not self.anchor:
            motion = self._motion(loadings, some)
            draws = motion @ draws
            # A mirroring motion is beyond these draws' reach; the solver turns back from NaN.
            log_weights += np.log(np.linalg.det(motion))[:, None]
        return draws, log_weights - _squares(draws) / 2

    def response(self, loadings: FloatArray, some: Positions = slice(None)) -> FloatArray:
        """Return the matrices K by which a change dM of the loadings moves a draw: -K dM d."""
        gain = self.gain[some]
        return np.linalg.solve(np.eye(gain.shape[1]) + gain @ loadings, gain)

    def drift(self, other: "Proposals") -> FloatArray:
        """Measure how far these, moved to another anchor, miss its own in centre and in shape.

        The result is a squared z-score per person, of at most 1.
        """
        moved = self._motion(other.anchor, slice(None)) @ self.posteriors
        relative = np.linalg.solve(moved, other.posteriors)[:, 1:]
        stretches = np.log(np.linalg.svd(relative[..., 1:], compute_uv=False))
        return np.minimum((relative[..., 0] ** 2 + stretches**2).sum(axis=1), 1.0)

    def _motion(self, loadings: FloatArray, some: Positions) -> FloatArray:
        return np.eye(loadings.shape[1]) - self.response(loadings, some) @ (loadings - self.anchor)

    @cached_property
    def _points(self) -> tuple[FloatArray, FloatArray, float]:
        """The posterior's points above the population's, log-weights, and the latter's share."""
        size, n_pairs = len(self.distributions), (self.n_draws + 1) // 2
        spare = int(n_pairs * _POPULATION_SHARE)
        counts = (
            [n_pairs - spare, spare] if 2 * spare >= FEWEST_PER_DIMENSION * size > 0 else [n_pairs]
        )
        points, log_weights = [], []
        for side, count in enumerate(counts):
            own, logs = heavy_tailed_points(size, count, self.seed + side)
            density = heavy_tailed_density(_squares(own), size) * count / n_pairs
            points.append(np.kron(np.eye(2)[:, [side]], own))
            log_weights.append(logs + _squares(own) / 2 + np.log(density))
        return np.hstack(points), np.hstack(log_weights), 1 - counts[0] / n_pairs

    @cached_property
    def _placement(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """What turns `_points` into normals; and the posteriors' inverses and volumes."""
        turns = affine(0.0, rotations(self.keys, len(self.distributions), self.seed))
        placement = np.dstack([self.posteriors @ turns, turns])
        return placement, np.linalg.inv(self.posteriors), np.linalg.det(self.posteriors)[:, None]


def affine(shifts: FloatArray | float, matrices: FloatArray) -> FloatArray:
    """Make matrices that map a one and a point to a one and ``shift + matrix @ point``."""
    result = np.zeros(np.add(matrices.shape, (0, 1, 1)))
    result[:, 0, 0], result[:, 1:, 0], result[:, 1:, 1:] = 1.0, shifts, matrices
    return result


def _squares(draws: FloatArray) -> FloatArray:
    """Return the squared lengths of draws, leaving out their row of ones."""
    return np.einsum("...dr,...dr->...r", draws[..., 1:, :], draws[..., 1:, :])
