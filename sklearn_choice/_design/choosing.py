"""Which terms each feature gets: generic, case-specific or alternative-specific."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby, product
from typing import Any

import numpy as np

from sklearn_choice._data.labels import in_order, positions_in, refuse_lookalikes
from sklearn_choice._data.layout import Layout
from sklearn_choice._design.facts import Facts
from sklearn_choice._design.formula.expansion import Expansion
from sklearn_choice._design.formula.learning import part_of, typical_values
from sklearn_choice._design.limit import too_many_terms
from sklearn_choice._design.terms import CONSTANT, KINDS, MAX_TERMS, Coding, Terms
from sklearn_choice._typing import IntArray, Name, Term
from sklearn_choice._words import first_few


def choose_terms(
    layout: Layout, facts: Facts, formula: Expansion | None, max_terms: float
) -> Terms:
    """Give each feature its terms."""
    alternatives, base = _alternatives_and_base(layout, facts)
    others = [label for label in alternatives or () if label != base]
    constants = others if layout.spec.fit_intercept else []
    chosen = []
    for feature, kind, codings in _codings(layout, facts, formula, centred=bool(constants)):
        inputs = formula.inputs.get(feature, [feature]) if formula else [feature]
        owners = _owners(layout, feature, inputs, kind, alternatives or [], others)
        chosen += [(kind, owners, coding) for coding in codings]
    n_terms = len(constants) + sum(coding.width * len(owners) for _, owners, coding in chosen)
    if len(constants) > MAX_TERMS:
        raise too_many_terms(layout, len(constants), {}, len(others) + 1)
    if n_terms > max_terms:
        widths = {coding.feature: coding.width for *_, coding in chosen if coding.levels}
        has_own_terms = constants or any(kind != "generic" for kind, *_ in chosen)
        raise too_many_terms(layout, n_terms, widths, len(others) + 1 if has_own_terms else 0)
    return _numbered(chosen, alternatives, base, others, constants)


def _numbered(
    chosen: list[tuple[str, list[Any], Coding]],
    alternatives: list[Any] | None,
    base: Any,
    others: list[Any],
    constants: list[Any],
) -> Terms:
    """Name and number the terms: the constants, then each coding's for each of its owners."""
    names: list[Term] = [(CONSTANT, label) for label in constants]
    sources: list[Name] = [None] * len(names)
    of_others = positions_in(others, alternatives or [])
    # For each coding, the term of each alternative (rows) for each of its columns.
    places: dict[str, list[IntArray]] = {kind: [] for kind in KINDS}
    places["case_specific"].append(of_others[:, None][:, : len(constants)])
    for kind, owners, coding in chosen:
        own_names = coding.names
        starts = np.arange(coding.width) * len(owners) + len(names)
        if kind != "generic":
            own = of_others if owners is others else positions_in(owners, alternatives or [])
            starts = np.where(own[:, None] < 0, -1, own[:, None] + starts)
            if constants and CONSTANT in own_names:
                own_names[own_names.index(CONSTANT)] += " (column)"
        places[kind].append(starts)
        names += product(own_names, owners)
        features = coding.columns or [coding.feature] * coding.width
        sources += chain.from_iterable(zip(*[features] * len(owners), strict=True))

    generic, per_case, per_alternative = (
        [coding for its_kind, _, coding in chosen if its_kind == kind] for kind in KINDS
    )
    return Terms(
        names=names,
        features=sources,
        alternatives=alternatives,
        base=base,
        n_constants=len(constants),
        generic=generic,
        per_case=per_case,
        per_alternative=per_alternative,
        generic_terms=np.concatenate([of_others[:0], *places["generic"]]),
        specific_terms=np.hstack([*places["case_specific"], *places["alternative_specific"]]),
    )


def plain_coding(feature: Name, facts: Facts) -> Coding:
    """Code a feature or trait as it is: as a number, or as dummies for its levels."""
    if feature not in facts.levels:
        return Coding(feature)
    refuse_lookalikes(in_order(facts.levels[feature].present), repr(feature))
    return Coding(feature, facts.levels[feature].from_first_present())


def _codings(
    layout: Layout, facts: Facts, formula: Expansion | None, *, centred: bool
) -> Iterator[tuple[Name, str, list[Coding]]]:
    """Yield each feature, with the kind of its terms and the coding of each of its columns."""
    if formula is not None:
        yield from _of_formula(facts, formula, centred)
    for feature, run in _features_and_runs(layout, facts):
        if formula is None or feature not in formula.sources.values():
            varies = feature in facts.varying
            kind = "generic" if facts.alternatives is None else part_of(layout, feature, varies)
            coding = Coding(feature, columns=run) if run else _coding(feature, facts, kind, centred)
            yield feature, kind, [coding]


