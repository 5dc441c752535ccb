"""A formula's text as its terms. formulaic expands the operators; the bars are mlogit's."""

import keyword
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Factor, Token

from sklearn_choice._design.formula.expression import (
    BACKTICKS,
    Expression,
    mistake,
    read_expression,
)
from sklearn_choice._design.terms import KINDS

_MOST_PRODUCTS = 100_000
# formulaic cannot read C(`class`), so it is given such a name with a mark that makes it no keyword.
_KEYWORD, _MARK = re.compile(f"`({'|'.join(keyword.kwlist)})`"), "\0"


@dataclass(frozen=True)
class Product:
    """What stands between two plus signs, once ``*`` is written out: factors to multiply."""

    factors: tuple[Expression, ...]
    #: One of `KINDS`; None in a formula without bars.
    part: str | None

    @property
    def name(self) -> str:
        return ":".join(factor.text for factor in self.factors)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for factor in self.factors for name in factor.columns))


@dataclass(frozen=True)
class Formula:
    """A formula that has been checked."""

    products: list[Product]
    #: False if ``0`` or ``- 1`` removes the constants.
    constants: bool

    @property
    def factors(self) -> list[Expression]:
        return list(dict.fromkeys(factor for term in self.products for factor in term.factors))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.products for name in term.columns))


def parse(text: Any) -> Formula:
    """Check a formula, and list its terms in the order in which they are written."""
    if not isinstance(text, str) or not text.strip():
        raise ValueError(
            f"formula must be text, such as 'cost + log(time) | income'; got {text!r}."
        )
    return _parse(text.replace("\n", " ").replace("\r", " "))


@lru_cache(maxsize=256)
def _parse(text: str) -> Formula:
    marked = _KEYWORD.sub(rf"`\1{_MARK}`", text)
    try:
        _check_operators(DefaultFormulaParser().get_ast(marked))
        found = DefaultFormulaParser().get_terms(marked).root
    except (FormulaicError, SyntaxError, RecursionError) as error:
        cause = str(getattr(error, "msg", error)).splitlines()[0].rstrip(".")
        raise ValueError(
            f"The formula {text!r} cannot be read: {cause}. Join terms with +, and put arithmetic "
            f"and comparisons inside I(...), as in I(size > 2). {BACKTICKS}"
        ) from None
    parts = [list(part) for part in (found if isinstance(found, tuple) else [found])]
    if len(parts) > len(KINDS):
        raise ValueError(
            "A formula has at most three parts: generic | case-specific | alternative-specific."
        )
    # One factor may be spelled in several ways; the first names it.
    factors: dict[str, Expression] = {}
    products: dict[Any, Product] = {}
    for part, terms in zip(KINDS if len(parts) > 1 else [None], parts, strict=False):
        for term in terms:
            if term == "1":
                continue
            own = [factors.setdefault(factor.expr, _expression(factor)) for factor in term.factors]
            if term in products:
                raise mistake(products[term].name, "it is in two parts; keep it in one.")
            products[term] = Product(tuple(own), part)
    return Formula(list(products.values()), _has_constants(parts))


def _has_constants(parts: list[list[Any]]) -> bool:
    """Read 0 and 1 as mlogit does: the second part decides, and a lone one fills an empty part."""
    kept = [any(term == "1" for term in terms) for terms in parts]
    if len(parts) == 1:
        return kept[0]
    if kept[1] and any(terms and not has for terms, has in zip(parts, kept, strict=True)):
        raise ValueError(
            "In a formula with bars, the constants belong to the second part. To remove them, put "
            "the 0 there, as in 'cost | 0 + income' or 'cost | 0'."
        )
    return kept[1]


def _expression(factor: Factor) -> Expression:
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return Expression(factor.expr.replace(_MARK, ""), "column")
    return read_expression(_written(factor.token))


def _written(node: Any) -> str:
    """Spell a part of the formula as the user did."""
    if isinstance(node, ASTNode):
        symbol = node.operator.symbol.replace(":", "*")
        return f"({f' {symbol} '.join(map(_written, node.args))})"
    if node.source is None or node.source_start is None:
        return node.token
    text = node.source[node.source_start : node.source_end + 1].replace(_MARK, "")
    return f"{text}`" if text.startswith("`") else text.removeprefix("{").strip()


def _check_operators(tree: Any) -> None:
    """Refuse operators that look like arithmetic, but would silently mean something else."""
    nodes = [tree]
    for node in nodes:
        nodes += getattr(node, "args", ())
    if any(getattr(node, "kind", None) is Token.Kind.NAME and node.token == "1" for node in nodes):
        raise mistake("the column `1`", "it would be taken for the constant. Write I(`1`).")
    # Inner operators first, as checking the outer ones expands them.
    for node in reversed([node for node in nodes if isinstance(node, ASTNode)]):
        symbol, sides = node.operator.symbol, list(node.args)
        if not _is_meant(symbol, sides):
            raise _misuse(symbol, [*map(_written, sides)])


def _is_meant(symbol: str, sides: list[Any]) -> bool:
    values = {side.token for side in sides if getattr(side, "kind", None) is Token.Kind.VALUE}
    match symbol, sides:
        case ("+" | "|", _) | ("~", [_]):
            return values <= {"1"}
        case "-", [*kept, removed]:
            return _terms(removed) <= {"1"}.union(*map(_terms, kept))
        case "*" | ":", [left, right]:
            return not values and (len(_terms(left)) > 1 or _terms(left) != _terms(right))
        case "**" | "^", [left, Token(token=power)] if power.isdigit():
            # (a + b + c)**2 stands for the interactions of up to two of them.
            n_terms = len(_terms(left))
            return 1 < int(power) <= n_terms and n_terms ** int(power) < _MOST_PRODUCTS
    return False


def _misuse(symbol: str, sides: list[str]) -> ValueError:
    match symbol:
        case ".":
            return mistake("a dot", "name the columns, or leave formula= out to use them all.")
        case "~":
            advice = "delete it, and pass the outcome to fit as y."
            return mistake(f"the left-hand side {sides[0]} ~", advice)
        case "in":
            return mistake(" %in% ".join(sides), f"for an interaction, write {':'.join(sides)}.")
        case "+" | "|":
            advice = (
                "numbers belong inside I(...), and a column's name takes backticks, not quotes."
            )
            return mistake("a number or text as a term", advice)
        case "-":
            advice = (
                f"there is no such term to remove. For a difference, write I(... - {sides[-1]})."
            )
            return mistake(f"- {sides[-1]}", advice)
    arithmetic = {"^": "**", ":": "*"}.get(symbol, symbol).join(sides)
    return mistake(symbol.join(sides), f"there, {symbol} is not arithmetic. Write I({arithmetic}).")


def _terms(node: Any) -> set[str]:
    """List the terms of a part of the formula, whatever the order of their factors."""
    return {":".join(sorted(factor.expr for factor in term.factors)) for term in node.to_terms()}
