"""A model, in any wrapping, beside raw data."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.utils import indexable

from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.predictions import Predictions
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.containers import is_frame, take_rows
from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.roles import check_roles
from sklearn_choice._data.spec import NO_METADATA, Metadata
from sklearn_choice._data.table import Table, require_same_order
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._evaluate import guards, wrappers
from sklearn_choice._evaluate.editing import overwritten, with_columns
from sklearn_choice._evaluate.evaluation import evaluate
from sklearn_choice._evaluate.lineage import Lineage, trace
from sklearn_choice._evaluate.rows import Place, RowMap
from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._models.classifier import ChoiceClassifier
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data, FloatArray, IntArray, Name, Term
from sklearn_choice._words import feature_name


@dataclass(frozen=True, eq=False)
class ModelOnData:
    """An estimator, pipeline, search or `FrozenEstimator`, and the data that the user gave it.

    Everything is computed when it is first needed. `take` and `refit` need no fitted model.
    """

    model: Any
    X: Data = None
    y: Data = None
    metadata: Metadata = NO_METADATA
    _: KW_ONLY
    #: Any of `ROLES`. They describe the data to a classifier from elsewhere. For one of ours,
    #: `alternative` and `offset` replace its own in the null model, and None removes them.
    roles: Mapping[str, Any] = field(default_factory=dict)
    #: For messages: the public function that asks, and what it calls the model.
    caller: str = "This function"
    name: str = "the model"

    def __post_init__(self) -> None:
        check_roles(self.roles)
        # A step may drop the index, after which the estimator cannot check this.
        for what, values in {"y": self.y, **self.metadata.given}.items():
            require_same_order(self.X, values, what)

    # The model

    @property
    def steps(self) -> list[Any]:
        """The fitted transformers that come before the estimator."""
        return self._chain[:-1]

    @property
    def estimator(self) -> Any:
        """The fitted estimator inside all wrappers."""
        return self._chain[-1]

    @cached_property
    def lineage(self) -> dict[Name, Lineage]:
        """Where each column that the estimator gets from the steps comes from."""
        return trace(self.steps, self.design.layout.header)

    @property
    def layers(self) -> list[Any]:
        """The wrappers as they were set up, fitted or not, and then the estimator."""
        return list(wrappers.layers(self.model))

    @property
    def has_search(self) -> bool:
        """Whether a fit chooses some parameters by cross-validation."""
        return any(hasattr(layer, "cv") for layer in self.layers)

    @property
    def is_ours(self) -> bool:
        return isinstance(self.estimator, ChoiceModel)

    @property
    def is_ordinary_binary(self) -> bool:
        """Whether it is one of ours that would take the rows of long data for cases."""
        # A model of ranks or counts has no classes.
        classes = getattr(self.estimator, "classes_", ())
        return self.is_ours and self.estimator._is_ordinary and len(classes) == 2

    @cached_property
    def results(self) -> Results:
        """The fit, for which the estimator must be one of this package's."""
        if not self.is_ours:
            raise TypeError(
                f"{self.caller} needs a model from sklearn_choice, such as LogitClassifier; "
                f"got {type(self.estimator).__name__}."
            )
        return self.estimator._fitted()

    @property
    def design(self) -> Design:
        return self.results.design

    def require_probabilities(self) -> Self:
        """Refuse all but this package's classifiers."""
        if self.results and not isinstance(self.estimator, ChoiceClassifier):
            raise TypeError(
                f"{self.caller} needs choice probabilities, which "
                f"{type(self.estimator).__name__} does not give."
            )
        return self

    @property
    def has_names(self) -> bool:
        """Whether the columns are known by name, so that two models' terms can be matched."""
        return bool(self._column_names)

    def column_name(self, feature: Name) -> str:
        """Name a feature as the user knows it, also where a pipeline handed on an array."""
        name = self._column_names.get(feature, feature_name(feature))
        return name.removeprefix("remainder__")

    @cached_property
    def parameters(self) -> Parameters:
        """The table of the terms, with `column_name` for each feature."""
        self.results.require_coefficients()
        table, names = self.results.parameters, []
        columns: list[Name] = []
        for (name, label), feature in zip(table.names, table.columns, strict=True):
            known = None if feature is None else self.column_name(feature)
            names.append((name.replace(feature_name(feature), known, 1) if known else name, label))
            columns.append(known)
        return replace(table, names=names, columns=columns)

    @property
    def term_names(self) -> list[Term]:
        return self.parameters.names

    # The data

    @cached_property
    def table(self) -> Table:
        """The raw columns."""
        return self.model_table if self.is_ours and not self.steps else Table(self.X)

    @cached_property
    def transformed(self) -> Data:
        """X after the steps, as the estimator gets it."""
        X = self.X
        for step in self.steps:
            X = step.transform(X)
        if self.steps and is_frame(self.X):
            guards.check_outside_labels(self, X)
        return X

    @cached_property
    def model_table(self) -> Table:
        """The columns of `transformed`, under the names that the estimator knows."""
        return Table(self.transformed, self.design.layout.header)

    @cached_property
    def choices(self) -> ChoiceData:
        """X as checked choice sets with their weights; y plays no part."""
        design, table = self.design, self.model_table
        if (weight := design.spec.weight) is not None and weight not in table:
            raise ValueError(
                f"The model weights its cases by {weight!r}, but X has no such column, so the mean "
                f"over cases would be another one. Add it; to count all cases alike, pass "
                f"X.assign(**{{{weight!r}: 1}})."
            )
        return design.observe(table, None, self.metadata, weighted=True)

    @cached_property
    def rows(self) -> RowMap:
        """Each row's case, weight and alternative."""
        return RowMap(self.choices)

    def read(self, *, relative: bool = True, keep: bool = False) -> Encoded:
        """Turn `choices` into blocks; see `Design.encode`."""
        data = self.design.encode(self.choices, relative=relative, keep=keep)
        if not data.blocks.count():
            raise ValueError("X has no valid case with an available alternative and a weight.")
        return data

    # Changed copies

    def take(self, rows: IntArray) -> Self:
        """Return some rows of X, y and the metadata, by position."""
        parts = (self.X, self.y, *vars(self.metadata).values())
        X, y, *beside = (_rows_of(part, rows) for part in parts)
        return self._on(X=X, y=y, metadata=Metadata(*beside))

    def with_X(self, X: Data) -> Self:
        return self._on(X=X)

    def with_columns(self, columns: Mapping[Name, pd.Series]) -> Self:
        """Replace some raw columns, in a copy of X."""
        return self.with_X(with_columns(self.X, self.table, columns)) if columns else self

    def with_values(self, *changes: tuple[Place, Any]) -> Self:
        """Put new values, one or one per row, in some places of a copy of X."""
        columns: dict[Name, pd.Series] = {}
        for place, values in changes:
            name = place.column
            old = columns[name] if name in columns else self.table.column(name)
            columns[name] = overwritten(old, place.rows, values)
        return self.with_columns(columns)

    def with_weights(self, weights: FloatArray, column: Name) -> Self:
        """Replace the weights: those in a raw column, or else `sample_weight`."""
        if column is None:
            return self._on(metadata=replace(self.metadata, sample_weight=weights))
        return self.with_columns({column: pd.Series(weights)})

    def with_model(self, model: Any) -> Self:
        return replace(self, model=model)

    def after_first_step(self) -> Self:
        """Pair the rest of a pipeline with what its first step makes of X."""
        first, *rest = self._chain
        return replace(self, model=make_pipeline(*rest), X=first.transform(self.X))

    # Fitting and predicting

    def refit(self, start: Results | None = None) -> Any:
        """Return a clone of the whole model, fitted to these rows, and from `start` if given."""
        model = wrappers.unfitted(self.model)
        if start is not None and start.family.has_coefficients and not self.has_search:
            *_, estimator = wrappers.layers(model)
            estimator.set_params(warm_start=True)._results = start
        return model.fit(self.X, self.y, **wrappers.fit_keywords(model, self.metadata.given))

    def predictions(self, null: str | None = None) -> Predictions:
        """Predict with any classifier, and set the result beside the choices."""
        return evaluate(self, null)

    def log_proba(self, classes: list[Any]) -> FloatArray:
        """Predict a column per class; one that this fit never saw gets probability 0."""
        estimator, keys = self.estimator, self.metadata
        if isinstance(estimator, ChoiceClassifier):
            known = estimator.predict_log_proba(
                self.transformed, groups=keys.groups, alternatives=keys.alternatives
            )
        else:
            with np.errstate(divide="ignore"):
                known = np.log(self.model.predict_proba(self.X))
        padded = np.column_stack([known, np.full(len(known), -np.inf)])
        return padded[:, positions_in(estimator.classes_.tolist(), classes)]

    @cached_property
    def _chain(self) -> list[Any]:
        """The steps and the estimator, once it is sure that they fit the model as it was meant."""
        *steps, estimator = chain = wrappers.fitted_chain(self.model)
        if steps and isinstance(estimator, ChoiceModel):
            guards.check_steps(steps, estimator, self.X)
        return chain

    def _on(self, **data: Any) -> Self:
        """Pair the model with other data, and keep what is known of the model alone."""
        copy, known = replace(self, **data), vars(self)
        vars(copy).update({name: known[name] for name in ("_chain", "lineage") if name in known})
        return copy

    @cached_property
    def _column_names(self) -> dict[Name, str]:
        header = self.design.layout.header
        if any(isinstance(name, str) for name in header.names):
            return {name: feature_name(name) for name in header.names}
        names = getattr(self.steps[0], "feature_names_in_", None) if self.steps else None
        if names is None:
            return {}
        try:
            for step in self.steps:
                names = step.get_feature_names_out(names)
        except AttributeError:
            return {}
        return dict(zip(header.names, map(str, names), strict=False))


def _rows_of(values: Data, rows: IntArray) -> Data:
    if values is None or np.isscalar(values):
        return values
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        return values.take(rows)
    return take_rows(indexable(values)[0], rows)
