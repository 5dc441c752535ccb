"""Every family through every public function: the form of the data must not matter.

Each call runs on sorted long data, and must give the same numbers on shuffled long data and on
shuffled wide data. The sets are uneven. A pair without meaning is listed with its reason.
"""

import inspect
import pickle
from dataclasses import dataclass
from functools import cache
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline

import sklearn_choice as sc
from sklearn_choice import display, inference, inspection, metrics, model_selection
from sklearn_choice.datasets import make_choices
from tests.helpers import widened

FORMULA = "x0 + x1 + x0:z0 | z0"
FAMILIES = {
    "logit": sc.ConditionalLogitClassifier(),
    "constrained": sc.ConditionalLogitClassifier(
        tied=[[("z0", "b"), ("z0", "c")]], fixed={("z0", "d"): 0.1}, cluster="person"
    ),
    "scaled": sc.ConditionalLogitClassifier(scale="survey"),
    "nested": sc.NestedLogitClassifier(nests={"ab": ["a", "b"], "c": ["c"], "d": ["d"]}),
    "mixed": sc.MixedLogitClassifier(random={"x1": "normal"}, panel="person", n_draws=32),
    "latent": sc.LatentClassLogitClassifier(panel="person", n_init=4),
    "boosted": sc.BoostedChoiceClassifier(),
}
SCENARIO = inspection.Scenario({("x1", "b"): lambda x: x + 1}, remove="d")
BY_PERSON = model_selection.CaseKFold(2, case="person")


