"""The cells of a model comparison, on screen and in a paper."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.parameters import Kind
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.indices import TITLES
from sklearn_choice._results.report import Section, Starred, number, p_value, significant
from sklearn_choice._typing import BoolArray, Term
from sklearn_choice._words import term_name

_STARS = (0.05, 0.01, 0.001)
LEGEND = "Standard errors are in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001."

_count, _two_decimals = "{:,.10g}".format, partial(number, decimals=2)
#: The title and the format of each figure of fit.
_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "n_cases": ("Cases", _count),
    "n_terms": ("Estimated terms", _count),
    "log_likelihood": ("Log-likelihood", number),
    "log_likelihood_null": ("Null log-likelihood", number),
    **{name: (title, number) for name, title in TITLES.items()},
    "aic": ("AIC", _two_decimals),
    "bic": ("BIC", _two_decimals),
    "aic_difference": ("AIC difference", _two_decimals),
    "bic_difference": ("BIC difference", _two_decimals),
    "evidence": ("BIC evidence", str),
    "lr_chi2": ("LR test with the previous model", _two_decimals),
    "lr_df": ("Degrees of freedom", partial(number, decimals=0)),
    "lr_p_value": ("p-value", p_value),
}


def comparison_section(
    fits: Mapping[Hashable, ModelOnData],
    terms: list[Term],
    fit: pd.DataFrame,
    figures: list[str] | None = None,
    digits: int | None = None,
) -> Section:
    """Give each model a column: its coefficients, with errors beneath, and then its fit."""
    show = significant if digits is None else partial(number, decimals=digits)
    columns = [_coefficient_cells(model, show) for model in fits.values()]
    # The terms of a binary logit all belong to one alternative, which goes without saying.
    is_one = len({alternative for _, alternative in terms}) == 1
    rows = []
    for term in terms:
        above, below = zip(*(cells.get(term, ("", "")) for cells in columns), strict=True)
        rows += [(term[0] if is_one else term_name(term), *above), ("", *below)]
    return Section(("", *map(str, fits)), rows + _fit_rows(fit, figures), rules=[len(rows)])


def _fit_rows(fit: pd.DataFrame, names: list[str] | None) -> list[tuple[str, ...]]:
    """Give a row to each named column of `fit`; by default to all that say something."""
    if names is None:
        names = [name for name in _FIGURES if len(fit) > 1 or not name.endswith("_difference")]
    if unknown := [name for name in names if name not in _FIGURES]:
        raise ValueError(f"There is no figure {unknown[0]!r}. Choose from {', '.join(_FIGURES)}.")
    sides = np.where(fit["bic_difference"] < 0, ", for", ", against")
    fit = fit.assign(evidence=np.where(fit["evidence"] == "", "", fit["evidence"] + sides))
    rows = [(_FIGURES[name][0], *map(_FIGURES[name][1], fit[name])) for name in names]
    return [row for row in rows if any(row[1:])]


def has_stars(fit: ModelOnData) -> BoolArray:
    """Zero is no hypothesis of interest for a scale or the log of a coefficient."""
    return ~fit.parameters.of_kind(Kind.SCALE, Kind.LOG_SLOPE)


def _coefficient_cells(
    fit: ModelOnData, show: Callable[[float], str]
) -> dict[Term, tuple[Starred, str]]:
    results, starred, cells = fit.results, has_stars(fit), {}
    table = results.table()[["coef", "std_err", "p_value"]].to_numpy()
    for place, (coef, std_err, p) in enumerate(table):
        n_stars = sum(p < cut for cut in _STARS) if starred[place] else 0
        error = results.status[place] or show(std_err)
        cells[fit.term_names[place]] = Starred(show(coef), n_stars), error and f"({error})"
    return cells
