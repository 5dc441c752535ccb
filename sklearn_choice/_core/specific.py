"""Terms that belong to one alternative, never expanded into dense dummy columns.

`AlignedDesign` and `SparseDesign` are the same linear map from coefficients to utilities.
Each has its own order of terms; `terms` gives their places in the model, with -1 where an
alternative has no term for a column.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from sklearn_choice._core.linalg import summed_products
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.sparse import SparseDesign
from sklearn_choice._typing import FloatArray, IntArray

# Beyond this ratio of slots to columns, either way, they have too many pairs.
_SQUARISH = 4


def specific_design(
    sets: ChoiceSets, terms: IntArray, per_case: FloatArray, varying: FloatArray | None = None
) -> "AlignedDesign | SparseDesign":
    """Build the design of the alternative-specific terms.

    Parameters
    ----------
    sets : ChoiceSets
    terms : ndarray of shape (n_alternatives, n_per_case + n_varying)
        The term of each alternative for each column, or -1.
    per_case : ndarray of shape (n_per_case, n_cases)
        Columns with one value per case; a constant is a column of ones.
    varying : ndarray of shape (n_varying, n_slots, n_cases), optional
    """
    if not sets.aligned:
        return _scattered(sets.alternative_of_cell, terms, per_case, varying)
    return AlignedDesign(terms[sets.alternative], per_case, varying)


@dataclass(frozen=True)
class AlignedDesign:
    """Each slot holds one alternative, so sums are small dense products."""

    #: ``(n_slots, n_per_case + n_varying)``
    slot_terms: IntArray
    per_case: FloatArray
    varying: FloatArray | None

    @cached_property
    def terms(self) -> IntArray:
        return self._terms.ravel()

    def add_utility(self, utility: FloatArray, padded_coef: FloatArray) -> None:
        coef, n_per_case = padded_coef[self._terms], len(self.per_case)
        # A product over one column is slow in BLAS.
        product = np.multiply if n_per_case == 1 else np.dot
        utility[self._slots] += product(coef[:, :n_per_case], self.per_case)
        if self.varying is not None:
            utility[self._slots] += np.einsum("js,sjn->jn", coef[:, n_per_case:], self._varying)

    def sum_cells(self, values: FloatArray) -> FloatArray:
        """Sum ``(..., n_slots, n_cases)`` values times each term's column."""
        values = values[..., self._slots, :]
        sums = values @ self.per_case.T
        if self.varying is not None:
            varying = np.einsum("...jn,sjn->...js", values, self._varying)
            sums = np.concatenate([sums, varying], axis=-1)
        return sums.reshape(*sums.shape[:-2], len(self.terms))

    def sum_squares(self, values: FloatArray) -> FloatArray:
        """Like `sum_cells`, with the squares of the columns."""
        varying = None if self.varying is None else self.varying**2
        return AlignedDesign(self.slot_terms, self.per_case**2, varying).sum_cells(values)

    def sum_slots(self, values: FloatArray) -> FloatArray:
        """Like `sum_cells`, but case by case: ``(len(terms), n_cases)``."""
        return (self._columns() * values[self._slots, None]).reshape(len(self.terms), -1)

    def covariance(self, proba: FloatArray, weight: FloatArray | None) -> FloatArray:
        """Sum over cases the weighted covariance of the terms' columns."""
        n_slots, width = self._terms.shape
        if self.varying is None and width > 1 and 1 / _SQUARISH <= n_slots / width <= _SQUARISH:
            return self._covariance_by_pairs(proba[self._slots], weight)
        result = np.empty((len(self.terms), len(self.terms)))
        if n_slots > 1:
            means = self.sum_slots(proba if weight is None else proba * np.sqrt(weight))
            np.negative(means @ means.T, out=result)
        proba, columns, own = proba[self._slots], self._columns(), np.arange(n_slots)
        variance = proba * (1 - proba) if weight is None else proba * (1 - proba) * weight
        by_slot = result.reshape(n_slots, width, n_slots, width)
        by_slot[own, :, own, :] = summed_products(columns * variance[:, None], columns)
        return result

    def fill(self, dense: FloatArray) -> None:
        """Write the columns into a ``(n_terms + 1, n_slots, n_cases)`` array of zeros."""
        dense[self._terms, np.arange(dense.shape[1])[self._slots, None]] = self._columns()

    def renumbered(self, places: IntArray) -> "AlignedDesign | None":
        """Move each term to its place, and drop those whose place is -1."""
        terms, n_per_case = places[self.slot_terms], len(self.per_case)
        kept = terms.max(axis=0) >= 0
        if not kept.any():
            return None
        varying = None if self.varying is None else self.varying[kept[n_per_case:]]
        return AlignedDesign(terms[:, kept], self.per_case[kept[:n_per_case]], varying)

    def scaled(self, factor: FloatArray) -> "AlignedDesign":
        """Multiply the columns by a factor for each case."""
        varying = None if self.varying is None else self.varying * factor
        return replace(self, per_case=self.per_case * factor, varying=varying)

    def select(self, cases: IntArray) -> "AlignedDesign":
        varying = None if self.varying is None else self.varying.take(cases, axis=2)
        return replace(self, per_case=self.per_case.take(cases, axis=1), varying=varying)

    def as_sparse(self) -> SparseDesign:
        slots = np.indices((len(self.slot_terms), self.per_case.shape[1]))[0]
        return _scattered(slots, self.slot_terms, self.per_case, self.varying)

    def _covariance_by_pairs(self, proba: FloatArray, weight: FloatArray | None) -> FloatArray:
        """Halve the work where all slots share their columns: only distinct pairs count."""
        slots, columns = _pair_numbers(len(proba)), _pair_numbers(len(self.per_case))
        of_slots = _pair_products(proba, -proba)
        of_slots[slots.diagonal()] = proba * (1 - proba)
        if weight is not None:
            of_slots *= weight
        sums = of_slots @ _pair_products(self.per_case, self.per_case).T
        return sums[slots].take(columns, axis=2).swapaxes(1, 2).reshape(len(self.terms), -1)

    @cached_property
    def _slots(self) -> slice:
        # Skipping a base at either end halves the work of a binary logit.
        with_terms = np.flatnonzero(self.slot_terms.max(axis=1) >= 0)
        return slice(with_terms[0], with_terms[-1] + 1) if len(with_terms) else slice(1)

    @cached_property
    def _terms(self) -> IntArray:
        return self.slot_terms[self._slots]

    @property
    def _varying(self) -> FloatArray:
        assert self.varying is not None
        return self.varying[:, self._slots]

    def _columns(self) -> FloatArray:
        if self.varying is None:
            return self.per_case[None]
        per_case = np.broadcast_to(self.per_case, (len(self._terms), *self.per_case.shape))
        return np.concatenate([per_case, self._varying.transpose(1, 0, 2)], axis=1)


def _pair_products(left: FloatArray, right: FloatArray) -> FloatArray:
    """Multiply each row of `left` by the rows of `right` up to the same place."""
    products = np.empty((len(left) * (len(left) + 1) // 2, left.shape[1]))
    for count, row in enumerate(left, start=1):
        stop = count * (count + 1) // 2
        np.multiply(row, right[:count], out=products[stop - count : stop])
    return products


@lru_cache
def _pair_numbers(size: int) -> IntArray:
    """Return the place of each pair of rows in `_pair_products`."""
    later, earlier = np.sort(np.indices((size, size)), axis=0)[::-1]
    return later * (later + 1) // 2 + earlier


def _scattered(
    alternative: IntArray, terms: IntArray, per_case: FloatArray, varying: FloatArray | None
) -> SparseDesign:
    """Build the design of cases that each offer a few of many alternatives."""
    values = np.broadcast_to(per_case[:, None], (len(per_case), *alternative.shape))
    if varying is not None:
        values = np.concatenate([values, varying])
    distinct, columns = np.unique(terms, return_inverse=True)
    return SparseDesign.of_entries(values, columns.T.take(alternative, axis=1), distinct)
