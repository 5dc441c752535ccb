"""The cells of a model comparison, on screen and in a paper."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from sklearn_choice._core.parameters import Kind
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.indices import TITLES
from sklearn_choice._results.report import Section, Starred
from sklearn_choice._results.style import Style
from sklearn_choice._typing import BoolArray, Term

_STARS = (0.05, 0.01, 0.001)
LEGEND = "Standard errors are in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001."

#: The title of each figure of fit, and its usual decimals.
FIGURES = {
    "n_cases": ("Cases", 0),
    "n_terms": ("Estimated terms", 0),
    "log_likelihood": ("Log-likelihood", 4),
    "log_likelihood_null": ("Null log-likelihood", 4),
    **{name: (title, 4) for name, title in TITLES.items()},
    "aic": ("AIC", 2),
    "bic": ("BIC", 2),
    "aic_difference": ("AIC less the first model's", 2),
    "bic_difference": ("BIC less the first model's", 2),
    "evidence": ("BIC evidence", 0),
    "lr_chi2": ("LR chi² with the previous model", 2),
    "lr_df": ("LR degrees of freedom", 0),
    "lr_p_value": ("LR p-value", 4),
}
PAPER_FIGURES = [
    *("n_cases", "n_terms", "log_likelihood", "mcfadden_r2", "adjusted_mcfadden_r2"),
    *("aic", "bic", "lr_chi2", "lr_df", "lr_p_value"),
]


def comparison_section(
    fits: Mapping[Hashable, ModelOnData],
    terms: list[Term],
    fit: pd.DataFrame,
    figures: list[str],
    style: Style,
) -> Section:
    """Give each model a column: its coefficients, with errors beneath, and then its fit."""
    columns = [_coefficient_cells(model, style) for model in fits.values()]
    # The terms of a binary logit all belong to one alternative, which goes without saying.
    is_one = len({label for model in fits.values() for _, label in model.term_names}) == 1
    rows = []
    for term in terms:
        above, below = zip(*(cells.get(term, ("", "")) for cells in columns), strict=True)
        rows += [(style.parts(term)[0] if is_one else style.term(term), *above), ("", *below)]
    fit_rows = [row for name in figures if any((row := _fit_row(fit, name, style))[1:])]
    return Section(("", *map(style.label, fits)), rows + fit_rows, rules=[len(rows)])


def _fit_row(fit: pd.DataFrame, name: str, style: Style) -> tuple[str, ...]:
    if name not in FIGURES:
        raise ValueError(f"There is no figure {name!r}. Choose from {', '.join(FIGURES)}.")
    title, decimals = FIGURES[name]
    if name == "evidence":
        sides = np.where(fit["bic_difference"] < 0, ", for", ", against")
        return title, *np.where(fit[name] == "", "", fit[name] + sides).tolist()
    if name == "lr_p_value":
        return title, *map(style.p_value, fit[name])
    if name == "n_cases":
        return title, *map("{:,.10g}".format, fit[name])
    cells = [style.figure(value, decimals) for value in fit[name]]
    return (title, "", *cells[1:]) if name.endswith("_difference") else (title, *cells)


def has_stars(fit: ModelOnData) -> BoolArray:
    """Zero is no hypothesis of interest for a scale or the log of a coefficient."""
    return ~fit.parameters.of_kind(Kind.SCALE, Kind.LOG_SLOPE)


def _coefficient_cells(fit: ModelOnData, style: Style) -> dict[Term, tuple[Starred, str]]:
    results, starred, cells = fit.results, has_stars(fit), {}
    table = results.table()[["coef", "std_err", "p_value"]].to_numpy()
    for place, (coef, std_err, p) in enumerate(table):
        n_stars = sum(p < cut for cut in _STARS) if starred[place] else 0
        error = results.status[place] or style.estimate(std_err)
        cells[fit.term_names[place]] = (
            Starred(style.estimate(coef), n_stars),
            error and f"({error})",
        )
    return cells
