"""A model, in any wrapper, on some data."""

from sklearn_choice._evaluate.model_on_data import ModelOnData

__all__ = ["ModelOnData"]
