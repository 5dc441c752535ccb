import numpy as np
import pytest

from sklearn_choice._core.logit import Logit
from sklearn_choice._core.sparse import SparseDesign
from sklearn_choice._core.specific import AlignedDesign
from sklearn_choice._data.spec import NO_METADATA, Spec
from sklearn_choice._design.training import read_training
from sklearn_choice.datasets import make_choices


@pytest.fixture(params=[AlignedDesign, SparseDesign])
def block(request):
    X, y = make_choices(
        150, 4, 3, n_case_features=2, min_alternatives=2, shuffle=True, random_state=1
    )
    X["w"], X["offset"] = 1 + X["case"] % 3, np.sin(np.arange(len(X)))
    if request.param is SparseDesign:
        X["alternative"] += 3 * (X["case"] % 5)
    spec = Spec(
        case="case",
        alternative="alternative",
        weight="w",
        offset="offset",
        base_alternative=1,
        case_specific={"z0": None, "z1": [1, 2]},
        alternative_specific=["x1"],
    )
    block = read_training(spec, X, y, NO_METADATA, owner="test").blocks.items[-1]
    assert isinstance(block.specific, request.param)
    return block


def test_derivatives_match_finite_differences(block):
    params = np.random.default_rng(0).normal(scale=0.3, size=block.n_terms)
    loss = Logit().loss(block, params, True)
    steps = 1e-5 * np.eye(len(params))
    pairs = [
        (Logit().loss(block, params + h, False), Logit().loss(block, params - h, False))
        for h in steps
    ]
    np.testing.assert_allclose(
        [(up.value - down.value) / 2e-5 for up, down in pairs], loss.gradient, atol=1e-6
    )
    np.testing.assert_allclose(
        [(up.gradient - down.gradient) / 2e-5 for up, down in pairs], loss.hessian, atol=1e-6
    )
    np.testing.assert_allclose(
        -Logit().scores(block, params) @ block.sets.weight, loss.gradient, atol=1e-10
    )


def test_dense_design_gives_the_same_utilities(block):
    params = np.random.default_rng(0).normal(size=block.n_terms)
    expected = np.tensordot(params, block.dense(), 1) + block.sets.fixed_utility
    np.testing.assert_allclose(block.utility(params), expected, atol=1e-12)


@pytest.mark.parametrize(("n_alternatives", "n_features"), [(2, 21), (4, 9), (4, 35)])
def test_hessian_of_a_large_block_is_the_textbook_one(n_alternatives, n_features):
    X, y = make_choices(
        3000, n_alternatives, n_features, n_case_features=1, min_alternatives=2, random_state=0
    )
    spec = Spec(case="case", alternative="alternative", weight="w")
    training = read_training(spec, X.assign(w=1 + X["case"] % 3), y, NO_METADATA, owner="test")
    block = training.blocks.items[0]
    params = np.random.default_rng(0).normal(scale=0.3, size=block.n_terms)
    proba, columns = Logit().proba(block, params), block.dense()
    centred = columns - (columns * proba).sum(axis=1, keepdims=True)
    expected = np.einsum("ajn,bjn,jn->ab", centred, centred, proba * block.sets.weight)
    np.testing.assert_allclose(Logit().loss(block, params, True).hessian, expected, atol=1e-8)
