import numpy as np
import pytest
from sklearn import clone, config_context
from sklearn.model_selection import KFold, ShuffleSplit, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.metrics import log_likelihood_scorer
from sklearn_choice.model_selection import case_learning_curve
from tests.helpers import long_model, widened

OPTIONS = {"scoring": log_likelihood_scorer, "train_sizes": [0.5, 1.0], "error_score": "raise"}
WIDE = ConditionalLogitClassifier(layout="wide", attributes=["x0", "x1"], availability="av")


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "random_state": 0}])
def test_long_data_gives_scikit_learns_curve_of_the_wide_data(uneven, options):
    X, y = uneven
    expected = learning_curve(WIDE, *widened(X, y), cv=KFold(2), **OPTIONS, **options)
    scaled = make_pipeline(StandardScaler(), long_model()).set_output(transform="pandas")
    found = case_learning_curve(
        scaled, X.set_index(["case", "alternative"]), y.to_numpy(), cv=2, **OPTIONS, **options
    )
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs)


@pytest.mark.parametrize("cv", [2, ShuffleSplit(2, test_size=50, random_state=0)])
def test_wide_data_gives_scikit_learns_curve(uneven, cv):
    data = widened(*uneven)
    found = case_learning_curve(WIDE, *data, cv=cv, return_times=True, **OPTIONS)
    assert [part.shape for part in found[3:]] == [(2, 2)] * 2
    np.testing.assert_allclose(found[1:3], learning_curve(WIDE, *data, cv=cv, **OPTIONS)[1:])


def test_default_folds_keep_clusters_together_and_sizes_count_cases(uneven):
    X, y = uneven
    X = X.assign(person=X["case"] % 2)
    model = long_model(cluster="person", alpha=0.01)
    sizes, _, scores = case_learning_curve(model, X, y, cv=2, **OPTIONS | {"train_sizes": [40]})
    train, test = (X["person"] == 1) & (X["case"] < 80), X["person"] == 0
    expected = log_likelihood_scorer(clone(model).fit(X[train], y[train]), X[test], y[test])
    assert (sizes.tolist(), scores[0, 0]) == ([40], pytest.approx(expected))


def test_routed_ids(uneven):
    X, y = uneven
    params = {"groups": X["case"], "alternatives": X["alternative"]}
    with config_context(enable_metadata_routing=True):
        found = case_learning_curve(
            ConditionalLogitClassifier(), X.iloc[:, 2:], y, cv=2, params=params, **OPTIONS
        )
    np.testing.assert_allclose(
        found[2], case_learning_curve(long_model(), X, y, cv=2, **OPTIONS)[2]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [({"cv": KFold()}, "rows that cv puts apart.*ByCase"), ({"train_sizes": [241]}, "240 cases")],
)
def test_refusals(uneven, options, message):
    with pytest.raises(ValueError, match=message):
        case_learning_curve(long_model(), *uneven, **options)
