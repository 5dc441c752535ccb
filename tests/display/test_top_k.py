import numpy as np
import pytest
from sklearn.model_selection import cross_val_predict, cross_validate

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.display import TopKDisplay
from sklearn_choice.model_selection import CaseKFold


def test_curves_equal_the_ranks_counted_by_hand(uneven):
    X, y = uneven
    model, cv = (
        ConditionalLogitClassifier(case="case", alternative="alternative"),
        CaseKFold(7, case="case"),
    )
    results = cross_validate(model, X, y, cv=cv, return_estimator=True, return_indices=True)
    display = TopKDisplay.from_cv_results(results, X, y, null="equal")
    cases = X.assign(p=cross_val_predict(model, X, y, cv=cv, method="predict_proba")[:, 1]).groupby(
        "case"
    )
    rank, size = cases["p"].rank(ascending=False)[y == 1], cases.size()
    k = np.arange(1, 5)
    assert display.line_.get_ydata() == pytest.approx([(rank <= each).mean() for each in k])
    by_chance = [np.minimum(each / size, 1).mean() for each in k]
    assert display.null_line_.get_ydata() == pytest.approx(by_chance)
    assert display.plot(display.ax_).null_line_ is display.ax_.lines[0]
