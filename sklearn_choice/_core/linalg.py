"""Symmetric matrices, handled so that the columns' units do not matter."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular

from sklearn_choice._typing import BoolArray, FloatArray

# A column is collinear if those before it leave less than this share of the variance
# that went into the combination, since rounding error grows with that, not with its own.
_COLLINEAR = 1e-12
# With AVX-512, OpenBLAS is twice as quick on narrow products of fewer multiplications than this.
_SMALL_PRODUCT, _NARROW = 900_000, 32


def as_array(matrix: Any) -> FloatArray:
    """Make a sparse matrix dense."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def side_by_side(*parts: Any) -> Any:
    """Join columns and matrices; the result is sparse if any part is."""
    if not any(map(sparse.issparse, parts)):
        return np.column_stack(parts)
    return sparse.hstack([sparse.csr_array(p.reshape(p.shape[0], -1)) for p in parts], "csr")


def quadratic_forms(rows: Any, matrix: FloatArray) -> FloatArray:
    """Return ``row @ matrix @ row`` for each of some dense or sparse rows."""
    if not sparse.issparse(rows) or rows.nnz > rows.shape[0] * len(matrix) / 12:
        rows = as_array(rows)
        return np.einsum("nk,nk->n", rows @ matrix, rows)
    rows, forms = rows.tocsr(), np.zeros(rows.shape[0])
    for row in np.flatnonzero(np.diff(rows.indptr)):
        entries = slice(rows.indptr[row], rows.indptr[row + 1])
        places, values = rows.indices[entries], rows.data[entries]
        forms[row] = values @ matrix[places[:, None], places] @ values
    return forms


def summed_products(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return ``left @ right.mT`` for ``(..., width, n)`` columns, in pieces that suit BLAS."""
    width, size = left.shape[-2:]
    if width**2 * size <= _SMALL_PRODUCT or width > _NARROW:
        return left @ right.mT
    step = _SMALL_PRODUCT // width**2
    pieces = [slice(start, start + step) for start in range(0, size, step)]
    return reduce(add, (left[..., piece] @ right[..., piece].mT for piece in pieces))


def solve_positive(matrix: FloatArray, right: FloatArray) -> FloatArray:
    """Solve by Cholesky; raise `LinAlgError` unless the matrix is positive definite."""
    if not right.size:
        return right.copy()
    # scipy.linalg.solve warns of ill conditioning that is only a matter of units.
    return lapack.dpotrs(_cholesky(matrix), right)[0]


def is_positive(matrix: FloatArray) -> bool:
    """Tell whether a symmetric matrix is positive definite."""
    return not matrix.size or not lapack.dpotrf(matrix.T)[1]


def independent_columns(gram: FloatArray) -> BoolArray:
    """Mark the columns that are not combinations of those before them."""
    independent = gram.diagonal() > 0
    varying = submatrix(gram, independent)
    independent[independent] = _independent(varying, varying.diagonal())
    return independent


def _independent(gram: FloatArray, variance: FloatArray) -> BoolArray:
    """Test all columns at once, or else half by half; `variance` is what went into each."""
    if len(gram) <= 1:
        return gram.diagonal() > _COLLINEAR * variance
    factor, failed = lapack.dpotrf(gram.T)
    if not failed:
        # Column k of the inverse holds the multipliers that leave a unit residual.
        inverse = lapack.dtrtri(factor, overwrite_c=True)[0]
        if (_COLLINEAR * (variance @ inverse**2) < 1).all():
            return np.ones(len(gram), dtype=bool)
    half = len(gram) // 2
    first = gram[:half, :half]
    kept = _independent(first, variance[:half])
    cross = gram[:half, half:][kept]
    mix = solve_positive(submatrix(first, kept), cross)
    rest = gram[half:, half:] - cross.T @ mix
    return np.append(kept, _independent(rest, variance[half:] + variance[:half][kept] @ mix**2))


def submatrix(matrix: FloatArray, kept: BoolArray) -> FloatArray:
    """Keep the marked rows and columns."""
    return matrix if kept.all() else matrix[np.ix_(kept, kept)]


def inverse_on(matrix: FloatArray, kept: BoolArray) -> FloatArray:
    """Invert the marked rows and columns, and put zeros elsewhere."""
    if not kept.any():
        return np.zeros(matrix.shape)
    upper = lapack.dpotri(_cholesky(submatrix(matrix, kept)), overwrite_c=True)[0]
    inverse = upper + upper.T
    np.fill_diagonal(inverse, upper.diagonal())
    return expand(inverse, kept)


def unit_axes(hessian: FloatArray, kept: BoolArray) -> FloatArray:
    """Return directions in the marked terms along which the Hessian is the identity."""
    factor = np.linalg.cholesky(submatrix(hessian, kept))
    axes = np.zeros((len(kept), len(factor)))
    axes[kept] = solve_triangular(factor, np.eye(len(factor)), lower=True).T
    return axes


def expand(matrix: FloatArray, kept: BoolArray) -> FloatArray:
    """Undo `submatrix`, with zeros in the other rows and columns."""
    if kept.all():
        return matrix
    result = np.zeros((len(kept), len(kept)))
    result[np.ix_(kept, kept)] = matrix
    return result


def _cholesky(matrix: FloatArray) -> FloatArray:
    # The transpose is the same matrix, in the order that LAPACK reads.
    factor, failed = lapack.dpotrf(matrix.T)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return factor
