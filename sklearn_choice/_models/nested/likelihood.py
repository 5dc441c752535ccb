"""The likelihood of every nesting, and its derivatives.

A leaf has the value ``W = V + log(allocation)``, and a nest with the lambda s the value
``W = s log sum_c exp(W_c / s)`` over its children c, among which it chooses by a logit in
``W_c / s``. An alternative's probability is the sum over its leaves.

Give each leaf the columns z: those of utility; one per lambda, with ``-log P(c | nest)``
for each step of its path that has this lambda; and one per allocation, with its inverse.
With Z for the mean of z below a node, a step has the gradient
``d log P(c | nest) = (Z_c - Z_nest) / s``, from which all else follows.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_choice._core.block import Block
from sklearn_choice._core.linalg import as_array, expand
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.scale import with_columns
from sklearn_choice._core.softmax import log_softmax, log_sum_exp
from sklearn_choice._core.solver import Loss
from sklearn_choice._models.nested.levels import Level
from sklearn_choice._models.nested.tree import Tree
from sklearn_choice._typing import BoolArray, FloatArray, IntArray

# An allocation below the first counts as the second: as good as 0, but with a logarithm.
_NO_ALLOCATION, _TRACE = 1e-12, 1e-60
_MANY_TERMS = 24


class _Step(NamedTuple):
    """The derivatives of the loss at one level, for given chances that each leaf was chosen."""

    #: Those chances for the level's children, and for its nests.
    child_chosen: FloatArray
    nest_chosen: FloatArray
    #: The derivative by a shift in all utilities below each child.
    slope: FloatArray
    #: The weight of the covariance of Z among each nest's children in the Hessian.
    curvature: FloatArray


class _Layer(NamedTuple):
    """For each leaf, one of the tree's terms, or -1, and an addend of its column in z."""

    term: IntArray
    values: FloatArray


