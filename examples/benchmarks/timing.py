"""What the benchmarks share: the shapes of data, a stopwatch and a memory gauge."""

import statistics
import sys
import time
import tracemalloc
from dataclasses import dataclass

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.datasets import make_choices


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
        keys = {"case": "case", "alternative": "alternative", "fit_intercept": self.constants}
        return ConditionalLogitClassifier(**keys | params)


SHAPES = {
    "small": Shape(500, 3, 1, 4),
    "medium": Shape(100_000, 5, 10),
    "wide": Shape(20_000, 10, 4, 10),
    "many": Shape(5_000, 200, 8, constants=False),
    "ragged": Shape(100_000, 12, 10, min_alternatives=2, constants=False),
    "large": Shape(1_000_000, 5, 10),
}


def medians(*tasks, repeats=7, budget=20.0):
    """Return each task's median seconds. They take turns, so that any load hits all."""
    seconds, deadline = [[] for _ in tasks], time.perf_counter() + budget
    while len(seconds[0]) < 3 or (len(seconds[0]) < repeats and time.perf_counter() < deadline):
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


def report(task, ours, other, *, faster=None, within=None, note="", unit=None):
    """Print a row: ours should be so many times `faster` than the other, or `within` so many."""
    ratio, sign, target = (other / ours, "≥", faster) if faster else (ours / other, "≤", within)
    missed = ratio < faster if faster else within and ratio > within
    goal = f"{sign} {target}{', missed' if missed else ''}" if target else ""
    row(task, *map(unit or ms, (ours, other)), f"{ratio:.3g}", goal, note)


def run(*groups):
    """Run the groups of tasks that the command line names, or else all."""
    header("Task", "Ours", "Yardstick", "Ratio", "Target", "Note")
    for group in groups:
        if group.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            group()


def header(*columns):
    print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def ms(seconds):
    return f"{1000 * seconds:,.{0 if seconds >= 0.01 else 1}f} ms"
