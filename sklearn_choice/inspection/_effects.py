"""Marginal effects and elasticities.

Each is a difference between the probabilities for two versions of the raw data, so it
holds through any pipeline and for any family.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from operator import add
from typing import Any, Literal

import numpy as np
import pandas as pd

from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.spec import Metadata, as_list, check_option
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta, Quantity, tidy_index, with_notes
from sklearn_choice._evaluate.rows import Place
from sklearn_choice._typing import Data, FloatArray, IntArray
from sklearn_choice.inspection._changes import separated_in
from sklearn_choice.inspection._cross_effects import can_move_together, effects_together
from sklearn_choice.inspection._market import Market, origin_of, probability_sums
from sklearn_choice.inspection._moves import Move, at_means, moves_of, quantities_in
from sklearn_choice.inspection._places import (
    NO_LABELS,
    inapplicable_notes,
    labels_offered,
    with_blanks_as_zero,
)
from sklearn_choice.inspection._shares import Shares
from sklearn_choice.inspection._subgroups import subgroup_names, subgroups

_Measure = Literal["effect", "share_elasticity", "case_elasticity"]
#: The outcomes where alternatives have no labels.
_ROLES = ["own", "others"]


@documented
def marginal_effects(
    model: Any,
    X: Data,
    feature: Any,
    *,
    at: str = "average",
    levels: Any = None,
    by: Any = None,
    confidence: float = 0.95,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> pd.DataFrame:
    """Estimate how each alternative's probability changes per unit of a feature.

    For text, categories and booleans the effect is the change from the first level to each
    other one. The effects of one change sum to zero over the alternatives.

    Parameters
    ----------
    <model, X, feature, at>
    levels : list, optional
        Compare the first of these values with each of the others. On a numeric column, that
        replaces the derivative: ``levels=[0, 1]`` suits a dummy.
    <by, confidence, groups, alternatives, sample_weight>

    Returns
    -------
    <effects>

    Examples
    --------
    >>> from sklearn_choice.inspection import marginal_effects
    <travel model>
    >>> effects = marginal_effects(model, X, "wait")
    >>> effects.loc["wait", "air"]["estimate"].round(4).to_dict()
    {'air': -0.0117, 'bus': 0.0018, 'car': 0.0068, 'train': 0.0032}
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    sample = ModelOnData(model, X, None, metadata, caller="marginal_effects")
    sample.require_probabilities()
    if levels is not None:
        levels = as_list(levels)
        if len(levels) < 2:
            raise ValueError(f"levels= needs at least two values, such as [0, 1]; got {levels}.")
    return _tabulate(sample, feature, "effect", at, by, confidence, levels)