@cache
def choices():
    """Simulate two kinds of person, who find a and b alike."""
    X, _ = make_choices(720, 4, 2, n_case_features=1, min_alternatives=2, random_state=0)
    labels = dict(zip(sorted(X["alternative"].unique()), "abcd", strict=True))
    X = X.assign(alternative=X["alternative"].map(labels).astype(str), person=X["case"] // 6)
    X["survey"] = np.where(X["person"] % 2, "new", "old")
    rng = np.random.default_rng(0)
    alike = X["alternative"].isin(["a", "b"]) * rng.normal(0, 1.5, 720)[X["case"]]
    utility = np.where(X["person"] % 3, 1.5, -0.5) * X["x1"] - X["x0"] + alike
    utility += rng.gumbel(size=len(X))
    return X, (utility == utility.groupby(X["case"]).transform("max")).astype(int)


@dataclass
class Fit:
    model: object
    X: pd.DataFrame
    y: pd.Series

    def __iter__(self):
        return iter((self.model, self.X, self.y))

    def by_cell(self, values):
        """Label the values of the available cells by case and alternative."""
        if "alternative" in self.X:
            keys = pd.MultiIndex.from_frame(self.X[["case", "alternative"]])
            return pd.Series(values if values.ndim == 1 else values[:, 1], keys)
        cells = pd.DataFrame(values, self.X.index, list("abcd"))
        return cells.where(self.X.filter(like="av_").to_numpy() == 1).stack().dropna()

    def refit(self, **params):
        return clone(self.model).set_params(**params).fit(self.X, self.y)

    def smaller(self):
        if "fixed" not in self.model.get_params():
            return self.refit(formula="x0 + x1")
        term = "class1.x0:z0" if hasattr(self.model, "shares_") else "x0:z0"
        return self.refit(fixed={**(self.model.fixed or {}), term: 0})

    def folds(self):
        """Hold out the same persons in every form."""
        odd = self.X["person"].to_numpy() % 4 < 2
        return [(np.flatnonzero(part), np.flatnonzero(~part)) for part in (odd, ~odd)]


@cache
def fit(family, form):
    X, y = choices()
    roles = {"case": "case", "alternative": "alternative"}
    if form == "wide":
        (X, y), roles = widened(X, y), {"layout": "wide", "availability": "av"}
    if form != "sorted":
        X = X.sample(frac=1, random_state=1)
    model = clone(FAMILIES[family]).set_params(formula=FORMULA, **roles)
    return Fit(model.fit(X, y[X.index]), X, y[X.index])


def saved_and_loaded(f):
    with TemporaryDirectory() as folder:
        sc.save(f.model, f"{folder}/model.json")
        return f.by_cell(sc.load(f"{folder}/model.json").predict_proba(f.X))


def given(f):
    model = sc.from_coefficients(f.model, f.X, f.model.coef_table()["coef"])
    np.testing.assert_allclose(model.predict_proba(f.X), f.model.predict_proba(f.X), atol=1e-9)
    return f.by_cell(model.predict_proba(f.X))


def simulated(f):
    """Draws depend on the order of the rows, so only their validity is compared."""
    y = sc.simulate_choices(f.model, f.X, random_state=0)
    assert metrics.mcfadden_r2_scorer(f.model, f.X, y) > 0
    return metrics.goodness_of_fit(f.model, f.X, y).n_cases


def bootstrapped(f):
    table = inference.bootstrap(*f, n_resamples=3, random_state=0, progress=False)
    assert table["std_err"].max() > 0
    return table.iloc[:, 0]


def permuted(f):
    found = inspection.permutation_importance(*f, n_repeats=1, random_state=0)
    assert found.importances_mean.max() > 0.05
    return 0


def learned(f):
    curve = model_selection.case_learning_curve(*f, cv=f.folds(), train_sizes=[1.0])
    return curve[1:]


def left_out(f):
    """Most families refit for every case, so take few cases and free one term."""
    X, y = f.X[f.X["person"] < 2], f.y[f.X["person"] < 2]
    coef = f.model.coef_table()["coef"]
    others = coef[~coef.index.get_level_values(0).isin(["x1", "class1.x1"])].to_dict()
    small = Fit(clone(f.model).set_params(fixed=others, tied=None, alpha=0.5), X, y)
    proba = model_selection.leave_one_out_proba(*small, progress=False)
    return [
        small.by_cell(proba),
        model_selection.leave_one_out_score(*small, progress=False, metric=metrics.brier_score),
    ]


def drawn(shown):
    """Return the heights of the lines of a display."""
    return [line.get_ydata() for axes in shown.figure_.axes for line in axes.lines]


def first_term(f):
    return f.model.coef_table().index[-1]


CALLS = {
    "coef_table": lambda f: f.model.coef_table(),
    "summary": lambda f: len(f.model.summary().to_latex().splitlines()),
    "predict_proba": lambda f: f.by_cell(f.model.predict_proba(f.X)),
    "predict_utility": lambda f: f.by_cell(f.model.predict_utility(f.X)),
    "score": lambda f: f.model.score(f.X, f.y),
    "pickle": lambda f: f.by_cell(pickle.loads(pickle.dumps(f.model)).predict_proba(f.X)),
    "save load": saved_and_loaded,
    "from_coefficients": given,
    "recalibrate": lambda f: sc.recalibrate(
        f.model, f.X, {"a": 0.3, "b": 0.2, "c": 0.3, "d": 0.2}
    ).coef_table(),
    "simulate_choices": simulated,
    "grid": lambda f: (
        GridSearchCV(make_pipeline(f.model), {}, cv=f.folds(), refit=False, error_score="raise")
        .fit(f.X, f.y)
        .best_score_
    ),
    "case_learning_curve": learned,
    "leave_one_out_proba leave_one_out_score": left_out,
    "goodness_of_fit": lambda f: metrics.goodness_of_fit(*f).to_series(),
    "prediction_success_table": lambda f: metrics.prediction_success_table(*f),
    "bootstrap": bootstrapped,
    "compare_models": lambda f: inference.compare_models(
        {"a": f.smaller(), "b": f.model}
    ).to_text(),
    "delta_method": lambda f: inference.delta_method(f.model, lambda b: b[first_term(f)] ** 2),
    "hausman_mcfadden_test": lambda f: inference.hausman_mcfadden_test(*f, "d").statistic,
    "likelihood_ratio_test": lambda f: (
        inference.likelihood_ratio_test(f.smaller(), f.model).p_value
    ),
    "profile_intervals": lambda f: inference.profile_intervals(*f, [f.model.coef_table().index[3]]),
    "wald_test": lambda f: inference.wald_test(f.model).statistic,
    "attribute_importance": lambda f: inspection.attribute_importance(f.model, f.X),
    "consumer_surplus": lambda f: inspection.consumer_surplus(f.model, f.X, SCENARIO, price="x0"),
    "elasticities": lambda f: inspection.elasticities(f.model, f.X, "x1"),
    "influence": lambda f: inspection.influence(*f).describe(),
    "marginal_effects": lambda f: inspection.marginal_effects(f.model, f.X, "z0", by="survey"),
    "permutation_importance": permuted,
    "predicted_shares": lambda f: inspection.predicted_shares(f.model, f.X, SCENARIO),
    "willingness_to_pay": lambda f: inspection.willingness_to_pay(
        f.model, "x1", price="x0", X=f.X, by="survey"
    ),
    "CoefficientDisplay": lambda f: drawn(display.CoefficientDisplay.from_estimator(f.model)),
    "TasteDisplay": lambda f: drawn(display.TasteDisplay.from_estimator(f.model)),
    "PredictedSharesDisplay": lambda f: drawn(
        display.PredictedSharesDisplay.from_estimator(f.model, f.X, over={"z0": [-1, 0, 1]})
    ),
    "InfluenceDisplay": lambda f: len(display.InfluenceDisplay.from_estimator(*f).figure_.axes),
    "cross-validated display": lambda f: drawn(
        display.RocDisplay.from_cv_results(
            cross_validate(*f, cv=f.folds(), return_estimator=True, return_indices=True), f.X, f.y
        )
    ),
}
CALLS |= {
    name: lambda f, name=name: getattr(metrics, name)(*f)
    for name in metrics.__all__
    if name.endswith("_scorer") and name != "make_choice_scorer"
}
CALLS |= {
    name: lambda f, name=name: drawn(getattr(display, name).from_estimator(*f))
    for name in display.__all__
    if hasattr(getattr(display, name), "from_predictions")
}

WITHOUT_IIA = ["scaled", "nested", "mixed", "latent", "boosted"]
OF_COEFFICIENTS = [
    *["coef_table", "from_coefficients", "recalibrate", "bootstrap", "compare_models"],
    *["delta_method", "likelihood_ratio_test", "profile_intervals", "CoefficientDisplay"],
    *["wald_test", "leave_one_out_proba leave_one_out_score"],
]
OF_DERIVATIVES = ["consumer_surplus", "elasticities", "marginal_effects", "willingness_to_pay"]
REFUSED = {
    (family, call): reason
    for families, call, reason in [
        (["logit", "constrained", "scaled", "nested", "boosted"], "TasteDisplay", "same tastes"),
        (["boosted"], "adjusted_mcfadden_r2_scorer", "For trees"),
        *((["boosted"], call, "no coefficients") for call in OF_COEFFICIENTS),
        *((["boosted"], call, "no derivative.*trees") for call in OF_DERIVATIVES),
        (["constrained"], "hausman_mcfadden_test", "has clusters"),
        (["constrained"], "likelihood_ratio_test", "has clusters"),
        (["constrained"], "profile_intervals", "has clusters"),
        (WITHOUT_IIA, "hausman_mcfadden_test", "independence of irrelevant alternatives"),
        (WITHOUT_IIA, "influence", "hat matrix"),
        (WITHOUT_IIA, "InfluenceDisplay", "hat matrix"),
    ]
    for family in families
}


def assert_same(found, expected):
    if isinstance(expected, pd.Series | pd.DataFrame):
        found, expected = pd.DataFrame(found), pd.DataFrame(expected)
        assert expected.select_dtypes("number").notna().any(axis=None)
        options = {"check_like": True, "check_names": False, "check_index_type": False}
        pd.testing.assert_frame_equal(found, expected, rtol=1e-4, atol=1e-6, **options)
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, str):
        assert found == expected
    else:
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6, equal_nan=False)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("family", FAMILIES)
def test_the_form_of_the_data_does_not_matter(family, call):
    if reason := REFUSED.get((family, call)):
        for form in ("shuffled", "wide"):
            with pytest.raises((TypeError, ValueError), match=reason):
                CALLS[call](fit(family, form))
        return
    expected = CALLS[call](fit(family, "sorted"))
    for form in ("shuffled", "wide"):
        assert_same(CALLS[call](fit(family, form)), expected)


