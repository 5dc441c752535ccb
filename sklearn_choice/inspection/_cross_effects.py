"""The effects of one attribute of every alternative at once, where predictions are dear.

Moving the alternatives one by one takes two simulations with gradients for each. A family
that gives the derivatives between all pairs of slots needs one simulation per parameter.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.block import Block
from sklearn_choice._data.labels import positions_in
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta, Quantity
from sklearn_choice._evaluate.rows import Place
from sklearn_choice._typing import FloatArray, IntArray
from sklearn_choice.inspection._moves import Move

# One alternative on its own costs as much as this many parameters do here.
_PARAMS_PER_MOVE = 4
# The derivatives are exact, so a forward difference that moves utility this little is close.
_STEP = 1e-7


@runtime_checkable
class Simulated(Protocol):
    """A family that knows how much each slot takes from each other one."""

    def diversions(
        self, block: Block, change: Block, params: FloatArray
    ) -> Iterator[tuple[IntArray, FloatArray, FloatArray]]:
        """Yield cases, with parts of their probabilities and of a matrix for each.

        Entry j, k is the rate at which slot j loses as the columns of k move along `change`.
        """


def can_move_together(sample: ModelOnData, delta: Delta, moves: list[Move]) -> bool:
    """Tell whether each move changes one alternative's columns alone, and if that pays."""
    case_level = sample.design.case_level
    return (
        isinstance(sample.results.family, Simulated)
        # A step may mix the rows of a case, and a difference blurs what rests on omitted terms.
        and not sample.steps
        and not delta.flat_directions.size
        and len(_uncertain(delta)) < _PARAMS_PER_MOVE * (len(moves) - 1)
        and not any(isinstance(move.change, tuple) or move.alternative == "" for move in moves)
        and not any(move.places[0].column in case_level for move in moves)
    )


def effects_together(
    sample: ModelOnData, delta: Delta, moves: list[Move], labels: list[Any], *, per_percent: bool
) -> Iterator[Quantity]:
    """Yield each move's effect on the shares of the labels, or else their elasticities."""
    data, params, family = sample.read(), delta.results.params, delta.results.family
    assert isinstance(family, Simulated)
    assert data.alternatives is not None
    size, uncertain = len(data.alternatives), _uncertain(delta)
    outcomes, steps = positions_in(data.alternatives, labels), _STEP / delta.scale[uncertain]
    points = np.tile(params, (1 + len(steps), 1))
    points[1 + np.arange(len(steps)), uncertain] += steps

    def quantity(at_points: FloatArray) -> Quantity:
        gradient = np.zeros((size, len(params) * delta.has_errors))
        gradient[:, uncertain] = (at_points[1:] - at_points[0]).T / steps
        return delta.quantity(at_points[0], gradient).take(outcomes)

    held, gained = np.zeros((len(points), size)), np.zeros((len(points), size, size))
    with blas_threads_for(0):
        for block, change in zip(
            data.blocks, _column_slopes(sample, moves, per_percent), strict=True
        ):
            codes, weights = block.sets.alternative_of_cell.T, block.sets.weights[:, None]
            for number, point in enumerate(points):
                for cases, proba, rates in family.diversions(block, change, point):
                    pairs = codes[cases, :, None] * size + codes[cases, None]
                    np.subtract.at(gained[number].ravel(), pairs.ravel(), rates.ravel())
                    np.add.at(held[number], codes[cases], proba * weights[cases])
    # The alternative that moves gains what the others lose.
    own = np.arange(size)
    gained[:, own, own] = 0.0
    gained[:, own, own] = -gained.sum(axis=1)
    divisor = quantity(held) if per_percent else held[0].sum()
    for moved in positions_in(data.alternatives, [move.alternative for move in moves]):
        yield quantity(gained[:, :, moved]) / divisor


def _uncertain(delta: Delta) -> IntArray:
    covariance = delta.results.uncertainty.covariance
    return np.flatnonzero([] if covariance is None else covariance.diagonal())


def _column_slopes(sample: ModelOnData, moves: list[Move], per_percent: bool) -> Iterator[Block]:
    """Yield blocks with the derivative of each cell's columns, times the case's weight."""
    factors = np.zeros(sample.choices.grid)
    lows: list[tuple[Place, Any]] = []
    highs: list[tuple[Place, Any]] = []
    for move in moves:
        (place,), by_row = move.places, np.zeros(len(factors))
        low, high, by_row[place.rows] = move.ends(sample, place, per_percent=per_percent)
        lows.append((place, low))
        highs.append((place, high))
        factors += sample.choices.cells_of([move.alternative]) * by_row[:, None]
    ends = (sample.with_values(*end).read(relative=False).blocks for end in (lows, highs))
    for before, after in zip(*ends, strict=True):
        sets = before.sets
        factor = sets.weighted(sets.take(factors.ravel()) * sets.is_available)
        offset = np.zeros(sets.shape)
        if sets.offset is not None and after.sets.offset is not None:
            np.subtract(after.sets.offset, sets.offset, out=offset, where=sets.is_available)
        columns = (after.dense() - before.dense()) * factor
        sets = replace(sets, available=None, offset=offset * factor)
        yield Block(sets, len(columns), columns, np.arange(len(columns)))
