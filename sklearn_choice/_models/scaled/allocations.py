"""Groups of terms that sum to one, for a solver that knows only bounds on single terms."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linprog

from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._typing import FloatArray


def centred(parameters: Parameters, params: FloatArray) -> FloatArray:
    """Give the allocations the most even values that their constraints allow."""
    groups, is_allocation = parameters.sums_to_one, parameters.of_kind(Kind.ALLOCATION)
    if not groups:
        return params
    # The variables are the allocations, and then the least open one of each group.
    terms, is_open = np.flatnonzero(is_allocation), ~parameters.is_fixed[is_allocation]
    member, same = np.array([np.isin(terms, group) for group in groups]), np.eye(len(terms))
    ties = same - same[np.searchsorted(terms, parameters.tie[terms])]
    limits = np.where(parameters.is_fixed, parameters.fixed, [parameters.lower, parameters.upper])
    solution = linprog(
        np.append(np.zeros(len(terms)), -np.ones(len(groups))),
        A_ub=np.hstack([-same, member.T])[is_open],
        b_ub=np.zeros(is_open.sum()),
        A_eq=np.pad(np.vstack([member, ties]), [(0, 0), (0, len(groups))]),
        b_eq=np.append(np.ones(len(groups)), np.zeros(len(terms))),
        bounds=[*limits.T[terms], *[(0, 1)] * len(groups)],
    )
    if not solution.success:
        raise ValueError(
            "An alternative's allocations must sum to 1, which fixed=, tied= and bounds= do not "
            f"allow for {parameters.listed(is_allocation & parameters.is_constrained)}."
        )
    for group in groups:
        tied = parameters.is_tied[group] & ~parameters.is_fixed[group]
        if tied.any() and (tied | parameters.is_fixed[group]).all():
            raise ValueError(
                f"One of the allocations of {parameters.names[group[0]][1]!r} must stay out of "
                "tied=, to take what the others leave of 1. For equal shares, use fixed=."
            )
    params = params.copy()
    params[terms] = solution.x[: len(terms)]
    return params


def with_roomiest_last(parameters: Parameters, params: FloatArray) -> Parameters:
    """Let the term that is furthest from its bounds take the remainder of each sum."""
    if not parameters.sums_to_one:
        return parameters
    room = np.where(parameters.is_fixed, -1.0, _room(parameters, params).min(axis=0))
    groups = [sorted(group, key=room.__getitem__) for group in parameters.sums_to_one]
    return replace(parameters, sums_to_one=groups)


def keeping_remainders_valid(parameters: Parameters, params: FloatArray) -> Parameters:
    """Bound the free terms near `params`, so that no remainder can cross a bound of its own."""
    if not parameters.sums_to_one:
        return parameters
    lower, upper, room = parameters.lower.copy(), parameters.upper.copy(), _room(parameters, params)
    for last, others in parameters.remainders.items():
        heads = [head for head in parameters.tie[others] if parameters.free[head]]
        for head in heads:
            upper[head] = min(upper[head], params[head] + room[0, last] / len(heads))
            lower[head] = max(lower[head], params[head] - room[1, last] / len(heads))
    return replace(parameters, lower=lower, upper=upper)


def _room(parameters: Parameters, params: FloatArray) -> FloatArray:
    """Return how far each term may fall and rise. The others' bounds at 0 keep it below 1."""
    upper = np.where(parameters.upper < 1, parameters.upper, np.inf)
    return np.array([params - parameters.lower, upper - params]).clip(min=0)
