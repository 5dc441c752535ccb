"""Predicted probabilities beside the actual choices: what every measure and plot reads."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.null import Null, constants_only, equal_shares
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._typing import BoolArray, FloatArray
from sklearn_choice._words import NEEDS_LABELS

# Equal rows must tie, yet matrix products round them differently by position.
TIE = 1e-12
# More labels than this need so many training cases each for the null to have constants.
_MANY_LABELS, _CASES_PER_LABEL = 50, 10
#: A default null that depends on a number of training cases that nobody knows.
UNDECIDED = "undecided"


class Predicted(NamedTuple):
    """Choice sets with ``(n_slots, n_cases)`` log-probabilities, -inf where unavailable."""

    sets: ChoiceSets
    log_proba: FloatArray


@dataclass(frozen=True)
class Predictions:
    """The scored cases: those that are valid, have weight, and offer a choice."""

    #: Every choice, also the later ones of a ranking.
    stages: Batches[Predicted]
    #: The labels that ``sets.alternative`` numbers, in sorted or category order.
    alternatives: list[Any] | None
    #: ``(n_rows,)`` for long data and ``(n_rows, n_alternatives)`` for wide data.
    shape: tuple[int, ...]
    #: Whether weights count repeated cases.
    frequency: bool = False
    #: "constants" or "equal"; by default the first where alternatives have few enough labels.
    null_kind: str | None = None
    #: Gives the mean log-likelihood where cases are not independent, as in a panel.
    joint_log_likelihood: Callable[[], float] | None = None
    #: If the likelihood is simulated: how much an exact fit's differs here from that at fit.
    exact_gap: Callable[[], float] | None = None
    #: What the model knows of itself: `n_slopes`, `n_fit` and `base_alternative`.
    model_facts: dict[str, Any] = field(default_factory=dict)
    #: Other predictions for the same cases, whose null need not be fitted again.
    null_from: "Predictions | None" = None
    #: The sets of `stages` in fewer pieces, to which the null is quicker to fit.
    uncut: Batches[ChoiceSets] | None = None

    def __post_init__(self) -> None:
        if self.null_kind not in (None, "constants", "equal", UNDECIDED):
            raise ValueError(f"null must be 'constants' or 'equal'; got {self.null_kind!r}.")
        if self.null_kind == "constants" and self.alternatives is None:
            raise ValueError(f"null='constants' {NEEDS_LABELS}")

    @cached_property
    def batches(self) -> Batches[Predicted]:
        """The first choices, which all but the measures of likelihood look at."""
        return self.stages.map(_first_choices)

    @cached_property
    def sets(self) -> Batches[ChoiceSets]:
        return self.batches.map(lambda batch: batch.sets)

    @cached_property
    def total_weight(self) -> float:
        return self.sets.sum(lambda sets: sets.total_weight)

    @cached_property
    def n_cases(self) -> float:
        return (
            self.total_weight if self.frequency else self.sets.sum(lambda sets: sets.n_independent)
        )

    @property
    def is_binary(self) -> bool:
        """Whether there are just two alternatives, and they have labels."""
        return self.alternatives is not None and len(self.alternatives) == 2

    @cached_property
    def log_likelihood(self) -> float:
        """The weighted mean per case."""
        if self.joint_log_likelihood is not None:
            return self.joint_log_likelihood()
        return self.mean(ChoiceSets.at_chosen, every_stage=True)

    @cached_property
    def null(self) -> Null:
        if self.null_from is not None:
            return self.null_from.null
        return self._null_of(self.uncut or self.stages.map(lambda batch: batch.sets))

    @cached_property
    def of_null(self) -> "Predictions":
        """The predictions of a null model that is fitted to the same first choices."""
        if self.null_from is not None:
            return self.null_from.of_null
        in_stages = self.stages.sum(lambda batch: batch.sets.stage is not None)
        null = self._null_of(self.sets) if in_stages else self.null
        first = self.sets.map(lambda sets: Predicted(sets, null.log_proba(sets)))
        return Predictions(first, self.alternatives, self.shape, self.frequency, self.null_kind)

    def mean(
        self, per_case: Callable[[ChoiceSets, FloatArray], FloatArray], *, every_stage: bool = False
    ) -> float:
        """Average ``per_case(sets, log_proba)`` over the cases, with their weights."""
        batches = self.stages if every_stage else self.batches
        total = batches.sum(lambda batch: batch.sets.weighted(per_case(*batch)).sum())
        return float(total / self.total_weight)

    def _null_of(self, sets: Batches[ChoiceSets]) -> Null:
        kind = self.null_kind or null_for_many_labels(len(self.alternatives or ()), self.n_cases)
        if kind == UNDECIDED:
            raise ValueError(
                f"With over {_MANY_LABELS} labels the default null depends on the number of "
                "training cases, which this classifier does not keep. So that all models get the "
                "same one, pass null='equal' or null='constants', as in "
                "make_choice_scorer(metric, null='equal', ...)."
            )
        if self.alternatives is None or kind == "equal":
            return equal_shares(sets)
        return constants_only(sets, len(self.alternatives))


def _first_choices(batch: Predicted) -> Predicted:
    sets, log_proba = batch
    if sets.stage is None:
        return batch
    first = replace(sets.select(sets.starts), stage=None, sign=None)
    return Predicted(first, log_proba.take(sets.starts, axis=1))


def null_for_many_labels(n_labels: int, n_training_cases: float) -> str | None:
    """Choose equal shares where constants would fit noise; None if the labels are few anyway."""
    if n_labels <= _MANY_LABELS:
        return None
    return "equal" if n_training_cases < _CASES_PER_LABEL * n_labels else "constants"


def floor_zeros(sets: ChoiceSets, log_proba: FloatArray) -> FloatArray:
    """Let an available alternative's probability of exactly 0 count as tiny instead.

    Tiny is machine epsilon, as in scikit-learn's `log_loss`, or else the smallest other
    probability, so that a zero never scores better than that.
    """
    zero = np.isneginf(log_proba)
    floor = log_proba.min(initial=np.log(np.finfo(float).eps), where=~zero)
    return np.where(zero & sets.is_available, floor, log_proba)


def most_probable(log_proba: FloatArray) -> BoolArray:
    """Mark the slots that share each case's highest probability."""
    return log_proba >= log_proba.max(axis=0) - TIE


def credit_for_correct(sets: ChoiceSets, log_proba: FloatArray) -> FloatArray:
    """Give each case 1 if its choice was the most probable; ties share the credit."""
    top = most_probable(log_proba)
    return sets.at_chosen(top) / top.sum(axis=0)
