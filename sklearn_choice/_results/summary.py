"""The summary of a fit."""

from collections.abc import Sequence

import numpy as np

from sklearn_choice._results.hypotheses import (
    ChiSquaredTest,
    lr_test_of_slopes,
    wald_test_of_slopes,
)
from sklearn_choice._results.indices import (
    INDICES,
    MCFADDEN_READING,
    TITLES,
    fit_index,
    information_criteria,
)
from sklearn_choice._results.report import Report, Section, number, p_value, significant
from sklearn_choice._results.results import Results
from sklearn_choice._words import counted


def summarise(title: str, results: Results, confidence: float) -> Report:
    """Lay out the sample, the coefficients, the tests and the fit indices."""
    family = results.family
    tests = [*_slope_tests(results), *family.tests(results)]
    sections = [
        _sample(results),
        _coefficients(results, confidence),
        *family.sections(results),
        tests_section(tests),
        _fit(results),
    ]
    notes = [
        *results.warnings,
        *family.notes(results),
        *_notes(results),
        *(test.note for test in tests if test.note),
        MCFADDEN_READING,
    ]
    return Report(title, sections, notes)


def null_name(*, constants: bool, offset: bool) -> str:
    """Name a null model."""
    return ("constants only" if constants else "equal shares") + (", with offset" if offset else "")


def null_name_of(results: Results) -> str:
    """Name the null model of a fit."""
    design = results.design
    return null_name(
        constants=design.terms.alternatives is not None, offset=design.spec.offset is not None
    )


def tests_section(tests: Sequence[ChiSquaredTest]) -> Section:
    """Tabulate the tests of one fit, which are all chi-squared or all F."""
    rows, df_denominator = [], next((test.df_denominator for test in tests), None)
    for test in tests:
        statistic = test.statistic / test.df if df_denominator else test.statistic
        df = f"{test.df}, {df_denominator}" if df_denominator else str(test.df)
        rows.append((test.name, number(statistic, 2) or "undefined", df, p_value(test.p_value)))
    return Section(("Test", "F" if df_denominator else "chi²", "df", "p"), rows)


def no_slopes_row(results: Results, null: float) -> list[tuple[str, str]]:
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
    return [(f"Null of the LR test ({name})", number(own))]


def _sample(results: Results) -> Section:
    counts, terms, uncertainty = results.counts, results.design.terms, results.uncertainty
    sizes = dict.fromkeys([counts.smallest_set, counts.largest_set])
    rows = [
        ("Cases", f"{results.n_cases:,.10g}"),
        ("Alternatives per case", " to ".join(map(str, sizes))),
    ]
    if terms.n_constants or terms.per_case:
        rows.append(("Base alternative", str(terms.base)))
    if counts.weighted:
        rows.append(("Weights", results.design.spec.weight_type))
    errors = {
        "hessian": "Hessian",
        "robust": "robust",
        "cluster": f"clustered ({counted(uncertainty.n_clusters or 0, 'cluster')})",
    }
    rows.append(
        ("Standard errors", "none" if uncertainty.covariance is None else errors[uncertainty.kind])
    )
    state = "converged" if results.estimate.converged else "not converged"
    rows.append(("Iterations", f"{results.estimate.n_iter} ({state})"))
    return Section(("Sample", ""), rows)


def _coefficients(results: Results, confidence: float) -> Section:
    rows = []
    table = results.table(confidence).to_numpy()
    for (feature, alternative), values, status in zip(
        results.names, table, results.status, strict=True
    ):
        coef, std_err, z, p, lower, upper = values
        error = f"({status})" if status else significant(std_err)
        bounds = significant(lower), significant(upper)
        rows.append(
            (feature, str(alternative), significant(coef), error, number(z, 2), p_value(p), *bounds)
        )
    level = f"{100 * confidence:g}%"
    header = (
        "Feature",
        "Alternative",
        "Coef.",
        "Std. err.",
        "t" if results.uncertainty.df else "z",
        "p",
        f"{level} lower",
        f"{level} upper",
    )
    return Section(header, rows, n_labels=2)


def _slope_tests(results: Results) -> list[ChiSquaredTest]:
    tests = []
    if results.uncertainty.covariance is not None:
        tests.append(wald_test_of_slopes(results))
    if results.why_no_lr_test is None:
        tests.append(lr_test_of_slopes(results))
    return [test for test in tests if test.df]


def _fit(results: Results) -> Section:
    rows = [
        ("Log-likelihood", number(results.log_likelihood)),
        (f"Null log-likelihood ({null_name_of(results)})", number(results.log_likelihood_null)),
    ]
    rows += no_slopes_row(results, results.log_likelihood_null)
    if results.log_likelihood_null < 0:
        rows += [(TITLES[name], number(fit_index(name, results.gain))) for name in INDICES]
    if not results.penalised:
        aic, bic = information_criteria(results.log_likelihood, results.n_params, results.n_cases)
        rows += [("AIC", number(aic, 2)), ("BIC", number(bic, 2))]
    return Section(("Fit", ""), rows)


def _notes(results: Results) -> list[str]:
    counts = results.counts
    notes = [
        f"Dropped {counted(count, unit)} with {reason}."
        for (unit, reason), count in counts.dropped.items()
    ]
    if counts.n_single:
        lacking = "outcome" if results.design.spec.several_chosen else "alternative"
        notes.append(f"Set aside {counted(counts.n_single, 'case')} with only one {lacking}.")
    notes += [*results.design.notes(), *_constraint_notes(results)]
    if results.uncertainty.covariance is None:
        notes.append(
            f"There are no standard errors or tests, because {results.uncertainty.reason}."
        )
    elif results.why_no_lr_test is not None:
        notes.append(
            f"The model {results.why_no_lr_test}, so the Wald test stands in for the LR test."
        )
    return notes


def _constraint_notes(results: Results) -> list[str]:
    table = results.parameters
    notes = [
        f"Tied, so that they share one coefficient: {table.listed(table.tie == first)}."
        for first in np.unique(table.tie[table.is_tied])
    ]
    if (bounded := results.on_bound & table.penalty.on_bound(results.params)).any():
        notes.append(
            f"At a bound: {table.listed(bounded)}. Such a term gets no standard error, and the "
            "other terms' errors take it as fixed."
        )
    return notes
