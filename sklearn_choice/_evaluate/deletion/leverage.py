"""Single cases of a fitted logit, seen in coordinates in which the fit's Hessian is I.

There a length is a number of standard errors, and a case's block of the hat matrix is
the covariance of its columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sklearn_choice._core.block import Block, cases_per_block
from sklearn_choice._core.softmax import log_softmax
from sklearn_choice._data.spec import Metadata
from sklearn_choice._design.design import Encoded
from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray, Data, FloatArray, IntArray

# Above this eigenvalue of its hat block, a case alone determines some term.
_FULL_LEVERAGE = 1 - 1e-9


def read_casewise(results: Results, X: Data, y: Data, metadata: Metadata) -> Encoded:
    """Read data into blocks that stay small even when they are made dense."""
    choices, terms = results.design.observe(X, y, metadata), results.design.terms
    choices.sets = [
        part
        for sets in choices.sets
        for part in sets.split(cases_per_block(sets.n_slots * max(len(terms), 1), len(terms)))
    ]
    return results.design.encode(choices, keep=y is not None)


@dataclass(frozen=True)
class Weighting:
    """How weights count, and how much of a case goes when it is left out."""

    #: The weight that counts as one case: the mean of sampling weights.
    unit: float
    frequency: bool

    @classmethod
    def of(cls, results: Results) -> "Weighting":
        return cls(results.design.unit_weight, results.frequency_weights)

    def removed(self, weights: FloatArray) -> FloatArray:
        """Return the weight that goes: one copy of a repeated case, else all of it."""
        return np.minimum(weights, 1.0) if self.frequency else weights


@dataclass(frozen=True)
class Cases:
    """Cases at the fitted parameters. Every array's last axis runs over them."""

    #: ``(n_axes, n_slots, n_cases)``, less their expected value in the case.
    columns: FloatArray
    #: ``(n_slots, n_cases)``, -inf where unavailable.
    log_proba: FloatArray
    chosen: IntArray
    numbers: IntArray
    #: Each case's weight, and the part of it that goes, in units of one case.
    weight: FloatArray
    removed: FloatArray

    @classmethod
    def of(
        cls, block: Block, params: FloatArray, axes: FloatArray, weighting: Weighting
    ) -> "Cases":
        """Express a block along `axes`, which is ``(n_terms, n_axes)``."""
        sets = block.sets
        assert sets.chosen is not None
        log_proba = log_softmax(block.utility(params))
        columns = np.tensordot(axes.T, block.dense(), 1)
        columns -= np.einsum("kjn,jn->kn", columns, np.exp(log_proba))[:, None]
        if sets.available is not None:
            columns *= sets.available
        weight = sets.weights / weighting.unit
        return cls(
            columns, log_proba, sets.chosen, sets.case_numbers, weight, weighting.removed(weight)
        )

    @classmethod
    def join(cls, parts: Sequence["Cases"]) -> "Cases":
        """Put cases side by side, padding the smaller choice sets."""
        n_slots = max(len(part.log_proba) for part in parts)

        def padded(values: FloatArray, fill: float) -> FloatArray:
            shape = (*values.shape[:-2], n_slots - values.shape[-2], values.shape[-1])
            return np.concatenate([values, np.full(shape, fill)], -2) if shape[-2] else values

        arrays = (
            (padded(part.columns, 0.0), padded(part.log_proba, -np.inf), *part._per_case)
            for part in parts
        )
        return cls(*(np.concatenate(pieces, axis=-1) for pieces in zip(*arrays, strict=True)))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, marked: BoolArray) -> "Cases":
        if marked.all():
            return self
        arrays = (self.columns, self.log_proba, *self._per_case)
        return Cases(*(values.compress(marked, axis=-1) for values in arrays))

    @cached_property
    def proba(self) -> FloatArray:
        return np.exp(self.log_proba)

    @cached_property
    def lengths(self) -> FloatArray:
        """``(n_slots, n_cases)``: the standard error of each log-probability."""
        return np.sqrt(np.einsum("kjn,kjn->jn", self.columns, self.columns))

    @cached_property
    def scores(self) -> FloatArray:
        """``(n_axes, n_cases)``: the gradient of each case's log-likelihood."""
        return self.at_chosen(self.columns)

    def leverage(self, proba: FloatArray) -> FloatArray:
        """Return the trace of each hat block; at other than the fitted `proba`, a bound."""
        return self.removed * (proba * self.lengths**2).sum(axis=0)

    def moments(self, mass: FloatArray) -> FloatArray:
        """Sum the outer products of all cells' columns, times `mass` and the weights."""
        rooted = (self.columns * np.sqrt(mass * self.weight)).reshape(len(self.columns), mass.size)
        return rooted @ rooted.T

    def at_chosen(self, values: FloatArray) -> FloatArray:
        flat = values.reshape(*values.shape[:-2], self.log_proba.size)
        return flat.take(self.chosen * len(self) + np.arange(len(self)), axis=-1)

    @property
    def _per_case(self) -> tuple[Any, ...]:
        return self.chosen, self.numbers, self.weight, self.removed


class Diagnostics(NamedTuple):
    """What leaving out each case would do, by one Newton step."""

    leverage: FloatArray
    #: The fall in deviance: the square of the studentized residual.
    deviance: FloatArray
    #: The squared length of the step.
    distance: FloatArray


def diagnose_cases(cases: Cases) -> Diagnostics:
    """Compute Pregibon's diagnostics; NaN where a case alone determines a term."""
    leverage, pull = cases.leverage(cases.proba), cases.removed * cases.scores
    # A case's share of the Hessian is roots @ roots.T; solve in the smaller dimension.
    roots = (cases.columns * np.sqrt(cases.removed * cases.proba)).transpose(2, 0, 1).copy()
    transposed, right = roots.transpose(0, 2, 1), pull.T[..., None]
    if roots.shape[1] <= roots.shape[2]:
        step = _solve_without(roots @ transposed, right, leverage)
    else:
        step = right + roots @ _solve_without(transposed @ roots, transposed @ right, leverage)
    deviance = -2 * cases.removed * cases.at_chosen(cases.log_proba)
    return Diagnostics(
        leverage, deviance + (step * right).sum(axis=(1, 2)), (step**2).sum(axis=(1, 2))
    )


def _solve_without(hats: FloatArray, right: FloatArray, traces: FloatArray) -> FloatArray:
    """Solve ``(I - hat) x = right`` for each case; NaN where that is singular."""
    singular = traces > _FULL_LEVERAGE
    if singular.any():
        singular[singular] = np.linalg.eigvalsh(hats[singular])[:, -1] > _FULL_LEVERAGE
        hats[singular] = 0.0
    solution = np.linalg.solve(np.eye(hats.shape[1]) - hats, right)
    solution[singular] = np.nan
    return solution
