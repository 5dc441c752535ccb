"""Batches that Dask's workers hold, and sums over them."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any

import dask
from dask.sizeof import sizeof

from sklearn_choice._core.batches import Batches, Item, Result

_FAN_IN = 4


class DistributedBatches(Batches[Item]):
    """Batches as one delayed list, a *share*, per partition."""

    def __init__(self, shares: Sequence[Any]) -> None:
        self._shares = shares

    def __iter__(self) -> Iterator[Item]:
        raise TypeError("This needs all rows in one process: pass pandas data, not Dask.")

    def total(self, function: Callable[[Sequence[Item]], Result]) -> Result:
        return self.delayed_total(function).compute()

    def delayed_total(self, function: Callable[[Sequence[Item]], Any]) -> Any:
        """Add the results on the workers, a few at a time; None if all shares are empty."""
        parts = each(lambda share: function(share) if share else None, self._shares)
        while len(parts) > 1:
            groups = [parts[first : first + _FAN_IN] for first in range(0, len(parts), _FAN_IN)]
            parts = each(_sum_present, groups)
        return parts[0]

    def rebuild(self, function: Callable[[Sequence[Item]], Sequence[Result]]) -> Batches[Result]:
        return self.derive(function).persisted()

    def derive(self, function: Callable[..., Any], *args: Any) -> "DistributedBatches[Any]":
        """Replace each share by ``function(share, *args)``, computed anew at each use."""
        task = dask.delayed(lambda *inputs: _Share(function(*inputs)))
        return DistributedBatches([task(share, *args) for share in self._shares])

    def persisted(self) -> "DistributedBatches[Item]":
        """Compute the shares once, and keep them on the workers."""
        return DistributedBatches(dask.persist(*self._shares))

    def every(self, step: int) -> Batches[Item]:
        # Staggered, because a share may hold fewer than `step` items.
        staggered = [
            dask.delayed(lambda share, first: _Share(share[first::step]))(share, number % step)
            for number, share in enumerate(self._shares)
        ]
        fewer: Batches[Item] = DistributedBatches(staggered)
        return fewer if fewer.count() else self

    def count(self) -> int:
        return self.total(len) or 0


class _Share(list[Any]):
    """One partition's batches."""


@sizeof.register(_Share)
def _size_of_share(share: _Share) -> int:
    # Workers spill to disk by this estimate. Pickling finds the arrays without copying them.
    buffers: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(share, protocol=5, buffer_callback=buffers.append)
    return len(rest) + sum(buffer.raw().nbytes for buffer in buffers)


def each(function: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    """Delay a call on each of some delayed parts."""
    return [dask.delayed(function, traverse=False)(part) for part in parts]


def _sum_present(results: list[Any]) -> Any:
    present = [result for result in results if result is not None]
    return reduce(add, present) if present else None
