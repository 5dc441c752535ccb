"""The way to the maximum: a few steps and newly fitted proposals, by turns."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.estimation import Estimate, extend
from sklearn_choice._core.linalg import submatrix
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
_PILOT_DRAWS, _PILOT_TOL = 64, 2e-2
# Constrained correlations may end where they are just possible. The solver would stick at that
# edge, so a barrier falls with each round of the pilot, until it is too low to move an estimate.
_BARRIERS = np.geomspace(5e-2, 5e-5, 6)
_STEPS_PER_ROUND = 6
# Draws suit the estimates if they miss the posteriors by less than this share of their width.
_SUITED = 0.3
# A spread of 0 is a stationary point, so a search starts at least this far from it, in utility.
_LEAST_SPREAD = 1e-3
# A spread that moves utility by this much may have run away: if four times the utilities
# lower the log-likelihood by less than that.
_LARGE_SPREAD, _FLAT = 4.0, 0.5
_PERFECT_CORRELATION = 1 - 1e-3
# More draws aim at this noise in the log-likelihood and in the terms, if the variance is over
# so many times as large. They have limits per person and in all.
_PRECISION, _TOLERATED = np.array([0.11, 0.06]), 1.6
_MOST_DRAWS, _MOST_IN_ALL = 16_000, 8_000_000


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
            fit = self._steps(likelihood, self._simulate(few, start), start, rough)
            start = likelihood.form.report(fit.params)
            if fit.converged and not self._is_constrained:
                break
        return self._settle(sampler, start, replace(fit, n_iter=0))

    def refine(self, progress: Progress, weight: float) -> tuple[Progress, float]:
        """Take more draws until the fit is precise; also return the log-likelihood's error.

        `weight` is what a weight of 1 counts in the log-likelihood.
        """
        most = min(_MOST_DRAWS, _MOST_IN_ALL / self.persons.sum(len))
        while True:
            errors, n_draws = self._errors(progress, weight), progress.sampler.n_draws
            excess = np.max(errors / _PRECISION) ** 2
            factor = int(min(np.ceil(excess), most / n_draws))
            if excess < _TOLERATED or factor < 2 or not progress.estimate.converged:
                return progress, float(errors[0])
            sampler = replace(progress.sampler, n_draws=factor * n_draws)
            progress = self._settle(sampler, progress.params, progress.estimate)

    def conclude(self, progress: Progress) -> Estimate:
        """Describe the maximum in the reported parameters.

        Its likelihood comes from draws that the solver has not seen, so has not flattered.
        """
        fit, total = progress.estimate, progress.fitted.sum(Simulation.log_likelihood)
        jacobian = progress.form.to_reported(fit.params)
        perfect = self._is_correlation & (np.abs(progress.params) > _PERFECT_CORRELATION)
        return replace(
            fit,
            params=progress.params,
            loss=-total / self.persons.sum(attrgetter("case_weight")),
            # The gradient is zero, so the Hessian changes by the first derivatives alone.
            hessian=jacobian.T @ fit.hessian @ jacobian,
            information=self.information,
            on_bound=fit.on_bound | (perfect & fit.identified),
        )

    def runs_away(self, progress: Progress, weight: float) -> bool:
        """Tell whether spreads drown the logit's own noise, so that the scale has no maximum."""
        mixing, params = self.mixing, progress.params
        if not (self._is_spread & (params > _LARGE_SPREAD * self._units)).any():
            return False
        in_logs = np.isin(np.arange(len(params)), mixing.terms[mixing.signs != 0])
        terms = np.arange(mixing.n_terms) if mixing.price is None else [mixing.price]
        spreads = mixing.n_locations + np.flatnonzero(
            np.isin(mixing.terms, terms) & (mixing.signs == 0)
        )
        larger, moved = params.copy(), np.append(terms, spreads)
        larger[moved] = np.where(in_logs, params + np.log(4), 4 * params)[moved]
        table = self.parameters
        if (
            table.complete(table.penalty.within_bounds(larger)) != larger
        ).any() or table.penalty.penalised.any():
            return False
        total = self._simulate(progress.sampler, larger).sum(Simulation.log_likelihood)
        return weight * (total - progress.fitted.sum(Simulation.log_likelihood)) > -_FLAT

    def _errors(self, progress: Progress, weight: float) -> FloatArray:
        """Estimate the noise in the log-likelihood, and the worst in a term, in standard errors."""
        fit, likelihood = progress.estimate, SimulatedLikelihood(progress.form)

        def differences(batch: Simulation) -> FloatArray:
            other = batch.with_proposals(seed=batch.proposals.seed + 2)
            first, second = (likelihood.by_person(each, fit.params) for each in (batch, other))
            # Persons with the same rotation may err alike.
            sums = np.zeros((N_ROTATIONS, len(first)))
            np.add.at(sums, batch.proposals.keys, batch.sets.weighted(first - second).T)
            return sums

        noise, kept = progress.used.sum(differences).T * weight / np.sqrt(2), fit.identified
        units, n_cases = self._units[kept], weight * self.persons.sum(attrgetter("case_weight"))
        hessian = n_cases * submatrix(fit.hessian, kept) * np.outer(units, units)
        covariance = np.linalg.pinv(hessian, hermitian=True)
        shifts = (
            covariance * units @ self.parameters.to_terms(np.eye(len(kept))).T[kept] @ noise[1:]
        )
        worst = np.max((shifts**2).sum(axis=1) / np.abs(covariance.diagonal()), initial=0.0)
        return np.array([np.linalg.norm(noise[0]), np.sqrt(worst)])

    def _settle(self, sampler: Sampler, params: FloatArray, fit: Estimate) -> Progress:
        """Go on until the maximum suits the draws that found it; `fit` is the one before."""
        least = np.where(self._is_spread & fit.identified, _LEAST_SPREAD * self._units, -np.inf)
        params = self.parameters.complete(np.maximum(params, least))
        fitted, suited, n_steps = self._simulate(sampler, params), False, 0
        n_persons, n_before = self.persons.sum(attrgetter("sets.total_weight")), fit.n_iter
        while not (suited and fit.converged) and n_steps < self.options.max_iter:
            # New draws shift the maximum a little, so the old ones stay while they suit.
            if not suited:
                used, form, start = fitted, self._form(params), params
            # The solver ends with a Newton step, which squares the distance that is left.
            n_left = min(_STEPS_PER_ROUND, self.options.max_iter - n_steps)
            options = Options(
                self.options.tol**0.5, n_left, self.options.verbose, refresh_above=0.1
            )
            fit = self._steps(
                SimulatedLikelihood(form, _BARRIERS[-1]), used, start, options, fit.hessian
            )
            start, params, n_steps = fit.params, form.report(fit.params), n_steps + fit.n_iter
            fitted = self._simulate(sampler, params)
            suited = sum(map(Simulation.drift, used, fitted)) < _SUITED**2 * n_persons
        fit = replace(fit, n_iter=n_before + n_steps, converged=fit.converged and suited)
        return Progress(fit, form, used, fitted, sampler)

    def _simulate(self, sampler: Sampler, params: FloatArray) -> Batches[Simulation]:
        if self.options.verbose:
            print(f"Mixed logit with {sampler.n_draws:,} draws")
        return self.persons.map(
            sampler.simulate, self.mixing, Reported(self.mixing).loadings(params)
        )

    def _form(self, origin: FloatArray) -> Reported | Linear:
        if self._is_constrained:
            return Reported(self.mixing)
        return Linear(self.mixing, origin, self.mixing.spreads(self._units))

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
