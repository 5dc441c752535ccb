"""What `describe_choices` finds in the cells of data whose problems are not settled."""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.labels import Levels, refuse_lookalikes
from sklearn_choice._data.scaling import refuse_scaled
from sklearn_choice._data.varying import advice_on_varying, row_of_each_case
from sklearn_choice._typing import Name


def offered_cells(data: ChoiceData) -> pd.DataFrame:
    """Tabulate the available cells of the cases with weight, indexed by their numbers."""
    marked = data.offered
    numbers = np.flatnonzero(marked)
    case = data.cases.codes[numbers // data.grid[1]]
    cells = pd.DataFrame({"case": case}, index=numbers)
    if (owners := data.owners) is not None:
        labels = Levels(frozenset(owners.values), tuple(owners.declared or ())).ordered()
        codes = np.broadcast_to(owners.places_in(labels), data.grid)[marked]
        categories = pd.Index(labels, tupleize_cols=False)
        cells["alternative"] = pd.Categorical.from_codes(codes, categories)
    if data.chosen is not None:
        marks = np.nan_to_num(data.marked[marked], posinf=0).clip(min=0)
        cells["chosen"] = marks if data.spec.outcome == "count" else marks == 1
    if "weight" in data.case_values:
        weight = data.case_values["weight"][case]
        cells["weight"] = np.where(np.isfinite(weight) & (weight > 0), weight, 0.0)
    return cells


def check_features(data: ChoiceData) -> list[Name]:
    """Report the columns that should not vary within cases but do; return the attributes."""
    layout, spec, attributes = data.layout, data.spec, []
    live = None if data.live is None else data.rows_with(data.live)
    data.table.require(list(spec.listed_case_specific), "case_specific")
    for name in dict.fromkeys([*layout.dense, *spec.listed_case_specific]):
        if name in layout.attributes or name not in data.table:
            attributes.append(name)
        elif layout.may_vary(name) and name not in data.columns.unreadable:
            column = data.table.column(name)
            source, varies = row_of_each_case(data.cases, column, live)
            if advice := advice_on_varying(spec, name, column, source, varies):
                kind = "case-specific column" if name in spec.listed_case_specific else "column"
                marked = data.among_cases(None, varies)
                data.report(f"several values of the {kind} {name!r}", marked, advice)
            elif varies.any():
                attributes.append(name)
    return attributes


def attribute_ranges(data: ChoiceData, cells: pd.DataFrame, attributes: list[Name]) -> pd.DataFrame:
    """Tabulate each numeric attribute by alternative; "" stands for those without a label."""
    labels: Any = np.full(len(cells), "")
    if "alternative" in cells:
        labels = cells["alternative"].array
        labels = labels.add_categories("").fillna("") if data.alternatives is None else labels
    rows = []
    for name in attributes:
        if name not in data.columns.levels and name not in data.columns.unreadable:
            own = pd.Series(data.on_grid(data.values_of(name), 0.0).ravel()[cells.index])
            table = own.groupby(labels, observed=True).agg(["min", "max"])
            table["share_zero"] = (own == 0).groupby(labels, observed=True).mean()
            rows += [(name, *row) for row in table.itertuples()]
    keys = ["attribute", "alternative"]
    ranges = pd.DataFrame(rows, columns=[*keys, "min", "max", "share_zero"])
    return ranges.set_index(keys).astype(float)


def refusals(data: ChoiceData) -> list[str]:
    """Say why a fit would refuse whole columns."""
    found = list(data.columns.unreadable.values())
    try:
        refuse_lookalikes(data.alternatives.values if data.alternatives else (), "the alternatives")
        refuse_scaled(data)
    except ValueError as error:
        found.append(error)
    return list(map(str, found))
