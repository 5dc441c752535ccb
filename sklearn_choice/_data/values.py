"""One column read as numbers, as levels, or as yes and no."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._data.dates import is_typed_date
from sklearn_choice._data.labels import NO_LEVEL, Labels
from sklearn_choice._typing import BoolArray
from sklearn_choice._words import counted, first_few

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_TIME_KINDS = {"date", "datetime", "time", "timedelta", "period"}
# A number as people type it, with any separators, sign, currency or unit; not "2nd".
_TYPED_NUMBER = re.compile(
    r"""(?! \d+ (st|nd|rd|th) $ )
    ( [^\w<>≤≥]{0,3} | [A-Z]{3}\s? | [A-Z]{1,2}\$\s? | (kr|Rs|Fr|zł|Kč|Ft)\.?\s? )
    \d [\d.,:'’\s]* ( [eE][-+]?\d+ | h\s?\d+ )? \s*
    ( [^\W\d_]{1,7} (/[^\W\d_]+)? \.? | [%€$£¥)] | (?<=[,.])[-–] )?""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r"\W+|#?n/?a|nan|null|none|missing|unknown", re.IGNORECASE)
_YES = {"yes", "true", "1"}
_NO = {"no", "false", "0"}


@dataclass(frozen=True)
class Flags:
    """A yes/no column."""

    yes: BoolArray
    #: None if no value is missing.
    missing: BoolArray | None
    #: The column's own spellings of no and yes.
    spellings: NDArray[Any]


def read_feature(
    series: pd.Series, where: str, *, text: bool | None = None
) -> NDArray[Any] | Labels:
    """Read numbers (NaN if missing) or levels; `text` says which, where the fit decided."""
    categorical = isinstance(series.dtype, pd.CategoricalDtype)
    if text or (categorical and text is None):
        return Labels.read(series)
    if text is None and _holds_text(series):
        labels = Labels.read(series)
        _refuse_typed_values(labels.values, where)
        return labels
    return read_numbers(series, where)


def read_numbers(series: pd.Series, where: str) -> NDArray[Any]:
    """Read numbers of any type, without a copy if they are NumPy's; NaN if missing."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return series.to_numpy()
    kind = pd.api.types.infer_dtype(series) if series.dtype.kind == "O" else series.dtype
    if series.dtype.kind in "mMc" or str(kind) in _TIME_KINDS:
        if series.isna().all():
            return np.full(len(series), np.nan)
        raise ValueError(
            f"{where} has the type {kind}. Convert it to real numbers, such as days or "
            "minutes, or leave it out with features=."
        )
    if series.dtype.kind not in "biuf":
        series = series.astype(object)
    if _holds_text(series):
        text = [value for value in series.dropna().unique() if isinstance(value, str)]
        raise ValueError(_convert_advice(where, "must hold numbers, but holds text", text))
    try:
        return series.to_numpy(dtype=float, na_value=np.nan)
    except TypeError as error:
        raise TypeError(f"{where} holds neither numbers nor text: {error}") from None


def holds_numbers(column: pd.Series) -> bool:
    """Tell quantities from text, categories and booleans."""
    kind = column.infer_objects().dtype.kind
    return kind in "iuf" or pd.api.types.infer_dtype(column) in ("integer", "floating", "decimal")


def values_of(column: pd.Series) -> Any:
    """Return a column as 64-bit floats, or else as an array of its labels."""
    if holds_numbers(column):
        return read_numbers(column, "The column").astype(float, copy=False)
    return column.to_numpy()


def read_flags(series: pd.Series, where: str, advice: str = "") -> Flags:
    """Read True/False, 1/0 or yes/no in any letter case, and refuse anything else."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        values = series.to_numpy()
        yes = values if values.dtype == bool else values == 1
        if yes is values or np.count_nonzero(values) == np.count_nonzero(yes):
            return Flags(yes, None, np.array([0, 1], dtype=values.dtype))

    labels = Labels.read(series)
    meanings = [_meaning(label) for label in labels.values]
    if None in meanings:
        wrong = [code for code, meaning in enumerate(meanings) if meaning is None]
        found = first_few(labels.values[code] for code in wrong)
        rows = counted(np.count_nonzero(np.isin(labels.codes, wrong)), "row")
        message = f"{where} must be 0/1, True/False or yes/no, but holds {found} in {rows}."
        raise ValueError(f"{message} {advice}".strip())
    spelled = dict(zip(meanings[::-1], labels.values[::-1], strict=True))
    text = any(isinstance(label, str) for label in labels.values)
    no, yes = ("no", "yes") if text else (False, True)
    return Flags(
        np.array([*meanings, False], dtype=bool)[labels.codes],
        labels.missing if labels.missing.any() else None,
        np.array([spelled.get(False, no), spelled.get(True, yes)], dtype=object if text else None),
    )


def not_finite(values: NDArray[Any]) -> BoolArray | None:
    """Mark missing and infinite numbers; None if there are none."""
    if values.dtype.kind != "f":
        return None
    finite = np.isfinite(values)
    return None if finite.all() else ~finite


def _meaning(label: Any) -> bool | None:
    if not isinstance(label, str):
        return bool(label) if label in (0, 1) else None
    word = label.strip().casefold()
    return word in _YES if word in _YES | _NO else None


def _holds_text(series: pd.Series) -> bool:
    if series.dtype != object:
        return pd.api.types.is_string_dtype(series.dtype)
    kind = pd.api.types.infer_dtype(series, skipna=True)
    return kind not in _NUMBER_KINDS and any(isinstance(value, str) for value in series.array)


def _refuse_typed_values(levels: list[Any], where: str) -> None:
    words = [str(level).strip() for level in levels[:1000] if level != NO_LEVEL]
    telling = [word for word in words if not _PLACEHOLDER.fullmatch(word)]
    dates = [word for word in telling if is_typed_date(word)]
    if dates and 2 * len(dates) >= len(telling):
        raise ValueError(
            f"{where} is text that holds dates, such as {first_few(dates, 3)}. Convert it with "
            "pandas.to_datetime and derive a number or a label, such as .dt.dayofyear or "
            ".dt.day_name(), or leave it out with features=. If each date is a category, say so "
            "with .astype('category')."
        )
    numbers = [word for word in telling if _TYPED_NUMBER.fullmatch(word)]
    if numbers and 2 * len(numbers) >= len(telling):
        advice = _convert_advice(where, "is text that holds numbers", levels)
        raise ValueError(f"{advice} If these are categories, say so with .astype('category').")


def _convert_advice(where: str, fault: str, values: list[Any]) -> str:
    unreadable = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce").isna()
    culprits = [value for value, bad in zip(values, unreadable, strict=True) if bad] or values
    return (
        f"{where} {fault}, such as {first_few(culprits, 3)}. Convert it with pandas.to_numeric, "
        "or read the file with decimal=, thousands= or na_values=."
    )
