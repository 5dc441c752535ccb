"""Faulty long data is refused by name, or dropped on request."""

import numpy as np
import pandas as pd
import pytest

from sklearn_choice import ConditionalLogitClassifier, LatentClassLogitClassifier
from sklearn_choice.datasets import make_choices
from tests.helpers import assert_same_fit, long_model, travel_model


def changed(values, rows, new):
    return values.mask(values.index.isin(rows), new)


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (
            lambda X, y: y * (X["traveller"] > 2),
            r"2 cases have no chosen row \(ids 1, 2\).*CaseKFold.*add_outside_option.*describe_",
        ),
        (
            lambda X, y: y | (X["traveller"] == 5),
            r"several chosen rows \(id 5\).*compound key.*FixedEffectsLogit",
        ),
        (lambda X, y: X.index % 4 + 1, "holds 2, 3, 4.*FixedEffectsLogit"),
        (lambda X, y: X["mode"], "holds 'air'"),
        (lambda X, y: 2 * y - 1, "holds -1"),
        (lambda X, y: y[:-1], "840 rows and 839 values"),
    ],
)
@pytest.mark.parametrize("on_invalid", ["raise", "drop_case", "drop_row"])
def test_outcomes_that_no_option_accepts(travel, outcome, message, on_invalid):
    X, y = travel
    with pytest.raises(ValueError, match=message):
        travel_model(on_invalid=on_invalid).fit(X, outcome(X, y))
    with pytest.raises(ValueError, match=message):
        travel_model(on_invalid=on_invalid).fit(X, y).score(X, outcome(X, y))


# Rows 0 to 3 are traveller 1, who chose row 3.
FAULTS = {
    "missing": (lambda X: X.assign(wait=changed(X["wait"], [1], np.nan)), [1], "values in 'wait'"),
    "infinite": (
        lambda X: X.assign(wait=changed(X["wait"] * 1.0, [1], np.inf)),
        [1],
        "values in 'wait'",
    ),
    "missing when chosen": (
        lambda X: X.assign(wait=changed(X["wait"], [3], np.nan)),
        range(4),
        "values in 'wait'",
    ),
    "missing label": (
        lambda X: X.assign(mode=changed(X["mode"], [1], None)),
        [1],
        "values in 'mode'",
    ),
    "blank label": (lambda X: X.assign(mode=changed(X["mode"], [1], " ")), [1], "values in 'mode'"),
    "twice": (
        lambda X: X.assign(mode=changed(X["mode"], [1], "air")),
        [0, 1],
        "an alternative twice",
    ),
    "unavailable": (lambda X: X.assign(on=X.index != 3), range(4), "'on' marks unavailable"),
}


@pytest.mark.parametrize(("spoil", "lost", "reason"), FAULTS.values(), ids=FAULTS)
def test_faults_that_can_be_dropped(travel, spoil, lost, reason):
    X, y = travel
    X = X.assign(on=1)
    order = np.random.default_rng(0).permutation(len(X))
    spoiled, chosen = spoil(X).iloc[order], y.iloc[order]
    with pytest.raises(ValueError, match=rf"1 case has .*{reason}.* \(id 1\).*on_invalid"):
        travel_model(availability="on").fit(spoiled, chosen)
    for on_invalid, rows in [("drop_case", range(4)), ("drop_row", lost)]:
        model = travel_model(availability="on", on_invalid=on_invalid).fit(spoiled, chosen)
        clean = X.drop(index=rows), y.drop(index=rows)
        expected = travel_model(availability="on").fit(*clean)
        assert_same_fit(model, expected)
        assert model.score(spoiled, chosen) == pytest.approx(expected.score(*clean))
        assert any(note.startswith("Dropped") and reason in note for note in model.summary().notes)
        proba = model.predict_proba(spoiled)[np.argsort(order)]
        np.testing.assert_allclose(proba[4:], expected.predict_proba(X[4:]))


def test_dropped_cases_predict_nan_and_dropped_rows_zero(travel):
    X, y = travel
    X = X.assign(wait=changed(X["wait"], [1], np.nan))
    assert np.isnan(travel_model(on_invalid="drop_case").fit(X, y).predict_proba(X)[:4]).all()
    proba = travel_model(on_invalid="drop_row").fit(X, y).predict_proba(X)[:4, 1]
    assert (proba[1], proba.sum()) == (0, pytest.approx(1))


@pytest.mark.parametrize(("row", "lost"), [(1, [1]), (3, range(4))])
def test_a_missing_id(travel, row, lost):
    X, y = travel
    spoiled = X.assign(traveller=changed(X["traveller"], [row], np.nan))
    with pytest.raises(
        ValueError, match=rf"1 row has a missing case id in 'traveller' \(position {row}\)"
    ):
        travel_model().fit(spoiled, y)
    expected = travel_model().fit(X.drop(index=lost), y.drop(index=lost))
    assert_same_fit(travel_model(on_invalid="drop_row").fit(spoiled, y), expected)


