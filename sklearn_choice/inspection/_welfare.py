"""What attributes and scenarios are worth in money."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.utils import check_random_state, check_scalar

from sklearn_choice._core.block import Block
from sklearn_choice._data.spec import Metadata, as_list, check_option
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta, Quantity, covariance_root, tidy_index
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data, FloatArray
from sklearn_choice._words import term_name
from sklearn_choice.inspection._block_sums import Sums
from sklearn_choice.inspection._marginal_utility import (
    MarginalUtility,
    marginal_utility,
    utility_of_price,
)
from sklearn_choice.inspection._market import typical_values
from sklearn_choice.inspection._scenario import Situation, counterpart, grid_names, situations
from sklearn_choice.inspection._subgroups import subgroup_names

_N_DRAWS = 10_000


@documented
def willingness_to_pay(
    model: Any,
    term: Any,
    *,
    price: Any,
    method: str = "delta",
    confidence: float = 0.95,
    n_draws: int | None = None,
    random_state: Any = None,
    X: Data = None,
) -> pd.DataFrame:
    """Estimate the price rise that would cancel one more unit of a term.

    That is minus the ratio of the two coefficients, so it is negative for something that
    people dislike, such as waiting. For a random term it is the mean over people.

    Parameters
    ----------
    model : fitted estimator
        An estimator of this package, or a pipeline, search or `FrozenEstimator` around one.
    term : term or list of terms
        Such as ``"wait"``, ``("time", "car")`` or ``"class=first"``.
    <price>
    method : {"delta", "krinsky_robb"}, default="delta"
        Krinsky and Robb draw the parameters from their normal distribution, and take
        percentiles of the ratio. It has no variance, so ``std_err`` is then half the width
        of the central 68.3%.
    <confidence>
    n_draws : int, optional
        For Krinsky-Robb only; 10,000 by default.
    random_state : int or RandomState, optional
        For Krinsky-Robb only.
    X : DataFrame or array, optional
        Some raw rows, for a pipeline only. The result is in the units of the raw columns,
        which are found by passing rows through the pipeline; without X these are made up.

    Returns
    -------
    DataFrame
        Indexed by ``feature`` and ``alternative``, as `coef_table` is.
        The columns are as in `predicted_shares`.

    Examples
    --------
    >>> from sklearn_choice import ConditionalLogitClassifier
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> from sklearn_choice.inspection import willingness_to_pay
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> model = ConditionalLogitClassifier(
    ...     case="traveller", alternative="mode", features=["gcost", "wait", "income"]
    ... ).fit(X, y)
    >>> willingness_to_pay(model, "wait", price="gcost").iloc[0].round(2).to_dict()
    {'estimate': -8.74, 'std_err': 3.82, 'ci_lower': -16.22, 'ci_upper': -1.25}
    """
    check_option("method", method, ["delta", "krinsky_robb"])
    if method == "delta" and not (n_draws is None and random_state is None):
        raise ValueError("n_draws and random_state apply to method='krinsky_robb' only.")
    sample = ModelOnData(model, X, caller="willingness_to_pay")
    if X is not None and not sample.steps:
        raise ValueError("X= applies to a pipeline only; this model reads the raw columns itself.")
    delta = Delta(sample.results)
    terms = [term] if isinstance(term, tuple) else as_list(term)
    if not terms:
        raise ValueError("willingness_to_pay needs at least one term.")
    money = utility_of_price(sample, delta, price)
    valued = [marginal_utility(sample, delta, name) for name in terms]

    index = tidy_index([utility.term for utility in valued], ["feature", "alternative"])
    ratios = [-utility.quantity / money.quantity for utility in valued]
    table = delta.table(ratios, index, confidence)
    known = table["std_err"].notna().to_numpy()
    if method == "krinsky_robb" and known.any():
        draws = _simulated_ratios(delta.results, valued, money, n_draws, random_state)[known]
        shares = [special.ndtr(-1), special.ndtr(1), (1 - confidence) / 2, (1 + confidence) / 2]
        below, above, lower, upper = np.quantile(draws, shares, axis=1)
        simulated = np.column_stack([(above - below) / 2, lower, upper])
        table.loc[known, ["std_err", "ci_lower", "ci_upper"]] = simulated
    return table


@documented
def consumer_surplus(
    model: Any,
    X: Data,
    scenario: Any = None,
    *,
    price: Any,
    baseline: Any = None,
    over: Mapping[Any, Any] | None = None,
    by: Any = None,
    confidence: float = 0.95,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> pd.DataFrame:
    """Estimate what a scenario is worth per case, in the units of the price.

    That is the mean change in the log-sum, over minus the price's coefficient.

    Parameters
    ----------
    <model, X, scenario, price>
    baseline : dict, Scenario or data, optional
        What the scenario is compared with; by default X as it is.
    <over, by, confidence, groups, alternatives, sample_weight>

    Returns
    -------
    DataFrame
        Indexed by the subgroups and the grid; without either, one row labelled "all".
        The columns are as in `predicted_shares`.

    Examples
    --------
    >>> from sklearn_choice import ConditionalLogitClassifier
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> from sklearn_choice.inspection import consumer_surplus
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> model = ConditionalLogitClassifier(
    ...     case="traveller", alternative="mode", features=["gcost", "wait", "income"]
    ... ).fit(X, y)
    >>> cheaper = {("gcost", "train"): lambda cost: cost - 10}
    >>> consumer_surplus(model, X, cheaper, price="gcost")["estimate"].round(2).to_dict()
    {'all': 3.07}
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    sample = ModelOnData(
        model, X, None, metadata, caller="consumer_surplus"
    ).require_probabilities()
    if scenario is None and over is None:
        raise ValueError(
            "A surplus has a meaning only as a change: pass a scenario, such as "
            "{('price', 'train'): lambda price: price - 5}, or over=."
        )
    delta, group_names = Delta(sample.results), subgroup_names(sample, by)
    money = utility_of_price(sample, delta, price)
    if money.quantity.value[0] > 0:
        raise ValueError(
            f"The coefficient of {term_name(money.term)!r} is above zero, so people do not treat "
            "it as a price, and it cannot turn utility into money."
        )
    origin = typical_values(sample.read(relative=False))
    before = {
        key: _mean_log_sum(situation, delta, origin)
        for key, situation in situations(sample, baseline, by).items()
    }
    quantities = {}
    for key, situation in situations(sample, scenario, by, over).items():
        old, old_cases = counterpart(before, key, len(group_names))
        new, new_cases = _mean_log_sum(situation, delta, origin)
        if not np.allclose(new_cases, old_cases, rtol=1e-10, atol=0):
            raise ValueError(
                "The scenario and the baseline must hold the same cases with the same weights, "
                f"but have {new_cases[0]:,.0f} and {old_cases[0]:,.0f} valid cases, with weights "
                f"that sum to {new_cases[1]:,.6g} and {old_cases[1]:,.6g}."
            )
        quantities[key or ("all",)] = (old - new) / money.quantity
    index = tidy_index(list(quantities), [*group_names, *grid_names(over)] or ["cases"])
    return delta.table(list(quantities.values()), index, confidence)


