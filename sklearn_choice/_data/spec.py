"""What the user said about the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._typing import Data, Name


@dataclass(frozen=True)
class Spec:
    """An estimator's data parameters; see `ConditionalLogitClassifier`."""

    layout: str = "long"
    case: Any = None
    alternative: Name = None
    features: Any = None
    attributes: Any = None
    fit_intercept: bool = True
    base_alternative: Any = None
    case_specific: Any = "auto"
    alternative_specific: Any = None
    availability: Any = None
    offset: Any = None
    weight: Name = None
    weight_type: str = "sampling"
    cluster: Any = None
    panel: Any = None
    on_invalid: str = "raise"
    #: Whether a case may have any number of chosen rows, as in a fixed-effects logit.
    several_chosen: bool = False

    def __post_init__(self) -> None:
        check_option("layout", self.layout, ["long", "wide"])
        check_option("fit_intercept", self.fit_intercept, [True, False])
        check_option("weight_type", self.weight_type, ["sampling", "frequency"])
        check_option("on_invalid", self.on_invalid, ["raise", "drop_case", "drop_row"])
        if self.layout == "long" and self.attributes is not None:
            raise ValueError("attributes= describes wide data; set layout='wide' to use it.")
        if self.layout == "wide" and self.alternative is not None:
            raise ValueError(
                "alternative= describes long data; with layout='wide', y holds the chosen label."
            )

    @property
    def case_roles(self) -> list[Name]:
        """The columns that describe a whole case and are no features."""
        roles = (self.case, self.weight, self.cluster, self.panel)
        return [name for role in roles for name in as_list(role)]

    @property
    def auto_case_specific(self) -> bool:
        return isinstance(self.case_specific, str) and self.case_specific == "auto"

    @property
    def listed_case_specific(self) -> dict[Name, list[Any] | None]:
        return {} if self.auto_case_specific else _as_subsets(self.case_specific)

    @property
    def listed_alternative_specific(self) -> dict[Name, list[Any] | None]:
        return _as_subsets(self.alternative_specific)


@dataclass(frozen=True)
class Metadata:
    """Per-row values that arrive beside X."""

    groups: Data = None
    alternatives: Data = None
    sample_weight: Data = None


NO_METADATA = Metadata()


def as_list(names: Any) -> list[Any]:
    """Read None, one name or several names as a list."""
    if names is None:
        return []
    return list(names) if pd.api.types.is_list_like(names) else [names]


def check_option(parameter: str, value: Any, options: list[Any]) -> None:
    """Refuse a parameter that is none of its options."""
    if np.ndim(value) or value not in options:
        raise ValueError(f"{parameter} must be one of {options}; got {value!r}.")


def _as_subsets(columns: Any) -> dict[Name, list[Any] | None]:
    """Map each column to its alternatives, or to None if it names none."""
    if isinstance(columns, Mapping):
        return {name: None if part is None else as_list(part) for name, part in columns.items()}
    return dict.fromkeys(as_list(columns))
