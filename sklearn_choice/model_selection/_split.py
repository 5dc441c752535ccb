"""Splits that keep the rows of a case together."""

from typing import Any

import numpy as np
from sklearn.model_selection import KFold, train_test_split
from sklearn.utils import indexable

from sklearn_choice._data.containers import take_rows
from sklearn_choice._data.table import require_same_order
from sklearn_choice._typing import Data
from sklearn_choice._words import counted
from sklearn_choice.model_selection._by_case import ByCase
from sklearn_choice.model_selection._units import Units


class CaseKFold(ByCase):
    """K-fold cross-validation that never cuts a case.

    This is ``ByCase(KFold(...), case=case)``. The folds hold equal numbers of cases, or of
    groups. They depend on the ids alone, not on the order of the rows.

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

    __module__ = "sklearn_choice.model_selection"  # so that pickles name the public path
    group = order = alternative = None
    # Plain attributes, where ByCase has properties.
    shuffle: bool = False
    random_state: Any = None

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
        KFold(n_splits, shuffle=shuffle, random_state=random_state)  # checks the parameters

    @property
    def cv(self) -> KFold:
        """The splitter that deals the cases."""
        # Stacking sets random_state on any splitter, which KFold refuses without shuffle.
        seed = self.random_state if self.shuffle else None
        return KFold(self.n_splits, shuffle=self.shuffle, random_state=seed)

    def _read(self, X: Data, y: Data, groups: Data) -> tuple[Units, KFold, None]:
        units = Units.read(X, y, self.case, groups, "CaseKFold")
        if len(units) < self.n_splits:
            ids = counted(len(units), "id")
            raise ValueError(f"n_splits={self.n_splits} is more than the {ids} to split by.")
        return units, self.cv, None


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
    X, y = arrays[0], arrays[1] if len(arrays) > 1 else None
    for place, values in enumerate(arrays[2:], start=2):
        require_same_order(X, values, f"arrays[{place}]")
    units = Units.read(X, y, case, groups, "case_train_test_split")
    train, test = train_test_split(
        np.arange(len(units)),
        test_size=test_size,
        train_size=train_size,
        shuffle=shuffle,
        random_state=random_state,
    )
    # The unit -1 holds the rows without an id.
    rows = [np.flatnonzero(units.marking(part)) for part in (np.append(train, -1), test)]
    return [take_rows(array, part) for array in arrays for part in rows]