def _mean_log_sum(
    situation: Situation, delta: Delta, origin: FloatArray
) -> tuple[Quantity, FloatArray]:
    """Average the log-sums; also return the number of cases and their weight."""
    sums = Sums(delta)

    def totals(block: Block) -> FloatArray:
        return np.append([block.sets.n_cases, block.sets.total_weight], sums.of_log_sums(block))

    total = situation.market(origin).sum(totals)
    mean = delta.quantity(total[2:3], total[None, 3:]) / total[1]
    return mean.resting_on(situation.flat_directions(delta)), total[:2]


def _simulated_ratios(
    results: Results,
    valued: list[MarginalUtility],
    money: MarginalUtility,
    n_draws: int | None,
    random_state: Any,
) -> FloatArray:
    """Return ``(n_terms, n_draws)`` ratios, for draws of the parameters that they involve."""
    n_draws = _N_DRAWS if n_draws is None else n_draws
    check_scalar(n_draws, "n_draws", Integral, min_val=2)
    gradients = np.vstack([utility.quantity.gradient for utility in [*valued, money]])
    involved = np.flatnonzero(gradients.any(axis=0))
    assert results.uncertainty.covariance is not None
    root = covariance_root(results.uncertainty.covariance[np.ix_(involved, involved)])
    shifts = check_random_state(random_state).standard_normal((n_draws, len(root))) @ root.T
    prices = money.at(involved, shifts)
    return np.array([-utility.at(involved, shifts) / prices for utility in valued])
