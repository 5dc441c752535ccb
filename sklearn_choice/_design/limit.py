"""The refusal of more terms than a fit with a Hessian takes."""

import numpy as np

from sklearn_choice._data.layout import Layout, saved_row_numbers
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_feature
from sklearn_choice._design.design import Design
from sklearn_choice._design.terms import MAX_TERMS
from sklearn_choice._typing import Name

# Fewer rows are read in full quickly enough.
_SAMPLED_ROWS = 50_000
_PROBES = 200
_LABELS = "{!r} has {:,} labels. If it is an id, do not use it as the alternative"
_LEVELS = "{!r} has {:,} levels. If it is an id, leave it out with features="


def refuse_ids(spec: Spec, table: Table, metadata: Metadata, max_terms: float) -> None:
    """Refuse, from a sample of many rows, a column that is far beyond the limit."""
    if table.frame is None or table.n_rows < _SAMPLED_ROWS:
        return
    suspects = {spec.alternative: _LABELS} if spec.fit_intercept else {}
    if max_terms <= MAX_TERMS:
        keys = [getattr(key, "name", None) for key in (metadata.groups, metadata.alternatives)]
        roles = {*spec.case_roles, spec.alternative, *keys, *saved_row_numbers(table)}
        text = {name for name, dtype in table.frame.dtypes.items() if dtype.kind == "O"}
        names = table.header.names if spec.features is None else as_list(spec.features)
        suspects |= {name: _LEVELS for name in names if name in text and name not in roles}
    for name in filter(table.positions.__contains__, suspects):
        column = table.column(name)
        probes = column.iloc[:: table.n_rows // _PROBES]
        is_feature = suspects[name] == _LEVELS and probes.dtype != "category"
        if is_feature and isinstance(read_feature(probes, f"The column {name!r}"), np.ndarray):
            continue
        sample = column.iloc[:: table.n_rows // _SAMPLED_ROWS]
        if probes.nunique() > _PROBES / 2 and sample.nunique() > 2 * MAX_TERMS:
            n_levels = column.nunique()
            raise _error(f"at least {n_levels - 1:,}", suspects[name].format(name, n_levels))


def too_many_terms(
    layout: Layout, n_terms: int, widths: dict[Name, int], n_labels: int
) -> ValueError:
    """Blame the largest of what multiplies: the columns, one column's levels, or the labels."""
    widest = max(widths, key=widths.__getitem__, default=None)
    n_features, n_levels = len(layout.features), widths.get(widest, 0) + 1
    if n_labels >= max(n_features, n_levels):
        cause = _LABELS.format(layout.source_of_labels, n_labels)
    elif n_levels > n_features:
        cause = _LEVELS.format(widest, n_levels)
    else:
        cause = f"X has {n_features:,} feature columns. Choose among them with features="
    return _error(f"{'' if widths or n_labels else 'at least '}{n_terms:,}", cause)


def too_many_in_family(design: Design, n_terms: int) -> ValueError:
    """Blame what a family has added to the terms of utility."""
    n_scales, n_utility = len(design.scale_levels or ()), len(design.terms)
    if 2 * n_scales > n_terms - n_utility:
        cause = f"scale={design.spec.scale!r} has {n_scales:,} levels. It should name a few groups"
    else:
        cause = (
            f"utility has {n_utility:,}, and the classes, nests or random terms add the rest. Use "
            "fewer of those, or fewer columns"
        )
    return _error(f"{n_terms:,}", cause)


def _error(count: str, cause: str) -> ValueError:
    return ValueError(
        f"The model would have {count} terms, above the limit of {MAX_TERMS:,}: {cause}. With "
        "alpha > 0, the conditional, multinomial and fixed-effects logit take any number of "
        "slopes, but constants are never penalised."
    )
