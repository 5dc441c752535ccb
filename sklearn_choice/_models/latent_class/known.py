"""What their past choices say about some persons' classes."""

from dataclasses import dataclass

import numpy as np

from sklearn_choice._core.softmax import log_softmax
from sklearn_choice._models.latent_class.likelihood import LatentClasses, Panel
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray, IntArray


@saved("known classes")
@dataclass(frozen=True)
class KnownClasses:
    """Each person's log-odds of the classes, as a tangent in the terms.

    That is exact at the fit, and gives the errors of predictions without keeping any row.
    """

    #: ``(n_classes, n_persons)``
    intercepts: FloatArray
    #: ``(n_classes, n_params, n_persons)``
    slopes: FloatArray

    @classmethod
    def of(cls, classes: LatentClasses, panel: Panel, params: FloatArray) -> "KnownClasses":
        found = classes.posterior(panel, params)
        slopes = classes.scores_by_class(panel, params, found)
        slopes -= np.einsum("ckp,cp->kp", slopes, found.posterior)
        logs = np.log(np.maximum(found.posterior, np.finfo(float).tiny))
        return cls(logs - params @ slopes, slopes)

    def log_prior(self, others: FloatArray, known: IntArray, params: FloatArray) -> FloatArray:
        """Replace the columns of `others` that belong to known persons."""
        own = log_softmax(self.intercepts[:, known] + params @ self.slopes[..., known])
        return np.where(known < 0, others, own)

    def prior_scores(self, others: FloatArray, known: IntArray, prior: FloatArray) -> FloatArray:
        """Like `log_prior`, for its gradients."""
        slopes = self.slopes[..., known]
        return np.where(known < 0, others, slopes - np.einsum("ckn,cn->kn", slopes, prior))
