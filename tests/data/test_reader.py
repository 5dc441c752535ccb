"""What the reader hands to a family, beside the columns of utility."""

import numpy as np
import pandas as pd
import pytest

from sklearn_choice._data.spec import NO_METADATA, Spec
from sklearn_choice._design.training import read_training
from tests.helpers import widened

LAYOUTS = {
    "long": {"case": "case", "alternative": "alternative"},
    "wide": {"layout": "wide", "attributes": ["x0", "x1"], "availability": "av"},
}


def read(X, y, layout, **params):
    X = X.assign(region=(X["case"] % 3).map(dict(enumerate("cab"))), survey=7 - X["case"] % 2)
    X, y = (X, y) if layout == "long" else widened(X, y)
    spec = Spec(**LAYOUTS[layout], traits=["z0", "region"], scale="survey", **params)
    return read_training(spec, X, y, NO_METADATA, owner="test"), X


@pytest.mark.parametrize("layout", LAYOUTS)
def test_traits_and_scales_reach_the_blocks(uneven, layout):
    training, X = read(*uneven, layout)
    design, z0 = training.design, uneven[0].groupby("case")["z0"].first()
    assert design.layout.features == ["x0", "x1"]
    assert design.trait_names == ["z0", "region=b", "region=c"]
    assert design.scale_levels == [6, 7]
    assert {"z0", "region", "survey"} < set(design.layout.columns_read)
    for data in (training, design.read(X[X["region"] != "a"])):
        for block in data.blocks:
            case = data.choices.ids[block.sets.cases]
            np.testing.assert_array_equal(block.traits, [z0[case], case % 3 == 2, case % 3 == 0])
            np.testing.assert_array_equal(block.sets.scale, 1 - case % 2)
    for column in ("region", "survey"):
        with pytest.raises(ValueError, match=f"level 9 in '{column}' was not seen"):
            design.read(X.assign(**{column: 9}))


def test_a_trait_may_be_a_feature_but_must_not_vary(uneven):
    X, y = uneven
    design = read(X, y, "long", features=["x0", "z0"])[0].design
    assert ("z0", 1) in design.terms.names
    with pytest.raises(ValueError, match="several values of the trait 'z0'"):
        read(X.assign(z0=X["x0"]), y, "long")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_terms_need_no_y(uneven, layout):
    training, X = read(*uneven, layout)
    alone = read_training(training.design.spec, X, None, NO_METADATA, owner="test")
    assert pd.Index(alone.design.terms.names).equals(pd.Index(training.design.terms.names))
