"""Validated data of either layout, before any term is known."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.columns import Columns
from sklearn_choice._data.keys import Key
from sklearn_choice._data.problems import Dropped, Problem
from sklearn_choice._data.spec import Metadata, Spec, as_list
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_numbers
from sklearn_choice._typing import BoolArray, FloatArray, Name


class Observations(ABC):
    """The rows of X and y, checked and grouped into choice sets.

    Construction reads the columns and lists the `problems`; `settle` then refuses or
    drops them and lays out the `sets`.
    """

    spec: Spec
    columns: Columns
    #: The features, each with the columns of X that hold it.
    sources: dict[Name, list[Name]]
    #: The shape of a prediction with one value per cell.
    shape: tuple[int, ...]
    problems: list[Problem]
    #: What `predict` returns; None without y.
    classes: NDArray[Any] | None = None
    #: The alternatives that `sets` numbers; None if they have no labels.
    labels: list[Any] | None = None
    #: The alternatives in the order of a categorical dtype.
    declared: list[Any] | None = None
    #: The clusters and the persons that `sets` numbers, by role.
    keys: dict[str, Key]
    sets: list[ChoiceSets]
    dropped: Dropped
    #: How many cases were set aside for having one alternative.
    n_single: int = 0

    @property
    @abstractmethod
    def ids(self) -> pd.Index:
        """The id of every case that was read, valid or not."""

    @abstractmethod
    def varying(self, features: list[Name], sets: ChoiceSets) -> list[NDArray[Any]]:
        """Return each feature as ``(n_slots, n_cases)``, finite also where unavailable."""

    @abstractmethod
    def per_case(self, features: list[Name], sets: ChoiceSets) -> list[NDArray[Any]]:
        """Return each feature as ``(n_cases,)``."""

    @abstractmethod
    def varies(self, feature: Name) -> bool:
        """Tell whether a feature can differ between the alternatives of a case."""

    @abstractmethod
    def require_constant(self, features: list[Name]) -> None:
        """Refuse case-specific features that vary within a case."""

    @abstractmethod
    def rows_in_use(self, column: Name) -> BoolArray | None:
        """Mark the rows of a column whose values can matter; None for all."""

    @abstractmethod
    def scaled_one_by_one(self) -> list[Name]:
        """List the offset and attributes whose columns a scaler has standardised."""

    @abstractmethod
    def _lay_out(self) -> list[ChoiceSets]:
        """Drop what is invalid, and arrange the rest."""

    def alternatives_with(self, feature: Name) -> list[Any] | None:
        """List the alternatives that have a column for a feature; None for all."""
        return None

    def rival_labels(self) -> list[Any]:
        """List the labels that meet another in some case; a sole one needs no terms."""
        return self.labels or []

    def rows_around(self, parts: list[ChoiceSets]) -> slice | None:
        """Return the stretch of rows over which the cells are scattered, if they are."""
        return None

    def settle(self, *, allow_empty: bool = False) -> "Observations":
        """Refuse or drop the problems, as `on_invalid` says, and lay out the rest."""
        for problem in self.problems:
            if self.spec.on_invalid == "raise" or problem.cells is None:
                raise problem.error(self.ids)
        self.dropped = Dropped()
        self.sets = self._lay_out()
        if self.classes is not None and not self.sets and not allow_empty:
            raise no_cases_error(self.spec, self.dropped.counts)
        return self

    def _read_case_roles(
        self, table: Table, metadata: Metadata, *, required: list[str]
    ) -> tuple[FloatArray | None, Name]:
        """Read the cluster and panel keys, and return the weights and their name."""
        spec = self.spec

        def wanted(role: str) -> bool:
            names = as_list(getattr(spec, role))
            return bool(names) and (role in required or all(name in table for name in names))

        self.keys = {
            role: Key(table.key(getattr(spec, role), role))
            for role in ("cluster", "panel")
            if wanted(role)
        }
        if metadata.sample_weight is None and not wanted("weight"):
            return None, None
        return read_weight(spec, table, metadata)

    def _with_case_values(self, sets: ChoiceSets, per_case: dict[str, Any]) -> ChoiceSets:
        return replace(sets, **{role: values[sets.cases] for role, values in per_case.items()})


def read_weight(spec: Spec, table: Table, metadata: Metadata) -> tuple[FloatArray, Name]:
    """Read each row's weight, and say where it came from."""
    given = metadata.sample_weight
    if given is None:
        name, series = spec.weight, table.column(spec.weight, "weight")
    elif spec.weight is None:
        given = np.full(table.n_rows, given) if np.isscalar(given) else given
        name, series = "sample_weight", table.beside(given, "sample_weight")
    else:
        raise ValueError(
            f"Both weight={spec.weight!r} and sample_weight were given. Use one of them; "
            "to combine two weights, multiply them into one column."
        )
    return read_numbers(series, f"The weight {name!r}").astype(float, copy=False), name


def no_cases_error(spec: Spec, dropped: Iterable[tuple[str, str]]) -> ValueError:
    """Explain that nothing is left to fit or score."""
    causes = "; ".join(reason for _, reason in dropped)
    causes = causes and f" after dropping those with {causes}"
    need = "both outcomes" if spec.several_chosen else "two available alternatives"
    hint = " For data with one row per case, use LogitClassifier." if spec.layout == "long" else ""
    return ValueError(
        f"No case is left to use{causes}. A case needs {need} and a weight above zero.{hint}"
    )


def required_roles(*, fitting: bool, scoring: bool) -> list[str]:
    """Name the case roles whose columns X must have; the others are read if present."""
    return ["weight", "panel", "cluster"] if fitting else ["weight", "panel"] if scoring else []
