"""The latent-class likelihood: each person's logit likelihood, averaged over the classes.

The Hessian is that of known classes, less the variance of the scores between classes:
the information that is lost by not knowing them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sklearn_choice._core.block import Block
from sklearn_choice._core.choosers import find_choosers
from sklearn_choice._core.scale import linearised, product_rule, scaled
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.softmax import log_softmax, softmax_in_place
from sklearn_choice._core.solver import Loss
from sklearn_choice._data.persons import require_one_per_person
from sklearn_choice._data.problems import Problem
from sklearn_choice._design.design import Encoded
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray, IntArray

# Blocks divide by their weights, so a class keeps a trace of every person.
_LEAST_POSTERIOR = 1e-200


@dataclass(frozen=True)
class Panel:
    """All cases, and whose they are. Without a panel, each case is a person."""

    blocks: Sequence[Block]
    #: For each block, the position of each case's person.
    owners: Sequence[IntArray]
    #: The persons' numbers, weights and clusters; each counts as one case without slots.
    sets: ChoiceSets
    #: ``(n_traits, n_persons)``, with ones in the first row.
    traits: FloatArray

    @classmethod
    def of(cls, blocks: Iterable[Block]) -> "Panel":
        blocks, sets, owners, first = find_choosers(list(blocks))
        by_block = np.split(owners, np.cumsum([block.sets.n_cases for block in blocks])[:-1])
        return cls(blocks, by_block, sets, np.hstack(list(map(traits_of, blocks)))[:, first])

    @classmethod
    def checked(cls, data: Encoded, blocks: Iterable[Block]) -> "Panel":
        """Refuse a weight, cluster or trait that differs between the cases of a person."""
        require_one_per_person(data.choices, "weight", "cluster")
        panel = cls.of(blocks)
        differs = np.hstack(list(map(traits_of, panel.blocks))) != panel.traits[:, panel._owner]
        if differs.any():
            row = differs.any(axis=1).argmax()
            reason = f"several values of the trait {data.design.trait_names[row - 1]!r}"
            advice = "A person stays in one class, so membership= takes what they keep throughout."
            persons = panel.sets.case_numbers[np.unique(panel._owner[differs[row]])]
            problem = Problem(reason, persons, advice=advice, unit="person")
            raise problem.error(data.choices.keys["panel"].ids)
        return panel

    @cached_property
    def case_weight(self) -> float:
        return sum(block.sets.total_weight for block in self.blocks)

    def sum_by_person(self, values: list[FloatArray]) -> FloatArray:
        """Sum a ``(n_rows, n_cases)`` array for each block over each person's cases."""
        return np.hstack(values) @ self._members

    @cached_property
    def _owner(self) -> IntArray:
        return np.hstack(self.owners)

    @cached_property
    def _members(self) -> Any:
        owners = self._owner
        times = np.hstack([np.broadcast_to(b.sets.times, b.sets.n_cases) for b in self.blocks])
        return sparse.csr_array((times, owners, np.arange(len(owners) + 1)))


class Posterior(NamedTuple):
    """What a panel's choices say at some parameters."""

    log_likelihoods: FloatArray
    #: ``(n_classes, n_persons)``: the classes' probabilities before and after the choices.
    prior: FloatArray
    posterior: FloatArray
    #: For each block, ``(n_classes, n_slots, n_cases)`` choice probabilities.
    proba: list[FloatArray]


