"""The likelihood-ratio test of two nested models."""

from typing import Any

from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.hypotheses import ChiSquaredTest
from sklearn_choice.inference._comparable import require_comparable
from sklearn_choice.inference._nesting import lies_on_boundary, why_not_nested


def likelihood_ratio_test(
    restricted: Any, full: Any, *, check_nesting: bool = True
) -> ChiSquaredTest:
    """Test a model against a larger one that contains it, by ``2 (LL_full - LL_restricted)``.

    Both must be unpenalised fits to the same cases, without sampling weights or clusters.
    They may differ in layout, base and family.

    Parameters
    ----------
    restricted, full : fitted model, pipeline, search or FrozenEstimator
    check_nesting : bool, default=True
        Refuse models whose terms do not show that they are nested. Turn it off where the
        restriction lies in the data, as when one column is the sum of two others.

    Returns
    -------
    ChiSquaredTest
        With ``statistic``, ``df`` and ``p_value``.

    Examples
    --------
    >>> from sklearn_choice import LogitClassifier
    >>> from sklearn_choice.datasets import load_election
    >>> from sklearn_choice.inference import likelihood_ratio_test
    >>> X, y = load_election(return_X_y=True)
    >>> small = LogitClassifier(features=["age"]).fit(X, y)
    >>> large = LogitClassifier(features=["age", "income", "education"]).fit(X, y)
    >>> likelihood_ratio_test(small, large).df
    2
    """
    fits = [
        ModelOnData(model, caller="likelihood_ratio_test", name=f"the {name} model")
        for name, model in (("restricted", restricted), ("full", full))
    ]
    require_comparable(fits, "The LR test")
    if reason := why_no_test(*fits, check_nesting=check_nesting):
        raise ValueError(reason)
    return ratio_test("LR test", *fits)


def why_no_test(
    restricted: ModelOnData, full: ModelOnData, *, check_nesting: bool = True
) -> str | None:
    """Say why the likelihood ratio of two comparable fits is not chi-squared, if it is not."""
    for fit in (restricted, full):
        if reason := fit.results.why_no_lr_test:
            return (
                f"The LR test is not valid, because {fit.name} {reason}. Test the extra terms "
                "with wald_test(full, terms)."
            )
    small, large = restricted.results, full.results
    if small.n_params >= large.n_params:
        return (
            f"The models are not nested: the restricted one has {small.n_params} terms and the "
            f"full one {large.n_params}. Give the smaller model first, or use compare_models."
        )
    if check_nesting and (reason := why_not_nested(restricted, full)):
        return (
            f"The models are not nested: {reason}. Compare them by AIC or BIC with "
            "compare_models. If they are nested under other column names, pass "
            "check_nesting=False."
        )
    # Each simulated log-likelihood may be off by 0.5, which is more than an idle term gains.
    is_simulated = large.family.random_terms and not large.family.class_terms
    slack = 1.0 if is_simulated else 1e-9 * large.n_cases
    if large.log_likelihood < small.log_likelihood - slack:
        return (
            "The full model fits worse than the restricted one, so the models are not nested, "
            "or the full one stopped at a local maximum."
        )
    return None


def ratio_test(name: str, restricted: ModelOnData, full: ModelOnData) -> ChiSquaredTest:
    """Compute the test, with what its reader must know."""
    notes = []
    if not (restricted.has_names and full.has_names):
        notes.append("The columns have no names, so it is taken on trust that the models nest.")
    if lies_on_boundary(restricted, full):
        notes.append("A restricted term lies on its boundary, so the p-value is conservative.")
    if full.results.separated.any():
        notes.append("Some terms are separated, so the chi-squared distribution is rough.")
    small, large = restricted.results, full.results
    statistic = max(2 * (large.log_likelihood - small.log_likelihood), 0.0)
    return ChiSquaredTest(name, statistic, large.n_params - small.n_params, " ".join(notes))
