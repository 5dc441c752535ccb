"""A measure applied to `Predictions`: ours by its formula, and a user's on arrays."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._data.probabilities import as_arguments
from sklearn_choice.metrics import _accuracy, _latent, _likelihood, _ranks

FORMULAS: dict[Callable[..., Any], Callable[..., Any]] = {
    _likelihood.log_likelihood_score: lambda predictions: predictions.log_likelihood,
    _likelihood.mcfadden_r2_score: partial(_likelihood.pseudo_r2, "mcfadden_r2"),
    _likelihood.adjusted_mcfadden_r2_score: _likelihood.adjusted_mcfadden_r2,
    _likelihood.maddala_r2_score: partial(_likelihood.pseudo_r2, "maddala_r2"),
    _likelihood.cragg_uhler_r2_score: partial(_likelihood.pseudo_r2, "cragg_uhler_r2"),
    _likelihood.aldrich_nelson_r2_score: partial(_likelihood.pseudo_r2, "aldrich_nelson_r2"),
    _likelihood.veall_zimmermann_r2_score: partial(_likelihood.pseudo_r2, "veall_zimmermann_r2"),
    _latent.mckelvey_zavoina_r2_score: _latent.mckelvey_zavoina_r2,
    _accuracy.percent_correct_score: _accuracy.percent_correct,
    _accuracy.percent_correct_improvement_score: _accuracy.percent_correct_improvement,
    _accuracy.concordance_score: _accuracy.concordance,
    _accuracy.efron_r2_score: _accuracy.efron_r2,
    _accuracy.brier_score: _accuracy.brier,
    _ranks.top_k_accuracy_score: _ranks.top_k_accuracy,
    _ranks.reciprocal_rank_score: _ranks.reciprocal_rank,
    _ranks.ndcg_score: _ranks.ndcg,
}


def formula_of(metric: Callable[..., Any]) -> Callable[..., Any] | None:
    """Return the formula of one of our measures; None for a user's, which may be unhashable."""
    return next((formula for ours, formula in FORMULAS.items() if ours is metric), None)


def apply_metric(metric: Callable[..., Any], predictions: Predictions, **options: Any) -> Any:
    """Compute a measure, with those facts about the model and the cases that it takes."""
    accepted = inspect.signature(metric).parameters
    facts = {name: value for name, value in predictions.model_facts.items() if name in accepted}
    if formula := formula_of(metric):
        return formula(predictions, **(facts | options))

    y_true, y_proba, keywords = as_arguments(predictions)
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        if "sample_weight" in keywords and "sample_weight" not in accepted:
            raise TypeError(
                f"The cases have weights, but the metric {metric!r} takes no sample_weight."
            )
        keywords = {name: value for name, value in keywords.items() if name in accepted}
    bound = metric.keywords if isinstance(metric, partial) else {}
    return metric(y_true, y_proba, **(keywords | facts | bound | options))
