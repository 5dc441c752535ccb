"""Arrays, labels and containers as JSON, with their types."""

import base64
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
from sklearn_choice._state import TYPE, is_flat

_WIDTH = 100
# Nobody reads a longer array, and its digits take 30 times as long to write as its bytes.
_MOST_SPELLED = 10_000
_dumps = json.JSONEncoder(ensure_ascii=False).encode


class _Form(NamedTuple):
    """How one type turns into simpler values, and back."""

    types: Any
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _write_array(array: Any) -> dict[str, Any]:
    if array.dtype.kind in "fiub" and array.size > _MOST_SPELLED:
        packed = base64.b64encode(array.tobytes()).decode()
        return {"dtype": array.dtype.str, "shape": list(array.shape), "base64": packed}
    values = array.astype(str) if array.dtype.kind in "mM" else array
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        values = np.where(np.isfinite(array), array.astype(object), array.astype(str))
    return {"dtype": str(array.dtype), "shape": list(array.shape), "values": values.tolist()}


def _read_array(parts: dict[str, Any]) -> Any:
    if "base64" in parts:
        packed = bytearray(base64.b64decode(parts["base64"]))
        return np.frombuffer(packed, parts["dtype"]).reshape(parts["shape"])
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
        return value if _is_plain(value) else list(map(to_json, value))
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


def _is_plain(items: list[Any]) -> bool:
    types = set(map(type, items))
    return types <= {int, str, bool} or (types == {float} and math.isfinite(sum(items)))


def from_json(value: Any) -> Any:
    """Undo `to_json`."""
    if isinstance(value, list):
        return value if is_flat(value) else list(map(from_json, value))
    if not isinstance(value, dict):
        return value
    if value.get(TYPE) in _FORMS:
        return _FORMS[value[TYPE]].read(from_json(value["value"]))
    return {key: from_json(item) for key, item in value.items()}


def readable(value: Any, indent: str = "") -> str:
    """Write JSON with a line for each short value and each row of numbers."""
    inner = indent + " "
    if isinstance(value, dict):
        items = [f"{_dumps(key)}: {readable(item, inner)}" for key, item in value.items()]
    elif isinstance(value, list) and {list, dict} & set(map(type, value)):
        items = [readable(item, inner) for item in value]
    else:
        return _dumps(value)
    start, end = ("{", "}") if isinstance(value, dict) else ("[", "]")
    if len(indent) + sum(len(item) + 2 for item in items) <= _WIDTH:
        return start + ", ".join(items) + end
    return f"{start}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{end}"
