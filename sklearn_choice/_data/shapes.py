"""The forms that an estimator's data parameters may take, and the words for them."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._words import first_few


def check_shapes(settings: Mapping[str, Any], layout: str) -> None:
    """Refuse a setting of the wrong form, and show the right one."""
    for name, (fits, shape) in (_SHAPES | _LAYOUT_SHAPES[layout]).items():
        if (value := settings[name]) is not None and not fits(value):
            raise ValueError(f"{name}= takes {shape.format(name)}; got {_shown(value)}.")


def _is_label(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_label, value))
    return pd.api.types.is_scalar(value) or not (
        pd.api.types.is_list_like(value) or callable(value) or isinstance(value, slice)
    )


def _is_name(value: Any) -> bool:
    # True would pass for the position 1.
    return _is_label(value) and not isinstance(value, bool | np.bool_)


def _is_list(value: Any, is_item: Any = _is_name) -> bool:
    plain = pd.api.types.is_list_like(value) and not isinstance(value, Mapping | Iterator)
    return plain and getattr(value, "ndim", 1) == 1 and all(map(is_item, value))


def _is_names(value: Any) -> bool:
    return _is_name(value) or _is_list(value)


def _is_key(value: Any) -> bool:
    """Tell the names of a key's columns from its values, which repeat."""
    names = value if pd.api.types.is_list_like(value) else [value]
    return _is_names(value) and len(set(names)) == len(names)


def _is_classes(value: Any) -> bool:
    return _is_list(value, _is_label) and len(set(value)) == len(value) > 1


def _is_subsets(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return _is_names(value)
    return all(_is_label(own) or (_is_list(own, _is_label) and len(own)) for own in value.values())


def _is_columns(value: Any) -> bool:
    return isinstance(value, Mapping) and bool(value) and all(map(_is_name, value.values()))


def _is_attributes(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return _is_names(value)
    return all(columns is None or _is_columns(columns) for columns in value.values())


def _shown(value: Any) -> str:
    if isinstance(value, list | Set):
        return f"[{first_few(value)}]"
    return f"a {type(value).__name__} of values" if hasattr(value, "shape") else repr(value)


_NAME = _is_name, "the name of one column or index level, as in {0}='{0}'"
_KEY = _is_key, "the name of a column or index level, or a list of names, as in {}=['id', 'trip']"
_NAMES = _is_names, "a list of names, as in {}=['price', 'income']"
_SUBSETS = (
    _is_subsets,
    "a list of columns, or a dict that lists each column's alternatives, as in "
    "{}={{'income': ['bus', 'train']}}",
)
_STEM = (
    lambda value: _is_name(value) or _is_columns(value),
    "the stem of a set of columns, as in {0}='av' for av_bus and av_car, or a dict, as in "
    "{0}={{'bus': 'av_bus', 'car': 'av_car'}}",
)
#: For each setting, a test of its shape and the words for it.
_SHAPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(["case", "cluster", "panel"], _KEY),
    **dict.fromkeys(["alternative", "weight", "scale"], _NAME),
    **dict.fromkeys(["features", "traits"], _NAMES),
    **dict.fromkeys(["case_specific", "alternative_specific"], _SUBSETS),
    "base_alternative": (_is_label, "one label, as in {}='car'"),
    "classes": (_is_classes, "a list of all the labels, each once, as in {}=['bus', 'car']"),
    "attributes": (
        _is_attributes,
        "a list of stems, as in {0}=['price'], or a dict of dicts, as in "
        "{0}={{'price': {{'bus': 'fare', 'car': 'fuel'}}}}",
    ),
}
_LAYOUT_SHAPES: dict[str, dict[str, tuple[Any, str]]] = {
    "long": dict.fromkeys(["availability", "offset"], _NAME),
    "wide": dict.fromkeys(["availability", "offset"], _STEM),
}
