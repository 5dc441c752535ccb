"""How the cells of X map to cases and alternatives, and back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.keys import Key
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.table import Header, Table
from sklearn_choice._typing import BoolArray, Data, FloatArray, Name
from sklearn_choice._words import feature_name

if TYPE_CHECKING:
    from sklearn_choice._data.choices import ChoiceData

#: For each attribute, the column of each alternative that has it.
Attributes = dict[Name, dict[Any, Name]]

# What pandas, Dask, Arrow and R call saved row numbers, also behind a pipeline's prefix.
_ROW_NUMBERS = re.compile(
    r"(.+__)?(Unnamed: \d+.*|\s*|\.{3}\d+|__index_level_\d+__|__null_dask_index__|row\.?names)"
)
# These may also name a real column.
_PERHAPS_ROW_NUMBERS = re.compile(r"(.+__)?(index|level_0|row_nr|rowid|unnamed_0|_c0|column0+)")
# R's read.csv calls them X. So are many real columns, but their values lie further apart.
_ROW_NUMBERS_IF_CLOSE = re.compile(r"(.+__)?X(\.\d+)?")


@dataclass(frozen=True, kw_only=True)
class Layout(ABC):
    """Which columns of X play which part, as the fit found them.

    A *cell* is one alternative of one case. A row of X holds one cell in the long layout,
    and one per alternative in the wide layout.
    """

    #: What users call a cell.
    cell_noun: ClassVar[str]

    spec: Spec
    header: Header
    #: Columns and attributes, in the order of their terms.
    features: list[Name] = field(default_factory=list)
    #: The features that stay in a sparse matrix, and are read all at once.
    sparse: list[Name] = field(default_factory=list)
    #: The features, availability and offset that have a column per alternative.
    attributes: Attributes = field(default_factory=dict)
    #: The sorted labels, where the columns fix them rather than the rows.
    alternatives: list[Any] | None = None
    #: Those in the order of y's categorical dtype.
    declared: list[Any] | None = None
    #: What `predict` returns.
    classes: Any = None
    #: The column and the value that mark the outside option, where there are no labels.
    outside: tuple[Name, Any] | None = None
    #: The columns that are no features by default, each with the reason.
    ignored: dict[Name, str] = field(default_factory=dict)
    #: For each feature, the alternatives that it does not apply to, each with the reason.
    inapplicable: dict[Name, dict[Any, str]] = field(default_factory=dict)
    #: The features and traits that hold levels; None until the terms are chosen.
    text: frozenset[Name] | None = None

    @abstractmethod
    def locate(
        self, table: Table, y: Data, metadata: Metadata, counted: BoolArray | None, *, first: bool
    ) -> "ChoiceData":
        """Find each cell's case and alternative, and the chosen cells.

        Only the `counted` rows have weight. At the `first` reading, the result's layout is
        this one with the parts of the columns filled in.
        """

    @abstractmethod
    def arrange(
        self, data: "ChoiceData", cells: BoolArray | None
    ) -> tuple[list[Any] | None, list[ChoiceSets]]:
        """Lay out the marked cells as rectangles; also return the labels that these number."""

    @abstractmethod
    def gather(self, data: "ChoiceData", features: list[Name], sets: ChoiceSets) -> list[Any]:
        """Return each feature as ``(n_slots, n_cases)``, finite also where unavailable."""

    @abstractmethod
    def proba_by_class(self, proba: FloatArray) -> FloatArray:
        """Give the cells' probabilities a column per class."""

    @abstractmethod
    def log_proba_by_class(self, log_proba: FloatArray, data: "ChoiceData") -> FloatArray:
        """Give the cells' log-probabilities a column per class."""

    @abstractmethod
    def predicted_classes(self, marked: BoolArray) -> NDArray[Any]:
        """Spell one marked cell per case as y would."""

    @abstractmethod
    def may_vary(self, feature: Name) -> bool:
        """Tell whether a feature has a value for each cell, rather than for each case."""

    @property
    @abstractmethod
    def source_of_labels(self) -> Name:
        """What a message calls the place where the alternatives' labels are."""

    def group_rows(self, table: Table, metadata: Metadata) -> Key | None:
        """Find the rows of each case; None if each row is one."""
        return None

    def warnings(self, data: "ChoiceData") -> list[Warning]:
        """List the signs that training data has another layout."""
        return []

    def columns_of(self, name: Name) -> dict[Any, Name]:
        """Return a feature's column for each alternative, or under "" its one column."""
        return self.attributes.get(name) or {"": name}

    def columns_of_role(self, role: str) -> dict[Any, Name]:
        """Like `columns_of`, for the availability or the offset."""
        value = getattr(self.spec, role)
        return {} if value is None else self.columns_of(role_stem(role, value))

    def spare_column(self, stem: Name, label: Any) -> str:
        """Name the column in which a scenario can give an attribute to one that lacks it."""
        return f"{stem}[{label}]"

    def unknown(self, labels: list[Any] | None) -> list[Any]:
        """List the chosen labels that the model cannot predict, for lack of a class."""
        return []

    def advice_on_labels(self) -> str:
        """Say why the labels may not be the user's own; "" if there is no such sign."""
        return ""

    def find_columns(self, table: Table, feature: Name, *, transformed: bool) -> dict[Any, Name]:
        """Like `columns_of`, in the user's table; empty if that lacks the feature.

        With `transformed`, the layout describes what a pipeline makes of the table.
        """
        spelled = {feature_name(name): name for name in table.header.names}
        column = feature if feature in table else spelled.get(str(feature))
        return {} if column is None else {"": column}

    def stems_among(self, columns: list[Name]) -> list[Name]:
        """List the attributes that some columns may hold, to judge by their names."""
        return []

    def holds_levels(self, column: Name) -> bool:
        """Tell whether the model reads a column as levels, rather than as a quantity."""
        feature = self.columns_read.get(column)
        keys = [self.spec.scale, self.outside and self.outside[0]]
        return feature in (self.text or ()) or (column in keys and column not in self.features)

    @property
    def outside_name(self) -> Name:
        """The label of the unlabelled outside option, and the feature that is its constant."""
        assert self.outside is not None
        column, value = self.outside
        return f"{column}={value}" if isinstance(value, str) else column

    @cached_property
    def dense(self) -> list[Name]:
        """The features that are read one by one."""
        if len(self.sparse) == len(self.features):
            return []
        return list(filterfalse(set(self.sparse).__contains__, self.features))

    @cached_property
    def variables(self) -> list[Name]:
        """The dense features, then the traits that are none."""
        return list(dict.fromkeys([*self.dense, *as_list(self.spec.traits)]))

    @cached_property
    def columns_read(self) -> dict[Name, Name]:
        """Map each column that moves a prediction to its feature or trait, or else to None."""
        others = [*self.columns_of_role("offset").values(), *as_list(self.spec.scale)]
        names = [*self.variables, *self.sparse]
        read = {column: name for name in names for column in self.columns_of(name).values()}
        if self.outside is not None and self.outside_name in read:
            read.setdefault(self.outside[0], read.pop(self.outside_name))
        return read | {column: None for column in others if column not in read}


def role_stem(role: str, value: Any) -> Name:
    """Return the name under which `Layout.attributes` files the availability or the offset."""
    return role if isinstance(value, Mapping) else value


def saved_row_numbers(table: Table) -> list[Name]:
    """Find the columns that only number the rows, as files often have."""

    def numbers_rows(name: Name) -> bool:
        if not isinstance(name, str):
            return False
        from_r = len(table.header.names) > 1 and _ROW_NUMBERS_IF_CLOSE.fullmatch(name)
        if from_r or _PERHAPS_ROW_NUMBERS.fullmatch(name):
            values = table.column(name).dropna()
            whole = values.dtype.kind in "iuf" and values.is_unique and not (values % 1).any()
            # A fold or a subset has gaps.
            return whole and not (from_r and values.max() - values.min() > 3 * len(values))
        return bool(_ROW_NUMBERS.fullmatch(name))

    return list(filter(numbers_rows, table.header.names)) if table.header.named else []
