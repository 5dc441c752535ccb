"""The maximum under a penalty, which may be on more terms than a Hessian can hold."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.concave.likelihood import ConcaveLikelihood
from sklearn_choice._core.concave.maximum import maximize_concave
from sklearn_choice._core.concave.newton_cg import descend
from sklearn_choice._core.estimation import Estimate, Objective
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._core.solver import Options, Solution
from sklearn_choice._typing import BoolArray, FloatArray

# With more penalised terms than this, products beat a Hessian; sparse ones do so sooner.
_MANY_DENSE, _MANY_SPARSE = 1000, 100
# A working set takes in this many terms at once, or else doubles.
_ENTERING = 2000
# It also takes those at 0 whose gradient has this share of what it takes to move them.
_NEARLY_MOVING = 0.8
# The tolerance of a working set that is likely to change.
_ROUGH = 3e-3
# The solver takes the last step that it measures, so a fit is far closer than its tolerance.
_LOOSER = 100


def maximize_penalised(
    likelihood: ConcaveLikelihood,
    batches: Batches[Block],
    parameters: Parameters,
    options: Options,
    guess: FloatArray | None = None,
) -> Estimate:
    """Like `maximize_concave`, but where many terms are penalised no Hessian is formed."""
    penalised = parameters.penalty.penalised
    n_penalised = np.count_nonzero(penalised)
    if n_penalised <= _MANY_SPARSE or (n_penalised <= _MANY_DENSE and not batches.sum(_is_sparse)):
        return maximize_concave(likelihood, batches, parameters, options, guess)

    def spread(values: NDArray[Any]) -> NDArray[Any]:
        result = np.zeros((len(parameters), *values.shape[1:]), values.dtype)
        result[~penalised] = values
        return result

    # Only unpenalised terms can lack an estimate, and the others have no say in that.
    alone = maximize_concave(
        likelihood,
        batches.map(Block.with_terms, ~penalised),
        parameters.subset(~penalised).changed(..., start=np.nan),
        replace(options, verbose=0),
        None if guess is None else guess[~penalised],
    )
    moving = parameters.free & (penalised | spread(alone.identified | alone.on_bound))
    cold = parameters.penalty.within_bounds(spread(alone.params))
    information = sparse.diags_array(spread(alone.information.diagonal()), format="csr")
    objective = Objective(likelihood, batches, parameters, cold, moving, information)
    if parameters.has_start and (moving == parameters.free).all():
        warm = parameters.guess(cold)[moving]
        if objective(warm, False).value + objective.penalty(warm) < alone.loss:
            objective = objective.starting_at(warm)
    found = objective.estimate(_by_working_sets(objective, options))
    return replace(found, omitted=spread(alone.omitted), unbounded=spread(alone.unbounded))


def maximize_near(
    last: Estimate,
    likelihood: ConcaveLikelihood,
    batches: Batches[Block],
    parameters: Parameters,
    options: Options,
) -> Estimate:
    """Go on from a fit without separation to another penalty, from the table's `start`.

    A penalised fit has no errors, so the last Hessian, if there is one, mostly serves.
    """
    start, moving = parameters.guess(), parameters.free & ~last.omitted
    objective = Objective(likelihood, batches, parameters, start, moving, last.information)
    options = replace(options, tol=_LOOSER * options.tol, exact_end=False)
    if last.hessian is None:
        return objective.estimate(_by_working_sets(objective, options))
    return objective.estimate(objective.solve(options, last.hessian))


def _is_sparse(block: Block) -> bool:
    return block.sparse is not None


def _by_working_sets(objective: Objective, options: Options) -> Solution:
    """Leave out the columns that a lasso holds at 0, for as long as it would hold them there."""
    penalty, values = objective.penalty, objective.start[objective.moving]
    if np.count_nonzero(penalty.l1) <= _ENTERING:
        return descend(objective, options)
    working, solved, n_iter = np.zeros(len(values), dtype=bool), False, 0
    while True:
        loss = objective(values, False)
        slope = penalty.smooth_region(values, loss.gradient)[0]
        n_missing = np.count_nonzero(slope[~working])
        done = solved and not n_missing
        if done or n_iter >= options.max_iter:
            return Solution(values, loss.value, n_iter, done)
        working = _working_set(values, loss.gradient, penalty)
        rough = n_missing > working.sum() / 10 and options.tol < _ROUGH
        tol = _ROUGH if rough else options.tol
        found = descend(
            _among(objective.starting_at(values), working),
            replace(options, tol=tol, max_iter=options.max_iter - n_iter),
        )
        values = values.copy()
        values[working] = found.params
        solved, n_iter = found.converged and not rough, n_iter + found.n_iter


def _working_set(values: FloatArray, gradient: FloatArray, penalty: Penalty) -> BoolArray:
    """Mark the terms that are free of the lasso's hold, and those that are nearest to it."""
    working = (values != 0) | (penalty.l1 == 0)
    pull = np.maximum(gradient * (penalty.lower < 0), -gradient * (penalty.upper > 0))
    near = np.flatnonzero(~working & (pull > _NEARLY_MOVING * penalty.l1))
    order = np.argsort(-pull[near] / penalty.l1[near])
    working[near[order[: max(_ENTERING, np.count_nonzero(working))]]] = True
    return working


def _among(objective: Objective, working: BoolArray) -> Objective:
    """Drop the columns of the moving terms that are outside the working set."""
    kept = ~objective.moving
    kept[objective.moving] = working
    kept = kept[objective.parameters.tie]
    return Objective(
        objective.likelihood,
        objective.batches.map(Block.with_terms, kept),
        objective.parameters.subset(kept),
        objective.start[kept],
        objective.moving[kept],
        objective.information[kept][:, kept],
    )