class NestedBlock:
    """A block's leaves and nests at given parameters: those of utility, then the tree's.

    Arrays over leaves have the shape ``(n_copies * n_slots, n_cases)``, with a copy of the
    slots for each nest that an alternative can be in. Leaves have the *height* 0.
    """

    def __init__(self, tree: Tree, block: Block, params: FloatArray) -> None:
        self.tree, self.block, self.sets = tree, block, block.sets
        if self.sets.alternative is None:
            raise ValueError(
                "A nested logit needs the labels of the alternatives: pass alternatives= as at "
                "fit, or name their column with alternative=."
            )
        #: The tree's terms, and a 1 for the term -1.
        self.own = np.append(params[block.n_terms :], 1.0)
        shares = self.own[tree.n_scales :]
        shares[shares < _NO_ALLOCATION] = _TRACE

        leaves = tree.among(self.sets.alternative.reshape(self.sets.n_slots, -1))
        self.n_copies, self.allocation = len(leaves.exists), leaves.allocation
        values = block.utility(params[: block.n_terms])
        if self.n_copies > 1:
            values = np.where(leaves.exists, values, -np.inf).reshape(-1, self.sets.n_cases)
            values += np.log(self.own[self.allocation])

        #: From the lowest nests up to the root.
        self.levels: list[Level] = []
        for nests, term in leaves.levels:
            self.levels.append(Level(nests, term, self.own, values))
            values = self.levels[-1].values
        self.log_sum = values[0]

    @cached_property
    def log_leaf_proba(self) -> FloatArray:
        """``(n_copies, n_slots, n_cases)``."""
        total = self.levels[-1].log_proba
        for level in self.levels[-2::-1]:
            total = level.nests.spread(total) + level.log_proba
        return total.reshape(self.n_copies, *self.sets.shape)

    @property
    def log_proba(self) -> FloatArray:
        return self.log_leaf_proba[0] if self.n_copies == 1 else log_sum_exp(self.log_leaf_proba)

    @property
    def proba(self) -> FloatArray:
        return self.to_cells(self._given[-1])

    def loss(self, with_hessian: bool) -> Loss:
        sets, (log_chosen, posterior) = self.sets, self._chosen_leaves()
        steps = self._steps(sets.weighted(posterior)[:, None])
        slope = steps[0].slope
        own = self._own_sums(slope).sum(axis=1)
        gradient = np.concatenate([self.block.gradient(self.to_cells(slope)), own])
        hessian = self._hessian(steps, posterior, gradient) if with_hessian else None
        return Loss(-sets.weighted(log_chosen).sum(), gradient, hessian, sets.total_weight)

    def scores(self) -> Any:
        return -self.case_sums(self._steps(self._chosen_leaves()[1][:, None])[0].slope)

    def score_spread(self) -> FloatArray:
        """Split it by lowest nest, within which the scores differ as z / lambda does."""
        sets, scale = self.sets, self.to_leaves(self.levels[0].scale, 1)
        columns = with_columns(self.block, np.array(list(self._own_columns())))
        spread = _second_moments(columns, sets.weighted(sets.observed) / scale**2)
        for row in range(self.levels[0].nests.n_rows):
            within = self.levels[0].nests.row == row
            shares = sets.observed * within
            weight = sets.weights / np.where(shares.any(axis=0), shares.sum(axis=0), 1.0)
            spread += _products(self.case_sums(self._steps(within)[0].slope), weight)
            spread -= _products(self.case_sums(shares / scale), weight)
        return spread - _products(self.scores(), sets.weights)

    def log_sum_gradient(self) -> FloatArray:
        return self.case_sums(self._given[-1]) @ self.sets.weights

    def log_proba_gradient(self, size: FloatArray, outcomes: Outcomes) -> FloatArray:
        """Sum by outcome the gradients of the log-probabilities, times a size per cell."""
        if self.n_copies > 1:
            log_proba = np.where(self.sets.is_available, self.log_proba, 0.0)
            size = (size * np.exp(self.log_leaf_proba - log_proba)).reshape(-1, self.sets.n_cases)
        # Along a path, a node's Z is added for the step into it and taken away for the next.
        inverse = [
            self.to_leaves(1 / level.scale, height)
            for height, level in enumerate(self.levels, start=1)
        ]
        direct, columns = size * inverse[0], self._own_columns()
        own = [outcomes.of_cells(self.to_cells(direct * column)) for column in columns]
        gradient = np.column_stack([outcomes.of_columns(self.block, self.to_cells(direct)), *own])
        for height, (below, above) in enumerate(pairwise([*inverse, np.zeros(1)]), start=1):
            net = size * (above - below)
            for within, means in self._nest_means(height):
                slots = self.to_cells(within).any(axis=1)
                part = replace(outcomes, codes=outcomes.codes[slots])
                gradient += as_array(part.of_cases(self.to_cells(net * within)[slots], means))
        return gradient

    def contrasts(self) -> FloatArray:
        """Count each case's children beyond the first: in the root, then in each lambda's nests."""
        n_rows, counts = self.tree.n_scales + 1, []
        for level in self.levels:
            n_children = level.nests.sum(1.0 * np.isfinite(level.log_proba))
            counts.append(_sum_by(level.term + 1, (n_children - 1).clip(min=0), n_rows))
        return reduce(np.add, counts)

    def to_cells(self, by_leaf: NDArray[Any]) -> NDArray[Any]:
        """Add up each alternative's leaves."""
        return reduce(np.add, by_leaf.reshape(self.n_copies, self.sets.n_slots, -1))

    def to_leaves(self, by_nest: NDArray[Any], height: int) -> NDArray[Any]:
        """Give each leaf the value of its nest, `height` levels above it."""
        for level in self.levels[:height][::-1]:
            by_nest = level.nests.spread(by_nest)
        return by_nest

    def case_sums(self, weight: FloatArray) -> Any:
        """Sum z over each case's leaves: ``(n_params, n_cases)``, sparse if the terms are."""
        linear, own = (
            self.block.sparse_case_gradients(self.to_cells(weight)),
            self._own_sums(weight),
        )
        if sparse.issparse(linear):
            return sparse.vstack([linear, own], "csr")
        return np.concatenate([linear, own])

    def _chosen_leaves(self) -> tuple[FloatArray, FloatArray]:
        """Return the choices' log-probabilities, and the chance that each leaf was the one."""
        logs = self.sets.at_chosen(self.log_leaf_proba)
        if self.n_copies == 1:
            return logs[0], np.ones(logs.shape)
        return log_sum_exp(logs), np.exp(log_softmax(logs))

    def _nest_means(self, height: int) -> Iterator[tuple[BoolArray, Any]]:
        """Yield the leaves and the Z of each row of the nests at a height."""
        nests = self.levels[height - 1].nests
        rows = self.to_leaves(nests.row, height - 1)
        for row in range(nests.n_rows):
            within = rows == row
            yield within, self.case_sums(self._given[height] * within)

    @cached_property
    def _layers(self) -> list[_Layer]:
        """The part of z that belongs to the tree's terms: each level's, then the allocations'."""
        layers = [
            _Layer(self.to_leaves(level.term, at + 1), self.to_leaves(level.minus_log_proba, at))
            for at, level in enumerate(self.levels[:-1])
        ]
        if self.n_copies > 1:
            layers.append(_Layer(self.allocation, 1 / self.own[self.allocation]))
        return layers

    def _own_columns(self) -> Iterator[FloatArray]:
        return self._by_term([layer.values for layer in self._layers])

    def _own_sums(self, weight: FloatArray) -> FloatArray:
        n_own = len(self.own) - 1
        return reduce(np.add, (_sum_by(term, weight * z, n_own) for term, z in self._layers))

    def _by_term(self, by_layer: list[FloatArray]) -> Iterator[FloatArray]:
        """Yield for each of the tree's terms the sum of the values that its layers have."""
        pairs = list(zip(self._layers, by_layer, strict=True))
        for term in range(len(self.own) - 1):
            yield reduce(np.add, (values * (layer.term == term) for layer, values in pairs))

    @cached_property
    def _given(self) -> list[FloatArray]:
        """Each leaf's probability, given its nest at each height; at height 0 it is 1."""
        given: list[FloatArray] = [np.ones((1, 1))]
        for height, level in enumerate(self.levels):
            given.append(given[-1] * self.to_leaves(level.proba, height))
        return given

    def _steps(self, weight: NDArray[Any]) -> list[_Step]:
        """Differentiate, with ``(n_copies, n_slots, n_cases)`` weights of the chosen leaves."""
        chosen = [(weight * self.sets.observed).reshape(-1, self.sets.n_cases)]
        for level in self.levels:
            chosen.append(level.nests.sum(chosen[-1]))
        steps, slope = [], np.zeros((1, 1))
        for level, child, nest in list(zip(self.levels, chosen, chosen[1:], strict=False))[::-1]:
            by_value = slope + nest / level.scale
            spread = level.nests.spread
            slope = spread(by_value) * level.proba - child / spread(level.scale)
            steps.append(_Step(child, nest, slope, by_value / level.scale))
        return steps[::-1]

    def _hessian(
        self, steps: list[_Step], posterior: FloatArray, gradient: FloatArray
    ) -> FloatArray:
        n_terms, layers = self.block.n_terms, self._layers
        hessian = np.zeros((len(gradient),) * 2)
        # The covariances within nests, as a weighted sum of Z Z' over all nodes.
        of_children = [
            level.nests.spread(step.curvature) * level.proba
            for level, step in zip(self.levels, steps, strict=True)
        ]
        for height, step in enumerate(steps, start=1):
            weights = (of_children[height] if height < len(steps) else 0.0) - step.curvature
            for weight, (_, means) in zip(weights, self._nest_means(height), strict=True):
                hessian += _products(means, weight)
        hessian[:n_terms, :n_terms] += _second_moments(self.block, self.to_cells(of_children[0]))

        # A lambda also divides the gradient of its step.
        divided: list[Any] = [0.0] * len(layers)
        for height, (level, step) in enumerate(zip(self.levels[:-1], steps, strict=False)):
            of_child = self.to_leaves(step.child_chosen, height) * self._given[height]
            of_nest = self.to_leaves(step.nest_chosen, height + 1) * self._given[height + 1]
            divided[height] = (of_child - of_nest) / self.to_leaves(level.scale**2, height + 1)
        slopes = [z * of_children[0] + more for (_, z), more in zip(layers, divided, strict=True)]
        for term, slope in enumerate(self._by_term(slopes), start=n_terms):
            hessian[term, :n_terms] += self.block.gradient(self.to_cells(slope))
        hessian[:n_terms, n_terms:] = hessian[n_terms:, :n_terms].T
        half = np.zeros((len(self.own),) * 2)
        for (column, _), slope, more in zip(layers, slopes, divided, strict=True):
            for row, z in layers:
                sums = z * (slope + more)
                sums = sums.sum(axis=1, keepdims=True) if row.shape[1] == 1 else sums
                np.add.at(half, (row, column), sums / 2)
        hessian[n_terms:, n_terms:] += (half + half.T)[:-1, :-1]
        return hessian if self.n_copies == 1 else self._with_copies(hessian, posterior, gradient)

    def _with_copies(
        self, hessian: FloatArray, posterior: FloatArray, gradient: FloatArray
    ) -> FloatArray:
        """Add the doubt about which leaf was chosen, and the curvature of log(allocation)."""
        units = np.eye(self.n_copies)[:, :, None, None]
        by_copy = [as_array(self.case_sums(self._steps(unit)[0].slope)) for unit in units]
        mean = sum(chance * scores for chance, scores in zip(posterior, by_copy, strict=True))
        for chance, scores in zip(self.sets.weighted(posterior), by_copy, strict=True):
            hessian -= ((scores - mean) * chance) @ (scores - mean).T
        shares = self.own[self.tree.n_scales : -1]
        terms = np.arange(len(gradient) - len(shares), len(gradient))
        hessian[terms, terms] -= gradient[terms] / shares
        # At 0 the curvature is 0 or infinite.
        hessian[terms[shares == _TRACE]] = hessian[:, terms[shares == _TRACE]] = 0.0
        return hessian


