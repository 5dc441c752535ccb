"""Firth's logit, which adds half the log-determinant of the information to the log-likelihood."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from scipy.linalg import solve_triangular

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.concave.likelihood import mean_structure
from sklearn_choice._core.estimation import Objective
from sklearn_choice._core.linalg import expand, independent_columns, is_positive
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.parameters import Parameters
from sklearn_choice._core.solver import Loss, Options, Solution
from sklearn_choice._design.design import Encoded
from sklearn_choice._models.logit.family import LogitFamily
from sklearn_choice._results.family import Maximum
from sklearn_choice._results.results import Results
from sklearn_choice._state import saved
from sklearn_choice._typing import FloatArray

_ROUNDING = 1e-13
# A penalty that moves utility by less than this is too weak to make a second maximum.
_SLIGHT_PULL = 0.1
_FEW_NEWTON_STEPS = Options(max_iter=3, refresh_above=0.0, exact_end=False)


@saved("firth logit")
@dataclass(frozen=True)
class FirthFamily(LogitFamily):
    """The logit, fitted with Firth's penalty. Its loss and its errors stay the plain ones."""

    #: ``(n_terms, n_free)``: the directions whose information counts. A fit sets them, so
    #: that a profile, which fixes a term, keeps the whole model's penalty.
    directions: FloatArray | None = None

    def maximize(self, training: Encoded, parameters: Parameters, options: Options) -> Maximum:
        blocks, counts = training.blocks, training.design.counts
        information = mean_structure(self, blocks)
        moving = independent_columns(parameters.to_free(information))
        directions = self.directions
        if directions is None:
            directions = parameters.to_terms(np.eye(len(moving))[:, moving])
        start = parameters.clipped(np.where(moving, parameters.guess(), 0.0))
        least = _ROUNDING * counts.total_weight * information
        likelihood: Any = _Penalised(directions, training.design.unit_weight, least)
        # The penalty is no sum over blocks, so all of them make one batch.
        penalised = Objective(likelihood, Batches([blocks]), parameters, start, moving, information)
        unpenalised = replace(penalised, likelihood=self, batches=blocks)
        solution, plain = _best_maximum(penalised, unpenalised, options)
        found = penalised.estimate(solution)
        assert plain.hessian is not None
        hessian, penalty = expand(plain.hessian, moving), found.loss - plain.value
        found = replace(found, loss=plain.value, hessian=hessian, firth_penalty=penalty)
        return Maximum(FirthFamily(directions), parameters, found, self, blocks)

    def notes(self, results: Results) -> list[str]:
        return [
            "The estimates maximise Firth's penalised likelihood; the log-likelihood shown has no "
            "penalty. In small samples, profile_intervals gives better intervals and p-values."
        ]


def _best_maximum(
    penalised: Objective, plain: Objective, options: Options
) -> tuple[Solution, Loss]:
    """Return the highest maximum found, and the plain loss there."""
    # The penalised Hessian is approximate, so updates serve better than new ones.
    options = replace(options, refresh_above=np.inf)
    first = penalised.solve(options)
    loss = plain(first.params, True)
    step = np.linalg.lstsq(cast(FloatArray, loss.hessian), loss.gradient)[0]
    if step @ plain.narrow(plain.information) @ step < _SLIGHT_PULL**2:
        return first, loss
    # Where the penalty pulls hard, a higher maximum may lie towards the plain estimates.
    onward = plain.starting_at(first.params).solve(_FEW_NEWTON_STEPS)
    second = penalised.starting_at(onward.params).solve(options)
    if second.converged and second.value < first.value - options.tol:
        return second, plain(second.params, True)
    return first, loss


@dataclass(frozen=True)
class _Penalised:
    directions: FloatArray
    #: The weight that counts as one case.
    unit: float
    #: Below this, the information is lost in its rounding errors.
    least: FloatArray

    def loss(self, blocks: Batches[Block], params: FloatArray, with_hessian: bool) -> Loss:
        plain = blocks.sum(Logit().loss, params, True)
        assert plain.hessian is not None
        directions = self.directions
        if not is_positive(directions.T @ (plain.hessian - self.least) @ directions):
            return replace(plain, value=np.inf)
        root = np.linalg.cholesky(directions.T @ plain.hessian @ directions)
        axes = solve_triangular(root, directions.T, lower=True)
        penalty = blocks.sum(self._slopes, params, axes, with_hessian)
        return plain + replace(penalty, value=-self.unit * np.log(root.diagonal()).sum())

    def _slopes(
        self, block: Block, params: FloatArray, axes: FloatArray, with_hessian: bool
    ) -> Loss:
        """Differentiate the penalty, as if it added choices in proportion to the leverages."""
        proba, columns = Logit().proba(block, params), np.tensordot(axes, block.dense(), 1)
        columns -= np.einsum("kjn,jn->kn", columns, proba)[:, None]
        leverage = self.unit * block.sets.weighted(proba) * (columns**2).sum(axis=0)
        of_case = leverage.sum(axis=0)
        gradient = block.gradient(proba * of_case - leverage) / 2
        extra = replace(block, sets=replace(block.sets, weight=of_case + np.finfo(float).tiny))
        return Loss(0.0, gradient, extra.covariance(proba) if with_hessian else None, 0.0)
