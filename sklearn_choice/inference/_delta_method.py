"""Errors for any function of the coefficients."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.parameters import Parameters
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta, tidy_index
from sklearn_choice._typing import FloatArray


@documented
def delta_method(
    model: Any, function: Callable[[Mapping[Any, float]], Any], *, confidence: float = 0.95
) -> pd.DataFrame:
    """Estimate any smooth function of the coefficients, with its error.

    Parameters
    ----------
    model : fitted model, pipeline, search or FrozenEstimator
        The coefficients are those of the final estimator, after any scaling.
    function : callable
        Takes the coefficients as a mapping by term, such as ``b["price"]`` or
        ``b["time", "car"]``, and returns a number or a dict of numbers.
    confidence : float, default=0.95
        The level of the intervals.

    Returns
    -------
    DataFrame
        A row for each key of the dict, or one labelled ``"value"``, with the columns
        ``estimate``, ``std_err``, ``ci_lower`` and ``ci_upper``. If an error is withheld, a
        column ``note`` says why.

    Examples
    --------
    >>> from sklearn_choice.inference import delta_method
    <travel model>
    >>> hourly = delta_method(model, lambda b: {"an hour": 60 * b["wait"] / b["gcost"]})
    >>> hourly.loc["an hour"].round().to_dict()
    {'estimate': 524.0, 'std_err': 229.0, 'ci_lower': 75.0, 'ci_upper': 973.0}
    """
    fit = ModelOnData(model, caller="delta_method")
    delta, table, used = Delta(fit.results), fit.parameters, set[int]()

    def named(coefficients: FloatArray) -> dict[Any, Any]:
        found = function(_ByTerm(table, coefficients, used))
        found = dict(found) if isinstance(found, Mapping | pd.Series) else {"value": found}
        if not found or any(value is None or np.ndim(value) for value in found.values()):
            raise TypeError("The function must return a number, or a dict of numbers.")
        return found

    def values(coefficients: FloatArray) -> FloatArray:
        return np.array(list(named(coefficients).values()), dtype=float)

    index = tidy_index([(name,) for name in named(fit.results.coefficients)], ["quantity"])
    return delta.table([delta.of_function(values, np.array(sorted(used)))], index, confidence)


@dataclass(frozen=True)
class _ByTerm(Mapping[Any, float]):
    """Coefficients by term. Only those that are `used` need a derivative."""

    table: Parameters
    coefficients: FloatArray
    used: set[int]

    def __getitem__(self, term: Any) -> float:
        self.used.add(position := self.table.position(term))
        return self.coefficients[position]

    def __contains__(self, term: Any) -> bool:
        return len(self.table.find(term)) == 1

    def get(self, term: Any, default: Any = None) -> Any:
        return self[term] if term in self else default  # noqa: SIM401

    def __iter__(self) -> Iterator[Any]:
        return (name[0] if name[1] == "" else name for name in self.table.names)

    def __len__(self) -> int:
        return len(self.table)
