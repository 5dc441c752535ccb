"""goodness_of_fit and prediction_success_table."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_choice import LogitClassifier
from sklearn_choice.datasets import load_election
from sklearn_choice.inference import wald_test
from sklearn_choice.metrics import goodness_of_fit, prediction_success_table
from tests.metrics.by_hand import assert_same, of_model

INFERENCE = ["lr_chi2", "lr_df", "lr_p_value", "aic", "bic"]


@pytest.fixture
def voters():
    X, _ = load_election(return_X_y=True)
    return X[["age", "income"]], X["party_id"] // 3


def test_inference_equals_statsmodels_through_a_search_and_a_pipeline(voters):
    X, y = voters
    pipeline = make_pipeline(StandardScaler(), LogitClassifier())
    search = GridSearchCV(pipeline, {"logitclassifier__alpha": [0]}, cv=2).fit(X, y)
    report, fit = goodness_of_fit(search, X[::-1], y[::-1]), sm.MNLogit(y, sm.add_constant(X))
    fit = fit.fit(disp=False)
    assert report.in_sample is True
    np.testing.assert_allclose(
        report.to_series()[[*INFERENCE, "mcfadden_r2", "total_log_likelihood"]],
        [fit.llr, fit.df_model, fit.llr_pvalue, fit.aic, fit.bic, fit.prsquared, fit.llf],
        rtol=1e-5,
    )


def test_the_attributes_are_the_measures(survey, logit):
    X, y = survey
    model = logit(case=None, alternative=None, offset="o")
    keys = {"groups": X["case"], "alternatives": X["alternative"]}
    report = goodness_of_fit(model.fit(X, y, **keys), X, y, **keys)
    assert_same(vars(report), of_model(logit(offset="o").fit(X, y), X, y, 5, offset=X["o"]))
    assert report.null == "constants only, with offset"
    assert str(pickle.loads(pickle.dumps(report))) == str(report)
    with pytest.raises(AttributeError, match="to_series"):
        report.r2  # noqa: B018


def test_the_lr_test_is_against_the_model_without_slopes_whatever_the_null(survey, logit):
    X, y = survey
    model = logit(fit_intercept=False).fit(X, y)
    default, equal = goodness_of_fit(model, X, y), goodness_of_fit(model, X, y, null="equal")
    assert (default.null, equal.null) == ("constants only", "equal shares")
    expected = 2 * (model.log_likelihood_ + np.log(X["case"].value_counts()).sum())
    assert default.lr_chi2 == equal.lr_chi2 == pytest.approx(expected)


def test_other_cases_with_the_same_counts_are_out_of_sample(voters):
    X, y = voters
    train, test, y_train, y_test = train_test_split(
        X.to_numpy(), y, train_size=400, test_size=400, stratify=y, random_state=0
    )
    report = goodness_of_fit(LogitClassifier().fit(train, y_train), test, y_test)
    assert report.in_sample is False
    assert report.to_series()[INFERENCE].isna().all()
    assert report.to_series().drop(INFERENCE).notna().all()
    assert "out of sample" in str(report)
    assert "not the cases" in report.notes[0]


@pytest.mark.parametrize("settings", [{"tol": 1e-2}, {"alpha": 0.1, "tol": 1e-3}, {"alpha": 0.1}])
def test_the_solvers_last_step_does_not_make_a_fit_out_of_sample(survey, logit, settings):
    assert goodness_of_fit(logit(**settings).fit(*survey), *survey).in_sample


def test_a_penalised_fit_gets_no_inference(survey, logit):
    report = goodness_of_fit(logit(alpha=0.1).fit(*survey), *survey)
    assert report.to_series()[INFERENCE].isna().all()
    assert "penalised" in report.notes[0]


@pytest.mark.parametrize("role", ["weight", "cluster"])
def test_the_wald_test_stands_in_for_an_invalid_lr_test(survey, logit, role):
    model = logit(**{role: "w"}, features=["x0", "x1"]).fit(*survey)
    report = goodness_of_fit(model, *survey)
    assert np.isnan([report.lr_chi2, report.lr_p_value]).all()
    # Clusters get the F form.
    statistic = wald_test(model).statistic / (2 if role == "cluster" else 1)
    assert f"{statistic:.2f}" in str(report)


def test_without_labels(survey, logit):
    model = logit(alternative=None, features=["x0"]).fit(*survey)
    report = goodness_of_fit(model, *survey)
    assert report.null == "equal shares"
    assert report.mckelvey_zavoina_r2.empty
    assert report.concordance_null == 0.5
    with pytest.raises(ValueError, match="labelled alternatives"):
        prediction_success_table(model, *survey)
    assert prediction_success_table(model, *survey, alternative="alternative").shape == (8, 6)


def test_another_classifier_is_on_the_same_scale(voters):
    X, y = voters
    other = VotingClassifier([("logit", LogitClassifier())], voting="soft").fit(X, y)
    ours = goodness_of_fit(LogitClassifier().fit(X, y), X, y).to_series()
    theirs = goodness_of_fit(other, X, y, n_slopes=4).to_series()
    pd.testing.assert_series_equal(theirs.drop(INFERENCE), ours.drop(INFERENCE))
    assert theirs[INFERENCE].isna().all()
    unknown = goodness_of_fit(other, X, y)
    assert np.isnan(unknown.adjusted_mcfadden_r2)
    assert "n_slopes=" in str(unknown)


def test_labels_stay_text_in_every_format(voters):
    X, y = voters
    y = y.map({0: "<b>", 1: "R&D_50%", 2: "Total"})
    model = LogitClassifier().fit(X, y)
    report = goodness_of_fit(model, X, y)
    assert "R&amp;D_50% vs &lt;b&gt;" in report.to_html()
    assert r"R\&D\_50\%" in report.to_latex()
    table = prediction_success_table(model, X, y)
    assert table.loc["Total", "Total (all)"] == pytest.approx((y == "Total").sum())


def test_the_success_table_sums_weighted_probabilities(survey, logit):
    X, y = survey
    model = logit(weight="w").fit(X, y)
    weight = X["w"] / X["w"][y == 1].mean()
    choice = X["case"].map(X[y == 1].set_index("case")["alternative"])
    expected = pd.crosstab(
        choice, X["alternative"], weight * model.predict_proba(X)[:, 1], aggfunc="sum"
    ).to_numpy()
    table = prediction_success_table(model, X, y)
    np.testing.assert_allclose(table.iloc[:4, :4], expected)
    predicted = expected.sum(axis=0)
    np.testing.assert_allclose(
        table.iloc[4:, :4],
        [
            predicted,
            predicted / 300,
            np.diag(expected) / predicted,
            np.diag(expected) / predicted - predicted / 300,
        ],
    )
    np.testing.assert_allclose(table["Observed share"].iloc[:4], expected.sum(axis=1) / 300)


def test_counts_by_most_probable_alternative_are_the_confusion_matrix(voters):
    X, y = voters
    model = LogitClassifier().fit(X, y)
    table = prediction_success_table(model, X, y, kind="most_probable")
    np.testing.assert_array_equal(table.iloc[:3, :3], confusion_matrix(y, model.predict(X)))
    with pytest.raises(ValueError, match="kind must be"):
        prediction_success_table(model, X, y, kind="argmax")


def test_a_perfect_null_leaves_only_the_absolute_measures(survey, logit):
    X, y = survey
    model, one = logit().fit(X, y), X["case"] == 0
    with pytest.warns(UndefinedMetricWarning):
        report = goodness_of_fit(model, X[one], y[one])
    assert report.to_series().filter(regex="_r2$|_improvement$").isna().all()
    assert report.log_likelihood == pytest.approx(
        model.predict_log_proba(X[one])[y[one] == 1, 1][0]
    )
