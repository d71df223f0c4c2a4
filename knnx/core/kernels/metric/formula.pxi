# A metric as the kernels see it: a sum of terms, and how the key follows from that sum.
#
# A key is what rows are ranked by: the distance, or a cheaper value in the same order, such as the
# Euclidean distance's square.
#
# Uses: metric/terms

cimport cython

cdef enum KeyName:
    SUM  # The key is the sum.
    SHARE  # The key is the sum divided by `divisor`, as for Hamming and cosine.
    MINKOWSKI, HAVERSINE  # The sum only bounds the key, which needs libm.

KEYS = {"sum": SUM, "share": SHARE, "minkowski": MINKOWSKI, "haversine": HAVERSINE}


cdef struct Formula:
    TermName term
    const double* weights  # of the terms; NULL for none
    KeyName key
    double divisor  # of a share
    # For Minkowski. The sum gives another norm, which is at most `norm_ratio` times the key.
    double p
    const double* key_weights
    double norm_ratio
    bint unit_rows  # Rows have length 1, but for zero rows, whose key is always 1.


@cython.final
cdef class Measure:
    """A `Formula` for Python to pass around. It keeps the weights alive."""
    cdef Formula formula
    cdef const double[::1] weights, key_weights

    def __init__(
        self, term, weights=None, key="sum", divisor=1.0, p=0.0, key_weights=None,
        norm_ratio=1.0, unit_rows=False,
    ):
        self.weights = weights
        self.key_weights = key_weights
        self.formula = Formula(
            TERMS[term], NULL, KEYS[key], divisor, p, NULL, norm_ratio, unit_rows
        )
        if weights is not None:
            self.formula.weights = &self.weights[0]
        if key_weights is not None:
            self.formula.key_weights = &self.key_weights[0]


cdef inline bint key_follows_sum(const Formula* formula) noexcept nogil:
    """Whether a higher sum never has a lower key."""
    return formula.key in (SUM, SHARE)


cdef inline Py_ssize_t n_summed(const Formula* formula, Py_ssize_t n_columns) noexcept nogil:
    """How many of a row's first columns are its coordinates, which bounds see and which add a term.

    Only the key reads the others.
    """
    return 3 if formula.key == HAVERSINE else n_columns


cdef inline double weight_of(const Formula* formula, Py_ssize_t column) noexcept nogil:
    return 1 if formula.weights == NULL else formula.weights[column]


cdef inline double scale_of(const Formula* formula, Py_ssize_t column) noexcept nogil:
    """The factor on a column's cells that has the effect of its weight."""
    return distance_of(formula.term, weight_of(formula, column))