def _sum_by(term: IntArray, values: FloatArray, n_terms: int) -> FloatArray:
    """Sum each case's leaves by their term, if they have one."""
    n_cases = values.shape[1]
    if term.shape[1] == 1:
        return (np.arange(n_terms)[:, None] == term[:, 0]) @ values
    places = (term + 1) * n_cases + np.arange(n_cases)
    sums = np.bincount(places.ravel(), values.ravel(), (n_terms + 1) * n_cases)
    return sums.astype(float, copy=False).reshape(-1, n_cases)[1:]


def _products(sums: Any, weight: FloatArray) -> FloatArray:
    if sparse.issparse(sums) or len(sums) < _MANY_TERMS:
        return as_array((sums * weight) @ sums.T)
    # Within a nest, the terms of all other alternatives are 0.
    kept = sums.any(axis=1)
    return expand((sums[kept] * weight) @ sums[kept].T, kept)


def _second_moments(block: Block, weights: FloatArray) -> FloatArray:
    """Sum the columns' products under weights of either sign, without expanding dummies."""
    # `covariance` subtracts the squared sums, and weights below 1 let us add them back intact.
    unit = 2 * np.abs(weights).max() or 1.0
    if block.sets.weight is not None:
        block = replace(block, sets=replace(block.sets, weight=None))
    sums = block.sparse_case_gradients(weights / unit)
    return unit * (block.covariance(weights / unit) + as_array(sums @ sums.T))
