"""Top-k accuracy against k."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_scalar

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._typing import FloatArray
from sklearn_choice.display._base import ProbabilityDisplay
from sklearn_choice.display._folds import Folds
from sklearn_choice.display._style import (
    GUIDE,
    add_legend,
    joined,
    literal,
    new_axes,
    overridden,
    unused_style,
)
from sklearn_choice.metrics._ranks import largest_set, top_k_accuracy

_LONGEST_LIST = 20


@dataclass(eq=False, repr=False)
class TopKDisplay(ProbabilityDisplay):
    """How often the choice is among the k most probable alternatives, beside the null.

    Make one with `from_estimator`, `from_predictions` or `from_cv_results`.

    Parameters
    ----------
    accuracy : ndarray
        `top_k_accuracy_score` for k = 1, 2 and so on.
    null_accuracy : ndarray, optional
        The same for the null model.
    null_name, name : str, optional
        For the legend.

    Other Parameters
    ----------------
    max_k : int, optional
        By default the size of the largest choice set, but at most 20.
    null : {"constants", "equal"}, optional
        As for `goodness_of_fit`.

    Attributes
    ----------
    line_, null_line_ : Line2D
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> from sklearn_choice.display import TopKDisplay
    >>> proba = [[0.5, 0.3, 0.2]] * 4
    >>> TopKDisplay.from_predictions([0, 0, 1, 2], proba, groups=None).accuracy
    array([0.5 , 0.75, 1.  ])
    """

    accuracy: Any
    _: KW_ONLY
    null_accuracy: Any = None
    null_name: str = "Null model"
    name: str | None = None

    def plot(
        self, ax: Any = None, *, name: str | None = None, curve_kwargs: dict[str, Any] | None = None
    ) -> Self:
        """Draw the curve.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw; by default in a new figure.
        name : str, optional
            Replaces the stored name.
        curve_kwargs : dict, optional
            Properties of the model's line.
        """
        from matplotlib.ticker import MaxNLocator

        label, k = joined(self.name if name is None else name), 1 + np.arange(len(self.accuracy))
        ax = new_axes(5.4, 4) if ax is None else ax
        dots = {"marker": "o" if len(k) <= 2 * _LONGEST_LIST else None, "markersize": 4}
        style = unused_style(ax) | dots | {"label": label, "clip_on": False}
        self.null_line_ = None if self.null_accuracy is None else self._draw_null(ax, k)
        (self.line_,) = ax.plot(k, self.accuracy, **overridden(style, curve_kwargs))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        ax.set(xlabel="Length of the list, k", ylabel="Share of choices in the top k")
        ax.set_ylim(0, min(1.08 * ax.dataLim.y1, 1))
        add_legend(ax, "best")
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _draw_null(self, ax: Any, k: Any) -> Any:
        """Draw the null's curve, unless an earlier call has drawn the same."""
        for line in ax.lines:
            if line.get_color() == GUIDE["color"] and np.array_equal(
                line.get_ydata(), self.null_accuracy
            ):
                return line
        return ax.plot(k, self.null_accuracy, **GUIDE, label=literal(self.null_name))[0]

    @classmethod
    def _from_folds(
        cls,
        folds: Folds,
        ax: Any,
        name: Any,
        *,
        max_k: int | None = None,
        null: str | None = None,
        **look: Any,
    ) -> Self:
        parts = [part if null is None else replace(part, null_kind=null) for part in folds.parts]
        if max_k is None:
            max_k = min(max(map(largest_set, parts)), _LONGEST_LIST)
        check_scalar(max_k, "max_k", Integral, min_val=1)
        return cls(
            _curve(parts, max_k),
            null_accuracy=_curve([part.of_null for part in parts], max_k),
            null_name="Equal shares" if parts[0].null.constants is None else "Constants only",
            name=folds.name(name),
        ).plot(ax, **look)


def _curve(parts: list[Predictions], max_k: int) -> FloatArray:
    by_fold = [[top_k_accuracy(part, k=k) for k in range(1, max_k + 1)] for part in parts]
    return np.average(by_fold, axis=0, weights=[part.total_weight for part in parts])
