import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.compose import make_column_transformer
from sklearn.exceptions import FitFailedWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from sklearn_choice import (
    ConditionalLogitClassifier,
    FixedEffectsLogit,
    LogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
)
from sklearn_choice.inference import bootstrap
from sklearn_choice.inspection import predicted_shares
from tests.helpers import long_model, widened


def run(model, X, y, statistic=None, n_resamples=5, **options):
    options = {"random_state": 0, "progress": False} | options
    return bootstrap(model, X, y, statistic, n_resamples=n_resamples, **options)


def seen(model, X, y, **options):
    """Return the refitted models and their resamples."""
    calls = []
    run(model, X, y, lambda *given: calls.append(given) or 0.0, 3, **options)
    return calls[1:]


@pytest.mark.parametrize("by_weight", [False, True])
def test_a_share_has_the_binomial_error(by_weight):
    X, y, weights = pd.DataFrame({"x": [0, 0]}), np.array([1, 0]), np.array([30, 70])
    if not by_weight:
        X, y, weights = X.loc[X.index.repeat(weights)], y.repeat(weights), None
    model = LogitClassifier(features=[], weight_type="frequency").fit(X, y, weights)
    table = run(
        model,
        X,
        y,
        lambda model, X: {"share": model.predict_proba(X)[0, 1]},
        150,
        sample_weight=weights,
    )
    error = np.sqrt(0.3 * 0.7 / 100)
    expected = [0.3, error, 0.3 - 1.96 * error, 0.3 + 1.96 * error]
    np.testing.assert_allclose(
        table.loc["share", ["estimate", "std_err", "ci_lower", "ci_upper"]], expected, rtol=0.15
    )


def test_clusters_of_copies_have_the_errors_of_the_originals(uneven):
    X, y = uneven
    copies = pd.concat([X.assign(trip=trip) for trip in range(4)]).set_index(["trip", "case"])
    model = long_model(case=["trip", "case"], cluster="case").fit(copies, np.tile(y, 4))
    table, expected = (
        run(model, copies, np.tile(y, 4), n_resamples=60),
        long_model().fit(X, y).coef_table(),
    )
    assert table.index.equals(expected.index)
    assert list(table) == list(expected)
    np.testing.assert_allclose(table["std_err"], expected["std_err"], rtol=0.3)


def test_every_way_to_give_the_data_gives_the_same_table(uneven):
    X = uneven[0].assign(y=uneven[1]).sort_values(["case", "alternative"])
    y = X.pop("y")
    expected = run(long_model().fit(X, y), X, y)
    assert expected.attrs == {"n_resamples": 5, "n_failed": 0}
    indexed = X.set_index(["case", "alternative"])
    labelled = y.set_axis(indexed.index)
    keys = {"groups": X["case"].map("c{}".format), "alternatives": X["alternative"]}
    bare = X.drop(columns=["case", "alternative"])
    wide = ConditionalLogitClassifier(
        layout="wide", attributes=["x0", "x1", "av"], availability="av"
    )
    with parallel_config("threading"):
        in_threads = run(long_model().fit(X, y), X, y, n_jobs=2)
    for table in (
        run(long_model().fit(indexed, labelled), indexed, labelled),
        run(ConditionalLogitClassifier().fit(bare, y, **keys), bare, y, **keys),
        run(wide.fit(*widened(X, y)), *widened(X, y)),
        in_threads,
    ):
        np.testing.assert_allclose(table, expected, rtol=1e-5)


def test_the_whole_pipeline_is_refitted_from_the_full_fit(uneven):
    X, y = uneven
    scaler = make_column_transformer((StandardScaler(), ["x0"]), remainder="passthrough")
    model = long_model(case="remainder__case", alternative="remainder__alternative")
    pipeline = make_pipeline(scaler.set_output(transform="pandas"), model).fit(X, y)
    for refitted, sample in seen(pipeline, X, y):
        assert refitted[0].transformers_[0][1].mean_ == pytest.approx(sample["x0"].mean())
        assert refitted[-1].n_cases_ == sample["case"].nunique() == 300
        assert refitted[-1].n_iter_ <= model.n_iter_
    table = run(pipeline, X, y, predicted_shares)
    assert table["estimate"].equals(predicted_shares(pipeline, X)["estimate"])


