"""Rankings, best-worst answers and counts equal the same choices written out by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_choice import (
    BoostedChoiceClassifier,
    ConditionalLogitClassifier,
    LatentClassLogitClassifier,
    LogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
    describe_choices,
    from_coefficients,
    metrics,
    simulate_choices,
)
from sklearn_choice.datasets import make_choices
from sklearn_choice.display import ActualVsPredictedDisplay, RocDisplay
from sklearn_choice.inference import hausman_mcfadden_test, likelihood_ratio_test
from sklearn_choice.metrics import ChoiceScorer
from sklearn_choice.model_selection import CaseKFold, leave_one_out_proba
from tests.helpers import assert_same_fit, long_model, widened
from tests.reference import assert_matches_terms, reference_path

KEYS = {"case": "case", "alternative": "alternative"}


def simulate():
    X, _ = make_choices(
        240, 4, 2, n_case_features=1, min_alternatives=2, shuffle=True, random_state=0
    )
    rng = np.random.default_rng(0)
    X["odd"] = X["case"] // 6 % 2 + rng.normal(0, 1, 40)[X["case"] // 6]
    X = X.assign(person=X["case"] // 6, w=1 + X["case"] // 6 % 3, offset=rng.normal(size=len(X)))
    mean = X["x0"] * np.where(X["person"] % 2, 2, -1) - X["x1"] + 0.3 * X["alternative"]
    by_case = (mean + rng.gumbel(size=len(X))).groupby(X["case"])
    rank = by_case.rank(ascending=False)
    outcomes = {
        "rank": rank.mask(rank > 1 + X["case"] % 4),
        "best_worst": (rank == 1) * 1 - (by_case.rank() == 1),
        "count": pd.Series(rng.poisson(np.exp(mean.clip(-2, 1)))),
    }
    return X, outcomes


X, Y = simulate()
FEATURES = {"features": ["x0", "x1", "z0"], "offset": "offset"}


def by_hand(outcome):
    """One case per choice, with the whole answer's id as `whole`; the worst negates the columns."""
    y, parts = Y[outcome], []
    if outcome == "count":
        for label, times in [(a, n) for a in range(4) for n in range(y.max())]:
            cases = X.loc[(X["alternative"] == label) & (y > times), "case"]
            parts.append(X.assign(y=X["alternative"] == label, sign=1)[X["case"].isin(cases)])
    elif outcome == "rank":
        for rank in (1, 2, 3):
            left = ~(y < rank) & X["case"].isin(X.loc[y == rank, "case"])
            parts.append(X[left].assign(y=y == rank, sign=1))
    else:
        parts = [X.assign(y=y == 1, sign=1), X[y < 1].assign(y=y == -1, sign=-1)]
    rows = pd.concat(
        part.assign(whole=part["case"], case=part["case"] + 1000 * n)
        for n, part in enumerate(parts)
    )
    return rows.reset_index(drop=True), rows["y"].to_numpy()


def with_signed_columns(rows):
    """Spell out the constants and the case-specific terms, so that the sign reaches them."""
    own = pd.get_dummies(rows["alternative"], dtype=float).iloc[:, 1:]
    columns = [own.add_prefix("c"), rows[["x0", "x1"]], own.mul(rows["z0"], axis=0).add_prefix("z")]
    signed = pd.concat([*columns, rows["offset"]], axis=1).mul(rows["sign"], axis=0)
    return signed.join(rows[["case", "whole"]])


@pytest.mark.parametrize("name", ["game_ranked", "game_top3", "electricity_counts"])
def test_against_r(name):
    expected = json.loads(reference_path(f"{name}.json").read_text())
    frame = pd.read_csv(reference_path(expected["data"])).sample(frac=1, random_state=0)
    spec, ranked = expected["spec"], "game" in name
    y = frame["rank"].mask(frame["rank"] > (spec["depth"] or 6)) if ranked else frame["chosen"]
    model = ConditionalLogitClassifier(
        case="case",
        alternative="alt" if ranked else None,
        features=spec["generic"] + spec["case_specific"],
        base_alternative=spec["base"],
        outcome="rank" if ranked else "count",
    )
    assert_matches_terms(model.fit(frame, y), expected["terms"])
    assert model.log_likelihood_ == pytest.approx(expected["loglik"])
    assert model.n_cases_ == (91 if ranked else 4308)
    proba = model.predict_proba(frame.sort_index())[:20, 1]
    np.testing.assert_allclose(proba, expected["fitted_first_20"], rtol=1e-6)
    if ranked:
        model.set_params(cov_type="robust").fit(frame, y)
        assert_matches_terms(model, expected["terms"], "se_robust")


