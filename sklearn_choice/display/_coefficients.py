"""Coefficients and other estimates as dots with intervals."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_choice._core.parameters import Kind
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.results import term_index
from sklearn_choice._results.style import Style, split_level
from sklearn_choice._words import term_name
from sklearn_choice.display._curves import kwargs_per_curve, one_or_list
from sklearn_choice.display._dots import Row, check_rows, draw_dots, subgroups_of
from sklearn_choice.display._folds import cv_parts, model_name
from sklearn_choice.display._style import guide, joined, literal, new_axes

_QUANTITIES = {"coef": "Coefficient", "odds_ratio": "Odds ratio", "estimate": "Estimate"}


@dataclass(eq=False, repr=False)
class CoefficientDisplay:
    """Estimates with their intervals, a row for each.

    Make one with `from_estimator`, `from_cv_results` or `from_table`. The levels of a text
    column are grouped under its name. A later call on the same axes sets its estimates
    beside the earlier ones, matched by row.

    Parameters
    ----------
    table, labels, reference_levels, xlabel, name
        As for `from_table`.
    odds_ratios : bool, default=False
        Whether the table holds odds ratios, which get a log axis.

    Attributes
    ----------
    errorbar_ : ErrorbarContainer, or a list with one per subgroup
    line_ : Line2D, or a list with one per subgroup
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

    table: pd.DataFrame
    _: KW_ONLY
    odds_ratios: bool = False
    labels: Mapping[Any, str] | None = None
    reference_levels: Mapping[str, Any] | None = None
    xlabel: str | None = None
    name: str | None = None

    @classmethod
    def from_table(
        cls,
        table: pd.DataFrame,
        *,
        labels: Mapping[Any, str] | None = None,
        reference_levels: Mapping[str, Any] | None = None,
        xlabel: str | None = None,
        name: str | None = None,
        ax: Any = None,
        curve_kwargs: Any = None,
    ) -> Self:
        """Plot a table of estimates, such as effects or willingness to pay.

        Parameters
        ----------
        table : DataFrame
            Its column ``coef``, ``odds_ratio`` or ``estimate``, or else its first, is drawn
            with the interval from ``ci_lower`` to ``ci_upper``. Index levels before
            ``feature`` or ``alternative`` are subgroups, which get a colour each. Where an
            estimate or its interval is missing, the text in a column ``note`` is shown.
        labels : dict, optional
            Other names for columns, levels, alternatives or terms, as for ``summary``.
        reference_levels : dict, optional
            ``{column: level}``. Each gets a row with an open dot at no effect.
        xlabel : str, optional
            What the estimates are.
        name : str, optional
            For the legend.
        ax, curve_kwargs
            As for `plot`.
        """
        table = pd.DataFrame(table)
        display = cls(
            table,
            odds_ratios="odds_ratio" in table,
            labels=labels,
            reference_levels=reference_levels,
            xlabel=xlabel,
            name=name,
        )
        return display.plot(ax, curve_kwargs=curve_kwargs)

    @classmethod
    def from_estimator(
        cls,
        model: Any,
        *,
        terms: Any = None,
        constants: bool = False,
        confidence: float = 0.95,
        odds_ratios: bool = False,
        labels: Mapping[Any, str] | None = None,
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
        labels, name, ax, curve_kwargs
            As for `from_table`.
        """
        table = _table(model, terms, constants, confidence, odds_ratios)
        references = ModelOnData(model).results.design.references
        display = cls(
            table,
            odds_ratios=odds_ratios,
            labels=labels,
            reference_levels={column: level for column, level, is_zero in references if is_zero},
            name=model_name(model) if name is None else name,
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
        labels: Mapping[Any, str] | None = None,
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
        terms, constants, odds_ratios, labels, name, ax, curve_kwargs
            As for `from_estimator`.
        """
        (models,) = cv_parts(cv_results, "estimator")
        folds = pd.concat(_table(model, terms, constants, 0.95, odds_ratios) for model in models)
        name = model_name(models[0]) if name is None else name
        display = cls(folds[["coef", "note"]], odds_ratios=odds_ratios, labels=labels, name=name)
        return display.plot(ax, curve_kwargs=curve_kwargs)

    def plot(self, ax: Any = None, *, name: str | None = None, curve_kwargs: Any = None) -> Self:
        """Draw the estimates.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw; by default in a new figure.
        name : str, optional
            Replaces the stored name.
        curve_kwargs : dict or list of dict, optional
            Properties of the dots, such as ``color``, for all subgroups or for each.
        """
        style, levels = Style(self.labels), self.table.index.names
        name = self.name if name is None else name
        if self.table.empty:
            raise ValueError("The table has no estimates to draw.")
        column = next((name for name in _QUANTITIES if name in self.table), self.table.columns[0])
        n_by = next((n for n, level in enumerate(levels) if level in ("feature", "alternative")), 0)
        parts = subgroups_of(self.table, levels[:n_by])
        rows = [_rows(part.index.droplevel(list(range(n_by))), style) for part in parts.values()]
        check_rows(max(rows, key=len), "Choose some with terms=, or pass part of the table.")
        looks = kwargs_per_curve(curve_kwargs, len(parts))
        references = {
            style.label(heading): style.level(heading, level)
            for heading, level in (self.reference_levels or {}).items()
        }
        ax = new_axes(5.6, 2) if ax is None else ax
        if ax.containers and (ax.get_xscale() == "log") != self.odds_ratios:
            raise ValueError("Odds ratios and coefficients cannot share the same axes.")
        if self.odds_ratios:
            ax.set_xscale("log")
        drawn = [
            draw_dots(ax, own, part, column, joined(name, subgroup), look, references)
            for (subgroup, part), own, look in zip(parts.items(), rows, looks, strict=True)
        ]
        if self.odds_ratios:
            _plain_log_ticks(ax)
        guide(ax, x=int(self.odds_ratios))
        quantity = _QUANTITIES.get("odds_ratio" if self.odds_ratios else column, column)
        ax.set_xlabel(literal(self.xlabel or quantity))
        ax.set_ylabel("Term" if "feature" in levels else "")
        self.errorbar_, self.line_ = one_or_list(drawn), one_or_list([bars[0] for bars in drawn])
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _rows(index: pd.Index, style: Style) -> list[Row]:
    """Name the rows. A level goes under its column, and an effect or a quantile under its term."""
    rows = []
    for key in index:
        feature, *rest = key if isinstance(key, tuple) else (key,)
        named = [style.label(part) for part in rest if part != ""]
        column, level = split_level(str(feature))
        if len(rest) == 2:
            rows.append(Row(style.term((str(feature), rest[0])), named[-1]))
        elif isinstance(key, tuple) and key in style.labels:
            rows.append(Row(style.label(key)))
        elif level is None:
            rows.append(Row(term_name((style.feature(str(feature)), ", ".join(named)))))
        else:
            item = term_name((style.level(column, level), ", ".join(named)))
            rows.append(Row(style.feature(column), item))
    return rows


def _table(
    model: Any, terms: Any, constants: bool, confidence: float, odds_ratios: bool
) -> pd.DataFrame:
    results = ModelOnData(model, caller="CoefficientDisplay").results
    table = results.table(confidence, odds_ratios).rename(columns={"odds_ratio": "coef"})
    in_logs = results.parameters.of_kind(Kind.LOG_SLOPE)
    # A log-normal term's parameter must not pass for a coefficient, or share a row with one.
    suffixes = np.where(in_logs, ", log coefficient", "").tolist()
    names = zip(results.names, suffixes, strict=True)
    table.index = term_index([(feature + suffix, label) for (feature, label), suffix in names])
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


def _plain_log_ticks(ax: Any) -> None:
    """Mark a log axis with plain numbers, which matplotlib crowds over a short range."""
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    spread = max(ax.dataLim.x1, 1) / min(ax.dataLim.minposx, 1)
    subs = (1, 2, 5) if spread < 300 else (1,)
    ax.xaxis.set_major_locator(
        MaxNLocator(6, steps=[1, 2, 5, 10]) if spread < 5 else LogLocator(subs=subs)
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_locator(NullLocator())
