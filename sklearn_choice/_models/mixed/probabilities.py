"""The mixed logit's predictions: logit probabilities, averaged over draws of the tastes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, product

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.softmax import log_softmax, log_sum_exp, softmax_in_place
from sklearn_choice._models.mixed.draws import Draws, steps
from sklearn_choice._models.mixed.factors import Triangular
from sklearn_choice._models.mixed.known import Known, Tastes
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.utilities import Utilities
from sklearn_choice._typing import FloatArray, IntArray

# Below this, a probability is simulated again in log space.
_TINY = 1e-290
# Stands in for minus infinity, where that would be multiplied by a share of 0.
_LOWEST = -1e300


@dataclass(frozen=True)
class MixedLogit:
    """Predictions from the reported parameters. All but known persons share their draws."""

    mixing: Mixing
    draws: Draws
    known: Known | None = field(default=None, kw_only=True)

    def proba(self, block: Block, params: FloatArray) -> FloatArray:
        total = np.zeros(block.sets.shape)
        for tastes, _, values in self._parts(block, params):
            softmax_in_place(values)
            total[:, tastes.cases] += tastes.mean(values)
        return total

    def log_proba(self, block: Block, params: FloatArray) -> FloatArray:
        proba = self.proba(block, params)
        tiny = (proba < _TINY) & block.sets.is_available
        with np.errstate(divide="ignore"):
            log_proba = np.log(proba)
            if tiny.any():
                exact = np.full(proba.shape, -np.inf)
                for (cases, _, shares, *_), _, values in self._parts(block, params):
                    logs = np.moveaxis(log_softmax(values) + np.log(shares[..., 0]), 2, 0)
                    exact[:, cases] = np.logaddexp(exact[:, cases], log_sum_exp(logs))
                log_proba[tiny] = exact[tiny]
        return log_proba

    def log_sum(self, block: Block, params: FloatArray) -> FloatArray:
        total = np.zeros(block.sets.n_cases)
        for tastes, _, values in self._parts(block, params):
            total[tastes.cases] += tastes.mean(softmax_in_place(values)[None])[0]
        return total

    def log_sum_in_money(self, block: Block, unit: Block, params: FloatArray) -> FloatArray:
        total, of_unit = np.zeros(block.sets.n_cases), self._utilities(unit, params)
        for tastes, _, values in self._parts(block, params):
            total[tastes.cases] -= tastes.mean(softmax_in_place(values) / of_unit(tastes)[1])[0]
        return total

    def log_proba_gradient(
        self, block: Block, params: FloatArray, size: FloatArray, outcomes: Outcomes
    ) -> FloatArray:
        mixing, jacobian = self.mixing, Triangular(self.mixing).jacobian(params)
        rows, columns = np.nonzero(mixing.loadings(np.ones(mixing.n_locations), np.ones(1)))
        # Each probability, and its derivatives by the loadings.
        proba, changes = np.zeros(size.shape), np.zeros((*size.T.shape, len(rows)))
        for tastes, utilities, values in self._parts(block, params):
            softmax_in_place(values)
            proba[:, tastes.cases] += tastes.mean(values)
            own, weighted = values.swapaxes(0, 1), tastes.draws * tastes.shares.mT
            means = utilities.by_tastes(own)[:, rows] * weighted[:, columns]
            found = np.zeros((*own.shape[:2], *jacobian.shape[1:]))
            found[..., 0] = utilities.columns * (own @ (utilities.scale.mT * tastes.shares))
            for place, term in enumerate(mixing.varying):
                by_slot, by_draw = utilities.slope(place)
                found[:, :, term] = own * by_slot @ (by_draw * weighted).mT
            found[..., rows, columns] -= own @ means.mT
            changes[tastes.cases] += tastes.given_choices(found, own)[..., rows, columns]
        factor = np.divide(size, proba, out=np.zeros(size.shape), where=proba > 0)
        sums = np.column_stack([outcomes.of_cells(factor * each) for each in changes.T])
        return sums @ jacobian[:, rows, columns].T

    def log_sum_gradient(self, block: Block, params: FloatArray) -> FloatArray:
        jacobian = Triangular(self.mixing).jacobian(params)
        total = np.zeros(jacobian.shape[1:])
        for tastes, utilities, values in self._parts(block, params):
            log_sums = softmax_in_place(values)
            found = utilities.by_tastes(values.swapaxes(0, 1)) @ (tastes.draws.mT * tastes.shares)
            changes = tastes.given_choices(found[:, None], log_sums[:, None])[:, 0]
            total += np.tensordot(block.sets.weights[tastes.cases], changes, 1)
        return np.tensordot(jacobian, total)

    def diversions(
        self, block: Block, change: Block, params: FloatArray
    ) -> Iterator[tuple[IntArray, FloatArray, FloatArray]]:
        of_change = self._utilities(change, params)
        for tastes, _, values in self._parts(block, params):
            softmax_in_place(values)
            proba, pulls = values.swapaxes(0, 1), of_change(tastes)[1].swapaxes(0, 1)
            pulls *= proba
            pulls *= tastes.shares.mT
            yield tastes.cases, tastes.mean(values).T, proba @ pulls.mT

    def proba_given(self, block: Block, params: FloatArray, uniforms: FloatArray) -> FloatArray:
        cases, loadings = np.arange(block.sets.n_cases), Triangular(self.mixing).loadings(params)
        draws: FloatArray = np.ones((len(cases), loadings.shape[1], 1))
        for row, distribution in enumerate(self.draws.distributions):
            draws[:, 1 + row, 0] = distribution.quantile(uniforms[row])
        for some, own, shares, *_ in self._of_known(block, loadings):
            drawn = (shares.cumsum(axis=1)[:, :-1, 0] < uniforms[:1, some].T).sum(axis=1)
            draws[some] = np.take_along_axis(own, drawn[:, None, None], axis=2)
        _, proba = self._utilities(block, params)(Tastes(cases, draws, draws[:, :1]))
        softmax_in_place(proba)
        return proba[..., 0]

    def _with_known(self, utility: FloatArray, block: Block, params: FloatArray) -> FloatArray:
        """Overwrite the utilities of known persons with their own means."""
        if self.known is not None:
            utilities = self._utilities(block, params)
            # The parameters may be those of uncentred columns, which must not move the draws.
            for tastes in self._of_known(block, self.known.proposals.anchor):
                utility[:, tastes.cases] = tastes.mean(utilities(tastes)[1].clip(_LOWEST))
        return np.where(block.sets.is_available, utility, -np.inf)

    def _parts(
        self, block: Block, params: FloatArray
    ) -> Iterator[tuple[Tastes, Utilities, FloatArray]]:
        utilities, loadings = (
            self._utilities(block, params),
            Triangular(self.mixing).loadings(params),
        )
        for tastes in chain(self._of_population(block), self._of_known(block, loadings)):
            yield tastes, *utilities(tastes)

    def _utilities(
        self, block: Block, params: FloatArray
    ) -> Callable[[Tastes], tuple[Utilities, FloatArray]]:
        """Make a function that gives utilities, also as ``(n_slots, n_cases, n)`` with offsets."""
        sets, loadings = block.sets, Triangular(self.mixing).loadings(params)
        columns = np.ascontiguousarray(block.dense().T)
        groups = np.zeros(sets.n_cases, dtype=np.intp) if sets.scale is None else sets.scale
        offset = np.zeros(sets.shape) if sets.fixed_utility is None else sets.fixed_utility

        def at(tastes: Tastes) -> tuple[Utilities, FloatArray]:
            cases = tastes.cases
            found = Utilities(
                self.mixing, columns[cases], groups[cases, None], loadings, tastes.draws
            )
            return found, found.plus(offset.T[cases]).swapaxes(0, 1)

        return at

    def _of_population(self, block: Block) -> Iterator[Tastes]:
        known = block.sets.known
        cases = np.arange(block.sets.n_cases) if known is None else np.flatnonzero(known < 0)
        groups, parts = steps(len(cases), len(self.draws), block.sets.n_slots)
        for some, part in product(groups, parts):
            draws = self.draws.common[None, :, part]
            yield Tastes(cases[some], draws, np.full((1, draws.shape[2], 1), 1 / len(self.draws)))

    def _of_known(self, block: Block, loadings: FloatArray) -> Iterator[Tastes]:
        if self.known is not None and block.sets.known is not None:
            yield from self.known.tastes(block.sets.known, loadings, block.sets.n_slots)
