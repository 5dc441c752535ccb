"""Residuals against leverage."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from sklearn_choice._typing import Data
from sklearn_choice.display._annotate import Note, annotate
from sklearn_choice.display._folds import model_name
from sklearn_choice.display._style import (
    guide,
    joined,
    legend_above,
    new_axes,
    overridden,
    unused_style,
)
from sklearn_choice.inspection import influence

# Beyond this many points, a PDF or SVG holds them as an image.
_MOST_VECTOR_POINTS = 5000


@dataclass(eq=False, repr=False)
class InfluenceDisplay:
    """Each case's studentized residual against its leverage over the mean leverage.

    Cases beyond the guides, at residuals of ±2 and at 2 and 3 times the mean leverage,
    deserve a look. Residuals have a sign only with two labelled alternatives. With many
    alternatives every choice is unlikely and passes 2, so look for the cases that stand
    apart. A case that alone determines a term is a triangle on the upper edge.

    Parameters
    ----------
    table : DataFrame
        From `influence`.
    name : str, optional
        For the legend.

    Attributes
    ----------
    line_ : Line2D
        The points.
    labels_ : list of Annotation
        The ids of the worst cases.
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> from sklearn_choice import LogitClassifier
    >>> from sklearn_choice.datasets import load_election
    >>> from sklearn_choice.display import InfluenceDisplay
    >>> X, y = load_election(return_X_y=True)
    >>> len(InfluenceDisplay.from_estimator(LogitClassifier().fit(X, y), X, y).labels_)
    5
    """

    table: pd.DataFrame
    _: KW_ONLY
    name: str | None = None

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        X: Data,
        y: Data,
        *,
        groups: Data = None,
        alternatives: Data = None,
        sample_weight: Data = None,
        n_labels: int = 5,
        name: str | None = None,
        ax: Any = None,
        curve_kwargs: dict[str, Any] | None = None,
    ) -> Self:
        """Plot the influence of a logit's training cases.

        Parameters
        ----------
        model, X, y, groups, alternatives, sample_weight
            As for `influence`.
        n_labels, name, ax, curve_kwargs
            As for `plot`.
        """
        table = influence(
            model, X, y, groups=groups, alternatives=alternatives, sample_weight=sample_weight
        )
        display = cls(table, name=model_name(model) if name is None else name)
        return display.plot(ax, n_labels=n_labels, curve_kwargs=curve_kwargs)

    def plot(
        self,
        ax: Any = None,
        *,
        name: str | None = None,
        n_labels: int = 5,
        curve_kwargs: dict[str, Any] | None = None,
    ) -> Self:
        """Draw the cases.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw; by default in a new figure.
        name : str, optional
            Replaces the stored name.
        n_labels : int, default=5
            Label this many cases with their ids: those with the largest Cook's distance.
        curve_kwargs : dict, optional
            Properties of the points, such as ``color`` and ``markersize``.
        """
        check_scalar(n_labels, "n_labels", Integral, min_val=0)
        x, y = self.table[["standardized_leverage", "studentized_residual"]].to_numpy(float).T
        ax, many = new_axes(5.4, 4.2) if ax is None else ax, len(x) > _MOST_VECTOR_POINTS
        style = unused_style(ax) | {"linestyle": "none", "marker": "o", "markeredgewidth": 0}
        style |= {"markersize": 2 if many else 4, "alpha": 0.5, "rasterized": many}
        style["label"] = joined(self.name if name is None else name)
        (self.line_,) = ax.plot(x, y, **overridden(style, curve_kwargs))
        top, colour = _frame(ax), self.line_.get_color()
        alone = np.isnan(y)
        y = np.where(alone, top, y)
        distance = self.table["cooks_distance"].fillna(np.inf).reset_index(drop=True)
        worst, ids = distance.nlargest(n_labels).index, self.table.index
        ax.scatter(x[alone], y[alone], s=30, marker="^", color=colour, clip_on=False)
        ax.scatter(x[worst], y[worst], s=30, facecolor="none", edgecolor=colour, linewidth=0.7)
        self.labels_ = annotate([Note(ax, x[i], y[i], _id_text(ids[i]), colour) for i in worst])
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _frame(ax: Any) -> float:
    """Draw the guides and fix the limits; return a height just below the upper edge."""
    lowest = ax.dataLim.y0
    for residual in (2, -2) if lowest < 0 else (2,):
        guide(ax, y=residual).set_zorder(2.5)
    for leverage in (2, 3):
        guide(ax, x=leverage).set_zorder(2.5)
    # Only lines count: earlier calls' triangles lie above all residuals.
    top = 1.15 * max(np.nanmax(np.abs(line.get_ydata()), initial=2) for line in ax.lines)
    ax.set(
        xlim=(0, 1.08 * max(ax.dataLim.x1, 3)),
        ylim=(-top if lowest < 0 else 0, top),
        xlabel="Leverage / mean leverage",
        ylabel="Studentized residual",
    )
    legend_above(ax)
    return 0.97 * top


def _id_text(case: Any) -> str:
    return ", ".join(map(str, case)) if isinstance(case, tuple) else str(case)
