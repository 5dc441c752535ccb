"""From the conditional logit's fit to the mixed logit's."""

from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
from scipy.linalg import block_diag

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.estimation import Estimate, extend
from sklearn_choice._core.linalg import independent_columns
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.solver import Loss, Options
from sklearn_choice._models.mixed.draws import Draws
from sklearn_choice._models.mixed.mixing import DISTRIBUTIONS, Mixing
from sklearn_choice._models.mixed.panels import Persons
from sklearn_choice._models.mixed.probabilities import MixedLogit
from sklearn_choice._models.mixed.proposals import adapt, drift
from sklearn_choice._models.mixed.simulation import SimulatedLikelihood
from sklearn_choice._typing import BoolArray, FloatArray

# Each random term starts by adding this standard deviation to utility, or to its logarithm.
_FIRST_SPREAD = 0.5
# The likelihood is not concave, so steps count as this many times longer than in a logit.
_CAUTION = 5.0
_PILOT_DRAWS = 64
_ROUGH = 1e-2
# Draws suit the estimates until these move the modes by this share of the posteriors' width.
_SUITED = 0.3
_STEPS_PER_ROUND = 12


def estimate_mixed(
    logit: Estimate,
    mixing: Mixing,
    draws: Draws,
    persons: Batches[Persons],
    parameters: Parameters,
    options: Options,
    *,
    is_panel: bool,
) -> tuple[MixedLogit, Estimate, Batches[Persons]]:
    """Maximise the simulated likelihood.

    Returns the fit in its reported form, and the persons with the draws that it ended on.
    """
    spreading = _spreading(logit, mixing)
    # A log-normal can be neither 0 nor held at the logit's value, so such a term is linear.
    random = {
        term: distribution if spreads or not distribution.sign else DISTRIBUTIONS["normal"]
        for (term, distribution), spreads in zip(mixing.random.items(), spreading, strict=True)
    }
    mixing, (rows, columns) = replace(mixing, random=random), mixing.entries
    omitted = ~(spreading[rows] & spreading[columns])
    start, information = _start_and_information(logit, mixing, spreading)

    search = _Search(
        logit, mixing, draws, persons, parameters, start, _CAUTION**2 * information, omitted
    )
    if is_panel and random:
        found, anchor, persons = search.with_own_draws(options)
    else:
        found, anchor = search.with_common_draws(options), None

    mixing, params = mixing.report(found.params)
    # The gradient is zero, so the Hessian changes by the first derivatives alone.
    jacobian = mixing.jacobian(params)
    hessian = jacobian.T @ found.hessian @ jacobian
    # Unlike loadings, correlations have no units.
    size = mixing.n_terms + len(random)
    information = block_diag(information[:size, :size], np.eye(len(params) - size))
    found = replace(found, params=params, hessian=hessian, information=information)
    return MixedLogit(mixing, draws, anchor), found, persons


