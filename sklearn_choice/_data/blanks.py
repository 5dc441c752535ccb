"""Blanks that are no faults: empty rows and columns, and attributes that do not apply."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.labels import Labels
from sklearn_choice._data.layout import Layout, role_stem, saved_row_numbers
from sklearn_choice._data.spec import as_list
from sklearn_choice._data.table import Table
from sklearn_choice._typing import BoolArray, Name
from sklearn_choice._words import first_few

#: Why an attribute does not apply to an alternative: it is always blank, or else 0 or absent.
BLANK, ZERO = "blank", "zero"
#: An alternative that is offered less often may be blank throughout by accident.
TELLING_OFFERS = 10


def find_empty_rows(data: ChoiceData, missing: dict[Name, BoolArray]) -> BoolArray | None:
    """Mark the rows that have no id, no value and no choice, as spreadsheets save them."""
    table, suspects = data.table, data.cases.missing
    # In a single column, and without y, an empty row is just a missing value.
    if data.spec.one_row_per_case and (len(table.header.names) > 1 or data.chosen is not None):
        suspects = next(iter(missing.values()), None)
    if suspects is None:
        return None
    if data.chosen is not None:
        suspects = suspects & ~data.rows_with(data.is_chosen)
    if data.misspelt is not None:
        suspects = suspects & data.misspelt.missing
    empty = empty_among(table, suspects)
    return empty if empty.any() else None


def empty_among(table: Table, suspects: BoolArray) -> BoolArray:
    """Mark those of some rows that hold nothing but a saved row number."""
    rows, numbering = np.flatnonzero(suspects), saved_row_numbers(table)
    for name in table.header.names:
        if len(rows) and name not in numbering:
            rows = rows[Labels.read(table.column(name).iloc[rows]).missing]
    return np.bincount(rows, minlength=table.n_rows) > 0


def settle_blanks(
    data: ChoiceData, missing: dict[Name, BoolArray], *, first: bool
) -> dict[tuple[Name, Any], BoolArray]:
    """Read blanks as 0 where an attribute does not apply; return the others, with their labels.

    The `first` reading finds those attributes, and the empty columns, for the layout.
    """
    if not missing:
        return {}
    blank = {column: data.columns.blank(column, rows) for column, rows in missing.items()}
    if first:
        _leave_out_empty_columns(data, blank)
        data.layout = replace(data.layout, inapplicable=_find_always_blank(data, blank))
    faults = {}
    for name in data.layout.variables:
        reasons = data.layout.inapplicable.get(name, {})
        # What was always 0 may now be always blank; blank in some rows, it is a fault.
        always = _always_blank(data, name, blank) if ZERO in reasons.values() else {}
        labels = [label for label in reasons if reasons[label] == BLANK or label in always]
        for label, column in data.layout.columns_of(name).items():
            if column in missing:
                faults[column, label] = missing[column]
            if column in missing and labels:
                harmless = data.rows_with(data.among(data.cells_of(labels), blank[column], label))
                data.columns.clear(column, harmless)
                faults[column, label] = missing[column] & ~harmless
    return faults


def notes_on_columns(layout: Layout) -> list[str]:
    """Say which columns were left out, and what was assumed for absent and blank ones."""
    notes, spec = [], layout.spec
    for stem, columns in layout.attributes.items():
        lacking = first_few([a for a in layout.alternatives or () if a not in columns], 10)
        if lacking and stem == role_stem("availability", spec.availability):
            notes.append(f"Always available, for lack of a {stem!r} column: {lacking}.")
        elif lacking and stem in [*layout.features, role_stem("offset", spec.offset)]:
            notes.append(f"{stem!r} is 0, for lack of a column, for {lacking}.")
    for name, reasons in layout.inapplicable.items():
        if blank := first_few([label for label in reasons if reasons[label] == BLANK], 10):
            notes.append(f"{name!r} does not apply to {blank}: it is always blank, and read as 0.")
    for reason in dict.fromkeys(layout.ignored.values()):
        names = first_few([name for name in layout.ignored if layout.ignored[name] == reason])
        notes.append(f"Left out as {reason}: {names}.")
    listed = layout.features if spec.features is None else as_list(spec.features)
    if layout.outside is not None and layout.outside_name in set(layout.features) - set(listed):
        notes.append(f"{layout.outside_name!r} is the constant of the outside option.")
    return notes


def _leave_out_empty_columns(data: ChoiceData, blank: dict[Name, BoolArray]) -> None:
    layout, spec = data.layout, data.spec
    named = [*spec.listed_case_specific, *spec.listed_alternative_specific]
    empty = [name for name in layout.features if name in blank and blank[name].all()]
    ignored = {name: "empty" for name in empty if name not in named}
    if spec.features is None and ignored:
        features = [name for name in layout.features if name not in ignored]
        data.layout = replace(layout, features=features, ignored=layout.ignored | ignored)


def _find_always_blank(
    data: ChoiceData, blank: dict[Name, BoolArray]
) -> dict[Name, dict[Any, str]]:
    layout, found = data.layout, {}
    telling = min(TELLING_OFFERS, np.count_nonzero(data.sizes(data.live)) / 2)
    of_case = {*data.spec.listed_case_specific, *data.spec.family_columns}
    for name in filter(layout.may_vary, layout.features):
        is_empty = all(c in blank and blank[c].all() for c in layout.columns_of(name).values())
        always = {} if is_empty or name in of_case else _always_blank(data, name, blank)
        if labels := [label for label in always if always[label] >= telling]:
            found[name] = dict.fromkeys(labels, BLANK)
    return found


def _always_blank(data: ChoiceData, name: Name, blank: dict[Name, BoolArray]) -> dict[Any, int]:
    """Count the offers of each alternative that has a feature blank in all of them."""
    columns = data.layout.columns_of(name).items()
    parts = [data.among(data.live, blank[c], label) for label, c in columns if c in blank]
    cells = np.logical_or.reduce(parts)
    if data.owners is None or not cells.any():
        return {}
    n_blank = data.count_by_owner(cells)
    always = (n_blank > 0) & (n_blank == data.count_by_owner(data.live))
    return dict(compress(zip(data.owners.values, n_blank.tolist(), strict=True), always))
