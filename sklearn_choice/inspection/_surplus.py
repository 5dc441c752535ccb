"""What a scenario is worth in money."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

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
from sklearn_choice.inspection._scenario import Situation
from sklearn_choice.inspection._what_if import WhatIf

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
    delta, origin = Delta(sample.results), origin_of(sample.read(relative=False))
    what_if = WhatIf(sample, scenario, {} if baseline is None else baseline, over, by)
    surplus_in = partial(_mean_surplus, delta=delta, price=price, origin=origin)
    before = {group: surplus_in(situation) for group, situation in what_if.baselines.items()}
    quantities = {}
    for (group, point), situation in what_if.asked.items():
        (old, old_cases), (new, new_cases) = before[group], surplus_in(situation)
        _require_same_cases(new_cases, old_cases, price)
        quantities[group + point or ("all",)] = new - old
    index = tidy_index(list(quantities), what_if.names or ["cases"])
    return with_notes(delta.table(list(quantities.values()), index, confidence), what_if.note)


class _Cases(NamedTuple):
    """Sums over the cases, which a scenario must share with its baseline."""

    number: float
    weight: float
    money_per_utility: float


def _mean_surplus(
    situation: Situation, delta: Delta, price: Any, origin: FloatArray
) -> tuple[Quantity, _Cases]:
    """Average the log-sums over the utility of money."""
    results, sample = delta.results, situation.changed
    terms, slopes = _price_by_case(sample, utility_of_price(sample, price))
    is_random = _is_random(results, price, terms, slopes)

    def totals(block: Block) -> FloatArray:
        sets, unit = block.sets, _unit_of_price(block, terms, slopes[block.sets.cases])
        money = -results.family.utility(unit, results.coefficients)[0]
        money = np.where(money == 0, np.nan, money)
        cases = _Cases(sets.n_cases, sets.total_weight, (sets.weights / money).sum())
        if is_random:
            return np.append(cases, _sum_by_person(block, unit, delta))
        return np.append(cases, _sum_at_one_price(block, unit, delta, money))

    total = situation.market(origin).sum(totals)
    cases = _Cases(*total[:3])
    mean = delta.quantity(total[3:4], total[None, 4:]) / cases.weight
    return mean.resting_on(situation.flat_directions(delta)), cases


def _sum_by_person(block: Block, unit: Block, delta: Delta) -> FloatArray:
    """Sum a block's surplus where people differ in the utility of money; append the gradient."""
    family, to_params = delta.results.family, delta.results.parameters.to_params
    found = delta.of_function(
        lambda at: family.log_sum_in_money(block, unit, to_params(at))[None] @ block.sets.weights
    )
    return np.append(found.value, found.gradient)


def _sum_at_one_price(block: Block, unit: Block, delta: Delta, money: FloatArray) -> FloatArray:
    """Do the same for one utility of `money` per case, which needs the log-sums only once."""
    family, params = delta.results.family, delta.results.params
    weight, log_sums = block.sets.weights / money, family.log_sum(block, params)
    if not delta.has_errors:
        return np.array([weight @ log_sums])
    in_money = replace(block, sets=replace(block.sets, weight=weight))
    # Beside the price's own terms, scales and classes may enter the utility of money.
    involved = np.append(
        unit.generic_terms, np.arange(len(delta.results.design.terms), len(params))
    )
    through_price = delta.gradient_of(
        lambda at: family.utility(unit, at)[:1] @ (weight * log_sums / money), involved
    )
    return np.append(weight @ log_sums, family.log_sum_gradient(in_money, params) + through_price)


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


def _require_same_cases(new: _Cases, old: _Cases, price: Any) -> None:
    if not (new.number == old.number and np.isclose(new.weight, old.weight, rtol=1e-10, atol=0)):
        raise ValueError(
            "The scenario and the baseline must hold the same cases with the same weights, "
            f"but have {new.number:,.0f} and {old.number:,.0f} valid cases, with weights "
            f"that sum to {new.weight:,.6g} and {old.weight:,.6g}."
        )
    if not np.isclose(
        new.money_per_utility, old.money_per_utility, rtol=1e-8, atol=0, equal_nan=True
    ):
        raise ValueError(
            f"The scenario changes the utility of a unit of {price!r}, so its log-sums and the "
            "baseline's have no common value in money. Keep what the price interacts with."
        )
