import numpy as np
import pytest

from sklearn_choice import ConditionalLogitClassifier, LogitClassifier
from sklearn_choice.datasets import load_election
from sklearn_choice.display import PredictedSharesDisplay
from sklearn_choice.inspection import predicted_shares

MODES = ["air", "bus", "car", "train"]


@pytest.fixture
def fitted(travel):
    X, y = travel
    X = X.assign(party=np.where(X["size"] > 1, "group", "alone")).drop(columns="size")
    return ConditionalLogitClassifier(case="traveller", alternative="mode").fit(X, y), X


def mean_shares(model, X, weights=None):
    return np.average(model.predict_proba(X)[:, 1].reshape(-1, 4), axis=0, weights=weights)[
        np.argsort(X["mode"].iloc[:4].to_numpy())
    ]


def test_curves_are_weighted_mean_probabilities_with_bands(fitted):
    model, X = fitted
    data = {"over": {"income": [60, 20, 40]}, "sample_weight": X["traveller"], "confidence": 0.8}
    display = PredictedSharesDisplay.from_estimator(model, X, **data)
    weights = X["traveller"].unique()
    expected = [mean_shares(model, X.assign(income=value), weights) for value in (20, 40, 60)]
    np.testing.assert_allclose([line.get_ydata() for line in display.line_], np.transpose(expected))
    ends = predicted_shares(model, X, **data).xs("air", level=-1)[["ci_lower", "ci_upper"]]
    outline = display.band_[0].get_paths()[0].vertices
    np.testing.assert_allclose(np.unique(outline[:, 1]), np.unique(ends))
    assert display.ax_.get_xlabel() == "income"


def test_subgroups_share_a_panel_per_alternative(fitted):
    model, X = fitted
    over = {("gcost", "air"): [50, 100]}
    display = PredictedSharesDisplay.from_estimator(model, X, over=over, by="party")
    assert [ax.get_title() for ax in display.ax_] == MODES
    names = [text.get_text() for text in display.figure_.legends[0].get_texts()]
    assert names == ["party = alone", "party = group"]
    changed = X.assign(gcost=X["gcost"].mask(X["mode"] == "air", 100)).query("party == 'group'")
    ends = [line.get_ydata()[-1] for line in display.line_[4:]]
    np.testing.assert_allclose(ends, mean_shares(model, changed))


def test_categories_get_intervals_and_differences_get_dots(fitted):
    model, X = fitted
    over = {"party": ["alone", "group"]}
    display = PredictedSharesDisplay.from_estimator(model, X, over=over, which="car")
    assert [tick.get_text() for tick in display.ax_.get_xticklabels()] == over["party"]
    assert len(display.band_.get_segments()) == 2
    richer = X.assign(income=2 * X["income"])
    dots = PredictedSharesDisplay.from_estimator(model, X, richer, baseline=X)
    change = mean_shares(model, richer) - mean_shares(model, X)
    np.testing.assert_allclose(dots.line_.get_xydata()[:, 0], change)
    assert dots.ax_.get_xlabel() == "Change in predicted share"


def test_penalised_binary_model_draws_the_second_share_without_band():
    X, y = load_election(return_X_y=True)
    model, over = LogitClassifier(alpha=0.1).fit(X, y), {"age": [20, 80], "income": [1, 24]}
    display = PredictedSharesDisplay.from_estimator(model, X, over=over)
    assert [line.get_label() for line in display.line_] == ["income = 1", "income = 24"]
    expected = model.predict_proba(X.assign(age=80, income=24))[:, 1].mean()
    assert display.line_[1].get_ydata()[1] == pytest.approx(expected)
    assert not any(len(path.vertices) for path in display.band_[0].get_paths())


@pytest.mark.parametrize("baseline", [None, {}])
def test_panels_share_one_scale(travel, baseline):
    model = ConditionalLogitClassifier(case="traveller", alternative="mode").fit(*travel)
    display = PredictedSharesDisplay.from_estimator(
        model, travel[0], over={"income": [10, 70]}, baseline=baseline, panels=True
    )
    assert len({ax.get_ylim() for ax in display.ax_}) == 1
