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

# A cosine distance is 1 minus the sum of products, unless it is below this and so loses digits.
cdef const double NEARLY_PARALLEL = 0.01


cdef struct SparseFormula:
    Kind kind
    const double* weights  # of the terms; NULL for none, as always for products
    double divisor  # of a sum that is not of products
    # COSINE has unit rows. So may SQUARE: that is the cosine distance with the bits of dense rows.
    bint unit_rows


@cython.final
cdef class SparseMeasure:
    """A `SparseFormula` for Python to pass around. It keeps the weights alive."""
    cdef SparseFormula formula
    cdef const double[::1] weights

    def __init__(self, kind, weights, double divisor, bint unit_rows):
        self.weights = weights
        self.formula = SparseFormula(
            KINDS[kind], NULL, 1 if kind == "cosine" else divisor, unit_rows
        )
        if weights is not None:
            self.formula.weights = &self.weights[0]


cdef struct Comparison:
    double key
    Py_ssize_t n_shared  # columns that both rows store


cdef inline double weight_of(const SparseFormula* formula, Py_ssize_t column) noexcept nogil:
    return 1 if formula.weights == NULL else formula.weights[column]


cdef inline bint sums_products(Kind kind) noexcept nogil:
    return kind in (COSINE, PRODUCT)


cdef inline bint has_whole_terms(const SparseFormula* formula, bint all_whole) noexcept nogil:
    """Whether the key comes from a sum of whole numbers. `all_whole` says that the cells are."""
    if formula.weights != NULL or formula.kind == LARGEST:
        return False
    return all_whole or formula.kind in (DIFFERENT, JACCARD)


cdef inline double term_of(Kind kind, double left, double right) noexcept nogil:
    """Before its weight."""
    if kind == SQUARE:
        return (left - right) * (left - right)
    if kind in (ABSOLUTE, LARGEST):
        return fabs(left - right)
    return left * right if sums_products(kind) else left != right


cdef inline double add_term(Kind kind, double total, double term) noexcept nogil:
    return max(total, term) if kind == LARGEST else total + term


cdef inline double key_of(
    const SparseFormula* formula, double total, double n_stored
) noexcept nogil:
    """`n_stored` counts the cells of both rows."""
    if formula.kind == JACCARD:
        return total / max((total + n_stored) / 2, 1)
    if sums_products(formula.kind):
        return (formula.kind == COSINE) - total
    return total if formula.divisor == 1 else total / formula.divisor


cdef Comparison compare_rows(
    const SparseFormula* formula, SparseRow query, SparseRow row
) noexcept nogil:
    cdef Comparison found = sum_terms(formula, formula.kind, query, row)
    found.key = key_of(formula, found.key, query.count + row.count)
    if formula.kind == COSINE and found.key < NEARLY_PARALLEL:
        found.key = sum_terms(formula, SQUARE, query, row).key / 2
    elif formula.unit_rows and (query.count == 0 or row.count == 0):
        found.key = 1
    return found


cdef inline Comparison sum_terms(
    const SparseFormula* formula, Kind kind, SparseRow query, SparseRow row
) noexcept nogil:
    cdef Merge merge = Merge(0, 0, 0, 0, 0, False)
    cdef double total = 0, term
    cdef Py_ssize_t n_shared = 0
    while next_column(&merge, query, row):
        term = term_of(kind, merge.left, merge.right) * weight_of(formula, merge.column)
        total = add_term(kind, total, term)
        n_shared += merge.is_shared
    return Comparison(total, n_shared)
