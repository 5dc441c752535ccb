"""Draw every picture of the manual and the README into the current folder."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from PIL import Image

from sklearn_choice import (
    ConditionalLogitClassifier,
    ConditionalLogitClassifierCV,
    MixedLogitClassifier,
    display,
)
from sklearn_choice.datasets import load_travel_mode, make_choices
from sklearn_choice.inspection import willingness_to_pay


def side_by_side():
    figure, axes = plt.subplots(1, 2, figsize=(8.6, 4.1), layout="constrained")
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save(figure, name):
    figure.savefig(f"{name}.png", dpi=100)
    plt.close(figure)
    # A palette keeps the files small.
    with Image.open(f"{name}.png") as image:
        small = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    small.save(f"{name}.png")
    print(f"Saved {name}.png")


X, y = load_travel_mode(return_X_y=True)
keys = {"case": "traveller", "alternative": "mode"}
model = ConditionalLogitClassifier(**keys).fit(X, y)
simple = ConditionalLogitClassifier(**keys, features=["gcost", "income"]).fit(X, y)

best = ConditionalLogitClassifier(**keys, formula="log(gcost) + wait | income + size").fit(X, y)
figure, (left, right) = side_by_side()
display.RocDisplay.from_estimator(best, X, y, ax=left)
display.ActualVsPredictedDisplay.from_estimator(best, X, y, ax=right)
save(figure, "main")

figure, (left, right) = side_by_side()
display.RocDisplay.from_estimator(model, X, y, name="full", thresholds=[0.1, 0.25, 0.5], ax=left)
display.RocDisplay.from_estimator(simple, X, y, name="cost and income", ax=left)
display.RocDisplay.from_estimator(model, X, y, which="each", ax=right)
save(figure, "roc")

figure, (left, right) = side_by_side()
options = {"strategy": "uniform", "show_counts": True, "n_simulations": 100, "random_state": 0}
display.ActualVsPredictedDisplay.from_estimator(model, X, y, n_bins=10, ax=left, **options)
display.ErrorVsPredictedDisplay.from_estimator(model, X, y, n_bins=10, ax=right)
save(figure, "calibration")

top = display.TopKDisplay.from_estimator(model, X, y, name="full")
display.TopKDisplay.from_estimator(simple, X, y, name="cost and income", ax=top.ax_)
save(top.figure_, "top_k")

save(display.SeparationDisplay.from_estimator(model, X, y, which="each").figure_, "separation")

success = display.PredictionSuccessDisplay.from_estimator(model, X, y, normalize="observed")
save(success.figure_, "success")

terms = ["gcost", "wait", "income"]
dots = display.CoefficientDisplay.from_estimator(model, terms=terms, name="full")
display.CoefficientDisplay.from_estimator(simple, name="cost and income", ax=dots.ax_)
save(dots.figure_, "coefficients")

banded = X.assign(
    wait=pd.cut(X["wait"], [-1, 35, 50, 100], labels=["up to 35", "36 to 50", "over 50"]),
    travel=pd.cut(X["travel"] / 60, [0, 5, 10, 25], labels=["up to 5", "5 to 10", "over 10"]),
)
fit = ConditionalLogitClassifier(**keys, features=["vcost", "wait", "travel"]).fit(banded, y)
levels = display.CoefficientDisplay.from_table(
    willingness_to_pay(fit, ["wait", "travel"], price="vcost"),
    labels={"wait": "Minutes waiting", "travel": "Hours on the way"},
    reference_levels={"wait": "up to 35", "travel": "up to 5"},
    xlabel="Willingness to pay ($)",
)
save(levels.figure_, "levels")

random = {"gcost": "negative_lognormal", "wait": "normal"}
mixed = MixedLogitClassifier(**keys, features=["gcost", "wait"], random=random).fit(X, y)
labels = {"gcost": "Cost", "wait": "Waiting time"}
save(display.TasteDisplay.from_estimator(mixed, labels=labels).figure_, "tastes")

save(display.InfluenceDisplay.from_estimator(model, X, y).figure_, "influence")

fares = {("gcost", "air"): range(50, 201, 10)}
save(display.PredictedSharesDisplay.from_estimator(simple, X, over=fares).figure_, "shares")

X, y = make_choices(150, 4, 4, random_state=0)
rng = np.random.default_rng(0)
X = X.assign(**{f"noise{k}": rng.normal(size=len(X)) for k in range(20)})
lasso = ConditionalLogitClassifierCV(case="case", alternative="alternative", l1_ratio=1.0).fit(X, y)
save(display.RegularizationPathDisplay.from_estimator(lasso).figure_, "path")
