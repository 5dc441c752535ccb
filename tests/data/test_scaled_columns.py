"""A fit refuses what a scaler did to columns whose units matter, and nothing else."""

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing

from sklearn_choice import ConditionalLogitClassifier
from tests.helpers import long_model

SCALERS = [
    preprocessing.StandardScaler(),
    preprocessing.StandardScaler(with_mean=False),
    preprocessing.RobustScaler(),
    preprocessing.MinMaxScaler(),
    preprocessing.MinMaxScaler((-1, 1)),
    preprocessing.MaxAbsScaler(),
    preprocessing.PowerTransformer(),
    preprocessing.QuantileTransformer(n_quantiles=50),
]
FOR_ATTRIBUTES = [
    preprocessing.StandardScaler(with_std=False),
    preprocessing.RobustScaler(with_centering=False),
    preprocessing.RobustScaler(quantile_range=(10, 90), unit_variance=True),
    preprocessing.RobustScaler(quantile_range=(30, 70)),
    preprocessing.MinMaxScaler((1, 10)),
    preprocessing.QuantileTransformer(n_quantiles=50, output_distribution="normal"),
]
RNG = np.random.default_rng(0)
COLUMNS, CHOSEN = ["x_a", "x_b", "x_c"], RNG.choice(list("abc"), 200)
COSTS = RNG.gamma(4, [5, 10, 20], (200, 3))


def fit_wide(values, **params):
    X = pd.DataFrame(values, columns=COLUMNS)
    return ConditionalLogitClassifier(layout="wide", attributes=["x"], **params).fit(
        X, CHOSEN[: len(X)]
    )


@pytest.mark.parametrize("scaler", SCALERS + FOR_ATTRIBUTES, ids=repr)
@pytest.mark.parametrize(
    "values", [COSTS, COSTS.round() * [1, 1, 0], COSTS.astype("float32")], ids=range(3)
)
def test_an_attribute_scaled_column_by_column(scaler, values):
    with pytest.raises(ValueError, match=r"attribute 'x' has .*one by one.*passthrough"):
        fit_wide(scaler.fit_transform(values))


@pytest.mark.parametrize("scaler", [*SCALERS, FOR_ATTRIBUTES[-1]], ids=repr)
def test_a_scaled_offset(uneven, scaler):
    X, y = uneven
    with pytest.raises(ValueError, match=r"offset 'x1' has .*was scaled"):
        long_model(offset="x1").fit(X.assign(x1=scaler.fit_transform(X[["x1"]])), y)


@pytest.mark.parametrize("scaler", [SCALERS[0], *SCALERS[2:5], SCALERS[-1]], ids=repr)
def test_scaled_weights(uneven, scaler):
    X, y = uneven
    with pytest.raises(ValueError, match=r"weight.*scaled"):
        long_model(weight="z0").fit(X.assign(z0=scaler.fit_transform(np.exp(X[["z0"]]))), y)


@pytest.mark.parametrize(
    "values",
    [
        RNG.integers(0, 2, (200, 3)) * 1.0,
        RNG.integers(0, [3, 4, 6], (200, 3)) / [2, 3, 5],
        RNG.integers(0, 32, (200, 3)) / 31,
        RNG.uniform(-0.02, 1.02, (200, 3)).clip(0, 1).round(2),
        RNG.normal(0.5, 1.5, (200, 3)).clip(0, 1),
        RNG.permuted(np.tile([[-1.0], [1.0]], (100, 3)), axis=0),
        RNG.permuted(np.tile([[-1], [1]], (100, 3)), axis=0) * np.log([1.1, 1.2, 1.5]),
        (COSTS - COSTS.mean()) / COSTS.std(),
        COSTS / COSTS.max(),
        COSTS / COSTS.sum(axis=1, keepdims=True),
        COSTS / 20 / np.maximum(COSTS / 20, 1),
    ],
    ids=[
        "dummies",
        "levels",
        "one grid",
        "rounded",
        "clipped",
        "effects",
        "balanced",
        "pooled",
        "divided",
        "shares",
        "capped",
    ],
)
def test_designed_levels_and_a_common_scale_fit(values):
    assert len(fit_wide(values).coef_) == 1


def test_harmless_scaling_fits(uneven):
    own = {"alternative_specific": ["x"]}
    scaled = fit_wide(SCALERS[0].fit_transform(COSTS), **own)
    assert scaled.log_likelihood_ == pytest.approx(fit_wide(COSTS, **own).log_likelihood_)
    X, y = uneven
    for weight in (np.exp(X["z0"] - X["z0"].max()), X["case"] % 3 / 2):
        long_model(weight="w").fit(X.assign(w=weight), y)


def test_one_column_standardised_by_itself():
    with pytest.raises(ValueError, match="'x_c' has mean 0 and variance 1"):
        fit_wide(np.c_[COSTS[:, :2], preprocessing.scale(COSTS[:, 2])])


@pytest.mark.parametrize(("norm", "others"), [("l2", {}), ("l2", {"z": 9}), ("l1", {"z": 9})])
def test_normalised_rows(norm, others):
    X = pd.DataFrame(COSTS, columns=COLUMNS).assign(**others)
    X = preprocessing.Normalizer(norm).set_output(transform="pandas").fit_transform(X)
    with pytest.raises(ValueError, match="Normalizer"):
        ConditionalLogitClassifier(layout="wide", attributes=["x"]).fit(X, CHOSEN)


@pytest.mark.parametrize("scaler", [preprocessing.MinMaxScaler(), preprocessing.MaxAbsScaler()])
def test_whole_prices_with_round_ranges(scaler):
    prices = np.random.default_rng(0).integers(0, [21, 26, 41], (200, 3))
    with pytest.raises(ValueError, match="one by one"):
        fit_wide(scaler.fit_transform(prices))
    fit_wide(prices / 40)
    fit_wide(np.random.default_rng(0).integers(0, 21, (200, 3)) / 20)


@pytest.mark.parametrize("trials", [(1, 30), (2, 9), (5, 200), (17, 18)], ids=str)
@pytest.mark.parametrize("stored", [np.float64, np.float32, lambda values: values.round(4)])
def test_fractions_that_reach_one_fit(trials, stored):
    rng = np.random.default_rng(0)
    for n_cases in (20, 40, 200):
        n = rng.integers(*trials, (n_cases, 3))
        fractions = rng.integers(0, n) / n
        fractions[[0, 1, 2], [0, 1, 2]] = 1
        fit_wide(stored(fractions))


def test_a_normalised_attribute_beside_text():
    X = pd.DataFrame(preprocessing.normalize(COSTS), columns=COLUMNS).assign(sex=["f", "m"] * 100)
    with pytest.raises(ValueError, match="Normalizer"):
        ConditionalLogitClassifier(layout="wide", attributes=["x"]).fit(X, CHOSEN)


def test_shares_beside_a_rare_flag_fit():
    X = pd.DataFrame(preprocessing.normalize(COSTS, "l1"), columns=COLUMNS)
    ConditionalLogitClassifier(layout="wide", attributes=["x"]).fit(
        X.assign(z=X.index > 99), CHOSEN
    )
