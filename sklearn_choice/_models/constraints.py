"""What `fixed`, `tied`, `bounds` and the penalty's parameters do to the parameter table."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import compress, cycle
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sklearn_choice._core.block import Block
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._design.design import Encoded
from sklearn_choice._results.family import Family
from sklearn_choice._typing import BoolArray, FloatArray, Name

_SHAPES = {
    "fixed": "a dict of terms and finite numbers, such as {'price': -1, ('time', 'car'): 0}",
    "tied": "a list of lists of terms, such as [['wait', 'walk']]",
    "bounds": "a dict of terms and (low, high), with low below high, such as {'price': (None, 0)}",
    "penalty_weights": "a dict of terms or columns and numbers from 0 up, such as {'price': 0}",
}


def named_terms(fixed: Any, tied: Any, bounds: Any) -> list[Any]:
    """Check the shapes of the constraints, and list the terms that they name."""
    return [*_fixed(fixed), *(term for group in _tied(tied) for term in group), *_bounds(bounds)]


def constrain(parameters: Parameters, fixed: Any, tied: Any, bounds: Any) -> Parameters:
    """Enter the constraints. What holds for one term of a tie holds for all."""
    parameters = _with_ties(parameters, _tied(tied))
    for term, (low, high) in _bounds(bounds).items():
        places = _with_their_ties(parameters, term, "bounds")
        lower, upper = parameters.lower[places], parameters.upper[places]
        parameters = parameters.changed(
            places, lower=np.maximum(lower, low), upper=np.minimum(upper, high)
        )
    for term, value in _fixed(fixed).items():
        places = _with_their_ties(parameters, term, "fixed")
        if (places & parameters.is_fixed & (parameters.fixed != value)).any():
            raise ValueError(
                f"fixed= gives different values to {parameters.listed(places)}. A term has one "
                "value, and tied terms share it."
            )
        parameters = parameters.changed(places, fixed=value)
    lower, upper, values = parameters.lower, parameters.upper, parameters.fixed
    if (impossible := (lower > upper) | (values < lower) | (values > upper)).any():
        raise ValueError(
            f"No value of {parameters.listed(impossible)} lies within its bounds and meets "
            "fixed= and tied=."
        )
    return parameters


def penalise(parameters: Parameters, alpha: float, l1_ratio: float, weights: Any) -> Parameters:
    """Put the elastic net on the slopes. A tie counts once, with its terms' mean weight."""
    weights = _numbers("penalty_weights", weights, least=0.0)
    if not (alpha or weights):
        return parameters
    is_slope = _slopes(parameters)
    factor = is_slope.astype(float)
    # A single term's weight overrules that of its column, whatever their order.
    named = [(parameters.positions(term, "penalty_weights"), weights[term]) for term in weights]
    for places, weight in sorted(named, key=lambda pair: -len(pair[0])):
        if weight and not is_slope[places].all():
            raise ValueError(
                f"penalty_weights= names {parameters.names[places[0]][0]!r}, but only slopes take "
                "a penalty."
            )
        factor[places] = weight
    tie = parameters.tie
    factor = alpha * ~parameters.is_fixed * np.bincount(tie, factor)[tie] / np.bincount(tie)[tie]
    return parameters.changed(..., l1=factor * l1_ratio, l2=factor * (1 - l1_ratio))


def standardise(parameters: Parameters, features: list[Name], spreads: FloatArray) -> Parameters:
    """Penalise each slope as that of its column divided by its spread.

    `features` and `spreads` describe the design's terms, which a table may repeat class by class.
    """
    by_feature = defaultdict(list)
    for feature, spread in zip(features, spreads.tolist(), strict=True):
        by_feature[feature].append(spread)
    in_turn = {feature: cycle(own) for feature, own in by_feature.items()}
    factor, is_slope = np.ones(len(parameters)), _slopes(parameters)
    factor[is_slope] = [next(in_turn[name]) for name in compress(parameters.columns, is_slope)]
    return parameters.changed(..., l1=parameters.l1 * factor, l2=parameters.l2 * factor**2)


