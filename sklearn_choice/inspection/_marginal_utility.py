"""The utility of one unit of a column, in its units before any pipeline rescales it."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from sklearn_choice._core.parameters import Kind
from sklearn_choice._design.editing import holds_numbers, values_of
from sklearn_choice._design.terms import feature_name
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta, Quantity
from sklearn_choice._typing import Data, FloatArray, IntArray, Name, Term
from sklearn_choice._words import first_few, term_name
from sklearn_choice.inspection._block_sums import STEP
from sklearn_choice.inspection._places import (
    columns_of,
    split_target,
)
from sklearn_choice.inspection._probing import shifts


@dataclass(frozen=True)
class MarginalUtility:
    """A term's coefficient, or its mean if it is random, times a change of units."""

    delta: Delta
    #: As the user named it.
    term: Term
    position: int
    factor: float = 1.0

    @property
    def quantity(self) -> Quantity:
        """The value at the estimates."""
        params, terms = self.delta.results.params, self.delta.results.design.terms
        if self._is_linear:
            gradient = np.eye(1, len(params), self.position)
            if self.position < terms.n_constants:
                gradient[0, : len(terms)] -= terms.shift[self.position]
            return self.delta.quantity(self.factor * gradient @ params, self.factor * gradient)
        steps = STEP * np.eye(len(params))
        gradient = (self._means(params + steps) - self._means(params - steps)) / (2 * STEP)
        return self.delta.quantity(self._means(params[None]), gradient[None])

    def at(self, positions: IntArray, shifts: FloatArray) -> FloatArray:
        """Return the value for each row of shifts in some of the parameters."""
        if self._is_linear:
            quantity = self.quantity
            return quantity.value + shifts @ quantity.gradient[0, positions]
        params = np.tile(self.delta.results.params, (len(shifts), 1))
        params[:, positions] += shifts
        return self._means(params)

    @property
    def _is_linear(self) -> bool:
        return self.delta.results.parameters.kinds[self.position] != Kind.LOG_SLOPE

    def _means(self, rows: FloatArray) -> FloatArray:
        means = map(self.delta.results.family.mean_coefficients, rows)
        return self.factor * np.array([mean[self.position] for mean in means])


def marginal_utility(sample: ModelOnData, delta: Delta, term: Any) -> MarginalUtility:
    """Find a term that is named by its raw column, or else as `coef_table` names it."""
    results, (feature, label) = delta.results, split_target(term)
    source, factor = _through_pipeline(sample, feature, label) or (feature, 1.0)
    position = results.parameters.position(
        feature_name(source) if label == "" else (feature_name(source), label)
    )
    terms = results.design.terms
    if position >= len(terms):
        raise ValueError(f"{term!r} is a scale or a spread, not the coefficient of a column.")
    columns = [coding.feature for coding in (*terms.per_case, *terms.per_alternative)]
    if sample.steps and position < terms.n_constants and columns:
        raise ValueError(
            f"A constant holds where {first_few(columns)} is zero, and a pipeline may move that "
            f"zero, so {term!r} has no value in the raw units. Fit the model without the "
            "pipeline, or value an alternative with consumer_surplus and Scenario(remove=...)."
        )
    return MarginalUtility(
        delta, (feature_name(feature), results.names[position][1]), position, factor
    )


def utility_of_price(sample: ModelOnData, delta: Delta, price: Any) -> MarginalUtility:
    """Like `marginal_utility`, for the term that turns utility into money."""
    utility = marginal_utility(sample, delta, price)
    if utility.position in delta.results.family.random_terms:
        raise ValueError(
            f"The price {term_name(utility.term)!r} has a random coefficient, so the ratio to its "
            "mean is nobody's value of money, and the mean of the ratio need not exist. Refit "
            "with the price left out of random=."
        )
    return utility


def _through_pipeline(sample: ModelOnData, feature: Name, label: Any) -> tuple[Name, float] | None:
    """Follow a column from the first step that has it; None if only the estimator does."""
    X = sample.X
    for first, transformer in enumerate(sample.steps):
        X = _made_up_rows(sample) if X is None else X
        stage = ModelOnData(make_pipeline(*sample.steps[first:], sample.estimator), X)
        columns = columns_of(stage, feature)
        names = [columns[label]] if label in columns else list(columns.values())
        series = [stage.table.column(name) for name in names]
        if series and all(holds_numbers(column) or column.dtype == bool for column in series):
            found = [_linear_path(stage, name) for name in names]
            source, slope = found[0] or (None, np.nan)
            if all(path and path[0] == source and np.isclose(path[1] / slope, 1) for path in found):
                return source, slope
            raise ValueError(
                f"The pipeline does not pass {feature!r} on as one term in proportion to it, so a "
                "unit of it has no single value. Name a term of the final estimator, as in "
                "model[-1], or use marginal_effects."
            )
        X = transformer.transform(X)
    return None


def _linear_path(stage: ModelOnData, column: Name) -> tuple[Name, float] | None:
    """Return the one feature that a column moves, and by how much per unit."""
    size = np.abs(values_of(stage.table.column(column)).astype(float))
    known = np.isfinite(size)
    steps = size + (size[known].max(initial=0.0) or 1.0)
    try:
        moved = shifts(stage, column, [steps])
    except (ValueError, KeyError):
        return None
    slopes = {name: (change[0] / steps)[known] for name, change in moved.items() if change.any()}
    if len(slopes) != 1:
        return None
    ((name, slope),) = slopes.items()
    feature = stage.results.design.layout.columns_read[name]
    is_linear = feature is not None and np.allclose(slope, slope[0], rtol=1e-5, atol=0)
    return (feature, float(slope.mean())) if is_linear else None


def _made_up_rows(sample: ModelOnData) -> Data:
    """Make rows that the pipeline takes: numbers of many sizes, and known categories."""
    first, sizes = sample.steps[0], 10.0 ** np.arange(10)
    try:
        if hasattr(first, "feature_names_in_"):
            columns = dict.fromkeys(first.feature_names_in_, sizes)
            known = dict(_categories(sample.steps))
            X = pd.DataFrame({name: known.get(name, values) for name, values in columns.items()})
        else:
            X = np.tile(sizes[:, None], first.n_features_in_)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            _ = sample.with_X(X).transformed
    except Exception as error:
        raise ValueError(
            "The units of the raw columns cannot be found, because the pipeline does not take "
            "made-up rows. Pass some real ones as X=."
        ) from error
    return X


def _categories(transformers: Any) -> Iterator[tuple[Name, Any]]:
    """Yield a known level of each column that an encoder reads, however deep it lies."""
    for transformer in transformers:
        names = getattr(transformer, "feature_names_in_", ())
        for name, levels in zip(names, getattr(transformer, "categories_", ()), strict=False):
            yield name, levels[0]
        steps = getattr(transformer, "transformers_", getattr(transformer, "steps", ()))
        yield from _categories(step[1] for step in steps)
