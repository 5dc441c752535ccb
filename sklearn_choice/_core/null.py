"""The null models: constants only, or equal shares. Both keep choice sets and offset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.csgraph import connected_components

from sklearn_choice._core.batches import Batches, blas_threads_for
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.softmax import log_softmax, softmax_in_place
from sklearn_choice._core.solver import Loss
from sklearn_choice._typing import FloatArray, IntArray

# Up to this many labels per slot, a dense matrix by label is the quicker one.
_DENSE_SPREAD = 4
# So many cases for each label are enough to link labels that are all chosen often.
_LINKING_CASES = 20
# Constants move this far at most before the probabilities are computed anew.
_REACH, _MAX_ROUNDS = 50.0, 1000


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

    # Cases with the same choice set merge, if tables of all possible sets are smaller than they.
    n_entries = batches.count() * n_alternatives * 2**n_alternatives
    if n_entries <= batches.sum(lambda sets: sets.n_cells) and not batches.sum(_cannot_merge):
        batches = Batches([_merged(batches.sum(_choices_by_set, n_alternatives))])
    batches = batches.rebuild(_split_by_sign)
    component = _components(batches, n_alternatives)
    batches = batches.map(_within_component, component)
    constants = np.nan_to_num(log_shares, neginf=0)
    for _ in range(_MAX_ROUNDS):
        change, loss = _best_change(batches.map(_Offers.at, constants), shares)
        constants = constants + change
        if np.abs(change).max() < 0.99 * _REACH:
            break
    return Null(-loss, constants, component)


class _Offers(NamedTuple):
    """Probabilities at some constants. Other constants scale them, at the cost of a product."""

    sets: ChoiceSets
    #: ``(n_cases, n_alternatives)``, dense or sparse.
    proba: Any
    #: The weight of the cases that chose each alternative.
    chosen: FloatArray
    value: float

    @classmethod
    def at(cls, sets: ChoiceSets, constants: FloatArray) -> "_Offers":
        proba = _sign(sets) * constants[sets.alternative].reshape(sets.n_slots, -1)
        proba = proba + (np.zeros(sets.n_cases) if sets.offset is None else sets.offset)
        chosen_utility = sets.at_chosen(proba)
        value = sets.weighted(softmax_in_place(proba, sets.available) - chosen_utility).sum()
        chosen = replace(sets, sign=None).wins(len(constants))
        return cls(sets, by_label(sets, proba, len(constants)), chosen, value)

    def loss(self, change: FloatArray) -> Loss:
        sets, sign = self.sets, _sign(self.sets)
        factors = np.exp(sign * change)
        totals = self.proba @ factors
        expected = factors * (self.proba.T @ sets.weighted(1 / totals))
        value = self.value + sets.weighted(np.log(totals)).sum() - sign * self.chosen @ change
        return Loss(value, sign * (expected - self.chosen), None, sets.total_weight)


def _best_change(offers: Batches[_Offers], shares: FloatArray) -> tuple[FloatArray, float]:
    """Return the change in the constants that minimises the mean loss, and that loss."""
    scale = np.sqrt(np.maximum(shares, shares[shares > 0].min()))

    def objective(scaled: FloatArray) -> tuple[float, FloatArray]:
        loss = offers.sum(_Offers.loss, scaled / scale).mean()
        return loss.value, loss.gradient / scale

    with blas_threads_for(0):
        found, loss, _ = optimize.fmin_l_bfgs_b(
            objective, 0 * scale, bounds=np.outer(scale, [-_REACH, _REACH]), factr=1, pgtol=1e-9
        )
    return found / scale, float(loss)


def _is_uneven(sets: ChoiceSets, ever_chosen: Any) -> bool:
    """Tell whether the market shares are not the constants-only model's probabilities."""
    if sets.offset is not None or sets.available is not None or not sets.aligned:
        return True
    return bool(ever_chosen[sets.alternative].sum() < ever_chosen.sum())


def _cannot_merge(sets: ChoiceSets) -> bool:
    return any(part is not None for part in (sets.offset, sets.stage, sets.shares))


