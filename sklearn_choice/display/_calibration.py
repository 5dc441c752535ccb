"""Actual against predicted shares, as they are and as a ratio."""

from typing import Any

import numpy as np

from sklearn_choice._docstrings import documented
from sklearn_choice._typing import FloatArray
from sklearn_choice.display._binned_display import BinnedDisplay
from sklearn_choice.display._curves import one_or_list, per_curve
from sklearn_choice.display._style import guide

# Stands in for an interval's end at zero, far below any log axis.
_BELOW_AXIS = 1e-30
# Intervals may widen the ratio's axis up to this factor; beyond it they run off the plot.
_WIDEST_INTERVAL = 8
# One choice at a probability of 0, as trees give it, must not flatten all other bins.
_WIDEST_RATIO = 1000


@documented
class ActualVsPredictedDisplay(BinnedDisplay):
    """Calibration: the share chosen against the mean probability, in bins of probability.

    Above the diagonal the model predicts too little.

    <binned display>

    Examples
    --------
    >>> from sklearn_choice.display import ActualVsPredictedDisplay
    >>> y, proba = [0, 0, 0, 0, 1, 0, 0, 1, 1, 1], [0.2] * 5 + [0.8] * 5
    >>> ActualVsPredictedDisplay.from_predictions(y, proba, groups=None).prob_true
    array([0.2, 0.6])
    """

    _size, _ylabel, _legend = (4.8, 4.6), "Actual share", "lower right"

    def _height(self, actual: Any, predicted: FloatArray) -> FloatArray:
        return np.asarray(actual, dtype=float)

    def _frame(self, ax: Any) -> None:
        top = _upper_limit(ax.dataLim.max.max())
        ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top), aspect="equal")
        guide(ax, slope=1)


@documented
class ErrorVsPredictedDisplay(BinnedDisplay):
    """The share chosen over the mean probability, on a log axis that is symmetric about 1.

    It shows the errors at small probabilities, which `ActualVsPredictedDisplay` hides.
    Above 1 the model predicts too little. A triangle on the edge marks a bin in which no
    row was chosen, or that is off by a factor above 1,000.

    <binned display>

    Examples
    --------
    >>> from sklearn_choice.display import ErrorVsPredictedDisplay
    >>> y, proba = [0, 0, 0, 0, 1, 0, 0, 1, 1, 1], [0.2] * 5 + [0.8] * 5
    >>> ErrorVsPredictedDisplay.from_predictions(y, proba, groups=None).ratio
    array([1.  , 0.75])
    """

    _size, _ylabel, _legend = (5.4, 4.2), "Actual / predicted", "upper right"

    @property
    def ratio(self) -> Any:
        """`prob_true` over `prob_pred`."""
        curves = per_curve(self, "prob_true", "prob_pred")
        return one_or_list([_ratio(curve["prob_true"], curve["prob_pred"]) for curve in curves])

    def _height(self, actual: Any, predicted: FloatArray) -> FloatArray:
        ratio = _ratio(actual, predicted)
        return np.where((ratio >= 1 / _WIDEST_RATIO) & (ratio <= _WIDEST_RATIO), ratio, np.nan)

    def _end(self, actual: Any, predicted: FloatArray) -> FloatArray:
        return np.maximum(_ratio(actual, predicted), _BELOW_AXIS)

    def _draw(self, ax: Any, curve: dict[str, Any], style: dict[str, Any], area: float) -> Any:
        # With fixed limits, the log axis does not complain of bins that are all zero.
        if ax.get_yscale() != "log":
            ax.set(ylim=(0.5, 2), yscale="log")
        line, *others = super()._draw(ax, curve, style, area)
        x, height = line.get_xydata().T
        is_above = _ratio(curve["prob_true"], x) > 1
        look = {"s": area, "color": line.get_color(), "linewidth": 0, "zorder": 3}
        look["transform"] = ax.get_xaxis_transform()
        for side, edge, marker in ((is_above, 0.985, "^"), (~is_above, 0.015, "v")):
            off = x[side & np.isnan(height)]
            ax.scatter(off, np.full(len(off), edge), marker=marker, **look)
        return line, *others

    def _frame(self, ax: Any) -> None:
        from matplotlib.ticker import NullLocator

        points = np.concatenate([line.get_xydata() for line in ax.lines])
        farthest = np.nanmax(np.abs(np.log(np.append(points[:, 1], 1.01))))
        widest = min(max(ax.dataLim.y1, 1 / max(ax.dataLim.y0, _BELOW_AXIS)), _WIDEST_INTERVAL)
        limit = np.exp(1.12 * max(farthest, np.log(max(widest, 1))))
        ticks = _ticks_above_one(limit)
        ticks = [*(1 / tick for tick in reversed(ticks)), 1, *ticks]
        ax.set_yticks(ticks, list(map(_ratio_text, ticks)))
        ax.yaxis.set_minor_locator(NullLocator())
        top = _upper_limit(ax.dataLim.x1)
        ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(1 / limit, limit))
        guide(ax, y=1)


def _ratio(actual: Any, predicted: Any) -> FloatArray:
    return np.divide(actual, np.maximum(predicted, _BELOW_AXIS))


def _ratio_text(ratio: float) -> str:
    return f"1/{1 / ratio:g}" if ratio <= 0.5 else f"{ratio:.{3 if ratio < 1 else 4}g}"


def _upper_limit(largest: float) -> float:
    """End an axis at 1, unless all is far below it, as with many alternatives."""
    return 1.05 * largest if 0 < largest < 0.7 else 1.0


def _ticks_above_one(limit: float) -> list[float]:
    """Choose up to three round ratios below the limit."""
    if limit < 2.2:
        step = next(s for s in (0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5) if 1 + 3 * s > limit)
        ticks = 1 + step * np.arange(1, 3)
    else:
        base = 2.0 if limit < 16 else 10.0
        ticks = base ** np.arange(1, 4)
    return [tick for tick in ticks if tick <= limit]
