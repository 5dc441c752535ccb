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
        if fit.results.penalised:
            raise ValueError(
                f"{purpose} needs maximum-likelihood fits, but {fit.name} is penalised "
                "(alpha > 0). Refit it with alpha=0, or compare by cross-validation."
            )
        # Under separation a fit is as near a maximum as one gets.
        if not (fit.results.estimate.converged or fit.results.separated.any()):
            raise ValueError(
                f"{purpose} needs maximum-likelihood fits, but {fit.name} did not converge. "
                "Refit it with a higher max_iter."
            )
    for place, first in enumerate(fits):
        for second in fits[place + 1 :]:
            if difference := _difference(first.results, second.results):
                raise ValueError(
                    f"{purpose} needs fits to the same cases, but {first.name} and {second.name} "
                    f"were fitted on different cases: {difference}."
                )


def _difference(first: Results, second: Results) -> str | None:
    """Say how the training data of two fits differs, as far as their counts and hashes show."""
    one, other = first.census, second.census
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
    if _ids_compare(first, second) and one.fingerprint != other.fingerprint:
        return "the ids of their cases differ"
    if _labels_compare(first, second) and not _same_choices(first, second):
        return "their choices, choice sets or weights differ"
    if _pairings_compare(first, second) and one.pairings.isdisjoint(other.pairings):
        return (
            "their choices differ case by case. If the rows are only in another order, fit both "
            "models on one order"
        )
    return None


def _ids_compare(first: Results, second: Results) -> bool:
    """Tell whether both know ids of one kind; a wide frame's index may just count its rows."""
    if first.census.fingerprint is None or second.census.fingerprint is None:
        return False
    specs = first.design.spec, second.design.spec
    return len({spec.layout == "long" or spec.case is not None for spec in specs}) == 1


def _labels_compare(first: Results, second: Results) -> bool:
    """Tell whether both label the same thing; long data may have several label columns."""
    one, other = first.census.chosen, second.census.chosen
    both_long = first.design.spec.layout == second.design.spec.layout == "long"
    return one.keys() == other.keys() or (bool(one and other) and not both_long)


def _pairings_compare(first: Results, second: Results) -> bool:
    """Tell whether both hashed their choices alike: long data by its labels' spelling, if any."""
    one, other = first.census, second.census
    layouts = {first.design.spec.layout, second.design.spec.layout}
    if not (one.pairings and other.pairings) or len(layouts) > 1:
        return False
    return layouts == {"wide"} or set(map(str, one.chosen)) == set(map(str, other.chosen))


def _same_choices(first: Results, second: Results) -> bool:
    """Compare the shares, however the labels are spelled, and the nulls if they are alike."""
    one, other = first.census, second.census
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