def _choices_by_set(sets: ChoiceSets, n_alternatives: int) -> FloatArray:
    """Sum the weights by chosen alternative (rows) and by choice set, with a bit per label."""
    bits = np.intp(1) << sets.alternative_of_cell[:, : 1 if sets.aligned else None]
    offered = np.einsum("jn,jn->n", np.broadcast_to(bits, sets.shape), sets.is_available)
    places = sets.chosen_alternative * np.intp(2**n_alternatives) + offered
    size = n_alternatives * 2**n_alternatives
    return np.bincount(places, sets.weight, size).reshape(n_alternatives, -1).astype(float)


def _merged(choices: FloatArray) -> ChoiceSets:
    """Make one case of each choice set in `_choices_by_set`."""
    weights, alternative = choices.sum(axis=0), np.arange(len(choices))
    offered = np.flatnonzero(weights)
    choices, weights = choices.take(offered, axis=1), weights[offered]
    return ChoiceSets(
        n_slots=len(choices),
        n_cases=len(offered),
        cases=slice(0, len(offered)),
        cells=slice(0, choices.size),
        alternative=alternative,
        available=(offered & 2 ** alternative[:, None]) > 0,
        chosen=choices.argmax(axis=0),
        weight=weights,
        shares=choices / weights,
    )


def _split_by_sign(batches: Sequence[ChoiceSets]) -> list[ChoiceSets]:
    """Part the choices of the best from those of the worst."""
    return [
        sets if sets.sign is None else sets.select(np.flatnonzero(sets.sign == sign))
        for sets in batches
        for sign in ([1] if sets.sign is None else np.unique(sets.sign))
    ]


def _sign(sets: ChoiceSets) -> float:
    return 1.0 if sets.sign is None else sets.sign[0]


def by_label(sets: ChoiceSets, values: Any, n_alternatives: int) -> Any:
    """Turn values by slot into a matrix with a row per case and a column per alternative."""
    if sets.aligned and sets.n_slots == n_alternatives:
        return values[np.argsort(sets.alternative_of_cell[:, 0])].T
    rows = _rows(values, sets.alternative_of_cell, n_alternatives)
    return rows if n_alternatives > _DENSE_SPREAD * sets.n_slots else rows.toarray()


def _rows(values: Any, columns: IntArray, width: int) -> Any:
    starts = np.arange(0, values.size + 1, len(values), dtype=np.int32)
    entries = values.T.ravel(), columns.T.astype(np.int32, order="C").ravel(), starts
    return sparse.csr_array(entries, (len(starts) - 1, width))


def _components(batches: Batches[ChoiceSets], n_alternatives: int) -> IntArray:
    """Group the alternatives that beat each other. Usually some cases already link them all."""
    n_cases = _LINKING_CASES * n_alternatives
    some = batches.every(8).map(lambda sets: sets.part(0, min(sets.n_cases, n_cases)))
    for cases in some, batches:
        graph = cases.sum(_beats, n_alternatives)
        n_components, component = connected_components(graph, connection="strong")
        if n_components == 1:
            break
    return component


def _beats(sets: ChoiceSets, n_alternatives: int) -> Any:
    """Return a graph with a path from each chosen alternative to those beside it."""
    chosen = _rows(np.ones((1, sets.n_cases)), sets.chosen_alternative[None], n_alternatives)
    graph = sparse.csr_array(chosen.T.tocsr() @ by_label(sets, sets.is_available, n_alternatives))
    if sets.shares is not None:
        # Paths through the most chosen one take far fewer edges than all pairs.
        graph += sparse.csr_array(by_label(sets, sets.is_chosen, n_alternatives).T @ chosen)
    return graph if _sign(sets) > 0 else graph.T


def _within_component(sets: ChoiceSets, component: IntArray) -> ChoiceSets:
    if not component.any():
        return sets
    rivals = component[sets.alternative_of_cell] == component[sets.chosen_alternative]
    return replace(sets, available=rivals & sets.is_available)
