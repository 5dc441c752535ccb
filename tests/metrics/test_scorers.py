"""The scorers on one fitted model: what must and must not change a score."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import d2_log_loss_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_choice import (
    LogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
    metrics,
)
from sklearn_choice.datasets import load_election, make_choices
from sklearn_choice.metrics import (
    adjusted_mcfadden_r2_score,
    goodness_of_fit,
    make_choice_scorer,
    mcfadden_r2_score,
    mcfadden_r2_scorer,
)
from tests.metrics.by_hand import NAMES, SCORERS, as_wide, assert_same, by_hand, of_model, scores

KEYS = {"case": "case", "alternative": "alternative"}


def pinned_scores(model, X, y, **options):
    own = {"adjusted_mcfadden_r2": {"n_slopes": 5}}
    return {
        name: make_choice_scorer(scorer.metric, **options, **own.get(name, {}))(model, X, y)
        for name, scorer in SCORERS.items()
    }


def on_columns(classifier, columns):
    return make_pipeline(make_column_transformer(("passthrough", columns)), classifier)


def test_the_models_weights_offset_and_sets_reach_both_layouts(survey, logit):
    X, y = survey
    long = logit(weight="w", offset="o").fit(X, y)
    expected = of_model(long, X, y, 5, weight=X["w"], offset=X["o"])
    assert_same(scores(long, X, y), expected)
    assert_same(scores(pickle.loads(pickle.dumps(FrozenEstimator(long))), X, y), expected)

    X, y = as_wide(X, y, ["x0", "x1", "o"])
    wide = {"layout": "wide", "attributes": ["x0", "x1"], "availability": "offered"}
    model = logit(case=None, alternative=None, weight="w", offset="o", **wide).fit(X, y)
    assert_same(scores(model, X, y), expected)


def test_frequency_weights_equal_repeated_cases(survey, logit):
    X, y = survey
    rows = X.index.repeat(X["w"])
    many = X.loc[rows].assign(case=lambda X: X["case"] * 10 + X.groupby(level=0).cumcount())
    weighted, repeated = logit(weight="w", weight_type="frequency"), logit().fit(many, y[rows])
    assert_same(scores(weighted.fit(X, y), X, y), scores(repeated, many, y[rows]))
    for function in (
        lambda *given: goodness_of_fit(*given).to_series(),
        metrics.prediction_success_table,
    ):
        np.testing.assert_allclose(
            function(weighted, X, y), function(repeated, many, y[rows]), rtol=1e-7
        )


def test_sampling_weights_have_no_scale_and_zero_removes_a_case(survey, logit):
    X, y = survey
    model, kept = logit().fit(X, y), X["w"] > 1
    assert_same(
        scores(model, X, y, sample_weight=1000 * X["w"] * kept),
        scores(model, X[kept], y[kept], sample_weight=X["w"][kept]),
    )


@pytest.mark.parametrize("roles", [{}, {"weight": "w"}, {"weight": "w", "offset": "o"}])
def test_a_constants_only_model_scores_zero(survey, logit, roles):
    report = goodness_of_fit(logit(features=[], **roles).fit(*survey), *survey).to_series()
    gains = report.filter(regex="_r2$|_improvement$")
    assert len(gains) == 9
    np.testing.assert_allclose(gains, 0, atol=1e-8)


def test_row_order_ids_base_and_units_change_nothing(survey, logit):
    X, y = survey
    expected = scores(logit(weight="w").fit(X, y), X, y)
    X = X.sort_values(["alternative", "x0"]).assign(
        case=lambda X: "id" + (X["case"] * 7 % 300).astype(str),
        alternative=lambda X: X["alternative"].map(dict(enumerate("dbca"))),
        x0=lambda X: X["x0"] * 1e9,
        z0=lambda X: X["z0"] * 1e-9,
    )
    y = y[X.index]
    assert_same(scores(logit(weight="w", base_alternative="c").fit(X, y), X, y), expected)


@pytest.mark.parametrize("n_alternatives", [2, 3])
def test_an_unused_category_changes_nothing(logit, n_alternatives):
    X, y = make_choices(100, n_alternatives, n_case_features=1, shuffle=True, random_state=0)
    expected = goodness_of_fit(logit().fit(X, y), X, y).to_series()
    X["alternative"] = pd.Categorical(X["alternative"], [8, 0, 9, *range(1, n_alternatives)])
    with pytest.warns(UserWarning, match="8"):
        model = logit().fit(X, y)
    pd.testing.assert_series_equal(goodness_of_fit(model, X, y).to_series(), expected)


def test_an_alternative_that_nobody_chose_in_the_fold(survey, logit):
    X, y = survey
    model = logit().fit(X, y)
    fold = ~X["case"].isin(X["case"][(y == 1) & (X["alternative"] == 0)])
    X, y = X[fold], y[fold]
    assert_same(scores(model, X, y), of_model(model, X, y, 5, n_fit=300))


def test_scorers_use_the_cases_that_the_model_keeps(survey, logit):
    X, y = survey
    kept = X["case"] % 9 > 0
    model = logit(on_invalid="drop_case").fit(X[kept], y[kept])
    holed = X.assign(x0=X["x0"].mask(~kept & (y == 0)))
    assert_same(scores(model, holed, y), of_model(model, X[kept], y[kept], 5))


def test_likelihood_scores_come_from_log_probabilities(survey, logit):
    X, y = survey
    model, X = logit().fit(X, y), X.assign(x0=X["x0"] * 1e4)
    expected = model.predict_log_proba(X)[y == 1, 1].mean()
    assert expected < -100
    assert SCORERS["log_likelihood"](model, X, y) == pytest.approx(expected)


@pytest.mark.parametrize(
    "own", [{}, {"alternative": None, "features": ["x0"]}, {"offset": "x1", "features": ["x0"]}]
)
def test_pinned_labels_and_offset_give_all_models_one_null(survey, logit, own):
    X, y = survey
    model = logit(**own).fit(X, y)
    assert_same(
        pinned_scores(model, X, y, **KEYS, offset="o", sample_weight="w"),
        of_model(model, X, y, 5, offset=X["o"], weight=X["w"]),
    )
    expected = of_model(model, X, y, 5, null="equal")
    assert_same(pinned_scores(model, X, y, alternative=None, offset=None), expected)
    assert_same(pinned_scores(model, X, y, null="equal", offset=None), expected)


def test_a_pinned_offset_in_wide_data(survey, logit):
    X, y = survey
    expected = of_model(logit(features=["z0"]).fit(X, y), X, y, 5, offset=X["o"])
    X, y = as_wide(X, y, ["x0", "x1", "o"])
    model = logit(alternative=None, layout="wide", features=["z0"], availability="offered")
    assert_same(pinned_scores(model.fit(X, y), X, y, offset="o"), expected)


def test_pinned_keys_serve_a_model_fitted_on_arrays_or_renamed_columns(survey, logit):
    X, y = survey
    expected = of_model(logit().fit(X, y), X, y, 5)
    model = logit(case=None, alternative=None)
    model.fit(X, y, groups=X["case"], alternatives=X["alternative"])
    assert_same(pinned_scores(model, X, y, **KEYS), expected)
    with pytest.raises(ValueError, match="alternatives="):
        mcfadden_r2_scorer(model, X, y, groups=X["case"])

    rename = make_column_transformer(("drop", ["w", "o"]), remainder="passthrough")
    model = logit(features=None, **{role: f"remainder__{name}" for role, name in KEYS.items()})
    pipeline = make_pipeline(rename, model).set_output(transform="pandas").fit(X, y)
    assert_same(pinned_scores(pipeline, X, y, **KEYS), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"case": "w"}, "case='w' does not fit the model"),
        ({"case": None}, "case=None does not fit the model"),
        ({"availability": "w"}, "availability='w' does not fit"),
        ({"alternative": "w"}, "label twice"),
        ({"offset": "gap"}, "missing or infinite"),
        ({"alternative": "gap"}, "missing values"),
        ({"offset": "nowhere"}, "no column"),
    ],
)
def test_pinned_roles_that_cannot_hold_are_refused(survey, logit, options, message):
    X, y = survey
    X = X.assign(gap=X["alternative"].replace(0, np.nan))
    with pytest.raises(ValueError, match=message):
        make_choice_scorer(mcfadden_r2_score, **options)(logit().fit(X, y), X, y)


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        (mcfadden_r2_scorer, {}, "must be a function"),
        (metrics.mckelvey_zavoina_r2_score, {}, "ignores y"),
        (mcfadden_r2_score, {"n_slopes": 3}, "n_slopes"),
        (mcfadden_r2_score, {"null": "shares"}, "null must be"),
        (mcfadden_r2_score, {"weight_type": "analytic"}, "weight_type must be"),
        (mcfadden_r2_score, {"offset": np.ones(3)}, "name of a column"),
    ],
)
def test_bad_scorers_are_refused_when_made(metric, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make_choice_scorer(metric, **options)


def test_another_classifier_on_long_data_is_rescaled_in_each_case(survey):
    X, y = survey
    X = X.assign(offered=((y == 1) | (X.groupby("case").cumcount() < 2)).astype(int))
    words, kept = y.map({0: "No", 1: "Yes"}), X["offered"] == 1
    model = on_columns(LogisticRegression(), ["x0", "x1"]).fit(X, words)
    found = pinned_scores(model, X, words, **KEYS, weight="w", offset="o", availability="offered")
    X, y = X[kept], y[kept]
    assert_same(found, of_model(model, X, y, 5, weight=X["w"], offset=X["o"]))
    found = mcfadden_r2_scorer(model, X, y, groups=X["case"], alternatives=X["alternative"])
    assert found == pytest.approx(of_model(model, X, y, 0)["mcfadden_r2"])
    with pytest.raises(ValueError, match="needs case="):
        mcfadden_r2_scorer(model, X, y, alternatives=X["alternative"])


def test_an_ensemble_of_long_models_is_never_scored_row_by_row(survey, logit):
    ensemble = VotingClassifier([("one", logit()), ("two", logit())], voting="soft").fit(*survey)
    with pytest.raises(ValueError, match="which rows form a case"):
        SCORERS["mcfadden_r2"](ensemble, *survey)
    scorer = make_choice_scorer(mcfadden_r2_score, case="case", alternative="alternative")
    assert scorer(ensemble, *survey) == pytest.approx(scorer(logit().fit(*survey), *survey))


def test_another_classifier_on_wide_data(survey):
    X, y = survey
    wide, labels = as_wide(X, y, ["x0", "x1", "o"])
    model = on_columns(LogisticRegression(), ["z0"]).fit(wide, labels)
    proba = model.predict_proba(wide)[X["case"], X["alternative"]]
    assert_same(
        pinned_scores(model, wide, labels, weight="w", offset="o", availability="offered"),
        by_hand(X, y, proba, n_slopes=5, weight=X["w"], offset=X["o"]),
    )
    with pytest.raises(ValueError, match="n_slopes"):
        SCORERS["adjusted_mcfadden_r2"](model, wide, labels)
    with pytest.raises(TypeError, match="LinearSVC has no predict_proba"):
        mcfadden_r2_scorer(on_columns(LinearSVC(), ["z0"]).fit(wide, labels), wide, labels)


@pytest.mark.parametrize("target", ["vote", "party_id"])
@pytest.mark.parametrize("model", [LogitClassifier(), DecisionTreeClassifier(random_state=0)])
def test_on_wide_data_mcfadden_is_d2_even_with_zero_probabilities(model, target):
    frame = load_election().frame
    X, y = frame[["age", "income"]], frame[target]
    model.fit(X[:600], y[:600])
    assert mcfadden_r2_scorer(model, X[600:], y[600:]) == pytest.approx(
        d2_log_loss_score(y[600:], model.predict_proba(X[600:])), abs=1e-10
    )


@pytest.mark.parametrize("wide", [False, True])
def test_a_users_metric_gets_the_arrays_that_our_functions_take(survey, logit, wide):
    X, y = as_wide(*survey, ["x0", "x1", "o"]) if wide else survey
    layout = {"layout": "wide", "attributes": ["x0", "x1"], "availability": "offered"}
    model = logit(weight="w", weight_type="frequency", offset="o")
    model.set_params(**(layout | {"alternative": None} if wide else {})).fit(X, y)
    found = {
        name: make_choice_scorer(functools.partial(SCORERS[name].metric))(model, X, y)
        for name in NAMES
    }
    assert_same(found, scores(model, X, y))


def test_a_users_wrapper_and_bound_keywords_are_respected(survey, logit):
    X, y = survey
    model = logit().fit(X, y)

    @functools.wraps(mcfadden_r2_score)
    def doubled(*args, **keywords):
        return 2 * mcfadden_r2_score(*args, **keywords)

    def chosen_proba(y_true, y_proba, *, groups):
        return y_proba[y_true == 1, 1].sum() / len(set(groups))

    plain = mcfadden_r2_scorer(model, X, y)
    assert make_choice_scorer(doubled)(model, X, y) == pytest.approx(2 * plain)
    uncharged = functools.partial(adjusted_mcfadden_r2_score, n_slopes=0)
    assert make_choice_scorer(uncharged)(model, X, y) == pytest.approx(plain)
    scorer = make_choice_scorer(chosen_proba)
    assert scorer(model, X, y) == pytest.approx(model.predict_proba(X)[y == 1, 1].mean())
    with pytest.raises(TypeError, match="takes no sample_weight"):
        scorer(model, X, y, sample_weight=X["w"])


def test_a_nested_logit_is_charged_for_its_scale(survey):
    X, y = survey
    model = NestedLogitClassifier(nests={"low": [0, 1]}, features=["x0", "x1"], **KEYS).fit(X, y)
    assert_same(scores(model, X, y), of_model(model, X, y, 3))


def test_a_panel_is_scored_by_its_joint_likelihood(survey):
    X, y = survey
    X = X.assign(person=X["case"] // 5, x0=lambda X: X["x0"] * (1 - 2 * (X["person"] % 3 == 0)))
    model = MixedLogitClassifier(
        random={"x0": "normal"}, panel="person", features=["x0", "x1"], n_draws=40, **KEYS
    ).fit(X, y)
    found, by_case = scores(model, X, y), of_model(model, X, y, 3)
    assert found["log_likelihood"] == pytest.approx(model.log_likelihood_ / 300)
    assert found["log_likelihood"] > by_case["log_likelihood"] + 0.01
    assert_same(found, {name: by_case[name] for name in ("efron_r2", "concordance")})
    assert goodness_of_fit(model, X, y).aic == pytest.approx(12 - 2 * model.log_likelihood_)
