"""Faults in the data, and how they are worded."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from sklearn_choice._data.labels import in_order
from sklearn_choice._typing import BoolArray, IntArray
from sklearn_choice._words import counted, first_few

DROP_ADVICE = (
    "Correct the data, or set on_invalid='drop_case' to leave out these cases (as Stata does) "
    "or on_invalid='drop_row' to leave out only the rows (as R does)."
)
ABSENT_ADVICE = "If that alternative was not on offer, mark it with availability=."
NO_ID_ADVICE = (
    "Fill in the ids or remove the rows; on_invalid='drop_row' or 'drop_case' does the latter."
)
NO_CHOSEN_ADVICE = (
    "The usual cause is splitting by row (cv=5, KFold, train_test_split), which cuts cases "
    "apart: use CaseKFold or case_train_test_split from sklearn_choice.model_selection. If you "
    "do, the tool takes single rows whatever its cv: for halving searches and bagging, convert "
    "the data with long_to_wide, and for learning_curve use model_selection.case_learning_curve. "
    "If some visits end without a choice, give them a row with add_outside_option. "
    "describe_choices lists every invalid case."
)
SHUFFLED_ADVICE = (
    "If scikit-learn's permutation_importance shuffled single rows, use "
    "sklearn_choice.inspection.permutation_importance, which keeps cases whole. "
    "permutation_test_score needs long data, with the case ids as groups=."
)
SELECTOR_ADVICE = (
    "Feature selectors may hand on an array, and drop any column, ids too: search over features= "
    "with GridSearchCV instead, or use the lasso (l1_ratio=1)."
)
ARRAY_ADVICE = (
    f"X is an array, so its columns have no names. {SELECTOR_ADVICE} Bagging hands on an array "
    "too: give it wide data (see long_to_wide) and make_pipeline(FunctionTransformer("
    "pd.DataFrame, kw_args={'columns': X.columns}), model). For AdaBoost, use "
    "BoostedChoiceClassifier."
)
CONSTANT_ADVICE = "It must have one value per case."
TYPO_ADVICE = (
    "In all other cases it has one value, so it seems to describe the case, and these look like "
    "typos or a bad merge: correct them. If it does describe the alternatives, say so by listing "
    "the columns that describe the case in case_specific=[...], which may be []."
)
NO_CASES = (
    "{owner} needs to know which rows form a case. Name the column or index level of X that "
    "holds the case id:\n\n    {owner}({keys})\n\n"
    "Or pass one id per row as groups= to fit and to every later call. Without metadata "
    "routing, cross_val_score(..., groups=ids) hands the ids to the splitter alone, and stock "
    "scorers and cross_val_predict never pass them on, so prefer case=. For data with one row "
    f"per case, use LogitClassifier. {SELECTOR_ADVICE}"
)


@dataclass(frozen=True)
class Problem:
    """One kind of fault, and where it is."""

    #: Completes "3 cases have ...".
    reason: str
    #: The numbers of the cases; for rows that belong to no case, of the rows.
    numbers: IntArray
    #: The cells that ``on_invalid="drop_row"`` drops; None if no option drops them.
    cells: BoolArray | None = None
    advice: str = DROP_ADVICE
    unit: str = "case"

    def error(self, ids: pd.Index) -> ValueError:
        """Word the fault, with the first few ids."""
        count = len(self.numbers)
        shown = self.numbers[:6] if self.unit == "row" else ids[self.numbers[:6]]
        return ValueError(
            f"{counted(count, self.unit)} {'has' if count == 1 else 'have'} {self.reason} "
            f"({'position' if self.unit == 'row' else 'id'}{'' if count == 1 else 's'} "
            f"{first_few(shown.tolist())}). {self.advice}"
        )


def misspelt_advice(labels: list[Any], alternatives: list[Any], classes: Any) -> str:
    """Explain what to do about chosen labels that have no column and are not declared."""
    source = "The attributes' columns are for" if classes is None else "classes= lists"
    advice = f"{source} {first_few(alternatives, 10)}."
    if looks_encoded(labels):
        advice += f" {encoded_advice(alternatives)}"
    advice += " If y misspells a label or holds a code for no answer, correct or drop the cases."
    if isinstance(labels[0], str) != isinstance(alternatives[0], str):
        return advice
    return (
        f"{advice} If it is an alternative without attributes, such as opting out, declare it: "
        f"classes=[{first_few(in_order([*alternatives, *labels]), 20)}]."
    )


def looks_encoded(labels: list[Any]) -> bool:
    """Tell whether labels may be the numbers 0, 1, ... that a tool put in the place of others."""
    return all(type(label) is int and label >= 0 for label in labels)


def encoded_advice(labels: list[Any] | None) -> str:
    """Explain how to fit under a tool that replaces the labels by their ranks."""
    listed = "..." if labels is None else first_few(labels, 20)
    return (
        "cross_val_predict, voting and stacking replace y's labels by 0, 1, ...; for them, list "
        f"all the labels in sorted order, classes=[{listed}], and use folds that hold each of them."
    )
