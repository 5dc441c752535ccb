"""Time every estimator and function on ten times the cases."""

import io
import pickle
import tempfile
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import KFold
from timing import KEYS, extra_peak, medians, panel, report, run

import sklearn_choice as choice
from sklearn_choice import display, inference, inspection, metrics, model_selection

FEATURES = {"features": ["x0", "x1", "x2", "x3"]}
LOGIT = partial(choice.ConditionalLogitClassifier, **KEYS, **FEATURES)


def two_classes(rng, n_persons):
    return np.array([[-1, 1, 0.5, 0], [-0.3, -0.5, 1, 1]])[rng.integers(2, size=n_persons)]


def estimators(X, y):
    persons = {"panel": "person", **KEYS, **FEATURES}
    nests = {"a": [0, 1], "b": [2, 3]}
    models = {
        "conditional": LOGIT(),
        "Firth": LOGIT(firth=True),
        "scaled": LOGIT(scale="survey"),
        "counts": LOGIT(outcome="count"),
        "ranks": LOGIT(outcome="rank"),
        "path": choice.ConditionalLogitClassifierCV(alphas=5, **KEYS, **FEATURES),
        "nested": choice.NestedLogitClassifier(nests=nests, **KEYS, **FEATURES),
        "mixed": choice.MixedLogitClassifier(random=["x1"], n_draws=100, **persons),
        "latent classes": choice.LatentClassLogitClassifier(**persons),
        "fixed effects": choice.FixedEffectsLogit(case="person", **FEATURES),
        "binary": choice.LogitClassifier(**FEATURES),
        "boosted": choice.BoostedChoiceClassifier(**KEYS, **FEATURES),
    }
    X = X.assign(survey=X["person"] % 2)
    calls = {name: partial(model.fit, X, y) for name, model in models.items()}
    classes = models["latent classes"]
    return calls | {"condition_on": lambda: classes.condition_on(X, y).predict_membership(X)}


def functions(X, y):
    model, smaller = LOGIT().fit(X, y), LOGIT(fit_intercept=False).fit(X, y)
    wide = choice.long_to_wide(X, y, **KEYS)
    scenario, path = inspection.Scenario({("x0", 1): 1}), Path(tempfile.mkdtemp(), "model")
    calls = [
        partial(choice.describe_choices, X, y, **KEYS),
        partial(choice.add_outside_option, X, y, **KEYS),
        partial(choice.long_to_wide, X, y, **KEYS),
        partial(choice.wide_to_long, *wide, attributes=FEATURES["features"]),
        partial(choice.sample_alternatives, X, y, case="case", n=1, random_state=0),
        partial(choice.from_coefficients, LOGIT(), X, model.coef_table()["coef"].to_dict()),
        partial(choice.recalibrate, model, X, dict.fromkeys(range(4), 0.25)),
        partial(choice.simulate_choices, model, X),
        partial(choice.save, model, path),
        partial(choice.load, path),
        partial(pickle.dumps, model),
        partial(inspection.predicted_shares, model, X, scenario),
        partial(inspection.consumer_surplus, model, X, scenario, price="x0"),
        partial(inspection.marginal_effects, model, X, "x0"),
        partial(inspection.elasticities, model, X, "x0"),
        partial(inspection.willingness_to_pay, model, "x2", price="x0", X=X),
        partial(inspection.attribute_importance, model, X),
        partial(inspection.influence, model, X, y),
        partial(inspection.permutation_importance, model, X, y, n_repeats=1),
        partial(inference.bootstrap, model, X, y, n_resamples=10, progress=False),
        partial(inference.profile_intervals, model, X, y, terms=["x0"]),
        partial(inference.hausman_mcfadden_test, model, X, y, [3]),
        partial(inference.delta_method, model, lambda coef: coef["x2"] / coef["x0"]),
        partial(inference.compare_models, {"smaller": smaller, "full": model}),
        partial(inference.likelihood_ratio_test, smaller, model),
        partial(inference.wald_test, model),
        partial(model_selection.leave_one_out_proba, model, X, y),
        partial(model_selection.case_learning_curve, model, X, y, train_sizes=[0.5], cv=2),
        partial(metrics.goodness_of_fit, model, X, y),
    ]
    scorers = [name for name in metrics.__all__ if name.endswith("_scorer") and "make" not in name]
    splitter = model_selection.ByCase(KFold(), case="case")
    return {
        "predict_proba": partial(model.predict_proba, X),
        "summary": lambda: str(model.summary()),
        "ByCase": lambda: list(splitter.split(X, y)),
        **{call.func.__name__: call for call in calls},
        **{name: partial(getattr(metrics, name), model, X, y) for name in scorers},
    }


def plots(X, y):
    def draw(name, *arguments, **options):
        getattr(display, name).from_estimator(*arguments, **options).figure_.savefig(io.BytesIO())
        plt.close("all")

    plt.switch_backend("Agg")
    model, over = LOGIT().fit(X, y), {("x0", 1): np.linspace(-1, 1, 10)}
    without_y = ["Coefficient", "PredictedShares", "RegularizationPath", "Taste"]
    names = [name for name in display.__all__ if name.removesuffix("Display") not in without_y]
    shares = partial(draw, "PredictedSharesDisplay", model, X, over=over)
    return {name: partial(draw, name, model, X, y) for name in names} | {shares.args[0]: shares}


def grow(tasks, n_cases):
    small, large = (tasks(*panel(n // 10, 10, 4, two_classes)) for n in (n_cases // 10, n_cases))
    for name in small:
        seconds = medians(large[name], small[name], repeats=3)
        note = f"{extra_peak(large[name]) / extra_peak(small[name]):.1f} times the memory"
        report(name, *seconds, within=12, note=note)


def fits():
    """Fits of 30,000 cases, against 3,000."""
    grow(estimators, 30_000)


def calls():
    """Functions on 100,000 cases, against 10,000."""
    grow(functions, 100_000)


def displays():
    """Plots of 100,000 cases, saved, against 10,000."""
    grow(plots, 100_000)


if __name__ == "__main__":
    run(fits, calls, displays)
