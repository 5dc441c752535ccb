import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)

from sklearn_choice import ConditionalLogitClassifier, LogitClassifier
from sklearn_choice.datasets import load_election, make_choices
from sklearn_choice.inspection import elasticities, marginal_effects
from tests.reference import load_reference

NUMBERS = ["estimate", "std_err"]


def assert_same(table, expected, rtol=1e-6):
    assert_allclose(table[NUMBERS], expected[NUMBERS], rtol=rtol, atol=1e-9)


def passing(*transformers):
    return make_column_transformer(
        *transformers, remainder="passthrough", verbose_feature_names_out=False
    ).set_output(transform="pandas")


@pytest.fixture
def voters():
    X, y = load_election(return_X_y=True)
    return X[["age", "education", "income"]], y


@pytest.mark.parametrize(
    ("at", "kind", "function", "options"),
    [
        ("average", "derivative", marginal_effects, {}),
        ("at_means", "derivative", marginal_effects, {"at": "means"}),
        ("average", "weighted_elasticity", elasticities, {}),
        ("average", "elasticity", elasticities, {"aggregate": False}),
        ("at_means", "elasticity", elasticities, {"at": "means"}),
    ],
)
def test_travel_mode_matches_r(at, kind, function, options):
    reference, X, y, params = load_reference("travelmode", shuffle=True)
    expected = pd.DataFrame(reference["extras"]["effects"]).fillna("")
    expected = expected[(expected["at"] == at) & (expected["kind"] == kind)]
    expected = expected.set_index(["feature", "changed_alternative", "probability_of"])
    model = ConditionalLogitClassifier(**params).fit(X, y)
    table = function(model, X, ["gcost", "wait", ("wait", "car"), "income"], **options)
    assert len(table) == len(expected) == 36
    assert_allclose(table.loc[expected.index, NUMBERS], expected[["value", "se"]], rtol=1e-6)


def test_table(travel, travel_model):
    X = travel[0].copy()
    table = marginal_effects(travel_model, X, ["gcost", "income"], confidence=0.9)
    assert_frame_equal(X, travel[0])
    assert table.index.names == ["feature", "changed_alternative", "alternative"]
    assert list(table) == ["estimate", "std_err", "ci_lower", "ci_upper"]
    # R's values.
    assert_allclose(table.loc[("gcost", "air", "air"), NUMBERS], [-0.00133893864, 0.00057034760])
    assert_allclose(table.loc[("income", "", "car"), NUMBERS], [0.00438342298, 0.00136195019])
    assert_allclose(table["ci_upper"] - table["estimate"], 1.6448536 * table["std_err"])
    assert_allclose(table["estimate"].groupby(level=[0, 1]).sum(), 0, atol=1e-12)
    assert_same(marginal_effects(travel_model, X, ("gcost", "bus")), table.loc["gcost", "bus"])


@pytest.mark.parametrize("multinomial", [False, True])
@pytest.mark.parametrize(("at", "their_at"), [("average", "overall"), ("means", "mean")])
def test_matches_statsmodels(voters, multinomial, at, their_at):
    X, y = voters
    y = load_election().frame["party_id"] // 3 if multinomial else y
    theirs = (sm.MNLogit if multinomial else sm.Logit)(y, sm.add_constant(X)).fit(disp=0)
    model = LogitClassifier().fit(X, y)
    tables = {"dydx": marginal_effects(model, X, list(X), at=at)}
    if not multinomial:
        tables["eyex"] = elasticities(model, X, list(X), at=at, aggregate=False)
    for method, table in tables.items():
        expected = theirs.get_margeff(at=their_at, method=method)
        table = table if multinomial else table.xs(1, level="alternative")
        assert_allclose(table["estimate"], expected.margeff.ravel(), rtol=1e-6)
        assert_allclose(table["std_err"], expected.margeff_se.ravel(), rtol=1e-5)


def test_dummy_matches_statsmodels(voters):
    X, y = voters
    X = X.assign(education=(X["education"] > 4).astype("int8"))
    expected = sm.Logit(y, sm.add_constant(X * 1.0)).fit(disp=0).get_margeff(dummy=True)
    flags = X.astype({"education": bool})
    for data, options in ((X, {"levels": [0, 1]}), (flags, {})):
        table = marginal_effects(LogitClassifier().fit(data, y), data, "education", **options)
        assert_allclose(table[NUMBERS].iloc[1], [expected.margeff[1], expected.margeff_se[1]], 1e-6)


