import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, cross_validate
from statsmodels.stats.proportion import proportion_confint

from sklearn_choice import (
    ConditionalLogitClassifier,
    LogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
    SeparationWarning,
)
from sklearn_choice.display import ActualVsPredictedDisplay, ErrorVsPredictedDisplay, _folds
from sklearn_choice.model_selection import CaseKFold

NUMBERS = ["prob_true", "prob_pred", "ci_lower", "ci_upper", "counts", "shares"]


def binned(y, proba, **options):
    return ActualVsPredictedDisplay.from_predictions(y, proba, groups=None, **options)


def assert_same_bins(first, second):
    for name in NUMBERS:
        np.testing.assert_allclose(getattr(first, name), getattr(second, name), err_msg=name)


@pytest.fixture
def binary():
    rng = np.random.default_rng(0)
    proba = rng.beta(2, 3, 613)
    return (rng.random(613) < proba).astype(int), proba


@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
def test_bins_are_scikit_learns(binary, strategy):
    display = binned(*binary, strategy=strategy, min_count=1)
    expected = calibration_curve(*binary, n_bins=20, strategy=strategy)
    np.testing.assert_allclose(display.line_.get_xydata().T[::-1], expected)
    assert display.counts.sum() == 613
    areas = display.markers_.get_sizes()
    np.testing.assert_allclose(areas / areas.sum(), display.counts / 613)


def test_rows_on_an_edge_fall_in_the_bin_below():
    proba = np.repeat(np.arange(11) / 10, 5)
    display = binned(np.arange(55) % 2, proba, bin_edges=np.arange(1, 10) / 10)
    assert display.counts.tolist() == [10] + [5] * 9


def test_small_bins_are_hidden():
    proba, y = [0.1] * 5 + [0.5] * 4 + [0.9] * 6, np.arange(15) % 2
    display = binned(y, proba, show_counts=True, show_edges=True)
    assert display.prob_pred == pytest.approx([0.1, 0.9])
    assert display.bin_edges == pytest.approx([0, 0.1, 0.5, 1])
    assert [label.get_text() for label in display.labels_] == ["5", "6"]
    for kind in (ActualVsPredictedDisplay, ErrorVsPredictedDisplay):
        with pytest.warns(UserWarning, match="Every bin has fewer than 7 rows"):
            kind.from_predictions(y, proba, groups=None, min_count=7).figure_.canvas.draw()


def test_interval_is_wilsons_at_the_effective_size(binary):
    y, proba = binary
    weight = np.random.default_rng(1).exponential(1000, len(y))
    display = binned(y, proba, sample_weight=weight, bin_edges=[0.4], confidence=0.9)
    for place, rows in enumerate([proba <= 0.4, proba > 0.4]):
        share = np.average(y[rows], weights=weight[rows])
        size = weight[rows].sum() ** 2 / (weight[rows] ** 2).sum()
        ends = proportion_confint(share * size, size, alpha=0.1, method="wilson")
        assert display.prob_true[place] == pytest.approx(share)
        assert display.intervals_.get_segments()[place][:, 1] == pytest.approx(ends)


def test_frequency_weights_repeat_rows_and_sampling_weights_have_no_scale(binary):
    y, proba = binary
    times = np.random.default_rng(1).integers(0, 4, len(y))
    weighted = binned(y, proba, sample_weight=times, weight_type="frequency")
    assert_same_bins(weighted, binned(y.repeat(times), proba.repeat(times)))
    assert_same_bins(*(binned(y, proba, sample_weight=times * scale) for scale in (1e-3, 1e3)))


def test_folds_pool_to_out_of_fold_predictions(uneven):
    X, y = uneven
    model = ConditionalLogitClassifier(case="case", alternative="alternative")
    folds = list(CaseKFold(3, case="case").split(X, y))
    proba = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    expected = ActualVsPredictedDisplay.from_predictions(y, proba, groups=X["case"], n_bins=1)
    # Testing each case twice brings no more information.
    for cv in (folds, folds * 2):
        results = cross_validate(model, X, y, cv=cv, return_estimator=True, return_indices=True)
        assert_same_bins(
            ActualVsPredictedDisplay.from_cv_results(results, X, y, n_bins=1), expected
        )
    options = {"strategy": "uniform", "n_bins": 5}
    assert_same_bins(
        ActualVsPredictedDisplay.from_cv_results(results, X, y, **options),
        ActualVsPredictedDisplay.from_predictions(y, proba, groups=X["case"], **options),
    )


