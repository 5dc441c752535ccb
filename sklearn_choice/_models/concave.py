"""Models with a concave likelihood, which take the elastic net and a warm start."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.estimation import estimate
from sklearn_choice._core.family import ConcaveLikelihood
from sklearn_choice._core.penalty import Penalty
from sklearn_choice._core.solver import Options
from sklearn_choice._data.spec import Spec
from sklearn_choice._design.terms import Terms
from sklearn_choice._models.base import ChoiceModel
from sklearn_choice._results.results import Maximum
from sklearn_choice._typing import FloatArray


class ConcaveModel(ChoiceModel):
    """A model whose terms all enter utility linearly."""

    alpha: float
    l1_ratio: float
    warm_start: bool

    def _check_params(self, spec: Spec) -> None:
        super()._check_params(spec)
        check_scalar(
            self.alpha, "alpha", Real, min_val=0, max_val=np.inf, include_boundaries="left"
        )
        check_scalar(self.l1_ratio, "l1_ratio", Real, min_val=0, max_val=1)
        if np.isnan(self.alpha + self.l1_ratio):
            raise ValueError("alpha and l1_ratio must be numbers, not NaN.")

    def _maximise_concave(
        self,
        likelihood: ConcaveLikelihood,
        batches: Batches[Any],
        terms: Terms,
        options: Options,
        guess: FloatArray | None = None,
    ) -> Maximum:
        penalty = Penalty.elastic_net(self.alpha, self.l1_ratio, terms.is_slope)
        last = self._warm_params(terms)
        start = guess if last is None else last
        found = estimate(likelihood, batches, penalty, options, start, warm=last is not None)
        return Maximum(likelihood, found, penalty, likelihood, batches)

    def _warm_params(self, terms: Terms) -> FloatArray | None:
        if not (self.warm_start and self.__sklearn_is_fitted__()) or self._results.separated.any():
            return None
        last = dict(zip(self._results.names, self._results.coefficients, strict=True))
        return terms.to_params(np.array([last.get(name, 0.0) for name in terms.names]))
