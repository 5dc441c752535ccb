"""The ratio of two marginal utilities, summed up over the cases and over people's tastes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from sklearn_choice._results.family import Family
from sklearn_choice._results.results import Results
from sklearn_choice._typing import FloatArray, IntArray
from sklearn_choice.inspection._marginal_utility import mean_tastes, personal_tastes

_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
# A quantile is the mean of the people within this share of it, which gives it a derivative.
_WINDOW = 0.004
# The simulated people for an estimate, and for each of the many draws around it.
_MANY_POINTS, _FEW_POINTS = 2**16, 2**9
_VALUES_AT_ONCE = 1_000_000


def ratio_kind(family: Family, price_terms: IntArray) -> type["Ratio"]:
    """Choose the statistics that describe the ratio, by how people differ."""
    if family.class_terms:
        return ClassRatio
    return SpreadRatio if np.isin(price_terms, family.random_terms).any() else Ratio


@dataclass(frozen=True)
class Ratio:
    """Minus an attribute's marginal utility over the price's, as a function of the coefficients.

    Here all people share the price's coefficient, so the mean ratio is that at the mean tastes.
    """

    results: Results
    #: The terms of the design behind the columns of `attribute`, and then of `price`.
    terms: IntArray
    #: A row for each kind of cell, and the share of the cases that each stands for.
    attribute: FloatArray
    price: FloatArray
    shares: FloatArray

    @property
    def statistics(self) -> list[str]:
        return ["mean"]

    @cached_property
    def notes(self) -> list[str]:
        """Why each statistic does not exist; "" if it does."""
        return ["no value: most of these cases like a higher price" if self._liked > 0.5 else ""]

    @property
    def caveat(self) -> str:
        if not self._liked:
            return ""
        return f"unreliable: {self._liked:.1%} of these cases like a higher price"

    def __call__(self, coefficients: FloatArray) -> FloatArray:
        """Return the `statistics`; NaN for those that do not exist."""
        values = self._summary(*self._people(coefficients, _MANY_POINTS))
        return np.where([note == "" for note in self.notes], values, np.nan)

    def shifted(self, positions: IntArray, shifts: FloatArray) -> FloatArray:
        """Return the statistics for each row of shifts in some of the coefficients."""
        centre, parts = self.results.coefficients, []
        tastes, shares = self._people(centre, _FEW_POINTS)
        size = len(centre) + len(tastes) + len(self.shares) * len(self.statistics)
        for batch in gen_batches(len(shifts), _VALUES_AT_ONCE // size + 1):
            rows = np.tile(centre, (batch.stop - batch.start, 1))
            rows[:, positions] += shifts[batch]
            if self._is_linear:
                parts.append(self._summary(rows[:, None, self.terms], shares))
            else:
                drawn = zip(*(self._people(row, _FEW_POINTS) for row in rows), strict=True)
                parts.append(self._summary(*map(np.array, drawn)))
        # Fewer points misplace the statistics a little, and alike in all draws.
        return np.vstack(parts) - (self._summary(tastes, shares) - self(centre))

    @cached_property
    def involved(self) -> IntArray:
        """The positions of the coefficients that it depends on."""
        if self._is_linear:
            return np.unique(self.terms)

        def tastes(coefficients: FloatArray) -> FloatArray:
            return np.append(*self._people(coefficients, 8))

        centre = self.results.coefficients
        steps = 1e-6 * (1 + np.abs(centre)) * np.eye(len(centre))
        return np.flatnonzero([(tastes(centre - step) != tastes(centre)).any() for step in steps])

    @cached_property
    def _liked(self) -> float:
        """The share of the cases in which the price has a positive mean marginal utility."""
        means = mean_tastes(self.results.family, self.results.coefficients, self.terms)
        return float(self.shares @ (self.price @ self._split(means)[1] > 0))

    @cached_property
    def _is_linear(self) -> bool:
        """Whether the terms' parameters are their coefficients, for everyone."""
        family, terms = self.results.family, self.terms
        is_own = terms.min() >= 0 and family.linear_terms(self.results.parameters)[terms].all()
        return bool(is_own) and not family.random_terms

    def _people(self, coefficients: FloatArray, n_points: int) -> tuple[FloatArray, FloatArray]:
        """Return the terms' coefficients for each kind of person, and the shares of those."""
        return mean_tastes(self.results.family, coefficients, self.terms)[None], np.ones(1)

    def _summary(self, tastes: FloatArray, shares: FloatArray) -> FloatArray:
        """Turn what `_people` gives, or a stack of such, into the statistics."""
        return self._by_person(tastes)

    def _by_person(self, tastes: FloatArray) -> FloatArray:
        """Average each kind of person's ratio over the cells."""
        of_attribute, of_price = self._split(tastes)
        return _in_money(of_attribute @ self.attribute.T, of_price @ self.price.T) @ self.shares

    def _split(self, by_term: Any) -> list[Any]:
        """Part the last axis into the attribute's terms and the price's."""
        return np.split(by_term, [self.attribute.shape[1]], axis=-1)


