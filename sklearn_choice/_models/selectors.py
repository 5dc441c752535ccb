"""Coefficients for scikit-learn's feature selectors, which expect one per column of X.

A selector reads ``coef_`` if there is one, and else ``feature_importances_``, and it never
compares either with the columns. Our ``coef_`` has an entry per term, so where terms and
columns differ, it has to stop the selector itself.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from sklearn_choice._data.layout import Layout
from sklearn_choice._design.derived import Derivation
from sklearn_choice._results.results import Results
from sklearn_choice._typing import FloatArray, Name

_NOT_BY_COLUMN = (
    "This model's coefficients are not one per column of X, in their order, so a selector would "
    "take the wrong columns from coef_. Pass it importance_getter='feature_importances_'. Since "
    "RFE may drop ids and parts of attributes, a search over features= with GridSearchCV is safer."
)


def by_column(
    layout: Layout, derivation: Derivation | None, features: Iterable[Name], sizes: FloatArray
) -> FloatArray:
    """Add up, for each column of X, the sizes of the features that it feeds."""
    inputs = derivation.inputs if derivation else {}
    totals: dict[Name, float] = defaultdict(float)
    for feature, size in zip(features, sizes, strict=True):
        for name in inputs.get(feature, [feature]):
            totals[name] += size
    totals.pop(None, None)
    return np.array([totals[layout.columns_read.get(name)] for name in layout.header.names])


def guarded(coef: FloatArray, columns: list[Name], results: Results) -> FloatArray:
    """Return coefficients, which belong to `columns`, so that no selector misreads them."""
    return coef if columns == results.design.layout.header.names else coef.view(_ByTerm)


class _ByTerm(np.ndarray):
    """An ordinary array, except in the two sequences of calls that selectors make.

    `SelectFromModel` takes absolute values or norms, and shapes a mask like them. `RFE` reads
    ``ndim`` before all else, and then calls ``check_array``, which looks for ``iloc``.
    """

    def __getattribute__(self, name: str) -> Any:
        if not name.startswith("__"):
            first = vars(self).setdefault("first_read", name)
            if (first, name) == ("ndim", "iloc"):
                raise ValueError(_NOT_BY_COLUMN)
        return super().__getattribute__(name)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if return_scalar:
            return array[()]
        return array.view(_Sizes if context and context[0] is np.absolute else np.ndarray)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(func, types, args, kwargs)
        return result.view(_Sizes) if func is np.linalg.norm and np.ndim(result) else result

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()


class _Sizes(_ByTerm):
    """The absolute values or norms of `_ByTerm`."""

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if func in (np.ones_like, np.zeros_like) and kwargs.get("dtype") is bool:
            raise ValueError(_NOT_BY_COLUMN)
        return super().__array_function__(func, types, args, kwargs)
