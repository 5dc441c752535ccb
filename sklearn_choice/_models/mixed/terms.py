"""What `random=` and `panel=` mean for a model's terms and cases."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from sklearn_choice._data.observations import Observations
from sklearn_choice._data.problems import Problem
from sklearn_choice._data.spec import as_list
from sklearn_choice._design.terms import Terms
from sklearn_choice._models.mixed.mixing import DISTRIBUTIONS, Distribution, Mixing
from sklearn_choice._typing import Name, Term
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
    for key, distribution in read_distributions(random).items():
        for position in _positions(key, terms):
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


def extra_terms(mixing: Mixing, terms: Terms) -> list[Term]:
    """Name the spreads and the correlations."""
    names = [terms.names[position] for position in mixing.random]
    return [
        (f"sd.{names[row][0]}", names[row][1])
        if row == column
        else (f"corr.{term_name(names[column])}:{term_name(names[row])}", "")
        for row, column in zip(*mixing.entries, strict=True)
    ]


def require_one_per_person(observations: Observations, *roles: str) -> None:
    """Refuse a weight or a cluster that differs between the cases of a person."""
    persons, buckets = observations.keys.get("panel"), observations.sets
    for role in roles:
        if persons is None or getattr(buckets[0], role) is None:
            continue
        person, values = (np.concatenate([getattr(s, r) for s in buckets]) for r in ("panel", role))
        own = np.zeros(len(persons), dtype=values.dtype)
        own[person] = values
        mixed = np.unique(person[own[person] != values])
        if len(mixed):
            name = getattr(observations.spec, role) or "sample_weight"
            advice = (
                f"With panel={observations.spec.panel!r} the likelihood is that of a person's "
                f"choices together, so all their cases need the same {role}."
            )
            reason = f"several values of the {role} {name!r}"
            raise Problem(reason, mixed, advice=advice, unit="person").error(persons.ids)


def _distribution(key: Any, spelling: Any) -> Distribution:
    compact = re.sub(r"(?<=.)[-_ ]", "", str(spelling).strip().lower())
    for name, pattern in _SPELLINGS.items():
        if re.fullmatch(pattern, compact):
            return DISTRIBUTIONS[name]
    raise ValueError(
        f"random= gives {key!r} the distribution {spelling!r}, but it must be one of "
        f"{first_few(DISTRIBUTIONS)}."
    )


def _positions(key: Any, terms: Terms) -> list[int]:
    """Find the terms of a column, else those that tables call so; a pair names one's."""
    feature, *alternative = key if isinstance(key, tuple) and len(key) == 2 else (key,)
    for names in (terms.features, [name for name, _ in terms.names]):
        found = [
            position
            for position, name in enumerate(names)
            if name == feature and alternative in ([], [terms.names[position][1]])
        ]
        if found:
            return found
    raise ValueError(
        f"random= names {key!r}, which is not in the model. Its terms are "
        f"{first_few(map(term_name, terms.names), 20, quote=False)}."
    )
