"""Any of scikit-learn's splitters, run on cases."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn import model_selection as splitters
from sklearn.utils.metadata_routing import get_routing_for_object

from sklearn_choice._data.keys import Key
from sklearn_choice._data.table import Table
from sklearn_choice._typing import Data, IntArray
from sklearn_choice._words import counted, first_few
from sklearn_choice.model_selection._strata import chosen_alternatives
from sklearn_choice.model_selection._units import Split, Units, key_beside

_STRATIFYING = (
    splitters.StratifiedKFold,
    splitters.StratifiedGroupKFold,
    splitters.StratifiedShuffleSplit,
    splitters.RepeatedStratifiedKFold,
)


class ByCase(splitters.BaseCrossValidator):
    """Run any splitter on cases instead of rows.

    The splitter sees one sample per case, in the order of the sorted ids, so its sizes count
    cases and its folds do not depend on the order of the rows.

    Parameters
    ----------
    cv : splitter or int
        Such as ``StratifiedKFold(5)``; a number stands for `KFold`. A `PredefinedSplit`
        takes a fold for each row of X, or for each case in sorted order.
    case : str, list of str or None
        The column or index level of X that holds the case id. With None, the ids come as
        ``groups``.
    group : str or list of str, optional
        The column that holds the groups of a splitter such as `GroupKFold`. Without it
        they come as ``groups``.
    order : str or list of str, optional
        The column that puts the cases in order, for `TimeSeriesSplit`. Ties go by id.
    alternative : str, optional
        The column of long data that labels the alternatives: a stratifying splitter
        balances the chosen one. By default it is the one column whose few values recur
        between cases but never within one. In wide data y is the label.

    Examples
    --------
    >>> from sklearn.model_selection import StratifiedKFold
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> from sklearn_choice.model_selection import ByCase
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> by_bus = (X["mode"] == "bus") & (y == 1)
    >>> cv = ByCase(StratifiedKFold(3), case="traveller")
    >>> [int(by_bus.iloc[test].sum()) for _, test in cv.split(X, y)]
    [10, 10, 10]
    """

    __module__ = "sklearn_choice.model_selection"  # so that pickles name the public path
    __metadata_request__split = {"groups": True, "alternatives": True}  # noqa: RUF012

    def __init__(
        self, cv: Any, *, case: Any, group: Any = None, order: Any = None, alternative: Any = None
    ) -> None:
        self.cv = cv
        self.case = case
        self.group = group
        self.order = order
        self.alternative = alternative

    # Stacking and halving searches use these two to make sure that the folds repeat.
    @property
    def shuffle(self) -> bool:
        """The splitter's own, if it has one."""
        return self.cv.shuffle

    @property
    def random_state(self) -> Any:
        """The splitter's own, if it has one."""
        return self.cv.random_state

    @random_state.setter
    def random_state(self, value: Any) -> None:
        self.cv.random_state = value

    def split(
        self, X: Data, y: Data = None, groups: Data = None, alternatives: Data = None
    ) -> Iterator[Split]:
        """Generate the rows of each training and test set.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
        y : array-like of shape (n_rows,), optional
            The choices, for a stratifying splitter.
        groups : array-like of shape (n_rows,), optional
            In place of `group`; or of `case`, where that is None.
        alternatives : array-like of shape (n_rows,), optional
            In place of `alternative`.

        Yields
        ------
        train, test : ndarray
            Row positions, in ascending order.
        """
        cases, cv, by_group = self._read(X, y, groups)
        sequence = self._sequence(X, cases)
        chosen = None
        if isinstance(cv, _STRATIFYING) or self.alternative is not None:
            chosen = chosen_alternatives(cases, X, y, self.alternative, alternatives)[sequence]
        by_group = None if by_group is None else by_group[sequence]
        splits = cv.split(np.zeros((len(cases), 1)), chosen, by_group)
        if isinstance(cv, splitters.PredefinedSplit):
            return cases.row_splits(splits)
        return cases.row_splits((sequence[train], sequence[test]) for train, test in splits)

    def get_n_splits(
        self, X: Data = None, y: Data = None, groups: Data = None, alternatives: Data = None
    ) -> int:
        """Return the number of splits. X is needed only where it depends on the data."""
        if X is None:
            return splitters.check_cv(self.cv).get_n_splits(None, None, groups)
        cases, cv, by_group = self._read(X, y, groups)
        return cv.get_n_splits(np.zeros((len(cases), 1)), None, by_group)

    def _read(self, X: Data, y: Data, groups: Data) -> tuple[Units, Any, IntArray | None]:
        """Return the cases, a splitter for them, and the group of each."""
        ids, groups = (groups, None) if self.case is None else (None, groups)
        cases, cv = Units.read(X, y, self.case, ids, "ByCase"), splitters.check_cv(self.cv)
        if isinstance(cv, splitters.PredefinedSplit):
            cv = splitters.PredefinedSplit(_fold_of_each(cases, cv.test_fold))
        if self.group is not None:
            return cases, cv, cases.ranks_of(Key(Table(X).key(self.group, "group")), "groups")
        if groups is not None:
            return cases, cv, cases.ranks_of(key_beside(X, groups, "groups"), "groups")
        if get_routing_for_object(cv).consumes("split", ["groups"]):
            raise ValueError(
                f"{type(cv).__name__} needs groups. Name their column, as in "
                f"ByCase(..., case={self.case!r}, group='person')."
            )
        return cases, cv, None

    def _sequence(self, X: Data, cases: Units) -> IntArray:
        """List the cases in the order in which the splitter sees them."""
        if self.order is not None:
            times = Key([_as_time(part, "order") for part in Table(X).key(self.order, "order")])
            return np.argsort(cases.ranks_of(times, f"values of {self.order!r}"), kind="stable")
        if isinstance(self.cv, splitters.TimeSeriesSplit):
            for level in range(cases.key.ids.nlevels):
                _as_time(cases.key.ids.get_level_values(level).to_series(), "case")
        return np.arange(len(cases))


def _as_time(column: pd.Series, role: str) -> pd.Series:
    """Refuse text, whose alphabetical order is not that of time, unless it is an ISO date."""
    values = column.dtype.categories if column.dtype == "category" else column
    is_text = pd.api.types.infer_dtype(values, skipna=True) == "string"
    if not is_text or getattr(column.dtype, "ordered", False):
        return column
    times = pd.to_datetime(column.astype(object), format="ISO8601", errors="coerce", utc=True)
    unread = column[times.isna().to_numpy()].dropna()
    if len(unread):
        raise ValueError(
            f"The cases would be put in order by {role}=, which is text, such as "
            f"{first_few(unread.unique(), 3)}. Set order= to a column of numbers, of dates "
            "(pandas.to_datetime) or of ordered categories."
        )
    return times


def _fold_of_each(cases: Units, folds: IntArray) -> IntArray:
    """Read predefined folds that are given by row or by case."""
    if len(folds) == cases.key.n_rows:
        return np.unique(folds)[cases.ranks_of(Key([pd.Series(folds)]), "folds")]
    if len(folds) != len(cases):
        raise ValueError(
            f"PredefinedSplit has {counted(len(folds), 'value')}, but X has "
            f"{counted(cases.key.n_rows, 'row')} and {counted(len(cases), 'case')}."
        )
    return folds
