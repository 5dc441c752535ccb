"""How much each attribute can move utility, as conjoint studies report it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_choice._core.block import Block
from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.layout import role_stem
from sklearn_choice._data.spec import Metadata
from sklearn_choice._data.values import holds_numbers, values_of
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta, tidy_index
from sklearn_choice._evaluate.rows import Place
from sklearn_choice._typing import Data, FloatArray, Name
from sklearn_choice._words import feature_name
from sklearn_choice.inspection._changes import is_used
from sklearn_choice.inspection._moves import levels_in
from sklearn_choice.inspection._places import (
    cells_in_use,
    columns_of,
    describes_case,
    places_of,
    raw_columns,
)
from sklearn_choice.inspection._probing import is_linear, response_of

# Beyond this many values of a number, its quantiles stand for them.
_MAX_VALUES = 41
_MAX_FEATURES = 500


@documented
def attribute_importance(
    model: Any,
    X: Data,
    *,
    confidence: float = 0.95,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> pd.DataFrame:
    """Estimate each attribute's range of utility, as a share of the sum of all the ranges.

    The range runs from the attribute's worst to its best level in X, so it depends on the levels
    that the study showed. Interactions count at their mean over X, and random coefficients at
    their mean. Constants and the columns that describe a whole case are no attributes.

    Parameters
    ----------
    <model, X, confidence, groups, alternatives, sample_weight>

    Returns
    -------
    DataFrame
        Indexed by ``feature``, with the columns of `predicted_shares` and ``utility_range``.

    Examples
    --------
    >>> from sklearn_choice.inspection import attribute_importance
    <travel model>
    >>> attribute_importance(model, X)["estimate"].round(2).to_dict()
    {'gcost': 0.22, 'wait': 0.78}
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    sample = ModelOnData(model, X, None, metadata, caller="attribute_importance")
    results, delta = sample.results, Delta(sample.results)
    if (n_features := len(results.design.layout.features)) > _MAX_FEATURES:
        raise ValueError(
            f"attribute_importance compares up to {_MAX_FEATURES} attributes, but the model has "
            f"{n_features:,} features. Its feature_importances_ sizes up any number of them."
        )
    attributes = [name for name in _raw_features(sample) if not describes_case(sample, name)]
    if not attributes:
        raise ValueError("The model has no attribute that differs between a case's alternatives.")
    columns = [_mean_columns(sample, name) for name in attributes]

    def ranges(coefficients: FloatArray) -> FloatArray:
        means = results.family.mean_coefficients(coefficients)[: len(results.design.terms)]
        return np.array([np.ptp(by_level @ means) for by_level in columns])

    def shares(coefficients: FloatArray) -> FloatArray:
        found = ranges(coefficients)
        return found / (found.sum() or np.nan)

    index = tidy_index([(feature_name(name),) for name in attributes], ["feature"])
    table = delta.table([delta.of_function(shares)], index, confidence)
    table[["ci_lower", "ci_upper"]] = table[["ci_lower", "ci_upper"]].clip(0, 1)
    table.insert(4, "utility_range", ranges(results.coefficients))
    return table


def _raw_features(sample: ModelOnData) -> list[Name]:
    """List the raw columns and wide attributes that reach utility through a term."""
    layout = sample.design.layout
    if not sample.steps:
        outside = [] if layout.outside is None else [layout.outside_name]
        return [name for name in layout.features if name not in outside]
    owner = {
        column: stem for stem in layout.attributes for column in columns_of(sample, stem).values()
    }
    roles = [role_stem(role, getattr(layout.spec, role)) for role in ("offset", "availability")]
    roles += [] if layout.outside is None else [layout.outside[0]]
    names = dict.fromkeys(owner.get(column, column) for column in raw_columns(sample))
    return [name for name in names if name not in roles and is_used(sample, name)]


def _mean_columns(sample: ModelOnData, feature: Name) -> Any:
    """Average the terms' columns with the attribute at each level, less those at its first."""
    places = [sample.rows.offered(place) for place in places_of(sample, feature)]
    design, values = sample.design, _values(sample, feature, places)
    own = next((coding for coding in design.terms.generic if coding.feature == feature), None)
    if own and own.levels and not sample.steps and design.is_plain(feature):
        # Each level is one term, however many there are; the first, or an unseen one, is none.
        terms = np.array([-1, *design.terms_of(feature), -1])[positions_in(own.levels, values)]
        return sparse.eye_array(len(design.terms) + 1, format="csr")[terms][:, :-1]
    applies = np.logical_or.reduce(
        [cells_in_use(sample, place.alternative) & place.rows[:, None] for place in places]
    )
    weight = (applies * sample.rows.weight[:, None]).ravel()

    def sums(block: Block) -> FloatArray:
        return block.gradient(block.sets.take(weight) * block.sets.is_available)

    means = [
        sample.with_values(*((place, value) for place in places))
        .read(relative=False)
        .blocks.sum(sums)
        for value in values
    ]
    return (np.array(means) - means[0]) / weight.sum()


def _values(sample: ModelOnData, feature: Name, places: list[Place]) -> Any:
    if response_of(sample, places[0].column, places[0].rows).kind == "levels":
        found = levels_in(sample, places)
        if len(found) <= _MAX_VALUES or not holds_numbers(sample.table.column(places[0].column)):
            return found
    shown = [values_of(sample.table.column(place.column))[place.rows] for place in places]
    values = pd.Series(np.concatenate(shown)).dropna()
    if all(is_linear(sample, place.column) for place in places):
        return [values.min(), values.max()]
    if values.nunique() <= _MAX_VALUES:
        return values.unique()
    return values.quantile(np.linspace(0, 1, _MAX_VALUES), interpolation="nearest")
