"""What the solver and the covariances need of a likelihood."""

from typing import Any, Protocol

from sklearn_choice._core.expansion import Expansion
from sklearn_choice._core.solver import Loss
from sklearn_choice._typing import FloatArray


class Scores(Protocol):
    """What a sandwich needs of a likelihood."""

    def scores(self, batch: Any, params: FloatArray, /) -> FloatArray:
        """Return ``(n_params, n_units)`` unweighted gradients of the log-likelihood.

        The units are the independent observations that ``batch.sets`` describes. With many
        sparse terms, the result may be a sparse array. A unit with shares gets its mean score.
        """


class Likelihood(Scores, Protocol):
    """The likelihood of one batch of cases."""

    def loss(self, batch: Any, params: FloatArray, with_hessian: bool, /) -> Loss:
        """Sum the weighted negative log-likelihood and its derivatives."""


class CaseLikelihood(Likelihood, Protocol):
    """A likelihood of independent cases, which reads counts as ``sets.shares``."""

    def score_spread(self, batch: Any, params: FloatArray, /) -> FloatArray:
        """Sum over cases the weighted covariance of the scores of their counted choices."""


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
