"""The functions of a formula that learn from the training data. What they learn is plain data."""

from dataclasses import dataclass
from functools import cached_property
from math import factorial
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from scipy.interpolate import BSpline, PPoly, make_interp_spline

from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray

_MOST_COLUMNS = 100


@saved("scaling")
@dataclass(frozen=True)
class Scaling:
    """Subtracts the training mean, and divides by a spread."""

    mean: float
    spread: float = 1.0

    def __call__(self, x: FloatArray) -> FloatArray:
        return (x - self.mean) / self.spread


@saved("polynomials")
@dataclass(frozen=True)
class Polynomials:
    """Polynomials by their recurrence ``p[k + 1] = (x - alpha[k]) p[k] - beta[k] p[k - 1]``."""

    alpha: list[float]
    beta: list[float]
    norms: list[float]

    @property
    def width(self) -> int:
        return len(self.norms)

    def __call__(self, x: FloatArray) -> FloatArray:
        columns: list[Any] = [0.0, 1.0]
        for alpha, beta in zip(self.alpha, self.beta, strict=True):
            columns.append((x - alpha) * columns[-1] - beta * columns[-2])
        return np.array([p / norm for p, norm in zip(columns[2:], self.norms, strict=True)])


@saved("spline")
@dataclass(frozen=True)
class Spline:
    """A basis of splines, which go on as straight lines beyond the outer knots."""

    knots: list[float]
    degree: int
    #: Natural splines that are 1 at one knot and 0 at the others; else B-splines, less the first.
    natural: bool = False

    @property
    def width(self) -> int:
        return len(self.knots) if self.natural else len(self.knots) + self.degree - 2

    @cached_property
    def _pieces(self) -> PPoly:
        if self.natural:
            basis = make_interp_spline(self.knots, np.eye(self.width), bc_type="natural")
        else:
            padded = np.pad(self.knots, self.degree, mode="edge")
            basis = BSpline(padded, np.eye(self.width + 1)[:, 1:], self.degree)
        # Taylor's expansion at each knot; the lowest also starts a piece that serves all below it.
        starts = np.append(self.knots[0], np.unique(self.knots))
        taylor = np.array([basis(starts, nu=k) / factorial(k) for k in range(self.degree + 1)])
        taylor[2:, [0, -1]] = 0.0
        return PPoly(taylor[::-1], np.append(starts, np.inf))

    def __call__(self, x: FloatArray) -> FloatArray:
        return np.moveaxis(self._pieces(x), -1, 0)


Transform: TypeAlias = Scaling | Polynomials | Spline

# Each function below takes the training values and how often each counts (None for once).


def center(x: FloatArray, counts: FloatArray | None) -> Scaling:
    """Learn the mean."""
    return Scaling(float(np.average(x, weights=counts)))


def scale(x: FloatArray, counts: FloatArray | None) -> Scaling:
    """Learn the mean and the standard deviation, with R's n - 1."""
    _require_distinct(x, 2)
    mean, n = center(x, counts).mean, len(x) if counts is None else counts.sum()
    variance = np.average((x - mean) ** 2, weights=counts) * n / (n - 1)
    return Scaling(mean, float(np.sqrt(variance)))


def poly(
    x: FloatArray, counts: FloatArray | None, degree: int = 1, raw: bool = False
) -> Polynomials:
    """Learn polynomials that are orthonormal on the training values, as R's are."""
    _require_count("degree", degree, 1)
    if raw:
        return Polynomials([0.0] * degree, [0.0] * degree, [1.0] * degree)
    _require_distinct(x, degree + 1)
    weights = np.ones(len(x)) if counts is None else counts
    alpha, beta, squares = [], [], [float(weights.sum())]
    previous, current = np.zeros(len(x)), np.ones(len(x))
    for k in range(degree):
        alpha.append(float((weights * x) @ current**2) / squares[k])
        beta.append(squares[k] / squares[k - 1] if k else 0.0)
        previous, current = current, (x - alpha[k]) * current - beta[k] * previous
        squares.append(float(weights @ current**2))
    return Polynomials(alpha, beta, np.sqrt(squares[1:]).tolist())


def bs(
    x: FloatArray,
    counts: FloatArray | None,
    df: int | None = None,
    knots: list[float] | None = None,
    degree: int = 3,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Spline:
    """Learn the knots of B-splines: quantiles of the training values, as in R."""
    _require_count("degree", degree, 1)
    low, high = _bounds(x, df, knots, lower_bound, upper_bound)
    if df is not None:
        _require_count("df", df, degree)
        found = _quantiles(x, counts, np.linspace(0, 1, df - degree + 2)[1:-1])
        knots = found[(low < found) & (found < high)].tolist()
    return Spline([low, *sorted(map(float, knots or [])), high], degree)


def cr(
    x: FloatArray,
    counts: FloatArray | None,
    df: int | None = None,
    knots: list[float] | None = None,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Spline:
    """Learn the knots of natural cubic splines: quantiles of the distinct values, as in mgcv."""
    low, high = _bounds(x, df, knots, lower_bound, upper_bound)
    if knots is None:
        _require_count("df", df, 2)
        assert df is not None
        distinct = np.unique(x[(low <= x) & (x <= high)])
        _require_distinct(distinct, 2)
        knots = np.quantile(distinct, np.linspace(0, 1, df)[1:-1]).tolist()
    return Spline([low, *sorted(set(map(float, knots))), high], 3, natural=True)


def _bounds(x: FloatArray, df: Any, knots: Any, low: Any, high: Any) -> tuple[float, float]:
    if df is not None and knots is not None:
        raise ValueError("give either df or knots")
    if low is None or high is None:
        _require_distinct(x, 2)
    low, high = x.min() if low is None else low, x.max() if high is None else high
    inner = [] if knots is None else knots
    if not isinstance(inner, list) or not all(isinstance(k, Real) for k in [low, *inner, high]):
        raise ValueError("the bounds must be numbers, and knots a list of numbers")
    if low >= high or not all(low < knot < high for knot in inner):
        raise ValueError(
            f"the knots must lie between the bounds {low:g} and {high:g}; move them, or set "
            "lower_bound and upper_bound"
        )
    return float(low), float(high)


def _quantiles(x: FloatArray, counts: FloatArray | None, shares: FloatArray) -> FloatArray:
    """Return what `numpy.quantile` gives for the values repeated by their counts."""
    if counts is None:
        return np.quantile(x, shares)
    order = np.argsort(x)
    ends = counts[order].cumsum()
    ranks, fractions = np.divmod((ends[-1] - 1) * shares, 1)
    below, above = (
        x[order.take(np.searchsorted(ends, rank, "right"), mode="clip")]
        for rank in (ranks, ranks + 1)
    )
    return below + fractions * (above - below)


def _require_count(name: str, value: Any, least: int) -> None:
    if not isinstance(value, int) or not least <= value <= _MOST_COLUMNS:
        raise ValueError(f"{name} must be a whole number from {least} to {_MOST_COLUMNS}")


def _require_distinct(x: FloatArray, least: int) -> None:
    if len(np.unique(x[:1000])) < least and len(np.unique(x)) < least:
        raise ValueError(f"it needs at least {least} distinct values in the training data")
