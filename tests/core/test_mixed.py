import numpy as np
import pytest
from scipy import special, stats
from scipy.optimize import approx_fprime

from sklearn_choice._core.logit import Logit
from sklearn_choice._data.spec import NO_METADATA, Spec
from sklearn_choice._design.training import read_training
from sklearn_choice._models.mixed import draws as draws_module
from sklearn_choice._models.mixed.draws import Draws
from sklearn_choice._models.mixed.mixing import DISTRIBUTIONS, Mixing
from sklearn_choice._models.mixed.panels import by_person
from sklearn_choice._models.mixed.probabilities import MixedLogit
from tests.simulated_panels import KEYS, simulate_panel

# The terms are three constants, then x0 to x3.
RANDOM = {0: "normal", 3: "lognormal", 4: "triangular", 5: "negative_lognormal"}
LOADINGS = np.array([0.2, -0.1, 0.3, -0.5, 0.4, -0.3, 0.7, 0.6, -0.5, 0.9, 0.4, 0.3, -0.2, 0.25])


def set_up(*, panel=True, scale=1.0, n_draws=24):
    X, y = simulate_panel(np.ones((25, 4)), 6, n_alternatives=4, uneven=True)
    X = X.assign(weight=1.0 + X["person"] % 3, offset=scale * np.sin(X.index))
    keys = KEYS | {"panel": "person" if panel else None}
    spec = Spec(**keys, features=["x0", "x1", "x2", "x3"], weight="weight", offset="offset")
    training = read_training(spec, X, y, NO_METADATA, owner="test")
    mixing = Mixing(7, {term: DISTRIBUTIONS[name] for term, name in RANDOM.items()}, True)
    draws = Draws(tuple(mixing.random.values()), n_draws, 0)
    family = MixedLogit(mixing, draws, 0.9 * LOADINGS if panel else None)
    return family, training.blocks.rebuild(family.persons), list(training.blocks)


def coefficients_by_hand(draws):
    m, (s0, s3, s4, s5, l30, l50, l53) = LOADINGS[:7], LOADINGS[7:]
    _, z0, z3, z4, z5 = draws
    coefficients = np.tile(m, (len(z0), 1))
    coefficients[:, 0] += s0 * z0
    coefficients[:, 3] = np.exp(m[3] + l30 * z0 + s3 * z3)
    coefficients[:, 4] += s4 * z4
    coefficients[:, 5] = -np.exp(m[5] + l50 * z0 + l53 * z3 + s5 * z5)
    return coefficients


@pytest.mark.parametrize("scale", [1.0, 1000.0])
def test_likelihood_and_conditional_means_match_brute_force(scale):
    family, persons, (block,) = set_up(scale=scale, n_draws=8)
    for batch in persons:
        found = family.likelihood.log_likelihoods(batch, LOADINGS)
        means = family.likelihood.conditional_means(batch, LOADINGS)
        all_draws, log_weights = family.draws.of(batch.proposals, slice(None))
        for place, draws in enumerate(all_draws):
            own = block.sets.panel == batch.sets.cases[place]
            coefficients = coefficients_by_hand(draws)
            logs = log_weights[place] + [
                block.sets.at_chosen(Logit().log_proba(block, c))[own].sum() for c in coefficients
            ]
            assert found[place] == pytest.approx(special.logsumexp(logs), abs=1e-10)
            expected = special.softmax(logs) @ coefficients[:, list(RANDOM)]
            np.testing.assert_allclose(means[place], expected)


@pytest.mark.parametrize("scale", [1.0, 1000.0])
def test_predictions_match_brute_force(scale):
    family, _, (block,) = set_up(scale=scale)
    mixing, params = family.mixing.report(LOADINGS)
    family, coefficients = (
        MixedLogit(mixing, family.draws, None),
        coefficients_by_hand(family.draws.common),
    )
    logs = np.array([Logit().log_proba(block, c) for c in coefficients])

    np.testing.assert_allclose(family.proba(block, params), np.exp(logs).mean(axis=0), atol=1e-14)
    expected = special.logsumexp(logs, axis=0) - np.log(len(logs))
    np.testing.assert_allclose(family.log_proba(block, params), expected, atol=1e-12)
    log_sums = np.mean([Logit().log_sum(block, c) for c in coefficients], axis=0)
    np.testing.assert_allclose(family.log_sum(block, params), log_sums)


@pytest.mark.parametrize("panel", [True, False])
def test_derivatives_match_finite_differences(panel):
    family, persons, _ = set_up(panel=panel)

    def loss(loadings, with_hessian=False):
        return persons.sum(family.likelihood.loss, loadings, with_hessian).mean()

    exact = loss(LOADINGS, True)
    gradient = approx_fprime(LOADINGS, lambda loadings: loss(loadings).value)
    hessian = approx_fprime(LOADINGS, lambda loadings: loss(loadings).gradient)
    np.testing.assert_allclose(exact.gradient, gradient, atol=1e-6)
    np.testing.assert_allclose(exact.hessian, hessian, atol=1e-6)


def test_cutting_the_draws_into_parts_changes_nothing(monkeypatch):
    family, persons, (block,) = set_up(scale=300.0)
    params = family.mixing.report(LOADINGS)[1]

    def results():
        loss = persons.sum(family.likelihood.loss, LOADINGS, True)
        means = family.likelihood.conditional_means(persons.items[-1], LOADINGS)
        return loss.value, loss.gradient, loss.hessian, means, family.log_proba(block, params)

    whole = results()
    monkeypatch.setattr(draws_module, "_MOST_VALUES", 200)
    for in_parts, expected in zip(results(), whole, strict=True):
        np.testing.assert_allclose(in_parts, expected, atol=1e-8)


def test_reported_form_is_positive_and_turns_back():
    family, _, _ = set_up()
    mixing, params = family.mixing.report(LOADINGS)
    assert params[7:11] == pytest.approx([0.6, np.hypot(0.5, 0.3), 0.9, np.sqrt(0.2625)])
    assert params[11] == pytest.approx(0.3 / np.hypot(0.5, 0.3))
    np.testing.assert_allclose(mixing.to_loadings(params), LOADINGS)
    numeric = approx_fprime(params, mixing.to_loadings)
    np.testing.assert_allclose(mixing.jacobian(params), numeric, atol=1e-6)

    impossible = np.append(params[:11], [1.2, 0.9, -0.9])
    assert mixing.report(mixing.to_loadings(impossible))[1][7:11] == pytest.approx(params[7:11])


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
    distribution = DISTRIBUTIONS[name]
    expected = law.mean(), law.std(), law.median(), law.sf(0)
    assert distribution.describe(0.3, 0.5) == pytest.approx(expected)
    draws, mixing = Draws((distribution,), 500, 0), Mixing(1, {0: distribution})
    for proposals in (None, np.array([[[1.0, 0.0], [0.4, 1.1]]])):
        own, log_weights = draws.of(proposals, slice(None))
        values = mixing.coefficients(np.array([0.3, 0.5]), own)[0, 1]
        shares = (values[:, None] >= values) @ np.exp(log_weights[0])
        np.testing.assert_allclose(shares, law.cdf(values), atol=0.02)


def test_unbalanced_panels_need_little_padding():
    X, y = simulate_panel(np.ones((300, 1)), 30, n_alternatives=12, uneven=True)
    training = read_training(Spec(**KEYS), X, y, NO_METADATA, owner="test")
    mixing = Mixing(12, {11: DISTRIBUTIONS["normal"]})
    persons = by_person(training.blocks.items, mixing, 500)
    assert sum(batch.offset.size for batch in persons) < 1.3 * (y == 0).sum()
