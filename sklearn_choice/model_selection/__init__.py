"""Splitting and leaving out whole cases."""

from sklearn_choice.model_selection._by_case import ByCase
from sklearn_choice.model_selection._learning_curve import case_learning_curve
from sklearn_choice.model_selection._leave_one_out import leave_one_out_proba, leave_one_out_score
from sklearn_choice.model_selection._split import CaseKFold, case_train_test_split

__all__ = [
    "ByCase",
    "CaseKFold",
    "case_learning_curve",
    "case_train_test_split",
    "leave_one_out_proba",
    "leave_one_out_score",
]
