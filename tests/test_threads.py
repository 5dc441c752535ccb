"""Jobs that run one by one never swap the warning filters, which all threads share."""

import warnings

import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.datasets import make_choices
from sklearn_choice.inference import bootstrap
from sklearn_choice.inspection import permutation_importance
from sklearn_choice.model_selection import leave_one_out_score


@pytest.mark.parametrize(
    "run",
    [
        lambda data, look: bootstrap(*data, look, n_resamples=2, progress=False),
        lambda data, look: permutation_importance(*data, scoring=look, n_repeats=1),
        lambda data, look: leave_one_out_score(
            *data, metric=look, bias_adjusted=True, progress=False
        ),
    ],
    ids=["bootstrap", "permutation", "refits"],
)
def test_jobs_run_under_the_callers_own_filters(run):
    X, y = make_choices(12, n_features=1, random_state=0)
    X = X.set_index(["case", "alternative"])
    logit = ConditionalLogitClassifier(case="case", alpha=0.1, fit_intercept=False)
    model = make_pipeline(StandardScaler(), logit).set_output(transform="pandas").fit(X, y)
    before, same = warnings.filters, []

    def look(first, second, third=None, *, groups=None):
        same.append(warnings.filters is before)
        return 0.0

    run((model, X, y), look)
    assert len(same) > 1
    assert all(same)
