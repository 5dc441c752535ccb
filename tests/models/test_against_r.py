import numpy as np
import pytest

from sklearn_choice import ConditionalLogitClassifier
from sklearn_choice.metrics import make_choice_scorer, mcfadden_r2_score, mcfadden_r2_scorer
from tests.reference import assert_matches_terms, load_reference

NAMES = [
    "travelmode", "travelmode_greene", "fishing", "modecanada", "train", "electricity",
    "infert", "nes00a_m1", "nes00a_m2", "anes96_m2",
]  # fmt: skip


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_fit_nulls_and_probabilities(name, shuffle):
    expected, X, y, params = load_reference(name, shuffle=shuffle)
    model = ConditionalLogitClassifier(**params).fit(X, y)

    assert_matches_terms(model, expected["terms"])
    log_likelihood, equal = expected["loglik"], expected["loglik_equal_shares"]
    null = expected["loglik_constants_only"] or equal
    assert model.n_cases_ == expected["n_cases"]
    assert model.log_likelihood_ == pytest.approx(log_likelihood, rel=1e-10)
    assert model.log_likelihood_null_ == pytest.approx(null, rel=1e-10)
    assert mcfadden_r2_scorer(model, X, y) == pytest.approx(1 - log_likelihood / null)
    against_equal = make_choice_scorer(mcfadden_r2_score, null="equal")(model, X, y)
    assert against_equal == pytest.approx(1 - log_likelihood / equal)
    proba = model.predict_proba(X)[np.argsort(X.index), 1]
    np.testing.assert_allclose(proba[:20], expected["fitted_first_20"], rtol=1e-8)


@pytest.mark.parametrize("name", NAMES)
def test_robust_errors(name):
    expected, X, y, params = load_reference(name, shuffle=True)
    model = ConditionalLogitClassifier(**params, cov_type="robust").fit(X, y)
    assert_matches_terms(model, expected["terms"], "se_robust")


@pytest.mark.parametrize("name", ["train", "electricity"])
def test_clustered_errors(name):
    expected, X, y, params = load_reference(name, shuffle=True)
    model = ConditionalLogitClassifier(**params, cluster="id").fit(X, y)
    assert_matches_terms(model, expected["terms"], "se_cluster")
    assert f"{expected['extras']['n_clusters']} clusters" in str(model.summary())


def test_bundled_travel_mode(travel):
    # R: mlogit(choice ~ gcost + wait | income, TravelMode, reflevel = "car")
    model = ConditionalLogitClassifier(
        case="traveller",
        alternative="mode",
        features=["gcost", "wait", "income"],
        base_alternative="car",
    ).fit(*travel)
    constants = model.coef_table().loc["const"].loc[["air", "train", "bus"]]
    np.testing.assert_allclose(constants["coef"], [5.8748134, 5.5498573, 4.1302839], rtol=1e-7)
    np.testing.assert_allclose(
        constants["std_err"], [0.80209034, 0.64042443, 0.67636278], rtol=1e-7
    )
    assert model.log_likelihood_ == pytest.approx(-189.52515, abs=1e-5)
    assert model.log_likelihood_null_ == pytest.approx(-283.75877, abs=1e-5)