class ClassRatio(Ratio):
    """The ratio in each class of persons, and its mean over them."""

    @property
    def statistics(self) -> list[str]:
        return ["mean", *self.results.family.class_terms]

    @cached_property
    def notes(self) -> list[str]:
        _, of_price = self._split(self._people(self.results.coefficients, _MANY_POINTS)[0])
        notes = [""] * len(self.statistics)
        for place in 1 + np.flatnonzero((of_price @ self.price.T >= 0).any(axis=-1)):
            notes[0] = notes[place] = f"no value: {self.statistics[place]} likes a higher price"
        return notes

    def _people(self, coefficients: FloatArray, n_points: int) -> tuple[FloatArray, FloatArray]:
        return personal_tastes(self.results.family, coefficients, self.terms, n_points)

    def _summary(self, tastes: FloatArray, shares: FloatArray) -> FloatArray:
        ratios = self._by_person(tastes)
        return np.concatenate([np.vecdot(ratios, shares)[..., None], ratios], axis=-1)


class SpreadRatio(Ratio):
    """The mean and quantiles over simulated people, whose price coefficients differ."""

    @property
    def statistics(self) -> list[str]:
        return ["mean", *(f"{share:.0%}" for share in _QUANTILES)]

    @cached_property
    def notes(self) -> list[str]:
        family, coefficients = self.results.family, self.results.coefficients
        _, money = self._utilities(self._people(coefficients, _MANY_POINTS)[0])
        random = np.intersect1d(self._split(self.terms)[1], family.random_terms).tolist()
        notes = [""] * len(self.statistics)
        if (money >= 0).any() or not all(family.has_mean_inverse(coefficients, t) for t in random):
            notes[0] = "no mean: the price's coefficient comes arbitrarily near zero"
        return notes

    def _people(self, coefficients: FloatArray, n_points: int) -> tuple[FloatArray, FloatArray]:
        return personal_tastes(self.results.family, coefficients, self.terms, n_points)

    def _summary(self, tastes: FloatArray, shares: FloatArray) -> FloatArray:
        ratios, n_points = _in_money(*self._utilities(tastes)), tastes.shape[-2]
        near = np.abs((np.arange(n_points)[:, None] + 0.5) / n_points - _QUANTILES) < _WINDOW
        quantiles = np.sort(ratios) @ (near / near.sum(axis=0))
        return np.concatenate([np.vecdot(ratios, shares)[..., None], quantiles], axis=-1)

    def _utilities(self, tastes: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Give each person both marginal utilities in one cell, as all pairs would be too many."""
        (of_attribute, of_price), n_points = self._split(tastes), tastes.shape[-2]
        spots = (np.random.default_rng(0).permutation(n_points) + 0.5) / n_points
        cells = np.searchsorted(self.shares.cumsum(), spots)
        utility, money = of_attribute * self.attribute[cells], of_price * self.price[cells]
        return utility.sum(axis=-1), money.sum(axis=-1)


def _in_money(utility: FloatArray, of_price: FloatArray) -> FloatArray:
    return -utility / np.where(of_price == 0, np.nan, of_price)
