import numpy as np
import pytest

from sklearn_choice import ConditionalLogitClassifier, SeparationWarning
from sklearn_choice.datasets import make_choices
from tests.helpers import assert_same_fit, long_model, widened


def wide_model(**params):
    return ConditionalLogitClassifier(**{"layout": "wide", "attributes": ["x0", "x1"]} | params)


@pytest.fixture
def long():
    X, y = make_choices(300, 3, n_case_features=1, random_state=0)
    return X.assign(alternative=X["alternative"].map({0: "car", 1: "bus", 2: "air_2"})), y


@pytest.fixture
def wide(long):
    X, y = widened(*long)
    return X.drop(columns=X.filter(like="av_").columns), y


def test_stems_dots_dicts_and_positions_find_the_same_columns(long, wide):
    X, y = wide
    expected = long_model().fit(*long)
    assert_same_fit(wide_model().fit(X.iloc[:, ::-1], y), expected)
    assert_same_fit(
        wide_model().fit(X.rename(columns=lambda name: name.replace("_", ".", 1)), y), expected
    )
    positions = {
        stem: {label: X.columns.get_loc(f"{stem}_{label}") for label in set(y)}
        for stem in ("x0", "x1")
    }
    model = wide_model(attributes=positions).fit(X.to_numpy(), y)
    np.testing.assert_allclose(model.coef_, expected.coef_)


def test_a_stem_that_begins_another(long, wide):
    X, y = wide
    model = wide_model(attributes=["x0", "x0_more"]).fit(
        X.rename(columns=lambda name: name.replace("x1", "x0_more")), y
    )
    np.testing.assert_allclose(model.coef_, long_model().fit(*long).coef_)


def test_a_lacking_attribute_is_zero(long, wide):
    X, y = wide
    zeroed = long[0].assign(x1=long[0]["x1"] * (long[0]["alternative"] != "car"))
    assert_same_fit(
        wide_model().fit(X.drop(columns="x1_car"), y), long_model().fit(zeroed, long[1])
    )
    own = wide_model(alternative_specific=["x1"]).fit(X.drop(columns="x1_car"), y)
    assert_same_fit(own, long_model(alternative_specific={"x1": ["bus", "air_2"]}).fit(*long))


def test_a_text_attribute(long):
    X, y = long
    X = X.assign(
        x1=np.where(X["x1"] > 1, "high", np.where(X["alternative"] == "car", "low", "mid"))
    )
    wide, chosen = widened(X, y)
    assert_same_fit(wide_model(availability="av").fit(wide, chosen), long_model().fit(X, y))


def test_features_name_stems(long, wide):
    assert_same_fit(
        wide_model(features=["x1", "z0"]).fit(*wide), long_model(features=["x1", "z0"]).fit(*long)
    )
    with pytest.raises(ValueError, match="part of an attribute"):
        wide_model(features=["x1_car"]).fit(*wide)


def test_columns_of_an_alternative_that_nobody_chose(wide):
    X, y = wide
    with pytest.warns(SeparationWarning, match="Nobody chose 'bus'"):
        model = wide_model().fit(X[y != "bus"], y[y != "bus"])
    assert model.classes_.tolist() == ["air_2", "bus", "car"]
    assert model.predict_proba(X)[:, 1].max() < 1e-6


@pytest.mark.parametrize("on_invalid", ["drop_case", "drop_row"])
def test_missing_cells_are_dropped_as_in_long_data(long, on_invalid):
    X, y = long
    X = X.assign(x0=X["x0"].mask(X.index % 17 == 0), z0=X["z0"].mask(X["case"] == 7))
    wide, chosen = widened(X, y)
    model = wide_model(availability="av", on_invalid=on_invalid).fit(wide, chosen)
    expected = long_model(on_invalid=on_invalid).fit(X, y)
    assert_same_fit(model, expected)
    np.testing.assert_allclose(
        model.predict_proba(wide)[:, ::-1].ravel(), expected.predict_proba(X)[:, 1]
    )
    assert model.predict(wide)[7] is None


@pytest.mark.parametrize(
    ("edit", "params", "message"),
    [
        (
            lambda X: X.assign(x0_car=X["x0_car"].mask(X.index == 4)),
            {},
            r"values in 'x0_car' \(id 4\).*on_invalid",
        ),
        (lambda X: X.assign(av_car=0), {"availability": "av"}, "'av_car' marks unavailable"),
        (lambda X: X.assign(av_car=2), {"availability": "av"}, "'av_car' must be 0/1"),
        (lambda X: X.assign(w=-1), {"weight": "w"}, "negative weight in 'w'"),
        (lambda X: X.assign(x0_total=1), {}, "'x0_total' looks like the attribute"),
        (lambda X: X.assign(x0=1), {}, "'x0' is both"),
        (
            lambda X: X.rename(columns=lambda name: name.replace("car", "Car")),
            {},
            "'Car', 'car'.*letter case",
        ),
        (lambda X: X, {"attributes": ["price"]}, "no columns for the attribute 'price'"),
        (lambda X: X, {"alternative": "mode"}, "describes long data"),
    ],
)
def test_faults(wide, edit, params, message):
    X, y = wide
    with pytest.raises(ValueError, match=message):
        wide_model(**params).fit(edit(X), y)


@pytest.mark.parametrize("params", [{}, {"alternative_specific": ["x0"]}])
@pytest.mark.parametrize("column", ["x0_car", "x0_air_2"])
def test_one_column_shifted_far(wide, column, params):
    X, y = wide
    X = (100 * X).round()
    shifted = X.assign(**{column: X[column] + 1e9})
    model, expected = wide_model(**params).fit(shifted, y), wide_model(**params).fit(X, y)
    np.testing.assert_allclose(
        model.coef_table()["z"][2:], expected.coef_table()["z"][2:], rtol=1e-7
    )
    np.testing.assert_allclose(model.predict_proba(shifted), expected.predict_proba(X), atol=1e-10)
    utility = model.predict_utility(shifted)
    np.testing.assert_allclose(np.diff(utility), np.diff(expected.predict_utility(X)), atol=1e-6)


@pytest.mark.parametrize("name", [" x0_car", "X0_car"])
def test_a_misspelt_stem_is_refused(wide, name):
    X, y = wide
    with pytest.raises(ValueError, match=f"'{name}' differs from 'x0_car'"):
        wide_model().fit(X.rename(columns={"x0_car": name}), y)


def test_the_summary_names_lacking_columns(wide):
    X, y = wide
    model = wide_model(availability="av").fit(X.drop(columns="x1_car").assign(av_bus=1), y)
    assert "'x1' is 0, for lack of a column, for 'car'." in model.summary().notes
    assert "Always available, for lack of a 'av' column: 'air_2', 'car'." in model.summary().notes


def test_repeated_case_ids_are_no_clusters(wide):
    X, y = wide
    with pytest.warns(UserWarning, match=r"ids in 'person' repeat.*cluster="):
        wide_model(case="person").fit(X.assign(person=X.index // 2), y)
