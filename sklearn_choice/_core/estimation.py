"""The maximum of any likelihood, under the constraints of a parameter table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.likelihood import Likelihood
from sklearn_choice._core.linalg import expand, inverse_on, submatrix
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.penalty import Penalty, ScaledPenalty
from sklearn_choice._core.solver import Loss, Options, Solution, minimize
from sklearn_choice._state import saved
from sklearn_choice._typing import BoolArray, FloatArray


@saved("estimate")
@dataclass(frozen=True)
class Estimate:
    """The maximum of a likelihood. Losses and their Hessians are means over cases.

    Of the terms of a tie, `hessian` and the masks speak of the first alone.
    """

    params: FloatArray
    loss: float
    #: By the free terms; zero elsewhere. None if many terms are penalised, or none was fitted.
    hessian: Any
    #: The Hessian by all terms at equal probabilities: the natural scale of the parameters.
    #: Where there is no `hessian`, a sparse matrix with some of its diagonal.
    information: FloatArray
    #: Terms that keep their starting value because the data says nothing of them.
    omitted: BoolArray
    #: ``(n_terms, n_directions)``: the directions in which separation leaves no estimate.
    unbounded: FloatArray
    on_bound: BoolArray
    #: The terms on which the Hessian can be inverted.
    identified: BoolArray
    n_iter: int
    converged: bool
    #: What Firth's penalty added to the loss, if the fit had it. `loss` is without it.
    firth_penalty: float | None = None

    @property
    def at_maximum(self) -> bool:
        """Whether the fit converged, or under separation came as near as one can."""
        return self.converged or self.unbounded.size > 0

    def penalised_loss(self, parameters: Parameters) -> float:
        free, scale = parameters.free, parameters.mean_scale(self.params)
        return self.loss + parameters.penalty[free](scale * self.params[free])

    def inverse_hessian(self, parameters: Parameters) -> FloatArray:
        """Invert the Hessian, with zeros for the terms that do not move."""
        return parameters.to_terms(parameters.to_terms(inverse_on(self.hessian, self.identified)).T)


@dataclass(frozen=True)
class Objective:
    """A likelihood as the solver sees it: a mean loss in the terms that move."""

    likelihood: Likelihood
    batches: Batches[Any]
    parameters: Parameters
    #: A valid point, which holds the values of the free terms that do not move.
    start: FloatArray
    moving: BoolArray
    #: Measures how far steps move utility; see `Estimate`.
    information: FloatArray

    def __call__(self, values: FloatArray, with_hessian: bool) -> Loss:
        loss = self.batches.sum(self.likelihood.loss, self.point(values), with_hessian).mean()
        hessian = None if loss.hessian is None else self.narrow(loss.hessian)
        gradient = self.parameters.to_free(loss.gradient)[self.moving]
        return Loss(loss.value, gradient, hessian, loss.weight)

    @cached_property
    def penalty(self) -> Penalty:
        plain = self.parameters.penalty[self.moving]
        if plain.is_zero or not self.parameters.scales_penalty:
            return plain
        return ScaledPenalty(plain.l1, plain.l2, plain.lower, plain.upper, self._log_mean_scale)

    def _log_mean_scale(self, values: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        value, gradient, hessian = self.parameters.log_mean_scale(self.point(values))
        return value, self.parameters.to_free(gradient)[self.moving], self.narrow(hessian)

    def starting_at(self, values: FloatArray) -> "Objective":
        return replace(self, start=self.point(values))

    def point(self, values: FloatArray) -> FloatArray:
        """Return all terms, given those that move."""
        params = self.start.copy()
        params[self.moving] = values
        return self.parameters.complete(params)

    def narrow(self, hessian: FloatArray) -> FloatArray:
        """Turn a Hessian by all terms into one by those that move."""
        return submatrix(self.parameters.to_free(hessian), self.moving)

    def solve(
        self, options: Options, curvature: FloatArray | None = None, loss: Loss | None = None
    ) -> Solution:
        """Run `minimize` from the start. `curvature` is by all terms, like an estimate's."""
        start, information = self.start[self.moving], self.narrow(self.information)
        curvature = None if curvature is None else self.narrow(curvature)
        return minimize(self, start, information, self.penalty, options, curvature, loss)

    def estimate(self, solution: Solution) -> Estimate:
        """Describe a solution in all terms."""
        params, moving = self.point(solution.params), self.moving
        on_bound = moving & self.parameters.penalty.on_bound(params)
        return Estimate(
            params=params,
            loss=solution.value,
            hessian=None if solution.hessian is None else expand(solution.hessian, moving),
            information=self.information,
            omitted=self.parameters.free & ~moving,
            unbounded=np.zeros((len(params), 0)),
            on_bound=on_bound,
            identified=moving & ~on_bound,
            n_iter=solution.n_iter,
            converged=solution.converged,
        )


def maximize(
    likelihood: Likelihood,
    batches: Batches[Any],
    parameters: Parameters,
    start: FloatArray,
    options: Options,
    *,
    information: FloatArray,
    omitted: BoolArray,
    curvature: FloatArray | None = None,
) -> Estimate:
    """Find the maximum that lies uphill of `start`, where the `omitted` terms stay.

    `information` measures how far steps move utility. `curvature`, an approximate Hessian
    such as an earlier estimate's, saves computing the first one.
    """
    start, moving = parameters.clipped(start), parameters.free & ~omitted
    objective = Objective(likelihood, batches, parameters, start, moving, information)
    return objective.estimate(objective.solve(options, curvature))


def extend(
    logit: Estimate,
    likelihood: Likelihood,
    batches: Batches[Any],
    parameters: Parameters,
    start: FloatArray,
    options: Options,
    *,
    information: FloatArray,
    omitted: BoolArray,
    curvature: FloatArray | None = None,
) -> Estimate:
    """Like `maximize`, for terms that are a fitted logit's and then some more.

    What the logit could not estimate, this model cannot either: its omitted terms, and one
    term for each direction of separation, stay at their starting values. `omitted` marks
    the extra terms that do too.
    """
    held = parameters.free[: len(logit.params)] & ~logit.identified & ~logit.on_bound
    found = maximize(
        likelihood,
        batches,
        parameters,
        start,
        options,
        information=information,
        omitted=np.append(held, omitted),
        curvature=curvature,
    )
    return replace(
        found,
        omitted=np.append(logit.omitted, omitted) & parameters.free,
        unbounded=np.pad(logit.unbounded, [(0, len(omitted)), (0, 0)]),
    )
