"""Time fits of sparse columns, of many levels, and along a path of penalties."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from timing import KEYS, Shape, medians, report, run

from sklearn_choice import ConditionalLogitClassifier, ConditionalLogitClassifierCV, LogitClassifier
from sklearn_choice.metrics import log_likelihood_scorer
from sklearn_choice.model_selection import CaseKFold

ALPHA = 1e-4


def indicators(n_rows, n_columns):
    """Return rows with 20 ones, column j drawn in proportion to 1 / (j + 10), and utilities."""
    rng, chance = np.random.default_rng(0), 1 / (np.arange(n_columns) + 10)
    columns = rng.choice(n_columns, 20 * n_rows, p=chance / chance.sum())
    entries = np.ones(len(columns)), columns, np.arange(0, len(columns) + 1, 20)
    X = sparse.csr_matrix(entries, (n_rows, n_columns))
    X.sum_duplicates()
    X = X.sign()
    return X, X @ rng.normal(0, 0.5, n_columns), rng


def penalised_loss(model, X, y, l1_ratio):
    coef = model.coef_.ravel()
    penalty = l1_ratio * np.abs(coef).sum() + (1 - l1_ratio) * coef @ coef / 2
    return ALPHA * penalty - np.log(model.predict_proba(X)[np.arange(len(y)), y]).mean()


def binary():
    """The binary logit on 100,000 sparse rows, against `LogisticRegression`."""
    for n_columns in (1_000, 100_000):
        X, utility, rng = indicators(100_000, n_columns)
        y = (utility + rng.logistic(size=len(utility)) > 0).astype(int)
        for name, l1_ratio, solver, target in [
            ("ridge", 0, "newton-cg", 2),
            ("lasso", 1, "liblinear", 1),
        ]:
            ours = LogitClassifier(alpha=ALPHA, l1_ratio=l1_ratio)
            peer = LogisticRegression(l1_ratio=l1_ratio, solver=solver)
            peer.set_params(
                **{"alpha": ALPHA} if "alpha" in peer.get_params() else {"C": 1 / ALPHA / len(y)}
            )
            seconds = medians(partial(ours.fit, X, y), partial(peer.fit, X, y))
            gap = penalised_loss(peer, X, y, l1_ratio) - penalised_loss(ours, X, y, l1_ratio)
            note = f"the loss of {solver} is {gap:.0e} higher"
            report(f"Binary {name}, {n_columns:,} columns", *seconds, faster=target, note=note)


def conditional():
    """The conditional logit on 50,000 cases of five."""
    X, utility, rng = indicators(250_000, 100_000)
    utility = (utility + rng.gumbel(size=len(utility))).reshape(-1, 5)
    y, cases = (utility == utility.max(axis=1)[:, None]).ravel(), np.arange(250_000) // 5
    fit = partial(ConditionalLogitClassifier(alpha=ALPHA).fit, X, y, groups=cases)
    report("Ridge, 100,000 columns, against 0.6 seconds", *medians(fit), 0.6, within=1)

    shape, rng = Shape(50_000, 5, 10), np.random.default_rng(0)
    X, y = shape.data()
    branded = X.assign(brand=pd.Categorical(rng.integers(2000, size=len(X))))
    plain, ridge, free = medians(
        partial(shape.model().fit, X, y),
        partial(shape.model(alpha=ALPHA).fit, branded, y),
        lambda: shape.model().fit(branded, y).coef_table(),
        repeats=3,
    )
    report("2,000 levels, ridge, against the fit without them", ridge, plain, within=12)
    report("2,000 levels with errors, against one second", free, 1.0, within=1)


def path():
    """`ConditionalLogitClassifierCV` against `GridSearchCV`, for 5 folds x 20 penalties."""
    shape, alphas, folds = Shape(20_000, 5, 10), np.logspace(0, -5, 20), CaseKFold(5, case="case")
    for l1_ratio in (0, 1):
        options = {"cv": folds, "scoring": log_likelihood_scorer}
        ours = ConditionalLogitClassifierCV(alphas=alphas, l1_ratio=l1_ratio, **options, **KEYS)
        grid = GridSearchCV(shape.model(l1_ratio=l1_ratio), {"alpha": alphas}, **options)
        seconds = medians(*(partial(search.fit, *shape.data()) for search in (ours, grid)))
        note = f"they pick {ours.alpha_:.1e} and {grid.best_params_['alpha']:.1e}"
        report("Lasso" if l1_ratio else "Ridge", *seconds, faster=4, note=note)


if __name__ == "__main__":
    run(binary, conditional, path)
