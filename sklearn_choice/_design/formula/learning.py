"""Fitting a formula: the kinds of its terms, its levels, and what its functions learn."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.labels import in_order, refuse_lookalikes
from sklearn_choice._data.layout import Layout
from sklearn_choice._design.facts import Facts
from sklearn_choice._design.formula.columns import as_levels
from sklearn_choice._design.formula.expansion import Expansion
from sklearn_choice._design.formula.expression import LEARNERS, Expression, mistake
from sklearn_choice._design.formula.parse import Product, parse
from sklearn_choice._design.formula.values import MATCHES, Value, evaluate
from sklearn_choice._typing import Name
from sklearn_choice._words import feature_name, first_few


def fit_formula(layout: Layout, facts: Facts, data: ChoiceData | None) -> Expansion:
    """Settle all that the formula leaves to the data; `data` is None if the rows lie on Dask."""
    formula = parse(layout.spec.formula)
    spelled = {feature_name(feature): feature for feature in layout.features}
    if parts := [name for name in formula.columns if name not in spelled]:
        raise mistake(first_few(parts), "it is one column of an attribute. Name the stem.")
    sources = {name: spelled[name] for name in formula.columns}
    case_level = frozenset(name for name in sources if sources[name] not in facts.varying)
    expansion = Expansion(
        text=layout.spec.formula,
        sources=sources,
        case_level=case_level,
        parts={term.name: _part(term, layout, facts, sources) for term in formula.products},
    )
    for factor in formula.factors:
        for part in factor.walk():
            if part.kind in MATCHES:
                _require_levels(part, facts, sources)
            elif part.kind in LEARNERS and part.text not in expansion.learned:
                values, counts = _training_values(part, expansion, data)
                try:
                    learned = LEARNERS[part.kind][0](values, counts, **part.options)
                except ValueError as error:
                    raise mistake(part.text, f"{error}.") from None
                expansion = replace(expansion, learned=expansion.learned | {part.text: learned})
        if (levels := _levels(factor, expansion, facts, data)) is not None:
            expansion = replace(expansion, levels=expansion.levels | {factor.text: levels})
    return expansion


def typical_values(expansion: Expansion, facts: Facts) -> dict[str, float]:
    """Evaluate the purely numeric columns at their inputs' typical values, to centre them."""
    centres = {name: facts.centres.get(source) for name, source in expansion.sources.items()}
    inputs = {
        name: Value(np.array([centre]))
        for name, centre in centres.items()
        if isinstance(centre, float) and expansion.sources[name] not in facts.levels
    }
    found = {}
    for product in expansion.formula.products:
        numeric = not any(factor.text in expansion.levels for factor in product.factors)
        if numeric and product.name in expansion.columns and inputs.keys() >= {*product.columns}:
            values = {
                factor: np.nan_to_num(
                    evaluate(factor, inputs, expansion.learned).data, posinf=0.0, neginf=0.0
                )
                for factor in product.factors
            }
            for name, column in expansion.columns[product.name].items():
                found[name] = float(column.of(values).item())
    return found


def part_of(layout: Layout, feature: Name, varies: bool, inputs: Sequence[Name] = ()) -> str:
    """Find the kind of a feature's terms, where no bars say it. It may be made of `inputs`."""
    spec = layout.spec
    of_case, of_alternative = spec.listed_case_specific, spec.listed_alternative_specific
    if feature in of_alternative:
        if feature in of_case:
            raise ValueError(
                f"{feature!r} is in both case_specific and alternative_specific; choose one."
            )
        return "alternative_specific"
    inputs = inputs or [feature]
    guessed = not varies and (spec.auto_case_specific or not any(map(layout.may_vary, inputs)))
    listed = feature in of_case or of_case.keys() >= {*inputs}
    return "case_specific" if guessed or listed else "generic"


def _part(term: Product, layout: Layout, facts: Facts, sources: dict[str, Name]) -> str:
    if term.part is not None or facts.alternatives is None:
        return term.part or "generic"
    inputs = [sources[name] for name in term.columns]
    varies = not facts.varying.keys().isdisjoint(inputs)
    return part_of(layout, sources.get(term.name, term.name), varies, inputs)


def _training_values(call: Expression, expansion: Expansion, data: ChoiceData | None) -> Any:
    if data is not None:
        return expansion.on(data).training_values(call.arguments[0])
    given = {name for name, value in call.options.items() if value is not None}
    has_knots = {"lower_bound", "upper_bound"} <= given and "df" not in given
    if has_knots or "levels" in given or call.options.get("raw"):
        return np.empty(0), None  # there is nothing left to learn
    raise mistake(
        f"{call.text} with Dask",
        "it learns from all the rows at once, but each worker sees only its own. Write the "
        "numbers into the formula, as in I((x - 40) / 10), poly(x, 2, raw=True), "
        "C(x, levels=[1, 2]) or bs(x, knots=[5], lower_bound=0, upper_bound=9).",
    )


def _levels(
    factor: Expression, expansion: Expansion, facts: Facts, data: ChoiceData | None
) -> list[Any] | None:
    """List the levels of a categorical factor; None for any other."""
    inner = factor.arguments[0] if factor.kind == "C" else factor
    found = facts.levels.get(expansion.sources[inner.text]) if inner.kind == "column" else None
    if found is not None:
        present = in_order(found.present)
        refuse_lookalikes(present, repr(inner.text))
        # Only dummies need a reference that occurs; other contrasts follow the declared order.
        is_dummy = factor.options.get("contrasts", "treatment") == "treatment"
        levels = found.from_first_present() if is_dummy else found.ordered()
    elif factor.kind == "C":
        levels = present = as_levels(np.unique(_training_values(factor, expansion, data)[0]))
    else:
        return None
    levels = factor.options.get("levels", levels)
    if not isinstance(levels, list) or len({*levels}) < len(levels) or not {*present} <= {*levels}:
        raise mistake(factor.text, f"levels= must list each of {first_few(present, 20)} once.")
    if "base" in factor.options and factor.options["base"] not in levels:
        raise mistake(factor.text, f"its levels are {first_few(levels, 20)}.")
    return levels


def _require_levels(comparison: Expression, facts: Facts, sources: dict[str, Name]) -> None:
    """Refuse to compare a column with a level that it never has, which is likely a typo."""
    for column, other in (comparison.arguments, comparison.arguments[::-1]):
        found = facts.levels.get(sources[column.text]) if column.kind == "column" else None
        if found is not None and other.kind == "constant":
            wanted = other.value if isinstance(other.value, list) else [other.value]
            if unknown := [level for level in wanted if level not in found.ordered()]:
                raise mistake(
                    comparison.text,
                    f"{column.text!r} has no level {first_few(unknown)}; it has "
                    f"{first_few(found.ordered(), 20)}. If that level is rare, declare it in a "
                    "categorical dtype.",
                )
