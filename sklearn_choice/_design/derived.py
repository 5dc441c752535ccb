"""The one step that makes columns of utility out of the columns that were read."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.labels import positions_in
from sklearn_choice._design.terms import Coding
from sklearn_choice._typing import IntArray, Name

#: Gives, for some choice sets, each derived coding's values per cell or per case.
Deriver: TypeAlias = Callable[[list[Coding], ChoiceSets], list[NDArray[Any]]]


class Reference(NamedTuple):
    """A level without a term. Its effect is 0, or else minus the sum of the other levels'."""

    column: str
    level: Any
    is_zero: bool = True


class Derivation(Protocol):
    """A fitted formula, or boosted trees."""

    @property
    def inputs(self) -> dict[Name, list[Name]]:
        """For each derived feature, the features of the layout that it is made of."""

    @property
    def of_case(self) -> list[Name]:
        """The inputs that are read once per case."""

    def references(self) -> list[Reference]:
        """Name the levels that have no term."""

    def on(self, data: ChoiceData) -> Deriver:
        """Prepare to derive the columns of some data."""


class FeatureValues:
    """The values of some codings in some data, whose unseen levels it refuses."""

    def __init__(
        self, data: ChoiceData, codings: list[Coding], derivation: Derivation | None
    ) -> None:
        self.data, self._derive = data, derivation.on(data) if derivation else None
        self.inputs = derivation.inputs if derivation else {}
        #: For each text feature, the model's number for each of the data's codes.
        self._places = {
            c.feature: self._level_places(c.feature, c.levels)
            for c in codings
            if c.levels is not None
        }

    def of(self, codings: list[Coding], sets: ChoiceSets, *, per_case: bool) -> list[Any]:
        """Return ``(n_cases,)`` values, or values that broadcast to ``(n_slots, n_cases)``.

        A level is given by its place in the coding's, or -1, and sparse features by their row.
        """
        data = self.data
        plain = [c.feature for c in codings if c.derived is None and c.columns is None]
        read = iter((data.per_case if per_case else data.per_cell)(plain, sets))
        wanted = [coding for coding in codings if coding.derived is not None]
        derived = iter(self._derive(wanted, sets) if self._derive else ())

        def values(coding: Coding) -> Any:
            if coding.derived is not None:
                return next(derived)
            if coding.levels is not None:
                return self._places[coding.feature][next(read)]
            if coding.columns is not None:
                return data.rows_of_cells(sets)[0 if per_case else ...]
            return next(read)

        return list(map(values, codings))

    def matrix(self, coding: Coding) -> Any:
        """Return the sparse matrix in which `of` finds the row of levels or sparse features."""
        if coding.levels is None:
            return self.data.columns.take_sparse(coding.features)
        # The first level has no dummy, and neither has the last row, which -1 picks.
        return sparse.eye_array(len(coding.levels) + 1, coding.width, k=-1, format="csr")

    def _level_places(self, feature: Name, levels: list[Any]) -> IntArray:
        data = self.data
        data.require_seen(data.levels_of(feature).present, levels, "level", repr(feature))
        return np.append(positions_in(levels, data.columns.levels[feature]), -1)
