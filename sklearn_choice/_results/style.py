"""How a report or a plot writes names and numbers."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from sklearn.utils import check_scalar

from sklearn_choice._results.report import number, significant
from sklearn_choice._typing import Term
from sklearn_choice._words import term_name


class Style:
    """The user's `labels` and `digits`. A label that matches nothing is for another model."""

    def __init__(self, labels: Mapping[Any, str] | None = None, digits: int | None = None) -> None:
        if not isinstance(labels, Mapping | None):
            raise TypeError(f"labels must be a dict, as in {{'gcost': 'Cost'}}; got {labels!r}.")
        self.labels = dict(labels or {})
        self.digits = (
            None if digits is None else check_scalar(digits, "digits", Integral, min_val=0)
        )

    def label(self, name: Any) -> str:
        return str(self.labels.get(name, name))

    def level(self, column: str, level: Any) -> str:
        """Name a level, which a term holds as text even if it was a number."""
        return str(self.labels.get(f"{column}={level}", self.label(str(level))))

    def feature(self, name: str) -> str:
        """Name a feature, also by the parts of ``seat=b``, ``a:log(b)`` or ``sd.cost``."""
        if name in self.labels or not self.labels:
            return self.label(name)
        column, level = split_level(name)
        if level is not None:
            heading, item = self.feature(column), self.level(column, level)
            return name if (heading, item) == (column, level) else f"{heading}: {item}"
        if call := re.fullmatch(r"(\w+)\(([^()]+)\)", name):
            return f"{call[1]}({self.label(call[2])})"
        for mark, joint in ((":", " × "), (".", ": "), (", ", ", ")):
            first, found, rest = name.partition(mark)
            if found and (parts := [self.feature(first), self.feature(rest)]) != [first, rest]:
                return joint.join(parts)
        return name

    def parts(self, term: Term) -> tuple[str, str]:
        """Name a term's feature and its alternative, unless it has a label as a whole."""
        if term in self.labels:
            return self.label(term), ""
        return self.feature(term[0]), self.label(term[1])

    def term(self, term: Term) -> str:
        return term_name(self.parts(term))

    def estimate(self, value: float) -> str:
        """Format a number of any size, such as a coefficient."""
        return significant(value) if self.digits is None else number(value, self.digits)

    def figure(self, value: float, decimals: int = 4) -> str:
        """Format a figure of fit, with no more than its usual `decimals`."""
        return number(value, decimals if self.digits is None else min(decimals, self.digits))

    def p_value(self, value: float) -> str:
        """Format a p-value, with the three decimals or more that tell 0.05 from 0.01."""
        decimals = 4 if self.digits is None else max(self.digits, 3)
        smallest = 10.0**-decimals
        return f"<{number(smallest, decimals)}" if value < smallest else number(value, decimals)


def split_level(feature: str) -> tuple[str, str | None]:
    """Split ``seat=b`` into its column and its level; ``I(size == 2)`` has no level."""
    found = re.fullmatch(r"((?:[^=()]|\([^()]*\))+)=(.+)", feature, flags=re.DOTALL)
    return (found[1], found[2]) if found else (feature, None)
