"""The fixed-effects logit."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from sklearn_choice._core.batches import Batches, blas_threads_for
from sklearn_choice._core.block import Block
from sklearn_choice._core.solver import Options
from sklearn_choice._data.long import LongObservations
from sklearn_choice._data.observations import Observations
from sklearn_choice._data.spec import Metadata, Spec
from sklearn_choice._design.training import Training
from sklearn_choice._docstrings import documented
from sklearn_choice._models.concave import ConcaveModel
from sklearn_choice._models.fixed_effects.likelihood import FixedEffects
from sklearn_choice._results.results import Maximum
from sklearn_choice._typing import Data, FloatArray

_REQUESTED = {"groups": True, "sample_weight": True}


@documented
class FixedEffectsLogit(ConcaveModel):
    """A binary logit with a free constant for each case, as Stata's ``clogit``.

    A case is a matched set, or a person in a panel, and may have any number of positive
    rows. Conditioning on that number removes the constants; the likelihood is exact.
    Cases with only one outcome say nothing, and are set aside.

    The probabilities depend on the outcomes, so this is no classifier.

    Parameters
    ----------
    <case, features, availability, offset>
    weight : str, optional
        A column with the weight of each case.
    <weight_type, cluster, cov_type, alpha, l1_ratio>
    on_invalid : {"raise", "drop_case", "drop_row"}, default="raise"
        What to do about missing values, or a positive row that is unavailable.
    <tol, max_iter, warm_start, n_jobs, verbose>

    Attributes
    ----------
    coef_ : ndarray of shape (n_terms,)
        The log odds ratios, in the order of `coef_table`.
    <covariance_>
    log_likelihood_, log_likelihood_null_ : float
        Conditional on each case's number of positives. The null has no terms.
    n_cases_ : int
        The cases with both outcomes; with frequency weights, their total weight.
    <n_iter_, n_features_in_, feature_names_in_>

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_choice import FixedEffectsLogit
    >>> X = pd.DataFrame({"person": [1, 1, 1, 2, 2, 2, 3, 3], "dose": [0, 1, 2, 0, 1, 2, 0, 1]})
    >>> model = FixedEffectsLogit(case="person").fit(X, [0, 1, 1, 1, 0, 1, 0, 0])
    >>> model.n_cases_, model.coef_.round(3)
    (2, array([0.834]))
    """

    _title = "Fixed-effects logit"

    __metadata_request__fit = __metadata_request__score = _REQUESTED

    def __init__(
        self,
        *,
        case: Any = None,
        features: Any = None,
        availability: Any = None,
        offset: Any = None,
        weight: Any = None,
        weight_type: str = "sampling",
        cluster: Any = None,
        cov_type: str = "auto",
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        on_invalid: str = "raise",
        tol: float = 1e-8,
        max_iter: int = 100,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.case = case
        self.features = features
        self.availability = availability
        self.offset = offset
        self.weight = weight
        self.weight_type = weight_type
        self.cluster = cluster
        self.cov_type = cov_type
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.on_invalid = on_invalid
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose

    @documented
    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        <X>
        y : array-like of shape (n_rows,)
            The outcomes, as 0/1, True/False or yes/no.
        <sample_weight, groups>

        Returns
        -------
        self
        """
        return self._fit(X, y, Metadata(groups, None, sample_weight))

    @documented
    def predict_utility(self, X: Data, *, groups: Data = None) -> FloatArray:
        """Predict each row's log-odds, offset included, less its case's unknown constant.

        Parameters
        ----------
        <X, groups>

        Returns
        -------
        ndarray of shape (n_rows,)
            -inf where unavailable.
        """
        return self._utility(X, Metadata(groups))

    @documented
    def score(self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None) -> float:
        """Return the mean conditional log-likelihood of the cases with both outcomes.

        Parameters
        ----------
        <X>
        y : array-like of shape (n_rows,)
            The outcomes, as 0/1, True/False or yes/no.
        <sample_weight, groups>

        Returns
        -------
        float
        """
        params = self._fitted().params
        if y is None:
            raise ValueError("Scoring needs y, the actual outcomes.")
        data = self._read(X, y, Metadata(groups, None, sample_weight))
        with blas_threads_for(0):
            return _mean_log_likelihood(data.observations, data.blocks, params)

    def _spec(self) -> Spec:
        return replace(super()._spec(), fit_intercept=False, several_chosen=True)

    def _maximise(self, training: Training, options: Options) -> Maximum:
        likelihood, terms = _likelihood(training.observations), training.design.terms
        # The likelihood holds the outcomes, which a fitted model must not keep.
        return replace(
            self._maximise_concave(likelihood, training.blocks, terms, options), family=None
        )

    def _null_log_likelihoods(self, training: Training) -> tuple[float, float]:
        no_terms = np.zeros(len(training.design.terms))
        return (_mean_log_likelihood(training.observations, training.blocks, no_terms),) * 2


def _likelihood(observations: Observations | None) -> FixedEffects:
    assert isinstance(observations, LongObservations)
    assert observations.chosen is not None
    return FixedEffects(observations.chosen)


def _mean_log_likelihood(
    observations: Observations | None, blocks: Batches[Block], params: FloatArray
) -> float:
    assert observations is not None
    total = blocks.sum(_likelihood(observations).log_likelihood, params)
    return total / sum(sets.total_weight for sets in observations.sets)
