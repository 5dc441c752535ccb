"""Intervals and tests from the profile likelihood."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special
from sklearn.exceptions import ConvergenceWarning

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._data.spec import Metadata, listed
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.uncertainty import normal_quantile
from sklearn_choice._typing import Data, FloatArray

# An interval is open on a side where this many doubling steps find no end.
_DOUBLINGS, _DOUBLINGS_IF_SEPARATED = 12, 6
# Where a separated term is held far out, the others have a long way to follow.
_PATIENCE_IF_SEPARATED = 10
# No step starts out by moving utility further than this.
_LONGEST_STEP = 10.0
# Likelihoods are singular at a scale of 0 and at the ends of a share or a correlation.
_MARGIN = 1e-3


@documented
def profile_intervals(
    model: Any,
    X: Data,
    y: Data,
    terms: Any = None,
    confidence: float = 0.95,
    *,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> pd.DataFrame:
    """Tabulate coefficients with intervals and p-values from the profile likelihood.

    An interval holds the values of a term that a likelihood ratio test does not reject, with
    all other terms refitted. In small samples it is more accurate than ``coef ± 1.96 errors``.
    For a fit with ``firth=True`` the likelihood is the penalised one.

    Parameters
    ----------
    <model>
    X, y : array-like
        The data that the model was fitted to.
    terms : term, column or list of them, optional
        By default, all terms. Each costs about a dozen refits.
    <confidence, groups, alternatives, sample_weight>

    Returns
    -------
    DataFrame
        Rows of `coef_table`, with the profile's ``ci_lower``, ``ci_upper`` and ``p_value``.
        The test is of no effect: of 0, or for a scale of 1. A separated term's interval is
        infinite on one side or both.

    Examples
    --------
    >>> from sklearn_choice import LogitClassifier
    >>> from sklearn_choice.inference import profile_intervals
    >>> X, y = [[0], [0], [0], [0], [1], [1], [1], [1]], [0, 0, 0, 1, 1, 1, 1, 1]
    >>> model = LogitClassifier(firth=True).fit(X, y)
    >>> profile_intervals(model, X, y, "x0")[["coef", "ci_lower", "ci_upper"]].round(1).values
    array([[3. , 0.1, 8.2]])
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    fit = ModelOnData(model, X, y, metadata, caller="profile_intervals")
    results, quantile = fit.results, normal_quantile(confidence)
    if reason := results.why_no_profile:
        raise ValueError(
            f"Profile intervals are not valid, because the model {reason}. Use bootstrap instead."
        )
    if y is None:
        raise ValueError("profile_intervals needs y, the choices that the model was fitted to.")
    places = list(range(len(results.names))) if terms is None else _places(fit.parameters, terms)
    table, columns = results.table(confidence).iloc[places], ["p_value", "ci_lower", "ci_upper"]
    rows, failed = np.full((len(places), 3), np.nan), np.zeros(len(results.names), dtype=bool)
    with blas_threads_for(len(results.names)):
        centred = _Refits.of(fit)
        if not centred.reproduces_fit:
            raise ValueError(
                "profile_intervals needs a converged fit and the data that it was fitted to, but "
                "these give another log-likelihood. Pass the X, y and any sample_weight of the fit."
            )
        for row, place in enumerate(places):
            if results.status[place] in ("fixed", "omitted"):
                continue
            # A constant that is held cannot make up for the centring of the columns.
            refits = centred.uncentred if place in results.parameters.shifted else centred
            profile = _Profile(refits, place)
            if refits.reproduces_fit:
                rows[row] = profile.p_value(), profile.end(-quantile), profile.end(quantile)
            failed[place] = profile.failed
    if failed.any():
        message = (
            f"Some refits did not converge for {results.parameters.listed(failed)}, whose "
            "intervals are missing or may be too narrow. Raise the model's max_iter, and centre "
            "any column that lies far from 0."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return table.assign(**dict(zip(columns, rows.T, strict=True)))


def _places(parameters: Parameters, terms: Any) -> list[int]:
    is_one = isinstance(terms, tuple) and parameters.find(terms)
    named = [terms] if is_one else listed("terms", terms)
    return list(dict.fromkeys(p for term in named for p in parameters.positions(term, "terms")))


@dataclass(frozen=True)
class _Refits:
    """The fitted family on its training data, which is read once."""

    fit: ModelOnData
    design: Design
    parameters: Parameters

    @classmethod
    def of(cls, fit: ModelOnData) -> "_Refits":
        results = fit.results
        return cls(fit, results.design, replace(results.parameters, start=results.params))

    @cached_property
    def uncentred(self) -> "_Refits":
        table, start = self.parameters, self.fit.results.coefficients
        table = replace(table, start=start, shifted=table.shifted[:0], shift=table.shift[:0])
        return _Refits(self.fit, self.design.uncentred(), table)

    @property
    def reproduces_fit(self) -> bool:
        results = self.fit.results
        # A simulated likelihood differs a little from fit to fit.
        noise = 1e-3 if results.family.random_terms else 1e-7
        return abs(self.best.loss - results.estimate.loss) <= noise + self.fit.estimator.tol

    @cached_property
    def best(self) -> Estimate:
        return self.maximize(self.parameters)

    def maximize(self, parameters: Parameters) -> Estimate:
        patience = _PATIENCE_IF_SEPARATED if self.fit.results.separated.any() else 1
        options = Options(self.fit.estimator.tol, patience * self.fit.estimator.max_iter)
        return self.fit.results.family.maximize(self._training, parameters, options).estimate

    @cached_property
    def _training(self) -> Encoded:
        return self.design.read(self.fit.transformed, self.fit.y, self.fit.metadata, keep=True)


class _Profile:
    """The likelihood at each value of one term, maximised over the others."""

    def __init__(self, refits: _Refits, place: int) -> None:
        self._refits, self._place, self._results = refits, place, refits.fit.results
        self._estimate = float(self._results.coefficients[place])
        self._known: dict[float, Estimate] = {self._estimate: refits.best}
        self._ends: list[float] = []

    @property
    def failed(self) -> bool:
        converged = all(self._known[end].at_maximum for end in self._ends)
        return not (converged and self._refits.reproduces_fit)

    def p_value(self) -> float:
        neutral, (low, high) = self._refits.parameters.neutral[self._place], self._range
        return 2 * special.ndtr(-self._distance(neutral)) if low < neutral < high else np.nan

    def end(self, quantile: float) -> float:
        """Find where the distance reaches the quantile, on the side that its sign gives."""
        results, place, limit = self._results, self._place, self._range[int(quantile > 0)]
        longest = _LONGEST_STEP / np.sqrt(results.estimate.information.diagonal()[place])
        step = np.fmin(abs(quantile) * np.sqrt(results.covariance[place, place]), longest)
        reach, inner = self._reach[int(quantile > 0)], self._estimate

        def excess(value: float) -> float:
            return min(self._distance(value), 100.0) - abs(quantile)

        origin, n_steps = self._estimate, _DOUBLINGS
        if results.separated[place]:
            # The fit stopped at an arbitrary distance, so the way back is measured from 0.
            origin, n_steps = origin * (origin * quantile > 0), _DOUBLINGS_IF_SEPARATED
        for size in 1.1 * step * 2.0 ** np.arange(n_steps):
            outer = np.clip(origin + np.sign(quantile) * size, *self._reach)
            if excess(outer) > 0:
                self._ends.append(optimize.brentq(excess, inner, outer, xtol=1e-7 * step))
                return self._ends[-1]
            if outer == reach:
                break
            inner = outer
        return limit

    def _distance(self, value: float) -> float:
        """Return the root of the likelihood ratio statistic, which is nearly linear."""
        if value not in self._known:
            table = self._refits.parameters
            held = table.changed(table.tie == table.tie[self._place], fixed=value)
            fits = (self._refits.maximize(replace(held, start=at)) for at in self._starts(value))
            self._known[value] = min(fits, key=_objective)
        rise = _objective(self._known[value]) - _objective(self._refits.best)
        return float(np.sqrt(2 * self._results.n_cases * max(rise, 0.0)))

    def _starts(self, value: float) -> list[FloatArray]:
        nearest = min(self._known, key=lambda known: abs(known - value))
        start = self._known[nearest].params
        if not self._results.firth:
            return [start]
        # Far out, Firth's likelihood can have several maxima.
        return [start, 0 * start, start * np.clip(value / (nearest or np.inf), 0, 4)]

    @cached_property
    def _range(self) -> FloatArray:
        """The values that the term can take."""
        table, place = self._refits.parameters, self._place
        natural = {
            Kind.SCALE: (0, np.inf) if self._estimate > 0 else (-np.inf, 0),
            Kind.SPREAD: (0, np.inf),
            Kind.CORRELATION: (-1, 1),
        }.get(table.kinds[place], (-np.inf, np.inf))
        for group in table.sums_to_one:
            if place in group:
                least = np.where(table.is_fixed, table.fixed, table.lower)
                natural = (0, 1 - least[group].sum() + least[place])
        return np.clip(natural, table.lower[place], table.upper[place])

    @cached_property
    def _reach(self) -> FloatArray:
        """The values at which the model can be refitted."""
        is_singular = self._refits.parameters.of_kind(Kind.SCALE, Kind.ALLOCATION, Kind.CORRELATION)
        low, high = self._range + is_singular[self._place] * np.array([_MARGIN, -_MARGIN])
        return np.array([min(low, self._estimate), max(high, self._estimate)])


def _objective(estimate: Estimate) -> float:
    return estimate.loss + (estimate.firth_penalty or 0.0)