@pytest.mark.parametrize("outcome", ["rank", "best_worst"])
def test_stages_equal_choices_clustered_by_case(outcome):
    rows, chosen = by_hand(outcome)
    signed, y = with_signed_columns(rows), Y[outcome]
    plain = ConditionalLogitClassifier(case="case", offset="offset", cluster="whole")
    model = long_model(**FEATURES, outcome=outcome, cov_type="robust").fit(X, y)
    columns = ["coef", "std_err"]
    expected = plain.fit(signed, chosen).coef_table()[columns]
    np.testing.assert_allclose(model.coef_table()[columns], expected, rtol=1e-6)
    assert (model.n_cases_, model.log_likelihood_) == (240, pytest.approx(plain.log_likelihood_))

    assert metrics.log_likelihood_scorer(model, X, y) * 240 == pytest.approx(plain.log_likelihood_)
    null = plain.set_params(features=["c1", "c2", "c3"]).fit(signed, chosen).log_likelihood_
    assert model.log_likelihood_null_ == pytest.approx(null)
    index = metrics.mcfadden_r2_scorer(model, X, y)
    assert index == pytest.approx(1 - model.log_likelihood_ / null)
    first = (y == 1, model.predict_proba(X))
    assert model.score(X, y) == metrics.percent_correct_score(*first, groups=X["case"])
    assert metrics.goodness_of_fit(model, X, y).n_cases == 240
    keys = {"groups": X["case"], "alternatives": X["alternative"], "offset": X["offset"]}
    assert metrics.efron_r2_scorer(model, X, y) == pytest.approx(
        metrics.efron_r2_score(*first, **keys)
    )


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"cov_type": "robust"},
        {"weight": "w"},
        {"weight": "w", "weight_type": "frequency", "cov_type": "robust"},
        {"cluster": "person"},
        {"alpha": 0.1, "standardize": True},
    ],
    ids=str,
)
def test_counts_equal_repeated_cases(params):
    repeated, y = by_hand("count"), Y["count"]
    model = long_model(**FEATURES, **params, outcome="count").fit(X, y)
    expected = long_model(**FEATURES, **params).fit(*repeated)
    assert_same_fit(model, expected)
    found, wanted = (
        metrics.goodness_of_fit(model, X, y),
        metrics.goodness_of_fit(expected, *repeated),
    )
    assert found.to_text() == wanted.to_text()


@pytest.mark.parametrize("n_alternatives", [2, 4])
def test_scorers_and_curves_of_counts_equal_those_of_repeated_cases(n_alternatives):
    # With so few values, many alternatives tie.
    params = {"features": ["x0"], "weight": "w", "fit_intercept": False}
    found = []
    for outcome, (rows, y) in {"count": (X, Y["count"]), "choice": by_hand("count")}.items():
        kept = rows["alternative"] < n_alternatives
        kept &= (kept * y).groupby(rows["case"]).transform("any")
        data = rows.assign(x0=rows["x0"].round())[kept], y[kept]
        model = long_model(**params, outcome=outcome).fit(*data)
        scorers = [getattr(metrics, name) for name in metrics.__all__ if name.endswith("_scorer")]
        values = [scorer(model, *data) for scorer in scorers if isinstance(scorer, ChoiceScorer)]
        values += [*metrics.prediction_success_table(model, *data).to_numpy().ravel()]
        found.append([*values, *RocDisplay.from_estimator(model, *data).tpr])
    np.testing.assert_allclose(*found, rtol=1e-6, atol=1e-9)


def test_the_null_of_counts_where_some_alternatives_always_win():
    rows = pd.DataFrame({"case": [0, 0, 0, 1, 1, 2, 2], "alternative": list("abcbcad")})
    model = long_model(outcome="count", fit_intercept=False)
    model.fit(rows.assign(x=[0, 1, 2, 1, 0, 1, 2]), [5, 2, 0, 3, 0, 0, 4])
    assert model.log_likelihood_null_ == pytest.approx(5 * np.log(5 / 7) + 2 * np.log(2 / 7))


