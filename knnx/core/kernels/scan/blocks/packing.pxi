# Putting similar rows in the same blocks, and finding the boxes.
#
# Uses: base/numbers, base/checkpoint, base/matrix, collect/neighbors, scan/blocks/storage,
# scan/blocks/keys

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memset

from knnx.core.simd cimport *

cdef enum:
    SAMPLED_PAIRS = 8
    PACKING_WORK = 4  # Copying a cell takes about as long as this many terms.


cdef struct Sorting:
    const Blocks* blocks
    const Matrix* rows
    double* spreads  # one for each column
    double* buffers  # room for two rows
    Checkpoint checkpoint


cdef int sort_into_blocks(Sorting* sorting, Neighbor* items, Py_ssize_t count) except -1 nogil:
    """Halve the rows again and again. A cut never runs through a block of a lower level."""
    if count <= BLOCK:
        return 0
    cdef Py_ssize_t column = most_spread_column(sorting, items, count), unit = BLOCK, at
    cdef double cell
    for at in range(count):
        cell = read_cells(sorting.rows, row_at(sorting.rows, items[at].row), column, 1, &cell)[0]
        items[at].ordinal = ordinal_of(cell)
    while unit * BLOCK < count:
        unit *= BLOCK
    cdef Py_ssize_t cut = ceil_divide(count, unit) // 2 * unit
    quickselect(items, count, cut)
    add_work(&sorting.checkpoint, count * SORT_WORK // 4 + SAMPLED_PAIRS * sorting.rows.n_columns)
    sort_into_blocks(sorting, items, cut)
    return sort_into_blocks(sorting, items + cut, count - cut)


cdef Py_ssize_t most_spread_column(
    Sorting* sorting, const Neighbor* items, Py_ssize_t count
) noexcept nogil:
    """The column that adds the most to the sums between a few pairs of the rows."""
    cdef const Blocks* blocks = sorting.blocks
    cdef Py_ssize_t n_columns = blocks.n_columns, step = count // (2 * SAMPLED_PAIRS)
    cdef Py_ssize_t best = 0, pair, column
    cdef const double* first
    cdef const double* second
    cdef double lanes[LANES]
    memset(sorting.spreads, 0, n_columns * sizeof(double))
    for pair in range(SAMPLED_PAIRS):
        first = read_row(sorting.rows, items[pair * step].row, sorting.buffers)
        second = read_row(
            sorting.rows, items[(SAMPLED_PAIRS + pair) * step].row, sorting.buffers + n_columns
        )
        for column in range(n_columns):
            store(lanes, term_of(
                blocks.term, splat(first[column]), splat(second[column]),
                splat(blocks.weights[column]),
            ))
            sorting.spreads[column] += lanes[0]
    for column in range(n_columns):
        if sorting.spreads[column] > sorting.spreads[best]:
            best = column
    return best


cdef void pack_block(Blocks* blocks, const Matrix* rows, Py_ssize_t block) noexcept nogil:
    cdef double* cells = blocks.levels[0].lows + block_start(blocks, block)
    cdef Py_ssize_t first = block * BLOCK, size = block_size(blocks.levels, block), at
    read_columns(rows, blocks.numbers + first, size, cells, BLOCK)
    for at in range(size):
        if blocks.term == BRAY_CURTIS:
            blocks.norms[first + at] = norm_of(blocks, cells + at, BLOCK)
        elif blocks.term == NAN_EUCLIDEAN:
            mark_present(blocks, cells + at, BLOCK, blocks.present + (first + at) * blocks.n_words)


cdef void set_box(Blocks* blocks, Py_ssize_t level, Py_ssize_t entry) noexcept nogil:
    """Enclose a block of the level below. A NaN adds no term, so its column gets no bounds."""
    cdef const Level* below = blocks.levels + level - 1
    cdef Py_ssize_t source = block_start(blocks, entry), size = block_size(below, entry), at, _
    cdef Py_ssize_t target = block_start(blocks, entry // BLOCK) + entry % BLOCK
    cdef double low, high
    for _ in range(blocks.n_columns):
        low, high = INFINITY, -INFINITY
        for at in range(source, source + size):
            if below.lows[at] != below.lows[at]:
                low, high = -INFINITY, INFINITY
                break
            low, high = min(low, below.lows[at]), max(high, below.highs[at])
        blocks.levels[level].lows[target], blocks.levels[level].highs[target] = low, high
        source += BLOCK
        target += BLOCK
