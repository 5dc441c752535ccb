"""The table of a model's terms, and the map from its free parameters to all of them.

Every vector and matrix has a place for each term. A likelihood sees them all, and knows
nothing of constraints. The first term of a tie stands for the others.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, reduce
from operator import or_
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from sklearn_choice._core.penalty import Penalty
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Name, Term
from sklearn_choice._words import first_few, term_name

_PER_TERM = ("kinds", "start", "fixed", "lower", "upper", "l1", "l2", "multiplies", "divides")


class Kind(StrEnum):
    """What a term does."""

    CONSTANT = "constant"
    SLOPE = "slope"
    #: The mean of the logarithm of a coefficient's size.
    LOG_SLOPE = "log slope"
    #: Multiplies or divides utility, so that 1 means no effect.
    SCALE = "scale"
    SPREAD = "spread"
    CORRELATION = "correlation"
    #: An alternative's share in a nest.
    ALLOCATION = "allocation"
    #: Enters the log-odds of a latent class.
    MEMBERSHIP = "membership"


@saved("parameters")
@dataclass(frozen=True)
class Parameters:
    """One row per term.

    The *parameters* that likelihoods take belong to centred columns. They differ from the
    *coefficients* that users see in the constants alone.
    """

    names: list[Term]
    #: The column behind each term; None for constants, scales and the like.
    columns: list[Name]
    kinds: NDArray[np.str_]
    #: Where the search begins; NaN leaves that to the family.
    start: FloatArray
    #: The value of each fixed term; NaN for the others.
    fixed: FloatArray
    #: The position of the first term of each term's tie; its own if it is in none.
    tie: IntArray
    lower: FloatArray
    upper: FloatArray
    l1: FloatArray
    l2: FloatArray
    #: For the penalty: the share of the choices in which a scale multiplies or divides utility.
    multiplies: FloatArray
    divides: FloatArray
    #: The constants that centring moves, and a row for each: what every term adds to it.
    shifted: IntArray
    shift: FloatArray
    #: Groups of terms that add up to one. In each, the last open term takes the remainder.
    sums_to_one: list[list[int]] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        names: Sequence[Term],
        kinds: Any,
        columns: Sequence[Name] | None = None,
        shift: FloatArray | None = None,
    ) -> Self:
        """Make free terms of one kind or a kind each; `shift` moves the first of them."""
        size = len(names)
        shift = shift if shift is not None and shift.any() else np.zeros((0, size))
        return cls(
            names=list(names),
            columns=[None] * size if columns is None else list(columns),
            kinds=np.full(size, kinds, dtype="U12"),
            start=np.full(size, np.nan),
            fixed=np.full(size, np.nan),
            tie=np.arange(size),
            lower=np.full(size, -np.inf),
            upper=np.full(size, np.inf),
            l1=np.zeros(size),
            l2=np.zeros(size),
            multiplies=np.zeros(size),
            divides=np.zeros(size),
            shifted=np.arange(len(shift)),
            shift=shift,
        )

    def __len__(self) -> int:
        return len(self.names)

    def __add__(self, other: "Parameters") -> "Parameters":
        """Append another table's terms."""
        size = len(self)
        if not len(other):
            return self
        return Parameters(
            names=self.names + other.names,
            columns=self.columns + other.columns,
            tie=np.append(self.tie, other.tie + size),
            shifted=np.append(self.shifted, other.shifted + size),
            shift=linalg.block_diag(self.shift, other.shift),
            sums_to_one=self.sums_to_one + [[p + size for p in g] for g in other.sums_to_one],
            **{name: np.append(getattr(self, name), getattr(other, name)) for name in _PER_TERM},
        )

    def head(self, size: int) -> "Parameters":
        """Keep the first terms, such as those of the logit that a richer family starts from."""
        return self.subset(np.arange(len(self)) < size)

    def subset(self, kept: BoolArray) -> "Parameters":
        """Keep the marked terms, which hold whole ties and no part of a sum."""
        places, rows = kept.cumsum() - 1, kept[self.shifted]
        positions = np.flatnonzero(kept).tolist()
        return Parameters(
            names=[self.names[position] for position in positions],
            columns=[self.columns[position] for position in positions],
            tie=places[self.tie[kept]],
            shifted=places[self.shifted[rows]],
            shift=self.shift[rows][:, kept],
            **{name: getattr(self, name)[kept] for name in _PER_TERM},
        )

    def changed(self, terms: Any, **values: Any) -> Self:
        """Copy the table with new values, such as ``fixed=0``, for some positions or a mask."""
        copies = {name: getattr(self, name).copy() for name in values}
        for name, value in values.items():
            copies[name][terms] = value
        return replace(self, **copies)

    def of_kind(self, *kinds: Kind) -> BoolArray:
        return reduce(or_, (self.kinds == kind.value for kind in kinds))

    def find(self, term: Any) -> list[int]:
        """Find one term, or all those of a column; ``(column, label)`` has one alternative's."""
        feature, *label = term if isinstance(term, tuple) and len(term) == 2 else (term,)
        for places in self._places:
            found = [p for p in places.get(feature, ()) if label in ([], [self.names[p][1]])]
            if found:
                return found
        return []

    def positions(self, term: Any, role: str = "") -> list[int]:
        """Like `find`, but refuse an unknown name; `role` is the parameter that gave it."""
        if found := self.find(term):
            return found
        fault = f"{role}= names {term!r}, which is not in the model" if role else ""
        raise ValueError(
            f"{fault or f'The model has no term {term!r}'}. Its terms are "
            f"{first_few(map(term_name, self.names[:21]), 20, quote=False)}."
        )

    def position(self, term: Any) -> int:
        """Find a single term, named as ``"price"`` or ``("time", "car")``."""
        first, *others = self.positions(term)
        if others:
            own = self.names[first]
            kind = "level" if own[1] == self.names[others[0]][1] else "alternative"
            example = own[0] if own[1] == "" else own
            raise ValueError(f"{term!r} has one term per {kind}. Name one, such as {example!r}.")
        return first

    def listed(self, marked: BoolArray, name: Callable[[Term], str] = term_name) -> str:
        """Name the marked terms in a message."""
        names = (name(self.names[place]) for place in np.flatnonzero(marked)[:21])
        return first_few(names, 20, quote=False)

    @cached_property
    def neutral(self) -> FloatArray:
        """The value at which each term has no effect."""
        return self.of_kind(Kind.SCALE).astype(float)

    @property
    def has_start(self) -> bool:
        """Whether the search begins at an earlier fit."""
        return not np.isnan(self.start).all()

    @cached_property
    def is_fixed(self) -> BoolArray:
        return ~np.isnan(self.fixed)

    @cached_property
    def is_tied(self) -> BoolArray:
        return np.bincount(self.tie)[self.tie] > 1

    @cached_property
    def is_constrained(self) -> BoolArray:
        """The terms that are fixed, tied or bounded."""
        return self.is_fixed | self.is_tied | np.isfinite(self.lower) | np.isfinite(self.upper)

    @cached_property
    def free(self) -> BoolArray:
        """The terms that the solver moves, and that the others follow."""
        free = ~self.is_fixed & (self.tie == np.arange(len(self)))
        free[list(self.remainders)] = False
        return free

    @cached_property
    def penalty(self) -> Penalty:
        return Penalty(self.l1, self.l2, self.lower, self.upper)

    @cached_property
    def scales_penalty(self) -> bool:
        """Whether the penalty depends on some scales."""
        return bool((self.multiplies + self.divides).any())

    def mean_scale(self, params: FloatArray) -> float:
        """Return what multiplies the slopes in the penalty, in any number of terms."""
        return float(np.exp(self.log_mean_scale(params)[0])) if self.scales_penalty else 1.0

    def log_mean_scale(self, params: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """Return the log of the choices' root mean square scale, with its gradient and Hessian.

        The penalty is on the slopes times that scale, so no scale gains by undoing it. Any
        lower mean would reward the scales for moving apart.
        """
        of_groups, of_money, gradient = (
            self.multiplies * self.of_kind(kind)
            for kind in (Kind.SCALE, Kind.SLOPE, Kind.LOG_SLOPE)
        )
        value, hessian = gradient @ params, np.zeros((len(self),) * 2)
        for shares, power in (of_groups, 2), (of_money, 2), (self.divides, -2):
            scales = np.where(shares > 0, params, 1.0)
            parts = shares * scales**power
            square = parts.sum() + max(1 - shares.sum(), 0.0)
            slope = power / 2 * parts / scales / square
            value, gradient = value + np.log(square) / 2, gradient + slope
            hessian += np.diag((power - 1) * slope / scales) - 2 * np.outer(slope, slope)
        return float(value), gradient, hessian

    def guess(self, default: FloatArray | None = None) -> FloatArray:
        """Return a valid starting point: `start` where it is known, and else the default."""
        default = self.neutral if default is None else default
        return self.clipped(np.where(np.isnan(self.start), default, self.start))

    def clipped(self, values: FloatArray) -> FloatArray:
        """Move the free terms inside their bounds, and let the others follow."""
        return self.complete(self.penalty.within_bounds(values))

    def complete(self, values: FloatArray) -> FloatArray:
        """Give every term the value that follows from those of the free ones."""
        if self._jacobian is None:
            return values
        values = np.where(self.is_fixed, self.fixed, values[self.tie])
        for last, others in self.remainders.items():
            values[last] = 1 - values[others].sum()
        return values

    def to_terms(self, changes: FloatArray) -> FloatArray:
        """Carry changes in the free terms, along the first axis, to all terms."""
        return changes if self._jacobian is None else self._jacobian @ changes

    def to_free(self, derivatives: FloatArray) -> FloatArray:
        """Turn a gradient or a Hessian by all terms into one by the free terms."""
        if self._jacobian is None:
            return derivatives
        once = self._jacobian.T @ derivatives
        return once if once.ndim == 1 else self._jacobian.T @ once.T

    def to_coefficients(self, params: FloatArray) -> FloatArray:
        """Undo the centring, along the first axis."""
        result = params.copy()
        result[self.shifted] -= self.shift @ params
        return result

    def to_params(self, coefficients: FloatArray) -> FloatArray:
        """Undo `to_coefficients`."""
        result = coefficients.copy()
        result[self.shifted] += self.shift @ coefficients
        return result

    @cached_property
    def remainders(self) -> dict[int, list[int]]:
        """The term that completes each sum, and the other terms of that sum."""
        remainders = {}
        for group in self.sums_to_one:
            for last in [p for p in group if not (self.is_fixed[p] or self.is_tied[p])][-1:]:
                remainders[last] = [place for place in group if place != last]
        return remainders

    @cached_property
    def _jacobian(self) -> Any:
        """The derivatives of all terms (rows) by the free ones; None if all are free."""
        if self.free.all():
            return None
        following = np.flatnonzero(self.free[self.tie])
        rows, columns, values = [following], [self.tie[following]], [np.ones(len(following))]
        for last, others in self.remainders.items():
            moving = self.tie[others][self.free[self.tie[others]]]
            rows.append(np.full(len(moving), last))
            columns.append(moving)
            values.append(-np.ones(len(moving)))
        entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
        return sparse.csr_array(entries, shape=(len(self), len(self)))

    @cached_property
    def _places(self) -> list[dict[Any, list[int]]]:
        """The positions of the terms by their column, by their name, and by a constant's stem."""
        by_column: dict[Any, list[int]] = {}
        by_name: dict[Any, list[int]] = {}
        for place, ((name, _), column) in enumerate(zip(self.names, self.columns, strict=True)):
            by_name.setdefault(name, []).append(place)
            if column is not None:
                by_column.setdefault(column, []).append(place)
        # Constants have no column that could stand for those of all classes.
        by_stem: dict[Any, list[int]] = {}
        for place in np.flatnonzero(self.of_kind(Kind.CONSTANT)).tolist():
            by_stem.setdefault(self.names[place][0].rpartition(".")[2], []).append(place)
        return [by_column, by_name, by_stem]
