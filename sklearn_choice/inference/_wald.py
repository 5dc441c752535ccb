"""The Wald test of linear restrictions on the coefficients."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.covariance import wald_statistic
from sklearn_choice._core.linalg import independent_columns, submatrix
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._data.spec import as_list
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.hypotheses import ChiSquaredTest, wald_test_of_slopes
from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray, FloatArray


@documented
def wald_test(model: Any, terms: Any = None, *, value: Any = 0.0) -> ChiSquaredTest:
    """Test that terms, or linear combinations of them, are zero or have given values.

    It uses the model's own covariance, so it holds under sampling weights and clusters.
    With G clusters the p-value is that of the F test with G - 1 degrees of freedom.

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
    >>> from sklearn_choice.inference import wald_test
    <travel model>
    >>> wald_test(model, "income").df
    3
    >>> wald_test(model, {("income", "bus"): 1, ("income", "train"): -1}).df
    1
    """
    fit = ModelOnData(model, caller="wald_test")
    results = fit.results
    results.require_coefficients()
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
    matrix, values = matrix[testable], values[testable]
    distances, moving = matrix @ results.coefficients - values, _by_free_terms(results, matrix)
    # What the fixed terms contribute moves to the other side of each restriction.
    values = values - (matrix - moving) @ results.coefficients
    used, kept = np.count_nonzero(moving, axis=0) > 0, _independent_rows(moving)
    if _independent_rows(np.column_stack([moving, values])).sum() > kept.sum():
        raise ValueError("The restrictions contradict each other.")
    moving = moving[np.ix_(kept, used)]
    covariance = moving @ submatrix(results.covariance, used) @ moving.T
    statistic = wald_statistic(distances[kept], covariance)
    return ChiSquaredTest("Wald test", statistic, len(moving), note, results.uncertainty.df)


def _independent_rows(matrix: FloatArray) -> BoolArray:
    # A factor's size reflects its column's units, which must not decide.
    size = np.abs(matrix).max(axis=0)
    scaled = matrix / np.where(size > 0, size, 1.0)
    return independent_columns(scaled @ scaled.T)


def _testable(results: Results, matrix: FloatArray) -> tuple[BoolArray, str]:
    """Refuse terms without an estimate, but pass over an omitted or fixed one among others."""
    listed, used = results.parameters.listed, matrix.any(axis=0)
    for marked, fault in (
        (results.separated, "is separated and has no finite estimate"),
        (results.on_bound, "is at a bound, where it has no standard error"),
    ):
        if (marked & used).any():
            raise ValueError(f"{listed(marked & used)} {fault}. Use likelihood_ratio_test.")
    omitted = listed(results.omitted & used)
    testable = np.count_nonzero(matrix[:, results.omitted], axis=1) == 0
    if omitted and (not testable.any() or matrix[~testable][:, ~results.omitted].any()):
        raise ValueError(f"{omitted} was omitted from the model, so it cannot be tested.")
    notes = [f"The test leaves out {omitted}, which the model omitted."] if omitted else []
    settled = ~_by_free_terms(results, matrix).any(axis=1)
    if imposed := listed(np.count_nonzero(matrix[settled], axis=0) > 0):
        if not (testable & ~settled).any():
            raise ValueError(f"The model's fixed= or tied= settles that about {imposed} already.")
        notes.append(f"The test leaves out what fixed= or tied= settles about {imposed}.")
    return testable & ~settled, " ".join(notes)


def _by_free_terms(results: Results, matrix: FloatArray) -> FloatArray:
    return np.array([results.parameters.to_free(row) for row in matrix])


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
        matrix = np.array([row for item in items for row in _rows(fit.parameters, item)])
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
    return terms in fit.term_names or not fit.parameters.find(terms[1])


def _is_numeric(item: Any) -> bool:
    if isinstance(item, Mapping | pd.Series):
        return False
    return all(isinstance(entry, Real | np.bool_) for entry in as_list(item))


def _rows(parameters: Parameters, item: Any) -> FloatArray:
    """Give a linear combination one row, and a name a row for each of its terms."""
    identity = np.eye(len(parameters))
    if not isinstance(item, Mapping | pd.Series):
        return identity[parameters.positions(item)]
    places = [parameters.position(term) for term, _ in item.items()]
    return np.array([[factor for _, factor in item.items()]], dtype=float) @ identity[places]
