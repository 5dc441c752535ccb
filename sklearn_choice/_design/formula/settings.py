"""What a formula tells the reader: which columns to read, and how."""

from dataclasses import replace
from typing import Any

from sklearn_choice._data.problems import ARRAY_ADVICE
from sklearn_choice._data.spec import Spec, as_list
from sklearn_choice._data.stems import possible_stems
from sklearn_choice._data.table import Table
from sklearn_choice._design.formula.expression import mistake
from sklearn_choice._design.formula.parse import Formula, parse
from sklearn_choice._typing import Name
from sklearn_choice._words import did_you_mean, feature_name, first_few


def follow_formula(spec: Spec, table: Table) -> Spec:
    """Make the columns that the formula names the features to read."""
    if spec.formula is None:
        return spec
    if spec.features is not None:
        raise ValueError("formula= takes the place of features=; set only one of them.")
    formula = parse(spec.formula)
    sources, stems = _find_columns(formula, spec, table)
    case_specific, alternative_specific = _kinds(formula, spec, sources)
    attributes = spec.attributes
    for term in formula.products:
        if term.part == "case_specific" and {*term.columns} & {*stems, *as_list(attributes)}:
            advice = "it describes the alternatives, so it belongs in the first or the third part."
            raise mistake(f"{term.name} in its second part", advice)
    if stems:
        given = attributes if isinstance(attributes, dict) else dict.fromkeys(as_list(attributes))
        attributes = given | dict.fromkeys(stems)
    return replace(
        spec,
        features=list(sources.values()),
        attributes=attributes,
        categorical=[sources[name] for name in _only_in_c(formula)],
        fit_intercept=spec.fit_intercept and formula.constants,
        case_specific=case_specific,
        alternative_specific=alternative_specific,
    )


def _find_columns(formula: Formula, spec: Spec, table: Table) -> tuple[dict[str, Name], list[str]]:
    """Find what each name stands for; also list the stems that `attributes` does not."""
    known = {feature_name(name): name for name in [*table.header.names, *as_list(spec.attributes)]}
    found = possible_stems(spec, known)
    stems = [name for name in formula.columns if name not in known and name not in table]
    for name in stems:
        if name not in found:
            hint = did_you_mean(name, [*found, *known], 0.7)
            reason = f"X has no such column.{hint} Its columns are {first_few(known, 12)}."
            raise mistake(repr(name), reason if table.header.named else f"{reason} {ARRAY_ADVICE}")
    return {name: known.get(name, name) for name in formula.columns}, stems


def _kinds(formula: Formula, spec: Spec, sources: dict[str, Name]) -> tuple[Any, Any]:
    """Check that the two lists of specific terms agree with the formula, and add the bars' own."""
    parts = {sources.get(term.name, term.name): term.part for term in formula.products}
    listed = {
        "case_specific": dict(spec.listed_case_specific),
        "alternative_specific": dict(spec.listed_alternative_specific),
    }
    for role, names in listed.items():
        # A column that is no term may be declared to describe the case.
        columns = list(sources.values()) if role == "case_specific" else []
        for name, labels in names.items():
            if name not in parts and (name not in columns or labels is not None):
                raise ValueError(
                    f"{role}= names {name!r}, but the formula's terms are {first_few(parts, 20)}."
                )
            if parts.get(name) not in (None, role):
                raise ValueError(
                    f"{role}= names {name!r}, which the formula's bars put in another part."
                )
    if not any(parts.values()):
        return spec.case_specific, spec.alternative_specific
    for term in formula.products:
        if term.part in listed:
            listed[term.part].setdefault(sources.get(term.name, term.name), None)
        for name in term.columns if term.part == "case_specific" else ():
            if sources[name] not in parts:
                listed["case_specific"].setdefault(sources[name], None)
    return listed["case_specific"], listed["alternative_specific"]


def _only_in_c(formula: Formula) -> list[str]:
    """List the columns that are never anything but ``C(column)``."""
    otherwise = {
        name
        for factor in formula.factors
        if factor.kind != "C" or factor.arguments[0].kind != "column"
        for name in factor.columns
    }
    return [name for name in formula.columns if name not in otherwise]
