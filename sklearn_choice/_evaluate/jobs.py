"""Running one function on many items, `n_jobs` at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed


def run_jobs(
    function: Callable[[Any], Any], items: Iterable[Any], n_jobs: int | None
) -> Iterator[Any]:
    """Yield the results in the order of the items."""
    # Parallel swaps the process's warning filters around each job, which calls from
    # several threads would leave changed.
    if effective_n_jobs(n_jobs) == 1:
        return map(function, items)
    return iter(Parallel(n_jobs=n_jobs, return_as="generator")(map(delayed(function), items)))
