"""Functions of the parameters, and their errors by the delta method."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_choice._core.linalg import quadratic_forms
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
    #: ``(n_values, n_params)``, dense or sparse.
    gradient: Any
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
        if isinstance(other, Quantity):
            ratio = (self / other.value).value
            change = self.gradient - other.gradient * ratio[:, None]
            return Quantity(self.value, change, self.rests_on | other.rests_on) / other.value
        divisor = np.atleast_1d(np.where(other == 0, np.nan, other))
        return Quantity(self.value / divisor, self.gradient * (1 / divisor[:, None]), self.rests_on)

    def resting_on(self, flat_directions: BoolArray) -> "Quantity":
        """Make every value rest on some more flat directions."""
        return Quantity(self.value, self.gradient, self.rests_on | flat_directions)

    def take(self, positions: IntArray) -> "Quantity":
        """Pick values by position; -1 picks an exact zero."""
        rows = np.flatnonzero(positions >= 0)
        shape = (len(positions), len(self.value))
        pick = sparse.csr_array((np.ones(len(rows)), (rows, positions[rows])), shape)
        return Quantity(pick @ self.value, pick @ self.gradient, pick @ self.rests_on > 0)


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

    def table(self, quantities: Iterable[Quantity], index: pd.Index, confidence: float) -> Any:
        """Tabulate estimates, errors and intervals, with a note where errors are withheld."""
        values, errors, reasons = zip(*map(self._errors, quantities), strict=True)
        value, std_err, notes = (
            np.concatenate(values),
            np.concatenate(errors),
            list(chain(*reasons)),
        )
        margin = self.results.uncertainty.quantile(confidence) * std_err
        columns: dict[str, Any] = {
            "estimate": value,
            "std_err": std_err,
            "ci_lower": value - margin,
            "ci_upper": value + margin,
        }
        return pd.DataFrame(columns | ({"note": notes} if any(notes) else {}), index=index)

    def _errors(self, quantity: Quantity) -> tuple[FloatArray, FloatArray, list[str]]:
        """Return the values, their errors, and a note on each error that is withheld."""
        value, uncertainty = quantity.value + 0.0, self.results.uncertainty
        if uncertainty.covariance is None:
            return value, value * np.nan, [f"no error: {uncertainty.reason}"] * len(value)
        rests_on = quantity.rests_on | self._leans(quantity.gradient)
        variance = quadratic_forms(quantity.gradient, uncertainty.covariance)
        withheld, notes = rests_on.any(axis=1), [""] * len(value)
        for row in np.flatnonzero(withheld):
            notes[row] = self._note(rests_on[row])
        std_err = np.sqrt(np.maximum(variance, 0))
        return value, np.where(withheld | np.isnan(value), np.nan, std_err), notes

    def _leans(self, gradient: Any) -> BoolArray:
        directions = self.flat_directions
        if not directions.size:
            return np.zeros((gradient.shape[0], 0), dtype=bool)
        lengths = np.outer(
            np.sqrt(gradient**2 @ self.scale**-2),
            np.linalg.norm(directions.T * self.scale, axis=1),
        )
        # Separation can drive a probability to exactly 0 or 1, which leaves no gradient.
        saturated = (lengths == 0) & (
            np.arange(lengths.shape[1]) >= self.results.estimate.omitted.sum()
        )
        return (np.abs(gradient @ directions) > _LEANING * lengths) | saturated

    def _note(self, directions: BoolArray) -> str:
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
