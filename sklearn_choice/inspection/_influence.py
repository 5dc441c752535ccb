"""Which cases pull hardest on a fitted logit."""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.linalg import independent_columns, submatrix, unit_axes
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.spec import Metadata
from sklearn_choice._design.design import Encoded
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.deletion.leverage import (
    Cases,
    Weighting,
    diagnose_cases,
    read_casewise,
)
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice._words import counted


@documented
def influence(
    model: Any,
    X: Data,
    y: Data,
    *,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> pd.DataFrame:
    """Measure each training case's leverage, residual and pull on the coefficients.

    With two alternatives these are R's ``hatvalues``, ``rstudent`` and
    ``cooks.distance``. With more they come from the case's block of the hat matrix.

    Parameters
    ----------
    model : fitted logit, or a pipeline, search or FrozenEstimator around one
        A `LogitClassifier` or `ConditionalLogitClassifier`.
    X, y, groups, alternatives, sample_weight
        The data that the model was fitted on, as given to ``fit``, in any order.

    Returns
    -------
    DataFrame
        A row for each case that took part in the fit, indexed by its id, in order of
        first appearance. Under frequency weights a row describes one copy of its case.

        ``leverage``
            The trace of the case's block of the hat matrix.
        ``standardized_leverage``
            The leverage over its mean.
        ``studentized_residual``
            The root of the fall in deviance if the case were left out. With two labelled
            alternatives it is negative if the first was chosen; otherwise it has no sign.
        ``cooks_distance``
            The squared change in the coefficients, in standard errors, per term.

        The last two are NaN for a case that alone determines a term.

    Examples
    --------
    >>> from sklearn_choice.inspection import influence
    <travel model>
    >>> print(influence(model, X, y)["leverage"].sum().round(6))  # the number of terms
    8.0
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    fit = ModelOnData(model, X, y, metadata, caller="influence")
    results = fit.results
    if not results.family.has_iia:
        scaled = "" if (scale := results.design.spec.scale) is None else f" with scale={scale!r}"
        raise TypeError(
            "influence needs a LogitClassifier or a ConditionalLogitClassifier without scale=: "
            f"{type(fit.estimator).__name__}{scaled} has no hat matrix."
        )
    if results.firth or results.estimate.hessian is None:
        reason = "has Firth's penalty" if results.firth else "has too many terms for a Hessian"
        raise ValueError(f"influence needs the hat matrix of a plain fit, but the model {reason}.")
    if not results.is_fit:
        raise ValueError("influence needs a fit, but these coefficients were given or changed.")
    advice = "Write each choice as a case of its own, or use inference.bootstrap."
    results.design.spec.require_single_choices("influence", advice)
    if y is None:
        raise ValueError("influence needs y, the actual choices.")
    data = read_casewise(results, fit.transformed, y, metadata)
    with blas_threads_for(len(results.names)):
        _require_training_data(results, data, fit.estimator.tol)
        numbers, values = _diagnose(results, data)

    order = np.argsort(numbers)
    leverage, deviance, distance, copies, sign = values[:, order]
    # This is the number of terms, or under an L2 penalty their effective number.
    n_terms = leverage @ copies or np.nan
    return pd.DataFrame(
        {
            "leverage": leverage,
            "standardized_leverage": leverage * copies.sum() / n_terms,
            "studentized_residual": sign * np.sqrt(deviance),
            "cooks_distance": distance / n_terms,
        },
        index=_ids(results, data, X)[numbers[order]],
    )


def _require_training_data(results: Results, data: Encoded, tol: float) -> None:
    n_cases = data.blocks.sum(lambda block: block.sets.n_cases)
    loss = data.blocks.sum(Logit().loss, results.params, False).mean().value
    if n_cases != results.counts.n_cases:
        difference = f"it saw {counted(results.counts.n_cases, 'case')}, and these are {n_cases:,}"
    elif abs(loss - results.estimate.loss) > 1e-7 + tol:
        difference = "these give another log-likelihood"
    else:
        return
    raise ValueError(
        f"influence needs the data that the model was fitted on, but {difference}. Pass the "
        "X, y and any sample_weight of the fit, or refit the model on this data."
    )


def _diagnose(results: Results, data: Encoded) -> tuple[Any, FloatArray]:
    """Return the cases' numbers, and rows of their diagnostics, copies and signs."""
    hessian = results.n_cases * (results.estimate.hessian + np.diag(results.parameters.penalty.l2))
    moving = results.estimate.identified & (
        (results.parameters.penalty.l1 == 0) | (results.params != 0)
    )
    moving[moving] = independent_columns(submatrix(hessian, moving))
    axes, weighting = results.parameters.to_terms(unit_axes(hessian, moving)), Weighting.of(results)
    numbers, values = [], []
    for block in data.blocks:
        cases = Cases.of(block, results.params, axes, weighting)
        signs = _signs(block.sets, data.alternatives)
        numbers.append(cases.numbers)
        values.append([*diagnose_cases(cases), cases.weight / cases.removed, signs])
    return np.concatenate(numbers), np.concatenate(values, axis=1)


def _signs(sets: ChoiceSets, alternatives: list[Any] | None) -> FloatArray:
    if alternatives is None or len(alternatives) != 2:
        return np.ones(sets.n_cases)
    return 2.0 * sets.chosen_alternative - 1


def _ids(results: Results, data: Encoded, raw: Data) -> pd.Index:
    # A pipeline step may have turned the frame into an array.
    if results.counts.ids_from_index and isinstance(raw, pd.DataFrame):
        return raw.index
    return data.choices.ids
