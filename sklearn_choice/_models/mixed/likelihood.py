"""The mixed logit's simulated likelihood: each person's logit likelihood, averaged over draws.

With M the loadings and G a person's gain (see `Proposals`), a change dM moves a draw d by
``-K dM d`` and its tastes by ``W dM d``, where ``K = inv(I + G M) G`` and ``W = I - M K``. So the
logarithm of a draw's weighted likelihood has the derivatives ``outer(slope, d) - K.T`` by M,
where ``slope = W.T gradient + K.T d``. A person's score is their posterior mean, and the
Hessian is their covariance plus the mean of their own derivatives.
"""

from dataclasses import dataclass

import numpy as np

from sklearn_choice._core.solver import Loss
from sklearn_choice._models.mixed.factors import Linear, Reported
from sklearn_choice._models.mixed.simulation import Sample, Simulation
from sklearn_choice._typing import FloatArray


@dataclass(frozen=True)
class SimulatedLikelihood:
    """The likelihood of persons with their proposals, in one form of the parameters."""

    form: Reported | Linear
    #: The weight per person of the barrier that keeps correlations possible.
    barrier: float = 0.0

    def scores(self, batch: Simulation, params: FloatArray) -> FloatArray:
        return self.by_person(batch, params)[1:]

    def by_person(self, batch: Simulation, params: FloatArray) -> FloatArray:
        """Return a row of the persons' log-likelihoods, then their scores."""
        values, scores, _ = _derivatives(batch, self.form.loadings(params), with_hessian=False)
        return np.vstack(
            [values, np.tensordot(self.form.jacobian(params), scores, ([1, 2], [1, 2]))]
        )

    # A trial step may overflow; the solver turns back from the NaN.
    @np.errstate(over="ignore", invalid="ignore", divide="ignore")
    def loss(self, batch: Simulation, params: FloatArray, with_hessian: bool) -> Loss:
        form, weights = self.form, batch.sets.weights
        values, scores, hessian = _derivatives(batch, form.loadings(params), with_hessian)
        jacobian, by_loadings = form.jacobian(params), -np.tensordot(weights, scores, 1)
        barrier, height = form.barrier(params), self.barrier * weights.sum()
        value = height * barrier.value - values @ weights
        gradient = height * barrier.gradient + np.tensordot(jacobian, by_loadings)
        if hessian is not None and barrier.hessian is not None:
            used = jacobian[:, *form.mixing.cells]
            hessian = form.curvature(params, by_loadings) - used @ hessian @ used.T
            hessian = (hessian + hessian.T) / 2 + height * barrier.hessian
        return Loss(value, gradient, hessian, batch.persons.case_weight)


def _derivatives(
    batch: Simulation, loadings: FloatArray, with_hessian: bool
) -> tuple[FloatArray, FloatArray, FloatArray | None]:
    """Return each person's log-likelihood and scores, and the Hessian by the loadings in use."""
    mixing, weights = batch.mixing, batch.sets.weights
    (n_locations, size), (rows, columns) = loadings.shape, mixing.cells
    varying, plain, K = mixing.varying, mixing.plain, batch.proposals.response(loadings)

    def statistics(sample: Sample) -> list[FloatArray]:
        some, draws, shares, choices = sample
        weighted = draws * shares[:, None]
        slope = choices.gradient + K[some].mT @ (draws - loadings.T @ choices.gradient)
        if not with_hessian:
            return [slope @ weighted.mT]
        scores = slope[:, rows] * (draws * np.sqrt(shares)[:, None])[:, columns]
        products = (weighted[:, :, None] * draws[:, None]).reshape(len(draws), size**2, -1)
        return [
            slope @ weighted.mT,
            scores @ scores.mT,
            weighted @ draws.mT,
            choices.curvature().reshape(len(draws), -1, draws.shape[2]) @ products.mT,
            choices.plain_information(shares),
        ]

    values, slopes, *more = batch.expect(loadings, statistics)
    if not with_hessian:
        return values, slopes - K.mT, None
    squares, moments, curvature, information = more
    curvature = curvature.reshape(len(K), len(varying), n_locations, size, size)

    def total(script: str, first: FloatArray, second: FloatArray) -> FloatArray:
        return np.einsum(f"p,{script}->acbe", weights, first, second, optimize=True)

    # W.T @ curvature @ W, of which the varying terms' columns and their mirror image are all
    # but the plain terms' block. They overlap in the varying terms' own, so that counts half.
    W = np.eye(n_locations) - loadings @ K
    halved = W * np.where(np.isin(np.arange(n_locations), varying), 0.5, 1.0)[:, None]
    turned = np.einsum("pxa,pvxce->pvace", halved, curvature, optimize=True)
    half = total("pvace,pvb", turned, W[:, varying]) + total("pab,pce", K.mT @ K, moments) / 2
    half += total("pea,pbc", K, slopes - K.mT / 2)
    half[plain[:, None], 0, plain, 0] += np.tensordot(weights, information, 1) / 2
    half, means = half[rows, columns][:, rows, columns], slopes[:, rows, columns]
    covariance = np.tensordot(weights, squares, 1) - means.T * weights @ means
    return values, slopes - K.mT, covariance - half - half.T
