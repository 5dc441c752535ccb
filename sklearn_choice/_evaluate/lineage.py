"""Where the columns that leave a pipeline's steps come from, read off the fitted steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import _safe_indexing

from sklearn_choice._data.table import Header
from sklearn_choice._typing import Name
from sklearn_choice._words import feature_name

LINEAR_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
SCALERS = (
    *LINEAR_SCALERS,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.Normalizer,
)
_ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)


@dataclass(frozen=True)
class Scaling:
    """What a scaler did to one column; NaN if that is no straight line."""

    scaler: type
    slope: float
    shift: float

    @property
    def is_idle(self) -> bool:
        return self.slope == 1 and self.shift == 0


@dataclass(frozen=True)
class Lineage:
    """The history of one column. Earlier columns go by their names, raw or made by a step."""

    name: str
    #: All the columns that it may depend on, itself included.
    sources: frozenset[str]
    #: Its change per unit of the columns of which it is known to be a linear function.
    slopes: dict[str, float] = field(default_factory=dict)
    #: The sources that an encoder read as levels.
    encoded: frozenset[str] = frozenset()
    scalings: tuple[Scaling, ...] = ()

    @classmethod
    def fresh(cls, name: str) -> "Lineage":
        """Describe a column that depends on no other."""
        return cls(name, frozenset([name]), {name: 1.0})

    def named(self, name: str) -> "Lineage":
        """Give it another name; a new one is a column in its own right."""
        if name in self.sources:
            return replace(self, name=name)
        slopes = {**self.slopes, name: 1.0}
        return replace(self, name=name, sources=self.sources | {name}, slopes=slopes)

    def times(self, factor: float) -> "Lineage":
        return replace(self, slopes={name: factor * old for name, old in self.slopes.items()})


def raw_names(steps: Sequence[Any]) -> list[str]:
    """List the columns that the first step was fitted to, if it knows them."""
    found = _input_of(steps[0])
    return _positions(found) if isinstance(found, int) else found or []


def trace(steps: Sequence[Any], header: Header) -> dict[Name, Lineage]:
    """Follow every column through the steps, to the estimator that was fitted to `header`."""
    columns = [Lineage.fresh(name) for name in raw_names(steps)]
    output = list(map(feature_name, header.names)) if header.named else len(header.names)
    return dict(zip(header.names, _through_all(steps, columns, output), strict=True))


def _through_all(steps: Sequence[Any], columns: list[Lineage], output: Any) -> list[Lineage]:
    steps = [step for step in steps if step not in (None, "passthrough")]
    for step, following in zip(steps, [*map(_input_of, steps[1:]), output], strict=False):
        columns = _through(step, columns, following)
        if isinstance(following, list):
            columns = [column.named(name) for column, name in zip(columns, following, strict=True)]
    return columns


def _through(step: Any, columns: list[Lineage], output: Any) -> list[Lineage]:
    """Pass one step, whose `output` is known by its names, by its width, or not at all."""
    if isinstance(step, FrozenEstimator):
        return _through(step.estimator, columns, output)
    if isinstance(step, Pipeline):
        return _through_all([part for _, part in step.steps], columns, output)
    found = _through_known(step, columns) if columns else None
    width = len(output) if isinstance(output, list) else output
    if found is not None and width in (None, len(found)):
        return found
    if isinstance(output, list):
        return _mixed(columns, output)
    if width in (None, len(columns)):
        return _mixed(columns, [column.name for column in columns])
    return _mixed(columns, _positions(width))


def _through_known(step: Any, columns: list[Lineage]) -> list[Lineage] | None:
    """Pass a step of scikit-learn's whose output can be listed."""
    names = list(getattr(step, "feature_names_in_", [column.name for column in columns]))
    names = names if len(set(names)) == len(columns) else _positions(len(columns))
    by_name = dict(zip(names, columns, strict=True))
    if isinstance(step, ColumnTransformer | FeatureUnion):
        return _side_by_side(step, by_name)
    if isinstance(step, preprocessing.FunctionTransformer):
        return columns if step.func is None else None
    if isinstance(step, SCALERS):
        return _scaled(step, columns)
    if isinstance(step, SimpleImputer | SelectorMixin):
        outputs = step.get_feature_names_out(names)
        return [by_name.get(name) or Lineage.fresh(name) for name in outputs]
    if isinstance(step, _ENCODERS):
        return [_encoded(name, by_name) for name in step.get_feature_names_out(names)]
    if isinstance(step, preprocessing.PolynomialFeatures):
        parts = [[columns[place] for place in np.flatnonzero(row)] for row in step.powers_]
        outputs = zip(parts, step.powers_, step.get_feature_names_out(names), strict=True)
        return [own[0] if sum(row) == 1 else _mixed(own, [name])[0] for own, row, name in outputs]
    return None


