"""How the columns that a model reads respond when a raw column moves a little.

A pipeline or a formula may do anything, so this is found by trying. It tells a column that has a
derivative from one that is binned or dummy-coded, and finds a step that suits its units.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from sklearn_choice._data.values import holds_numbers, values_of
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import STEP, Delta
from sklearn_choice._evaluate.rows import Place
from sklearn_choice._typing import FloatArray, Name
from sklearn_choice._words import feature_name
from sklearn_choice.inspection._changes import is_encoded, slopes_in

# Halving the step halves a smooth response, but leaves a jump as it is.
_HALVED = 0.6
# A second difference in utility above this is a jump: a smooth one is about STEP squared.
_JUMP = 1e-3


@dataclass(frozen=True)
class Response:
    """The way in which a numeric raw column reaches utility."""

    #: "levels" if it moves in jumps alone; "broken" if it is smooth only in part.
    kind: Literal["smooth", "levels", "broken", "unused"]
    #: A change that moves utility by about 1, or the column's spread.
    scale: float = 1.0
    #: Whether the path may bend sharply near zero, as a logarithm does.
    may_bend: bool = False

    def steps(self, values: FloatArray) -> FloatArray:
        """Choose a step for each value: small for the model, yet large for rounding."""
        size, scale = np.abs(values), self.scale
        near_zero = np.where(size == 0, 1e-2 * scale, np.clip(size, 1e-5 * scale, scale))
        return np.maximum(STEP * (near_zero if self.may_bend else scale), 64 * np.spacing(size))


def response_of(sample: ModelOnData, column: Name, rows: Any = True) -> Response:
    """Examine some rows of a raw column."""
    design, raw = sample.design, sample.table.column(column)
    if not sample.steps and column not in sample.choices.layout.columns_read:
        return Response("unused")
    if not holds_numbers(raw) or is_encoded(sample, column):
        return Response("levels")
    values = values_of(raw)
    if is_linear(sample, column):
        scale = (
            _spread(sample, column, values) if sample.steps else 1 / _sensitivity(sample, column)
        )
        return Response("smooth", scale)
    try:
        smooth = Response("smooth", _spread(sample, column, values), may_bend=True)
        steps = smooth.steps(values) * (rows & sample.rows.in_use)
        moved = _shifts(sample, column, [share * steps for share in (1, 0.5, -1, -0.5)])
    except (ValueError, KeyError):
        # A step met a value that it does not know.
        return Response("levels")
    sizes = np.array([np.abs(each[:, sample.rows.in_use]).sum(axis=1) for each in moved.values()])
    whole, half = sizes[:, ::2], sizes[:, 1::2]
    if not (half <= _HALVED * whole).all():
        return Response("levels" if (half == whole).all() else "broken")
    read = sample.choices.layout.columns_read
    reached = [read[name] for name, size in zip(moved, sizes, strict=True) if size.any()]
    if not reached:
        return Response("unused")
    if all(design.is_plain(feature) for feature in reached):
        return smooth
    return smooth if _is_smooth_in_formula(sample, column, steps) else Response("broken")


def is_linear(sample: ModelOnData, column: Name) -> bool:
    """Tell whether utility is known, without any trial, to be a straight line in a raw column."""
    design, read = sample.design, sample.choices.layout.columns_read
    if not sample.steps:
        return design.is_plain(read[column])
    slopes = slopes_in(sample, {feature_name(column)}, read)
    is_traced = bool(slopes) and read.keys() <= sample.lineage.keys()
    return is_traced and all(np.isfinite(s) and design.is_plain(read[c]) for c, s in slopes.items())


def _moved(sample: ModelOnData, column: Name, steps: Any) -> ModelOnData:
    place = Place(column, "", np.ones(sample.table.n_rows, dtype=bool))
    return sample.with_values((place, values_of(sample.table.column(column)) + steps))


# Trial values may lie outside a function's domain.
@np.errstate(all="ignore")
def _shifts(sample: ModelOnData, column: Name, trials: list[Any]) -> dict[Name, FloatArray]:
    """Add each trial's steps to a raw column; return how each of the model's columns moves.

    The changes have the shape ``(n_trials, n_rows)``.
    """
    # The unmoved column becomes 64-bit floats too, so that all are rounded alike.
    before, *after = (_moved(sample, column, steps).model_table for steps in (0.0, *trials))
    return {
        name: np.array([_change(before.column(name), table.column(name)) for table in after])
        for name in sample.choices.layout.columns_read
        if name in before
    }


@np.errstate(all="ignore")
def _is_smooth_in_formula(sample: ModelOnData, column: Name, steps: FloatArray) -> bool:
    """Tell whether the terms' columns move with a raw column, and nowhere jump or end."""
    sizes = _sizes(sample)

    def utility(steps: Any) -> FloatArray:
        data = _moved(sample, column, steps).read(relative=False)
        return data.by_cell(lambda block: block.product(sizes), unavailable=0.0)

    try:
        low, centre, high = utility(-steps), utility(0.0), utility(steps)
    except ValueError:
        return False
    known = ~np.isnan(centre)
    return bool(
        (high != low)[known].any() and (np.abs(high + low - 2 * centre) < _JUMP)[known].all()
    )


def _change(before: pd.Series, after: pd.Series) -> FloatArray:
    if holds_numbers(before):
        return np.where(before.isna(), 0.0, values_of(after) - values_of(before))
    return ((before.astype(object) != after.astype(object)) & before.notna()).to_numpy(float)


def _sizes(sample: ModelOnData) -> FloatArray:
    """Return about how far one unit of each term's column moves utility."""
    results, n_terms = sample.results, len(sample.design.terms)
    means = np.abs(results.family.mean_coefficients(results.params)[:n_terms])
    # A coefficient near zero says nothing of the column's units, but its spread does.
    is_linear = results.family.linear_terms(results.parameters)[:n_terms]
    return np.maximum(means, is_linear / Delta(results).scale[:n_terms])


def _sensitivity(sample: ModelOnData, column: Name) -> float:
    """Return about how far one unit of a model's column moves utility."""
    design = sample.design
    feature = sample.choices.layout.columns_read[column]
    own = [] if feature is None else design.terms_of(feature)
    return float(_sizes(sample)[own].max(initial=0.0)) or 1.0


def _spread(sample: ModelOnData, column: Name, values: FloatArray) -> float:
    used = values[sample.rows.in_use & np.isfinite(values)]
    size = float(np.abs(used).max(initial=0.0)) or 1.0
    if len(used) and used.std() > 1e-12 * size:
        return float(used.std())
    # A single value has no spread, and its size misleads if the column is shifted.
    moved = _shifts(sample, column, [STEP * size])
    reach = [np.abs(change).max() * _sensitivity(sample, name) for name, change in moved.items()]
    return size / max(1.0, max(reach, default=0.0) / STEP)
