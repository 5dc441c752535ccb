"""What a mixed logit adds to the warnings and the summary."""

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from sklearn_choice._core.parameters import Kind
from sklearn_choice._models.mixed.probabilities import MixedLogit
from sklearn_choice._results.hypotheses import ChiSquaredTest, wald_test_of_terms
from sklearn_choice._results.report import Section, significant
from sklearn_choice._results.results import Results, term_index
from sklearn_choice._typing import FloatArray
from sklearn_choice._words import first_few, term_name
from sklearn_choice.exceptions import OmittedTermWarning

# A spread that moves utility by more than this drowns the logit's own noise.
_LARGEST_SPREAD = 100.0


def population_table(family: MixedLogit, results: Results) -> pd.DataFrame:
    """Describe the distribution of each random coefficient."""
    random, coefficients = family.random, results.coefficients
    spreads = coefficients[len(results.design.terms) :]
    return pd.DataFrame(
        [
            (distribution.name, *distribution.describe(coefficients[term], spread))
            for (term, distribution), spread in zip(random.items(), spreads, strict=False)
        ],
        index=term_index([results.names[term] for term in random]),
        columns=["distribution", "mean", "sd", "median", "share_positive"],
    )


def mixing_sections(family: MixedLogit, results: Results, n_persons: float | None) -> list[Section]:
    """Tabulate the random coefficients and how they were simulated."""
    rows = [
        (term_name(term), distribution, *map(significant, moments), f"{share:.1%}")
        for term, distribution, *moments, share in population_table(family, results).itertuples()
    ]
    header = ("Random coefficient", "Distribution", "Mean", "Std. dev.", "Median", "Above 0")
    simulation = [("Draws (scrambled Sobol)", f"{len(family.draws):,}")]
    if n_persons is not None:
        simulation.append(("Persons", f"{n_persons:,.10g}"))
    return [Section(header, rows, n_labels=2), Section(("Simulation", ""), simulation)]


def spread_tests(results: Results, logit_loss: float) -> list[ChiSquaredTest]:
    """Test against the conditional logit, by the LR test where that is valid."""
    extra = results.estimated & ~results.of_utility
    note = "The test of no spread is conservative, because a spread of 0 lies on the boundary."
    if results.why_no_lr_test is None:
        statistic = 2 * (logit_loss - results.estimate.loss) * results.n_cases
        test = ChiSquaredTest("LR test of no spread", statistic, int(extra.sum()), note)
    else:
        # Without spreads, correlations mean nothing.
        spreads = extra & results.parameters.of_kind(Kind.SPREAD)
        test = wald_test_of_terms("Wald test of no spread", results, spreads, note)
    return [test] if test.df else []


def diagnose_mixing(
    family: MixedLogit, results: Results, logit_params: FloatArray
) -> list[Warning]:
    """Warn of omitted and runaway spreads, and log-normals of the wrong sign."""
    extra = ~results.of_utility
    found: list[Warning] = []
    if (omitted := extra & results.omitted).any():
        found.append(
            OmittedTermWarning(
                f"Omitted and held at 0: {results.parameters.listed(omitted)}. "
                "A random term has no spread to estimate if it does not vary, is collinear, or "
                "predicts choices perfectly."
            )
        )
    if opposed := [
        term_name(results.names[term])
        for term, distribution in family.random.items()
        if distribution.sign * logit_params[term] < 0
    ]:
        found.append(
            UserWarning(
                f"With fixed coefficients, {first_few(opposed)} has the sign that its log-normal "
                "distribution rules out. Use 'negative_lognormal' for a coefficient below 0, such "
                "as a price's, 'lognormal' for one above 0, or 'normal' for both signs."
            )
        )
    sizes = np.abs(results.params) * np.sqrt(results.estimate.information.diagonal())
    if (runaway := extra & (sizes > _LARGEST_SPREAD)).any():
        found.append(
            ConvergenceWarning(
                f"{results.parameters.listed(runaway)} grew until it drowned the logit's own "
                "noise, so the data does not fix the scale of the coefficients, and more "
                "iterations will not help. Make fewer terms random, or set panel= if persons "
                "have several cases."
            )
        )
    elif family.anchor is not None and not results.estimate.converged:
        advice = "In a panel, too few draws can keep the fit from settling: raise n_draws."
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
