"""What a formula's term can reproduce, in words that its spelling does not change."""

from typing import Any

from sklearn_choice._design.formula.expansion import Expansion
from sklearn_choice._design.formula.expression import Expression
from sklearn_choice._typing import Name


def span_of(expansion: Expansion, name: Name) -> tuple[list[str], list[Any] | None]:
    """Name the functions of the columns that a product stands for; also give its levels.

    So ``income:cost`` is ``cost:income``, and ``poly(age, 2)`` is ``age`` and ``I(age**2)``.
    """
    first, *others = next(term.factors for term in expansion.formula.products if term.name == name)
    if others:
        factors = (first, *others)
        # A factor that keeps all its levels also spans the product of the others.
        margins = [{*factors} - {factor} for factor in expansion.in_full[str(name)]]
        keys = [sorted(_key(factor, expansion) for factor in own) for own in (factors, *margins)]
        return list(map(":".join, keys)), None
    if first.kind not in ("C", "center", "scale", "poly", "bs", "cr"):
        return [_key(first, expansion)], expansion.levels.get(first.text)
    inner, powers = (
        _key(first.arguments[0], expansion),
        range(2, first.options.get("degree", 1) + 1),
    )
    if first.kind == "poly":
        return [inner, *(f"Pow({inner}, {power})" for power in powers)], None
    curve = [_key(first, expansion)] if first.kind in ("bs", "cr") else []
    return [inner, *curve], expansion.levels.get(first.text)


def _key(part: Expression, expansion: Expansion) -> str:
    if part.kind in ("column", "constant"):
        return part.text if part.kind == "column" else repr(part.value)
    arguments = [_key(argument, expansion) for argument in part.arguments]
    is_text = any(isinstance(level, str) for level in expansion.levels.get(part.text, ()))
    if part.kind == "I" or (part.kind == "C" and is_text):
        return arguments[0]
    if part.kind == "Mult":
        return ":".join(sorted(arguments))
    options = [] if part.kind == "C" else [f"{k}={v!r}" for k, v in sorted(part.options.items())]
    return f"{part.kind}({', '.join([*arguments, *options])})"
