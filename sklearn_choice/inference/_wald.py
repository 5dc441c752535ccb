"""The Wald test of linear restrictions on the coefficients."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.covariance import wald_statistic
from sklearn_choice._core.linalg import independent_columns, submatrix
from sklearn_choice._data.spec import as_list
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.hypotheses import ChiSquaredTest, wald_test_of_slopes
from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray, FloatArray
from sklearn_choice._words import first_few, term_name


def wald_test(model: Any, terms: Any = None, *, value: Any = 0.0) -> ChiSquaredTest:
    """Test that terms, or linear combinations of them, are zero or have given values.

    It uses the model's own covariance, so it holds under sampling weights and clusters.

    Parameters
    ----------
    model : fitted model, pipeline, search or FrozenEstimator
    terms : term, list, dict or array-like, optional
        By default all slopes. A term is ``"price"`` or ``("time", "car")``; a column's name
        stands for all its terms. A dict ``{term: factor}`` is one linear combination. A list
        of these is tested jointly. A restriction matrix has a row per combination and a
        column per row of ``coef_table()``; as a DataFrame, its columns name the terms.
    value : float or array-like, default=0.0
        What each term or combination equals under the hypothesis.

    Returns
    -------
    ChiSquaredTest
        With ``statistic``, ``df`` and ``p_value``. For a model without standard errors,
        such as a penalised one, the statistic is NaN and ``note`` says why.

    Examples
    --------
    >>> from sklearn_choice import ConditionalLogitClassifier
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> from sklearn_choice.inference import wald_test
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> model = ConditionalLogitClassifier(case="traveller", alternative="mode").fit(X, y)
    >>> wald_test(model, "income").df
    3
    >>> wald_test(model, {("income", "bus"): 1, ("income", "train"): -1}).df
    1
    """
    fit = ModelOnData(model, caller="wald_test")
    results = fit.results
    if terms is None:
        if np.any(value):
            raise ValueError("value= needs terms=, which says what has that value.")
        test = wald_test_of_slopes(results)
    else:
        test = _test(results, _restrictions(fit, terms), value)
    if results.uncertainty.covariance is None:
        return replace(test, note=f"There is no test, because {results.uncertainty.reason}.")
    if np.isnan(test.statistic):
        note = "There is no test, because the covariance is singular, as with too few clusters."
        return replace(test, note=note)
    return test


def _test(results: Results, matrix: FloatArray, value: Any) -> ChiSquaredTest:
    if np.ndim(value) > 1 or np.size(value) not in (1, len(matrix)):
        raise ValueError(
            f"value must be one number, or one for each of {len(matrix)} restrictions."
        )
    values = np.broadcast_to(np.asarray(value, dtype=float), len(matrix))
    if not (np.isfinite(matrix).all() and np.isfinite(values).all()):
        raise ValueError("The restrictions hold missing or infinite numbers.")
    testable, note = _testable(results, matrix)
    used = np.count_nonzero(matrix[testable], axis=0) > 0
    matrix, values = matrix[np.ix_(testable, used)], values[testable]

    kept = _independent_rows(matrix)
    if _independent_rows(np.column_stack([matrix, values])).sum() > kept.sum():
        raise ValueError("The restrictions contradict each other.")
    matrix, values = matrix[kept], values[kept]
    covariance = matrix @ submatrix(results.covariance, used) @ matrix.T
    statistic = wald_statistic(matrix @ results.coefficients[used] - values, covariance)
    return ChiSquaredTest("Wald test", statistic, len(matrix), note)


def _independent_rows(matrix: FloatArray) -> BoolArray:
    # A factor's size reflects its column's units, which must not decide.
    size = np.abs(matrix).max(axis=0)
    scaled = matrix / np.where(size > 0, size, 1.0)
    return independent_columns(scaled @ scaled.T)


def _testable(results: Results, matrix: FloatArray) -> tuple[BoolArray, str]:
    """Refuse terms without an estimate, but pass over an omitted one among other terms."""

    def listed(marked: BoolArray) -> str:
        places = np.flatnonzero(marked & matrix.any(axis=0))
        return first_few([term_name(results.names[place]) for place in places], quote=False)

    if separated := listed(results.separated):
        raise ValueError(
            f"{separated} is separated and has no finite estimate. Use likelihood_ratio_test."
        )
    omitted = listed(results.omitted)
    testable = np.count_nonzero(matrix[:, results.omitted], axis=1) == 0
    if omitted and (not testable.any() or matrix[~testable][:, ~results.omitted].any()):
        raise ValueError(f"{omitted} was omitted from the model, so it cannot be tested.")
    return testable, omitted and f"The test leaves out {omitted}, which the model omitted."


def _restrictions(fit: ModelOnData, terms: Any) -> FloatArray:
    """Read any way to give restrictions as a matrix with a column per term."""
    n_terms = len(fit.term_names)
    if isinstance(terms, pd.DataFrame):
        terms = terms.to_dict("records")
    elif isinstance(terms, Mapping | pd.Series) or _is_one_term(fit, terms):
        terms = [terms]
    items = as_list(terms)
    if items and all(map(_is_numeric, items)):
        matrix = np.atleast_2d(np.array(items, dtype=float))
    else:
        matrix = np.array([row for item in items for row in _rows(fit, item)])
    if not matrix.any():
        raise ValueError("terms= holds no restriction. Leave it out to test all slopes.")
    if matrix.shape[1:] != (n_terms,):
        raise ValueError(
            f"A restriction matrix needs {n_terms} columns, one per row of coef_table(); got the "
            f"shape {matrix.shape}."
        )
    return matrix


def _is_one_term(fit: ModelOnData, terms: Any) -> bool:
    """Tell ``("time", "car")`` from a tuple of several terms."""
    if not isinstance(terms, tuple) or len(terms) != 2 or not isinstance(terms[0], str):
        return False
    return terms in fit.term_names or not _places(fit, terms[1])


def _is_numeric(item: Any) -> bool:
    if isinstance(item, Mapping | pd.Series):
        return False
    return all(isinstance(entry, Real | np.bool_) for entry in as_list(item))


def _rows(fit: ModelOnData, item: Any) -> FloatArray:
    """Give a linear combination one row, and a name a row for each of its terms."""
    identity = np.eye(len(fit.term_names))
    if not isinstance(item, Mapping | pd.Series):
        return identity[_places(fit, item) or [fit.results.position(item)]]
    places = [
        found[0] if len(found := _places(fit, term)) == 1 else fit.results.position(term)
        for term, _ in item.items()
    ]
    return np.array([[factor for _, factor in item.items()]], dtype=float) @ identity[places]


def _places(fit: ModelOnData, name: Any) -> list[int]:
    """Find the terms that go by a name: one term, one level's, or all of a column's."""
    features = fit.results.design.terms.features
    columns = [None if feature is None else fit.column_name(feature) for feature in features]
    return [
        place
        for place, term in enumerate(fit.term_names)
        if name in (term, term[0], *columns[place : place + 1]) and name is not None
    ]
