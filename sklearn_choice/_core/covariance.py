"""The covariance of estimates, and the Wald statistic."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from scipy import sparse

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.likelihood import CaseLikelihood, Likelihood
from sklearn_choice._core.linalg import as_array, independent_columns, solve_positive
from sklearn_choice._typing import FloatArray


def robust_meat(
    likelihood: Likelihood, batches: Batches[Any], params: FloatArray, *, frequency: bool
) -> tuple[FloatArray, float]:
    """Sum the outer products of the units' scores, and count the units."""

    def outer(batch: Any) -> FloatArray:
        sets = batch.sets
        scores = sets.by_case(sets.weighted(likelihood.scores(batch, params)))
        # A weighted score may be the sum over several identical, independent units.
        copies = sets.weight if frequency else sets.repeats
        meat = as_array(scores @ (scores if copies is None else scores / copies[sets.starts]).T)
        if sets.shares is None:
            return meat
        # Counted choices differ, so their scores also spread around the case's mean.
        squared = replace(batch, sets=replace(sets, weight=sets.weight**2 / copies))
        return meat + cast(CaseLikelihood, likelihood).score_spread(squared, params)

    def count(batch: Any) -> float:
        return batch.sets.total_weight if frequency else batch.sets.n_independent

    return batches.sum(outer), batches.sum(count)


def cluster_meat(
    likelihood: Likelihood, batches: Batches[Any], params: FloatArray, n_codes: int
) -> tuple[FloatArray, float]:
    """Sum the outer products of the clusters' scores, and count the clusters."""
    totals = batches.total(partial(_cluster_scores, likelihood, params, n_codes))
    sizes, scores = totals[0], totals[1:]
    return scores @ scores.T, int(np.count_nonzero(sizes))


def sandwich(bread: FloatArray, meat: FloatArray, n_units: float) -> FloatArray:
    """Return the sandwich covariance, with Stata's small-sample factor G / (G - 1)."""
    covariance = bread @ meat @ bread
    return (covariance + covariance.T) / 2 * n_units / (n_units - 1)


def wald_statistic(values: FloatArray, covariance: FloatArray) -> float:
    """Return ``values' inv(covariance) values``; NaN if the covariance is singular."""
    if not (np.isfinite(covariance).all() and independent_columns(covariance).all()):
        return np.nan
    return float(values @ solve_positive(covariance, values))


def _cluster_scores(
    likelihood: Likelihood, params: FloatArray, n_codes: int, batches: Sequence[Any]
) -> FloatArray:
    """Return a row with each cluster's weight, then a row of scores per parameter."""
    totals = np.zeros((1 + len(params), n_codes))
    for batch in batches:
        scores = batch.sets.weighted(likelihood.scores(batch, params))
        clusters, members = np.unique(batch.sets.cluster, return_inverse=True)
        entries = np.ones(len(members)), members, np.arange(len(members) + 1)
        totals[0, clusters] += np.bincount(members, batch.sets.weights)
        totals[1:, clusters] += as_array(scores @ sparse.csr_array(entries))
    return totals
