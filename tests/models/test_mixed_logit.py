import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import special
from scipy.optimize import approx_fprime
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_choice import (
    ConditionalLogitClassifier,
    MixedLogitClassifier,
    OmittedTermWarning,
    SeparationWarning,
)
from sklearn_choice.datasets import load_travel_mode
from sklearn_choice.metrics import log_likelihood_scorer
from tests.reference import load_reference
from tests.simulated_panels import KEYS, simulate_panel

TASTES = np.random.default_rng(1).normal([1.0, -1.0, 0.5], [1.0, 0.7, 0.0], (80, 3))
X, y = simulate_panel(TASTES, 8, n_alternatives=4, uneven=True)
RANDOM = {"x0": "normal", "x1": "negative_lognormal"}


def mixed(**params):
    return MixedLogitClassifier(**{**KEYS, "random": RANDOM, "n_draws": 40, **params})


@pytest.fixture(scope="module")
def fitted():
    return mixed().fit(X, y)


def assert_same_fit(model, expected):
    assert model.log_likelihood_ == pytest.approx(expected.log_likelihood_, rel=1e-10)
    np.testing.assert_allclose(model.coef_table(), expected.coef_table(), rtol=1e-5, atol=1e-8)


def as_wide(X, y):
    wide = X.assign(open=1).pivot(index="case", columns="alternative")
    wide.columns = [f"{stem}_{label}" for stem, label in wide.columns]
    person = wide.filter(like="person").max(axis=1)
    wide = wide.filter(regex="^(x|open)").fillna(0).assign(person=person)
    chosen = X[y == 1].set_index("case")["alternative"].sort_index()
    params = {"layout": "wide", "attributes": ["x0", "x1", "x2"], "availability": "open"}
    return wide, chosen, params | {"case": None, "alternative": None}


def test_electricity_agrees_with_mlogit_within_simulation_noise():
    expected, X, y, params = load_reference("electricity_mixed", shuffle=True)
    model = MixedLogitClassifier(**params, random=params["features"], panel="id").fit(X, y)
    table, terms = model.coef_table(), pd.DataFrame(expected["terms"])

    assert table.index.tolist() == [(feature, "") for feature in terms["feature"]]
    np.testing.assert_allclose(
        (table["coef"].to_numpy() - terms["coef"]) / terms["se"], 0, atol=1.5
    )
    np.testing.assert_allclose(table["std_err"][:6], terms["se"][:6], rtol=0.15)
    # Plain draws bias a log-likelihood down.
    assert model.log_likelihood_ > expected["loglik"]
    other = clone(model).set_params(random_state=1).fit(X, y).coef_table()
    np.testing.assert_allclose((other["coef"] - table["coef"]) / table["std_err"], 0, atol=0.2)
    np.testing.assert_allclose(other["std_err"], table["std_err"], rtol=0.1)
    proba = model.predict_proba(X.sort_index()[:20])[:, 1]
    np.testing.assert_allclose(proba, expected["fitted_first_20"], atol=0.02)


@pytest.mark.parametrize(
    ("spelling", "draw"),
    [
        ("Normal", lambda rng, n: rng.normal(0.4, 0.9, n)),
        ("log-normal", lambda rng, n: rng.lognormal(0.4, 0.9, n)),
        ("-lognormal", lambda rng, n: -rng.lognormal(0.4, 0.9, n)),
        ("uniform", lambda rng, n: rng.uniform(-0.5, 1.3, n)),
        ("triangular", lambda rng, n: rng.triangular(-0.5, 0.4, 1.3, n)),
    ],
)
def test_recovers_each_distribution(spelling, draw):
    tastes = np.column_stack([np.full(600, -1.0), draw(np.random.default_rng(2), 600)])
    model = mixed(random={"x1": spelling}, fit_intercept=False)
    table = model.fit(*simulate_panel(tastes, 12)).coef_table()
    assert (np.abs(table["coef"] - [-1.0, 0.4, 0.9]) < 3 * table["std_err"]).all()
    assert (table["std_err"] < 0.1).all()
    moments = model.random_table().loc[("x1", ""), ["mean", "sd"]].tolist()
    assert moments == pytest.approx([tastes[:, 1].mean(), tastes[:, 1].std()], rel=0.2)


def test_recovers_correlated_normals():
    covariance = [[1.0, -0.48], [-0.48, 0.64]]
    tastes = np.random.default_rng(3).multivariate_normal([1.0, -0.5], covariance, 500)
    model = mixed(random=["x0", "x1"], correlated=True, fit_intercept=False, n_draws=150)
    table = model.fit(*simulate_panel(tastes, 8)).coef_table().droplevel(1)
    assert table.index.tolist() == ["x0", "x1", "sd.x0", "sd.x1", "corr.x0:x1"]
    assert (np.abs(table["coef"] - [1.0, -0.5, 1.0, 0.8, -0.6]) < 3 * table["std_err"]).all()