def test_a_chosen_row_entered_twice_is_a_repeated_alternative(travel):
    X, y = travel
    rows = [*range(len(X)), 3]
    model = travel_model(on_invalid="drop_case").fit(X.iloc[rows], y.iloc[rows])
    assert_same_fit(model, travel_model().fit(X[4:], y[4:]))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (
            {"case_specific": ["wait"]},
            "210 cases have several values of the case-specific column 'wait'",
        ),
        ({"weight": "gcost"}, "several values of the weight 'gcost'"),
        ({"cluster": "gcost"}, "several values of the cluster 'gcost'"),
        ({"weight": "debt"}, "negative weight in 'debt'"),
        ({"availability": "size"}, "availability 'size' must be 0/1"),
        ({"case": None}, r"(?s)ConditionalLogitClassifier\(case=.*groups=.*LogitClassifier"),
    ],
)
def test_faulty_roles(travel, params, message):
    X, y = travel
    with pytest.raises(ValueError, match=message):
        travel_model(**params).fit(X.assign(debt=30 - X["income"]), y)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda X: X.assign(income=X["gcost"]),
            "several values of the case-specific column 'income'",
        ),
        (lambda X: X.assign(w=X["gcost"]), "several values of the weight 'w'"),
        (lambda X: X.replace("bus", "tram"), "alternative 'tram'.*categorical"),
        (lambda X: X.assign(kind="new"), "level 'new' in 'kind'.*categorical"),
        (lambda X: X.assign(wait="long"), "'wait' must hold numbers"),
        (lambda X: X.drop(columns="wait"), "no column or index level 'wait'"),
    ],
)
def test_faults_after_the_fit(travel, edit, message):
    X, y = travel
    X = X.assign(kind=np.where(X["gcost"] % 2, "a", "b"), w=1)
    with pytest.raises(ValueError, match=message):
        travel_model(weight="w").fit(X, y).predict_proba(edit(X))


@pytest.mark.parametrize(
    "template",
    [
        "{},5",
        "{} EUR",
        "${}",
        "{}%",
        "{}",
        "-{}.000,50",
        "CHF {}",
        "kr {}",
        "{},-",
        "{}:09",
        "{}h 9m",
    ],
)
def test_numbers_typed_as_text_are_never_dummy_coded(travel, template):
    X, y = travel
    with pytest.raises(ValueError, match=r"'size' is text that holds numbers.*Convert"):
        travel_model().fit(X.assign(size=X["size"].map(template.format)), y)


def test_levels_that_differ_only_in_case(travel):
    X, y = travel
    with pytest.raises(ValueError, match="in 'kind' differ only in letter case"):
        travel_model().fit(X.assign(kind=np.where(X["gcost"] % 2, "a", "A")), y)


def test_dates_are_no_features(travel):
    X, y = travel
    with pytest.raises(ValueError, match="'day' has the type datetime"):
        travel_model().fit(X.assign(day=pd.Timestamp("2020-01-01")), y)


@pytest.mark.parametrize("params", [{}, {"alternative": "row"}])
@pytest.mark.parametrize("n_cases", [3000, 20_000])
def test_an_id_as_a_feature_or_as_the_alternative(params, n_cases):
    X, y = make_choices(n_cases, random_state=0)
    with pytest.raises(ValueError, match="above the limit of 5,000: 'row' has"):
        long_model(**params).fit(X.assign(row=[f"row-{number}" for number in X.index]), y)


def test_classes_and_scales_count_towards_the_limit():
    X, y = make_choices(5100, 2, 1, random_state=0)
    with pytest.raises(ValueError, match="above the limit of 5,000: scale='row' has 5,100 levels"):
        long_model(scale="row").fit(X.assign(row=X["case"]), y)
    model = LatentClassLogitClassifier(n_components=30, case="case")
    with pytest.raises(ValueError, match="5,000: utility has 200, and the classes"):
        model.fit(X[["case", "x0"]].assign(item=pd.Categorical(X.index % 200)), y)


def test_two_sources_of_weights(travel):
    X, y = travel
    with pytest.raises(ValueError, match="Both weight='size' and sample_weight"):
        travel_model(weight="size").fit(X, y, sample_weight=X["size"])


def test_one_row_per_case_points_to_the_logit(travel):
    with pytest.raises(ValueError, match=r"No case is left.*LogitClassifier"):
        ConditionalLogitClassifier().fit(np.ones((5, 1)), np.ones(5), groups=range(5))


def test_a_blank_id_is_missing(travel):
    X, y = travel
    with pytest.raises(ValueError, match="2 rows have a missing case id"):
        travel_model().fit(X.assign(traveller=changed(X["traveller"].astype(str), [0, 1], "")), y)
