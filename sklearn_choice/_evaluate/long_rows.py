"""The refusal of long data whose rows would be scored as cases of their own."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from sklearn_choice._data.containers import as_series, take_rows
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import holds_numbers, values_of
from sklearn_choice._typing import BoolArray, Data, IntArray, Name

# Rows count as long data if independent rows would fall into such cases less often than this.
_CHANCE = 1e-3
# The first chosen rows rule out most keys; pairs are tried among the first few columns left.
_FIRST_ROWS, _KEY_PARTS = 200, 8
# Folds by row cut the cases at their edges, which leaves those without a chosen row.
_WHOLE_SHARE = 0.9


def refuse_long_rows(X: Data, y: Data, model: Any, *, runs: bool = True) -> None:
    """Refuse rows that fall into groups with one chosen row each, which makes them long data.

    The groups are those of an id column, or with `runs` also equal runs of rows.
    """
    chosen, model_name = (
        as_series(y, "y").isin([model.classes_[1]]).to_numpy(bool),
        type(model).__name__,
    )
    for key, codes in _groupings(X, chosen):
        if (runs or key is not None) and _has_one_choice_each(codes, chosen):
            found = "run of rows" if key is None else f"value of {key!r}"
            raise ValueError(
                f"Each {found} has one chosen row, so this looks like long data, but nothing "
                f"tells a {model_name} which rows form a case. Name the case id, as in "
                f"make_choice_scorer(metric, case={'case_id' if key is None else key!r}), or pass "
                "groups=. Name any labels too, with alternative=, so that all models get one null. "
                "If each row is a case of its own, say so with case=None."
            )


def _groupings(X: Data, chosen: BoolArray) -> Iterator[tuple[Any, IntArray]]:
    """Yield the keys that may be case ids, and the groups into which each puts the rows."""
    n_rows, n_chosen = len(chosen), np.count_nonzero(chosen)
    if not 1 < n_chosen < n_rows:
        return
    if not sparse.issparse(X) and getattr(X, "shape", ())[:-1] == (n_rows,):
        table, first = Table(X), np.flatnonzero(chosen)[:_FIRST_ROWS]
        heads = dict(_id_codes(Table(take_rows(X, first))))
        repeating = [name for name, codes in heads.items() if codes.max() < len(first) - 1]
        for name in (name for name in heads if name not in repeating):
            yield name, pd.factorize(table.column(name), use_na_sentinel=False)[0]
        for pair in map(list, combinations(repeating[:_KEY_PARTS], 2)):
            if len(set(zip(heads[pair[0]], heads[pair[1]], strict=True))) == len(first):
                yield pair, pd.MultiIndex.from_arrays(table.key(pair, "case")).factorize()[0]
    if n_rows % n_chosen == 0:
        yield None, np.arange(n_rows) // (n_rows // n_chosen)


def _id_codes(table: Table) -> Iterator[tuple[Name, IntArray]]:
    """Number the values of each column and index level that holds no fractions."""
    for name in dict.fromkeys([*table.levels, *table.header.names]):
        column = table.column(name)
        has_fractions = holds_numbers(column) and (np.modf(values_of(column))[0] > 0).any()
        if pd.api.types.is_hashable(column.iloc[0]) and not has_fractions:
            yield name, pd.factorize(column)[0]


def _has_one_choice_each(codes: IntArray, chosen: BoolArray) -> bool:
    sizes, counts = np.bincount(codes), np.bincount(codes, chosen)
    whole = sizes[counts == 1]
    if counts.max() > 1 or whole.sum() < _WHOLE_SHARE * len(chosen):
        return False
    # The share of the ways to choose as many rows that give each of these groups one.
    n_rows, n_chosen = len(chosen), len(whole)
    log_ways = -np.log(n_rows + 1) - special.betaln(n_rows - n_chosen + 1, n_chosen + 1)
    return bool(np.log(whole).sum() - log_ways < np.log(_CHANCE))
