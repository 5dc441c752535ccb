"""Utilities under draws of the tastes, and their derivatives by the tastes."""

import numpy as np

from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._typing import FloatArray, IntArray


class Utilities:
    """``scales * (columns @ coefficients)``, for the slots of some cases or persons.

    In willingness-to-pay space the price's coefficient is -1, and its term is a scale.

    Parameters
    ----------
    mixing : Mixing
    columns : ndarray of shape (n_units, n_slots, n_terms)
    groups : ndarray of shape (n_units, n_slots or 1)
        The group whose scale applies; that of group 0 is 1.
    loadings : ndarray of shape (n_locations, 1 + n_random)
    draws : ndarray of shape (n_units or 1, 1 + n_random, n)
        The last axis of every result runs over these draws.
    """

    def __init__(
        self,
        mixing: Mixing,
        columns: FloatArray,
        groups: IntArray,
        loadings: FloatArray,
        draws: FloatArray,
    ) -> None:
        #: The random terms' coefficients; in willingness-to-pay space, before the scale.
        self.coefficients = mixing.coefficients(loadings, draws)
        #: The scale in willingness-to-pay space, and else 1.
        self.scale = draws[:, :1]
        #: For each term that is a scale, the derivative of its logarithm by its taste.
        self.rates: dict[int, FloatArray] = {}
        if mixing.n_scales:
            scales = np.append(1.0, loadings[mixing.n_terms :, 0])
            columns = np.pad(columns * scales[groups, None], [(0, 0), (0, 0), (0, mixing.n_scales)])
            for group in range(1, len(scales)):
                self.rates[mixing.n_terms + group - 1] = (groups == group)[..., None] / scales[
                    group
                ]
        self.mixing, self.columns = mixing, columns
        fixed, random = loadings[:, 0].copy(), self.coefficients
        fixed[mixing.terms] = 0.0
        if (price := mixing.price) is not None:
            is_price = mixing.terms == price
            self.scale = random[:, is_price] if is_price.any() else self.scale * fixed[price]
            self.rates[price] = np.ones(1) if mixing.signs[is_price].any() else 1 / self.scale
            fixed[price], random = -1.0, random * ~is_price[:, None] * self.scale
        used = np.dstack([columns[..., mixing.terms], columns @ fixed])
        #: Without the offsets, until `plus` is called.
        self.values = used @ np.hstack([random, self.scale])

    def plus(self, offset: FloatArray) -> FloatArray:
        """Add ``(n_units, n_slots)`` offsets, once; the caller may overwrite the result."""
        if self.rates:
            return self.values + offset[..., None]
        if offset.any():
            self.values += offset[..., None]
        return self.values

    def slope(self, place: int) -> tuple[FloatArray, FloatArray]:
        """Return the derivative by one of the varying terms: a factor per slot, one per draw."""
        term = self.mixing.varying[place]
        if term in self.rates:
            return self.values * self.rates[term], np.ones(1)
        factor = self.coefficients[:, place, None] if self.mixing.signs[place] else 1.0
        return self.columns[..., term, None], self.scale * factor

    def by_tastes(self, derivatives: FloatArray) -> FloatArray:
        """Turn derivatives by each slot's utility into ones by each taste."""
        result = self.columns.mT @ derivatives
        if self.mixing.price is not None:
            result *= self.scale
        for place in np.flatnonzero(self.mixing.signs):
            result[:, self.mixing.terms[place]] *= self.coefficients[:, place]
        for term, rate in self.rates.items():
            result[:, term] = np.einsum("uir,uir->ur", self.values * rate, derivatives)
        return result
