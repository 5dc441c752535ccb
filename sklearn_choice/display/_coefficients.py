"""Coefficients as dots with intervals."""

from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_choice._core.parameters import Kind
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.results import term_index
from sklearn_choice._words import term_name
from sklearn_choice.display._dots import draw_dots, row_names
from sklearn_choice.display._folds import cv_parts, model_name
from sklearn_choice.display._style import guide, joined, new_axes


class CoefficientDisplay:
    """Coefficients with their intervals, a row per term.

    Make one with `from_estimator` or `from_cv_results`. A later call on the same axes sets
    its coefficients beside the earlier ones, matched by term.

    Parameters
    ----------
    table : DataFrame
        Rows of ``coef_table()``. It needs ``coef``, and for intervals ``ci_lower`` and
        ``ci_upper``. Where ``coef`` is NaN, the text in a column ``note`` is shown.
    odds_ratios : bool, default=False
        Whether the table holds odds ratios, which get a log axis.
    name : str, optional
        For the legend.

    Attributes
    ----------
    errorbar_ : ErrorbarContainer
    line_ : Line2D
        The dots.
    ax_ : Axes
    figure_ : Figure

    Examples
    --------
    >>> from sklearn_choice import LogitClassifier
    >>> from sklearn_choice.datasets import load_election
    >>> from sklearn_choice.display import CoefficientDisplay
    >>> X, y = load_election(return_X_y=True)
    >>> model = LogitClassifier().fit(X[["age", "income"]], y)
    >>> len(CoefficientDisplay.from_estimator(model).table)
    2
    """

    def __init__(
        self, table: pd.DataFrame, *, odds_ratios: bool = False, name: str | None = None
    ) -> None:
        self.table = table
        self.odds_ratios = odds_ratios
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        *,
        terms: Any = None,
        constants: bool = False,
        confidence: float = 0.95,
        odds_ratios: bool = False,
        name: str | None = None,
        ax: Any = None,
        curve_kwargs: dict[str, Any] | None = None,
    ) -> Self:
        """Plot a fitted model's coefficients.

        A penalised fit has no intervals. An omitted or separated term gets a note, not a dot.

        Parameters
        ----------
        model : fitted estimator of this package, pipeline, search or FrozenEstimator
        terms : list, optional
            The terms to draw, in this order. A feature's name stands for all its terms.
        constants : bool, default=False
            Draw the constants too. They often dwarf the slopes.
        confidence : float, default=0.95
            The level of the intervals.
        odds_ratios : bool, default=False
            Draw ``exp(coef)`` on a log axis. Scales and spreads are then left out.
        name : str, optional
            For the legend.
        ax, curve_kwargs
            As for `plot`.

        Returns
        -------
        CoefficientDisplay
        """
        table = _table(model, terms, constants, confidence, odds_ratios)
        display = cls(
            table, odds_ratios=odds_ratios, name=model_name(model) if name is None else name
        )
        return display.plot(ax, curve_kwargs=curve_kwargs)

    @classmethod
    def from_cv_results(
        cls,
        cv_results: dict[str, Any],
        *,
        terms: Any = None,
        constants: bool = False,
        odds_ratios: bool = False,
        name: str | None = None,
        ax: Any = None,
        curve_kwargs: dict[str, Any] | None = None,
    ) -> Self:
        """Plot each fold's coefficients as dots, to show how stable they are.

        Folds share cases, so their spread is smaller than a confidence interval.

        Parameters
        ----------
        cv_results : dict
            From ``cross_validate(..., return_estimator=True)``.
        terms, constants, odds_ratios, name, ax, curve_kwargs
            As for `from_estimator`.

        Returns
        -------
        CoefficientDisplay
        """
        (models,) = cv_parts(cv_results, "estimator")
        folds = pd.concat(_table(model, terms, constants, 0.95, odds_ratios) for model in models)
        name = model_name(models[0]) if name is None else name
        display = cls(folds[["coef", "note"]], odds_ratios=odds_ratios, name=name)
        return display.plot(ax, curve_kwargs=curve_kwargs)

    def plot(
        self, ax: Any = None, *, name: str | None = None, curve_kwargs: dict[str, Any] | None = None
    ) -> Self:
        """Draw the coefficients.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw; by default in a new figure.
        name : str, optional
            Replaces the stored name.
        curve_kwargs : dict, optional
            Properties of the dots, such as ``color`` and ``marker``.

        Returns
        -------
        self
        """
        terms = (term_name(term) if isinstance(term, tuple) else term for term in self.table.index)
        names = row_names(terms, "Choose some with terms=.")
        ax, label = new_axes(5.6, 2) if ax is None else ax, self.name if name is None else name
        if ax.containers and (ax.get_xscale() == "log") != self.odds_ratios:
            raise ValueError("Odds ratios and coefficients cannot share the same axes.")
        self.errorbar_ = draw_dots(ax, names, self.table, "coef", joined(label), curve_kwargs)
        if self.odds_ratios:
            _log_axis(ax)
        guide(ax, x=int(self.odds_ratios))
        ax.set(xlabel="Odds ratio" if self.odds_ratios else "Coefficient", ylabel="Term")
        self.line_, self.ax_, self.figure_ = self.errorbar_.lines[0], ax, ax.figure
        return self


def _table(
    model: Any, terms: Any, constants: bool, confidence: float, odds_ratios: bool
) -> pd.DataFrame:
    fit = ModelOnData(model, caller="CoefficientDisplay")
    results, table = (
        fit.results,
        fit.estimator.coef_table(confidence, odds_ratios).rename(columns={"odds_ratio": "coef"}),
    )
    in_logs = results.parameters.of_kind(Kind.LOG_SLOPE)
    # A log-normal term's parameter must not pass for a coefficient, or share a row with one.
    table.index = term_index(
        [
            (f"{feature}, log coefficient" if in_logs[place] else feature, alternative)
            for place, (feature, alternative) in enumerate(results.names)
        ]
    )
    table["note"] = None
    for note, marked in (("omitted", results.omitted), ("no finite estimate", results.separated)):
        table.loc[marked, ["coef", "note"]] = np.nan, note
    # Scales, spreads and the like are no log-odds.
    drawable = results.is_log_odds | (not odds_ratios)
    if terms is None:
        slopes = drawable & results.is_slope
        return table[drawable if constants or not slopes.any() else slopes]
    named = map(results.parameters.positions, [terms] if isinstance(terms, str | tuple) else terms)
    places = [*np.flatnonzero(~results.is_slope & constants), *chain.from_iterable(named)]
    if not places or not drawable[places].all():
        kind = "terms that have odds ratios" if odds_ratios else "some terms"
        raise ValueError(f"terms must name {kind}; got {terms!r}.")
    return table.iloc[list(dict.fromkeys(places))]


def _log_axis(ax: Any) -> None:
    """Use a log scale with plain numbers, which matplotlib crowds over a short range."""
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    ax.set_xscale("log")
    spread = max(ax.dataLim.x1, 1) / min(ax.dataLim.minposx, 1)
    subs = (1, 2, 5) if spread < 300 else (1,)
    ax.xaxis.set_major_locator(
        MaxNLocator(6, steps=[1, 2, 5, 10]) if spread < 5 else LogLocator(subs=subs)
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_locator(NullLocator())
