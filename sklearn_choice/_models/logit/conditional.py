"""McFadden's conditional logit."""

from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from sklearn_choice._core.logit import Logit
from sklearn_choice._core.solver import Options
from sklearn_choice._data.spec import Metadata, Spec
from sklearn_choice._data.table import is_distributed
from sklearn_choice._design.training import Training
from sklearn_choice._docstrings import documented
from sklearn_choice._models.classifier import ChoiceClassifier
from sklearn_choice._models.concave import ConcaveModel
from sklearn_choice._results.results import Maximum
from sklearn_choice._typing import Data, FloatArray

# The odds from which an alternative that nobody chose starts.
_NEVER_CHOSEN = 1e-16


@documented
class ConditionalLogitClassifier(ChoiceClassifier, ConcaveModel):
    """McFadden's conditional logit: each case chooses one of its alternatives.

    The probability of alternative j is ``exp(V_j) / sum_k exp(V_k)`` over the case's
    alternatives, where the utility V is linear in the features.

    Parameters
    ----------
    <case, alternative, features, fit_intercept, base_alternative>
    <case_specific, alternative_specific, availability, offset>
    <weight, weight_type, cluster, cov_type, alpha, l1_ratio, on_invalid, layout, attributes>
    <tol, max_iter, warm_start, n_jobs, verbose>

    Attributes
    ----------
    <intercept_, coef_, covariance_, log_likelihood_, n_cases_, alternatives_, classes_>
    <n_iter_, n_features_in_, feature_names_in_>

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

    def __init__(
        self,
        *,
        case: Any = None,
        alternative: Any = None,
        features: Any = None,
        fit_intercept: bool = True,
        base_alternative: Any = None,
        case_specific: Any = "auto",
        alternative_specific: Any = None,
        availability: Any = None,
        offset: Any = None,
        weight: Any = None,
        weight_type: str = "sampling",
        cluster: Any = None,
        cov_type: str = "auto",
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        on_invalid: str = "raise",
        layout: str = "long",
        attributes: Any = None,
        tol: float = 1e-8,
        max_iter: int = 100,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.case = case
        self.alternative = alternative
        self.features = features
        self.fit_intercept = fit_intercept
        self.base_alternative = base_alternative
        self.case_specific = case_specific
        self.alternative_specific = alternative_specific
        self.availability = availability
        self.offset = offset
        self.weight = weight
        self.weight_type = weight_type
        self.cluster = cluster
        self.cov_type = cov_type
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.on_invalid = on_invalid
        self.layout = layout
        self.attributes = attributes
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _maximise(self, training: Training, options: Options) -> Maximum:
        terms, guess = training.design.terms, _constants_from_shares(training)
        return self._maximise_concave(Logit(), training.blocks, terms, options, guess)

    def _read_training(self, spec: Spec, X: Data, y: Data, metadata: Metadata) -> Training:
        if not is_distributed(X):
            return super()._read_training(spec, X, y, metadata)
        owner = type(self).__name__
        return _dask().read_training(spec, X, y, metadata, owner=owner, verbose=self.verbose)

    def _read_scored(self, X: Data, y: Data, metadata: Metadata) -> Any:
        if not is_distributed(X):
            return super()._read_scored(X, y, metadata)
        return _dask().read_scored(self._fitted().design, X, y, metadata)

    def _proba(self, X: Data, metadata: Metadata) -> FloatArray:
        if not is_distributed(X):
            return super()._proba(X, metadata)
        return _dask().predict_by_case(self._proba, self._fitted().design, X, metadata)


def _constants_from_shares(training: Training) -> FloatArray:
    """Guess the parameters. Newton's method is slow to find constants that lie far out."""
    terms, census = training.design.terms, training.census
    guess = np.zeros(len(terms))
    if terms.n_constants and terms.base in census.chosen:
        chosen = [census.chosen[label] for _, label in terms.names[: terms.n_constants]]
        odds = np.array(chosen) / census.chosen[terms.base]
        guess[: terms.n_constants] = np.log(np.where(odds > 0, odds, _NEVER_CHOSEN))
    return guess


def _dask() -> ModuleType:
    """Import the module that needs the optional Dask."""
    return import_module("sklearn_choice._dask")
