"""Compare boosted utilities with the logit and with LightGBM on the wide table.

The data is Biogeme's swissmetro.dat (in its package, under biogeme/data/data). Each of five
folds holds out whole persons. Every model runs on one thread.

    pip install ".[boost]"
    python examples/benchmarks/boosting.py path/to/swissmetro.dat
"""

from argparse import ArgumentParser
from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold
from timing import medians, ms

from sklearn_choice import BoostedChoiceClassifier, ConditionalLogitClassifier

MODES = {1: "TRAIN", 2: "SM", 3: "CAR"}
TRAITS = "GROUP PURPOSE FIRST TICKET WHO LUGGAGE AGE MALE INCOME GA ORIGIN DEST".split()  # noqa: SIM905
WIDE = {"layout": "wide", "attributes": ["time", "cost", "headway"], "availability": "av"}


def wide_table(survey):
    X = survey[["ID", *TRAITS]].copy()
    for mode in MODES.values():
        X[f"time_{mode}"], X[f"av_{mode}"] = survey[f"{mode}_TT"], survey[f"{mode}_AV"]
        # A season ticket pays for both trains.
        X[f"cost_{mode}"] = survey[f"{mode}_CO"] * ((survey["GA"] == 0) | (mode == "CAR"))
        X[f"headway_{mode}"] = survey.get(f"{mode}_HE", 0)
    return X.set_index("ID"), survey["CHOICE"].map(MODES).to_numpy()


def compare(name, survey):
    X, y = wide_table(survey)
    falling = dict.fromkeys(WIDE["attributes"], -1)
    models = {
        "Logit": ConditionalLogitClassifier(**WIDE),
        "Boosted": BoostedChoiceClassifier(**WIDE, panel="ID"),
        "Boosted, monotone": BoostedChoiceClassifier(**WIDE, panel="ID", monotone=falling),
        "LightGBM": LGBMClassifier(n_jobs=1, verbose=-1),
        "LightGBM, 8 leaves": LGBMClassifier(n_jobs=1, verbose=-1, num_leaves=8),
    }
    losses, seconds = [], []
    for train, test in GroupKFold(5, shuffle=True, random_state=0).split(X, y, X.index):
        fits = [partial(model.fit, X.iloc[train], y[train]) for model in models.values()]
        seconds.append(medians(*fits, repeats=3))
        losses.append([log_loss(y[test], m.predict_proba(X.iloc[test])) for m in models.values()])
    for model, loss, time in zip(models, np.mean(losses, 0), np.mean(seconds, 0), strict=True):
        print(f"| {name} ({len(X):,}) | {model} | {loss:.3f} | {ms(time)} |")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", help="swissmetro.dat, from the package biogeme")
    answered = pd.read_csv(parser.parse_args().path, sep="\t").query("CHOICE > 0")
    print("| Cases | Model | Held-out log-loss | Fit |\n| --- | --- | --- | --- |")
    compare("All", answered)
    compare("Commuting and business", answered[answered["PURPOSE"].isin([1, 3])])
