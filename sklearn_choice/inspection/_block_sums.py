"""Sums of probabilities and of log-sums over a block's cases, with their gradients.

Every family sees most terms only through the utilities, in which they are linear. So
one derivative per slot gives the gradient for all those terms, however many they are.
Only a family's own parameters need a difference each.

An *outcome* is what a cell counts towards, usually its alternative. Outcomes are codes
of shape ``(n_slots,)`` if all cases share them, else ``(n_slots, n_cases)``.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_choice._core.block import Block
from sklearn_choice._data.labels import positions_in
from sklearn_choice._evaluate.delta import Delta
from sklearn_choice._typing import FloatArray, IntArray
from sklearn_choice.inspection._wider_block import WiderBlock

#: Central differences move utility by about this much.
STEP = 1e-4

_Values = Callable[[Block, FloatArray], FloatArray]


@dataclass(frozen=True)
class Sums:
    """The sums of a fitted model over one block at a time."""

    delta: Delta
    n_outcomes: int = 1

    def of_probabilities(
        self, block: Block, outcome: IntArray, weight: FloatArray, *, log: bool = False
    ) -> FloatArray:
        """Return a row per outcome: the weighted sum, then its gradient."""
        family, params = self.delta.results.family, self.delta.results.params

        def values_of(block: Block, params: FloatArray) -> FloatArray:
            if not log:
                return family.proba(block, params)
            return np.where(block.sets.is_available, family.log_proba(block, params), 0.0)

        sums = np.zeros((self.n_outcomes, 1 + len(params)))
        values, gradient = values_of(block, params), sums[:, 1:]
        weighted = values * weight
        sums[:, 0] = self.of_cells(weighted, outcome)
        if family.has_iia:
            proba = family.proba(block, params) if log else values
            size = block.sets.is_available * weight if log else weighted
            gradient[:] = self._logit_gradient(block, outcome, proba, size)
            return sums
        gradient[:, : block.n_terms] = self._linear_gradient(values_of, block, outcome, weight)
        for position, slope in self._own_slopes(values_of, block):
            gradient[:, position] = self.of_cells(slope * weight, outcome)
        return sums

    def of_log_sums(self, block: Block) -> FloatArray:
        """Return the weighted sum of the log-sums, then its gradient."""
        family, params, sets = self.delta.results.family, self.delta.results.params, block.sets
        gradient = np.zeros(len(params))
        # In any random-utility model, the log-sum's slopes in utility are the probabilities.
        gradient[: block.n_terms] = block.gradient(sets.weighted(family.proba(block, params)))
        for position, slope in self._own_slopes(family.log_sum, block):
            gradient[position] = sets.weighted(slope).sum()
        return np.append(sets.weighted(family.log_sum(block, params)).sum(), gradient)

    def of_cells(self, values: FloatArray, outcome: IntArray) -> FloatArray:
        """Sum ``(n_slots, n_cases)`` values by outcome."""
        values = values.sum(axis=1) if outcome.ndim == 1 else values
        return np.bincount(outcome.ravel(), values.ravel(), self.n_outcomes).astype(float)

    def of_columns(self, block: Block, outcome: IntArray, weight: FloatArray) -> FloatArray:
        """Sum each term's column by outcome, with a weight per cell."""
        if isinstance(block, WiderBlock):
            sums = self.of_columns(block.rest, outcome[:-1], weight[:-1])
            sums[outcome.flat[-1]] += block.added @ weight[-1]
            return sums
        sums = np.zeros((self.n_outcomes, block.n_terms + 1))
        if outcome.ndim == 1:
            by_slot = (block.generic.transpose(1, 0, 2) @ weight[:, :, None])[:, :, 0]
            sums[np.ix_(outcome, block.generic_terms)] = by_slot
        else:
            for term, column in zip(block.generic_terms, block.generic, strict=True):
                sums[:, term] = self.of_cells(column * weight, outcome)
        if block.specific is not None:
            terms = block.specific.terms
            sums[self._owners[terms], terms] = block.specific.sum_cells(weight)
        return sums[:, :-1]

    @cached_property
    def _owners(self) -> IntArray:
        """The alternative of each term, with a spare place for the term -1."""
        terms = self.delta.results.design.terms
        return positions_in(terms.alternatives or [], [*(label for _, label in terms.names), None])

    def _logit_gradient(
        self, block: Block, outcome: IntArray, proba: FloatArray, size: FloatArray
    ) -> FloatArray:
        """Sum size * d log P, which is a cell's columns less their expectation in its case."""
        expected = block.case_gradients(proba)
        gradient = self.of_columns(block, outcome, size)
        if outcome.ndim == 1:
            gradient[outcome] -= size @ expected.T
            return gradient
        return gradient - self._by_case(size, outcome) @ expected.T

    def _linear_gradient(
        self, values_of: _Values, block: Block, outcome: IntArray, weight: FloatArray
    ) -> FloatArray:
        """Differentiate by each slot's utility, then go from utilities to terms."""
        sets, params = block.sets, self.delta.results.params
        offset = np.zeros(sets.shape) if sets.offset is None else sets.offset

        def moved(shift: FloatArray) -> FloatArray:
            return values_of(replace(block, sets=replace(sets, offset=offset + shift)), params)

        shifts = STEP * np.eye(sets.n_slots)[:, :, None]
        slopes = np.stack([moved(shift) - moved(-shift) for shift in shifts], axis=1)
        slopes *= weight / (2 * STEP)
        gradient = np.zeros((self.n_outcomes, block.n_terms))
        for codes, slope in zip(outcome, slopes, strict=True):
            if outcome.ndim == 1:
                gradient[codes] = block.gradient(slope)
            else:
                membership = self._by_case(np.ones((1, sets.n_cases)), codes[None])
                gradient += membership @ block.case_gradients(slope).T
        return gradient

    def _own_slopes(self, values_of: _Values, block: Block) -> Iterator[tuple[int, FloatArray]]:
        """Differentiate by each parameter that is not linear in utility."""
        results, params = self.delta.results, self.delta.results.params
        for position in np.flatnonzero(~results.family.linear_terms(results.parameters)).tolist():
            step = STEP / self.delta.scale[position]
            shift = step * (np.arange(len(params)) == position)
            change = values_of(block, params + shift) - values_of(block, params - shift)
            yield position, change / (2 * step)

    def _by_case(self, values: FloatArray, outcome: IntArray) -> Any:
        """Sum values over cells into a sparse ``(n_outcomes, n_cases)`` matrix."""
        n_slots, n_cases = values.shape
        entries = (values.T.ravel(), outcome.T.ravel(), np.arange(n_cases + 1) * n_slots)
        return sparse.csc_array(entries, shape=(self.n_outcomes, n_cases))
