"""A block's loss at one point, and its Hessian there as a product."""

from typing import NamedTuple

from sklearn_choice._core.block import Block
from sklearn_choice._core.softmax import sum_slots
from sklearn_choice._core.solver import Loss
from sklearn_choice._typing import FloatArray


class Expansion(NamedTuple):
    """A loss whose Hessian is ``block.covariance(proba)``, which is never formed."""

    loss: Loss
    block: Block
    proba: FloatArray

    def times(self, direction: FloatArray) -> FloatArray:
        change = self.block.product(direction)
        change *= self.proba
        change -= self.proba * sum_slots(change)
        return self.block.gradient(self.block.sets.weighted(change))

    def diagonal(self) -> FloatArray:
        return self.block.variances(self.proba)
