"""How coefficients are spread over the population."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_choice._data.spec import as_list
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.style import Style
from sklearn_choice._words import terms_named
from sklearn_choice.display._canvas import canvas_for
from sklearn_choice.display._curves import one_or_list
from sklearn_choice.display._dots import side_by_side
from sklearn_choice.display._style import guide, literal, overridden

_N_POINTS, _N_BINS, _MOST_PANELS = 2**16, 60, 36


@dataclass(eq=False, repr=False)
class TasteDisplay:
    """How tastes differ between persons, in a panel per term.

    For a mixed logit it draws the density of each random coefficient, with the share of
    persons for whom it is positive. For a latent-class logit it draws each class's
    coefficient and interval, with the class's share. Make one with `from_estimator`.

    Parameters
    ----------
    tastes : DataFrame
        A column per term, and a row per class or per equally likely person.
    shares : array-like, optional
        Each class's share; None if the rows are persons.
    intervals : ndarray of shape (2, n_classes, n_terms), optional
        The lower and upper ends of the classes' `tastes`.
    name : str, optional
        For the legend.

    Attributes
    ----------
    line_ : Line2D, or a list with one per panel
    ax_ : Axes, or an array of them for panels
    figure_ : Figure

    Examples
    --------
    >>> from sklearn_choice import MixedLogitClassifier
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> from sklearn_choice.display import TasteDisplay
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> model = MixedLogitClassifier(
    ...     case="traveller", alternative="mode", features=["gcost", "wait"], random=["wait"]
    ... ).fit(X, y)
    >>> TasteDisplay.from_estimator(model).tastes.columns.tolist()
    ['wait']
    """

    tastes: pd.DataFrame
    _: KW_ONLY
    shares: Any = None
    intervals: Any = None
    name: str | None = None

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        *,
        terms: Any = None,
        confidence: float = 0.95,
        labels: Mapping[Any, str] | None = None,
        name: str | None = None,
        ax: Any = None,
        curve_kwargs: dict[str, Any] | None = None,
    ) -> Self:
        """Plot the tastes that a fitted model gives the population.

        Parameters
        ----------
        model : fitted mixed or latent-class logit, pipeline, search or FrozenEstimator
        terms : list, optional
            The terms to draw, in this order. A column's name stands for all its terms.
        confidence : float, default=0.95
            The level of the classes' intervals.
        labels : dict, optional
            Other names for columns, levels, alternatives or terms, as for ``summary``.
        name, ax, curve_kwargs
            As for `plot`.
        """
        fit = ModelOnData(model, caller="TasteDisplay")
        results, family = fit.results, fit.results.family
        if not family.random_terms:
            raise ValueError(
                f"In this {type(fit.estimator).__name__} all persons have the same tastes. Draw "
                "them with CoefficientDisplay."
            )
        varying, points, shares = family.tabulated_tastes(results, _N_POINTS)
        shown = varying if terms is None else terms_named(varying, as_list(terms))
        places = [varying.index(term) for term in shown]
        tastes = pd.DataFrame(points[:, places], columns=list(map(Style(labels).term, shown)))
        ends = None
        if family.class_terms:
            rows = [own[places] for own in family.class_terms.values()]
            ends = results.table(confidence)[["ci_lower", "ci_upper"]].to_numpy().T[:, rows]
        display = cls(tastes, shares=shares, intervals=ends, name=name)
        return display.plot(ax, curve_kwargs=curve_kwargs)

    def plot(
        self, ax: Any = None, *, name: str | None = None, curve_kwargs: dict[str, Any] | None = None
    ) -> Self:
        """Draw the tastes.

        Parameters
        ----------
        ax : Axes or array of Axes, optional
            One for each term; by default in a new figure.
        name : str, optional
            Replaces the stored name.
        curve_kwargs : dict, optional
            Properties of the lines or dots.
        """
        titles, name = self.tastes.columns.tolist(), self.name if name is None else name
        if len(titles) > _MOST_PANELS:
            raise ValueError(f"{len(titles)} panels are too many to read. Choose some with terms=.")
        canvas, lines = canvas_for(ax, titles if len(titles) > 1 else [None], True, (5, 3.4)), []
        for place, slot in enumerate(canvas.slots(name)):
            draw = self._draw_density if self.shares is None else self._draw_classes
            lines.append(draw(slot.ax, place, slot.label, overridden(slot.style, curve_kwargs)))
            guide(slot.ax, x=0)
        xlabel = "Coefficient" if len(titles) > 1 else literal(f"Coefficient of {titles[0]}")
        canvas.finish(xlabel, "Density" if self.shares is None else "Class", loc="best")
        self.line_, self.ax_, self.figure_ = one_or_list(lines), canvas.ax, canvas.figure
        return self

    def _draw_density(self, ax: Any, place: int, name: str, style: dict[str, Any]) -> Any:
        values = self.tastes.iloc[:, place].to_numpy()
        # A log-normal's far tail would squeeze everyone else into a corner.
        low, first, third, high = np.quantile(values, [0.001, 0.25, 0.75, 0.999])
        reach = 3 * (third - first) or np.inf
        low, high = max(low, first - reach), min(high, third + reach)
        positive = literal(f"{np.mean(values > 0):.0%} above 0")
        style = {"label": f"{name}: {positive}" if name else positive} | style
        ax.set_yticks([])
        if np.isclose(low, high, rtol=1e-9, atol=0):
            return ax.axvline(low, **style)
        counts, edges = np.histogram(values, _N_BINS, (low, high))
        x, density = (edges[1:] + edges[:-1]) / 2, counts / (len(values) * np.diff(edges))
        (line,) = ax.plot(x, density, **style)
        ax.fill_between(x, density, color=line.get_color(), alpha=0.18, linewidth=0)
        ax.set_ylim(0, 1.3 * ax.dataLim.y1)
        return line

    def _draw_classes(self, ax: Any, place: int, name: str, style: dict[str, Any]) -> Any:
        values, classes = self.tastes.iloc[:, place].to_numpy(), 1 + np.arange(len(self.shares))
        margins = None if self.intervals is None else np.abs(self.intervals[:, :, place] - values)
        look = {"marker": "o", "markersize": 4.5, "label": name} | style | {"linestyle": "none"}
        line = ax.errorbar(values, classes, xerr=margins, **look).lines[0]
        above = {"xytext": (0, 5), "textcoords": "offset points", "ha": "center"}
        # The shares follow their dots, which a later call shifts to make room.
        follow = {"xycoords": lambda _: line.get_transform(), "fontsize": "x-small"}
        for k, value, share in zip(classes, values, self.shares, strict=True):
            ax.annotate(literal(f"{share:.0%}"), (value, k), **above, **follow)
        side_by_side(ax, (0, 0.6))
        ax.set(yticks=np.arange(1, ax.dataLim.y1 + 0.5), ylim=(ax.dataLim.y1 + 0.5, 0.5))
        return line
