# The top levels of a partition, as Python drives them.
#
# Uses: base/memory, base/matrix, tree/splits, tree/top_levels, api/partition

cimport cython
from libc.stdint cimport int32_t, uint8_t

from knnx.core.simd cimport prefetch

from numpy import empty, int32, uint8, zeros

cdef enum:
    SAMPLES_PER_BIN = 32


@cython.final
cdef class Bins:
    """Call `count` for every chunk of rows, then `runs`, then `move` for every chunk.

    Chunks may run on any threads. Within a bin, the rows keep their order.
    """
    cdef Partition partition
    cdef TopLevels top
    cdef uint8_t[::1] bins  # each row's
    cdef Py_ssize_t[:, ::1] counts, places  # for each chunk and bin: its rows, and where they go

    def __init__(self, Partition partition, int n_levels, Py_ssize_t n_chunks):
        assert 0 < n_levels <= MAX_TOP_LEVELS
        cdef Py_ssize_t n_rows = partition.n_in_tree, spacing
        spacing = max(n_rows // (SAMPLES_PER_BIN << n_levels), 1)
        cdef int32_t[::1] sample = partition.order.base[:n_rows:spacing].copy()
        cdef int32_t[::1] second_part = empty(len(sample), int32)
        cdef double[::1] scratch = empty(4 * partition.matrix.n_columns)
        cdef Splitter splitter = Splitter(
            &partition.matrix, &partition.measure.formula, &sample[0], &second_part[0], &scratch[0],
            NULL, 0,
        )
        self.partition, self.top.n_levels = partition, n_levels
        self.bins = empty(n_rows, uint8)
        self.counts, self.places = zeros((2, n_chunks, 1 << n_levels), "intp")
        with nogil:
            plan_top_levels(&self.top, &splitter, 1, 0, sample.shape[0], 0)

    cdef inline Py_ssize_t chunk_start(self, Py_ssize_t chunk) noexcept nogil:
        return self.bins.shape[0] * chunk // self.places.shape[0]

    def count(self, Py_ssize_t chunk):
        cdef Py_ssize_t start = self.chunk_start(chunk), stop = self.chunk_start(chunk + 1)
        cdef Py_ssize_t size, at
        cdef int32_t* order = &self.partition.order[0]
        cdef int32_t* old_order = &self.partition.order_scratch[0]
        cdef Py_ssize_t* counts = &self.counts[chunk, 0]
        cdef uint8_t* bins = &self.bins[0]
        with nogil:
            while start < stop:
                size = min(stop - start, STRIP)
                choose_bins(&self.top, &self.partition.matrix, order + start, size, bins + start)
                for at in range(start, start + size):
                    counts[bins[at]] += 1
                    old_order[at] = order[at]
                start += size

    def runs(self):
        """The start, stop and depth of each bin that has rows."""
        cdef Py_ssize_t stop = 0, start, number, chunk
        runs = []
        for number in range(self.places.shape[1]):
            start = stop
            for chunk in range(self.places.shape[0]):
                self.places[chunk, number] = stop
                stop += self.counts[chunk, number]
            if stop > start:
                runs.append((start, stop, self.top.depths[number]))
        return runs

    def move(self, Py_ssize_t chunk):
        cdef const int32_t* old_order = &self.partition.order_scratch[0]
        cdef const uint8_t* bins = &self.bins[0]
        cdef int32_t* order = &self.partition.order[0]
        cdef Py_ssize_t* places = &self.places[chunk, 0]
        cdef Py_ssize_t at
        with nogil:
            for at in range(self.chunk_start(chunk), self.chunk_start(chunk + 1)):
                order[places[bins[at]]] = old_order[at]
                prefetch(order + places[bins[at]] + CACHE_LINE)  # some lines ahead in this bin
                places[bins[at]] += 1
