import numpy as np
import pandas as pd
import polars as pl
import pytest

from sklearn_choice import ConditionalLogitClassifier, sample_alternatives
from sklearn_choice.datasets import make_choices


def test_the_chosen_row_and_n_others_are_kept(uneven):
    X, y = uneven
    sample, marks = sample_alternatives(X, y, case="case", n=2, random_state=0)
    sizes = X.groupby("case").size()
    pd.testing.assert_series_equal(sample.groupby("case").size(), sizes.clip(upper=3))
    pd.testing.assert_frame_equal(sample, X.loc[sample.index].assign(offset=0.0))
    pd.testing.assert_series_equal(marks, y[sample.index])
    assert marks.sum() == 300
    assert sample.index.is_monotonic_increasing
    again, _ = sample_alternatives(pl.from_pandas(X), y.array, case="case", n=2, random_state=0)
    pd.testing.assert_frame_equal(again, sample)


@pytest.mark.parametrize("n", [1, 2])
def test_the_correction_is_exact_where_most_of_a_small_set_is_drawn(n):
    """Here -log(probability) is off by over 10 standard errors."""
    n_cases, utility = 20_000, np.array([0.0, 0.5, -0.5, 1.0])
    rng = np.random.default_rng(0)
    chosen = (utility + rng.gumbel(size=(n_cases, 4))).argmax(axis=1)
    X = pd.DataFrame({"case": np.arange(n_cases).repeat(4), "item": np.tile(range(4), n_cases)})
    X["rate"] = np.array([0.7, 0.2, 0.06, 0.04])[X["item"]]
    sample, y = sample_alternatives(
        X, X["item"] == chosen.repeat(4), case="case", n=n, probability="rate", random_state=0
    )

    def worst_z(offset):
        model = ConditionalLogitClassifier(case="case", alternative="item", offset="offset")
        table = model.fit(sample.drop(columns="rate").assign(offset=offset), y).coef_table()
        return np.abs((table["coef"] - utility[1:]) / table["std_err"]).max()

    assert worst_z(sample["offset"]) < 3
    assert worst_z(-np.log(sample["rate"])) > 10


def test_slopes_are_recovered_from_uneven_shuffled_sets():
    X, y, truth = make_choices(
        2000,
        30,
        min_alternatives=3,
        constants=False,
        shuffle=True,
        return_coef=True,
        random_state=0,
    )
    sample, y = sample_alternatives(
        X, y, case="case", n=4, probability=np.exp(X["x0"]), random_state=0
    )
    model = ConditionalLogitClassifier(case="case", features=["x0", "x1"], offset="offset")
    table = model.fit(sample, y).coef_table()
    assert np.abs((table["coef"] - truth) / table["std_err"]).max() < 3


def test_availability_an_own_offset_and_empty_rows(uneven):
    X, y = uneven
    X = X.assign(open=((X["alternative"] != 1) | (y == 1)).astype(int), own=1.5, rate=2.0)
    options = {"case": "case", "n": 3, "probability": "rate", "availability": "open"}
    rows = range(len(X) + 2)
    sample, _ = sample_alternatives(X.reindex(rows), y.reindex(rows), offset="own", **options)
    pd.testing.assert_frame_equal(sample, X[X["open"] == 1], check_dtype=False)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"offset": 0}, {}, "offset='offset' to add"),
        ({}, {"probability": "x0"}, "a probability that is not positive"),
        ({}, {"n": 0}, "n == 0"),
        ({}, {"case": "alternative"}, "several chosen rows"),
    ],
)
def test_refusals(uneven, columns, options, message):
    X, y = uneven
    with pytest.raises(ValueError, match=message):
        sample_alternatives(X.assign(**columns), y, **{"case": "case", "n": 2} | options)
