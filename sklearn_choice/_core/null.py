"""The null models: constants only, or equal shares. Both keep choice sets and offset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.csgraph import connected_components

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block, cases_per_block
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.softmax import log_softmax
from sklearn_choice._core.solver import Loss, Options, minimize
from sklearn_choice._core.specific import specific_design
from sklearn_choice._typing import FloatArray, IntArray

# A choice set and its choice fit in one integer up to this many alternatives.
_MAX_PACKED = 56
# Beyond this many constants, a Hessian costs more than the iterations that it saves.
_MAX_NEWTON = 300
# Up to this many alternatives, counting every pair beats building a sparse graph.
_MAX_DENSE_GRAPH = 300


@dataclass(frozen=True)
class Null:
    """A fitted null model."""

    #: The weighted mean per case.
    log_likelihood: float
    #: One per alternative; None for equal shares.
    constants: FloatArray | None = None
    #: Constants are finite within a component; an alternative outside the component of the
    #: chosen one never beats it, even indirectly, and gets probability 0.
    component: IntArray | None = None

    def log_proba(self, sets: ChoiceSets) -> FloatArray:
        """Return ``(n_slots, n_cases)`` log-probabilities for cases of the fit."""
        if self.component is not None:
            sets = _within_component(sets, self.component)
        utility = np.zeros(sets.shape) if sets.fixed_utility is None else sets.fixed_utility
        if self.constants is not None:
            constants = self.constants[sets.alternative_of_cell]
            utility = utility + (constants if sets.sign is None else constants * sets.sign)
        return log_softmax(utility)


def equal_shares(batches: Batches[ChoiceSets]) -> Null:
    """Return the model without any term."""

    def sums(sets: ChoiceSets) -> FloatArray:
        if sets.offset is not None:
            total = sets.weighted(sets.at_chosen(Null(0.0).log_proba(sets))).sum()
        elif sets.available is not None:
            total = -sets.weighted(np.log(sets.sizes)).sum()
        else:
            total = -sets.total_weight * np.log(sets.n_slots)
        return np.array([total, sets.total_weight])

    total, weight = batches.sum(sums)
    return Null(float(total / weight))


def constants_only(batches: Batches[ChoiceSets], n_alternatives: int) -> Null:
    """Fit one constant per alternative."""
    chosen = batches.sum(ChoiceSets.wins, n_alternatives)
    shares = chosen / chosen.sum()
    log_shares = np.log(shares, out=np.full(n_alternatives, -np.inf), where=shares > 0)
    if not batches.sum(_is_uneven, shares > 0):
        return Null(float(shares[shares > 0] @ log_shares[shares > 0]), log_shares)

    if n_alternatives <= _MAX_PACKED and not batches.sum(_cannot_merge):
        batches = batches.rebuild(partial(_merge_equal_cases, n_alternatives))
    _, component = connected_components(batches.sum(_beats, n_alternatives), connection="strong")
    bases = np.unique(component, return_index=True)[1]
    free = ~np.isin(np.arange(n_alternatives), bases)
    constants = np.zeros(n_alternatives)
    if not free.any():
        return Null(0.0, constants, component)

    blocks = batches.rebuild(
        partial(_constant_blocks, component, np.where(free, free.cumsum() - 1, -1))
    )
    start = log_shares[free] - log_shares[bases[component[free]]]
    constants[free], loss = _fit_constants(blocks, start, shares[free])
    return Null(-loss, constants, component)


def _is_uneven(sets: ChoiceSets, ever_chosen: Any) -> bool:
    """Tell whether the market shares are not the constants-only model's probabilities."""
    if sets.offset is not None or sets.available is not None or not sets.aligned:
        return True
    return bool(ever_chosen[sets.alternative].sum() < ever_chosen.sum())


def _cannot_merge(sets: ChoiceSets) -> bool:
    return sets.offset is not None or sets.stage is not None


