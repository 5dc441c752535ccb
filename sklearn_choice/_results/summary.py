"""The summary of a fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sklearn_choice._core.parameters import Kind
from sklearn_choice._data.blanks import notes_on_columns
from sklearn_choice._results.hypotheses import (
    ChiSquaredTest,
    lr_test_of_slopes,
    wald_test_of_slopes,
)
from sklearn_choice._results.indices import (
    INDICES,
    TITLES,
    fit_index,
    information_criteria,
)
from sklearn_choice._results.report import Report, Section, number
from sklearn_choice._results.results import Results
from sklearn_choice._results.style import Style
from sklearn_choice._words import counted, term_name


def summarise(
    title: str, results: Results, confidence: float, odds_ratios: bool, style: Style
) -> Report:
    """Lay out the sample, the coefficients, the tests and the fit indices."""
    family = results.family
    tests = [*_slope_tests(results), *family.tests(results)]
    sections = [
        _sample(results, style),
        *(
            [_coefficients(results, confidence, odds_ratios, style)]
            if family.has_coefficients
            else []
        ),
        *(_styled(section, results, style) for section in family.sections(results)),
        tests_section([_labelled(test, results, style) for test in tests], style),
        *([_fit(results, style)] if results.is_fit else []),
    ]
    notes = [
        *results.warnings,
        *family.notes(results),
        *_notes(results, style),
        *(test.note for test in tests if test.note),
    ]
    if odds_ratios and not results.is_log_odds.all():
        kept = results.parameters.listed(~results.is_log_odds, style.term)
        notes.append(f"These have no odds ratio, and are shown as they are: {kept}.")
    return Report(title, sections, notes)


def null_name(*, constants: bool, offset: bool) -> str:
    """Name a null model."""
    return ("constants only" if constants else "equal shares") + (", with offset" if offset else "")


def null_name_of(results: Results) -> str:
    """Name the null model of a fit."""
    has_offset = results.design.spec.offset is not None
    return null_name(constants=results.null_has_constants, offset=has_offset)


def tests_section(tests: Sequence[ChiSquaredTest], style: Style) -> Section:
    """Tabulate the tests of one fit, which are all chi-squared or all F."""
    rows, df_denominator = [], next((test.df_denominator for test in tests), None)
    for test in tests:
        statistic = test.statistic / test.df if df_denominator else test.statistic
        df = f"{test.df}, {df_denominator}" if df_denominator else str(test.df)
        shown = style.figure(statistic, 2) or "undefined"
        rows.append((test.name, shown, df, style.p_value(test.p_value)))
    return Section(("Test", "F" if df_denominator else "chi²", "df", "p"), rows)


def no_slopes_row(results: Results, null: float, style: Style) -> list[tuple[str, str]]:
    """Show the null of the LR test, where that is not the `null` of the indices."""
    own = results.log_likelihood_no_slopes
    if results.why_no_lr_test or np.isnan(own) or np.isclose(own, null, rtol=1e-9):
        return []
    name = null_name(
        constants=results.design.terms.n_constants > 0,
        offset=results.design.spec.offset is not None,
    )
    if (
        results.parameters.is_constrained & (results.parameters.is_fixed | ~results.is_slope)
    ).any():
        name = "no free slopes"
    return [(f"Null of the LR test ({name})", style.figure(own))]


def _sample(results: Results, style: Style) -> Section:
    counts, terms, uncertainty = results.counts, results.design.terms, results.uncertainty
    sizes = dict.fromkeys([counts.smallest_set, counts.largest_set])
    rows = [
        ("Cases", f"{results.n_cases:,.10g}"),
        ("Alternatives per case", " to ".join(map(str, sizes))),
    ]
    if terms.n_constants or terms.per_case:
        rows.append(("Base alternative", style.label(terms.base)))
    if counts.weighted:
        rows.append(("Weights", results.design.spec.weight_type))
    errors = {
        "hessian": "Hessian",
        "robust": "robust",
        "given": "as given",
        "cluster": f"clustered ({counted(uncertainty.n_clusters or 0, 'cluster')})",
    }
    rows.append(
        ("Standard errors", "none" if uncertainty.covariance is None else errors[uncertainty.kind])
    )
    state = "converged" if results.estimate.converged else "not converged"
    if results.is_fit:
        rows.append(("Iterations", f"{results.estimate.n_iter} ({state})"))
    return Section(("Sample", ""), rows)


def _coefficients(results: Results, confidence: float, odds_ratios: bool, style: Style) -> Section:
    names = list(map(style.parts, results.names))
    n_labels = 2 if any(alternative for _, alternative in names) else 1
    table, rows = results.table(confidence, odds_ratios).to_numpy(), []
    for name, (coef, std_err, z, p, *ends), status in zip(
        names, table, results.status, strict=True
    ):
        error = f"({status})" if status else style.estimate(std_err)
        figures = style.estimate(coef), error, number(z, 2), style.p_value(p)
        rows.append((*name[:n_labels], *figures, *map(style.estimate, ends)))
    header = (
        *("Feature", "Alternative")[:n_labels],
        *("Odds ratio" if odds_ratios else "Coef.", "Std. err."),
        *("t" if results.uncertainty.df else "z", "p"),
        *(f"{100 * confidence:g}% {end}" for end in ("lower", "upper")),
    )
    return Section(header, rows, n_labels)


def _styled(section: Section, results: Results, style: Style) -> Section:
    """Label the terms in a family's own table, and format its floats as estimates."""
    names = {term_name(term): style.term(term) for term in results.design.terms.names}
    rows = [
        [style.estimate(c) if isinstance(c, float) else names.get(str(c), c) for c in row]
        for row in section.rows
    ]
    return replace(section, rows=rows)


