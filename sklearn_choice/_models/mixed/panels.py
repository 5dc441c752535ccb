"""Cases regrouped by person, in batches that need little padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._models.mixed.draws import BATCH_VALUES
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._typing import FloatArray, IntArray

# The utility of padding: it vanishes beside the chosen alternative's 0, yet never underflows.
_PADDING = -100.0
_LARGEST_EXPONENT = 600.0
_PRIME = 1_000_000_007


@dataclass(frozen=True)
class Persons:
    """Persons with about the same cases. Outside a panel, each case is a person.

    A *rival* is an available alternative that was not chosen. A person's rivals lie in
    rectangles, each with the cases that have the same number of them.
    """

    #: The persons' numbers, weights and clusters; each counts as one case without slots.
    sets: ChoiceSets
    #: ``(n_persons, n_rivals, n_terms)``: each rival's columns less the chosen one's.
    gaps: FloatArray
    #: ``(n_persons, n_rivals)``: the same for the offset.
    offset: FloatArray
    #: ``(rivals per case, cases)`` of each rectangle.
    shapes: list[tuple[int, int]]
    #: What sets each person's draws apart.
    keys: IntArray
    #: The total weight of the cases.
    case_weight: float
    #: ``(n_persons, 1 + n_random, 1 + n_random)``: matrices that move a row of ones
    #: and standard points to where each person's tastes lie. Without them, draws are shared.
    proposals: FloatArray | None = None

    def columns(self, mixing: Mixing, loadings: FloatArray) -> FloatArray:
        """Return what turns draws of the coefficients into the rivals' utilities."""
        fixed = self.gaps @ mixing.fixed(loadings) + self.offset
        return np.concatenate([fixed[..., None], self.gaps[..., mixing.terms]], axis=2)

    def log_likelihood_in_place(self, utility: FloatArray) -> FloatArray:
        """Overwrite rivals' utilities with probabilities; return ``(n_persons, n)`` joint logs."""
        return -np.sum([_softmax_against_zero(r).sum(axis=1) for r in self.rectangles(utility)], 0)

    def rectangles(self, values: FloatArray) -> Iterator[FloatArray]:
        """View ``(n_persons, n_rivals, n)`` as ``(n_persons, rivals per case, cases, n)``."""
        start = 0
        for width, n_cases in self.shapes:
            stop = start + width * n_cases
            yield values[:, start:stop].reshape(len(values), width, n_cases, values.shape[2])
            start = stop


def values_per_draw(mixing: Mixing, n_rivals: Any, n_cases: Any) -> Any:
    """Size a person's arrays. Those of the Hessian count less, being rarely needed."""
    return n_rivals + len(mixing.entries[0]) + n_cases * len(mixing.term_of) // 8


def by_person(blocks: Sequence[Block], mixing: Mixing, n_draws: int) -> list[Persons]:
    """Regroup cases whose choices are known."""
    rivals = [_Rivals.of(block, mixing) for block in blocks]
    padding = np.append(np.zeros(mixing.n_terms), _PADDING)
    gaps = np.vstack([*(part.gaps for part in rivals), padding])
    sizes = np.concatenate([part.sizes for part in rivals])
    starts = np.cumsum(sizes) - sizes

    def per_case(role: str) -> Any:
        values = [getattr(part.sets, role) for part in rivals]
        return None if values[0] is None else np.concatenate(values)

    panel, weight, cluster = map(per_case, ["panel", "weight", "cluster"])
    numbers, person, n_cases = np.unique(
        per_case("case_numbers") if panel is None else panel,
        return_inverse=True,
        return_counts=True,
    )
    # Person by person, the largest sets first, so that sizes line up between persons.
    order, first = np.lexsort([-sizes, person]), np.cumsum(n_cases) - n_cases
    n_rivals = np.add.reduceat(np.maximum(sizes, 1)[order], first)
    keys = np.add.reduceat(np.concatenate([part.keys for part in rivals])[order], first)

    def batch(members: IntArray) -> Persons:
        place = np.arange(n_cases[members].max())
        real = place < n_cases[members, None]
        cases = order[first[members, None] + place * real]
        rows, shapes = _lay_out(starts[cases], sizes[cases] * real)
        sets = ChoiceSets(
            n_slots=0,
            n_cases=len(members),
            cases=numbers[members],
            cells=slice(0, 0),
            weight=None if weight is None else weight[cases[:, 0]],
            cluster=None if cluster is None else cluster[cases[:, 0]],
        )
        case_weight = float(sets.weights @ n_cases[members])
        return Persons(sets, gaps[rows, :-1], gaps[rows, -1], shapes, keys[members], case_weight)

    # A term's column takes the room of a draw.
    costs = values_per_draw(mixing, n_rivals, n_cases) * max(n_draws, mixing.n_terms)
    return [batch(members) for members in _alike(n_cases, n_rivals, costs)]


