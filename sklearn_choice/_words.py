"""Wording shared by error messages and reports."""

from collections.abc import Iterable, Sized
from difflib import get_close_matches
from itertools import islice
from typing import Any, SupportsFloat

import numpy as np

from sklearn_choice._typing import Name, Term

_INTEGERS = (int, np.integer)
NEEDS_LABELS = (
    "needs labelled alternatives: name their column with alternative=, or pass alternatives=."
)


def counted(count: SupportsFloat, noun: str) -> str:
    """Return '1 case' or '1,200 cases'."""
    return f"{float(count):,.10g} {noun}{'' if count == 1 else 's'}"


def first_few(values: Iterable[Any], limit: int = 5, *, quote: bool = True) -> str:
    """List the first values, with an ellipsis if there are more."""
    values = values if isinstance(values, Sized) else list(values)
    shown = [
        repr(str(value)) if quote and isinstance(value, str) else str(value)
        for value in islice(values, limit + 1)
    ]
    return ", ".join(shown if len(shown) <= limit else [*shown[:limit], "..."])


def did_you_mean(name: Name, known: Iterable[Name], cutoff: float) -> str:
    """Suggest the known name that is most like a misspelt one, if any is close."""
    spelled = {str(other).strip().casefold(): other for other in known}
    close = get_close_matches(str(name).casefold(), spelled, n=1, cutoff=cutoff)
    return f" Did you mean {spelled[close[0]]!r}?" if close else ""


def terms_named(terms: list[Term], names: list[Any]) -> list[Term]:
    """Pick terms by their name, their feature's, or their text column's."""
    chosen = []
    for name in names:
        found = [t for t in terms if name in (t, t[0]) or t[0].startswith(f"{name}=")]
        if not found:
            raise ValueError(f"There is no term {name!r} among {first_few(map(term_name, terms))}.")
        chosen += found
    return list(dict.fromkeys(chosen))


def feature_name(feature: Name) -> str:
    """Name a column as tables do; scikit-learn calls an array's columns x0, x1, ..."""
    return f"x{feature}" if isinstance(feature, _INTEGERS) else str(feature)


def term_name(term: Term) -> str:
    """Return 'price' for a generic term and 'time (car)' for one alternative's."""
    feature, alternative = term
    return feature if alternative == "" else f"{feature} ({alternative})"
