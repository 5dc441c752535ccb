"""A block with one more alternative, which borrows the terms of an existing one."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._typing import FloatArray


@dataclass(frozen=True)
class WiderBlock(Block):
    """A block whose last slot alone is expanded to one column per term.

    It gives utilities and their gradients, which is all that a prediction needs.
    """

    #: The other slots. Their offset and availability are in `sets`, not here.
    rest: Block = field(kw_only=True)
    #: ``(n_terms, n_cases)``: the last slot's columns.
    added: FloatArray = field(kw_only=True)

    @classmethod
    def of(cls, block: Block, source: Block, code: int) -> "WiderBlock":
        """Add the alternative `code` as `source`, a block of the same cases, has it."""
        sets, copied = block.sets, source.sets
        is_copied = copied.is_available & (copied.alternative_of_cell == code)

        def joined(values: Any, last: Any) -> Any:
            return np.concatenate([values, np.broadcast_to(last, (1, *values.shape[1:]))])

        offset = sets.offset
        if copied.offset is not None:
            offset = joined(offset, copied.offset.sum(axis=0, where=is_copied))
        wider = replace(
            sets,
            n_slots=sets.n_slots + 1,
            alternative=joined(sets.alternative, code),
            available=joined(sets.is_available, is_copied.any(axis=0)),
            offset=offset,
        )
        return cls(
            wider,
            block.n_terms,
            generic=np.empty((0, *wider.shape)),
            generic_terms=np.empty(0, dtype=np.intp),
            rest=replace(block, sets=replace(sets, offset=None, available=None)),
            added=source.case_gradients(is_copied * 1.0),
        )

    def utility(self, coef: FloatArray) -> FloatArray:
        """Return ``(n_slots, n_cases)`` utilities, -inf where unavailable."""
        utility = np.vstack([self.rest.utility(coef), coef[: self.n_terms] @ self.added])
        fixed = self.sets.fixed_utility
        return utility if fixed is None else utility + fixed

    def gradient(self, slope: FloatArray) -> FloatArray:
        """Turn derivatives by each utility into derivatives by each coefficient."""
        return self.rest.gradient(slope[:-1]) + self.added @ slope[-1]

    def case_gradients(self, slope: FloatArray) -> FloatArray:
        """Like `gradient`, but case by case."""
        return self.rest.case_gradients(slope[:-1]) + self.added * slope[-1]
