"""One factor of a formula, such as ``log(income)``, as a tree of what a formula may hold.

Python only parses the text. Nothing is ever executed: `values.evaluate` walks this tree.
"""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np

from sklearn_choice._design.formula import transforms

#: The functions of numbers, each with its number of arguments.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    "I": (np.asarray, 1),
    "abs": (np.abs, 1),
    "ceil": (np.ceil, 1),
    "clip": (np.clip, 3),
    "cos": (np.cos, 1),
    "exp": (np.exp, 1),
    "floor": (np.floor, 1),
    "log": (np.log, 1),
    "log10": (np.log10, 1),
    "log1p": (np.log1p, 1),
    "log2": (np.log2, 1),
    "maximum": (np.maximum, 2),
    "minimum": (np.minimum, 2),
    "sign": (np.sign, 1),
    "sin": (np.sin, 1),
    "sqrt": (np.sqrt, 1),
    "where": (np.where, 3),
}
#: The functions that learn from the training data, each with its options.
LEARNERS: dict[str, tuple[Callable[..., transforms.Transform], list[str]]] = {
    "center": (transforms.center, []),
    "scale": (transforms.scale, []),
    "poly": (transforms.poly, ["degree", "raw"]),
    "bs": (transforms.bs, ["df", "knots", "degree", "lower_bound", "upper_bound"]),
    "cr": (transforms.cr, ["df", "knots", "lower_bound", "upper_bound"]),
}
#: The operators, by the name of their class in `ast`.
OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mult": np.multiply,
    "Div": np.divide,
    "FloorDiv": np.floor_divide,
    "Mod": np.mod,
    "Pow": lambda base, power: base**power,
    "USub": np.negative,
    "UAdd": np.positive,
    "Eq": np.equal,
    "NotEq": np.not_equal,
    "Lt": np.less,
    "LtE": np.less_equal,
    "Gt": np.greater,
    "GtE": np.greater_equal,
    "In": np.isin,
    "NotIn": lambda values, listed: ~np.isin(values, listed),
    "And": np.logical_and,
    "BitAnd": np.logical_and,
    "Or": np.logical_or,
    "BitOr": np.logical_or,
    "Not": np.logical_not,
    "Invert": np.logical_not,
}
CONTRASTS = ["treatment", "sum", "helmert", "diff", "poly", "SAS"]
SEVERAL_COLUMNS = ["C", "poly", "bs", "cr"]