def test_matches_quadrature_without_a_panel(travel):
    X, y = travel
    params = {"case": "traveller", "alternative": "mode", "features": ["gcost", "wait"]}
    model = MixedLogitClassifier(**params, random={"wait": "normal"}).fit(X, y)
    nodes, weights = np.polynomial.hermite_e.hermegauss(101)
    spread = model.coef_[-1] * X["wait"].to_numpy()[:, None] * nodes
    utility = (model.predict_utility(X)[:, None] + spread).reshape(-1, 4, len(nodes))
    expected = (special.softmax(utility, axis=1) @ weights).ravel() / weights.sum()

    proba = model.predict_proba(X)[:, 1]
    np.testing.assert_allclose(proba, expected, atol=2e-3)
    assert np.log(expected[y == 1]).sum() == pytest.approx(model.log_likelihood_, abs=0.02)


def test_reduces_to_the_conditional_logit_without_spread(travel):
    params = {"case": "traveller", "alternative": "mode", "features": ["gcost", "wait"]}
    logit = ConditionalLogitClassifier(**params).fit(*travel)
    assert_same_fit(MixedLogitClassifier(**params, random={}).fit(*travel), logit)

    model = MixedLogitClassifier(**params, random={"gcost": "normal"}, n_draws=50).fit(*travel)
    assert model.coef_[-1] == pytest.approx(0, abs=1e-5)
    np.testing.assert_allclose(
        model.coef_table().iloc[:-1, :3], logit.coef_table().iloc[:, :3], rtol=1e-5
    )
    np.testing.assert_allclose(
        model.predict_proba(travel[0]), logit.predict_proba(travel[0]), rtol=1e-5
    )


def test_the_robust_error_of_a_spread_of_zero_does_not_vanish(travel):
    model = MixedLogitClassifier(case="traveller", alternative="mode", features=["gcost", "wait"])
    plain = model.set_params(random=["gcost"]).fit(*travel).coef_table().iloc[-1]
    robust = model.set_params(cov_type="robust").fit(*travel).coef_table().iloc[-1]
    assert robust["coef"] < 0.1 * robust["std_err"]
    assert robust["std_err"] == pytest.approx(plain["std_err"], rel=0.01)


def test_clusters_of_one_person_are_robust_errors():
    clustered, robust = mixed(cluster="person").fit(X, y), mixed(cov_type="robust").fit(X, y)
    np.testing.assert_allclose(clustered.covariance_, robust.covariance_)


def test_rows_ids_and_threads_do_not_matter(fitted):
    renamed = X.assign(person="p" + X["person"].astype(str), case=-X["case"]).sort_index()
    assert_same_fit(mixed(n_jobs=2).fit(renamed, y.sort_index()), fitted)
    assert mixed(random_state=1).fit(X, y).log_likelihood_ != fitted.log_likelihood_


def test_units_do_not_matter(fitted):
    model = mixed().fit(X.assign(x0=X["x0"] * 1e9, x1=X["x1"] * 1e-9, x2=X["x2"] + 1e6), y)
    assert model.log_likelihood_ == pytest.approx(fitted.log_likelihood_)
    z, expected = (each.coef_table()["z"].drop("x1") for each in (model, fitted))
    np.testing.assert_allclose(z, expected, rtol=1e-5)


def test_a_negative_lognormal_is_a_lognormal_of_the_negated_column(fitted):
    model = mixed(random=RANDOM | {"x1": "lognormal"}).fit(X.assign(x1=-X["x1"]), y)
    assert_same_fit(model, fitted)


def test_wide_layout_arrays_and_pipelines(fitted):
    wide, chosen, params = as_wide(X, y)
    assert_same_fit(mixed(**params).fit(wide, chosen), fitted)

    array = X[["x0", "x1", "x2", "person"]].to_numpy()
    model = mixed(case=None, alternative=None, panel=3, random={0: "n", "x1": "-ln"})
    assert_same_fit(model.fit(array, y, groups=X["case"], alternatives=X["alternative"]), fitted)

    indexed = X.set_index(list(KEYS.values()))
    pipeline = make_pipeline(StandardScaler(), mixed()).set_output(transform="pandas")
    score = log_likelihood_scorer(pipeline.fit(indexed, y), indexed, y)
    assert score * fitted.n_cases_ == pytest.approx(fitted.log_likelihood_)


