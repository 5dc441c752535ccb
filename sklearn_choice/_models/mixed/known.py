"""What some persons' past choices say about their tastes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from sklearn_choice._core.softmax import log_sum_exp
from sklearn_choice._models.mixed.choices import Choices
from sklearn_choice._models.mixed.draws import steps
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.panels import Persons
from sklearn_choice._models.mixed.proposals import Proposals
from sklearn_choice._models.mixed.simulation import Simulation
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray, IntArray


class Tastes(NamedTuple):
    """Some cases with draws of their persons' tastes, which run along the last axis."""

    cases: IntArray
    #: ``(n_cases or 1, 1 + n_random, n)`` and ``(n_cases or 1, n, 1)``
    draws: FloatArray
    shares: FloatArray
    #: For known persons: the matrices W of `likelihood`, and `Known.slopes`.
    damping: FloatArray | None = None
    slopes: FloatArray | None = None

    def mean(self, values: FloatArray) -> FloatArray:
        """Average ``(n_slots, n_cases, n)`` values over the draws."""
        return (values.swapaxes(0, 1) @ self.shares)[..., 0].T

    def given_choices(self, changes: FloatArray, values: FloatArray) -> FloatArray:
        """Let the derivatives of mean values by the loadings allow for the posteriors' reaction.

        The shapes are ``(n_cases, n_slots, ...)``.
        """
        if self.damping is None or self.slopes is None:
            return changes
        covariance = values @ ((self.draws - self.draws @ self.shares).mT * self.shares)
        return (
            self.damping.mT[:, None] @ changes
            + self.slopes[:, None, :, None] * covariance[:, :, None]
        )


@saved("known persons")
@dataclass(frozen=True)
class Known:
    """Each person's posterior, as weighted draws.

    Their choices are not kept. So at other parameters, which standard errors need, the draws
    and their weights change as those of a normal posterior would.
    """

    proposals: Proposals
    #: ``(n_persons, n_draws)``
    shares: FloatArray
    #: ``(n_persons, n_locations)``: the derivatives of the past choices' log-likelihood.
    slopes: FloatArray

    @classmethod
    def of(cls, batches: Sequence[Simulation]) -> Self:
        shares, slopes = [], []
        for batch in batches:
            places = np.arange(len(batch.persons))
            for _, log_weights, choices in _at_draws(
                batch.mixing, batch.persons, batch.proposals, places
            ):
                shares.append(special.softmax(log_weights + choices.log_likelihood, axis=1))
                slopes.append(np.einsum("pkr,pr->pk", choices.gradient, shares[-1]))
        joined: Any = {
            name: np.concatenate([getattr(batch.proposals, name) for batch in batches])
            for name in ("keys", "posteriors", "gain")
        }
        return cls(replace(batches[0].proposals, **joined), np.vstack(shares), np.vstack(slopes))

    def tastes(self, places: IntArray, loadings: FloatArray, n_slots: int) -> Iterator[Tastes]:
        """Yield the tastes of the cases whose persons have a place here."""
        proposals, cases = self.proposals, np.flatnonzero(places >= 0)
        for some in steps(len(cases), proposals.n_points, n_slots + loadings.shape[1])[0]:
            persons = places[cases[some]]
            draws, slopes = proposals.draws(loadings, persons)[0], self.slopes[persons]
            tilt = np.exp((slopes @ (loadings - proposals.anchor))[:, None, 1:] @ draws[:, 1:]).mT
            shares = self.shares[persons, :, None] * tilt
            damping = np.eye(len(loadings)) - loadings @ proposals.response(loadings, persons)
            shares /= shares.sum(axis=1, keepdims=True)
            yield Tastes(cases[some], draws, shares, damping, slopes)

    def log_likelihood(self, batch: Simulation) -> float:
        """Sum the log-likelihood of new choices, given the past ones of those who have any."""
        assert batch.sets.known is not None
        result, own = batch.log_likelihoods(), np.flatnonzero(batch.sets.known >= 0)
        persons, places = batch.persons[own], batch.sets.known[own]
        for some, _, choices in _at_draws(batch.mixing, persons, self.proposals, places):
            with np.errstate(divide="ignore"):
                logs = choices.log_likelihood + np.log(self.shares[places[some]])
            result[own[some]] = log_sum_exp(logs.T)
        return float(result @ batch.sets.weights)


def _at_draws(
    mixing: Mixing, persons: Persons, proposals: Proposals, places: IntArray
) -> Iterator[tuple[slice, FloatArray, Choices]]:
    """Yield a few persons at a time, with the log-weights and choices at their `places`."""
    for some in steps(len(places), proposals.n_points, persons.gaps.shape[1])[0]:
        draws, log_weights = proposals.draws(proposals.anchor, places[some])
        choices = Choices(persons[some], mixing, proposals.anchor, draws)
        yield some, log_weights, choices
