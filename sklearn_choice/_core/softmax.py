"""Probabilities from utilities, along the first axis and safe from overflow."""

import numpy as np

from sklearn_choice._typing import BoolArray, FloatArray

# Within this distance of zero, utilities need no shift to keep their digits.
_MODERATE = 12.0
_LEAST_TOTAL = np.exp(-_MODERATE)
_UNDERFLOW = -700.0


def sum_slots(values: FloatArray) -> FloatArray:
    """Sum ``(..., n_slots, n_cases)`` over slots; BLAS beats `sum` on short rows."""
    return np.ones(values.shape[-2]) @ values


def softmax_in_place(utility: FloatArray, available: BoolArray | None = None) -> FloatArray:
    """Overwrite utilities with probabilities, and return the log-sums.

    Marking the `available` slots is quicker than giving the others a utility of -inf.
    """
    exponentials, total, shift = _exponentials(utility, available)
    np.multiply(exponentials, 1 / total, out=utility)
    return np.log(total) + shift


def log_sum_exp(utility: FloatArray) -> FloatArray:
    """Return the log-sums, -inf where every utility is."""
    top = np.maximum(utility.max(axis=0), np.finfo(float).min)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(utility - top).sum(axis=0))


def log_softmax(utility: FloatArray) -> FloatArray:
    """Return log-probabilities."""
    result, total, shift = _exponentials(utility)
    np.subtract(utility, shift, out=result)
    result -= np.log(total)
    return result


def log_complement(log_proba: FloatArray) -> FloatArray:
    """Return log(1 - p), exact also where p rounds to one."""
    likely = log_proba > np.log(0.75)
    result = np.log1p(-np.exp(np.where(likely, -np.inf, log_proba)))
    return np.where(likely, log_sum_exp(np.where(likely, -np.inf, log_proba)), result)


def _exponentials(
    utility: FloatArray, available: BoolArray | None = None
) -> tuple[FloatArray, FloatArray, FloatArray | float]:
    """Return ``exp(utility - shift)``, its sums and the shift, which is often just 0."""
    if utility.ndim == 2 and utility.max() < _MODERATE:
        exponentials = _exp(utility)
        if available is not None:
            exponentials *= available
        total = sum_slots(exponentials)
        if total.min() > _LEAST_TOTAL:
            return exponentials, total, 0.0
    if available is not None:
        utility = np.where(available, utility, -np.inf)
    shift = utility.max(axis=0)
    exponentials = _exp(utility - shift)
    return exponentials, exponentials.sum(axis=0), shift


def _exp(values: FloatArray) -> FloatArray:
    """Exponentiate; `np.exp` alone is eight times slower on the -inf of unavailable slots."""
    if values.min() > _UNDERFLOW:
        return np.exp(values)
    result = np.maximum(values, _UNDERFLOW)
    np.exp(result, out=result)
    result *= values > _UNDERFLOW
    return result