def test_weights_count_persons():
    weight = X["person"] % 3
    copies = [X[weight > n].assign(copy=n) for n in range(2)]
    keys = {"case": ["case", "copy"], "panel": ["person", "copy"]}
    repeated = mixed(**keys).fit(pd.concat(copies), pd.concat([y[weight > n] for n in range(2)]))
    assert_same_fit(mixed(weight_type="frequency").fit(X, y, sample_weight=weight), repeated)

    sampling = mixed(weight="w").fit(X.assign(w=1000 * weight), y)
    assert_same_fit(sampling, mixed().fit(X, y, sample_weight=weight))
    np.testing.assert_allclose(sampling.coef_, repeated.coef_, rtol=1e-6)
    assert "Wald test of no spread" in str(sampling.summary())
    score = log_likelihood_scorer(sampling, X.assign(w=weight), y)
    assert score * sampling.n_cases_ == pytest.approx(sampling.log_likelihood_)


def test_a_prediction_depends_on_no_other_case(fitted):
    own = (X["case"] == 17).to_numpy()
    alone = pickle.loads(pickle.dumps(fitted)).predict_proba(X[own].drop(columns="person"))
    np.testing.assert_allclose(alone, fitted.predict_proba(X)[own])


def test_scores_stay_finite_far_from_the_training_data(fitted):
    assert np.isfinite(log_likelihood_scorer(fitted, X.assign(x1=X["x1"] * 1e9), y))


def test_utility_uses_the_mean_coefficients(fitted):
    coef = fitted.coef_table()["coef"]
    means = [coef["x0", ""], -np.exp(coef["x1", ""] + coef["sd.x1", ""] ** 2 / 2), coef["x2", ""]]
    expected = X[["x0", "x1", "x2"]] @ means + np.append(0, fitted.intercept_)[X["alternative"]]
    np.testing.assert_allclose(fitted.predict_utility(X), expected)


def test_conditional_means_track_each_persons_tastes(fitted):
    means = fitted.conditional_means(X, y)
    assert means.index.tolist() == X["person"].unique().tolist()
    assert means.columns.tolist() == ["x0", "x1"]
    assert np.corrcoef(means["x0"], TASTES[means.index, 0])[0, 1] > 0.5
    np.testing.assert_allclose(means.mean(), fitted.random_table()["mean"], rtol=0.03)
    own = X["person"] == 5
    pd.testing.assert_frame_equal(fitted.conditional_means(X[own], y[own]), means.loc[[5]])


def test_random_levels_constants_and_specific_terms():
    data = X.assign(brand=np.array(list("abc"))[X.index % 3], age=X["person"] % 7 + 20.0)
    random = {"brand": "normal", ("const", 1): "uniform", ("x0", 2): "normal", ("age", 3): "normal"}
    model = mixed(random=random, alternative_specific=["x0"], panel=None, cluster="person")
    model.fit(data, y)
    spreads = [("sd.const", 1), ("sd.x0", 2), ("sd.brand=b", ""), ("sd.brand=c", ""), ("sd.age", 3)]
    assert model.coef_table().index[-5:].tolist() == spreads
    assert (model.coef_[-5:] >= 0).all()


@pytest.mark.parametrize("random", [{"age": "normal"}, {"const": "lognormal"}, {"const": "normal"}])
def test_centring_does_not_change_the_model(random):
    rng = np.random.default_rng(4)
    person = np.arange(100).repeat(6)
    age = rng.uniform(0, 2, 600)
    utility = rng.lognormal(0, 0.7, 100)[person] + rng.normal(-1, 1, 100)[person] * age
    chosen = (utility + rng.logistic(size=600) > 0).astype(int)
    wide = pd.DataFrame({"age": age, "person": person})
    model = MixedLogitClassifier(layout="wide", random=random, panel="person", n_draws=40)
    model.fit(wide, chosen)

    coef, nodes = model.coef_table()["coef"].to_numpy(), special.ndtri(np.arange(0.5, 999) / 999)
    draws = coef[int("age" in random)] + coef[2] * nodes
    draws = np.exp(draws) if "lognormal" in random.values() else draws
    constant, slope = (coef[0], draws) if "age" in random else (draws, coef[1])
    expected = special.expit(constant + slope * age[:, None]).mean(axis=1)
    np.testing.assert_allclose(model.predict_proba(wide)[:, 1], expected, atol=2e-3)
    means = model.conditional_means(wide, chosen).mean()
    np.testing.assert_allclose(means, model.random_table()["mean"], rtol=0.1)