@dataclass(frozen=True)
class _Rivals:
    """The rivals of a block, case by case."""

    sets: ChoiceSets
    #: ``(n_rivals, n_terms + 1)``: the columns and the offset, less the chosen slot's.
    gaps: FloatArray
    #: The number of rivals in each case.
    sizes: IntArray
    #: A hash of where each case's choice ranks on the random columns. Summed by person,
    #: it tells persons apart whatever their ids, the order of the rows, and the units.
    keys: IntArray

    @classmethod
    def of(cls, block: Block, mixing: Mixing) -> "_Rivals":
        sets = block.sets
        offset = np.zeros(sets.shape) if sets.offset is None else sets.offset
        gaps = np.concatenate([block.dense(), np.where(sets.is_available, offset, 0.0)[None]])
        gaps -= sets.at_chosen(gaps)[:, None]
        # Nothing explains a choice that the model rules out, so such a case has no rivals.
        is_rival = sets.is_available & ~sets.is_chosen & sets.at_chosen(sets.is_available)
        keys = np.zeros(sets.n_cases, dtype=np.int64)
        for term, sign in zip(mixing.terms, mixing.signs, strict=True):
            rank = (np.sign(gaps[term]) * is_rival).sum(axis=0).astype(np.int64) * (sign or 1)
            keys = (keys + rank + _PRIME // 3) ** 2 % _PRIME
        sizes = is_rival.sum(axis=0)
        return cls(sets, gaps.T[is_rival.T], sizes, keys * (sizes > 0))


def _softmax_against_zero(utility: FloatArray) -> FloatArray:
    """Overwrite rivals' utilities (axis 1) with probabilities, and return the log-sums."""
    top = None
    if utility.max() > _LARGEST_EXPONENT:
        top = utility.max(axis=1, initial=0.0)
        utility -= top[:, None]
    np.exp(utility, out=utility)
    total = utility.sum(axis=1)
    total += 1.0 if top is None else np.exp(-top)
    utility /= total[:, None]
    np.log(total, out=total)
    return total if top is None else total + top


def _alike(n_cases: IntArray, n_rivals: IntArray, costs: IntArray) -> list[IntArray]:
    """Group persons whose sizes are within about a quarter, up to a batch's size."""
    classes = np.floor(3 * np.log2([n_rivals, n_cases]))
    order = np.lexsort([n_rivals, n_cases, *classes])
    filled = np.cumsum(costs[order]) // BATCH_VALUES
    changes = np.diff([*classes[:, order], filled]).any(axis=0)
    return np.split(order, np.flatnonzero(changes) + 1)


def _lay_out(starts: IntArray, sizes: IntArray) -> tuple[IntArray, list[tuple[int, int]]]:
    """Find the row of each rival, -1 for padding, from ``(n_persons, n_cases)`` arrays."""
    widths = np.maximum(sizes.max(axis=0), 1)
    slot, case = np.nonzero(np.arange(widths[0])[:, None] < widths)
    by_width = np.argsort(widths[case], kind="stable")
    slot, case = slot[by_width], case[by_width]
    rows = np.where(slot < sizes[:, case], starts[:, case] + slot, -1)
    distinct, counts = np.unique(widths, return_counts=True)
    return rows, list(zip(distinct.tolist(), counts.tolist(), strict=True))
