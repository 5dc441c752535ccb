"""How far a score falls when a feature's values are dealt to other cases."""

from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils import Bunch, check_random_state, check_scalar

from sklearn_choice._data.spec import Metadata
from sklearn_choice._docstrings import documented
from sklearn_choice._evaluate import ModelOnData
from sklearn_choice._evaluate.jobs import run_jobs
from sklearn_choice._typing import Data, FloatArray, IntArray, Name
from sklearn_choice.inspection._permuter import Permuter


@documented
def permutation_importance(
    estimator: Any,
    X: Data,
    y: Data,
    *,
    scoring: Any = None,
    n_repeats: int = 5,
    n_jobs: int | None = None,
    random_state: Any = None,
    sample_weight: Data = None,
    max_samples: float = 1.0,
    groups: Data = None,
    alternatives: Data = None,
    case: Any = None,
    alternative: Name = None,
) -> Any:
    """Measure how far a score falls when each feature is shuffled between cases.

    A case takes a trait from another case, or an attribute for all its alternatives at once
    from another case with the same choice set. The cases whose sets are rare exchange values
    within each common alternative, such as an outside option, and among all other rows.

    Parameters
    ----------
    estimator : fitted classifier, pipeline, search or FrozenEstimator
    X, y
        The data to score, in either layout; before any pipeline step.
    scoring : str, callable, list or dict, optional
        One or several scorers; by default the share of cases predicted correctly.
    n_repeats : int, default=5
    n_jobs : int, optional
    random_state : int or RandomState, optional
    max_samples : int or float, default=1.0
        The number or share of the cases to use.
    <groups, alternatives, sample_weight>
    case, alternative : str, optional
        The columns that describe long data to a classifier from elsewhere.

    Returns
    -------
    Bunch, or for several scorers a dict of them
        ``importances`` of shape (n_columns, n_repeats), ``importances_mean`` and
        ``importances_std``, as from scikit-learn, with a row for each column of X. The columns
        of a wide attribute each hold its whole importance, and ids, weights and the like 0.
        ``features`` names the feature of each row.

    Examples
    --------
    >>> from sklearn_choice.inspection import permutation_importance
    <travel model>
    >>> found = permutation_importance(model, X, y, random_state=0)
    >>> found.features[found.importances_mean.argmax()]
    'wait'
    """
    check_scalar(n_repeats, "n_repeats", Integral, min_val=1)
    roles = {"case": case, "alternative": alternative}
    data = ModelOnData(
        estimator,
        X,
        y,
        Metadata(groups, alternatives, sample_weight),
        roles={role: name for role, name in roles.items() if name is not None},
        caller="permutation_importance",
    )
    rng = check_random_state(check_random_state(random_state).randint(2**31))
    permuter = Permuter(data)
    n_cases = _number_of_cases(max_samples, len(permuter.used))
    if n_cases < len(permuter.used):
        drawn = rng.choice(permuter.used, n_cases, replace=False)
        data = data.take(np.flatnonzero(np.isin(permuter.choices.cases.codes, drawn)))
        permuter = Permuter(data)

    scorer, orders = check_scoring(estimator, scoring), _orders(n_cases, n_repeats, rng)
    baseline, features = _score(scorer, data), permuter.features()
    shuffled_scores = partial(_shuffled_scores, scorer, permuter, orders=orders)
    scores = run_jobs(shuffled_scores, features.values(), n_jobs)
    by_feature = dict(zip(features, scores, strict=True))
    owners = {column: name for name, columns in features.items() for column in columns.values()}
    columns = data.table.header.names
    names = [owners.get(column, column) for column in columns]
    rows = [by_feature[owners[c]] if c in owners else [baseline] * n_repeats for c in columns]
    if not isinstance(baseline, dict):
        return _bunch(baseline - np.array(rows), names)
    return {
        metric: _bunch(value - np.array([[one[metric] for one in row] for row in rows]), names)
        for metric, value in baseline.items()
    }


def _number_of_cases(max_samples: float, n_cases: int) -> int:
    is_count = isinstance(max_samples, Integral)
    most = n_cases if is_count else 1
    check_scalar(
        max_samples, "max_samples", Real, min_val=0, max_val=most, include_boundaries="right"
    )
    return int(max_samples) if is_count else max(int(max_samples * n_cases), 1)


def _orders(n_cases: int, n_repeats: int, rng: Any) -> list[IntArray]:
    """Shuffle as scikit-learn does, so that with one row per case a seed gives its numbers."""
    step = np.arange(n_cases)
    orders: list[IntArray] = [step.copy()]
    for _ in range(n_repeats):
        rng.shuffle(step)
        orders.append(orders[-1][step])
    return orders[1:]


def _shuffled_scores(
    scorer: Any, permuter: Permuter, columns: dict[Any, Name], orders: list[IntArray]
) -> list[Any]:
    return [_score(scorer, data) for data in permuter.shuffled(columns, orders)]


def _score(scorer: Any, data: ModelOnData) -> Any:
    return scorer(data.model, data.X, data.y, **data.metadata.given)


def _bunch(importances: FloatArray, features: list[Name]) -> Bunch:
    return Bunch(
        importances_mean=importances.mean(axis=1),
        importances_std=importances.std(axis=1),
        importances=importances,
        features=features,
    )