@pytest.mark.parametrize("correlated", [False, True])
def test_terms_without_an_estimate_leave_the_others_alone(correlated):
    data = X.assign(zero=0.0, copy=X["x0"])
    random = {"x0": "normal", "zero": "lognormal", "copy": "normal"}
    with pytest.warns(OmittedTermWarning) as caught:
        model = mixed(random=random, correlated=correlated).fit(data, y)
    assert "sd.zero (3), sd.copy" in str(caught[0].message)
    table = model.coef_table().droplevel(1)
    omitted = table.index.str.contains("zero|copy")
    assert (table["coef"][omitted] == 0).all()
    assert table["std_err"].isna().tolist() == omitted.tolist()
    np.testing.assert_allclose(model.predict_proba(data.assign(zero=3)), model.predict_proba(data))


def test_an_error_component_keeps_its_spread():
    with pytest.warns(OmittedTermWarning, match="collinearity with earlier terms: nest"):
        model = mixed(random=["nest"]).fit(X.assign(nest=X["alternative"] >= 2), y)
    assert model.coef_table()["std_err"]["sd.nest", ""] > 0


def test_separation():
    data = X.assign(tell=y * (X["case"] < 10))
    with pytest.warns((SeparationWarning, OmittedTermWarning)) as caught:
        model = mixed(random=RANDOM | {"tell": "lognormal"}).fit(data, y)
    assert [warning.category for warning in caught] == [OmittedTermWarning, SeparationWarning]
    assert model.coef_table()["std_err"].drop(["tell", "sd.tell"]).notna().all()
    assert model.predict_proba(data)[data["tell"] == 1, 1].min() > 0.999


def test_a_choice_unseen_at_fit_costs_a_finite_score():
    wide, chosen, params = as_wide(X, y)
    # With attributes, such a label would be refused.
    params |= {"attributes": None, "features": [], "random": [("const", 1)]}
    model = mixed(**params).fit(wide, chosen)
    with pytest.warns(UserWarning, match="nobody chose at fit"):
        score = log_likelihood_scorer(model, wide, chosen.mask(chosen.index == 0, 9))
    rest = log_likelihood_scorer(model, wide[1:], chosen[1:]) * (len(wide) - 1)
    assert score * len(wide) == pytest.approx(rest + np.log(np.finfo(float).eps))


def test_long_panels_give_the_errors_of_known_tastes():
    tastes = TASTES[:12, :2]
    model = mixed(random=["x0", "x1"], fit_intercept=False, n_draws=500)
    table = model.fit(*simulate_panel(tastes, 1500)).coef_table()
    assert model.log_likelihood_ < 12 * np.log(np.finfo(float).tiny)
    spreads = tastes.std(axis=0)
    np.testing.assert_allclose(table["coef"], [*tastes.mean(axis=0), *spreads], atol=0.05)
    errors = [*spreads / np.sqrt(12), *spreads / np.sqrt(24)]
    np.testing.assert_allclose(table["std_err"], errors, rtol=0.1)


@pytest.mark.parametrize("n_cases", [2, 8])
def test_binary_panels_match_quadrature(n_cases):
    # With few cases, many persons choose alike and so share their draws.
    X, y = simulate_panel(TASTES[:, :2].repeat(10, axis=0), n_cases, n_alternatives=2)
    model = mixed(fit_intercept=False, n_draws=500).fit(X, y)
    gaps = X[["x0", "x1"]].mul(2 * y - 1, axis=0).groupby(X["case"]).sum().to_numpy()
    nodes, weights = np.polynomial.hermite_e.hermegauss(41)
    z0, z1 = (z.ravel() for z in np.meshgrid(nodes, nodes))
    weights = np.outer(weights, weights).ravel() / (2 * np.pi)

    def exact(coef):
        tastes = [coef[0] + coef[2] * z0, -np.exp(coef[1] + coef[3] * z1)]
        joint = special.expit(gaps @ tastes).reshape(800, n_cases, -1).prod(axis=1)
        return np.log(joint @ weights).sum()

    assert model.log_likelihood_ == pytest.approx(exact(model.coef_), abs=0.2)
    step = model.covariance_ @ approx_fprime(model.coef_, exact)
    np.testing.assert_allclose(step / model.coef_table()["std_err"], 0, atol=0.05)


def test_memory_does_not_grow_with_the_draws():
    data = simulate_panel(TASTES[:2, :1], 200)
    model = mixed(random=["x0"], n_draws=200).fit(*data)
    results = model._results
    (batch,) = results.family.simulate(results.design.read(*data).blocks, results.params)
    tracemalloc.start()
    batch.with_proposals(n_draws=2**15).log_likelihood()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < batch.persons.offset.size * 2**15 * 8 / 4


