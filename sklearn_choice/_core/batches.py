"""Batches of cases, over which every statistic is a sum."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial, reduce
from operator import add
from threading import Lock
from typing import Any, Generic, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_MANY_TERMS = 2000


class Batches(Generic[Item]):
    """Items that each cover some cases, held in memory.

    Everything goes through a few methods, so that overriding those
    moves the items to other machines.
    """

    def __init__(self, items: Sequence[Item], n_threads: int = 1) -> None:
        self.items = items
        self.n_threads = n_threads

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def total(self, function: Callable[[Sequence[Item]], Result]) -> Result:
        """Add up the function's results on non-empty shares of the items."""
        n_shares = min(self.n_threads, len(self.items))
        if n_shares <= 1:
            return function(self.items)
        with ThreadPoolExecutor(n_shares) as pool:
            shares = [self.items[first::n_shares] for first in range(n_shares)]
            return reduce(add, pool.map(function, shares))

    def rebuild(self, function: Callable[[Sequence[Item]], Sequence[Result]]) -> "Batches[Result]":
        """Replace the items by what the function makes of them."""
        return Batches(function(self.items), self.n_threads)

    def sum(self, function: Callable[..., Result], *args: Any) -> Result:
        """Add up ``function(item, *args)`` over the items."""
        return self.total(partial(_sum_each, function, args))

    def map(self, function: Callable[..., Result], *args: Any) -> "Batches[Result]":
        """Replace each item by ``function(item, *args)``."""
        return self.rebuild(partial(_map_each, function, args))

    def every(self, step: int) -> "Batches[Item]":
        """Keep one item in `step`, with as many left out before the first as after the last."""
        return self.rebuild(lambda items: items[(len(items) - 1) % step // 2 :: step])

    def count(self) -> int:
        return len(self.items)


class OnDemand(Sequence[Result]):
    """A sequence that builds each item when asked for it, and keeps none."""

    def __init__(self, build: Callable[[Any], Result], sources: Sequence[Any]) -> None:
        self._build = build
        self._sources = sources

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[Result]:
        return map(self._build, self._sources)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return OnDemand(self._build, self._sources[index])
        return self._build(self._sources[index])


def blas_threads_for(n_terms: int) -> AbstractContextManager[Any]:
    """Keep BLAS to one thread unless the Hessian is large: threads slow thin products."""
    return nullcontext() if n_terms >= _MANY_TERMS else _ONE_BLAS_THREAD


class _OneBlasThread:
    """The limit holds for the whole process, so the first caller sets it and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._n_callers = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_callers:
                self._limit = _thread_pools().limit(limits=1, user_api="blas")
            self._n_callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_callers -= 1
            if not self._n_callers:
                self._limit.restore_original_limits()


_ONE_BLAS_THREAD = _OneBlasThread()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _sum_each(
    function: Callable[..., Result], args: tuple[Any, ...], items: Sequence[Any]
) -> Result:
    return reduce(add, (function(item, *args) for item in items))


def _map_each(
    function: Callable[..., Result], args: tuple[Any, ...], items: Sequence[Any]
) -> list[Result]:
    return [function(item, *args) for item in items]
