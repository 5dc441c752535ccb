"""What a mixed logit adds to the warnings and the summary."""

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from sklearn_choice._core.parameters import Kind
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._results.hypotheses import ChiSquaredTest, wald_test_of_terms
from sklearn_choice._results.report import Section
from sklearn_choice._results.results import Results, term_index
from sklearn_choice._typing import FloatArray
from sklearn_choice._words import first_few, term_name
from sklearn_choice.exceptions import OmittedTermWarning


def population_table(mixing: Mixing, results: Results) -> pd.DataFrame:
    """Describe the distribution of each random coefficient."""
    random, coefficients = mixing.random, results.coefficients
    return pd.DataFrame(
        [
            (distribution.name, *distribution.describe(coefficients[term], spread))
            for (term, distribution), spread in zip(
                random.items(), mixing.spreads(coefficients), strict=True
            )
        ],
        index=term_index([results.names[term] for term in random]),
        columns=["distribution", "mean", "sd", "median", "share_positive"],
    )


def population_section(mixing: Mixing, results: Results) -> Section:
    rows = [
        (term_name(term), distribution, *moments, f"{share:.1%}")
        for term, distribution, *moments, share in population_table(mixing, results).itertuples()
    ]
    header = ("Random coefficient", "Distribution", "Mean", "Std. dev.", "Median", "Above 0")
    return Section(header, rows, n_labels=2)


def simulation_section(n_draws: int, error: float | None, n_persons: float | None) -> Section:
    rows = [("Draws per person", f"{n_draws:,}")]
    if error is not None:
        rows.append(("Error of the log-likelihood", f"{error:.2f}"))
    if n_persons is not None:
        rows.append(("Persons", f"{n_persons:,.10g}"))
    return Section(("Simulation", ""), rows)


def spread_tests(results: Results, logit_loss: float) -> list[ChiSquaredTest]:
    """Test against the conditional logit, by the LR test where that is valid."""
    table = results.parameters
    is_spread = table.of_kind(Kind.SPREAD)
    extra = results.estimated & (is_spread | table.of_kind(Kind.CORRELATION))
    # The logit is no special case if a spread cannot be 0, or if it ignored a constraint.
    apart = is_spread & ((table.fixed > 0) | (table.lower > 0))
    apart |= table.of_kind(Kind.LOG_SLOPE) & table.is_constrained & ~table.is_fixed
    note = "The test of no spread is conservative, because a spread of 0 lies on the boundary."
    if results.why_no_lr_test is None and not apart.any():
        statistic = 2 * (logit_loss - results.estimate.loss) * results.n_cases
        test = ChiSquaredTest("LR test of no spread", statistic, int(extra.sum()), note)
    else:
        # Without spreads, correlations mean nothing.
        spreads = extra & is_spread & (results.status == "")
        test = wald_test_of_terms("Wald test of no spread", results, spreads, note)
    return [test] if test.df else []


def diagnose_mixing(
    mixing: Mixing, results: Results, logit_params: FloatArray, runs_away: bool
) -> list[Warning]:
    """Warn of omitted and runaway spreads, and log-normals of the wrong sign."""
    extra = results.parameters.of_kind(Kind.SPREAD, Kind.CORRELATION)
    found: list[Warning] = []
    if (omitted := extra & results.omitted).any():
        found.append(
            OmittedTermWarning(
                f"Omitted and held at 0: {results.parameters.listed(omitted)}. "
                "A random term has no spread to estimate if it does not vary, is collinear, or "
                "predicts choices perfectly."
            )
        )
    if mixing.price is not None and logit_params[mixing.price] < 0:
        found.append(
            UserWarning(
                "The scale is negative: in this model a higher price makes an alternative more "
                "likely, so the terms are no sums that people would pay. Check wtp_price=, and "
                "look for an omitted quality that rises with the price."
            )
        )
    elif opposed := [
        term_name(results.names[term])
        for term, distribution in mixing.random.items()
        if distribution.sign * logit_params[term] < 0
    ]:
        found.append(
            UserWarning(
                f"With fixed coefficients, {first_few(opposed)} has the sign that its log-normal "
                "distribution rules out. Use 'negative_lognormal' for a coefficient below 0, such "
                "as a price's, 'lognormal' for one above 0, or 'normal' for both signs."
            )
        )
    if runs_away:
        spreads = results.parameters.of_kind(Kind.SPREAD) & results.estimated
        found.append(
            ConvergenceWarning(
                f"{results.parameters.listed(spreads)} grew until it drowned the logit's own "
                "noise: larger coefficients fit as well, so only their ratios have estimates. The "
                "terms that could grow get no standard error; the predictions hold. Make fewer "
                "terms random, or set panel= if persons have several cases."
            )
        )
    elif mixing.random and not results.estimate.converged:
        advice = "Too few draws can keep the fit from settling: raise n_draws."
        found.append(ConvergenceWarning(advice))
    return found


def correlation_notes(results: Results) -> list[str]:
    """Flag correlations that ended at their bound, where the delta method gives an error of 0."""
    perfect = results.on_bound & results.parameters.of_kind(Kind.CORRELATION)
    if not perfect.any():
        return []
    return [
        f"At the bound of -1 or 1: {results.parameters.listed(perfect)}. Such a correlation gets "
        "no standard error. The data supports fewer random dimensions; "
        "make fewer terms random, or set correlated=False."
    ]
