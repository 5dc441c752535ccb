import numpy as np
import pandas as pd
import polars as pl
import pytest

from sklearn_choice import ConditionalLogitClassifier, long_to_wide, wide_to_long
from tests.helpers import assert_same_fit, long_model, widened

KEYS = {"case": "case", "alternative": "alternative"}
WIDE = {"layout": "wide", "availability": "available"}


@pytest.mark.parametrize(
    "convert", [lambda X: X, pl.from_pandas, lambda X: X.set_index(["case", "alternative"])]
)
def test_it_equals_a_pivot(uneven, convert):
    X, y = uneven
    wide, chosen = long_to_wide(convert(X), y.to_numpy(), **KEYS)
    assert wide.index.tolist() == X["case"].unique().tolist()
    expected, labels = widened(X, y)
    expected.columns = expected.columns.str.replace("av_", "available_")
    pd.testing.assert_frame_equal(wide.sort_index(), expected)
    pd.testing.assert_series_equal(chosen.sort_index(), labels, check_names=False)


def test_the_result_fits_as_the_long_data_does(uneven):
    X, y = uneven
    seat = pd.Categorical(np.random.default_rng(0).choice(["b", "a"], len(X)), ["b", "a"])
    X = X.assign(seat=seat, deal=X["x0"] > 1, alternative=X["alternative"].map("m{}".format))
    model = ConditionalLogitClassifier(attributes=["x0", "x1", "seat", "deal"], **WIDE)
    assert_same_fit(model.fit(*long_to_wide(X, y, **KEYS)), long_model().fit(X, y))


def test_positions_label_unlabelled_rows(uneven):
    X, y = uneven[0][["case", "x0", "x1"]], uneven[1]
    model = ConditionalLogitClassifier(attributes=["x0", "x1"], fit_intercept=False, **WIDE)
    model.fit(*long_to_wide(X, y, case="case"))
    assert model.classes_.tolist() == [0, 1, 2, 3]
    np.testing.assert_allclose(model.coef_, long_model(alternative=None).fit(X, y).coef_)


def test_there_and_back_again(uneven):
    wide, chosen = long_to_wide(*uneven, **KEYS)
    long = wide_to_long(wide, chosen, attributes=["x0", "x1"], availability="available")
    again, labels = long_to_wide(*long, **KEYS)
    pd.testing.assert_frame_equal(again, wide)
    pd.testing.assert_series_equal(labels, chosen)


def test_tuples_are_labels(uneven):
    X, y = uneven
    X = X.assign(alternative=[("m", label) for label in X["alternative"]])
    expected = X[y == 1].set_index("case")["alternative"]
    assert long_to_wide(X, y, **KEYS)[1].to_dict() == expected.to_dict()


def test_what_stays_one_column():
    X = pd.DataFrame({"a": 2**60, "b": "x", "mode": ["bus", "car"], "wait": [5, None], "fee": 1})
    keys = {"case": ["a", "b"], "alternative": "mode"}
    wide = long_to_wide(X.reindex([0, 1]), **keys)
    assert list(wide) == ["wait_bus", "wait_car", "available_bus", "available_car", "fee"]
    assert wide.index.tolist() == [(2**60, "x")]
    assert "fee_car" in long_to_wide(X, case_specific=[], **keys)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda X: X.assign(alternative=X["alternative"] // 2), {}, "an alternative twice"),
        (
            lambda X: X.assign(alternative=X["alternative"].replace(0, None)),
            {},
            "values in 'alternative'",
        ),
        (lambda X: X.assign(case=X["case"].replace(0, None)), {}, "a missing case id"),
        (lambda X: X.rename(columns={"z0": "x0_1"}), {}, "would be named 'x0_1'"),
        (lambda X: X.assign(z0=X["z0"].mask(X.index == 7, 0)), {}, "1 case has .* 'z0'.*typos"),
        (lambda X: X, {"case_specific": ["x0"]}, "several values of 'x0'"),
    ],
)
def test_refusals(uneven, change, options, message):
    with pytest.raises(ValueError, match=message):
        long_to_wide(change(uneven[0]), uneven[1], **KEYS, **options)


@pytest.mark.parametrize("outcome", ["rank", "count"])
def test_other_outcomes_get_a_column_per_label(uneven, outcome):
    X = uneven[0]
    y = (X["x0"] + np.random.default_rng(0).gumbel(size=len(X))).groupby(X["case"]).rank()
    model = ConditionalLogitClassifier(attributes=["x0", "x1"], outcome=outcome, **WIDE)
    model.fit(*long_to_wide(X, y, outcome=outcome, **KEYS))
    assert_same_fit(model, long_model(outcome=outcome).fit(X, y))
