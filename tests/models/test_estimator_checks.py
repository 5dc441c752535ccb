import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_choice import ConditionalLogitClassifier, LogitClassifier


# The checks' own data is often separable or collinear, and the estimators rightly say so.
@pytest.mark.filterwarnings("ignore::sklearn_choice.SeparationWarning")
@pytest.mark.filterwarnings("ignore::sklearn_choice.OmittedTermWarning")
@parametrize_with_checks([LogitClassifier(), ConditionalLogitClassifier(layout="wide")])
def test_estimator_checks(estimator, check):
    check(estimator)
