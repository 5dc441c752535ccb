"""The cells of a model comparison, on screen and in a paper."""

import re
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.indices import TITLES
from sklearn_choice._results.report import Section, number, significant
from sklearn_choice._typing import Term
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
}


def coefficient_section(
    terms: list[Term], fits: Mapping[Hashable, ModelOnData], digits: int | None = None
) -> Section:
    """Give each term a row of coefficients with their stars, and one of errors."""
    show = significant if digits is None else partial(number, decimals=digits)
    columns = [_coefficient_cells(fit, show) for fit in fits.values()]
    rows = []
    for term in terms:
        above, below = zip(*(cells.get(term, ("", "")) for cells in columns), strict=True)
        rows += [(term[0], str(term[1]), *above), ("", "", *below)]
    return Section(("Feature", "Alternative", *map(str, fits)), rows, n_labels=2)


def fit_section(fit: pd.DataFrame, names: list[str] | None = None) -> Section:
    """Give a row to each named column of `fit`; by default to all that say something."""
    if names is None:
        names = [name for name in _FIGURES if len(fit) > 1 or not name.endswith("_difference")]
    if unknown := [name for name in names if name not in _FIGURES]:
        raise ValueError(f"There is no figure {unknown[0]!r}. Choose from {', '.join(_FIGURES)}.")
    sides = np.where(fit["bic_difference"] < 0, ", for", ", against")
    fit = fit.assign(evidence=np.where(fit["evidence"] == "", "", fit["evidence"] + sides))
    rows = [[_FIGURES[name][0], *map(_FIGURES[name][1], fit[name])] for name in names]
    return Section(("Fit", *map(str, fit.index)), [row for row in rows if any(row[1:])])


def joined(coefficients: Section, fit: Section) -> Section:
    """Set both in one narrow table, so that each model has one column."""
    # The terms of a binary logit all belong to one alternative, which goes without saying.
    is_one = len({alternative for feature, alternative, *_ in coefficients.rows if feature}) == 1
    rows = [
        (feature if is_one else term_name((feature, alternative)), *cells)
        for feature, alternative, *cells in coefficients.rows
    ]
    # Leave out the indices' second names, as in "Maddala (Cox-Snell)".
    rows += [(re.sub(r" \(.*\)", "", title), *cells) for title, *cells in fit.rows]
    return Section(("", *fit.header[1:]), rows)


def for_a_paper(latex: str, *, n_coefficient_rows: int, longtable: bool) -> str:
    """Rule off the first table's coefficients, and let stars stick out so that digits line up."""
    head, body = latex.split("\\midrule\n", 1)
    head = re.sub(r"(?<=\{tabular\}\{l)r+", lambda spec: r"r@{\hspace{1.6em}}" * len(spec[0]), head)
    *coefficients, rest = body.split("\n", n_coefficient_rows)
    rows = [re.sub(r"((?:\{\*\})+)(?= &| \\\\$)", r"\\rlap{$^{\1}$}", row) for row in coefficients]
    if rows and not rest.startswith(r"\bottomrule"):
        rows.append(r"\midrule")
    if longtable:
        head = head.replace(r"\noindent \begin{tabular}", r"\begin{longtable}")
        rows, rest = [r"\endhead", *rows], rest.replace(r"\end{tabular}", r"\end{longtable}", 1)
    return "\n".join([head + r"\midrule", *rows, rest])


def has_stars(fit: ModelOnData, place: int) -> bool:
    """Zero is no hypothesis of interest for a nest's scale or the log of a coefficient."""
    is_scale = place >= len(fit.results.design.terms) and fit.term_names[place][0] == "lambda"
    return not (is_scale or place in fit.results.log_terms)


def _coefficient_cells(
    fit: ModelOnData, show: Callable[[float], str]
) -> dict[Term, tuple[str, str]]:
    results, cells = fit.results, {}
    table = results.table()[["coef", "std_err", "p_value"]].to_numpy()
    for place, (coef, std_err, p) in enumerate(table):
        n_stars = sum(p < cut for cut in _STARS) if has_stars(fit, place) else 0
        error = "separated" if results.separated[place] else show(std_err)
        error = "omitted" if results.omitted[place] else error
        cells[fit.term_names[place]] = show(coef) + "*" * n_stars, error and f"({error})"
    return cells