def test_counts_over_a_catalogue_are_fitted_as_they_are_or_refused():
    rows, _ = make_choices(2, 5000, 1, random_state=0)
    sales = 1 + np.random.default_rng(0).poisson(np.exp(rows["x0"]))
    params = {"case": "case", "features": ["x0"], "outcome": "count"}
    model = ConditionalLogitClassifier(**params, cov_type="robust").fit(rows, sales)
    expected = rows["x0"] * model.predict_proba(rows)[:, 1]
    totals = pd.Series(sales).groupby(rows["case"]).transform("sum")
    assert expected @ totals == pytest.approx(rows["x0"] @ sales)
    for repeating in (MixedLogitClassifier(random=["x0"]), LatentClassLogitClassifier()):
        with pytest.raises(ValueError, match="10,000 rows into 50,000,000"):
            repeating.set_params(**params).fit(rows, sales)
    mixed = MixedLogitClassifier(**params, random=["x0"], panel="person", n_draws=8)
    mixed.set_params(fixed={"sd.x0": 0}).fit(rows.assign(person=rows["case"]), sales)
    assert mixed.log_likelihood_ == pytest.approx(model.log_likelihood_)
    with pytest.raises(ValueError, match=r"The limit is.*first ranks only"):
        model.set_params(outcome="rank").fit(rows, rows.groupby("case")["x0"].rank())


def test_displays_and_tests_of_counts_equal_those_of_repeated_cases():
    repeated, counted, params = by_hand("count"), (X, Y["count"]), FEATURES | {"weight": "w"}
    fits = [(long_model(**params, outcome="count"), counted), (long_model(**params), repeated)]
    shown = [ActualVsPredictedDisplay.from_estimator(m.fit(*data), *data) for m, data in fits]
    np.testing.assert_allclose(shown[0].ci_lower, shown[1].ci_lower)
    fits = [(m.set_params(weight=None).fit(*data), *data) for m, data in fits]
    tests = [hausman_mcfadden_test(*fit, drop=3).statistic for fit in fits]
    assert tests[0] == pytest.approx(tests[1], rel=1e-5)


def test_huge_counts_cost_no_more():
    model, expected = (
        long_model(**FEATURES, outcome="count").fit(X, Y["count"] * n) for n in (10**12, 1)
    )
    np.testing.assert_allclose(model.coef_table()["z"], expected.coef_table()["z"] * 1e6, rtol=1e-6)


@pytest.mark.parametrize("outcome", Y)
def test_the_wide_layout(outcome):
    wide = widened(X, X["case"] < 0)[0]
    y = X.assign(y=Y[outcome]).pivot(index="case", columns="alternative", values="y")
    params = {"layout": "wide", "attributes": ["x0", "x1"], "availability": "av"}
    model = ConditionalLogitClassifier(**FEATURES, **params, outcome=outcome)
    expected = long_model(**FEATURES, outcome=outcome).fit(X, Y[outcome])
    for spelled in (y.iloc[:, ::-1], y.add_prefix("rank_"), y.to_numpy()):
        assert_same_fit(model.fit(wide, spelled), expected)
        assert model.score(wide, spelled) == pytest.approx(expected.score(X, Y[outcome]))
    assert cross_val_score(model, wide, y, cv=2).min() > 0.3
    with pytest.raises(ValueError, match="y needs a column for each alternative"):
        model.fit(wide, y[0])
    with pytest.raises(ValueError, match="y has the columns 'a', 1"):
        model.fit(wide, y.rename(columns={0: "a"}))
    with pytest.raises(ValueError, match=f"outcome='{outcome}'"):
        model.set_params(outcome="choice").fit(wide, y)


@pytest.mark.parametrize("outcome", ["rank", "best_worst"])
def test_simulated_outcomes_give_back_their_coefficients(outcome):
    rows, _ = make_choices(3000, 5, 2, min_alternatives=2, shuffle=True, random_state=0)
    model = long_model(outcome=outcome, offset="x1", fit_intercept=False)
    y = simulate_choices(from_coefficients(model, rows, {"x0": 0.7}), rows, random_state=0)
    assert outcome != "rank" or y.all()
    assert model.fit(rows, y).coef_.item() == pytest.approx(0.7, abs=0.05)


