# The coded path on a rotated tree: its grid, and its queries' codes.
#
# Uses: base/numbers, base/memory, base/cells, metric/terms, metric/rotation, tree/extents,
# scan/coded/grid, tree/storage, scan/exact/state, scan/coded/state, scan/coded/queries,
# scan/coded/grid_fitting

from libc.stdint cimport int16_t, int32_t

cdef enum:
    BOXED_AXES = 48  # On later axes, nearly every box holds the query.


cdef int fit_rotated_grid(
    Grid* grid, const double[:, :, ::1] bands, stage_stops, Py_ssize_t n_fine, Memory memory
) except -1:
    """The axes are in order, and centred on 0."""
    cdef Py_ssize_t n_columns = bands.shape[2], rank, stage
    cdef double reach = 1
    allocate_grid(grid, SQUARE, n_columns, MIXED_CODES, memory)
    grid.n_boxed = min(n_columns, BOXED_AXES)
    grid.n_stages = len(stage_stops) + 1
    for stage, stop in enumerate([*stage_stops, grid.width]):
        grid.stage_stops[stage] = stop
        if stop <= round_up(n_fine, GRID_PADDING):
            grid.n_fine = stop
    for rank in range(n_columns):
        grid.lows[rank], grid.highs[rank] = extreme(bands, 0, rank), extreme(bands, 1, rank)
        reach = max(reach, -grid.lows[rank], grid.highs[rank])
    for rank in range(n_columns):
        grid.columns[rank], grid.centres[rank] = rank, grid.top / 2
        grid.origins[rank], grid.scales[rank] = -reach, grid.top / 2 / reach
    return 0


cdef void encode_rotated_queries(
    CodedScan* scan, const int32_t* active, Py_ssize_t n_active
) noexcept nogil:
    cdef const Rotation* rotation = scan.tree.rotation
    cdef double* coordinates = scan.exact.row_buffer
    cdef CodedQuery* coded
    cdef double error
    cdef Py_ssize_t at
    for at in range(n_active):
        if scan.exact.scope.first_position >= 0:
            error = read_own_coordinates(scan, active[at], coordinates)
        else:
            if at % TURNED_ROWS == 0:
                turn_queries(scan, active + at, min(n_active - at, TURNED_ROWS))
            error = scan.turned_errors[at % TURNED_ROWS]
            widen_as(
                scan.turned + at % TURNED_ROWS * rotation.width, NULL, rotation.n_columns,
                coordinates,
            )
        encode_query(<Square*>NULL, scan, active[at], coordinates)
        coded = scan.queries + active[at]
        coded.rotation_error = pair_error(scan.tree, error)
        coded.error += coded.rotation_error


cdef inline double pair_error(const Storage* tree, double query_error) noexcept nogil:
    """In grid steps, the most that the rotation changes a query's distance to any row."""
    return (query_error + tree.rotation.row_error) * tree.codes.grid.scales[0] * (1 + FLOAT_SLACK)


cdef double read_own_coordinates(
    const CodedScan* scan, Py_ssize_t query, double* coordinates
) noexcept nogil:
    """Returns their error."""
    cdef const Rotation* rotation = scan.tree.rotation
    cdef Py_ssize_t number = scan.tree.order[scan.exact.scope.first_position + query]
    cdef const int16_t* stored = rotation.coordinates + number * rotation.n_columns
    widen_as(stored, NULL, rotation.n_columns, coordinates)
    return rotation.row_error


cdef void turn_queries(CodedScan* scan, const int32_t* queries, Py_ssize_t count) noexcept nogil:
    cdef const Rotation* rotation = scan.tree.rotation
    cdef Py_ssize_t at
    for at in range(count):
        scan.turned_errors[at] = centre_row(
            rotation, query_at(&scan.exact, queries[at]), scan.centred + at * rotation.n_columns
        )
    turn_rows(rotation, scan.centred, count, scan.turned)
