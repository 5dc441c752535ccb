"""The logit likelihood of persons' choices at given tastes, and its derivatives by them."""

from functools import cached_property

import numpy as np

from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.panels import Persons
from sklearn_choice._models.mixed.utilities import Utilities
from sklearn_choice._typing import FloatArray


class Choices:
    """Some persons' choices under ``(n_persons, 1 + n_random, n)`` draws.

    The last axis of every result runs over the draws.
    """

    def __init__(
        self, persons: Persons, mixing: Mixing, loadings: FloatArray, draws: FloatArray
    ) -> None:
        self.persons, self.mixing = persons, mixing
        self.utilities = Utilities(mixing, persons.gaps, persons.groups, loadings, draws)
        self._proba = self.utilities.plus(persons.offset)
        self.log_likelihood = persons.log_likelihood_in_place(self._proba)

    @cached_property
    def gradient(self) -> FloatArray:
        """``(n_persons, n_locations, n)``: the log-likelihood's derivatives by the tastes."""
        return -self.utilities.by_tastes(self.persons.excess(self._proba))

    def information(self) -> FloatArray:
        """Return the varying terms' rows of the information about the tastes.

        The shape is ``(n_persons, n_varying, n_locations, n)``.
        """
        n_persons, n_draws = self.log_likelihood.shape
        result = np.empty((n_persons, len(self.mixing.varying), self.mixing.n_locations, n_draws))
        for place, row in enumerate(result.swapaxes(0, 1)):
            by_slot, by_draw = self.utilities.slope(place)
            changes = self.persons.changes(self._proba, by_slot)
            np.multiply(self.utilities.by_tastes(changes), by_draw, out=row)
        return result

    def curvature(self) -> FloatArray:
        """Return the same rows of minus the Hessian, which adds the curvature of utility."""
        result, terms, rates = self.information(), self.mixing.varying, self.utilities.rates
        is_scale = np.isin(terms, list(rates))
        for place in np.flatnonzero(is_scale):
            cross = self.utilities.by_tastes(self.persons.excess(self._proba) * rates[terms[place]])
            cross[:, terms[place]] = 0.0
            result[:, place] += cross
            result[:, ~is_scale, terms[place]] += cross[:, terms[~is_scale]]
        for place in np.flatnonzero(self.mixing.signs):
            result[:, place, terms[place]] -= self.gradient[:, terms[place]]
        return result

    def plain_information(self, shares: FloatArray) -> FloatArray:
        """Average over the draws the information about the plain terms."""
        columns = self.utilities.columns[..., self.mixing.plain]
        weights = shares * self.utilities.scale[:, 0] ** 2
        return self.persons.information(columns, self._proba, weights)