def test_successes_and_failures_equal_a_binomial_regression():
    sm = pytest.importorskip("statsmodels.api")
    dose, y = (
        np.arange(6.0)[:, None],
        pd.DataFrame({"no": [9, 7, 6, 3, 2, 0], "yes": [0, 2, 5, 6, 9, 8]}),
    )
    expected = sm.GLM(y[["yes", "no"]], sm.add_constant(dose), sm.families.Binomial()).fit()
    table = LogitClassifier(outcome="count").fit(dose, y).coef_table()
    np.testing.assert_allclose(table[["coef", "std_err"]].T, [expected.params, expected.bse], 1e-5)


@pytest.mark.parametrize("n_labels", [2, 3])
def test_grouped_data_scores_as_its_single_rows(n_labels):
    dose, y = np.arange(3.0)[:, None], np.array([[9, 1, 2], [5, 4, 0], [2, 8, 3]])[:, :n_labels]
    row, label = np.indices(y.shape).reshape(2, -1).repeat(y.ravel(), axis=1)
    found, expected = (
        (metrics.goodness_of_fit(model.fit(*data), *data).to_text(), model.score(*data))
        for model, data in [
            (LogitClassifier(outcome="count"), (dose, y)),
            (LogitClassifier(), (dose[row], label)),
        ]
    )
    assert found == (expected[0], pytest.approx(expected[1]))


@pytest.mark.parametrize(
    ("outcome", "params"),
    [
        ("rank", {}),
        ("count", {}),
        ("count", {"weight": "w", "scale": "w"}),
        ("count", {"cov_type": "robust", "nests": {"a": [{"b": [0, 1]}, 2]}}),
        ("count", {"weight": "w", "nests": {"a": [0, 1], "b": [1, 2]}, "cross_nested": True}),
    ],
    ids=str,
)
def test_the_nested_logit(outcome, params):
    model = NestedLogitClassifier(**KEYS, **FEATURES, nests={"a": [0, 1]}).set_params(**params)
    expected = model.fit(*by_hand(outcome)).coef_table()
    model.set_params(outcome=outcome).fit(X, Y[outcome])
    pd.testing.assert_frame_equal(model.coef_table(), expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("outcome", "panel", "panel_by_hand"),
    [
        ("rank", None, "whole"),
        ("rank", "person", "person"),
        ("count", None, None),
        ("count", "person", "person"),
    ],
)
@pytest.mark.parametrize(
    ("model", "noise"),
    [
        (LatentClassLogitClassifier(n_init=3, membership=["odd"]), 1e-8),
        (MixedLogitClassifier(random=["x0"], n_draws=500), 0.02),
    ],
)
def test_a_person_keeps_their_tastes(model, noise, outcome, panel, panel_by_hand):
    params = {"features": ["x0", "x1"], "fit_intercept": False, "weight": "w"}
    model = clone(model).set_params(**KEYS, **params, panel=panel_by_hand)
    expected = model.fit(*by_hand(outcome)).coef_table()
    model.set_params(outcome=outcome, panel=panel).fit(X, Y[outcome])
    pd.testing.assert_frame_equal(model.coef_table(), expected, rtol=1e-4, atol=noise)
    score = metrics.log_likelihood_scorer(model, X, Y[outcome])
    assert score * model.n_cases_ == pytest.approx(model.log_likelihood_, abs=10 * noise)


def test_trees_on_counts_equal_those_on_repeated_cases():
    pytest.importorskip("lightgbm")
    model = BoostedChoiceClassifier(**KEYS, features=["x0"], max_iter=3, early_stopping=False)
    model.set_params(max_leaf_nodes=2, min_samples_leaf=1, weight="w", weight_type="frequency")
    # With few values, both get the same bins.
    rows, (repeated, y) = X.round({"x0": 0}), by_hand("count")
    expected = model.fit(repeated.round({"x0": 0}), y).log_likelihood_
    found = model.set_params(outcome="count").fit(rows, Y["count"]).log_likelihood_
    assert found == pytest.approx(expected)


def test_rankings_stay_whole_in_blocks_and_folds():
    many, _ = make_choices(3000, 8, 4, random_state=0)
    noise = np.random.default_rng(0).gumbel(size=len(many))
    y = (many["x0"] + noise).groupby(many["case"]).rank(ascending=False)
    robust, clustered = (
        long_model(outcome="rank", **params).fit(many.assign(id=many["case"]), y).covariance_
        for params in ({"cov_type": "robust", "features": many.columns[2:]}, {"cluster": "id"})
    )
    np.testing.assert_allclose(robust, clustered, atol=1e-12)
    model = long_model(**FEATURES, outcome="rank")
    assert cross_val_score(model, X, Y["rank"], cv=CaseKFold(3, case="case")).min() > 0.3


