"""The ROC curve."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from sklearn_choice._core.predictions import TIE
from sklearn_choice._typing import FloatArray
from sklearn_choice._words import first_few
from sklearn_choice.display._annotate import Note, annotate
from sklearn_choice.display._base import ProbabilityDisplay
from sklearn_choice.display._canvas import canvas_for
from sklearn_choice.display._curves import by_attribute, kwargs_per_curve, one_or_list, per_curve
from sklearn_choice.display._folds import Folds
from sklearn_choice.display._rows import Rows
from sklearn_choice.display._style import guide, overridden


@dataclass(eq=False, repr=False, kw_only=True)
class RocDisplay(ProbabilityDisplay):
    """How well the probabilities tell chosen rows from the others.

    Make one with `from_estimator`, `from_predictions` or `from_cv_results`. With several
    curves, the parameters and `line_` are lists with an item per curve.

    Parameters
    ----------
    fpr, tpr : ndarray
        The false and true positive rates.
    roc_auc : float, optional
        The area under the curve. With two labelled alternatives it is `concordance_score`.
    cutoffs : ndarray, optional
        The lowest probability that counts as positive at each point of the curve.
    pos_label : label, optional
        The alternative that the curve belongs to.
    pooled : bool, default=False
        Whether the curve pools the rows of all alternatives.
    name : str, optional
        For the legend.

    Other Parameters
    ----------------
    which : "auto", "pooled", "each", label or list of labels, default="auto"
        The alternatives to draw. "auto" is the second of two labelled ones, else "pooled".

    Attributes
    ----------
    line_, chance_level_ : Line2D
    labels_ : list of Annotation
        The labels of the marked thresholds.
    ax_ : Axes, or an array of them for panels
    figure_ : Figure

    Examples
    --------
    >>> from sklearn_choice.display import RocDisplay
    >>> display = RocDisplay.from_predictions([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], groups=None)
    >>> display.roc_auc
    0.75
    """

    fpr: Any
    tpr: Any
    roc_auc: Any = None
    cutoffs: Any = None
    pos_label: Any = None
    pooled: bool = False
    name: str | None = None

    def plot(
        self,
        ax: Any = None,
        *,
        name: str | list[str] | None = None,
        thresholds: Any = None,
        panels: bool | None = None,
        plot_chance_level: bool = True,
        curve_kwargs: Any = None,
    ) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : Axes or array of Axes, optional
            Where to draw; by default in a new figure.
        name : str or list of str, optional
            Replaces the stored name. A list gives each curve, such as a fold, its own entry.
        thresholds : float or array-like, optional
            Mark the points where rows with at least these probabilities count as positive.
        panels : bool, optional
            Give each alternative its own panel; by default if there are more than eight.
        plot_chance_level : bool, default=True
            Draw the diagonal.
        curve_kwargs : dict or list of dict, optional
            Properties of the lines, for all curves or for each.
        """
        curves = per_curve(self, "fpr", "tpr", "roc_auc", "cutoffs", "pos_label")
        styles, marks = kwargs_per_curve(curve_kwargs, len(curves)), self._marks(thresholds)
        canvas = canvas_for(ax, [curve["pos_label"] for curve in curves], panels, (4.8, 4.6))
        lines, notes = {}, []
        name = self.name if name is None else name
        for slot in canvas.named_slots(name) if isinstance(name, list) else canvas.slots(name):
            bundle = {"linewidth": 1.0, "alpha": 0.6} if len(slot.curves) > 1 else {}
            label = self._label(slot.label, [curves[place]["roc_auc"] for place in slot.curves])
            for place, look in replace(slot, label=label).styles():
                curve, style = curves[place], overridden(bundle | look, styles[place])
                (lines[place],) = slot.ax.plot(curve["fpr"], curve["tpr"], **style)
                marked = _mark(lines[place], curve, marks)
                notes += marked if place == slot.curves[0] else []
        guides = [guide(ax, slope=1) if plot_chance_level else None for ax in canvas.axes]
        for panel in canvas.axes:
            panel.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
        canvas.finish("False positive rate", "True positive rate", loc="lower right")
        self.line_ = one_or_list([lines[place] for place in range(len(curves))])
        self.chance_level_, self.labels_ = one_or_list(guides), annotate(notes)
        self.ax_, self.figure_ = canvas.ax, canvas.figure
        return self

    @classmethod
    def _from_folds(
        cls, folds: Folds, ax: Any, name: Any, *, which: Any = "auto", **look: Any
    ) -> Self:
        curves = []
        undefined: dict[Any, None] = {}
        for fold in folds.parts:
            for label, rows in folds.rows(which, [fold]).items():
                if rows.observed.any() and (rows.observed < 1).any():
                    curves.append(_roc_curve(rows) | {"pos_label": label})
                else:
                    undefined[label] = None
        problem = f"The ROC curve of {first_few(undefined) or which} needs chosen and unchosen rows"
        if not curves:
            raise ValueError(f"{problem}.")
        if undefined:
            where = " in the folds that lack them" if len(folds.parts) > 1 else ""
            warnings.warn(
                f"{problem}. It is left out{where}.", UndefinedMetricWarning, stacklevel=3
            )
        labels = [curve["pos_label"] for curve in curves]
        name = folds.name(name, labels)
        return cls(**by_attribute(curves), pooled=labels[0] is None, name=name).plot(ax, **look)

    def _marks(self, thresholds: Any) -> FloatArray:
        marks = np.array(() if thresholds is None else thresholds, dtype=float).ravel()
        if not ((marks >= 0) & (marks <= 1)).all():
            raise ValueError(f"thresholds must be probabilities, from 0 to 1; got {thresholds!r}.")
        if len(marks) and self.cutoffs is None:
            raise ValueError("thresholds can be marked only if the display was given cutoffs.")
        return marks

    def _label(self, name: str, areas: list[Any]) -> str:
        if None in areas:
            return name
        area = f"{'pooled ' if self.pooled else ''}AUC = {np.mean(areas):.3f}"
        area += f" ± {np.std(areas):.3f}" if len(areas) > 1 else ""
        gap = " " if len(name + area) <= 36 else "\n"
        return f"{name}{gap}({area})" if name else area


def _roc_curve(rows: Rows) -> dict[str, Any]:
    ranking = rows.ranked()
    fpr, tpr = (np.append(0, part[::-1].cumsum()) for part in (ranking.unchosen, ranking.chosen))
    fpr, tpr = fpr / fpr[-1], tpr / tpr[-1]
    cutoffs = np.append(np.inf, ranking.proba[::-1])
    return {"fpr": fpr, "tpr": tpr, "roc_auc": ranking.area_under_roc, "cutoffs": cutoffs}


def _mark(line: Any, curve: dict[str, Any], thresholds: FloatArray) -> list[Note]:
    """Put a dot at each threshold, and return its label."""
    if not len(thresholds):
        return []
    at = np.searchsorted(-np.asarray(curve["cutoffs"]), -thresholds * (1 - TIE), side="right") - 1
    ax, colour, (x, y) = line.axes, line.get_color(), line.get_xydata()[at].T
    ax.scatter(x, y, s=16, color=colour, zorder=3, clip_on=False)
    return [Note(ax, x[i], y[i], f"{value:g}", colour) for i, value in enumerate(thresholds)]
