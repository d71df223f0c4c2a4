# What a fitted tree holds. Its leaves are stored for one of four paths:
#
#     exact    Float64, column by column, from which rows get their exact sums. Where several
#              queries visit a leaf, a float32 test comes first.
#     coded    Byte codes rule rows out, and the rest are verified from rows in their own type.
#     fine     The same, with codes of two bytes.
#     float32  Only those rows. Float32 arithmetic stands in for the codes.
#
# Uses: base/matrix, metric/formula, metric/rotation, tree/nodes, scan/coded/grid

from libc.stdint cimport int32_t, uint8_t


cdef struct Storage:
    Formula formula
    Shape shape
    Py_ssize_t n_columns
    Py_ssize_t n_terms  # the first columns, which are summed; only the exact path allows others
    double largest_magnitude  # of any cell
    const int32_t* order  # The row number at each position. Leaves hold runs of positions.
    # Under the cosine distance, zero rows stay out of the tree.
    const int32_t* zero_rows
    Py_ssize_t n_zero_rows

    double* boxes  # [node][column][low, high][child]
    double* columns  # [leaf][column][row], or NULL

    Matrix rows  # a copy in tree order or, if `adopted`, the fit's own array in its own order
    bint adopted
    double* float_origins  # The float32 filter reads a cell as (value - origin) * scale.
    double* float_scales
    double float_factor  # turns a distance into the filter's units

    # A rotated tree bounds rows by other coordinates, and verifies them from another tree's `rows`.
    const Rotation* rotation  # or NULL
    const int32_t* places  # each position's row there

    bint coded, has_coarse
    Codes codes, coarse
    uint8_t* code_boxes  # [node][word][low, high][child][4 columns]


cdef inline Row stored_row(const Storage* tree, Py_ssize_t position) noexcept nogil:
    return row_at(&tree.rows, stored_number(tree, position))


cdef inline Py_ssize_t stored_number(const Storage* tree, Py_ssize_t position) noexcept nogil:
    if tree.rotation != NULL:
        return tree.places[position]
    return tree.order[position] if tree.adopted else position
