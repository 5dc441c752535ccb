"""From a Dask DataFrame to partitions of whole cases, and back to the order of its rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from sklearn_choice._dask.batches import DistributedBatches, each
from sklearn_choice._data.blanks import TELLING_OFFERS
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.labels import joined_categories
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.problems import TYPO_ADVICE
from sklearn_choice._data.read import read_choices, read_weight
from sklearn_choice._data.settle import settle_problems
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.varying import require_constant
from sklearn_choice._design.design import Design
from sklearn_choice._design.terms import MAX_TERMS
from sklearn_choice._typing import Data, Name

# Columns that travel with X: y and the metadata, each row's origin, and its case's hash.
_BESIDE = "__sklearn_choice_{}"
_PARTITION, _POSITION, _HASH = map(_BESIDE.format, ["partition", "position", "hash"])
_VALUES = ["y", *(field.name for field in fields(Metadata))]


@dataclass(frozen=True)
class Partition:
    """The rows of whole cases."""

    frame: pd.DataFrame

    @cached_property
    def X(self) -> pd.DataFrame:
        return self.frame.drop(
            columns=[_PARTITION, _POSITION, _HASH, *map(_BESIDE.format, _VALUES)], errors="ignore"
        )

    @property
    def y(self) -> Data:
        return self.frame.get(_BESIDE.format("y"))

    @property
    def metadata(self) -> Metadata:
        return Metadata(*(self.frame.get(_BESIDE.format(name)) for name in _VALUES[1:]))

    def telling_rows(self, spec: Spec) -> pd.DataFrame:
        """Pick a few rows of each kind, which give the same layout as all the rows would.

        Rows differ in kind by their labels, by having weight, and by their blank columns.
        """
        frame, table = self.frame, Table(self.frame)
        labels = [_BESIDE.format("y"), _BESIDE.format("alternatives"), spec.alternative]
        kinds = [table.column(name) for name in labels if name in table]
        if (weight := read_weight(spec, table, self.metadata)) is not None:
            kinds.append(weight != 0)
        for _, column in self.X.items():
            if spec.availability is not None and column.nunique() <= 2:
                kinds.append(column)
            elif column.hasnans:
                kinds.append(column.isna())
        codes = [pd.factorize(kind)[0] for kind in kinds]
        earlier = pd.Series(np.arange(len(frame))).groupby(codes).cumcount().to_numpy()
        rows = np.argsort(earlier, kind="stable")[: 2 * MAX_TERMS]
        case = frame[_HASH if _HASH in frame else _POSITION].to_numpy()
        return frame[np.isin(case, case[rows[earlier[rows] < 2 * TELLING_OFFERS]], kind="sort")]

    def read(self, layout: Layout, typos: Sequence[Name] = ()) -> ChoiceData:
        """Check the rows, of which no case need be left."""
        try:
            data = read_choices(layout, self.X, self.y, self.metadata, settle=False)
            settle_problems(data)
            require_constant(data, list(typos), "column", TYPO_ADVICE)
        except ValueError as error:
            error.add_note("Counts and positions are those of one partition.")
            raise
        return data


def partitions_of(
    spec: Spec, X: Data, y: Data, metadata: Metadata
) -> DistributedBatches[Partition]:
    """Leave the rows on the workers, grouped by case. A share is one partition, or none."""
    frames = dask.persist(*_whole_cases(spec, X, y, metadata))
    return DistributedBatches(each(lambda frame: [Partition(frame)] if len(frame) else [], frames))


def predict_by_case(
    method: Callable[[Data, Metadata], Any], design: Design, X: Data, metadata: Metadata
) -> Any:
    """Apply a method with a column per class to whole cases; return a Dask array in X's order."""
    spec, width = design.spec, len(design.layout.classes)
    meta = (
        pd.DataFrame(np.empty((0, width))).add_prefix("p").assign(**{_PARTITION: 0, _POSITION: 0})
    )

    def predicted(frame: pd.DataFrame) -> pd.DataFrame:
        if frame.empty:
            return meta
        part = Partition(frame)
        values = method(part.X, part.metadata)
        origin = {name: frame[name].to_numpy() for name in (_PARTITION, _POSITION)}
        return pd.DataFrame(values, columns=meta.columns[:width]).assign(**origin)

    parts = each(predicted, _whole_cases(spec, X, None, metadata))
    rows = dd.from_delayed(parts, meta=meta)
    if _case_columns(spec, metadata):
        last = X.npartitions - 1
        rows = rows.set_index(_PARTITION, divisions=[*range(last + 1), last])
    columns = list(meta.columns[:width])
    return rows.map_partitions(
        lambda frame: frame.sort_values(_POSITION)[columns], meta=meta[columns]
    ).to_dask_array()


