"""The part of a block that holds sparse columns, and the dummies of many levels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.sparse import SparseDesign
from sklearn_choice._design.derived import FeatureValues
from sklearn_choice._design.terms import Coding
from sklearn_choice._typing import IntArray


@dataclass(frozen=True)
class SparsePart:
    """A coding whose columns are never made dense."""

    coding: Coding
    #: See `FeatureValues.matrix`.
    matrix: Any
    #: The term of each column, or a row of those for each alternative; -1 for none.
    terms: IntArray

    def design(self, values: FeatureValues, sets: ChoiceSets) -> SparseDesign:
        """Give each available cell one of the matrix's rows, in the columns of its own terms."""
        (rows,) = values.of([self.coding], sets, per_case=False)
        matrix, terms = self.matrix, self.terms
        wanted = sets.is_available.T
        if terms.ndim == 2:
            has_terms = terms.max(axis=1) >= 0
            wanted = wanted & has_terms[sets.alternative_of_cell.T]
            terms = terms[has_terms]
        rows = rows.T[wanted]
        whole = len(rows) == matrix.shape[0] and (rows == np.arange(len(rows))).all()
        part = matrix if whole else matrix[rows]
        columns, sizes = part.indices, np.diff(part.indptr)
        if terms.size > matrix.shape[1]:
            first = (has_terms.cumsum(dtype=columns.dtype) - 1) * matrix.shape[1]
            columns = columns + np.repeat(first[sets.alternative_of_cell.T[wanted]], sizes)
        starts = np.zeros(wanted.size + 1, dtype=columns.dtype)
        starts[1:][wanted.ravel()] = sizes
        entries = part.data, columns, starts.cumsum(dtype=columns.dtype)
        return SparseDesign(
            sparse.csr_array(entries, (wanted.size, terms.size)), terms.ravel(), sets.n_slots
        )


def set_sparse_aside(
    values: FeatureValues, codings: list[Coding], terms: IntArray
) -> tuple[IntArray, list[SparsePart]]:
    """Split the terms of some codings' columns into those of the dense ones, and sparse parts."""
    if not any(coding.is_sparse for coding in codings):
        return terms, []
    owner = np.repeat(np.arange(len(codings)), [coding.width for coding in codings])
    apart = [
        (coding, owner == number)
        for number, coding in enumerate(codings)
        if coding.is_sparse and coding.levels is not None and not coding.void
    ]
    # All runs of sparse features are taken from X at once.
    if names := [name for coding in codings for name in coding.columns or ()]:
        in_matrix = np.array([coding.columns is not None for coding in codings])
        apart.append((Coding(names[0], columns=names), in_matrix[owner]))
    dense = np.array([not coding.is_sparse for coding in codings])[owner]
    parts = [SparsePart(coding, values.matrix(coding), terms[..., own]) for coding, own in apart]
    return terms[..., dense], parts
