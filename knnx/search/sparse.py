"""SciPy's sparse matrices and arrays, brought into the one form that the search reads.

SciPy is imported only once such a matrix has come, so arrays never wait for it to load.
"""

import sys
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

DOUBLE = np.dtype(np.float64)


class SparseRows(Protocol):
    """A SciPy matrix or array in CSR form, as far as knnx uses one."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    @property
    def size(self) -> int: ...
    def __getitem__(self, chosen: Any) -> "SparseRows": ...
    def astype(self, dtype: Any) -> "SparseRows": ...
    def copy(self) -> "SparseRows": ...
    def toarray(self) -> np.ndarray: ...


Rows: TypeAlias = np.ndarray | SparseRows


def is_sparse(rows: object) -> bool:
    if type(rows) is np.ndarray:
        return False
    issparse = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
    return issparse is not None and issparse(rows)


def as_csr(matrix: Any) -> SparseRows:
    """A CSR matrix with the cells of `matrix.toarray()`, each stored once, in order and not 0.

    It is `matrix` itself if that qualifies, and otherwise shares nothing with it.
    """
    if matrix.format == "csr" and _is_clean(matrix):
        return matrix
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    if rows.dtype.kind == "f" and rows.nnz <= matrix.nnz - 2:  # Some cell may have three parts.
        rows = _summed_in_order(matrix.tocoo(), rows)
    if rows.dtype.itemsize > DOUBLE.itemsize:
        with np.errstate(over="ignore"):  # A long double may be too large.
            rows = rows.astype(DOUBLE)
    rows.eliminate_zeros()
    return rows


def to_sparse(rows: Rows) -> SparseRows:
    """An array's cells that are not 0, as a CSR matrix. Such a matrix is returned as it is."""
    if not isinstance(rows, np.ndarray):
        return rows
    from scipy.sparse import csr_array

    is_half = rows.dtype.kind == "f" and rows.itemsize == 2  # which SciPy cannot hold
    return csr_array(rows.astype(np.float32 if is_half else rows.dtype.char, copy=False))


def stacked(tables: Sequence[Rows]) -> SparseRows:
    """A new CSR matrix with the rows of each table in turn."""
    from scipy.sparse import vstack

    return as_csr(vstack([to_sparse(table) for table in tables], format="csr"))


def _is_clean(rows: Any) -> bool:
    return (
        rows.has_canonical_format
        and len(rows.data) == len(rows.indices) == rows.indptr[-1]
        and rows.dtype.itemsize <= DOUBLE.itemsize
        and not (rows.data == 0).any()
    )


def _summed_in_order(cells: Any, summed: Any) -> Any:
    """`toarray` adds a cell's duplicates as they are stored, and `sum_duplicates` in any order."""
    places = cells.row.astype(np.int64) * cells.shape[1] + cells.col
    distinct, groups = np.unique(places, return_inverse=True)
    totals = np.zeros(len(distinct), cells.dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        np.add.at(totals, groups, cells.data)
    return type(summed)((totals, np.divmod(distinct, cells.shape[1])), cells.shape)
