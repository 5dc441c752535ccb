"""What `random=` and `wtp_price=` mean for a model's terms."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._data.spec import as_list
from sklearn_choice._design.terms import Terms
from sklearn_choice._models.mixed.distributions import Distribution
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._typing import Name
from sklearn_choice._words import first_few, term_name

SCALE = "scale"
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
    if not isinstance(random, Mapping):
        random = dict.fromkeys(as_list(random), "normal")
    return {key: _distribution(key, spelling) for key, spelling in random.items()}


def find_mixing(random: Any, table: Parameters, price: int | None, *, correlated: bool) -> Mixing:
    """Match `random` to the terms of utility."""
    found: dict[int, Distribution] = {}
    for key, distribution in read_distributions(random).items():
        for position in table.positions(key, "random"):
            if found.setdefault(position, distribution) != distribution:
                name = term_name(table.names[position])
                raise ValueError(f"random= gives {name!r} two distributions; choose one.")
    if correlated and sum(each.is_gaussian for each in found.values()) < min(2, len(found)):
        raise ValueError(
            "correlated=True needs at least two normal or log-normal terms; uniform and "
            "triangular terms are always independent."
        )
    if price in found and found[price].sign < 0:
        raise ValueError("The scale is positive, so it needs 'lognormal', not its negative.")
    n_scales = int(table.of_kind(Kind.SCALE).sum())
    if any(position >= len(table) - n_scales for position in found):
        raise ValueError("random= names the scale of a group, which all its cases share.")
    found = dict(sorted(found.items()))
    return Mixing(len(table) - n_scales, found, correlated, price=price, n_scales=n_scales)


def in_money(utility: Parameters, price: Any) -> tuple[Parameters, int | None]:
    """Give the price's place to the scale of willingness-to-pay space, and return that place."""
    if price is None:
        return utility, None
    if not isinstance(price, Hashable) or isinstance(price, tuple):
        raise ValueError(f"wtp_price must be one column's name, such as 'price'; got {price!r}.")
    place, *others = utility.positions(price, "wtp_price")
    if others or utility.names[place][1] != "":
        terms = [term_name(utility.names[each]) for each in (place, *others)]
        raise ValueError(
            f"wtp_price= needs a numeric column with one coefficient for all alternatives, but "
            f"{price!r} has the terms {first_few(terms, quote=False)}."
        )
    if set(utility.find(SCALE)) - {place}:
        raise ValueError(f"With wtp_price=, {SCALE!r} names the scale. Rename that column.")
    names, columns = list(utility.names), list(utility.columns)
    names[place], columns[place] = (SCALE, ""), None
    return replace(utility, names=names, columns=columns).changed(place, multiplies=1.0), place


def check_constraints(parameters: Parameters) -> None:
    """Refuse values that no spread or correlation can have."""
    highest, lowest = (
        np.where(parameters.is_fixed, parameters.fixed, bound)
        for bound in (parameters.upper, parameters.lower)
    )
    if (negative := parameters.of_kind(Kind.SPREAD) & (highest < 0)).any():
        raise ValueError(
            f"fixed= or bounds= makes the spread {parameters.listed(negative)} negative."
        )
    if (beyond := parameters.of_kind(Kind.CORRELATION) & ((highest <= -1) | (lowest >= 1))).any():
        raise ValueError(
            f"fixed= or bounds= leaves {parameters.listed(beyond)} no value strictly between -1 "
            "and 1, where a correlation lies."
        )


def wrongly_centred(mixing: Mixing, terms: Terms) -> frozenset[Name]:
    """List the centred features whose shift no fixed change of the constants can undo."""
    varying = {terms.features[position] for position in mixing.random}
    any_shift_matters = mixing.signs[mixing.terms < terms.n_constants].any()
    return frozenset(
        coding.feature
        for coding in terms.codings
        if (coding.centre or coding.centres is not None)
        and (any_shift_matters or coding.feature in varying)
    )


def mixed_terms(mixing: Mixing, utility: Parameters) -> Parameters:
    """Add the spreads and the correlations to the terms of utility."""
    names, (rows, columns) = [utility.names[place] for place in mixing.random], mixing.pairs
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
            return Distribution(name)
    raise ValueError(
        f"random= gives {key!r} the distribution {spelling!r}, but it must be one of "
        f"{first_few(_SPELLINGS)}."
    )
