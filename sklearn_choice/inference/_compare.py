"""Several models side by side."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.parameters import Kind
from sklearn_choice._data.spec import as_list
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.indices import (
    INDICES,
    fit_index,
    information_criteria,
)
from sklearn_choice._results.report import Report
from sklearn_choice._results.results import Results, term_index
from sklearn_choice._results.style import Style
from sklearn_choice._results.summary import null_name_of
from sklearn_choice._typing import Term
from sklearn_choice._words import terms_named
from sklearn_choice.inference._comparable import require_comparable
from sklearn_choice.inference._compare_tables import (
    FIGURES,
    LEGEND,
    PAPER_FIGURES,
    comparison_section,
    has_stars,
)
from sklearn_choice.inference._likelihood_ratio import ratio_test, why_no_test

#: Raftery's grades, each with the largest BIC difference that gets it.
_GRADES = {"weak": 2, "positive": 6, "strong": 10, "very strong": np.inf}


class ModelComparison(Report):
    """The result of `compare_models`: a printable report that also holds its numbers.

    Attributes
    ----------
    coefficients, std_errors, p_values : DataFrame
        A row per term and a column per model; NaN where a model lacks the term.
    fit : DataFrame
        A row per model: ``n_cases``, ``n_terms``, ``log_likelihood``, ``log_likelihood_null``,
        the pseudo-R² indices, ``aic``, ``bic``, ``aic_difference`` and ``bic_difference``
        (less the first model's, so negative is better), Raftery's ``evidence`` grade, and
        ``lr_chi2``, ``lr_df`` and ``lr_p_value`` of the test with the previous model.
    tests : list of ChiSquaredTest
        The LR test of each pair of neighbouring models for which it is valid.
    null : str
        The name of the null model that all indices share.
    """

    def __init__(self, fits: Mapping[Hashable, ModelOnData], style: Style) -> None:
        shared, self.null = _shared_null(list(fits.values()))
        names = pd.Index(list(fits), name="model", tupleize_cols=False)
        terms = _all_terms(list(fits.values()))
        self.coefficients, self.std_errors, self.p_values = (
            pd.DataFrame(table, term_index(terms), names) for table in _by_term(fits, terms)
        )
        tests, untested = _neighbour_tests(fits)
        self.tests = [test for test in tests if test is not None]
        self.fit = _fit_table([fit.results for fit in fits.values()], shared).set_axis(names)
        self.fit[["lr_chi2", "lr_df", "lr_p_value"]] = [
            (np.nan,) * 3 if test is None else (test.statistic, test.df, test.p_value)
            for test in (None, *tests)
        ]
        notes = [*_notes(self, list(fits.values()), style), *untested]
        table = comparison_section(fits, terms, self.fit, list(FIGURES), style)
        super().__init__("Model comparison", [table], notes)
        self._fits, self._terms, self._style = fits, terms, style

    def to_latex(
        self,
        *,
        digits: int | None = None,
        terms: Any = None,
        figures: Any = None,
        longtable: bool = False,
        title: bool = True,
        notes: bool = True,
    ) -> str:
        """Render as one LaTeX table with a column per model; it needs ``booktabs``.

        Parameters
        ----------
        digits : int, optional
            Replaces that of `compare_models`.
        terms : list, optional
            The terms to show, in order; a column's name stands for all its terms.
        figures : list of str, optional
            The columns of `fit` to show. By default the counts, the log-likelihood,
            McFadden's indices, AIC, BIC and the LR tests.
        longtable : bool, default=False
            Let the table run over pages, with the ``longtable`` package.
        title, notes : bool, default=True
            Turn these off for a bare table, to put in a float with your own caption.
        """
        shown = self._terms if terms is None else terms_named(self._terms, as_list(terms))
        figures = PAPER_FIGURES if figures is None else as_list(figures)
        style = self._style if digits is None else Style(self._style.labels, digits)
        table = comparison_section(self._fits, shown, self.fit, figures, style)
        report = Report(self.title, [table], self.notes)
        return report.to_latex(title=title, notes=notes, longtable=longtable)


def compare_models(
    models: Mapping[Hashable, Any],
    *,
    labels: Mapping[Any, str] | None = None,
    digits: int | None = None,
) -> ModelComparison:
    """Set the coefficients and the fit of several models side by side.

    The models must be unpenalised fits to the same cases, and may differ in layout, base and
    family. All indices use one null model. Models that are not nested get no LR test, which
    the notes say; AIC and BIC still compare them.

    Parameters
    ----------
    models : dict
        Fitted models, pipelines, searches or frozen estimators, by name. AIC and BIC
        differences are taken from the first.
    labels, digits : optional
        The names and the decimals to print, as for a model's ``summary``.

    Returns
    -------
    ModelComparison
        Print it, call its ``to_html``, ``to_markdown`` or ``to_latex``, or read its
        ``coefficients``, ``std_errors``, ``p_values`` and ``fit`` tables.

    Examples
    --------
    >>> from sklearn_choice import LogitClassifier
    >>> from sklearn_choice.datasets import load_election
    >>> from sklearn_choice.inference import compare_models
    >>> X, y = load_election(return_X_y=True)
    >>> age = LogitClassifier(features=["age"]).fit(X, y)
    >>> both = LogitClassifier(features=["age", "income"]).fit(X, y)
    >>> compare_models({"age": age, "both": both}).fit.loc["both", "evidence"]
    'very strong'
    """
    if not isinstance(models, Mapping):
        raise TypeError("compare_models takes a dict of names and models: {'small': model, ...}.")
    if not models:
        raise ValueError("compare_models needs at least one model.")
    fits = {
        name: ModelOnData(model, caller="compare_models", name=repr(name))
        for name, model in models.items()
    }
    require_comparable(list(fits.values()), "compare_models")
    return ModelComparison(fits, Style(labels, digits))


def _shared_null(fits: list[ModelOnData]) -> tuple[float, str]:
    """Choose among the models' nulls: with constants and without an offset, if one is."""
    ranks = [
        (not fit.results.null_has_constants, fit.results.design.spec.offset is not None)
        for fit in fits
    ]
    source = fits[ranks.index(min(ranks))]
    null, name = source.results.log_likelihood_null, null_name_of(source.results)
    alike = np.allclose([fit.results.log_likelihood_null for fit in fits], null, rtol=1e-8)
    return null, name if alike else f"{name}, as for {source.name}"


def _all_terms(fits: list[ModelOnData]) -> list[Term]:
    """List constants, slopes and then each family's own terms, keeping features together."""
    stage: dict[Term, int] = {}
    for fit in fits:
        stages = fit.results.is_slope.astype(int) + ~fit.results.of_utility
        stage.update(zip(fit.term_names, stages, strict=True))
    features = {feature: place for place, feature in enumerate(dict.fromkeys(f for f, _ in stage))}
    return sorted(stage, key=lambda name: (stage[name], features[name[0]]))


def _by_term(fits: Mapping[Hashable, ModelOnData], terms: list[Term]) -> Any:
    """Return coefficients, errors and p-values as ``(3, n_terms, n_models)``."""
    tables, row = np.full((3, len(terms), len(fits)), np.nan), {t: n for n, t in enumerate(terms)}
    for column, fit in enumerate(fits.values()):
        values = fit.results.table()[["coef", "std_err", "p_value"]].to_numpy().T
        tables[:, [row[name] for name in fit.term_names], column] = values
    return tables


def _fit_table(fits: list[Results], null: float) -> pd.DataFrame:
    def row(results: Results) -> dict[str, float]:
        gain = replace(results.gain, null=null / results.n_cases)
        aic, bic = information_criteria(results.log_likelihood, results.n_params, results.n_cases)
        return {
            "n_cases": results.n_cases,
            "n_terms": results.n_params,
            "log_likelihood": results.log_likelihood,
            "log_likelihood_null": null,
            **{name: fit_index(name, gain) for name in INDICES},
            "aic": aic,
            "bic": bic,
        }

    table = pd.DataFrame(map(row, fits))
    for criterion in ("aic", "bic"):
        table[f"{criterion}_difference"] = table[criterion] - table[criterion].iloc[0]
    grades = np.searchsorted(list(_GRADES.values()), table["bic_difference"].abs())
    graded = (table.index > 0) & all(results.why_no_lr_test is None for results in fits)
    return table.assign(evidence=np.where(graded, np.array(list(_GRADES))[grades], ""))


def _neighbour_tests(
    fits: Mapping[Hashable, ModelOnData],
) -> tuple[list[ChiSquaredTest | None], list[str]]:
    """Test the neighbours whose columns' names show them nested, and name the other pairs."""
    tests: list[ChiSquaredTest | None] = [None] * (len(fits) - 1)
    notes = []
    for place, pair in enumerate(pairwise(fits)):
        small, large = sorted(pair, key=lambda name: fits[name].results.n_params)
        restricted, full = fits[small], fits[large]
        if restricted.results.why_no_lr_test or full.results.why_no_lr_test:
            continue
        if not (restricted.has_names and full.has_names):
            reason = "without column names nothing shows that they are nested"
        elif why_no_test(restricted, full):
            reason = "they are not nested, as far as their terms and fits show"
        else:
            tests[place] = ratio_test(f"LR test, {large} against {small}", restricted, full)
            continue
        notes.append(
            f"There is no LR test of {full.name} against {restricted.name}, because {reason}. "
            "AIC and BIC still compare them."
        )
    return tests, notes


def _notes(comparison: ModelComparison, fits: list[ModelOnData], style: Style) -> list[str]:
    notes = [LEGEND, f"The null model is {comparison.null}."]
    if invalid := next((fit for fit in fits if fit.results.why_no_lr_test), None):
        notes.append(
            f"The model {invalid.name} {invalid.results.why_no_lr_test}, so there are no LR tests "
            "or grades, and AIC and BIC are only a rough guide. Test terms with wald_test."
        )
    notes += _term_notes(fits, style)
    return [*notes, *dict.fromkeys(test.note for test in comparison.tests if test.note)]


def _term_notes(fits: list[ModelOnData], style: Style) -> list[str]:
    """Say where one row holds figures that mean different things."""
    notes = [
        f"For {style.term(fit.term_names[place])}, {fit.name} shows the mean of "
        "log(abs(coefficient))."
        for fit in fits
        for place in np.flatnonzero(fit.parameters.of_kind(Kind.LOG_SLOPE))
    ]
    if not all(has_stars(fit).all() for fit in fits):
        notes.append(
            "A scale (lambda) and a logarithm get no stars: for them 0 is not 'no effect'."
        )
    bases = {fit.name: fit.results.design.terms.base for fit in fits}
    bases = {name: style.label(base) for name, base in bases.items() if base is not None}
    if len(set(bases.values())) > 1:
        listed = ", ".join(f"{base} in {name}" for name, base in bases.items())
        return [*notes, f"The base alternatives differ: {listed}."]
    return [*notes, *(f"The base alternative is {base}." for base in set(bases.values()))]
