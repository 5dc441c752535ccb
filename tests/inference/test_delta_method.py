import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_choice import ConditionalLogitClassifier, OmittedTermWarning
from sklearn_choice.inference import delta_method
from tests.reference import load_reference

KEYS = {"case": "traveller", "alternative": "mode"}


def test_matches_the_symbolic_gradient(travel):
    X, y = travel
    features = ["gcost", "wait", "income"]
    model = ConditionalLogitClassifier(**KEYS, features=features, cluster="size")
    table = model.fit(X.assign(income=X["income"] + 1000), y).coef_table(0.9)
    found = delta_method(
        model,
        lambda b: {"wait": b["wait"], "product": b["const", "bus"] * b["gcost"]},
        confidence=0.9,
    )
    assert_allclose(found.loc["wait"], table.loc["wait", ""].drop(["z", "p_value"]))
    gradient = np.zeros(len(table))
    gradient[[0, 3]] = table["coef"].iloc[[3, 0]]
    assert found.loc["product", "std_err"] ** 2 == pytest.approx(
        gradient @ model.covariance_ @ gradient
    )


def test_an_omitted_term_withholds_the_error(travel):
    X, y = travel[0].assign(twice=2 * travel[0]["wait"]), travel[1]
    with pytest.warns(OmittedTermWarning):
        model = ConditionalLogitClassifier(**KEYS, features=["gcost", "wait", "twice"]).fit(X, y)
    table = delta_method(model, lambda b: {"one": b["wait"], "both": b["wait"] + 2 * b["twice"]})
    assert table["std_err"].isna().tolist() == [True, False]
    with pytest.raises(ValueError, match="no term 'fare'"):
        delta_method(model, lambda b: b["fare"])


def test_a_value_of_time_matches_r():
    expected, X, y, _ = load_reference("modecanada_formula", shuffle=True)
    keys = {"case": "case", "alternative": "alt", "formula": expected["spec"]["formula"]}
    table = delta_method(
        ConditionalLogitClassifier(**keys).fit(X, y),
        lambda b: 60 * (b["log(ivt)"] / 200) / (b["cost"] + b["cost:log(income)"] * np.log(45)),
    )
    reference = expected["extras"]["nonlinear"]
    assert_allclose(table.iloc[0, :2], [reference["value"], reference["se"]], rtol=1e-6)
