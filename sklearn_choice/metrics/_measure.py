"""One formula on `Predictions` becomes a public function on arrays."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._data.probabilities import read_probabilities
from sklearn_choice._typing import Data
from sklearn_choice.metrics._custom import call_on_arrays, unbound

_PARAMETERS = """
Parameters
----------
y_true : array-like of shape (n_rows,)
    With `groups`, marks each case's chosen row; without, the chosen label.
y_proba : array-like of shape (n_rows,), (n_rows, 2) or (n_rows, n_alternatives)
    As from ``predict_proba``. It is rescaled to sum to one in each case, and an exact
    zero counts as machine epsilon (or the smallest other value, if that is less).
groups : array-like of shape (n_rows,) or None
    Each row's case id. None says that each row is a case.
alternatives : array-like, optional
    With `groups`, each row's label. Without, the label of each column of `y_proba`;
    by default the sorted labels of `y_true`. A frame's columns that are named after the
    labels, as "car" or "av_car", are matched by name.
null : {"constants", "equal"}, optional
    The null model of a measure that has one. It is fitted to the cases being scored,
    with their weights, choice sets and offset. The default is "constants", which with
    `groups` needs `alternatives`.
sample_weight : array-like of shape (n_rows,), optional
    The weight of each row's case.
weight_type : {"sampling", "frequency"}, default="sampling"
    Whether the weights count repeated cases.
offset, availability : array-like, optional
    One value per row with `groups`; without, a column per alternative.
on_invalid : {"raise", "drop_case", "drop_row"}, default="raise"
    What to do about missing values, such as the probabilities of dropped cases.
"""
_EXAMPLE = """
Examples
--------
>>> from sklearn_choice.metrics import {name}
>>> rows = dict(groups=[1, 1, 2, 2, 3, 3], alternatives=["bus", "car"] * 3{keywords})
>>> value = {name}([1, 0, 0, 1, 0, 1], [0.8, 0.2, 0.3, 0.7, 0.4, 0.6], **rows)
>>> {shown}
{result}
"""


def measure(
    *,
    has_null: bool,
    result: str,
    keywords: str = "",
    shown: str = "round(value, 3)",
    options: str = "",
    returns: str = "float\n    Higher is better.",
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Wrap ``formula(predictions, **options)``, which stays at hand as ``.formula``.

    `options` and `returns` document the formula's own keywords and its value. `result`,
    `keywords` and `shown` fill in the example.
    """

    def wrap(formula: Callable[..., Any]) -> Callable[..., Any]:
        def score(
            y_true: Data,
            y_proba: Data,
            *,
            groups: Data,
            alternatives: Data = None,
            null: str | None = None,
            sample_weight: Data = None,
            weight_type: str = "sampling",
            offset: Data = None,
            availability: Data = None,
            on_invalid: str = "raise",
            **own: Any,
        ) -> Any:
            if has_null and groups is not None and alternatives is None and null is None:
                raise ValueError(
                    f"{formula.__name__} needs a null model. Pass alternatives= (each row's label) "
                    "for the constants-only null, or null='equal' for equal shares."
                )
            predictions = read_probabilities(
                y_true,
                y_proba,
                groups=groups,
                alternatives=alternatives,
                sample_weight=sample_weight,
                weight_type=weight_type,
                offset=offset,
                availability=availability,
                on_invalid=on_invalid,
            )
            return formula(replace(predictions, null_kind=null), **own)

        shared, own = (list(inspect.signature(f).parameters.values()) for f in (score, formula))
        vars(score).update(
            formula=formula,
            __signature__=inspect.signature(formula).replace(parameters=shared[:-1] + own[1:]),
        )
        score.__module__, score.__name__, score.__qualname__ = (
            formula.__module__,
            formula.__name__,
            formula.__qualname__,
        )
        example = _EXAMPLE.format(
            name=formula.__name__, keywords=keywords, shown=shown, result=result
        )
        score.__doc__ = (
            f"{inspect.getdoc(formula)}\n{_PARAMETERS}{options}\n"
            f"Returns\n-------\n{returns}\n{example}"
        )
        return score

    return wrap


def apply_metric(metric: Callable[..., Any], predictions: Predictions, **options: Any) -> Any:
    """Compute one of our measures, or a user's function with the same signature."""
    accepted = inspect.signature(metric).parameters
    facts = {name: value for name, value in predictions.model_facts.items() if name in accepted}
    options = unbound(metric, facts) | options
    if formula := formula_of(metric):
        return formula(predictions, **options)
    return call_on_arrays(metric, predictions, **options)


def formula_of(metric: Callable[..., Any]) -> Callable[..., Any] | None:
    """Return the formula behind one of our measures; None for any other function."""
    # functools.wraps copies the attribute to a user's wrapper, which must not be bypassed.
    return None if hasattr(metric, "__wrapped__") else getattr(metric, "formula", None)
