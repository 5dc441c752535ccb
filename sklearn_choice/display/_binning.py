"""Rows binned by predicted probability."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from sklearn_choice._core.predictions import TIE
from sklearn_choice._data.spec import check_option
from sklearn_choice._typing import FloatArray
from sklearn_choice.display._rows import Rows


class Binning:
    """A rule for the edges. A bin holds its upper edge, and the first its lower one too."""

    def __init__(self, n_bins: int | None, strategy: str | None, bin_edges: Any) -> None:
        self.n_bins = check_scalar(20 if n_bins is None else n_bins, "n_bins", Integral, min_val=1)
        check_option(
            "strategy", "quantile" if strategy is None else strategy, ["quantile", "uniform"]
        )
        self.fixed = np.linspace(0, 1, self.n_bins + 1) if strategy == "uniform" else None
        if bin_edges is None:
            return
        if n_bins is not None or strategy is not None:
            raise ValueError("bin_edges sets the bins, so leave out n_bins and strategy.")
        edges = np.asarray(bin_edges, dtype=float)
        rising = edges.ndim == 1 and len(edges) > 0 and (np.diff(edges) > 0).all()
        if not (rising and edges[0] >= 0 and edges[-1] <= 1):
            raise ValueError(
                f"bin_edges must be rising probabilities, from 0 to 1; got {bin_edges!r}."
            )
        self.fixed = np.union1d(edges, [0.0, 1.0])

    def edges(self, rows: Rows) -> FloatArray:
        """Return edges from 0 to 1; tied rows share a bin, which can leave fewer bins."""
        if self.fixed is not None:
            return self.fixed
        ranking = rows.ranked()
        counted = (ranking.chosen + ranking.unchosen).cumsum()
        # The quantiles of the rows repeated by their weights, as `calibration_curve` has them.
        unit = min(rows.unit, float(rows.weight.mean()))
        ranks = np.arange(1, self.n_bins) * (counted[-1] / unit - 1) / self.n_bins
        at = np.searchsorted(counted / unit, np.floor(ranks + 1e-6) + 1e-6, side="right")
        inner = np.unique(ranking.proba[at[at < len(counted) - 1]])
        return np.concatenate([[0.0], inner, [1.0]])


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
