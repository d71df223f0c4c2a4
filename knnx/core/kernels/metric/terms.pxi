# The term that each column adds to a row's sum. Kernels are compiled once for each `Term`.

from knnx.core.simd cimport *

ctypedef struct Square:
    char unused
ctypedef struct Absolute:
    char unused
ctypedef struct Largest:  # as Absolute, but only the largest term counts
    char unused
ctypedef struct Different:  # 1 where the cells differ
    char unused
ctypedef struct Product:  # minus the product of the cells; it takes no weights
    char unused

# A kernel takes a NULL pointer to one of these, which only selects its compiled form.
ctypedef fused Term:
    Square
    Absolute
    Largest
    Different
    Product

cdef enum TermName:
    SQUARE, ABSOLUTE, LARGEST, DIFFERENT, PRODUCT

TERMS = {
    "square": SQUARE, "absolute": ABSOLUTE, "largest": LARGEST, "different": DIFFERENT,
    "product": PRODUCT,
}


cdef inline Doubles combine(Term* term, Doubles query, Doubles row) noexcept nogil:
    """What `add_term` takes: the cells' difference, or their product."""
    return multiply(query, row) if Term is Product else subtract(query, row)


cdef inline Doubles add_term(
    Term* term, Doubles total, Doubles combined, const double* weights, Py_ssize_t column
) noexcept nogil:
    """`weights` may be NULL."""
    cdef Doubles value
    if Term is Product:
        value = subtract(splat(0), combined)
    elif Term is Square:
        value = multiply(combined, combined)
    elif Term is Different:
        value = is_nonzero(combined)
    else:
        value = absolute(combined)
    if Term is not Product and weights != NULL:
        value = multiply(value, splat(weights[column]))
    return maximum(total, value) if Term is Largest else add(total, value)


cdef inline double join_lanes(Term* term, Doubles totals) noexcept nogil:
    """For bounds only: the order of these additions depends on the target."""
    cdef double lanes[LANES]
    cdef double total = 0
    cdef Py_ssize_t lane
    store(lanes, totals)
    for lane in range(LANES):
        total = max(total, lanes[lane]) if Term is Largest else total + lanes[lane]
    return total
