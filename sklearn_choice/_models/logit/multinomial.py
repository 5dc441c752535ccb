"""The binary and multinomial logit."""

from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_choice._data.spec import Metadata, Spec
from sklearn_choice._data.wide_outcome import encoded_by_cross_val_predict
from sklearn_choice._design.training import Training
from sklearn_choice._docstrings import documented
from sklearn_choice._models.logit.conditional import ConditionalLogitClassifier
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data


@documented
class LogitClassifier(ConditionalLogitClassifier):
    """The binary and multinomial logit, with standard errors: one row per case.

    This is `ConditionalLogitClassifier` in the wide layout without attributes. Unlike
    `LogisticRegression` it is unpenalised by default, and one class is the base.

    Parameters
    ----------
    <features, fit_intercept, base_alternative, weight, weight_type, cluster, cov_type>
    <alpha, l1_ratio, on_invalid, tol, max_iter, warm_start, n_jobs, verbose>

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_columns) or (n_classes, n_columns)
        With two classes, the log-odds of the second. With more, the base's row is zero.
        Columns are counted after dummy coding.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray of shape (n_classes,)
    <covariance_, log_likelihood_, n_cases_, alternatives_>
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
    layout = "wide"

    def __init__(
        self,
        *,
        features: Any = None,
        fit_intercept: bool = True,
        base_alternative: Any = None,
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
        self.features = features
        self.fit_intercept = fit_intercept
        self.base_alternative = base_alternative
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

    def _read_training(self, spec: Spec, X: Data, y: Data, metadata: Metadata) -> Training:
        if spec.base_alternative is not None and encoded_by_cross_val_predict(y):
            if self.alpha > 0:
                raise ValueError(
                    "cross_val_predict replaces y's labels by numbers, so it loses "
                    "base_alternative, on which a penalised fit depends. Leave it unset, and "
                    "rename the labels so that the base sorts first."
                )
            # The labels are gone, and without a penalty no probability depends on the base.
            spec = replace(spec, base_alternative=None)
        return super()._read_training(spec, X, y, metadata)

    def _publish(self, results: Results) -> None:
        super()._publish(results)
        terms = results.design.terms
        by_class = np.append(results.coefficients, 0.0)[terms.specific_terms]
        by_class = np.diff(by_class, axis=0) if len(by_class) == 2 else by_class
        self.intercept_ = by_class[:, 0] if terms.n_constants else np.zeros(len(by_class))
        self.coef_ = by_class[:, 1:] if terms.n_constants else by_class
