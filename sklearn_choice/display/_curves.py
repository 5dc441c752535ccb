"""A display stores several curves as a list per attribute, and one curve bare."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def one_or_list(values: list[Any]) -> Any:
    """Store a value per curve as scikit-learn does: bare if there is one curve."""
    return values[0] if len(values) == 1 else values


def by_attribute(curves: list[dict[str, Any]]) -> dict[str, Any]:
    """Turn each curve's values by name into the attributes that a display stores."""
    return {name: one_or_list([curve[name] for curve in curves]) for name in curves[0]}


def by_kind(artists: Iterable[Iterable[Any]]) -> list[Any]:
    """Turn each curve's artists into an attribute for each kind of artist."""
    return [one_or_list(list(kind)) for kind in zip(*artists, strict=True)]


def per_curve(display: Any, *names: str) -> list[dict[str, Any]]:
    """Undo `by_attribute` for some attributes, of which the first holds arrays."""
    stored = {name: getattr(display, name) for name in names}
    first = stored[names[0]]
    if not (isinstance(first, list) and first and np.ndim(first[0])):
        return [stored]
    if any(isinstance(values, list) and len(values) != len(first) for values in stored.values()):
        raise ValueError(f"{', '.join(names)} must be lists of one length, an item per curve.")
    return [
        {name: v[place] if isinstance(v, list) else v for name, v in stored.items()}
        for place in range(len(first))
    ]


def kwargs_per_curve(curve_kwargs: Any, n_curves: int) -> list[dict[str, Any] | None]:
    """Read `curve_kwargs` that is one dict for all curves, or a list with one for each."""
    if not isinstance(curve_kwargs, list):
        return [curve_kwargs] * n_curves
    if len(curve_kwargs) != n_curves:
        raise ValueError(
            f"curve_kwargs must be a dict, or a list of {n_curves} with one per curve; "
            f"got a list of {len(curve_kwargs)}."
        )
    return curve_kwargs
