import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_choice import (
    ConditionalLogitClassifier,
    FixedEffectsLogit,
    LogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
    OmittedTermWarning,
)
from sklearn_choice.inference import likelihood_ratio_test

GROUND = {"family": NestedLogitClassifier, "nests": {"ground": ["bus", "train", "car"]}}
PUBLIC = {"family": NestedLogitClassifier, "nests": {"public": ["bus", "train"]}}


def assert_tests(restricted, full, df):
    test = likelihood_ratio_test(restricted, full)
    statistic = 2 * (full.log_likelihood_ - restricted.log_likelihood_)
    assert (test.statistic, test.df) == (pytest.approx(statistic), df)
    assert test.p_value == pytest.approx(stats.chi2.sf(statistic, df), abs=0)
    return test


def test_pipelines_against_statsmodels(voters):
    X, y = voters
    small, large = (sm.MNLogit(y, sm.add_constant(X.iloc[:, :n])).fit(disp=False) for n in (2, 4))
    scaled = make_pipeline(StandardScaler(), LogitClassifier()).fit(X[["income", "age"]], y)
    test = likelihood_ratio_test(scaled, FrozenEstimator(LogitClassifier().fit(X, y)))
    assert (test.statistic, test.df, test.note) == (
        pytest.approx(2 * (large.llf - small.llf)),
        4,
        "",
    )


def test_names_are_followed_through_a_pipeline_that_hands_on_arrays(voters):
    def on(*columns):
        select = make_column_transformer((StandardScaler(), list(columns)))
        return make_pipeline(select, LogitClassifier()).fit(*voters)

    assert likelihood_ratio_test(on("income"), on("age", "income")).df == 2
    with pytest.raises(ValueError, match=r"not nested.*tv_news"):
        likelihood_ratio_test(on("tv_news"), on("age", "income"))


def test_arrays_are_taken_on_trust(voters):
    X, y = voters[0].to_numpy(), voters[1]
    test = likelihood_ratio_test(LogitClassifier().fit(X[:, 2:], y), LogitClassifier().fit(X, y))
    assert test.df == 4
    assert "on trust" in test.note


@pytest.mark.parametrize(
    ("restricted", "full", "df"),
    [
        ({"base_alternative": "car"}, {"features": ["gcost", "income", "wait"]}, 1),
        ({}, {"alternative_specific": ["gcost"]}, 3),
        ({"case_specific": {"income": ["air"]}}, {}, 2),
        ({"fit_intercept": False}, {}, 3),
        ({"alternative": None, "features": ["gcost"]}, {}, 6),
        ({"features": []}, {}, 4),
        ({"offset": "cheap"}, {"features": ["gcost", "income", "cheap"]}, 1),
        ({}, GROUND, 1),
        (PUBLIC | {"features": ["gcost"]}, PUBLIC, 3),
    ],
)
def test_ways_of_being_nested(fit, travel, restricted, full, df):
    X, y = travel
    X = X.assign(cheap=-X["wait"] / 20)
    shuffled = X.sample(frac=1, random_state=0)
    assert_tests(
        fit("gcost", "income", data=(shuffled, y[shuffled.index]), **restricted),
        fit("gcost", "income", data=(X, y), **full),
        df,
    )


@pytest.mark.parametrize(
    ("restricted", "full", "message"),
    [
        ({"features": ["vcost"]}, {}, "lacks 'vcost'"),
        ({}, {"features": ["gcost"]}, "smaller model first"),
        ({}, {}, "smaller model first"),
        ({"features": []}, {"fit_intercept": False}, "lacks the constants"),
        ({"features": ["gcost"], "alternative_specific": ["gcost"]}, {}, "some terms of 'gcost'"),
        ({"features": ["gcost"]}, {"alternative_specific": {"gcost": ["air"]}}, "some terms"),
        ({"features": ["income"]}, {"case_specific": {"income": ["bus", "car"]}}, "some terms"),
        ({"features": []}, {"offset": "size"}, "offsets differ"),
        (GROUND | {"features": ["gcost"]}, {}, "lacks some nests"),
        (GROUND | {"features": ["gcost"]}, PUBLIC, "lacks some nests"),
    ],
)
def test_ways_of_not_being_nested(fit, restricted, full, message):
    models = (fit("gcost", "wait", "income", **params) for params in (restricted, full))
    with pytest.raises(ValueError, match=f"not nested.*{message}"):
        likelihood_ratio_test(*models)


