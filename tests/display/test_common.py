"""What holds for all displays."""

import re
from itertools import combinations

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.datasets import make_choices
from sklearn_choice.display import (
    ActualVsPredictedDisplay,
    CoefficientDisplay,
    ErrorVsPredictedDisplay,
    InfluenceDisplay,
    PredictedSharesDisplay,
    PredictionSuccessDisplay,
    RocDisplay,
    SeparationDisplay,
    TopKDisplay,
)

KEYS = {"case": "case", "alternative": "alternative"}
NUMBERS = {
    RocDisplay: "tpr",
    ActualVsPredictedDisplay: "ci_upper",
    SeparationDisplay: "prob_true",
    PredictionSuccessDisplay: "counts",
    TopKDisplay: "accuracy",
}
ALL = [
    *NUMBERS,
    ErrorVsPredictedDisplay,
    CoefficientDisplay,
    InfluenceDisplay,
    PredictedSharesDisplay,
]


def draw(kind, model, X, y, **options):
    """Plot every alternative, where the display has the choice."""
    if kind is CoefficientDisplay:
        return kind.from_estimator(model, **options)
    if kind is PredictedSharesDisplay:
        return kind.from_estimator(model, X, over={"z0": [-1, 0, 1]}, **options)
    if kind not in (PredictionSuccessDisplay, InfluenceDisplay, TopKDisplay):
        options["which"] = "each"
    return kind.from_estimator(model, X, y, **options)


