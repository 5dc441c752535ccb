"""The steps of `_design/training.py` and of scoring, partition by partition."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import pandas as pd

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._dask.partitions import Partition, partitions_of
from sklearn_choice._data.labels import in_order
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.read import read_choices
from sklearn_choice._data.scaling import refuse_scaled
from sklearn_choice._data.settle import no_cases_error
from sklearn_choice._data.spec import Metadata, Spec
from sklearn_choice._data.table import Table
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._design.facts import Facts
from sklearn_choice._design.formula.settings import follow_formula
from sklearn_choice._design.terms import MAX_TERMS, Terms
from sklearn_choice._design.training import choose_design, likely_typos, warnings_of
from sklearn_choice._typing import Data, Name

# Up to this many cells, a single column may be fetched to look for the marks of a scaler.
_MAX_FETCHED = 10_000_000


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
    parts = partitions_of(spec, X, y, metadata)
    sample = Partition(pd.concat(_gather(parts, lambda part: part.telling_rows(spec))))
    table = Table(sample.X, owner=owner)
    spec = follow_formula(spec, table)
    first = read_choices(spec, table, sample.y, sample.metadata, settle=False)
    layout = first.layout

    say("Checking the cases")
    # The clusters' ids may be many, so they stay on the workers.
    (found,) = dask.persist(parts.delayed_total(partial(_Found.of, layout)))
    facts, n_clusters = dask.compute(found.facts, found.clusters.size)
    if not facts.counts.n_cases:
        raise no_cases_error(spec, facts.counts.dropped)
    if facts.counts.n_cells <= _MAX_FETCHED:
        refuse_scaled(first, partial(_whole_column, parts))
    if typos := likely_typos(spec, facts):
        _gather(parts, lambda part: part.read(layout, typos))
    design = choose_design(layout, facts, uncentred, max_terms)

    say(f"Building the blocks of {facts.counts.n_cases:,} cases")
    return Encoded(
        design,
        parts.derive(partial(_blocks, design, None), found.clusters).persisted(),
        design.terms.alternatives,
        n_cluster_codes=n_clusters,
        warnings=tuple(warnings_of(layout, table, facts)),
        partitions=parts.derive(lambda share: [part.read(design.layout) for part in share]),
    )


def read_scored(design: Design, X: Data, y: Data, metadata: Metadata) -> Encoded:
    """Read data to score; each use builds the blocks anew, and keeps none."""

    def labels_in_use(part: Partition) -> list[list[Any] | None]:
        data = part.read(design.layout)
        return [data.labels] if data.sets else []

    parts = partitions_of(design.spec, X, y, metadata)
    if not (found := parts.sum(labels_in_use)):
        raise no_cases_error(design.spec, {})
    alternatives = None
    if found[0] is not None:
        known = design.terms.alternatives or []
        new = in_order(label for labels in found for label in labels or ())
        alternatives = list(dict.fromkeys([*known, *new]))
    return Encoded(design, parts.derive(partial(_blocks, design, alternatives)), alternatives)


@dataclass(frozen=True)
class _Found:
    """The facts of some partitions, and the ids of their clusters."""

    facts: Facts
    clusters: pd.Index

    @classmethod
    def of(cls, layout: Layout, share: Sequence[Partition]) -> "_Found":
        data = share[0].read(layout)
        clusters = data.keys.get("cluster")
        return cls(Facts.of(data, whole=False), pd.Index([]) if clusters is None else clusters.ids)

    def __add__(self, other: "_Found") -> "_Found":
        return _Found(self.facts + other.facts, self.clusters.append(other.clusters).unique())


def _blocks(
    design: Design,
    alternatives: list[Any] | None,
    share: Sequence[Partition],
    clusters: pd.Index | None = None,
) -> list[Block]:
    """Build the blocks, with alternatives and, at fit, clusters numbered as in all partitions."""
    if not share:
        return []
    data = share[0].read(design.layout)
    design.require_constant(data, fitting=clusters is not None)
    if clusters is not None and len(clusters):
        codes = clusters.get_indexer(data.keys["cluster"].ids)
        data.sets = [replace(sets, cluster=codes[sets.cluster]) for sets in data.sets]
    return list(design.encode(data, keep=True, alternatives=alternatives).blocks)


def _whole_column(parts: Batches[Partition], name: Name) -> pd.Series:
    return pd.concat(_gather(parts, lambda part: Table(part.frame).column(name)))


def _gather(parts: Batches[Partition], function: Callable[[Partition], Any]) -> list[Any]:
    return parts.sum(lambda part: [function(part)]) or []
