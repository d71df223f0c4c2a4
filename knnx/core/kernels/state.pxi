# What a fitted tree holds, and what one batch of queries holds while it walks the tree.

cdef enum:
    MAX_STAGES = 8


cdef struct Grid:
    # A value sits at (value - origin) * scale on the grid, whose codes run from 0 to `top`.
    # The arrays list the columns that vary most first, and are padded with zeros to `width`.
    int32_t* columns
    double* origins
    double* scales
    double* lows   # the training rows' extent
    double* highs
    double* centres  # codes that queries count from, for dot products
    uint8_t* centre_codes
    Py_ssize_t width, stage_width, n_stages
    double top
    double steps   # grid steps in one unit of distance


cdef struct Store:
    Formula formula
    Shape shape
    Py_ssize_t n_columns
    const int32_t* order
    bint coded
    # The exact path
    double* boxes    # [node][column][low, high][child]
    double* columns  # [leaf][column][row]
    # The coded path
    Grid grid
    uint8_t* code_boxes  # [node][word][low, high][child][4 columns]
    uint8_t* codes       # [block of rows][word or two][row][4 or 8 columns]
    Py_ssize_t code_bytes  # for one row
    float* errors        # for each slot, at least the distance from the row to its code
    float* offsets       # for each stage and slot, the part of its score that no query changes
    Rows rows            # a copy in tree order, or if `adopted`, an array that nobody else holds
    bint adopted


cdef struct CodedQuery:
    # A row's score: constant + offset + sum_factor * its code sum + error_factor * its error.
    float sum_factor, error_factor
    float score_limit
    float constants[MAX_STAGES]
    double error   # at least the distance from the query to its code
    double excess  # at most the query's sum to the training rows' extent, in grid steps
    double slack   # for the rounding in a score
    double overhang  # at least the distance that clipping moved the query
    double reach     # at least the distance to any wanted row, in grid steps
    Py_ssize_t n_survivors


cdef struct Survivor:
    # Bounds on its distance from the query, in grid steps.
    float upper, lower
    int32_t position  # in tree order
    int32_t copies


cdef enum:
    # Up to this k the best rows are kept in order; above it, in a pool that is culled when full.
    MAX_ORDERED = 24


cdef struct Search:
    const Store* tree
    const double* queries
    Py_ssize_t n_queries
    # For each query: no wanted row has a sum above its limit, or a box bound above its box limit.
    double* limits
    double* box_limits
    # k nearest: `capacity` places for each query. Radius (k is 0): one list that grows.
    Py_ssize_t k, capacity
    Neighbor* found
    Neighbor* ordered  # room to sort one pool
    Neighbor* last_wanted
    int32_t* counts
    Py_ssize_t n_found, max_found
    # The coded path
    CodedQuery* coded
    uint8_t* query_codes
    uint8_t* query_box_codes
    double* units
    Survivor* survivors
    Py_ssize_t patience  # how many of a query's survivors may wait
    bint has_ceilings    # whether the k lowest sums are the k lowest keys
    float* ceilings      # for each query, its k lowest upper bounds, if k is up to MAX_ORDERED
    int32_t* arrivals    # the queries in the order of their homes, so that neighbours are close
    Py_ssize_t n_arrivals
    double pass_rates[MAX_STAGES]  # the share of queries that each stage has lately kept
    Py_ssize_t unboxed  # nodes to pass through before boxes are tried again
    # Interruption
    Py_ssize_t work
    PyObject* checkpoint


cdef inline const double* query_at(const Search* search, Py_ssize_t query) noexcept nogil:
    return search.queries + query * search.tree.n_columns


cdef inline const char* stored_row(const Store* tree, Py_ssize_t position) noexcept nogil:
    return row_address(tree.rows, tree.order[position] if tree.adopted else position)


cdef enum:
    WORK_BETWEEN_CHECKPOINTS = 1 << 25  # terms: about 10 ms at their slowest
    LIBM_WORK = 64  # terms that take as long as one call
    SORT_WORK = 128  # and as sorting one neighbour


cdef inline int account(Search* search, Py_ssize_t work) except -1 nogil:
    """Let Python raise KeyboardInterrupt, or cancel this thread, now and then."""
    search.work += work
    if search.work > WORK_BETWEEN_CHECKPOINTS:
        search.work = 0
        with gil:
            (<object>search.checkpoint)()
    return 0
