import numpy as np
import pandas as pd
import polars as pl
import pytest

from sklearn_choice import ConditionalLogitClassifier, LogitClassifier, wide_to_long

KEYS = {"case": "case", "alternative": "alternative"}
MODES = ["bus", "car", "train"]


@pytest.fixture
def wide():
    """Attributes that some alternatives lack, text, availability, an offset and weights."""
    rng, n = np.random.default_rng(0), 200
    y = pd.Series(rng.choice(MODES, n))
    X = pd.DataFrame(
        {
            **{f"price_{mode}": rng.normal(size=n) for mode in MODES},
            "wait_bus": rng.integers(9, size=n),
            "seat_bus": rng.choice(["hard", "soft"], n),
            "seat_train": rng.choice(["bed", "hard", "soft"], n),
            "av_car": np.where((y == "car") | (rng.random(n) < 0.6), "Yes", "no"),
            "av_train": (y == "train") | (rng.random(n) < 0.8),
            "size_car": rng.normal(size=n),
            "region": rng.choice(["north", "south"], n),
            "w": rng.uniform(1, 3, n),
        }
    )
    X.loc[X["av_car"] == "no", "price_car"] = np.nan
    return X, y


@pytest.mark.parametrize("categorical", [False, True])
def test_fits_as_the_wide_layout_does(wide, categorical):
    X, y = wide
    if categorical:
        y = y.astype(pd.CategoricalDtype(["train", "walk", "bus", "car"]))
        X = X.astype({"seat_bus": pd.CategoricalDtype(["soft", "hard"]), "seat_train": "category"})
    before, stems = X.copy(), ["price", "wait", "seat"]
    roles = {"availability": "av", "offset": "size"}
    long = wide_to_long(X, y, attributes=stems, **roles)
    pd.testing.assert_frame_equal(X, before)

    expected = ConditionalLogitClassifier(layout="wide", attributes=stems, weight="w", **roles)
    found = ConditionalLogitClassifier(**KEYS, weight="w", **roles).fit(*long)
    pd.testing.assert_frame_equal(found.coef_table(), expected.fit(X, y).coef_table(), rtol=1e-6)
    assert len(long[0]) == 600


def test_one_case_is_predicted_as_the_wide_layout_does(wide):
    X, y = wide[0][["seat_bus", "seat_train"]], wide[1]
    model = ConditionalLogitClassifier(**KEYS).fit(
        *wide_to_long(X, y, attributes="seat", classes=MODES)
    )
    expected = ConditionalLogitClassifier(layout="wide", attributes=["seat"], classes=MODES).fit(
        X, y
    )
    trip = pd.DataFrame({"seat_bus": ["soft"], "seat_train": ["soft"]})
    long = wide_to_long(trip, attributes="seat", alternatives=MODES)
    np.testing.assert_allclose(model.predict_proba(long)[:, 1], expected.predict_proba(trip)[0])


def test_round_trip_of_travel_mode(travel):
    X, y = travel
    stems = ["gcost", "wait", "vcost", "travel"]
    wide = X.pivot(index=["traveller", "income", "size"], columns="mode", values=stems)
    wide = wide.set_axis(wide.columns.map("_".join), axis=1).reset_index()
    long, chosen = wide_to_long(
        wide, X["mode"][y == 1], attributes=stems, case="traveller", alternative="mode"
    )
    expected = X.assign(chosen=y).sort_values(["traveller", "mode"], ignore_index=True)
    pd.testing.assert_frame_equal(long.assign(chosen=chosen), expected)


def test_without_y_and_from_polars(wide):
    X, y = wide[0].filter(like="price"), wide[1]
    expected, _ = wide_to_long(X, y, attributes=["price"])
    polars = pl.DataFrame({name: X[name].to_numpy() for name in X})
    pd.testing.assert_frame_equal(wide_to_long(polars, attributes="price"), expected)
    more = wide_to_long(X, attributes=["price"], alternatives=["walk", *MODES])
    assert more.loc[3].tolist() == [0, "walk", 0]


def test_explicit_columns_and_integer_labels():
    X = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0], "open": [1, 0]}, index=["p", "q"])
    long, y = wide_to_long(X, [2, 1], attributes={"x": {1: "a", 2: "b"}}, availability={2: "open"})
    assert long.to_dict("list") == {
        "case": ["p", "p", "q", "q"],
        "alternative": [1, 2, 1, 2],
        "x": [1, 3, 2, 4],
        "availability": [1, 1, 1, 0],
    }
    assert y.tolist() == [0, 1, 1, 0]


def test_an_array_without_attributes():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 2)), rng.integers(3, size=80)
    found = ConditionalLogitClassifier(**KEYS).fit(*wide_to_long(X, y))
    pd.testing.assert_frame_equal(found.coef_table(), LogitClassifier().fit(X, y).coef_table())


def test_ids_from_the_index_and_missing_labels():
    X = pd.DataFrame({"x_a": [1, 2], "x_b": [3, 4]}, index=pd.Index([7, 7], name="person"))
    long, y = wide_to_long(X, ["a", None], attributes=["x"])
    assert long["case"].tolist() == [0, 0, 1, 1]
    assert long.index.tolist() == [7] * 4
    np.testing.assert_array_equal(y, [1, 0, np.nan, np.nan])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attributes": ["cost"]}, "no columns for the attribute 'cost'"),
        ({"case": "region"}, "several rows with one 'region'"),
        ({"case": "trip"}, "no column or index level 'trip'"),
        ({"alternative": "region"}, "already has a column 'region'"),
        ({"attributes": None}, "The columns name 0 alternatives"),
    ],
)
def test_refusals(wide, options, message):
    with pytest.raises(ValueError, match=message):
        wide_to_long(wide[0], **{"attributes": ["price"]} | options)


def test_empty_rows_are_no_cases():
    X = pd.DataFrame({"x_a": [1, np.nan, 2], "x_b": [3, np.nan, 4]})
    long, chosen = wide_to_long(X, ["a", None, "b"], attributes=["x"])
    assert (long["case"].tolist(), chosen.tolist()) == ([0, 0, 2, 2], [1, 0, 0, 1])
