"""Data as people bring it gives the result of the clean data."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from sklearn_choice import ConditionalLogitClassifier, LogitClassifier, OmittedTermWarning
from sklearn_choice.datasets import make_choices
from tests.helpers import assert_same_fit, long_model, travel_model

IDS = {
    "text": lambda case: "é" + case.astype(str),
    "objects": lambda case: case.astype(str).astype(object),
    "dates": lambda case: pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(case, "ns"),
    "categories": lambda case: pd.Categorical(case, range(500, -1, -1)),
    "floats": lambda case: case / 7,
    "above 2**53": lambda case: case + 2**62,
    "unsigned": lambda case: case.astype("uint64") + np.uint64(2**63),
    "nullable": lambda case: (case + 2**62).astype("Int64"),
    "mixed": lambda case: case.map(lambda number: number if number % 2 else f"c{number}"),
    "tuples": lambda case: case.map(lambda number: divmod(number, 7)),
}
FRAMES = {
    "nullable": lambda X: X.convert_dtypes(),
    "arrow": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda X: X.astype(object),
    "categorical keys": lambda X: X.astype({"traveller": "category", "mode": "category"}),
    "float32": lambda X: X.astype(dict.fromkeys(X.columns[2:], "float32")),
    "unsigned": lambda X: X.astype(dict.fromkeys(X.columns[2:], "uint16")),
    "sparse columns": lambda X: X.astype({"wait": pd.SparseDtype(int, 0)}),
    "one index value": lambda X: X.set_axis([0] * len(X)),
    "keys in the index": lambda X: X.set_index(["mode", "traveller"]),
    "keys in both": lambda X: X.set_index("traveller", drop=False),
    "polars": lambda X: pl.from_pandas(X),
    "polars enum": lambda X: pl.from_pandas(X).cast(
        {"mode": pl.Enum(["air", "car", "bus", "train"])}
    ),
}


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_ids_of_any_type(ids, shuffle):
    X, y = make_choices(100, 4, min_alternatives=2, shuffle=shuffle, random_state=0)
    assert_same_fit(long_model().fit(X.assign(case=ids(X["case"])), y), long_model().fit(X, y))


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_cases_whose_rows_come_in_two_runs(ids):
    X, y = make_choices(100, 6, random_state=0)
    order = np.argsort(X["alternative"] >= 3, kind="stable")
    in_runs = X.assign(case=ids(X["case"])).iloc[order]
    assert_same_fit(long_model().fit(in_runs, y.iloc[order]), long_model().fit(X, y))


def test_one_missing_id_among_sorted_floats_is_no_case():
    X, y = make_choices(100, 4, random_state=0)
    with pytest.raises(ValueError, match="missing case id"):
        long_model().fit(X.assign(case=X["case"].mask(X.index == len(X) - 1)), y)


def test_a_compound_key(uneven):
    X, y = uneven
    parts = X.assign(person=(X["case"] // 7).astype(str), trip=X["case"] % 7).drop(columns="case")
    expected = long_model().fit(X, y)
    assert_same_fit(long_model(case=["person", "trip"]).fit(parts.set_index("trip"), y), expected)
    assert_same_fit(
        long_model(case=None).fit(X.drop(columns="case"), y, groups=parts[["person", "trip"]]),
        expected,
    )


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_frames_of_any_kind(travel, convert, shuffle):
    X, y = travel
    order = np.random.default_rng(0).permutation(len(X)) if shuffle else np.arange(len(X))
    other, expected = convert(X.iloc[order]), travel_model().fit(X, y)
    model = travel_model().fit(other, y.to_numpy()[order])
    assert_same_fit(model, expected)
    np.testing.assert_allclose(model.predict_proba(other), expected.predict_proba(X)[order])


@pytest.mark.parametrize(
    "convert",
    [np.asarray, np.asfortranarray, sparse.csr_array, sparse.coo_matrix, np.ndarray.tolist],
)
def test_arrays_of_any_kind(uneven, convert):
    X, y = uneven
    array = convert(X.to_numpy())
    model, expected = (
        ConditionalLogitClassifier(case=0, alternative=1).fit(array, y),
        long_model().fit(X, y),
    )
    np.testing.assert_allclose(model.covariance_, expected.covariance_)
    np.testing.assert_allclose(model.predict_proba(array), expected.predict_proba(X))


@pytest.mark.parametrize(
    "spelling",
    [(False, True), (0.0, 1.0), ("no", "yes"), ("No ", "YES"), ("false", "True"), ("0", "1")],
)
def test_spellings_of_y(travel, spelling):
    X, y = travel
    model, expected = (
        travel_model().fit(X, y.map(dict(enumerate(spelling)))),
        travel_model().fit(X, y),
    )
    assert_same_fit(model, expected)
    np.testing.assert_array_equal(model.predict(X), np.array(spelling)[expected.predict(X)])


@pytest.mark.parametrize("change", [lambda v: v * 1e9, lambda v: v * 1e-9, lambda v: v + 1e9])
@pytest.mark.parametrize("column", ["gcost", "travel", "income"])
def test_units_and_origins(travel, column, change):
    X, y = travel
    moved = X.assign(**{column: change(X[column])})
    model, expected = (
        travel_model(alternative_specific=["travel"]).fit(data, y) for data in (moved, X)
    )
    assert model.log_likelihood_ == pytest.approx(expected.log_likelihood_, rel=1e-12)
    np.testing.assert_allclose(
        model.coef_table()["z"][3:], expected.coef_table()["z"][3:], rtol=1e-7
    )
    np.testing.assert_allclose(model.predict_proba(moved), expected.predict_proba(X), atol=1e-10)


def test_extreme_utilities(uneven):
    X, y = uneven
    model, extreme = long_model().fit(X, y), X.assign(x0=2000 * X["x0"])
    np.testing.assert_allclose(
        pd.Series(model.predict_proba(extreme)[:, 1]).groupby(X["case"]).sum(), 1
    )
    assert np.isfinite(model.predict_log_proba(extreme)).all()
    offset = long_model(offset="offset").fit(X.assign(offset=-1000 * X["x0"]), y)
    assert offset.log_likelihood_ == pytest.approx(model.log_likelihood_)
    assert offset.coef_[0] == pytest.approx(model.coef_[0] + 1000)


def test_an_unavailable_row_equals_an_absent_one(uneven):
    X, y = uneven
    grid = pd.MultiIndex.from_product([range(300), range(4)], names=["case", "alternative"])
    full = X.assign(y=y, offered=True, w=2.0).set_index(["case", "alternative"]).reindex(grid)
    full["offered"] = full["offered"].notna()
    chosen = full.pop("y")
    model = long_model(availability="offered", weight="w", cov_type="hessian").fit(full, chosen)
    assert_same_fit(model, long_model().fit(X, y))
    assert (model.predict_proba(full)[~full["offered"], 1] == 0).all()
    assert np.isfinite(model.decision_function(full)).all()


def test_a_case_with_one_alternative_counts_nowhere_and_predicts_one(uneven):
    X, y = uneven
    more = pd.concat([X, X.iloc[:1].assign(case=-1)])
    model, expected = long_model().fit(more, [*y, 1]), long_model().fit(X, y)
    assert_same_fit(model, expected)
    assert model.predict_proba(more)[-1].tolist() == [0, 1]
    assert model.score(more, [*y, 1]) == expected.score(X, y)


def test_text_features_equal_their_dummies(uneven):
    X, y = uneven
    X = X.assign(
        kind=pd.cut(X["x0"] * 7 % 3, 3, labels=["low", "mid", "high"]),
        age=np.array(["18-24", "65+"])[X["case"] % 2],
    )
    dummies = pd.get_dummies(X, columns=["kind", "age"], drop_first=True, prefix_sep="=")
    model = long_model().fit(X, y)
    assert_same_fit(model, long_model().fit(dummies, y))
    one = X[X["case"] == 0].astype({"kind": str})
    np.testing.assert_allclose(model.predict_proba(one), model.predict_proba(X)[one.index])


def test_predicting_one_case_with_fewer_rows_and_columns(travel):
    X, y = travel
    model = travel_model(weight="w", cluster="home").fit(
        X.assign(w=X["size"], home=X["traveller"] // 3), y
    )
    full = model.predict_proba(X)[[2, 0], 1]
    np.testing.assert_allclose(model.predict_proba(X.iloc[[2, 0], ::-1])[:, 1], full / full.sum())


def test_predicting_a_new_alternative_without_terms_of_its_own(travel):
    X, y = travel
    model = travel_model(features=["gcost", "wait"], fit_intercept=False).fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba(X.replace("bus", "tram")), model.predict_proba(X)
    )


def test_a_column_called_const(travel):
    X, y = travel
    model = travel_model().fit(X.rename(columns={"income": "const"}), y)
    np.testing.assert_allclose(model.coef_, travel_model().fit(X, y).coef_)
    assert model.coef_table().index.is_unique


def test_the_callers_data_is_unchanged(uneven):
    X, y = uneven
    X = X.assign(x1=X["x1"].mask(X["case"] == 3), w=2.0, on=True)
    before = X.copy(), y.copy()
    long_model(on_invalid="drop_row", weight="w", availability="on").fit(X, y).predict(X)
    pd.testing.assert_frame_equal(X, before[0])
    pd.testing.assert_series_equal(y, before[1])


def test_an_array_after_a_frame_is_read_by_position(travel):
    X, y = travel
    model = LogitClassifier().fit(X[["gcost", "wait"]], y)
    np.testing.assert_allclose(
        model.predict_proba(X[["gcost", "wait"]].to_numpy()), model.predict_proba(X)
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace("\n", "\r\n\r\n"), None),
        (lambda text: text.replace(",air,", ",AIR,").replace(",70,", ", 70 ,"), None),
        (lambda text: text.replace(",bus,", ",Bus,", 1), "'Bus'"),
        (lambda text: text.replace(",car,", ",car ,", 1), "'car '"),
        (
            lambda text: text.replace(",70,", ',"70,5",', 1),
            "'gcost' is text that holds numbers.*'70,5'",
        ),
        (lambda text: text.replace(",70,", ",.,", 1), r"'gcost' is text that holds numbers.*'\.'"),
        (lambda text: text.replace(",70,", ",,", 1), "missing.*'gcost'.*on_invalid"),
        (lambda text: text + ",,,,,,,,\n", None),
        (lambda text: text + ",,1,,,,,,\n", "1 row has a missing case id.*on_invalid"),
        (lambda text: text.replace("mode", " Mode"), "Did you mean ' Mode'"),
    ],
)
def test_other_spellings_of_a_file(travel, edit, message):
    X, y = travel
    frame = pd.read_csv(io.StringIO(edit(X.assign(y=y).to_csv(index=False, lineterminator="\n"))))
    chosen = frame.pop("y")
    if message is None:
        np.testing.assert_allclose(
            travel_model().fit(frame, chosen).coef_, travel_model().fit(X, y).coef_
        )
    else:
        with pytest.raises(ValueError, match=message):
            travel_model().fit(frame, chosen)


def test_rounding_noise_does_not_make_a_column_vary(travel):
    X, y = travel
    noisy = X.assign(income=X["income"] * (1 + 2.3e-16 * (X.index % 3)))
    assert_same_fit(travel_model().fit(noisy, y), travel_model().fit(X, y))
    with pytest.warns(OmittedTermWarning, match="no variation.*income"):
        travel_model(case_specific=["size"]).fit(noisy, y)


def test_huge_offsets_and_a_warm_start_in_other_units(travel):
    X, y = travel
    model = travel_model(warm_start=True).fit(X, y)
    expected = model.log_likelihood_
    assert model.fit(X.assign(gcost=1e6 * X["gcost"]), y).log_likelihood_ == pytest.approx(expected)
    noise = 1000 * np.random.default_rng(0).normal(size=len(X))
    assert np.isfinite(travel_model(offset="noise").fit(X.assign(noise=noise), y).log_likelihood_)


def test_a_sole_alternative_needs_no_terms(travel):
    X, y = travel
    X = X.assign(kind=np.where(X["gcost"] % 2, "a", "b"))
    more = pd.concat([X, X.iloc[:1].assign(traveller=0, mode="boat", kind="new")])
    assert travel_model().fit(more, [*y, 1]).predict_proba(more)[-1, 1] == 1


def test_a_column_that_is_passed_as_groups_is_no_feature(travel):
    X, y = travel
    model = ConditionalLogitClassifier().fit(X, y, groups=X["traveller"], alternatives=X["mode"])
    assert_same_fit(model, travel_model().fit(X, y))
