"""Symmetric matrices, handled so that the columns' units do not matter."""

import numpy as np
from scipy.linalg import lapack

from sklearn_choice._typing import BoolArray, FloatArray

# A column is collinear if those before it leave less than this share of the variance
# that went into the combination, since rounding error grows with that, not with its own.
_COLLINEAR = 1e-12


def solve_positive(matrix: FloatArray, right: FloatArray) -> FloatArray:
    """Solve by Cholesky; raise `LinAlgError` unless the matrix is positive definite."""
    if not right.size:
        return right.copy()
    # scipy.linalg.solve warns of ill conditioning that is only a matter of units.
    _, solution, failed = lapack.dposv(matrix, right)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return solution


def is_positive(matrix: FloatArray) -> bool:
    """Tell whether a symmetric matrix is positive definite."""
    return not matrix.size or not lapack.dpotrf(matrix)[1]


def independent_columns(gram: FloatArray) -> BoolArray:
    """Mark the columns that are not combinations of those before them."""
    variance = np.diag(gram)
    if not gram.size:
        return np.ones(0, dtype=bool)
    factor, failed = lapack.dpotrf(gram)
    if not failed:
        # Column k of the inverse holds the multipliers that leave a unit residual.
        inverse = lapack.dtrtri(factor)[0]
        if (_COLLINEAR * (variance @ inverse**2) < 1).all():
            return np.ones(len(gram), dtype=bool)

    independent = np.zeros(len(gram), dtype=bool)
    factor, inverse = np.zeros(gram.shape), np.zeros(gram.shape)
    for column in np.flatnonzero(variance > 0):
        rest = gram[column, column:] - factor[:column, column] @ factor[:column, column:]
        multipliers = np.append(-inverse[:column, :column] @ factor[:column, column], 1.0)
        if rest[0] > _COLLINEAR * (variance[: column + 1] @ multipliers**2):
            independent[column] = True
            factor[column, column:] = rest / np.sqrt(rest[0])
            inverse[: column + 1, column] = multipliers / np.sqrt(rest[0])
    return independent


def submatrix(matrix: FloatArray, kept: BoolArray) -> FloatArray:
    """Keep the marked rows and columns."""
    return matrix if kept.all() else matrix[np.ix_(kept, kept)]


def inverse_on(matrix: FloatArray, kept: BoolArray) -> FloatArray:
    """Invert the marked rows and columns, and put zeros elsewhere."""
    inverse = solve_positive(submatrix(matrix, kept), np.eye(kept.sum()))
    return expand((inverse + inverse.T) / 2, kept)


def expand(matrix: FloatArray, kept: BoolArray) -> FloatArray:
    """Undo `submatrix`, with zeros in the other rows and columns."""
    if kept.all():
        return matrix
    result = np.zeros((len(kept), len(kept)))
    result[np.ix_(kept, kept)] = matrix
    return result
