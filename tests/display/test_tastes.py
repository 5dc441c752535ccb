import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sklearn_choice import LatentClassLogitClassifier, MixedLogitClassifier
from sklearn_choice.display import TasteDisplay
from tests.helpers import travel_model


def test_densities_are_those_of_the_fitted_distributions(travel):
    model = MixedLogitClassifier(
        case="traveller",
        alternative="mode",
        features=["gcost", "wait"],
        random={"gcost": "negative_lognormal", "wait": "normal"},
        fixed={"sd.gcost": 0.4},
        n_draws=20,
    ).fit(*travel)
    log_cost, wait, _, spread = model.coef_
    display = TasteDisplay.from_estimator(model, labels={"gcost": "Cost"})
    (cost, cost_density), (time, time_density) = (line.get_data() for line in display.line_)
    expected = stats.lognorm(0.4, scale=np.exp(log_cost)).pdf(-cost)
    np.testing.assert_allclose(cost_density, expected, atol=0.01 * expected.max())
    expected = stats.norm(wait, spread).pdf(time)
    np.testing.assert_allclose(time_density, expected, atol=0.01 * expected.max())
    assert display.line_[1].get_label() == f"{stats.norm(wait, spread).sf(0):.0%} above 0"
    assert [ax.get_title() for ax in display.ax_] == ["Cost", "wait"]


def test_classes_have_their_coefficients_intervals_and_shares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3, 2))
    tastes = np.where(np.arange(600)[:, None] < 400, [2, 0.5], [-2, 0.5])
    utility = np.einsum("njk,nk->nj", x, tastes) + rng.gumbel(size=(600, 3))
    case = np.arange(600).repeat(3)
    X = pd.DataFrame(x.reshape(-1, 2), columns=["a", "b"]).assign(case=case, person=case // 10)
    y = (utility == utility.max(axis=1, keepdims=True)).ravel()
    model = LatentClassLogitClassifier(case="case", panel="person", n_init=2).fit(X, y)
    display = TasteDisplay.from_estimator(model, terms="a", confidence=0.9)
    table = model.coef_table(0.9).loc[["class1.a", "class2.a"]]
    assert display.line_.get_xdata() == pytest.approx(table["coef"].to_numpy())
    ends = np.array(display.ax_.containers[0][2][0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends, table[["ci_lower", "ci_upper"]])
    assert [text.get_text() for text in display.ax_.texts] == ["67%", "33%"]


def test_a_logit_has_no_spread(travel):
    with pytest.raises(ValueError, match="same tastes"):
        TasteDisplay.from_estimator(travel_model().fit(*travel))
