"""Cases regrouped by person, who keeps one set of tastes over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.choosers import find_choosers
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._typing import FloatArray, IntArray, Positions

# The utility of padding: it vanishes beside the chosen alternative's 0, yet never underflows.
_PADDING = -100.0
_LARGEST_EXPONENT = 600.0
_BATCH_VALUES = 40_000


@dataclass(frozen=True)
class Persons:
    """Persons with about the same cases. Outside a panel, each case is a person.

    A *rival* is an available alternative other than the chosen one, or for counts the most
    chosen. A person's rivals lie in rectangles, each with the cases that have the same number
    of them. Arrays over rivals have the shape ``(n_persons, n_rivals, n)``, for n draws.
    """

    #: The persons' numbers, weights and clusters; each counts as one case without slots.
    sets: ChoiceSets
    #: ``(n_persons, n_rivals, n_terms)``: each rival's columns less the chosen one's.
    gaps: FloatArray
    #: ``(n_persons, n_rivals)``: the same for the offset.
    offset: FloatArray
    #: ``(n_persons, n_rivals)``: the group whose scale multiplies utility.
    groups: IntArray
    #: ``(n_persons, n_rivals)``: how often the person faced the case, and chose this rival.
    times: FloatArray
    wins: FloatArray
    #: ``(rivals per case, cases)`` of each rectangle.
    shapes: list[tuple[int, int]]
    #: The total weight of the cases.
    case_weight: float

    def __len__(self) -> int:
        return len(self.gaps)

    def __getitem__(self, some: Positions) -> "Persons":
        """Keep the rivals of some persons; `sets` and `case_weight` stay those of all."""
        names = ("gaps", "offset", "groups", "times", "wins")
        return replace(self, **{name: getattr(self, name)[some] for name in names})

    def log_likelihood_in_place(self, utility: FloatArray) -> FloatArray:
        """Overwrite rivals' utilities with probabilities; return ``(n_persons, n)`` joint logs."""
        pairs = zip(self.rectangles(self.times[..., None]), self.rectangles(utility), strict=True)
        won = self.wins[:, None] @ utility if self.wins.any() else 0.0
        log_sums = [times[:, 0].mT @ _softmax_against_zero(own) for times, own in pairs]
        return (won - np.sum(log_sums, 0))[:, 0]

    def excess(self, proba: FloatArray) -> FloatArray:
        """Return how much more often each rival is expected to win than it did."""
        expected = self.counted(proba)
        return expected - self.wins[..., None] if self.wins.any() else expected

    def counted(self, values: FloatArray) -> FloatArray:
        """Multiply an array over rivals by `times`."""
        return values if (self.times == 1).all() else values * self.times[..., None]

    def changes(self, proba: FloatArray, values: FloatArray) -> FloatArray:
        """Return the probabilities' derivatives, as the utilities change by `values`."""
        result = np.empty(proba.shape)
        for p, v, out in zip(*map(self.rectangles, [proba, values, result]), strict=True):
            np.subtract(v, np.einsum("pjtr,pjtr->ptr", p, v)[:, None], out=out)
        result *= self.counted(proba)
        return result

    def information(self, columns: FloatArray, proba: FloatArray, weight: FloatArray) -> FloatArray:
        """Sum, for each person, the covariance of some columns of `gaps` within their cases.

        `weight`, ``(n_persons, n)``, averages it over the draws.
        """
        columns = columns * np.sqrt(self.times[..., None])
        result = (columns * (proba @ weight[..., None])).mT @ columns
        for x, p in zip(*map(self.rectangles, [columns, proba]), strict=True):
            means = x.transpose(0, 2, 3, 1) @ p.swapaxes(1, 2)
            result -= (means * weight[:, None, None] @ means.mT).sum(axis=1)
        return result

    def rectangles(self, values: FloatArray) -> Iterator[FloatArray]:
        """View an array over rivals as ``(n_persons, rivals per case, cases, n)``."""
        start = 0
        for width, n_cases in self.shapes:
            stop = start + width * n_cases
            yield values[:, start:stop].reshape(len(values), width, n_cases, values.shape[2])
            start = stop


def by_person(blocks: Sequence[Block]) -> list[Persons]:
    """Regroup cases whose choices are known, in batches that need little padding."""
    blocks, persons, person, _ = find_choosers(blocks)
    rivals, counts = zip(*map(_rivals, blocks), strict=True)
    table = np.vstack([*rivals, np.append(np.zeros(blocks[0].n_terms), [_PADDING, 0, 1, 0])])
    sizes, n_cases = np.concatenate(counts), np.bincount(person)
    starts = np.cumsum(sizes) - sizes
    # Person by person, the largest sets first, so that sizes line up between persons.
    order, first = np.lexsort([-sizes, person]), np.cumsum(n_cases) - n_cases
    n_rivals = np.bincount(person, np.maximum(sizes, 1))
    case_weights = np.bincount(person, np.hstack([_first_choices(block.sets) for block in blocks]))

    def batch(members: IntArray) -> Persons:
        place = np.arange(n_cases[members].max())
        real = place < n_cases[members, None]
        cases = order[first[members, None] + place * real]
        rows, shapes = _lay_out(starts[cases], sizes[cases] * real)
        sets = persons.select(members)
        offset, groups, times, wins = (table[rows, column] for column in range(-4, 0))
        gaps, weight = table[rows, :-4], float(case_weights[members].sum())
        return Persons(sets, gaps, offset, groups.astype(int), times, wins, shapes, weight)

    # A person also takes the room of a Hessian.
    costs = (n_rivals + blocks[0].n_terms) * blocks[0].n_terms
    return [batch(members) for members in _alike(n_cases, n_rivals, costs)]


def _first_choices(sets: ChoiceSets) -> FloatArray:
    """Return each column's weight, or 0 for the later stages of a ranking."""
    return sets.weights * (True if sets.stage is None else sets.stage == 0)


def _rivals(block: Block) -> tuple[FloatArray, IntArray]:
    """Return a row per rival, of its gaps, offset, group, times and wins; and their number."""
    sets = block.sets
    offset = np.zeros(sets.shape) if sets.offset is None else sets.offset
    gaps = np.concatenate([block.dense(), np.where(sets.is_available, offset, 0.0)[None]])
    gaps -= sets.in_slot(gaps)[:, None]
    # Nothing explains a choice that the model rules out, so such a case has no rivals.
    is_other = np.arange(sets.n_slots)[:, None] != sets.chosen
    is_rival = sets.is_available & is_other & sets.in_slot(sets.is_available)
    sizes, groups = is_rival.sum(axis=0), 0 if sets.scale is None else sets.scale
    of_case = [
        np.broadcast_to(values, sets.n_cases).repeat(sizes) for values in (groups, sets.times)
    ]
    wins = (sets.observed * sets.times).T[is_rival.T]
    return np.column_stack([gaps.T[is_rival.T], *of_case, wins]), sizes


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


def _alike(n_cases: IntArray, n_rivals: IntArray, costs: Any) -> list[IntArray]:
    """Group persons whose sizes are within about a quarter, up to a batch's size."""
    classes = np.floor(3 * np.log2([n_rivals, n_cases]))
    order = np.lexsort([n_rivals, n_cases, *classes])
    filled = np.cumsum(costs[order]) // _BATCH_VALUES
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
