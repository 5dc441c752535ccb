"""What the searches of this package need of a likelihood."""

from typing import Any, NamedTuple, Protocol

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.likelihood import Likelihood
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


class ConcaveLikelihood(Likelihood, Protocol):
    """A likelihood whose terms all enter utility linearly."""

    def expansion(self, batch: Any, params: FloatArray, /) -> Expansion:
        """Like `loss`, with a way to multiply by the Hessian, or by a close approximation."""

    def structure(
        self, batch: Any, params: FloatArray | None = None, negligible: float = 0.0, /
    ) -> Loss:
        """Sum the Hessian at equal probabilities, which shows what the data identifies.

        Given `params`, leave out the outcomes that did not happen and whose weighted
        probability is below `negligible`.
        """


def mean_structure(
    likelihood: ConcaveLikelihood,
    batches: Batches[Any],
    params: FloatArray | None = None,
    negligible: float = 0.0,
) -> FloatArray:
    """Return the likelihood's `structure` as a mean per case."""
    hessian = batches.sum(likelihood.structure, params, negligible).mean().hessian
    assert hessian is not None
    return hessian
