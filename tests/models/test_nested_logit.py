import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_choice import (
    ConditionalLogitClassifier,
    NestedLogitClassifier,
    OmittedTermWarning,
    SeparationWarning,
)
from sklearn_choice.metrics import log_likelihood_scorer
from sklearn_choice.model_selection import CaseKFold
from tests.reference import assert_matches_terms, load_reference

KEYS = {"case": "case", "alternative": "alt"}
PAIRS = {"low": [0, 1], "high": [2, 3]}
TRAVEL = {"case": "traveller", "alternative": "mode", "features": ["gcost", "wait", "income"]}
GROUND = {"ground": ["train", "bus", "car"]}
PUBLIC = {"public": ["train", "bus"], "other": ["air", "car"]}


def simulate(n_cases, scales=(0.4, 0.7), nests=PAIRS, *, n_labels=5, sizes=(2, 5), seed=0):
    """Shuffled rows and uneven sets, with the utility ``a - b / 2``."""
    rng = np.random.default_rng(seed)
    size = rng.integers(sizes[0], sizes[1] + 1, (n_cases, 1))
    case, alt = np.nonzero(rng.permuted(np.arange(n_labels) < size, axis=1))
    X = pd.DataFrame({"case": case, "alt": alt})
    X[["a", "b"]] = rng.normal(size=(len(X), 2))
    nest, scale = -1 - np.arange(n_labels), np.ones(n_labels)
    for number, members in enumerate(nests.values()):
        nest[members], scale[members] = number, scales[number]
    power = np.exp((X["a"] - X["b"] / 2) / scale[alt])
    odds = power * power.groupby([case, nest[alt]]).transform("sum") ** (scale[alt] - 1)
    draw = odds / rng.exponential(size=len(X))
    order = rng.permutation(len(X))
    return X.iloc[order], (draw == draw.groupby(case).transform("max")).iloc[order]


def fit(X, y, nests=PAIRS, **params):
    return NestedLogitClassifier(nests=nests, **KEYS, **params).fit(X, y)


def assert_same_table(first, second):
    np.testing.assert_allclose(first.coef_table(), second.coef_table(), rtol=1e-5, atol=1e-8)


def text(model):
    return " ".join(str(model.summary()).split())


@pytest.mark.parametrize(("cov_type", "error"), [("hessian", "se"), ("robust", "se_robust")])
@pytest.mark.parametrize("name", ["travelmode_nested_fly", "travelmode_nested_public"])
def test_matches_r(name, cov_type, error):
    expected, X, y, params = load_reference(name, shuffle=True)
    nests, shared = expected["extras"]["nests"], expected["extras"]["shared_lambda"]
    model = NestedLogitClassifier(nests=nests, shared_scale=shared, cov_type=cov_type, **params)
    assert_matches_terms(model.fit(X, y), expected["terms"], error)
    assert model.log_likelihood_ == pytest.approx(expected["loglik"], rel=1e-10)
    assert model.log_likelihood_null_ == pytest.approx(expected["loglik_constants_only"])
    proba = model.predict_proba(X)[np.argsort(X.index), 1]
    np.testing.assert_allclose(proba[:20], expected["fitted_first_20"], rtol=1e-7)


def test_summary_tests_the_scales_and_flags_one_above_1(travel):
    # R's mlogit: the scales 0.88273 (0.22071) and 1.63821 (0.43232), and the log-likelihood
    # -187.03247, against the conditional logit's -189.52515.
    model = NestedLogitClassifier(nests=PUBLIC, **TRAVEL).fit(*travel)
    assert model.scales_ == pytest.approx({"public": 0.88273031, "other": 1.63820743})
    assert "Wald test of lambda (public) = 1 0.28 1" in text(model)
    assert "Wald test of lambda (other) = 1 2.18 1" in text(model)
    assert "LR test of the scales = 1 4.99 2" in text(model)
    assert "Outside (0, 1]: lambda (other)." in text(model)
    np.testing.assert_array_equal(*(model.coef_table(0.95, o).loc["lambda"] for o in (True, False)))

    clustered = text(NestedLogitClassifier(nests=GROUND, cluster="size", **TRAVEL).fit(*travel))
    assert "Wald test of lambda (ground) = 1" in clustered
    assert "LR test of" not in clustered
    assert "Outside" not in clustered


@pytest.mark.parametrize(
    ("scales", "smallest"), [((0.4, 0.7), 2), ((0.03, 0.03), 2), ((2, 1), 2), ((-0.5, 0.5), 5)]
)
def test_recovers_the_truth(scales, smallest):
    table = fit(*simulate(4000, scales, sizes=(smallest, 5))).coef_table()
    assert (abs(table["coef"] - [0, 0, 0, 0, 1, -0.5, *scales]) < 3.5 * table["std_err"]).all()
    assert (table["std_err"] < 0.3).all()


