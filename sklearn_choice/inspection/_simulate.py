"""Choices drawn from a model."""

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
    """Draw one choice per case from a model's probabilities.

    In a mixed or latent-class logit each person draws one set of tastes, and keeps it for all
    their cases. With `from_coefficients`, this tests a survey's design before it is run.

    Parameters
    ----------
    <model, X>
    random_state : int or RandomState, optional
    <groups, alternatives>

    Returns
    -------
    ndarray of shape (n_rows,)
        A ``y`` for X, spelled as `predict` spells it.

    Examples
    --------
    >>> from sklearn_choice import ConditionalLogitClassifier, simulate_choices
    >>> from sklearn_choice.datasets import load_travel_mode
    >>> X, y = load_travel_mode(return_X_y=True)
    >>> model = ConditionalLogitClassifier(case="traveller", alternative="mode").fit(X, y)
    >>> int(simulate_choices(model, X, random_state=0).sum())  # one for each traveller
    210
    """
    sample = ModelOnData(model, X, None, Metadata(groups, alternatives), caller="simulate_choices")
    results, rng = sample.require_probabilities().results, check_random_state(random_state)
    family, design = results.family, results.design
    advice = "For first choices, give its coefficients to from_coefficients with outcome='choice'."
    design.spec.require_single_choices("simulate_choices", advice)
    if family.has_panel:
        sample.model_table.require(as_list(design.spec.panel), "panel")
    data = design.read(sample.transformed, None, sample.metadata)
    persons = data.choices.keys["panel"] if family.has_panel else data.choices.cases
    tastes = rng.random_sample((len(family.random_terms), len(persons)))
    uniforms = rng.random_sample(len(data.choices.cases))

    def drawn(block: Block) -> FloatArray:
        sets = block.sets
        own = tastes[:, sets.panel if family.has_panel else sets.cases]
        reached = family.proba_given(block, results.params, own).cumsum(axis=0)
        slot = (reached > uniforms[sets.cases] * reached[-1]).argmax(axis=0)
        return (np.arange(sets.n_slots)[:, None] == slot).astype(float)

    return design.layout.predicted_classes(data.by_cell(drawn, unavailable=0.0) == 1)