def test_simulations_pool_draws_of_the_coefficients(monkeypatch):
    rng = np.random.default_rng(0)
    X = 50 + rng.standard_normal((40, 1))
    y = (rng.random(40) < expit(X[:, 0] - 50)).astype(int)
    model, edges = LogitClassifier().fit(X, y), [0.2, 0.5, 0.8]
    draws = rng.multivariate_normal([*model.intercept_, *model.coef_[0]], model.covariance_, 20_000)
    proba = expit(draws[:, :1] + draws[:, 1:] * X[:, 0]).ravel()
    place, outcome = np.searchsorted(edges, proba), np.tile(y, len(draws))
    options = {"bin_edges": edges, "min_count": 0, "n_simulations": 1500, "random_state": 0}
    display = ActualVsPredictedDisplay.from_estimator(model, X, y, **options)
    np.testing.assert_allclose(display.counts, np.bincount(place) / len(draws), atol=0.5)
    expected = np.bincount(place, outcome) / np.bincount(place)
    np.testing.assert_allclose(display.prob_true, expected, atol=0.015)
    monkeypatch.setattr(_folds, "_ROWS_AT_ONCE", 50_000)
    assert_same_bins(ActualVsPredictedDisplay.from_estimator(model, X, y, **options), display)


def test_simulations_need_standard_errors(binary):
    y, X = binary[0], binary[1][:, None]
    with pytest.warns(SeparationWarning):
        separated = LogitClassifier().fit(y[:, None], y)
    for model, error, message in [
        (LogitClassifier(alpha=0.1).fit(X, y), ValueError, "penalty"),
        (separated, ValueError, "no finite estimate"),
        (LogisticRegression().fit(X, y), TypeError, "n_simulations needs a model from"),
    ]:
        with pytest.raises(error, match=message):
            ActualVsPredictedDisplay.from_estimator(model, X, y, n_simulations=5)
    with pytest.raises(TypeError, match="from_estimator"):
        binned(*binary, n_simulations=5)


def test_error_is_the_ratio_on_a_symmetric_log_axis():
    y, proba = [0] * 5 + [1] * 4 + [0] + [1] + [0] * 4, np.repeat([0.01, 0.02, 0.8], 5)
    display = ErrorVsPredictedDisplay.from_predictions(y, proba, groups=None)
    np.testing.assert_allclose(display.ratio, [0, 40, 0.25])
    np.testing.assert_allclose(display.line_.get_ydata(), [np.nan, 40, 0.25])
    lower, upper = display.ax_.get_ylim()
    assert (display.ax_.get_yscale(), lower * upper) == ("log", pytest.approx(1))
    assert upper > 40
    assert display.ax_.collections[-1].get_offsets()[:, 0].tolist() == pytest.approx([0.01])
    ErrorVsPredictedDisplay([0.5], [0.5]).plot(display.ax_)
    assert display.ax_.get_ylim() == (lower, upper)


def test_choice_at_probability_zero_leaves_the_axis_readable():
    display = ErrorVsPredictedDisplay.from_predictions(
        [0, 1] * 10, [0] * 10 + [0.5] * 10, groups=None
    )
    assert display.ax_.get_ylim()[1] < 20
    assert display.ax_.collections[-2].get_offsets()[:, 1].tolist() == [0.985]


@pytest.mark.parametrize(
    "model",
    [
        NestedLogitClassifier(nests={"ground": ["bus", "car", "train"]}),
        MixedLogitClassifier(random={"wait": "negative_lognormal"}, n_draws=20, random_state=0),
    ],
)
def test_simulations_serve_any_family(model, travel):
    model = clone(model).set_params(
        case="traveller", alternative="mode", features=["gcost", "wait"]
    )
    options = {"which": "car", "bin_edges": [0.3], "random_state": 0}
    plain, drawn = (
        ActualVsPredictedDisplay.from_estimator(
            model.fit(*travel), *travel, n_simulations=n, **options
        )
        for n in (0, 50)
    )
    assert 0 < np.abs(drawn.prob_pred - plain.prob_pred).max() < 0.04
    assert drawn.counts.sum() == pytest.approx(210)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bin_edges": [0.5, 0.2]}, "rising probabilities"),
        ({"bin_edges": [0, 50]}, "rising probabilities"),
        ({"bin_edges": [0.5], "n_bins": 3}, "leave out n_bins"),
        ({"n_bins": 0}, "n_bins"),
        ({"strategy": "kmeans"}, "strategy"),
        ({"confidence": 95}, "confidence"),
        ({"which": "car"}, "among the alternatives 0, 1"),
        ({"curve_kwargs": [{}, {}]}, "one per curve"),
    ],
)
def test_bad_options(binary, options, message):
    with pytest.raises(ValueError, match=message):
        binned(*binary, **options)
