import numpy as np
import pandas as pd
import pytest

from sklearn_choice import ConditionalLogitClassifier, add_outside_option
from sklearn_choice.datasets import make_choices
from tests.helpers import assert_same_fit

KEYS = {"case": "case", "alternative": "alternative"}


@pytest.fixture
def complete():
    """Shuffled, uneven data in which alternative 0 is the outside option of every case."""
    X, y = make_choices(300, 4, n_case_features=1, shuffle=True, random_state=0)
    rng, outside = np.random.default_rng(0), X["alternative"] == 0
    X = X.assign(
        brand=pd.Categorical(np.where(outside, "z", rng.choice(["a", "z"], len(X))), ["z", "a"]),
        promo=~outside & (rng.random(len(X)) < 0.5),
        region=np.array(["n", "s"])[X["case"] % 2],
        on=np.where(outside | (y == 1) | (rng.random(len(X)) < 0.8), "Yes", "No"),
        size=np.where(outside, 0, X["case"] / 300),
        w=1 + X["case"] % 3,
        shop=X["case"] // 10,
    )
    X.loc[outside, ["x0", "x1"]] = 0
    X.loc[(X["on"] == "No") & (X["alternative"] == 1), ["x0", "z0"]] = np.nan
    kept = (X["alternative"] < 3) | (y == 1) | (rng.random(len(X)) < 0.5)
    return X[kept], y[kept]


def without_outside(X, y):
    return X[X["alternative"] != 0], y[X["alternative"] != 0]


@pytest.mark.parametrize("case_specific", ["auto", ["z0", "region"]])
@pytest.mark.parametrize("in_index", [False, True])
def test_restores_the_removed_rows(complete, in_index, case_specific):
    roles = KEYS | {"availability": "on", "offset": "size", "weight": "w", "cluster": "shop"}
    X, y = without_outside(*complete)
    X = X.set_index(["case", "alternative", "shop"]) if in_index else X
    before = X.copy()
    new_X, new_y = add_outside_option(X, y, label=0, case_specific=case_specific, **roles)
    pd.testing.assert_frame_equal(X, before)
    pd.testing.assert_series_equal(new_X.dtypes.map(str), X.dtypes.map(str))
    assert new_X.index.names == X.index.names

    found = ConditionalLogitClassifier(**roles).fit(new_X, new_y)
    expected = ConditionalLogitClassifier(**roles).fit(*complete)
    pd.testing.assert_frame_equal(found.coef_table(), expected.coef_table(), rtol=1e-6)
    again = add_outside_option(X, label=0, case_specific=case_specific, **roles)
    pd.testing.assert_frame_equal(again, new_X)


def test_unlabelled_arrays_get_an_indicator(complete):
    X, y = without_outside(*complete)
    new = add_outside_option(X[["x1"]].to_numpy(), y, groups=X["case"])
    full = complete[0][["case", "x1"]].assign(none=complete[0]["alternative"] == 0)
    model = ConditionalLogitClassifier(case="case")
    np.testing.assert_allclose(model.fit(*new).coef_, model.fit(full, complete[1]).coef_, 1e-6)


@pytest.mark.parametrize("dtype", [str, "category"])
def test_text_adds_no_term_whichever_levels_are_at_hand(complete, dtype):
    X, y = complete[0][[*KEYS, "x1", "brand"]], complete[1]
    X = X.assign(brand=np.where(X["alternative"] == 0, "a", X["brand"]))
    expected = ConditionalLogitClassifier(**KEYS).fit(X, y)
    inside, chosen = without_outside(X.astype({"brand": dtype}), y)
    extended = add_outside_option(inside, chosen, label=0, **KEYS)
    model = ConditionalLogitClassifier(**KEYS).fit(*extended)
    assert_same_fit(model, expected)

    visit = pd.DataFrame({"case": 1, "alternative": [1, 2, 0], "x1": [1, 2, 0], "brand": [*"zza"]})
    new = add_outside_option(visit[:2].astype({"brand": dtype}), label=0, case_specific=[], **KEYS)
    np.testing.assert_allclose(model.predict_proba(new), expected.predict_proba(visit))


def test_a_few_cases_to_predict_need_the_columns_listed():
    visit = pd.DataFrame({"case": [1, 1], "price": [5, 5], "stars": [3, 4]})
    with pytest.raises(ValueError, match=r"only 1 case .*'price'.*case_specific="):
        add_outside_option(visit, case="case")
    assert add_outside_option(visit, case="case", case_specific=[])["price"].tolist() == [5, 5, 0]


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["No", "YES", "No"], ["No", "YES", "No", "No", "YES"]),
        ([False] * 3, [False, False, True, False, True]),
        (pd.Categorical(["no"] * 3), ["no", "no", "yes", "no", "yes"]),
        (pd.array([0, 0, None]), pd.array([0, 0, 1, None, None])),
    ],
)
def test_y_keeps_its_spelling(y, expected):
    X = pd.DataFrame({"visit": [1, 1, 2], "price": [1, 2, 3]})
    assert add_outside_option(X, y, case="visit")[1].tolist() == list(expected)


def test_values_types_and_rows_without_an_id():
    X = pd.DataFrame(
        {
            "case": pd.array([2**60 + 1, None, 2**60 + 1]),
            "alternative": pd.Categorical(["b", "a", "a"]),
            "stars": [1, 2, 3],
            "listed": pd.to_datetime(["2020", "2021", "2022"]),
        }
    )
    new = add_outside_option(X, **KEYS, values={"stars": 2.5})
    assert new.iloc[3].tolist() == [2**60 + 1, "none", 2.5, pd.NaT]
    assert new["alternative"].cat.categories.tolist() == ["a", "b", "none"]
    assert (len(new), new["listed"].dtype) == (4, X["listed"].dtype)


def test_one_offer_per_case_needs_the_columns_listed():
    X = pd.DataFrame({"case": [1, 2], "price": [5, 6], "age": [30, 40]})
    with pytest.raises(ValueError, match="Every case has one row"):
        add_outside_option(X, case="case")
    new = add_outside_option(X, case="case", case_specific=["age"])
    assert new.iloc[1].tolist() == [1, 0, 30, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": 1}, "already has the label 1"),
        ({"label": "1"}, "differ only"),
        ({"case": None}, "which rows form a case"),
        ({"weight": "x1"}, "300 cases have several values of 'x1'"),
        ({"values": {"x9": 1}}, "no column or index level 'x9'"),
        ({"alternative": None, "label": "x0"}, "which X already has"),
    ],
)
def test_refusals(uneven, options, message):
    with pytest.raises(ValueError, match=message):
        add_outside_option(*uneven, **KEYS | options)


@pytest.mark.parametrize("value", [[1, 2], np.ones(300), pd.Series(np.ones(300))])
def test_several_values_for_a_column_are_refused(uneven, value):
    with pytest.raises(TypeError, match="values= takes one value for each column"):
        add_outside_option(*uneven, **KEYS, values={"x0": value})