def test_shared_scale_on_a_few_of_many_alternatives():
    nests = {name: list(range(6 * name, 6 * name + 6)) for name in range(4)}
    model = fit(*simulate(3000, [0.5] * 4, nests, n_labels=25), nests, shared_scale=True)
    scale = model.coef_table().loc["lambda", ""]
    assert abs(scale["coef"] - 0.5) < 3 * scale["std_err"] < 0.15
    assert model.scales_ == dict.fromkeys(nests, scale["coef"])


@pytest.mark.parametrize("nests", [{}, {"fly": ["air"], "drive": "car"}])
def test_nests_of_one_give_the_conditional_logit(travel, nests):
    model = NestedLogitClassifier(nests=nests, **TRAVEL).fit(*travel)
    assert_same_table(model, ConditionalLogitClassifier(**TRAVEL).fit(*travel))
    assert model.scales_ == dict.fromkeys(nests, 1.0)


def test_wide_data_with_availability_equals_long_data():
    X, y = simulate(400)
    wide = X.assign(open=1).pivot(index="case", columns="alt").fillna(0)
    wide.columns = [f"{stem}_{label}" for stem, label in wide.columns]
    params = {"layout": "wide", "attributes": ["a", "b", "open"], "availability": "open"}
    model = NestedLogitClassifier(nests=PAIRS, **params)
    model.fit(wide, X[y].sort_values("case")["alt"])
    long = fit(X, y)
    assert_same_table(model, long)
    np.testing.assert_allclose(
        model.predict_proba(wide)[X["case"], X["alt"]], long.predict_proba(X)[:, 1]
    )


def test_weights_repeat_cases_and_units_do_not_matter():
    X, y = simulate(400)
    weight = X["case"] % 3
    rows = X.index.repeat(weight)
    repeated = X.loc[rows].assign(case=lambda X: 3 * X["case"] + X.groupby(level=0).cumcount())
    params = {"weight_type": "frequency", "cov_type": "robust"}
    assert_same_table(
        fit(X.assign(w=weight), y, weight="w", **params), fit(repeated, y[rows], **params)
    )
    changed = X.assign(w=1000 * weight, a=X["a"] + 1e6, b=X["b"] * 1e-9)
    np.testing.assert_allclose(
        fit(changed, y, weight="w").coef_table()["z"],
        fit(X.assign(w=weight), y, weight="w").coef_table()["z"],
        rtol=1e-5,
    )


def test_arrays_new_alternatives_and_pickling():
    X, y = simulate(400)
    values, rows = X[["a", "b"]].to_numpy(), {"groups": X["case"], "alternatives": X["alt"]}
    model = NestedLogitClassifier(nests=PAIRS, fit_intercept=False).fit(values, y, **rows)
    model = pickle.loads(pickle.dumps(model))
    assert_same_table(model, fit(X, y, fit_intercept=False))
    # Alternative 4 is in no nest, and neither is a new one.
    np.testing.assert_allclose(
        model.predict_proba(values, groups=X["case"], alternatives=X["alt"].replace(4, 9)),
        model.predict_proba(values, **rows),
    )
    with pytest.raises(ValueError, match="pass alternatives="):
        model.predict_proba(values, groups=X["case"])


def test_a_declared_alternative_can_join_a_nest_after_the_fit():
    X, y = simulate(400)
    X["alt"] = pd.Categorical(X["alt"], range(6))
    model = fit(X, y, {"low": [0, 1, 5], "high": [2, 3]}, fit_intercept=False)
    buses = pd.DataFrame({"case": 0, "alt": [0, 5, 4], "a": 0.0, "b": 0.0})
    assert model.predict_proba(buses)[2, 1] == pytest.approx(1 / (1 + 2 ** model.scales_["low"]))


def test_a_search_in_a_pipeline_finds_the_nests():
    X, y = simulate(900, (0.3, 0.3))
    pipeline = make_pipeline(StandardScaler(), NestedLogitClassifier(**KEYS))
    search = GridSearchCV(
        pipeline.set_output(transform="pandas"),
        {"nestedlogitclassifier__nests": [{}, {"even": [0, 2], "odd": [1, 3]}, PAIRS]},
        cv=CaseKFold(3, case="case"),
        scoring=log_likelihood_scorer,
    )
    assert search.fit(X.set_index(["case", "alt"]), y).best_index_ == 2