def test_a_line_is_nested_in_dummies_but_not_the_reverse(voters):
    X, y = voters
    levels = X.assign(education=X["education"].clip(3, 5).astype("category"))
    line = levels.astype(float)
    dummies = LogitClassifier(features=["education"]).fit(levels, y)
    assert_tests(LogitClassifier(features=["education"]).fit(line, y), dummies, 2)
    with pytest.raises(ValueError, match="not nested"):
        likelihood_ratio_test(dummies, LogitClassifier().fit(line, y))


def test_a_line_is_not_nested_in_its_bins(voters):
    X, y = voters
    binned = LogitClassifier().fit(X.assign(age=pd.qcut(X["age"], 4)), y)
    with pytest.raises(ValueError, match="lacks some terms of 'age'"):
        likelihood_ratio_test(LogitClassifier().fit(X, y), binned)


def test_simulation_error_is_no_sign_of_a_worse_fit(travel):
    keys = {"case": "traveller", "alternative": "mode", "features": ["gcost", "wait"]}
    small, large = (
        MixedLogitClassifier(**keys, random=random, n_draws=50).fit(*travel)
        for random in (["wait"], ["wait", "gcost"])
    )
    assert likelihood_ratio_test(small, large).p_value > 0.5


def test_a_restriction_in_the_data_needs_the_users_word(fit, travel):
    X, y = travel
    summed = fit("time", data=(X.assign(time=X["wait"] + X["travel"]), y))
    with pytest.raises(ValueError, match="check_nesting=False"):
        likelihood_ratio_test(summed, fit("wait", "travel"))
    assert likelihood_ratio_test(summed, fit("wait", "travel"), check_nesting=False).df == 1
    with pytest.raises(ValueError, match="fits worse"):
        likelihood_ratio_test(fit("wait"), fit("gcost", "vcost"), check_nesting=False)


def test_omitted_terms_are_no_degrees_of_freedom(fit, travel):
    X, y = travel
    with pytest.warns(OmittedTermWarning):
        full = fit("gcost", "wait", "twice", data=(X.assign(twice=2 * X["wait"]), y))
    assert_tests(fit("gcost"), full, 1)


def test_long_against_wide(fit, wide):
    full = ConditionalLogitClassifier(layout="wide", attributes=["gcost", "wait"]).fit(*wide)
    assert_tests(fit("gcost", "income", base_alternative="bus"), full, 1)


def test_a_spread_of_zero_is_on_the_boundary(fit):
    mixed = fit("gcost", "wait", family=MixedLogitClassifier, random={"wait": "normal"}, n_draws=30)
    assert "conservative" in assert_tests(fit("gcost", "wait"), mixed, 1).note
    with pytest.raises(ValueError, match="lacks some nests, spreads"):
        likelihood_ratio_test(mixed, fit("gcost", "wait", "income"))


def test_fixed_effects(travel):
    X, _ = travel
    y = X["travel"] > 500
    small, large = (
        FixedEffectsLogit(case="traveller", features=features).fit(X, y)
        for features in (["vcost"], ["vcost", "wait"])
    )
    assert_tests(small, large, 1)


