"""Whether one model is a special case of another, judged by their terms."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from sklearn_choice._design.terms import CONSTANT, Coding
from sklearn_choice._evaluate import ModelOnData


@dataclass(frozen=True)
class Effect:
    """How a feature enters utility."""

    #: The alternatives with a term of their own; None for one generic term.
    owners: frozenset[Any] | None
    #: Whether those terms can give the feature any effect on each alternative.
    is_free: bool
    #: The dummy-coded levels; None for a numeric feature.
    levels: list[Any] | None = None

    def contains(self, other: "Effect") -> bool:
        """Tell whether some values of this effect's terms reproduce the other."""
        # Dummies can follow any line through a number's values, but not the reverse.
        if self.levels is None and len(other.levels or ()) > 2:
            return False
        # Levels that are not numbers may be bins of the number, which lose some of it.
        if other.levels is None and not all(isinstance(v, Real) for v in self.levels or ()):
            return False
        if self.owners is None or other.owners is None:
            return self.is_free or self.owners is other.owners
        return self.is_free or other.owners <= self.owners


def why_not_nested(restricted: ModelOnData, full: ModelOnData) -> str | None:
    """Name something in the restricted model that the full model cannot reproduce."""
    needed, offered = _effects(restricted, estimated_only=True), _effects(full)
    if not (restricted.has_names and full.has_names):
        needed = {name: effect for name, effect in needed.items() if name is None}
    own_offset, full_offset = _offset(restricted), _offset(full)
    if own_offset != full_offset:
        if full_offset is not None or not isinstance(own_offset, str):
            return "their offsets differ"
        needed[own_offset] = Effect(None, is_free=False)
    for name, effect in needed.items():
        if name not in offered:
            return f"{full.name} lacks {'the constants' if name is None else repr(name)}"
        if not offered[name].contains(effect):
            return f"{full.name} lacks some terms of {name or CONSTANT!r}"
    return _why_family_differs(restricted, full)


def adds_spreads(restricted: ModelOnData, full: ModelOnData) -> bool:
    """Tell whether the restriction sets the spread of a random coefficient to zero."""
    return bool(_setting(full, "random").keys() - _setting(restricted, "random").keys())


def _offset(fit: ModelOnData) -> Any:
    offset = fit.results.design.spec.offset
    return fit.column_name(offset) if isinstance(offset, str) else offset


def _effects(fit: ModelOnData, *, estimated_only: bool = False) -> dict[str | None, Effect]:
    """Describe each feature's terms; the constants go by None."""
    results = fit.results
    terms, attributes = results.design.terms, getattr(results.design.reader, "attributes", {})
    owners: dict[Any, set[Any]] = {}
    for place in np.flatnonzero(results.estimated[: len(terms)] | (not estimated_only)):
        owners.setdefault(terms.features[place], set()).add(terms.names[place][1])

    effects: dict[str | None, Effect] = {}
    for coding in [Coding(None), *terms.codings]:
        if (feature := coding.feature) not in owners:
            continue
        name = None if feature is None else fit.column_name(feature)
        if coding in terms.generic:
            effects[name] = Effect(None, False, coding.levels)
            continue
        lacking = set(attributes.get(feature) or terms.alternatives or ()) - owners[feature]
        # Only differences in utility matter, so a case-specific column needs no term for a base.
        is_free = len(lacking) <= (coding not in terms.per_alternative)
        effects[name] = Effect(frozenset(owners[feature]), is_free, coding.levels)
    return effects


def _why_family_differs(restricted: ModelOnData, full: ModelOnData) -> str | None:
    """Compare nests and random coefficients; a plain logit is a special case of both."""
    nests, full_nests = _nests(restricted), _nests(full)
    if not nests <= full_nests:
        return f"{full.name} lacks some nests of {restricted.name}"
    tied = _setting(full, "shared_scale") and len(full_nests) > 1
    if nests and tied and not (nests == full_nests and _setting(restricted, "shared_scale")):
        return f"the nests of {full.name} share one scale"
    random = _setting(restricted, "random")
    if not random.items() <= _setting(full, "random").items():
        return f"{full.name} lacks some random coefficients of {restricted.name}"
    if len(random) > 1 and _setting(restricted, "correlated") and not _setting(full, "correlated"):
        return f"{full.name} lacks the correlations of {restricted.name}"
    if random and _setting(restricted, "panel") != _setting(full, "panel"):
        return "their panels differ"
    return None


def _nests(fit: ModelOnData) -> set[frozenset[Any]]:
    members = _setting(fit, "nests").values()
    return {frozenset(nest) for nest in members if not isinstance(nest, str) and len(nest) > 1}


def _setting(fit: ModelOnData, name: str) -> Any:
    """Return a parameter that only some families have; an empty dict if it is unset."""
    return getattr(fit.estimator, name, None) or {}
