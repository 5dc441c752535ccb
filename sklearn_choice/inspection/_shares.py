"""Market shares, for the data as it is and under scenarios."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._data.labels import positions_in
from sklearn_choice._data.spec import Metadata
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.delta import Delta, Quantity, tidy_index, with_notes
from sklearn_choice._typing import BoolArray, Data, FloatArray
from sklearn_choice.inspection._market import Market, probability_sums
from sklearn_choice.inspection._places import NO_LABELS
from sklearn_choice.inspection._scenario import Situation
from sklearn_choice.inspection._what_if import WhatIf


@documented
def predicted_shares(
    model: Any,
    X: Data,
    scenario: Any = None,
    *,
    baseline: Any = None,
    over: Mapping[Any, Any] | None = None,
    by: Any = None,
    confidence: float = 0.95,
    groups: Data = None,
    alternatives: Data = None,
    sample_weight: Data = None,
) -> pd.DataFrame:
    """Predict each alternative's share: its mean probability over the cases.

    Parameters
    ----------
    <model, X, scenario>
    baseline : dict, Scenario or data, optional
        Report the scenario's shares less these. ``baseline=X`` compares with today.
    <over, by, confidence, groups, alternatives, sample_weight>

    Returns
    -------
    DataFrame
        Indexed by the subgroups, the grid and ``alternative``.
        The columns are ``estimate``, ``std_err``, ``ci_lower`` and ``ci_upper``. A column ``note``
        says why an error is withheld, and which alternatives a change does not apply to.

    Examples
    --------
    >>> from sklearn_choice.inspection import predicted_shares
    <travel model>
    >>> dearer = {("gcost", "air"): lambda cost: cost + 20}
    >>> predicted_shares(model, X, dearer, baseline=X)["estimate"].round(3).to_dict()
    {'air': -0.026, 'bus': 0.004, 'car': 0.015, 'train': 0.007}
    """
    metadata = Metadata(groups, alternatives, sample_weight)
    sample = ModelOnData(model, X, None, metadata, caller="predicted_shares")
    sample.require_probabilities()
    delta, what_if = Delta(sample.results), WhatIf(sample, scenario, baseline, over, by)
    after = {key: _shares_in(situation, delta) for key, situation in what_if.asked.items()}
    before = {group: _shares_in(situation, delta) for group, situation in what_if.baselines.items()}

    labels, keys, quantities = _labels_offered([*before.values(), *after.values()]), [], []
    for (group, point), shares in after.items():
        found = shares.of_labels(labels)
        quantities.append(found - before[group].of_labels(labels) if before else found)
        keys += [(*group, *point, label) for label in labels]
    table = delta.table(quantities, tidy_index(keys, [*what_if.names, "alternative"]), confidence)
    bounds = ["ci_lower", "ci_upper"]
    table[bounds] = table[bounds].clip(0 if baseline is None else -1, 1)
    return with_notes(table, what_if.note)


@dataclass(frozen=True)
class Shares:
    """The shares of a market's alternatives."""

    labels: list[Any]
    offered: BoolArray
    quantity: Quantity

    @classmethod
    def of(cls, market: Market, delta: Delta) -> "Shares":
        """Average the probabilities over a market's cases."""
        if market.labels is None:
            raise ValueError(f"predicted_shares {NO_LABELS}")
        n_labels = len(market.labels)

        def weigh(sets: ChoiceSets) -> tuple[Outcomes, FloatArray, float]:
            return Outcomes(market.outcomes(sets), n_labels), sets.weights, 1.0

        sums, offered = probability_sums(market, delta, weigh)
        return cls(market.labels, offered > 0, sums / sums.value.sum())

    def of_labels(self, labels: list[Any]) -> Quantity:
        """Return the shares of some labels; zero for those that are not offered."""
        positions = positions_in(self.labels, labels)
        return self.quantity.take(np.where(self.offered[positions], positions, -1))


def _shares_in(situation: Situation, delta: Delta) -> Shares:
    shares = Shares.of(situation.market(), delta)
    return replace(shares, quantity=shares.quantity.resting_on(situation.flat_directions(delta)))


def _labels_offered(markets: list[Shares]) -> list[Any]:
    offered: dict[Any, bool] = {}
    for shares in markets:
        for label, is_offered in zip(shares.labels, shares.offered, strict=True):
            offered[label] = offered.get(label, False) or is_offered
    return [label for label, is_offered in offered.items() if is_offered]
