import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from sklearn_choice import ConditionalLogitClassifierCV
from sklearn_choice.datasets import make_choices
from sklearn_choice.display import RegularizationPathDisplay
from tests.helpers import long_model


@pytest.fixture(scope="module")
def model():
    X, y = make_choices(150, 3, 8, n_case_features=1, random_state=0)
    model = ConditionalLogitClassifierCV(
        case="case", alternative="alternative", alphas=[0.1, 0.0, 0.01], cv=2
    )
    return model.fit(X.rename(columns={"z0": "$z$"}), y)


def test_curves_are_the_path_and_the_largest_are_named(model):
    display = RegularizationPathDisplay.from_estimator(make_pipeline(model))
    largest = np.abs(model.coef_).argmax()
    np.testing.assert_array_equal(
        display.lines_[0].get_xydata().T, [[0, 0.01, 0.1], model.coef_path_[[1, 2, 0], largest]]
    )
    np.testing.assert_array_equal(display.score_line_.get_ydata(), model.scores_.mean(0)[[1, 2, 0]])
    legend = [text.get_text() for text in display.ax_.get_legend().get_texts()]
    assert (len(legend), legend[-1], display.ax_.get_xscale()) == (8, "3 other terms", "symlog")
    display.figure_.canvas.draw()


def test_some_terms_on_given_axes(model):
    ax = plt.subplots()[1]
    display = RegularizationPathDisplay.from_estimator(
        model, terms=["$z$"], ax=ax, curve_kwargs={"lw": 3}
    )
    assert (display.ax_, display.score_ax_, display.terms) == (ax, None, ["$z$ (1)", "$z$ (2)"])
    np.testing.assert_array_equal(display.coef_path, model.coef_path_[:, -2:])
    assert display.lines_[0].get_linewidth() == 3
    assert display.lines_[0].get_label().startswith(r"\$z\$")


def test_another_model_is_refused(uneven):
    with pytest.raises(TypeError, match="needs a ConditionalLogitClassifierCV"):
        RegularizationPathDisplay.from_estimator(long_model().fit(*uneven))
