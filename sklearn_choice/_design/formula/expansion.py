"""A formula with what the training data settled about it, and the columns that it makes."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product as combinations
from typing import Any

import numpy as np
from formulaic.transforms.contrasts import ContrastsRegistry

from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._design.derived import Reference
from sklearn_choice._design.formula.columns import Column, FormulaColumns
from sklearn_choice._design.formula.expression import LEARNERS, Expression, mistake
from sklearn_choice._design.formula.parse import Formula, Product, parse
from sklearn_choice._design.formula.transforms import Transform
from sklearn_choice._state import saved
from sklearn_choice._typing import Name

_MOST_COLUMNS = 5000


@saved("formula")
@dataclass(frozen=True)
class Expansion:
    """A fitted formula. It keeps the text, which is checked anew wherever it is loaded."""

    text: str
    #: The feature of the layout that each name stands for.
    sources: dict[str, Name]
    #: The names that describe a whole case.
    case_level: frozenset[str]
    #: Whether each product is "generic", "case_specific" or "alternative_specific".
    parts: dict[str, str]
    #: The levels of each categorical factor, in the order of its contrasts.
    levels: dict[str, list[Any]] = field(default_factory=dict)
    #: What each call of ``center``, ``poly`` and the like has learned.
    learned: dict[str, Transform] = field(default_factory=dict)

    @cached_property
    def formula(self) -> Formula:
        return parse(self.text)

    @cached_property
    def columns(self) -> dict[Name, dict[str, Column]]:
        """The columns of each product by name, but for the products that are a plain feature."""
        return {
            product.name: self._expand(product, self.in_full[product.name])
            for product in self.formula.products
            if self.in_full[product.name]
            or [factor.kind for factor in product.factors] != ["column"]
        }

    @cached_property
    def inputs(self) -> dict[Name, list[Name]]:
        """The features of the layout that each derived feature is made of."""
        return {
            product.name: [self.sources[name] for name in product.columns]
            for product in self.formula.products
            if product.name in self.columns
        }

    @cached_property
    def of_case(self) -> list[Name]:
        used = {name for inputs in self.inputs.values() for name in inputs}
        return [
            raw for name, raw in self.sources.items() if name in self.case_level and raw in used
        ]

    def on(self, data: ChoiceData) -> FormulaColumns:
        return FormulaColumns(self, data)

    def references(self) -> list[Reference]:
        """Name the levels that the contrasts leave without a term."""
        found = []
        for factor in self.formula.factors:
            products = [product for product in self.formula.products if factor in product.factors]
            if all(factor in self.in_full[product.name] for product in products):
                continue
            if len(levels := self.levels.get(factor.text, [])) > 1:
                columns = self._columns_of(factor, in_full=False)
                rest = [level for level in levels if f"={level}" not in columns]
                contrasts = factor.options.get("contrasts", "treatment")
                if contrasts in ("treatment", "SAS", "sum"):
                    found.append(Reference(factor.text, rest[0], is_zero=contrasts != "sum"))
        return found

    @cached_property
    def in_full(self) -> dict[str, set[Expression]]:
        """The factors of each product that keep their reference level, which no other stands for.

        As in R, ``cost:seat`` has a slope for every seat, unless ``cost`` is a term too.
        """
        found: dict[str, set[Expression]] = {}
        products = sorted(self.formula.products, key=lambda product: len(product.factors))
        for place, product in enumerate(products):
            found[product.name] = {
                factor
                for factor in filter(self._has_reference, product.factors)
                if not self._is_covered({*product.factors} - {factor}, product, products[:place])
            }
        return found

    def _has_reference(self, factor: Expression) -> bool:
        return factor.text in self.levels or factor.kind == "cr"

    def _is_covered(self, rest: set[Expression], whole: Product, earlier: list[Product]) -> bool:
        """Tell whether part of a product is in the model already, or could move no choice."""
        part = self.parts[whole.name]
        if part == "generic" and all(self.case_level.issuperset(f.columns) for f in rest):
            return True
        # Without constants, the first case-specific levels stand in for them.
        if not rest and (self.formula.constants or part != "case_specific"):
            return True
        return any(
            self._spans(other, rest)
            for other in earlier
            if self.parts[other.name] in (part, "alternative_specific")
        )

    def _spans(self, product: Product, factors: set[Expression]) -> bool:
        if len(factors) == len(product.factors) == 1:
            # A curve in x, such as bs(x), can be a straight line.
            (own,), (other,) = product.factors, factors
            own = own.arguments[0] if own.kind in LEARNERS else own
            other = other.arguments[0] if other.kind in ("center", "scale") else other
            if own.text == other.text:
                return True
        further = {*product.factors} - factors
        return factors <= {*product.factors} and all(map(self._has_reference, further))

    def _expand(self, product: Product, in_full: set[Expression]) -> dict[str, Column]:
        parts = [self._columns_of(factor, factor in in_full) for factor in product.factors]
        if (count := math.prod(map(len, parts))) > _MOST_COLUMNS:
            raise mistake(
                product.name,
                f"it makes {count:,} columns. Is one of its factors an id? With a penalty, a "
                "categorical column that is a term by itself, without C(), has no such limit.",
            )
        columns: dict[str, Column] = {}
        for chosen in combinations(*(part.items() for part in parts)):
            suffixes, picks = zip(*chosen, strict=True)
            names = [f.text + suffix for f, suffix in zip(product.factors, suffixes, strict=True)]
            columns[":".join(names)] = Column(product, picks)
        if len(in_full) == len(product.factors) > 1 and self._is_covered(set(), product, []):
            # The cells of a table of levels add up to a constant, so the first is the reference.
            del columns[next(iter(columns))]
        return columns

    def _columns_of(self, factor: Expression, in_full: bool) -> dict[str, Any]:
        """List a factor's columns, by what each adds to its name."""
        if factor.text not in self.levels:
            width = getattr(self.learned.get(factor.text), "width", None)
            first = int(factor.kind == "cr" and not in_full)
            return {"": None} if width is None else {f"[{k + 1}]": k for k in range(first, width)}
        levels, name = self.levels[factor.text], factor.options.get("contrasts", "treatment")
        if in_full or name in ("treatment", "SAS") or not 1 < len(levels) <= _MOST_COLUMNS:
            base = levels[-1:] if name == "SAS" else levels[:1]
            base = [factor.options["base"]] if "base" in factor.options else base
            return {f"={v}": k for k, v in enumerate(levels) if in_full or v not in base}
        matrix = getattr(ContrastsRegistry, name)().get_coding_matrix(levels)
        suffixes = matrix.columns if name == "poly" else [f"={level}" for level in matrix.columns]
        return dict(zip(suffixes, np.asarray(matrix, dtype=float).T, strict=True))
