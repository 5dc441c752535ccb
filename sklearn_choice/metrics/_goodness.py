"""Every measure of fit, in one report."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from sklearn_choice._core.predictions import Predictions
from sklearn_choice._data.spec import Metadata
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.evaluation import is_training_data
from sklearn_choice._results.hypotheses import (
    ChiSquaredTest,
    lr_test_of_slopes,
    wald_test_of_slopes,
)
from sklearn_choice._results.indices import (
    INDICES,
    TITLES,
    information_criteria,
    undefined_by_perfect_null,
)
from sklearn_choice._results.report import Report, Section, number
from sklearn_choice._results.results import Results
from sklearn_choice._results.style import Style
from sklearn_choice._results.summary import no_slopes_row, null_name, tests_section
from sklearn_choice._typing import Data
from sklearn_choice.metrics import _accuracy, _latent, _likelihood, _ranks
from sklearn_choice.metrics._apply import apply_metric
from sklearn_choice.metrics._arguments import RoleOptions

_PREDICTION = {
    "percent_correct": ("Share correct", _accuracy.percent_correct),
    "top_k_accuracy": ("Share in the top 3", _ranks.top_k_accuracy),
    "reciprocal_rank": ("Mean reciprocal rank", _ranks.reciprocal_rank),
    "ndcg": ("NDCG", _ranks.ndcg),
    "concordance": ("Concordance", _accuracy.concordance),
    "brier": ("Brier score", _accuracy.brier),
}
# In sets of three or fewer, these add little to the share correct.
_OF_LONG_LISTS = ("top_k_accuracy", "reciprocal_rank", "ndcg")


class GoodnessOfFit(Report):
    """The result of `goodness_of_fit`. A figure that is not valid is NaN; `notes` says why.

    Attributes
    ----------
    mcfadden_r2, adjusted_mcfadden_r2, maddala_r2, cragg_uhler_r2, aldrich_nelson_r2, \
