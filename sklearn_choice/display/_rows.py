"""Predictions as flat rows, pooled or by alternative: what curves are made of."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._core.softmax import log_complement
from sklearn_choice._data.labels import positions_in
from sklearn_choice._typing import FloatArray, IntArray
from sklearn_choice._words import NEEDS_LABELS, first_few
from sklearn_choice.metrics._sorted_rows import SortedRows


@dataclass(frozen=True)
class Rows:
    """One element per available alternative of each scored case."""

    #: Unlike probabilities, these stay distinct near 1.
    log_odds: FloatArray
    #: Whether it was chosen, or for counts in what share of the choices.
    observed: NDArray[Any]
    weight: FloatArray
    #: How many identical rows each one stands for, whose weights it has.
    repeats: FloatArray
    #: Positions in the list of labels that the rows were read with.
    alternative: IntArray
    frequency: bool

    @classmethod
    def read(cls, parts: list[Predictions], labels: list[Any] | None) -> "Rows":
        """Pool the rows of several predictions, matching their alternatives by label."""
        columns = []
        for part in parts:
            codes = positions_in(labels or [], part.alternatives or []).astype(np.int32)
            for sets, log_proba in part.batches:
                cells = (
                    np.nan_to_num(log_proba - log_complement(log_proba), posinf=1e300),
                    sets.observed,
                    sets.weights,
                    np.int8(1) if sets.repeats is None else sets.repeats,
                    np.int32(0) if labels is None else codes[sets.alternative_of_cell],
                )
                keep = sets.is_available
                columns.append([np.broadcast_to(values, sets.shape)[keep] for values in cells])
        log_odds, observed, weight, repeats, codes = map(np.concatenate, zip(*columns, strict=True))
        return cls(log_odds, observed, weight, repeats, codes, parts[0].frequency)

    def __len__(self) -> int:
        return len(self.log_odds)

    @property
    def proba(self) -> FloatArray:
        """The predicted probabilities."""
        return expit(self.log_odds)

    @property
    def unit(self) -> float:
        """The weight that counts as one row."""
        return 1.0 if self.frequency else float(self.weight.sum() / self.repeats.sum())

    def of(self, code: int) -> "Rows":
        """Keep one alternative's rows."""
        kept = np.flatnonzero(self.alternative == code)
        names = ("log_odds", "observed", "weight", "repeats", "alternative")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def ranked(self) -> SortedRows:
        """Sort by probability."""
        return SortedRows.of(self.log_odds, self.observed, self.weight)


def choose(which: Any, labels: list[Any] | None) -> list[Any]:
    """List the alternatives to draw; None stands for all of them, pooled."""
    word = which if isinstance(which, str) else None
    if word in ("auto", "pooled"):
        return labels[1:] if word == "auto" and labels and len(labels) == 2 else [None]
    if labels is None:
        raise ValueError(f"which={which!r} {NEEDS_LABELS}")
    if word == "each":
        return labels
    wanted = list(which) if np.ndim(which) and not isinstance(which, tuple) else [which]
    places = positions_in(labels, wanted)
    if not wanted or (places < 0).any():
        raise ValueError(
            f"which must be 'auto', 'pooled', 'each', or among the alternatives "
            f"{first_few(labels, 10)}; got {which!r}."
        )
    return [labels[place] for place in dict.fromkeys(places)]
