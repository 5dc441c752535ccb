"""Rare types give what plain pandas gives, and dates in text never become dummies."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sklearn_choice import add_outside_option, describe_choices
from sklearn_choice._data.containers import as_series, take_rows
from sklearn_choice._data.values import read_feature
from sklearn_choice.inspection import marginal_effects, predicted_shares
from tests.helpers import assert_same_fit, travel_model

ARROW = {
    "traveller": lambda values: values.cast(pa.decimal128(38, 0)),
    "mode": lambda values: values.cast(pa.string_view()),
    "gcost": lambda values: values.cast(pa.decimal128(12, 2)),
    "seat": lambda values: values.cast(pa.large_string()).dictionary_encode(),
    "zone": lambda values: values.dictionary_encode(),
    "person": lambda values: values.cast(pa.string_view()),
    "w": lambda values: values.cast(pa.decimal128(4, 1)),
}
POLARS = {
    "traveller": pl.Int128,
    "mode": pl.Enum(["air", "bus", "car", "train"]),
    "gcost": pl.Decimal(12, 2),
    "seat": pl.Categorical,
    "zone": pl.Categorical,
    "person": pl.Categorical,
    "w": pl.Decimal(4, 1),
}


def _converted(X, kind):
    if kind == "polars":
        return pl.DataFrame(X.astype({"zone": str}).to_dict("list")).cast(POLARS)
    table = pa.table({name: ARROW[name](pa.array(X[name].tolist())) for name in X})
    return table if kind == "arrow" else table.to_pandas(types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("kind", ["arrow", "pandas", "polars"])
def test_rare_types_in_every_role(travel, kind):
    X, y = travel
    rng, order = np.random.default_rng(0), np.random.default_rng(1).permutation(len(X))
    X = X.assign(
        traveller=X["traveller"] + 2**60,
        mode=X["mode"].astype(str),
        gcost=X["gcost"] + 0.25,
        seat=rng.choice(["c", "b", "a"], len(X)),
        zone=pd.Categorical(rng.integers(1, 4, len(X))),
        person=(X["traveller"] // 3).map("p{}".format),
        w=1 + X["traveller"] % 2 / 2,
    )[list(ARROW)].iloc[order]
    rare, y = _converted(X, kind), y.to_numpy()[order]
    expected, model = (
        travel_model(weight="w", cluster="person").fit(data, y) for data in (X, rare)
    )
    assert_same_fit(model, expected)
    zone = "2" if kind == "polars" else 2
    for call in (
        lambda fit, data, _: marginal_effects(fit, data, ["gcost", "seat"]),
        lambda fit, data, zone: predicted_shares(fit, data, {("zone", "air"): zone}, by="w"),
    ):
        np.testing.assert_allclose(
            call(model, rare, zone)["estimate"], call(expected, X, 2)["estimate"], rtol=1e-6
        )
    keys = {"case": "traveller", "alternative": "mode"}
    assert len(add_outside_option(rare, **keys, weight="w", cluster="person")) == 5 * 210
    assert "210" in str(describe_choices(rare, y, **keys))
    assert len(take_rows(rare, np.array([3, 1]))) == 2


@pytest.mark.parametrize(
    "values",
    [
        pa.array([3, None, 1]).dictionary_encode(),
        pa.chunked_array([pa.array(part).dictionary_encode() for part in ([3, None], [1])]),
        pa.array([Decimal("3.0"), None, Decimal("1.0")]),
        pl.Series([3, None, 1], dtype=pl.Int128),
    ],
)
def test_missing_values_stay_missing(values):
    series = as_series(values, "y")
    assert series.isna().tolist() == [False, True, False]
    assert series.dropna().tolist() == [3, 1]


DATES = """
2026-03-01|2026/3/1|13/03/2026|3/13/26|13.03.2026|13. 3. 2026|2026-03|03/2026|2026-03-01 14:30
2026-03-01T14:30:00+01:00|20260301T143000Z|3/1/2026 2:30 PM|1 March 2026|March 1, 2026|01-Mar-26
Sun, 01 Mar 2026 14:30:00 GMT|Sunday 1st of March 2026|01MAR2026|01mar2026:14:30:00|Mar 2026|Mar-26
1-Mar|Sept. 3rd|2026-Mar-01|1. März 2026|1er août 2026|1 de marzo de 2026|2026年3月1日
Sun Mar 1 2026|Sun Mar  1 14:30:00 2026|2026_03_01|2026M03|13/03|Sun 03/13|14:30 13/03/2026
'2026-03-01|2026-03-01 (Sun)|2026-03-01 UTC|2026-03-01Z
"""
LABELS = (
    "Set 12|Gen 2|March|Mar|Monday|Sat|18-24|1-2-3|2nd|Q1|Mark 2|Marina 12|A-1|<5|v1.2.3|1/2|24/7"
)


@pytest.mark.parametrize("date", DATES.strip().replace("\n", "|").split("|"))
def test_dates_as_text_are_refused(date):
    with pytest.raises(ValueError, match=r"'day' is text that holds dates.*to_datetime"):
        read_feature(pd.Series([date, "n/a", None]), "'day'")
    assert read_feature(pd.Series([date], dtype="category"), "'day'").values == [date]


@pytest.mark.parametrize("label", LABELS.split("|"))
def test_other_labels_are_levels(label):
    assert read_feature(pd.Series([label]), "'day'").values == [label]


@pytest.mark.parametrize(
    "values", [pd.Series([pd.Timestamp(0).date()]), pd.PeriodIndex(["2026"], freq="Y")]
)
def test_date_objects_are_refused_as_dates_are(values):
    with pytest.raises(ValueError, match=r"'day' has the type (date|period).*such as days"):
        read_feature(pd.Series(values), "'day'")
