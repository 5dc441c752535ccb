"""Columns that are mostly zero, at a cost that is linear in their non-zeros."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_choice._typing import FloatArray, IntArray

_ROUNDING = 1e-11
# With more, a loop over the pairs of slots is slower than a sparse product.
_FEW_SLOTS = 40


def by_term(matrix: Any, terms: IntArray, n_terms: int) -> Any:
    """Move each column of a sparse matrix to the place of its term, or drop it if that is -1."""
    kept = np.flatnonzero(terms >= 0)
    entries = np.ones(len(kept)), (kept, terms[kept])
    return matrix @ sparse.csr_array(entries, (len(terms), n_terms))


@dataclass(frozen=True)
class SparseDesign:
    """A linear map from coefficients to utilities, as a sparse matrix."""

    #: CSR, with a row per cell; the cells of a case are adjacent.
    matrix: Any
    #: The term of each column, or -1 for none.
    terms: IntArray
    n_slots: int

    @classmethod
    def of_entries(cls, values: FloatArray, columns: IntArray, terms: IntArray) -> "SparseDesign":
        """Build it from ``(n_entries, n_slots, n_cases)`` values and the columns they lie in."""
        n_entries, n_slots, n_cases = values.shape
        starts = np.arange(0, values.size + 1, n_entries, dtype=np.int32)
        entries = (values.T.flatten(), columns.T.astype(np.int32, order="C").ravel(), starts)
        return cls(sparse.csr_array(entries, (n_cases * n_slots, len(terms))), terms, n_slots)

    @classmethod
    def joined(cls, designs: Sequence["SparseDesign"]) -> "SparseDesign":
        """Put designs of the same cells side by side."""
        if len(designs) == 1:
            return designs[0]
        matrix = sparse.hstack([design.matrix for design in designs], format="csr")
        return cls(matrix, np.concatenate([design.terms for design in designs]), designs[0].n_slots)

    def add_utility(self, utility: FloatArray, padded_coef: FloatArray) -> None:
        utility += (self.matrix @ padded_coef[self.terms]).reshape(-1, self.n_slots).T

    def sum_cells(self, values: FloatArray) -> FloatArray:
        """Sum ``(..., n_slots, n_cases)`` values times each term's column."""
        if values.ndim > 2:
            # One by one, each is turned into the matrix's order within the cache.
            return np.array([self.sum_cells(part) for part in values])
        return self._transposed @ _case_by_case(values)

    def sum_squares(self, values: FloatArray) -> FloatArray:
        """Like `sum_cells`, with the squares of the columns."""
        return self._squares @ _case_by_case(values)

    def sum_slots(self, values: FloatArray) -> Any:
        """Like `sum_cells`, but case by case: a sparse ``(len(terms), n_cases)``."""
        return self._by_case(self._times(values)).T

    def covariance(self, proba: FloatArray, weight: FloatArray | None) -> FloatArray:
        """Sum over cases the weighted covariance of the terms' columns."""
        # A certain cell has no variance, and would only add rounding errors.
        proba = proba * (proba < 1)
        weights = proba if weight is None else proba * weight
        variances = self.sum_squares(weights * (1 - proba))
        if self.n_slots <= _FEW_SLOTS and (np.diff(self.matrix.indptr) == 1).all():
            result = self._between_slots(proba, weights)
            result.flat[:: len(result) + 1] += variances
        else:
            weighted = self._times(weights)
            means = self._by_case(weighted if weight is None else self._times(proba))
            moments = self._transposed @ weighted
            result = (moments - self._by_case(weighted).T.tocsr() @ means).toarray()
        # Of a column that varies within no case, the difference leaves only rounding.
        constant = np.abs(result.diagonal()) < _ROUNDING * np.abs(variances)
        result[constant] = result[:, constant] = 0.0
        return result

    def fill(self, dense: FloatArray) -> None:
        """Write the columns into a ``(n_terms + 1, n_slots, n_cases)`` array of zeros."""
        entries = self.matrix.tocoo()
        case, slot = np.divmod(entries.row, self.n_slots)
        np.add.at(dense, (self.terms[entries.col], slot, case), entries.data)

    def renumbered(self, places: IntArray) -> "SparseDesign | None":
        """Move each term to its place, and drop those whose place is -1."""
        terms = places[self.terms]
        kept = np.flatnonzero(terms >= 0)
        return SparseDesign(self.matrix[:, kept], terms[kept], self.n_slots) if len(kept) else None

    def scaled(self, factor: FloatArray) -> "SparseDesign":
        """Multiply the columns by a factor for each case."""
        return replace(self, matrix=self._times(np.tile(factor, (self.n_slots, 1))))

    def select(self, cases: IntArray) -> "SparseDesign":
        cells = cases[:, None] * self.n_slots + np.arange(self.n_slots)
        return replace(self, matrix=self.matrix[cells.ravel()])

    def as_sparse(self) -> "SparseDesign":
        return self

    @cached_property
    def _transposed(self) -> Any:
        return self.matrix.T

    @cached_property
    def _squares(self) -> Any:
        return self._with_data(self.matrix.data**2).T

    def _between_slots(self, proba: FloatArray, weights: FloatArray) -> FloatArray:
        """Sum the covariances between different cells of a case, each of which has one entry."""
        size, shape = len(self.terms), (-1, self.n_slots)
        columns, values = self.matrix.indices.reshape(shape).T, self.matrix.data.reshape(shape).T
        starts, left, right = columns.astype(np.intp) * size, values * weights, values * proba
        half = np.zeros((size, size))
        for one, other in combinations(range(self.n_slots), 2):
            np.subtract.at(half.ravel(), starts[one] + columns[other], left[one] * right[other])
        return half + half.T

    def _times(self, values: FloatArray) -> Any:
        """Multiply each cell's row by its value."""
        factors = np.repeat(_case_by_case(values), np.diff(self.matrix.indptr))
        return self._with_data(self.matrix.data * factors)

    def _with_data(self, data: FloatArray) -> Any:
        return sparse.csr_array((data, self.matrix.indices, self.matrix.indptr), self.matrix.shape)

    def _by_case(self, cells: Any) -> Any:
        """Add up the rows of each case; products sum the entries that then share a place."""
        starts = cells.indptr[:: self.n_slots].copy()
        entries = (cells.data, cells.indices.copy(), starts)
        return sparse.csr_array(entries, (len(starts) - 1, len(self.terms)))


def _case_by_case(values: FloatArray) -> FloatArray:
    """Flatten ``(n_slots, n_cases)`` values in the order of the matrix's rows."""
    # NumPy is slow to transpose into very short rows.
    return (np.column_stack(tuple(values)) if len(values) < 8 else values.T).ravel()
