"""The nests as a tree, read from ``nests=``."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.spec import as_list
from sklearn_choice._models.nested.levels import Grouping
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, IntArray, Term
from sklearn_choice._words import first_few

LAMBDA, ALLOCATION = "lambda", "allocation"
_EXAMPLE = "nests={'motor': ['car', {'transit': ['bus', 'train']}], 'slow': ['walk', 'bike']}"


class Leaves(NamedTuple):
    """The tree as some cases meet it. Arrays have one column if all the cases agree."""

    #: ``(n_copies, n_slots, n_cases)``: which copies of each slot are leaves.
    exists: BoolArray
    #: ``(n_copies * n_slots, n_cases)``: the term of each leaf's allocation, or -1 for 1.
    allocation: IntArray
    #: From the lowest nests up to the root: their children, and the terms of their lambdas.
    levels: list[tuple[Grouping, IntArray]]


@saved("nests")
@dataclass(frozen=True)
class Tree:
    """Nests within nests. An alternative has a *leaf* in each nest that lists it.

    Nest 0 is the root, and each nest comes after its parent. Terms are numbered from
    the first lambda.
    """

    #: The names of the nests, without the root.
    names: list[Any]
    parent: IntArray
    #: The term of each nest's lambda, or -1 for 1. A nest of one has its parent's.
    scale: IntArray
    #: Each leaf's alternative, nest, and the term of its allocation, or -1 for 1.
    leaves: IntArray
    #: The lambdas, then the allocations.
    terms: list[Term]
    #: The labels below each nest that has a lambda.
    members: list[frozenset[Any]]

    @classmethod
    def of(cls, nests: Mapping[Any, Any], alternatives: list[Any], shared_scale: bool) -> "Tree":
        """Number checked nests; the lambdas are in the order in which the nests are written."""
        found = list(_walk(nests))
        number = {nest.name: place for place, nest in enumerate(found, start=1)}
        terms: dict[Term, int] = {}
        parent, scale = [0], [-1]
        for nest in found:
            parent.append(number[nest.ancestors[-1]] if nest.ancestors else 0)
            term = (LAMBDA, "" if shared_scale else nest.name)
            scale.append(terms.setdefault(term, len(terms)) if nest.size > 1 else scale[parent[-1]])
        listed = [(code, nest.name) for nest in found for code in _codes(nest, alternatives)]
        counts = Counter(code for code, _ in listed)
        leaves = []
        for code, name in listed:
            term = (f"{ALLOCATION}.{name}", alternatives[code])
            allocation = terms.setdefault(term, len(terms)) if counts[code] > 1 else -1
            leaves.append((code, number[name], allocation))
        rows = np.array(leaves, dtype=np.intp).reshape(-1, 3)
        members: dict[Any, set[Any]] = {nest.name: set() for nest in found}
        for nest in found:
            for name in (*nest.ancestors, nest.name):
                members[name].update(nest.labels)
        below = [frozenset(members[nest.name]) for nest in found if nest.size > 1]
        return cls(list(number), np.array(parent), np.array(scale), rows, list(terms), below)

    @property
    def n_scales(self) -> int:
        return int(self.scale.max()) + 1

    @property
    def allocations(self) -> dict[Any, list[int]]:
        """The terms that sum to 1, for each alternative that is in several nests."""
        groups: dict[Any, list[int]] = {}
        for term in range(self.n_scales, len(self.terms)):
            groups.setdefault(self.terms[term][1], []).append(term)
        return groups

    def ancestry(self, nest: int) -> list[int]:
        """List the nests from below the root down to this one."""
        return [*self.ancestry(self.parent[nest]), nest] if nest else []

    def among(self, alternatives: IntArray) -> Leaves:
        """Arrange the leaves of ``(n_slots, n_cases or 1)`` alternatives."""
        if alternatives.shape[1] > 1:
            return self._arrange(alternatives)
        # On small data, arranging them takes as long as the likelihood.
        if (key := tuple(alternatives[:, 0].tolist())) not in self._arranged:
            self._arranged[key] = self._arrange(alternatives)
        return self._arranged[key]

    @cached_property
    def _arranged(self) -> dict[tuple[int, ...], Leaves]:
        return {}

    def _arrange(self, alternatives: IntArray) -> Leaves:
        paths, allocation, n_copies = self._rectangle
        codes = alternatives.clip(max=len(n_copies) - 1)
        exists = np.arange(len(allocation))[:, None, None] < n_copies[codes]
        allocation = allocation[:, codes].reshape(-1, codes.shape[1])
        levels, path = [], [nests[:, codes].reshape(allocation.shape) for nests in paths]
        while path:
            grouping = Grouping(path[-1])
            *path, nest = map(grouping.common, path)
            levels.append((grouping, self.scale[nest]))
        root = Grouping(np.zeros((grouping.n_rows, 1), dtype=np.intp))
        return Leaves(exists, allocation, [*levels, (root, self.scale[:1, None])])

    @cached_property
    def _rectangle(self) -> tuple[IntArray, IntArray, IntArray]:
        """Each leaf's nest at each depth and its allocation, and each alternative's count of them.

        The last column is for alternatives in no nest. A short path repeats its last nest,
        which changes no probability.
        """
        codes = self.leaves[:, 0]
        n_copies = np.bincount(codes, minlength=codes.max(initial=-1) + 2).clip(min=1)
        ancestry = [self.ancestry(nest) for nest in range(len(self.parent))]
        depth = max(1, *map(len, ancestry))
        paths = np.zeros((depth, n_copies.max(), len(n_copies)), dtype=np.intp)
        allocation, placed = np.full(paths.shape[1:], -1), np.zeros_like(n_copies)
        for code, nest, term in self.leaves:
            paths[:, placed[code], code] = (ancestry[nest] + [nest] * depth)[:depth]
            allocation[placed[code], code] = term
            placed[code] += 1
        return paths, allocation, n_copies


def check_nests(nests: Any, cross_nested: bool) -> None:
    """Refuse a setting that describes no tree."""
    if not isinstance(nests, Mapping):
        raise ValueError(
            f"nests must map each nest's name to its alternatives, as in {_EXAMPLE}; got {nests!r}."
        )
    found = list(_walk(nests))
    for nest in found:
        if not all(map(pd.api.types.is_hashable, nest.labels)):
            raise ValueError(
                f"The nest {nest.name!r} holds a list. Give a nest within a nest its own name, as "
                f"in {_EXAMPLE}."
            )
        if not nest.size:
            raise ValueError(
                f"The nest {nest.name!r} is empty. List its alternatives, or remove it."
            )
        if repeated := _repeated(nest.labels):
            raise ValueError(f"The nest {nest.name!r} lists {first_few(repeated)} more than once.")
    if repeated := _repeated([str(nest.name) for nest in found]):
        raise ValueError(f"Several nests are called {first_few(repeated)}. Give each its own name.")
    repeated = _repeated([label for nest in found for label in nest.labels])
    if repeated and not cross_nested:
        raise ValueError(
            f"nests= lists {first_few(repeated)} more than once. To share an alternative between "
            "nests, pass cross_nested=True."
        )


class _Nest(NamedTuple):
    name: Any
    ancestors: tuple[Any, ...]
    #: The alternatives that it lists itself.
    labels: list[Any]
    #: The number of those and of its own nests.
    size: int


def _walk(nests: Mapping[Any, Any], ancestors: tuple[Any, ...] = ()) -> Iterator[_Nest]:
    """Yield each nest, followed by those within it."""
    for name, members in nests.items():
        members = [members] if isinstance(members, Mapping) else as_list(members)
        inner = [member for member in members if isinstance(member, Mapping)]
        labels = [member for member in members if not isinstance(member, Mapping)]
        yield _Nest(name, ancestors, labels, len(labels) + sum(map(len, inner)))
        for within in inner:
            yield from _walk(within, (*ancestors, name))


def _codes(nest: _Nest, alternatives: list[Any]) -> list[int]:
    codes = positions_in(alternatives, nest.labels)
    if (codes < 0).any():
        raise ValueError(
            f"The nest {nest.name!r} lists {first_few(compress(nest.labels, codes < 0))}, but the "
            f"alternatives are {first_few(alternatives, 10)}. If one can be absent from the "
            "training data, give the labels a categorical dtype that declares it."
        )
    return codes.tolist()


def _repeated(values: list[Any]) -> list[Any]:
    return [value for value, count in Counter(values).items() if count > 1]