@pytest.mark.parametrize(
    ("target", "key", "low", "high", "width"),
    [
        (("x0", "b"), ("x0", "b"), lambda x: x - 1e-4, lambda x: x + 1e-4, 2e-4),
        (("x1", "a"), ("x1", "a"), lambda x: x - 1e-4, lambda x: x + 1e-4, 2e-4),
        ("z0", ("z0", ""), lambda x: x - 1e-4, lambda x: x + 1e-4, 2e-4),
        (("seat", "c"), ("seat=soft", "c"), "bed", "soft", 1),
        ("member", ("member=True", ""), False, True, 1),
    ],
)
def test_uneven_weighted_data_by_brute_force(
    market, market_model, brute_force, shares_of, target, key, low, high, width
):
    X, column = market[0], key[0].partition("=")[0]
    rows = (X["alternative"] == key[1]) | (key[1] == "")
    low, high = (X.assign(**{column: X[column].mask(rows, end)}) for end in (low, high))
    expected = brute_force(
        market_model, lambda: (shares_of(market_model, high) - shares_of(market_model, low)) / width
    )
    assert_allclose(marginal_effects(market_model, X, target).loc[key][NUMBERS], expected, 1e-5)


def test_elasticities_of_uneven_sets_by_brute_force(market, market_model, brute_force, shares_of):
    X, model = market[0], market_model
    is_b = X["alternative"] == "b"
    low, high = (X.assign(x0=X["x0"] * np.exp(step * is_b)) for step in (-1e-4, 1e-4))

    def of_cases():
        change = model.predict_log_proba(high)[:, 1] - model.predict_log_proba(low)[:, 1]
        both = X.assign(change=X["w"] * change / 2e-4)[X["case"].isin(X["case"][is_b])]
        sums = both.groupby("alternative")[["change", "w"]].sum()
        return sums["change"] / sums["w"]

    def of_shares():
        return np.log(shares_of(model, high) / shares_of(model, low)) / 2e-4

    for aggregate, function in ((True, of_shares), (False, of_cases)):
        table = elasticities(model, X, ("x0", "b"), aggregate=aggregate)
        assert_allclose(table[NUMBERS], brute_force(model, function), rtol=1e-5)


def test_few_of_many_alternatives_by_brute_force(brute_force, shares_of):
    X, y = make_choices(900, 14, 1, n_case_features=0, random_state=0)
    kept = (y == 1) | ((X["alternative"] + X["case"]) % 7 == 0)
    X, y = X[kept].assign(w=1.0), y[kept]
    model = ConditionalLogitClassifier(case="case", alternative="alternative", weight="w").fit(X, y)
    low, high = (X.assign(x0=X["x0"] + step * (X["alternative"] == 3)) for step in (-1e-4, 1e-4))
    expected = brute_force(model, lambda: (shares_of(model, high) - shares_of(model, low)) / 2e-4)
    assert_allclose(marginal_effects(model, X, ("x0", 3))[NUMBERS], expected, rtol=1e-5)


@pytest.mark.parametrize("at", ["average", "means"])
def test_wide_equals_long(market, market_model, wide_market, at):
    for function, features, options in (
        (marginal_effects, ["x0", "x1", "z0", "seat", "member"], {}),
        (elasticities, ["x0", "z0"], {"aggregate": False}),
    ):
        long = function(market_model, market[0], features, at=at, **options)
        assert_frame_equal(function(*wide_market, features, at=at, **options), long, rtol=1e-6)
    assert_same(marginal_effects(*wide_market, "x0_b"), marginal_effects(*wide_market, ("x0", "b")))


@pytest.mark.parametrize("at", ["average", "means"])
def test_subgroups_and_weights(market, market_model, at):
    X = market[0]
    table = elasticities(market_model, X, "x0", by="member", at=at)
    assert table.index.names[0] == "member"
    assert_same(table.loc[True], elasticities(market_model, X[X["member"]], "x0", at=at))
    masked = X.assign(w=1000 * X["w"] * ~X["member"])
    assert_same(table.loc[False], elasticities(market_model, masked, "x0", at=at))


def test_subgroup_that_lacks_an_alternative(market, market_model):
    X = market[0]
    has_d = X["case"].isin(X["case"][X["alternative"] == "d"])
    effects = marginal_effects(market_model, X, "x0", by=has_d).loc[False, "x0"]
    assert (effects.loc["d"] == 0).all(axis=None)
    assert effects.loc[("a", "a"), "estimate"] != 0
    assert elasticities(market_model, X, "x0", by=has_d).loc[False, "x0", "a", "d"].isna().all()


@pytest.mark.parametrize(("scale", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e9)])
@pytest.mark.parametrize("piped", [False, True])
def test_units(travel, travel_model, scale, shift, piped):
    (X, y), features = travel, ["gcost", "income"]
    moved = X.assign(**{name: X[name] * scale + shift for name in features})
    moved, model = moved.set_index(["traveller", "mode"]), clone(travel_model)
    if piped:
        model = make_pipeline(StandardScaler(), model).set_output(transform="pandas")
    model.fit(moved, y)
    features = [("gcost", "bus"), "income"]
    for rows, at in ((slice(None), "means"), (slice(4), "average")):
        table = marginal_effects(model, moved[rows], features, at=at)
        assert_same(table * scale, marginal_effects(travel_model, X[rows], features, at=at), 1e-5)


