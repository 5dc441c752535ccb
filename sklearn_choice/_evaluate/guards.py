"""Refusals of pipelines that change the model, and of long data that would be scored by row."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold
from sklearn.preprocessing import TargetEncoder

from sklearn_choice._data.containers import as_series, take_rows
from sklearn_choice._data.outside import NONE
from sklearn_choice._data.table import Table
from sklearn_choice._design.design import Design
from sklearn_choice._design.editing import holds_numbers, values_of
from sklearn_choice._evaluate.lineage import Lineage
from sklearn_choice._typing import BoolArray, Data, IntArray, Name
from sklearn_choice._words import first_few

# Rows count as long data if independent rows would fall into such cases less often than this.
_CHANCE = 1e-3
# The first chosen rows rule out most keys; pairs are tried among the first few columns left.
_FIRST_ROWS, _KEY_PARTS = 200, 8
# Folds by row cut the cases at their edges, which leaves those without a chosen row.
_WHOLE_SHARE = 0.9


def shared_units(design: Design) -> tuple[dict[Name, str], dict[Name, list[Name]]]:
    """Return the role of each column that must keep its units, and each attribute's columns."""
    layout = design.layout
    roles = {
        column: role
        for role in ("weight", "offset")
        for column in layout.columns_of_role(role).values()
    }
    stems = [name for name in layout.features if name in layout.attributes]
    return roles, {stem: list(dict.fromkeys(layout.attributes[stem].values())) for stem in stems}


def refuse_scaled(design: Design, lineage: Mapping[Name, Lineage]) -> None:
    """Refuse a scaled offset or weight, and a wide attribute whose columns lost their one unit."""
    roles, attributes = shared_units(design)
    others = (
        "Scale only the other columns, with make_column_transformer((StandardScaler(), "
        "other_columns), remainder='passthrough', verbose_feature_names_out=False), or drop the "
        "scaler: only a penalty needs one, and standardize=True does that safely."
    )
    for column, role in roles.items():
        if column in lineage and (scalings := lineage[column].scalings):
            raise ValueError(
                f"The pipeline's {scalings[0].scaler.__name__} scales the {role} {column!r}, "
                f"which must keep its units. {others}"
            )
    terms = design.terms
    for stem, columns in attributes.items():
        first, *rest = found = [lineage[name].scalings for name in columns if name in lineage]
        # A shift cancels if every alternative gets it, or if constants take it up.
        may_shift = terms.n_constants or len(columns) == len(terms.alternatives or ())
        is_linear = all(np.isfinite(s.slope) and (may_shift or not s.shift) for s in first)
        if not (is_linear and all(scalings == first for scalings in rest)):
            scaler = next(filter(None, found))[0].scaler.__name__
            raise ValueError(
                f"The pipeline's {scaler} scales the columns of the attribute {stem!r} one by one "
                f"({first_few(columns)}), or case by case. They no longer share their units, so "
                f"one coefficient for all is another model. {others}"
            )


def refuse_lost_outside_option(design: Design, lineage: Mapping[Name, Lineage]) -> None:
    """Refuse steps that drop the only constant of the outside option."""
    needs_one = design.spec.fit_intercept and not design.terms.n_constants
    if needs_one and not any(NONE in column.sources for column in lineage.values()):
        raise ValueError(
            f"The pipeline drops the column {NONE!r}, which gives the outside option its constant. "
            "Without it the other coefficients are far off. Keep it, with remainder='passthrough'; "
            "to fit without the constant, set fit_intercept=False."
        )


def refuse_target_leak(parts: Iterable[Any], case: Any) -> None:
    """Refuse, on long data, an encoder that learns a row's code from the rest of its case."""
    by_row = Integral | KFold | StratifiedKFold | LeaveOneOut | None
    encoders = [part for part in parts if isinstance(part, TargetEncoder)]
    if any(isinstance(encoder.cv, by_row) for encoder in encoders):
        case = "case_id" if case is None else case
        raise ValueError(
            "The pipeline's TargetEncoder splits by row. On long data a row's code then depends "
            "on whether the other rows of its case were chosen, so even pure noise seems to "
            f"predict. Keep the case id in the index, X.set_index({case!r}), and use "
            f"TargetEncoder(cv=CaseKFold(case={case!r})) with set_output(transform='pandas')."
        )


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
                "groups=. If each row is a case of its own, say so with case=None."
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
