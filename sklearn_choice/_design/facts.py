"""What the training data says about its columns. Facts of several partitions add up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_choice._data.labels import NO_LEVEL, in_order, present_in_order
from sklearn_choice._data.observations import Observations
from sklearn_choice._typing import FloatArray, Name
from sklearn_choice._words import first_few


@dataclass(frozen=True)
class Levels:
    """The labels that occur, and those that a categorical dtype declares."""

    present: frozenset[Any]
    declared: tuple[Any, ...] = ()

    def __add__(self, other: "Levels") -> "Levels":
        return Levels(
            self.present | other.present, tuple(dict.fromkeys(self.declared + other.declared))
        )

    def from_first_present(self) -> list[Any]:
        """List the labels in order, but begin with one that occurs: it is the reference."""
        first = present_in_order(list(self.present), list(self.declared))[:1]
        return list(dict.fromkeys([*first, *self.ordered()]))

    def ordered(self) -> list[Any]:
        """List the labels in category order, or else sorted."""
        return [*self.declared, *in_order(self.present.difference(self.declared))]


@dataclass(frozen=True)
class Facts:
    """All that the choice of terms depends on."""

    alternatives: Levels | None
    levels: dict[Name, Levels]
    #: The columns of X that hold levels.
    text: frozenset[Name]
    #: The features that vary within some case.
    varying: frozenset[Name]
    #: A typical value of each numeric feature that can get terms per alternative; for a
    #: wide attribute with a column far from zero, one per alternative.
    centres: dict[Name, float | FloatArray]
    #: For a wide attribute, the alternatives that have it.
    offered_by: dict[Name, list[Any] | None]

    @classmethod
    def of(cls, observations: Observations) -> "Facts":
        features, labels = list(observations.sources), observations.labels
        levels = {
            feature: found for feature in features if (found := _levels(observations, feature))
        }
        varying = frozenset(filter(observations.varies, features))
        numeric = [name for name in features if name not in levels]
        centres = _centres(observations, [name for name in numeric if name not in varying])
        if observations.spec.layout == "wide":
            centres |= _far_centres(observations, [name for name in numeric if name in varying])
        else:
            listed = observations.spec.listed_alternative_specific
            centres |= _centres(observations, [name for name in numeric if name in listed])
        return cls(
            alternatives=None
            if labels is None
            else Levels(frozenset(labels), tuple(observations.declared or ())),
            levels=levels,
            text=frozenset(observations.columns.labels),
            varying=varying,
            centres=centres,
            offered_by={feature: observations.alternatives_with(feature) for feature in features},
        )

    def __add__(self, other: "Facts") -> "Facts":
        if differing := self.text ^ other.text:
            raise ValueError(
                f"{first_few(differing)} holds text in some partitions and numbers in others."
            )
        return Facts(
            alternatives=self.alternatives
            and other.alternatives
            and self.alternatives + other.alternatives,
            levels={
                feature: levels + other.levels[feature] for feature, levels in self.levels.items()
            },
            text=self.text,
            varying=self.varying | other.varying,
            centres=other.centres | self.centres,
            offered_by=self.offered_by,
        )


def _levels(observations: Observations, feature: Name) -> Levels | None:
    columns, found = observations.sources[feature], observations.columns.labels
    text = [column for column in columns if column in found]
    if not text:
        return None
    if len(text) < len(columns):
        raise ValueError(
            f"The attribute {feature!r} has text in {first_few(text)} but not in its other "
            "columns. Give them all one type."
        )
    parts = [found[column].among(observations.rows_in_use(column)) for column in text]
    levels = sum(
        (Levels(frozenset(part.values), tuple(part.declared or ())) for part in parts),
        Levels(frozenset()),
    )
    declared = tuple(level for level in levels.declared if level != NO_LEVEL)
    return Levels(levels.present - {NO_LEVEL}, declared)


def _centres(observations: Observations, features: list[Name]) -> dict[Name, Any]:
    """Take medians of the first cases: any typical value keeps a large shift harmless."""
    if not features or not observations.sets:
        return {}
    sets = observations.sets[-1]
    head = sets.part(0, min(sets.n_cases, 33))
    values = np.array(observations.varying(features, head), dtype=float)[:, head.is_available]
    return dict(zip(features, np.sort(values)[:, values.shape[1] // 2].tolist(), strict=True))


def _far_centres(observations: Observations, attributes: list[Name]) -> dict[Name, Any]:
    """Find the columns of wide attributes whose values lie far from zero for their spread."""
    if not attributes or not observations.sets:
        return {}
    (sets,) = observations.sets
    head, centres = sets.part(0, min(sets.n_cases, 200)), {}
    for attribute, values in zip(attributes, observations.varying(attributes, head), strict=True):
        high = values.max(axis=1, where=head.is_available, initial=-np.inf)
        low = values.min(axis=1, where=head.is_available, initial=np.inf)
        far = (low < high) & (np.abs(low) > 100 * (high - low))
        if far.any():
            centres[attribute] = np.where(far, low, 0.0)
    return centres
