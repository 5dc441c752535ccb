from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from scipy.optimize import approx_fprime

from sklearn_choice._core.logit import Logit
from sklearn_choice._core.outcomes import Outcomes
from sklearn_choice._data.spec import NO_METADATA, Spec
from sklearn_choice._design.training import read_training
from sklearn_choice._models.mixed import draws as draws_module
from sklearn_choice._models.mixed.distributions import Distribution
from sklearn_choice._models.mixed.draws import Draws
from sklearn_choice._models.mixed.factors import Linear, Reported, Triangular
from sklearn_choice._models.mixed.likelihood import SimulatedLikelihood
from sklearn_choice._models.mixed.mixing import Mixing
from sklearn_choice._models.mixed.panels import by_person
from sklearn_choice._models.mixed.probabilities import MixedLogit
from sklearn_choice._models.mixed.simulation import Sampler
from tests.simulated_panels import KEYS, simulate_panel

# The terms are three constants, then x0 to x3.
RANDOM = {0: "normal", 3: "lognormal", 4: "triangular", 5: "negative_lognormal"}
MIXING = Mixing(7, {term: Distribution(name) for term, name in RANDOM.items()}, True)
PARAMS = np.array([0.9, -0.1, 0.3, -0.5, 0.4, -0.3, 0.7, 0.2, 0.5, 0.9, 0.4, 0.3, -0.2, 0.25])
DRAWS = Draws(tuple(MIXING.random.values()), 24, 0)
UNITS = np.array([0.5, 1.0, 2.0, 3.0])
# No price, and a normal, a log-normal and a fixed scale.
PRICES = [None, 0, 3, 6]


def read(*, panel=True, offset=1.0, scale=None):
    X, y = simulate_panel(np.ones((8, 4)), 4, n_alternatives=4, uneven=True)
    X = X.assign(weight=1.0 + X["person"] % 3, offset=offset * np.sin(X.index))
    X["survey"] = X["case"] % 3
    keys = KEYS | {"panel": "person" if panel else None, "scale": scale}
    spec = Spec(**keys, features=["x0", "x1", "x2", "x3"], weight="weight", offset="offset")
    return read_training(spec, X, y, NO_METADATA, owner="test").blocks


def simulate(blocks, mixing, n_draws=8, params=PARAMS):
    anchor = Reported(mixing).loadings(0.9 * params)
    return blocks.rebuild(by_person).map(Sampler(n_draws, 0).simulate, mixing, anchor)


def coefficients_by_hand(factor, draws, price):
    """Return a row of coefficients per draw."""
    values = np.tile(PARAMS[:7], (draws.shape[1], 1))
    values[:, list(RANDOM)] += (factor @ draws[1:]).T
    values[:, [3, 5]] = np.exp(values[:, [3, 5]]) * [1, -1]
    return values if price is None else values[:, [price]] * np.where(np.eye(7)[price], -1, values)


def cholesky_factor():
    (a, b, c), spreads = PARAMS[11:], PARAMS[7:11]
    correlations = [[1, a, 0, b], [a, 1, 0, c], [0, 0, 1, 0], [b, c, 0, 1]]
    return np.linalg.cholesky(correlations * np.outer(spreads, spreads))


@pytest.mark.parametrize(("offset", "price"), [(1.0, None), (1000.0, None), (1.0, 3), (1.0, 6)])
def test_likelihood_matches_brute_force(offset, price):
    blocks, mixing = read(offset=offset), replace(MIXING, price=price)
    (block,), loadings = blocks, Reported(mixing).loadings(PARAMS)
    factor = loadings[list(RANDOM), 1:]
    np.testing.assert_allclose(
        factor @ factor.T, cholesky_factor() @ cholesky_factor().T, atol=1e-12
    )
    for batch in simulate(blocks, mixing):
        (found,) = batch.expect(loadings, lambda _: [])
        all_draws, log_weights = batch.proposals.draws(loadings, slice(None))
        for place, draws in enumerate(all_draws):
            own = block.sets.panel == batch.sets.cases[place]
            logs = log_weights[place] + [
                block.sets.at_chosen(Logit().log_proba(block, coefficients))[own].sum()
                for coefficients in coefficients_by_hand(factor, draws, price)
            ]
            assert found[place] == pytest.approx(special.logsumexp(logs), abs=1e-10)


@pytest.mark.parametrize(("offset", "price"), [(1.0, None), (1000.0, None), (1.0, 3), (1.0, 6)])
def test_predictions_match_brute_force(offset, price):
    (block,), flips = read(offset=offset), np.array([1, -1, 1, -1])
    family = MixedLogit(replace(MIXING, price=price, flips=flips), DRAWS)
    coefficients = coefficients_by_hand(cholesky_factor() * flips, DRAWS.common, price)
    logs = np.array([Logit().log_proba(block, each) for each in coefficients])

    np.testing.assert_allclose(family.proba(block, PARAMS), np.exp(logs).mean(axis=0), atol=1e-14)
    expected = special.logsumexp(logs, axis=0) - np.log(len(logs))
    np.testing.assert_allclose(family.log_proba(block, PARAMS), expected, atol=1e-12)
    log_sums = np.mean([Logit().log_sum(block, each) for each in coefficients], axis=0)
    np.testing.assert_allclose(family.log_sum(block, PARAMS), log_sums)


