"""Answers from a fitted model: shares, effects, willingness to pay and influence."""

from sklearn_choice.inspection._effects import elasticities, marginal_effects
from sklearn_choice.inspection._from_coefficients import from_coefficients
from sklearn_choice.inspection._importance import attribute_importance
from sklearn_choice.inspection._influence import influence
from sklearn_choice.inspection._permutation import permutation_importance
from sklearn_choice.inspection._recalibrate import recalibrate
from sklearn_choice.inspection._scenario import Scenario
from sklearn_choice.inspection._shares import predicted_shares
from sklearn_choice.inspection._simulate import simulate_choices
from sklearn_choice.inspection._surplus import consumer_surplus
from sklearn_choice.inspection._willingness import willingness_to_pay

__all__ = [
    "Scenario",
    "attribute_importance",
    "consumer_surplus",
    "elasticities",
    "from_coefficients",
    "influence",
    "marginal_effects",
    "permutation_importance",
    "predicted_shares",
    "recalibrate",
    "simulate_choices",
    "willingness_to_pay",
]
