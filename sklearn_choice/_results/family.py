"""What a model family provides. Everything else is written once, on top of this."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.likelihood import Likelihood
from sklearn_choice._core.null import constants_only, equal_shares
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._design.design import Encoded
from sklearn_choice._results.report import Section
from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Term

if TYPE_CHECKING:
    from sklearn_choice._results.hypotheses import ChiSquaredTest
    from sklearn_choice._results.results import Results


@dataclass(frozen=True)
class Maximum:
    """What a family hands back from the training data."""

    #: The family and its table, with whatever the fit has taught them.
    family: "Family"
    parameters: Parameters
    estimate: Estimate
    #: The likelihood that was maximised, and its batches: the sandwich needs its scores.
    likelihood: Likelihood
    batches: Batches[Any]


class Family(Protocol):
    """A kind of model, set up for one design. The defaults are those of a plain logit.

    `params` always holds every term of the family's parameter table.
    """

    #: Whether the probabilities are a softmax of ``block.utility(params)``, as the closed
    #: forms of effects, influence, leave-one-out and the IIA test assume.
    has_iia: ClassVar[bool] = False
    #: Whether the table's terms are all that was fitted; not so for boosted trees.
    has_coefficients: ClassVar[bool] = True

    # Fitting

    @abstractmethod
    def maximize(self, training: Encoded, parameters: Parameters, options: Options) -> Maximum:
        """Maximise the likelihood under the table's constraints and penalty."""

    def maximize_near(
        self, last: Estimate, training: Encoded, parameters: Parameters, options: Options
    ) -> Estimate:
        """Maximise under a penalty near that of the `last` fit, as along a path."""
        return self.maximize(training, parameters, options).estimate

    def at(self, data: Encoded, params: FloatArray) -> "Family":
        """Learn from data without choices what a fit with these `params` would have learnt."""
        return self

    def blocks_to_fit(self, training: Encoded) -> Batches[Block]:
        """Return the blocks in the form that the family's likelihood reads."""
        return training.blocks

    def shares_within_nests(self, training: Encoded) -> FloatArray:
        """Return for each lambda the share of the choices in which it divides utility."""
        return np.zeros(0)

    def null_log_likelihood(self, training: Encoded, *, constants: bool) -> float:
        """Return the mean log-likelihood with constants only, or else with equal shares."""
        if not constants:
            return equal_shares(training.sets).log_likelihood
        labels = training.design.terms.alternatives or ()
        return constants_only(training.sets, len(labels)).log_likelihood

    # Predicting

    @abstractmethod
    def log_proba(self, block: Block, params: FloatArray) -> FloatArray:
        """Return ``(n_slots, n_cases)`` log-probabilities, -inf where unavailable."""

    def proba(self, block: Block, params: FloatArray) -> FloatArray:
        return np.exp(self.log_proba(block, params))

    @abstractmethod
    def log_sum(self, block: Block, params: FloatArray) -> FloatArray:
        """Return each case's expected maximum utility, up to a constant."""

    def log_sum_in_money(self, block: Block, unit: Block, params: FloatArray) -> FloatArray:
        """Average log-sums over people, each over minus their utility of `unit`'s one slot."""
        return self.log_sum(block, params) / -self.utility(unit, params)[0]

    def log_proba_gradient(
        self, block: Block, params: FloatArray, size: FloatArray, outcomes: Outcomes
    ) -> Any:
        """Sum by outcome each cell's `size` times its log-probability's gradient; may be sparse."""
        return outcomes.of_deviations(block, size, self.proba(block, params))

    def log_sum_gradient(self, block: Block, params: FloatArray) -> FloatArray:
        """Sum the gradients of the cases' log-sums, with their weights."""
        return block.gradient(block.sets.weighted(self.proba(block, params)))

    def utility(self, block: Block, params: FloatArray) -> FloatArray:
        """Return ``(n_slots, n_cases)`` systematic utilities, at the mean coefficients."""
        return block.utility(self.mean_coefficients(params)[: block.n_terms])

    def mean_coefficients(self, params: FloatArray) -> FloatArray:
        """Return a vector that starts with the mean coefficient of each term of the design."""
        return params

    def linear_terms(self, parameters: Parameters) -> BoolArray:
        """Mark the terms that do nothing but multiply their column of the block."""
        return parameters.of_kind(Kind.CONSTANT, Kind.SLOPE)

    def log_odds_terms(self, parameters: Parameters) -> BoolArray:
        """Mark the terms whose exponential is an odds ratio."""
        return self.linear_terms(parameters)

    @property
    def random_terms(self) -> list[int]:
        """The terms of the design whose coefficients differ between persons."""
        return []

    @property
    def class_terms(self) -> dict[str, IntArray]:
        """Name any classes of persons, with where the table holds their `random_terms`."""
        return {}

    def tastes(self, params: FloatArray, n_points: int) -> tuple[FloatArray, FloatArray | None]:
        """Return the coefficients of `random_terms`, a row per kind of person, and their shares.

        The rows are `n_points` fixed and equally likely points, which have no shares, or classes.
        """
        return np.empty((n_points, 0)), None

    def tabulated_tastes(
        self, results: "Results", n_points: int
    ) -> tuple[list[Term], FloatArray, FloatArray | None]:
        """Name the terms that differ between people, beside `tastes` in the table's own units."""
        names = [results.design.terms.names[term] for term in self.random_terms]
        return names, *self.tastes(results.coefficients, n_points)

    def has_mean_inverse(self, params: FloatArray, term: int) -> bool:
        """Tell whether one over a random coefficient has a mean."""
        return True

    def proba_given(self, block: Block, params: FloatArray, uniforms: FloatArray) -> FloatArray:
        """Return the probabilities of persons whose tastes are drawn by `uniforms`.

        These have a row per random term and a column per case.
        """
        return self.proba(block, params)

    @property
    def has_panel(self) -> bool:
        """Whether a person's choices depend on each other, beyond what the columns explain."""
        return False

    def log_likelihood(self, blocks: Batches[Block], params: FloatArray) -> float:
        """Sum the weighted log-likelihood of the choices; in a panel, each person's jointly."""

        def of_block(block: Block) -> float:
            return block.sets.weighted(block.sets.at_chosen(self.log_proba(block, params))).sum()

        return blocks.sum(of_block)

    @property
    def exact_fit(self) -> tuple["Family", FloatArray, float] | None:
        """If the likelihood is simulated: an exact fit to its cases, with params and mean loss."""
        return None

    # Reporting

    @property
    def has_lr_test_of_slopes(self) -> bool:
        """Whether the ratio to the likelihood without slopes is chi-squared."""
        return True

    def warnings(self, results: "Results") -> list[Warning]:
        """List what went wrong with the family's own terms; the summary repeats it."""
        return []

    def notes(self, results: "Results") -> list[str]:
        return []

    def tests(self, results: "Results") -> list["ChiSquaredTest"]:
        return []

    def sections(self, results: "Results") -> list[Section]:
        return []

    def lacks(self, other: "Family") -> str | None:
        """Name what another family has that this one cannot reproduce, so that no LR test holds."""
        return None if other.has_iia or other == self else "some nests, spreads or classes"
