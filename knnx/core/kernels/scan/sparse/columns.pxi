# Some rows' cells, sorted by column, so that one pass through them serves all of those rows.
#
# Uses: base/numbers, base/memory, scan/sparse/rows, scan/sparse/keys, scan/sparse/bounds

from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memset

from knnx.core.simd cimport LANES

cdef enum:
    DIGIT_BITS = 8  # of a column's number, in each pass of the radix sort
    N_DIGITS = 1 << DIGIT_BITS
    UNROLLED = 4  # vectors in one turn of a loop over the rows


cdef struct Entry:
    int32_t column, row  # The row is its place among those chosen.
    double cell


cdef struct Total:
    double* place
    double value


cdef struct Columns:
    Py_ssize_t n_rows, n_entries
    SparseRow* rows  # those chosen
    Entry* entries  # by column, and then one whose column no row has
    Entry* unsorted
    # A directory: the first entry of each bucket of 2 ** `bucket_shift` columns
    Py_ssize_t* bucket_starts
    Py_ssize_t n_buckets
    int bucket_shift
    double* lone_terms  # each entry's term for a query that lacks its column
    double* sizes  # of the rows; 0 for products
    double max_size
    # For up to LANES queries at a time
    Py_ssize_t stride  # `n_rows`, in whole turns of such a loop
    double* keys  # `stride` places for each query
    double* lane_totals  # a vector for each row, with a lane for each query
    Total* shared_totals  # of the pairs that both store the current column


cdef size_t lay_out_columns(Columns* columns, char* cursor) noexcept nogil:
    """For `n_rows` rows, which the caller then puts in `rows`, with `n_entries` cells in all."""
    cdef Py_ssize_t n_rows = columns.n_rows, n_entries = columns.n_entries
    columns.stride = round_up(n_rows, UNROLLED * LANES)
    columns.rows = <SparseRow*>carve(&cursor, n_rows * sizeof(SparseRow))
    columns.entries = <Entry*>carve(&cursor, (n_entries + 1) * sizeof(Entry))
    columns.unsorted = <Entry*>carve(&cursor, (n_entries + 1) * sizeof(Entry))
    columns.bucket_starts = <Py_ssize_t*>carve(&cursor, (n_entries + 2) * sizeof(Py_ssize_t))
    columns.lone_terms = <double*>carve(&cursor, n_entries * sizeof(double))
    columns.sizes = <double*>carve(&cursor, n_rows * sizeof(double))
    columns.keys = <double*>carve(&cursor, LANES * columns.stride * sizeof(double))
    columns.lane_totals = <double*>carve(&cursor, LANES * columns.stride * sizeof(double))
    columns.shared_totals = <Total*>carve(&cursor, LANES * n_rows * sizeof(Total))
    return <size_t>cursor


cdef void sort_by_column(const SparseFormula* formula, Columns* columns) noexcept nogil:
    cdef Py_ssize_t count = 0, number, at
    cdef int32_t last_column = 0
    cdef int shift = 0
    cdef SparseRow row
    cdef Entry entry
    columns.max_size = 0
    for number in range(columns.n_rows):
        row = columns.rows[number]
        columns.sizes[number] = 0 if sums_products(formula.kind) else size_of(formula, row)
        columns.max_size = max(columns.max_size, columns.sizes[number])
        for at in range(row.count):
            columns.entries[count] = Entry(row.columns[at], <int32_t>number, cell_at(row, at))
            last_column = max(last_column, row.columns[at])
            count += 1
    while last_column >> shift:
        columns.entries, columns.unsorted = columns.unsorted, columns.entries
        sort_by_digit(columns.unsorted, count, shift, columns.entries)
        shift += DIGIT_BITS
    columns.entries[count].column = INT32_MAX
    fill_directory(columns, last_column)
    for at in range(count):
        entry = columns.entries[at]
        columns.lone_terms[at] = (
            term_of(formula.kind, 0, entry.cell) * weight_of(formula, entry.column)
        )


cdef inline void sort_by_digit(
    const Entry* entries, Py_ssize_t count, int shift, Entry* ordered
) noexcept nogil:
    """Entries with the same digit keep their order."""
    cdef Py_ssize_t places[N_DIGITS]
    cdef Py_ssize_t total = 0, digit, at
    memset(places, 0, sizeof(places))
    for at in range(count):
        places[entries[at].column >> shift & N_DIGITS - 1] += 1
    for digit in range(N_DIGITS):
        places[digit], total = total, total + places[digit]
    for at in range(count):
        digit = entries[at].column >> shift & N_DIGITS - 1
        ordered[places[digit]] = entries[at]
        places[digit] += 1


cdef inline void fill_directory(Columns* columns, int32_t last_column) noexcept nogil:
    """Buckets are as narrow as they can be, with about one for each entry at most."""
    cdef Py_ssize_t* starts = columns.bucket_starts
    cdef int shift = 0
    cdef Py_ssize_t at
    while last_column >> shift > columns.n_entries:
        shift += 1
    columns.bucket_shift, columns.n_buckets = shift, (last_column >> shift) + 1
    memset(starts, 0, (columns.n_buckets + 1) * sizeof(Py_ssize_t))
    for at in range(columns.n_entries):
        starts[(columns.entries[at].column >> shift) + 1] += 1
    for at in range(columns.n_buckets):
        starts[at + 1] += starts[at]


cdef inline Py_ssize_t first_entry(const Columns* columns, int32_t column) noexcept nogil:
    """Of this column or a later one."""
    cdef Py_ssize_t bucket = min(column >> columns.bucket_shift, columns.n_buckets)
    cdef size_t first = columns.bucket_starts[bucket], count
    if columns.entries[first].column >= column:
        return first
    count = columns.bucket_starts[bucket + 1] - first + 1
    while count > 1:
        first += count // 2 & -<size_t>(columns.entries[first + count // 2 - 1].column < column)
        count -= count // 2
    return first
