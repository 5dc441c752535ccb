"""The part of a block that holds sparse columns, and the dummies of many levels."""

from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.sparse import SparseDesign
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._design.terms import Coding
from sklearn_choice._typing import IntArray, Name


class SparseEncoder:
    """Builds the sparse design of some codings that are all generic, or else all specific.

    Parameters
    ----------
    data : ChoiceData
    codings : list of Coding
    terms : ndarray of shape (n_columns,) or (n_alternatives, n_columns)
        The term of each of their columns, or that of each alternative; -1 for none.
    codes : dict
        For each text feature, the data's code of the level behind each dummy column.
    """

    def __init__(
        self, data: ChoiceData, codings: list[Coding], terms: IntArray, codes: dict[Name, IntArray]
    ) -> None:
        self._data = data
        #: A matrix, its terms, and the feature whose codes pick its rows; None for X's own rows.
        self._sources: list[tuple[Any, IntArray, Name]] = []
        owner = np.repeat(np.arange(len(codings)), [coding.width for coding in codings])
        for number, coding in enumerate(codings):
            if coding.levels is not None and not coding.void:
                dummies = _dummies(codes[coding.feature], len(data.columns.levels[coding.feature]))
                self._sources.append((dummies, terms[..., owner == number], coding.feature))
        if names := list(chain.from_iterable(coding.columns or () for coding in codings)):
            in_matrix = np.array([coding.columns is not None for coding in codings])[owner]
            self._sources.append((data.columns.take_sparse(names), terms[..., in_matrix], None))

    def designs(self, sets: ChoiceSets) -> list[SparseDesign]:
        data = self._data
        return [
            _design(
                sets,
                matrix,
                data.rows_of_cells(sets) if feature is None else data.per_cell([feature], sets)[0],
                terms,
            )
            for matrix, terms, feature in self._sources
        ]


def _dummies(codes: IntArray, n_codes: int) -> Any:
    """Return a matrix whose row for each code holds its dummy columns."""
    columns = np.flatnonzero(codes >= 0).astype(np.int32)
    entries = np.ones(len(columns)), (codes[columns].astype(np.int32), columns)
    return sparse.csr_array(entries, (n_codes, len(codes)))


def _design(sets: ChoiceSets, matrix: Any, rows: IntArray, terms: IntArray) -> SparseDesign:
    """Give each available cell one of the matrix's rows, in the columns of its own terms."""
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
