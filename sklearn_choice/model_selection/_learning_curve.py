"""Scores by the number of training cases."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_validate
from sklearn.utils import check_random_state

from sklearn_choice._data.containers import without_views
from sklearn_choice._data.spec import Metadata
from sklearn_choice._evaluate.model_on_data import ModelOnData
from sklearn_choice._evaluate.wrappers import layers
from sklearn_choice._typing import Data, IntArray
from sklearn_choice.model_selection._folds import cases_of, folds_of
from sklearn_choice.model_selection._units import Split


def case_learning_curve(
    estimator: Any,
    X: Data,
    y: Data,
    *,
    case: Any = None,
    groups: Data = None,
    train_sizes: Any = (0.1, 0.325, 0.55, 0.775, 1.0),
    cv: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    pre_dispatch: Any = "all",
    verbose: int = 0,
    shuffle: bool = False,
    random_state: Any = None,
    error_score: Any = np.nan,
    return_times: bool = False,
    params: dict[str, Any] | None = None,
) -> tuple[Any, ...]:
    """Cross-validate on growing numbers of training cases, as `learning_curve` does on rows.

    Parameters
    ----------
    estimator : estimator, pipeline or search
    X, y
        The data, in either layout.
    case : str or list of str, optional
        The column or index level of X that holds the case id; by default the estimator's,
        or else that of `cv`.
    groups : array-like of shape (n_rows,), optional
        For the splitter. Without any `case` they are the case ids.
    train_sizes : array-like, default=(0.1, 0.325, 0.55, 0.775, 1.0)
        Numbers of cases, or shares of those in the first training set. The cases of long
        data are taken in the order of their ids, and those of wide data as they come.
    cv : int, splitter or iterable, default=5
        A number of folds keeps together the groups, or else the estimator's clusters,
        persons or cases.
    shuffle : bool, default=False
        Take the cases in random order.
    scoring, n_jobs, pre_dispatch, verbose, random_state, error_score, return_times, params
        As in `sklearn.model_selection.learning_curve`.

    Returns
    -------
    train_sizes_abs : ndarray of shape (n_sizes,)
        The numbers of training cases.
    train_scores, test_scores : ndarray of shape (n_sizes, n_folds)
    fit_times, score_times : ndarray of shape (n_sizes, n_folds)
        Only with `return_times`.

    Examples
    --------
    >>> from sklearn_choice import ConditionalLogitClassifier
    >>> from sklearn_choice.datasets import make_choices
    >>> from sklearn_choice.model_selection import case_learning_curve
    >>> X, y = make_choices(500, random_state=0)
    >>> model = ConditionalLogitClassifier(case="case", alternative="alternative")
    >>> sizes, train_scores, test_scores = case_learning_curve(model, X, y, train_sizes=[0.25, 1.0])
    >>> sizes
    array([100, 400])
    """
    *_, final = layers(estimator)
    keys = [case, getattr(final, "case", None), getattr(cv, "case", None)]
    case = next((key for key in keys if key is not None), None)
    params = params or {}
    metadata = Metadata(
        params.get("groups") if groups is None else groups, params.get("alternatives")
    )
    cases = cases_of(final, X, y, case, metadata.groups, "case_learning_curve")
    folds = folds_of(cv, final, X, y, cases, case, metadata)

    rng = check_random_state(random_state)
    orders = [train if cases is None else cases.among(train) for train, _ in folds]
    orders = [rng.permutation(order) for order in orders] if shuffle else orders
    sizes = _numbers_of_cases(np.asarray(train_sizes), len(orders[0]))

    def splits() -> Iterator[Split]:
        for size in sizes:
            for order, (_, test) in zip(orders, folds, strict=True):
                first = order[:size]
                yield (first if cases is None else np.flatnonzero(cases.marking(first))), test

    found = cross_validate(
        estimator,
        without_views(X),
        without_views(y),
        cv=splits(),
        scoring=scoring,
        n_jobs=n_jobs,
        pre_dispatch=pre_dispatch,
        verbose=verbose,
        params=params,
        return_train_score=True,
        return_estimator=estimator is not final,
        error_score=error_score,
    )
    for fitted in found.get("estimator", [])[-1:]:
        with suppress(NotFittedError):
            ModelOnData(fitted).estimator  # noqa: B018  (refuses steps that change the model)
    names = ["train_score", "test_score", *(["fit_time", "score_time"] if return_times else [])]
    return sizes, *(found[name].reshape(len(sizes), len(folds)) for name in names)


def _numbers_of_cases(sizes: Any, n_cases: int) -> IntArray:
    are_shares = sizes.dtype.kind == "f"
    if sizes.min() <= 0 or sizes.max() > (1 if are_shares else n_cases):
        raise ValueError(
            f"train_sizes must be shares in (0, 1], or whole numbers from 1 to the {n_cases:,} "
            f"cases of the first training set; got {sizes.tolist()}."
        )
    return np.unique((sizes * n_cases).astype(int).clip(1) if are_shares else sizes)
