"""The wide layout: one row per case."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.containers import as_frame, is_frame
from sklearn_choice._data.keys import Key
from sklearn_choice._data.labels import Labels, in_order, positions_in, refuse_lookalikes
from sklearn_choice._data.layout import Layout, role_stem, saved_row_numbers
from sklearn_choice._data.outcomes import read_marks
from sklearn_choice._data.problems import encoded_advice, looks_encoded
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.stems import attributes_of, features_among, find_attributes, splits
from sklearn_choice._data.table import Table
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, Data, FloatArray, IntArray, Name
from sklearn_choice._words import counted, first_few


@saved("wide layout")
@dataclass(frozen=True, kw_only=True)
class WideLayout(Layout):
    """Each row holds a cell for every alternative, and y is the chosen label."""

    cell_noun = "alternative"
    source_of_labels = "y"

    def locate(
        self, table: Table, y: Data, metadata: Metadata, counted: BoolArray | None, *, first: bool
    ) -> ChoiceData:
        several = y is not None and self.spec.outcome != "choice"
        columns = _columns_of_y(table, y, self.spec) if several else {}
        series = None if y is None or several else table.beside(y, "y")
        given = None if series is None else read_chosen_labels(series)
        chosen = given and given.among(counted if counted is not None and counted.any() else None)
        named = [] if as_list(self.spec.attributes) else list(columns)
        found = chosen or Labels(np.empty(0, dtype=int), named)
        layout = self._with_columns(table, series, found) if first else self._with_spares(table)
        labels, cells, misspelt = list(layout.alternatives or ()), None, None
        if chosen is not None:
            labels, cells, misspelt = layout._chosen_cells(chosen)
        data = ChoiceData(
            layout=layout,
            table=table,
            cases=_EachRow(table, self.spec.case),
            shape=(table.n_rows, len(labels)),
            alternatives=Labels(np.arange(len(labels))[None], labels, layout.declared),
            regular=True,
            chosen=cells,
            undecided=given.missing[:, None] if given and given.codes.min() < 0 else None,
            misspelt=misspelt,
        )
        if several:
            read_marks(data, _in_label_order(columns, labels, self.spec))
        return data

    def arrange(
        self, data: ChoiceData, cells: BoolArray | None
    ) -> tuple[list[Any] | None, list[ChoiceSets]]:
        assert data.alternatives is not None
        n_cases, n_slots = data.grid
        available = None if cells is None else np.ascontiguousarray(cells.T)
        everything = slice(0, n_cases), slice(0, n_cases * n_slots)
        sets = ChoiceSets(n_slots, n_cases, *everything, np.arange(n_slots), available)
        if available is not None and not (offered := available.any(axis=0)).all():
            sets = sets.select(np.flatnonzero(offered))
            sets = replace(sets, available=None) if sets.is_available.all() else sets
        return data.alternatives.values, [sets] if sets.n_cases else []

    def gather(self, data: ChoiceData, features: list[Name], sets: ChoiceSets) -> list[Any]:
        result = []
        for feature in features:
            columns = self.columns_of(feature)
            parts = data.columns.take(list(columns.values()), sets.cases)
            blank = np.empty if len(columns) == sets.n_slots else np.zeros
            values = blank(sets.shape, dtype=int if feature in data.columns.levels else float)
            for label, part in zip(columns, parts, strict=True):
                values[slice(None) if label == "" else self._slots[label]] = part
            if sets.available is not None:
                values[~sets.available] = 0
            result.append(values)
        return result

    def proba_by_class(self, proba: FloatArray) -> FloatArray:
        return proba

    def log_proba_by_class(self, log_proba: FloatArray, data: ChoiceData) -> FloatArray:
        return log_proba

    def predicted_classes(self, marked: BoolArray) -> NDArray[Any]:
        labels = self.classes[marked.argmax(axis=1)]
        if np.count_nonzero(marked) == len(marked):
            return labels
        return np.where(marked.any(axis=1), labels.astype(object), np.array(None))

    def may_vary(self, feature: Name) -> bool:
        return feature in self.attributes

    def unknown(self, labels: list[Any] | None) -> list[Any]:
        return (labels or [])[len(self._slots) :]

    def advice_on_labels(self) -> str:
        from_y = self.spec.classes is None and not self.attributes
        return encoded_advice(None) if from_y and looks_encoded(list(self._slots)) else ""

    def find_columns(self, table: Table, feature: Name, *, transformed: bool) -> dict[Any, Name]:
        # A pipeline may put an array's columns in any other order.
        attributes = self.attributes if table.header.named or not transformed else {}
        for column in super().find_columns(table, feature, transformed=transformed).values():
            owners = [label for own in attributes.values() for label in own if own[label] == column]
            return {owners[0] if len(owners) == 1 else "": column}
        if feature in attributes and all(name in table for name in attributes[feature].values()):
            return dict(attributes[feature])
        try:
            found = find_attributes([feature], table.header.names, list(self._slots))[feature]
        except ValueError:
            return {}
        # Columns such as income_2019 only look like an attribute's.
        return found if found.keys() <= self._slots.keys() else {}

    def stems_among(self, columns: list[Name]) -> list[Name]:
        labels = set(map(str, self._slots))
        return [stem for name in columns for stem, suffix in splits(name) if suffix in labels]

    def warnings(self, data: ChoiceData) -> list[Warning]:
        if self.spec.case is None or data.ids.dropna().is_unique:
            return []
        message = (
            f"The ids in {self.spec.case!r} repeat, but in the wide layout each row is a case of "
            "its own. For several cases per person, use cluster=; for a row per alternative, "
            "layout='long'."
        )
        return [UserWarning(message)]

    @cached_property
    def _slots(self) -> dict[Any, int]:
        return {label: slot for slot, label in enumerate(self.alternatives or ())}

    def _chosen_cells(self, chosen: Labels) -> tuple[list[Any], IntArray, Labels | None]:
        """Return the labels of the cells, the chosen cells, and the choices of no alternative."""
        labels, misspelt = list(self.alternatives or ()), None
        slots = positions_in(self.classes.tolist(), chosen.values)
        if unseen := [chosen.values[code] for code in np.flatnonzero(slots < 0)]:
            refuse_lookalikes([*labels, *unseen], "y and the alternatives")
            if as_list(self.spec.attributes) or as_list(self.spec.classes):
                misspelt = Labels(chosen.places_in(unseen), unseen)
            else:
                # Nothing says that these are wrong: a rare class may be absent from a fold.
                slots[slots < 0] = len(labels) + np.arange(len(unseen))
                labels += unseen
        slot = np.append(slots, -1)[chosen.codes]
        cells = np.arange(0, len(slot) * len(labels), len(labels)) + slot
        return labels, cells if slot.min() >= 0 else cells[slot >= 0], misspelt

    def _with_spares(self, table: Table) -> Self:
        """Also read the columns that a scenario has added; see `spare_column`."""
        attributes = {stem: dict(columns) for stem, columns in self.attributes.items()}
        for stem, columns in attributes.items():
            for label in self._slots.keys() - columns.keys():
                if (name := self.spare_column(stem, label)) in table.positions:
                    columns[label] = name
                self._refuse_new_column(table, stem, label)
        return self if attributes == self.attributes else replace(self, attributes=attributes)

    def _refuse_new_column(self, table: Table, stem: Name, label: Any) -> None:
        """Refuse values for an alternative that had no column at fit: they would be ignored."""
        assumed = int(stem == role_stem("availability", self.spec.availability))
        for name in (f"{stem}_{label}", f"{stem}.{label}"):
            is_new = name in table.positions and name not in self.header.names
            if is_new and not table.column(name).dropna().isin([assumed]).all():
                raise ValueError(
                    f"X has values in {name!r}, which the fit lacked, so the model takes them as "
                    f"{assumed}. To use them, refit with X.assign(**{{{name!r}: {assumed}}}); "
                    "to ignore them, drop the column."
                )

    def _with_columns(self, table: Table, y: pd.Series | None, chosen: Labels) -> Self:
        """Find the attributes, and the alternatives in `classes`, the columns' names or y."""
        spec, found = self.spec, chosen.values
        listed = pd.Series(as_list(spec.classes), dtype=object).infer_objects().tolist()
        attributes = attributes_of(spec, table.header.names, listed or found)
        named = in_order(label for columns in attributes.values() for label in columns)
        # Availability and offset alone need no column for every alternative.
        alternatives = in_order(listed or (named if as_list(spec.attributes) else named + found))
        if unlisted := [label for label in named if label not in alternatives]:
            refuse_lookalikes([*alternatives, *unlisted], "classes= and the names of the columns")
            raise ValueError(
                f"classes= leaves out {first_few(unlisted)}, for which X has columns. List every "
                f"alternative: classes=[{first_few(in_order([*listed, *named]), 20)}]."
            )
        refuse_lookalikes(alternatives, "the names of the columns" if named else "y")
        _require_a_choice(alternatives, named, has_y=y is not None)
        ranks = list(range(len(listed)))
        encoded = (
            bool(listed)
            and listed == alternatives
            and y is not None
            and in_order(found) == ranks != listed
        )
        ignored = saved_row_numbers(table) if spec.features is None else []
        ignored = [name for name in ignored if name not in spec.case_roles]
        return replace(
            self,
            features=features_among(spec, table, attributes, ignored),
            attributes=attributes,
            alternatives=alternatives,
            declared=None if encoded else chosen.declared,
            classes=as_classes(ranks if encoded else alternatives, y),
            ignored=dict.fromkeys(ignored, "row numbers"),
        )


