"""The mixed logit's predictions: logit probabilities, averaged over draws of the tastes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.softmax import log_softmax, log_sum_exp, softmax_in_place
from sklearn_choice._models.mixed.draws import Draws, steps
from sklearn_choice._models.mixed.factors import Triangular
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.utilities import Utilities
from sklearn_choice._typing import FloatArray, IntArray, Positions

# Below this, a probability is simulated again in log space.
_TINY = 1e-290


class _Cases(NamedTuple):
    """A block's arrays, case by case."""

    columns: FloatArray
    groups: IntArray
    offset: FloatArray

    @classmethod
    def of(cls, block: Block) -> "_Cases":
        sets = block.sets
        groups = np.zeros(sets.n_cases, dtype=np.intp) if sets.scale is None else sets.scale
        offset = np.zeros(sets.shape) if sets.fixed_utility is None else sets.fixed_utility
        return cls(np.ascontiguousarray(block.dense().T), groups[:, None], offset.T)


class _Part(NamedTuple):
    """Some cases under some draws, which run along the last axis."""

    cases: Positions
    #: ``(n_cases or 1, 1 + n_random, n)`` and ``(n_cases or 1, n, 1)``
    draws: FloatArray
    shares: FloatArray
    utilities: Utilities
    #: ``(n_slots, n_cases, n)``: the utilities with their offsets, free to be overwritten.
    values: FloatArray


@dataclass(frozen=True)
class MixedLogit:
    """Predictions from the reported parameters. Every case has the same draws."""

    mixing: Mixing
    draws: Draws

    def proba(self, block: Block, params: FloatArray) -> FloatArray:
        total = np.zeros(block.sets.shape)
        for part in self._parts(block, params):
            softmax_in_place(part.values)
            total[:, part.cases] += (part.values.swapaxes(0, 1) @ part.shares)[..., 0].T
        return total

    def log_proba(self, block: Block, params: FloatArray) -> FloatArray:
        proba = self.proba(block, params)
        tiny = (proba < _TINY) & block.sets.is_available
        with np.errstate(divide="ignore"):
            log_proba = np.log(proba)
            if tiny.any():
                exact = np.full(proba.shape, -np.inf)
                for cases, _, shares, _, values in self._parts(block, params):
                    logs = np.moveaxis(log_softmax(values) + np.log(shares[..., 0]), 2, 0)
                    exact[:, cases] = np.logaddexp(exact[:, cases], log_sum_exp(logs))
                log_proba[tiny] = exact[tiny]
        return log_proba

    def log_sum(self, block: Block, params: FloatArray) -> FloatArray:
        total = np.zeros(block.sets.n_cases)
        for part in self._parts(block, params):
            total[part.cases] += (softmax_in_place(part.values) * part.shares[..., 0]).sum(axis=1)
        return total

    def log_proba_gradient(
        self, block: Block, params: FloatArray, size: FloatArray, outcomes: Outcomes
    ) -> FloatArray:
        mixing, proba = self.mixing, np.zeros(block.sets.shape)
        rows, columns = mixing.cells
        # The derivatives of each probability by the loadings in use.
        changes = np.zeros((*block.sets.shape[::-1], len(rows)))
        for cases, draws, shares, utilities, values in self._parts(block, params):
            softmax_in_place(values)
            own, weighted = values.swapaxes(0, 1), draws * shares.mT
            proba[:, cases] += (own @ shares)[..., 0].T
            found = -(own @ (utilities.by_tastes(own)[:, rows] * weighted[:, columns]).mT)
            is_plain = np.isin(rows, mixing.plain)
            found[..., is_plain] += utilities.columns[..., mixing.plain] * (
                own @ (utilities.scale.mT * shares)
            )
            for place, term in enumerate(mixing.varying):
                by_slot, by_draw = utilities.slope(place)
                found[..., rows == term] += (
                    own * by_slot @ (by_draw * weighted[:, columns[rows == term]]).mT
                )
            changes[cases] += found
        factor = np.divide(size, proba, out=np.zeros(proba.shape), where=proba > 0)
        sums = [outcomes.of_cells(factor * each) for each in changes.T]
        return (Triangular(mixing).jacobian(params)[:, rows, columns] @ sums).T

    def log_sum_gradient(self, block: Block, params: FloatArray) -> FloatArray:
        total = np.zeros((self.mixing.n_locations, 1 + len(self.mixing.random)))
        for cases, draws, shares, utilities, values in self._parts(block, params):
            softmax_in_place(values)
            slopes = utilities.by_tastes(values.swapaxes(0, 1)) @ (draws.mT * shares)
            total += np.tensordot(block.sets.weights[cases], slopes, 1)
        return np.tensordot(Triangular(self.mixing).jacobian(params), total)

    def proba_given(self, block: Block, params: FloatArray, uniforms: FloatArray) -> FloatArray:
        rows = [
            each.quantile(row)
            for each, row in zip(self.draws.distributions, uniforms, strict=False)
        ]
        draws = np.column_stack([np.ones(block.sets.n_cases), *rows])[..., None]
        loadings = Triangular(self.mixing).loadings(params)
        proba = self._part(_Cases.of(block), slice(None), loadings, draws, draws[:, :1]).values
        softmax_in_place(proba)
        return proba[..., 0]

    def _parts(self, block: Block, params: FloatArray) -> Iterator[_Part]:
        cases, loadings = _Cases.of(block), Triangular(self.mixing).loadings(params)
        groups, parts = steps(block.sets.n_cases, len(self.draws), block.sets.n_slots)
        for part in parts:
            draws = self.draws.common[None, :, part]
            shares = np.full((1, draws.shape[2], 1), 1 / len(self.draws))
            for some in groups:
                yield self._part(cases, some, loadings, draws, shares)

    def _part(
        self,
        cases: _Cases,
        some: Positions,
        loadings: FloatArray,
        draws: FloatArray,
        shares: FloatArray,
    ) -> _Part:
        utilities = Utilities(self.mixing, cases.columns[some], cases.groups[some], loadings, draws)
        return _Part(
            some, draws, shares, utilities, utilities.plus(cases.offset[some]).swapaxes(0, 1)
        )
