"""The one step that makes columns of utility out of the columns that were read."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from numpy.typing import NDArray

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._typing import Name

if TYPE_CHECKING:
    from sklearn_choice._design.terms import Coding

#: Gives, for some choice sets, each derived coding's values per cell or per case.
Deriver: TypeAlias = Callable[[list["Coding"], ChoiceSets], list[NDArray[Any]]]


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
    """The values of features, whether they are read as they are or derived."""

    def __init__(self, data: ChoiceData, derivation: Derivation | None) -> None:
        self.data, self._derive = data, derivation.on(data) if derivation else None
        self.inputs = derivation.inputs if derivation else {}

    def of(self, codings: list["Coding"], sets: ChoiceSets, *, per_case: bool) -> list[Any]:
        """Return ``(n_cases,)`` values, or values that broadcast to ``(n_slots, n_cases)``."""
        read = self.data.per_case if per_case else self.data.per_cell
        plain = read([coding.feature for coding in codings if coding.derived is None], sets)
        if self._derive is None:
            return plain
        derived = self._derive([coding for coding in codings if coding.derived is not None], sets)
        found = iter(plain), iter(derived)
        return [next(found[coding.derived is not None]) for coding in codings]