def test_a_dropped_row_leaves_the_order_of_the_rest():
    gone, y = (X["case"] % 4 == 3) & (X["alternative"] == 1), Y["rank"]
    model = long_model(**FEATURES, outcome="rank", on_invalid="drop_row")
    model.fit(X.assign(x0=X["x0"].mask(gone)), y)
    rest = X[~gone], y[~gone].groupby(X["case"]).rank()
    assert_same_fit(model, long_model(**FEATURES, outcome="rank").fit(*rest))


@pytest.mark.parametrize(
    ("outcome", "y", "message"),
    [
        ("choice", [1, 2, 3], r"holds 2, 3 \(id 5\).*outcome='rank'"),
        ("rank", [1, 2, 2], r"tied ranks \(id 5\)"),
        ("rank", [1, 3, 0], r"gap in the ranks \(id 5\)"),
        ("rank", [1, 2.5, 2.5], r"holds 2.5 \(id 5\)"),
        ("rank", [1, 0, -1], r"holds -1 \(id 5\).*outcome='best_worst'"),
        ("rank", [0, 0, 0], r"no chosen row \(id 5\)"),
        ("best_worst", [1, 0, 0], r"no best or no worst \(id 5\)"),
        ("best_worst", [1, -1, -1], r"several worst \(id 5\)"),
        ("best_worst", [1, 2, 3], r"holds 2, 3 \(id 5\)"),
        ("count", [4, -2, 0], r"holds -2 \(id 5\)"),
        ("count", [4, 0.5, 0], r"holds 0.5 \(id 5\)"),
        ("count", [4, np.nan, 0], r"missing .* in 'y' \(id 5\)"),
    ],
)
def test_faulty_outcomes_name_their_cases(outcome, y, message):
    rows = pd.DataFrame({"case": [4, 4, 4, 5, 5, 5], "x": [0, 1, 2, 2, 0, 1]})
    y = [1, 0, -(outcome == "best_worst"), *y]
    with pytest.raises(ValueError, match=message):
        ConditionalLogitClassifier(case="case", outcome=outcome).fit(rows, y)
    assert describe_choices(rows, y, case="case", outcome=outcome).invalid.index.tolist() == [5]


def test_ranks_that_count_from_zero_are_refused():
    model, complete = long_model(**FEATURES, outcome="rank"), X.groupby("case")["x0"].rank()
    with pytest.raises(ValueError, match=r"count from 0.*cross_val_predict"):
        cross_val_predict(model, X, complete, cv=CaseKFold(case="case"), method="predict_proba")


@pytest.mark.parametrize("outcome", Y)
def test_tools_that_renumber_y_end_in_an_error(outcome):
    model, cv = long_model(**FEATURES, outcome=outcome), CaseKFold(2, case="case")
    y, members = Y[outcome].fillna(0), [("model", make_pipeline(model))]
    with pytest.raises((AttributeError, ValueError), match="renumber y"):
        cross_val_predict(model, X, y, cv=cv, method="predict_proba")
    with pytest.raises((AttributeError, ValueError), match="renumber y"):
        StackingClassifier(members, cv=cv).fit(X, y)
    with pytest.raises(ValueError, match="should be a classifier"):
        VotingClassifier(members).fit(X, y)


def test_counts_that_were_split_by_row_draw_a_warning():
    rows, _ = make_choices(20, 30, 1, random_state=0)
    sales = np.random.default_rng(0).poisson(3, len(rows))
    model = ConditionalLogitClassifier(case="case", features=["x0"], outcome="count")
    with pytest.warns(UserWarning, match="split the rows"):
        cross_val_score(model, rows, sales, cv=KFold(4, shuffle=True, random_state=0))


def test_what_needs_single_choices_says_so():
    model = long_model(**FEATURES, outcome="rank").fit(X, Y["rank"])
    with pytest.raises(ValueError, match=r"needs one choice per case.*outcome='rank'"):
        leave_one_out_proba(model, X, Y["rank"])
    with pytest.raises(ValueError, match="different cases"):
        likelihood_ratio_test(long_model(features=["x0"]).fit(X, Y["rank"] == 1), model)
