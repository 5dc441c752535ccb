"""The displays that draw a table which the package also returns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_predict, cross_validate

from sklearn_choice import (
    ConditionalLogitClassifier,
    LogitClassifier,
    MixedLogitClassifier,
    OmittedTermWarning,
)
from sklearn_choice.datasets import load_election
from sklearn_choice.display import CoefficientDisplay, InfluenceDisplay, PredictionSuccessDisplay
from sklearn_choice.inspection import (
    influence,
    marginal_effects,
    predicted_shares,
    willingness_to_pay,
)
from sklearn_choice.metrics import prediction_success_table
from sklearn_choice.model_selection import CaseKFold


def travel_model(X, y, **params):
    return ConditionalLogitClassifier(case="traveller", alternative="mode", **params).fit(X, y)


def row_names(display):
    return [tick.get_text() for tick in display.ax_.get_yticklabels()]


def test_success_draws_the_table(travel):
    X, y = travel
    model, weight = travel_model(X, y), X["size"]
    table = prediction_success_table(model, X, y, sample_weight=weight)
    display = PredictionSuccessDisplay.from_estimator(model, X, y, sample_weight=weight)
    np.testing.assert_allclose(display.im_.get_array(), table.iloc[:4, :4])
    assert display.text_[1].get_text() == f"{table.loc['air', 'bus']:.1f}"
    assert row_names(display) == ["air", "bus", "car", "train"]
    shares = display.plot(normalize="predicted").im_.get_array()
    np.testing.assert_allclose(np.diag(shares), table.loc["Proportion successful"].iloc[:4])
    with pytest.raises(ValueError, match="same alternatives and normalize"):
        display.plot(display.ax_)


def test_success_of_folds_is_the_confusion_matrix():
    X, _ = load_election(return_X_y=True)
    X, y = X[["age", "self_placement"]], X["party_id"]
    results = cross_validate(LogitClassifier(), X, y, return_estimator=True, return_indices=True)
    display = PredictionSuccessDisplay.from_cv_results(results, X, y, kind="most_probable")
    expected = confusion_matrix(y, cross_val_predict(LogitClassifier(), X, y))
    np.testing.assert_allclose(display.counts, expected)


def test_success_tables_share_a_colour_scale():
    first = PredictionSuccessDisplay([[9, 1], [1, 9]]).plot()
    assert first.text_[0].get_color() == "white"
    second = PredictionSuccessDisplay([[90, 1], [1, 9]]).plot(first.ax_)
    assert first.im_.get_clim() == second.im_.get_clim() == (0, 90)
    assert (first.text_[0].get_color(), second.text_[0].get_color()) == ("black", "white")


@pytest.mark.parametrize("odds_ratios", [False, True])
def test_coefficients_and_intervals(travel, odds_ratios):
    model = travel_model(*travel)
    display = CoefficientDisplay.from_estimator(model, confidence=0.9, odds_ratios=odds_ratios)
    table = model.coef_table(0.9, odds_ratios).iloc[3:]
    np.testing.assert_allclose(display.line_.get_xdata().astype(float), table.iloc[:, 0])
    ends = np.array(display.errorbar_.lines[2][0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends, table[["ci_lower", "ci_upper"]])
    assert display.ax_.get_xscale() == ("log" if odds_ratios else "linear")
    with pytest.raises(ValueError, match="cannot share"):
        CoefficientDisplay.from_estimator(model, odds_ratios=not odds_ratios, ax=display.ax_)


def test_coefficients_overlay_by_term(travel):
    model = travel_model(*travel)
    first = CoefficientDisplay.from_estimator(model, terms=["wait", ("income", "car")])
    second = CoefficientDisplay.from_estimator(model, terms=["gcost", "income"], ax=first.ax_)
    assert row_names(second) == ["wait", "income (car)", "gcost", "income (bus)", "income (train)"]
    assert second.line_.get_ydata().tolist() == [2, 3, 1, 4]
    heights = [each.line_.get_transform().transform((0, 1))[1] for each in (first, second)]
    assert heights[0] > first.ax_.transData.transform((0, 1))[1] > heights[1]
    with pytest.raises(ValueError, match="no term 'price'"):
        CoefficientDisplay.from_estimator(model, terms=["price"])


def test_no_estimate_or_interval_is_invented(travel):
    X, y = travel
    with pytest.warns(OmittedTermWarning):
        model = travel_model(X.assign(twice=2 * X["wait"]), y, features=["wait", "twice"])
    display = CoefficientDisplay.from_estimator(model)
    assert display.table["coef"].isna().tolist() == [False, True]
    assert [text.get_text() for text in display.ax_.texts] == ["omitted"]
    assert not CoefficientDisplay.from_estimator(travel_model(X, y, alpha=0.1)).errorbar_.has_xerr


def test_log_normal_term_is_marked_and_has_no_odds_ratio(travel):
    model = MixedLogitClassifier(
        random={"wait": "negative_lognormal"},
        n_draws=20,
        case="traveller",
        alternative="mode",
        features=["gcost", "wait"],
    ).fit(*travel)
    assert row_names(CoefficientDisplay.from_estimator(model)) == [
        "gcost",
        "wait, log coefficient",
        "sd.wait",
    ]
    assert row_names(CoefficientDisplay.from_estimator(model, odds_ratios=True)) == ["gcost"]


@pytest.fixture
def with_levels(travel):
    X, y = travel
    X = X.assign(trip=pd.qcut(X["travel"], 3, labels=["short", "mid", "long"]))
    return travel_model(X, y, features=["gcost", "trip", "wait"]), X


def test_levels_are_grouped_under_their_attribute(with_levels):
    table = willingness_to_pay(with_levels[0], ["trip=mid", "wait", "trip=long"], price="gcost")
    display = CoefficientDisplay.from_table(
        table, labels={"trip": "Trip", "mid": "Medium"}, reference_levels={"trip": "short"}
    )
    assert row_names(display) == ["Trip", "short", "Medium", "long", "wait"]
    assert display.line_.get_ydata().tolist() == [2, 4, 3]
    assert display.line_.get_xdata().tolist() == table["estimate"].tolist()


@pytest.mark.parametrize(("formula", "first"), [("trip", "short"), ("C(trip, contr.sum)", None)])
def test_only_a_level_at_zero_is_drawn_as_the_reference(with_levels, travel, formula, first):
    model = travel_model(with_levels[1], travel[1], formula=formula)
    display = CoefficientDisplay.from_estimator(model)
    assert len(row_names(display)) == (4 if first else 3)
    assert first in (None, row_names(display)[1])


def test_effects_get_a_colour_per_subgroup(with_levels):
    model, X = with_levels
    table = marginal_effects(model, X.assign(alone=X["size"] == 1), ("wait", "air"), by="alone")
    display = CoefficientDisplay.from_table(table)
    assert row_names(display) == ["wait (air)", "air", "bus", "car", "train"]
    found = {bars.get_label(): bars[0].get_xdata().tolist() for bars in display.errorbar_}
    assert found == {f"alone = {on}": table.loc[on, "estimate"].tolist() for on in (False, True)}


def test_shares_get_a_colour_per_subgroup(with_levels):
    model, X = with_levels
    table = predicted_shares(model, X.assign(alone=X["size"] == 1), by="alone")
    display = CoefficientDisplay.from_table(table)
    assert row_names(display) == ["air", "bus", "car", "train"]
    assert display.line_[1].get_xdata().tolist() == table.loc[True, "estimate"].tolist()


def test_intervals_may_be_one_sided_or_miss_the_estimate():
    columns = ["share", "ci_lower", "ci_upper"]
    table = pd.DataFrame([[1, 0.5, np.inf], [2, 2.5, 3]], ["I(a == 2)", "b"], columns)
    display = CoefficientDisplay.from_table(table)
    one_sided, beside = (ends[:, 0] for ends in display.errorbar_[2][0].get_segments())
    assert row_names(display) == ["I(a == 2)", "b"]
    assert beside.tolist() == [2.5, 3]
    assert 3 < display.ax_.get_xlim()[1] < 4 < one_sided[1]


def test_coefficients_of_folds(travel):
    model, cv = travel_model(*travel, features=["wait"]), CaseKFold(3, case="traveller")
    results = cross_validate(model, *travel, cv=cv, return_estimator=True)
    display = CoefficientDisplay.from_cv_results(results)
    assert display.line_.get_xydata().tolist() == [
        [fit.coef_[0], 0] for fit in results["estimator"]
    ]


def test_influence_labels_the_worst_cases(travel):
    X, y = travel
    X = X.assign(traveller="t" + X["traveller"].astype(str))
    model = travel_model(X, y)
    display, table = (
        InfluenceDisplay.from_estimator(model, X, y, n_labels=3),
        influence(model, X, y),
    )
    points = table[["standardized_leverage", "studentized_residual"]]
    np.testing.assert_allclose(display.line_.get_xydata(), points)
    worst = table["cooks_distance"].nlargest(3).index
    assert [label.get_text() for label in display.labels_] == worst.tolist()
    np.testing.assert_allclose([label.xy for label in display.labels_], points.loc[worst])


def test_influence_shows_guides_and_a_case_without_residual():
    columns = ["standardized_leverage", "studentized_residual", "cooks_distance"]
    table = pd.DataFrame([[0.5, -1, 0.1], [0.5, 1, 0.2], [2, np.nan, np.nan]], [7, 7, 9], columns)
    display = InfluenceDisplay(table).plot(n_labels=1)
    assert [label.get_text() for label in display.labels_] == ["9"]
    guides = [line.get_xydata().tolist() for line in display.ax_.lines[1:]]
    assert guides == [[[0, 2], [1, 2]], [[0, -2], [1, -2]], [[2, 0], [2, 1]], [[3, 0], [3, 1]]]
