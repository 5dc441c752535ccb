"""Where the raw data holds a feature, and the alternatives that it does not apply to."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.labels import require_alternative
from sklearn_choice._data.spec import as_list
from sklearn_choice._data.values import holds_numbers, values_of
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.rows import Place
from sklearn_choice._typing import BoolArray, Name
from sklearn_choice._words import NEEDS_LABELS, first_few

NO_LABELS = f"{NEEDS_LABELS} The model need not have been fitted with them."


def split_target(target: Any) -> tuple[Any, Any]:
    """Read ``"price"`` or ``("price", "air")`` as a feature and an alternative, "" for all."""
    if not isinstance(target, tuple):
        return target, ""
    if len(target) != 2:
        raise ValueError(f"Name a column, or a (column, alternative) pair; got {target!r}.")
    return target


def labels_offered(sample: ModelOnData) -> list[Any] | None:
    """List in the model's order the alternatives that some case offers; None if unlabelled."""
    data = sample.read()
    if data.alternatives is None:
        return None
    codes = [sets.alternative_of_cell[sets.is_available] for sets in data.sets]
    return [data.alternatives[code] for code in np.flatnonzero(np.bincount(np.concatenate(codes)))]


def cells_in_use(sample: ModelOnData, label: Any = "") -> BoolArray:
    """Mark the cells in use: of one alternative, or else of all."""
    choices, cells = sample.choices, sample.rows.cells_in_use
    if label == "":
        return cells
    if choices.alternatives is None:
        raise ValueError(f"Naming the alternative {label!r} {NO_LABELS}")
    require_alternative(label, choices.alternatives.values, "X")
    return cells & (choices.alternatives.codes == choices.alternatives.values.index(label))


def raw_columns(sample: ModelOnData) -> list[Name]:
    """List the columns and index levels of X, but for those that identify or weight a case."""
    spec, table = sample.design.spec, sample.table
    names, keys = [*table.header.names, *table.levels], [*spec.case_roles, spec.alternative]
    return [name for name in dict.fromkeys(names) if name not in keys]


def columns_of(sample: ModelOnData, feature: Name) -> dict[Any, Name]:
    """Find a feature's raw column for each alternative, or under "" its one column."""
    return sample.choices.layout.find_columns(sample.table, feature, transformed=bool(sample.steps))


def describes_case(sample: ModelOnData, feature: Name) -> bool:
    """Tell a raw column with one value per case from an attribute of the alternatives."""
    design, column = sample.design, columns_of(sample, feature).get("")
    if column is None:
        return False
    if column in design.case_level or not design.layout.may_vary(column):
        return True
    is_generic = any(column in coding.features for coding in design.terms.generic)
    return not (is_generic or sample.rows.differ_within_cases(sample.table.column(column)))


def inapplicable(sample: ModelOnData, feature: Name) -> list[Any]:
    """List the alternatives that an attribute does not apply to."""
    choices, columns = sample.choices, columns_of(sample, feature)
    layout = sample.design.layout
    labels = list(layout.inapplicable.get(columns.get("", feature), ()))
    if columns and choices.owners is not None and _hides_zeros(sample, columns):
        used, filled = cells_in_use(sample), np.zeros(choices.grid, dtype=bool)
        for label, column in columns.items():
            values = pd.Series(values_of(sample.table.column(column)))
            filled |= choices.among(used, (values.notna() & ~values.isin([0])).to_numpy(), label)
        unfilled = (choices.count_by_owner(used) > 0) & (choices.count_by_owner(filled) == 0)
        # One wide column is one alternative's, and naming it is naming that.
        is_whole = "" in columns or feature not in sample.table
        if is_whole and filled.any() and not describes_case(sample, feature):
            labels = list(dict.fromkeys([*labels, *compress(choices.owners.values, unfilled)]))
    present = set(() if choices.owners is None else choices.owners.values)
    return [label for label in labels if label in present]


def _hides_zeros(sample: ModelOnData, columns: dict[Any, Name]) -> bool:
    """Tell whether a step may have moved a raw 0, so that X must say what the fit could not."""
    layout = sample.design.layout
    roles = [*layout.columns_of_role("offset").values(), *as_list(layout.spec.scale)]

    def keeps_zeros(column: Name) -> bool:
        found = sample.lineage.get(column)
        if found is None or column not in found.slopes:
            return column in roles
        return not any(scaling.shift for scaling in found.scalings)

    return bool(sample.steps) and not all(map(keeps_zeros, columns.values()))


def inapplicable_notes(sample: ModelOnData, targets: Iterable[Any]) -> list[str]:
    """Name the alternatives that changes to whole columns leave alone."""
    whole = [feature for feature, label in map(split_target, targets) if label == ""]
    return [
        f"{feature!r} does not apply to {first_few(labels, 10)}, and is left as it is there"
        for feature in whole
        if (labels := inapplicable(sample, feature))
    ]


def with_blanks_as_zero(sample: ModelOnData, targets: Iterable[Any]) -> ModelOnData:
    """Write as 0 what does not apply to a named alternative, so that it has a value to change."""
    for feature, label in map(split_target, targets):
        if label != "" and label in inapplicable(sample, feature):
            if not {"", label} & columns_of(sample, feature).keys():
                sample = _with_spare_column(sample, feature, label)
            (place,) = places_of(sample, (feature, label))
            column = sample.table.column(place.column)
            blank = place.rows & column.isna().to_numpy()
            is_text = feature in (sample.design.layout.text or ())
            if blank.any() and not is_text and (holds_numbers(column) or blank.all()):
                sample = sample.with_values((replace(place, rows=blank), 0.0))
    return sample


def _with_spare_column(sample: ModelOnData, stem: Name, label: Any) -> ModelOnData:
    design = sample.design
    has_term = any(design.terms.names[term][1] == "" for term in design.terms_of(stem))
    if sample.steps or not (has_term and sample.table.header.named):
        raise ValueError(
            f"X has no column of {stem!r} for {label!r}, and this model cannot take another. Add "
            "one that is 0 throughout, and refit."
        )
    spare = {design.layout.spare_column(stem, label): np.nan}
    return sample.with_X(sample.table.frame.assign(**spare))


def places_of(sample: ModelOnData, target: Any) -> list[Place]:
    """Find the parts of X to which ``"price"`` applies, or that hold ``("price", "air")``."""
    feature, label = split_target(target)
    columns = columns_of(sample, feature)
    if not columns:
        sample.table.require([feature], "features")
    empty = sample.choices.empty
    everywhere = np.ones(sample.table.n_rows, dtype=bool) if empty is None else ~empty
    if label == "":
        left = inapplicable(sample, feature)
        rows = everywhere & ~sample.choices.cells_of(left)[:, 0] if "" in columns else everywhere
        return [Place(name, owner, rows) for owner, name in columns.items() if owner not in left]
    if "" not in columns:
        require_alternative(label, list(columns), f"The attribute {feature!r}")
        if list(columns.values()).count(columns[label]) > 1:
            raise ValueError(
                f"The column {columns[label]!r} serves several alternatives, so it cannot "
                f"change for {label!r} alone. Name the column instead."
            )
        return [Place(columns[label], label, everywhere)]
    design = sample.design
    if columns[""] in design.case_level or not design.layout.may_vary(columns[""]):
        raise ValueError(
            f"{feature!r} describes the whole case, so it cannot change for {label!r} alone."
        )
    labels = sample.rows.labels
    if labels is None:
        raise ValueError(f"Changing {feature!r} for {label!r} alone {NO_LABELS}")
    require_alternative(label, labels, "X")
    return [Place(columns[""], label, sample.rows.holding(label))]
