"""A fitted classifier's log-probabilities beside the actual choices."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from sklearn_choice._core.batches import blas_threads_for
from sklearn_choice._core.block import Block
from sklearn_choice._core.predictions import Predicted, Predictions, floor_zeros
from sklearn_choice._data.persons import require_one_per_person
from sklearn_choice._design.design import Encoded
from sklearn_choice._results.family import Family
from sklearn_choice._results.results import Results
from sklearn_choice._typing import FloatArray
from sklearn_choice._words import first_few


def predict_choices(results: Results, data: Encoded) -> Predictions:
    """Predict the cases of some data with y, for a measure to read."""
    if data.design.spec.outcome == "count" and data.local is not None:
        # Part of a case still holds valid counts.
        check_whole(data)
    family, params, known = results.family, results.params, results.design.terms.alternatives
    if known is not None and data.alternatives is None:
        raise ValueError(
            "The model was fitted with alternatives=, so scoring needs them too: without "
            "them the null model would be another one."
        )
    n_seen = _warn_of_unknown_choices(data)

    def predict(block: Block) -> Predicted:
        if n_seen is None:
            return Predicted(block.sets, family.log_proba(block, params))
        return _predict_seen(family, params, n_seen, block)

    facts = {"n_fit": results.n_cases, "base_alternative": results.design.terms.base}
    if family.has_coefficients:
        facts["n_slopes"] = results.n_slopes
    predictions = Predictions(
        data.blocks.map(predict),
        data.alternatives,
        data.shape,
        frequency=results.frequency_weights,
        model_facts=facts,
        uncut=None if data.buckets is None else data.sets,
    )
    if n_seen is None and (exact := family.exact_fit):
        predictions = replace(predictions, exact_gap=partial(_gap, data, *exact))
    # One person makes all the choices of a ranking, with one set of tastes.
    in_stages = results.design.spec.outcome in ("rank", "best_worst")
    if not (family.has_panel or (in_stages and family.random_terms)):
        return predictions
    joint = partial(_joint_log_likelihood, results, data, predictions, n_seen)
    return replace(predictions, joint_log_likelihood=joint)


def check_whole(data: Encoded, strict: bool = False) -> Encoded:
    """Look for the traces of a split by row, which without y no check can prove.

    Many very small cases get a warning. If `strict`, they are refused, and a few get the warning.
    """
    counts, sizes = data.design.counts, data.choices.sizes(None)
    # A forecast may offer fewer alternatives, but seldom in every case and unevenly.
    suspect = strict or data.choices.chosen is not None or sizes.max() < counts.smallest_set
    usual = counts.smallest_set if suspect else 2
    n_short = np.count_nonzero(sizes < usual)
    if not n_short or sizes.min() == sizes.max():
        return data
    share = 0.1 + 2 * counts.n_single / (counts.n_cases + counts.n_single)
    many = np.count_nonzero(sizes < max(2, usual / 2)) >= max(10, share * len(sizes))
    message = (
        f"In {n_short:,} of {len(sizes):,} cases there are fewer than {usual} rows, unlike at fit. "
        "If a tool split the rows, as CalibratedClassifierCV does even for a FrozenEstimator, "
        "give it cv=CaseKFold(case=...). If the cases are whole, predict_proba is right for them."
    )
    if many and strict:
        raise ValueError(message)
    if many or (strict and not counts.n_single):
        warnings.warn(message, stacklevel=3)
    return data


def _gap(data: Encoded, family: Family, params: FloatArray, loss: float) -> float:
    stages = data.blocks.map(lambda block: Predicted(block.sets, family.log_proba(block, params)))
    return Predictions(stages, data.alternatives, data.shape).log_likelihood + loss


def _joint_log_likelihood(
    results: Results, data: Encoded, predictions: Predictions, n_seen: int | None
) -> float:
    """Return the log-likelihood of each person's choices together, as a mean per case."""
    require_one_per_person(data.choices, "weight")
    blocks, unseen = data.blocks, 0.0
    if n_seen is not None:
        # The panels leave out choices that the fit never saw; they count as predicted.
        blocks = blocks.map(Block.among_first, n_seen)
        unseen = predictions.mean(
            lambda sets, log_proba: sets.at_chosen(log_proba) * (sets.chosen_alternative >= n_seen)
        )
    with blas_threads_for(0):
        total = results.family.log_likelihood(blocks, results.params)
    return total / predictions.total_weight + unseen


def _warn_of_unknown_choices(data: Encoded) -> int | None:
    """Return the number of the model's classes, if y holds other labels too."""
    if not data.unknown:
        return None
    warnings.warn(
        f"y holds {first_few(data.unknown)}, which nobody chose at fit, so the model gives it "
        "probability 0. Use stratified folds, or merge rare alternatives.",
        stacklevel=5,
    )
    return len(data.design.terms.alternatives or ())


def _predict_seen(family: Family, params: FloatArray, n_seen: int, block: Block) -> Predicted:
    log_proba = family.log_proba(block.among_first(n_seen), params)
    return Predicted(block.sets, floor_zeros(block.sets, log_proba))