def _merge_equal_cases(n_alternatives: int, batches: Sequence[ChoiceSets]) -> list[ChoiceSets]:
    """Merge the cases that have the same choice set and choice, adding their weights."""
    if not batches:
        return []
    keys = [_packed_set(sets) + sets.chosen_alternative for sets in batches]
    distinct, merged = np.unique(np.concatenate(keys), return_inverse=True)
    weights = np.concatenate([sets.weights for sets in batches])
    alternative = np.arange(n_alternatives)
    return [
        ChoiceSets(
            n_slots=n_alternatives,
            n_cases=len(distinct),
            cases=slice(0, len(distinct)),
            cells=slice(0, len(distinct) * n_alternatives),
            alternative=alternative,
            available=distinct & (64 << alternative[:, None]) > 0,
            chosen=distinct % 64,
            weight=np.bincount(merged, weights).astype(float),
        )
    ]


def _packed_set(sets: ChoiceSets) -> IntArray:
    """Give each case a bit per alternative that it offers, above six bits for its choice."""
    bits = np.int64(64) << sets.alternative_of_cell[:, : 1 if sets.aligned else None]
    return np.einsum("jn,jn->n", np.broadcast_to(bits, sets.shape), sets.is_available)


def _beats(sets: ChoiceSets, n_alternatives: int) -> Any:
    """Return the graph with an edge from each chosen alternative to those beside it."""
    winner, loser = np.broadcast_to(sets.chosen_alternative, sets.shape), sets.alternative_of_cell
    if sets.sign is not None:
        winner, loser = np.where(sets.sign > 0, [winner, loser], [loser, winner])
    if n_alternatives <= _MAX_DENSE_GRAPH:
        pairs = winner * np.intp(n_alternatives) + loser
        pairs = pairs.ravel() if sets.available is None else pairs[sets.available]
        return np.bincount(pairs, minlength=n_alternatives**2).reshape(n_alternatives, -1)
    winner, loser = winner[sets.is_available], loser[sets.is_available]
    edges = (np.ones(len(winner), dtype=bool), (winner, loser))
    return sparse.csr_array(edges, shape=(n_alternatives, n_alternatives))


def _within_component(sets: ChoiceSets, component: IntArray) -> ChoiceSets:
    if not component.any():
        return sets
    rivals = component[sets.alternative_of_cell] == component[sets.chosen_alternative]
    return replace(sets, available=rivals & sets.is_available)


def _constant_blocks(
    component: IntArray, terms: IntArray, batches: Sequence[ChoiceSets]
) -> list[Block]:
    n_terms = int(terms.max()) + 1
    parts = [
        part
        for sets in batches
        for part in _within_component(sets, component).split(
            cases_per_block(3 * sets.n_slots, n_terms)
        )
    ]
    return [
        Block(
            sets,
            n_terms,
            generic=np.empty((0, *sets.shape)),
            generic_terms=np.empty(0, dtype=int),
            specific=specific_design(
                sets,
                terms[:, None],
                np.ones((1, sets.n_cases)) if sets.sign is None else sets.sign[None],
            ),
        )
        for sets in parts
    ]


def _fit_constants(
    blocks: Batches[Block], start: FloatArray, shares: FloatArray
) -> tuple[FloatArray, float]:
    def objective(params: FloatArray, with_hessian: bool) -> Loss:
        return blocks.sum(Logit().loss, params, with_hessian).mean()

    if len(start) <= _MAX_NEWTON:
        solution = minimize(objective, start, np.diag(shares), Penalty.none(len(start)), Options())
        return solution.params, solution.value

    scale = np.sqrt(shares)

    def scaled(params: FloatArray) -> tuple[float, FloatArray]:
        loss = objective(params / scale, False)
        return loss.value, loss.gradient / scale

    options = {"ftol": 1e-14, "gtol": 1e-10}
    found = optimize.minimize(scaled, start * scale, jac=True, method="L-BFGS-B", options=options)
    return found.x / scale, float(found.fun)
