"""A fitted model's state as plain containers, which name none of our inner classes."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

#: Raise this, and add a migration, when a saved class loses or changes a field.
FORMAT = 2
#: The key under which a dict says what it stands for.
TYPE = "$stored_as"

Saved = TypeVar("Saved", bound=type)

_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


def saved(tag: str) -> Callable[[Saved], Saved]:
    """Let a dataclass be stored under a tag, which stays when the class moves or is renamed."""

    def register(cls: Saved) -> Saved:
        _CLASSES[tag], _TAGS[cls] = cls, tag
        return cls

    return register


def flatten(value: Any) -> Any:
    """Replace each `saved` dataclass by a dict of its tag and its fields."""
    if type(value) in _TAGS:
        parts = {field.name: flatten(getattr(value, field.name)) for field in fields(value)}
        return {TYPE: _TAGS[type(value)], **parts}
    return map_items(flatten, value)


def restore(value: Any) -> Any:
    """Undo `flatten`."""
    value = map_items(restore, value)
    if type(value) is dict and TYPE in value:
        return _CLASSES[value.pop(TYPE)](**value)
    return value


def map_items(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to what a list, tuple or dict holds; anything else stays as it is."""
    if type(value) is dict:
        return {key: function(item) for key, item in value.items()}
    if type(value) in (list, tuple) and not is_flat(value):
        return type(value)(map(function, value))
    return value


def is_flat(items: Any) -> bool:
    """Tell whether all are plain numbers or text, of which millions need no visit each."""
    return set(map(type, items)) <= {int, float, str, bool}


def require_known_format(number: Any) -> None:
    """Refuse a model that a later release saved."""
    if number > FORMAT:
        raise ValueError(
            f"This model was saved in format {number} by a later release of sklearn_choice, and "
            f"this release reads formats up to {FORMAT}. Upgrade sklearn_choice to open it."
        )
