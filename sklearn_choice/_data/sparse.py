"""The features of X that are mostly zero, read as one matrix and never one by one."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_choice._data.layout import Layout
from sklearn_choice._data.table import Table
from sklearn_choice._data.values import read_numbers
from sklearn_choice._typing import Name

#: Up to this many columns, or levels of one, are quicker as dense ones.
FEW_COLUMNS = 50
# A fuller column is a quantity, which may lie far from zero or not apply to some alternative.
_MAX_DENSITY = 0.5
_SAMPLED_ROWS = 1000


def read_sparse(table: Table, layout: Layout, *, first: bool) -> tuple[Layout, Any]:
    """Return the CSR matrix of ``layout.sparse``, or None; the `first` reading picks those."""
    if not first:
        return layout, _matrix_of(table, layout.sparse) if layout.sparse else None
    names = _stored_sparse(table, layout)
    if len(names) <= FEW_COLUMNS:
        return layout, None
    matrix = _matrix_of(table, names)
    sample = matrix[np.random.default_rng(0).integers(table.n_rows, size=_SAMPLED_ROWS)]
    rare = np.bincount(sample.indices, minlength=len(names)) <= _MAX_DENSITY * _SAMPLED_ROWS
    if np.count_nonzero(rare) <= FEW_COLUMNS:
        return layout, None
    if not rare.all():
        names, matrix = list(compress(names, rare.tolist())), matrix[:, rare]
    return replace(layout, sparse=names), matrix


def _stored_sparse(table: Table, layout: Layout) -> list[Name]:
    if sparse.issparse(table.matrix):
        stored = table.positions
    elif table.frame is not None and len(layout.features) > FEW_COLUMNS:
        stored = dict(compress(table.positions.items(), map(_skips_zeros, table.frame.dtypes)))
    else:
        return []
    return list(filter(stored.__contains__, layout.features))


def _skips_zeros(dtype: Any) -> bool:
    is_number = isinstance(dtype, pd.SparseDtype) and dtype.kind in "biuf"
    return is_number and not pd.isna(dtype.fill_value) and dtype.fill_value == 0


def _matrix_of(table: Table, names: list[Name]) -> Any:
    if table.matrix is None:
        matrix = _from_frame(table, names).tocsr()
    elif names == table.header.names:
        matrix = sparse.csr_array(table.matrix)
    else:
        matrix = sparse.csr_array(table.matrix[:, [table.positions[name] for name in names]])
    # Products are quicker with short indices.
    index = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    places = (part.astype(index, copy=False) for part in (matrix.indices, matrix.indptr))
    return sparse.csr_array((matrix.data.astype(float, copy=False), *places), matrix.shape)


def _from_frame(table: Table, names: list[Name]) -> Any:
    table.require(names, "features")
    columns = []
    for name in names:
        column = table.column(name)
        if _skips_zeros(column.dtype):
            columns.append(column.array)
        else:
            values = read_numbers(column, f"The column {name!r}").astype(float)
            columns.append(pd.arrays.SparseArray(values, fill_value=0.0))
    values = np.concatenate([column.sp_values for column in columns], dtype=float)
    rows = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    starts = np.cumsum([0, *(column.npoints for column in columns)])
    return sparse.csc_array((values, rows, starts), (table.n_rows, len(names)))
