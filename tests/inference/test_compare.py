import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_choice import (
    ConditionalLogitClassifier,
    LogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
    OmittedTermWarning,
)
from sklearn_choice.inference import compare_models, likelihood_ratio_test


def test_against_statsmodels(voters):
    X, y = voters[0], (voters[1] > 0).astype(int)
    columns = {"age": ["age"], "both": ["income", "age"], "news": ["tv_news"]}
    comparison = compare_models(
        {name: LogitClassifier().fit(X[used], y) for name, used in columns.items()}
    )
    for name, used in columns.items():
        fit = sm.Logit(y, sm.add_constant(X[used])).fit(disp=False)
        found = comparison.fit.loc[name, ["log_likelihood", "mcfadden_r2", "aic", "bic"]]
        assert found.tolist() == pytest.approx([fit.llf, fit.prsquared, fit.aic, fit.bic], abs=1e-7)
        tables = comparison.coefficients, comparison.std_errors, comparison.p_values
        for table, expected in zip(tables, (fit.params, fit.bse, fit.pvalues), strict=True):
            assert table[name].dropna().droplevel(1).to_dict() == pytest.approx(expected.to_dict())
    assert [test.name for test in comparison.tests] == ["LR test, both against age"]
    assert (
        "no LR test of 'both' against 'news', because they are not nested" in comparison.notes[-1]
    )


def test_differences_are_from_the_first_and_graded(fit):
    base = ["gcost", "wait"]
    models = {extra: fit(*base, *extra.split()) for extra in ["", "travel", "vcost", "size"]}
    comparison = compare_models(models | {"less": fit("gcost")})
    table = comparison.fit
    np.testing.assert_allclose(table["bic_difference"], table["bic"] - table["bic"].iloc[0])
    grades = pd.cut(
        table["bic_difference"].abs(),
        [0, 2, 6, 10, np.inf],
        labels=["weak", "positive", "strong", "very strong"],
    )
    assert table["evidence"].tolist() == ["", *grades[1:]]
    assert table["evidence"].nunique() > 2
    assert "very strong, against" in str(comparison)


def test_all_models_share_one_null(fit, travel):
    X, y = travel
    models = {
        "bare": fit("gcost", alternative=None),
        "offset": fit("gcost", offset="o", data=(X.assign(o=-X["wait"] / 20), y)),
        "plain": fit("gcost"),
    }
    comparison, null = compare_models(models), models["plain"].log_likelihood_null_
    expected = [1 - model.log_likelihood_ / null for model in models.values()]
    np.testing.assert_allclose(comparison.fit["mcfadden_r2"], expected)
    assert "null model is constants only, as for 'plain'" in str(comparison)


def test_layouts_bases_and_families_side_by_side(fit, wide):
    long = fit("gcost", "wait", base_alternative="car")
    models = {
        "long": long,
        "wide": ConditionalLogitClassifier(layout="wide", attributes=["gcost", "wait"]).fit(*wide),
        "nested": fit(
            "gcost", "wait", "income", family=NestedLogitClassifier, nests={"n": ["bus", "train"]}
        ),
    }
    comparison = compare_models(models)
    features = comparison.coefficients.index.get_level_values("feature")
    assert list(features) == [*["const"] * 4, "gcost", "wait", *["income"] * 3, "lambda"]
    assert [test.df for test in comparison.tests] == [3, 1]
    assert comparison.tests[0].p_value == likelihood_ratio_test(long, models["wide"]).p_value
    assert "car in 'long', air in 'wide'" in " ".join(comparison.notes)


def test_pipelines_line_up_by_the_columns_names(voters):
    X, y = voters
    models = {
        name: make_pipeline(StandardScaler(), LogitClassifier()).fit(X[used], y)
        for name, used in {"one": ["income"], "two": ["age", "income"]}.items()
    }
    known = compare_models(models).coefficients.xs(1, level="alternative").notna()
    assert known.to_dict("index") == {
        "const": {"one": True, "two": True},
        "income": {"one": True, "two": True},
        "age": {"one": False, "two": True},
    }


