"""Functions of the parameters, and their errors by the delta method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray, FloatArray, IntArray

# A gradient leans on a direction if the cosine of their angle is above this.
_LEANING = 1e-5
#: Central differences move utility by about this much.
STEP = 1e-4

Function = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True)
class Quantity:
    """Some numbers that depend on the parameters. Arithmetic carries the gradients along."""

    value: FloatArray
    #: ``(n_values, n_params)``
    gradient: FloatArray
    #: ``(n_values, n_directions)``: whether a part rests on each of `Delta.flat_directions`.
    rests_on: BoolArray

    def __add__(self, other: "Quantity") -> "Quantity":
        return Quantity(
            self.value + other.value, self.gradient + other.gradient, self.rests_on | other.rests_on
        )

    def __neg__(self) -> "Quantity":
        return Quantity(-self.value, -self.gradient, self.rests_on)

    def __sub__(self, other: "Quantity") -> "Quantity":
        return self + -other

    def __truediv__(self, other: Any) -> "Quantity":
        """Divide by a quantity or by numbers; by zero gives NaN."""
        if not isinstance(other, Quantity):
            other = Quantity(np.atleast_1d(other), np.zeros((1, 1)), np.zeros((1, 1), dtype=bool))
        divisor = np.where(other.value == 0, np.nan, other.value)
        ratio = self.value / divisor
        gradient = (self.gradient - ratio[:, None] * other.gradient) / divisor[:, None]
        return Quantity(ratio, gradient, self.rests_on | other.rests_on)

    def resting_on(self, flat_directions: BoolArray) -> "Quantity":
        """Make every value rest on some more flat directions."""
        return Quantity(self.value, self.gradient, self.rests_on | flat_directions)

    def take(self, positions: IntArray) -> "Quantity":
        """Pick values by position; -1 picks an exact zero."""
        parts: list[Any] = [self.value, self.gradient, self.rests_on]
        return Quantity(*(np.insert(part, len(part), 0, axis=0)[positions] for part in parts))


@dataclass(frozen=True)
class Delta:
    """Turns gradients into errors, where the fit supports them."""

    results: Results

    @property
    def has_errors(self) -> bool:
        """Whether gradients are of any use; if not, they have no columns."""
        return self.results.uncertainty.covariance is not None

    @cached_property
    def scale(self) -> FloatArray:
        """How far one unit of each parameter moves utility; 1 if not at all."""
        scale = np.sqrt(np.abs(self.results.estimate.information.diagonal()))
        return np.where(scale > 0, scale, 1.0)

    @cached_property
    def flat_directions(self) -> FloatArray:
        """``(n_params, n_directions)``: one direction per omitted term, then the unbounded."""
        if not self.has_errors:
            return np.zeros((0, 0))
        return np.hstack([self.results.omitted_directions, self.results.estimate.unbounded])

    @cached_property
    def separated_terms(self) -> BoolArray:
        """``(n_params, n_directions)``: the separated coefficients in each flat direction."""
        results = self.results
        if not self.has_errors:
            return np.zeros((len(results.names), 0), dtype=bool)
        moved = results.parameters.to_coefficients(results.estimate.unbounded) != 0
        return np.pad(
            moved & results.separated[:, None], [(0, 0), (results.estimate.omitted.sum(), 0)]
        )

    def quantity(self, value: FloatArray, gradient: FloatArray) -> Quantity:
        """Wrap values and their gradients."""
        return Quantity(value, gradient, self._leans(gradient))

    def of_function(self, function: Function, involved: IntArray | None = None) -> Quantity:
        """Evaluate a function of the coefficients, or of the `involved` ones alone."""
        value = function(self.results.coefficients)
        if not self.has_errors:
            return self.quantity(value, np.zeros((len(value), 0)))
        return self.quantity(value, self.gradient_of(function, involved))

    def gradient_of(self, function: Function, involved: IntArray | None = None) -> FloatArray:
        """Differentiate a function of the coefficients by the parameters, numerically."""
        centre, table = self.results.coefficients, self.results.parameters
        gradient = np.zeros((len(function(centre)), len(centre)))
        for position in range(len(centre)) if involved is None else involved:
            low, high = centre.copy(), centre.copy()
            low[position] -= self._steps[position]
            high[position] += self._steps[position]
            gradient[:, position] = (function(high) - function(low)) / (high - low)[position]
        return gradient - gradient[:, table.shifted] @ table.shift

    @cached_property
    def _steps(self) -> FloatArray:
        errors = np.sqrt(self.results.covariance.diagonal())
        steps = STEP * np.where(errors > 0, errors, 1e-2 / self.scale)
        return np.maximum(steps, 1e-8 * np.abs(self.results.coefficients))

    def table(self, quantities: Sequence[Quantity], index: pd.Index, confidence: float) -> Any:
        """Tabulate estimates, errors and intervals, with a note where errors are withheld."""
        value = np.concatenate([quantity.value for quantity in quantities]) + 0.0
        gradient = np.vstack([quantity.gradient for quantity in quantities])
        rests_on = np.vstack([quantity.rests_on for quantity in quantities]) | self._leans(gradient)
        uncertainty = self.results.uncertainty
        if uncertainty.covariance is None:
            std_err = np.full(len(value), np.nan)
            notes = [f"no error: {uncertainty.reason}"] * len(value)
        else:
            variance = ((gradient @ uncertainty.covariance) * gradient).sum(axis=1)
            std_err = np.where(rests_on.any(axis=1), np.nan, np.sqrt(np.maximum(variance, 0)))
            notes = [self._note(directions) for directions in rests_on]
        margin = uncertainty.quantile(confidence) * std_err
        columns: dict[str, Any] = {
            "estimate": value,
            "std_err": std_err,
            "ci_lower": value - margin,
            "ci_upper": value + margin,
        }
        return pd.DataFrame(columns | ({"note": notes} if any(notes) else {}), index=index)

    def _leans(self, gradient: FloatArray) -> BoolArray:
        directions = self.flat_directions
        if not directions.size:
            return np.zeros((len(gradient), 0), dtype=bool)
        lengths = np.outer(
            np.linalg.norm(gradient / self.scale, axis=1),
            np.linalg.norm(directions.T * self.scale, axis=1),
        )
        # Separation can drive a probability to exactly 0 or 1, which leaves no gradient.
        saturated = (lengths == 0) & (
            np.arange(lengths.shape[1]) >= self.results.estimate.omitted.sum()
        )
        return (np.abs(gradient @ directions) > _LEANING * lengths) | saturated

    def _note(self, directions: BoolArray) -> str:
        if not directions.any():
            return ""
        results, listed = self.results, self.results.parameters.listed
        omitted = results.estimate.omitted.copy()
        omitted[results.estimate.omitted] = directions[: np.count_nonzero(omitted)]
        separated = np.logical_or.reduce(self.separated_terms[:, directions], axis=1)
        causes = []
        if omitted.any():
            # The terms that were kept in place of the omitted ones share their fate.
            kept = results.repeated_by(omitted)
            mix = f" (collinear with {listed(kept)})" if kept.any() else ""
            causes.append(f"the omitted {listed(omitted)}{mix}")
        if separated.any():
            causes.append(f"the separated {listed(separated)}")
        return f"no error: rests on {' and '.join(causes)}"


def with_notes(table: pd.DataFrame, notes: str | list[str]) -> pd.DataFrame:
    """Add one note for all rows, or one for each, before any that the table has."""
    new = [notes] * len(table) if isinstance(notes, str) else notes
    pairs = zip(new, table.get("note", [""] * len(table)), strict=True)
    return (
        table.assign(note=["; ".join(filter(None, pair)) for pair in pairs]) if any(new) else table
    )


def covariance_root(covariance: FloatArray) -> FloatArray:
    """Return what turns standard normal draws into draws with this covariance.

    It may be singular. Factoring the correlations keeps the columns' units out of it.
    """
    errors = np.sqrt(np.diag(covariance))
    scale = np.where(errors > 0, errors, 1.0)
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    return errors[:, None] * vectors * np.sqrt(np.maximum(values, 0))


def tidy_index(keys: list[tuple[Any, ...]], names: list[Any]) -> pd.Index:
    """Index rows by keys of any type. Levels keep the rows' order, so look-ups are quick."""
    columns = [pd.Index(list(column), tupleize_cols=False) for column in zip(*keys, strict=True)]
    if len(names) == 1:
        return columns[0].rename(names[0])
    codes, levels = zip(*(column.factorize() for column in columns), strict=True)
    return pd.MultiIndex(levels=list(levels), codes=list(codes), names=names)
