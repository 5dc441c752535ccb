"""Time the other families, and what follows their fits.

A yardstick in whole words is a time that was once measured on two cores, not in this run.
"""

from functools import partial

import numpy as np
from timing import KEYS, Shape, medians, panel, report, run
from xlogit import MixedLogit

import sklearn_choice as choice
from sklearn_choice import inspection
from sklearn_choice.model_selection import leave_one_out_proba

FEATURES = ["x0", "x1", "x2", "x3"]
MIXED = {"random": dict.fromkeys(FEATURES, "normal"), "panel": "person", "fit_intercept": False}


def normal_tastes(rng, n_persons):
    return rng.normal([1.0, -1.0, 0.5, -0.5], [0.8, 0.6, 0.5, 1.0], (n_persons, 4))


def three_classes(rng, n_persons):
    return rng.normal(0, 0.7, (3, 6))[rng.integers(3, size=n_persons)]


def fits():
    """Fits with exact errors."""
    X, y = panel(500, 10, 4, normal_tastes)
    model, peer = choice.MixedLogitClassifier(**MIXED, **KEYS), MixedLogit()
    keys = {"alts": X["alternative"], "ids": X["case"], "panels": X["person"]}
    options = {"randvars": dict.fromkeys(FEATURES, "n"), "n_draws": 500, "num_hess": False}
    theirs = partial(peer.fit, X[FEATURES], y, FEATURES, **keys, **options, verbose=0)
    seconds = medians(partial(model.fit, X, y), theirs)
    note = f"log-likelihoods {model.log_likelihood_:.1f} and {peer.loglikelihood:.1f}"
    report("Mixed, 500 x 10 x 4, against xlogit", *seconds, faster=10, note=note)

    model = choice.NestedLogitClassifier(nests={"a": [0, 1, 2], "b": [3, 4, 5]}, **KEYS)
    (seconds,) = medians(partial(model.fit, *Shape(100_000, 6, 10).data()))
    report("Nested, 100,000 x 6, against larch's 2.2 seconds", seconds, 2.2, faster=6)

    options = {"n_components": 3, "n_init": 10, "panel": "person", "fit_intercept": False}
    model = choice.LatentClassLogitClassifier(**options, **KEYS)
    (seconds,) = medians(partial(model.fit, *panel(361, 12, 4, three_classes)))
    report("Three classes, 361 x 12 x 4, against lcl's 1.75 seconds", seconds, 1.75, faster=5)

    X, _ = Shape(4, 5_000, 5).data()
    y = X["x0"] + np.random.default_rng(0).logistic(size=len(X)) > 0
    model = choice.FixedEffectsLogit(case="case")
    (seconds,) = medians(partial(model.fit, X.drop(columns="alternative"), y))
    report("Fixed effects, 4 x 5,000, against 0.1.0's 15 seconds", seconds, 15, faster=10)


def after_the_fit():
    """Effects and leave-one-out."""
    X, y = Shape(3_500, 50, 3).data()
    nests = {number: list(range(number, 50, 5)) for number in range(5)}
    model = choice.NestedLogitClassifier(nests=nests, **KEYS).fit(X, y)
    (seconds,) = medians(partial(inspection.marginal_effects, model, X, "x0"))
    report("Nested effects, 50 alternatives, against 0.1.0's 23 seconds", seconds, 23, faster=10)

    X, y = panel(200, 5, 25, normal_tastes)
    model = choice.MixedLogitClassifier(**MIXED, **KEYS).fit(X, y)
    calls = partial(inspection.elasticities, model, X, "x0"), partial(model.predict_proba, X)
    report("Mixed elasticities, 25 alternatives, in predictions", *medians(*calls), within=20)

    shape = Shape(20_000, 10, 4, 10)
    data, model = shape.data(), shape.model()
    calls = partial(leave_one_out_proba, model, *data), partial(model.fit, *data)
    report("Leave-one-out with 103 terms, in fits", *medians(*calls), within=20)


if __name__ == "__main__":
    run(fits, after_the_fit)