class _EachRow(Key):
    """Every row as a case of its own, named by some columns or else by the index."""

    contiguous = True
    period = 1

    def __init__(self, table: Table, names: Any) -> None:
        self._table, self._names, self.n_rows = table, as_list(names), table.n_rows
        self.sizes = np.broadcast_to(1, table.n_rows)

    @cached_property
    def codes(self) -> IntArray:
        return np.arange(self.n_rows)

    @cached_property
    def ids(self) -> pd.Index:
        table = self._table
        if not (self._names and all(name in table for name in self._names)):
            return pd.RangeIndex(table.n_rows) if table.frame is None else table.frame.index
        parts = table.key(self._names, "case")
        return pd.Index(parts[0]) if len(parts) == 1 else pd.MultiIndex.from_arrays(parts)


def with_more_classes(spec: Spec, table: Table, y: Data, labels: Data) -> Spec:
    """Declare labels of wide data beside those that the columns, or else y, name."""
    if labels is None or not spec.one_row_per_case:
        return spec
    known = [*as_list(spec.classes), *as_list(labels)]
    chosen = [] if y is None else read_chosen_labels(table.beside(y, "y")).values
    attributes = attributes_of(spec, table.header.names, [*known, *chosen])
    named = [label for columns in attributes.values() for label in columns]
    others = [] if as_list(spec.attributes) else chosen
    return replace(spec, classes=in_order([*known, *named, *others]))


