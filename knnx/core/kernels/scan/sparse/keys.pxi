# The exact key of two sparse rows.
#
# A column that neither row stores would add 0, so the other columns' terms, added left to right,
# give the bits of the same rows held densely.
#
# Uses: scan/sparse/rows

cimport cython
from libc.math cimport fabs

cdef enum Kind:
    SQUARE, ABSOLUTE, LARGEST, DIFFERENT, COSINE, PRODUCT, JACCARD

KINDS = {
    "square": SQUARE, "absolute": ABSOLUTE, "largest": LARGEST, "different": DIFFERENT,
    "cosine": COSINE, "product": PRODUCT, "jaccard": JACCARD,
}


cdef struct Formula:
    Kind kind
    const double* weights  # of the terms; NULL for none
    double divisor  # of the sum of different cells; otherwise 1


@cython.final
cdef class Measure:
    """A `Formula` for Python to pass around. It keeps the weights alive."""
    cdef Formula formula
    cdef const double[::1] weights

    def __init__(self, kind, weights, double divisor):
        self.weights = weights
        self.formula = Formula(KINDS[kind], NULL, divisor if KINDS[kind] == DIFFERENT else 1)
        if weights is not None:
            self.formula.weights = &self.weights[0]


cdef struct Comparison:
    double key
    Py_ssize_t n_shared  # columns that both rows store


cdef inline double weight_of(const Formula* formula, Py_ssize_t column) noexcept nogil:
    return 1 if formula.weights == NULL else formula.weights[column]


cdef inline double term_of(Kind kind, double left, double right) noexcept nogil:
    """Before its weight."""
    if kind in (SQUARE, COSINE):
        return (left - right) * (left - right)
    if kind in (ABSOLUTE, LARGEST):
        return fabs(left - right)
    return left * right if kind == PRODUCT else left != right


cdef inline double add_term(Kind kind, double total, double term) noexcept nogil:
    return max(total, term) if kind == LARGEST else total + term


cdef inline double key_of(const Formula* formula, double total, Py_ssize_t n_shared) noexcept nogil:
    if formula.kind == COSINE:
        return total / 2 if n_shared else 1
    if formula.kind == JACCARD:
        return total / (total + n_shared) if total else 0
    return 0 - total if formula.kind == PRODUCT else total / formula.divisor


cdef Comparison compare_rows(const Formula* formula, SparseRow query, SparseRow row) noexcept nogil:
    cdef Merge merge = Merge(0, 0, 0, 0, 0, False)
    cdef double total = 0, term
    cdef Py_ssize_t n_shared = 0
    while next_column(&merge, query, row):
        term = term_of(formula.kind, merge.left, merge.right) * weight_of(formula, merge.column)
        total = add_term(formula.kind, total, term)
        n_shared += merge.is_shared
    return Comparison(key_of(formula, total, n_shared), n_shared)
