"""The logit on top of the trees' utility, and its scales."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.solver import Options
from sklearn_choice._design.design import Design, Encoded
from sklearn_choice._models.boosted.trees import Trees
from sklearn_choice._models.logit.family import LogitFamily
from sklearn_choice._models.scaled.family import with_scales
from sklearn_choice._results.family import Maximum
from sklearn_choice._state import saved

# A negative scale would turn `monotone` around.
_MOST_SCALE = 100.0


@saved("boosted")
@dataclass(frozen=True)
class BoostedFamily(LogitFamily):
    """A logit whose one column is the trees' utility."""

    has_coefficients: ClassVar[bool] = False
    #: The closed forms would take the trees as given, rather than as fitted to the same cases.
    has_iia: ClassVar[bool] = False

    def maximize(self, training: Encoded, parameters: Parameters, options: Options) -> Maximum:
        maximum = super().maximize(training, parameters, Options())
        n_trees = trees_of(training.design).booster.num_trees()
        return replace(maximum, estimate=replace(maximum.estimate, n_iter=n_trees))


def trees_of(design: Design) -> Trees:
    assert isinstance(design.derivation, Trees)
    return design.derivation


def fit_scales(training: Encoded) -> dict[Any, float]:
    """Fit a scaled logit to the trees' utility. The largest scale is 1, whichever comes first."""
    family, table = with_scales(LogitFamily(), training.design)
    table = table.changed(table.of_kind(Kind.SCALE), lower=1 / _MOST_SCALE, upper=_MOST_SCALE)
    scales = np.append(1.0, family.maximize(training, table, Options()).estimate.params[1:])
    levels = training.design.scale_levels or []
    return dict(zip(levels, (scales / scales.max()).tolist(), strict=True))
