"""Where each person's draws go.

A person's choices rule out most of the population's tastes, so plain draws mostly miss.
Importance sampling puts them around the mode of the person's posterior instead, as widely
as its curvature says. Both are found for the standard normals behind the coefficients.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sklearn_choice._models.mixed.draws import Draws
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.panels import Persons
from sklearn_choice._typing import FloatArray

_MOST_STEPS = 40
# A mode is close enough once the next step is this long, in the posterior's deviations.
_CLOSE = 0.01
_NUDGE = 1e-3


class _Posterior(NamedTuple):
    """Each person's log-density at a point, its gradient, and a root of its inverse curvature."""

    value: FloatArray
    gradient: FloatArray
    root: FloatArray


# A trial step may overflow a log-normal; its NaN counts as no better.
@np.errstate(over="ignore", invalid="ignore")
def adapt(persons: Persons, mixing: Mixing, draws: Draws, loadings: FloatArray) -> Persons:
    """Give the persons the proposals that suit these parameters."""
    columns = persons.columns(mixing, loadings)
    n_persons, n_random = len(columns), len(mixing.random)
    nudges = _NUDGE * np.eye(n_random, 1 + n_random, 1)

    def posterior_at(normals: FloatArray) -> _Posterior:
        around = np.ones((n_persons, 1 + n_random, 1 + n_random))
        around[:, 1:] = normals[..., None] + nudges
        utility = columns @ mixing.coefficients(loadings, draws.from_normals(around))
        here, nudged = np.split(utility, [1], axis=2)
        return _posterior(persons, normals, here, (nudged - here) / _NUDGE)

    mode, reach = np.zeros((n_persons, n_random)), np.ones(n_persons)
    best = posterior_at(mode)
    for _ in range(_MOST_STEPS):
        step = (best.root @ best.root @ best.gradient[..., None])[..., 0]
        moving = reach**2 * (step * best.gradient).sum(axis=1) > _CLOSE**2
        if not moving.any():
            break
        step *= reach[:, None]
        trial = posterior_at(mode + step)
        better = moving & (trial.value > best.value)
        for kept, new in zip([mode, *best], [mode + step, *trial], strict=True):
            kept[better] = new[better]
        reach[moving] = np.where(better, np.minimum(2 * reach, 1.0), reach / 4)[moving]

    proposals = np.zeros((n_persons, 1 + n_random, 1 + n_random))
    proposals[:, 0, 0], proposals[:, 1:, 0] = 1.0, mode
    proposals[:, 1:, 1:] = best.root @ draws.rotations(persons.keys)
    return replace(persons, proposals=proposals)


def _posterior(
    persons: Persons, normals: FloatArray, utility: FloatArray, slopes: FloatArray
) -> _Posterior:
    """Use the rivals' ``(n_persons, n_rivals, 1)`` utilities and their slopes by the normals."""
    proba = utility.copy()
    value = persons.log_likelihood_in_place(proba)[:, 0] - (normals**2).sum(axis=1) / 2
    weighted = proba * slopes
    means = np.concatenate([each.sum(axis=1) for each in persons.rectangles(weighted)], axis=1)
    values, vectors = np.linalg.eigh(
        np.nan_to_num(weighted.mT @ slopes - means.mT @ means, posinf=0.0, neginf=0.0)
    )
    # The prior adds 1 to the information, which only rounding can make negative.
    root = vectors / np.sqrt(1 + np.maximum(values, 0.0))[:, None] @ vectors.mT
    return _Posterior(value, -means.sum(axis=1) - normals, root)


def drift(before: Persons, after: Persons) -> float:
    """Sum over persons the weighted squared shift of the mode, in the posterior's deviations."""
    assert before.proposals is not None
    assert after.proposals is not None
    shift = np.linalg.solve(before.proposals, after.proposals[..., :1])[:, 1:, 0]
    return float(before.sets.weights @ (shift**2).sum(axis=1))
