"""The latent-class logit as a family."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.concave.maximum import maximize_concave
from sklearn_choice._core.linalg import as_array
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.softmax import log_sum_exp
from sklearn_choice._core.solver import Options
from sklearn_choice._design.design import Encoded
from sklearn_choice._models.latent_class.diagnosis import redundant_classes, without_invalid_errors
from sklearn_choice._models.latent_class.known import KnownClasses
from sklearn_choice._models.latent_class.likelihood import (
    LatentClasses,
    Panel,
    Posterior,
    traits_of,
)
from sklearn_choice._models.latent_class.search import Search
from sklearn_choice._models.scaled.terms import scale_notes, scale_tests, scale_warnings
from sklearn_choice._results.family import Family, Maximum
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.report import Section
from sklearn_choice._results.results import Results
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, FloatArray, IntArray
from sklearn_choice.exceptions import OmittedTermWarning, SeparationWarning

_LOGIT = Logit()


@saved("latent-class logit")
@dataclass(frozen=True)
class LatentClassFamily(Family):
    classes: LatentClasses
    panel: list[Any]
    traits: list[str]
    n_starts: int | None
    seed: int
    #: The classes' shares among the persons of the fit, as a tangent in the membership terms:
    #: a row of intercepts, then one for each term. None where the terms alone give them.
    share_tangent: FloatArray | None = None
    n_persons: float = 0
    #: How many starts reached the best maximum.
    n_best: int = 0
    #: Each class that repeats another, with that one, and each empty one, with None.
    redundant: dict[int, int | None] = field(default_factory=dict)
    known: KnownClasses | None = None

    def maximize(self, training: Encoded, parameters: Parameters, options: Options) -> Maximum:
        classes, panel = self.classes, Panel.checked(training, training.blocks)
        pooled = Parameters.of(parameters.names[: classes.n_terms], Kind.SLOPE)
        pooled = pooled.changed(..., l2=(parameters.l1 + parameters.l2)[: classes.n_terms])
        logit = maximize_concave(_LOGIT, training.blocks, pooled, Options())
        search = Search(classes, panel, parameters, logit, np.random.default_rng(self.seed))
        estimate, n_best, n_starts = search.run(self.n_starts, options)

        frequency = training.design.spec.frequency_weights
        n_persons = panel.sets.total_weight if frequency else panel.sets.n_independent
        family = self._among(panel, estimate.params)
        sizes = family.shares(estimate.params) * n_persons
        family = replace(
            family,
            n_persons=n_persons,
            n_starts=n_starts,
            n_best=n_best,
            redundant=redundant_classes(classes, estimate, sizes),
        )
        estimate = without_invalid_errors(
            classes, estimate, parameters, family.redundant, options.max_iter
        )
        return Maximum(family, parameters, estimate, classes, Batches([panel]))

    def at(self, data: Encoded, params: FloatArray) -> "LatentClassFamily":
        return self._among(Panel.checked(data, data.blocks), params)

    def conditioned(self, blocks: Batches[Block], params: FloatArray) -> tuple[Family, IntArray]:
        panel = Panel.of(blocks)
        known = KnownClasses.of(self.classes, panel, params)
        return replace(self, known=known), panel.sets.case_numbers

    def log_prior(self, traits: FloatArray, sets: ChoiceSets, params: FloatArray) -> FloatArray:
        """Return the classes' log-probabilities, from the traits or a known person's past."""
        logs = self.classes.log_prior(traits, params)
        if self.known is None or sets.known is None:
            return logs
        return self.known.log_prior(logs, sets.known, params)

    def posterior(self, panel: Panel, params: FloatArray) -> Posterior:
        log_prior = self.log_prior(panel.traits, panel.sets, params)
        return self.classes.posterior(panel, params, log_prior)

    def shares(self, params: FloatArray) -> FloatArray:
        """Return each class's share of the population."""
        if self.share_tangent is not None:
            return np.append(1.0, params[self.classes.membership_terms]) @ self.share_tangent
        no_traits = np.eye(self.classes.n_traits, 1)
        return np.exp(self.classes.log_prior(no_traits, params))[:, 0]

    def log_proba(self, block: Block, params: FloatArray) -> FloatArray:
        return log_sum_exp(self._log_joint(block, params))

    def log_sum(self, block: Block, params: FloatArray) -> FloatArray:
        log_sums = self._by_class(_LOGIT.log_sum, block, params)
        return (np.exp(self._log_prior(block, params)) * log_sums).sum(axis=0)

    def log_sum_in_money(self, block: Block, unit: Block, params: FloatArray) -> FloatArray:
        log_sums = self._by_class(_LOGIT.log_sum, block, params)
        money = -np.array(self._by_class(Block.utility, unit, params))[:, 0]
        return (np.exp(self._log_prior(block, params)) * log_sums / money).sum(axis=0)

    def log_proba_gradient(
        self, block: Block, params: FloatArray, size: FloatArray, outcomes: Outcomes
    ) -> FloatArray:
        log_prior, log_joint = self._log_prior(block, params), self._log_joint(block, params)
        # Each class answers for its share of a cell's probability.
        sizes = size * np.exp(log_joint - np.where(size, log_sum_exp(log_joint), 0.0))
        given = np.exp(log_joint - log_prior[:, None])
        classes, gradient = self.classes, np.zeros((outcomes.n_outcomes, len(params)))
        for number, (own, proba) in enumerate(zip(sizes, given, strict=True)):
            terms, linear = classes.linear(block, params, number)
            gradient[:, terms] += as_array(outcomes.of_deviations(linear, own, proba))
        scores = self._prior_scores(block, np.exp(log_prior))
        return gradient + sum(map(outcomes.of_cases, sizes, scores))

    def log_sum_gradient(self, block: Block, params: FloatArray) -> FloatArray:
        classes, prior = self.classes, np.exp(self._log_prior(block, params))
        weights, gradient = block.sets.weighted(prior), np.zeros(len(params))
        for number, proba in enumerate(self._by_class(_LOGIT.proba, block, params)):
            terms, linear = classes.linear(block, params, number)
            gradient[terms] += linear.gradient(weights[number] * proba)
        log_sums = weights * self._by_class(_LOGIT.log_sum, block, params)
        return gradient + np.einsum("ckn,cn->k", self._prior_scores(block, prior), log_sums)

    def utility(self, block: Block, params: FloatArray) -> FloatArray:
        products = self._by_class(Block.product, block, params)
        mean = np.einsum("cn,cjn->jn", np.exp(self._log_prior(block, params)), products)
        return mean + block.utility(np.zeros(block.n_terms))

    def mean_coefficients(self, params: FloatArray) -> FloatArray:
        return self.shares(params) @ self.classes.split(params)[0]

    def log_odds_terms(self, parameters: Parameters) -> BoolArray:
        return self.linear_terms(parameters) | parameters.of_kind(Kind.MEMBERSHIP)

    @property
    def random_terms(self) -> list[int]:
        return list(range(self.classes.n_terms))

    @property
    def class_terms(self) -> dict[str, IntArray]:
        size, numbers = self.classes.n_terms, range(self.classes.n_classes)
        return {f"class{n + 1}": n * size + np.arange(size) for n in numbers}

    def tastes(self, params: FloatArray, n_points: int) -> tuple[FloatArray, FloatArray]:
        return self.classes.split(params)[0], self.shares(params)

    def proba_given(self, block: Block, params: FloatArray, uniforms: FloatArray) -> FloatArray:
        drawn = (np.exp(self._log_prior(block, params)).cumsum(axis=0)[:-1] < uniforms[0]).sum(0)
        given = self._by_class(_LOGIT.proba, block, params)
        return given[drawn, :, np.arange(len(drawn))].T

    @property
    def has_panel(self) -> bool:
        return bool(self.panel)

    def log_likelihood(self, blocks: Batches[Block], params: FloatArray) -> float:
        panel = Panel.of(blocks)
        return float(self.posterior(panel, params).log_likelihoods @ panel.sets.weights)

    @property
    def has_lr_test_of_slopes(self) -> bool:
        # Classes without slopes cannot be told apart.
        return self.classes.n_classes == 1

    def warnings(self, results: Results) -> list[Warning]:
        faults = [
            f"class {number + 1} " + ("is empty" if twin is None else f"repeats class {twin + 1}")
            for number, twin in self.redundant.items()
        ]
        message = (
            f"The data supports fewer classes: {', and '.join(faults)}. Their terms get no "
            f"standard error. Set n_components={self.classes.n_classes - len(faults)}."
        )
        found: list[Warning] = [OmittedTermWarning(message)] if faults else []
        listed, of_membership = (
            results.parameters.listed,
            results.parameters.of_kind(Kind.MEMBERSHIP),
        )
        if omitted := listed(results.omitted & of_membership):
            found.append(OmittedTermWarning(f"Omitted as constant or collinear: {omitted}."))
        if runaway := listed(results.separated & of_membership):
            message = (
                f"No finite estimate exists for {runaway}, because the traits settle some "
                "persons' class. Use fewer traits in membership=, or set bounds= on these terms."
            )
            found.append(SeparationWarning(message))
        return found + scale_warnings(results)

    def notes(self, results: Results) -> list[str]:
        lone = "Only one start reached this maximum, so a higher n_init may find a better one."
        return scale_notes(results) + [lone] * (self.n_best == 1 and (self.n_starts or 0) > 1)

    def tests(self, results: Results) -> list[ChiSquaredTest]:
        return scale_tests(results)

    def sections(self, results: Results) -> list[Section]:
        shares = enumerate(self.shares(results.params), start=1)
        rows = [(f"Share of class {number}", f"{share:.1%}") for number, share in shares]
        if self.n_best:
            rows += [("Persons", f"{self.n_persons:,.10g}")] if self.panel else []
            rows += [("Starts that reached this maximum", f"{self.n_best} of {self.n_starts}")]
        return [Section(("Latent classes", ""), rows)]

    def lacks(self, other: Family) -> str | None:
        n_classes = other.classes.n_classes if isinstance(other, LatentClassFamily) else 1
        if self.classes.n_classes != n_classes:
            return "the same number of classes, without which the test has no chi-squared law"
        if not isinstance(other, LatentClassFamily):
            return Family.lacks(self, other)
        if other.classes.n_scales > self.classes.n_scales:
            return "some scales"
        if self.panel != other.panel:
            return "the same persons, as their panels differ"
        return None if set(other.traits) <= set(self.traits) else "some traits of membership"

    def _among(self, panel: Panel, params: FloatArray) -> "LatentClassFamily":
        """Take the classes' shares from these persons' traits."""
        if not self.traits:
            return self
        classes, weight = self.classes, panel.sets.weights / panel.sets.total_weight
        prior = np.exp(classes.log_prior(panel.traits, params))
        slopes = np.einsum("ckp,cp->kc", classes.prior_scores(panel.traits, prior), prior * weight)
        intercepts = prior @ weight - params[classes.membership_terms] @ slopes
        return replace(self, share_tangent=np.vstack([intercepts, slopes]))

    def _by_class(
        self, function: Callable[[Block, FloatArray], FloatArray], block: Block, params: FloatArray
    ) -> FloatArray:
        block = self.classes.scaled(block, params)
        return np.array([function(block, own) for own in self.classes.split(params)[0]])

    def _log_prior(self, block: Block, params: FloatArray) -> FloatArray:
        return self.log_prior(traits_of(block), block.sets, params)

    def _prior_scores(self, block: Block, prior: FloatArray) -> FloatArray:
        scores = self.classes.among_all_terms(self.classes.prior_scores(traits_of(block), prior))
        if self.known is None or block.sets.known is None:
            return scores
        return self.known.prior_scores(scores, block.sets.known, prior)

    def _log_joint(self, block: Block, params: FloatArray) -> FloatArray:
        """Return the ``(n_classes, n_slots, n_cases)`` log-probabilities of class and choice."""
        given = self._by_class(_LOGIT.log_proba, block, params)
        return self._log_prior(block, params)[:, None] + given
