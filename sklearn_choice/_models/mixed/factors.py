"""From spreads and correlations to a square root of the random terms' covariance.

Each class maps a vector of parameters to the loadings. Fits use symmetric roots: unlike
Cholesky's they favour no order of the terms, so they stay identified when any one of them
has no spread or follows from the others.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sklearn_choice._core.solver import Loss
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._typing import FloatArray

# Keeps derivatives finite where a covariance is singular.
_LEAST_ROOT = 1e-5


@dataclass(frozen=True)
class Reported:
    """The parameters as they are reported, so that each can be fixed, tied or bounded."""

    mixing: Mixing

    def barrier(self, params: FloatArray) -> Loss:
        """Return minus the log-determinant of the correlations; NaN if they are impossible."""
        values, axes = np.linalg.eigh(self.mixing.correlations(params))
        changes = axes / values @ axes.T @ self._changes(params)[2]
        hessian = np.tensordot(changes, changes, ([1, 2], [2, 1]))
        return Loss(-np.log(values).sum(), -np.trace(changes, axis1=1, axis2=2), hessian)

    def loadings(self, params: FloatArray) -> FloatArray:
        factor = self.mixing.spreads(params)[:, None] * self._root(params)
        return self.mixing.loadings(params[: self.mixing.n_locations], factor)

    def jacobian(self, params: FloatArray) -> FloatArray:
        """Return the derivatives of the loadings by each parameter, along the first axis."""
        locations, spreads, correlations = self._changes(params)
        by_correlation = self.mixing.spreads(params)[:, None] * self._root_change(
            params, correlations
        )
        return self.mixing.loadings(
            locations, spreads[..., None] * self._root(params) + by_correlation
        )

    def curvature(self, params: FloatArray, gradient: FloatArray) -> FloatArray:
        """Sum the loadings' second derivatives, times a gradient by the loadings."""
        _, spreads, correlations = self._changes(params)
        root, gradient = self._root_change(params, correlations), gradient[self.mixing.terms, 1:]
        # With root @ root linear in the correlations, root'' follows from 2 root' @ root'.
        adjoint = self._root_change(params, self.mixing.spreads(params)[:, None] * gradient)
        half = np.einsum("ja,kab,ab->jk", spreads, root, gradient)
        half -= np.tensordot(adjoint.T @ root, root, ([1, 2], [2, 1]))
        return half + half.T

    def report(self, params: FloatArray) -> FloatArray:
        """Make the spreads positive, which mirrors their correlations."""
        return self.to_reported(params) @ params

    def to_reported(self, params: FloatArray) -> FloatArray:
        signs, (later, earlier) = np.copysign(1, self.mixing.spreads(params)), self.mixing.pairs
        own = signs[later] * np.where(later == earlier, 1, signs[earlier])
        return np.diag(np.append(np.ones(self.mixing.n_locations), own))

    def _changes(self, params: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Differentiate the locations, the spreads and the correlation matrix."""
        first, size = self.mixing.n_locations, len(self.mixing.random)
        locations, own = np.hsplit(np.eye(len(params)), [first])
        return locations, own[:, :size], self.mixing.symmetric(own) * (1 - np.eye(size))

    def _root(self, params: FloatArray) -> FloatArray:
        roots, axes = self._roots_and_axes(params)
        return axes * roots @ axes.T

    def _root_change(self, params: FloatArray, change: FloatArray) -> FloatArray:
        """Solve ``root @ x + x @ root = change``."""
        roots, axes = self._roots_and_axes(params)
        return axes @ (axes.T @ change @ axes / np.add.outer(roots, roots)) @ axes.T

    def _roots_and_axes(self, params: FloatArray) -> tuple[FloatArray, FloatArray]:
        values, axes = np.linalg.eigh(self.mixing.correlations(params))
        return np.sqrt(np.maximum(values, _LEAST_ROOT**2)), axes


class Triangular(Reported):
    """The reported parameters with Cholesky's root, which predictions use."""

    def _root(self, params: FloatArray) -> FloatArray:
        # Unlike Cholesky's method, a QR decomposition also takes a singular matrix.
        upper = np.linalg.qr(super()._root(params), mode="r")
        # Correlations that were drawn at random or nudged may be impossible, and were mended.
        upper /= np.linalg.norm(upper, axis=0)
        return upper.T * np.sign(upper.diagonal()) * self.mixing.flips

    def _root_change(self, params: FloatArray, change: FloatArray) -> FloatArray:
        root = self._root(params)
        inner = np.linalg.solve(root, np.linalg.solve(root, change).mT)
        return root @ (np.tril(inner) - inner * np.eye(len(root)) / 2)


@dataclass(frozen=True)
class Linear:
    """Parameters that add a symmetric matrix to the root at `origin`.

    They reach every covariance and need no bounds. Those of independent terms are the
    spreads, of either sign.
    """

    mixing: Mixing
    #: Reported parameters. Here both forms are equal.
    origin: FloatArray
    #: The spread of each random term that counts as 1.
    units: FloatArray

    def barrier(self, params: FloatArray) -> Loss:
        return Loss(0.0, np.zeros(len(params)), np.zeros((len(params), len(params))))

    def loadings(self, params: FloatArray) -> FloatArray:
        return self._first + np.tensordot(params - self.origin, self._jacobian, 1)

    def jacobian(self, params: FloatArray) -> FloatArray:
        return self._jacobian

    def curvature(self, params: FloatArray, gradient: FloatArray) -> FloatArray:
        return np.zeros((len(params), len(params)))

    def report(self, params: FloatArray) -> FloatArray:
        """Return the reported parameters."""
        mixing = self.mixing
        spreads, root = self._spreads_and_root(params)
        correlations = (root @ root.T)[mixing.pairs][len(spreads) :].clip(-1, 1)
        return np.concatenate([params[: mixing.n_locations], spreads, correlations])

    def to_reported(self, params: FloatArray) -> FloatArray:
        """Return the derivatives of these parameters (rows) by the reported ones."""
        mixing, first, size = self.mixing, self.mixing.n_locations, len(self.units)
        spreads, root = self._spreads_and_root(params)
        changes = self._jacobian[first:, mixing.terms, 1:]
        along = (changes * root).sum(axis=2, keepdims=True)
        turns = (changes - along * root) @ root.T
        turns /= np.maximum(spreads, _LEAST_ROOT * self.units)[:, None]
        by_pair = (turns + turns.mT)[:, *mixing.pairs][:, size:]
        units = np.append(self.units, np.ones(by_pair.shape[1]))
        forward = np.hstack([along[..., 0], by_pair]).T * units / units[:, None]
        left, values, right = np.linalg.svd(forward)
        inverse = right.T / np.maximum(values, _LEAST_ROOT) @ left.T
        result = np.eye(len(params))
        result[first:, first:] = inverse * units[:, None] / units
        return result

    @cached_property
    def _first(self) -> FloatArray:
        return Reported(self.mixing).loadings(self.origin)

    @cached_property
    def _jacobian(self) -> FloatArray:
        locations, own = np.hsplit(np.eye(len(self.origin)), [self.mixing.n_locations])
        scales = np.where(np.eye(len(self.units)), 1.0, self.units[:, None])
        return self.mixing.loadings(locations, self.mixing.symmetric(own) * scales)

    def _spreads_and_root(self, params: FloatArray) -> tuple[FloatArray, FloatArray]:
        factor = self.loadings(params)[self.mixing.terms, 1:]
        spreads = np.linalg.norm(factor, axis=1)
        lengths = spreads[:, None]
        return spreads, np.divide(factor, lengths, out=np.eye(len(factor)), where=lengths > 0)
