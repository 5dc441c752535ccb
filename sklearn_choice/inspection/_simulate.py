"""Choices drawn from a model."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from sklearn_choice._core.block import Block
from sklearn_choice._data.spec import Metadata, as_list
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._typing import Data, FloatArray


@documented
def simulate_choices(
    model: Any, X: Data, random_state: Any = None, *, groups: Data = None, alternatives: Data = None
) -> NDArray[Any]:
    """Draw each case's choice, complete ranking, or best and worst from a model.

    In a mixed or latent-class logit each person draws one set of tastes, and keeps it for all
    their cases. With `from_coefficients`, this tests a survey's design before it is run.

    Parameters
    ----------
    <model, X>
    random_state : int or RandomState, optional
    <groups, alternatives>

    Returns
    -------
    ndarray
        A ``y`` for X, of the model's `outcome`. Choices are spelled as `predict` spells them.

    Examples
    --------
    >>> from sklearn_choice import simulate_choices
    <travel model>
    >>> int(simulate_choices(model, X, random_state=0).sum())  # one for each traveller
    210
    """
    sample = ModelOnData(model, X, None, Metadata(groups, alternatives), caller="simulate_choices")
    results, rng = sample.require_probabilities().results, check_random_state(random_state)
    family, design = results.family, results.design
    outcome = design.spec.outcome
    if outcome == "count":
        raise ValueError(
            "simulate_choices cannot draw counts, because X does not say how many choices each "
            "case has. Draw them from predict_proba with numpy's multinomial."
        )
    if family.has_panel:
        sample.model_table.require(as_list(design.spec.panel), "panel")
    data = design.read(sample.transformed, None, sample.metadata)
    persons = data.choices.keys["panel"] if family.has_panel else data.choices.cases
    tastes = rng.random_sample((len(family.random_terms), len(persons)))
    largest = max((sets.n_slots for sets in data.choices.sets), default=0)
    marks = {"choice": [1], "best_worst": [1, -1], "rank": range(1, largest + 1)}[outcome]
    uniforms = rng.random_sample((len(marks), len(data.choices.cases)))

    def drawn(block: Block) -> FloatArray:
        sets, y = block.sets, np.zeros(block.sets.shape)
        own = tastes[:, sets.panel if family.has_panel else sets.cases]
        for mark, uniform in zip(marks[: sets.n_slots], uniforms, strict=False):
            left = sets.is_available & (y == 0)
            # A case with nothing left draws again from all, in vain.
            rest = replace(sets, available=np.where(left.any(axis=0), left, sets.is_available))
            stage = replace(block, sets=rest)
            stage = _negated(stage) if mark < 0 else stage
            reached = family.proba_given(stage, results.params, own).cumsum(axis=0)
            slot = (reached > uniform[sets.cases] * reached[-1]).argmax(axis=0)
            y[left & (np.arange(sets.n_slots)[:, None] == slot)] = mark
        return y

    y = data.by_cell(drawn, unavailable=0.0)
    return design.layout.predicted_classes(y == 1) if outcome == "choice" else y


def _negated(block: Block) -> Block:
    sets, sign = block.sets, np.full(block.sets.n_cases, -1.0)
    offset = None if sets.offset is None else -sets.offset
    return replace(block, sets=replace(sets, offset=offset)).scaled(sign)
