"""Which column of wide data holds which attribute of which alternative."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from sklearn_choice._data.spec import Spec, as_list
from sklearn_choice._data.table import Header
from sklearn_choice._typing import Name
from sklearn_choice._words import first_few

#: For each attribute, the column of each alternative that has it.
Attributes = dict[Name, dict[Any, Name]]

_SEPARATORS = "_."


@dataclass(frozen=True)
class WideColumns:
    """Which columns of wide data play which part."""

    spec: Spec
    header: Header
    #: Attributes' stems and case-specific columns, in the order of their terms.
    features: list[Name]
    #: Sorted, as scikit-learn expects of `classes_`.
    alternatives: list[Any]
    #: What y calls the alternatives.
    classes: NDArray[Any]
    attributes: Attributes
    declared: list[Any] | None = None
    #: The columns that the fit read as levels; None before it has.
    text: frozenset[Name] | None = None

    def columns_of_role(self, role: str) -> dict[Any, Name]:
        """Return the availability or offset column of each alternative that has one."""
        value = getattr(self.spec, role)
        return {} if value is None else self.attributes[role_stem(role, value)]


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


def role_stem(role: str, value: Any) -> Name:
    """Return the name under which `find_attributes` files a role."""
    return role if isinstance(value, Mapping) else value


def _match_stems(stems: list[Name], columns: list[Name], labels: list[Any]) -> Attributes:
    suffixes: dict[Name, dict[str, Name]] = {stem: {} for stem in stems}
    longest_first = sorted(stems, key=lambda stem: -len(str(stem)))
    known = {_spelling(label): label for label in labels}
    for column in columns if stems else ():
        name = str(column)
        fits = [
            (stem, name[len(str(stem)) + 1 :])
            for stem in longest_first
            if name.startswith(tuple(f"{stem}{mark}" for mark in _SEPARATORS))
        ]
        for stem, suffix in sorted(fits, key=lambda fit: fit[1] not in known)[:1]:
            suffixes[stem][suffix] = column
    _refuse_misspelt(suffixes, columns, known)

    numeric = not any(isinstance(label, str) for label in labels)
    for stem, found in suffixes.items():
        if not found:
            raise ValueError(
                f"X has no columns for the attribute {stem!r}, such as "
                f"'{stem}_{_spelling(labels[0]) if labels else 'car'}'. Its columns are "
                f"{first_few(columns, 12)}. For other names, pass "
                "attributes={stem: {alternative: column}}."
            )
        for suffix, column in found.items():
            others = [other for other in suffixes.values() if other is not found]
            if (
                labels
                and suffix not in known
                and others
                and not any(suffix in other for other in others)
            ):
                raise ValueError(
                    f"The column {column!r} looks like the attribute {stem!r} of an alternative "
                    f"{suffix!r}, which nobody chose and no other attribute has. Rename the "
                    "column, "
                    "list it in case_specific=, or pass attributes={stem: {alternative: column}}."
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
