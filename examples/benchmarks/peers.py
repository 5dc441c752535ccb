"""Time dense fits and predictions beside the fastest peers, from a frame to standard errors."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from timing import Shape, medians, report, run
from xlogit import MultinomialLogit

from sklearn_choice import LogitClassifier
from sklearn_choice.model_selection import leave_one_out_proba

#: Each shape, and how many times faster than xlogit its fit should be.
SHAPES = {
    "small": (Shape(500, 3, 1, 4), 4),
    "survey": (Shape(7_000, 4, 5, 3), 4),
    "medium": (Shape(100_000, 5, 10), 6),
    "wide": (Shape(20_000, 10, 4, 10), 14),
    "many": (Shape(5_000, 200, 8, constants=False), 5),
    "ragged": (Shape(100_000, 12, 10, min_alternatives=2, constants=False), 5),
    "pairs": (Shape(300_000, 2, 6, constants=False), 5),
    "shop": (Shape(30_000, 25, 20, min_alternatives=10), 5),
    "large": (Shape(1_000_000, 5, 10), 10.7),
}


def xlogit_arguments(shape, X, y):
    """Pad uneven sets, which xlogit needs; that is not timed."""
    features, frame = list(X.columns[2:]), X.assign(chosen=y, available=1)
    if shape.min_alternatives:
        keys = ["case", "alternative"]
        grid = pd.MultiIndex.from_product(
            [range(shape.n_cases), range(shape.n_alternatives)], names=keys
        )
        frame = frame.set_index(keys).reindex(grid, fill_value=0).reset_index()
    return frame["chosen"], {
        "X": frame[features],
        "varnames": features,
        "isvars": [name for name in features if name.startswith("z")] or None,
        "alts": frame["alternative"],
        "ids": frame["case"],
        "avail": frame["available"] if shape.min_alternatives else None,
        "verbose": 0,
    }


def tabulate(model, X, y):
    return model.fit(X, y).coef_table()


def fits():
    """The conditional logit against xlogit, which skips the Hessian except on "small"."""
    for name, (shape, target) in SHAPES.items():
        X, y = shape.data()
        chosen, arguments = xlogit_arguments(shape, X, y)
        model, peer = shape.model(), MultinomialLogit()
        options = {"fit_intercept": shape.constants, "num_hess": name == "small"}
        seconds = medians(
            partial(tabulate, model, X, y),
            partial(peer.fit, y=chosen, **arguments, **options),
            repeats=51,
            budget=3,
        )
        gap = abs(model.log_likelihood_ / peer.loglikelihood - 1)
        report(name, *seconds, faster=target, note=f"log-likelihoods differ by {gap:.0e}")
        if name == "medium":
            theirs = partial(peer.predict, **arguments, return_proba=True)
            seconds = medians(partial(model.predict_proba, X), theirs)
            report("`predict_proba` on medium", *seconds, faster=2)


def binary_data(n_cases, n_features):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_cases, n_features))).add_prefix("x")
    return X, X @ rng.normal(0, 0.3, n_features) + rng.logistic(size=n_cases) > 0


def binary():
    """The binary logit against an unpenalised `LogisticRegression`."""
    model, peer = LogitClassifier(), LogisticRegression()
    peer.set_params(**{"alpha": 0} if "alpha" in peer.get_params() else {"C": np.inf})
    X, y = binary_data(1_000_000, 20)
    seconds = medians(partial(tabulate, model, X, y), partial(peer.fit, X, y))
    note = f"coefficients differ by {np.abs(model.coef_ - peer.coef_).max():.0e}"
    report("1,000,000 x 20", *seconds, faster=3, note=note)

    calls = (partial(fitted.predict_proba, X[:1]) for fitted in (model, peer))
    report("`predict_proba` on one case", *medians(*calls, repeats=501), faster=2)

    X, y = (part.to_numpy() for part in binary_data(1_800, 6))
    refits = partial(cross_val_predict, peer, X, y, cv=LeaveOneOut(), method="predict_proba")
    seconds = medians(partial(leave_one_out_proba, model, X, y), refits, repeats=1)
    report("Leave-one-out, 1,800 x 6", *seconds, faster=30)


if __name__ == "__main__":
    run(fits, binary)
