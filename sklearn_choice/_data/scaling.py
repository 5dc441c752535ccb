"""Offsets, weights and wide attributes that a scaler has changed column by column.

A scaler leaves an exact statistic in every column that it touched, which raw values show
only by design. Designed levels are round and, if many, have one step; or they are the same
in all of an attribute's columns.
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
_HEAD, _FEW, _DESIGNED_LEVELS, _PRICE = 1000, 30, 13, 10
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
        is_text = stem in data.columns.levels or stem in data.columns.unreadable
        if harmless or is_text or stem not in layout.features:
            continue
        columns = list(names.values())
        # Prices and designed levels are mostly round, which a sample shows.
        if _are_designed(data.columns.take(columns, slice(None))):
            continue
        if sign := _sign_of_scaling(map(column, columns), _SIGNS, at_least=2):
            cause: str | None = (
                f"Each column of the attribute {stem!r} has {sign}, so they were scaled one by one"
            )
        else:
            cause = _partly_standardised(data, columns) or _normalised(data, columns)
        if cause:
            raise ValueError(
                f"{cause}. The columns of {stem!r} share a coefficient, so they must share their "
                f"units, or the result is another model. {_OWN_UNITS} For a penalty, set "
                "standardize=True."
            )
    for role in ("offset", "weight"):
        # Sampling weights may be multiplied by any number, but not shifted.
        relative = role == "weight" and spec.weight_type == "sampling"
        own = map(column, layout.columns_of_role(role).values())
        if sign := _sign_of_scaling(own, [_spans_zero_to_one] if relative else _SIGNS):
            raise ValueError(
                f"The {role} {getattr(spec, role)!r} has {sign}, so it was scaled. It must keep "
                f"its units, or the result is another model. {_OWN_UNITS}"
            )


def _partly_standardised(data: ChoiceData, names: list[Name]) -> str | None:
    """Find a column with the mean 0 and the variance 1, beside others with other levels."""
    columns = data.columns.take(names, slice(None))
    for name, values in zip(names, columns, strict=True):
        centred = values.dtype.kind == "f" and abs(values.sum()) < 1e-6 * len(values)
        if centred and _sign_of_scaling([pd.Series(values)], [_has_unit_variance]):
            varying = [own for own in columns if own.any()]
            if len(varying) > 1 and not _share_levels(varying):
                return f"The column {name!r} has mean 0 and variance 1, so it was scaled by itself"
    return None


def _normalised(data: ChoiceData, names: list[Name]) -> str | None:
    """Tell whether every row has the length 1, in these columns or in all, as after Normalizer."""
    if data.columns.levels or data.columns.unreadable:
        return None
    own = np.array(data.columns.take(names, slice(_FEW)), dtype=float)
    if not np.abs(own).max() <= 1 or _is_round(own.ravel()):
        return None
    features = [c for name in data.layout.dense for c in data.layout.columns_of(name).values()]
    every = np.array(data.columns.take(features, slice(_FEW)), dtype=float)
    # An attribute's shares add up to 1 by themselves.
    lengths = [(own, 2), (every, 2), *[(every, 1)] * (len(every) > len(own))]
    if any(
        np.allclose(np.linalg.norm(part, order, axis=0), 1, rtol=1e-6) for part, order in lengths
    ):
        return "Each row has the length 1, so a Normalizer gave each case its own units"
    return None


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
    if len(varying) < at_least or not tests or _are_designed(varying):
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
        tails = np.array([0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05, 0.025, 0.02, 0.01])
    else:
        sample = np.sort(_sample(values))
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
    end = high if high >= -low else low
    reaches = abs(abs(end) - 1) < tolerance and not _is_clipped(values, end)
    return "1 as its largest absolute value" if reaches else None


def _spans_zero_to_one(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    spans = low == 0 and abs(high - 1) < tolerance and not _is_clipped(values, low, high)
    return "a range of exactly 0 to 1" if spans else None


def _range(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    """As after MinMaxScaler with another range, or QuantileTransformer to the normal."""
    whole = max(abs(end - round(end, 2)) for end in (low, high)) < tolerance
    if not (whole or abs(low + high) < tolerance) or _is_round(values):
        return None
    if _is_clipped(values, high):
        return None
    return f"a range of exactly {round(low, 5) + 0:g} to {round(high, 5) + 0:g}"


def _is_clipped(values: FloatArray, *bounds: float) -> bool:
    """Tell whether values pile up at one of some bounds, as shares do at 0 and 1."""
    at_bound = max(np.count_nonzero(values == bound) for bound in bounds)
    if at_bound == 1:
        return False
    counts = np.unique(values, return_counts=True)[1][1:-1]
    # Among whole numbers, one of the bounds may be the most common by chance.
    if len(counts) < _DESIGNED_LEVELS:
        return len(counts) > 0 and at_bound > 2 * counts.max()
    return at_bound > max(counts.max(), counts.mean() + 4 * np.sqrt(counts.mean() - 1))


def _are_designed(columns: list[NDArray[Any]]) -> bool:
    """Tell round levels from whole numbers that were divided by ranges such as 20 and 50."""
    samples = list(map(_sample, columns))
    # Ordinary prices show at one glance: scalers seldom give round values this large.
    together = np.concatenate(samples)
    if together.max(initial=0) > _PRICE and _is_round(together):
        return True
    if not all(map(_is_round, samples)):
        return False
    levels = map(np.unique, samples)
    return len({round(np.diff(own).min(), 5) for own in levels if len(own) > _DESIGNED_LEVELS}) < 2


def _sample(values: FloatArray) -> FloatArray:
    spaced = values[:: max(len(values) // _HEAD, 1)].astype(float)
    return spaced[np.isfinite(spaced)]


def _is_round(values: FloatArray) -> bool:
    multiples = _GRIDS[:, None] * _sample(values)
    errors = np.abs(multiples - multiples.round()) / (np.abs(multiples) + 1)
    return bool((errors < 2e-7).all(axis=1).any())


def _share_levels(columns: list[FloatArray]) -> bool:
    """Tell whether most of each column's values occur in another: they then have one scale."""
    levels = [np.unique(values.round(6)) for values in columns]
    distinct, counts = np.unique(np.concatenate(levels), return_counts=True)
    return all(np.isin(own, distinct[counts > 1]).mean() > 0.9 for own in levels)


_SIGNS = [_has_unit_variance, _has_unit_quartiles, _reaches_one, _range]