def _labelled(test: ChiSquaredTest, results: Results, style: Style) -> ChiSquaredTest:
    """Label the scale that a test sets to 1."""
    name = test.name
    for place in np.flatnonzero(results.parameters.of_kind(Kind.SCALE)):
        term = results.names[place]
        name = name.replace(f"of {term_name(term)} = 1", f"of {style.term(term)} = 1")
    return replace(test, name=name)


def _slope_tests(results: Results) -> list[ChiSquaredTest]:
    tests = []
    if results.uncertainty.covariance is not None:
        tests.append(wald_test_of_slopes(results))
    if results.why_no_lr_test is None:
        tests.append(lr_test_of_slopes(results))
    return [test for test in tests if test.df]


def _fit(results: Results, style: Style) -> Section:
    rows = [
        ("Log-likelihood", style.figure(results.log_likelihood)),
        (
            f"Null log-likelihood ({null_name_of(results)})",
            style.figure(results.log_likelihood_null),
        ),
    ]
    rows += no_slopes_row(results, results.log_likelihood_null, style)
    if results.log_likelihood_null < 0:
        # The adjusted index counts the coefficients.
        names = [name for name in INDICES if results.family.has_coefficients or "adj" not in name]
        rows += [(TITLES[name], style.figure(fit_index(name, results.gain))) for name in names]
    if not results.penalised:
        aic, bic = information_criteria(results.log_likelihood, results.n_params, results.n_cases)
        rows += [("AIC", style.figure(aic, 2)), ("BIC", style.figure(bic, 2))]
    return Section(("Fit", ""), rows)


def _notes(results: Results, style: Style) -> list[str]:
    counts = results.counts
    notes = [
        f"Dropped {counted(count, unit)} with {reason}."
        for (unit, reason), count in counts.dropped.items()
    ]
    if counts.n_single:
        lacking = "outcome" if results.design.spec.several_chosen else "alternative"
        notes.append(f"Set aside {counted(counts.n_single, 'case')} with only one {lacking}.")
    references = [
        style.feature(f"{column}={level}") + ("" if is_zero else " (minus the sum of the others)")
        for column, level, is_zero in results.design.references
    ]
    if references:
        notes.append(f"Reference levels: {', '.join(references)}.")
    notes += [*notes_on_columns(results.design.layout), *_constraint_notes(results, style)]
    if results.uncertainty.covariance is None:
        notes.append(
            f"There are no standard errors or tests, because {results.uncertainty.reason}."
        )
    elif results.why_no_lr_test is not None:
        notes.append(
            f"The model {results.why_no_lr_test}, so the Wald test stands in for the LR test."
        )
    return notes


def _constraint_notes(results: Results, style: Style) -> list[str]:
    table = results.parameters
    notes = [
        f"Tied, so that they share one coefficient: {table.listed(table.tie == first, style.term)}."
        for first in np.unique(table.tie[table.is_tied])
    ]
    if (bounded := results.on_bound & table.penalty.on_bound(results.params)).any():
        notes.append(
            f"At a bound: {table.listed(bounded, style.term)}. Such a term gets no standard error, "
            "and the other terms' errors take it as fixed."
        )
    return notes
