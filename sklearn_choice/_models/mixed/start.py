"""Where the search begins: at the fit without spreads."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.estimation import Estimate, extend
from sklearn_choice._core.linalg import independent_columns
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.scale import linearised
from sklearn_choice._core.solver import Loss, Options
from sklearn_choice._design.design import Encoded
from sklearn_choice._models.mixed.factors import Reported
from sklearn_choice._models.mixed.likelihood import SimulatedLikelihood
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.panels import Persons
from sklearn_choice._models.mixed.simulation import Sampler
from sklearn_choice._results.family import Family
from sklearn_choice._typing import BoolArray, FloatArray

# Each random term starts by adding this standard deviation to utility, or to its logarithm.
_FIRST_SPREAD = 0.5
# The least eigenvalue of the first correlation matrix.
_LEAST_VARIANCE = 1e-3


def fit_without_spreads(
    mixing: Mixing,
    logit: Family,
    training: Encoded,
    persons: Batches[Persons],
    parameters: Parameters,
) -> Estimate:
    """Fit the locations alone; for a log-normal term, the coefficient itself."""
    table = parameters.head(mixing.n_locations).changed(..., start=np.nan)
    terms, signs = mixing.terms[mixing.signs != 0], mixing.signs[mixing.signs != 0]
    fixed, price = signs * np.exp(table.fixed[terms]), mixing.price
    linear = table = table.changed(
        terms, kinds=Kind.SLOPE, fixed=fixed, lower=-np.inf, upper=np.inf
    )
    utility = slice(mixing.n_terms)
    if price is not None:
        # Constraints on sums of money are not linear. Here they only tell what is identified.
        fixed = table.fixed[utility] * np.nan_to_num(table.fixed[price])
        fixed[price] = -table.fixed[price]
        linear = table.changed(utility, fixed=fixed, lower=-np.inf, upper=np.inf, multiplies=0.0)
    found = logit.maximize(training, linear, Options()).estimate

    def structure(block: Block) -> Loss:
        return Logit().structure(
            linearised(block, found.params, mixing.n_scales)[0] if mixing.n_scales else block
        )

    # The logit's own may come from some of the cases, which depend on the order of the rows.
    information = training.blocks.sum(structure).mean().hessian
    assert information is not None
    if price is None:
        return replace(found, information=information)

    start, jacobian, scale = found.params.copy(), np.eye(len(table)), -found.params[price]
    if not scale or found.unbounded[price].any():
        raise ValueError(
            "The coefficient of the column that wtp_price= names is 0 or has no finite estimate, "
            "so it cannot turn utility into money. Fit without wtp_price= to see why."
        )
    start[utility] /= scale
    jacobian[utility] *= scale
    jacobian[utility, price], start[price] = start[utility], scale
    information, plain = jacobian.T @ information @ jacobian, replace(mixing, random={})
    likelihood = SimulatedLikelihood(Reported(plain))
    batches = persons.map(Sampler(1, 0).simulate, plain, start[:, None])
    none = np.zeros(0, dtype=bool)
    return extend(
        found, likelihood, batches, table, start, Options(), information=information, omitted=none
    )


def spreading(logit: Estimate, mixing: Mixing, parameters: Parameters) -> BoolArray:
    """Mark the random terms whose spread the data can tell.

    A column that is collinear with fixed terms has no location, but it can still have a
    spread: that is an error component.
    """
    terms, scale = mixing.terms, np.sqrt(logit.information.diagonal())
    located = ~logit.omitted[parameters.tie[terms]] | (mixing.signs == 0)
    usable = (scale[terms] > 0) & ~logit.unbounded[terms].any(axis=1) & located
    kept = terms[usable]
    cosines = logit.information[np.ix_(kept, kept)] / np.outer(scale[kept], scale[kept])
    # Independent terms add the outer products of their columns, whose Gram matrix this is.
    usable[usable] = independent_columns(cosines if mixing.correlated else cosines**2)
    return usable


def omitted_pairs(mixing: Mixing, parameters: Parameters, spreading: BoolArray) -> BoolArray:
    """Mark the spreads and correlations of terms without a spread; a tie needs one with."""
    spreading, (later, earlier) = spreading & (mixing.spreads(parameters.fixed) != 0), mixing.pairs
    ties = parameters.tie[mixing.n_locations :]
    return ~np.isin(ties, ties[spreading[later] & spreading[earlier]])


def start_and_information(
    logit: Estimate, mixing: Mixing, parameters: Parameters, spreading: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Start near the logit's fit, and measure steps by how they change utility."""
    locations, information = logit.params.copy(), logit.information.copy()
    spreads, weights = np.zeros((2, len(mixing.random)))
    for row in np.flatnonzero(spreading):
        term = mixing.terms[row]
        distribution, unit = mixing.random[term], information[term, term] ** -0.5
        if distribution.sign:
            size = max(distribution.sign * locations[term], 0.1 * unit)
            locations[term], spreads[row] = np.log(size), _FIRST_SPREAD
            information[term] *= distribution.sign * max(size, unit)
            information[:, term] *= distribution.sign * max(size, unit)
        else:
            spreads[row] = _FIRST_SPREAD * unit / distribution.std
        weights[row] = information[term, term]
    n_correlations = len(mixing.pairs[0]) - len(spreads)
    start = parameters.guess(np.concatenate([locations, spreads, np.zeros(n_correlations)]))
    own = np.diag(np.append(weights, np.ones(n_correlations)))
    return _with_possible_correlations(start, mixing, parameters), block_diag(information, own)


def _with_possible_correlations(
    start: FloatArray, mixing: Mixing, parameters: Parameters
) -> FloatArray:
    """Project by turns on the possible correlations and on the constraints."""
    is_correlation = parameters.of_kind(Kind.CORRELATION)
    for _ in range(500):
        values, axes = np.linalg.eigh(mixing.correlations(start))
        if (values > _LEAST_VARIANCE / 10).all():
            return start
        matrix = axes * np.maximum(values, _LEAST_VARIANCE) @ axes.T
        start[is_correlation] = matrix[mixing.pairs][len(values) :]
        start = parameters.clipped(start)
    raise ValueError(
        "No correlation matrix of full rank meets fixed=, tied= and bounds= on "
        f"{parameters.listed(is_correlation & parameters.is_constrained)}."
    )
