import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_choice._core.block import Block
from sklearn_choice._core.sets import ChoiceSets
from sklearn_choice._core.sparse import SparseDesign
from sklearn_choice._core.specific import specific_design

N_SLOTS, N_CASES, N_SPARSE = 3, 40, 12


@pytest.fixture(params=["aligned", "scattered"])
def blocks(request):
    """Return a block with every kind of column, and the same columns as generic ones."""
    rng, shape = np.random.default_rng(0), (N_SLOTS, N_CASES)
    labels = rng.permuted(np.indices(shape)[0], axis=0)
    aligned = request.param == "aligned"
    labels = np.sort(labels, axis=0) if aligned else labels
    sets = ChoiceSets(
        *shape,
        cases=slice(0, N_CASES),
        cells=slice(0, N_SLOTS * N_CASES),
        alternative=labels[:, 0] if aligned else labels,
        weight=rng.uniform(1, 2, N_CASES),
    )
    generic, varying = rng.normal(size=(2, *shape)), rng.normal(size=(1, *shape))
    trait = rng.normal(size=(1, N_CASES))
    matrix = sparse.random_array((N_SLOTS * N_CASES, N_SPARSE), density=0.3, format="csr", rng=rng)
    specific = specific_design(sets, np.array([[-1, 4], [2, 5], [3, 6]]), trait, varying)
    wide = SparseDesign(matrix, 7 + np.arange(N_SPARSE), N_SLOTS)
    columns = np.array(
        [
            *generic,
            *(trait * (labels == label) for label in (1, 2)),
            *(varying[0] * (labels == label) for label in (0, 1, 2)),
            *matrix.toarray().reshape(N_CASES, N_SLOTS, -1).T,
        ]
    )
    return (
        Block(sets, len(columns), generic, np.arange(2), specific, wide),
        Block(sets, len(columns), columns, np.arange(len(columns))),
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda block: block,
        lambda block: block.scaled(np.linspace(1, 2, N_CASES)),
        lambda block: block.with_terms(np.arange(block.n_terms) % 3 != 1),
        lambda block: block.with_terms(np.arange(block.n_terms) < 4),
        lambda block: block.with_terms(np.arange(block.n_terms) > 3),
    ],
)
def test_sparse_columns_equal_dense_ones(blocks, change):
    block, dense = map(change, blocks)
    rng = np.random.default_rng(1)
    coef, proba = rng.normal(size=block.n_terms), rng.dirichlet(np.ones(N_SLOTS), N_CASES).T
    assert_allclose(block.dense(), dense.generic)
    assert_allclose(block.utility(coef), dense.utility(coef))
    for name in ("gradient", "case_gradients", "covariance"):
        assert_allclose(getattr(block, name)(proba), getattr(dense, name)(proba), atol=1e-12)


def test_one_entry_in_each_cell_has_the_dense_covariance():
    rng, shape = np.random.default_rng(0), (N_SLOTS, N_CASES)
    columns, values = rng.integers(5, size=shape), rng.normal(size=shape)
    # The last column fills whole cases, so it has no variance.
    columns[:, :7], values[:, :7] = 5, 0.3
    design = SparseDesign.of_entries(values[None], columns[None], np.arange(6))
    proba, weight = rng.dirichlet(np.ones(N_SLOTS), N_CASES).T, rng.uniform(1, 2, N_CASES)
    dense = values * (columns == np.arange(6)[:, None, None])
    dense -= (dense * proba).sum(axis=1, keepdims=True)
    covariance = design.covariance(proba, weight)
    assert_allclose(covariance, np.einsum("ajn,bjn->ab", dense * proba * weight, dense), atol=1e-12)
    assert not covariance[5].any()
