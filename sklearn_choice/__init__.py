"""Discrete-choice models for scikit-learn."""

from sklearn_choice._models.boosted.estimator import BoostedChoiceClassifier
from sklearn_choice._models.fixed_effects.estimator import FixedEffectsLogit
from sklearn_choice._models.latent_class.estimator import LatentClassLogitClassifier
from sklearn_choice._models.logit.estimator import ConditionalLogitClassifier, LogitClassifier
from sklearn_choice._models.mixed.estimator import MixedLogitClassifier
from sklearn_choice._models.nested.estimator import NestedLogitClassifier
from sklearn_choice._saving import load, save
from sklearn_choice._tools import (
    add_outside_option,
    describe_choices,
    long_to_wide,
    sample_alternatives,
    wide_to_long,
)
from sklearn_choice.exceptions import OmittedTermWarning, SeparationWarning
from sklearn_choice.inspection import from_coefficients, recalibrate, simulate_choices
from sklearn_choice.model_selection._logit_cv import ConditionalLogitClassifierCV

__version__ = "0.2.0"

__all__ = [
    "BoostedChoiceClassifier",
    "ConditionalLogitClassifier",
    "ConditionalLogitClassifierCV",
    "FixedEffectsLogit",
    "LatentClassLogitClassifier",
    "LogitClassifier",
    "MixedLogitClassifier",
    "NestedLogitClassifier",
    "OmittedTermWarning",
    "SeparationWarning",
    "add_outside_option",
    "describe_choices",
    "from_coefficients",
    "load",
    "long_to_wide",
    "recalibrate",
    "sample_alternatives",
    "save",
    "simulate_choices",
    "wide_to_long",
]

# Pickles then name the public path, so that the classes are free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