def weigh_scales(parameters: Parameters, family: Family, training: Encoded) -> Parameters:
    """Say how many of the choices each scale governs. Those of groups precede the lambdas."""
    scales = np.flatnonzero(parameters.of_kind(Kind.SCALE))
    groups, lambdas = np.split(scales, [len((training.design.scale_levels or [])[1:])])
    if len(groups):
        totals = training.blocks.sum(_weights_by_group, len(groups) + 1)
        parameters = parameters.changed(groups, multiplies=totals[1:] / totals.sum())
    return parameters.changed(lambdas, divides=family.shares_within_nests(training))


def _slopes(parameters: Parameters) -> BoolArray:
    """Mark the slopes, but for the scale of willingness-to-pay space."""
    return parameters.of_kind(Kind.SLOPE) & (parameters.multiplies == 0)


def _weights_by_group(block: Block, n_groups: int) -> FloatArray:
    assert block.sets.scale is not None
    return np.bincount(block.sets.scale, block.sets.weights, n_groups).astype(float)


def _with_ties(parameters: Parameters, groups: list[Any]) -> Parameters:
    """Join the groups, and those that share a term.

    Names that stand for equally many terms, as one per class, are joined term by term.
    """
    if not groups:
        return parameters
    pairs = list(enumerate(parameters.tie))
    kinds = np.where(parameters.of_kind(Kind.CONSTANT), Kind.SLOPE, parameters.kinds)
    for group in groups:
        named = [parameters.positions(term, "tied") for term in group]
        places = [place for own in named for place in own]
        if len(set(places)) < 2:
            raise ValueError(f"tied= needs at least two terms in each list; got {group!r}.")
        if len(found := set(kinds[places].tolist())) > 1:
            raise ValueError(f"tied= joins a {' and a '.join(sorted(found))} in {group!r}.")
        in_step = len(named) > 1 and len(set(map(len, named))) == 1
        pairs += zip(cycle(named[0] if in_step else places[:1]), places)
    graph = sparse.coo_array((np.ones(len(pairs)), tuple(np.transpose(pairs))))
    _, component = connected_components(graph, directed=False)
    return parameters.changed(..., tie=np.unique(component, return_index=True)[1][component])


def _with_their_ties(parameters: Parameters, term: Any, role: str) -> Any:
    return np.isin(parameters.tie, parameters.tie[parameters.positions(term, role)])


def _fixed(fixed: Any) -> Mapping[Any, float]:
    return _numbers("fixed", fixed, least=-np.inf)


def _numbers(role: str, given: Any, least: float) -> Mapping[Any, float]:
    given = {} if given is None else given
    if not isinstance(given, Mapping) or not all(
        isinstance(value, Real) and np.isfinite(float(value)) and float(value) >= least
        for value in given.values()
    ):
        raise _wrong_shape(role, given)
    return given


def _tied(tied: Any) -> list[Any]:
    groups = [] if tied is None else tied
    if not isinstance(groups, list | tuple) or not all(
        isinstance(group, list | set | tuple) and not any(isinstance(term, list) for term in group)
        for group in groups
    ):
        raise _wrong_shape("tied", tied)
    return list(groups)


def _bounds(bounds: Any) -> dict[Any, tuple[float, float]]:
    try:
        limits = {
            term: (-np.inf if low is None else low + 0.0, np.inf if high is None else high + 0.0)
            for term, (low, high) in ({} if bounds is None else bounds).items()
        }
    except (AttributeError, TypeError, ValueError):
        raise _wrong_shape("bounds", bounds) from None
    if not all(low < high for low, high in limits.values()):
        raise _wrong_shape("bounds", bounds)
    return limits


def _wrong_shape(role: str, given: Any) -> ValueError:
    return ValueError(f"{role} must be {_SHAPES[role]}; got {given!r}.")
