"""What a mixed logit adds to the warnings and the summary."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.covariance import wald_statistic
from sklearn_choice._core.estimation import Estimate
from sklearn_choice._data.spec import Spec, as_list
from sklearn_choice._models.mixed.family import MixedLogit
from sklearn_choice._models.mixed.panels import Persons
from sklearn_choice._results.diagnosis import listed_terms
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice._results.report import Section, significant
from sklearn_choice._results.results import Results, term_index
from sklearn_choice._typing import BoolArray, FloatArray
from sklearn_choice._words import first_few, term_name
from sklearn_choice.exceptions import OmittedTermWarning

# A spread that moves utility by more than this drowns the logit's own noise.
_LARGEST_SPREAD = 100.0


@dataclass(frozen=True)
class FittedMixedLogit(MixedLogit):
    """The family, with what its summary needs to know of the fit."""

    #: None outside a panel; with frequency weights, the persons' total weight.
    n_persons: float | None
    #: The conditional logit's parameters and mean loss.
    logit_params: FloatArray
    logit_loss: float

    @classmethod
    def of(
        cls,
        family: MixedLogit,
        persons: Batches[Persons],
        logit: Estimate,
        spec: Spec,
    ) -> "FittedMixedLogit":
        frequency = spec.weight_type == "frequency"
        n_persons = sum(p.sets.total_weight if frequency else p.sets.n_cases for p in persons)
        return cls(
            family.mixing,
            family.draws,
            family.anchor,
            n_persons=n_persons if as_list(spec.panel) else None,
            logit_params=logit.params,
            logit_loss=logit.loss,
        )


def population_table(results: Results) -> pd.DataFrame:
    """Describe the distribution of each random coefficient."""
    random, coefficients = results.family.random, results.coefficients
    spreads = coefficients[len(results.design.terms) :]
    return pd.DataFrame(
        [
            (distribution.name, *distribution.describe(coefficients[term], spread))
            for (term, distribution), spread in zip(random.items(), spreads, strict=False)
        ],
        index=term_index([results.names[term] for term in random]),
        columns=["distribution", "mean", "sd", "median", "share_positive"],
    )


def mixing_sections(results: Results) -> list[Section]:
    """Tabulate the random coefficients and how they were simulated."""
    family = results.family
    rows = [
        (term_name(term), distribution, *map(significant, moments), f"{share:.1%}")
        for term, distribution, *moments, share in population_table(results).itertuples()
    ]
    header = ("Random coefficient", "Distribution", "Mean", "Std. dev.", "Median", "Above 0")
    simulation = [("Draws (scrambled Sobol)", f"{len(family.draws):,}")]
    if family.n_persons is not None:
        simulation.append(("Persons", f"{family.n_persons:,.10g}"))
    return [Section(header, rows, n_labels=2), Section(("Simulation", ""), simulation)]


def spread_tests(results: Results) -> list[ChiSquaredTest]:
    """Test against the conditional logit, by the LR test where that is valid."""
    extra = results.estimated & results.is_extra
    if results.why_no_lr_test is None:
        kind = "LR"
        statistic = 2 * (results.family.logit_loss - results.estimate.loss) * results.n_cases
    else:
        # Without spreads, correlations mean nothing.
        extra &= ~_is_correlation(results)
        kind, covariance = "Wald", results.covariance[np.ix_(extra, extra)]
        statistic = wald_statistic(results.coefficients[extra], covariance)
    note = "The test of no spread is conservative, because a spread of 0 lies on the boundary."
    test = ChiSquaredTest(f"{kind} test of no spread", statistic, int(extra.sum()), note)
    return [test] if test.df else []


def diagnose_mixing(results: Results) -> list[Warning]:
    """Warn of omitted and runaway spreads, and log-normals of the wrong sign."""
    family, extra = results.family, results.is_extra
    found: list[Warning] = []
    if (omitted := extra & results.omitted).any():
        found.append(
            OmittedTermWarning(
                f"Omitted and held at 0: {listed_terms(results, omitted)}. "
                "A random term has no spread to estimate if it does not vary, is collinear, or "
                "predicts choices perfectly."
            )
        )
    if opposed := [
        term_name(results.names[term])
        for term, distribution in family.random.items()
        if distribution.sign * family.logit_params[term] < 0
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
                f"{listed_terms(results, runaway)} grew until it drowned the logit's own "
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
    perfect = np.isin(np.arange(len(results.names)), results.on_bound)
    if not perfect.any():
        return []
    return [
        f"At the bound of -1 or 1: {listed_terms(results, perfect)}. Such a correlation gets no "
        "standard error. The data supports fewer random dimensions; "
        "make fewer terms random, or set correlated=False."
    ]


def _is_correlation(results: Results) -> BoolArray:
    return np.arange(len(results.names)) >= len(results.design.terms) + len(results.family.random)
