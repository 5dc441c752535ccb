"""Splits that keep the rows of a case together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, KFold, train_test_split
from sklearn.utils import _safe_indexing, check_consistent_length, indexable

from sklearn_choice._data.keys import Key
from sklearn_choice._data.problems import Problem
from sklearn_choice._data.table import Table, as_series, key_parts
from sklearn_choice._typing import Data, IntArray
from sklearn_choice._words import counted


class CaseKFold(BaseCrossValidator):
    """K-fold cross-validation that never cuts a case.

    The folds hold equal numbers of cases, or of groups. They depend on the ids alone,
    not on the order of the rows.

    Parameters
    ----------
    n_splits : int, default=5
    case : str or list of str, optional
        The column or index level of X whose rows stay together: the case id, or a
        coarser one such as the person. If ``groups`` is passed to `split` as well, the
        folds follow the groups, which must not cut a case.
    shuffle : bool, default=False
        Deal the cases at random instead of in the order of their sorted ids.
    random_state : int or RandomState, optional

    Examples
    --------
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> from sklearn_choice.model_selection import CaseKFold
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> [len(test) for _, test in CaseKFold(3, case="traveller").split(X)]
    [280, 280, 280]
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        n_splits: int = 5,
        *,
        case: Any = None,
        shuffle: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_splits = n_splits
        self.case = case
        self.shuffle = shuffle
        self.random_state = random_state
        self._folds()

    def split(
        self, X: Data, y: Data = None, groups: Data = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Generate the rows of each training and test set.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
        y : ignored
        groups : array-like of shape (n_rows,), optional
            The ids to split by; required without `case`.

        Yields
        ------
        train, test : ndarray
            Row positions.
        """
        unit, n_units = _units(X, self.case, groups, "CaseKFold")
        if n_units < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} is more than the {counted(n_units, 'id')} to split by."
            )
        for _, test in self._folds().split(np.empty((n_units, 0))):
            yield _rows(unit, n_units, test)

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Data = None) -> int:
        """Return the number of folds."""
        return self.n_splits

    def _folds(self) -> KFold:
        return KFold(self.n_splits, shuffle=self.shuffle, random_state=self.random_state)


def case_train_test_split(
    *arrays: Data,
    case: Any = None,
    groups: Data = None,
    test_size: float | None = None,
    train_size: float | None = None,
    shuffle: bool = True,
    random_state: Any = None,
) -> list[Data]:
    """Split into a training and a test set without cutting a case.

    Parameters
    ----------
    *arrays
        X, then anything else with one value per row, such as y.
    case : str or list of str, optional
        The column or index level of X whose rows stay together.
    groups : array-like of shape (n_rows,), optional
        The ids to split by; with `case` as well, they must not cut a case.
    test_size, train_size : float or int, optional
        Shares or numbers of cases (or groups); by default a quarter is for testing.
    shuffle : bool, default=True
    random_state : int or RandomState, optional

    Returns
    -------
    list
        The training and the test part of each array, as from `train_test_split`. The
        rows keep their order, and any without an id are for training.

    Examples
    --------
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> from sklearn_choice.model_selection import case_train_test_split
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> X_train, X_test = case_train_test_split(X, case="traveller", test_size=10)
    >>> len(X_test)
    40
    """
    if not arrays:
        raise ValueError("case_train_test_split needs at least X.")
    arrays = indexable(*arrays)
    unit, n_units = _units(arrays[0], case, groups, "case_train_test_split")
    train, test = train_test_split(
        np.arange(n_units),
        test_size=test_size,
        train_size=train_size,
        shuffle=shuffle,
        random_state=random_state,
    )
    # The unit -1 holds the rows without an id.
    rows = [_rows(unit, n_units, part)[1] for part in (np.append(train, -1), test)]
    return [_safe_indexing(array, part) for array in arrays for part in rows]


def key_of(groups: Data) -> Key | None:
    """Group rows by ids that are given as values; several columns make a compound key."""
    if groups is None:
        return None
    return Key([as_series(part, "groups") for part in key_parts(groups)])


def _units(X: Data, case: Any, groups: Data, owner: str) -> tuple[IntArray, int]:
    """Number each row by the rank of the id to split by; -1 if it has none."""
    if case is None and groups is None:
        raise ValueError(
            f"{owner} needs to know which rows form a case. Name their column, as in "
            f"{owner}(..., case='case_id'), or pass one id per row as groups=."
        )
    cases = None if case is None else Key(Table(X).key(case, "case"))
    units = cases if groups is None else key_of(groups)
    assert units is not None
    check_consistent_length(X, units.codes)
    if groups is not None and units.missing is not None:
        rows, advice = np.flatnonzero(units.missing), "Every row needs one to be split by."
        raise Problem("a missing id in groups", rows, advice=advice, unit="row").error(units.ids)
    if cases is not None and units is not cases:
        cut = cases.having(units.codes[cases.first_rows][cases.codes] != units.codes)
        if cut.any():
            advice = (
                f"Splitting by groups would cut them. Give all rows of one {case!r} the same group."
            )
            raise Problem("rows in several groups", np.flatnonzero(cut), advice=advice).error(
                cases.ids
            )
    return np.append(units.ranks, -1)[units.codes], len(units)


def _rows(unit: IntArray, n_units: int, selected: IntArray) -> tuple[IntArray, IntArray]:
    """Return the other rows, among them any without an id, and those of the selected units."""
    is_selected = np.zeros(n_units + 1, dtype=bool)
    is_selected[selected] = True
    rows = is_selected[unit]
    return np.flatnonzero(~rows), np.flatnonzero(rows)
