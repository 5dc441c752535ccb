"""Role columns that a scorer names by itself, apart from any model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.keys import Key
from sklearn_choice._data.labels import Labels
from sklearn_choice._data.layout import role_stem
from sklearn_choice._data.spec import Metadata, Spec, as_list, check_option
from sklearn_choice._data.stems import find_attributes
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_numbers
from sklearn_choice._typing import Data, FloatArray, IntArray, Name

#: Some of `ROLES`, with their columns. A role that is named as None is switched off.
Roles = Mapping[str, Any]
#: The keywords that describe the raw X.
ROLES = ("case", "alternative", "offset", "availability", "weight", "weight_type")


def check_roles(names: Roles) -> None:
    """Refuse unknown keywords, and values where names belong."""
    for role, name in names.items():
        if role not in ROLES:
            raise TypeError(f"Unexpected keyword {role!r}. The roles are {', '.join(ROLES)}.")
        if role != "case" and not isinstance(name, tuple) and np.ndim(name):
            raise TypeError(
                f"{role}= takes the name of a column or index level of X, not its values, so "
                "that each fold gets its own rows."
            )
    check_option("weight_type", names.get("weight_type", "sampling"), ["sampling", "frequency"])


def with_roles(metadata: Metadata, X: Data, roles: Roles, *wanted: str) -> Metadata:
    """Take the per-row values of some roles from their columns, where these are named."""
    names = {role: roles[role] for role in wanted if roles.get(role) is not None}
    if not names:
        return metadata
    table = Table(X)
    if "case" in names:
        parts = table.key(names["case"], "case")
        key = parts[0].array if len(parts) == 1 else pd.MultiIndex.from_arrays(parts)
        metadata = replace(metadata, groups=key)
    if "weight" in names and metadata.sample_weight is not None:
        raise ValueError(f"Both weight={names['weight']!r} and sample_weight were given. Use one.")
    for role, field in {"alternative": "alternatives", "weight": "sample_weight"}.items():
        if role in names:
            metadata = replace(metadata, **{field: table.column(names[role], role).array})
    return metadata


def cells_of_role(X: Data, roles: Roles, role: str, labels: list[Any] | None) -> Data:
    """Read the offset or availability: one column, or with `labels` one for each of them."""
    if (name := roles.get(role)) is None:
        return None
    table = Table(X)
    if labels is None:
        return table.column(name, role).array
    columns = find_attributes(None, table.header.names, labels, **{role: name})
    own, default = columns[role_stem(role, name)], np.full(table.n_rows, float(role != "offset"))
    return np.column_stack([table.column(own[a], role) if a in own else default for a in labels])


def offsets_of(X: Data, roles: Roles, labels: list[Any] | None) -> FloatArray | None:
    """Read one offset per cell, as a flat array."""
    if (cells := cells_of_role(X, roles, "offset", labels)) is None:
        return None
    where = f"The offset {roles['offset']!r}"
    columns = [read_numbers(column, where) for _, column in pd.DataFrame(cells).items()]
    return np.stack(columns, axis=1, dtype=float).ravel()


def labels_of(X: Data, name: Name) -> tuple[list[Any], IntArray]:
    """Read a column of alternatives in order, and each row's code; -1 if missing."""
    labels = Labels.read(Table(X).column(name, "alternative")).ordered(repr(name))
    return labels.values, labels.codes


def changed_roles(spec: Spec, raw: Data, X: Data, roles: Roles) -> set[str]:
    """Find the roles that differ from a model's; refuse those that describe other cases."""
    changed = {role for role, name in roles.items() if _differs(name, getattr(spec, role))}
    conflicts = {"availability"} if spec.weight is None else {"availability", "weight"}
    if spec.one_row_per_case:
        conflicts.update(role for role in ("case", "alternative") if roles.get(role) is not None)
    elif "case" in changed and spec.case is not None and not _same_cases(spec, raw, X, roles):
        conflicts.add("case")
    for role in sorted(conflicts & changed):
        raise ValueError(
            f"{role}={roles[role]!r} does not fit the model, which has "
            f"{role}={getattr(spec, role)!r} and the {spec.layout} layout."
        )
    return changed


def _differs(name: Any, own: Any) -> bool:
    return name != own if isinstance(name, dict) else as_list(name) != as_list(own)


def _same_cases(spec: Spec, raw: Data, X: Data, roles: Roles) -> bool:
    """Tell whether two keys group the rows alike, as where a pipeline renames a column."""
    if roles["case"] is None:
        return False
    pinned, own = Table(raw).key(roles["case"], "case"), Table(X).key(spec.case, "case")
    return np.array_equal(Key(pinned).codes, Key(own).codes)