# The fixed-effects logit has only the long layout, and no probabilities.
WITHOUT_PROBABILITIES = [
    *["coef_table", "summary", "predict_utility", "score", "grid", "case_learning_curve"],
    *["bootstrap", "compare_models", "delta_method", "likelihood_ratio_test", "wald_test"],
    *["profile_intervals", "attribute_importance", "permutation_importance"],
    *["willingness_to_pay", "CoefficientDisplay"],
]


@pytest.mark.parametrize("call", CALLS)
def test_the_fixed_effects_logit_serves_or_says_why_not(call):
    X, y = choices()
    model = sc.FixedEffectsLogit(case="person", formula="x0 + x1 + x0:z0 + z0")
    ordered, shuffled = (
        Fit(clone(model).fit(rows, y[rows.index]), rows, y[rows.index])
        for rows in (X, X.sample(frac=1, random_state=1))
    )
    if call in WITHOUT_PROBABILITIES:
        assert_same(CALLS[call](shuffled), CALLS[call](ordered))
        return
    reasons = "predict_proba|choice probabilities|irrelevant alternatives|hat matrix|same tastes"
    with pytest.raises((TypeError, ValueError, AttributeError), match=reasons):
        CALLS[call](shuffled)


def test_every_function_of_a_model_is_called():
    takes_a_model = {
        name
        for module in (sc, inference, inspection, metrics, model_selection)
        for name in module.__all__
        if inspect.isfunction(function := getattr(module, name))
        and {"model", "models", "estimator", "full"} & set(inspect.signature(function).parameters)
    }
    assert takes_a_model <= set(" ".join(CALLS).split())
