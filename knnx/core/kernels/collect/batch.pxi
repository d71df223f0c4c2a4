# What every collector knows about its batch of queries.
#
# Uses: base/memory, base/checkpoint, collect/neighbors

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t


cdef struct Batch:
    Py_ssize_t n_queries
    Neighbor* cutoffs  # A query wants only the rows that precede its cutoff.
    const uint8_t* allowed  # a flag for each of the searcher's rows, or NULL for all
    int32_t first_row  # is added to the searcher's row numbers, where it is one of several
    # Where threads split the rows rather than the queries, this search takes one part of them.
    Py_ssize_t part, n_parts
    Checkpoint checkpoint


cdef inline void lay_out_batch(Batch* batch, char** cursor) noexcept nogil:
    batch.cutoffs = <Neighbor*>carve(cursor, batch.n_queries * sizeof(Neighbor))


cdef inline void start_batch(Batch* batch, const double* max_keys) noexcept nogil:
    """`max_keys` has an inclusive limit for each query, or is NULL."""
    cdef int32_t query
    for query in range(batch.n_queries):
        batch.cutoffs[query] = Neighbor(
            ordinal_of(INFINITY if max_keys == NULL else max_keys[query]), NO_ROW, query
        )