@dataclass(frozen=True)
class _Search:
    """The way to the maximum. Few draws find it cheaply, and leave a Hessian to start from."""

    logit: Estimate
    mixing: Mixing
    draws: Draws
    persons: Batches[Persons]
    parameters: Parameters
    start: FloatArray
    information: FloatArray
    omitted: BoolArray

    def with_common_draws(self, options: Options) -> Estimate:
        pilot = self._pilot(SimulatedLikelihood, _ROUGH, options)
        if not pilot.converged:
            return self._refine(self.persons, self.start, options)
        return self._refine(self.persons, pilot.params, options, pilot.hessian)

    def with_own_draws(self, options: Options) -> tuple[Estimate, FloatArray, Batches[Persons]]:
        """Adapt the draws and step by turns; also return the last anchor and its persons."""
        n_persons = self.persons.sum(attrgetter("sets.total_weight"))
        # The longer the panels, the narrower the range of parameters that adapted draws suit.
        length = self.persons.sum(attrgetter("case_weight")) / n_persons
        fit = self._pilot(_Readapting, min(_ROUGH, 0.1 / length), options)
        adapted, n_iter = self.persons.map(adapt, self.mixing, self.draws, fit.params), 0
        while True:
            anchor, persons = fit.params, adapted
            limits = replace(options, max_iter=min(_STEPS_PER_ROUND, options.max_iter - n_iter))
            fit = self._refine(persons, anchor, limits, fit.hessian)
            adapted = persons.map(adapt, self.mixing, self.draws, fit.params)
            suited = sum(map(drift, persons, adapted)) < _SUITED**2 * n_persons
            fit = replace(fit, n_iter=n_iter + fit.n_iter, converged=fit.converged and bool(suited))
            if fit.converged or fit.n_iter >= options.max_iter:
                return fit, anchor, persons
            n_iter = fit.n_iter

    def _pilot(self, kind: type[SimulatedLikelihood], tol: float, options: Options) -> Estimate:
        few = replace(self.draws, n_draws=min(len(self.draws), _PILOT_DRAWS))
        rough = Options(tol, max_iter=40, verbose=options.verbose, refresh_above=0.0)
        return self._maximise(kind(self.mixing, few), self.persons, self.start, rough)

    def _refine(
        self,
        persons: Batches[Persons],
        start: FloatArray,
        options: Options,
        curvature: FloatArray | None = None,
    ) -> Estimate:
        likelihood = SimulatedLikelihood(self.mixing, self.draws)
        options = replace(options, refresh_above=0.1)
        return self._maximise(likelihood, persons, start, options, curvature)

    def _maximise(
        self,
        likelihood: SimulatedLikelihood,
        persons: Batches[Persons],
        start: FloatArray,
        options: Options,
        curvature: FloatArray | None = None,
    ) -> Estimate:
        if options.verbose:
            print(f"Mixed logit with {len(likelihood.draws):,} draws")
        return extend(
            self.logit,
            likelihood,
            persons,
            self.parameters,
            start,
            options,
            information=self.information,
            omitted=self.omitted,
            curvature=curvature,
        )


@dataclass(frozen=True)
class _Readapting(SimulatedLikelihood):
    """Moves the draws along with the parameters, which its derivatives ignore."""

    def loss(self, persons: Persons, loadings: FloatArray, with_hessian: bool) -> Loss:
        adapted = adapt(persons, self.mixing, self.draws, loadings)
        return super().loss(adapted, loadings, with_hessian)


def _spreading(logit: Estimate, mixing: Mixing) -> BoolArray:
    """Mark the random terms whose spread the data can tell.

    A column that is collinear with fixed terms has no location, but it can still have a
    spread: that is an error component.
    """
    terms, scale = mixing.terms, np.sqrt(logit.information.diagonal())
    bounded = ~logit.unbounded[terms].any(axis=1)
    usable = (scale[terms] > 0) & bounded & (logit.identified[terms] | (mixing.signs == 0))
    kept = terms[usable]
    cosines = logit.information[np.ix_(kept, kept)] / np.outer(scale[kept], scale[kept])
    # Independent terms add the outer products of their columns, whose Gram matrix this is.
    usable[usable] = independent_columns(cosines if mixing.correlated else cosines**2)
    return usable


def _start_and_information(
    logit: Estimate, mixing: Mixing, spreading: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Start near the logit's fit, and measure steps by how they change utility."""
    params, spreads = logit.params.copy(), np.zeros(len(mixing.entries[0]))
    scale = np.sqrt(logit.information.diagonal())
    slope = np.ones(mixing.n_terms)
    for row in np.flatnonzero(spreading):
        term = mixing.terms[row]
        distribution = mixing.random[term]
        if distribution.sign:
            size = max(distribution.sign * params[term], 0.1 / scale[term])
            params[term], spreads[row] = np.log(size), _FIRST_SPREAD
            slope[term] = distribution.sign * max(size, 1 / scale[term])
        else:
            spreads[row] = _FIRST_SPREAD / (distribution.std * scale[term])
    # Different rows of the draws are uncorrelated.
    same_draw = np.equal.outer(mixing.draw_of, mixing.draw_of)
    information = (logit.information * np.outer(slope, slope))[
        np.ix_(mixing.term_of, mixing.term_of)
    ]
    return np.append(params, spreads), information * same_draw
