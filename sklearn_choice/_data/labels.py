"""Alternatives, levels and ids as integer codes."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._typing import BoolArray, IntArray
from sklearn_choice._words import first_few

#: The level of an alternative that lacks a text attribute. Like the first, it has no term.
NO_LEVEL = "<no level>"


@dataclass(frozen=True)
class Labels:
    """A column of labels; code -1 is a missing or blank one."""

    codes: IntArray
    values: list[Any]
    #: The categories of a categorical dtype, present or not.
    declared: list[Any] | None = None

    @classmethod
    def read(cls, series: pd.Series) -> "Labels":
        codes, uniques = factorize(series)
        declared = None
        if isinstance(series.dtype, pd.CategoricalDtype):
            declared = [label for label in series.dtype.categories.tolist() if not _is_blank(label)]
        labels = cls(codes, uniques.tolist(), declared)
        blank = np.array([_is_blank(label) for label in labels.values], dtype=bool)
        return labels._keeping(~blank) if blank.any() else labels

    @property
    def missing(self) -> BoolArray:
        return self.codes < 0

    def places_in(self, known: list[Any]) -> IntArray:
        """Find each row's label among the known ones; -1 if it is missing or not there."""
        return np.append(positions_in(known, self.values), -1)[self.codes]

    def among(self, rows: BoolArray | None) -> "Labels":
        """Forget the labels that none of the marked rows has."""
        if rows is None:
            return self
        counts = tally(self.codes[rows], len(self.values))
        return self if counts.all() else self._keeping(counts > 0)

    def ordered(self, where: str) -> "Labels":
        """Renumber the labels in category order, or else sorted, and refuse look-alikes."""
        refuse_lookalikes(self.values, where)
        values = present_in_order(self.values, self.declared)
        return Labels(self.places_in(values), values, self.declared)

    def _keeping(self, kept: BoolArray) -> "Labels":
        renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        values = [label for label, keep in zip(self.values, kept, strict=True) if keep]
        return Labels(renumbered[self.codes], values, self.declared)


@dataclass(frozen=True)
class Levels:
    """The labels that occur, and those that a categorical dtype declares."""

    present: frozenset[Any]
    declared: tuple[Any, ...] = ()

    def __add__(self, other: "Levels") -> "Levels":
        declared = joined_categories([self.declared, other.declared])
        return Levels(self.present | other.present, tuple(declared))

    def from_first_present(self) -> list[Any]:
        """List the labels in order, but begin with one that occurs: it is the reference."""
        first = present_in_order(list(self.present), list(self.declared))[:1]
        return list(dict.fromkeys([*first, *self.ordered()]))

    def ordered(self) -> list[Any]:
        """List the labels in category order, or else sorted."""
        return [*self.declared, *in_order(self.present.difference(self.declared))]


def factorize(series: pd.Series) -> tuple[IntArray, Any]:
    """Number the distinct values in order of appearance, without building an index of them."""
    plain = isinstance(series.dtype, np.dtype) and series.dtype.kind not in "mM"
    return pd.factorize(series.to_numpy() if plain else series.array)


def in_order(labels: Iterable[Any]) -> list[Any]:
    """Sort distinct labels, numbers before text."""
    return sorted(set(labels), key=lambda label: (isinstance(label, str), label))


def present_in_order(labels: list[Any], declared: list[Any] | None) -> list[Any]:
    """List labels in category order, or else sorted, without the unused categories."""
    present, first = set(labels), declared or []
    return [label for label in first if label in present] + in_order(present.difference(first))


def joined_categories(parts: Iterable[Sequence[Any]]) -> list[Any]:
    """Join lists of categories; sorted ones were inferred from the rows, and stay sorted."""
    lists = sorted((list(part) for part in parts if len(part)), key=len, reverse=True)
    joined = list(dict.fromkeys(label for part in lists for label in part))
    inferred = len(lists) > 1 and all(part == in_order(part) for part in lists)
    return in_order(joined) if inferred else joined


def positions_in(known: list[Any], labels: list[Any]) -> IntArray:
    """Find each label among the known ones; -1 if it is not there."""
    position = {label: place for place, label in enumerate(known)}
    return np.array([position.get(label, -1) for label in labels], dtype=np.intp)


def tally(codes: IntArray, n_codes: int, weights: Any = None) -> Any:
    """Count each code, or sum its weights, and pass over the code -1."""
    return np.bincount(np.add(codes, 1, dtype=np.intp), weights, n_codes + 1)[1:]


def refuse_lookalikes(labels: Iterable[Any], where: str) -> None:
    """Refuse labels that differ only in letter case, outer spaces or type."""
    seen: dict[str, Any] = {}
    for label in labels:
        twin = seen.setdefault(_as_seen(label), label)
        if twin is not label and twin != label:
            raise ValueError(
                f"The labels {first_few([twin, label])} in {where} differ only in letter case, "
                "outer spaces, invisible characters or type. Spell each label one way, for "
                "example with .astype(str).str.strip().str.lower()."
            )


def require_seen(
    labels: Iterable[Any], known: list[Any], kind: str, where: str, advice: str = ""
) -> None:
    """Refuse levels or alternatives for which the model would need terms that it lacks."""
    if not (unseen := in_order(set(labels).difference(known))):
        return
    raise ValueError(
        f"The {kind} {first_few(unseen)} in {where} was not seen at fit, or only in cases that "
        f"were left out, so the model has no terms for it; it knows {first_few(known, 10)}. If a "
        f"rare {kind} can be absent from a training fold, give the column a categorical dtype that "
        f"declares it: .astype('category') before splitting.{advice}"
    )


def require_alternative(label: Any, labels: list[Any], where: str) -> None:
    """Refuse a label that is none of the alternatives."""
    if label not in labels:
        raise ValueError(f"{where} has no alternative {label!r}; it has {first_few(labels, 10)}.")


def _as_seen(label: Any) -> str:
    """Spell a label without what a reader cannot see, and without letter case."""
    text = unicodedata.normalize("NFKC", str(label))
    visible = text if text.isprintable() else "".join(filter(str.isprintable, text))
    return visible.strip().casefold()


def _is_blank(label: Any) -> bool:
    return isinstance(label, str) and not label.strip()
