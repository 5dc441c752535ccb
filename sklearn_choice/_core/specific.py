"""Terms that belong to one alternative, never expanded into dummy columns.

Both classes are the same linear map from coefficients to utilities. Each has its own
order of terms; `terms` gives their places in the model, with -1 where an alternative
has no term for a column.
"""

from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._typing import FloatArray, IntArray

# BLAS has much quicker kernels for narrow products of fewer multiplications than this.
_SMALL_PRODUCT, _NARROW = 900_000, 32


def specific_design(
    sets: ChoiceSets, terms: IntArray, per_case: FloatArray, varying: FloatArray | None = None
) -> "AlignedDesign | ScatteredDesign":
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
    design = AlignedDesign if sets.aligned else ScatteredDesign
    return design(sets, terms, per_case, varying)


class AlignedDesign:
    """Each slot holds one alternative, so sums are small dense products."""

    def __init__(
        self, sets: ChoiceSets, terms: IntArray, per_case: FloatArray, varying: FloatArray | None
    ) -> None:
        terms = terms[sets.alternative]
        # Skipping a base at either end halves the work of a binary logit.
        with_terms = np.flatnonzero(terms.max(axis=1) >= 0)
        self._slots = slice(with_terms[0], with_terms[-1] + 1) if len(with_terms) else slice(1)
        self._terms = terms[self._slots]
        self._per_case = per_case
        self._varying = None if varying is None else varying[:, self._slots]
        self.terms = self._terms.ravel()

    def add_utility(self, utility: FloatArray, padded_coef: FloatArray) -> None:
        coef, n_per_case = padded_coef[self._terms], len(self._per_case)
        # A product over one column, as of the constants alone, is slow in BLAS.
        product = np.multiply if n_per_case == 1 else np.dot
        utility[self._slots] += product(coef[:, :n_per_case], self._per_case)
        if self._varying is not None:
            utility[self._slots] += np.einsum("js,sjn->jn", coef[:, n_per_case:], self._varying)

    def sum_cells(self, values: FloatArray) -> FloatArray:
        """Sum ``(..., n_slots, n_cases)`` values times each term's column."""
        values = values[..., self._slots, :]
        sums = values @ self._per_case.T
        if self._varying is not None:
            varying = np.einsum("...jn,sjn->...js", values, self._varying)
            sums = np.concatenate([sums, varying], axis=-1)
        return sums.reshape(*sums.shape[:-2], len(self.terms))

    def sum_slots(self, values: FloatArray) -> FloatArray:
        """Like `sum_cells`, but case by case: ``(len(terms), n_cases)``."""
        return (self._columns() * values[self._slots, None]).reshape(len(self.terms), -1)

    def covariance(self, proba: FloatArray, weight: FloatArray | None) -> FloatArray:
        """Sum over cases the weighted covariance of the terms' columns."""
        n_slots, width = self._terms.shape
        result = np.empty((len(self.terms), len(self.terms)))
        if n_slots > 1:
            means = self.sum_slots(proba if weight is None else proba * np.sqrt(weight))
            np.negative(means @ means.T, out=result)
        proba, columns, own = proba[self._slots], self._columns(), np.arange(n_slots)
        variance = proba * (1 - proba) if weight is None else proba * (1 - proba) * weight
        result.reshape(n_slots, width, n_slots, width)[own, :, own, :] = _moments(columns, variance)
        return result

    def fill(self, dense: FloatArray) -> None:
        """Write the columns into a ``(n_terms + 1, n_slots, n_cases)`` array of zeros."""
        dense[self._terms, np.arange(dense.shape[1])[self._slots, None]] = self._columns()

    def _columns(self) -> FloatArray:
        if self._varying is None:
            return self._per_case[None]
        per_case = np.broadcast_to(self._per_case, (len(self._terms), *self._per_case.shape))
        return np.concatenate([per_case, self._varying.transpose(1, 0, 2)], axis=1)


class ScatteredDesign:
    """Each case offers a few of many alternatives, so the design is a sparse matrix."""

    def __init__(
        self, sets: ChoiceSets, terms: IntArray, per_case: FloatArray, varying: FloatArray | None
    ) -> None:
        columns = np.broadcast_to(per_case[:, None], (len(per_case), *sets.shape))
        if varying is not None:
            columns = np.concatenate([columns, varying])
        self.terms = np.append(np.unique(terms[terms >= 0]), -1)
        place = np.where(terms >= 0, np.searchsorted(self.terms[:-1], terms), len(self.terms) - 1)
        # Both are (n_cases, n_slots, n_columns), so a cell's or a case's entries are adjacent.
        self._values = np.ascontiguousarray(columns.T)
        self._places = place.astype(np.int32)[sets.alternative_of_cell.T]
        self._cells = self._matrix(self._values, sets.n_slots * sets.n_cases)

    def add_utility(self, utility: FloatArray, padded_coef: FloatArray) -> None:
        utility += (self._cells @ padded_coef[self.terms]).reshape(utility.shape[::-1]).T

    def sum_cells(self, values: FloatArray) -> FloatArray:
        by_cell = values.T.reshape(self._cells.shape[0], *values.shape[:-2])
        return (self._cells.T @ by_cell).T

    def sum_slots(self, values: FloatArray) -> Any:
        return self._matrix(self._values * values.T[..., None], len(self._values)).T

    def covariance(self, proba: FloatArray, weight: FloatArray | None) -> FloatArray:
        weighted = proba if weight is None else proba * weight
        cells = self._matrix(self._values * weighted.T[..., None], self._cells.shape[0])
        second_moments = (self._cells.T @ cells).toarray()
        return second_moments - (self.sum_slots(weighted) @ self.sum_slots(proba).T).toarray()

    def fill(self, dense: FloatArray) -> None:
        slot, case = np.arange(dense.shape[1])[:, None], np.arange(dense.shape[2])[:, None, None]
        dense[self.terms[self._places], slot, case] = self._values

    def _matrix(self, values: FloatArray, n_rows: int) -> Any:
        starts = np.arange(n_rows + 1, dtype=np.int32) * np.int32(values.size // n_rows)
        entries = (values.ravel(), self._places.ravel(), starts)
        return sparse.csr_array(entries, shape=(n_rows, len(self.terms)))


def _moments(columns: FloatArray, weights: FloatArray) -> FloatArray:
    """Sum over cases each slot's weighted products of columns: ``(n_slots, width, width)``."""
    _, width, n_cases = columns.shape
    step = _SMALL_PRODUCT // width**2 if width <= _NARROW else n_cases
    parts = [
        (columns[..., i : i + step], weights[:, None, i : i + step])
        for i in range(0, n_cases, step)
    ]
    return reduce(add, ((part * weight) @ part.transpose(0, 2, 1) for part, weight in parts))
