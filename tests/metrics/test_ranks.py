"""The ranking measures and the Brier score."""

from functools import partial
from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, log_loss, ndcg_score, top_k_accuracy_score
from sklearn.model_selection import GridSearchCV

from sklearn_choice import LogitClassifier, metrics
from sklearn_choice.model_selection import CaseKFold, leave_one_out_score

GAINS = [
    ("top_k_accuracy", {}, lambda rank: rank <= 3),
    ("top_k_accuracy", {"k": 2}, lambda rank: rank <= 2),
    ("reciprocal_rank", {}, lambda rank: 1 / rank),
    ("ndcg", {}, lambda rank: 1 / np.log2(1 + rank)),
    ("ndcg", {"k": 2}, lambda rank: (rank <= 2) / np.log2(1 + rank)),
]


def over_all_orders(X, y, proba, gain):
    """Average a gain over every order of a case's rows that sorts their probabilities."""
    gains, weights = [], []
    for rows in X.groupby("case").indices.values():
        orders = [o for o in permutations(rows) if (np.diff(proba[list(o)]) <= 1e-14).all()]
        gains.append(np.mean([gain(1 + y.to_numpy()[list(o)].argmax()) for o in orders]))
        weights.append(X["w"].iloc[rows[0]])
    return np.average(gains, weights=weights)


@pytest.mark.parametrize(("name", "options", "gain"), GAINS)
def test_ties_get_the_mean_over_all_orders(survey, logit, name, options, gain):
    X, y = survey
    X = X.assign(x0=np.sign(X["x0"]))
    model = logit(features=["x0"], fit_intercept=False, weight="w").fit(X, y)
    proba, metric = model.predict_proba(X)[:, 1], getattr(metrics, f"{name}_score")
    expected = pytest.approx(over_all_orders(X, y, proba, gain))
    assert metric(y, proba, groups=X["case"], sample_weight=X["w"], **options) == expected
    assert metrics.make_choice_scorer(metric, **options)(model, X, y) == expected
    if not options:
        assert getattr(metrics, f"{name}_scorer")(model, X, y) == expected
        assert getattr(metrics.goodness_of_fit(model, X, y), name) == expected


def test_a_row_per_case_gives_scikit_learns_values():
    rng = np.random.default_rng(0)
    y, proba = rng.integers(6, size=80), rng.dirichlet(np.ones(6), 80)
    found = [
        metrics.top_k_accuracy_score(y, proba, groups=None),
        metrics.ndcg_score(y, proba, groups=None, k=4),
        metrics.brier_score(y, proba, groups=None),
    ]
    assert found == pytest.approx(
        [
            top_k_accuracy_score(y, proba, k=3),
            ndcg_score(np.eye(6)[y], proba, k=4),
            brier_score_loss(y, proba),
        ]
    )


@pytest.mark.parametrize("k", [0, 1.5])
def test_k_is_a_count(k):
    for metric in (metrics.top_k_accuracy_score, metrics.ndcg_score):
        with pytest.raises((TypeError, ValueError), match=r"^k "):
            metric([0, 1], [0.2, 0.6], groups=None, k=k)


def test_a_search_prefers_the_lower_brier_score(survey, logit):
    X, y = survey
    model = logit().fit(X, y)
    brier = ((y - model.predict_proba(X)[:, 1]) ** 2).sum() / 300
    for metric in (metrics.brier_score, partial(metrics.brier_score)):
        assert metrics.make_choice_scorer(metric)(model, X, y) == pytest.approx(-brier)
    assert leave_one_out_score(model, X, y, metric=metrics.brier_score) > brier
    search = GridSearchCV(
        model, {"alpha": [100, 0]}, scoring=metrics.neg_brier_scorer, cv=CaseKFold(2, case="case")
    )
    assert search.fit(X, y).best_params_ == {"alpha": 0}


def test_a_loss_must_say_which_way_is_better(survey):
    with pytest.raises(ValueError, match="greater_is_better=False"):
        metrics.make_choice_scorer(log_loss)
    with pytest.raises(ValueError, match="lower Brier score"):
        metrics.make_choice_scorer(metrics.brier_score, greater_is_better=True)
    X, y = survey[0][["x0"]], survey[1]
    model = LogitClassifier().fit(X, y)
    found = metrics.make_choice_scorer(log_loss, greater_is_better=False)(model, X, y)
    assert found == pytest.approx(-log_loss(y, model.predict_proba(X)))
