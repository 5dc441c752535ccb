import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from sklearn_choice import (
    LatentClassLogitClassifier,
    OmittedTermWarning,
    SeparationWarning,
    from_coefficients,
    load,
    save,
)
from sklearn_choice.datasets import make_choices
from sklearn_choice.inference import compare_models, likelihood_ratio_test
from sklearn_choice.inspection import predicted_shares
from sklearn_choice.metrics import log_likelihood_scorer
from sklearn_choice.model_selection import CaseKFold
from tests.helpers import long_model, softmax_by_case, widened
from tests.reference import reference_path

SETTINGS = {"case": "case", "panel": "person", "features": ["x0", "x1"], "n_init": 6}


def simulate(n_persons=150, tastes=((1.5, -0.5), (-1.0, 1.0)), seed=0):
    """Shuffled, uneven sets, and persons with 4 or 5 cases whose age predicts their class."""
    X, _ = make_choices(n_persons * 9 // 2, 4, min_alternatives=2, shuffle=True, random_state=seed)
    rng, person = np.random.default_rng(seed), X["case"] % n_persons
    age = rng.normal(40, 10, n_persons)
    second = rng.random(n_persons) < special.expit(-0.7 + 0.1 * (age - 40))
    utility = (X[["x0", "x1"]] * np.array(tastes)[second[person] * 1]).sum(axis=1)
    utility += rng.gumbel(size=len(X))
    y = (utility == utility.groupby(X["case"]).transform("max")).astype(int)
    return X.assign(person=person, age=age[person]), y


def slow_joint(X, y, params):
    """Return each person's probability of being in each class and making their choices."""
    age = X.groupby("person")["age"].first()
    second = special.expit(params[4] + params[5] * age)
    given = [
        pd.Series(softmax_by_case(X[["x0", "x1"]] @ own, X["case"]), X.index)[y == 1]
        .groupby(X["person"])
        .prod()
        for own in np.reshape(params[:4], (2, 2))
    ]
    return np.column_stack([(1 - second) * given[0], second * given[1]])


@pytest.fixture(scope="module")
def fitted():
    X, y = simulate()
    return LatentClassLogitClassifier(**SETTINGS, membership=["age"]).fit(X, y), X, y


def test_matches_a_slow_likelihood(fitted):
    model, X, y = fitted
    table = model.coef_table()
    params = table["coef"].to_numpy()
    assert [name for name, _ in table.index[[0, 3, 5]]] == [
        "class1.x0",
        "class2.x1",
        "membership2.age",
    ]

    def by_person(params):
        return np.log(slow_joint(X, y, params).sum(axis=1))

    scale = table["std_err"].to_numpy()
    truth = np.array([1.5, -0.5, -1, 1, -4.7, 0.1])
    found = optimize.minimize(lambda p: -by_person(p * scale).sum(), truth / scale)
    assert_allclose(params / scale, found.x, atol=1e-3)
    assert model.log_likelihood_ == pytest.approx(-found.fun)
    assert log_likelihood_scorer(model, X, y) == pytest.approx(-found.fun / model.n_cases_)
    covariance = np.linalg.inv(-approx_hess(params, lambda p: by_person(p).sum(), 1e-3 * scale))
    assert_allclose(model.covariance_, covariance, rtol=1e-3)
    scores = approx_fprime(params, by_person, centered=True)
    robust = clone(model).set_params(cov_type="robust").fit(X, y)
    expected = covariance @ scores.T @ scores @ covariance * 150 / 149
    assert_allclose(robust.covariance_, expected, rtol=2e-3)


def test_predictions_equal_a_hand_computation(fitted):
    model, X, y = fitted
    params = model.coef_table()["coef"].to_numpy()
    second = special.expit(params[4] + params[5] * X["age"])
    first_proba, second_proba = (
        softmax_by_case(X[["x0", "x1"]] @ own, X["case"]) for own in params[:4].reshape(2, 2)
    )
    expected = (1 - second) * first_proba + second * second_proba
    assert_allclose(model.predict_proba(X.drop(columns="person"))[:, 1], expected)
    prior = second.groupby(X["person"]).first()
    assert_allclose(model.predict_membership(X)["class2"].sort_index(), prior)
    assert_allclose(model.shares_, [1 - prior.mean(), prior.mean()])
    joint = slow_joint(X, y, params)
    assert_allclose(model.predict_membership(X, y).sort_index(), joint / joint.sum(1)[:, None])


def test_layout_order_units_and_frequency_weights_do_not_matter(fitted):
    model, X, y = fitted
    wide = {"case": None, "layout": "wide", "attributes": ["x0", "x1"], "availability": "av"}
    in_wide = clone(model).set_params(**wide, fit_intercept=False).fit(*widened(X, y))
    assert_allclose(in_wide.coef_table(), model.coef_table(), rtol=1e-5)
    rescaled = clone(model).fit(X.assign(x0=1e6 * X["x0"], age=X["age"] / 1e6), y)
    assert_allclose(rescaled.coef_table()["z"], model.coef_table()["z"], rtol=1e-5)

    twice = X[X["person"] < 40]
    repeated = pd.concat([X, twice.assign(case=-1 - twice["case"], person=-1 - twice["person"])])
    weighted = clone(model).set_params(weight="w", weight_type="frequency")
    assert_allclose(
        weighted.fit(X.assign(w=1 + (X["person"] < 40)), y).coef_table(),
        clone(model).fit(repeated, y[repeated.index]).coef_table(),
        rtol=1e-5,
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_components", [2, 3])
def test_matches_the_reference_on_electricity(n_components, seed):
    expected = json.loads(reference_path(f"electricity_lc{n_components}.json").read_text())
    X = pd.read_csv(reference_path("electricity.csv")).sample(frac=1, random_state=seed)
    model = LatentClassLogitClassifier(
        n_components=n_components,
        case="case",
        panel="id",
        features=expected["spec"]["generic"],
        cov_type="robust" if seed else "hessian",
        random_state=seed,
    ).fit(X, X["chosen"])
    terms, extras = pd.DataFrame(expected["terms"]), expected["extras"]
    assert model.log_likelihood_ == pytest.approx(expected["loglik"], rel=1e-8)
    assert_allclose(model.coef_table()["coef"], terms["coef"], rtol=1e-6)
    assert_allclose(model.coef_table()["std_err"], terms["se_cluster" if seed else "se"], rtol=1e-5)
    assert_allclose(model.shares_, extras["class_shares"], rtol=1e-6)
    posterior = model.predict_membership(X, X["chosen"]).loc[range(1, 6)]
    assert_allclose(posterior, list(extras["posterior_first_5"].values()), atol=1e-6)


def test_the_number_of_classes_is_chosen_by_a_grid_or_bic_and_never_by_a_p_value(fitted):
    model, X, y = fitted
    cv, grid = CaseKFold(3, case="person"), {"n_components": [1, 2]}
    search = GridSearchCV(model, grid, cv=cv, scoring=log_likelihood_scorer).fit(X, y)
    assert search.best_params_ == {"n_components": 2}
    one = clone(model).set_params(n_components=1).fit(X, y)
    logit = long_model(alternative=None, features=["x0", "x1"]).fit(X, y)
    assert_allclose(one.coef_table(), logit.coef_table(), rtol=1e-6)
    comparison = compare_models({"logit": logit, "two": model, "one": one})
    assert comparison.fit["bic"].idxmin() == "two"
    assert not comparison.tests
    with pytest.raises(ValueError, match="same number of classes"):
        likelihood_ratio_test(one, model)
    assert "LR test" not in str(model.summary())
    assert "Starts that reached this maximum" in str(model.summary())
    without_traits = clone(model).set_params(membership=None).fit(X, y)
    assert likelihood_ratio_test(without_traits, model).df == 1


def test_constraints_name_one_class_or_all(fitted):
    model, X, y = fitted
    constraints = {"tied": [["x1"]], "bounds": {"class1.x0": (None, 0)}}
    model = clone(model).set_params(**constraints).fit(X, y)

    def loss(free):
        return -np.log(
            slow_joint(X, y, free[[0, 1, 2, 1, 3, 4]] / [1, 1, 1, 1, 1, 40]).sum(1)
        ).sum()

    assert model.log_likelihood_ == pytest.approx(-optimize.minimize(loss, [-1, 0, 1, 0, 0]).fun)
    assert model.coef_[0] < 0
    assert model.shares_[0] < model.shares_[1]


def test_const_stands_for_the_constants_of_all_classes():
    X, y = simulate(60)
    settings = {"alternative": "alternative", "tied": [["const"]], "n_init": 1}
    table = LatentClassLogitClassifier(**SETTINGS | settings).fit(X, y).coef_table()
    constants = table.loc[["class1.const", "class2.const"], "coef"]
    assert_allclose(constants, [constants.iloc[0]] * 6)


def test_two_columns_are_tied_class_by_class():
    X, y = simulate(60, tastes=((1.5, 1.5), (-1.0, -1.0)))
    tied = LatentClassLogitClassifier(**SETTINGS, tied=[["x0", "x1"]]).fit(X, y)
    summed = clone(tied).set_params(tied=None, features=["x0"])
    summed.fit(X.assign(x0=X["x0"] + X["x1"]), y)
    assert_allclose(tied.coef_[:4], summed.coef_[:2].repeat(2), rtol=1e-5)


def test_duplicate_empty_and_runaway_classes_are_named_and_get_no_p_value():
    X, y = simulate(60)
    with pytest.warns(OmittedTermWarning, match="class 2 repeats class 1"):
        model = LatentClassLogitClassifier(**SETTINGS, tied=[["x0"], ["x1"]]).fit(X, y)
    assert model.coef_table()["p_value"].isna().all()

    absurd = {"class3.x0": 30, "class3.x1": 30}
    with pytest.warns(OmittedTermWarning, match="class 3 is empty"):
        model = LatentClassLogitClassifier(**SETTINGS, n_components=3, fixed=absurd).fit(
            *simulate(20, tastes=((-2, -1), (-0.2, -3)))
        )
    assert np.isnan(model.coef_table().loc["membership3.const", "p_value"]).all()

    # Some persons take a flagged alternative whenever there is one.
    flag = (X["alternative"] == 0) * 1.0
    X = X.assign(person=X["case"] % 20)
    is_loyal = (X["person"] < 8) & (flag.groupby(X["case"]).transform("max") > 0)
    model = LatentClassLogitClassifier(**SETTINGS | {"features": ["x0", "flag"]})
    with pytest.warns(SeparationWarning, match=r"class\d.flag"):
        model.fit(X.assign(flag=flag), y.mask(is_loyal, flag))
    assert model.coef_table()["p_value"].isna().sum() == 1


def test_a_trait_must_be_the_persons(fitted):
    model, X, y = fitted
    with pytest.raises(
        ValueError, match=r"1 person has several values of the trait 'age' \(id 7\)"
    ):
        clone(model).fit(X.assign(age=X["age"] + (X["case"] == 7)), y)


def test_known_persons_are_predicted_from_their_past(fitted, tmp_path):
    model, X, y = fitted
    is_past = (X["case"] < 450) & (X["person"] < 120)
    past, new = (X[is_past], y[is_past]), (X[~is_past], y[~is_past])
    save(model.condition_on(*past), tmp_path / "known.json")
    known = load(tmp_path / "known.json")

    def by_hand(params):
        age = X.groupby("person")["age"].first().to_numpy()
        odds = np.column_stack([np.ones(150), np.exp(params[4] + params[5] * age)])
        odds[:120] = slow_joint(*past, params)
        classes = (odds / odds.sum(axis=1, keepdims=True))[new[0]["person"]]
        given = [
            softmax_by_case(new[0][["x0", "x1"]] @ own, new[0]["case"])
            for own in np.reshape(params[:4], (2, 2))
        ]
        return (classes * np.transpose(given)).sum(axis=1)

    def shares(params):
        return np.bincount(new[0]["alternative"], by_hand(params)) / new[1].sum()

    params = model.coef_table()["coef"].to_numpy()
    assert_allclose(known.predict_proba(new[0])[:, 1], by_hand(params))
    assert log_likelihood_scorer(known, *new) > log_likelihood_scorer(model, *new) + 0.02
    pd.testing.assert_frame_equal(
        known.predict_membership(*new).sort_index(), model.predict_membership(X, y).sort_index()
    )
    table = predicted_shares(known, new[0], alternatives=new[0]["alternative"])
    slopes = approx_fprime(params, shares, centered=True)
    errors = (slopes @ model.covariance_ @ slopes.T).diagonal() ** 0.5
    assert_allclose(table["std_err"], errors, rtol=1e-4)


def test_given_coefficients_take_their_shares_from_the_traits(fitted):
    model, X, _ = fitted
    given = from_coefficients(model, X, model.coef_table()["coef"])
    assert_allclose(given.shares_, model.predict_membership(X).mean())
