# A block of rows outside any tree, each of which gets its exact sum.
#
# Uses: base/numbers, base/checkpoint, metric/terms, metric/formula, metric/keys, metric/sums,
# collect/first_limit, collect/collector, tree/zero_rows

from libc.stdint cimport int32_t, uint64_t

from knnx.core.simd cimport lowest_bit

from knnx.core.errors import KeyOverflow


cdef struct RowBlock:
    const Formula* formula
    Py_ssize_t n_columns
    double* columns  # float64, column by column, with room for whole tiles
    Py_ssize_t stride
    const int32_t* numbers
    Py_ssize_t size  # at most MAX_BLOCK
    uint64_t zero_rows  # under the cosine distance


cdef inline int scan_row_block(
    Collector* collector, const RowBlock* block, int32_t query, const double* cells
) except -1 nogil:
    cdef const Formula* formula = block.formula
    cdef Py_ssize_t n_columns = block.n_columns, size = block.size, row
    cdef double sums[MAX_BLOCK]
    cdef double key
    cdef uint64_t at_one = block.zero_rows  # the rows whose cosine distance is exactly 1
    if formula.unit_rows and is_zero_row(cells, n_columns):
        at_one = first_bits(size)
    sum_columns(formula, cells, block.columns, block.stride, size, n_columns, sums)
    if formula.term == PRODUCT and not all_finite(sums, size):  # NaN is within no limit.
        with gil:
            raise KeyOverflow
    cdef uint64_t near = values_within(sums, size, sum_limit(formula, key_limit(collector, query)))
    near = (near | at_one) & first_bits(size)
    while near:
        row = lowest_bit(near)
        near &= near - 1
        if is_allowed(collector, block.numbers[row]):
            key = key_of(formula, sums[row], cells, block.columns + row, block.stride, n_columns)
            offer(collector, query, 1 if at_one >> row & 1 else key, block.numbers[row])
    return add_work(&collector.batch.checkpoint, size * n_columns)
