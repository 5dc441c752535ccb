"""Predicted shares with their intervals."""

from dataclasses import KW_ONLY, dataclass
from textwrap import fill
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_choice._docstrings import documented
from sklearn_choice._typing import Data
from sklearn_choice.display._canvas import canvas_for
from sklearn_choice.display._curves import by_kind, kwargs_per_curve
from sklearn_choice.display._dots import Row, check_rows, draw_dots, side_by_side, subgroups_of
from sklearn_choice.display._rows import choose
from sklearn_choice.display._style import (
    guide,
    joined,
    literal,
    new_axes,
    overridden,
)
from sklearn_choice.inspection import predicted_shares


@documented
@dataclass(eq=False, repr=False)
class PredictedSharesDisplay:
    """The alternatives' predicted shares over a grid of values, as curves with bands.

    Without a grid, each alternative gets a dot with an interval. With several curves, the
    artists are lists: subgroup by subgroup, and within each by alternative.

    Parameters
    ----------
    table : DataFrame
        From `predicted_shares`.
    over : str, optional
        The index level that goes on the horizontal axis. The other levels, but for
        "alternative", are subgroups.
    difference : bool, default=False
        Whether the table holds differences between two scenarios.
    name : str, optional
        For the legend.

    Attributes
    ----------
    line_ : Line2D
    band_ : Collection
        The band, or the intervals of dots.
    ax_ : Axes, or an array of them for panels
    figure_ : Figure

    Examples
    --------
    >>> from sklearn_choice.display import PredictedSharesDisplay
    <travel model>
    >>> display = PredictedSharesDisplay.from_estimator(model, X, over={"income": [20, 40, 60]})
    >>> [line.get_label() for line in display.line_]
    ['air', 'bus', 'car', 'train']
    """

    table: pd.DataFrame
    _: KW_ONLY
    over: str | None = None
    difference: bool = False
    name: str | None = None

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        X: Data,
        scenario: Any = None,
        *,
        over: dict[Any, Any] | None = None,
        by: Any = None,
        baseline: Any = None,
        confidence: float = 0.95,
        groups: Data = None,
        alternatives: Data = None,
        sample_weight: Data = None,
        name: str | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Plot the shares that a fitted model predicts for the cases of X.

        Parameters
        ----------
        model, X, scenario, baseline, confidence, groups, alternatives, sample_weight
            As for `predicted_shares`.
        over : dict, optional
            ``{"income": values}`` or ``{("cost", "air"): values}``. The first key goes on
            the horizontal axis; each value of a further key gets its own curves.
        by : str or list of str, optional
            Columns whose subgroups get their own curves.
        name, ax, **options
            As for `plot`.
        """
        rows = {"groups": groups, "alternatives": alternatives, "sample_weight": sample_weight}
        table = predicted_shares(
            model, X, scenario, baseline=baseline, over=over, by=by, confidence=confidence, **rows
        )
        level = table.index.names[-1 - len(over)] if over else None
        display = cls(table, over=level, difference=baseline is not None, name=name)
        return display.plot(ax, **options)

    def plot(
        self,
        ax: Any = None,
        *,
        name: str | None = None,
        which: Any = "auto",
        panels: bool | None = None,
        curve_kwargs: Any = None,
    ) -> Self:
        """Draw the shares.

        Parameters
        ----------
        ax : Axes or array of Axes, optional
            Where to draw; by default in a new figure.
        name : str, optional
            Replaces the stored name.
        which : "auto", "each", label or list of labels, default="auto"
            The alternatives to draw. "auto" is the second of two, else "each".
        panels : bool, optional
            Give each alternative's curves their own panel; by default if there are
            subgroups or more than eight alternatives.
        curve_kwargs : dict or list of dict, optional
            Properties of the lines, for all curves or for each. Bands take the line's colour.
        """
        name = self.name if name is None else name
        subgroups = self._subgroups(which)
        if self.over is not None:
            artists = self._draw_curves(ax, name, subgroups, panels, curve_kwargs)
        elif panels:
            raise ValueError("panels=True needs a grid of values: give over=.")
        else:
            artists = self._draw_dots(ax, name, subgroups, curve_kwargs)
        self.line_, self.band_ = by_kind(artists)
        if notes := [note for note in dict.fromkeys(self.table.get("note", ())) if note]:
            corner = np.atleast_2d(self.ax_)[-1, 0]
            text = "\n".join(literal(fill(note, 90), 300) for note in notes[:3])
            below = ("axes fraction", corner.xaxis.label)
            corner.annotate(text, (0, -0.3), xycoords=below, va="top", fontsize="x-small")
        return self

    @property
    def _quantity(self) -> str:
        return "Change in predicted share" if self.difference else "Predicted share"

    def _subgroups(self, which: Any) -> dict[str | None, pd.DataFrame]:
        """Split the rows of the alternatives to draw, and describe each part."""
        labels = self.table.index.get_level_values(-1)
        known = labels.unique().tolist()
        if isinstance(which, str) and which == "pooled":
            raise ValueError("which='pooled' does not apply: the shares sum to one.")
        wanted = choose(which, known)
        table = self.table if wanted == [None] else self.table[labels.isin(wanted)]
        levels = [level for level in table.index.names[:-1] if level != self.over]
        return subgroups_of(table, levels)

    def _draw_curves(
        self,
        ax: Any,
        name: str | None,
        subgroups: dict[Any, pd.DataFrame],
        panels: Any,
        curve_kwargs: Any,
    ) -> list[tuple[Any, Any]]:
        labels = list(
            dict.fromkeys(label for part in subgroups.values() for label in part.index.unique(-1))
        )
        if panels is None and ax is None and len(subgroups) > 1:
            panels = True
        styles = iter(kwargs_per_curve(curve_kwargs, len(labels) * len(subgroups)))
        canvas, artists = canvas_for(ax, labels, panels, (6.2, 4)), []
        for subgroup, part in subgroups.items():
            of_label = part.index.get_level_values(-1)
            for slot in canvas.slots(name, subgroup):
                for place, look in slot.styles():
                    style = overridden(look, next(styles))
                    curve = part[of_label.isin([labels[place]])]
                    artists.append(_draw_curve(slot.ax, curve, self.over, style))
        self._frame(canvas.axes)
        # Curves fill the axes, so the legend goes beside them if a layout engine makes room.
        beside = canvas.figure.figure.get_layout_engine() is not None
        legend: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside else {"loc": "best"}
        canvas.finish(literal(self.over), self._quantity, **legend)
        self.ax_, self.figure_ = canvas.ax, canvas.figure
        return artists

    def _draw_dots(
        self, ax: Any, name: str | None, subgroups: dict[Any, pd.DataFrame], curve_kwargs: Any
    ) -> list[tuple[Any, Any]]:
        styles = kwargs_per_curve(curve_kwargs, len(subgroups))
        names = [
            [Row(str(label)) for label in part.index.get_level_values(-1)]
            for part in subgroups.values()
        ]
        check_rows(max(names, key=len), "Choose some with which=.")
        ax, artists = new_axes(5.6, 2) if ax is None else ax, []
        for (subgroup, part), rows, style in zip(subgroups.items(), names, styles, strict=True):
            line, _, bars = draw_dots(ax, rows, part, "estimate", joined(name, subgroup), style)
            artists.append((line, bars[0] if bars else None))
        guide(ax, x=0)
        ax.set(xlabel=self._quantity, ylabel="Alternative")
        self.ax_, self.figure_ = ax, ax.figure
        return artists

    def _frame(self, axes: list[Any]) -> None:
        """Give all panels one scale, so that their shares can be compared by eye."""
        low, high = min(ax.dataLim.y0 for ax in axes), max(ax.dataLim.y1 for ax in axes)
        low, high = min(low, 0), max(high, 1e-6)
        for ax in axes:
            if self.difference:
                guide(ax, y=0)
                ax.set_ylim(low - 0.05 * (high - low), high + 0.05 * (high - low))
            else:
                ax.set_ylim(0, min(1.08 * high, 1))


def _draw_curve(ax: Any, curve: pd.DataFrame, over: Any, style: dict[str, Any]) -> tuple[Any, Any]:
    x = curve.index.get_level_values(over)
    values = curve.reindex(columns=["estimate", "ci_lower", "ci_upper"]).to_numpy(float)
    if x.inferred_type in ("integer", "floating", "mixed-integer-float") and len(x) > 1:
        order = x.argsort()
        x, (share, lower, upper) = x[order].to_numpy(float), values[order].T
        (line,) = ax.plot(x, share, **style)
        ax.margins(x=0)
        return line, ax.fill_between(
            x, lower, upper, color=line.get_color(), alpha=0.18, linewidth=0
        )
    # Nothing lies between categories, so they get intervals in place of a band.
    share, lower, upper = values.T
    style = {"marker": "o", "markersize": 4.5, "linewidth": 0.5, "elinewidth": 1.5} | style
    line, _, (bars,) = ax.errorbar(
        list(map(literal, x)), share, [share - lower, upper - share], **style
    )
    side_by_side(ax, (0.3, 0))
    ax.set_xlim(-0.5, len(ax.get_xticks()) - 0.5)
    return line, bars
