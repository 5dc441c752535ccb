"""One logit fitted at a falling sequence of penalties, each fit starting from those before."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.base import clone

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.parameters import Kind
from sklearn_choice._core.solver import Options
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.fitting import fit_family
from sklearn_choice._results.results import Results
from sklearn_choice._typing import FloatArray


class Path:
    """The training data of a conditional logit with ``alpha=1``, read once."""

    def __init__(self, data: ModelOnData) -> None:
        self.model = model = data.model
        self.training = model._read_checked(data.X, data.y, data.metadata)
        self.family, self.unit = model._set_up(self.training)
        self.options = Options(model.tol, model.max_iter)

    def grid(self, n_alphas: int) -> FloatArray:
        """Space penalties from one that leaves next to nothing to one that hardly matters."""
        _, lasso = clone(self.model).set_params(l1_ratio=1.0)._set_up(self.training)
        penalised = lasso.penalty.penalised
        # Scales are held too, since the constants alone may say next to nothing of them.
        held = penalised | lasso.of_kind(Kind.SCALE)
        nothing = lasso.changed(held, fixed=lasso.clipped(lasso.neutral)[held])
        null = self.family.maximize(self.training, nothing, self.options)
        loss = null.batches.sum(null.likelihood.loss, null.estimate.params, False).mean()
        pulls = np.abs(lasso.to_free(loss.gradient))[penalised] / lasso.l1[penalised]
        pulls /= lasso.mean_scale(null.estimate.params)
        if not pulls.any():
            raise ValueError("The model has no slope to penalise, so there is no alpha to choose.")
        # The lasso keeps every slope at 0 down to the largest pull. A ridge never does.
        highest = pulls.max() / max(self.model.l1_ratio, 0.01)
        lowest = pulls.max() / max(self.training.design.counts.n_cases, 1000)
        return np.geomspace(highest, lowest, n_alphas)

    def fits(self, alphas: FloatArray) -> Iterator[Results]:
        """Fit at each of some falling penalties."""
        results, points = None, list[FloatArray]()
        for place, alpha in enumerate(alphas):
            table = replace(self.unit, l1=alpha * self.unit.l1, l2=alpha * self.unit.l2)
            if points and alpha > 0:
                table = replace(table, start=_extrapolated(alphas[: place + 1], points))
            with blas_threads_for(len(table)):
                # Only a whole fit finds separated terms, and sets absent constants to 0.
                if results is None or alpha == 0 or results.omitted[~results.is_slope].any():
                    results = fit_family(self.family, table, self.training, self.options, "auto")
                else:
                    estimate = self.family.maximize_near(
                        results.estimate, self.training, table, self.options
                    )
                    results = replace(results, parameters=table, estimate=estimate)
            points = [*points[-1:], results.params]
            yield results


def _extrapolated(alphas: FloatArray, points: list[FloatArray]) -> FloatArray:
    """Continue the line through the last two fits, for the terms that keep their sign."""
    if len(points) < 2:
        return points[-1]
    reach = min((alphas[-1] - alphas[-2]) / (alphas[-2] - alphas[-3]), 1)
    guess = points[-1] + reach * (points[-1] - points[-2])
    return np.where(guess * points[-1] > 0, guess, points[-1])
