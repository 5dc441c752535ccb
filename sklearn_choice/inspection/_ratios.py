"""The ratio of two marginal utilities, summed up over the cases and over people's tastes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.utils import gen_batches

from sklearn_choice._results.results import Results
from sklearn_choice._typing import FloatArray, IntArray
from sklearn_choice.inspection._marginal_utility import mean_tastes, personal_tastes

_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
# A quantile is the mean of the people within this share of it, which gives it a derivative.
_WINDOW = 0.004
# The simulated people for an estimate, and for each of the many draws around it.
_MANY_POINTS, _FEW_POINTS = 2**16, 2**9
_VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Ratio:
    """Minus an attribute's marginal utility over the price's, as a function of the coefficients."""

    results: Results
    #: The terms of the design behind the columns of `top`, and then of `bottom`.
    terms: IntArray
    #: A row for each kind of cell, and the share of the cases that each stands for.
    top: FloatArray
    bottom: FloatArray
    shares: FloatArray

    def __call__(self, coefficients: FloatArray) -> FloatArray:
        """Return the `statistics`; NaN for those that do not exist."""
        values = self._summary(*self._population(coefficients, _MANY_POINTS))
        return np.where([note == "" for note in self.notes], values, np.nan)

    def shifted(self, positions: IntArray, shifts: FloatArray) -> FloatArray:
        """Return the statistics for each row of shifts in some of the coefficients."""
        centre, parts = self.results.coefficients, []
        size = len(centre) + _FEW_POINTS * self._is_spread + len(self.shares) * len(self.statistics)
        for batch in gen_batches(len(shifts), _VALUES_AT_ONCE // size + 1):
            rows = np.tile(centre, (batch.stop - batch.start, 1))
            rows[:, positions] += shifts[batch]
            if self._is_linear:
                parts.append(self._summary(rows[:, None, self.terms], np.ones(1)))
            else:
                drawn = zip(*(self._population(row, _FEW_POINTS) for row in rows), strict=True)
                parts.append(self._summary(*map(np.array, drawn)))
        # Fewer points misplace the statistics a little, and alike in all draws.
        error = self._summary(*self._population(centre, _FEW_POINTS)) - self(centre)
        return np.vstack(parts) - error

    @cached_property
    def statistics(self) -> list[str]:
        if self._is_spread:
            return ["mean", *(f"{share:.0%}" for share in _QUANTILES)]
        return ["mean", *(f"class{number + 1}" for number in range(self._n_classes))]

    @cached_property
    def notes(self) -> list[str]:
        """Why each statistic does not exist; "" if it does."""
        coefficients, notes = self.results.coefficients, [""] * len(self.statistics)
        if not (self._is_spread or self._n_classes):
            return ["no value: most of these cases like a higher price" * (self._liked > 0.5)]
        prices = self._utilities(self._population(coefficients, _MANY_POINTS)[0])[1]
        if self._n_classes:
            for number in np.flatnonzero((prices >= 0).any(axis=-1)):
                notes[0] = notes[number + 1] = f"no value: class{number + 1} likes a higher price"
        elif (prices >= 0).any() or not all(
            self.results.family.has_mean_inverse(coefficients, term) for term in self._random_price
        ):
            notes[0] = "no mean: the price's coefficient comes arbitrarily near zero"
        return notes

    @property
    def caveat(self) -> str:
        if not self._liked:
            return ""
        return f"unreliable: {self._liked:.1%} of these cases like a higher price"

    @cached_property
    def involved(self) -> IntArray:
        """The positions of the coefficients that it depends on."""
        results = self.results
        if self._is_linear:
            return np.unique(self.terms)

        def tastes(coefficients: FloatArray) -> FloatArray:
            return np.append(*self._population(coefficients, 8))

        centre = results.coefficients
        steps = 1e-6 * (1 + np.abs(centre)) * np.eye(len(centre))
        return np.flatnonzero([(tastes(centre - step) != tastes(centre)).any() for step in steps])

    @cached_property
    def _liked(self) -> float:
        """The share of the cases in which the price has a positive mean marginal utility."""
        means = mean_tastes(self.results.family, self.results.coefficients, self.terms)
        return float(self.shares @ (self.bottom @ means[self.top.shape[1] :] > 0))

    @cached_property
    def _is_linear(self) -> bool:
        """Whether the terms' parameters are their coefficients, for everyone."""
        family, terms = self.results.family, self.terms
        is_own = terms.min() >= 0 and family.linear_terms(self.results.parameters)[terms].all()
        return bool(is_own) and not family.random_terms

    @cached_property
    def _random_price(self) -> list[int]:
        random = self.results.family.random_terms
        return [term for term in self.terms[self.top.shape[1] :].tolist() if term in random]

    @cached_property
    def _n_classes(self) -> int:
        family = self.results.family
        shares = family.tastes(self.results.coefficients, 2)[1] if family.random_terms else None
        return 0 if shares is None else len(shares)

    @cached_property
    def _is_spread(self) -> bool:
        """Whether the price's coefficient has a continuous distribution."""
        return bool(self._random_price) and not self._n_classes

    def _population(self, coefficients: FloatArray, n_points: int) -> tuple[FloatArray, FloatArray]:
        """Return the terms' coefficients for each kind of person, and the shares of those."""
        family = self.results.family
        if self._is_spread or self._n_classes:
            return personal_tastes(family, coefficients, self.terms, n_points)
        # With one price coefficient for all, the mean ratio is the ratio of the means.
        return mean_tastes(family, coefficients, self.terms)[None], np.ones(1)

    def _utilities(self, persons: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return both marginal utilities as ``(..., n_persons, n_cells)``."""
        top, bottom = np.split(persons, [self.top.shape[1]], axis=-1)
        if not self._is_spread:
            return top @ self.top.T, bottom @ self.bottom.T
        # Each simulated person meets one cell, as all pairs would be too many.
        n_points = persons.shape[-2]
        spots = (np.random.default_rng(0).permutation(n_points) + 0.5) / n_points
        cells = np.searchsorted(self.shares.cumsum(), spots)
        return (
            (top * self.top[cells]).sum(axis=-1, keepdims=True),
            (bottom * self.bottom[cells]).sum(axis=-1, keepdims=True),
        )

    def _summary(self, persons: FloatArray, shares: FloatArray) -> FloatArray:
        top, bottom = self._utilities(persons)
        ratios = -top / np.where(bottom == 0, np.nan, bottom)
        ratios = ratios[..., 0] if self._is_spread else ratios @ self.shares
        mean = (ratios * shares).sum(axis=-1, keepdims=True)
        if not self._is_spread:
            return np.concatenate([mean, ratios[..., : self._n_classes]], axis=-1)
        n_points = ratios.shape[-1]
        near = np.abs((np.arange(n_points)[:, None] + 0.5) / n_points - _QUANTILES) < _WINDOW
        return np.concatenate([mean, np.sort(ratios) @ (near / near.sum(axis=0))], axis=-1)
