"""With handle_unknown="ignore", what the fit never saw counts as 0."""

import numpy as np
import pytest

from sklearn_choice import (
    FixedEffectsLogit,
    LatentClassLogitClassifier,
    LogitClassifier,
    MixedLogitClassifier,
    NestedLogitClassifier,
)
from tests.helpers import dummy_design, long_model, softmax_by_case

KEYS = {"case": "case", "alternative": "alternative"}
MODELS = {
    "logit": long_model(),
    "formula": long_model(formula="x0 + x1 * seat"),
    "multinomial": LogitClassifier(features=["x0", "seat"]),
    "nested": NestedLogitClassifier(**KEYS, nests={"a": [0, 1]}),
    "mixed": MixedLogitClassifier(**KEYS, random=["x0"], n_draws=20),
    "classes": LatentClassLogitClassifier(**KEYS, n_init=1, alpha=0.01),
    "fixed effects": FixedEffectsLogit(case="case", features=["x0", "seat"]),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_an_unseen_level_is_the_reference(uneven, model):
    X, y = uneven
    X = X.assign(seat=np.array(["a", "b", "c"])[X.index % 3])
    with pytest.raises(ValueError, match=r"level 'new'.*handle_unknown='ignore'"):
        model.set_params(handle_unknown="error").fit(X, y).predict_utility(X.replace("b", "new"))
    model.set_params(handle_unknown="ignore").fit(X, y)
    found, expected = (model.predict_utility(X.replace("b", level)) for level in ("new", "a"))
    np.testing.assert_allclose(found, expected)


def test_an_unseen_one_of_many_levels(uneven):
    X, y = uneven
    X = X.assign(shop="shop_" + (X.index % 80).astype(str))
    model = long_model(alpha=0.01, handle_unknown="ignore").fit(X, y)
    found, expected = (model.predict_proba(X.replace("shop_7", s)) for s in ("new", "shop_0"))
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("params", [{}, {"alternative_specific": ["x1"], "base_alternative": 1}])
def test_an_unseen_alternative_has_only_generic_terms(uneven, params):
    X, y = uneven
    X = X.assign(x1=X["x1"] + 5, z0=X["z0"] + 5)
    model = long_model(handle_unknown="ignore", **params).fit(X, y)
    new = X.assign(alternative=X["alternative"].replace(2, 9))
    utility = dummy_design(model, new) @ model.coef_table()["coef"].to_numpy()
    np.testing.assert_allclose(model.predict_proba(new)[:, 1], softmax_by_case(utility, X["case"]))
    assert 0 < model.score(new, y) < 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["nested", "mixed", "classes"])
def test_an_unseen_alternative_is_like_a_base_outside_any_nest(uneven, name):
    X, y = uneven
    model = MODELS[name].set_params(handle_unknown="ignore", base_alternative=3).fit(X, y)
    new = X.assign(alternative=X["alternative"].replace(3, 9))
    np.testing.assert_allclose(model.predict_proba(new), model.predict_proba(X))
