"""Rows in order of probability, with ties grouped: the ROC curve and its area."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from sklearn_choice._core.predictions import TIE
from sklearn_choice._typing import FloatArray


class SortedRows(NamedTuple):
    """The distinct log-odds in rising order, with the weight of the rows at each.

    Rows that differ by rounding alone tie, which they would not in `roc_curve`.
    """

    log_odds: FloatArray
    chosen: FloatArray
    unchosen: FloatArray

    @classmethod
    def of(
        cls, log_odds: FloatArray, observed: NDArray[Any], weight: FloatArray | None
    ) -> "SortedRows":
        """Sort the rows, and merge those that tie. Weighted ones may be chosen in part."""
        log_odds = log_odds.clip(-1e300, 1e300)
        if weight is None:
            # `sort` is several times quicker than `argsort`, so the last bit carries the outcome.
            bits = log_odds.view(np.int64)
            bits &= ~1
            bits |= observed
            log_odds.sort()
            chosen = (bits & 1).astype(float)
            bits &= ~1
            unchosen = 1 - chosen
        else:
            order = np.argsort(log_odds)
            log_odds, weight, observed = log_odds[order], weight[order], observed[order]
            chosen, unchosen = weight * observed, weight * (1.0 - observed)
        rises = np.diff(log_odds) > TIE
        if rises.all():
            return cls(log_odds, chosen, unchosen)
        starts = np.flatnonzero(np.append(True, rises))
        return cls(log_odds[starts], *(np.add.reduceat(w, starts) for w in (chosen, unchosen)))

    @property
    def proba(self) -> FloatArray:
        """The distinct probabilities."""
        return expit(self.log_odds)

    @property
    def area_under_roc(self) -> float:
        """The share of pairs in which the chosen row is the more probable; ties count half."""
        below = self.unchosen.cumsum()
        return float(self.chosen @ (below - self.unchosen / 2) / (self.chosen.sum() * below[-1]))
