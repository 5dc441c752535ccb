"""The way to the maximum: a few steps and newly fitted proposals, by turns."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.estimation import Estimate, extend
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._models.mixed.draws import N_ROTATIONS
from sklearn_choice._models.mixed.factors import Linear, Reported
from sklearn_choice._models.mixed.likelihood import SimulatedLikelihood
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.panels import Persons
from sklearn_choice._models.mixed.simulation import Sampler, Simulation
from sklearn_choice._typing import BoolArray, FloatArray

# The likelihood is not concave, so steps count as this many times longer than in a logit.
_CAUTION = 5.0
_PILOT_DRAWS, _PILOT_ROUNDS, _PILOT_TOL = 64, 6, 2e-2
_STEPS_PER_ROUND = 6
# Draws suit the estimates if they miss the posteriors by less than this share of their width.
_SUITED = 0.3
# A spread of 0 is a stationary point, so a search starts at least this far from it, in utility.
_LEAST_SPREAD = 1e-3
_PERFECT_CORRELATION = 1 - 1e-3
# More draws aim at this error in the log-likelihood, within limits per person and in all.
_PRECISION = 0.12
_MOST_DRAWS, _MOST_IN_ALL = 16_000, 8_000_000


class Progress(NamedTuple):
    """Where a search stands."""

    #: The parameters are reported ones; the Hessian is by those that the solver moved.
    estimate: Estimate
    #: The derivatives of the latter by the former.
    jacobian: FloatArray
    #: The persons, with proposals that are fitted at the estimate.
    simulations: Batches[Simulation]
    sampler: Sampler


@dataclass(frozen=True)
class Search:
    """A likelihood to maximise, with what stays the same from round to round."""

    #: The fit without spreads, whose omitted and separated terms stay so.
    logit: Estimate
    mixing: Mixing
    persons: Batches[Persons]
    parameters: Parameters
    #: Measures how far steps move utility.
    information: FloatArray
    #: Which spreads and correlations stay at their start.
    omitted: BoolArray
    options: Options

    def run(self, sampler: Sampler, start: FloatArray) -> Progress:
        """Get near the maximum cheaply with few draws, and settle there with all."""
        few = replace(sampler, n_draws=min(sampler.n_draws, _PILOT_DRAWS))
        rough = Options(_PILOT_TOL, _STEPS_PER_ROUND, self.options.verbose, refresh_above=0.0)
        for _ in range(_PILOT_ROUNDS):
            fit, _ = self._round(self._simulate(few, start), start, rough)
            start = fit.params
            if fit.converged:
                break
        return self._settle(sampler, replace(fit, n_iter=0))

    def refine(self, progress: Progress, weight: float) -> tuple[Progress, float]:
        """Take more draws until the log-likelihood is precise; also return its error.

        `weight` is what a weight of 1 counts in the log-likelihood.
        """
        most = min(_MOST_DRAWS, _MOST_IN_ALL / self.persons.sum(len))
        while True:
            error = weight * float(np.linalg.norm(progress.simulations.sum(_errors)))
            n_draws = progress.sampler.n_draws
            while (
                n_draws < progress.sampler.n_draws * (error / _PRECISION) ** 2
                and 2 * n_draws <= most
            ):
                n_draws *= 2
            if n_draws == progress.sampler.n_draws or not progress.estimate.converged:
                return progress, error
            progress = self._settle(replace(progress.sampler, n_draws=n_draws), progress.estimate)

    def conclude(self, progress: Progress) -> Estimate:
        """Describe the maximum in the reported parameters.

        Its likelihood comes from draws that the solver has not seen, so has not flattered.
        """
        fit, jacobian, simulations, _ = progress
        total = simulations.sum(Simulation.log_likelihood)
        perfect = np.abs(fit.params) > _PERFECT_CORRELATION
        return replace(
            fit,
            loss=-total / self.persons.sum(attrgetter("case_weight")),
            # The gradient is zero, so the Hessian changes by the first derivatives alone.
            hessian=jacobian.T @ fit.hessian @ jacobian,
            information=self.information,
            on_bound=fit.on_bound | (perfect & fit.identified & self._is_correlation),
        )

    def _settle(self, sampler: Sampler, fit: Estimate) -> Progress:
        """Go on until the maximum suits the draws that found it."""
        least = np.where(self._is_spread & fit.identified, _LEAST_SPREAD * self._units, -np.inf)
        fit = replace(fit, params=self.parameters.complete(np.maximum(fit.params, least)))
        n_persons = self.persons.sum(attrgetter("sets.total_weight"))
        simulations, n_left = self._simulate(sampler, fit.params), self.options.max_iter
        while True:
            # The solver ends with a Newton step, which squares the distance that is left.
            tol, n_steps = self.options.tol**0.5, min(_STEPS_PER_ROUND, n_left)
            options = Options(tol, n_steps, self.options.verbose, refresh_above=0.1)
            found, jacobian = self._round(simulations, fit.params, options, fit.hessian)
            used, simulations = simulations, self._simulate(sampler, found.params)
            drift = sum(
                old.sets.weights @ old.proposals.drift(new.proposals)
                for old, new in zip(used, simulations, strict=True)
            )
            converged = found.converged and bool(drift < _SUITED**2 * n_persons)
            fit = replace(found, n_iter=fit.n_iter + found.n_iter, converged=converged)
            n_left -= found.n_iter
            if converged or n_left <= 0:
                return Progress(fit, jacobian, simulations, sampler)

    def _simulate(self, sampler: Sampler, params: FloatArray) -> Batches[Simulation]:
        if self.options.verbose:
            print(f"Mixed logit with {sampler.n_draws:,} draws")
        return self.persons.map(
            sampler.simulate, self.mixing, Reported(self.mixing).loadings(params)
        )

    def _round(
        self,
        simulations: Batches[Simulation],
        start: FloatArray,
        options: Options,
        curvature: FloatArray | None = None,
    ) -> tuple[Estimate, FloatArray]:
        units = self.mixing.spreads(self._units)
        form = Reported(self.mixing) if self._is_constrained else Linear(self.mixing, start, units)
        fit = extend(
            self.logit,
            SimulatedLikelihood(form),
            simulations,
            self._signed,
            start,
            options,
            information=_CAUTION**2 * self.information,
            omitted=self.omitted,
            curvature=curvature,
        )
        return replace(fit, params=form.report(fit.params)), form.to_reported(fit.params)

    @cached_property
    def _signed(self) -> Parameters:
        """The table with spreads of either sign, so that 0 is no bound to be trapped at.

        A negative spread mirrors its correlations, so those must have no constraint but 0.
        """
        table, own = self.parameters, slice(self.mixing.n_locations, None)
        has_sign = self._is_correlation & table.is_constrained & (table.fixed != 0)
        spreads = np.flatnonzero(self._is_spread)
        one_sided = spreads[self.mixing.symmetric(has_sign[own]).any(axis=1)]
        keeps_sign = np.isin(table.tie, table.tie[one_sided]) | (table.lower > 0)
        lower = np.where(keeps_sign, table.lower.clip(0), -table.upper)
        return table.changed(spreads, lower=lower[spreads])

    @cached_property
    def _is_constrained(self) -> bool:
        """Whether a constraint touches the spreads or correlations of correlated terms."""
        own = slice(self.mixing.n_locations, None)
        open_pairs = self.mixing.symmetric(self._is_correlation[own] & ~self.omitted)
        touched = self._signed.is_constrained[own] & ~self.omitted
        return bool(open_pairs[self.mixing.pairs[0][touched]].any())

    @cached_property
    def _units(self) -> FloatArray:
        """The change in each parameter that moves utility by about 1."""
        diagonal = self.information.diagonal()
        return np.where(diagonal > 0, diagonal, 1.0) ** -0.5

    @property
    def _is_spread(self) -> BoolArray:
        return self.parameters.of_kind(Kind.SPREAD)

    @property
    def _is_correlation(self) -> BoolArray:
        return self.parameters.of_kind(Kind.CORRELATION)


def _errors(simulation: Simulation) -> FloatArray:
    """Sample the error of the log-likelihood, summed over the persons of each rotation."""
    other = simulation.with_proposals(seed=simulation.proposals.seed + 2)
    errors = (simulation.log_likelihoods() - other.log_likelihoods()) / np.sqrt(2)
    return np.bincount(
        simulation.proposals.keys, simulation.sets.weighted(errors), N_ROTATIONS
    ).astype(float)
