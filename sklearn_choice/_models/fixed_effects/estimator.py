"""The fixed-effects logit."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._data.spec import Metadata, Spec
from sklearn_choice._design.design import Design
from sklearn_choice._docstrings import documented
from sklearn_choice._models.base import ChoiceModel, terms_of_utility
from sklearn_choice._models.fixed_effects.family import FixedEffectsFamily, mean_log_likelihood
from sklearn_choice._results.family import Family
from sklearn_choice._typing import Data, FloatArray

_REQUESTED = {"groups": True, "sample_weight": True}


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class FixedEffectsLogit(ChoiceModel):
    """A binary logit with a free constant for each case, as Stata's ``clogit``.

    A case is a matched set, or a person in a panel, and may have any number of positive
    rows. Conditioning on that number removes the constants; the likelihood is exact.
    Cases with only one outcome say nothing, and are set aside.

    The probabilities depend on the outcomes, so this is no classifier.

    Parameters
    ----------
    <case, features, formula, availability, offset>
    weight : str, optional
        A column with the weight of each case.
    <weight_type, cluster, cov_type>
    on_invalid : {"raise", "drop_case", "drop_row"}, default="raise"
        What to do about missing values, or a positive row that is unavailable.
    <handle_unknown>
    <fixed, tied, bounds, alpha, l1_ratio, penalty_weights, standardize>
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

    case: Any = None
    availability: Any = None
    offset: Any = None

    __metadata_request__fit = __metadata_request__score = _REQUESTED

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
            return mean_log_likelihood(data.choices, data.blocks, params)

    def _spec(self) -> Spec:
        return replace(super()._spec(), fit_intercept=False, several_chosen=True)

    @property
    def _keeps_sparse(self) -> bool:
        return bool(self.alpha)

    def _specify(self, design: Design) -> tuple[Family, Parameters]:
        return FixedEffectsFamily(), terms_of_utility(design)