@saved("latent classes")
@dataclass(frozen=True)
class LatentClasses:
    """The terms are those of each class in turn, then the membership of each but the first.

    Any scales come last, and are the same in all classes.
    """

    n_classes: int
    n_terms: int
    #: The constant counts as a trait.
    n_traits: int
    n_scales: int = 0

    def split(self, params: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the coefficients and the log-odds of membership, with a row per class."""
        size = self.n_classes * self.n_terms
        membership = np.append(np.zeros(self.n_traits), params[self.membership_terms])
        return params[:size].reshape(self.n_classes, self.n_terms), membership.reshape(
            self.n_classes, -1
        )

    def join(
        self, coefficients: FloatArray, membership: FloatArray, like: FloatArray
    ) -> FloatArray:
        """Undo `split`, with log-odds against the first class and the scales of `like`."""
        log_odds = membership[1:] - membership[0]
        return np.concatenate([coefficients.ravel(), log_odds.ravel(), like[self.scale_terms]])

    def terms_of(self, number: int) -> slice:
        return slice(number * self.n_terms, (number + 1) * self.n_terms)

    @property
    def membership_terms(self) -> slice:
        first = self.n_classes * self.n_terms
        return slice(first, first + (self.n_classes - 1) * self.n_traits)

    @property
    def scale_terms(self) -> IntArray:
        return self.membership_terms.stop + np.arange(self.n_scales)

    def scaled(self, block: Block, params: FloatArray) -> Block:
        return scaled(block, params[self.scale_terms]) if self.n_scales else block

    def linear(self, block: Block, params: FloatArray, number: int) -> tuple[IntArray, Block]:
        """Return the terms that move a class's utility, and a block with a column for each."""
        terms = np.r_[self.terms_of(number), self.scale_terms]
        return terms, linearised(block, params[terms], self.n_scales)[0] if self.n_scales else block

    @property
    def owners(self) -> IntArray:
        """The class that each term belongs to; -1 for the scales."""
        numbers, shared = np.arange(self.n_classes), np.full(self.n_scales, -1)
        return np.r_[numbers.repeat(self.n_terms), numbers[1:].repeat(self.n_traits), shared]

    def log_prior(self, traits: FloatArray, params: FloatArray) -> FloatArray:
        return log_softmax(self.split(params)[1] @ traits)

    def posterior(
        self, panel: Panel, params: FloatArray, log_prior: FloatArray | None = None
    ) -> Posterior:
        coefficients = self.split(params)[0]
        log_prior = self.log_prior(panel.traits, params) if log_prior is None else log_prior
        all_proba, log_chosen = [], []
        for block in panel.blocks:
            proba = np.array(list(map(self.scaled(block, params).utility, coefficients)))
            chosen = block.sets.at_chosen(proba) - list(map(softmax_in_place, proba))
            # Nothing explains a choice that the model rules out, so it tells nothing.
            log_chosen.append(np.where(np.isneginf(chosen), 0.0, chosen))
            all_proba.append(proba)
        posterior = log_prior + panel.sum_by_person(log_chosen)
        return Posterior(softmax_in_place(posterior), np.exp(log_prior), posterior, all_proba)

    def loss(self, panel: Panel, params: FloatArray, with_hessian: bool) -> Loss:
        found, sets = self.posterior(panel, params), panel.sets
        weights = sets.weighted(np.maximum(found.posterior, _LEAST_POSTERIOR))
        gradient = np.zeros(len(params))
        hessian = self._hessian_beyond_utility(panel, params, found) if with_hessian else None
        for block, owners, all_proba in zip(panel.blocks, panel.owners, found.proba, strict=True):
            for number, proba in enumerate(all_proba):
                own, linear = self.linear(block, params, number)
                weight = weights[number].take(owners) * block.sets.times
                slope = (proba - block.sets.observed) * weight
                gradient[own] += linear.gradient(slope)
                if hessian is not None:
                    weighted = replace(linear, sets=replace(block.sets, weight=weight))
                    of_class = weighted.covariance(proba)
                    if self.n_scales:
                        of_class += product_rule(
                            block, linear.case_gradients(slope), params[own], self.n_scales
                        )
                    hessian[np.ix_(own, own)] += of_class
        surplus = sets.weighted(found.prior - found.posterior)[1:]
        gradient[self.membership_terms] = (surplus @ panel.traits.T).ravel()
        value = -sets.weighted(found.log_likelihoods).sum()
        return Loss(value, gradient, hessian, panel.case_weight)

    def scores(self, panel: Panel, params: FloatArray) -> FloatArray:
        found = self.posterior(panel, params)
        return np.einsum("ckp,cp->kp", self.scores_by_class(panel, params, found), found.posterior)

    def prior_scores(self, traits: FloatArray, prior: FloatArray) -> FloatArray:
        """Return ``(n_classes, n_membership_terms, n)`` gradients of each class's log-prior."""
        gaps = np.eye(self.n_classes)[:, 1:, None] - prior[1:]
        return (gaps[:, :, None] * traits).reshape(self.n_classes, -1, traits.shape[1])

    def among_all_terms(self, prior_scores: FloatArray) -> FloatArray:
        return np.pad(
            prior_scores, [(0, 0), (self.n_classes * self.n_terms, self.n_scales), (0, 0)]
        )

    def prior_information(self, panel: Panel, prior: FloatArray) -> FloatArray:
        """Sum the Hessian by the membership terms, were the classes known."""
        return _moments(self.prior_scores(panel.traits, prior), panel.sets.weighted(prior))

    def scores_by_class(self, panel: Panel, params: FloatArray, found: Posterior) -> FloatArray:
        """Return ``(n_classes, n_params, n_persons)`` scores, were the class known."""
        scores = self.among_all_terms(self.prior_scores(panel.traits, found.prior))
        for number, own in enumerate(scores):
            by_case = []
            for block, proba in zip(panel.blocks, found.proba, strict=True):
                terms, linear = self.linear(block, params, number)
                by_case.append(linear.case_gradients(block.sets.observed - proba[number]))
            own[terms] = panel.sum_by_person(by_case)
        return scores

    def _hessian_beyond_utility(
        self, panel: Panel, params: FloatArray, found: Posterior
    ) -> FloatArray:
        scores = self.scores_by_class(panel, params, found)
        scores -= np.einsum("ckp,cp->kp", scores, found.posterior)
        hessian = -_moments(scores, panel.sets.weighted(found.posterior))
        membership = self.membership_terms
        hessian[membership, membership] += self.prior_information(panel, found.prior)
        return hessian


def traits_of(block: Block) -> FloatArray:
    """Return each case's traits, below a row of ones."""
    ones = np.ones((1, block.sets.n_cases))
    return ones if block.traits is None else np.vstack([ones, block.traits])


def _moments(scores: FloatArray, weights: FloatArray) -> FloatArray:
    """Sum the weighted outer products of the scores over classes and persons."""
    return (scores * weights[:, None] @ scores.mT).sum(axis=0)
