"""From the conditional logit's fit to the maximum of a model with scales and allocations.

Such a likelihood is not concave, and is singular where one of those terms is 0. Newton's
steps overshoot towards 0 and get trapped there, so each round of the search keeps them
within a factor of where it began.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.concave.maximum import maximize_concave
from sklearn_choice._core.concave.separation import negligible_weight
from sklearn_choice._core.estimation import Estimate, extend
from sklearn_choice._core.likelihood import CaseLikelihood
from sklearn_choice._core.linalg import as_array, independent_columns, solve_positive, submatrix
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.solver import Loss, Options
from sklearn_choice._models.scaled.allocations import (
    centred,
    keeping_remainders_valid,
    with_roomiest_last,
)
from sklearn_choice._typing import BoolArray, FloatArray

_FACTOR_PER_ROUND = 5.0
_LOGIT_TOL = 1e-4
# A scale has run away if it is off 1 by this factor, or kept only this share of its information.
_EXTREME, _COLLAPSED = 1e4, 1e-6
# The likelihood is flat near an allocation of 0, so one that ends below this is tried there.
_SMALL_ALLOCATION = 0.02
# In log-likelihood, about the 5% point of a likelihood ratio test.
_CHANCE = 2.0
_SAME_LOSS, _NO_INFORMATION = 1e-11, 1e-20


class Found(NamedTuple):
    """A maximum, and its table, which settles the allocations that take the remainders."""

    parameters: Parameters
    estimate: Estimate


def fit_logit(blocks: Batches[Block], parameters: Parameters, options: Options) -> Estimate:
    """Fit the terms of utility alone, well enough for a start and for an LR test."""
    n_terms = int(parameters.of_kind(Kind.CONSTANT, Kind.SLOPE).sum())
    rough = replace(options, tol=max(options.tol, _LOGIT_TOL), verbose=0)
    return maximize_concave(Logit(), blocks, parameters.head(n_terms), rough)


@dataclass(frozen=True)
class ScaleSearch:
    """The search for the maximum of a likelihood whose first terms are those of `logit`.

    Within it, omitted terms and allocations that have ended at 0 are fixed in the table.
    """

    likelihood: CaseLikelihood
    blocks: Batches[Block]
    logit: Estimate
    options: Options
    #: How many of the terms after those of `logit` are scales of groups.
    n_group_scales: int = 0

    def best(self, parameters: Parameters, starts: Sequence[FloatArray]) -> Found:
        """Climb from each start of the other terms, or from the table's own if it has one."""
        if (at_zero := parameters.of_kind(Kind.SCALE) & (parameters.fixed == 0)).any():
            raise ValueError(
                f"A scale cannot be 0, but fixed= makes {parameters.listed(at_zero)} 0."
            )
        logit, points = self.logit, [np.append(self.logit.params, start) for start in starts]
        first = points[0]
        table, information, slope = self._identified(parameters, first)
        if parameters.has_start and not logit.unbounded.size:
            points = [np.where(np.isnan(parameters.start), first, parameters.start)]
            points[0][np.flatnonzero(logit.omitted)] = 0.0
        elif len(points) == 1:
            points = [self._first_step(table, information, slope, first)]
        climbs = [self._climb(table, information, _valid(table, point)) for point in points]
        found = min(climbs, key=self._rank)
        # A maximum at a negative scale may lie beyond zero, or beyond infinity.
        if (turned := _runaway(found)[table.tie] & (table.lower < 0) & (table.upper > 0)).any():
            start = _valid(table, np.where(turned, -np.sign(found.estimate.params), first))
            found = min(found, self._climb(table, information, start), key=self._rank)
        for term in np.flatnonzero(parameters.of_kind(Kind.ALLOCATION)).tolist():
            found = self._try_at_zero(found, term, information, first)
        return _labelled(found, parameters)

    def _identified(
        self, table: Parameters, start: FloatArray
    ) -> tuple[Parameters, FloatArray, FloatArray]:
        """Fix what the data cannot identify; also return the scores' mean products and mean."""
        start, n_terms = _valid(table, start), len(self.logit.params)
        negligible = negligible_weight(self.blocks)
        moments = self.blocks.sum(self._score_products, start, negligible).mean()
        information = moments.hessian
        assert information is not None
        of_free, rounding = table.to_free(information), 1e-12 * information.diagonal()
        kept = table.free & (of_free.diagonal() > np.maximum(rounding, _NO_INFORMATION))
        kept[:n_terms] = self.logit.identified & ~table.penalty.penalised[:n_terms]
        kept[kept] = independent_columns(submatrix(of_free, kept))
        omitted = (table.free & ~kept & (np.arange(len(table)) >= n_terms))[table.tie]
        held = np.where(table.of_kind(Kind.SCALE), _valid_scales(table, table.neutral), start)
        return table.changed(omitted, fixed=held[omitted]), information, moments.gradient

    def _first_step(
        self, table: Parameters, information: FloatArray, slope: FloatArray, start: FloatArray
    ) -> FloatArray:
        """Leave the logit by a scoring step, which takes no further pass over the data.

        The likelihood is nearer to a parabola in a scale's inverse, so the step is cut to match.
        """
        is_plain = not (table.is_constrained | table.penalty.penalised).any()
        if not (is_plain and self.logit.identified.all()):
            return start
        step = solve_positive(information, slope)
        return start + step / (1 + np.abs(step[len(self.logit.params) :]).max(initial=0.0))

    def _score_products(self, block: Block, params: FloatArray, negligible: float) -> Loss:
        """Sum the outer products of the scores, without the outcomes that the logit rules out."""
        sets = block.sets
        if self.logit.unbounded.size:
            likely = sets.weighted(Logit().proba(block, self.logit.params)) > negligible
            block = replace(block, sets=replace(sets, available=sets.is_chosen | likely))
        scores = self.likelihood.scores(block, params)
        products = as_array(sets.weighted(scores) @ scores.T)
        if sets.shares is not None:
            products += self.likelihood.score_spread(block, params)
        return Loss(0.0, scores @ sets.weights, products, sets.total_weight)

    def _rank(self, found: Found) -> float:
        """Prefer a true maximum to a limit that is higher by no more than chance allows."""
        if found.estimate.converged and not _runaway(found).any():
            return _loss(found)
        return _loss(found) + _CHANCE / self._n_cases

    @cached_property
    def _n_cases(self) -> float:
        return self.blocks.sum(lambda block: block.sets.n_independent)

    def _climb(self, table: Parameters, information: FloatArray, params: FloatArray) -> Found:
        """Go uphill in rounds, until the limits of a round hold no term back."""
        start, n_iter, last, max_iter = params, 0, np.inf, self.options.max_iter
        own = information.diagonal()[len(self.logit.params) :]
        # Cases that the logit predicts almost perfectly have little information to lose.
        # Where a penalty is the cause, that is no sign of a limit.
        least = 100 / self._n_cases if table.penalty.is_zero else 0.0
        own = own.clip(min=least) * (own > _NO_INFORMATION)
        while True:
            table = with_roomiest_last(table, params)
            found = extend(
                self.logit,
                self.likelihood,
                self.blocks,
                _near(table, params),
                start,
                replace(self.options, max_iter=max_iter - n_iter),
                information=block_diag(self.logit.information, np.diag(own)),
                omitted=np.zeros(len(own), dtype=bool),
            )
            params, n_iter = found.params, n_iter + found.n_iter
            limited = found.on_bound & ~table.penalty.on_bound(params) & ~_is_extreme(params)
            done = not limited.any() or found.penalised_loss(table) >= last
            if done or n_iter >= max_iter:
                converged = done and found.converged
                return Found(table, replace(found, n_iter=n_iter, converged=converged))
            last, start = found.penalised_loss(table), self._next_start(table, found)

    def _next_start(self, table: Parameters, found: Estimate) -> FloatArray:
        """Lower the first group's scale by a whole round, if that gains.

        It has no term: the other scales rise as utility falls, a curve on which Newton crawls.
        """
        if not self.n_group_scales:
            return found.params
        n_terms, factors = len(self.logit.params), np.ones(len(table))
        factors[: n_terms + self.n_group_scales] = _FACTOR_PER_ROUND
        factors[:n_terms] = 1 / _FACTOR_PER_ROUND
        params = table.clipped(factors * found.params)
        loss = self.blocks.sum(self.likelihood.loss, params, False).mean()
        trial = replace(found, params=params, loss=loss.value)
        return min(found, trial, key=lambda each: each.penalised_loss(table)).params

    def _try_at_zero(
        self, found: Found, term: int, information: FloatArray, first: FloatArray
    ) -> Found:
        """Put a small allocation at 0 if that is no worse. Its nest may then lose its scale."""
        params = found.estimate.params
        table = with_roomiest_last(found.parameters, params)
        if not table.free[term] or params[term] > _SMALL_ALLOCATION:
            return found
        at_zero = table.changed(table.tie == term, fixed=0.0)
        start = at_zero.complete(params)
        if (start != table.penalty.within_bounds(start)).any():
            return found
        trial = self._climb(self._identified(at_zero, first)[0], information, start)
        is_better = _is_extreme(params)[term] or _loss(trial) <= _loss(found) + _SAME_LOSS
        return trial if is_better else found


