"""Which column of wide data holds which attribute of which alternative."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import filterfalse
from typing import Any

from sklearn_choice._data.layout import Attributes, role_stem
from sklearn_choice._data.problems import ARRAY_ADVICE
from sklearn_choice._data.spec import Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._typing import Name
from sklearn_choice._words import first_few

_SEPARATORS = "_."


def splits(column: Name) -> list[tuple[str, str]]:
    """List the ways to read a column's name as a stem and a label, the shortest stem first."""
    name = str(column)
    return [(name[:k], name[k + 1 :]) for k, letter in enumerate(name) if letter in _SEPARATORS]


def attributes_of(spec: Spec, columns: list[Name], labels: list[Any]) -> Attributes:
    """Find the columns of the attributes, the availability and the offset."""
    if not as_list(spec.attributes) and spec.availability is None and spec.offset is None:
        return {}
    taken = {*spec.case_roles, *spec.listed_case_specific, *spec.family_columns}
    if spec.formula is not None:
        named_roles = [name for name in (spec.availability, spec.offset) if isinstance(name, str)]
        taken |= _of_longer_stems([*as_list(spec.attributes), *named_roles], columns, labels)
    free = [name for name in columns if name not in taken]
    roles = {"availability": spec.availability, "offset": spec.offset}
    attributes = find_attributes(spec.attributes, free, labels, **roles)
    if stems := [name for name in taken if name in attributes and name not in spec.case_roles]:
        raise ValueError(
            f"{first_few(stems)} is an attribute, so it cannot describe the whole case, as "
            "case_specific= says. For one coefficient per alternative, use alternative_specific=."
        )
    known = {*labels, *(a for stem in attributes if stem not in roles for a in attributes[stem])}
    for role, value in roles.items():
        if isinstance(value, Mapping) and spec.attributes and not known.issuperset(value):
            raise ValueError(
                f"{role}= names {first_few(set(value) - known)}, which nobody chose and no "
                "attribute has. Spell it as y does, or list all the labels in classes=."
            )
    return attributes


def _of_longer_stems(stems: list[Name], columns: list[Name], labels: list[Any]) -> set[Name]:
    """Find columns such as ``time_wait_bus``, which ``time`` would take for a new alternative."""
    known, by_stem = set(map(_spelling, labels)), defaultdict(set)
    for name in columns:
        readings = splits(name)
        own = [stem for stem, suffix in readings if suffix in known]
        if own and {*own}.isdisjoint(stems) and any(stem in stems for stem, _ in readings):
            by_stem[own[0]].add(name)
    # A single such column may be that of an alternative which nobody chose, as "express_bus".
    return {name for own in by_stem.values() if len(own) > 1 for name in own}


def possible_stems(spec: Spec, columns: Iterable[str]) -> set[str]:
    """List the beginnings of column names that a formula may use as attributes."""
    if not spec.one_row_per_case or (spec.attributes is not None and not as_list(spec.attributes)):
        return set()
    return {stem for name in columns for stem, _ in splits(name)}


def features_among(
    spec: Spec, table: Table, attributes: Attributes, ignored: list[Name]
) -> list[Name]:
    """List stems and case-specific columns, in the order of `features` or else of X."""
    stem_of = {column: stem for stem, columns in attributes.items() for column in columns.values()}
    stems = [role_stem(role, getattr(spec, role)) for role in ("availability", "offset")]
    roles = {*spec.case_roles, *stems}
    clash = [stem for stem in attributes if stem in table.positions and stem not in stem_of]
    if clash := [stem for stem in clash if stem not in roles]:
        raise ValueError(
            f"{first_few(clash)} is both an attribute and a column of X. Rename the column."
        )
    listed = table.header.names if spec.features is None else as_list(spec.features)
    renamed = (name if name in attributes else stem_of.get(name, name) for name in listed)
    features = dict.fromkeys(renamed if attributes else listed)
    if spec.features is None:
        roles.update(spec.family_columns, ignored)
        return list(filterfalse(roles.__contains__, features | attributes))
    partial = [
        name
        for name, columns in attributes.items()
        if name in features and name not in listed and not set(columns.values()) <= set(listed)
    ]
    if wrong := [*(name for name in features if name in roles), *partial]:
        raise ValueError(
            f"{spec.names_features} lists {first_few(wrong)}, which has another role or is only "
            "part of an attribute. List case-specific columns and whole attributes, the latter by "
            "their stems."
        )
    return list(features)


