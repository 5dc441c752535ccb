"""Models for release 0.1.0 to pickle. Run this file with commit 4906e1a to write them again."""

import json
import pickle
import warnings
from pathlib import Path

import joblib
import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_choice import (
    ConditionalLogitClassifier,
    FixedEffectsLogit,
    LogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
    inspection,
    metrics,
)
from sklearn_choice.datasets import load_election, load_travel_mode
from sklearn_choice.model_selection import CaseKFold

FOLDER = Path(__file__).parent


def models():
    """Yield each name with its unfitted model, X and y."""
    X, y = load_travel_mode(return_X_y=True)
    rows = np.flatnonzero((y == 1) | (np.arange(len(X)) % 7 > 0))[::-1]
    X = X.assign(
        party=np.where(X["size"] > 1, "group", "alone"),
        person=X["traveller"] // 3,
        w=1 + X["traveller"] % 3,
        twice=2 * X["gcost"],
        leak=y * (X["traveller"] < 9),
        gap=X["wait"].mask(X.index == 1),
    )
    wide = X.pivot(index="traveller", columns="mode", values=["gcost", "wait"])
    wide.columns = [f"{stem}_{mode}" for stem, mode in wide.columns]
    wide = wide.drop(columns="wait_car").assign(income=X.groupby("traveller")["income"].first())
    long, wide = (X.iloc[rows], y.iloc[rows]), (wide, X.loc[y == 1, "mode"].to_numpy())
    voters, vote = load_election(return_X_y=True)
    keys = {"case": "traveller", "alternative": "mode", "features": ["gcost", "wait", "income"]}
    in_wide = {"layout": "wide", "attributes": ["gcost", "wait"]}

    def logit(**params):
        return ConditionalLogitClassifier(**keys | params)

    yield "long", logit(features=["gcost", "wait", "party"], alternative_specific=["gcost"]), *long
    yield "wide", ConditionalLogitClassifier(**in_wide, base_alternative="car"), *wide
    yield "unlabelled", logit(alternative=None, features=["gcost", "wait"]), *long
    yield "weighted", logit(weight="w", offset="size"), *long
    yield "clustered", logit(cluster="person", weight="w", weight_type="frequency"), *long
    yield "lasso", logit(alpha=0.5, l1_ratio=0.9), *long
    troubled = logit(features=["gcost", "twice", "gap", "leak"], on_invalid="drop_case")
    yield "troubled", troubled, *long
    yield "binary", LogitClassifier(), voters[["age", "income"]].to_numpy(), vote
    yield "multinomial", LogitClassifier(features=["age"]), voters, voters["education"] // 3
    yield "fixed_effects", FixedEffectsLogit(case="person", features=["gcost", "wait"]), *long
    nests = {"fly": ["air"], "ground": ["bus", "car", "train"]}
    yield "nested", NestedLogitClassifier(nests=nests, **keys), *long
    nests = {"public": ["bus", "train"], "other": ["air", "car"]}
    yield "shared", NestedLogitClassifier(nests=nests, shared_scale=True, **in_wide), *wide
    random = {"wait": "negative_lognormal", "gcost": "uniform"}
    yield "mixed", MixedLogitClassifier(random=random, n_draws=60, **keys), *long
    panel = {"random": ["gcost", "wait"], "correlated": True, "panel": "person"}
    yield "panel", MixedLogitClassifier(**panel, **keys), *long
    columns = make_column_transformer(
        (StandardScaler(), ["gcost", "wait"]),
        remainder="passthrough",
        verbose_feature_names_out=False,
    )
    yield "pipeline", make_pipeline(columns, logit()).set_output(transform="pandas"), *long
    scoring = {
        "rho": metrics.make_choice_scorer(metrics.mcfadden_r2_score, null="equal"),
        "hits": metrics.percent_correct_scorer,
    }
    cv = CaseKFold(3, case="traveller", shuffle=True, random_state=0)
    search = GridSearchCV(logit(), {"alpha": [0, 1]}, cv=cv, scoring=scoring, refit="rho")
    yield "search", search, *long


def figures(model, X, y):
    """Return what users read from a model, as flat lists of numbers."""
    model = getattr(model, "best_estimator_", model)
    estimator, rows = (model[-1], model[0].transform(X)) if hasattr(model, "steps") else (model, X)
    found = {
        "table": estimator.coef_table(),
        "coef": np.append(estimator.intercept_, estimator.coef_),
        "fit": [estimator.log_likelihood_, estimator.log_likelihood_null_, estimator.n_cases_],
        "utility": estimator.predict_utility(rows)[:12],
        "score": model.score(X, y),
    }
    if hasattr(model, "predict_proba"):
        found["proba"] = model.predict_proba(X)[:12]
        found["rho"] = metrics.adjusted_mcfadden_r2_scorer(FrozenEstimator(model), X, y)
    if estimator.alternatives_ is not None:
        found["shares"] = inspection.predicted_shares(model, X)[["estimate", "std_err"]]
    return {name: np.ravel(values).astype(float).tolist() for name, values in found.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    fitted = {name: (model.fit(X, y), X, y) for name, model, X, y in models()}
    stored = {name: model for name, (model, _, _) in fitted.items()}
    stored["unfitted"] = NestedLogitClassifier(nests={"a": [1, 2]}, case="id")
    (FOLDER / "models.pickle").write_bytes(pickle.dumps(stored))
    joblib.dump(stored, FOLDER / "models.joblib", compress=True)
    lines = (f"{json.dumps(name)}: {json.dumps(figures(*parts))}" for name, parts in fitted.items())
    (FOLDER / "figures.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