def _labelled(found: Found, given: Parameters) -> Found:
    """Free again what the search has fixed, and say why it did not move."""
    table, estimate, runaway = *found, _runaway(found)
    held = table.is_fixed & ~given.is_fixed
    at_zero = held & (table.fixed == 0)
    omitted = estimate.omitted | (held & ~at_zero)
    on_bound = (estimate.on_bound & ~runaway) | at_zero
    fixed = given.fixed.copy()
    # A remainder is as certain as the other terms of its sum.
    for last, others in table.remainders.items():
        heads = table.tie[others]
        if given.is_fixed[others].all():
            fixed[last] = estimate.params[last]
        elif not estimate.identified[heads].any():
            (on_bound if on_bound[heads].any() else omitted)[last] = True
    directions = table.to_terms(np.eye(len(table))[:, runaway])
    estimate = replace(
        estimate,
        omitted=omitted,
        on_bound=on_bound,
        unbounded=np.hstack([estimate.unbounded, directions]),
        identified=estimate.identified & ~runaway,
    )
    return Found(replace(table, fixed=fixed), estimate)


def _valid(table: Parameters, wish: FloatArray) -> FloatArray:
    """Return a start near `wish` that meets the constraints, with no allocation at 0."""
    centre = table.complete(centred(table, _valid_scales(table, wish)))
    table = with_roomiest_last(table, centre)
    nearest = keeping_remainders_valid(table, centre).clipped(wish)
    return np.where(table.of_kind(Kind.ALLOCATION), centre + 0.95 * (nearest - centre), centre)


