"""How coefficients vary between persons, and the parameters that say so."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sklearn_choice._models.mixed.distributions import Distribution
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, FloatArray, IntArray

# Far beyond any draw that counts, and small enough for its square not to overflow.
_LARGEST_LOGARITHM = 100.0


@saved("mixing")
@dataclass(frozen=True)
class Mixing:
    """The random terms of a model.

    The parameters are a *location* for each term of utility and each scale, a spread for
    each random term, and a correlation for each pair. They give the *loadings*, a matrix with
    a row per location, which turns a one and a person's draws into their *tastes*: their
    coefficients, or for log-normal terms the logarithms of their sizes.
    """

    n_terms: int
    #: The distribution of each random term, by its position, in ascending order.
    random: dict[int, Distribution]
    correlated: bool = False
    #: -1 for each dimension in which predictions mirror the draws.
    flips: FloatArray | float = 1.0
    #: In willingness-to-pay space, the price's position, which the scale of utility takes.
    price: int | None = None
    #: The number of scales of groups of cases, which follow the terms of utility.
    n_scales: int = 0

    @property
    def n_locations(self) -> int:
        return self.n_terms + self.n_scales

    @cached_property
    def terms(self) -> IntArray:
        return np.array(list(self.random), dtype=np.intp)

    @cached_property
    def varying(self) -> IntArray:
        """The random terms, then the other terms by which utility's derivative has draws."""
        price = [] if self.price is None or self.price in self.random else [self.price]
        return np.array([*self.random, *price, *range(self.n_terms, self.n_locations)], np.intp)

    @cached_property
    def plain(self) -> IntArray:
        """The terms that are not `varying`."""
        return np.setdiff1d(np.arange(self.n_terms), self.varying)

    @cached_property
    def signs(self) -> IntArray:
        return np.array([each.sign for each in self.random.values()], dtype=np.intp)

    @cached_property
    def is_gaussian(self) -> BoolArray:
        return np.array([each.is_gaussian for each in self.random.values()], dtype=bool)

    @cached_property
    def pairs(self) -> tuple[IntArray, IntArray]:
        """The later and the earlier random term of each spread and each correlation."""
        joint = np.flatnonzero(self.is_gaussian & self.correlated)
        earlier, later = np.triu_indices(len(joint), 1)
        diagonal = np.arange(len(self.random))
        return np.append(diagonal, joint[later]), np.append(diagonal, joint[earlier])

    @cached_property
    def cells(self) -> tuple[IntArray, IntArray]:
        """The rows and the columns of the loadings that need not be 0."""
        used = self.loadings(np.ones(self.n_locations), self.symmetric(np.ones(len(self.pairs[0]))))
        rows, columns = np.nonzero(used)
        return rows, columns

    def spreads(self, params: FloatArray) -> FloatArray:
        return params[self.n_locations : self.n_locations + len(self.random)]

    def correlations(self, params: FloatArray) -> FloatArray:
        """Return the correlation matrix of the random terms."""
        size = len(self.random)
        return self.symmetric(np.append(np.ones(size), params[self.n_locations + size :]))

    def mean_coefficients(self, params: FloatArray) -> FloatArray:
        """Return the mean of each term's coefficient in utility."""
        locations, spreads = params[: self.n_terms], self.spreads(params)

        def means(locations: FloatArray) -> FloatArray:
            result = locations.copy()
            for (term, distribution), spread in zip(self.random.items(), spreads, strict=True):
                result[term] = distribution.mean(locations[term], spread)
            return result

        if self.price is None:
            return means(locations)
        # The scale's covariance with each taste; a log-normal factor shifts the other's mean by it.
        is_price, shift = self.terms == self.price, np.zeros(self.n_terms)
        shift[self.terms] = spreads * (self.correlations(params) @ (spreads * is_price))
        scale, values = means(locations)[self.price], means(locations)
        if self.signs[is_price].any():
            result = scale * means(locations + shift)
        else:
            is_log = np.isin(np.arange(self.n_terms), self.terms[self.signs != 0])
            result = scale * values + shift * np.where(is_log, values, 1.0)
        result[self.price] = -scale
        return result

    def symmetric(self, values: FloatArray | BoolArray) -> FloatArray:
        """Make a symmetric matrix of a value per spread and correlation, on the last axis."""
        matrix = np.zeros((*values.shape[:-1], len(self.random), len(self.random)))
        later, earlier = self.pairs
        matrix[..., later, earlier] = matrix[..., earlier, later] = values
        return matrix

    def loadings(self, locations: FloatArray, factor: FloatArray) -> FloatArray:
        """Join the locations and a square root of the random terms' covariance."""
        matrix = np.zeros((*locations.shape, 1 + len(self.random)))
        matrix[..., 0], matrix[..., self.terms, 1:] = locations, factor
        return matrix

    def coefficients(self, loadings: FloatArray, draws: FloatArray) -> FloatArray:
        """Turn ``(..., 1 + n_random, n)`` draws into the random terms' coefficients."""
        values = loadings[self.terms] @ draws
        for row in np.flatnonzero(self.signs):
            logarithm = np.minimum(values[..., row, :], _LARGEST_LOGARITHM)
            values[..., row, :] = self.signs[row] * np.exp(logarithm)
        return values
