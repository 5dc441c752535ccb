"""Rows binned by predicted probability."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from sklearn_choice._core.predictions import TIE
from sklearn_choice._data.spec import check_option
from sklearn_choice._typing import FloatArray
from sklearn_choice.display._rows import Rows


def edge_rule(
    n_bins: int | None, strategy: str | None, bin_edges: Any
) -> Callable[[Rows], FloatArray]:
    """Choose how rows get edges from 0 to 1. A bin holds its upper edge; the first holds both."""
    if bin_edges is None:
        count = check_scalar(20 if n_bins is None else n_bins, "n_bins", Integral, min_val=1)
        if strategy is not None:
            check_option("strategy", strategy, ["quantile", "uniform"])
        if strategy == "uniform":
            return lambda _: np.linspace(0, 1, count + 1)
        return lambda rows: _quantile_edges(rows, count)
    if n_bins is not None or strategy is not None:
        raise ValueError("bin_edges sets the bins, so leave out n_bins and strategy.")
    edges = np.asarray(bin_edges, dtype=float)
    rising = edges.ndim == 1 and len(edges) > 0 and (np.diff(edges) > 0).all()
    if not (rising and edges[0] >= 0 and edges[-1] <= 1):
        raise ValueError(f"bin_edges must be rising probabilities, from 0 to 1; got {bin_edges!r}.")
    return lambda _: np.union1d(edges, [0.0, 1.0])


def _quantile_edges(rows: Rows, n_bins: int) -> FloatArray:
    """Give the bins equal weight. Tied rows share a bin, which can leave fewer bins."""
    ranking = rows.ranked()
    counted = (ranking.chosen + ranking.unchosen).cumsum()
    # The quantiles of the rows repeated by their weights, as `calibration_curve` has them.
    unit = min(rows.unit, float(rows.weight.mean()))
    ranks = np.arange(1, n_bins) * (counted[-1] / unit - 1) / n_bins
    at = np.searchsorted(counted / unit, np.floor(ranks + 1e-6) + 1e-6, side="right")
    return np.concatenate([[0.0], np.unique(ranking.proba[at[at < len(counted) - 1]]), [1.0]])


class Bins:
    """Sums over the rows of each bin, which can be added some at a time."""

    def __init__(self, edges: FloatArray, frequency: bool) -> None:
        self.edges = edges
        self.frequency = frequency
        self._sums = np.zeros((5, len(edges) - 1))

    def add(self, rows: Rows) -> None:
        """Count more rows."""
        proba, weight = rows.proba, rows.weight
        # A probability that was given on an edge may have been rounded to just above it.
        place = np.searchsorted(self.edges[1:-1] * (1 + TIE), proba)
        squares = weight**2 / rows.repeats
        addends = (rows.repeats, weight, squares, weight * proba, weight * rows.observed)
        self._sums += [np.bincount(place, values, len(self.edges) - 1) for values in addends]

    def summary(self, repeats: float, min_count: float, z: float) -> dict[str, FloatArray]:
        """Describe the bins with enough rows, each of which was added `repeats` times."""
        counts = self._sums[1 if self.frequency else 0] / repeats
        shown = (counts >= min_count) & (counts > 0)
        _, weight, squares, predicted, chosen = self._sums[:, shown]
        # Kish's effective size: unequal sampling weights carry less information.
        size = (weight if self.frequency else weight**2 / squares) / repeats
        actual = np.minimum(chosen / weight, 1)
        lower, upper = _wilson_interval(actual, size, z)
        return {
            "prob_true": actual,
            "prob_pred": predicted / weight,
            "ci_lower": lower,
            "ci_upper": upper,
            "counts": counts[shown],
            "shares": weight / self._sums[1].sum(),
            "bin_edges": self.edges,
        }


def _wilson_interval(
    share: FloatArray, size: FloatArray, z: float
) -> tuple[FloatArray, FloatArray]:
    """Return a binomial interval that keeps its width at shares of 0 and 1."""
    prior = z**2 / size
    centre = (share + prior / 2) / (1 + prior)
    margin = np.sqrt(prior * share * (1 - share) + prior**2 / 4) / (1 + prior)
    return np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1)
