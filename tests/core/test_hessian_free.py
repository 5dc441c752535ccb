import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklearn_choice._core.batches import Batches
from sklearn_choice._core.block import Block
from sklearn_choice._core.concave import penalised
from sklearn_choice._core.concave.maximum import maximize_concave
from sklearn_choice._core.logit import Logit
from sklearn_choice._core.parameters import Kind, Parameters
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.solver import Options
from sklearn_choice._core.sparse import SparseDesign
from sklearn_choice._core.specific import specific_design
from sklearn_choice._models.constraints import constrain, penalise

N_SLOTS, N_CASES, N_SPARSE = 4, 200, 120
NAMES = ["b", "c", "d", "price", *(f"x{number}" for number in range(N_SPARSE))]
TABLE = Parameters.of([(name, "") for name in NAMES], [Kind.CONSTANT] * 3 + [Kind.SLOPE] * 121)


def blocks(n_chosen=N_SLOTS):
    """Return two blocks with weights, offsets and uneven sets."""
    rng, shape, found = np.random.default_rng(0), (N_SLOTS, N_CASES), []
    for _ in range(2):
        chosen = rng.integers(n_chosen, size=N_CASES)
        sets = ChoiceSets(
            *shape,
            cases=slice(0, N_CASES),
            cells=slice(0, N_SLOTS * N_CASES),
            alternative=np.arange(N_SLOTS),
            available=(rng.random(shape) < 0.8) | (np.arange(N_SLOTS)[:, None] == chosen),
            offset=rng.normal(size=shape),
            chosen=chosen,
            weight=rng.uniform(1, 3, N_CASES),
        )
        constants = specific_design(sets, np.arange(-1, 3)[:, None], np.ones((1, N_CASES)))
        matrix = sparse.random_array((N_SLOTS * N_CASES, N_SPARSE), density=0.03, rng=rng)
        wide = SparseDesign(matrix.tocsr(), 4 + np.arange(N_SPARSE), N_SLOTS)
        price = 100 * rng.normal(size=(1, *shape))
        found.append(Block(sets, len(NAMES), price, np.array([3]), constants, wide))
    return Batches(found)


def both_fits(batches, parameters):
    found = penalised.maximize_penalised(Logit(), batches, parameters, Options())
    expected = maximize_concave(Logit(), batches, parameters, Options())
    assert found.hessian is None
    assert found.converged
    assert_allclose(found.loss, expected.loss, atol=1e-8)
    return found, expected


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("constrained", [False, True])
def test_same_optimum_as_with_a_hessian(l1_ratio, constrained, monkeypatch):
    monkeypatch.setattr(penalised, "_ENTERING", 10)
    table = TABLE
    if constrained:
        bounds = dict.fromkeys(NAMES[20:60], (0, 0.3)) | {"x7": (1, 2), "b": (None, -1)}
        table = constrain(table, {"x1": 0.7, "c": 0.2}, [["x2", "x3", "x4"]], bounds)
    table = penalise(table, 2e-3, l1_ratio, {"x5": 0, "x6": 3})
    found, expected = both_fits(blocks(), table)
    assert_allclose(found.params, expected.params, atol=1e-6)
    assert_array_equal(found.params == 0, expected.params == 0)
    assert_array_equal(found.on_bound, expected.on_bound)


@pytest.mark.parametrize("distance", [0, 1e3])
def test_warm_start_saves_steps_and_never_misleads(distance):
    table = penalise(TABLE, 2e-3, 0.5, None)
    cold, _ = both_fits(blocks(), table)
    warm, _ = both_fits(blocks(), table.changed(..., start=cold.params + distance))
    assert warm.n_iter == (cold.n_iter if distance else 1)


def test_constant_that_nobody_chose_is_separated():
    found, expected = both_fits(blocks(n_chosen=3), penalise(TABLE, 2e-3, 0, None))
    assert_array_equal(np.flatnonzero(found.unbounded), [2])
    assert_allclose(np.delete(found.params, 2), np.delete(expected.params, 2), atol=1e-6)
