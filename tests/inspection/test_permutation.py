import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import inspection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklearn_choice import (
    ConditionalLogitClassifier,
    LogitClassifier,
    add_outside_option,
    long_to_wide,
)
from sklearn_choice.datasets import make_choices
from sklearn_choice.inspection import permutation_importance
from sklearn_choice.metrics import log_likelihood_score, log_likelihood_scorer, make_choice_scorer
from tests.helpers import long_model

KEYS = {"case": "case", "alternative": "alternative"}
OPTIONS = {"scoring": log_likelihood_scorer, "n_repeats": 2, "random_state": 0}


def wide_model(**params):
    defaults = {"attributes": ["x0", "x1"], "availability": "available"}
    return ConditionalLogitClassifier(layout="wide", **defaults | params)


def shuffled_copies(model, X, y, column):
    """Return the copies of X in which a column was shuffled."""
    seen = []
    permutation_importance(
        model, X, y, **OPTIONS | {"scoring": lambda _, X, y: seen.append(X) or 0}
    )
    return [copy for copy in seen if not copy[column].equals(X[column])]


@pytest.mark.parametrize("model", [LogitClassifier(), LogisticRegression()])
def test_with_one_row_per_case_it_equals_scikit_learns(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2))
    y = X[:, 0] + rng.logistic(size=100) > 0
    options = OPTIONS | {"scoring": ["neg_log_loss", "accuracy"]}
    expected = inspection.permutation_importance(model.fit(X, y), X, y, **options)
    found = permutation_importance(model, X, y, **options)
    for metric, bunch in expected.items():
        for name, values in bunch.items():
            np.testing.assert_allclose(found[metric][name], values, atol=1e-12)


def test_even_sets_equal_a_loop_over_the_wide_table():
    X, y = make_choices(200, 3, n_case_features=1, shuffle=True, random_state=0)
    found = permutation_importance(long_model().fit(X, y), X, y, **OPTIONS | {"n_repeats": 1})
    wide, chosen = long_to_wide(X, y, **KEYS)
    model = wide_model().fit(wide, chosen)
    order = np.random.RandomState(np.random.RandomState(0).randint(2**31)).permutation(200)
    expected = [0, 0]
    for name in ("x0", "x1", "z0"):
        moved = wide.assign(**{c: wide[c].to_numpy()[order] for c in wide.filter(like=name)})
        scores = [log_likelihood_scorer(model, table, chosen) for table in (wide, moved)]
        expected.append(scores[0] - scores[1])
    np.testing.assert_allclose(found.importances_mean, expected)
    assert found.features == list(X)


def test_uneven_sets_give_the_same_in_every_form(uneven):
    X, y = uneven[0], uneven[1].to_numpy()
    expected = permutation_importance(long_model().fit(X, y), X, y, **OPTIONS).importances[2:]
    assert expected.min() > 0

    wide, chosen = long_to_wide(X, y, **KEYS)
    halve = FunctionTransformer(lambda X: X / 2, feature_names_out="one-to-one")
    columns = make_column_transformer(
        (halve, list(wide.filter(like="x0"))), remainder="passthrough"
    )
    renamed = wide_model(
        attributes=["functiontransformer__x0", "remainder__x1"],
        availability="remainder__available",
    )
    for model in (wide_model(), make_pipeline(columns, renamed).set_output(transform="pandas")):
        found = permutation_importance(model.fit(wide, chosen), wide, chosen, **OPTIONS)
        assert found.features == [*np.repeat(["x0", "x1"], 4), *wide.columns[8:]]
        np.testing.assert_allclose(found.importances[[0, 3, 4, 12]], expected[[0, 0, 1, 2]])
        assert not found.importances[8:12].any()

    scaled = make_pipeline(StandardScaler(), long_model()).set_output(transform="pandas")
    beside = {"groups": X["case"], "alternatives": X["alternative"]}
    for model, table, keys in [
        (scaled, X.set_index(["case", "alternative"]), {}),
        (long_model(), pl.from_pandas(X), {}),
        (ConditionalLogitClassifier(), X.to_numpy()[:, 2:], beside),
    ]:
        found = permutation_importance(model.fit(table, y, **keys), table, y, **keys, **OPTIONS)
        np.testing.assert_allclose(found.importances[-3:], expected)


def test_an_attribute_moves_whole_between_cases_with_one_choice_set(uneven):
    X, y = uneven

    def by_set(table):
        return sorted(map(str, table.pivot(index="case", columns="alternative")["x0"].to_numpy()))

    copies = shuffled_copies(long_model().fit(X, y), X, y, "x0")
    assert [by_set(copy) for copy in copies] == [by_set(X)] * 2


@pytest.mark.parametrize("labels", [{}, {"alternative": "alternative"}])
def test_a_catalogue_is_shuffled_but_for_its_outside_option(labels):
    X, y = make_choices(100, 12, min_alternatives=3, constants=False, random_state=0)
    X["alternative"] = (X["alternative"] + 12 * (X["case"] % 40)).astype(str)
    X, y = add_outside_option(X, y * (X["case"] % 2), case="case", **labels)
    X = X.sample(frac=1, random_state=0)
    model = ConditionalLogitClassifier(case="case", features=["x0"], fit_intercept=False, **labels)
    for copy in shuffled_copies(model.fit(X, y[X.index]), X, y[X.index], "x0"):
        pd.testing.assert_series_equal(copy["x0"] == 0, X["x0"] == 0)
        assert (copy["x0"] != X["x0"])[X["x0"] != 0].mean() > 0.8


def test_another_classifier_of_long_data_needs_the_keys(uneven):
    X, y = uneven
    model = CalibratedClassifierCV(FrozenEstimator(long_model().fit(X, y)), cv=[(X.index,) * 2])
    options = OPTIONS | {"scoring": make_choice_scorer(log_likelihood_score, **KEYS)}
    found = permutation_importance(model.fit(X, y), X, y, max_samples=0.5, **KEYS, **options)
    assert (found.importances_mean > 0).tolist() == [False, False, True, True, True]
    with pytest.raises(ValueError, match="case="):
        permutation_importance(model, X, y)
