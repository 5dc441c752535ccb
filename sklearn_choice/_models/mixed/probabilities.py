"""The mixed logit: logit probabilities, averaged over random coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sklearn_choice._core.block import Block
from sklearn_choice._core.softmax import log_softmax, log_sum_exp, softmax_in_place
from sklearn_choice._models.mixed.draws import BATCH_VALUES, Draws
from sklearn_choice._models.mixed.mixing import Distribution, Mixing
from sklearn_choice._models.mixed.panels import Persons, by_person
from sklearn_choice._models.mixed.proposals import adapt
from sklearn_choice._models.mixed.simulation import SimulatedLikelihood
from sklearn_choice._typing import FloatArray

# Below this, a probability is simulated again in log space.
_TINY = 1e-290


@dataclass(frozen=True)
class MixedLogit:
    """The mixed logit, in the reported form of the parameters.

    Probabilities are unconditional, and use the same draws for every case.
    """

    mixing: Mixing
    draws: Draws
    #: In a panel, the loadings to which the persons' draws are adapted: about the estimates.
    anchor: FloatArray | None

    @property
    def random(self) -> dict[int, Distribution]:
        """The distribution of each random term, by its position."""
        return self.mixing.random

    @property
    def likelihood(self) -> SimulatedLikelihood:
        return SimulatedLikelihood(self.mixing, self.draws)

    def mean_coefficients(self, params: FloatArray) -> FloatArray:
        """Return each term's mean in the population."""
        means, spreads = np.split(params.copy(), [self.mixing.n_terms])
        for (term, distribution), spread in zip(self.random.items(), spreads, strict=False):
            means[term] = distribution.mean(params[term], spread)
        return means

    def persons(self, blocks: Sequence[Block]) -> list[Persons]:
        """Regroup cases whose choices are known, with the draws that the fit would give them."""
        batches = by_person(blocks, self.mixing, len(self.draws))
        if self.anchor is None:
            return batches
        return [adapt(batch, self.mixing, self.draws, self.anchor) for batch in batches]

    def proba(self, block: Block, params: FloatArray) -> FloatArray:
        total = np.zeros(block.sets.shape)
        for cases, utility in self._utilities(block, params):
            softmax_in_place(utility)
            total[:, cases] += utility.sum(axis=2)
        return total / len(self.draws)

    def log_proba(self, block: Block, params: FloatArray) -> FloatArray:
        proba = self.proba(block, params)
        tiny = (proba < _TINY) & block.sets.is_available
        with np.errstate(divide="ignore"):
            log_proba = np.log(proba)
        if tiny.any():
            exact = np.full(proba.shape, -np.inf)
            for cases, utility in self._utilities(block, params):
                part = log_sum_exp(np.moveaxis(log_softmax(utility), 2, 0))
                exact[:, cases] = np.logaddexp(exact[:, cases], part)
            log_proba[tiny] = exact[tiny] - np.log(len(self.draws))
        return log_proba

    def log_sum(self, block: Block, params: FloatArray) -> FloatArray:
        total = np.zeros(block.sets.n_cases)
        for cases, utility in self._utilities(block, params):
            total[cases] += softmax_in_place(utility).sum(axis=1)
        return total / len(self.draws)

    def scores(self, persons: Persons, params: FloatArray) -> FloatArray:
        """Return ``(n_params, n_persons)`` gradients of the log-likelihood."""
        scores = self.likelihood.scores(persons, self.mixing.to_loadings(params))
        return self.mixing.jacobian(params).T @ scores

    def _utilities(self, block: Block, params: FloatArray) -> Iterator[tuple[slice, FloatArray]]:
        """Yield runs of cases with their ``(n_slots, n_cases, n_draws)`` utilities, in parts."""
        mixing, sets = self.mixing, block.sets
        bare = replace(block, sets=replace(sets, offset=None, available=None))
        columns = np.empty((*sets.shape, len(mixing.terms)))
        for place, term in enumerate(mixing.terms):
            columns[..., place] = bare.utility(np.eye(1, mixing.n_terms, term)[0])
        fixed = block.utility(mixing.fixed(params))[..., None]
        coefficients = mixing.coefficients(mixing.to_loadings(params), self.draws.common)[1:]
        step = max(BATCH_VALUES // (sets.n_slots * len(self.draws)), 1)
        for part in self.draws.parts(step * sets.n_slots):
            for start in range(0, sets.n_cases, step):
                cases = slice(start, start + step)
                utility = columns[:, cases] @ coefficients[:, part]
                utility += fixed[:, cases]
                yield cases, utility