def test_names_stay_text_and_omitted_terms_are_marked(fit, travel):
    X, y = travel
    X = X.assign(**{"<i>$_%": X["wait"]})
    with pytest.warns(OmittedTermWarning):
        comparison = compare_models({"a|b&c": fit("wait", "<i>$_%", data=(X, y)), 2: fit("wait")})
    assert "(omitted)" in comparison.to_text()
    assert "&lt;i&gt;$_%" in comparison._repr_html_()
    assert r"a\|b&amp;c" in comparison.to_markdown()
    assert r"\$\_\%" in comparison.to_latex()


@pytest.mark.parametrize("params", [{"weight": "size"}, {"cluster": "income"}])
def test_survey_fits_get_no_likelihood_ratio_or_grade(fit, params):
    comparison = compare_models({"a": fit("wait", **params), "b": fit("wait", "gcost", **params)})
    assert not comparison.tests
    assert not any(comparison.fit["evidence"])
    assert "wald_test" in str(comparison)


def test_refusals(fit, travel):
    X, y = travel
    for other, message in [
        (fit("wait", alpha=0.1), "'b' is penalised"),
        (fit("wait", data=(X[:400], y[:400])), "'a' and 'b' were fitted on different cases"),
        (fit("wait", weight="size"), "weights differ"),
    ]:
        with pytest.raises(ValueError, match=message):
            compare_models({"a": fit("wait"), "b": other})
    with pytest.raises(TypeError, match="dict"):
        compare_models([fit("wait")])
    with pytest.raises(ValueError, match="at least one"):
        compare_models({})


def test_scales_and_logarithms_get_no_stars(fit):
    random = {"gcost": "negative_lognormal"}
    models = {
        "nested": fit("gcost", "wait", family=NestedLogitClassifier, nests={"n": ["bus", "car"]}),
        "mixed": fit("gcost", "wait", family=MixedLogitClassifier, random=random, n_draws=20),
    }
    comparison = compare_models(models)
    rows = {line.split()[0]: line.split() for line in str(comparison).splitlines() if line}
    assert comparison.p_values.loc[("lambda", "n"), "nested"] < 0.05
    assert comparison.p_values.loc[("gcost", ""), "mixed"] < 0.05
    assert "*" not in rows["lambda"][-1] + rows["gcost"][-1]
    assert rows["wait"][-1].endswith("***")
    assert "logarithm" in str(comparison)


def test_latex_is_one_table_with_the_chosen_rows(fit):
    comparison = compare_models({"a": fit("wait"), "b": fit("wait", "income")})
    options = {"digits": 2, "terms": ["wait", ("income", "bus")], "figures": ["bic"]}
    lines = comparison.to_latex(**options, title=False, notes=False).splitlines()
    wait, bic = comparison.coefficients.loc[("wait", ""), "a"], comparison.fit["bic"]
    assert lines[0].count("r@") == 2
    assert lines[4].startswith(rf"wait & $-${-wait:.2f}\rlap{{$^{{***}}$}} & ")
    assert lines[6].startswith("income (bus) &  & ")
    assert lines[8:] == [
        r"\midrule",
        rf"BIC & {bic['a']:.2f} & {bic['b']:.2f} \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
    long = comparison.to_latex(longtable=True)
    assert [long.count(f"{{{name}}}") for name in ("longtable", "tabular")] == [2, 0]
    for wrong in ({"terms": ["price"]}, {"figures": ["price"]}):
        with pytest.raises(ValueError, match="'price'"):
            comparison.to_latex(**wrong)


def test_labels_and_digits_reach_every_format(fit):
    models = {"a": fit("wait"), "b": fit("wait", "income")}
    labels = {"wait": "Waiting", "bus": "Coach", "air": "Plane", ("income", "car"): "Rich drivers"}
    comparison = compare_models(models, labels=labels, digits=2)
    error = f"({models['a'].coef_table()['std_err'].iloc[0]:.2f})"
    for text in (str(comparison), comparison.to_html(), comparison.to_latex()):
        for part in ("Waiting", "income (Coach)", "Rich drivers", "alternative is Plane", error):
            assert part in text
    assert "wait" in comparison.coefficients.index
