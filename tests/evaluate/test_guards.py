import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, PredefinedSplit, RepeatedKFold, cross_val_score
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    QuantileTransformer,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)

from sklearn_choice import ConditionalLogitClassifier, LogitClassifier, metrics
from sklearn_choice.datasets import load_election, make_choices
from sklearn_choice.inference import compare_models, wald_test
from sklearn_choice.inspection import marginal_effects, predicted_shares
from sklearn_choice.model_selection import CaseKFold, case_learning_curve

KEYS = {"case": "case", "alternative": "alternative"}
COSTS = ["cost_a", "cost_b", "cost_c"]


def only(scaler, columns):
    return make_column_transformer(
        (scaler, columns), remainder="passthrough", verbose_feature_names_out=False
    )


@pytest.fixture
def wide():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.gamma([2, 4, 6], size=(200, 3)), columns=COSTS)
    y = np.array(list("abc"))[(rng.gumbel(size=(200, 3)) - X.to_numpy() / 3).argmax(axis=1)]
    return X.assign(age=rng.normal(40, 9, 200), w=rng.uniform(1, 2, 200)), y


def scaled_unseen(step, model, X, y):
    """Fit the step to some rows only, so that the estimator cannot see what was done."""
    step.set_output(transform="pandas").fit(X[:120])
    return make_pipeline(step, model.fit(step.transform(X), y))


@pytest.mark.parametrize(
    "step",
    [
        StandardScaler(with_std=False),
        only(RobustScaler(), ["cost_b"]),
        only(Normalizer("l1"), COSTS),
        only(make_pipeline(MaxAbsScaler(), "passthrough"), slice(0, 3)),
        make_pipeline(
            only(QuantileTransformer(n_quantiles=9), COSTS), FunctionTransformer(lambda X: X * 2)
        ),
    ],
)
def test_an_attribute_scaled_column_by_column_is_refused(wide, step):
    X, y = wide[0].drop(columns="w"), wide[1]
    model = scaled_unseen(step, ConditionalLogitClassifier(layout="wide", attributes="cost"), X, y)
    for call in (
        lambda: metrics.log_likelihood_scorer(model, X, y),
        lambda: predicted_shares(FrozenEstimator(model), X),
        lambda: wald_test(model),
    ):
        with pytest.raises(ValueError, match="columns of the attribute 'cost' one by one"):
            call()


def test_scaled_columns_are_followed_through_arrays(wide):
    X, y = wide[0].to_numpy(), wide[1]
    logit = ConditionalLogitClassifier(layout="wide", attributes={"cost": {"a": 1, "b": 2, "c": 3}})
    harmless = make_column_transformer((MaxAbsScaler(), [3]), ("passthrough", [0, 1, 2]))
    assert wald_test(make_pipeline(harmless, logit).fit(X, y)).df == 3
    harmful = make_union(only(MaxAbsScaler(), [3, 0]).fit(X[:50]))
    with pytest.raises(ValueError, match="MaxAbsScaler scales the columns of the attribute"):
        wald_test(make_pipeline(harmful, logit.fit(harmful.transform(X), y)))


def test_one_scaling_for_all_columns_is_the_same_model(wide):
    X, y = wide[0][COSTS].round().clip(2, 4), wide[1]
    logit = ConditionalLogitClassifier(layout="wide", attributes="cost")
    expected = predicted_shares(logit.fit(X, y), X, {"cost_a": 2})
    model = make_pipeline(MinMaxScaler(), logit).set_output(transform="pandas").fit(X, y)
    assert_allclose(predicted_shares(model, X, {"cost_a": 2}), expected, rtol=1e-6)


