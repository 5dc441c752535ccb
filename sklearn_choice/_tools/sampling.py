"""Smaller choice sets that give the same coefficients."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, check_scalar

from sklearn_choice._data.keys import Key
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_numbers
from sklearn_choice._tools.frames import frame_of, read_cases
from sklearn_choice._typing import BoolArray, Data, FloatArray, Name

_OFFSET = "offset"


def sample_alternatives(
    X: Data,
    y: Data,
    *,
    case: Any,
    n: int,
    probability: Data = None,
    availability: Name = None,
    offset: Name = None,
    random_state: Any = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """Keep each case's chosen row and a random sample of its other rows.

    A conditional logit with ``offset="offset"`` estimates from the sample what it would
    from the full sets (McFadden, 1978). The nested and the mixed logit do not.

    Parameters
    ----------
    X : DataFrame or array
        Long data.
    y : array-like of shape (n_rows,)
        Marks the chosen rows.
    case : str or list of str
        The column or index level that holds the case id.
    n : int
        The number of other rows, drawn without replacement. A case with fewer keeps all.
    probability : str or array-like of shape (n_rows,), optional
        A column, or values, to which each draw is proportional within the case, such as an
        item's popularity. They must be positive. By default all are equal.
    availability : str, optional
        The column that marks the rows which can be drawn.
    offset : str, optional
        A column of offsets that X already has, to which the correction is added.
    random_state : int or RandomState, optional

    Returns
    -------
    X_sample : DataFrame
        The kept rows, in their order and with their index. The new column ``"offset"``
        holds the correction. To predict for full sets, give them an offset of 0.
    y_sample : Series

    Notes
    -----
    Each row waits for an exponential time whose rate is its `probability` ``w``, and the
    first `n` are drawn. Given the time ``t`` of the first row that is left out, the
    probability of the kept set, had its row j been the chosen one, is proportional to
    ``1 / (1 - exp(-w_j * t))``. The logarithm of that is the correction. It is exact for
    any `n`, and tends to the familiar ``-log(w_j)`` where few rows of many are drawn.

    Examples
    --------
    >>> from sklearn_choice import sample_alternatives
    >>> from sklearn_choice.datasets import make_choices
    >>> X, y = make_choices(100, 50, random_state=0)
    >>> X_sample, y_sample = sample_alternatives(X, y, case="case", n=4, random_state=0)
    >>> X_sample.shape
    (500, 5)
    """
    check_scalar(n, "n", Integral, min_val=1)
    table = Table(X)
    if offset is None and _OFFSET in table:
        raise ValueError(
            f"X already has a column {_OFFSET!r}. Pass offset={_OFFSET!r} to add the correction "
            "to it, or rename it."
        )
    marks = table.beside(y, "y")
    data = read_cases(table, y, case=case, availability=availability, offset=offset)
    cases, chosen, offered = data.cases, data.is_chosen[:, 0], data.offered[:, 0]
    rates = _rates(table, cases, probability, offered)

    rng = check_random_state(random_state)
    times = np.where(offered & ~chosen, rng.standard_exponential(table.n_rows) / rates, np.inf)
    limits = _smallest(cases, times, n)[cases.codes]
    kept = np.flatnonzero(chosen | (times < limits))
    # With equal rates the correction is the same throughout a case, so it cancels.
    correction = 0.0 if probability is None else -np.log(-np.expm1(-rates[kept] * limits[kept]))

    sample = frame_of(table).take(kept)
    if data.offset is not None:
        correction += data.offset[kept, 0]
    sample[_OFFSET if offset is None else offset] = correction
    return sample, pd.Series(marks.array[kept], sample.index, name=marks.name)


def _rates(table: Table, cases: Key, probability: Data, offered: BoolArray) -> FloatArray:
    if probability is None:
        return np.ones(table.n_rows)
    if pd.api.types.is_list_like(probability):
        column = table.beside(probability, "probability")
    else:
        column = table.column(probability, "probability")
    rates = np.where(offered, read_numbers(column, "probability"), 1.0)
    faulty = cases.having(~(np.isfinite(rates) & (rates > 0)))
    advice = "Every alternative that can be chosen needs a chance to be drawn."
    cases.refuse(faulty, "a probability that is not positive", advice)
    return rates


def _smallest(cases: Key, values: FloatArray, place: int) -> FloatArray:
    """Find each case's value at a place in ascending order; inf if it has too few rows."""
    by_case = values[cases.rows_by_id()]
    starts, found = cases.sizes.cumsum() - cases.sizes, np.full(len(cases), np.inf)
    for size in np.unique(cases.sizes[cases.sizes > place]):
        alike = cases.sizes == size
        found[alike] = np.partition(by_case[starts[alike, None] + np.arange(size)], place)[:, place]
    return found