def read_chosen_labels(y: pd.Series) -> Labels:
    """Read class labels, and refuse a target that is continuous."""
    if y.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold the chosen labels.")
    labels = Labels.read(y)
    if any(isinstance(label, float) and not label.is_integer() for label in labels.values):
        raise ValueError(
            "Unknown label type: continuous. y must hold the chosen labels, not fractions or inf."
        )
    return labels


def _columns_of_y(table: Table, y: Data, spec: Spec) -> dict[Any, pd.Series]:
    """Split ranks or counts into their columns; an array's are named by position."""
    if np.ndim(y) != 2:
        raise ValueError(
            f"With outcome={spec.outcome!r} and one row per case, y needs a column for each "
            "alternative, named by its label. For one chosen label, set outcome='choice'."
        )
    frame = as_frame(y) if is_frame(y) else pd.DataFrame(y)
    table.pair(y, "y")
    return {name: table.beside(column.array, "y") for name, column in frame.items()}


def _in_label_order(columns: dict[Any, pd.Series], labels: list[Any], spec: Spec) -> list[Any]:
    """Find each label's column of y by its name, or by position."""
    parts, in_turn = list(columns.values()), list(range(len(labels)))
    if len(parts) == len(labels) and (places := places_by_name(list(columns), labels)):
        return [parts[place] for place in places]
    # Unless `classes` is sorted, it would suggest another order than that of an array.
    if list(columns) == in_turn and as_list(spec.classes) in ([], labels):
        return parts
    raise ValueError(
        f"y has the columns {first_few(columns, 10)}, but the alternatives are "
        f"{first_few(labels, 10)}. Name each column of y by its label, and list any alternative "
        "without attributes in classes=."
    )


def places_by_name(names: list[Any], labels: list[Any]) -> list[int] | None:
    """Find each label's column by its name, such as "car" or "av_car", if all have one."""
    spelled = list(map(str, names))
    for stem in (spelled[0].removesuffix(str(label)) for label in labels):
        places = positions_in(spelled, [f"{stem}{label}" for label in labels]).tolist()
        if min(places) >= 0:
            # Names that only count the columns, as a frame's default ones do, are no labels.
            counting = spelled == [f"{stem}{place}" for place in range(len(spelled))]
            return sorted(places) if counting else places
    return None


def _require_a_choice(alternatives: list[Any], named: list[Any], *, has_y: bool) -> None:
    if len(alternatives) > 1:
        return
    if has_y and not named:
        raise ValueError(
            f"y holds {counted(len(alternatives), 'class')} ({first_few(alternatives)}), but a "
            "choice needs at least two."
        )
    raise ValueError(
        f"The columns name {counted(len(named), 'alternative')}, but a choice needs at least two. "
        f"List all the labels, as in classes={[*(named or ['bus']), 'none']}."
    )


def as_classes(labels: list[Any], y: pd.Series | None) -> NDArray[Any]:
    """Return the labels as an array, of y's own type if that holds them."""
    if not all(isinstance(label, int | float) for label in labels):
        return pd.Series(labels, dtype=object).to_numpy()
    plain = y is not None and isinstance(y.dtype, np.dtype) and y.dtype.kind in "biuf"
    classes = np.array(labels)
    own = classes.astype(y.dtype) if y is not None and plain else classes
    return own if (own == classes).all() else classes