@documented
def elasticities(
    model: Any,
    X: Data,
    feature: Any,
    *,
    at: str = "average",
    aggregate: bool = True,
    by: Any = None,
    confidence: float = 0.95,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> pd.DataFrame:
    """Estimate the percentage change in each alternative's share per 1% of a feature.

    Parameters
    ----------
    <model, X, feature, at>
    aggregate : bool, default=True
        Give the elasticity of the share, in which a case counts by its probability. False
        gives the plain mean of the cases' elasticities, over those that offer both
        alternatives; cases that would hardly choose the alternative then dominate.
    <by, confidence, groups, alternatives, sample_weight>

    Returns
    -------
    <effects>

    Examples
    --------
    >>> from sklearn_choice.inspection import elasticities
    <travel model>
    >>> table = elasticities(model, X, ("gcost", "train"))
    >>> table.loc["gcost", "train"]["estimate"].round(2).to_dict()
    {'air': 0.17, 'bus': 0.32, 'car': 0.26, 'train': -0.55}
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    sample = ModelOnData(model, X, None, metadata, caller="elasticities").require_probabilities()
    check_option("aggregate", aggregate, [True, False])
    measure: _Measure = "share_elasticity" if aggregate else "case_elasticity"
    return _tabulate(sample, feature, measure, at, by, confidence)


def _tabulate(
    sample: ModelOnData,
    feature: Any,
    measure: _Measure,
    at: str,
    by: Any,
    confidence: float,
    levels: Any = None,
) -> pd.DataFrame:
    check_option("at", at, ["average", "means"])
    labels = labels_offered(sample)
    if at == "means" and labels is None:
        raise ValueError(f"at='means' {NO_LABELS}")
    targets = [feature] if isinstance(feature, tuple) else as_list(feature)
    sample = with_blanks_as_zero(sample, targets)
    by_target = [moves_of(sample, target, labels, levels) for target in targets]
    moves = [move for own in by_target for move in own]
    if not moves:
        raise ValueError(f"feature={feature!r} names nothing that can change.")
    if measure != "effect" and (discrete := [m for m in moves if isinstance(m.change, tuple)]):
        raise ValueError(
            f"{discrete[0].name!r} is a level, not a quantity, so it has no elasticity. "
            "marginal_effects gives the change from level to level."
        )
    delta, groups, outcomes = Delta(sample.results), subgroups(sample, by), labels or _ROLES
    averaged = quantities_in(sample, labels) if at == "means" else []

    # One at a time, since the gradients of all moves could fill the memory.
    def quantities() -> Iterator[Quantity]:
        for part, rows in groups.values():
            part = at_means(part, [place.among(rows) for place in averaged])
            effects = _Effects(part, delta, labels, measure, averaged=at == "means")
            for own in by_target:
                yield from effects.of([move.among(rows) for move in own])

    keys = [(*g, m.name, m.alternative, to) for g, m, to in product(groups, moves, outcomes)]
    names = [*subgroup_names(sample, by), "feature", "changed_alternative", "alternative"]
    notes = []
    for target, own in zip(targets, by_target, strict=True):
        notes += ["".join(inapplicable_notes(sample, [target]))] * (len(own) * len(outcomes))
    table = delta.table(quantities(), tidy_index(keys, names), confidence)
    return with_notes(table, notes * len(groups))


@dataclass(frozen=True)
class _Effects:
    """One measure of effect, for one group of cases."""

    sample: ModelOnData
    delta: Delta
    labels: list[Any] | None
    measure: _Measure
    #: Whether the cases are averaged into one before any probability is taken.
    averaged: bool

    def of(self, moves: list[Move]) -> Iterator[Quantity]:
        """Yield the effect of each of one feature's moves on each outcome."""
        sample, delta, labels = self.sample, self.delta, self.labels
        is_plain = self.measure != "case_elasticity" and not self.averaged
        if labels and is_plain and can_move_together(sample, delta, moves):
            per_percent = self.measure != "effect"
            return effects_together(sample, delta, moves, labels, per_percent=per_percent)
        return map(self._of_move, moves)

    def _of_move(self, move: Move) -> Quantity:
        changes, counts = zip(*(self._change(place, move) for place in move.places), strict=True)
        change, offered = reduce(add, changes), reduce(add, counts)
        if self.measure == "case_elasticity":
            return change / offered
        if self.labels is not None:
            change /= self._total_weight
            return change if self.measure == "effect" else change / self._shares
        # Without labels, each alternative has moved in turn.
        if self.measure == "effect":
            return change / offered[0]
        if sum(place.rows.sum() for place in move.places) == self.sample.rows.in_use.sum():
            # All have moved, and each case has one choice to share among them.
            return change / np.array([self._total_weight, offered[0] - self._total_weight])
        return change / reduce(add, map(self._own_and_others, move.places))

    @cached_property
    def _total_weight(self) -> float:
        rows = self.sample.rows
        return 1.0 if self.averaged else rows.per_case(rows.weight[rows.in_use], rows.in_use).sum()

    @cached_property
    def _shares(self) -> Quantity:
        return Shares.of(self._market(self.sample), self.delta).of_labels(self.labels or [])

    def _own_and_others(self, place: Place) -> Quantity:
        """Sum the probabilities as they are, over the cases that have a row in the place."""
        affected = self.sample.rows.per_case(np.ones(np.count_nonzero(place.rows)), place.rows)
        return self._sums(self.sample, place, affected)[0]

    def _change(self, place: Place, move: Move) -> tuple[Quantity, FloatArray]:
        """Sum the effect of changing one place, and the weight of the cases that it affects."""
        if (kept := self._few_affected(place)) is not None:
            return replace(self, sample=self.sample.take(kept))._change(place.among(kept), move)
        sample, rows = self.sample, place.rows
        low, high, factor = move.ends(sample, place, per_percent=self.measure != "effect")
        factor = np.append(factor, 0.0) if self.averaged else sample.rows.per_case(factor, rows)
        (before, offered), (after, _) = (
            self._sums(sample.with_values((place, end)), place, factor) for end in (low, high)
        )
        return after - before, offered

    def _few_affected(self, place: Place) -> IntArray | None:
        """Find the rows of the cases that have the place, if it pays to set the others aside."""
        # A step could treat some rows differently in the absence of others.
        if self.averaged or self.sample.steps:
            return None
        case = self.sample.rows.case
        if np.count_nonzero(place.rows) > self.sample.rows.n_cases / 4:
            return None
        kept = np.flatnonzero(np.isin(case, case[place.rows], kind="table"))
        return kept if 0 < len(kept) < len(case) / 4 else None

    def _sums(
        self, moved: ModelOnData, place: Place, factor: FloatArray
    ) -> tuple[Quantity, FloatArray]:
        """Sum by outcome the probabilities in changed data, times each case's factor."""
        market, delta = self._market(moved), self.delta
        outcomes, log = market.labels or _ROLES, self.measure == "case_elasticity"
        changed = 0 if self.labels is None else positions_in(outcomes, [place.alternative])[0]

        def weigh(sets: ChoiceSets) -> tuple[Outcomes, FloatArray, FloatArray]:
            outcome = 1 - sets.take(place.rows) if self.labels is None else market.outcomes(sets)
            affected = sets.weights
            if place.alternative != "" or self.labels is None:
                is_changed = (outcome == changed).reshape(sets.n_slots, -1)
                affected = affected * (is_changed & sets.is_available).any(axis=0)
            return Outcomes(outcome, len(outcomes)), sets.weights * factor[sets.cases], affected

        sums, offered = probability_sums(market, delta, weigh, log=log)
        positions = positions_in(outcomes, self.labels or _ROLES)
        sums = sums.take(positions).resting_on(separated_in(delta, self.sample, moved))
        return sums, np.append(offered, 0.0)[positions]

    def _market(self, sample: ModelOnData) -> Market:
        data = sample.read(relative=not self.averaged)
        return Market.of(data, origin_of(data)).averaged() if self.averaged else Market.of(data)
