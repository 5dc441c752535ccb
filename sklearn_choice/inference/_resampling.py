"""Samples drawn with replacement from the independent units of a model's data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._data.keys import Key
from sklearn_choice._data.spec import as_list
from sklearn_choice._evaluate.model_on_data import ModelOnData
from sklearn_choice._typing import FloatArray, IntArray, Name


@dataclass(frozen=True)
class Resampler:
    """The units are the model's clusters, else its persons, else its cases or counted choices."""

    data: ModelOnData
    #: The rows in use, unit by unit, and how many each unit has.
    rows: IntArray
    sizes: IntArray
    #: How many times each unit occurred, if frequency weights say so.
    frequencies: FloatArray | None
    #: The raw columns of ids that copies of a unit must not share, as codes.
    ids: dict[Name, IntArray]
    weight: Name
    #: If counted choices are the units: y at `rows` as a matrix, times any frequency weights.
    counts: FloatArray | None

    @classmethod
    def of(cls, data: ModelOnData) -> "Resampler":
        results, rows, spec = data.results, data.rows, data.design.spec
        role = "panel" if spec.cluster is None else "cluster"
        names = getattr(spec, role)
        codes = rows.case if names is None else Key(data.model_table.key(names, role)).codes
        codes = rows.throughout_cases(codes)
        kept = np.flatnonzero(codes >= 0)
        _, unit, sizes = np.unique(codes[kept], return_inverse=True, return_counts=True)
        order, frequencies, counts = kept[np.argsort(unit, kind="stable")], None, None
        if results.frequency_weights and results.counts.weighted and spec.cluster is None:
            frequencies = np.zeros(len(sizes))
            np.maximum.at(frequencies, unit, rows.weight[kept])
        if spec.outcome == "count" and names is None:
            counts = pd.DataFrame(np.asarray(data.y)[order]).to_numpy(float, na_value=np.nan)
            counts = counts if frequencies is None else counts * frequencies.repeat(sizes)[:, None]
        # Ids that are features too must keep their values; one part of a key is enough.
        free = [
            next((name for name in key if name not in results.design.layout.columns_read), key[0])
            for key in map(as_list, (spec.case, spec.panel))
            if key and frequencies is None and counts is None
        ]
        ids = {name: Key([data.table.column(name)]).codes for name in (_raw(data, n) for n in free)}
        weight = None if frequencies is None or spec.weight is None else _raw(data, spec.weight)
        return cls(data, order, sizes, frequencies, ids, weight, counts)

    def refitted(self, seed: int) -> ModelOnData:
        """Draw as many units as the data has, and refit the model to them from the full fit."""
        rng = np.random.default_rng(seed)
        sample = self._units(rng) if self.counts is None else self._choices(self.counts, rng)
        model = sample.refit(start=self.data.results)
        # Drawing counts leaves the cases as they are, with the weights that shares need.
        return (sample if self.counts is None else self.data).with_model(model)

    def _choices(self, counts: FloatArray, rng: np.random.Generator) -> ModelOnData:
        y = np.where(np.isnan(counts), np.nan, _redrawn(np.nan_to_num(counts), rng))
        if hasattr(self.data.y, "columns"):
            y = pd.DataFrame(y, range(-len(y), 0), self.data.y.columns)
        sample = replace(self._take(self.rows), y=y.ravel() if np.ndim(self.data.y) == 1 else y)
        if self.frequencies is None:
            return sample
        return sample.with_weights(np.ones(len(y)), self.weight)

    def _units(self, rng: np.random.Generator) -> ModelOnData:
        if self.frequencies is not None:
            counts = _redrawn(self.frequencies, rng).repeat(self.sizes)
            return self._take(self.rows[counts > 0]).with_weights(counts[counts > 0], self.weight)

        n_units = len(self.sizes)
        units = rng.integers(n_units, size=n_units)
        sizes, draws = self.sizes[units], np.arange(n_units).repeat(self.sizes[units])
        places = np.arange(len(draws)) + (self.sizes.cumsum()[units] - sizes.cumsum())[draws]
        rows = self.rows[places]

        def distinct(codes: IntArray) -> IntArray:
            return pd.factorize(codes[rows] * n_units + draws)[0]

        sample = self._take(rows)
        if sample.metadata.groups is not None:
            groups = distinct(
                Key(self.data.table.key_beside(self.data.metadata.groups, "groups")).codes
            )
            sample = replace(sample, metadata=replace(sample.metadata, groups=groups))
        return sample.with_columns({name: pd.Series(distinct(c)) for name, c in self.ids.items()})

    def _take(self, rows: IntArray) -> ModelOnData:
        """Take rows. What lies beside X gets an unrelated index, since the ids in X's change."""
        sample = self.data.take(rows)
        y, *beside = (
            part.set_axis(range(-len(rows), 0))
            if isinstance(part, pd.Series | pd.DataFrame)
            else part
            for part in (sample.y, *vars(sample.metadata).values())
        )
        return replace(sample, y=y, metadata=type(sample.metadata)(*beside))


def _redrawn(counts: FloatArray, rng: np.random.Generator) -> Any:
    """Count the same number of things, drawn with replacement from those counted."""
    total = counts.sum()
    return rng.multinomial(round(total), counts.ravel() / total).reshape(counts.shape)


def _raw(data: ModelOnData, name: Name) -> Name:
    """Find in the user's X a column that the estimator reads."""
    if not data.steps:
        return name
    layout, known = data.results.design.layout, data.column_name(name)
    for candidate in (known, known.rpartition("__")[2]):
        if found := layout.find_columns(data.table, candidate, transformed=True):
            return next(iter(found.values()))
    raise ValueError(
        f"{data.caller} must change the column {name!r} in its resamples, but X has no such "
        "column. Make it before the pipeline, and pass it through."
    )