veall_zimmermann_r2, efron_r2 : float
    mckelvey_zavoina_r2 : Series
        One value per alternative but the base; empty if alternatives have no labels.
    percent_correct, percent_correct_null, percent_correct_improvement : float
    concordance, concordance_null, concordance_improvement : float
    top_k_accuracy, reciprocal_rank, ndcg, brier : float
        The first with k = 3. Each has the null model's beside it, as in ``brier_null``.
    log_likelihood, log_likelihood_null : float
        Means per case, as `log_likelihood_score` gives them.
    total_log_likelihood, total_log_likelihood_null : float
        Sums over the cases, as the estimators' ``log_likelihood_``.
    lr_chi2, lr_df, lr_p_value : float
        The test of the model against itself without slopes.
    aic, bic : float
    null : str
        The name of the null model.
    n_cases : float
    in_sample : bool or None
        Whether the model was fitted to these cases; None for a classifier from elsewhere.
    """

    def __init__(
        self, figures: dict[str, Any], sections: list[Section], notes: list[str], title: str
    ) -> None:
        super().__init__(title, sections, notes)
        self._names = list(figures)
        vars(self).update(figures)

    def __getattr__(self, name: str) -> Any:
        # Also tells type checkers that the figures are attributes.
        raise AttributeError(f"The report has no {name!r}; to_series() lists its figures.")

    def to_series(self) -> pd.Series:
        """List the numbers by name, with one McKelvey-Zavoina entry per equation."""
        figures = {name: getattr(self, name) for name in self._names}
        del figures["null"], figures["in_sample"]
        equations = figures.pop("mckelvey_zavoina_r2")
        figures |= {f"mckelvey_zavoina_r2[{label}]": value for label, value in equations.items()}
        return pd.Series(figures, dtype=float)


@documented
def goodness_of_fit(
    model: Any,
    X: Data,
    y: Data,
    *,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
    null: str | None = None,
    n_slopes: int | None = None,
    n_fit: float | None = None,
    base_alternative: Any = None,
    **roles: Unpack[RoleOptions],
) -> GoodnessOfFit:
    """Report every measure of fit, on the training cases or on others.

    The LR test, AIC and BIC are given where they are valid: for an unpenalised model of
    this package on its training cases, which the function recognises by itself.

    Parameters
    ----------
    model : fitted classifier, pipeline, search or FrozenEstimator
    X, y, groups, alternatives, sample_weight
        As for `ConditionalLogitClassifier.score`.
    null : {"constants", "equal"}, optional
        By default "constants" where the alternatives have labels.
    n_slopes, n_fit, base_alternative : optional
        As for `adjusted_mcfadden_r2_score` and `mckelvey_zavoina_r2_score`; by default
        the model's own.
    **roles
        ``case``, ``alternative`` and the other columns that `make_choice_scorer` takes.

    Returns
    -------
    GoodnessOfFit
        Print it, render it like a summary, or read its attributes.

    Examples
    --------
    >>> from sklearn_choice.metrics import goodness_of_fit
    <travel model>
    >>> report = goodness_of_fit(model, X, y)
    >>> round(report.mcfadden_r2, 4), report.lr_df, report.null
    (0.3321, 5, 'constants only')
    """
    data = ModelOnData(model, X, y, Metadata(groups, alternatives, sample_weight), roles=roles)
    predictions = data.predictions(null)
    given = {"n_slopes": n_slopes, "n_fit": n_fit, "base_alternative": base_alternative}
    predictions.model_facts.update({name: fact for name, fact in given.items() if fact is not None})

    results = data.results if data.is_ours else None
    in_sample = None if results is None else is_training_data(data, predictions)
    inference, tests, notes = _inference(results, in_sample)
    figures = _sample(predictions) | _measures(predictions) | inference
    figures["in_sample"] = in_sample

    if "n_slopes" not in predictions.model_facts:
        notes.append("The adjusted index needs n_slopes=, the number of slopes.")
    null_total = figures["total_log_likelihood_null"]
    other_null = no_slopes_row(results, null_total, Style()) if results and tests else []
    hidden = _OF_LONG_LISTS if _ranks.largest_set(predictions) <= 3 else ()
    sections = [*_sections(figures, other_null, hidden), tests_section(tests, Style())]
    title = f"Goodness of fit: {type(data.estimator).__name__}"
    return GoodnessOfFit(figures, sections, notes, title)


def _sample(predictions: Predictions) -> dict[str, Any]:
    n_cases, null = predictions.n_cases, predictions.null
    has_offset = next(iter(predictions.sets)).offset is not None
    return {
        "null": null_name(constants=null.constants is not None, offset=has_offset),
        "n_cases": n_cases,
        "log_likelihood": predictions.log_likelihood,
        "log_likelihood_null": null.log_likelihood,
        "total_log_likelihood": predictions.log_likelihood * n_cases,
        "total_log_likelihood_null": null.log_likelihood * n_cases,
    }


def _measures(predictions: Predictions) -> dict[str, Any]:
    figures = _indices(predictions)
    figures["mckelvey_zavoina_r2"] = (
        pd.Series(dtype=float, name="mckelvey_zavoina_r2")
        if predictions.alternatives is None
        else apply_metric(_latent.mckelvey_zavoina_r2_score, predictions)
    )
    for name, (_, formula) in _PREDICTION.items():
        own, null = formula(predictions), formula(predictions.of_null)
        figures |= {name: own, f"{name}_null": null}
        if name in ("percent_correct", "concordance"):
            figures[f"{name}_improvement"] = _accuracy.improvement(own, null)
    return figures


def _indices(predictions: Predictions) -> dict[str, Any]:
    if predictions.null.log_likelihood >= 0:
        return dict.fromkeys([*INDICES, "efron_r2"], undefined_by_perfect_null())
    figures = {name: _likelihood.pseudo_r2(name, predictions) for name in INDICES}
    adjusted = np.nan
    if "n_slopes" in predictions.model_facts:
        adjusted = apply_metric(_likelihood.adjusted_mcfadden_r2_score, predictions)
    return figures | {"adjusted_mcfadden_r2": adjusted, "efron_r2": _accuracy.efron_r2(predictions)}


def _inference(
    results: Results | None, in_sample: bool | None
) -> tuple[dict[str, Any], list[ChiSquaredTest], list[str]]:
    """Give the LR test, AIC and BIC where they are valid, the tests to show, and notes."""
    figures = dict.fromkeys(["lr_chi2", "lr_df", "lr_p_value", "aic", "bic"], np.nan)
    if results is None or not in_sample or results.penalised:
        if results is None:
            reason = "the model is not one of sklearn_choice's maximum-likelihood fits"
        elif results.penalised:
            reason = f"the model {results.why_no_lr_test}"
        else:
            reason = "these are not the cases, or the weights, that the model was fitted to"
        return figures, [], [f"There is no LR test, AIC or BIC, because {reason}."]

    criteria = information_criteria(results.log_likelihood, results.n_params, results.n_cases)
    figures["aic"], figures["bic"] = criteria
    notes = [] if results.estimate.converged else ["The fit did not converge."]
    if results.why_no_lr_test is None:
        test = lr_test_of_slopes(results)
        figures.update(lr_chi2=test.statistic, lr_df=test.df, lr_p_value=test.p_value)
    else:
        test = wald_test_of_slopes(results)
        reason = results.why_no_lr_test
        notes.append(f"The model {reason}, so the Wald test stands in for the LR test.")
    return figures, [test] if test.df else [], [*notes, *filter(None, [test.note])]


def _sections(
    figures: dict[str, Any], other_null: list[tuple[str, str]], hidden: tuple[str, ...]
) -> list[Section]:
    def rows(titles: dict[str, str], decimals: int = 4) -> list[tuple[str, str]]:
        cells = ((title, number(figures[name], decimals)) for name, title in titles.items())
        return [row for row in cells if row[1]]

    cases = {True: "Cases (in sample)", False: "Cases (out of sample)", None: "Cases"}
    sample = [
        (cases[figures["in_sample"]], f"{figures['n_cases']:,.10g}"),
        ("Null model", figures["null"]),
        *rows({"total_log_likelihood": "Log-likelihood"}),
        *rows({"total_log_likelihood_null": "Null log-likelihood"}),
        *other_null,
        *rows({"aic": "AIC", "bic": "BIC"}, decimals=2),
    ]
    indices = rows(TITLES | {"efron_r2": "Efron (Lave) R²"})
    equations = figures["mckelvey_zavoina_r2"]
    indices += [
        (f"McKelvey-Zavoina R², {label} vs {equations.attrs['base']}", number(value))
        for label, value in equations.items()
    ]
    accuracy = [
        (title, *(number(figures.get(name + end, np.nan)) for end in ("", "_null", "_improvement")))
        for name, (title, _) in _PREDICTION.items()
        if name not in hidden
    ]
    return [
        Section(("Sample", ""), sample),
        Section(("Index", ""), indices),
        Section(("Prediction", "Model", "Null", "Improvement"), accuracy),
    ]
