"""The separation plot of Greenhill, Ward and Sacks."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from sklearn_choice._typing import FloatArray
from sklearn_choice.display._base import ProbabilityDisplay
from sklearn_choice.display._curves import by_attribute, by_kind, kwargs_per_curve, per_curve
from sklearn_choice.display._folds import Folds
from sklearn_choice.display._rows import Rows
from sklearn_choice.display._style import (
    joined,
    legend_above,
    literal,
    make_room,
    new_axes,
    overridden,
    points_per,
)

_N_COLUMNS = 2400
_UNCHOSEN, _CHOSEN = "#F3E2BE", "#9B1313"
# From one strip to the next, where a strip is 1 high.
_STEP = 1.25
_MOST_WITH_SCALE = 8


@dataclass(eq=False, repr=False)
class SeparationDisplay(ProbabilityDisplay):
    """The rows in order of probability: chosen ones dark red, the others tan.

    A good model gathers the red on the right. A row's width is its weight. Where several
    rows share a pixel, its colour shows the share chosen, and the legend says which share
    is the full red. Among tied rows the chosen are spread evenly. Each alternative, and each
    later call on the same axes, adds a strip.

    Make one with `from_estimator`, `from_predictions` or `from_cv_results`. With several
    strips, the parameters and the artists are lists with an item per strip.

    Parameters
    ----------
    prob_true, prob_pred : ndarray
        The share chosen and the probability in each of some columns of equal width.
    pos_label : label, optional
        The alternative that the strip belongs to; None if all are pooled.
    name : str, optional
        Labels the strip.

    Other Parameters
    ----------------
    which : "auto", "pooled", "each", label or list of labels, default="auto"
        The alternatives to draw. "auto" is the second of two labelled ones, else "pooled".

    Attributes
    ----------
    im_ : AxesImage
    line_ : Line2D
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> from sklearn_choice.display import SeparationDisplay
    >>> y, proba = [0, 0, 1, 0], [0.1, 0.4, 0.8, 0.3]
    >>> SeparationDisplay.from_predictions(y, proba, groups=None).prob_true[::600].round(2)
    array([0., 0., 0., 1.])
    """

    prob_true: Any
    prob_pred: Any
    _: KW_ONLY
    pos_label: Any = None
    name: str | None = None

    def plot(self, ax: Any = None, *, name: str | None = None, curve_kwargs: Any = None) -> Self:
        """Draw the strips.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw; by default in a new figure.
        name : str, optional
            Replaces the stored name.
        curve_kwargs : dict or list of dict, optional
            Properties of the probability lines, for all strips or for each.
        """
        strips = per_curve(self, "prob_true", "prob_pred", "pos_label")
        styles = kwargs_per_curve(curve_kwargs, len(strips))
        name = self.name if name is None else name
        ax = new_axes(7, 2.1) if ax is None else ax
        drawn = [
            _draw_strip(ax, strip, _label(name, strip["pos_label"], len(strips)), style)
            for strip, style in zip(strips, styles, strict=True)
        ]
        self.im_, self.line_ = by_kind(drawn)
        _frame(ax, drawn[0][1])
        self.ax_, self.figure_ = ax, ax.figure
        return self

    @classmethod
    def _from_folds(
        cls, folds: Folds, ax: Any, name: Any, *, which: Any = "auto", **look: Any
    ) -> Self:
        found = folds.rows(which)
        strips = [_columns(rows) | {"pos_label": label} for label, rows in found.items()]
        return cls(**by_attribute(strips), name=folds.name(name, found)).plot(ax, **look)


def _columns(rows: Rows) -> dict[str, FloatArray]:
    """Cut the sorted rows into equal columns, each with its exact share of chosen weight."""
    ranking = rows.ranked()
    chosen, widths = ranking.chosen, ranking.chosen + ranking.unchosen
    starts = widths.cumsum() - widths
    cuts = np.linspace(0, starts[-1] + widths[-1], 2 * _N_COLUMNS + 1)
    group = np.searchsorted(starts, cuts, side="right") - 1
    # A group of tied rows is a run of equal periods, each with a red line in its middle.
    share = chosen[group] / widths[group]
    period = widths[group] / np.maximum(np.round(chosen[group] / rows.unit), 1)
    whole, part = np.divmod((cuts - starts[group]) / period, 1)
    within = period * (whole * share + np.clip(part - (1 - share) / 2, 0, share))
    before = (chosen.cumsum() - chosen)[group] + within
    actual = np.clip(np.diff(before[::2]) / cuts[2], 0, 1)
    return {"prob_true": actual, "prob_pred": ranking.proba[group[1::2]]}


def _label(name: str | None, alternative: Any, n_strips: int) -> str:
    if n_strips > 1 or alternative is None:
        return joined(name, alternative)
    return f"{joined(name)} (choice: {literal(alternative)})".lstrip()


def _draw_strip(ax: Any, strip: dict[str, Any], label: str, curve_kwargs: Any) -> tuple[Any, Any]:
    from matplotlib.colors import LinearSegmentedColormap

    base, proba = -_STEP * len(ax.images), np.asarray(strip["prob_pred"])
    image = ax.imshow(
        np.atleast_2d(strip["prob_true"]),
        cmap=LinearSegmentedColormap.from_list("chosen", [_UNCHOSEN, _CHOSEN]),
        extent=(0, 1, base, base + 1),
        aspect="auto",
        # The default drops columns, and so events, when it shrinks an image.
        interpolation="hanning",
        label=label,
    )
    style = overridden({"color": "black", "linewidth": 1.2}, curve_kwargs)
    return image, ax.plot((np.arange(len(proba)) + 0.5) / len(proba), base + proba, **style)[0]


def _stretch_colours(images: Any) -> float:
    """Give the full red to the highest share, or rare choices among many rows would not show."""
    highest = max(float(image.get_array().max()) for image in images)
    darkest = highest if 0 < highest < 0.9 else 1.0
    for image in images:
        image.set_clim(0, darkest)
    return darkest


def _frame(ax: Any, line: Any) -> None:
    """Label all the strips on the axes, earlier calls' too."""
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
    from matplotlib.ticker import PercentFormatter

    names = [image.get_label() for image in ax.images]
    names = ["" if name.startswith("_") else name for name in names]
    bases, few = -_STEP * np.arange(len(names)), len(names) <= _MOST_WITH_SCALE
    beside = 0.07 * max(map(len, names)) if len(names) > 1 else 0
    make_room(ax, 6.3 + beside, 1 + len(names) * (0.8 if few else 0.22))
    ax.set(
        xlim=(0, 1), ylim=(bases[-1] - 0.02, 1.02), xlabel="Rows in order of predicted probability"
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ticks: Any = np.ravel(bases[:, None] + [0, 1]) if few else []
    ax.set_yticks(ticks, ["0", "1"] * (len(ticks) // 2), fontsize="small")
    ax.set_ylabel("Probability" if few else "Probability, from 0 to 1 in each strip")
    ax.spines[:].set_visible(False)
    ax.set_title(names[0] if len(names) == 1 else "", loc="left", fontsize="medium")
    if len(names) > 1:
        size = min(9, points_per(ax, 1, len(names))[1])
        ax.tick_params(
            "y", which="minor", left=False, labelleft=False, labelright=True, labelsize=size
        )
        ax.set_yticks(bases + 0.5, names, minor=True)
    darkest = _stretch_colours(ax.images)
    chosen = "Chosen" if darkest == 1 else f"{100 * darkest:.2g}% chosen"
    handles = [
        Patch(color=_CHOSEN, label=literal(chosen)),
        Patch(color=_UNCHOSEN, label="Not chosen"),
        Line2D([], [], color=line.get_color(), linewidth=line.get_linewidth(), label="Probability"),
    ]
    legend_above(ax, handles=handles, ncols=3, columnspacing=1)