def find_attributes(
    attributes: Any, columns: list[Name], labels: list[Any], **roles: Any
) -> Attributes:
    """Resolve stems such as "price" to columns such as ``price_car``.

    Parameters
    ----------
    attributes : list or dict
        Stems, or ``{stem: {alternative: column}}``.
    columns : list
        The columns to search.
    labels : list
        The alternatives known so far. A suffix that is none of them adds one.
    **roles
        Availability and offset: each a stem, or ``{alternative: column}``, which is
        filed under the role's name.
    """
    given = (
        dict(attributes) if isinstance(attributes, Mapping) else dict.fromkeys(as_list(attributes))
    )
    for role, value in roles.items():
        if value is not None:
            given.setdefault(role_stem(role, value), value if isinstance(value, Mapping) else None)
    explicit = {stem: dict(found) for stem, found in given.items() if found is not None}
    taken = {column for found in explicit.values() for column in found.values()}
    labels = [*labels, *(label for found in explicit.values() for label in found)]
    stems = [stem for stem in given if stem not in explicit]
    matched = _match_stems(stems, [column for column in columns if column not in taken], labels)
    return {stem: explicit[stem] if stem in explicit else matched[stem] for stem in given}


def _match_stems(stems: list[Name], columns: list[Name], labels: list[Any]) -> Attributes:
    suffixes: dict[Name, dict[str, Name]] = {stem: {} for stem in stems}
    spelled = {str(stem): stem for stem in stems}
    known = {_spelling(label): label for label in labels}
    for column in columns if stems else ():
        if fits := [fit for fit in reversed(splits(column)) if fit[0] in spelled]:
            # The longest stem wins, unless only a shorter one leaves a known label.
            start, suffix = min(fits, key=lambda fit: fit[1] not in known)
            suffixes[spelled[start]][suffix] = column
    _refuse_misspelt(suffixes, columns, known)

    numeric = not any(isinstance(label, str) for label in labels)
    for stem, found in suffixes.items():
        if not found:
            raise ValueError(
                f"X has no columns for the attribute {stem!r}, such as "
                f"'{stem}_{_spelling(labels[0]) if labels else 'car'}'. Its columns are "
                f"{first_few(columns, 12)}. For other names, pass "
                "attributes={stem: {alternative: column}}."
                + ("" if any(isinstance(name, str) for name in columns) else f" {ARRAY_ADVICE}")
            )
        others = [other for other in suffixes.values() if other is not found]
        for suffix, column in found.items() if labels and others else ():
            if not any(suffix in spellings for spellings in (known, *others)):
                raise ValueError(
                    f"The column {column!r} looks like the attribute {stem!r} of an alternative "
                    f"{suffix!r}, which nobody chose and no other attribute has. Rename the "
                    "column, list it in case_specific=, or declare the alternative in classes=."
                )

    def label_of(suffix: str) -> Any:
        return known.get(suffix, int(suffix) if numeric and suffix.isdecimal() else suffix)

    return {
        stem: {label_of(suffix): column for suffix, column in found.items()}
        for stem, found in suffixes.items()
    }


def _refuse_misspelt(
    found: dict[Name, dict[str, Name]], columns: list[Name], labels: Iterable[str]
) -> None:
    """Refuse a column that is an attribute's but for case or spaces: it would count as 0."""
    claimed = {column for by_label in found.values() for column in by_label.values()}
    lacking = {
        f"{stem}{mark}{label}".casefold(): f"{stem}{mark}{label}"
        for stem, by_label in found.items()
        for label in labels
        if label not in by_label
        for mark in _SEPARATORS
    }
    for column in columns:
        meant = lacking.get(str(column).strip().casefold())
        if meant is not None and column not in claimed:
            raise ValueError(
                f"The column {column!r} differs from {meant!r} only in letter case or outer "
                "spaces. Rename it."
            )


def _spelling(label: Any) -> str:
    # One missing value turns a column of integer labels into floats.
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)
