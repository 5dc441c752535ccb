import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from sklearn_choice import LogitClassifier
from sklearn_choice.datasets import load_election
from sklearn_choice.inference import wald_test
from sklearn_choice.inspection import willingness_to_pay
from tests.helpers import assert_same_fit, long_model


@pytest.mark.parametrize(
    "params", [{}, {"cov_type": "robust"}, {"cluster": "person"}, {"alpha": 0.1}]
)
def test_frequency_weights_equal_repeated_cases(uneven, params):
    X, y = uneven
    X = X.assign(person=X["case"] // 3, count=X["case"] % 4)
    params = params | {"features": ["x0", "x1", "z0"]}
    repeated = X.loc[X.index.repeat(X["count"])]
    repeated = repeated.assign(copy=repeated.groupby(level=0).cumcount())
    expected = long_model(case=["case", "copy"], **params).fit(repeated, y[repeated.index])
    assert_same_fit(
        long_model(weight="count", weight_type="frequency", **params).fit(X, y), expected
    )


@pytest.mark.parametrize("cov_type", ["auto", "hessian"])
def test_the_scale_of_sampling_weights_does_not_matter(uneven, cov_type):
    X, y = uneven
    weight = 0.5 + X["case"] % 5
    expected = long_model(weight="w", cov_type=cov_type).fit(X.assign(w=weight), y)
    assert_same_fit(long_model(cov_type=cov_type).fit(X, y, sample_weight=1000 * weight), expected)
    assert "LR test of" not in str(expected.summary())


def test_a_zero_weight_equals_a_missing_case(uneven):
    X, y = uneven
    X = X.assign(w=X["case"] % 3)
    kept = X["w"] > 0
    spoiled = X.assign(x0=X["x0"].where(kept), alternative=X["alternative"].where(kept, 99))
    expected = long_model(weight="w").fit(X[kept], y[kept])
    assert_same_fit(long_model(weight="w").fit(spoiled, y * kept), expected)


def test_weighted_sandwich_matches_statsmodels():
    X, y = load_election(return_X_y=True)
    weight, X = X["tv_news"] + 1.0, X[["age", "income"]]
    model = LogitClassifier().fit(X, y, sample_weight=weight)
    glm = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), var_weights=weight)
    expected = glm.fit(cov_type="HC0", tol=1e-12).cov_params() * len(X) / (len(X) - 1)
    np.testing.assert_allclose(model.covariance_, expected, rtol=1e-6)


@pytest.mark.parametrize("design", ["plain", "weighted", "clustered"])
def test_intervals_cover_at_95_percent(design):
    rng, n_cases, truth = np.random.default_rng(0), 600, np.array([1.0, -0.5])
    groups, covered = np.repeat(np.arange(n_cases), 3), []
    for _ in range(300):
        values, noise = rng.normal(size=(n_cases, 3, 2)), rng.gumbel(size=(n_cases, 3))
        if design == "clustered":
            # Each person answers four nearly equal questions with the same tastes.
            values, noise = np.repeat(values[::4], 4, 0) + 0.2 * values, np.repeat(noise[::4], 4, 0)
        y = np.eye(3)[(values @ truth + noise).argmax(axis=1)].ravel()
        X = np.c_[values.reshape(-1, 2), groups // 4, rng.lognormal(0, 0.7, n_cases)[groups]]
        role = {"plain": {}, "weighted": {"weight": 3}, "clustered": {"cluster": 2}}[design]
        model = long_model(case=None, alternative=None, features=[0, 1], **role).fit(
            X, y, groups=groups
        )
        covered.append(np.abs(model.coef_ - truth) < 1.96 * np.sqrt(np.diag(model.covariance_)))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def test_one_cluster_gives_no_errors(uneven):
    X, y = uneven
    model = long_model(cluster="town").fit(X.assign(town="a"), y)
    assert np.isnan(model.covariance_).all()
    assert "more than one cluster" in " ".join(model.summary().notes)


def test_few_clusters_get_t_and_f():
    X, y = load_election(return_X_y=True)
    site, X = X["tv_news"], X[["age", "income"]].assign(age=-X["age"])
    model = LogitClassifier(cluster="site").fit(X.assign(site=site), y)
    logit = sm.Logit(y, sm.add_constant(X))
    expected = logit.fit(disp=0, cov_type="cluster", cov_kwds={"groups": site}, use_t=True)
    # statsmodels has one more small-sample factor.
    factor = (len(X) - 1) / (len(X) - 3)
    table, errors = model.coef_table(), expected.bse / np.sqrt(factor)
    np.testing.assert_allclose(table["p_value"], 2 * stats.t.sf(abs(expected.params / errors), 7))
    np.testing.assert_allclose(table["ci_upper"] - table["coef"], stats.t.ppf(0.975, 7) * errors)
    f = expected.f_test(np.eye(3)[1:]).fvalue * factor
    for terms in (None, ["age", "income"]):
        assert wald_test(model, terms).p_value == pytest.approx(stats.f.sf(f, 2, 7))
    assert f"{f:.2f}  2, 7" in str(model.summary())
    money = willingness_to_pay(model, "income", price="age").iloc[0]
    margin = money["ci_upper"] - money["estimate"]
    assert margin == pytest.approx(stats.t.ppf(0.975, 7) * money["std_err"])


def test_krinsky_robb_draws_from_t_with_few_clusters():
    # With a known price, the ratio is linear, and both methods must agree.
    X, y = load_election(return_X_y=True)
    X = X[["age", "income"]].assign(site=X["tv_news"] % 4)
    model = LogitClassifier(cluster="site", fixed={"age": -0.01}).fit(X, y)
    delta = willingness_to_pay(model, "income", price="age").iloc[0]
    options = {"method": "krinsky_robb", "n_draws": 200_000, "random_state": 0}
    drawn = willingness_to_pay(model, "income", price="age", **options).iloc[0]
    np.testing.assert_allclose(drawn, delta, atol=0.1 * delta["std_err"])