def test_different_cases_are_refused(fit, travel):
    X, y = travel
    first, second, odd = X["traveller"] <= 105, X["traveller"] > 105, X["traveller"] % 2
    fewer = (y == 1) | (X["mode"] != "bus") | (odd == 1)
    swapped = y.groupby(X["traveller"]).transform(lambda flags: np.roll(flags, 1))
    unlabelled = {"alternative": None}
    for restricted, full, message in [
        (fit("wait", data=(X[first], y[first])), fit("wait", "gcost"), "105 cases against 210"),
        (fit("wait", data=(X[fewer], y[fewer])), fit("wait", "gcost"), "choice sets"),
        (fit("wait", data=(X, swapped)), fit("wait", "gcost"), "choices"),
        (
            fit("wait", data=(X[first], y[first]), **unlabelled),
            fit("wait", "gcost", data=(X[second], y[second]), **unlabelled),
            "ids",
        ),
        (fit("wait", weight="size", weight_type="frequency"), fit("wait", "gcost"), "weights"),
    ]:
        with pytest.raises(ValueError, match=f"different cases.*{message}"):
            likelihood_ratio_test(restricted, full)


@pytest.mark.parametrize("alternative", ["mode", None])
def test_long_choices_are_told_apart_with_equal_counts_and_may_be_shuffled(
    fit, travel, alternative
):
    X, y = travel
    full = fit("gcost", "wait", alternative=alternative)
    of_next_traveller = fit("wait", data=(X, np.roll(y, 4)), alternative=alternative)
    with pytest.raises(ValueError, match="choices differ case by case"):
        likelihood_ratio_test(of_next_traveller, full)
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = X.iloc[order].reset_index(drop=True), y.to_numpy()[order]
    assert_tests(fit("wait", data=shuffled, alternative=alternative), full, 1)


def test_wide_rows_are_told_apart_with_equal_counts_and_may_be_shuffled(voters):
    X, y = voters
    one, other, y_one, y_other = train_test_split(
        X.to_numpy(), y, train_size=400, test_size=400, stratify=y, random_state=0
    )
    with pytest.raises(ValueError, match="different cases"):
        likelihood_ratio_test(
            LogitClassifier().fit(one[:, :1], y_one), LogitClassifier().fit(other, y_other)
        )
    small = LogitClassifier(features=["age"]).fit(X[::-1], y[::-1].map(dict(enumerate("abc"))))
    assert_tests(small, LogitClassifier().fit(X, y), 6)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"alpha": 0.1}, "penalised"),
        ({"weight": "size"}, "sampling weights.*wald_test"),
        ({"cluster": "income"}, "clusters.*wald_test"),
    ],
)
def test_ratios_that_are_not_chi_squared_are_refused(fit, params, message):
    with pytest.raises(ValueError, match=message):
        likelihood_ratio_test(fit("wait", **params), fit("wait", "gcost", **params))


def test_frequency_weights_are_valid(fit):
    params = {"weight": "size", "weight_type": "frequency"}
    assert_tests(fit("wait", **params), fit("wait", "gcost", **params), 1)


def test_other_things_than_finished_fits_are_refused(fit, voters):
    with pytest.warns(ConvergenceWarning):
        rough = fit("wait", "gcost", max_iter=1)
    with pytest.raises(ValueError, match="did not converge"):
        likelihood_ratio_test(fit("wait"), rough)
    with pytest.raises(NotFittedError):
        likelihood_ratio_test(fit("wait"), LogitClassifier())
    with pytest.raises(TypeError, match="LogisticRegression"):
        likelihood_ratio_test(LogisticRegression(solver="newton-cholesky").fit(*voters), rough)


def test_a_shared_scale_is_nested_in_a_scale_per_nest(fit):
    two = PUBLIC | {"nests": {"public": ["bus", "train"], "other": ["air", "car"]}}
    separate = fit("gcost", "wait", **two)
    assert_tests(fit("gcost", "wait", shared_scale=True, **two), separate, 1)
    assert_tests(fit("gcost", "wait", **PUBLIC), separate, 1)
    with pytest.raises(ValueError, match="share one scale"):
        likelihood_ratio_test(
            fit("gcost", **PUBLIC), fit("gcost", "wait", shared_scale=True, **two)
        )
