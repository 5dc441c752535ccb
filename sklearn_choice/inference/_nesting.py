"""Whether one model is a special case of another, judged by their terms."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._design.formula.expansion import Expansion
from sklearn_choice._design.formula.spans import span_of
from sklearn_choice._design.terms import CONSTANT, Coding
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._words import term_name


@dataclass(frozen=True)
class Effect:
    """How a feature enters utility."""

    #: As the user wrote it; None for the constants.
    name: str | None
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
    needed, offered = _effects(restricted, used_only=True), _effects(full)
    if not (restricted.has_names and full.has_names):
        needed = {name: effect for name, effect in needed.items() if name is None}
    own_offset, full_offset = _offset(restricted), _offset(full)
    if own_offset != full_offset:
        if full_offset is not None or not isinstance(own_offset, str):
            return "their offsets differ"
        needed[own_offset] = Effect(own_offset, None, is_free=False)
    for key, effect in needed.items():
        if key not in offered:
            return f"{full.name} lacks {'the constants' if key is None else repr(effect.name)}"
        if not offered[key].contains(effect):
            return f"{full.name} lacks some terms of {effect.name or CONSTANT!r}"
    if lacking := full.results.family.lacks(restricted.results.family):
        return f"compared with {restricted.name}, {full.name} lacks {lacking}"
    return _why_constraints_differ(restricted, full)


def lies_on_boundary(restricted: ModelOnData, full: ModelOnData) -> bool:
    """Tell whether the restriction holds a term at the end of its range, as a spread at 0."""
    table = full.parameters
    lower = np.where(table.of_kind(Kind.SPREAD), np.maximum(table.lower, 0.0), table.lower)
    limited = table.free & (np.isfinite(lower) | np.isfinite(table.upper))
    ranges = {place: _range(restricted, table, place) for place in np.flatnonzero(limited).tolist()}
    return any(high <= lower[p] or low >= table.upper[p] for p, (low, high, _) in ranges.items())


def _offset(fit: ModelOnData) -> Any:
    offset = fit.results.design.spec.offset
    return fit.column_name(offset) if isinstance(offset, str) else offset


def _effects(fit: ModelOnData, *, used_only: bool = False) -> dict[str | None, Effect]:
    """Describe each feature's terms; the constants go by None."""
    results = fit.results
    terms, attributes = results.design.terms, results.design.layout.attributes
    owners: dict[Any, set[Any]] = {}
    table = results.parameters
    in_use = ~results.omitted & (table.fixed != 0)
    for place in np.flatnonzero(results.of_utility & (in_use | (not used_only))):
        owners.setdefault(table.columns[place], set()).add(table.names[place][1])

    effects: dict[str | None, Effect] = {}
    formula = results.design.derivation
    for coding in [Coding(None), *terms.codings]:
        is_generic, per_alternative = coding in terms.generic, coding in terms.per_alternative
        for feature in filter(owners.__contains__, coding.features):
            name = None if feature is None else fit.column_name(feature)
            keys: list[Any] = [name]
            levels = coding.levels
            if isinstance(formula, Expansion) and coding.derived:
                keys, levels = span_of(formula, feature)
            effect = Effect(name, None, False, levels)
            if not is_generic:
                lacking = set(attributes.get(feature) or terms.alternatives or ()) - owners[feature]
                # Only differences in utility matter, so a case-specific column needs no base term.
                is_free = len(lacking) <= (not per_alternative)
                effect = Effect(name, frozenset(owners[feature]), is_free, levels)
            effects |= dict.fromkeys(keys, effect)
    return effects


def _why_constraints_differ(restricted: ModelOnData, full: ModelOnData) -> str | None:
    """Find a constraint of the full model that the restricted one does not keep."""
    table = full.parameters
    constrained = np.flatnonzero(table.is_constrained).tolist()
    if not constrained:
        return None
    bases = {fit.results.design.terms.base for fit in (restricted, full)}
    if len(bases - {None}) > 1 and any(table.names[place][1] != "" for place in constrained):
        return "their constraints refer to different base alternatives"
    ranges = {place: _range(restricted, table, place) for place in constrained}
    for place, (low, high, tie) in ranges.items():
        name = term_name(table.names[place])
        if table.is_fixed[place] and not low == high == table.fixed[place]:
            return f"{full.name} fixes {name}"
        if low < table.lower[place] or high > table.upper[place]:
            return f"{full.name} has narrower bounds on {name}"
        if (low, high, tie) != ranges[table.tie[place]]:
            return f"{full.name} ties {name} to {term_name(table.names[table.tie[place]])}"
    return None


def _range(fit: ModelOnData, other: Parameters, place: int) -> tuple[float, float, int | None]:
    """Return the values that a model allows another table's term, and the term's tie."""
    table, (name, label) = fit.parameters, other.names[place]
    own = table.find((name, label)) or table.find((name, ""))
    if own and not table.is_fixed[own[0]]:
        return table.lower[own[0]], table.upper[own[0]], table.tie[own[0]]
    absent = 1.0 if name == _offset(fit) else other.neutral[place]
    value = table.fixed[own[0]] if own else absent
    return value, value, None
