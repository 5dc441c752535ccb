import numpy as np
import pytest

from tests.helpers import dummy_design, long_model, softmax_by_case


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("alpha", [1e-4, 0.03, 10.0])
def test_elastic_net_is_optimal_with_collinear_columns(uneven, alpha, l1_ratio):
    X, y = uneven
    X = X.assign(
        copy=X["x0"], mix=X["x0"] - X["x1"], large=1e4 * np.sin(X["x1"] * 9), z0=X["z0"] + 50
    )
    weight = 1 + X["case"] % 3
    model = long_model(alpha=alpha, l1_ratio=l1_ratio).fit(X, y, sample_weight=weight)
    design, coef = dummy_design(model, X), model.coef_table()["coef"].to_numpy()
    residual = weight * (softmax_by_case(design @ coef, X["case"]) - y)
    gradient = design.T @ residual / weight[y == 1].sum()

    np.testing.assert_allclose(gradient[:3], 0, atol=1e-9)
    slope, coef = gradient[3:] + alpha * (1 - l1_ratio) * coef[3:], coef[3:]
    np.testing.assert_allclose((slope + alpha * l1_ratio * np.sign(coef))[coef != 0], 0, atol=1e-7)
    assert (np.abs(slope) <= alpha * l1_ratio + 1e-7).all()


def test_a_penalised_fit_prints_no_inference(uneven):
    model = long_model(alpha=0.1).fit(*uneven)
    assert model.coef_table().drop(columns="coef").isna().all().all()
    text = str(model.summary())
    assert "alpha > 0" in text
    assert not any(word in text for word in ("AIC", "LR test", "Wald"))
