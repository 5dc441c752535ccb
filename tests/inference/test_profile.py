import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_choice import (
    FixedEffectsLogit,
    LogitClassifier,
    NestedLogitClassifier,
    SeparationWarning,
)
from sklearn_choice.inference import profile_intervals
from tests.helpers import long_model
from tests.reference import load_reference
from tests.slow_nests import Market

CRITICAL = stats.chi2.ppf(0.95, 1)
ENDS = ["ci_lower", "ci_upper"]


@pytest.mark.parametrize("name", ["infert_profile", "infert_firth", "sex2_firth"])
def test_matches_r(name):
    expected, X, y, params = load_reference(name, shuffle=True)
    model = long_model(firth="firth" in name, **{"alternative": None} | params).fit(X, y)
    table, terms = profile_intervals(model, X, y), pd.DataFrame(expected["terms"])
    np.testing.assert_allclose(table[ENDS], terms[ENDS], atol=1e-6 * terms["se"].min())
    np.testing.assert_allclose(table["p_value"], terms["p_profile"], rtol=1e-6, atol=1e-15)
    assert list(table) == list(model.coef_table())


def test_the_fixed_effects_logit_on_matched_sets_matches_r():
    expected, X, y, params = load_reference("infert_profile")
    table = profile_intervals(FixedEffectsLogit(**params).fit(X, y), X, y)
    np.testing.assert_allclose(table[ENDS], pd.DataFrame(expected["terms"])[ENDS], atol=1e-6)


def test_a_separated_term_gets_one_end_and_a_constant_is_uncentred():
    X = pd.DataFrame({"dose": [3.0] * 6 + [4.0] * 5, "w": [2] + [1] * 10})
    y = np.array([0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1])
    model = LogitClassifier(weight="w", weight_type="frequency")
    pipeline = make_pipeline(FunctionTransformer(), model)
    with pytest.warns(SeparationWarning):
        table = profile_intervals(pipeline.fit(X, y), X, y)

    def statistic(utility):
        def loss(other):
            return -X["w"] @ special.log_expit((2 * y - 1) * utility(other))

        return 2 * (optimize.minimize_scalar(loss).fun + model.log_likelihood_)

    (lowest, upper), (lower, highest) = table[ENDS].to_numpy()
    assert (lowest, highest) == (-np.inf, np.inf)
    assert statistic(lambda slope: upper + slope * X["dose"]) == pytest.approx(CRITICAL, rel=1e-5)
    assert statistic(lambda const: const + lower * X["dose"]) == pytest.approx(CRITICAL, rel=1e-5)
    expected = stats.chi2.sf(statistic(lambda const: const + 0 * y), 1)
    assert table["p_value"].iloc[1] == pytest.approx(expected, rel=1e-5)


def test_scales_and_allocations_match_a_slow_likelihood():
    nests, share, rest = {"x": [0, 1], "y": [0, 2]}, ("allocation.x", 0), ("allocation.y", 0)
    scale = ("lambda", "x")
    market = Market(nests, {scale: 0.4, ("lambda", "y"): 0.4, share: 0.5, rest: 0.5}, 500, 4)
    model = NestedLogitClassifier(
        nests=nests,
        cross_nested=True,
        case="case",
        alternative="alt",
        features=["a", "b"],
        fit_intercept=False,
        tied=[["lambda"]],
        fixed={"b": -0.5},
    ).fit(market.X, market.y)
    table = profile_intervals(model, market.X, market.y, [scale, rest, "b"])

    def statistic(held):
        def follow(values):
            values = values | held
            return values | {
                ("lambda", "y"): values[scale],
                share: 1 - values[rest],
                ("b", ""): -0.5,
            }

        start = {term: 0.5 for term in [("a", ""), scale, rest] if term not in held}
        best = market.maximum(start, dict.fromkeys([scale, rest], (0.05, 0.99)), follow)[1]
        return 2 * (model.log_likelihood_ - best)

    for term in (scale, rest):
        for end in table.loc[term, ENDS]:
            assert statistic({term: end}) == pytest.approx(CRITICAL, rel=1e-4)
    assert table.loc[scale, "p_value"] == pytest.approx(
        stats.chi2.sf(statistic({scale: 1}), 1), 1e-4
    )
    assert table.loc[("b", ""), ENDS].isna().all()


def test_an_interval_stops_at_a_bound(uneven):
    free = profile_intervals(long_model().fit(*uneven), *uneven, "x0").iloc[0]
    low = (free["coef"] + free["ci_lower"]) / 2
    model = long_model(bounds={"x0": (low, None)}).fit(*uneven)
    np.testing.assert_allclose(
        profile_intervals(model, *uneven, "x0")[ENDS], [[low, free["ci_upper"]]]
    )


@pytest.mark.parametrize("params", [{"alpha": 0.1}, {"cluster": "w"}, {"weight": "w"}])
def test_refused_where_likelihood_ratios_are_not_valid(uneven, params):
    X, y = uneven[0].assign(w=lambda X: 1 + X["case"] % 9), uneven[1]
    with pytest.raises(ValueError, match=r"not valid.*bootstrap"):
        profile_intervals(long_model(**params).fit(X, y), X, y)


def test_other_data_and_unknown_terms_are_refused(uneven):
    X, y = uneven
    model, half = long_model().fit(X, y), X["case"] < 150
    with pytest.raises(ValueError, match="data that it was fitted to"):
        profile_intervals(model, X[half], y[half])
    with pytest.raises(ValueError, match="terms= names 'price'"):
        profile_intervals(model, X, y, "price")


def test_a_column_far_from_zero_costs_only_the_constants_their_intervals(uneven):
    X, y = uneven
    expected = profile_intervals(long_model().fit(X, y), X, y, "z0")
    X = X.assign(z0=X["z0"] + 1e9)
    with pytest.warns(ConvergenceWarning, match="const"):
        table = profile_intervals(long_model().fit(X, y), X, y, ["const", "z0"])
    np.testing.assert_allclose(table.loc[["z0"]], expected, rtol=1e-4)
    assert table.loc["const", ENDS].isna().all(axis=None)


def test_the_finite_end_is_found_however_far_a_separated_fit_ran():
    x = np.append(np.linspace(-2, 2, 10), [-1e-3, 1e-3])
    with pytest.warns(SeparationWarning):
        model = LogitClassifier(fit_intercept=False).fit(x[:, None], x > 0)
    lower, upper = profile_intervals(model, x[:, None], x > 0).iloc[0, -2:]
    assert model.coef_.item() > 1000
    assert 2 * np.logaddexp(0, -lower * np.abs(x)).sum() == pytest.approx(3.841459)
    assert upper == np.inf
