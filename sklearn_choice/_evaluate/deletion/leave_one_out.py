"""The estimates of a logit without each of its cases, at far less than a fit each.

Without case i, the estimates move by the shift u at which the other cases' gradient
vanishes. Along unit axes the total gradient is ``u + remainder(u)``, so u is the fixed
point of ``own gradient(u) - remainder(u)``. Iterating that from zero gives the one-step
update, and then contracts at the rate of the case's leverage. Each case takes the cheapest
`Remainder` whose error bound its probabilities can bear. The few that none settles, such as
those whose removal leaves a term unidentified or causes separation, are refitted.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sklearn_choice._core.batches import Batches, OnDemand
from sklearn_choice._core.block import Block
from sklearn_choice._core.concave.maximum import maximize_concave
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.linalg import independent_columns, submatrix, unit_axes
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.softmax import softmax_in_place
from sklearn_choice._core.solver import Options
from sklearn_choice._evaluate.deletion.lasso_steps import lasso_steps
from sklearn_choice._evaluate.deletion.leverage import Cases, Weighting
from sklearn_choice._evaluate.deletion.remainder import Exact, Parabola, Remainder, Tangent
from sklearn_choice._results.results import Results
from sklearn_choice._typing import BoolArray, FloatArray, IntArray

# The error allowed in a probability, from the remainder and from stopping the iteration.
_TOLERANCE = 8e-7
_LAST_CHANGE = 1e-8
# The log-probability of the choice may have ten times that error, however small it is.
_CHOSEN_FLOOR = 0.1
_MAX_ITER = 40
_MAX_LEVERAGE = 0.9
# Under separation, a case with this share of what bounds a direction sets where it stops.
_SUPPORTING = 0.1
_MAX_TENSOR_AXES = 300


class LeaveOneOut:
    """Finds how far the parameters of a converged logit move without each case.

    The blocks are its training data, from `read_casewise`, and it has no constraints. Any
    penalty is on the mean loss, so each case takes its share of it.
    """

    def __init__(self, blocks: Batches[Block], results: Results, options: Options) -> None:
        found, parameters, weighting = results.estimate, results.parameters, Weighting.of(results)
        self._blocks, self._found, self._parameters = blocks, found, parameters
        self._penalty = penalty = parameters.penalty
        self._options, self._weighting = options, weighting
        loss = blocks.sum(Logit().loss, found.params, True).mean()
        assert loss.hessian is not None
        self._n_cases = loss.weight / weighting.unit
        self._hessian = self._n_cases * (loss.hessian + np.diag(penalty.l2))
        if not independent_columns(submatrix(self._hessian, found.identified)).all():
            # A lasso leaves collinear terms in; a trace of damping picks among equal fits.
            self._hessian += 1e-10 * np.diag(np.diag(self._hessian))
        self._axes = unit_axes(self._hessian, found.identified)
        self._ridge_gradient = self._axes.T @ (penalty.l2 * found.params)[:, None]
        self._ridge_hessian = self._axes.T * penalty.l2 @ self._axes
        self._gradient = self._n_cases * (
            self._axes.T @ loss.gradient[:, None] + self._ridge_gradient
        )

    def solve(self, n_numbers: int) -> tuple[FloatArray, dict[int, Estimate]]:
        """Return ``(n_params, n_numbers)`` shifts by case number, and the true refits."""
        shifts = np.zeros((self._axes.shape[1], n_numbers))
        tangent = Tangent(self._cases())
        pending = Cases.join([self._settle(cases, tangent, shifts) for cases in self._cases()])
        # The tensor costs about as much as this many exact cases do.
        if len(shifts) <= _MAX_TENSOR_AXES and len(pending) > 4 + len(shifts) ** 2 / 60:
            pending = self._settle(pending, Parabola(self._cases(), len(shifts)), shifts)
        exact = Exact(self._blocks, self._found.params, self._axes, self._weighting.unit)
        pending = self._settle(pending, exact, shifts)

        shifts = self._axes @ shifts
        hard = np.union1d(pending.numbers, self._supporting_cases())
        refits = {number: self._refit(number) for number in hard.tolist()}
        for number, refit in refits.items():
            shifts[:, number] = refit.params - self._found.params
        return shifts, refits

    def _cases(self, axes: FloatArray | None = None) -> Iterator[Cases]:
        axes = self._axes if axes is None else axes
        return (
            Cases.of(block, self._found.params, axes, self._weighting) for block in self._blocks
        )

    def _settle(self, cases: Cases, remainder: Remainder, shifts: FloatArray) -> Cases:
        """Improve the cases' shifts in place, and return the cases that need more."""
        settled = np.zeros(shifts.shape[1], dtype=bool)
        moving = cases[cases.leverage(cases.proba) < _MAX_LEVERAGE]
        shift = shifts[:, moving.numbers]
        for _ in range(_MAX_ITER):
            if not len(moving):
                break
            proba = moving.log_proba + np.einsum("kjn,kn->jn", moving.columns, shift)
            softmax_in_place(proba)
            last, shift = shift, self._step(moving, shift, proba, remainder(shift))
            change = np.linalg.norm(shift - last, axis=0)
            gain = _error_gain(moving, proba)
            inside = np.linalg.norm(shift, axis=0) <= remainder.radius
            # A short step keeps `proba`, and so `gain`, true of the new shift.
            going = inside & ((gain * change > _LAST_CHANGE) | (change > 1e-3))
            if going.all():
                continue
            stopped = ~going
            shifts[:, moving.numbers[stopped]] = shift[:, stopped]
            accurate = inside & (gain * remainder.error(shift) <= _TOLERANCE)
            settled[moving.numbers[stopped & accurate]] = True
            moving, shift = moving[going], shift[:, going]
        return cases[~settled[cases.numbers]]

    def _step(
        self, cases: Cases, shift: FloatArray, proba: FloatArray, remainder: FloatArray | float
    ) -> FloatArray:
        own = np.einsum("kjn,jn->kn", cases.columns, proba) - cases.scores
        if self._penalty.l2.any():
            own += self._ridge_gradient + self._ridge_hessian @ shift
        shift = cases.removed * own - self._gradient - remainder
        if not self._penalty.l1.any():
            return shift
        # This proximal step never stretches a distance along the axes, so the bounds hold.
        kept = self._found.identified
        hessian = submatrix(self._hessian, kept)
        factor = hessian @ self._axes[kept]
        params, l1 = self._found.params[kept], self._penalty.l1[kept]
        steps = lasso_steps(params, factor @ shift, hessian, l1, self._n_cases - cases.removed)
        return factor.T @ steps

    def _supporting_cases(self) -> IntArray:
        """Find the cases without which separation would take another course."""
        if not self._found.unbounded.size:
            return np.empty(0, dtype=np.intp)

        def floored() -> Iterator[Cases]:
            # Probabilities that underflow must still show which cases a direction separates.
            for cases in self._cases(self._found.unbounded):
                yield replace(cases, log_proba=np.maximum(cases.log_proba, -37.0))

        information = sum(cases.moments(cases.proba) for cases in floored())
        assert isinstance(information, np.ndarray)
        axes = unit_axes(information, independent_columns(information))
        turned = (replace(c, columns=np.tensordot(axes.T, c.columns, 1)) for c in floored())
        return np.concatenate([c.numbers[c.leverage(c.proba) > _SUPPORTING] for c in turned])

    def _refit(self, number: int) -> Estimate:
        def without(block: Block) -> Block:
            is_left_out = block.sets.case_numbers == number
            return self._without(block, is_left_out) if is_left_out.any() else block

        blocks = Batches(OnDemand(without, self._blocks.items))
        # Outliers are what brings a case here, and they mislead a start from part of the data.
        return maximize_concave(
            Logit(), blocks, self._parameters.changed(..., start=0.0), self._options
        )

    def _without(self, block: Block, is_left_out: BoolArray) -> Block:
        sets, unit = block.sets, self._weighting.unit
        weight = sets.weights - is_left_out * unit * self._weighting.removed(sets.weights / unit)
        # Weights must stay above zero, so a case that goes is also left with no choice.
        gone = weight <= 1e-12 * sets.weights
        available = sets.is_available & (sets.is_chosen | ~gone)
        weight = np.where(gone, 1e-20 * unit, weight)
        return replace(block, sets=replace(sets, weight=weight, available=available))


def _error_gain(cases: Cases, proba: FloatArray) -> FloatArray:
    """Bound the error in each case's probabilities per unit of error in the gradient."""
    # A log-probability moves along its column less the mean column under `proba`.
    reach = cases.lengths * (1 - 2 * proba) + (proba * cases.lengths).sum(axis=0)
    # That mean was zero at the fit, so it is short where the probabilities have hardly moved.
    reach = np.minimum(reach, cases.lengths + (np.abs(proba - cases.proba) * cases.lengths).sum(0))
    gain = np.maximum((proba * reach).max(axis=0), _CHOSEN_FLOOR * cases.at_chosen(reach))
    leverage = np.maximum(cases.leverage(proba), cases.leverage(cases.proba))
    return gain / (1 - np.minimum(leverage, 0.99))
