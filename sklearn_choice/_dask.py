"""Dask DataFrames: the same reader and likelihood, run on partitions where they lie.

Rows are shuffled so that each case is whole in one partition. The workers keep the
blocks, and only labels, counts and sums come back.
"""

import pickle
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, TypeVar

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.sizeof import sizeof

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._data.blanks import TELLING_OFFERS
from sklearn_choice._data.checks import require_constant
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.columns import joined_categories
from sklearn_choice._data.labels import in_order
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.problems import TYPO_ADVICE
from sklearn_choice._data.read import no_cases_error, read_choices, read_weight, settle_problems
from sklearn_choice._data.scaling import refuse_scaled
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._design.facts import Facts
from sklearn_choice._design.formula.settings import follow_formula
from sklearn_choice._design.terms import MAX_TERMS, Terms
from sklearn_choice._design.training import choose_design, likely_typos, warnings_of
from sklearn_choice._typing import Data, Name

Item = TypeVar("Item")
Result = TypeVar("Result")

# Columns that travel with X: y and the metadata, each row's origin, and its case's hash.
_BESIDE = "__sklearn_choice_{}"
_PARTITION, _POSITION, _HASH = map(_BESIDE.format, ["partition", "position", "hash"])
_FAN_IN = 4
# Up to this many cells, a single column may be fetched to look for the marks of a scaler.
_MAX_FETCHED = 10_000_000
_VALUES = ["y", *(field.name for field in fields(Metadata))]


class DistributedBatches(Batches[Item]):
    """Batches that the workers hold, one share per partition."""

    def __init__(self, shares: Sequence[Any]) -> None:
        self._shares = shares

    def __iter__(self) -> Iterator[Item]:
        raise TypeError("This needs all rows in one process: pass pandas data, not Dask.")

    def total(self, function: Callable[[Sequence[Item]], Result]) -> Result:
        return _tree(add, _each(partial(_unless_empty, function), self._shares)).compute()

    def rebuild(self, function: Callable[[Sequence[Item]], Sequence[Result]]) -> Batches[Result]:
        shares = _each(lambda share: _Share(function(share)), self._shares)
        return DistributedBatches(dask.persist(*shares))

    def every(self, step: int) -> Batches[Item]:
        # Staggered, because a share may hold fewer than `step` items.
        staggered = [
            dask.delayed(lambda share, first: _Share(share[first::step]))(share, number % step)
            for number, share in enumerate(self._shares)
        ]
        fewer: Batches[Item] = DistributedBatches(staggered)
        return fewer if fewer.count() else self

    def count(self) -> int:
        return self.total(len) or 0


class _Share(list[Any]):
    """One partition's batches."""


@sizeof.register(_Share)
def _size_of_share(share: _Share) -> int:
    # Workers spill to disk by this estimate. Pickling finds the arrays without copying them.
    buffers: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(share, protocol=5, buffer_callback=buffers.append)
    return len(rest) + sum(buffer.raw().nbytes for buffer in buffers)


@dataclass(frozen=True)
class _Partition:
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


def read_training(
    spec: Spec,
    X: Data,
    y: Data,
    metadata: Metadata,
    *,
    owner: str,
    verbose: int,
    uncentred: Callable[[Terms], Collection[Name]] | None = None,
    max_terms: float = MAX_TERMS,
) -> Encoded:
    """Check the data, agree on the terms, and leave the blocks on the workers."""
    say = print if verbose else lambda message: None
    say(f"Grouping the rows of {X.npartitions} partitions by case")
    frames = dask.persist(*_whole_cases(spec, X, y, metadata))
    sample = _Partition(pd.concat(_compute(partial(_telling_rows, spec), frames)))
    table = Table(sample.X, owner=owner)
    spec = follow_formula(spec, table)
    first = read_choices(spec, table, sample.y, sample.metadata, settle=False)
    layout = first.layout

    say("Checking the cases")
    found = _each(partial(_on_partition, partial(_facts, layout)), frames)
    (joined,) = dask.persist(_tree(_join_facts, found))
    facts, n_clusters = dask.compute(joined[0], dask.delayed(len)(joined[1]))
    if not facts.counts.n_cases:
        raise no_cases_error(spec, facts.counts.dropped)
    if facts.counts.n_cells <= _MAX_FETCHED:
        refuse_scaled(first, partial(_whole_column, frames))
    if typos := likely_typos(spec, facts):
        _compute(lambda part: part.read(layout, typos), frames)
    design = choose_design(layout, facts, uncentred, max_terms)

    say(f"Building the blocks of {facts.counts.n_cases:,} cases")
    shares = [dask.delayed(partial(_blocks, design, None))(frame, joined[1]) for frame in frames]
    blocks: Batches[Block] = DistributedBatches(dask.persist(*shares))
    warnings = tuple(warnings_of(layout, table, facts))
    encoded = Encoded(design, blocks, design.terms.alternatives, None, n_clusters, warnings)
    parts = _each(partial(_on_partition, lambda part: [part.read(design.layout)]), frames)
    return replace(encoded, partitions=DistributedBatches(parts))


