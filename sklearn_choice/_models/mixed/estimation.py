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
from sklearn_choice._models.mixed.factors import Linear, Reported
from sklearn_choice._models.mixed.likelihood import SimulatedLikelihood
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.panels import Persons
from sklearn_choice._models.mixed.simulation import Sampler, Simulation
from sklearn_choice._typing import BoolArray, FloatArray

# The likelihood is not concave, so steps count as this many times longer than in a logit.
_CAUTION = 5.0
_PILOT_DRAWS, _PILOT_TOL = 64, 2e-2
# Constrained correlations may end where they are just possible. The solver would stick at that
# edge, so a barrier falls with each round of the pilot, until it is too low to move an estimate.
_BARRIERS = np.geomspace(5e-2, 5e-5, 6)
_STEPS_PER_ROUND = 6
# Draws suit the estimates if they miss the posteriors by less than this share of their width.
_SUITED = 0.3
# A spread of 0 is a stationary point, so a search starts at least this far from it, in utility.
_LEAST_SPREAD = 1e-3
_PERFECT_CORRELATION = 1 - 1e-3


class Progress(NamedTuple):
    """Where a search stands."""

    #: In the form that the solver moved, found with the draws of `used`.
    estimate: Estimate
    form: Reported | Linear
    used: Batches[Simulation]
    #: The persons with proposals that are fitted at the estimate.
    fitted: Batches[Simulation]
    sampler: Sampler

    @property
    def params(self) -> FloatArray:
        return self.form.report(self.estimate.params)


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
        for barrier in _BARRIERS:
            likelihood = SimulatedLikelihood(self._form(start), barrier)
            fit = self._steps(likelihood, self.simulate(few, start), start, rough)
            start = likelihood.form.report(fit.params)
            if fit.converged and not self._is_constrained:
                break
        return self.settle(sampler, start, replace(fit, n_iter=0))

    def conclude(self, progress: Progress) -> Estimate:
        """Describe the maximum in the reported parameters.

        Its likelihood comes from draws that the solver has not seen, so has not flattered.
        """
        fit, total = progress.estimate, progress.fitted.sum(Simulation.log_likelihood)
        jacobian = progress.form.to_reported(fit.params)
        is_correlation = self.parameters.of_kind(Kind.CORRELATION) & fit.identified
        perfect = is_correlation & (np.abs(progress.params) > _PERFECT_CORRELATION)
        return replace(
            fit,
            params=progress.params,
            loss=-total / self.persons.sum(attrgetter("case_weight")),
            # The gradient is zero, so the Hessian changes by the first derivatives alone.
            hessian=jacobian.T @ fit.hessian @ jacobian,
            information=self.information,
            on_bound=fit.on_bound | perfect,
        )

    def settle(self, sampler: Sampler, params: FloatArray, fit: Estimate) -> Progress:
        """Go on until the maximum suits the draws that found it; `fit` is the one before."""
        is_spread = self.parameters.of_kind(Kind.SPREAD) & fit.identified
        params = np.where(is_spread, np.maximum(params, _LEAST_SPREAD * self.units), params)
        fitted, suited, n_steps = self.simulate(sampler, params), False, 0
        n_persons, n_before = self.persons.sum(attrgetter("sets.total_weight")), fit.n_iter
        # The solver ends with a Newton step, which squares the distance that is left.
        fine = replace(self.options, tol=self.options.tol**0.5, refresh_above=0.1)
        while not (suited and fit.converged) and n_steps < fine.max_iter:
            # New draws shift the maximum a little, so the old ones stay while they suit.
            if not suited:
                used, form, start = fitted, self._form(params), params
            options = replace(fine, max_iter=min(_STEPS_PER_ROUND, fine.max_iter - n_steps))
            likelihood = SimulatedLikelihood(form, _BARRIERS[-1])
            fit = self._steps(likelihood, used, start, options, fit.hessian)
            start, params, n_steps = fit.params, form.report(fit.params), n_steps + fit.n_iter
            fitted = self.simulate(sampler, params)
            suited = sum(map(Simulation.drift, used, fitted)) < _SUITED**2 * n_persons
        fit = replace(fit, n_iter=n_before + n_steps, converged=fit.converged and suited)
        return Progress(fit, form, used, fitted, sampler)

    def simulate(self, sampler: Sampler, params: FloatArray) -> Batches[Simulation]:
        if self.options.verbose:
            print(f"Mixed logit with {sampler.n_draws:,} draws")
        loadings = Reported(self.mixing).loadings(params)
        return self.persons.map(sampler.simulate, self.mixing, loadings)

    def _form(self, origin: FloatArray) -> Reported | Linear:
        if self._is_constrained:
            return Reported(self.mixing)
        return Linear(self.mixing, origin, self.mixing.spreads(self.units))

    def _steps(
        self,
        likelihood: SimulatedLikelihood,
        simulations: Batches[Simulation],
        start: FloatArray,
        options: Options,
        curvature: FloatArray | None = None,
    ) -> Estimate:
        return extend(
            self.logit,
            likelihood,
            simulations,
            self._signed,
            start,
            options,
            information=_CAUTION**2 * self.information,
            omitted=self.omitted,
            curvature=curvature,
        )

    @cached_property
    def _signed(self) -> Parameters:
        """The table with spreads of either sign, so that 0 is no bound to be trapped at.

        A negative spread mirrors its correlations, so those must have no constraint but 0.
        """
        table, own = self.parameters, slice(self.mixing.n_locations, None)
        has_sign = table.of_kind(Kind.CORRELATION) & table.is_constrained & (table.fixed != 0)
        spreads = np.flatnonzero(table.of_kind(Kind.SPREAD))
        one_sided = spreads[self.mixing.symmetric(has_sign[own]).any(axis=1)]
        keeps_sign = np.isin(table.tie, table.tie[one_sided]) | (table.lower > 0)
        lower = np.where(keeps_sign, table.lower.clip(0), -table.upper)
        return table.changed(spreads, lower=lower[spreads])

    @cached_property
    def _is_constrained(self) -> bool:
        """Whether a constraint touches the spreads or correlations of correlated terms."""
        own = slice(self.mixing.n_locations, None)
        is_correlation = self.parameters.of_kind(Kind.CORRELATION)[own]
        open_pairs = self.mixing.symmetric(is_correlation & ~self.omitted)
        touched = self._signed.is_constrained[own] & ~self.omitted
        return bool(open_pairs[self.mixing.pairs[0][touched]].any())

    @cached_property
    def units(self) -> FloatArray:
        """The change in each parameter that moves utility by about 1."""
        diagonal = self.information.diagonal()
        return np.where(diagonal > 0, diagonal, 1.0) ** -0.5
