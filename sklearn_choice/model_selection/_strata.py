"""Each case's chosen alternative, for the splitters that stratify."""

import numpy as np
import pandas as pd

from sklearn_choice._data.keys import Key
from sklearn_choice._data.labels import tally
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_flags
from sklearn_choice._typing import BoolArray, Data, IntArray, Name
from sklearn_choice._words import first_few
from sklearn_choice.model_selection._units import Units, key_beside

# The labels of alternatives recur: on average, each is chosen at least this often.
_CASES_PER_LABEL = 10


def chosen_alternatives(
    cases: Units, X: Data, y: Data, alternative: Name, alternatives: Data
) -> IntArray:
    """Number each case by its chosen alternative. An invalid case joins the commonest."""
    if y is None:
        raise ValueError("Stratifying needs y, the choices.")
    if np.ndim(y) == 2 and np.shape(y)[1] > 1:
        raise ValueError(
            "y has a column per alternative, so it names no single choice to stratify on. Use a "
            "splitter that does not stratify, such as KFold."
        )
    if cases.key.sizes.max() == 1:
        labels, chosen = key_beside(X, y, "y"), cases.of_row >= 0
    else:
        table = Table(X)
        chosen = _chosen_rows(cases, table.beside(y, "y"))
        if alternative is not None:
            labels = Key(table.key(alternative, "alternative"))
        elif alternatives is not None:
            labels = key_beside(X, alternatives, "alternatives")
        else:
            labels = _only_labels(cases, table)
    chosen &= labels.codes >= 0
    found = labels.ranks[labels.codes[chosen]]
    strata = np.full(len(cases), np.bincount(found).argmax())
    strata[cases.of_row[chosen]] = found
    return strata


def _chosen_rows(cases: Units, y: pd.Series) -> BoolArray:
    """Mark the chosen row, or the one ranked first, of each case that has just one."""
    advice = (
        "If case= names persons, who make several choices, use "
        "ByCase(StratifiedGroupKFold(), case='case_id', group='person')."
    )
    if pd.api.types.is_numeric_dtype(y):
        marked = y.to_numpy(float, na_value=np.nan) == 1
    else:
        marked = read_flags(y, "To stratify cases of several rows, y", advice).yes
    n_marked = tally(cases.of_row[marked], len(cases))
    if np.mean(n_marked == 1) <= 0.5:
        raise ValueError(
            "Most cases have no single chosen row, so there is nothing to stratify on. For "
            f"counts, use a splitter that does not stratify, such as KFold. {advice}"
        )
    return marked & cases.marking(np.flatnonzero(n_marked == 1))


def _only_labels(cases: Units, table: Table) -> Key:
    """Find the column that tells the rows of every case apart with a few recurring values."""
    names = [] if table.frame is None else [*table.levels, *table.header.names]
    most = max(cases.key.sizes.max(), len(cases) // _CASES_PER_LABEL)
    rows = cases.of_row >= 0
    found: dict[Name, Key] = {}
    for name in dict.fromkeys(names):
        labels = Key([table.column(name)])
        codes = labels.codes[rows]
        if len(labels) <= most and codes.min() >= 0:
            cells = pd.Index(cases.of_row[rows] * len(labels) + codes)
            # A label and its code number the rows alike, so either will do.
            if cells.is_unique and not any(
                np.array_equal(labels.codes, k.codes) for k in found.values()
            ):
                found[name] = labels
    if len(found) == 1:
        return found.popitem()[1]
    cause = f"any of {first_few(found)} could hold" if found else "no column of X seems to hold"
    raise ValueError(
        f"A stratifying splitter balances the chosen alternative, but {cause} the alternatives' "
        f"labels. Name their column, as in ByCase(..., alternative={next(iter(found), 'mode')!r}). "
        "If alternatives have no labels, use a splitter that does not stratify, such as KFold."
    )
