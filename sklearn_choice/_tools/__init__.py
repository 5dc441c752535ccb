"""Reshaping and describing choice data before a fit."""

from sklearn_choice._tools.describe import ChoiceDescription, describe_choices
from sklearn_choice._tools.outside import add_outside_option
from sklearn_choice._tools.reshape import wide_to_long
from sklearn_choice._tools.sampling import sample_alternatives
from sklearn_choice._tools.widen import long_to_wide

__all__ = [
    "ChoiceDescription",
    "add_outside_option",
    "describe_choices",
    "long_to_wide",
    "sample_alternatives",
    "wide_to_long",
]
