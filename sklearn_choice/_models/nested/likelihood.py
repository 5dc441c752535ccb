"""The two-level nested logit: P(j) = P(nest of j) P(j | nest).

Within a nest with the scale s, ``P(j | nest) = exp(V_j / s) / sum_k exp(V_k / s)``. The
nests are chosen by a logit in their inclusive values ``W = s log sum_k exp(V_k / s)``.

The derivatives are those of a logit with one more column per scale, which holds the
*surprise* ``-log P(j | nest)`` of that scale's alternatives. With z for all columns, the
gradient of W is the mean of z within the nest, and its Hessian their covariance over s.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.softmax import log_softmax, log_sum_exp
from sklearn_choice._core.solver import Loss
from sklearn_choice._typing import FloatArray, IntArray


@dataclass(frozen=True)
class Nested:
    """The nested logit. Its parameters are the terms of utility, then the scales.

    Alternatives that stand alone are as good as one last nest whose scale is 1.
    """

    #: The nest of each alternative. Alternatives beyond these stand alone.
    nest_of_alternative: IntArray
    #: The scale of each nest, the last one's being `n_scales`, which stands for 1.
    scale_of_nest: IntArray

    @property
    def n_scales(self) -> int:
        return int(self.scale_of_nest[-1])

    def log_proba(self, block: Block, params: FloatArray) -> FloatArray:
        tree = _Tree(self, block, params)
        return tree.spread(tree.log_nest_proba) + tree.log_within

    def proba(self, block: Block, params: FloatArray) -> FloatArray:
        return _Tree(self, block, params).proba

    def log_sum(self, block: Block, params: FloatArray) -> FloatArray:
        return log_sum_exp(_Tree(self, block, params).inclusive)

    def loss(self, block: Block, params: FloatArray, with_hessian: bool) -> Loss:
        sets = block.sets
        if not params[block.n_terms :].all():
            return Loss(np.inf, np.zeros(len(params)), None, sets.total_weight)
        tree = _Tree(self, block, params)
        log_proba = tree.log_nest_proba.take(tree.chosen_place) + sets.at_chosen(tree.log_within)
        slope = sets.weighted(tree.slope)
        by_nest = tree.gather(slope * tree.surprise)
        by_scale = [by_nest[tree.scale_of_nest == scale].sum() for scale in range(self.n_scales)]
        gradient = np.append(block.gradient(slope), by_scale)
        hessian = _hessian(tree) if with_hessian else None
        return Loss(-sets.weighted(log_proba).sum(), gradient, hessian, sets.total_weight)

    def scores(self, block: Block, params: FloatArray) -> FloatArray:
        tree = _Tree(self, block, params)
        return -tree.columns.case_gradients(tree.slope)

    def structure(self, block: Block, params: FloatArray, negligible: float) -> Loss:
        """Sum the Hessian of a logit in all columns at equal probabilities.

        It shows which scales the data identifies near `params`. Outcomes that did not
        happen and whose weighted probability is below `negligible` are left out.
        """
        sets = block.sets
        in_play = sets.is_chosen | (sets.weighted(self.proba(block, params)) > negligible)
        tree = _Tree(self, replace(block, sets=replace(sets, available=in_play)), params)
        generic = tree.columns.generic
        # Relative to the chosen slot, a column that varies within no case is exactly zero.
        columns = replace(tree.columns, generic=generic - sets.at_chosen(generic)[:, None])
        hessian = columns.covariance(in_play / in_play.sum(axis=0))
        return Loss(0.0, np.zeros(len(params)), hessian, sets.total_weight)

    def nests_in(self, sets: ChoiceSets) -> tuple[IntArray, IntArray]:
        """Give each case's nests a row each, in arrays of shape ``(n_rows, n_cases)``.

        Returns each cell's flat place in such an array, and the nest in each row: of
        each case, or of all if they are aligned.
        """
        if sets.alternative is None:
            raise ValueError(
                "A nested logit needs the labels of the alternatives: pass alternatives= as at "
                "fit, or name their column with alternative=."
            )
        n_nests, cases = len(self.scale_of_nest), np.arange(sets.n_cases)
        labels = sets.alternative.reshape(sets.n_slots, -1)
        nest = np.append(self.nest_of_alternative, n_nests - 1).take(labels, mode="clip")
        order = nest.argsort(axis=0)
        ordered = np.take_along_axis(nest, order, axis=0)
        row = np.empty_like(nest)
        np.put_along_axis(row, order, (np.diff(ordered, axis=0, prepend=-1) > 0).cumsum(0) - 1, 0)
        nest_in_row = np.full((row.max() + 1, nest.shape[1]), n_nests - 1)
        np.put_along_axis(nest_in_row, row, nest, axis=0)
        return row * sets.n_cases + cases, nest_in_row


class _Tree:
    """A block's probabilities at both levels.

    Arrays over nests have a row for each nest that a case offers; see `Nested.nests_in`.
    """

    def __init__(self, family: Nested, block: Block, params: FloatArray) -> None:
        self.block, self.sets, self.n_scales = block, block.sets, family.n_scales
        self.place, nest = family.nests_in(block.sets)
        scale_of_nest, shape = family.scale_of_nest[nest], (len(nest), self.sets.n_cases)
        self.scale_of_nest = np.broadcast_to(scale_of_nest, shape)
        self.scale = np.broadcast_to(
            np.append(params[block.n_terms :], 1.0)[scale_of_nest], shape
        ).copy()

        # Masking after the division keeps -inf from changing sign under a negative scale.
        scaled = block.utility(params[: block.n_terms]) / self.spread(self.scale)
        if self.sets.available is not None:
            scaled = np.where(self.sets.available, scaled, -np.inf)
        top = np.full(self.scale.shape, -np.inf)
        np.maximum.at(top.ravel(), self.place.ravel(), scaled.ravel())
        absent = top == -np.inf
        top[absent] = 0.0
        scaled -= self.spread(top)
        exponentials = np.exp(scaled)
        total = self.gather(exponentials) + absent
        log_total = np.log(total)

        self.within = exponentials / self.spread(total)
        self.log_within = scaled - self.spread(log_total)
        self.inclusive = np.where(absent, -np.inf, self.scale * (top + log_total))
        self.log_nest_proba = log_softmax(self.inclusive)
        self.nest_proba = np.exp(self.log_nest_proba)

    def gather(self, by_cell: FloatArray) -> FloatArray:
        """Sum the cells of each nest."""
        sums = np.bincount(self.place.ravel(), by_cell.ravel(), self.scale.size)
        return sums.astype(float, copy=False).reshape(self.scale.shape)

    def spread(self, by_nest: FloatArray) -> FloatArray:
        """Give each cell the value of its nest."""
        return by_nest.take(self.place)

    @property
    def proba(self) -> FloatArray:
        return self.spread(self.nest_proba) * self.within

    @cached_property
    def chosen_place(self) -> IntArray:
        return self.sets.at_chosen(self.place)

    @cached_property
    def chosen_scale(self) -> FloatArray:
        return self.scale.take(self.chosen_place)

    @cached_property
    def surprise(self) -> FloatArray:
        return np.where(self.sets.is_available, -self.log_within, 0.0)

    @cached_property
    def within_slope(self) -> FloatArray:
        """The derivative of ``-log P(choice | its nest)`` by each utility."""
        slope = self.within * (self.place == self.chosen_place)
        slope.ravel()[self.sets.chosen_position] -= 1
        return slope / self.chosen_scale

    @property
    def slope(self) -> FloatArray:
        """The derivative of the loss by each utility."""
        residual = self.nest_proba.copy()
        residual.ravel()[self.chosen_place] -= 1
        return self.spread(residual) * self.within + self.within_slope

    @cached_property
    def columns(self) -> Block:
        """The block with one more generic column per scale."""
        block, scales = self.block, np.arange(self.n_scales)
        surprises = self.surprise * np.equal.outer(scales, self.scale_of_nest.take(self.place))
        return replace(
            block,
            n_terms=block.n_terms + self.n_scales,
            generic=np.concatenate([block.generic, surprises]),
            generic_terms=np.concatenate([block.generic_terms, block.n_terms + scales]),
        )


def _hessian(tree: _Tree) -> FloatArray:
    """Add to a logit's Hessian what scales other than 1 change, and the scales' cross terms."""
    sets, columns, scale = tree.sets, tree.columns, tree.chosen_scale
    hessian = columns.covariance(tree.proba)

    # The covariance within a nest enters with this much more weight than in a logit.
    extra = tree.nest_proba * (1 / tree.scale - 1)
    extra.ravel()[tree.chosen_place] += (1 - scale) / scale**2
    extra = sets.weighted(extra)
    hessian += _second_moments(columns, tree.spread(extra) * tree.within)
    rows = tree.place // sets.n_cases
    for row in np.flatnonzero(extra.any(axis=1)):
        means = columns.case_gradients(tree.within * (rows == row))
        hessian -= (means * extra[row]) @ means.T

    is_own = np.equal.outer(tree.scale_of_nest.take(tree.chosen_place), np.arange(tree.n_scales))
    cross = sets.weighted(columns.case_gradients(tree.within_slope) / scale) @ is_own
    hessian[:, tree.block.n_terms :] -= cross
    hessian[tree.block.n_terms :] -= cross.T
    return hessian


def _second_moments(columns: Block, weights: FloatArray) -> FloatArray:
    """Sum the columns' products under weights of either sign, without expanding dummies."""
    # `covariance` subtracts the squared sums, and small weights let us add them back intact.
    unit = np.abs(weights).max() or 1.0
    unweighted = replace(columns, sets=replace(columns.sets, weight=None))
    sums = columns.case_gradients(weights / unit)
    return unit * (unweighted.covariance(weights / unit) + sums @ sums.T)
