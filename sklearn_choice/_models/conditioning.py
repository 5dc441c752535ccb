"""Predictions for known persons, in families where a person keeps their tastes."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, cast

from sklearn_choice._core.batches import Batches, blas_threads_for
from sklearn_choice._core.block import Block
from sklearn_choice._data.spec import Metadata, as_list
from sklearn_choice._design.design import Encoded
from sklearn_choice._docstrings import documented
from sklearn_choice._models.classifier import EitherLayoutClassifier
from sklearn_choice._results.family import Family
from sklearn_choice._typing import Data, FloatArray, IntArray


class PanelFamily(Family, Protocol):
    """A family that can learn about persons from their choices."""

    def conditioned(self, blocks: Batches[Block], params: FloatArray) -> tuple[Family, IntArray]:
        """Return a family that knows the blocks' persons, and their numbers in ``sets.panel``.

        It later finds a case's person at the position ``sets.known`` among these.
        """


@dataclass(kw_only=True, eq=False, repr=False)
class PanelClassifier(EitherLayoutClassifier):
    """A classifier whose family is a `PanelFamily`."""

    panel: Any = None

    @documented
    def condition_on(
        self, X: Data, y: Data, *, groups: Data = None, alternatives: Data = None
    ) -> Self:
        """Make a fitted copy that predicts for each of these persons from their past choices.

        The copy finds them by the `panel` column, and predicts for all others from the
        population. It keeps the coefficients, the ids and what the choices say about each
        person's tastes, but no rows. A second call starts afresh.

        Parameters
        ----------
        <X, y, groups, alternatives>

        Returns
        -------
        estimator
            The fitted copy. The persons need not be those of the fit.
        """
        results = self._fitted()
        if not as_list(results.design.spec.panel):
            raise ValueError("condition_on needs a model fitted with panel=, which names persons.")
        if y is None:
            raise ValueError("condition_on needs y, the persons' past choices.")
        data = self._read_persons(X, y, Metadata(groups, alternatives))
        with blas_threads_for(0):
            family, numbers = cast(PanelFamily, results.family).conditioned(
                data.blocks, results.params
            )
        design = replace(results.design, persons=data.choices.keys["panel"].ids[numbers].tolist())
        model = copy(self)
        model._results = replace(results, design=design, family=family)
        return model

    def _read_persons(self, X: Data, y: Data, metadata: Metadata) -> Encoded:
        """Read cases, leaving out any choice that the model has no class for."""
        data = self._read(X, y, metadata, weighted=True)
        if data.unknown:
            return replace(
                data, blocks=data.blocks.map(Block.among_first, len(data.design.layout.classes))
            )
        return data
