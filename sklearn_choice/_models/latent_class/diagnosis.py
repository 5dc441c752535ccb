"""Classes that the data does not support: empty, duplicate and runaway ones."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy import linalg

from sklearn_choice._core.estimation import Estimate
from sklearn_choice._core.linalg import submatrix
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._models.latent_class.likelihood import LatentClasses
from sklearn_choice._typing import FloatArray

# A class is empty if it holds less than this share of one person.
_EMPTY = 0.05
# Two classes are the same if their utilities differ by less than this.
_SAME = 0.01
# The likelihood is flat where it has kept less than this share of its information.
_FLAT = 1e-7


def redundant_classes(
    classes: LatentClasses, estimate: Estimate, sizes: FloatArray
) -> dict[int, int | None]:
    """Map each class that repeats another to that one, and each empty one to None."""
    coefficients, own = classes.split(estimate.params)[0], classes.terms_of(0)
    information = classes.n_classes * estimate.information[own, own]
    found: dict[int, int | None] = {}
    for first, second in combinations(range(classes.n_classes), 2):
        gap = coefficients[first] - coefficients[second]
        if first not in found and gap @ information @ gap < _SAME**2:
            found[second] = first
    return dict.fromkeys(np.flatnonzero(sizes < _EMPTY).tolist()) | found


def without_invalid_errors(
    classes: LatentClasses,
    estimate: Estimate,
    parameters: Parameters,
    redundant: dict[int, int | None],
    max_iter: int,
) -> Estimate:
    """Mark the terms of redundant classes as on the model's boundary, and find runaway ones."""
    owner = classes.owners
    involved = [number for pair in redundant.items() for number in pair if number is not None]
    # Log-odds against a redundant first class mean nothing either.
    on_bound = np.isin(owner, involved) | (parameters.of_kind(Kind.MEMBERSHIP) & (0 in involved))
    moving = estimate.identified & ~np.isin(owner, list(redundant))

    information = submatrix(parameters.to_free(estimate.information), moving)
    # A penalty of either kind keeps a term from running away.
    hessian = submatrix(estimate.hessian + np.diag(parameters.l1 + parameters.l2), moving)
    values, vectors = linalg.eigh(hessian, information)
    flat = vectors[:, np.abs(values) < _FLAT] * np.sqrt(information.diagonal())[:, None]
    # One term for each flat direction stays out of the inverse.
    held = linalg.qr(flat.T, mode="r", pivoting=True)[1][: flat.shape[1]]
    flat = flat @ np.linalg.inv(flat[held])
    unbounded = np.zeros((len(moving), len(held)))
    unbounded[moving] = flat * (np.abs(flat) > 1e-3) / np.sqrt(information.diagonal())[:, None]
    moving[np.flatnonzero(moving)[held]] = False
    return replace(
        estimate,
        on_bound=estimate.on_bound | (on_bound & ~estimate.omitted),
        unbounded=parameters.to_terms(unbounded),
        identified=moving,
        # Where the likelihood is flat, the solver stops early without calling that a maximum.
        converged=estimate.converged
        or (estimate.n_iter < max_iter and bool(redundant or len(held))),
    )
