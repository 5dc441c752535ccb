"""The value of an expression, for some cells or cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from sklearn_choice._data.labels import NO_LEVEL, Labels
from sklearn_choice._design.formula.expression import (
    FUNCTIONS,
    LEARNERS,
    OPERATORS,
    Expression,
    mistake,
)
from sklearn_choice._design.formula.transforms import Transform
from sklearn_choice._typing import BoolArray

MATCHES = ["Eq", "NotEq", "In", "NotIn"]
_SINGULAR = ["log", "log10", "log1p", "log2", "sqrt", "Div", "FloorDiv", "Mod", "Pow"]


@dataclass(frozen=True)
class Value:
    """Numbers or `Labels`, one per cell or per case, or a constant."""

    data: Any
    #: Where the alternative lacks the attributes behind it; None if it is made of no attribute.
    absent: BoolArray | bool | None = None


def evaluate(
    expression: Expression, columns: Mapping[str, Value], learned: Mapping[str, Transform]
) -> Value:
    """Compute an expression. Several columns come along a new first axis.

    An attribute that an alternative lacks is 0, and so is what cannot be computed from that 0,
    such as its logarithm. Other faults give NaN or infinity.
    """
    kind = expression.kind
    if kind == "column":
        return columns[expression.text]
    if kind == "constant":
        return Value(expression.value)
    arguments = [evaluate(argument, columns, learned) for argument in expression.arguments]
    if kind == "C":
        return arguments[0]
    operands = [argument.data for argument in arguments]
    result: Any
    with np.errstate(all="ignore"):
        if kind in MATCHES and any(isinstance(operand, Labels | str) for operand in operands):
            result = _match(expression, *operands)
        elif kind in LEARNERS:
            result = learned[expression.text](as_numbers(expression, operands[0]))
        else:
            function = FUNCTIONS[kind][0] if kind in FUNCTIONS else OPERATORS[kind]
            result = function(*(as_numbers(expression, operand) for operand in operands))
    marks = [argument.absent for argument in arguments if argument.absent is not None]
    if not marks:
        return Value(result)
    some = reduce(np.logical_or, marks)
    if kind in _SINGULAR and np.any(some):
        result = np.where(some & ~np.isfinite(result), 0.0, result)
    return Value(result, some if kind in ("Mult", "Div") else reduce(np.logical_and, marks))


def as_numbers(expression: Expression, operand: Any) -> Any:
    """Return an operand as floats, in which no power overflows in silence."""
    items = operand if isinstance(operand, list) else [operand]
    if any(isinstance(item, Labels | str) for item in items):
        raise mistake(
            expression.text,
            "it mixes numbers with text or categories. Those can be compared, as in "
            "I(seat == 'b'), or multiplied with a colon, as in cost:seat. If the categories are "
            "numbers, convert the column with .astype(float).",
        )
    return np.asarray(operand, dtype=float)


def _match(expression: Expression, left: Any, right: Any) -> BoolArray:
    """Compare levels with constants, or with the levels of another column."""
    left, right = (left, right) if isinstance(left, Labels) else (right, left)
    if not isinstance(left, Labels) or isinstance(right, np.ndarray):
        raise mistake(expression.text, "it compares numbers with text.")
    if isinstance(right, Labels):
        equal = (left.places_in(right.values) == right.codes) & ~left.missing
    else:
        wanted = right if isinstance(right, list) else [right]
        listed = [level != NO_LEVEL and level in wanted for level in left.values]
        equal = np.array([*listed, False])[left.codes]
    return equal if expression.kind in ("Eq", "In") else ~equal
