"""The columns of some cases: the linear map from coefficients to utilities."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_choice._core.linalg import as_array, side_by_side, summed_products
from sklearn_choice._core.pairs import Pairs
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.softmax import sum_slots
from sklearn_choice._core.sparse import SparseDesign, by_term
from sklearn_choice._core.specific import AlignedDesign
from sklearn_choice._typing import BoolArray, FloatArray, IntArray

# Smaller blocks spend their time in Python, and larger ones fall out of the cache.
_FEWEST_VALUES, _MOST_VALUES = 180_000, 600_000
# Enough for a pilot fit to take a fair share of them.
_BLOCKS = 16
_MANY_TERMS = 200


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
    #: The terms of single alternatives.
    specific: AlignedDesign | SparseDesign | None = None
    #: The terms of sparse columns, and of categoricals with many levels.
    sparse: SparseDesign | None = None
    #: ``(n_columns, n_cases)``: what describes each case to a family, outside utility.
    traits: FloatArray | None = None

    def utility(self, coef: FloatArray) -> FloatArray:
        """Return ``(n_slots, n_cases)`` utilities, -inf where unavailable."""
        utility = self.product(coef)
        if self.sets.fixed_utility is not None:
            utility += self.sets.fixed_utility
        return utility

    def product(self, coef: FloatArray) -> FloatArray:
        """Return the part of the utilities that the terms make."""
        product = np.dot(coef[self.generic_terms], self._flat(self.generic))
        product = product.reshape(self.sets.shape)
        padded = np.concatenate([coef, [0.0]])
        for design in self.designs:
            design.add_utility(product, padded)
        return product

    def gradient(self, slope: FloatArray) -> FloatArray:
        """Turn derivatives by each utility into derivatives by each coefficient."""
        gradient = np.zeros(self.n_terms + 1)
        gradient[self.generic_terms] = np.dot(self._flat(self.generic), slope.ravel())
        for design in self.designs:
            gradient[design.terms] = design.sum_cells(slope)
        return gradient[:-1]

    def case_gradients(self, slope: FloatArray) -> FloatArray:
        """Like `gradient`, but case by case: ``(n_terms, n_cases)``."""
        gradients = np.zeros((self.n_terms + 1, self.sets.n_cases))
        gradients[self.generic_terms] = np.einsum("gjn,jn->gn", self.generic, slope)
        for design in self.designs:
            gradients[design.terms] = as_array(design.sum_slots(slope))
        return gradients[:-1]

    def sparse_case_gradients(self, slope: FloatArray) -> Any:
        """Like `case_gradients`, but a sparse array where most of them would be zero."""
        design = self._joined
        if not isinstance(design, SparseDesign) or self.n_terms < _MANY_TERMS:
            return self.case_gradients(slope)
        sums = side_by_side(np.einsum("gjn,jn->ng", self.generic, slope), design.sum_slots(slope).T)
        return by_term(sums, self._terms_of_columns, self.n_terms).T.tocsr()

    def variances(self, proba: FloatArray) -> FloatArray:
        """Return the diagonal of `covariance`, as if no sparse column had two cells in a case."""
        variances, weighted = np.zeros(self.n_terms + 1), self.sets.weighted(proba)
        for term, column in zip(self.generic_terms, self.generic, strict=True):
            variances[term] = np.vdot((column - sum_slots(column * proba)) ** 2, weighted)
        for design in self.designs:
            variances[design.terms] = design.sum_squares(weighted * (1 - proba))
        return variances[:-1]

    def covariance(self, proba: FloatArray) -> FloatArray:
        """Sum over cases the weighted covariance of the columns under `proba`."""
        specific, weight, n_generic = self._joined, self.sets.weight, len(self.generic)
        # The generic columns come first, then the others, and last zeros for absent terms.
        result = np.zeros((len(self._terms_of_columns) + 1,) * 2)
        generic, others = slice(n_generic), slice(n_generic, -1)
        if n_generic:
            weighted_proba = self.sets.weighted(proba)
            weighted = self.generic * weighted_proba
            totals = sum_slots(weighted)
            means = totals.copy() if weight is None else totals / weight
            moments = summed_products(self._flat(weighted), self._flat(self.generic))
            result[generic, generic] = moments - totals @ means.T
            if specific is not None:
                cross = (
                    specific.sum_cells(weighted).T - specific.sum_slots(weighted_proba) @ means.T
                )
                result[others, generic], result[generic, others] = cross, cross.T
        if specific is not None:
            result[others, others] = specific.covariance(proba, weight)
        return result.take(self._columns_of_terms, axis=0).take(self._columns_of_terms, axis=1)

    def dense(self) -> FloatArray:
        """Expand to one column per term: ``(n_terms, n_slots, n_cases)``."""
        dense = np.zeros((self.n_terms + 1, *self.sets.shape))
        dense[self.generic_terms] = self.generic
        for design in self.designs:
            design.fill(dense)
        return dense[:-1]

    def with_terms(self, kept: BoolArray) -> "Block":
        """Keep the marked terms, numbered anew."""
        places = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        generic = kept[self.generic_terms]
        return Block(
            self.sets,
            int(kept.sum()),
            self.generic[generic],
            places[self.generic_terms[generic]],
            self.specific and self.specific.renumbered(places),
            self.sparse and self.sparse.renumbered(places),
        )

    def scaled(self, factor: FloatArray) -> "Block":
        """Multiply all columns by a factor for each case."""
        return replace(
            self,
            generic=self.generic * factor,
            specific=self.specific and self.specific.scaled(factor),
            sparse=self.sparse and self.sparse.scaled(factor),
        )

    def select(self, cases: IntArray) -> "Block":
        """Keep the cases in some places."""
        return replace(
            self,
            sets=self.sets.select(cases),
            generic=self.generic.take(cases, axis=2),
            specific=self.specific and self.specific.select(cases),
            sparse=self.sparse and self.sparse.select(cases),
            traits=None if self.traits is None else self.traits.take(cases, axis=1),
        )

    def among_first(self, n_alternatives: int) -> "Block":
        """Make unavailable the alternatives that are numbered after the fitted ones."""
        seen = self.sets.is_available & (self.sets.alternative_of_cell < n_alternatives)
        return replace(self, sets=replace(self.sets, available=seen))

    @cached_property
    def pairs(self) -> Pairs | None:
        """The same cases as differences, if they have two slots and no sparse columns."""
        specific = self.specific
        if self.sets.n_slots != 2 or self.sparse or isinstance(specific, SparseDesign):
            return None
        if specific is None:
            return Pairs(self.sets, self.generic[:, 1] - self.generic[:, 0], self.generic_terms)
        # A binary logit's own columns are its differences, and need no copy.
        if not len(self.generic) and specific.varying is None and specific.slot_terms[0].max() < 0:
            return Pairs(self.sets, specific.per_case, specific.slot_terms[1])
        dense = self.dense()
        return Pairs(self.sets, dense[:, 1] - dense[:, 0], np.arange(self.n_terms))

    @cached_property
    def designs(self) -> list[AlignedDesign | SparseDesign]:
        """All columns but the generic ones."""
        return [design for design in (self.specific, self.sparse) if design is not None]

    @cached_property
    def _joined(self) -> AlignedDesign | SparseDesign | None:
        """The `designs` as one, for their products with each other."""
        if self.sparse is None:
            return self.specific
        return SparseDesign.joined([design.as_sparse() for design in self.designs])

    @cached_property
    def _terms_of_columns(self) -> IntArray:
        """The term of each generic column, and then of each one in `_joined`."""
        joined = self._joined
        return self.generic_terms if joined is None else np.append(self.generic_terms, joined.terms)

    @cached_property
    def _columns_of_terms(self) -> IntArray:
        """Each term's place in `_terms_of_columns`; -1 if it has none."""
        places = np.full(self.n_terms + 1, -1)
        places[self._terms_of_columns] = np.arange(len(self._terms_of_columns))
        return places[:-1]

    def _flat(self, columns: FloatArray) -> FloatArray:
        return columns.reshape(len(columns), self.sets.n_slots * self.sets.n_cases)