def test_persons_stay_whole_and_every_family_refits(uneven):
    X, y = uneven[0].assign(person=lambda X: X["case"] // 5), uneven[1]
    keys = {"case": "case", "alternative": "alternative", "features": ["x0", "x1"]}
    mixed = MixedLogitClassifier(random=["x0"], panel="person", n_draws=16, random_state=0, **keys)
    for _, sample in seen(mixed.fit(X, y), X, y):
        assert sample.groupby("person")["case"].nunique().tolist() == [5] * 60
    first, second, *_ = X["alternative"].unique()
    nested = NestedLogitClassifier(nests={"pair": [first, second]}, **keys)
    for model in (nested, FixedEffectsLogit(case="person", features=["x0", "x1"])):
        assert (run(model.fit(X, y), X, y)["std_err"] > 0).all()


def test_failed_resamples_are_counted_and_cost_only_their_terms():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"x": rng.normal(size=60), "rare": np.arange(60) < 4}), np.arange(60) % 2
    with pytest.warns(FitFailedWarning, match="no estimate exists for rare") as caught:
        table = run(LogitClassifier().fit(X, y), X, y, n_resamples=30)
    assert f"{table.attrs['n_failed']} of 30 resamples failed" in str(caught[0].message)
    assert (table["std_err"] < 2).all()
    with pytest.raises(ValueError, match="All 5 resamples failed"):
        run(
            LogitClassifier().fit(X[["x"]], y),
            X[["x"]],
            y,
            lambda model, _: 1 // (not model.warm_start),
        )


def test_other_data_than_that_of_the_fit_is_refused(uneven):
    X, y = uneven
    with pytest.raises(ValueError, match="weights differ"):
        run(long_model().fit(X, y, sample_weight=1 + X["case"] % 2), X, y)
    for model in (long_model(), FixedEffectsLogit(case="case", features=["x0"])):
        with pytest.raises(ValueError, match="values give another log-likelihood"):
            run(model.fit(X, y), X.assign(x0=100 * X["x0"]), y)


def test_a_step_that_cross_fits_does_not_look_like_other_data():
    rng = np.random.default_rng(0)
    X, y = rng.integers(5, size=(200, 1)), rng.integers(2, size=200)
    model = make_pipeline(TargetEncoder(), LogitClassifier()).fit(X, y)
    assert run(model, X, y)["std_err"].notna().all()


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("layout", ["long", "wide"])
def test_counted_choices_are_drawn_one_by_one(layout, weight):
    X, y = pd.DataFrame({"case": 0, "alternative": ["b", "a"], "w": 4}), np.array([150, 50])
    model = long_model()
    if layout == "wide":
        X, y, model = X[["w"]][:1], pd.DataFrame([y], columns=["b", "a"]), LogitClassifier()
    model.set_params(outcome="count", features=[], weight=weight, weight_type="frequency")
    table = bootstrap(model.fit(X, y), X, y, n_resamples=80, random_state=0, progress=False)
    # Woolf's error of the log-odds.
    expected = np.sqrt((1 / 150 + 1 / 50) / (4 if weight else 1))
    assert table["std_err"].item() == pytest.approx(expected, rel=0.2)
    assert table["ci_lower"].item() < np.log(3) < table["ci_upper"].item()


def test_redrawn_counts_keep_the_weights_of_shares_and_the_dropped_rows():
    X = pd.DataFrame({"case": [0, 0, 0, 1, 1], "alternative": list("abcab"), "w": [1, 1, 1, 9, 9]})
    X, y = X.assign(x=[1, 0, 0, 0, 1]), [800, 200, np.nan, 200, 800]
    model = long_model(outcome="count", weight="w", weight_type="frequency", fit_intercept=False)
    model.set_params(on_invalid="drop_row").fit(X, y)
    for statistic in (None, predicted_shares):
        table = run(model, X, y, statistic)
        np.testing.assert_allclose(table["ci_upper"], table.iloc[:, 0], rtol=0.03)
