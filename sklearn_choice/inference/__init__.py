"""Tests of hypotheses, and models side by side."""

from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice.inference._bootstrap import bootstrap
from sklearn_choice.inference._compare import ModelComparison, compare_models
from sklearn_choice.inference._delta_method import delta_method
from sklearn_choice.inference._hausman import hausman_mcfadden_test
from sklearn_choice.inference._likelihood_ratio import likelihood_ratio_test
from sklearn_choice.inference._profile import profile_intervals
from sklearn_choice.inference._wald import wald_test

__all__ = [
    "ChiSquaredTest",
    "ModelComparison",
    "bootstrap",
    "compare_models",
    "delta_method",
    "hausman_mcfadden_test",
    "likelihood_ratio_test",
    "profile_intervals",
    "wald_test",
]
