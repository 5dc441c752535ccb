"""The logit of two alternatives, in which only the difference of their columns counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sklearn_choice._core.linalg import summed_products
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.solver import Loss
from sklearn_choice._typing import FloatArray, IntArray

_OVERFLOW = 700.0


@dataclass(frozen=True)
class Pairs:
    """Cases with two slots, at half the arithmetic of a block."""

    sets: ChoiceSets
    #: ``(len(terms), n_cases)``: the columns of the second slot, less those of the first.
    differences: FloatArray
    #: The term of each column, or -1 for none.
    terms: IntArray

    def loss(self, params: FloatArray, with_hessian: bool) -> Loss:
        """Sum ``log(1 + exp(V_other - V_chosen))`` and its derivatives."""
        sets, terms, size = self.sets, self.terms, len(params) + 1
        lead = np.concatenate([params, [0.0]])[terms] @ self.differences
        if sets.fixed_utility is not None:
            lead += sets.fixed_utility[1] - sets.fixed_utility[0]
        lead *= self._towards_other
        kept = lead if lead.max() < _OVERFLOW else np.minimum(lead, _OVERFLOW)
        odds = np.exp(kept)
        total = 1 + odds
        other = sets.weighted(odds / total)
        gradient, hessian = np.zeros(size), None
        gradient[terms] = self.differences @ (other * self._towards_other)
        if with_hessian:
            hessian = np.zeros((size, size))
            weighted = self.differences * (other / total)
            hessian[terms[:, None], terms] = summed_products(weighted, self.differences)
            hessian = hessian[:-1, :-1]
        value = sets.weighted(np.log(total) if kept is lead else np.logaddexp(0, lead)).sum()
        return Loss(value, gradient[:-1], hessian, sets.total_weight)

    @cached_property
    def _towards_other(self) -> FloatArray:
        assert self.sets.chosen is not None
        return 1.0 - 2.0 * self.sets.chosen