def test_summary_and_progress(fitted, capsys):
    logit = ConditionalLogitClassifier(case="case", alternative="alternative")
    gain = fitted.log_likelihood_ - logit.fit(X.drop(columns="person"), y).log_likelihood_
    lines = [" ".join(line.split()) for line in str(fitted.summary()).splitlines()]
    assert "Persons 80" in lines
    assert any(line.startswith(f"LR test of no spread {2 * gain:.2f} 2 ") for line in lines)
    assert any(line.startswith("x1 negative_lognormal -") for line in lines)

    with pytest.warns(ConvergenceWarning):
        mixed(verbose=1, max_iter=1).fit(X, y)
    assert "Iteration 1" in capsys.readouterr().out


def test_a_spread_that_runs_away_is_named():
    # Without the logit's noise in the choices, only the ratio of mean to spread is known.
    data = simulate_panel(1e6 * TASTES[:, :1], 1, n_alternatives=2, seed=4)
    model = mixed(random=["x0"], panel=None, features=["x0"], fit_intercept=False, n_draws=500)
    with pytest.warns(ConvergenceWarning) as caught:
        model.fit(*data)
    assert "sd.x0 grew until it drowned" in str(caught[0].message)
    assert model.coef_table()["std_err"].isna().all()


def test_a_likelihood_without_a_maximum_gets_no_further_draws():
    # By 32,768 plain draws, it rises from -171.4 to -170.95 as all coefficients grow together.
    model = MixedLogitClassifier(
        case="traveller",
        alternative="mode",
        features=["vcost", "wait", "travel"],
        random={"wait": "normal", "travel": "negative_lognormal"},
    )
    with pytest.warns(ConvergenceWarning, match="drowned"):
        model.fit(*load_travel_mode(return_X_y=True))
    assert model._results.family.sampler.n_draws == 500
    assert model.coef_table()["std_err"].dropna().index.tolist() == [("sd.travel", "")]


def test_a_scale_that_runs_away_leaves_the_sums_of_money_their_errors():
    tastes = np.column_stack([TASTES[:, 0], np.full(len(TASTES), -1.0)])
    data = simulate_panel(1e6 * tastes, 1, n_alternatives=2, seed=4)
    params = {"panel": None, "features": ["x0", "x1"], "fit_intercept": False, "n_draws": 200}
    with pytest.warns(ConvergenceWarning) as caught:
        model = mixed(random=["x0"], wtp_price="x1", **params).fit(*data)
    assert "sd.x0 grew until it drowned" in str(caught[0].message)
    assert model.coef_table()["std_err"].isna().tolist() == [False, True, False]


def test_a_perfect_correlation_is_flagged():
    data = simulate_panel(TASTES[:, [0, 0]], 8, seed=0)
    model = mixed(random=["x0", "x1"], correlated=True, n_draws=200).fit(*data)
    assert model.coef_[-1] == pytest.approx(1, abs=1e-3)
    assert "At the bound of -1 or 1: corr.x0:x1" in str(model.summary())
    assert np.isnan(model.coef_table()["std_err"].iloc[-1])


def test_a_lognormal_of_the_wrong_sign_is_named():
    with pytest.warns(UserWarning, match="'x1' has the sign that its log-normal distribution"):
        mixed(random={"x1": "lognormal"}).fit(X, y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"random": None}, "random= must say which coefficients vary"),
        ({"random": {"x0": "gamma"}}, "'gamma', but it must be one of 'normal'"),
        ({"random": ["price"]}, "names 'price', which is not in the model"),
        ({"random": [("x0", 1)]}, "not in the model"),
        ({"random": {"const": "n", ("const", 1): "u"}}, "two distributions"),
        ({"random": {"x0": "n", "x1": "u"}, "correlated": True}, "at least two normal"),
        ({"n_draws": 1}, "n_draws"),
        ({"panel": "household"}, "household"),
        ({"weight": "trip"}, "persons have several values of the weight 'trip'"),
        ({"cluster": "trip"}, "persons have several values of the cluster 'trip'"),
    ],
)
def test_refused(params, message):
    model = mixed(features=["x0", "x1"], **params)
    with pytest.raises(ValueError, match=message):
        model.fit(X.assign(trip=X["case"] + 1), y)
    assert not hasattr(model, "coef_")


# The checks' data is often separable, collinear or pure noise, and the estimator says so.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::sklearn_choice.SeparationWarning")
@pytest.mark.filterwarnings("ignore::sklearn_choice.OmittedTermWarning")
@parametrize_with_checks([MixedLogitClassifier(layout="wide", random=["const"], n_draws=16)])
def test_estimator_checks(estimator, check):
    check(estimator)
