"""The columns that a fitted formula makes of some data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.blanks import BLANK
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.labels import NO_LEVEL, Labels
from sklearn_choice._data.layout import Layout
from sklearn_choice._data.outside import NONE
from sklearn_choice._data.problems import Problem
from sklearn_choice._design.formula.expression import Expression
from sklearn_choice._design.formula.parse import Product
from sklearn_choice._design.formula.values import Value, as_numbers, evaluate
from sklearn_choice._design.terms import Coding
from sklearn_choice._typing import BoolArray, Name

if TYPE_CHECKING:
    from sklearn_choice._design.formula.expansion import Expansion

_NOT_FINITE = (
    "The usual causes are the logarithm of 0 or of a negative number, and division by 0. Correct "
    "the data or the formula, for example with log(x + 1) or where(x > 0, log(x), 0)."
)


@dataclass(frozen=True)
class Column:
    """A product of one column of each factor."""

    product: Product
    #: For each factor: None if it is one number; else the position of its column or level,
    #: or a weight for each level.
    picks: tuple[Any, ...]

    def of(self, values: Mapping[Expression, Any]) -> NDArray[Any]:
        """Multiply the picked columns, given each factor's numbers or `Labels`."""
        factors = (values[factor] for factor in self.product.factors)
        return reduce(np.multiply, map(_picked, factors, self.picks))


class FormulaColumns:
    """Evaluates a formula on one block of choice sets at a time.

    What describes the whole case is computed once per case, and broadcasts over its slots.
    """

    def __init__(self, expansion: "Expansion", data: ChoiceData) -> None:
        self._expansion, self._data = expansion, data
        attributes = [
            source
            for name, source in expansion.sources.items()
            if name not in expansion.case_level and source != data.spec.alternative
        ]
        self._absent = {
            name: data.cells_of(labels).ravel()
            for name, source in expansion.sources.items()
            if (labels := _without_value(data.layout, source, attributes))
        }

    def __call__(self, codings: list[Coding], sets: ChoiceSets) -> list[NDArray[Any]]:
        columns = [
            self._expansion.columns[coding.feature][str(coding.derived)] for coding in codings
        ]
        factors = dict.fromkeys(factor for column in columns for factor in column.product.factors)
        inputs = self._inputs([name for factor in factors for name in factor.columns], sets)
        values = {factor: self._factor(factor, inputs, sets) for factor in factors}
        return [column.of(values) for column in columns]

    def training_values(self, expression: Expression) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """List an expression's value in each case or available cell, and how often it counts."""
        values, counts = [], []
        for sets in self._data.sets:
            numbers = self._finite(expression, self._inputs(expression.columns, sets), sets)
            kept = sets.is_available if numbers.ndim > 1 else ...
            values.append(numbers[kept])
            counts.append(np.broadcast_to(sets.weights, numbers.shape)[kept])
        repeated = self._data.spec.frequency_weights
        return np.concatenate(values), np.concatenate(counts) if repeated else None

    def _inputs(self, names: list[str], sets: ChoiceSets) -> dict[str, Value]:
        data, inputs = self._data, {}
        for name in dict.fromkeys(names):
            source, of_case = self._expansion.sources[name], name in self._expansion.case_level
            (values,) = (data.per_case if of_case else data.per_cell)([source], sets)
            levels = data.columns.levels.get(source)
            absent = name in self._absent and sets.take(self._absent[name])
            inputs[name] = Value(
                values if levels is None else Labels(values, levels), None if of_case else absent
            )
        return inputs

    def _factor(self, factor: Expression, inputs: dict[str, Value], sets: ChoiceSets) -> Any:
        """Return a factor's numbers, or its `Labels` as the model numbers them."""
        known = self._expansion.levels.get(factor.text)
        if known is None:
            return self._finite(factor, inputs, sets)
        labels = evaluate(factor, inputs, self._expansion.learned).data
        if not isinstance(labels, Labels):
            numbers = self._finite(factor, inputs, sets)
            codes, found = pd.factorize(numbers.ravel())
            labels = Labels(codes.reshape(numbers.shape), as_levels(found))
        places = labels.places_in(known)
        offered = sets.is_available if places.ndim > 1 else True
        unseen = (places < 0) & offered & (sets.sizes > 1)
        found = {labels.values[code] for code in np.unique(labels.codes[unseen])} - {NO_LEVEL}
        self._data.require_seen(found, known, "level", repr(factor.text))
        return Labels(places, known)

    def _finite(self, part: Expression, inputs: dict[str, Value], sets: ChoiceSets) -> Any:
        numbers = self._numbers(part, inputs)
        if (finite := np.isfinite(numbers)).all():
            return numbers
        if self._faulty(part, finite, sets).any():
            self._refuse(part)
        return np.where(finite, numbers, 0.0)

    def _numbers(self, part: Expression, inputs: dict[str, Value]) -> NDArray[Any]:
        return as_numbers(part, evaluate(part, inputs, self._expansion.learned).data)

    def _faulty(self, part: Expression, finite: BoolArray, sets: ChoiceSets) -> Any:
        """Mark the cases in which an available cell has no finite value."""
        of_case = self._expansion.case_level.issuperset(part.columns)
        faults = ~finite if of_case else ~finite & sets.is_available
        return faults.reshape(-1, sets.n_cases).any(axis=0)

    def _refuse(self, part: Expression) -> NoReturn:
        numbers = []
        for sets in self._data.sets:
            finite = np.isfinite(self._numbers(part, self._inputs(part.columns, sets)))
            numbers.append(sets.case_numbers[self._faulty(part, finite, sets)])
        reason = f"no finite value of the formula's {part.text}"
        cases = np.sort(np.concatenate(numbers))
        raise Problem(reason, cases, advice=_NOT_FINITE).error(self._data.ids)


def as_levels(numbers: NDArray[Any]) -> list[Any]:
    """Spell whole numbers without a point, as the names of their terms should be."""
    return [int(number) if number.is_integer() else number for number in numbers.tolist()]


def _without_value(layout: Layout, feature: Name, attributes: list[Name]) -> list[Any]:
    """List the alternatives whose 0 only fills a gap; the logarithm of a real 0 is a mistake."""
    columns, reasons = layout.columns_of(feature), layout.inapplicable.get(feature, {})
    lacking = [set(layout.inapplicable.get(name, ())) for name in attributes]
    outside = {NONE, *(set.intersection(*lacking) if len(lacking) > 1 else ())}
    return [
        label
        for label, reason in reasons.items()
        if reason == BLANK or label in outside or not ("" in columns or label in columns)
    ]


def _picked(values: Any, pick: Any) -> NDArray[Any]:
    if not isinstance(values, Labels):
        return values if pick is None else values[pick]
    # The code -1, for no level, counts as 0 in every column.
    return values.codes == pick if isinstance(pick, int) else np.append(pick, 0.0)[values.codes]
