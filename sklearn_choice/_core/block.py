"""The columns of some cases: the linear map from coefficients to utilities."""

from dataclasses import dataclass, replace

import numpy as np

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.softmax import sum_slots
from sklearn_choice._core.specific import AlignedDesign, ScatteredDesign
from sklearn_choice._typing import FloatArray, IntArray

# Smaller blocks spend their time in Python, and larger ones fall out of the cache.
_FEWEST_VALUES, _MOST_VALUES = 180_000, 600_000
# Enough for a pilot fit to take a fair share of them.
_BLOCKS = 16


def cases_per_block(values_per_case: int, n_terms: int, n_values: int = 0) -> int:
    """Size the blocks of data with `n_values` in all; each must outweigh writing its Hessian."""
    size = min(max(n_values // _BLOCKS, _FEWEST_VALUES), _MOST_VALUES)
    return max(size, 4 * n_terms**2) // values_per_case


@dataclass(frozen=True)
class Block:
    """Choice sets with their columns.

    Sums have one spare place at the end, where the term -1 ("none") lands.
    """

    sets: ChoiceSets
    n_terms: int
    #: ``(n_generic, n_slots, n_cases)``, usually less their value in one slot of the case.
    generic: FloatArray
    generic_terms: IntArray
    specific: AlignedDesign | ScatteredDesign | None = None

    def utility(self, coef: FloatArray) -> FloatArray:
        """Return ``(n_slots, n_cases)`` utilities, -inf where unavailable."""
        utility = np.dot(coef[self.generic_terms], self._flat(self.generic))
        utility = utility.reshape(self.sets.shape)
        if self.specific is not None:
            self.specific.add_utility(utility, np.concatenate([coef, [0.0]]))
        if self.sets.fixed_utility is not None:
            utility += self.sets.fixed_utility
        return utility

    def gradient(self, slope: FloatArray) -> FloatArray:
        """Turn derivatives by each utility into derivatives by each coefficient."""
        gradient = np.zeros(self.n_terms + 1)
        gradient[self.generic_terms] = np.dot(self._flat(self.generic), slope.ravel())
        if self.specific is not None:
            gradient[self.specific.terms] = self.specific.sum_cells(slope)
        return gradient[:-1]

    def case_gradients(self, slope: FloatArray) -> FloatArray:
        """Like `gradient`, but case by case: ``(n_terms, n_cases)``."""
        gradients = np.zeros((self.n_terms + 1, self.sets.n_cases))
        gradients[self.generic_terms] = np.einsum("gjn,jn->gn", self.generic, slope)
        if self.specific is not None:
            sums = self.specific.sum_slots(slope)
            gradients[self.specific.terms] = (
                sums if isinstance(sums, np.ndarray) else sums.toarray()
            )
        return gradients[:-1]

    def covariance(self, proba: FloatArray) -> FloatArray:
        """Sum over cases the weighted covariance of the columns under `proba`."""
        generic, specific, weight = self.generic_terms, self.specific, self.sets.weight
        result = np.zeros((self.n_terms + 1, self.n_terms + 1))
        if len(generic):
            weighted_proba = self.sets.weighted(proba)
            weighted = self.generic * weighted_proba
            totals = sum_slots(weighted)
            means = totals.copy() if weight is None else totals / weight
            moments = self._products(weighted)
            result[generic[:, None], generic] = moments - totals @ means.T
            if specific is not None:
                cross = (
                    specific.sum_cells(weighted).T - specific.sum_slots(weighted_proba) @ means.T
                )
                result[specific.terms[:, None], generic] = cross
                result[generic[:, None], specific.terms] = cross.T
        if specific is not None:
            result[specific.terms[:, None], specific.terms] = specific.covariance(proba, weight)
        return result[:-1, :-1]

    def dense(self) -> FloatArray:
        """Expand to one column per term: ``(n_terms, n_slots, n_cases)``."""
        dense = np.zeros((self.n_terms + 1, *self.sets.shape))
        dense[self.generic_terms] = self.generic
        if self.specific is not None:
            self.specific.fill(dense)
        return dense[:-1]

    def among_first(self, n_alternatives: int) -> "Block":
        """Make unavailable the alternatives that are numbered after the fitted ones."""
        seen = self.sets.is_available & (self.sets.alternative_of_cell < n_alternatives)
        return replace(self, sets=replace(self.sets, available=seen))

    def _products(self, weighted: FloatArray) -> FloatArray:
        """Sum over cells the products of weighted generic columns with the plain ones."""
        if self.sets.n_cases < 4 * len(weighted):
            return self._flat(weighted) @ self._flat(self.generic).T
        # Slot by slot, the products are small enough for BLAS's quickest kernels.
        return (weighted.transpose(1, 0, 2) @ self.generic.transpose(1, 2, 0)).sum(axis=0)

    def _flat(self, columns: FloatArray) -> FloatArray:
        return columns.reshape(len(columns), self.sets.n_slots * self.sets.n_cases)