def read_scored(design: Design, X: Data, y: Data, metadata: Metadata) -> Encoded:
    """Read data to score; each use builds the blocks anew, and keeps none."""
    frames = dask.persist(*_whole_cases(design.spec, X, y, metadata))
    found = _compute(lambda part: _labels_if_any_case(part.read(design.layout)), frames)
    if not found:
        raise no_cases_error(design.spec, {})
    alternatives = None
    if found[0][0] is not None:
        known = design.terms.alternatives or []
        alternatives = [
            *known,
            *in_order({label for (labels,) in found for label in labels} - set(known)),
        ]
    shares = _each(partial(_blocks, design, alternatives), frames)
    return Encoded(design, DistributedBatches(shares), alternatives)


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
        part = _Partition(frame)
        values = method(part.X, part.metadata)
        origin = {name: frame[name].to_numpy() for name in (_PARTITION, _POSITION)}
        return pd.DataFrame(values, columns=meta.columns[:width]).assign(**origin)

    parts = _each(predicted, _whole_cases(spec, X, None, metadata))
    rows = dd.from_delayed(parts, meta=meta)
    if not spec.one_row_per_case:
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
    if spec.one_row_per_case:
        return frames

    categories = _categories(list(meta.select_dtypes("category")), frames)
    key = as_list(spec.case) or ([_BESIDE.format("groups")] if "groups" in given else [])
    hashed = _each(partial(_with_hash, key), frames)
    rows = dd.from_delayed(hashed, meta=meta.assign(**{_HASH: np.uint64(0)}))
    return _each(partial(_restored, categories), rows.shuffle(_HASH).to_delayed())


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
        *_each(lambda frame: [frame[name].cat.categories for name in names], frames)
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


def _telling_rows(spec: Spec, part: _Partition) -> pd.DataFrame:
    """Pick a few rows of each kind, which give the same layout as all the rows would.

    Rows differ in kind by their labels, by having weight, and by their blank columns.
    """
    frame, table = part.frame, Table(part.frame)
    labels = [_BESIDE.format("y"), _BESIDE.format("alternatives"), spec.alternative]
    kinds = [table.column(name) for name in labels if name in table]
    if (weight := read_weight(spec, table, part.metadata)) is not None:
        kinds.append(weight != 0)
    for _, column in part.X.items():
        if spec.availability is not None and column.nunique() <= 2:
            kinds.append(column)
        elif column.hasnans:
            kinds.append(column.isna())
    codes = [pd.factorize(kind)[0] for kind in kinds]
    earlier = pd.Series(np.arange(len(frame))).groupby(codes).cumcount().to_numpy()
    rows = np.argsort(earlier, kind="stable")[: 2 * MAX_TERMS]
    case = frame[_HASH if _HASH in frame else _POSITION].to_numpy()
    return frame[np.isin(case, case[rows[earlier[rows] < 2 * TELLING_OFFERS]])]


def _whole_column(frames: Sequence[Any], name: Name) -> pd.Series:
    return pd.concat(_compute(lambda part: Table(part.frame).column(name), frames))


def _facts(layout: Layout, part: _Partition) -> tuple[Facts, pd.Index]:
    """Return a partition's facts, and the ids of its clusters."""
    data = part.read(layout)
    clusters = data.keys.get("cluster")
    return Facts.of(data, whole=False), pd.Index([]) if clusters is None else clusters.ids


def _join_facts(
    first: tuple[Facts, pd.Index], second: tuple[Facts, pd.Index]
) -> tuple[Facts, pd.Index]:
    return first[0] + second[0], first[1].append(second[1]).unique()


def _labels_if_any_case(data: ChoiceData) -> tuple[Any] | None:
    return (data.labels,) if data.sets else None


def _blocks(
    design: Design,
    alternatives: list[Any] | None,
    frame: pd.DataFrame,
    clusters: pd.Index | None = None,
) -> _Share:
    """Build the blocks, with alternatives and, at fit, clusters numbered as in all partitions."""
    if frame.empty:
        return _Share()
    data = _Partition(frame).read(design.layout)
    design.require_constant(data, fitting=clusters is not None)
    if clusters is not None and len(clusters):
        codes = clusters.get_indexer(data.keys["cluster"].ids)
        data.sets = [replace(sets, cluster=codes[sets.cluster]) for sets in data.sets]
    return _Share(design.encode(data, keep=True, alternatives=alternatives).blocks)


def _each(function: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    return [dask.delayed(function, traverse=False)(part) for part in parts]


def _on_partition(function: Callable[[_Partition], Result], frame: pd.DataFrame) -> Result | None:
    return function(_Partition(frame)) if len(frame) else None


def _compute(function: Callable[[_Partition], Result], frames: Sequence[Any]) -> list[Any]:
    """Apply a function to each partition that has rows, and gather what is not None."""
    results = dask.compute(*_each(partial(_on_partition, function), frames))
    return [result for result in results if result is not None]


def _unless_empty(
    function: Callable[[Sequence[Item]], Result], share: Sequence[Item]
) -> Result | None:
    return function(share) if share else None


def _tree(join: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    """Join delayed results on the workers, a few at a time, passing over None."""

    def join_present(results: list[Any]) -> Any:
        present = [result for result in results if result is not None]
        return reduce(join, present) if present else None

    while len(parts) > 1:
        parts = _each(
            join_present,
            [parts[first : first + _FAN_IN] for first in range(0, len(parts), _FAN_IN)],
        )
    return parts[0]
