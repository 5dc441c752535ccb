"""What a scenario is worth in money."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.block import Block
from sklearn_choice._data.spec import Metadata
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta, Quantity, tidy_index, with_notes
from sklearn_choice._results.results import Results
from sklearn_choice._typing import Data, FloatArray, IntArray
from sklearn_choice._words import term_name
from sklearn_choice.inspection._marginal_utility import (
    OFFSET,
    MarginalUtility,
    personal_tastes,
    utility_of_price,
)
from sklearn_choice.inspection._market import origin_of
from sklearn_choice.inspection._scenario import (
    Situation,
    baseline_of,
    grid_names,
    notes_on,
    situations,
)
from sklearn_choice.inspection._subgroups import subgroup_names

_N_TASTES = 4096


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

    That is the mean change in the log-sum, over minus the marginal utility of the price.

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
    >>> from sklearn_choice.inspection import consumer_surplus
    <travel model>
    >>> cheaper = {("gcost", "train"): lambda cost: cost - 10}
    >>> consumer_surplus(model, X, cheaper, price="gcost")["estimate"].round(2).to_dict()
    {'all': 3.07}
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    sample = ModelOnData(model, X, None, metadata, caller="consumer_surplus")
    sample.require_probabilities()
    if scenario is None and over is None:
        raise ValueError(
            "A surplus has a meaning only as a change: pass a scenario, such as "
            "{('price', 'train'): lambda price: price - 5}, or over=."
        )
    delta, group_names = Delta(sample.results), subgroup_names(sample, by)
    origin = origin_of(sample.read(relative=False))
    asked, given = situations(sample, scenario, by, over), situations(sample, baseline, by)
    before = {key: _in_money(situation, delta, price, origin) for key, situation in given.items()}
    quantities = {}
    for key, situation in asked.items():
        old, old_cases = baseline_of(before, key, len(group_names))
        new, new_cases = _in_money(situation, delta, price, origin)
        _require_same_cases(new_cases, old_cases, price)
        quantities[key or ("all",)] = new - old
    index = tidy_index(list(quantities), [*group_names, *grid_names(over)] or ["cases"])
    table = delta.table(list(quantities.values()), index, confidence)
    return with_notes(table, notes_on([*asked.values(), *given.values()]))


def _in_money(
    situation: Situation, delta: Delta, price: Any, origin: FloatArray
) -> tuple[Quantity, FloatArray]:
    """Average the log-sums over the utility of money; also return what identifies the cases."""
    results, sample = delta.results, situation.changed
    family, params = results.family, results.params
    terms, columns = _price_by_case(sample, utility_of_price(sample, price))
    # Beside the price's own terms, scales and classes may enter the utility of money.
    involved = np.append(terms[terms != OFFSET], range(len(results.design.terms), len(params)))

    is_random = _is_random(results, price, terms, columns)

    def totals(block: Block) -> FloatArray:
        sets = block.sets
        unit = _unit_of_price(block, terms, columns[sets.cases])
        money = -family.utility(unit, results.coefficients)[0]
        weight = sets.weights / np.where(money == 0, np.nan, money)
        sums = [sets.n_cases, sets.total_weight, weight.sum()]
        if is_random:
            to_params = results.parameters.to_params
            found = delta.of_function(
                lambda moved: (
                    family.log_sum_in_money(block, unit, to_params(moved))[None] @ sets.weights
                )
            )
            return np.hstack([sums, found.value, found.gradient[0]])
        log_sums = family.log_sum(block, params)
        sums.append(weight @ log_sums)
        if not delta.has_errors:
            return np.array(sums)
        gradient = family.log_sum_gradient(
            replace(block, sets=replace(sets, weight=weight)), params
        )
        through_price = delta.gradient_of(
            lambda moved: family.utility(unit, moved)[:1] @ (weight * log_sums / money),
            involved.astype(int),
        )
        return np.append(sums, gradient + through_price[0])

    total = situation.market(origin).sum(totals)
    mean = delta.quantity(total[3:4], total[None, 4:]) / total[1]
    return mean.resting_on(situation.flat_directions(delta)), total[:3]


def _is_random(results: Results, price: Any, terms: IntArray, columns: FloatArray) -> bool:
    """Tell whether the utility of money differs between people; for all it must be above 0."""
    family, coefficients = results.family, results.coefficients
    random = terms[np.isin(terms, family.random_terms)]
    if not len(random):
        return False
    persons, _ = personal_tastes(family, coefficients, terms, _N_TASTES)
    extremes = columns[[*np.nanargmin(columns, axis=0), *np.nanargmax(columns, axis=0)]]
    has_mean = all(family.has_mean_inverse(coefficients, term) for term in random)
    if not has_mean or (persons @ extremes.T >= 0).any():
        raise ValueError(
            f"The price {price!r} has a random coefficient that is zero or above for some people, "
            "whose surplus has no value in money. Make it 'negative_lognormal', or the same for "
            "all; in latent classes, tie it or give it bounds."
        )
    return bool(np.ptp(persons, axis=0).any())


def _price_by_case(sample: ModelOnData, money: MarginalUtility) -> tuple[IntArray, FloatArray]:
    """Return the terms of the price, and their columns' slopes in each case."""
    name, choices = term_name(money.name), sample.choices
    if money.cells is None:
        return money.terms, np.repeat(money.columns, len(choices.cases), axis=0)
    case = np.repeat(choices.cases.codes, choices.grid[1])[money.cells]
    by_case = np.full((len(choices.cases), len(money.terms)), np.nan)
    by_case[case] = slopes = money.columns[money.cells]
    if not np.allclose(by_case[case], slopes, rtol=1e-6, atol=1e-9 * np.abs(slopes).max()):
        raise ValueError(
            f"A unit of {name!r} has another utility for each alternative of a case, as where it "
            "enters by a curve or by a coefficient per alternative, so utility has no single "
            "value in money. Name one alternative's price, as in price=(column, label)."
        )
    if np.isnan(by_case[choices.cases.codes[sample.rows.in_use]]).any():
        raise ValueError(f"Some cases have no alternative with the price {name!r}; leave them out.")
    return money.terms, by_case


def _unit_of_price(block: Block, terms: IntArray, slopes: FloatArray) -> Block:
    """Make the same cases with one slot, whose utility is that of one unit of the price."""
    columns, is_term = np.ascontiguousarray(slopes.T[:, None]), terms != OFFSET
    offset = columns[~is_term].sum(axis=0)
    sets = replace(block.sets, n_slots=1, alternative=None, available=None, offset=offset)
    own = {"generic": columns[is_term], "generic_terms": terms[is_term]}
    return replace(block, sets=sets, specific=None, sparse=None, **own)


def _require_same_cases(new: FloatArray, old: FloatArray, price: Any) -> None:
    if not np.allclose(new[:2], old[:2], rtol=1e-10, atol=0):
        raise ValueError(
            "The scenario and the baseline must hold the same cases with the same weights, "
            f"but have {new[0]:,.0f} and {old[0]:,.0f} valid cases, with weights "
            f"that sum to {new[1]:,.6g} and {old[1]:,.6g}."
        )
    if not np.isclose(new[2], old[2], rtol=1e-8, atol=0, equal_nan=True):
        raise ValueError(
            f"The scenario changes the utility of a unit of {price!r}, so its log-sums and the "
            "baseline's have no common value in money. Keep what the price interacts with."
        )
