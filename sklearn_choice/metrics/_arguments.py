"""The arguments that every measure takes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Literal, TypedDict

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._data.probabilities import read_probabilities
from sklearn_choice._typing import Data


class MeasureOptions(TypedDict, total=False):
    """The rarer keywords of a measure."""

    null: Literal["constants", "equal"] | None
    weight_type: Literal["sampling", "frequency"]
    offset: Data
    availability: Data
    on_invalid: Literal["raise", "drop_case", "drop_row"]


class RoleOptions(TypedDict, total=False):
    """The columns of X that describe the cases; see `make_choice_scorer`."""

    case: Any
    alternative: Any
    offset: Any
    availability: Any
    weight: Any
    weight_type: Literal["sampling", "frequency"]


def read(
    y_true: Data,
    y_proba: Data,
    groups: Data,
    alternatives: Data,
    sample_weight: Data,
    **options: Any,
) -> Predictions:
    """Set the probabilities beside the choices."""
    null = options.pop("null", None)
    options.update(groups=groups, alternatives=alternatives, sample_weight=sample_weight)
    return replace(read_probabilities(y_true, y_proba, **options), null_kind=null)


def with_null(predictions: Predictions) -> Predictions:
    """Refuse to guess the null where labels may just have been forgotten."""
    if predictions.alternatives is None and predictions.null_kind is None:
        raise ValueError(
            "The measure needs a null model. Pass alternatives= (each row's label) for the "
            "constants-only null, or null='equal' for equal shares."
        )
    return predictions


def split_keywords(
    options: Mapping[str, Any], names: Collection[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Part the keywords that are among `names` from the others."""
    among = {name: value for name, value in options.items() if name in names}
    return among, {name: value for name, value in options.items() if name not in names}