def _of_formula(
    facts: Facts, formula: Expansion, centred: bool
) -> Iterator[tuple[Name, str, list[Coding]]]:
    centres = typical_values(formula, facts) if centred else {}
    for name, part in formula.parts.items():
        if name not in formula.columns:
            feature = formula.sources[name]
            yield feature, part, [_coding(feature, facts, part, centred)]
        elif part == "generic":
            void = facts.varying.keys().isdisjoint(formula.inputs[name])
            yield name, part, [Coding(name, void=void, derived=c) for c in formula.columns[name]]
        else:
            own = {} if _has_gaps(facts, part, formula.inputs[name]) else centres
            columns = formula.columns[name]
            yield name, part, [Coding(name, centre=own.get(c, 0.0), derived=c) for c in columns]


def _features_and_runs(layout: Layout, facts: Facts) -> Iterator[tuple[Name, list[Name] | None]]:
    """Yield each dense feature; and of sparse ones that get like terms, the first and all."""
    spec = layout.spec
    # Neighbours with equal values form a run, but for those with None.
    kinds: dict[Name, Any] = dict.fromkeys(layout.sparse, "plain")
    kinds |= dict.fromkeys(
        (name for name in facts.unusual if name not in facts.varying), "constant"
    )
    listed = spec.listed_case_specific, spec.listed_alternative_specific
    kinds |= {name: [role.get(name, False) for role in listed] for name in chain(*listed)}
    kinds |= dict.fromkeys(layout.dense if spec.formula is None else layout.features)
    for kind, run in groupby(layout.features, kinds.get):
        names = list(run)
        yield from ((name, None) for name in names) if kind is None else [(names[0], names)]


def _coding(feature: Name, facts: Facts, kind: str, centred: bool) -> Coding:
    if kind == "generic" and feature not in facts.varying:
        return replace(plain_coding(feature, facts), void=True)
    if feature in facts.levels or not centred or _has_gaps(facts, kind, [feature]):
        return plain_coding(feature, facts)
    centre = facts.centres.get(feature, 0.0)
    if isinstance(centre, np.ndarray):
        return Coding(feature, centres=centre)
    # Generic columns are taken relative to one slot of their case instead.
    return Coding(feature, centre=0.0 if kind == "generic" else centre)


def _has_gaps(facts: Facts, kind: str, inputs: list[Name]) -> bool:
    """Tell whether some alternative's own column is all 0; centred, it would repeat a constant."""
    return kind == "alternative_specific" and any(map(facts.zero.get, inputs))


def _alternatives_and_base(layout: Layout, facts: Facts) -> tuple[list[Any] | None, Any]:
    spec, found = layout.spec, facts.alternatives
    base = spec.base_alternative
    if found is None:
        if base is not None or spec.listed_case_specific or spec.listed_alternative_specific:
            raise ValueError(
                "base_alternative, case_specific and alternative_specific, like the later parts "
                "of a formula, need labelled alternatives: name their column with alternative=, "
                "or pass alternatives=."
            )
        return None, None
    alternatives = layout.alternatives or found.ordered()
    refuse_lookalikes(found.present, "the alternatives")
    if base is None:
        return alternatives, found.from_first_present()[0]
    _require_alternatives(layout, [base], in_order(found.present), "base_alternative")
    return alternatives, alternatives[alternatives.index(base)]


def _owners(
    layout: Layout,
    feature: Name,
    inputs: list[Name],
    kind: str,
    alternatives: list[Any],
    others: list[Any],
) -> list[Any]:
    """List the alternatives that get a term for a feature; "" stands for all together."""
    if kind == "generic":
        return [""]
    if kind == "case_specific":
        if (subset := layout.spec.listed_case_specific.get(feature)) is None:
            return others
    elif (subset := layout.spec.listed_alternative_specific[feature]) is None:
        having = [label for name in inputs for label in layout.columns_of(name) if label != ""]
        subset = having or alternatives
    _require_alternatives(layout, subset, alternatives, kind)
    wanted = set(subset)
    return [label for label in alternatives if label in wanted]


def _require_alternatives(
    layout: Layout, labels: list[Any], alternatives: list[Any], role: str
) -> None:
    known = set(alternatives)
    if unknown := [label for label in labels if label not in known]:
        raise ValueError(
            f"{role}= names {first_few(unknown)}, but the alternatives are "
            f"{first_few(alternatives, 10)}. {layout.advice_on_labels()}".rstrip()
        )