@pytest.mark.parametrize("role", ["weight", "offset"])
def test_a_scaled_weight_or_offset_is_refused(role):
    X, y = make_choices(100, 3, 1, random_state=0)
    X = X.assign(w=1 + X["case"] % 7 / 3).set_index(["case", "alternative"])
    logit = ConditionalLogitClassifier(**KEYS, **{role: "w"})
    with pytest.raises(ValueError, match=f"MaxAbsScaler scales the {role} 'w'"):
        metrics.goodness_of_fit(scaled_unseen(MaxAbsScaler(), logit, X, y), X, y)
    wald_test(scaled_unseen(only(StandardScaler(), ["x0"]), logit, X, y))


def test_a_target_encoder_needs_folds_by_case():
    X, y = make_choices(1500, 4, 1, shuffle=True, random_state=0)
    rng = np.random.default_rng(0)
    # Pure noise that is mostly the same within a case.
    noise = rng.integers(200, size=1500)[X["case"]] + (rng.random(len(X)) < 0.1)
    X = X.assign(zone=noise.astype(str)).set_index(["case", "alternative"])

    def fitted(cv, last):
        encode = only(TargetEncoder(cv=cv), ["zone"])
        return make_pipeline(encode, last).set_output(transform="pandas").fit(X, y)

    logit, by_row = ConditionalLogitClassifier(**KEYS), KFold(5, shuffle=True, random_state=0)
    leaking = fitted(by_row, logit)
    assert abs(logit.coef_table().loc[("zone", ""), "z"]) > 5
    with pytest.raises(ValueError, match=r"TargetEncoder\(cv=CaseKFold\(case='case'\)\)"):
        metrics.mcfadden_r2_scorer(leaking, X, y)
    with pytest.raises(ValueError, match="TargetEncoder"):
        metrics.goodness_of_fit(fitted(5, LogisticRegression()), X, y, case="case")
    with pytest.raises(ValueError, match="TargetEncoder"):
        case_learning_curve(leaking, X, y, train_sizes=[50], cv=2)
    voting = VotingClassifier([("logit", leaking)], voting="soft").fit(X, y)
    with pytest.raises(ValueError, match="TargetEncoder"):
        metrics.goodness_of_fit(voting, X, y, case="case")
    for cv in (RepeatedKFold(n_repeats=1), list(by_row.split(X)), PredefinedSplit(noise % 3)):
        with pytest.raises(ValueError, match="TargetEncoder"):
            metrics.mcfadden_r2_scorer(fitted(cv, logit), X, y)
    by_case = CaseKFold(case="case")
    listed = metrics.mcfadden_r2_scorer(fitted(list(by_case.split(X)), logit), X, y)
    assert listed == pytest.approx(metrics.mcfadden_r2_scorer(fitted(by_case, logit), X, y))
    assert wald_test(fitted(by_case, logit), "zone").p_value > 0.01


