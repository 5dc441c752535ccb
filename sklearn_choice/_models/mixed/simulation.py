"""The mixed logit's simulated likelihood: each person's logit likelihood, averaged over draws."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sklearn_choice._core.softmax import log_sum_exp, softmax_in_place
from sklearn_choice._core.solver import Loss
from sklearn_choice._models.mixed.draws import Draws
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.panels import Persons, values_per_draw
from sklearn_choice._typing import FloatArray, IntArray


class _Simulated(NamedTuple):
    """Some draws of a batch of persons. The last axis runs over the draws."""

    #: ``(n_persons or 1, 1 + n_random, n)``, both with ones in row 0.
    draws: FloatArray
    coefficients: FloatArray
    #: ``(n_persons, n_rivals, n)``: the rivals' probabilities.
    proba: FloatArray
    #: ``(n_persons, n)``: each draw's share of the person's likelihood among these draws.
    posterior: FloatArray
    #: ``(n_persons,)``: the logarithm of their part of the likelihood.
    log_total: FloatArray


@dataclass(frozen=True)
class SimulatedLikelihood:
    """The likelihood of batches of persons, in the loadings form of the parameters."""

    mixing: Mixing
    draws: Draws

    def log_likelihoods(self, persons: Persons, loadings: FloatArray) -> FloatArray:
        """Return the joint log-likelihood of each person's choices."""
        return self._simulate(persons, loadings)[0]

    def conditional_means(self, persons: Persons, loadings: FloatArray) -> FloatArray:
        """Return ``(n_persons, n_random)`` expected coefficients, given the choices."""
        _, parts = self._simulate(persons, loadings)
        means = [part.coefficients @ part.posterior[..., None] for part in parts]
        return np.sum(means, axis=0)[:, 1:, 0]

    def scores(self, persons: Persons, loadings: FloatArray) -> FloatArray:
        _, parts = self._simulate(persons, loadings)
        return np.sum([self._scores(persons, part) for part in parts], axis=0)

    # A trial step may overflow a log-normal; the solver turns back from the NaN.
    @np.errstate(over="ignore", invalid="ignore")
    def loss(self, persons: Persons, loadings: FloatArray, with_hessian: bool) -> Loss:
        weights, n_params = persons.sets.weights, len(loadings)
        log_likelihoods, parts = self._simulate(persons, loadings)
        scores = np.zeros((n_params, len(weights)))
        hessian = np.zeros((n_params, n_params)) if with_hessian else None
        for part in parts:
            scores += self._scores(persons, part)
            if hessian is not None:
                hessian += self._curvature(persons, part)
        if hessian is not None:
            hessian += scores * weights @ scores.T
            hessian = (hessian + hessian.T) / 2
        value = -float(log_likelihoods @ weights)
        return Loss(value, -scores @ weights, hessian, persons.case_weight)

    def _simulate(
        self, persons: Persons, loadings: FloatArray
    ) -> tuple[FloatArray, Iterable[_Simulated]]:
        """Return the log-likelihoods, and parts whose posteriors add up to one."""
        n_persons, n_rivals = persons.offset.shape
        n_cases = sum(n_cases for _, n_cases in persons.shapes)
        parts = self.draws.parts(n_persons * values_per_draw(self.mixing, n_rivals, n_cases))
        if len(parts) == 1:
            whole = self._simulate_part(persons, loadings, parts[0])
            return whole.log_total, [whole]

        # Simulating each part twice, first for the totals, keeps only one in memory.
        totals = [self._simulate_part(persons, loadings, part).log_total for part in parts]
        log_total = log_sum_exp(np.array(totals))

        def again(part: slice) -> _Simulated:
            found = self._simulate_part(persons, loadings, part)
            share = np.exp(found.log_total - log_total)
            return found._replace(posterior=found.posterior * share[:, None])

        return log_total, map(again, parts)

    def _simulate_part(self, persons: Persons, loadings: FloatArray, part: slice) -> _Simulated:
        draws, log_weights = self.draws.of(persons.proposals, part)
        coefficients = self.mixing.coefficients(loadings, draws)
        proba = persons.columns(self.mixing, loadings) @ coefficients
        posterior = persons.log_likelihood_in_place(proba) + log_weights
        return _Simulated(draws, coefficients, proba, posterior, softmax_in_place(posterior.T))

    @cached_property
    def _distinct(self) -> tuple[IntArray, IntArray, IntArray]:
        """The rows of draws and coefficients behind each distinct slope, and each parameter's."""
        mixing = self.mixing
        coefficient = (np.searchsorted(mixing.terms, mixing.term_of) + 1) * mixing.exponential
        rows, slope_of = np.unique([mixing.draw_of, coefficient], axis=1, return_inverse=True)
        return rows[0], rows[1], slope_of.ravel()

    def _slopes(self, part: _Simulated) -> FloatArray:
        """Return the distinct derivatives of a coefficient by one of its parameters."""
        draw, coefficient, _ = self._distinct
        if not coefficient.any():
            return part.draws
        return part.draws[:, draw] * part.coefficients[:, coefficient]

    def _scores(self, persons: Persons, part: _Simulated) -> FloatArray:
        expected = part.proba @ (self._slopes(part) * part.posterior[:, None]).mT
        return -(persons.gaps.mT @ expected)[:, self.mixing.term_of, self._distinct[2]].T

    def _curvature(self, persons: Persons, part: _Simulated) -> FloatArray:
        """Sum the posterior mean of each draw's Hessian less its squared gradient."""
        mixing, slope_of = self.mixing, self._distinct[2]
        columns = persons.gaps[..., mixing.term_of]
        root = np.sqrt(part.posterior * persons.sets.weights[:, None])[:, None]
        slopes = self._slopes(part) * root
        result = _second_moments(columns, part.proba, slopes, slope_of)

        slopes = slopes[:, slope_of]
        gradients = np.zeros(slopes.shape)
        for gaps, proba in zip(*map(persons.rectangles, [columns, part.proba]), strict=True):
            means = gaps.transpose(0, 2, 3, 1) @ proba.swapaxes(1, 2)
            means *= slopes[:, None]
            gradients += means.sum(axis=1)
            result -= _gram(means)
        result -= _gram(gradients)
        if mixing.exponential.any():
            bent = mixing.exponential & np.equal.outer(mixing.term_of, mixing.term_of)
            result += bent * (gradients @ (part.draws * root).mT).sum(axis=0)[:, mixing.draw_of]
        return result


def _second_moments(
    columns: FloatArray, proba: FloatArray, slopes: FloatArray, slope_of: IntArray
) -> FloatArray:
    """Sum over persons, rivals and draws ``proba * outer(columns * slopes[slope_of])``."""
    flat = columns.reshape(-1, len(slope_of))
    result = np.empty((len(slope_of),) * 2)
    for slope in range(slopes.shape[1]):
        moments = (proba @ (slopes * slopes[:, slope, None]).mT).reshape(len(flat), -1)
        own = slope_of == slope
        result[own] = flat[:, own].T @ (flat * moments[:, slope_of])
    return result


def _gram(vectors: FloatArray) -> FloatArray:
    """Sum the outer products of vectors that lie along the last axis but one."""
    return (vectors @ vectors.mT).sum(axis=tuple(range(vectors.ndim - 2)))
