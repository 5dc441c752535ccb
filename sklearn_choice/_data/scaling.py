"""Offsets, weights and wide attributes that a scaler has changed column by column.

A scaler leaves an exact statistic in every column that it touched, which raw values show
only by design. Designed levels are round, or the same in all of an attribute's columns.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.values import not_finite, read_numbers
from sklearn_choice._typing import FloatArray, Name

# Round values are multiples of one over any of these.
_GRIDS = np.array([7, 9, 11, 12, 1000])
_HEAD = 1000
_OWN_UNITS = (
    "Let the scaler pass it through, as in ColumnTransformer([('scale', scaler, other_columns)], "
    "remainder='passthrough', verbose_feature_names_out=False)."
)


def refuse_scaled(data: ChoiceData, column: Callable[[Name], pd.Series] | None = None) -> None:
    """Refuse columns whose units matter, where a scaler has evidently changed them.

    Where the data is only a sample, `column` fetches a whole column.
    """
    layout, spec, column = data.layout, data.spec, column or data.table.column
    for stem, names in layout.attributes.items():
        # With its own coefficient and constant, each column may have its own units.
        harmless = spec.fit_intercept and stem in spec.listed_alternative_specific
        if harmless or stem not in layout.features:
            continue
        if sign := _sign_of_scaling(map(column, names.values()), _SIGNS, at_least=2):
            raise ValueError(
                f"Each column of the attribute {stem!r} has {sign}, so they were scaled one by "
                "one. They share a coefficient, so they must share their units, or the result is "
                f"another model. {_OWN_UNITS} For a penalty, set standardize=True."
            )
    for role in ("offset", "weight"):
        # Sampling weights may be multiplied by any number, but not shifted.
        relative = role == "weight" and spec.weight_type == "sampling"
        columns = map(column, layout.columns_of_role(role).values())
        if sign := _sign_of_scaling(columns, [_spans_zero_to_one] if relative else _SIGNS):
            raise ValueError(
                f"The {role} {getattr(spec, role)!r} has {sign}, so it was scaled. It must keep "
                f"its units, or the result is another model. {_OWN_UNITS}"
            )


def _sign_of_scaling(
    columns: Iterable[pd.Series], tests: list[Callable[..., str | None]], at_least: int = 1
) -> str | None:
    """Name the statistic that all the columns share; constant ones show nothing.

    The first column usually settles it, so the others are fetched only if need be.
    """
    signs: dict[Any, str | None] = {}
    varying: list[FloatArray] = []
    for column in columns:
        if column.dtype.kind != "f":
            return None
        tolerance = 1e-6 if column.dtype.itemsize < 8 else 1e-9
        values = np.ascontiguousarray(read_numbers(column, "The column"), dtype=float)
        values = values if (missing := not_finite(values)) is None else values[~missing]
        low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
        if low < high:
            found = {test: test(values, low, high, tolerance) for test in tests}
            tests = [
                test
                for test in tests
                if found[test] and signs.get(test, found[test]) == found[test]
            ]
            if not tests:
                return None
            signs = found
            varying.append(values)
    # Any one column has some range.
    tests = [test for test in tests if len(varying) > 1 or test is not _range]
    if len(varying) < at_least or not tests or all(map(_is_round, varying)):
        return None
    return None if _share_levels(varying) else signs[tests[0]]


def _has_unit_variance(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    """As after StandardScaler, PowerTransformer, or pandas' own ``std``."""
    n = len(values)
    variance = values @ values / n - values.mean() ** 2
    unit = min(abs(variance - 1), abs(variance - 1 + 1 / n)) < tolerance
    return "variance 1" if unit else None


def _has_unit_quartiles(
    values: FloatArray, low: float, high: float, tolerance: float
) -> str | None:
    """As after RobustScaler. Counts and a sample rule out most columns before any sorting."""
    if 2 * max(np.count_nonzero(values < 0), np.count_nonzero(values > 0)) <= len(values):
        tails = np.array([0.25, 0.2, 0.1, 0.05, 0.025, 0.01])
    else:
        sample = np.sort(values[:: max(len(values) // _HEAD, 1)])
        if abs(sample[len(sample) * 3 // 4] - sample[len(sample) // 4] - 1) > 0.25:
            return None
        tails = np.array([0.25])
    widths = np.subtract(*np.quantile(values, [1 - tails, tails]))
    # With unit_variance=True, the width is that of the standard normal.
    unit = np.abs(widths - [np.ones(len(tails)), -2 * ndtri(tails)]).min() < tolerance
    # Shares that pile up at 0 and 1 have such a range too.
    return "the quantiles of a RobustScaler" if unit and high - low > 1 + tolerance else None


def _reaches_one(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    """As after MaxAbsScaler, MinMaxScaler or QuantileTransformer."""
    reaches = abs(max(-low, high) - 1) < tolerance and not _is_clipped(values, low, high)
    return "1 as its largest absolute value" if reaches else None


def _spans_zero_to_one(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    spans = low == 0 and abs(high - 1) < tolerance and not _is_clipped(values, low, high, max)
    return "a range of exactly 0 to 1" if spans else None


def _range(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    """As after MinMaxScaler with another range, or QuantileTransformer to the normal."""
    whole = max(abs(end - round(end, 2)) for end in (low, high)) < tolerance
    if not (whole or abs(low + high) < tolerance) or _is_round(values):
        return None
    if _is_clipped(values, low, high):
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


_SIGNS = [_has_unit_variance, _has_unit_quartiles, _reaches_one, _range]
