"""How the columns that a model reads respond when a raw column moves a little.

A pipeline is a black box, so this is found by trying. It tells a column that has a
derivative from one that is binned or dummy-coded, and finds a step that suits its units.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np
import pandas as pd

from sklearn_choice._core.parameters import Kind
from sklearn_choice._design.editing import (
    Place,
    differs,
    holds_numbers,
    values_of,
)
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta
from sklearn_choice._typing import FloatArray, Name
from sklearn_choice.inspection._block_sums import STEP
from sklearn_choice.inspection._places import (
    differing,
    places_of,
    with_values,
)

# Halving the step halves a smooth response, but leaves a jump as it is.
_HALVED = 0.6
# A value beyond any bin's edge.
_FAR = 1e18


@dataclass(frozen=True)
class Response:
    """The way in which a numeric raw column reaches utility."""

    #: "levels" if it moves in jumps alone; "broken" if it is smooth only in part.
    kind: Literal["smooth", "levels", "broken", "unused"]
    #: A change that moves utility by about 1, or the column's spread.
    scale: float = 1.0
    #: Whether the path may bend sharply near zero, as a logarithm does.
    may_bend: bool = False

    @classmethod
    def of(cls, sample: ModelOnData, column: Name, rows: Any = True) -> "Response":
        """Examine some rows of a raw column; without a pipeline, one that the model reads."""
        if not sample.steps:
            return cls("smooth", 1 / _sensitivity(sample, column))
        values = values_of(sample.table.column(column))
        try:
            smooth = cls("smooth", _spread(sample, column, values), may_bend=True)
            steps = smooth.steps(values) * (rows & sample.rows.in_use)
            moved = shifts(sample, column, [share * steps for share in (1, 0.5, -1, -0.5)])
        except (ValueError, KeyError):
            # An encoder met a value that it does not know.
            return cls("levels")
        sizes = np.array(
            [np.abs(each[:, sample.rows.in_use]).sum(axis=1) for each in moved.values()]
        )
        whole, half = sizes[:, ::2], sizes[:, 1::2]
        if (half <= _HALVED * whole).all():
            return smooth if sizes.any() else cls("unused")
        return cls("levels" if (half == whole).all() else "broken")

    def steps(self, values: FloatArray) -> FloatArray:
        """Choose a step for each value: small for the model, yet large for rounding."""
        size, scale = np.abs(values), self.scale
        near_zero = np.where(size == 0, 1e-2 * scale, np.clip(size, 1e-5 * scale, scale))
        return np.maximum(STEP * (near_zero if self.may_bend else scale), 64 * np.spacing(size))


def shifts(sample: ModelOnData, column: Name, trials: list[Any]) -> dict[Name, FloatArray]:
    """Add each trial's steps to a raw column; return how each of the model's columns moves.

    The changes have the shape ``(n_trials, n_rows)``.
    """
    place = Place(column, "", np.ones(sample.table.n_rows, dtype=bool))
    values = values_of(sample.table.column(column))
    with warnings.catch_warnings():
        # Trial values may be ones that a transformer warns of.
        warnings.simplefilter("ignore")
        # The unmoved column becomes 64-bit floats too, so that all are rounded alike.
        before, *after = (
            with_values(sample, (place, values + steps)).model_table for steps in (0.0, *trials)
        )
    return {
        name: np.array([_change(before.column(name), table.column(name)) for table in after])
        for name in sample.results.design.layout.columns_read
    }


def require_use(
    sample: ModelOnData, feature: Name, changes: Iterable[tuple[Place, Any]] = ()
) -> None:
    """Refuse changes that could not matter, which would pass for a finding of no effect."""
    layout, places = sample.results.design.layout, places_of(sample, feature)
    used = [
        *layout.columns_read,
        *layout.columns_of_role("availability").values(),
        layout.spec.weight,
    ]
    if sample.steps:
        trials = (with_values(sample, change) for change in chain(_probes(sample, places), changes))
        is_unused = _none_reaches(sample, trials, places, used)
    else:
        is_unused = not any(place.column in used for place in places)
    if is_unused:
        raise ValueError(f"The model does not use {feature!r}, so changing it has no effect.")


def _probes(sample: ModelOnData, places: list[Place]) -> Iterator[tuple[Place, Any]]:
    """Yield changes that tell a dropped column from one whose change stays within a bin."""
    for place in places:
        column = sample.table.column(place.column)
        yield place, np.roll(values_of(column), 1)
        if holds_numbers(column):
            yield from ((place, _FAR), (place, -_FAR))


def _none_reaches(
    sample: ModelOnData, trials: Iterable[ModelOnData], places: list[Place], used: list[Name]
) -> bool:
    """Tell whether some trials change the raw places, but none changes a used column."""
    is_tried = False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for trial in trials:
            try:
                if differing(sample, trial, used):
                    return False
            except (ValueError, KeyError):
                # A step that refuses the values reads them.
                return False
            is_tried |= any(differs(sample.table, trial.table, place.column) for place in places)
    return is_tried


def _change(before: pd.Series, after: pd.Series) -> FloatArray:
    if holds_numbers(before):
        return np.where(before.isna(), 0.0, values_of(after) - values_of(before))
    return ((before.astype(object) != after.astype(object)) & before.notna()).to_numpy(float)


def _sensitivity(sample: ModelOnData, column: Name) -> float:
    """Return about how far one unit of a model's column moves utility."""
    results = sample.results
    feature, terms = results.design.layout.columns_read[column], results.design.terms
    own = [place for place, source in enumerate(terms.features) if source == feature]
    if feature is None or not own:
        return 1.0
    # A coefficient near zero says nothing of the column's units, but its spread does.
    sizes = np.maximum(np.abs(results.params), 1 / Delta(results).scale)
    for position in np.flatnonzero(results.parameters.of_kind(Kind.LOG_SLOPE)):
        sizes[position] = abs(results.family.mean_coefficients(results.params)[position])
    return float(sizes[own].max())


def _spread(sample: ModelOnData, column: Name, values: FloatArray) -> float:
    used = values[sample.rows.in_use & np.isfinite(values)]
    size = float(np.abs(used).max(initial=0.0)) or 1.0
    if len(used) and used.std() > 1e-12 * size:
        return float(used.std())
    # A single value has no spread, and its size misleads if the column is shifted.
    moved = shifts(sample, column, [STEP * size])
    reach = [np.abs(change).max() * _sensitivity(sample, name) for name, change in moved.items()]
    return size / max(1.0, max(reach, default=0.0) / STEP)
