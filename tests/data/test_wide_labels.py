"""Chosen labels pair with the columns by name, or by the positions that `classes` gives."""

import numpy as np
import pytest
from sklearn.ensemble import VotingClassifier

from sklearn_choice import (
    ConditionalLogitClassifier,
    LogitClassifier,
    NestedLogitClassifier,
    describe_choices,
    wide_to_long,
)
from sklearn_choice.datasets import make_choices
from tests.helpers import assert_same_fit, long_model, widened

LONG = make_choices(300, 3, random_state=0)
LONG = LONG[0].assign(alternative=LONG[0]["alternative"] + 1), LONG[1]
X, y = widened(*LONG)
X = X.filter(like="x")


def wide_model(**params):
    return ConditionalLogitClassifier(layout="wide", attributes=["x0", "x1"], **params)


@pytest.mark.parametrize(
    ("labels", "unknown"),
    [
        (y.replace(3, 30), "30"),
        (y.mask(y.index < 4, -99), "-99"),
        (y - 1, "0"),
        (y.replace(3, 30).astype("category"), "30"),
    ],
)
def test_a_label_without_columns_is_refused(labels, unknown):
    message = rf"no alternative: {unknown} \(ids.*classes=\["
    for call in (wide_model(on_invalid="drop_case").fit, wide_model().fit(X, y).score):
        with pytest.raises(ValueError, match=message):
            call(X, labels)
    with pytest.raises(ValueError, match=message):
        wide_to_long(X, labels, attributes=["x0", "x1"])
    found = describe_choices(X, labels, layout="wide", attributes=["x0", "x1"])
    assert len(found.invalid) == (labels == int(unknown)).sum()


def test_a_declared_alternative_needs_no_columns():
    opting_out = LONG[0].copy()
    opting_out.loc[opting_out["alternative"] == 3, ["x0", "x1"]] = 0
    model = wide_model(classes=[3, 1, 2]).fit(X.drop(columns=["x0_3", "x1_3"]), y)
    assert_same_fit(model, long_model().fit(opting_out, LONG[1]))
    assert model.classes_.tolist() == [1, 2, 3]


def test_sorted_classes_decode_the_labels_of_an_ensemble():
    expected = wide_model(base_alternative=2).fit(X, y)
    voting = VotingClassifier([("logit", wide_model(base_alternative=2))], voting="soft")
    voting.set_params(logit__classes=[1, 2, 3]).fit(X, y)
    assert_same_fit(voting.estimators_[0], expected)
    np.testing.assert_array_equal(voting.predict(X), expected.predict(X))


@pytest.mark.parametrize(
    "model",
    [
        LogitClassifier(base_alternative=2, fixed={("x0_1", 1): 0.5}),
        NestedLogitClassifier(layout="wide", nests={"n": [1, 2]}, fixed={("lambda", "n"): 0.5}),
    ],
)
def test_classes_keep_the_meaning_of_labels_in_settings(model):
    voting = VotingClassifier([("own", model)], voting="soft").set_params(own__classes=[1, 2, 3])
    assert_same_fit(voting.fit(X, y).estimators_[0], model.set_params(classes=None).fit(X, y))


@pytest.mark.parametrize(
    ("classes", "labels", "message"),
    [
        ([2, 1, 3], y - 1, "no alternative: 0"),
        ([1, 2, 3], (y - 1).clip(upper=1), "no alternative: 0"),
        ([1, 2], y, r"leaves out 3.*classes=\[1, 2, 3\]"),
    ],
)
def test_classes_that_cannot_be_matched(classes, labels, message):
    with pytest.raises(ValueError, match=message):
        wide_model(classes=classes).fit(X, labels)


def test_availability_of_a_misspelt_alternative():
    with pytest.raises(ValueError, match="availability= names 30"):
        wide_model(availability={30: "on"}).fit(X.assign(on=1), y)
