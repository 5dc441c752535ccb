"""The prediction-success table as a heat map."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.spec import check_option
from sklearn_choice._typing import FloatArray
from sklearn_choice.display._base import ProbabilityDisplay
from sklearn_choice.display._folds import Folds
from sklearn_choice.display._style import joined, literal, make_room, new_axes, points_per
from sklearn_choice.metrics._success import success_counts, with_margins

_SCALES = {
    None: "Cases",
    "observed": "Share of the row",
    "predicted": "Share of the column",
}
# Between the tables of several models, as a share of a table's width.
_GAP = 0.1


@dataclass(eq=False, repr=False)
class PredictionSuccessDisplay(ProbabilityDisplay):
    """Observed against predicted choices, as in `prediction_success_table`.

    Make one with `from_estimator`, `from_predictions` or `from_cv_results`. A later call
    on the same axes adds its table to the right, on the same colour scale.

    Parameters
    ----------
    counts : ndarray of shape (n_alternatives, n_alternatives)
        The cases, by chosen (rows) and predicted (columns) alternative.
    display_labels : list, optional
        The alternatives.
    name : str, optional
        For the heading.

    Other Parameters
    ----------------
    kind : {"probability", "most_probable"}, default="probability"
        Spread each case over the columns by its probabilities, or count it under its most
        probable alternative.

    Attributes
    ----------
    im_ : AxesImage
    text_ : list of Text
        The cells' values, row by row; empty where they would not fit.
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> from sklearn_choice.display import PredictionSuccessDisplay
    >>> PredictionSuccessDisplay.from_predictions([0, 1, 1], [0.2, 0.6, 0.9], groups=None).counts
    array([[0.8, 0.2],
           [0.5, 1.5]])
    """

    counts: Any
    _: KW_ONLY
    display_labels: Any = None
    name: str | None = None

    def plot(
        self,
        ax: Any = None,
        *,
        name: str | None = None,
        normalize: str | None = None,
        include_values: bool = True,
        colorbar: bool = True,
        im_kw: dict[str, Any] | None = None,
    ) -> Self:
        """Draw the table, under a heading with its overall success index.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw; by default in a new figure.
        name : str, optional
            Replaces the stored name.
        normalize : {"observed", "predicted"}, optional
            Show shares of each row or of each column, instead of cases. With "predicted",
            the diagonal holds the proportions successful.
        include_values : bool, default=True
            Write the values in the cells, if they fit.
        colorbar : bool, default=True
        im_kw : dict, optional
            Passed to ``imshow``, such as ``cmap``.
        """
        check_option("normalize", normalize, list(_SCALES))
        counts = np.asarray(self.counts, dtype=float)
        labels = list(range(len(counts)) if self.display_labels is None else self.display_labels)
        ticks, side = [literal(label, 20) for label in labels], np.clip(0.17 * len(labels), 3.2, 12)
        ax = new_axes(side + 1.9, side + 1.2) if ax is None else ax
        earlier = list(ax.images)
        # An image's label records what it shows, for later calls to compare.
        label = f"{_SCALES[normalize]}: {labels}"
        if earlier and earlier[0].get_label() != label:
            raise ValueError("Tables on the same axes need the same alternatives and normalize=.")
        make_room(ax, width=1.9 + side * (1 + len(earlier) * (1 + _GAP)))
        self.im_ = _draw_cells(ax, _normalized(counts, normalize), (im_kw or {}) | {"label": label})
        if colorbar and not earlier:
            ax.figure.colorbar(self.im_, ax=ax, label=_SCALES[normalize], fraction=0.05, pad=0.03)
        _label_axes(ax, ticks)
        _head(self.im_, self.name if name is None else name, with_margins(counts, labels))
        self.text_ = _write_values(self.im_, normalize) if include_values else []
        _restyle_values(ax)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    @classmethod
    def _from_folds(
        cls, folds: Folds, ax: Any, name: Any, *, kind: str = "probability", **look: Any
    ) -> Self:
        labels = folds.labels or []
        counts = np.zeros((len(labels), len(labels)))
        for fold in folds.parts:
            own, places = success_counts(fold, kind), positions_in(labels, fold.alternatives or [])
            counts[np.ix_(places, places)] += own * (fold.total_weight / fold.n_cases)
        n_cases = sum(fold.n_cases for fold in folds.parts) / folds.repeats
        counts *= n_cases / counts.sum()
        return cls(counts, display_labels=labels, name=folds.name(name)).plot(ax, **look)


def _normalized(counts: FloatArray, normalize: str | None) -> FloatArray:
    if normalize is None:
        return counts
    with np.errstate(invalid="ignore"):
        return counts / counts.sum(axis=int(normalize == "observed"), keepdims=True)


def _draw_cells(ax: Any, values: FloatArray, im_kw: dict[str, Any]) -> Any:
    size, earlier = len(values), list(ax.images)
    left = len(earlier) * size * (1 + _GAP) - 0.5
    look = {"cmap": "Blues", "aspect": "auto", "interpolation": "nearest"} | im_kw
    image = ax.imshow(values, extent=(left, left + size, size - 0.5, -0.5), **look)
    if im_kw.keys().isdisjoint({"norm", "vmin", "vmax"}):
        for each in ax.images:
            each.set_clim(0, max(other.get_array().max() for other in ax.images))
    ax.set_xlim(-0.5, left + size)
    return image


def _label_axes(ax: Any, ticks: list[str]) -> None:
    size = len(ticks)
    width, height = points_per(ax, size * len(ax.images), size)
    font = float(np.clip(0.8 * min(width, height), 5, 10))
    shown = np.arange(0, size, int(np.ceil(font / min(width, height))))
    upright = 0.65 * font * max(map(len, ticks)) > width
    names = [ticks[place] for place in shown]
    columns = np.concatenate([image.get_extent()[0] + 0.5 + shown for image in ax.images])
    ax.set_xticks(columns, names * len(ax.images), fontsize=font, rotation=90 * upright)
    ax.set_yticks(shown, names, fontsize=font)
    ax.set(xlabel="Predicted choice", ylabel="Observed choice")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _head(image: Any, name: str | None, table: pd.DataFrame) -> None:
    proportion, index = table.iloc[-2:, -2]  # the overall figures, under "Total"
    text = literal(f"{proportion:.1%} successful, index {index:.3f}")
    image.axes.annotate(
        text if name is None else f"{joined(name)}\n{text}",
        (np.mean(image.get_extent()[:2]), 1),
        (0, 4),
        xycoords=image.axes.get_xaxis_transform(),
        textcoords="offset points",
        ha="center",
        va="bottom",
        fontsize="small",
    )


def _write_values(image: Any, normalize: str | None) -> list[Any]:
    ax, values = image.axes, image.get_array()
    whole = values.max() >= 1000 or np.ma.allclose(values, values.round())
    pattern = ".2f" if normalize else ",.0f" if whole else ".1f"
    width, height = points_per(ax, len(values) * len(ax.images), len(values))
    font = min(10, height / 1.4, width / (0.75 * len(format(values.max(), pattern))))
    if font < 5:
        return []
    left, look = image.get_extent()[0] + 0.5, {"ha": "center", "va": "center", "fontsize": font}
    return [
        ax.text(left + column, row, format(value, pattern), **look)
        for (row, column), value in np.ma.ndenumerate(values)
    ]


def _restyle_values(ax: Any) -> None:
    """Keep every value readable on its cell, whose colour a later table can change."""
    for image in ax.images:
        left, right = image.get_extent()[:2]
        for text in ax.texts:
            x, row = text.get_position()
            if text.get_transform() is ax.transData and left < x < right:
                colour = image.to_rgba(image.get_array()[int(row), int(x - left)])
                text.set_color("white" if np.dot(colour[:3], (0.3, 0.59, 0.11)) < 0.5 else "black")