@pytest.mark.parametrize(
    "params",
    [{"nests": {"all": ["air", "train", "bus", "car"]}}, {"nests": PUBLIC, "features": []}],
)
def test_a_scale_that_other_terms_undo_is_held_at_1(travel, params):
    with pytest.warns(OmittedTermWarning, match="other terms can undo.*held at 1"):
        model = NestedLogitClassifier(**TRAVEL | params).fit(*travel)
    logit = ConditionalLogitClassifier(**TRAVEL | {"features": model.features}).fit(*travel)
    assert set(model.scales_.values()) == {1.0}
    assert model.coef_table().loc["lambda", "std_err"].isna().all()
    np.testing.assert_allclose(model.coef_table().drop("lambda"), logit.coef_table(), rtol=1e-6)
    assert "= 1" not in text(model)


def test_a_nest_whose_members_never_meet_is_held_at_1():
    X, y = simulate(400)
    apart = ~X["alt"].isin([0, 1]).groupby(X["case"]).transform("sum").eq(2)
    with pytest.warns(OmittedTermWarning, match=r"no case has an open choice.*lambda \(low\)\."):
        model = fit(X[apart], y[apart])
    expected = fit(X[apart], y[apart], {"high": [2, 3]}).coef_table()
    np.testing.assert_allclose(model.coef_table().drop(("lambda", "low")), expected, rtol=1e-6)


def test_omitted_and_separated_terms_leave_the_rest_right():
    X, y = simulate(600)
    kept = ~X["case"].isin(X["case"][y & (X["alt"] == 3)])
    X, y = X[kept], y[kept]
    with pytest.warns((OmittedTermWarning, SeparationWarning)) as caught:
        model = fit(X.assign(twice=2 * X["a"]), y)
    assert len(caught) == 3
    for cause in ("earlier terms: twice", "Nobody chose 3", "alternatives: lambda (high)"):
        assert cause in text(model)
    expected = fit(X[X["alt"] != 3], y[X["alt"] != 3], {"low": [0, 1]}).coef_table()
    np.testing.assert_allclose(model.coef_table().loc[expected.index], expected, atol=1e-6)


def test_a_scale_that_runs_to_zero_is_named():
    X, y = simulate(600, (0.05, 0.7))
    X["a"] = X["a"].round() + 0.5 * (X["alt"] == 0)
    low = X[X["alt"] < 2].assign(y=y).groupby("case")
    best = (low["a"].rank(ascending=False) == 1) & low["y"].transform("any")
    y = np.where(X["alt"] < 2, best.reindex(X.index, fill_value=False), y).astype(bool)
    with pytest.warns(SeparationWarning, match=r"No estimate exists for lambda \(low\):"):
        model = fit(X, y, features=["a"], fit_intercept=False)
    assert model.coef_table().loc["lambda", "std_err"].isna().tolist() == [True, False]
    assert "Wald test of lambda (low)" not in text(model)


def test_progress_and_failure_to_converge(travel, capsys):
    with pytest.warns(ConvergenceWarning):
        NestedLogitClassifier(nests=GROUND, max_iter=2, verbose=1, **TRAVEL).fit(*travel)
    assert "Iteration 2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"nests": None}, "must map each nest's name"),
        ({"nests": [["bus", "train"]]}, "must map each nest's name"),
        ({"nests": {"a": []}}, "'a' is empty"),
        ({"nests": {"a": ["air", {"a": ["bus", "car"]}]}}, "Several nests are called 'a'"),
        ({"nests": {"a": ["bus", "bus"]}, "cross_nested": True}, "'bus' more than once"),
        ({"fixed": {"lambda": 0}}, "cannot be 0"),
        ({"nests": {"a": ["air", ["bus", "car"]]}}, "its own name"),
        ({"nests": {"a": ["bus", "car"], "b": ["car", "air"]}}, "'car'.*cross_nested=True"),
        ({"nests": {"a": ["bus", "tram"]}}, "'a' lists 'tram', but the alternatives are"),
        ({"shared_scale": "yes"}, "shared_scale must be"),
        ({"alternative": None}, "needs labelled alternatives"),
        ({"features": ["lambda"], "shared_scale": True}, "rename the column"),
    ],
)
def test_bad_nests_are_refused(travel, params, message):
    X, y = travel
    with pytest.raises(ValueError, match=message):
        NestedLogitClassifier(**TRAVEL | {"nests": GROUND} | params).fit(
            X.assign(**{"lambda": X["wait"]}), y
        )


# The checks bring their own labels, which no nest could name.
@pytest.mark.filterwarnings("ignore::sklearn_choice.SeparationWarning")
@pytest.mark.filterwarnings("ignore::sklearn_choice.OmittedTermWarning")
@parametrize_with_checks([NestedLogitClassifier(nests={}, layout="wide")])
def test_estimator_checks(estimator, check):
    check(estimator)
