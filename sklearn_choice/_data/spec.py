"""What the user said about the data."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from sklearn_choice._data.shapes import check_shapes
from sklearn_choice._state import saved
from sklearn_choice._typing import Data, Name


@saved("spec")
@dataclass(frozen=True)
class Spec:
    """An estimator's data parameters; see `ConditionalLogitClassifier`."""

    layout: str = "long"
    case: Any = None
    alternative: Name = None
    features: Any = None
    formula: Any = None
    #: The features to read as levels, whatever their type.
    categorical: Any = None
    attributes: Any = None
    classes: Any = None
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
    #: Columns with one value per case that a family reads, and that get no term in utility.
    traits: Any = None
    #: A column with one level per case, by which utility is multiplied.
    scale: Name = None
    outcome: str = "choice"
    on_invalid: str = "raise"
    handle_unknown: str = "error"
    #: Whether a case may have any number of chosen rows, as in a fixed-effects logit.
    several_chosen: bool = False

    def __post_init__(self) -> None:
        check_option("layout", self.layout, ["long", "wide"])
        check_option("fit_intercept", self.fit_intercept, [True, False])
        check_option("weight_type", self.weight_type, ["sampling", "frequency"])
        check_option("on_invalid", self.on_invalid, ["raise", "drop_case", "drop_row"])
        check_option("outcome", self.outcome, ["choice", "rank", "best_worst", "count"])
        check_option("handle_unknown", self.handle_unknown, ["error", "ignore"])
        for name in ("attributes", "classes") if self.layout == "long" else ():
            if getattr(self, name) is not None:
                raise ValueError(f"{name}= describes wide data; set layout='wide' to use it.")
        if self.layout == "wide" and self.alternative is not None:
            raise ValueError(
                "alternative= describes long data; with layout='wide', y holds the chosen label."
            )
        check_shapes(vars(self), self.layout)

    def require_single_choices(self, caller: str, advice: str) -> None:
        """Refuse the outcomes that make several choices in a case."""
        if self.outcome != "choice":
            raise ValueError(
                f"{caller} needs one choice per case, but the model has "
                f"outcome={self.outcome!r}. {advice}"
            )

    def require_rows_as_cases(self, refusal: str) -> None:
        """Refuse a step that would take each row for a case, unless it is one."""
        if not self.one_row_per_case:
            raise ValueError(refusal)

    def case_ids(self, columns: Any, groups: Data) -> tuple[Any, Data] | None:
        """Pick what ties a case's rows together: `columns`, or else `groups`; None if no need."""
        if self.one_row_per_case:
            return None
        return (columns, None) if as_list(columns) else (None, groups)

    @property
    def one_row_per_case(self) -> bool:
        """Whether the layout is wide. Only `_data` asks; other code calls the methods above."""
        return self.layout == "wide"

    @property
    def frequency_weights(self) -> bool:
        """Whether a weight says how often its case occurs."""
        return self.weight_type == "frequency"

    @property
    def names_features(self) -> str:
        """The setting that a message about the features should point to."""
        return "features=" if self.formula is None else "formula="

    @property
    def case_roles(self) -> list[Name]:
        """The columns that describe a whole case and are no features."""
        roles = (self.case, self.weight, self.cluster, self.panel)
        return [name for role in roles for name in as_list(role)]

    @property
    def family_columns(self) -> list[Name]:
        """The columns that describe a whole case and are features only if listed."""
        return [*as_list(self.traits), *as_list(self.scale)]

    @property
    def auto_case_specific(self) -> bool:
        return isinstance(self.case_specific, str) and self.case_specific == "auto"

    @cached_property
    def listed_case_specific(self) -> dict[Name, list[Any] | None]:
        return {} if self.auto_case_specific else _as_subsets(self.case_specific)

    @cached_property
    def listed_alternative_specific(self) -> dict[Name, list[Any] | None]:
        return _as_subsets(self.alternative_specific)


@dataclass(frozen=True)
class Metadata:
    """Per-row values that arrive beside X."""

    groups: Data = None
    alternatives: Data = None
    sample_weight: Data = None

    @property
    def given(self) -> dict[str, Data]:
        """The values that are not None, as keywords."""
        return {name: values for name, values in vars(self).items() if values is not None}


NO_METADATA = Metadata()


def as_list(names: Any) -> list[Any]:
    """Read None, one name or several names as a list."""
    if names is None:
        return []
    return list(names) if pd.api.types.is_list_like(names) else [names]


def listed(parameter: str, names: Any) -> list[Any]:
    """Read one name or several, and refuse a dict, whose values would be ignored."""
    if isinstance(names, Mapping):
        raise ValueError(f"{parameter}= takes a name or a list, such as {list(names)}, not a dict.")
    return as_list(names)


def check_option(parameter: str, value: Any, options: list[Any]) -> None:
    """Refuse a parameter that is none of its options."""
    if not isinstance(value, Hashable) or value not in options:
        raise ValueError(f"{parameter} must be one of {options}; got {value!r}.")


def _as_subsets(columns: Any) -> dict[Name, list[Any] | None]:
    """Map each column to its alternatives, or to None if it names none."""
    if isinstance(columns, Mapping):
        return {name: None if part is None else as_list(part) for name, part in columns.items()}
    return dict.fromkeys(as_list(columns))
