"""Faults in the data: how they are worded, and what `on_invalid` does about them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sklearn_choice._typing import BoolArray, IntArray
from sklearn_choice._words import counted, first_few

DROP_ADVICE = (
    "Correct the data, or set on_invalid='drop_case' to leave out these cases (as Stata does) "
    "or on_invalid='drop_row' to leave out only the rows (as R does)."
)
NO_CHOSEN_ADVICE = (
    "The usual cause is splitting by row (cv=5, KFold, train_test_split), which cuts cases "
    "apart: use CaseKFold or case_train_test_split from sklearn_choice.model_selection. If some "
    "visits end without a choice, give them a row with add_outside_option. describe_choices "
    "lists every invalid case."
)
SEVERAL_CHOSEN_ADVICE = (
    "y must mark exactly one row per case. If the ids restart for each person, use a compound "
    "key such as case=['person', 'trip']. For groups with several positives, use "
    "FixedEffectsLogit. For ranks or labels, pass y = (rank == 1) or y = (label == alternative)."
)
CONSTANT_ADVICE = "It must have one value per case."
NO_CASES = (
    "{owner} needs to know which rows form a case. Name the column or index level of X that "
    "holds the case id:\n\n    {owner}({keys})\n\n"
    "Or pass one id per row as groups= to fit and to every later call. Without metadata "
    "routing, cross_val_score(..., groups=ids) hands the ids to the splitter alone, and stock "
    "scorers and cross_val_predict never pass them on, so prefer case=. For data with one row "
    "per case, use LogitClassifier."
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


@dataclass
class Dropped:
    """What `on_invalid` left out."""

    #: The number of cases, or rows, by ``(unit, reason)``; each counts under its first reason.
    counts: dict[tuple[str, str], int] = field(default_factory=dict)
    #: The cells that get no prediction; None if there are none.
    cells: BoolArray | None = None

    def count(self, unit: str, reason: str, marked: BoolArray) -> None:
        if marked.any():
            self.counts[unit, reason] = int(np.count_nonzero(marked))


def missing_reason(where: object) -> str:
    """Word the fault of missing values in a column."""
    return f"missing (NaN) or infinite values in {where!r}"