def _side_by_side(step: Any, by_name: dict[str, Lineage]) -> list[Lineage]:
    columns, weights = list(by_name.values()), step.transformer_weights or {}
    if isinstance(step, FeatureUnion):
        parts = [(name, part, columns, None) for name, part in step.transformer_list]
    else:
        places = pd.DataFrame([range(len(columns))], columns=list(by_name))
        parts = [
            (name, part, [columns[p] for p in np.ravel(_safe_indexing(places, key, axis=1))], width)
            for name, part, key in step.transformers_
            if (width := step.output_indices_[name].stop - step.output_indices_[name].start)
        ]
    return [
        column.times(weights.get(name, 1.0))
        for name, part, own, width in parts
        if part != "drop"
        for column in _through_all([part], own, width)
    ]


def _scaled(scaler: Any, columns: list[Lineage]) -> list[Lineage]:
    if isinstance(scaler, preprocessing.Normalizer):
        # It divides by the length of the row, so each column depends on all.
        columns = _mixed(columns, [column.name for column in columns])
    if isinstance(scaler, LINEAR_SCALERS):
        slopes, shifts = (np.broadcast_to(part, len(columns)) for part in _line_of(scaler))
        scalings = [Scaling(type(scaler), *line) for line in zip(slopes, shifts, strict=True)]
        columns = [column.times(slope) for column, slope in zip(columns, slopes, strict=True)]
    else:
        scalings = [Scaling(type(scaler), np.nan, np.nan)] * len(columns)
        columns = [replace(column, slopes={}) for column in columns]
    return [
        column if scaling.is_idle else replace(column, scalings=(*column.scalings, scaling))
        for column, scaling in zip(columns, scalings, strict=True)
    ]


def _line_of(scaler: Any) -> tuple[Any, Any]:
    """Return the slopes and shifts of a linear scaler."""
    if isinstance(scaler, preprocessing.MinMaxScaler):
        return scaler.scale_, scaler.min_
    slope = 1.0 if scaler.scale_ is None else 1 / scaler.scale_
    if getattr(scaler, "with_mean", False):
        return slope, -slope * scaler.mean_
    return slope, -slope * scaler.center_ if getattr(scaler, "with_centering", False) else 0.0


def _encoded(name: str, inputs: dict[str, Lineage]) -> Lineage:
    """Describe an encoder's output, whose name starts with that of its input."""
    starts = [own for own in inputs if name.startswith(own)]
    columns = [inputs[max(starts, key=len)]] if starts else list(inputs.values())
    levels = frozenset(own for column in columns for own in (column.name, *column.slopes))
    (result,) = _mixed(columns, [name])
    return replace(result, encoded=result.encoded | levels)


def _mixed(columns: list[Lineage], names: list[str]) -> list[Lineage]:
    """Describe outputs that may be any function of the columns. A name keeps its scalings."""
    if not columns:
        return [Lineage(name, frozenset([name])) for name in names]
    sources = frozenset().union(*(column.sources for column in columns))
    encoded = frozenset().union(*(column.encoded for column in columns))
    scalings = {column.name: column.scalings for column in columns}
    return [
        Lineage(name, sources, {}, encoded, scalings.get(name, ())).named(name) for name in names
    ]


def _input_of(step: Any) -> list[str] | int | None:
    names = getattr(step, "feature_names_in_", None)
    return getattr(step, "n_features_in_", None) if names is None else list(names)


def _positions(width: int) -> list[str]:
    return [f"x{place}" for place in range(width)]
