"""Arrays, labels and containers as JSON, with their types."""

import datetime as dt
import json
import math
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_choice._saving import selection
from sklearn_choice._state import TYPE

_WIDTH = 100


class _Form(NamedTuple):
    """How one type turns into simpler values, and back."""

    types: Any
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _write_array(array: Any) -> dict[str, Any]:
    values = array.astype(str) if array.dtype.kind in "mM" else array
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        values = np.where(np.isfinite(array), array.astype(object), array.astype(str))
    return {"dtype": str(array.dtype), "shape": list(array.shape), "values": values.tolist()}


def _read_array(parts: dict[str, Any]) -> Any:
    # NumPy would unpack labels that are tuples.
    make = np.fromiter if parts["dtype"] == "object" else np.array
    return make(parts["values"], parts["dtype"]).reshape(parts["shape"])


def _write_moment(moment: Any) -> list[Any]:
    zone = moment.tzinfo
    return [moment.isoformat(), zone and getattr(zone, "key", getattr(zone, "zone", None))]


def _read_moment(parts: list[Any]) -> pd.Timestamp:
    text, zone = parts
    return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)


def _read_generator(state: Any) -> np.random.RandomState:
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


# The first that fits is used, so subclasses come first.
_FORMS = {
    "float": _Form(float, str, float),
    "tuple": _Form(tuple, list, tuple),
    "frozenset": _Form(frozenset, lambda items: sorted(items, key=repr), frozenset),
    "set": _Form(set, lambda items: sorted(items, key=repr), set),
    "dict": _Form(Mapping, lambda mapping: list(map(list, mapping.items())), dict),
    "array": _Form(np.ndarray, _write_array, _read_array),
    "sparse": _Form(
        sparse.csr_array,
        lambda matrix: [(matrix.data, matrix.indices, matrix.indptr), matrix.shape],
        lambda parts: sparse.csr_array(*parts),
    ),
    "timestamp": _Form(
        pd.Timestamp | np.datetime64, lambda t: _write_moment(pd.Timestamp(t)), _read_moment
    ),
    "datetime": _Form(dt.datetime, _write_moment, lambda p: _read_moment(p).to_pydatetime()),
    "date": _Form(dt.date, str, dt.date.fromisoformat),
    "time": _Form(dt.time, str, dt.time.fromisoformat),
    "timedelta": _Form(dt.timedelta | np.timedelta64, lambda t: str(pd.Timedelta(t)), pd.Timedelta),
    "period": _Form(pd.Period, lambda p: [str(p), p.freqstr], lambda p: pd.Period(*p)),
    "interval": _Form(
        pd.Interval, lambda i: [i.left, i.right, i.closed], lambda i: pd.Interval(*i)
    ),
    "decimal": _Form(Decimal, str, Decimal),
    "uuid": _Form(UUID, str, UUID),
    "bytes": _Form(bytes, bytes.hex, bytes.fromhex),
    "random state": _Form(np.random.RandomState, np.random.RandomState.get_state, _read_generator),
    "splitter": _Form(
        tuple(selection.SPLITTERS.values()), selection.write_splitter, selection.read_splitter
    ),
    "scorer": _Form(selection.ChoiceScorer, selection.write_scorer, selection.read_scorer),
}


def to_json(value: Any) -> Any:
    """Turn a value into what `json` can write."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if type(value) is list:
        return list(map(to_json, value))
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: to_json(item) for key, item in value.items()}
    for name, form in _FORMS.items():
        if isinstance(value, form.types):
            return {TYPE: name, "value": to_json(form.write(value))}
    if isinstance(value, Collection):
        # A range, an index or a view of keys, given where a list would do.
        return to_json(list(value))
    raise TypeError(
        f"save cannot write {value!r}, as loading a {type(value).__name__} would run code. "
        "Use pickle or joblib for this model."
    )


def from_json(value: Any) -> Any:
    """Undo `to_json`."""
    if isinstance(value, list):
        return list(map(from_json, value))
    if not isinstance(value, dict):
        return value
    if value.get(TYPE) in _FORMS:
        return _FORMS[value[TYPE]].read(from_json(value["value"]))
    return {key: from_json(item) for key, item in value.items()}


def readable(value: Any, indent: str = "") -> str:
    """Write JSON with a line for each short value and each row of numbers."""
    line, inner = json.dumps(value, ensure_ascii=False), indent + " "
    is_row = isinstance(value, list) and not any(isinstance(item, list | dict) for item in value)
    if len(indent + line) <= _WIDTH or is_row or not isinstance(value, list | dict):
        return line
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + readable(item, inner) for item in value) + f"\n{indent}]"
    items = (f"{inner}{readable(key)}: {readable(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"