def drawn_texts(figure, monkeypatch):
    """Draw the figure, and return each text that appears with its box."""
    found, original = {}, Text.draw

    def record(text, renderer):
        original(text, renderer)
        if text.get_visible() and text.get_text():
            found[text] = Text.get_window_extent(text, renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.draw_without_rendering()
    return found


def assert_legible(figure, monkeypatch):
    texts = drawn_texts(figure, monkeypatch)
    assert len(texts) > 5
    assert not [(a, b) for a, b in combinations(texts, 2) if texts[a].fully_overlaps(texts[b])]
    page = figure.bbox.padded(1)
    assert all(page.contains(*box.min) and page.contains(*box.max) for box in texts.values())
    return [text.get_text() for text in texts]


@pytest.mark.parametrize("kind", NUMBERS)
def test_every_way_to_give_the_data_agrees(kind, uneven):
    X, y = uneven
    columns, weight = ["x0", "x1", "z0"], 1 + X["case"] % 3
    arrays = {"groups": X["case"], "alternatives": X["alternative"], "sample_weight": weight}
    before = X.copy()
    model = ConditionalLogitClassifier(**KEYS, weight="w").fit(X.assign(w=weight), y)
    bare = ConditionalLogitClassifier().fit(X[columns].to_numpy(), y, **arrays)
    indexed = X.assign(w=weight).set_index(["case", "alternative", "w"])
    pipeline = make_pipeline(StandardScaler(), ConditionalLogitClassifier(**KEYS, weight="w"))
    pipeline.set_output(transform="pandas").fit(indexed, y)
    wide = X.pivot(index="case", columns="alternative", values="x0")
    proba = X.assign(p=model.predict_proba(X)[:, 1]).pivot_table("p", "case", "alternative")
    expected, *others = [
        kind.from_estimator(model, X.assign(w=weight), y),
        kind.from_estimator(bare, X[columns].to_numpy(), y, **arrays),
        kind.from_estimator(FrozenEstimator(pipeline), indexed, y),
        kind.from_predictions(y, model.predict_proba(X), **arrays),
        kind.from_predictions(
            X[y == 1].sort_values("case")["alternative"],
            proba.fillna(0),
            groups=None,
            availability=wide.notna(),
            sample_weight=1 + wide.index % 3,
        ),
    ]
    for other in others:
        np.testing.assert_allclose(
            *(getattr(d, NUMBERS[kind]) for d in (other, expected)), atol=1e-7
        )
    assert X.equals(before)


def test_other_classifiers_are_rescaled_within_cases(uneven):
    X, y = uneven
    X = X.set_index(["case", "alternative"])
    model = LogisticRegression().fit(X, y)
    proba = y.set_axis(X.index) * 0 + model.predict_proba(X)[:, 1]
    proba /= proba.groupby("case").transform("sum")
    display = RocDisplay.from_estimator(model, X, y, **KEYS, which=2)
    np.testing.assert_allclose(display.cutoffs[:0:-1], np.sort(proba.xs(2, level="alternative")))


def test_dropped_cases_are_left_out(uneven):
    X, y = uneven
    X = X.assign(x0=X["x0"].mask((X["case"] < 20) & (y == 1)))
    model = ConditionalLogitClassifier(**KEYS, on_invalid="drop_case").fit(X, y)
    for options in ({}, {"n_simulations": 3}):
        display = ActualVsPredictedDisplay.from_estimator(model, X, y, **options)
        assert display.counts.sum() == pytest.approx((X["case"] >= 20).sum())


@pytest.mark.parametrize("kind", ALL)
def test_overlays_keep_awkward_names_as_text(kind, uneven, monkeypatch):
    X, y = uneven
    X = X.assign(alternative=X["alternative"].map({0: "_a", 1: r"$\b$", 2: "é<&", 3: "5%"}))
    model, settings = ConditionalLogitClassifier(**KEYS).fit(X, y), mpl.rcParams.copy()
    first = draw(kind, model, X, y, name="_one")
    second = draw(kind, model, X, y, name="$^$ two", ax=first.ax_)
    assert second.ax_ is first.ax_
    assert plt.get_fignums() == [second.figure_.number]
    assert first.ax_.get_xlabel()
    assert first.ax_.get_ylabel()
    texts = "\n".join(assert_legible(second.figure_, monkeypatch))
    assert "_one" in texts
    assert r"\$^\$ two" in texts
    assert mpl.rcParams == settings


@pytest.mark.parametrize("kind", ALL)
def test_names_are_escaped_for_tex(kind, uneven, monkeypatch):
    X, y = uneven
    X = X.assign(alternative=X["alternative"].map({0: "_a", 1: "$b", 2: "<&", 3: "5%|"}))
    model = ConditionalLogitClassifier(**KEYS).fit(X, y)
    # Matplotlib's own engine stands in for LaTeX, which need not be installed.
    monkeypatch.setattr(Text, "get_usetex", lambda _: False)
    with mpl.rc_context({"text.usetex": True, "text.parse_math": False}):
        texts = drawn_texts(draw(kind, model, X, y, name="<&$%_|").figure_, monkeypatch)
    texts = [text.get_text() for text in texts if "mathdefault" not in text.get_text()]
    assert any(r"\textless{}\&\$\%\_\textbar{}" in text for text in texts)
    assert not re.findall(r"[<|]|(?<!\\)[&%_]", " ".join(texts))


@pytest.fixture(scope="module")
def many():
    X, y = make_choices(2000, 50, n_case_features=1, constants=False, random_state=0)
    X["alternative"] = "brand " + X["alternative"].astype(str)
    return ConditionalLogitClassifier(**KEYS).fit(X, y), X, y


@pytest.mark.parametrize(
    "kind", [RocDisplay, SeparationDisplay, PredictionSuccessDisplay, CoefficientDisplay]
)
def test_fifty_alternatives_stay_legible(kind, many, monkeypatch):
    texts = assert_legible(draw(kind, *many).figure_, monkeypatch)
    assert len({text for text in texts if "brand" in text}) >= 49


def test_crowded_labels_do_not_overlap(many, monkeypatch):
    display = ActualVsPredictedDisplay.from_estimator(*many, show_counts=True)
    assert len(display.labels_) > 12
    assert_legible(display.figure_, monkeypatch)


def test_panels_overlay(uneven):
    model = ConditionalLogitClassifier(**KEYS).fit(*uneven)
    first = draw(RocDisplay, model, *uneven, panels=True, name="a")
    second = draw(RocDisplay, model, *uneven, ax=first.ax_, name="b")
    assert [line.axes.get_title() for line in second.line_] == ["0", "1", "2", "3"]
    assert [len(ax.lines) for ax in first.ax_] == [3] * 4
    (legend,) = first.figure_.legends
    assert [text.get_text() for text in legend.get_texts()] == ["a", "b"]
    with pytest.raises(ValueError, match="4 panels, but ax holds 2"):
        second.plot(first.ax_[:2])
    with pytest.raises(ValueError, match="other alternatives"):
        RocDisplay.from_estimator(model, *uneven, ax=first.ax_, which=[3, 2, 1, 0])


def test_panels_in_the_users_grid(uneven, monkeypatch):
    figure, axes = plt.subplots(2, 2, figsize=(8, 8))
    draw(ErrorVsPredictedDisplay, ConditionalLogitClassifier(**KEYS).fit(*uneven), *uneven, ax=axes)
    assert [bool(ax.get_xlabel()) for ax in axes.flat] == [False, False, True, True]
    assert_legible(figure, monkeypatch)


def test_legend_of_many_subgroups_fits_above_the_panels(uneven, monkeypatch):
    model, over = (
        ConditionalLogitClassifier(**KEYS).fit(*uneven),
        {"z0": [0, 1], ("x0", 1): range(8)},
    )
    display = PredictedSharesDisplay.from_estimator(model, uneven[0], over=over, which=[0, 1])
    assert "x0 (1) = 7" in assert_legible(display.figure_, monkeypatch)


def test_mistakes_are_named_before_a_figure_opens(uneven):
    X, y = uneven
    model = ConditionalLogitClassifier(case="case", features=["x0"]).fit(X, y)
    with pytest.raises(TypeError, match="groups"):
        RocDisplay.from_predictions(y, model.predict_proba(X))
    with pytest.raises(TypeError, match=r"RocDisplay.plot.*'n_bins'"):
        RocDisplay.from_estimator(model, X, y, n_bins=3)
    with pytest.raises(ValueError, match="labelled alternatives"):
        RocDisplay.from_estimator(model, X, y, which="each")
    with pytest.raises(ValueError, match="thresholds must be probabilities"):
        RocDisplay.from_estimator(model, X, y, thresholds=50)
    with pytest.raises(ValueError, match="return_estimator=True and return_indices=True"):
        RocDisplay.from_cv_results({"estimator": [model]}, X, y)
    assert not plt.get_fignums()
