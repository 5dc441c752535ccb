"""Choices drawn from a known conditional logit."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, check_scalar

from sklearn_choice._results.results import term_index
from sklearn_choice._typing import Term


def make_choices(
    n_cases: int = 1000,
    n_alternatives: int = 3,
    n_features: int = 2,
    *,
    n_case_features: int = 0,
    min_alternatives: int | None = None,
    constants: bool = True,
    shuffle: bool = False,
    return_coef: bool = False,
    random_state: Any = None,
) -> tuple[Any, ...]:
    """Simulate long data from a conditional logit with standard normal columns.

    Parameters
    ----------
    n_cases : int, default=1000
    n_alternatives : int, default=3
        They are labelled 0, 1, ...; 0 is the base.
    n_features : int, default=2
        Columns ``x0``, ``x1``, ... that vary within cases and have generic coefficients.
    n_case_features : int, default=0
        Case-specific columns ``z0``, ``z1``, ...
    min_alternatives : int, optional
        Make the choice sets uneven: each case offers a random subset, of a size between
        this and `n_alternatives`.
    constants : bool, default=True
        Whether the alternatives have constants.
    shuffle : bool, default=False
        Put the rows in random order.
    return_coef : bool, default=False
        Also return the true coefficients.
    random_state : int or RandomState, optional

    Returns
    -------
    X : DataFrame
        The columns ``case`` and ``alternative``, then the features.
    y : Series
        1 in each case's chosen row.
    coef : Series
        Indexed like ``coef_table()``; only with `return_coef`.

    Examples
    --------
    >>> from sklearn_choice.datasets import make_choices
    >>> X, y = make_choices(100, 4, n_case_features=1, random_state=0)
    >>> list(X.columns)
    ['case', 'alternative', 'x0', 'x1', 'z0']
    """
    check_scalar(n_cases, "n_cases", Integral, min_val=1)
    check_scalar(n_alternatives, "n_alternatives", Integral, min_val=2)
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    offered = np.ones((n_cases, n_alternatives), dtype=bool)
    if min_alternatives is not None:
        check_scalar(
            min_alternatives, "min_alternatives", Integral, min_val=1, max_val=n_alternatives
        )
        sizes = rng.integers(min_alternatives, n_alternatives + 1, size=(n_cases, 1))
        offered = rng.permuted(np.arange(n_alternatives) < sizes, axis=1)
    case, alternative = np.nonzero(offered)

    # The coefficients shrink with their number, so that choices stay uncertain.
    scale = 1.5 / np.sqrt(max(n_features + n_case_features, 1))
    coef: dict[Term, float] = {}
    columns, utility = {}, rng.gumbel(size=len(case))

    def add_specific(name: str, values: Any, size: float) -> Any:
        own = np.append(0.0, rng.uniform(-size, size, n_alternatives - 1))
        coef.update({(name, label): own[label] for label in range(1, n_alternatives)})
        return own[alternative] * values

    if constants:
        utility += add_specific("const", 1.0, 0.75)
    for name in (f"x{number}" for number in range(n_features)):
        columns[name] = rng.standard_normal(len(case))
        coef[name, ""] = scale * rng.choice([-1, 1]) * rng.uniform(0.4, 1)
        utility += coef[name, ""] * columns[name]
    for name in (f"z{number}" for number in range(n_case_features)):
        columns[name] = rng.standard_normal(n_cases)[case]
        utility += add_specific(name, columns[name], scale)

    best = np.maximum.reduceat(utility, np.flatnonzero(np.diff(case, prepend=-1)))
    X = pd.DataFrame({"case": case, "alternative": alternative, **columns})
    y = pd.Series((utility == best[case]).astype(int), name="chosen")
    if shuffle:
        order = rng.permutation(len(X))
        X, y = X.iloc[order].reset_index(drop=True), y.iloc[order].reset_index(drop=True)
    if not return_coef:
        return X, y
    return X, y, pd.Series(list(coef.values()), term_index(list(coef)), dtype=float, name="coef")
