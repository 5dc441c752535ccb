"""Fitted trees as a step of the design: they derive one column, the utility."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._design.derived import Derivation, Deriver, FeatureValues, Reference
from sklearn_choice._design.terms import Coding
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray, Name

UTILITY = "boosted trees"


def lightgbm() -> ModuleType:
    """Import the optional LightGBM."""
    try:
        return import_module("lightgbm")
    except ImportError as error:
        raise ImportError(
            "BoostedChoiceClassifier needs LightGBM: pip install 'sklearn-choice[boost]'."
        ) from error


@saved("trees")
@dataclass(frozen=True)
class Trees:
    """What the trees split on, and the trees in LightGBM's text form."""

    #: The features, with the sparse ones last.
    codings: list[Coding]
    formula: Derivation | None
    inputs: dict[Name, list[Name]]
    of_case: list[Name]
    #: The labels that the first column numbers; None if the trees do not see them.
    alternatives: list[Any] | None
    text: str = ""
    #: The codings that describe the case, and also get a column for each label. No single split
    #: on a shared column of theirs would gain anything, so the trees would never start on them.
    by_label: list[Coding] = field(default_factory=list)
    #: What multiplies the trees' sum at each level of ``scale=``, in the design's order.
    scales: dict[Any, float] = field(default_factory=dict)

    @cached_property
    def booster(self) -> Any:
        return lightgbm().Booster(model_str=self.text)

    @property
    def columns(self) -> list[tuple[Name, bool]]:
        """The feature in each column of `matrix`, None for the labels; and if it is categorical."""
        labels = [Coding(None, self.alternatives)] if self.alternatives else []
        repeated = [coding for coding in self.by_label for _ in self.alternatives or ()]
        codings = [*labels, *repeated, *self.codings]
        return [(name, coding.levels is not None) for coding in codings for name in coding.features]

    def references(self) -> list[Reference]:
        return []

    def on(self, data: ChoiceData) -> Deriver:
        values = FeatureValues(data, self.codings, self.formula)
        if self.alternatives:
            if data.labels is None:
                raise ValueError("The trees use the alternatives' labels: pass them as at fit.")
            data.require_seen(data.labels, self.alternatives, "alternative", "the alternatives")

        def derive(wanted: list[Coding], sets: ChoiceSets) -> list[FloatArray]:
            utility = np.zeros(sets.shape)
            if wanted:
                matrix = self.matrix(values, sets)
                utility[sets.is_available] = self.booster.predict(matrix, num_threads=1)
            return [utility * self.scale_of(sets)] * len(wanted)

        return derive

    def scale_of(self, sets: ChoiceSets) -> FloatArray | float:
        """Return each case's scale. The sets number the levels as the model does."""
        return np.array([*self.scales.values()])[sets.scale] if self.scales else 1.0

    def matrix(self, values: FeatureValues, sets: ChoiceSets) -> Any:
        """Return a row per available cell. The sets number the alternatives as the model does."""
        data, dense = values.data, [coding for coding in self.codings if coding.columns is None]

        def cells(codings: list[Coding]) -> Iterator[Any]:
            # LightGBM takes -1, for no level or an unknown one, as a missing category.
            for found in values.of(codings, sets, per_case=False):
                yield np.broadcast_to(found, sets.shape)[sets.is_available]

        columns = []
        if self.alternatives:
            labels = sets.alternative_of_cell[sets.is_available]
            own = [labels == code for code in range(len(self.alternatives))]
            columns = [labels, *(np.where(o, x, np.nan) for x in cells(self.by_label) for o in own)]
        matrix = np.array([*columns, *cells(dense)], dtype=float).reshape(-1, sets.n_cells).T
        if names := [name for coding in self.codings for name in coding.columns or ()]:
            rest = data.columns.take_sparse(names)[data.rows_of_cells(sets)[sets.is_available]]
            return sparse.csr_matrix(sparse.hstack([matrix, rest]))
        return matrix
