import numpy as np
import pytest

from sklearn_choice import NestedLogitClassifier, OmittedTermWarning
from sklearn_choice.inference import likelihood_ratio_test
from sklearn_choice.inspection import Scenario, predicted_shares
from tests.reference import assert_matches_terms, load_swissmetro
from tests.slow_nests import Market, slow_nested

OUTER, INNER = ("lambda", "outer"), ("lambda", "inner")
DEEP = {"outer": [0, {"inner": [1, 2]}]}
STAR = {"x": [0, 1], "y": [0, 2], "z": [0, 3]}
LAMBDAS = {("lambda", name): 0.4 for name in STAR}
X0, Y0, Z0 = ((f"allocation.{name}", 0) for name in STAR)


def fit(market, **params):
    settings = {"nests": market.nests, "cross_nested": True, "fit_intercept": False}
    settings |= {"case": "case", "alternative": "alt", "features": ["a", "b"]}
    return NestedLogitClassifier(**settings | params).fit(market.X, market.y)


def text(model):
    return " ".join(str(model.summary()).split())


def assert_is_maximum(model, market, start, *, errors=True, **constraints):
    values, log_likelihood, std_err = market.maximum(start, **constraints)
    table = model.coef_table()
    assert model.log_likelihood_ == pytest.approx(log_likelihood, abs=1e-6)
    np.testing.assert_allclose(table.loc[list(values), "coef"], list(values.values()), atol=2e-4)
    if errors:
        np.testing.assert_allclose(table.loc[list(start), "std_err"], std_err(), rtol=2e-3)


def without(values, *terms):
    return {term: value for term, value in values.items() if term not in terms}


@pytest.fixture(scope="module")
def deep():
    return Market(DEEP, {OUTER: 0.7, INNER: 0.35}, 700)


@pytest.fixture(scope="module")
def star():
    return Market(STAR, LAMBDAS | {X0: 0.3, Y0: 0.3, Z0: 0.4}, 1200, n_labels=4)


@pytest.mark.parametrize(("cov_type", "error"), [("hessian", "se"), ("robust", "se_robust")])
@pytest.mark.parametrize("name", ["swissmetro_nested", "swissmetro_cross_nested"])
def test_matches_biogeme(name, cov_type, error):
    expected, X, y, params = load_swissmetro(name)
    nests, terms = expected["extras"]["nests"], expected["terms"]
    model = NestedLogitClassifier(nests=nests, cross_nested=True, cov_type=cov_type, **params)
    for term in list(terms):
        kind, _, nest = term["feature"].partition(".")
        if kind == "lambda":
            term |= {"feature": kind, "alternative": nest}
        if kind == "alpha":
            term["feature"] = f"allocation.{nest}"
            terms.append(term | {"feature": "allocation.public", "coef": 1 - term["coef"]})
    assert_matches_terms(model.fit(X, y), terms, error)
    assert model.log_likelihood_ == pytest.approx(expected["loglik"], rel=1e-10)


def test_deep_nests_match_a_slow_likelihood(deep):
    model = fit(deep)
    assert_is_maximum(model, deep, deep.truth)
    assert list(model.scales_.values()) == list(model.coef_[2:])
    assert "parent" not in text(model)
    assert "Above the lambda of its parent nest: lambda (inner)" in text(
        fit(deep, nests={"outer": [1, {"inner": [0, 2]}]})
    )


def test_lambdas_can_be_fixed_tied_bounded_and_penalised(deep):
    start = without(deep.truth, OUTER)
    assert_is_maximum(fit(deep, fixed={OUTER: 0.9}), deep, start, follow=lambda _: {OUTER: 0.9})
    tied = fit(deep, tied=[[OUTER, INNER]])
    assert_is_maximum(tied, deep, start, follow=lambda values: {OUTER: values[INNER]})
    bounded = fit(deep, bounds={OUTER: (0.9, 1)})
    assert_is_maximum(bounded, deep, start, follow=lambda _: {OUTER: 0.9})
    assert np.isnan(bounded.coef_table().loc[OUTER, "std_err"])


def test_three_allocations_match_a_slow_likelihood(star):
    model = fit(star)
    start = without(star.truth, Z0)
    assert_is_maximum(model, star, start, follow=lambda values: {Z0: 1 - values[X0] - values[Y0]})
    assert "LR test of the scales" not in text(model)
    first = model.log_likelihood_, model.n_iter_
    model.set_params(warm_start=True).fit(star.X, star.y)
    assert model.log_likelihood_ == pytest.approx(first[0])
    assert model.n_iter_ < first[1]


