"""The units that a split keeps whole: cases, or groups of cases such as persons."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.utils import check_consistent_length

from sklearn_choice._data.blanks import empty_among
from sklearn_choice._data.containers import as_series, key_parts
from sklearn_choice._data.keys import Key
from sklearn_choice._data.problems import Problem
from sklearn_choice._data.table import Table, require_same_order
from sklearn_choice._typing import BoolArray, Data, IntArray, Name

#: The positions in a training set and in its test set.
Split = tuple[IntArray, IntArray]


@dataclass(frozen=True)
class Units:
    """The rows of X by id. Ids are numbered in sorted order, whatever the order of the rows."""

    key: Key
    #: The rows that hold nothing at all, as spreadsheets save them.
    empty: BoolArray

    @classmethod
    def read(cls, X: Data, y: Data, case: Name, groups: Data, owner: str) -> "Units":
        """Read the ids in `groups`, which must not cut a case, or else those in `case`."""
        if case is None and groups is None:
            raise ValueError(
                f"{owner} needs to know which rows form a case. Name their column, as in "
                f"{owner}(..., case='case_id'), or pass one id per row as groups=. In wide data "
                "without ids, X.rename_axis('case_id') lets the index serve."
            )
        # The estimator cannot see this: it gets a fold, whose indexes hold different labels.
        require_same_order(X, y, "y")
        require_same_order(groups, y, "y", first_name="groups")
        if groups is None:
            cases = Key(Table(X).key(case, "case"))
            return cls(cases, _empty_rows(X, cases))
        key = key_beside(X, groups, "groups")
        units = cls(key, _empty_rows(X, key))
        lacking = np.flatnonzero((key.codes < 0) & ~units.empty)
        if len(lacking):
            advice = "Every row needs one to be split by."
            problem = Problem("a missing id in groups", lacking, advice=advice, unit="row")
            raise problem.error(key.ids)
        if case is not None:
            cls.read(X, None, case, None, owner).ranks_of(key, "groups")
        return units

    def __len__(self) -> int:
        return len(self.key)

    @cached_property
    def of_row(self) -> IntArray:
        """The number of each row's unit; -1 if it has no id."""
        return np.append(self.key.ranks, -1)[self.key.codes]

    def ranks_of(self, values: Key, what: str) -> IntArray:
        """Rank the units by a value that all rows of each one share."""
        key = self.key
        own = values.codes[key.first_rows]
        advice = "A case is never cut, so give all its rows one value."
        key.refuse(key.having(values.codes < 0), f"a missing value in {what}", advice)
        key.refuse(key.having(values.codes != own[key.codes]), f"rows in several {what}", advice)
        return values.ranks[own][np.argsort(key.ranks)]

    def among(self, rows: IntArray) -> IntArray:
        """List the units that some rows belong to, in order."""
        return np.setdiff1d(self.of_row[rows], [-1])

    def marking(self, units: IntArray) -> BoolArray:
        """Mark the rows of some units."""
        selected = np.zeros(len(self) + 1, dtype=bool)
        selected[units] = True
        return selected[self.of_row]

    def row_splits(self, splits: Iterable[Split]) -> Iterator[Split]:
        """Turn splits of the units into splits of the rows.

        A row without an id is for training, where the estimator reports or drops it. Empty
        rows join the first test set, since `cross_val_predict` needs every row in one.
        """
        without_id = (self.of_row < 0) & ~self.empty
        for number, (train, test) in enumerate(splits):
            tested = self.marking(test) | (self.empty & (number == 0))
            yield np.flatnonzero(self.marking(train) | without_id), np.flatnonzero(tested)


def key_beside(X: Data, values: Data, what: str) -> Key:
    """Group rows by ids that come beside X, which may be of any kind."""
    require_same_order(X, values, what)
    key = Key([as_series(part, what) for part in key_parts(values)])
    check_consistent_length(X, key.codes)
    return key


def _empty_rows(X: Data, key: Key) -> BoolArray:
    return np.zeros(key.n_rows, bool) if key.missing is None else empty_among(Table(X), key.missing)
