"""Which coefficients a model has, and the columns behind them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from sklearn_choice._data.sparse import FEW_COLUMNS
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Name, Term
from sklearn_choice._words import feature_name

CONSTANT = "const"
MAX_TERMS = 5000
#: The kinds of terms, in the order of the parts of a formula.
KINDS = ("generic", "case_specific", "alternative_specific")


@saved("coding")
@dataclass(frozen=True)
class Coding:
    """How a feature becomes numeric columns."""

    feature: Name
    #: Each level but the first gets a dummy column; None for a numeric feature.
    levels: list[Any] | None = None
    #: Subtracted from the numbers, and made up for in the constants.
    centre: float = 0.0
    #: For a wide attribute, a centre per alternative instead.
    centres: FloatArray | None = None
    #: Whether the feature cannot move any choice, so that its columns are left at zero.
    void: bool = False
    #: For a run of sparse features, all of them; `feature` is the first.
    columns: list[Name] | None = None
    #: For a feature that is derived from others, which of its columns this is.
    derived: str | None = None

    @property
    def features(self) -> list[Name]:
        return self.columns or [self.feature]

    @cached_property
    def width(self) -> int:
        return len(self.features) if self.levels is None else max(len(self.levels) - 1, 0)

    @property
    def is_sparse(self) -> bool:
        return self.columns is not None or self.width > FEW_COLUMNS

    @property
    def names(self) -> list[str]:
        if self.derived is not None:
            return [self.derived]
        if self.levels is None:
            # An array's many columns are named without a call for each.
            return [
                f"x{name}" if type(name) is int else feature_name(name) for name in self.features
            ]
        name = feature_name(self.feature)
        return [f"{name}={level}" for level in self.levels[1:]]


@saved("terms")
@dataclass(frozen=True)
class Terms:
    """The terms of a model: constants first, then the features in order.

    The engine's *parameters* are the coefficients of the centred columns. They differ
    from the user's *coefficients* in the constants alone.
    """

    names: list[Term]
    #: The feature behind each term; None for a constant.
    features: list[Name]
    alternatives: list[Any] | None
    base: Any
    n_constants: int
    generic: list[Coding]
    per_case: list[Coding]
    per_alternative: list[Coding]
    #: The term of each generic column.
    generic_terms: IntArray
    #: The term of each alternative for the constant, if there is one, and for each
    #: column of `per_case` and `per_alternative`; -1 for none.
    specific_terms: IntArray

    def __len__(self) -> int:
        return len(self.names)

    @property
    def codings(self) -> list[Coding]:
        return [*self.generic, *self.per_case, *self.per_alternative]

    @property
    def n_ones(self) -> int:
        """How many of the columns in `specific_terms` are the constants': 0 or 1."""
        return min(self.n_constants, 1)

    @property
    def is_slope(self) -> BoolArray:
        return np.arange(len(self)) >= self.n_constants

    @cached_property
    def shift(self) -> FloatArray:
        """``(n_constants, n_terms)``: what each slope adds to a constant through centring."""
        codings = self.codings
        if not (self.n_constants and any(c.centre or c.centres is not None for c in codings)):
            return np.zeros((0, len(self)))
        n_alternatives = len(self.specific_terms)
        terms = [*self.generic_terms, *self.specific_terms.T[1:]]
        firsts = accumulate((coding.width for coding in codings), initial=0)
        shift, each = np.zeros((n_alternatives, len(self) + 1)), np.arange(n_alternatives)
        for first, coding in zip(firsts, codings, strict=False):
            if coding.centre or coding.centres is not None:
                shift[each, terms[first]] = coding.centre or coding.centres
        has_constant = self.specific_terms[:, 0] >= 0
        return (shift[has_constant] - shift[~has_constant])[:, :-1]

    def uncentred(self, features: Collection[Name]) -> "Terms":
        """Return the same terms, with the raw values of some features."""

        def raw(codings: list[Coding]) -> list[Coding]:
            return [
                replace(coding, centre=0.0, centres=None) if coding.feature in features else coding
                for coding in codings
            ]

        return replace(
            self,
            generic=raw(self.generic),
            per_case=raw(self.per_case),
            per_alternative=raw(self.per_alternative),
        )
