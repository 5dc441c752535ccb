"""Offsets, weights and wide attributes that a scaler has changed column by column.

A scaler leaves an exact statistic in every column that it touched, which raw values show
only by design, or as fractions that reach 1. The denominators of the values tell these from
whole numbers that a scaler divided.
"""

from collections.abc import Callable, Iterable
from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.values import not_finite, read_numbers
from sklearn_choice._typing import FloatArray, Name

_SAMPLE, _FEW, _DESIGNED_LEVELS, _TRIALS = 1000, 30, 13, 60
# Round values have at most six decimals, or are twelfths or coarser.
_DECIMALS, _COARSE = 10**6, 12
# Where QuantileTransformer cuts off the normal distribution.
_NORMAL_END = -ndtri(1e-7)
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
        if sign := _sign_of_scaling(map(column, columns), _SIGNS_TOGETHER, at_least=2):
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
        # The squares add up to n, or n - 1; this is the quickest look at a whole column.
        n = len(values)
        likely = values.dtype.kind == "f" and abs(values @ values - n) < 1 + 1e-5 * n
        if (
            likely
            and abs(values.mean()) < 1e-6
            and _sign_of_scaling([pd.Series(values)], [_has_unit_variance])
        ):
            varying = [own for own in columns if own.any()]
            if len(varying) > 1 and not _share_levels(varying):
                return f"The column {name!r} has mean 0 and variance 1, so it was scaled by itself"
    return None


def _normalised(data: ChoiceData, names: list[Name]) -> str | None:
    """Tell whether every row has the length 1, in these columns or in all, as after Normalizer."""
    own = np.array(data.columns.take(names, slice(_FEW)), dtype=float)
    if not np.abs(own).max() <= 1:
        return None
    numeric = set(data.layout.dense).difference(data.columns.levels, data.columns.unreadable)
    features = [c for name in numeric for c in data.layout.columns_of(name).values()]
    every = np.array(data.columns.take(features, slice(_FEW)), dtype=float)

    def is_unit(rows: FloatArray, order: int) -> bool:
        return np.allclose(np.linalg.norm(rows, order, axis=0), 1, rtol=1e-6)

    # An attribute's shares add up to 1 by themselves.
    unit = is_unit(own, 2) or is_unit(every, 2) or (is_unit(every, 1) and not is_unit(own, 1))
    if unit and not _is_round(own):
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
        tolerance = 1e-6 if np.dtype(column.dtype.type).itemsize < 8 else 1e-9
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
    if len(varying) < at_least or _are_raw(varying, tolerance) or _share_levels(varying):
        return None
    return signs[tests[0]]


def _is_centred(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    """As after StandardScaler(with_std=False). A balanced design is symmetric as well."""
    centred = abs(values.mean()) < tolerance * high < abs(low + high)
    return "mean 0" if centred else None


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


def _is_cut_normal(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    """As after QuantileTransformer to the normal."""
    return "the range of a QuantileTransformer" if abs(high - _NORMAL_END) < 1e-6 else None


def _spans_zero_to_one(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    spans = low == 0 and abs(high - 1) < tolerance and not _is_clipped(values, low, high)
    return "a range of exactly 0 to 1" if spans else None


def _range(values: FloatArray, low: float, high: float, tolerance: float) -> str | None:
    """As after MinMaxScaler with another range. Any one column has some range."""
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
        return len(counts) > 0 and (counts.max() == 1 or at_bound > 2 * counts.max())
    return at_bound > max(counts.max(), counts.mean() + 4 * np.sqrt(counts.mean() - 1))


def _are_raw(columns: list[FloatArray], tolerance: float) -> bool:
    """Tell designed levels and fractions from whole numbers that were divided by their ranges."""
    found = [_denominators(values, tolerance) for values in columns]
    if not all(found):
        return False
    # A scaler has one divisor for a column; with k out of n, each case has its own.
    unrelated = [np.mean((np.gcd(own, max(own)) == 1) & (np.array(own) > 1)) > 0.2 for own in found]
    if 2 * sum(unrelated) >= len(found):
        return True
    # Many levels show their step, which differs after division by ranges such as 20 and 50.
    if len({lcm(*own) for own in found if len(own) > _DESIGNED_LEVELS}) > 1:
        return False
    grids = [lcm(*own) for own in found]
    same_trials = len(grids) > 1 and lcm(*grids) <= _TRIALS and all(v.min() >= 0 for v in columns)
    return same_trials or all(grid <= _COARSE or _DECIMALS % grid == 0 for grid in grids)


def _denominators(values: FloatArray, tolerance: float) -> list[int]:
    """Write a sample's distinct values as fractions; none if one of them is no simple fraction."""
    limit, error = (_DECIMALS, 1e-15) if tolerance < 1e-6 else (1000, 2e-7)
    found = []
    for value in np.unique(_sample(values)).tolist():
        simple = Fraction(value).limit_denominator(limit)
        if abs(simple - value) > error * max(abs(value), 1):
            return []
        found.append(simple.denominator)
    return found


def _is_round(values: FloatArray) -> bool:
    thousandths = 1000 * _sample(values)
    return bool((np.abs(thousandths - thousandths.round()) <= 2e-7 * np.abs(thousandths)).all())


def _sample(values: FloatArray) -> FloatArray:
    return values[:: max(len(values) // _SAMPLE, 1)]


def _share_levels(columns: list[FloatArray]) -> bool:
    """Tell whether most of each column's values occur in another: they then have one scale."""
    levels = [np.unique(values.round(6)) for values in columns]
    distinct, counts = np.unique(np.concatenate(levels), return_counts=True)
    return all(np.isin(own, distinct[counts > 1]).mean() > 0.9 for own in levels)


_SIGNS = [_has_unit_variance, _has_unit_quartiles, _reaches_one, _is_cut_normal]
# These say nothing about a single column.
_SIGNS_TOGETHER = [*_SIGNS, _range, _is_centred]
