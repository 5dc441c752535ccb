"""Sums over a block's cells by outcome: what a cell counts towards, usually its alternative."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_choice._core.block import Block
from sklearn_choice._core.linalg import side_by_side
from sklearn_choice._core.sparse import by_term
from sklearn_choice._core.specific import AlignedDesign
from sklearn_choice._typing import FloatArray, IntArray


@dataclass(frozen=True)
class Outcomes:
    """The outcome of each cell. Every sum has a row per outcome."""

    #: ``(n_slots,)`` distinct codes if all cases share them, else ``(n_slots, n_cases)``.
    codes: IntArray
    n_outcomes: int

    def of_cells(self, values: FloatArray) -> FloatArray:
        """Sum ``(n_slots, n_cases)`` values."""
        values = values.sum(axis=1) if self.codes.ndim == 1 else values
        return np.bincount(self.codes.ravel(), values.ravel(), self.n_outcomes).astype(float)

    def of_cases(self, size: FloatArray, values: FloatArray) -> FloatArray:
        """Sum ``(n_values, n_cases)`` values, each once per cell of its case, times its size."""
        if self.codes.ndim == 2:
            return self._members(size, per_column=len(size)) @ values.T
        sums = np.zeros((self.n_outcomes, len(values)))
        sums[self.codes] = size @ values.T
        return sums

    def of_columns(self, block: Block, size: FloatArray) -> FloatArray:
        """Sum each term's column, times a size per cell."""
        sums = np.zeros((self.n_outcomes, block.n_terms + 1))
        if self.codes.ndim == 1:
            sums[self.codes[:, None], block.generic_terms] = np.vecdot(block.generic, size).T
        else:
            for term, column in zip(block.generic_terms, block.generic, strict=True):
                sums[:, term] = self.of_cells(column * size)
        for design in block.designs:
            if isinstance(design, AlignedDesign) and self.codes.ndim == 1:
                owners = np.zeros(block.n_terms + 1, dtype=np.intp)
                owners[design.slot_terms] = self.codes[:, None]
                sums[owners[design.terms], design.terms] = design.sum_cells(size)
            else:
                columns = design.as_sparse()
                sums[:, columns.terms] = (self._members(size) @ columns.matrix).toarray()
        return sums[:, :-1]

    def of_deviations(self, block: Block, size: FloatArray, proba: FloatArray) -> Any:
        """Like `of_columns`, less each case's mean under `proba`; sparse if the terms are."""
        means = block.sparse_case_gradients(proba)
        if not sparse.issparse(means):
            return self.of_columns(block, size) - self.of_cases(size, means)
        cells = self._members(size).tocsr()
        generic = block.generic.T.reshape(size.size, -1)
        designs = [design.as_sparse() for design in block.designs]
        sums = side_by_side(cells @ generic, *(cells @ design.matrix for design in designs))
        terms = np.concatenate([block.generic_terms, *(design.terms for design in designs)])
        of_means = self._members(size, len(size)).tocsr() @ means.T
        return by_term(sums, terms, block.n_terms) - of_means

    def _members(self, size: FloatArray, per_column: int = 1) -> Any:
        """Put the sizes in a sparse matrix, with a column per cell or per case."""
        codes = np.broadcast_to(self.codes.reshape(len(size), -1), size.shape)
        starts = np.arange(0, size.size + 1, per_column)
        shape = (self.n_outcomes, len(starts) - 1)
        return sparse.csc_array((size.T.flatten(), codes.T.flatten(), starts), shape)
