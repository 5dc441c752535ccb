"""What the two displays of binned probabilities share."""

import warnings
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_scalar

from sklearn_choice._results.uncertainty import normal_quantile
from sklearn_choice._typing import FloatArray
from sklearn_choice._words import first_few
from sklearn_choice.display._annotate import Note, annotate
from sklearn_choice.display._base import ProbabilityDisplay
from sklearn_choice.display._binning import Bins, edge_rule
from sklearn_choice.display._canvas import canvas_for
from sklearn_choice.display._curves import by_attribute, by_kind, kwargs_per_curve, per_curve
from sklearn_choice.display._folds import Folds
from sklearn_choice.display._style import overridden

_STORED = ("prob_true", "prob_pred", "ci_lower", "ci_upper", "counts", "shares", "bin_edges")


@dataclass(eq=False, repr=False)
class BinnedDisplay(ProbabilityDisplay):
    """Outcomes against probabilities, bin by bin. Subclasses choose the vertical axis."""

    _size: ClassVar[tuple[float, float]]
    _ylabel: ClassVar[str]
    _legend: ClassVar[str]

    prob_true: Any
    prob_pred: Any
    _: KW_ONLY
    ci_lower: Any = None
    ci_upper: Any = None
    counts: Any = None
    shares: Any = None
    bin_edges: Any = None
    pos_label: Any = None
    name: str | None = None

    def plot(
        self,
        ax: Any = None,
        *,
        name: str | None = None,
        panels: bool | None = None,
        show_counts: bool = False,
        show_edges: bool = False,
        curve_kwargs: Any = None,
    ) -> Self:
        """Draw the bins.

        Parameters
        ----------
        ax : Axes or array of Axes, optional
            Where to draw; by default in a new figure.
        name : str, optional
            Replaces the stored name.
        panels : bool, optional
            Give each alternative its own panel; by default if there are more than eight.
        show_counts : bool, default=False
            Write the number of rows beside each bin, where there is room.
        show_edges : bool, default=False
            Mark the edges of the bins with vertical lines.
        curve_kwargs : dict or list of dict, optional
            Properties of the lines, for all curves or for each. Markers and intervals
            take the line's colour.
        """
        for wanted, needed in ((show_counts, "counts"), (show_edges, "bin_edges")):
            if wanted and getattr(self, needed) is None:
                raise ValueError(f"The display was given no {needed} to show.")
        curves = per_curve(self, *_STORED, "pos_label")
        styles = kwargs_per_curve(curve_kwargs, len(curves))
        canvas = canvas_for(ax, [curve["pos_label"] for curve in curves], panels, self._size)
        artists, notes = {}, []
        for slot in canvas.slots(self.name if name is None else name):
            for place, look in slot.styles():
                curve, style = curves[place], overridden({"linewidth": 1.0} | look, styles[place])
                artists[place] = self._draw(slot.ax, curve, style, 10 if canvas.compact else 30)
                if show_edges:
                    _mark_edges(slot.ax, curve["bin_edges"], style["color"])
                if show_counts:
                    notes += _count_notes(artists[place][0], curve["counts"])
        for panel in canvas.axes:
            self._frame(panel)
        canvas.finish("Predicted probability", self._ylabel, loc=self._legend)
        self.line_, self.markers_, self.intervals_ = by_kind(artists[p] for p in sorted(artists))
        self.labels_, self.ax_, self.figure_ = annotate(notes), canvas.ax, canvas.figure
        return self

    @classmethod
    def _from_folds(
        cls,
        folds: Folds,
        ax: Any,
        name: Any,
        *,
        which: Any = "auto",
        n_bins: int | None = None,
        strategy: str | None = None,
        bin_edges: Any = None,
        min_count: float = 5,
        confidence: float = 0.95,
        n_simulations: int = 0,
        random_state: Any = None,
        **look: Any,
    ) -> Self:
        edges_of, z = edge_rule(n_bins, strategy, bin_edges), normal_quantile(confidence)
        check_scalar(min_count, "min_count", Real, min_val=0)
        if check_scalar(n_simulations, "n_simulations", Integral, min_val=0):
            parts: Any = folds.simulated(which, n_simulations, random_state)
        else:
            parts = [folds.rows(which)]
        bins: dict[Any, Bins] = {}
        for part in parts:
            for label, rows in part.items():
                if label not in bins:
                    bins[label] = Bins(edges_of(rows), rows.frequency)
                bins[label].add(rows)
        repeats = folds.repeats * max(n_simulations, 1)
        curves = {label: sums.summary(repeats, min_count, z) for label, sums in bins.items()}
        if empty := [label for label, curve in curves.items() if not len(curve["counts"])]:
            whose = "" if len(curves) == 1 else f" of {first_few(empty)}"
            warnings.warn(
                f"Every bin{whose} has fewer than {min_count} rows and is hidden. Lower n_bins or "
                "min_count.",
                stacklevel=3,
            )
        stored = by_attribute([curve | {"pos_label": label} for label, curve in curves.items()])
        return cls(**stored, name=folds.name(name, curves)).plot(ax, **look)

    def _draw(self, ax: Any, curve: dict[str, Any], style: dict[str, Any], area: float) -> Any:
        """Draw one curve; `area` is that of an average bin's marker."""
        x, shares = np.asarray(curve["prob_pred"], dtype=float), curve["shares"]
        y = self._height(curve["prob_true"], x)
        (line,) = ax.plot(x, y, **style)
        look = {"color": line.get_color(), "linewidth": 0.8}
        areas = area if shares is None or not len(x) else area * np.divide(shares, np.mean(shares))
        # Scaling all alike keeps the areas in proportion where one bin holds most rows.
        areas = areas * min(1, 10 * area / np.max(areas))
        dots = {"facecolor": look["color"], "edgecolor": "white", "alpha": line.get_alpha()}
        markers = ax.scatter(x, y, s=areas, linewidth=0.4, zorder=3, clip_on=False, **dots)
        intervals = None
        if curve["ci_lower"] is not None:
            ends = (self._end(curve[end], x) for end in ("ci_lower", "ci_upper"))
            intervals = ax.vlines(x, *ends, alpha=0.5 * (line.get_alpha() or 1), **look)
        return line, markers, intervals

    @abstractmethod
    def _height(self, actual: Any, predicted: FloatArray) -> FloatArray:
        """Place actual shares on the vertical axis; NaN if they have no place there."""

    def _end(self, actual: Any, predicted: FloatArray) -> FloatArray:
        """Place the ends of intervals."""
        return self._height(actual, predicted)

    @abstractmethod
    def _frame(self, ax: Any) -> None:
        """Set the scales and draw the reference line, for everything on the axes."""


def _mark_edges(ax: Any, edges: FloatArray, colour: Any) -> None:
    from matplotlib.collections import LineCollection

    segments = [[(edge, 0), (edge, 1)] for edge in edges]
    look = {"color": colour, "linewidth": 0.5, "alpha": 0.3, "zorder": 0.5}
    ax.add_collection(
        LineCollection(segments, transform=ax.get_xaxis_transform(), **look), autolim=False
    )


def _count_notes(line: Any, counts: FloatArray) -> list[Note]:
    ax = line.axes
    return [
        Note(ax, x, y, f"{count:,.0f}", line.get_color())
        for (x, y), count in zip(line.get_xydata(), counts, strict=True)
    ]