def _valid_scales(table: Parameters, wish: FloatArray) -> FloatArray:
    is_scale = table.of_kind(Kind.SCALE)
    size = np.where(_is_extreme(wish), 1.0, np.abs(wish))
    negative = (table.upper <= 0) | ((wish < 0) & (table.lower < 0))
    return table.penalty.within_bounds(np.where(is_scale, np.where(negative, -size, size), wish))


def _near(table: Parameters, params: FloatArray) -> Parameters:
    """Bound the scales and allocations for one round."""
    terms = table.of_kind(Kind.SCALE, Kind.ALLOCATION)
    sizes = np.outer([1 / _FACTOR_PER_ROUND, _FACTOR_PER_ROUND], np.abs(params))
    ends = np.vstack([np.sign(params) * sizes.clip(1 / _EXTREME, _EXTREME), params])
    lower = np.maximum(table.lower, ends.min(axis=0))
    upper = np.minimum(table.upper, ends.max(axis=0))
    near = table.changed(terms, lower=lower[terms], upper=upper[terms])
    return keeping_remainders_valid(near, params)


def _is_extreme(params: FloatArray) -> BoolArray:
    return (np.abs(params) <= 1 / _EXTREME) | (np.abs(params) >= _EXTREME)


def _runaway(found: Found) -> BoolArray:
    """Mark the scales that are on their way to zero or infinity."""
    table, fit = found
    curvature = np.abs(fit.hessian.diagonal()) * fit.params**2
    collapsed = curvature < _COLLAPSED * fit.information.diagonal()
    is_open = table.free & table.of_kind(Kind.SCALE) & ~table.penalty.on_bound(fit.params)
    return is_open & (collapsed | _is_extreme(fit.params))


def _loss(found: Found) -> float:
    return found.estimate.penalised_loss(found.parameters)
