"""What the benchmarks share: the shapes of data, a stopwatch, a memory gauge and a table.

Run this file for all that need no data or cluster, in about five minutes. Each script also
takes the names of some of its groups of tasks, as in `python peers.py fits`.

    pip install ".[benchmark]"
    python examples/benchmarks/timing.py
"""

import statistics
import subprocess
import sys
import time
import tracemalloc
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.datasets import make_choices

KEYS = {"case": "case", "alternative": "alternative"}


@dataclass(frozen=True)
class Shape:
    n_cases: int
    n_alternatives: int
    n_features: int
    n_case_features: int = 0
    min_alternatives: int | None = None
    constants: bool = True

    def data(self):
        return make_choices(**vars(self), random_state=0)

    def model(self, **params):
        return ConditionalLogitClassifier(**KEYS | {"fit_intercept": self.constants} | params)


def panel(n_persons, n_cases, n_alternatives, draw_tastes):
    """Return long X and y for persons whose tastes are ``draw_tastes(rng, n_persons)``."""
    rng = np.random.default_rng(0)
    tastes = draw_tastes(rng, n_persons)
    columns = rng.normal(size=(n_persons, n_cases, n_alternatives, tastes.shape[1]))
    utility = np.einsum("ptjk,pk->ptj", columns, tastes) + rng.gumbel(size=columns.shape[:3])
    case, alternative = np.divmod(np.arange(utility.size), n_alternatives)
    X = pd.DataFrame(columns.reshape(len(case), -1)).add_prefix("x")
    X = X.assign(person=case // n_cases, case=case, alternative=alternative)
    return X, pd.Series((utility == utility.max(axis=2, keepdims=True)).ravel().astype(int))


def medians(*tasks, repeats=7, budget=5.0):
    """Return each task's median seconds. They take turns, so that any load hits all."""
    seconds, deadline = [[] for _ in tasks], time.perf_counter() + budget
    while len(seconds[0]) < (repeats if time.perf_counter() < deadline else min(repeats, 3)):
        for task, times in zip(tasks, seconds, strict=True):
            start = time.perf_counter()
            task()
            times.append(time.perf_counter() - start)
    return [statistics.median(times) for times in seconds]


def extra_peak(task):
    """Return the most bytes that a task holds at once; NumPy reports its arrays too."""
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def ms(seconds):
    return f"{1000 * seconds:,.{0 if seconds >= 0.01 else 2}f} ms"


def mb(size):
    return f"{size / 1e6:,.0f} MB"


def report(task, ours, other, *, faster=None, within=None, note="", unit=ms):
    """Print a row: ours should be so many times `faster` than the other, or `within` so many."""
    ratio, sign, target = (other / ours, "≥", faster) if faster else (ours / other, "≤", within)
    missed = ratio < faster if faster else within and ratio > within
    goal = f"{sign} {target}{', missed' if missed else ''}" if target else ""
    print(f"| {task} | {unit(ours)} | {unit(other)} | {ratio:.3g} | {goal} | {note} |", flush=True)


def run(*groups):
    """Print a table for each group of tasks that the command line names, or else for all."""
    # Among many simulated labels, some are never chosen.
    warnings.simplefilter("ignore")
    for group in groups:
        if group.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(f"\n{group.__doc__}\n\n| Task | Ours | Yardstick | Ratio | Target | Note |")
            print("| --- " * 6 + "|")
            group()


if __name__ == "__main__":
    for script in ("peers", "sparse_data", "families", "interfaces", "scaling"):
        subprocess.run([sys.executable, Path(__file__).with_name(f"{script}.py")], check=True)