_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|(`[^`]*`)""")
BACKTICKS = "Put backticks around a column's name that is not one word, as in `travel time`."


@dataclass(frozen=True, eq=False)
class Expression:
    """A column, a constant, or a function or operator with its arguments."""

    #: As the user wrote it; a column's name has no backticks.
    text: str
    #: "column", "constant", "C", or a key of `FUNCTIONS`, `LEARNERS` or `OPERATORS`.
    kind: str
    arguments: tuple["Expression", ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    #: A constant's number, text or list.
    value: Any = None

    def walk(self) -> Iterator["Expression"]:
        """Yield every part, the inner ones first."""
        for argument in self.arguments:
            yield from argument.walk()
        yield self

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(part.text for part in self.walk() if part.kind == "column"))


def read_expression(text: str) -> Expression:
    """Parse Python's syntax, and refuse all that is not on the lists above."""
    expression = _Reader(text).read()
    for part in list(expression.walk())[:-1]:
        if part.kind in SEVERAL_COLUMNS:
            raise mistake(text, f"{part.text} makes several columns, so it cannot be an argument.")
    if not expression.columns:
        raise mistake(text, "it names no column.")
    return expression


def mistake(text: str, explanation: str) -> ValueError:
    """Explain what is wrong with a part of the formula."""
    return ValueError(f"The formula cannot use {text}: {explanation}")


class _Reader:
    """Converts Python's syntax tree."""

    def __init__(self, text: str) -> None:
        self._text = text

    def read(self) -> Expression:
        # A name of the same length stands in for one in backticks, so that positions hold.
        code = _QUOTED.sub(lambda m: "_" * len(m[1].encode()) if m[1] else m[0], self._text)
        return self._convert(ast.parse(code, mode="eval").body)

    def _source(self, node: ast.expr) -> str:
        return self._text.encode()[node.col_offset : node.end_col_offset].decode()

    def _convert(self, node: ast.expr) -> Expression:
        text = self._source(node)
        match node:
            case ast.Name():
                return Expression(text.strip("`"), "column")
            case ast.Constant(value=int() | float() | str()):
                return Expression(text, "constant", value=node.value)
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, node)
            case ast.BinOp(op=ast.BitXor()):
                raise mistake(text, f"a power is written {text.replace('^', '**')}.")
            case ast.UnaryOp():
                return self._operation(text, node.op, [node.operand])
            case ast.BinOp():
                return self._operation(text, node.op, [node.left, node.right])
            case ast.BoolOp():
                return _joined(text, type(node.op).__name__, [*map(self._convert, node.values)])
            case ast.Compare():
                sides = [node.left, *node.comparators]
                pairs = [
                    self._operation(text, op, sides[k : k + 2]) for k, op in enumerate(node.ops)
                ]
                return _joined(text, "And", pairs)
            case ast.Call(func=ast.Attribute(attr=name)) if name in FUNCTIONS:
                raise mistake(text, f"functions have no prefix; write {name}(...).")
        raise mistake(
            text,
            "it may hold only columns, numbers, text in quotes, arithmetic, comparisons and the "
            f"listed functions. {BACKTICKS}",
        )

    def _operation(self, text: str, op: ast.AST, operands: list[ast.expr]) -> Expression:
        kind = type(op).__name__
        if kind not in OPERATORS:
            raise mistake(text, "it has an operator that is neither arithmetic nor a comparison.")
        if kind in ("In", "NotIn"):
            listed = self._literal(operands[1])
            if not isinstance(listed, list):
                raise mistake(text, "`in` takes a list, as in seat in ['a', 'b'].")
            constant = Expression(self._source(operands[1]), "constant", value=listed)
            return Expression(text, kind, (self._convert(operands[0]), constant))
        arguments = tuple(map(self._convert, operands))
        # Python reads a > 1 & b > 2 as a > (1 & b) > 2.
        if kind in ("BitAnd", "BitOr") and any(part.kind == "constant" for part in arguments):
            raise mistake(self._text, "put each comparison in brackets, or join them with and, or.")
        return Expression(text, kind, arguments)

    def _call(self, name: str, node: ast.Call) -> Expression:
        text = self._source(node)
        if name in FUNCTIONS:
            n_arguments, known = FUNCTIONS[name][1], []
        elif name in LEARNERS or name == "C":
            n_arguments, known = 1, ["contrasts", "levels"] if name == "C" else LEARNERS[name][1]
        else:
            names = sorted([*FUNCTIONS, *LEARNERS, "C"], key=str.lower)
            close = get_close_matches(name, names, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise mistake(text, f"its functions are {', '.join(names)}.{hint}")
        given = dict(zip(known, node.args[n_arguments:], strict=False))
        given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
        complete = n_arguments + len(given) == len(node.args) + len(node.keywords)
        if len(node.args) < n_arguments or not complete or not set(given) <= set(known):
            usage = ["x", "y", "z"][:n_arguments] + [f"{option}=..." for option in known]
            raise mistake(text, f"write it as {name}({', '.join(usage)}).")
        options = self._contrasts(given.pop("contrasts")) if "contrasts" in given else {}
        options |= {option: self._literal(value) for option, value in given.items()}
        return Expression(text, name, tuple(map(self._convert, node.args[:n_arguments])), options)

    def _contrasts(self, node: ast.expr) -> dict[str, Any]:
        match node:
            case ast.Attribute(value=ast.Name(id="contr"), attr=name) if name in CONTRASTS:
                return {"contrasts": name}
            case ast.Call(args=[], keywords=[]):
                return self._contrasts(node.func)
            case (
                ast.Call(args=[base], keywords=[])
                | ast.Call(args=[], keywords=[ast.keyword(arg="base", value=base)])
            ) if self._source(node.func) == "contr.treatment":
                return {"base": self._literal(base)}
        listed = ", ".join(f"contr.{name}" for name in CONTRASTS)
        raise mistake(self._source(node), f"the contrasts are {listed}, contr.treatment('level').")

    def _literal(self, node: ast.expr, *, listed: bool = False) -> Any:
        match node:
            case ast.List() | ast.Tuple() if not listed:
                return [self._literal(item, listed=True) for item in node.elts]
            case ast.Constant(value=int() | float() | str()):
                return node.value
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return -number
        raise mistake(
            self._source(node), "write a number, text in quotes, True, False or a list of those."
        )


def _joined(text: str, kind: str, parts: list[Expression]) -> Expression:
    first, *rest = parts
    return Expression(text, kind, (first, _joined(text, kind, rest))) if rest else first
