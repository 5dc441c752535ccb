"""The mixed logit as a family."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._data.persons import require_one_per_person
from sklearn_choice._design.design import Encoded
from sklearn_choice._models.mixed import precision, start, summary
from sklearn_choice._models.mixed.distributions import Distribution
from sklearn_choice._models.mixed.estimation import Search
from sklearn_choice._models.mixed.factors import Reported, Triangular
from sklearn_choice._models.mixed.known import Known
from sklearn_choice._models.mixed.likelihood import SimulatedLikelihood
from sklearn_choice._models.mixed.panels import by_person
from sklearn_choice._models.mixed.probabilities import MixedLogit
from sklearn_choice._models.mixed.simulation import Sampler, Simulation
from sklearn_choice._models.mixed.terms import check_constraints
from sklearn_choice._models.mixed.utilities import Utilities
from sklearn_choice._results.family import Family, Maximum
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.report import Section
from sklearn_choice._results.results import Results
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, FloatArray, IntArray, Term

_KNOWN_DRAWS = 1000
# Published correlations have few digits, so they may be impossible by this much.
_ROUNDING = 0.02


@saved("mixed logit")
@dataclass(frozen=True)
class MixedFamily(MixedLogit, Family):
    """A logit whose coefficients differ between persons."""

    #: The family without spreads. It starts the fit, and reports on the scales of groups.
    logit: Family
    #: Makes the draws of the likelihood.
    sampler: Sampler
    random_names: list[Term]
    panel: list[Any]
    #: Whether a fit takes more draws until its log-likelihood is precise.
    adds_draws: bool = False
    #: The standard error of the simulated log-likelihood, if the fit measured it.
    simulation_error: float | None = None
    #: Whether the likelihood stays as high when all utilities grow together.
    runs_away: bool = False
    #: None outside a panel; with frequency weights, the persons' total weight.
    n_persons: float | None = None
    #: The parameters and the mean loss of the fit without spreads.
    logit_params: FloatArray = field(default_factory=lambda: np.empty(0))
    logit_loss: float = np.nan

    def maximize(self, training: Encoded, parameters: Parameters, options: Options) -> Maximum:
        require_one_per_person(training.choices, "weight", "cluster")
        check_constraints(parameters)
        persons = training.blocks.rebuild(by_person)
        logit = start.fit_without_spreads(self.mixing, self.logit, training, persons, parameters)
        spreading = start.spreading(logit, self.mixing, parameters)
        # A log-normal can be neither 0 nor held at the logit's value, so such a term is linear.
        terms = self.mixing.terms
        linear = terms[~spreading & (self.mixing.signs != 0) & ~parameters.is_fixed[terms]]
        random = self.mixing.random | dict.fromkeys(linear.tolist(), Distribution("normal"))
        mixing = replace(self.mixing, random=random)
        parameters = parameters.changed(linear, kinds=Kind.SLOPE)

        first, information = start.start_and_information(logit, mixing, parameters, spreading)
        omitted = start.omitted_pairs(mixing, parameters, spreading)
        search = Search(logit, mixing, persons, parameters, information, omitted, options)
        sizes = np.sqrt(logit.information.diagonal()[terms])
        units = np.where(mixing.signs < 0, -1, 1) / np.where(sizes > 0, sizes, 1.0)
        progress, error = search.run(replace(self.sampler, units=units), first), None
        frequency = training.design.spec.frequency_weights
        weight = 1 / training.design.unit_weight
        final = progress
        if self.adds_draws:
            progress, error = precision.with_enough_draws(search, progress, weight)
            final, error = precision.with_precise_height(progress, error)

        runaway = precision.runaway_terms(search, progress, weight)
        estimate = search.conclude(final)
        # Utilities without the logit's noise are the model's boundary, where errors do not hold.
        estimate = replace(estimate, on_bound=estimate.on_bound | runaway)
        n_persons = persons.sum(lambda batch: batch.sets.total_weight if frequency else len(batch))
        family = replace(
            self,
            mixing=mixing,
            sampler=progress.sampler,
            simulation_error=error,
            runs_away=bool(runaway.any()),
            n_persons=n_persons if self.has_panel else None,
            logit_params=logit.params,
            logit_loss=logit.loss,
        )
        likelihood = SimulatedLikelihood(Reported(mixing))
        return Maximum(family, parameters, estimate, likelihood, progress.fitted)

    def at(self, data: Encoded, params: FloatArray) -> Family:
        if (self.mixing.spreads(params) < 0).any():
            raise ValueError("A spread is not negative. Where a source prints a sign, drop it.")
        if (np.linalg.eigvalsh(self.mixing.correlations(params)) < -_ROUNDING).any():
            raise ValueError("No random terms can have these correlations together.")
        return self

    def simulate(self, blocks: Batches[Block], params: FloatArray) -> Batches[Simulation]:
        """Regroup cases whose choices are known, with the draws that the fit would give them."""
        loadings = Reported(self.mixing).loadings(params)
        return blocks.rebuild(by_person).map(self.sampler.simulate, self.mixing, loadings)

    def log_likelihood(self, blocks: Batches[Block], params: FloatArray) -> float:
        return self.simulate(blocks, params).sum((self.known or Simulation).log_likelihood)

    @property
    def exact_fit(self) -> tuple[Family, FloatArray, float] | None:
        if self.known or not self.logit_params.size:
            return None
        params, price = self.logit_params.copy(), self.mixing.price
        if price is not None:
            params[: self.mixing.n_terms] *= params[price]
            params[price] = -self.logit_params[price]
        return self.logit, params, self.logit_loss

    def conditioned(self, blocks: Batches[Block], params: FloatArray) -> tuple[Family, IntArray]:
        # Each draw's weight is stored.
        n_draws = _KNOWN_DRAWS if self.adds_draws else self.sampler.n_draws
        sampler = replace(self.sampler, n_draws=n_draws)
        loadings = Triangular(self.mixing).loadings(params)
        batches = list(blocks.rebuild(by_person).map(sampler.simulate, self.mixing, loadings))
        numbers = np.hstack([batch.sets.case_numbers for batch in batches])
        return replace(self, known=Known.of(batches)), numbers

    def utility(self, block: Block, params: FloatArray) -> FloatArray:
        scales = params[self.mixing.n_terms : self.mixing.n_locations]
        means = self.logit.utility(block, np.append(self.mean_coefficients(params), scales))
        return self._with_known(means, block, params)

    def mean_coefficients(self, params: FloatArray) -> FloatArray:
        return self.mixing.mean_coefficients(params)

    def linear_terms(self, parameters: Parameters) -> BoolArray:
        return Family.linear_terms(self, parameters) & (self.mixing.price is None)

    @property
    def random_terms(self) -> list[int]:
        mixing = self.mixing
        return list(range(mixing.n_terms) if mixing.price in mixing.random else mixing.random)

    def tastes(self, params: FloatArray, n_points: int) -> tuple[FloatArray, None]:
        # The utility of a unit of each term's column is its coefficient.
        return self._of_unit_columns(params, n_points).values[0].T, None

    def tabulated_tastes(
        self, results: Results, n_points: int
    ) -> tuple[list[Term], FloatArray, None]:
        found = self._of_unit_columns(results.coefficients, n_points)
        return [results.names[term] for term in self.mixing.random], found.coefficients[0].T, None

    def has_mean_inverse(self, params: FloatArray, term: int) -> bool:
        mixing = self.mixing
        # In willingness-to-pay space the scale cancels from every ratio to the price.
        if term == mixing.price or term not in mixing.random:
            return True
        distribution, (spread,) = mixing.random[term], mixing.spreads(params)[mixing.terms == term]
        reach = np.inf if distribution.is_gaussian else spread
        return bool(distribution.sign or not spread or abs(params[term]) > reach)

    @property
    def has_panel(self) -> bool:
        return bool(self.panel)

    def warnings(self, results: Results) -> list[Warning]:
        own = summary.diagnose_mixing(self.mixing, results, self.logit_params, self.runs_away)
        return own + self.logit.warnings(results)

    def notes(self, results: Results) -> list[str]:
        return summary.correlation_notes(results) + self.logit.notes(results)

    def tests(self, results: Results) -> list[ChiSquaredTest]:
        return summary.spread_tests(results, self.logit_loss) + self.logit.tests(results)

    def sections(self, results: Results) -> list[Section]:
        if not self.mixing.random:
            return []
        return [
            summary.population_section(self.mixing, results),
            summary.simulation_section(self.sampler.n_draws, self.simulation_error, self.n_persons),
        ]

    def lacks(self, other: Family) -> str | None:
        if not isinstance(other, MixedFamily):
            return self.logit.lacks(other)
        if lacking := self.logit.lacks(other.logit):
            return lacking
        needed = other._distributions.items()
        if not needed <= self._distributions.items():
            return "some random coefficients"
        if len(needed) > 1 and other.mixing.correlated and not self.mixing.correlated:
            return "the correlations"
        if needed and self.panel != other.panel:
            return "the same persons, as their panels differ"
        return None

    @property
    def _distributions(self) -> dict[Term, Distribution]:
        return dict(zip(self.random_names, self.mixing.random.values(), strict=True))

    def _of_unit_columns(self, params: FloatArray, n_points: int) -> Utilities:
        """Give a unit of each of `random_terms` to evenly spread persons, in opposite pairs."""
        half = replace(self.draws, n_draws=max(n_points // 2, 2)).common
        draws = np.hstack([half, np.vstack([half[:1], -half[1:]])])
        columns = np.eye(self.mixing.n_terms)[None, self.random_terms]
        loadings = Triangular(self.mixing).loadings(params)
        return Utilities(self.mixing, columns, np.zeros((1, 1), int), loadings, draws[None])
