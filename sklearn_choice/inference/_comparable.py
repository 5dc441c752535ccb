"""Whether the likelihoods of two fits can be set against each other."""

from collections.abc import Sequence

import numpy as np

from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._results.results import Results
from sklearn_choice._results.summary import null_name_of
from sklearn_choice._words import counted


def require_comparable(fits: Sequence[ModelOnData], purpose: str) -> None:
    """Refuse fits that are no maxima of a likelihood of the same choices."""
    for fit in fits:
        fit.results.require_coefficients()
        if not fit.results.is_fit:
            raise ValueError(f"{purpose} needs fits, but {fit.name} {fit.results.why_no_lr_test}.")
        if fit.results.penalised:
            raise ValueError(
                f"{purpose} needs maximum-likelihood fits, but {fit.name} is penalised "
                "(alpha > 0). Refit it with alpha=0, or compare by cross-validation."
            )
        if not fit.results.estimate.at_maximum:
            raise ValueError(
                f"{purpose} needs maximum-likelihood fits, but {fit.name} did not converge. "
                "Refit it with a higher max_iter."
            )
    for place, first in enumerate(fits):
        for second in fits[place + 1 :]:
            if difference := training_difference(first.results, second.results):
                raise ValueError(
                    f"{purpose} needs fits to the same cases, but {first.name} and {second.name} "
                    f"were fitted on different cases: {difference}."
                )


def training_difference(first: Results, second: Results) -> str | None:
    """Say how the training data of two fits differs, as far as their counts and hashes show."""
    one, other = first.counts, second.counts
    if one.n_cases != other.n_cases:
        return (
            f"{counted(one.n_cases, 'case')} against {other.n_cases:,}. If missing values dropped "
            "some, remove those cases before fitting either model"
        )
    if one.n_cells != other.n_cells:
        return f"their choice sets hold {one.n_cells:,} and {other.n_cells:,} alternatives in all"
    if first.sampling_weights != second.sampling_weights or not np.isclose(
        first.n_cases, second.n_cases, rtol=1e-9
    ):
        return "their weights differ"
    if one.ids_differ(other):
        return "the ids of their cases differ"
    if one.labels_compare(other) and not _same_choices(first, second):
        return "their choices, choice sets or weights differ"
    if one.pairings_differ(other):
        return (
            "their choices differ case by case. If the rows are only in another order, fit both "
            "models on one order"
        )
    return None


def _same_choices(first: Results, second: Results) -> bool:
    """Compare the shares, however the labels are spelled, and the nulls if they are alike."""
    one, other = first.counts, second.counts
    if one.chosen.keys() == other.chosen.keys():
        counts = [list(one.chosen.values()), [other.chosen[label] for label in one.chosen]]
    else:
        counts = [sorted(one.chosen.values()), sorted(other.chosen.values())]
    shares = np.divide(counts[0], one.total_weight), np.divide(counts[1], other.total_weight)
    if len(shares[0]) != len(shares[1]) or not np.allclose(*shares, rtol=1e-9, atol=0):
        return False
    if first.design.spec.offset is not None or null_name_of(first) != null_name_of(second):
        return True
    return bool(np.isclose(first.log_likelihood_null, second.log_likelihood_null, rtol=1e-8))
