"""Time every kind of input and specification against our own plain fit."""

from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from timing import Shape, extra_peak, mb, medians, ms, report, run

from sklearn_choice import LogitClassifier, inspection, long_to_wide, metrics

MEDIUM = Shape(100_000, 5, 10)
FEATURES = [f"x{number}" for number in range(10)]


def among(n_labels, X):
    """Draw each case's five labels from many."""
    shift = np.random.default_rng(0).integers(n_labels, size=len(X))[X["case"]]
    return X.assign(alternative=(shift + X["alternative"] * (1 + X["case"] % 199)) % n_labels)


def inputs(shape):
    """Yield a name, a model, X, y and the keywords that go with X."""
    (X, y), model = shape.data(), shape.model
    order = np.random.default_rng(0).permutation(len(X))
    text = X.assign(**{key: "id" + X[key].astype(str) for key in ("case", "alternative")})
    yield "pandas", model(), X, y, {}
    yield "shuffled", model(), X.iloc[order], y.iloc[order], {}
    yield "shuffled, text ids", model(), text.iloc[order], y.iloc[order], {}
    yield "Polars", model(), pl.DataFrame(dict(X.items())), pl.Series(y.to_numpy()), {}
    yield "pipeline", make_pipeline(FunctionTransformer(), model()), X, y, {}
    keys = {"groups": X["case"].to_numpy(), "alternatives": X["alternative"].to_numpy()}
    array = np.ascontiguousarray(X[FEATURES])
    for name, data in [("array", array), ("sparse matrix", sparse.csr_array(array))]:
        yield name, model(case=None, alternative=None), data, y.to_numpy(), keys
    roles = {"layout": "wide", "attributes": FEATURES, "availability": "available"}
    wide = model(case=None, alternative=None, **roles)
    yield "wide frame", wide, *long_to_wide(X, y, case="case", alternative="alternative"), {}
    yield "an offset", model(offset="x0"), X, y, {}
    survey = X.assign(weight=1.0 + X["case"] % 3, person=X["case"] // 10)
    yield "weights and clusters", model(weight="weight", cluster="person"), survey, y, {}
    yield "elastic net", model(alpha=0.05, l1_ratio=0.5), X, y, {}


def kinds():
    """Fits, against that of a sorted pandas frame."""
    for shape in (Shape(500, 5, 10), MEDIUM):
        plain = partial(shape.model().fit, *shape.data())
        for name, model, X, y, keys in inputs(shape):
            fit, predict = partial(model.fit, X, y, **keys), partial(model.predict_proba, X, **keys)
            *seconds, predicting = medians(fit, plain, predict, repeats=5)
            report(
                f"{shape.n_cases:,} cases, {name}", *seconds, note=f"predicts in {ms(predicting)}"
            )


def specifications():
    """Formulas and constraints, against the same model built from columns."""
    for shape in (Shape(5_000, 5, 10), MEDIUM):
        X, y = shape.data()
        plain = X.assign(x8=X["x8"] * X["x9"], x9=np.exp(X["x9"]))
        formula = " + ".join([*FEATURES[:8], "x8:x9", "exp(x9)"])
        for name, params, columns in [
            ("formula", {"formula": formula}, plain),
            ("tie", {"tied": [["x0", "x1"]]}, X.assign(x0=X["x0"] + X["x1"]).drop(columns="x1")),
            ("bound", {"bounds": dict.fromkeys(FEATURES[:4], (0, None))}, X),
        ]:
            ours = partial(shape.model(**params).fit, X, y)
            seconds = medians(ours, partial(shape.model().fit, columns, y))
            report(f"{shape.n_cases:,} cases, {name}", *seconds, within=1.5)


def labels():
    """Many labels with constants, five in each case."""
    X, y = MEDIUM.data()
    many, model = among(1000, X), MEDIUM.model()
    fits = partial(model.fit, many, y), partial(MEDIUM.model().fit, X, y)
    report("1,000 labels, in fits of five", *medians(*fits), within=4)
    calls = partial(metrics.mcfadden_r2_scorer, model, many, y), partial(model.predict_proba, many)
    report("1,000 labels, the scorer in predictions", *medians(*calls), within=2)
    many = among(4900, X[:250_000])
    model = MEDIUM.model(fit_intercept=False).fit(many, y[:250_000])
    calls = partial(inspection.predicted_shares, model, many), partial(model.predict_proba, many)
    report("4,900 labels without constants, shares in predictions", *medians(*calls))
    many = among(211, X[:150_000])
    fit = partial(model.set_params(fit_intercept=True).fit, many, y[:150_000])
    seconds = medians(partial(inspection.elasticities, fit(), many, "x0"), fit, repeats=3)
    report("211 labels, the full table of elasticities in fits", *seconds)


def memory():
    """The extra peak memory of a fit, against the size of the frame."""
    X, y = MEDIUM.data()
    for name, data, chosen in [
        ("plain", X, y),
        ("float32", X.astype(dict.fromkeys(FEATURES, "float32")), y),
        ("uneven sets, 2 to 8", *Shape(100_000, 8, 10, min_alternatives=2).data()),
        ("1,000 labels", among(1000, X), y),
    ]:
        peak = extra_peak(partial(MEDIUM.model().fit, data, chosen))
        report(name, peak, data.memory_usage().sum(), within=1.5, unit=mb)


def limits():
    """The refusal of too many terms without a penalty, against one second."""

    def refuse(model, X, y):
        with suppress(ValueError):
            model.fit(X, y)
            raise AssertionError("The input was not refused.")

    X, y = MEDIUM.data()
    ids, columns = pd.Categorical(X.index), sparse.eye_array(100_000, format="csr")
    for name, *arguments in [
        ("an id as a feature", MEDIUM.model(), X.assign(row=ids), y),
        ("an id as the alternative", MEDIUM.model(), X.assign(alternative=X.index), y),
        ("100,000 sparse columns", LogitClassifier(), columns, y[:100_000]),
    ]:
        report(name, *medians(partial(refuse, *arguments), repeats=3), 1.0, within=1)


if __name__ == "__main__":
    run(kinds, specifications, labels, memory, limits)
