# The term that each column adds to a row's sum, and all that a search needs to know of it.
#
# Loops over rows are compiled once for each `Term`. Other code asks `TermFacts`.

from libc.math cimport fabs, sqrt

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


cdef struct TermFacts:
    bint only_grows  # No term is negative, so part of a sum bounds the whole from below.
    bint scales  # Cells twice as large are twice as far apart, so a grid of codes can stand in.
    bint is_squared  # The sum is the square of a distance.
    bint keeps_largest  # Terms are not added: the largest counts.
    bint hides_bad_cells  # A sum may be finite although a cell is not.
    bint by_products  # Codes are compared by their dot product, not by their differences.
    Py_ssize_t codes_per_step  # of a row, in one vector operation


cdef inline TermFacts facts_of(TermName term) noexcept nogil:
    cdef TermFacts facts
    facts.only_grows = term != PRODUCT
    facts.scales = term != DIFFERENT
    facts.is_squared = term == SQUARE
    facts.keeps_largest = term == LARGEST
    facts.hides_bad_cells = term in (LARGEST, DIFFERENT)
    facts.by_products = term in (SQUARE, PRODUCT)
    facts.codes_per_step = 8 if term == ABSOLUTE else 4
    return facts


cdef inline TermName name_of(Term* term) noexcept nogil:
    if Term is Square:
        return SQUARE
    elif Term is Absolute:
        return ABSOLUTE
    elif Term is Largest:
        return LARGEST
    elif Term is Different:
        return DIFFERENT
    else:
        return PRODUCT


cdef inline bint by_products(Term* term) noexcept nogil:
    return facts_of(name_of(term)).by_products


cdef inline double distance_of(TermName term, double total) noexcept nogil:
    return sqrt(total) if facts_of(term).is_squared else total


cdef inline double sum_at(TermName term, double distance) noexcept nogil:
    return distance * distance if facts_of(term).is_squared else distance


cdef inline double add_gap(TermName term, double total, double gap) noexcept nogil:
    """`add_term` for one difference, where the bits do not matter."""
    cdef double value = sum_at(term, fabs(gap))
    return max(total, value) if facts_of(term).keeps_largest else total + value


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
