"""A conditional logit that chooses its penalty by cross-validation."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import check_scoring

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._data.spec import Metadata
from sklearn_choice._design.design import Encoded
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._models.logit.estimator import ConditionalLogitClassifier
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice.metrics._scorers import ChoiceScorer, log_likelihood_scorer
from sklearn_choice.model_selection._folds import cases_of, folds_of
from sklearn_choice.model_selection._path import Path


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class ConditionalLogitClassifierCV(ConditionalLogitClassifier):
    """The conditional logit, with the strength of its penalty chosen by cross-validation.

    It picks what `GridSearchCV` picks over `alpha`, several times sooner: each fold is read
    once, and each of its fits starts from the one before.

    Parameters
    ----------
    alphas : int or array-like, default=20
        The penalties to try, or their number. They then fall on a log scale, from one that
        leaves next to nothing of any slope to one that hardly matters.
    cv : int, splitter or iterable, default=5
        A number of folds keeps together the ``groups`` passed to `fit`, or else the clusters,
        or else the cases. On other wide data it means `StratifiedKFold`.
    scoring : str or callable, optional
        By default `log_likelihood_scorer`. Of equal scores, the first in `alphas` wins.
    <case, alternative, features, formula, fit_intercept, base_alternative>
    <case_specific, alternative_specific, availability, offset>
    <weight, weight_type, cluster, cov_type, on_invalid, layout, attributes, classes>
    <outcome, handle_unknown>
    <fixed, tied, bounds, l1_ratio, penalty_weights, standardize, scale>
    <tol, max_iter, n_jobs, verbose>

    Attributes
    ----------
    alpha_ : float
        The penalty with the best mean score, at which the model is fitted to all the data.
    alphas_ : ndarray of shape (n_alphas,)
    scores_ : ndarray of shape (n_folds, n_alphas)
    coef_path_ : ndarray of shape (n_alphas, n_terms - n_constants)
        `coef_` at each penalty, on all the data.
    <intercept_, coef_, log_likelihood_, n_cases_, alternatives_, classes_>
    <n_iter_, n_features_in_, feature_names_in_>

    Examples
    --------
    >>> from sklearn_choice import ConditionalLogitClassifierCV
    >>> from sklearn_choice.datasets import make_choices
    >>> X, y = make_choices(200, 3, 30, random_state=0)
    >>> model = ConditionalLogitClassifierCV(case="case", alternative="alternative").fit(X, y)
    >>> round(model.alpha_, 2), model.scores_.shape
    (0.34, (5, 20))
    """

    __module__ = "sklearn_choice"  # so that pickles name the public path

    alphas: Any = 20
    cv: Any = None
    scoring: Any = None
    # The path sets the first two, and Firth's penalty cannot be added to another.
    alpha: float = field(default=0.0, init=False)
    warm_start: bool = field(default=False, init=False)
    firth: bool = field(default=False, init=False)

    def _fit(self, X: Data, y: Data, metadata: Metadata) -> Self:
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise ValueError(f"scoring takes one scorer, or its name; got {self.scoring!r}.")
        params = self.get_params(deep=False)
        params = {name: params[name] for name in params.keys() - {"alphas", "cv", "scoring"}}
        data = ModelOnData(ConditionalLogitClassifier(alpha=1.0, **params), X, y, metadata)
        cases = cases_of(self, X, y, self.case, metadata.groups, type(self).__name__)
        whole = Path(data)
        alphas = self._alphas(whole)
        falling, places = np.unique(-alphas, return_inverse=True)

        scores = [
            list(self._scores(Path(data.take(train)), data.take(test), -falling))
            for train, test in folds_of(self.cv, self, X, y, cases, self.case, metadata)
        ]
        by_alpha = np.array(scores)[:, places]
        best = np.nanargmax(by_alpha.mean(axis=0))

        model, path = data.model.set_params(alpha=float(alphas[best]), warm_start=True), []
        for alpha, results in zip(-falling, _converged(whole.fits(-falling)), strict=True):
            path.append(results.coefficients[results.is_slope])
            if alpha == model.alpha:
                model._results = results
        self._results = model._fit(X, y, metadata)._results
        self.alpha_, self.alphas_ = model.alpha, alphas
        self.scores_, self.coef_path_ = by_alpha, np.array(path)[places]
        return self

    def _alphas(self, path: Path) -> FloatArray:
        if isinstance(self.alphas, Integral) and int(self.alphas) > 0:
            return path.grid(int(self.alphas))
        alphas = np.array([] if isinstance(self.alphas, Mapping) else self.alphas, dtype=float)
        if alphas.ndim != 1 or not alphas.size or not (np.isfinite(alphas) & (alphas >= 0)).all():
            raise ValueError(
                "alphas must be a number of penalties, or a list of penalties that are 0 or more; "
                f"got {self.alphas!r}."
            )
        return alphas

    def _scores(self, path: Path, test: ModelOnData, alphas: FloatArray) -> Iterator[float]:
        scorer = log_likelihood_scorer if self.scoring is None else self.scoring
        model = _FoldModel(**path.model.get_params(deep=False))
        model._test, model._readings = test, {}
        for alpha, results in zip(alphas, _converged(path.fits(alphas)), strict=True):
            model.alpha, model._results = alpha, results
            yield model._score_with(scorer)


class _FoldModel(ConditionalLogitClassifier):
    """Reads its test data and fits their null once, however many penalties it is scored at."""

    _test: ModelOnData
    _readings: dict[bool, Encoded]
    _first: Predictions | None = None

    def _score_with(self, scorer: Any) -> float:
        X, y, metadata = self._test.X, self._test.y, self._test.metadata
        if not isinstance(scorer, ChoiceScorer):
            weights = {} if (w := metadata.sample_weight) is None else {"sample_weight": w}
            return check_scoring(self, scorer)(self, X, y, **weights)
        predictions = scorer._predict(self, X, y, metadata)
        self._first = self._first or predictions
        return scorer._measure(replace(predictions, null_from=self._first))

    def _read(self, X: Data, y: Data, metadata: Metadata, **options: bool) -> Encoded:
        if X is not self._test.X or not (y is None or y is self._test.y):
            return super()._read(X, y, metadata, **options)
        if (y is None) not in self._readings:
            self._readings[y is None] = super()._read(X, y, metadata, keep=True)
        return self._readings[y is None]


def _converged(fits: Iterator[Results]) -> Iterator[Results]:
    for results in fits:
        if not results.estimate.converged:
            message = "A fit along the path did not converge. Raise max_iter, or the least alpha."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        yield results
