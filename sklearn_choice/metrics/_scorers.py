"""Scorers: measures in the form that scikit-learn's model selection calls."""

import inspect
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._data.containers import is_frame
from sklearn_choice._data.roles import ROLES, check_roles
from sklearn_choice._data.spec import Metadata, check_option
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.long_rows import refuse_long_rows
from sklearn_choice._typing import Data
from sklearn_choice.metrics import _accuracy, _latent, _likelihood, _ranks
from sklearn_choice.metrics._apply import apply_metric, formula_of
from sklearn_choice.metrics._arguments import split_keywords

_METADATA = ("groups", "alternatives", "sample_weight")


@dataclass(eq=False, repr=False)
class ChoiceScorer:
    """Scores a fitted model by case. Make one with `make_choice_scorer`."""

    metric: Callable[..., float]
    options: dict[str, Any]
    greater_is_better: bool = True
    #: What `set_score_request` has changed.
    requests: dict[str, bool | str | None] | None = None

    def __call__(
        self,
        estimator: Any,
        X: Data,
        y: Data,
        *,
        groups: Data = None,
        alternatives: Data = None,
        sample_weight: Data = None,
    ) -> float:
        """Score `estimator` on the cases of X and y; higher is better."""
        metadata = Metadata(groups, alternatives, sample_weight)
        return self._measure(self._predict(estimator, X, y, metadata))

    def _predict(self, estimator: Any, X: Data, y: Data, metadata: Metadata) -> Predictions:
        roles, null, _ = split_options(self.options)
        data = ModelOnData(estimator, X, y, metadata, roles=roles)
        predictions = data.predictions(null)
        # In a grid beside models of long data, its score by row would win.
        if data.is_ordinary_binary and "case" not in roles and is_frame(X) and np.ndim(y) == 1:
            refuse_long_rows(X, y, data.estimator, runs=False)
        return predictions

    def _measure(self, predictions: Predictions) -> float:
        value = float(apply_metric(self.metric, predictions, **split_options(self.options)[2]))
        return value if self.greater_is_better else -value

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        sign = "" if self.greater_is_better else ", greater_is_better=False"
        return f"make_choice_scorer({_name(self.metric)}{sign}{options})"

    @property
    def __name__(self) -> str:
        # scikit-learn's validation and learning curves label their axis with this.
        name = _name(self.metric).removesuffix("_score")
        return name if self.greater_is_better else f"neg_{name}"

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Say which metadata the scorer gets, as for scikit-learn's scorers.

        Parameters
        ----------
        **requests : bool, str or None
            For ``groups``, ``alternatives`` or ``sample_weight``: True to get it, which is
            the default, False not to, a string to get it under that name, None to refuse it.

        Returns
        -------
        ChoiceScorer
            This scorer, or a copy of a ready-made one, which all your searches share.
        """
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request needs metadata routing. Turn it on with "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        if unknown := [name for name in requests if name not in _METADATA]:
            raise TypeError(f"A scorer can request {', '.join(_METADATA)}; got {unknown[0]!r}.")
        scorer = copy(self) if self in _READY_MADE else self
        scorer.requests = (self.requests or {}) | requests
        return scorer

    def get_metadata_routing(self) -> MetadataRequest:
        """Tell scikit-learn which metadata the scorer gets."""
        request = MetadataRequest(owner=repr(self))
        for name in _METADATA:
            request.score.add_request(param=name, alias=(self.requests or {}).get(name, True))
        return request

    def _accept_sample_weight(self) -> bool:
        # Searches with several scorers ask each one this when routing is off.
        return True


def split_options(options: dict[str, Any]) -> tuple[dict[str, Any], Any, dict[str, Any]]:
    """Part a scorer's options into the roles, the null, and the metric's own."""
    options = {"weight" if name == "sample_weight" else name: options[name] for name in options}
    roles, own = split_keywords(options, ROLES)
    return roles, own.pop("null", None), own


def make_choice_scorer(
    metric: Callable[..., float], *, greater_is_better: bool | None = None, **options: Any
) -> ChoiceScorer:
    """Make a scorer for ``scoring=`` from a measure, with some options pinned.

    The scorer takes the cases, labels, weights, availability and offset from the model.

    Parameters
    ----------
    metric : callable
        A function such as `mcfadden_r2_score`, or your own
        ``metric(y_true, y_proba, *, groups, ...)``, which gets the scored rows and those
        of our functions' keywords that it names.
    greater_is_better : bool, optional
        If False, the scorer gives minus the measure. It is False for `brier_score` and
        otherwise True, but must be given where the function's name is that of a loss.
    **options
        ``null``, and the metric's own keywords, such as ``k`` or ``n_slopes``.

        ``case``, ``alternative``, ``offset``, ``availability`` and ``weight`` (or
        ``sample_weight``) name columns or index levels of X, before any pipeline step, and
        ``weight_type`` is as in the estimators.

        They describe the data to a classifier from elsewhere: with ``case``
        its rows are long data, and its probabilities are rescaled to sum to one in each
        case. ``case=None`` says that each row is a case, whatever ``groups`` holds.

        For this package's models, ``alternative`` and ``offset`` replace the model's own
        in the null, and None removes them. That puts models that differ in these on one
        scale.

    Returns
    -------
    ChoiceScorer
        ``scorer(estimator, X, y, *, groups=None, alternatives=None, sample_weight=None)``.
        It requests all three keywords from metadata routing.

    Examples
    --------
    >>> from sklearn_choice.metrics import make_choice_scorer, mcfadden_r2_score
    >>> make_choice_scorer(mcfadden_r2_score, null="equal")
    make_choice_scorer(mcfadden_r2_score, null='equal')
    """
    check_measure(metric, options)
    if greater_is_better is None:
        greater_is_better = _is_greater_better(metric)
    elif greater_is_better and metric is _accuracy.brier_score:
        raise ValueError("A lower Brier score is better, so leave out greater_is_better.")
    return ChoiceScorer(metric, options, greater_is_better)


def check_measure(metric: Any, options: dict[str, Any]) -> None:
    """Refuse what cannot rank models, and options that it does not take."""
    if isinstance(metric, ChoiceScorer) or not callable(metric):
        raise TypeError(f"metric must be a function such as mcfadden_r2_score; got {metric!r}.")
    if metric is _latent.mckelvey_zavoina_r2_score:
        raise ValueError(
            "McKelvey-Zavoina ignores y, so it would favour overconfident models as a score."
        )
    roles, null, own = split_options(options)
    check_option("null", null, ["constants", "equal", None])
    check_roles(roles)
    try:
        inspect.signature(formula_of(metric) or metric).bind_partial(**own)
    except TypeError as error:
        raise TypeError(
            f"make_choice_scorer {error}. Its options are {', '.join(ROLES)}, null and the "
            "metric's own."
        ) from None


def _is_greater_better(metric: Callable[..., float]) -> bool:
    function = metric.func if isinstance(metric, partial) else metric
    if function is _accuracy.brier_score:
        return False
    # scikit-learn's losses are known by these words.
    if {"loss", "error", "deviance", "brier"} & set(_name(function).split("_")):
        raise ValueError(
            f"{_name(function)} is named like a loss. If lower is better, pass "
            "greater_is_better=False to make_choice_scorer, and else greater_is_better=True."
        )
    return True


def _name(metric: Callable[..., float]) -> str:
    return getattr(metric, "__name__", repr(metric))


def _ready_made(metric: Callable[..., float]) -> ChoiceScorer:
    _READY_MADE.append(make_choice_scorer(metric))
    return _READY_MADE[-1]


_READY_MADE: list[ChoiceScorer] = []
log_likelihood_scorer = _ready_made(_likelihood.log_likelihood_score)
mcfadden_r2_scorer = _ready_made(_likelihood.mcfadden_r2_score)
adjusted_mcfadden_r2_scorer = _ready_made(_likelihood.adjusted_mcfadden_r2_score)
maddala_r2_scorer = _ready_made(_likelihood.maddala_r2_score)
cragg_uhler_r2_scorer = _ready_made(_likelihood.cragg_uhler_r2_score)
aldrich_nelson_r2_scorer = _ready_made(_likelihood.aldrich_nelson_r2_score)
veall_zimmermann_r2_scorer = _ready_made(_likelihood.veall_zimmermann_r2_score)
efron_r2_scorer = _ready_made(_accuracy.efron_r2_score)
percent_correct_scorer = _ready_made(_accuracy.percent_correct_score)
percent_correct_improvement_scorer = _ready_made(_accuracy.percent_correct_improvement_score)
concordance_scorer = _ready_made(_accuracy.concordance_score)
neg_brier_scorer = _ready_made(_accuracy.brier_score)
top_k_accuracy_scorer = _ready_made(_ranks.top_k_accuracy_score)
reciprocal_rank_scorer = _ready_made(_ranks.reciprocal_rank_score)
ndcg_scorer = _ready_made(_ranks.ndcg_score)