@pytest.mark.parametrize("term", [X0, Z0])
@pytest.mark.parametrize("limit", [{"bounds": (0.7, 1)}, {"fixed": 0.7}])
def test_any_allocation_can_be_constrained(star, term, limit):
    model = fit(star, **{role: {term: value} for role, value in limit.items()}, shared_scale=True)
    (rest,) = {X0, Z0} - {term}

    def follow(values):
        return {term: 0.7, rest: 0.3 - values[Y0]} | dict.fromkeys(LAMBDAS, values["lambda", ""])

    start = {("a", ""): 1, ("b", ""): -0.5, ("lambda", ""): 0.4, Y0: 0.15}
    _, best, errors = star.maximum(start, {Y0: (0.01, 0.29), ("lambda", ""): (0.1, 1)}, follow)
    assert model.log_likelihood_ == pytest.approx(best, abs=1e-6)
    np.testing.assert_allclose(model.coef_table().loc[list(start), "std_err"], errors(), rtol=2e-3)


@pytest.mark.parametrize("order", ["xyz", "zxy"])
def test_an_allocation_that_ends_at_0_is_flagged_and_its_nest_loses_its_lambda(order):
    # Alternative 3 is a complement of 0, which no share of 0 in their nest can give.
    truth = LAMBDAS | {("lambda", "z"): 3.0, X0: 0.4, Y0: 0.4, Z0: 0.2}
    market, nests = Market(STAR, truth, 800, n_labels=4), {name: STAR[name] for name in order}
    model = fit(market, nests=nests, fixed={"lambda": 0.4})
    table, smaller = (
        model.coef_table(),
        fit(market, nests=without(STAR, "z"), fixed={"lambda": 0.4}),
    )
    assert table.loc[Z0, "coef"] == 0
    assert np.isnan(table.loc[Z0, "std_err"])
    np.testing.assert_allclose(table.loc[smaller.coef_table().index], smaller.coef_table(), 1e-5)
    with pytest.warns(OmittedTermWarning, match=r"lambda \(z\)"):
        assert fit(market, nests=nests, fixed={Z0: 0}).scales_["z"] == 1


def test_allocations_without_an_effect_are_omitted(star):
    with pytest.warns(OmittedTermWarning, match="keeps an even share"):
        table = fit(star, fixed={"lambda": 1}).coef_table().loc[[X0, Y0, Z0]]
    np.testing.assert_allclose(table["coef"], 1 / 3)
    assert table["std_err"].isna().all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"fixed": {X0: 0.6, Y0: 0.6}}, "must sum to 1"),
        ({"fixed": {X0: 0.2, Y0: 0.2, Z0: 0.2}}, "must sum to 1"),
        ({"tied": [[X0, Y0, Z0]]}, "must stay out of tied="),
    ],
)
def test_impossible_allocations_are_refused(star, params, message):
    with pytest.raises(ValueError, match=message):
        fit(star, **params)


def test_likelihood_ratio_tests_know_which_nests_contain_which(deep):
    full, flat = fit(deep), fit(deep, nests={"other name": [0, 1, 2]})
    assert likelihood_ratio_test(flat, full).df == 1
    with pytest.raises(ValueError, match="lacks some nests"):
        likelihood_ratio_test(fit(deep, nests={"pair": [0, 1]}), full)
    crossed = fit(deep, nests={"inner": [1, 2], "pair": [0, 1]})
    assert likelihood_ratio_test(fit(deep, nests={"inner": [1, 2]}), crossed).df == 2


def test_an_added_alternative_borrows_the_allocations_of_its_original(star):
    model = fit(star)
    shares = predicted_shares(model, star.X, scenario=Scenario(add={4: 0}))
    values = model.coef_table()["coef"].to_dict()
    values |= {(name, 4): values[name, 0] for name, _ in (X0, Y0, Z0)}
    nests = {name: [*members, 4] for name, members in STAR.items()}
    expected = slow_nested(nests, star.utility(values)[:, [0, 1, 2, 3, 0]], values)[1]
    np.testing.assert_allclose(shares["estimate"], expected.mean(axis=0))
