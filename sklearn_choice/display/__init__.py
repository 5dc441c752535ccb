"""Plots of a model's fit, coefficients and predictions."""

from sklearn_choice.display._calibration import ActualVsPredictedDisplay, ErrorVsPredictedDisplay
from sklearn_choice.display._coefficients import CoefficientDisplay
from sklearn_choice.display._influence import InfluenceDisplay
from sklearn_choice.display._path import RegularizationPathDisplay
from sklearn_choice.display._roc import RocDisplay
from sklearn_choice.display._separation import SeparationDisplay
from sklearn_choice.display._shares import PredictedSharesDisplay
from sklearn_choice.display._success import PredictionSuccessDisplay
from sklearn_choice.display._tastes import TasteDisplay
from sklearn_choice.display._top_k import TopKDisplay

__all__ = [
    "ActualVsPredictedDisplay",
    "CoefficientDisplay",
    "ErrorVsPredictedDisplay",
    "InfluenceDisplay",
    "PredictedSharesDisplay",
    "PredictionSuccessDisplay",
    "RegularizationPathDisplay",
    "RocDisplay",
    "SeparationDisplay",
    "TasteDisplay",
    "TopKDisplay",
]
