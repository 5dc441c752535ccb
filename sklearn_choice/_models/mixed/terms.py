"""What `random=` and `panel=` mean for a model's terms and cases."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._data.spec import as_list
from sklearn_choice._design.terms import Terms
from sklearn_choice._models.mixed.mixing import DISTRIBUTIONS, Distribution, Mixing
from sklearn_choice._typing import Name
from sklearn_choice._words import first_few, term_name

# Without spaces, hyphens and underscores. The short ones are mlogit's and xlogit's.
_SPELLINGS = {
    "normal": "normal|gaussian|n",
    "lognormal": r"(\+|pos|positive)?(lognormal|ln)",
    "negative_lognormal": "(-|neg|negative)(lognormal|ln)",
    "uniform": "uniform|u",
    "triangular": "triangular|t",
}


def read_distributions(random: Any) -> dict[Any, Distribution]:
    """Check `random`, whose keys stay as given."""
    if random is None:
        raise ValueError(
            "random= must say which coefficients vary, such as random={'time': 'normal'}. "
            "If none does, use ConditionalLogitClassifier."
        )
    if not isinstance(random, Mapping):
        random = dict.fromkeys(as_list(random), "normal")
    return {key: _distribution(key, spelling) for key, spelling in random.items()}


def find_mixing(random: Any, terms: Terms, *, correlated: bool) -> Mixing:
    """Match `random` to the terms."""
    found: dict[int, Distribution] = {}
    table = Parameters.of(terms.names, Kind.SLOPE, terms.features)
    for key, distribution in read_distributions(random).items():
        for position in table.positions(key, "random"):
            if found.setdefault(position, distribution) != distribution:
                name = term_name(terms.names[position])
                raise ValueError(f"random= gives {name!r} two distributions; choose one.")
    if correlated and sum(each.is_gaussian for each in found.values()) < min(2, len(found)):
        raise ValueError(
            "correlated=True needs at least two normal or log-normal terms; uniform and "
            "triangular terms are always independent."
        )
    return Mixing(len(terms), dict(sorted(found.items())), correlated)


def wrongly_centred(mixing: Mixing, terms: Terms) -> frozenset[Name]:
    """List the centred features whose shift no fixed change of the constants can undo."""
    varying = {terms.features[position] for position in mixing.random}
    any_shift_matters = mixing.exponential[: terms.n_constants].any()
    return frozenset(
        coding.feature
        for coding in terms.codings
        if (coding.centre or coding.centres is not None)
        and (any_shift_matters or coding.feature in varying)
    )


def mixed_terms(mixing: Mixing, utility: Parameters) -> Parameters:
    """Add the spreads and the correlations to the terms of utility."""
    names, (rows, columns) = [utility.names[place] for place in mixing.random], mixing.entries
    own = [
        (f"sd.{names[row][0]}", names[row][1])
        if row == column
        else (f"corr.{term_name(names[column])}:{term_name(names[row])}", "")
        for row, column in zip(rows, columns, strict=True)
    ]
    kinds = np.where(rows == columns, Kind.SPREAD, Kind.CORRELATION)
    in_logs = utility.changed(mixing.terms[mixing.signs != 0], kinds=Kind.LOG_SLOPE)
    return in_logs + Parameters.of(own, kinds)


def _distribution(key: Any, spelling: Any) -> Distribution:
    compact = re.sub(r"(?<=.)[-_ ]", "", str(spelling).strip().lower())
    for name, pattern in _SPELLINGS.items():
        if re.fullmatch(pattern, compact):
            return DISTRIBUTIONS[name]
    raise ValueError(
        f"random= gives {key!r} the distribution {spelling!r}, but it must be one of "
        f"{first_few(DISTRIBUTIONS)}."
    )