@pytest.mark.parametrize("container", [lambda X: X, np.asarray, pl.DataFrame, sparse.csr_array])
def test_age_and_its_square_move_together(voters, container):
    X, y = voters[0][["age", "income"]], voters[1]
    data = container(X.to_dict("list") if container is pl.DataFrame else X)
    steps = PolynomialFeatures(include_bias=False), StandardScaler(with_mean=False)
    model = make_pipeline(*steps, LogitClassifier()).fit(data, y)
    fit = sm.Logit(y, PolynomialFeatures().fit_transform(X)).fit(disp=0)
    for at, (age, income) in (("average", X.to_numpy().T), ("means", X.mean().to_numpy()[:, None])):
        one, zero = np.ones(len(age)), np.zeros(len(age))
        design = np.column_stack([one, age, income, age**2, age * income, income**2])
        tangent = np.column_stack([zero, one, zero, 2 * age, income, zero])
        p, slope = fit.predict(design), tangent @ fit.params
        gradient = p * (1 - p) @ (tangent + ((1 - 2 * p) * slope)[:, None] * design) / len(p)
        expected = [np.mean(p * (1 - p) * slope), np.sqrt(gradient @ fit.cov_params() @ gradient)]
        table = marginal_effects(model, data, "age" if hasattr(data, "columns") else 0, at=at)
        assert_allclose(table[NUMBERS].iloc[1], expected, rtol=1e-5)


def test_roles_in_the_index_and_wrappers(travel, travel_model):
    X, y = travel
    indexed = X.set_index(["traveller", "mode"])
    model = make_pipeline(StandardScaler(), clone(travel_model)).set_output(transform="pandas")
    rows = np.arange(len(X))
    search = GridSearchCV(model, {}, cv=[(rows, rows)]).fit(indexed, y)
    expected = elasticities(travel_model, X, ["gcost", "income"])
    assert_same(elasticities(FrozenEstimator(search), indexed, ["gcost", "income"]), expected)
    expected = marginal_effects(travel_model, X, "income", at="means")
    assert_same(
        marginal_effects(travel_model, X.set_index("income"), "income", at="means"), expected
    )


def test_arrays_with_groups_and_polars(market, market_model):
    X, y = market
    columns = ["x0", "x1", "z0", "seat", "member"]
    expected = marginal_effects(market_model, X, ["x0", "seat"], by="member")
    frame = pl.DataFrame(X.to_dict("list")).cast({"seat": pl.Enum(["bed", "hard", "soft"])})
    assert_same(marginal_effects(market_model, frame, ["x0", "seat"], by="member"), expected)
    array = X[columns].to_numpy()
    rows = {"groups": X["case"], "alternatives": list(X["alternative"]), "sample_weight": X["w"]}
    model = ConditionalLogitClassifier(alternative_specific=[1]).fit(array, y, **rows)
    assert_same(marginal_effects(model, array, ["x0", 3], by=4, **rows), expected)


def test_pipeline_that_compares_the_alternatives_of_a_case(travel, travel_model):
    def relative(X):
        return X.assign(gcost=np.log(X["gcost"]) / X.groupby("traveller")["gcost"].transform("sum"))

    X, y = travel
    model = make_pipeline(FunctionTransformer(relative), clone(travel_model)).fit(X, y)
    low, high = (
        model.predict_proba(X.assign(gcost=X["gcost"] + step * (X["mode"] == "bus")))[:, 1]
        for step in (-1e-3, 1e-3)
    )
    expected = pd.Series((high - low) / 2e-3).groupby(X["mode"]).mean()
    assert_allclose(marginal_effects(model, X, ("gcost", "bus"))["estimate"], expected, rtol=1e-6)


@pytest.mark.parametrize("unknown", ["error", "ignore"])
def test_one_hot_integers_get_discrete_changes(voters, unknown):
    X, y = voters[0].assign(education=lambda X: X["education"].clip(3, 5)), voters[1]
    encoder = OneHotEncoder(drop="first", sparse_output=False, handle_unknown=unknown)
    model = make_pipeline(passing((encoder, ["education"])), LogitClassifier()).fit(X, y)
    coded = X.astype({"education": "category"})
    plain = LogitClassifier().fit(coded, y)
    for at in ("average", "means"):
        table = marginal_effects(model, X, ["education", "age"], at=at)
        assert_frame_equal(table, marginal_effects(plain, coded, ["education", "age"], at=at))


