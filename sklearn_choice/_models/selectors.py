"""Coefficients for scikit-learn's feature selectors, which expect one per column of X.

A selector reads ``coef_`` if there is one, and else ``feature_importances_``, and it never
compares either with the columns. Our ``coef_`` has an entry per term, so where terms and
columns differ, it has to stop the selector itself.
"""

from typing import Any

import numpy as np

from sklearn_choice._results.results import Results
from sklearn_choice._typing import FloatArray, Name

_NOT_BY_COLUMN = (
    "This model's coefficients are not one per column of X, in their order, so a selector would "
    "take the wrong columns from coef_."
)


def importances_by_column(results: Results) -> FloatArray:
    """Add up the sizes of the coefficients that each column of X feeds."""
    layout, sizes = results.design.layout, np.abs(results.coefficients)
    totals: dict[Name, float] = {}
    for feature, size in zip(results.parameters.columns, sizes, strict=True):
        for name in results.design.inputs_of(feature):
            totals[name] = totals.get(name, 0.0) + size
    totals.pop(None, None)
    return np.array(
        [totals.get(layout.columns_read.get(name), 0.0) for name in layout.header.names]
    )


def guarded(coef: FloatArray, columns: list[Name], results: Results) -> FloatArray:
    """Return coefficients, which belong to `columns`, so that no selector misreads them."""
    layout = results.design.layout
    names = layout.header.names
    if columns == names:
        return coef
    # RFE fits to arrays. It fails by itself on too many coefficients, or on losing an
    # attribute's column, and does no harm where only the last columns lack a coefficient.
    misplaced = len(columns) <= len(names) and columns != names[: len(columns)]
    if misplaced and not (layout.header.named or layout.attributes):
        raise AttributeError(f"{_NOT_BY_COLUMN} Read coef_table(), or give X column names.")
    return coef.view(_ByTerm)


class _ByTerm(np.ndarray):
    """An ordinary array, but for its absolute values and norms, which are `_Sizes`."""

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
    """Refuses to shape a mask, which is how `SelectFromModel` marks the columns to keep."""

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if func in (np.ones_like, np.zeros_like) and kwargs.get("dtype") is bool:
            raise ValueError(
                f"{_NOT_BY_COLUMN} Pass importance_getter='feature_importances_' to the selector."
            )
        return super().__array_function__(func, types, args, kwargs)