def _whole_cases(spec: Spec, X: Data, y: Data, metadata: Metadata) -> list[Any]:
    """Return delayed frames of X with its per-row values, none of which cuts a case."""
    given = metadata.given if y is None else {"y": y} | metadata.given
    for name, values in given.items():
        if not isinstance(values, dd.Series) or values.npartitions != X.npartitions:
            raise TypeError(
                f"With a Dask DataFrame, {name} must be a Dask Series that is partitioned like X, "
                "such as a column of the same frame."
            )
    meta = _joined(0, list(given), X._meta, *(values._meta for values in given.values()))
    # Optimising each collection by itself could fuse their partitions differently.
    pieces = zip(
        *(part.to_delayed(optimize_graph=False) for part in (X, *given.values())), strict=True
    )
    frames = [
        dask.delayed(_joined)(number, list(given), *piece) for number, piece in enumerate(pieces)
    ]
    if not (key := _case_columns(spec, metadata)):
        return frames

    categories = _categories(list(meta.select_dtypes("category")), frames)
    hashed = each(partial(_with_hash, key), frames)
    rows = dd.from_delayed(hashed, meta=meta.assign(**{_HASH: np.uint64(0)}))
    return each(partial(_restored, categories), rows.shuffle(_HASH).to_delayed())


def _case_columns(spec: Spec, metadata: Metadata) -> list[Name]:
    """Name the columns by which a shuffle brings the rows of a case together."""
    groups = None if metadata.groups is None else _BESIDE.format("groups")
    return [name for names in spec.case_ids(spec.case, groups) or () for name in as_list(names)]


def _joined(number: int, names: list[str], X: pd.DataFrame, *values: pd.Series) -> pd.DataFrame:
    if any(len(series) != len(X) for series in values):
        raise ValueError(
            f"{', '.join(names)} must be partitioned like X, with equally many rows in each part."
        )
    beside = {
        _BESIDE.format(name): series.array for name, series in zip(names, values, strict=True)
    }
    return X.assign(**beside, **{_PARTITION: number, _POSITION: np.arange(len(X))})


def _categories(names: list[Any], frames: list[Any]) -> dict[Any, list[Any]]:
    """Join the partitions' categories in order, which Dask's `as_known` does not keep."""
    if not names:
        return {}
    found = dask.compute(
        *each(lambda frame: [frame[name].cat.categories for name in names], frames)
    )
    by_name = zip(names, *found, strict=True)
    return {name: joined_categories(parts) for name, *parts in by_name}


def _with_hash(key: list[Any], frame: pd.DataFrame) -> pd.DataFrame:
    hashes = np.zeros(len(frame), dtype=np.uint64)
    for part in Table(frame).key(key, "case") if len(frame) else ():
        # A missing value turns one partition's integers into floats; both must hash alike.
        values = part.astype(float) if part.dtype.kind in "iuf" else part
        hashes = hashes * np.uint64(31) + pd.util.hash_pandas_object(values, index=False).to_numpy()
    return frame.assign(**{_HASH: hashes})


def _restored(categories: dict[Any, list[Any]], frame: pd.DataFrame) -> pd.DataFrame:
    """Undo what a shuffle leaves to chance: the order of rows and of categories."""
    origin = frame[_PARTITION].to_numpy() << 32 | frame[_POSITION].to_numpy()
    frame = frame.take(np.argsort(origin))
    for name, declared in categories.items():
        # Parts with different categories lose their type when they are joined.
        frame[name] = frame[name].astype("category").cat.set_categories(declared)
    return frame
