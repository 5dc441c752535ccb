"""What each case offers and chose, and what is wrong with it, without refusing any."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.columns import Columns
from sklearn_choice._data.labels import Labels, refuse_lookalikes
from sklearn_choice._data.long import LongReader
from sklearn_choice._data.observations import read_weight
from sklearn_choice._data.problems import CONSTANT_ADVICE, Problem
from sklearn_choice._data.spec import Metadata, Spec
from sklearn_choice._data.table import Table
from sklearn_choice._data.wide_outcome import read_chosen_labels
from sklearn_choice._design.design import Reader
from sklearn_choice._design.facts import Levels
from sklearn_choice._tools.frames import one_row_per_case, wide_reader
from sklearn_choice._typing import BoolArray, Data, FloatArray, IntArray


@dataclass(frozen=True)
class Survey:
    """The available cells of either layout, in cases whose weight is not zero."""

    ids: pd.Index
    problems: list[Problem]
    #: Why a fit would refuse whole columns.
    refusals: list[str]
    #: In sorted or category order; None if the alternatives have none.
    labels: list[Any] | None
    #: The rest has one value per cell. An alternative of -1 has no label.
    case: IntArray
    alternative: IntArray
    chosen: BoolArray | None
    weight: FloatArray | None


def survey(spec: Spec, table: Table, y: Data, metadata: Metadata) -> Survey:
    """Read the data as a fit would, and keep its complaints."""
    return (_of_long if spec.layout == "long" else _of_wide)(spec, table, y, metadata)


def _of_long(spec: Spec, table: Table, y: Data, metadata: Metadata) -> Survey:
    found, refusals = _read(LongReader.for_table(spec, table), table, y, metadata)
    cases, problems = found.cases, list(found.problems)
    for name in spec.listed_case_specific:
        _, varies = one_row_per_case(cases, table.column(name, "case_specific"), found.live)
        if varies.any():
            reason = f"several values of the case-specific column {name!r}"
            problems.append(Problem(reason, np.flatnonzero(varies), advice=CONSTANT_ADVICE))
    rows = np.flatnonzero((cases.codes >= 0) & (True if found.live is None else found.live))
    labels, alternative = None, np.full(len(rows), -1)
    if found.alternatives is not None:
        labels, alternative = _in_order(found.alternatives, rows)
        try:
            refuse_lookalikes(found.alternatives.values, "the alternatives")
        except ValueError as error:
            refusals.append(str(error))
    chosen = None if found.chosen is None else found.chosen[rows]
    weight = _weights(spec, table, metadata, rows)
    return Survey(
        found.ids, problems, refusals, labels, cases.codes[rows], alternative, chosen, weight
    )


def _of_wide(spec: Spec, table: Table, y: Data, metadata: Metadata) -> Survey:
    choices = None if y is None else read_chosen_labels(table.beside(y, "y"))
    reader = wide_reader(spec, table, choices, metadata.alternatives)
    found, refusals = _read(reader, table, choices, metadata)
    offered = np.ones(found.shape, dtype=bool) if found.available is None else found.available.T
    case, slot = np.nonzero(offered if found.live is None else offered & found.live[:, None])
    chosen = None if choices is None else choices.places_in(found.labels)[case] == slot
    labels, alternative = _in_order(Labels(slot, found.labels, found.declared), slice(None))
    weight = _weights(spec, table, metadata, case)
    return Survey(found.ids, found.problems, refusals, labels, case, alternative, chosen, weight)


def _read(reader: Reader, table: Table, y: Data, metadata: Metadata) -> tuple[Any, list[str]]:
    """Read the rows, without the features that are neither numbers nor levels."""
    try:
        return reader.read(table, y, metadata, weighted=True), []
    except (TypeError, ValueError):
        refusals, attributes = {}, getattr(reader, "attributes", {})
        for feature in reader.features:
            names = list(attributes[feature].values()) if feature in attributes else [feature]
            table.require(names, "features")
            try:
                Columns(table, names, None)
            except (TypeError, ValueError) as error:
                refusals[feature] = str(error)
        if not refusals:
            raise
    reader = replace(reader, features=[name for name in reader.features if name not in refusals])
    return reader.read(table, y, metadata, weighted=True), list(refusals.values())


def _in_order(labels: Labels, cells: Any) -> tuple[list[Any], IntArray]:
    ordered = Levels(frozenset(labels.values), tuple(labels.declared or ())).ordered()
    return ordered, labels.places_in(ordered)[cells]


def _weights(spec: Spec, table: Table, metadata: Metadata, rows: IntArray) -> FloatArray | None:
    if spec.weight is None and metadata.sample_weight is None:
        return None
    weight = read_weight(spec, table, metadata)[0][rows]
    return np.where(np.isfinite(weight) & (weight > 0), weight, 0.0)
