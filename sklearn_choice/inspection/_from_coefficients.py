"""A fitted model from published coefficients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_choice._core.block import Block
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._data.spec import Metadata
from sklearn_choice._design.design import Encoded
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate.wrappers import fit_steps
from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._results.results import Results
from sklearn_choice._results.uncertainty import Uncertainty
from sklearn_choice._typing import Data, FloatArray, IntArray


@documented
def from_coefficients(
    estimator: Any,
    X: Data,
    coefficients: Any,
    covariance: Any = None,
    *,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> Any:
    """Make a fitted model from published coefficients, without any choices.

    Parameters
    ----------
    estimator : estimator of this package, or a pipeline that ends in one
        It says what the terms are, and is not changed.
    X : DataFrame or array
        Rows that show every alternative and level, and which columns vary within a case.
    coefficients : dict or Series
        A value for each term, named as in `coef_table`. Terms that the estimator fixes may be
        left out, and so may all but one of a tie.
    covariance : DataFrame or array, optional
        Labelled by term, or else in the order of `coefficients`. Without it nothing has errors.
    <groups, alternatives, sample_weight>

    Returns
    -------
    fitted estimator
        It predicts, scores and explains as a fit does, but has no log-likelihood of its own.

    Examples
    --------
    >>> from sklearn_choice import ConditionalLogitClassifier, from_coefficients
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> logit = ConditionalLogitClassifier(case="traveller", features=["gcost", "wait"])
    >>> model = from_coefficients(logit, X, {"gcost": -0.02, "wait": -0.01})
    >>> model.predict_proba(X)[:4, 1].round(2).tolist()
    [0.12, 0.17, 0.17, 0.54]
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    model, final, X = fit_steps(estimator, X)
    if not isinstance(final, ChoiceModel):
        raise TypeError(
            "from_coefficients needs a model from sklearn_choice, alone or at the end of a "
            f"pipeline; got {type(final).__name__}."
        )
    spec = final._spec()
    final._check_params(spec)
    data = final._read_training(spec, X, None, metadata)
    design = data.design.uncentred()
    family, table = final._specify(design)
    table = final._constrain(table).changed(..., l1=0.0, l2=0.0)
    if not isinstance(coefficients, Mapping | pd.Series):
        raise TypeError(
            "coefficients must be a dict or a Series by term, such as {'price': -0.1, "
            "('const', 'bus'): 0.5} or model.coef_table()['coef']."
        )
    places = np.array([table.position(term) for term, _ in coefficients.items()], dtype=np.intp)
    params = _all_values(table, places, [value for _, value in coefficients.items()])
    final._results = Results(
        design=design,
        family=family.at(data, params),
        parameters=table,
        estimate=_as_estimate(params, data),
        uncertainty=_given_uncertainty(table, places, covariance),
        n_cases=design.counts.n_cases,
        log_likelihood_null=np.nan,
        log_likelihood_no_slopes=np.nan,
    )
    return model


def _all_values(table: Parameters, places: IntArray, values: list[float]) -> FloatArray:
    """Complete the given values by the constraints, and refuse those that break one."""
    params, given = np.full(len(table), np.nan), np.array(values, dtype=float)
    params[table.tie[places]] = given
    if missing := table.listed(table.free & ~np.isfinite(params)):
        raise ValueError(
            f"coefficients has no finite value for {missing}. Give every term one, 0 if need be; "
            "the base of the published constants goes in base_alternative=."
        )
    params = table.complete(params)
    wrong = (params < table.lower) | (params > table.upper)
    wrong[places] |= ~np.isclose(params[places], given, rtol=1e-6, atol=0)
    if wrong.any():
        raise ValueError(
            f"The values of {table.listed(wrong)} are out of bounds, or differ from those that "
            "the estimator's fixed= or tied= gives them."
        )
    return params


def _as_estimate(params: FloatArray, data: Encoded) -> Estimate:
    def variances(block: Block) -> FloatArray:
        return block.variances(block.sets.is_available / block.sets.sizes)

    spreads, nothing = np.ones(len(params)), np.zeros(len(params), dtype=bool)
    spreads[: len(data.design.terms)] = data.blocks.sum(variances) / data.design.counts.total_weight
    return Estimate(
        params=params,
        loss=np.nan,
        hessian=None,
        information=sparse.diags_array(spreads, format="csr"),
        omitted=nothing,
        unbounded=np.zeros((len(params), 0)),
        on_bound=nothing,
        identified=~nothing,
        n_iter=0,
        converged=True,
    )


def _given_uncertainty(table: Parameters, places: IntArray, covariance: Any) -> Uncertainty:
    if covariance is None:
        return Uncertainty("given", None, reason="no covariance came with the coefficients")
    matrix, rows, columns = np.asarray(covariance, dtype=float), places, places
    if isinstance(covariance, pd.DataFrame) and not isinstance(covariance.index, pd.RangeIndex):
        rows, columns = (np.array(list(map(table.position, axis))) for axis in covariance.axes)
    full = np.full((len(table),) * 2, np.nan)
    if matrix.shape == (len(rows), len(columns)):
        # A fit reports NaN for the terms that it did not estimate.
        full[np.ix_(table.tie[rows], table.tie[columns])] = np.nan_to_num(matrix)
    full[~table.free] = full[:, ~table.free] = 0.0
    errors = np.sqrt(np.abs(full.diagonal()))
    scaled = full / np.outer(*[np.where(errors > 0, errors, 1.0)] * 2)
    if not np.allclose(scaled, scaled.T, atol=1e-6) or np.linalg.eigvalsh(scaled)[0] < -1e-3:
        raise ValueError(
            "covariance must be a symmetric, positive semi-definite matrix with a row and a column "
            "for each coefficient. For errors alone, use np.diag(errors**2)."
        )
    return Uncertainty("given", table.to_terms(table.to_terms(full).T))
