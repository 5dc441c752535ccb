"""Models for release 0.2.0 to save. Run this file with that release to write them again."""

import json
import pickle
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np

import sklearn_choice as sc
from sklearn_choice.datasets import load_travel_mode
from sklearn_choice.model_selection import CaseKFold

FOLDER = Path(__file__).parent
KEYS = {"case": "traveller", "alternative": "mode"}


def data():
    X, y = load_travel_mode(return_X_y=True)
    X = X.assign(person=X["traveller"] // 6, party=np.where(X["size"] > 1, "group", "alone"))
    rows = np.flatnonzero((y == 1) | (np.arange(len(X)) % 7 > 0))[::-1]
    return {
        "long": (X.iloc[rows], y.iloc[rows]),
        "wide": sc.long_to_wide(X, y, **KEYS),
    }


def models():
    """Return unfitted models that between them hold every class that is saved."""
    plain = KEYS | {"features": ["gcost", "wait"]}
    panel = plain | {"panel": "person"}
    formula = "bs(gcost, df=4) + poly(wait, 2) + scale(travel) + wait:C(party) | income"
    nests = {"public": ["air", {"land": ["bus", "train"]}], "car": ["car"]}
    constraints = {"tied": [["wait", "travel"]], "bounds": {"gcost": (None, 0)}}
    return {
        "formula": sc.ConditionalLogitClassifier(formula=formula, cluster="person", **KEYS),
        "wide": sc.ConditionalLogitClassifier(
            layout="wide", formula="gcost + wait + travel", **constraints
        ),
        "firth": sc.ConditionalLogitClassifier(firth=True, **plain),
        "scaled": sc.ConditionalLogitClassifier(scale="party", alpha=0.01, **plain),
        "path": sc.ConditionalLogitClassifierCV(alphas=3, cv=CaseKFold(case="traveller"), **plain),
        "fixed_effects": sc.FixedEffectsLogit(case="person", features=["gcost", "wait"]),
        "nested": sc.NestedLogitClassifier(nests=nests, **plain),
        "mixed": sc.MixedLogitClassifier(random={"wait": "normal"}, n_draws=32, **panel),
        "latent": sc.LatentClassLogitClassifier(n_init=3, **panel),
        "boosted": sc.BoostedChoiceClassifier(max_iter=3, early_stopping=False, **plain),
    }


def figures(model, X, y):
    """Return what users read from a model, as flat lists of numbers."""
    found = {"utility": model.predict_utility(X)[:12], "score": model.score(X, y)}
    if hasattr(model, "predict_proba"):
        found["proba"] = model.predict_proba(X)[:12]
    if not isinstance(model, sc.BoostedChoiceClassifier):
        found |= {"table": model.coef_table(), "fit": model.log_likelihood_}
    return {name: np.ravel(values).astype(float).tolist() for name, values in found.items()}


def data_of(model):
    return data()[getattr(model, "layout", "long")]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    fitted = {name: model.fit(*data_of(model)) for name, model in models().items()}
    fitted |= {f"known_{n}": fitted[n].condition_on(*data()["long"]) for n in ("mixed", "latent")}
    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(FOLDER / "models.zip", "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name, model in fitted.items():
            sc.save(model, Path(folder, name))
            archive.write(Path(folder, name), f"{name}.json")
        archive.writestr("models.pickle", pickle.dumps(fitted))
    lines = (f"{json.dumps(n)}: {json.dumps(figures(m, *data_of(m)))}" for n, m in fitted.items())
    (FOLDER / "figures.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
