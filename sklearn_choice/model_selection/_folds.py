"""The folds that `cv` means for a model of choices."""

from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from sklearn_choice._data.containers import as_series
from sklearn_choice._data.keys import Key
from sklearn_choice._data.labels import tally
from sklearn_choice._data.spec import Metadata, Spec
from sklearn_choice._data.table import require_same_order
from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._typing import Data, IntArray
from sklearn_choice.model_selection._by_case import ByCase
from sklearn_choice.model_selection._split import CaseKFold
from sklearn_choice.model_selection._units import Split, Units


def cases_of(estimator: Any, X: Data, y: Data, case: Any, groups: Data, owner: str) -> Units | None:
    """Find the cases in a column, or else in `groups`; None if each row is one."""
    require_same_order(X, y, "y")
    spec = estimator._spec() if isinstance(estimator, ChoiceModel) else Spec()
    ids = spec.case_ids(case, groups)
    return None if ids is None else Units.read(X, y, *ids, owner)


def folds_of(
    cv: Any, estimator: Any, X: Data, y: Data, cases: Units | None, case: Any, metadata: Metadata
) -> list[Split]:
    """Split the rows. A number of folds keeps groups, persons, clusters or cases together."""
    groups = metadata.groups
    if cv is None or isinstance(cv, Integral):
        keys = [getattr(estimator, "cluster", None), getattr(estimator, "panel", None)]
        key = next((key for key in keys if key is not None), None if cases is None else case)
        if key is not None and cases is not None and case is None:
            groups = None  # they are the case ids
        if key is not None or groups is not None:
            cv = CaseKFold(5 if cv is None else int(cv), case=key)
    # As in scikit-learn, a number of folds is stratified, if y holds a label for every row.
    has_labels = np.ndim(y) == 1 and not as_series(y, "y").hasnans
    cv = check_cv(cv, y, classifier=has_labels)
    labels = {"alternatives": metadata.alternatives} if isinstance(cv, ByCase) else {}
    splits = list(cv.split(X, y, groups, **labels))
    if cases is not None:
        for rows in chain.from_iterable(splits):
            _require_whole(cases.key, rows)
    return splits


def _require_whole(cases: Key, rows: IntArray) -> None:
    counts = tally(cases.codes[rows], len(cases))
    advice = "Wrap the splitter, as in cv=ByCase(KFold(5), case='case_id')."
    cases.refuse((counts > 0) & (counts != cases.sizes), "rows that cv puts apart", advice)
