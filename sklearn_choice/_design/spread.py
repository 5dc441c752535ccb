"""How widely each column varies, which is what `standardize` scales a penalty by."""

import numpy as np
from scipy import sparse

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.choices import ChoiceData
from sklearn_choice._data.stages import in_stages
from sklearn_choice._design.derived import FeatureValues
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._design.terms import Coding
from sklearn_choice._typing import FloatArray


def spreads(training: Encoded) -> FloatArray:
    """Give each term the standard deviation of its column; 1 if that has none."""
    terms = training.design.terms
    parts = training.partitions or Batches([training.choices])
    weight, total, squares = parts.sum(_moments, training.design)
    variance = squares / weight - (total / weight) ** 2
    by_column = np.sqrt(np.where(variance > 1e-12 * squares / weight, variance, 1.0))
    generic, specific = np.split(by_column, [len(terms.generic_terms)])
    # The spare place at the end takes the term -1, for none.
    by_term = np.ones(len(terms) + 1)
    by_term[terms.generic_terms] = generic
    by_term[terms.specific_terms[:, terms.n_ones :]] = specific
    return by_term[:-1]


def _moments(data: ChoiceData, design: Design) -> FloatArray:
    """Return each column's total weight, sum and sum of squares. Those of partitions add up.

    A column that describes the case counts once per case. Any other counts in every available
    cell, less the mean of its case.
    """
    terms = design.terms
    values = FeatureValues(data, terms.codings, design.derivation)
    moments = np.zeros((3, sum(coding.width for coding in terms.codings)))
    for sets in in_stages(data, data.sets) if data.spec.outcome == "count" else data.sets:
        moments += np.hstack(
            [
                np.zeros((3, 0)),
                *(_within_cases(values, coding, sets) for coding in terms.generic),
                *(_between_cases(values, coding, sets) for coding in terms.per_case),
                *(_within_cases(values, coding, sets) for coding in terms.per_alternative),
            ]
        )
    return moments


def _within_cases(values: FeatureValues, coding: Coding, sets: ChoiceSets) -> FloatArray:
    (found,) = values.of([coding], sets, per_case=False)
    found, available = np.broadcast_to(found, sets.shape), sets.is_available
    if coding.levels is None and coding.columns is None:
        # Relative to one slot, a large shift costs no digits.
        found = found - found[available.argmax(axis=0), np.arange(sets.n_cases)].astype(float)
        cells = found.T[available.T][:, None]
    else:
        cells = values.matrix(coding)[found.T[available.T]]
    starts = np.append(0, sets.sizes.cumsum())
    by_case = sparse.csr_array((np.ones(starts[-1]), np.arange(starts[-1]), starts)) @ cells
    weights = np.repeat(sets.weights, sets.sizes)
    squares = weights @ cells**2 - (sets.weights / sets.sizes) @ by_case**2
    return np.stack(np.broadcast_arrays(weights.sum(), 0.0, squares))


def _between_cases(values: FeatureValues, coding: Coding, sets: ChoiceSets) -> FloatArray:
    (found,) = values.of([coding], sets, per_case=True)
    if coding.levels is None and coding.columns is None:
        cases = found[:, None] - np.float64(coding.centre)
    else:
        cases = values.matrix(coding)[found]
    weights = np.array(sets.weights)
    return np.stack(np.broadcast_arrays(weights.sum(), weights @ cases, weights @ cases**2))
