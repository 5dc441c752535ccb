"""What each row of X stands for, and the parts of a column that hold a feature."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._typing import BoolArray, IntArray, Name


@dataclass(frozen=True)
class Place:
    """The part of a column that holds a feature for one alternative, or for all ("")."""

    column: Name
    alternative: Any
    rows: BoolArray

    def among(self, rows: IntArray | slice) -> "Place":
        """Return the same place in some rows of X."""
        return replace(self, rows=self.rows[rows])


class RowMap:
    """What each row of X stands for."""

    def __init__(self, data: ChoiceData) -> None:
        weights = np.zeros(data.grid)
        for sets in data.sets:
            sets.put(weights.ravel(), np.broadcast_to(sets.weights, sets.shape))
        self._data, self.cells_in_use = data, weights > 0
        #: The number of each row's case; -1 if it has no id.
        self.n_cases, self.case = len(data.cases), data.cases.codes
        #: The weight of each row's case; 0 for the rows that are not in use.
        self.weight = weights.max(axis=1)
        self.in_use = self.weight > 0
        self.labels = None if data.alternatives is None else data.alternatives.values

    def holding(self, label: Any) -> BoolArray:
        """Mark the rows that hold an alternative."""
        return self._data.rows_with(self._data.cells_of([label]))

    def offered(self, place: Place) -> Place:
        """Narrow a place to the rows that are in use and offer its alternative."""
        own = True if place.alternative == "" else self._data.cells_of([place.alternative])
        return replace(place, rows=place.rows & self._data.rows_with(self.cells_in_use & own))

    def per_case(self, values: Any, rows: BoolArray, default: Any = 0) -> Any:
        """Give each case its value in one of the marked rows, which `values` are of."""
        result = np.full(self.n_cases + 1, default, dtype=np.asarray(values).dtype)
        result[self.case[rows]] = values
        return result[:-1]

    def throughout_cases(self, codes: IntArray) -> IntArray:
        """Give all rows of a case, also unavailable ones, the code of those in use; else -1."""
        return np.append(self.per_case(codes[self.in_use], self.in_use, -1), -1)[self.case]

    def differ_within_cases(self, column: Any) -> bool:
        """Tell whether some case has several values in its rows that are in use."""
        used = self.in_use
        codes = pd.factorize(column[used])[0]
        return bool((self.per_case(codes, used)[self.case[used]] != codes).any())

    def ranks(self, rows: BoolArray) -> IntArray:
        """Number the marked rows that are in use 0, 1, ... within each case; the others -1."""
        used = rows & self.in_use
        case = pd.Series(np.where(used, self.case, -1))
        return np.where(used, case.groupby(case).cumcount(), -1)
