"""Time fits of sparse columns and of many levels, beside scikit-learn.

python examples/benchmarks/sparse.py [binary conditional levels ...]
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from timing import Shape, medians, report, run

from sklearn_choice import ConditionalLogitClassifier, LogitClassifier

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
    X, utility, rng = indicators(250_000, 100_000)
    utility = (utility + rng.gumbel(size=len(utility))).reshape(-1, 5)
    y, cases = (utility == utility.max(axis=1)[:, None]).ravel(), np.arange(250_000) // 5
    fit = partial(ConditionalLogitClassifier(alpha=ALPHA).fit, X, y, groups=cases)
    report("Conditional ridge, 100,000 columns, against 0.6 s", *medians(fit), 0.6, within=1)


def levels():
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
    report("2,000 levels with errors, against 1 s", free, 1.0, within=1)


if __name__ == "__main__":
    run(binary, conditional, levels)