@pytest.mark.parametrize("price", PRICES)
def test_mean_coefficients_match_many_draws(price):
    draws = replace(DRAWS, n_draws=2**13).common
    expected = coefficients_by_hand(cholesky_factor(), draws, price).mean(axis=0)
    found = replace(MIXING, price=price).mean_coefficients(PARAMS)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("price", "scale"), [(None, None), (0, "survey"), (3, None), (6, "survey")]
)
def test_derivatives_match_finite_differences(price, scale):
    mixing = replace(MIXING, price=price, n_scales=2 * bool(scale))
    params, blocks = (
        np.insert(PARAMS, 7, [0.7, 1.4][: mixing.n_scales]),
        read(panel=price != 3, scale=scale),
    )
    batches = simulate(blocks, mixing, params=params)
    form = Linear(mixing, 0.8 * params, UNITS) if price == 3 else Reported(mixing)

    def loss(params, with_hessian=False):
        return batches.sum(SimulatedLikelihood(form).loss, params, with_hessian).mean()

    exact = loss(params, True)
    numeric = approx_fprime(params, lambda p: np.append((at := loss(p)).value, at.gradient))
    np.testing.assert_allclose(exact.gradient, numeric[0], atol=1e-6)
    np.testing.assert_allclose(exact.hessian, numeric[1:], atol=2e-6)

    (block,), family = blocks, MixedLogit(mixing, DRAWS)
    size, outcomes = family.proba(block, params) ** 2, Outcomes(block.sets.alternative, 4)

    def predictions(params):
        logs = np.where(size, family.log_proba(block, params), 0.0)
        return [*outcomes.of_cells(size * logs), family.log_sum(block, params) @ block.sets.weights]

    exact = [
        *family.log_proba_gradient(block, params, size, outcomes),
        family.log_sum_gradient(block, params),
    ]
    np.testing.assert_allclose(exact, approx_fprime(params, predictions), atol=1e-5)


def test_forms_of_the_parameters():
    linear = Linear(MIXING, 0.8 * PARAMS, UNITS)
    moved = PARAMS * np.where(np.arange(14) == 8, -1, 1)
    reported = linear.report(moved)
    ours, theirs = linear.loadings(moved), Reported(MIXING).loadings(reported)
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-12)
    assert (MIXING.spreads(reported) > 0).all()
    forward = approx_fprime(moved, linear.report)
    np.testing.assert_allclose(linear.to_reported(moved) @ forward, np.eye(14), atol=1e-5)

    triangular = Triangular(replace(MIXING, flips=np.array([1, -1, 1, -1])))
    numeric = approx_fprime(PARAMS, lambda params: triangular.loadings(params).ravel())
    np.testing.assert_allclose(triangular.jacobian(PARAMS).reshape(14, -1).T, numeric, atol=1e-6)
    impossible = triangular.loadings(np.append(PARAMS[:11], [1.2, 0.9, -0.9]))
    np.testing.assert_allclose(np.linalg.norm(impossible[list(RANDOM), 1:], axis=1), PARAMS[7:11])


def test_cutting_the_draws_into_parts_changes_nothing(monkeypatch):
    blocks = read(offset=300.0)
    batches, (block,) = simulate(blocks, MIXING, 24), blocks

    def results():
        loss = batches.sum(SimulatedLikelihood(Reported(MIXING)).loss, PARAMS, True)
        means = batches.items[-1].conditional_means()
        log_proba = MixedLogit(MIXING, DRAWS).log_proba(block, PARAMS)
        return loss.value, loss.gradient, loss.hessian, means, log_proba

    whole = results()
    monkeypatch.setattr(draws_module, "_STEP_VALUES", 60)
    monkeypatch.setattr(draws_module, "_MOST_VALUES", 60)
    for in_parts, expected in zip(results(), whole, strict=True):
        np.testing.assert_allclose(in_parts, expected, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("normal", stats.norm(0.3, 0.5)),
        ("lognormal", stats.lognorm(0.5, scale=np.exp(0.3))),
        ("uniform", stats.uniform(-0.2, 1.0)),
        ("triangular", stats.triang(0.5, -0.2, 1.0)),
    ],
)
def test_distributions_match_scipy(name, law):
    distribution = Distribution(name)
    expected = law.mean(), law.std(), law.median(), law.sf(0)
    assert distribution.describe(0.3, 0.5) == pytest.approx(expected)

    mixing, loadings = Mixing(7, {3: distribution}), np.outer(np.eye(7)[3], [0.3, 0.5])
    proposals = Sampler(500, 0).simulate(by_person(read().items)[-1], mixing, loadings).proposals
    draws, log_weights = proposals.draws(loadings, slice(1))
    common = Draws((distribution,), 500, 0).common
    for each, weights in [(draws[0], np.exp(log_weights[0])), (common, np.full(500, 1 / 500))]:
        (values,) = mixing.coefficients(loadings, each)
        np.testing.assert_allclose(
            (values[:, None] >= values) @ weights, law.cdf(values), atol=0.02
        )


def test_unbalanced_panels_need_little_padding():
    X, y = simulate_panel(np.ones((300, 1)), 30, n_alternatives=12, uneven=True)
    persons = by_person(read_training(Spec(**KEYS), X, y, NO_METADATA, owner="test").blocks.items)
    assert sum(batch.offset.size for batch in persons) < 1.3 * (y == 0).sum()


@pytest.mark.parametrize("seed", range(3))
def test_few_heavy_tailed_points_also_integrate_a_wider_normal(seed):
    points, log_weights = draws_module.heavy_tailed_points(5, 32, seed)
    points, weights = points[1:], np.exp(log_weights)
    np.testing.assert_allclose(points * weights @ points.T, np.eye(5), atol=1e-6)
    wide, standard = (stats.norm(0, spread).logpdf(points).sum(axis=0) for spread in (2, 1))
    assert weights @ np.exp(wide - standard) == pytest.approx(1, abs=0.05)
