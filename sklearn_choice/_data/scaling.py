"""Offsets, weights and wide attributes that a scaler has changed column by column.

A scaler leaves an exact statistic in every column that it touched, which raw values show
only by design. Designed levels are round, or the same in all of an attribute's columns.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.values import not_finite, read_numbers
from sklearn_choice._typing import FloatArray

# Round values are multiples of one over any of these.
_GRIDS = np.array([7, 9, 11, 12, 1000])
_HEAD = 1000
_OWN_UNITS = (
    "Let the scaler pass it through, as in ColumnTransformer([('scale', scaler, other_columns)], "
    "remainder='passthrough', verbose_feature_names_out=False)."
)


def refuse_scaled(data: ChoiceData) -> None:
    """Refuse columns whose units matter, where a scaler has evidently changed them."""
    layout, spec = data.layout, data.spec
    for stem, columns in layout.attributes.items():
        # With its own coefficient and constant, each column may have its own units.
        harmless = spec.fit_intercept and stem in spec.listed_alternative_specific
        if stem in layout.features and stem not in data.columns.levels and not harmless:
            parts = data.columns.take(list(columns.values()), slice(None))
            if sign := _sign_of_scaling(parts, at_least=2):
                raise ValueError(
                    f"Each column of the attribute {stem!r} has {sign}, so they were scaled one by "
                    "one. They share a coefficient, so they must share their units, or the result "
                    f"is another model. {_OWN_UNITS} For a penalty, set standardize=True."
                )
    for role in ("offset", "weight"):
        names = list(layout.columns_of_role(role).values())
        parts = [read_numbers(data.table.column(name, role), f"The {role}") for name in names]
        # Sampling weights may be multiplied by any number, but not shifted.
        relative = role == "weight" and spec.weight_type == "sampling"
        if sign := _sign_of_scaling(parts, tests=[_spans_zero_to_one] if relative else None):
            raise ValueError(
                f"The {role} {getattr(spec, role)!r} has {sign}, so it was scaled. It must keep "
                f"its units, or the result is another model. {_OWN_UNITS}"
            )


def _sign_of_scaling(
    columns: list[NDArray[Any]], at_least: int = 1, tests: list[Callable[..., Any]] | None = None
) -> str | None:
    """Name the statistic that all the columns share; constant ones show nothing."""
    if all(part.dtype.kind != "f" or _is_round(part) for part in columns):
        return None
    tolerance = 1e-6 if any(part.dtype == np.float32 for part in columns) else 1e-9
    tests = tests or [_has_unit_variance, _has_unit_quartiles, _reaches_one, _range]
    signs: list[Any] = []
    varying: list[FloatArray] = []
    for part in columns:
        missing = not_finite(part)
        values = (part if missing is None else part[~missing]).astype(float, copy=False)
        low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
        if low < high:
            found = {test: test(values, low, high, tolerance) for test in tests}
            signs = signs if varying else list(found.values())
            tests = [test for test in tests if found[test] and found[test] in signs]
            if not tests:
                return None
            varying.append(values)
    # Any one column has some range.
    tests = [test for test in tests if len(varying) > 1 or test is not _range]
    if len(varying) < at_least or not tests or _share_levels(varying):
        return None
    return found[tests[0]]


def _has_unit_variance(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    """As after StandardScaler, PowerTransformer, or pandas' own ``std``."""
    n = len(values)
    variance = values @ values / n - values.mean() ** 2
    unit = min(abs(variance - 1), abs(variance - 1 + 1 / n)) < tolerance
    return "variance 1" if unit else None


def _has_unit_quartiles(
    values: FloatArray, low: float, high: float, tolerance: float
) -> str | None:
    """As after RobustScaler. Counting rules out most columns before any sorting."""
    if 2 * max(np.count_nonzero(values < 0), np.count_nonzero(values > 0)) > len(values):
        return None
    first, median, third = np.quantile(values, [0.25, 0.5, 0.75])
    unit = abs(median) < tolerance and abs(third - first - 1) < tolerance
    return "median 0 and interquartile range 1" if unit else None


def _reaches_one(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    """As after MaxAbsScaler, MinMaxScaler or QuantileTransformer."""
    reaches = abs(max(-low, high) - 1) < tolerance and not _is_clipped(values, low, high)
    return "1 as its largest absolute value" if reaches else None


def _spans_zero_to_one(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    spans = low == 0 and abs(high - 1) < tolerance and not _is_clipped(values, low, high, max)
    return "a range of exactly 0 to 1" if spans else None


def _range(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    """As after MinMaxScaler with another range, or QuantileTransformer to the normal."""
    ends = np.array([low, high])
    exact = _is_round(ends) or abs(low + high) < tolerance
    if not exact or _is_clipped(values, low, high):
        return None
    return f"a range of exactly {round(low, 5) + 0:g} to {round(high, 5) + 0:g}"


def _is_clipped(values: FloatArray, low: float, high: float, pick: Any = min) -> bool:
    """Tell whether values pile up at their bounds, as shares do at 0 and 1."""
    at_bounds = pick(np.count_nonzero(values == low), np.count_nonzero(values == high))
    if at_bounds == 1:
        return False
    counts = np.unique(values, return_counts=True)[1]
    return len(counts) > 2 and at_bounds > counts[1:-1].max()


def _is_round(values: NDArray[Any]) -> bool:
    head = values[:: max(len(values) // _HEAD, 1)]
    multiples = head[np.isfinite(head), None] * _GRIDS
    errors = np.abs(multiples - multiples.round()) / (np.abs(multiples) + 1)
    return bool((errors < 2e-7).all(axis=0).any())


def _share_levels(columns: list[FloatArray]) -> bool:
    """Tell whether most of each column's values occur in another: they then have one scale."""
    levels = [np.unique(values.round(6)) for values in columns]
    distinct, counts = np.unique(np.concatenate(levels), return_counts=True)
    return all(np.isin(own, distinct[counts > 1]).mean() > 0.9 for own in levels)