def test_bins_have_no_derivative(voters):
    X, y = voters
    bins = KBinsDiscretizer(4, encode="ordinal", quantile_method="averaged_inverted_cdf")
    model = make_pipeline(passing((bins, ["age"])), LogitClassifier()).fit(X, y)
    with pytest.raises(ValueError, match=r"no derivative in 'age'.*levels="):
        marginal_effects(model, X, "age")
    young, old = (model.predict_proba(X.assign(age=age)).mean(axis=0) for age in (20, 70))
    assert_allclose(marginal_effects(model, X, "age", levels=[20, 70])["estimate"], old - young)


def test_a_root_has_no_derivative_at_zero(travel, travel_model):
    X, y = travel
    root = FunctionTransformer(lambda X: X.assign(wait=np.sqrt(X["wait"])))
    model = make_pipeline(root, clone(travel_model)).fit(X, y)
    with pytest.raises(ValueError, match="no derivative in 'wait'"):
        marginal_effects(model, X, ("wait", "car"))
    table = elasticities(model, X, ("wait", "air"))
    assert_same(2 * table, elasticities(model[-1], root.transform(X), ("wait", "air")))


def test_missing_values(voters):
    X, y = voters
    gaps = X.astype("Float64").assign(age=lambda X: X["age"].mask(X.index % 4 == 0))
    complete = gaps.dropna()
    model = LogitClassifier(on_invalid="drop_case").fit(gaps, y)
    assert_same(elasticities(model, gaps, "age"), elasticities(model, complete, "age"))
    model = make_pipeline(SimpleImputer(), LogitClassifier()).fit(gaps, y)
    assert_same(
        marginal_effects(model, gaps, "age"), 0.75 * marginal_effects(model, complete, "age")
    )


def test_offset_has_an_effect(travel, travel_model):
    X, y = travel[0].assign(bonus=lambda X: X["travel"] / 500), travel[1]
    model = clone(travel_model).set_params(offset="bonus").fit(X, y)
    per_dollar = marginal_effects(model, X, "gcost", at="means")["estimate"]
    per_util = marginal_effects(model, X, "bonus", at="means")["estimate"]
    assert_allclose(per_util * model.coef_[0], per_dollar, rtol=1e-6)


def test_unlabelled_alternatives(uneven, brute_force):
    X, y = uneven[0][["case", "x0", "x1"]], uneven[1]
    model = ConditionalLogitClassifier(case="case").fit(X, y)
    n_cases, others = X["case"].nunique(), X.groupby("case")["x0"].transform("size") - 1

    def by_formula():
        p, slope = model.predict_proba(X)[:, 1], model._fitted().params[0]
        effect, size = slope * p * (1 - p), slope * X["x0"]
        total = (effect * X["x0"]).sum()
        of_shares = [total / n_cases, -total / (len(X) - n_cases)]
        of_cases = [(size * (1 - p)).mean(), np.average(-size * p, weights=others)]
        return [effect.mean(), -effect.mean(), *of_shares, *of_cases]

    tables = [marginal_effects(model, X, "x0")]
    tables += [elasticities(model, X, "x0", aggregate=aggregate) for aggregate in (True, False)]
    assert tables[0].index.tolist() == [("x0", "each", "own"), ("x0", "each", "others")]
    assert_allclose(pd.concat(tables)[NUMBERS], brute_force(model, by_formula), rtol=1e-5)
    assert len(marginal_effects(model, X, "x0", alternatives=uneven[0]["alternative"])) == 16
    with pytest.raises(ValueError, match="at='means' needs labelled"):
        marginal_effects(model, X, "x0", at="means")


@pytest.mark.parametrize(
    ("feature", "options", "message"),
    [
        ("X0", {}, "Did you mean 'x0'"),
        ("w", {}, "does not use 'w'"),
        ("alternative", {}, "does not use 'alternative'"),
        ([], {}, "names nothing"),
        (("x0", "e"), {}, "no alternative 'e'"),
        (("z0", "a"), {}, "describes the whole case"),
        ("x0", {"at": "mean"}, "at must be one of"),
        ("x0", {"levels": [1]}, "at least two"),
        ("seat", {"levels": ["bed", "throne"]}, "'throne'.*not seen"),
        ("x0", {"by": "seat"}, "'seat' varies within cases"),
        ("x0", {"confidence": 95}, "between 0 and 1"),
    ],
)
def test_refusals(market, market_model, feature, options, message):
    with pytest.raises(ValueError, match=message):
        marginal_effects(market_model, market[0], feature, **options)


def test_levels_have_no_elasticity(market, market_model):
    with pytest.raises(ValueError, match=r"'seat=hard' is a level.*marginal_effects"):
        elasticities(market_model, market[0], "seat")


def test_a_suffix_that_is_no_alternative_makes_no_attribute():
    X, y = load_election(return_X_y=True)
    X = X[["age"]].add_suffix("_2000")
    with pytest.raises(ValueError, match="age_2000"):
        elasticities(LogitClassifier().fit(X, y), X, ("age", 2000))