@pytest.mark.parametrize("form", ["column", "index", "array", "compound", "no ids", "cut"])
def test_another_classifier_is_never_scored_by_row(form):
    sorted_ = form in ("no ids", "cut")
    X, y = make_choices(60, 4, 1, min_alternatives=4 if sorted_ else 2, random_state=0)
    if not sorted_:
        X = X.sample(frac=1, random_state=0)
        y = y.loc[X.index]
    X, y = {
        "column": (X, y),
        "index": (X.set_index("case"), y.to_numpy()),
        "array": (X.to_numpy(float), y),
        "compound": (X.assign(person=X["case"] // 6, case=X["case"] % 6), y),
        "no ids": (X[["x0"]].to_numpy(), y),
        "cut": (X[3:-3], y[3:-3]),
    }[form]
    dummy = DummyClassifier().fit(X, y)
    with pytest.raises(ValueError, match="looks like long data"):
        metrics.log_likelihood_scorer(dummy, X, y)
    by_row = metrics.make_choice_scorer(metrics.log_likelihood_score, case=None)
    assert by_row(dummy, X, y) == pytest.approx(-log_loss(y, dummy.predict_proba(X)))


def test_our_binary_logit_is_not_scored_by_row_either():
    X, y = make_choices(60, 4, 1, shuffle=True, random_state=0)
    model = LogitClassifier(features=["x0"]).fit(X, y)
    with pytest.raises(ValueError, match="looks like long data"):
        metrics.log_likelihood_scorer(model, X, y)
    proba = pd.Series(model.predict_proba(X)[:, 1], X.index)
    by_case = np.log(proba / proba.groupby(X["case"]).transform("sum"))[y == 1].mean()
    for case, expected in {"case": by_case, None: -log_loss(y, proba)}.items():
        scorer = metrics.make_choice_scorer(metrics.log_likelihood_score, case=case)
        assert scorer(model, X, y) == pytest.approx(expected)


def test_one_row_per_case_needs_no_pin():
    X, y = load_election(return_X_y=True)
    model, cv = DummyClassifier(), KFold(40, shuffle=True, random_state=0)
    X = X.assign(voter=np.arange(len(X)), household=np.arange(len(X)) // 2)
    ours = cross_val_score(model, X, y, cv=cv, scoring=metrics.log_likelihood_scorer)
    assert_allclose(ours, cross_val_score(model, X, y, cv=cv, scoring="neg_log_loss"))


def test_the_null_is_chosen_by_the_training_cases():
    X, y = make_choices(1200, 3, 1, random_state=0)
    X["alternative"] = (7 * X["case"] + 11 * X["alternative"]) % 80
    logit = ConditionalLogitClassifier(**KEYS, fit_intercept=False)
    test, few = X["case"] >= 950, X["case"] < 300
    enough = metrics.goodness_of_fit(logit.fit(X[~test], y[~test]), X[test], y[test])
    dummy = DummyClassifier().fit(X, y)
    other = metrics.goodness_of_fit(dummy, X, y, **KEYS)
    # These 250 cases may be one of two folds, or of ten, and the logit's null would differ.
    with pytest.raises(ValueError, match="pass null='equal'"):
        metrics.goodness_of_fit(dummy, X[test], y[test], **KEYS)
    pinned = metrics.make_choice_scorer(metrics.mcfadden_r2_score, null="equal", **KEYS)
    assert pinned(dummy, X[test], y[test]) == pytest.approx(0)
    no_null = metrics.make_choice_scorer(metrics.log_likelihood_score, **KEYS)
    assert no_null(dummy, X[test], y[test]) == pytest.approx(np.log(1 / 3))
    assert enough.null == other.null == "constants only"
    report = metrics.goodness_of_fit(logit.fit(X[few], y[few]), X, y)
    assert report.null == "equal shares"
    assert report.log_likelihood_null == pytest.approx(np.log(1 / 3))
    assert logit.log_likelihood_null_ == pytest.approx(300 * np.log(1 / 3))
    assert "(equal shares)" in str(logit.summary())
    assert compare_models({"logit": logit}).null == "equal shares"


def test_indexes_are_checked_against_the_raw_rows():
    X, y = load_election(return_X_y=True)
    X = X[["age", "income"]]
    model = make_pipeline(StandardScaler(), LogitClassifier()).fit(X, y)
    ages = X["age"].sort_values()
    for call in (
        lambda: metrics.mcfadden_r2_scorer(model, X, y.sort_values()),
        lambda: predicted_shares(model, X, sample_weight=ages),
        lambda: predicted_shares(model, X, {"age": ages}),
        lambda: predicted_shares(model, X, X.loc[ages.index], sample_weight=X["age"].to_numpy()),
        lambda: marginal_effects(model, X, "income", by=ages > 40),
    ):
        with pytest.raises(ValueError, match="in another order"):
            call()


def test_a_weighted_mean_needs_the_weights(wide):
    X, y = wide
    model = ConditionalLogitClassifier(layout="wide", attributes="cost", weight="w").fit(X, y)
    bare = X.drop(columns="w")
    model.predict_proba(bare)
    for call in (
        lambda: predicted_shares(model, X, baseline=bare),
        lambda: marginal_effects(model, bare, "cost"),
    ):
        with pytest.raises(ValueError, match="weights its cases by 'w'"):
            call()
