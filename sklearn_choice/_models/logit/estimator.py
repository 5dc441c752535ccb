"""The conditional, binary and multinomial logit."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from sklearn_choice._core.parameters import Parameters
from sklearn_choice._data.containers import is_distributed
from sklearn_choice._data.spec import Metadata, Spec, check_option
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._docstrings import documented
from sklearn_choice._models.classifier import ChoiceClassifier, EitherLayoutClassifier
from sklearn_choice._models.fitted import read_only
from sklearn_choice._models.logit.family import LogitFamily
from sklearn_choice._models.logit.firth import FirthFamily
from sklearn_choice._models.scaled.family import with_scales
from sklearn_choice._models.selectors import guarded
from sklearn_choice._results.family import Family
from sklearn_choice._typing import Data, FloatArray


@dataclass(kw_only=True, eq=False, repr=False)
class PlainLogit(ChoiceClassifier):
    """What the two logit estimators share: the family, and Dask."""

    scale: Any = None
    firth: bool = False

    def _check_params(self, spec: Spec) -> None:
        super()._check_params(spec)
        check_option("firth", self.firth, [True, False])
        if self.firth and self.alpha:
            raise ValueError("firth=True is a penalty of its own. Use it with alpha=0.")
        if self.firth and self.scale is not None:
            raise ValueError(
                "firth=True removes the bias only where utility is linear in the terms, which "
                "with scale= it is not. Use one of the two."
            )

    def _specify(self, design: Design) -> tuple[Family, Parameters]:
        return with_scales(FirthFamily() if self.firth else LogitFamily(), design)

    @property
    def _keeps_sparse(self) -> bool:
        return not self.firth and self.scale is None

    def _read_training(self, spec: Spec, X: Data, y: Data, metadata: Metadata) -> Encoded:
        if not is_distributed(X):
            return super()._read_training(spec, X, y, metadata)
        owner = type(self).__name__
        return _dask().read_training(
            spec, X, y, metadata, owner=owner, verbose=self.verbose, uncentred=self._uncentred
        )

    def _read_scored(self, X: Data, y: Data, metadata: Metadata) -> Encoded:
        if not is_distributed(X):
            return super()._read_scored(X, y, metadata)
        return _dask().read_scored(self._fitted().design, X, y, metadata)

    def _proba(self, X: Data, metadata: Metadata) -> FloatArray:
        if not is_distributed(X):
            return super()._proba(X, metadata)
        return _dask().predict_by_case(self._proba, self._fitted().design, X, metadata)


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class ConditionalLogitClassifier(EitherLayoutClassifier, PlainLogit):
    """McFadden's conditional logit: each case chooses one of its alternatives.

    The probability of alternative j is ``exp(V_j) / sum_k exp(V_k)`` over the case's
    alternatives, where the utility V is linear in the features.

    Parameters
    ----------
    <case, alternative, features, formula, fit_intercept, base_alternative>
    <case_specific, alternative_specific, availability, offset>
    <weight, weight_type, cluster, cov_type, on_invalid, layout, attributes, classes>
    <outcome, handle_unknown>
    <fixed, tied, bounds, alpha, l1_ratio, penalty_weights, standardize>
    <scale, firth>
    <tol, max_iter, warm_start, n_jobs, verbose>

    Attributes
    ----------
    <intercept_, coef_, covariance_, log_likelihood_, n_cases_, alternatives_, classes_>
    <feature_importances_, n_iter_, n_features_in_, feature_names_in_>

    Examples
    --------
    >>> from sklearn_choice import ConditionalLogitClassifier
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> model = ConditionalLogitClassifier(
    ...     case="traveller", alternative="mode", features=["gcost", "wait", "income"]
    ... ).fit(X, y)
    >>> round(model.log_likelihood_, 3)
    -189.525
    """

    _title = "Conditional logit"


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class LogitClassifier(PlainLogit):
    """The binary and multinomial logit, with standard errors: one row per case.

    This is `ConditionalLogitClassifier` in the wide layout without attributes. Unlike
    `LogisticRegression` it is unpenalised by default, and one class is the base.

    Parameters
    ----------
    <features, formula, fit_intercept, base_alternative, weight, weight_type, cluster, cov_type>
    <on_invalid, classes>
    <outcome, handle_unknown>
    <fixed, tied, bounds, alpha, l1_ratio, penalty_weights, standardize>
    <scale, firth>
    <tol, max_iter, warm_start, n_jobs, verbose>

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_columns) or (n_classes, n_columns)
        With two classes, the log-odds of the second. With more, the base's row is zero.
        Columns are counted after dummy coding.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray of shape (n_classes,)
    <feature_importances_, covariance_, log_likelihood_, n_cases_, alternatives_>
    <n_iter_, n_features_in_, feature_names_in_>

    Examples
    --------
    >>> from sklearn_choice import LogitClassifier
    >>> from sklearn_choice.datasets import load_election
    >>> X, y = load_election(return_X_y=True)
    >>> model = LogitClassifier(features=["age", "income"]).fit(X, y)
    >>> model.coef_.shape
    (1, 2)
    """

    _title = "Logit"
    _is_ordinary = True
    layout = "wide"
    attributes = ()

    @property
    def intercept_(self) -> FloatArray:
        by_class, terms = self._by_class(), self._fitted().design.terms
        return read_only(by_class[:, 0] if terms.n_constants else np.zeros(len(by_class)))

    @property
    def coef_(self) -> FloatArray:
        results = self._fitted()
        terms = results.design.terms
        slopes = slice(1 if terms.n_constants else 0, None)
        columns = [terms.features[place] for place in terms.specific_terms.max(axis=0)[slopes]]
        return guarded(read_only(self._by_class()[:, slopes]), columns, results)

    def _by_class(self) -> FloatArray:
        results = self._fitted()
        by_class = np.append(results.coefficients, 0.0)[results.design.terms.specific_terms]
        return np.diff(by_class, axis=0) if len(by_class) == 2 else by_class


def _dask() -> ModuleType:
    """Import the module that needs the optional Dask."""
    return import_module("sklearn_choice._dask")
