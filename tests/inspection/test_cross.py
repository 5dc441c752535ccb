"""A mixed logit's full table of effects equals the one that moves each alternative alone."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_choice import MixedLogitClassifier
from sklearn_choice.datasets import make_choices
from sklearn_choice.inspection import elasticities, marginal_effects
from tests.helpers import widened

LONG = {"case": "case", "alternative": "alternative"}
PLAIN = {"features": ["x0", "x1"], **LONG}
SETTINGS = {
    "weights": PLAIN | {"weight": "weight"},
    "formula": LONG | {"formula": "x1 + x0 + I(x0 ** 2) + x0:z0"},
    "offset": LONG | {"features": ["x1"], "offset": "x0"},
    "own slopes": PLAIN | {"alternative_specific": ["x0"], "fit_intercept": False},
    "scale": PLAIN | {"scale": "wave"},
    "no errors": PLAIN | {"alpha": 0.01},
    "known persons": PLAIN | {"panel": "person"},
    "many labels": PLAIN | {"fit_intercept": False},
    "wide": {"layout": "wide", "attributes": ["x0", "x1"], "availability": "av"}
    | {"features": ["x0", "x1"]},
}


@pytest.mark.parametrize("name", SETTINGS)
def test_moving_all_together_equals_moving_each(name):
    X, y = make_choices(240, 4, 2, n_case_features=1, min_alternatives=2, random_state=0)
    X = X.assign(weight=1.0 + X["case"] % 3, person=X["case"] // 6, wave=X["case"] % 2)
    # Tastes differ, so that the spread has an error.
    X["x1"] *= np.where(X["person"] % 2, 1.0, -0.2)
    if name == "many labels":
        X["alternative"] = (X["alternative"] + X["case"]) % 16
    X = X.sample(frac=1, random_state=0)
    X, y = widened(X, y[X.index]) if name == "wide" else (X, y[X.index])
    model = MixedLogitClassifier(random=["x1"], n_draws=30, random_state=0, **SETTINGS[name])
    model.fit(X, y)
    model = model.condition_on(X[X["person"] < 20], y[X["person"] < 20]) if model.panel else model
    # Behind a step, the alternatives move one by one.
    behind = make_pipeline(FunctionTransformer().fit(X), model)
    for function, by in [(marginal_effects, None), (elasticities, "wave")]:
        table = function(model, X, "x0", by=by)
        assert_frame_equal(table, function(behind, X, "x0", by=by), rtol=1e-5, atol=1e-7)
        assert table["std_err"].notna().all() == (name != "no errors")
