"""Rows pair by position, unless an index shows that they were put in another order."""

import numpy as np
import pandas as pd
import pytest

from sklearn_choice import ConditionalLogitClassifier, add_outside_option, metrics
from sklearn_choice._data.table import require_same_order
from sklearn_choice.inspection import predicted_shares
from tests.helpers import assert_same_fit, travel_model

TWO = ["gcost", "wait"]
REORDERED = r"index of .* in another order.*\.loc\[\w+\.index\].*\.to_numpy\(\)"
INDEXES = {
    "range": pd.RangeIndex(6),
    "text": pd.Index(list("abcdef")),
    "repeated": pd.Index([1, 1, 2, 2, 3, 3]),
    "missing": pd.Index([1.5, np.nan, 2, 3, 4, 5]),
    "dates": pd.date_range("2026-01-01", periods=6),
    "categories": pd.CategoricalIndex(list("uuvvww")),
    "levels": pd.MultiIndex.from_product([[1, 2, 3], ["air", "bus"]]),
}


@pytest.mark.parametrize("name", INDEXES)
def test_only_a_reordered_index_is_refused(name):
    X = pd.DataFrame({"x": range(6)}, INDEXES[name])
    with pytest.raises(ValueError, match=REORDERED):
        require_same_order(X, X["x"].iloc[::-1], "y")
    for index in INDEXES.values():
        require_same_order(X, pd.Series(0, index.copy(deep=True)), "y")
    require_same_order(X, X["x"].iloc[[0, 1, 1, 1, 4, 5]], "y")


def test_everything_beside_x_is_checked(travel):
    X, y = travel
    fit, moved = travel_model(features=TWO).fit(X, y), X.sort_values("gcost")
    keys = {"groups": X["traveller"], "alternatives": X["mode"]}
    proba = pd.Series(fit.predict_proba(X)[:, 1])
    bare = ConditionalLogitClassifier()
    for call in (
        lambda: travel_model().fit(moved, y),
        lambda: fit.score(X, y, sample_weight=moved["size"]),
        lambda: bare.fit(X[TWO], y, **keys | {"alternatives": moved["mode"]}),
        lambda: bare.fit(X[TWO], y, groups=moved[["traveller", "size"]]),
        lambda: bare.fit(X[TWO].to_numpy(), y, groups=moved["traveller"]),
        lambda: predicted_shares(fit, X, {"gcost": moved["gcost"]}),
        lambda: predicted_shares(fit, X, by=moved["size"]),
        lambda: add_outside_option(moved, y, case="traveller", alternative="mode"),
        lambda: metrics.log_likelihood_score(y, proba.sort_values(), groups=X["traveller"]),
        lambda: metrics.log_likelihood_score(y, proba.to_numpy(), groups=moved["traveller"]),
    ):
        with pytest.raises(ValueError, match=REORDERED):
            call()


def test_rows_that_moved_together_still_pair(travel):
    X, y = travel
    expected, moved = travel_model().fit(X, y), X.sample(frac=1, random_state=0)
    y = y.loc[moved.index]
    assert_same_fit(travel_model().fit(moved, y), expected)
    assert_same_fit(travel_model().fit(moved.set_index(["traveller", "mode"]), y), expected)
    polars = pytest.importorskip("polars").DataFrame(moved.to_dict("list"))
    proba = travel_model().fit(polars, y).predict_proba(polars)
    score = metrics.log_likelihood_score(y, proba, groups=moved["traveller"])
    assert score == pytest.approx(metrics.log_likelihood_scorer(expected, moved, y))


def test_the_levels_of_an_index_may_be_swapped(travel):
    X, y = travel
    X = X.set_index(["traveller", "mode"])
    y = y.set_axis(X.index).swaplevel()
    travel_model().fit(X, y)
    with pytest.raises(ValueError, match="index of y"):
        travel_model().fit(X.sort_values("gcost"), y)
