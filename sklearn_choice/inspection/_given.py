"""Models whose coefficients no fit gave: published ones, and constants set to known shares."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, sparse

from sklearn_choice._core.block import Block
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.linalg import as_array
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.spec import Metadata
from sklearn_choice._design.design import Encoded
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.wrappers import fit_steps
from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._results.results import Results
from sklearn_choice._results.uncertainty import Uncertainty
from sklearn_choice._typing import Data, FloatArray, IntArray
from sklearn_choice._words import first_few
from sklearn_choice.inspection._places import NO_LABELS, labels_offered

# Published shares are rounded, so their sum may miss 1 by this much.
_ROUNDING = 0.011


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


@documented
def recalibrate(
    model: Any,
    X: Data,
    shares: Any,
    *,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> Any:
    """Copy a model, with the constants at which it predicts known shares on X.

    This carries a model from a survey to a market. All other terms stay as they are. The
    shares count as exact, so the new constants are only as uncertain as those terms make them.

    Parameters
    ----------
    <model, X>
    shares : dict or Series
        The share of each alternative that X offers. They must sum to 1.
    <groups, alternatives, sample_weight>

    Returns
    -------
    fitted estimator
        In the same wrappers as `model`. It has no log-likelihood of its own.

    Examples
    --------
    >>> from sklearn_choice import ConditionalLogitClassifier, recalibrate
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> from sklearn_choice.inspection import predicted_shares
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> model = ConditionalLogitClassifier(case="traveller", alternative="mode").fit(X, y)
    >>> market = recalibrate(model, X, {"air": 0.14, "bus": 0.09, "car": 0.64, "train": 0.13})
    >>> predicted_shares(market, X)["estimate"].round(2).tolist()
    [0.14, 0.09, 0.64, 0.13]
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    sample = ModelOnData(deepcopy(model), X, None, metadata, caller="recalibrate")
    results, labels = sample.require_probabilities().results, labels_offered(sample)
    if labels is None:
        raise ValueError(f"recalibrate {NO_LABELS}")
    target, data = _target(shares, labels), sample.read(keep=True)
    moves, codes = (
        _moves_of_constants(results, labels),
        positions_in(data.alternatives or [], labels),
    )

    def misfit(shifts: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Compare the log-odds against the first label; give their gradients too."""
        sums = data.blocks.sum(_share_sums, results, results.params + moves @ shifts, data)[codes]
        with np.errstate(divide="ignore", invalid="ignore"):
            logs, slopes = np.log(sums[:, 0] / target), sums[:, 1:] / sums[:, :1]
        return logs[1:] - logs[0], slopes[1:] - slopes[0]

    def equations(shifts: FloatArray) -> tuple[FloatArray, FloatArray]:
        gaps, slopes = misfit(shifts)
        return gaps, slopes @ moves

    shifts = optimize.root(equations, np.zeros(len(labels) - 1), jac=True, tol=1e-13).x
    gaps, slopes = misfit(shifts)
    if not np.abs(gaps).max() < 1e-8:
        raise ValueError(
            "No constants give these shares on X. An alternative's share must stay below that of "
            "the cases that offer it, and above that of the cases that offer nothing else."
        )
    # How the parameters follow a change in any of them, while the shares stay.
    follow = np.eye(len(moves)) - moves @ np.linalg.solve(slopes @ moves, slopes)
    sample.estimator._results = _moved(results, results.params + moves @ shifts, follow)
    return sample.model


def _target(shares: Any, labels: list[Any]) -> FloatArray:
    if not isinstance(shares, Mapping | pd.Series) or set(dict(shares)) != set(labels):
        raise ValueError(f"shares must be a dict with a share for each of {first_few(labels, 20)}.")
    target = np.array([shares[label] for label in labels], dtype=float)
    if not ((target > 0).all() and abs(target.sum() - 1) < _ROUNDING):
        raise ValueError(
            f"The shares must be above 0 and sum to 1; they sum to {target.sum():.6g}. Leave an "
            "alternative that nobody chooses out of X."
        )
    return target


def _moves_of_constants(results: Results, labels: list[Any]) -> FloatArray:
    """Mark, in a column for all labels but one, the constants of that alternative."""
    table = results.parameters
    owners = positions_in(labels, [label for _, label in table.names])
    is_free = table.of_kind(Kind.CONSTANT) & ~(table.is_constrained & ~table.is_tied)
    moves = is_free[:, None] & (owners[:, None] == np.arange(len(labels)))
    # A tie may join an alternative's constants in several classes, but nothing else.
    moves = moves[:, (moves[table.tie] == moves).all(axis=0) & moves.any(axis=0)]
    if moves.shape[1] < len(labels) - 1:
        raise ValueError(
            "recalibrate needs a free constant for every alternative but one. Fit the model with "
            "alternative= and fit_intercept=True, and without fixing, tying or bounding constants."
        )
    return moves[:, : len(labels) - 1] * 1.0


def _share_sums(block: Block, results: Results, params: FloatArray, data: Encoded) -> FloatArray:
    assert block.sets.alternative is not None
    outcomes = Outcomes(block.sets.alternative, len(data.alternatives or ()))
    size = block.sets.weighted(results.family.proba(block, params))
    gradient = results.family.log_proba_gradient(block, params, size, outcomes)
    return np.column_stack([outcomes.of_cells(size), as_array(gradient)])


def _moved(results: Results, params: FloatArray, follow: FloatArray) -> Results:
    estimate, covariance = results.estimate, results.uncertainty.covariance
    # A constant that had no estimate has one now.
    unbounded = follow @ estimate.unbounded
    unbounded[np.abs(unbounded) < 1e-9 * np.abs(estimate.unbounded).max(axis=0)] = 0.0
    return replace(
        results,
        estimate=replace(
            estimate,
            params=params,
            loss=np.nan,
            omitted=estimate.omitted & (params == estimate.params),
            unbounded=unbounded[:, unbounded.any(axis=0)],
        ),
        uncertainty=replace(
            results.uncertainty,
            covariance=None if covariance is None else follow @ covariance @ follow.T,
        ),
    )
