"""What the solver and the covariances need of a likelihood."""

from typing import Any, Protocol

from sklearn_choice._core.solver import Loss
from sklearn_choice._typing import FloatArray


class Likelihood(Protocol):
    """The likelihood of one batch of cases."""

    def loss(self, batch: Any, params: FloatArray, with_hessian: bool, /) -> Loss:
        """Sum the weighted negative log-likelihood and its derivatives."""

    def scores(self, batch: Any, params: FloatArray, /) -> FloatArray:
        """Return ``(n_params, n_units)`` unweighted gradients of the log-likelihood.

        The units are the independent observations that ``batch.sets`` describes. With many
        sparse terms, the result may be a sparse array. A unit with shares gets its mean score.
        """


class CaseLikelihood(Likelihood, Protocol):
    """A likelihood of independent cases, which reads counts as ``sets.shares``."""

    def score_spread(self, batch: Any, params: FloatArray, /) -> FloatArray:
        """Sum over cases the weighted covariance of the scores of their counted choices."""
