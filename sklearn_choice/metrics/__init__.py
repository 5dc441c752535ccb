"""Measures of fit, as functions on predictions and as scorers for model selection."""

from sklearn_choice.metrics._accuracy import (
    brier_score,
    concordance_score,
    efron_r2_score,
    percent_correct_improvement_score,
    percent_correct_score,
)
from sklearn_choice.metrics._apply import FORMULAS as _FORMULAS
from sklearn_choice.metrics._goodness import GoodnessOfFit, goodness_of_fit
from sklearn_choice.metrics._latent import mckelvey_zavoina_r2_score
from sklearn_choice.metrics._likelihood import (
    adjusted_mcfadden_r2_score,
    aldrich_nelson_r2_score,
    cragg_uhler_r2_score,
    fit_indices,
    log_likelihood_score,
    maddala_r2_score,
    mcfadden_r2_score,
    veall_zimmermann_r2_score,
)
from sklearn_choice.metrics._ranks import ndcg_score, reciprocal_rank_score, top_k_accuracy_score
from sklearn_choice.metrics._scorers import (
    ChoiceScorer,
    adjusted_mcfadden_r2_scorer,
    aldrich_nelson_r2_scorer,
    concordance_scorer,
    cragg_uhler_r2_scorer,
    efron_r2_scorer,
    log_likelihood_scorer,
    maddala_r2_scorer,
    make_choice_scorer,
    mcfadden_r2_scorer,
    ndcg_scorer,
    neg_brier_scorer,
    percent_correct_improvement_scorer,
    percent_correct_scorer,
    reciprocal_rank_scorer,
    top_k_accuracy_scorer,
    veall_zimmermann_r2_scorer,
)
from sklearn_choice.metrics._success import prediction_success_table

# Pickles then name only public paths.
for _public in (*_FORMULAS, ChoiceScorer):
    _public.__module__ = __name__

__all__ = [
    "ChoiceScorer",
    "GoodnessOfFit",
    "adjusted_mcfadden_r2_score",
    "adjusted_mcfadden_r2_scorer",
    "aldrich_nelson_r2_score",
    "aldrich_nelson_r2_scorer",
    "brier_score",
    "concordance_score",
    "concordance_scorer",
    "cragg_uhler_r2_score",
    "cragg_uhler_r2_scorer",
    "efron_r2_score",
    "efron_r2_scorer",
    "fit_indices",
    "goodness_of_fit",
    "log_likelihood_score",
    "log_likelihood_scorer",
    "maddala_r2_score",
    "maddala_r2_scorer",
    "make_choice_scorer",
    "mcfadden_r2_score",
    "mcfadden_r2_scorer",
    "mckelvey_zavoina_r2_score",
    "ndcg_score",
    "ndcg_scorer",
    "neg_brier_scorer",
    "percent_correct_improvement_score",
    "percent_correct_improvement_scorer",
    "percent_correct_score",
    "percent_correct_scorer",
    "prediction_success_table",
    "reciprocal_rank_score",
    "reciprocal_rank_scorer",
    "top_k_accuracy_score",
    "top_k_accuracy_scorer",
    "veall_zimmermann_r2_score",
    "veall_zimmermann_r2_scorer",
]
