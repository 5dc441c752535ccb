"""How coefficients vary between persons, and the parameters that say so."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from sklearn_choice._typing import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Distribution:
    """The law of ``location + spread * draw``; for a log-normal, of ``sign * exp`` of that."""

    name: str
    #: The quantile and distribution functions of a draw, which is symmetric about 0.
    quantile: Callable[[FloatArray], FloatArray]
    cdf: Callable[[FloatArray], FloatArray]
    #: The standard deviation of a draw.
    std: float = 1.0
    #: The sign of a log-normal coefficient; 0 for the other distributions.
    sign: int = 0

    def __reduce__(self) -> tuple[Callable[[str], "Distribution"], tuple[str]]:
        return _named, (self.name,)

    @property
    def is_gaussian(self) -> bool:
        """Whether the draws are normal, so that they can be correlated."""
        return self.quantile is special.ndtri

    def mean(self, location: float, spread: float) -> float:
        with np.errstate(over="ignore"):
            return self.sign * np.exp(location + spread**2 / 2) if self.sign else location

    def describe(self, location: float, spread: float) -> tuple[float, float, float, float]:
        """Return the coefficient's mean, standard deviation, median and share above 0."""
        mean = self.mean(location, spread)
        with np.errstate(over="ignore"):
            if self.sign:
                std = abs(mean) * np.sqrt(np.expm1(spread**2))
                return mean, std, self.mean(location, 0.0), float(self.sign > 0)
        share = self.cdf(np.array(location / spread)) if spread else location > 0
        return mean, spread * self.std, mean, float(share)


def _triangular_quantile(share: FloatArray) -> FloatArray:
    return np.sign(share - 0.5) * (1 - np.sqrt(1 - np.abs(2 * share - 1)))


def _triangular_cdf(draw: FloatArray) -> FloatArray:
    return (1 + np.sign(draw) * (1 - np.maximum(1 - np.abs(draw), 0) ** 2)) / 2


DISTRIBUTIONS = {
    distribution.name: distribution
    for distribution in [
        Distribution("normal", special.ndtri, special.ndtr),
        Distribution("lognormal", special.ndtri, special.ndtr, sign=1),
        Distribution("negative_lognormal", special.ndtri, special.ndtr, sign=-1),
        Distribution("uniform", lambda u: 2 * u - 1, lambda x: np.clip(x / 2 + 0.5, 0, 1), 3**-0.5),
        Distribution("triangular", _triangular_quantile, _triangular_cdf, 6**-0.5),
    ]
}


def _named(name: str) -> Distribution:
    return DISTRIBUTIONS[name]


@dataclass(frozen=True)
class Mixing:
    """The random terms of a model.

    Both forms of the parameters start with one per term, which for a random term is its
    location. The *reported* form goes on with a spread per random term and a correlation
    per pair. The *loadings* have the same places filled by the diagonal and the lower
    entries of the covariance's Cholesky factor; they have no bounds, so they are optimised.
    """

    n_terms: int
    #: The distribution of each random term, by its position, in ascending order.
    random: dict[int, Distribution]
    correlated: bool = False
    #: -1 for each dimension of the draws that a fit reached with a negative loading.
    flips: FloatArray | float = 1.0

    @cached_property
    def terms(self) -> IntArray:
        return np.array(list(self.random), dtype=np.intp)

    @cached_property
    def signs(self) -> IntArray:
        return np.array([each.sign for each in self.random.values()], dtype=np.intp)

    @cached_property
    def entries(self) -> tuple[IntArray, IntArray]:
        """The row and the column of each loading."""
        joint = np.flatnonzero([self.correlated and d.is_gaussian for d in self.random.values()])
        columns, rows = np.triu_indices(len(joint), 1)
        diagonal = np.arange(len(self.random))
        return np.append(diagonal, joint[rows]), np.append(diagonal, joint[columns])

    @cached_property
    def term_of(self) -> IntArray:
        """The term that each parameter moves."""
        return np.append(np.arange(self.n_terms), self.terms[self.entries[0]])

    @cached_property
    def draw_of(self) -> IntArray:
        """The row of the draws that multiplies each parameter; row 0 holds ones."""
        return np.append(np.zeros(self.n_terms, dtype=np.intp), self.entries[1] + 1)

    @cached_property
    def exponential(self) -> BoolArray:
        """Mark the parameters of log-normal terms."""
        return np.isin(self.term_of, self.terms[self.signs != 0])

    def fixed(self, params: FloatArray) -> FloatArray:
        """Return the terms' coefficients, with 0 for the random ones."""
        coefficients = params[: self.n_terms].copy()
        coefficients[self.terms] = 0.0
        return coefficients

    def coefficients(self, loadings: FloatArray, draws: FloatArray) -> FloatArray:
        """Turn ``(..., 1 + n_random, n_draws)`` draws into coefficients; row 0 stays ones."""
        matrix = np.zeros((1 + len(self.random),) * 2)
        matrix[:, 0] = 1.0, *loadings[self.terms]
        matrix[1:, 1:][self.entries] = loadings[self.n_terms :]
        values = matrix @ draws
        for row in np.flatnonzero(self.signs):
            values[..., 1 + row, :] = self.signs[row] * np.exp(values[..., 1 + row, :])
        return values

    def to_loadings(self, params: FloatArray) -> FloatArray:
        spreads, root = self._spreads_and_root(params)
        factor = spreads[:, None] * root * self.flips
        return np.append(params[: self.n_terms], factor[self.entries])

    def report(self, loadings: FloatArray) -> tuple["Mixing", FloatArray]:
        """Return the reported form, and the mixing that turns it back into these loadings."""
        factor = np.zeros((len(self.random),) * 2)
        factor[self.entries] = loadings[self.n_terms :]
        spreads = np.linalg.norm(factor, axis=1)
        root = factor / np.where(spreads > 0, spreads, 1.0)[:, None]
        correlations = (root @ root.T)[self.entries][len(spreads) :]
        mixing = replace(self, flips=np.where(factor.diagonal() < 0, -1.0, 1.0))
        return mixing, np.concatenate([loadings[: self.n_terms], spreads, correlations])

    def jacobian(self, params: FloatArray) -> FloatArray:
        """Return the derivatives of the loadings (rows) by the reported form (columns)."""
        spreads, root = self._spreads_and_root(params)
        inverse, (rows, columns) = np.linalg.inv(root), self.entries
        jacobian = np.eye(len(params))
        for place, (row, column) in enumerate(zip(rows, columns, strict=True), self.n_terms):
            if row == column:
                change = root * (np.arange(len(root)) == row)[:, None]
            else:
                # A Cholesky factor C changes by C times the lower half of C^-1 dR C^-T.
                inner = np.outer(inverse[:, row], inverse[:, column])
                lower = np.tril(inner + inner.T) - np.diag(inner.diagonal())
                change = spreads[:, None] * (root @ lower)
            jacobian[self.n_terms :, place] = (change * self.flips)[rows, columns]
        return jacobian

    def _spreads_and_root(self, params: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the spreads, and the Cholesky factor of the correlations."""
        spreads, correlations = np.split(params[self.n_terms :], [len(self.random)])
        matrix = np.zeros((len(spreads),) * 2)
        matrix[self.entries] = np.append(np.ones(len(spreads)), correlations)
        try:
            return spreads, np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            # Simulated or nudged correlations may be impossible: take possible ones nearby.
            values, vectors = np.linalg.eigh(matrix)
            root = np.linalg.cholesky(vectors * np.maximum(values, 1e-12) @ vectors.T)
            return spreads, root / np.linalg.norm(root, axis=1, keepdims=True)
