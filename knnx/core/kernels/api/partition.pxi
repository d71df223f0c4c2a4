# The first half of a fit, as Python drives it: survey the rows, and split them into runs.
#
# Uses: base/matrix, metric/formula, tree/extents, tree/splits

cimport cython
from libc.stdint cimport int32_t

from numpy import concatenate, empty, int32

from knnx.core.errors import CellNotFinite

cdef enum:
    RUN_FIELDS = 3  # A `Run` is a row of int32 here, since NumPy is slow to join records.


@cython.final
cdef class Partition:
    """Calls of `survey` and `divide` may run on any threads. Each returns its follow-up calls."""
    cdef object array
    cdef Measure measure
    cdef Matrix matrix
    cdef double[::1] lengths
    cdef int32_t[::1] order
    cdef int32_t[::1] order_scratch  # A step that rearranges a run may overwrite that run here.
    cdef Py_ssize_t n_in_tree
    cdef dict runs  # arrays of `Run`s, by the place in `order` where each array's first begins
    cdef double[:, :, ::1] bands  # The rows, as they came, are cut into equal bands: their extents.
    cdef double[:, ::1] extent  # of all the rows
    cdef readonly Py_ssize_t n_bands

    def __init__(
        self, array, Measure measure, Py_ssize_t n_bands, order, Py_ssize_t n_in_tree, lengths
    ):
        """`order` lists the row numbers as int32. The tree holds the first `n_in_tree`, which are
        rearranged in place; the rest are zero rows. Unit rows come with their `lengths`."""
        self.array, self.measure, self.order, self.lengths = array, measure, order, lengths
        self.n_in_tree = n_in_tree
        self.matrix = view_of(array)
        if lengths is not None:
            self.matrix.as_unit_rows, self.matrix.lengths = True, &self.lengths[0]
        self.order_scratch = empty(len(order), int32)
        self.runs = {}
        self.n_bands = n_bands
        self.bands = empty((n_bands, 2, self.matrix.n_columns))

    @property
    def table_bytes(self):
        return self.array.nbytes

    def survey(self, Py_ssize_t first, Py_ssize_t last):
        """Measure some bands. Raises CellNotFinite."""
        cdef Py_ssize_t n_rows = self.matrix.n_rows, band, start, stop
        cdef bint finite = True
        with nogil:
            for band in range(first, min(last, self.n_bands)):
                start, stop = n_rows * band // self.n_bands, n_rows * (band + 1) // self.n_bands
                finite &= measure_extent(&self.matrix, start, stop, &self.bands[band, 0, 0])
        if not finite:
            raise CellNotFinite
        return []

    cdef int join_bands(self) except -1:
        """Once all are surveyed."""
        cdef Py_ssize_t n_columns = self.matrix.n_columns, band
        self.extent = empty((2, n_columns))
        empty_extent(&self.extent[0, 0], n_columns)
        for band in range(self.n_bands):
            extend_by_extent(&self.extent[0, 0], &self.bands[band, 0, 0], n_columns)
        return 0

    cdef double largest_magnitude(self) noexcept:
        cdef double largest = 0
        cdef Py_ssize_t column
        for column in range(self.matrix.n_columns):
            largest = max(largest, self.extent[1, column], -self.extent[0, column])
        return largest

    def divide(self, Py_ssize_t start, Py_ssize_t stop, int depth, Py_ssize_t grain):
        """Split a run of up to `grain` rows all the way. Split a longer one once."""
        cdef bint all_the_way = stop - start <= grain
        cdef double[::1] scratch = empty(4 * self.matrix.n_columns)
        cdef Py_ssize_t max_runs = max(stop - start, 1) if all_the_way else 1
        cdef int32_t[:, ::1] runs = empty((max_runs, RUN_FIELDS), int32)
        assert sizeof(Run) == RUN_FIELDS * sizeof(int32_t)
        cdef Splitter splitter = Splitter(
            &self.matrix, &self.measure.formula, &self.order[0], &self.order_scratch[0],
            &scratch[0], <Run*>&runs[0, 0], 0,
        )
        cdef Py_ssize_t middle = 0
        with nogil:
            if all_the_way:
                split_to_leaves(&splitter, start, stop, depth)
            else:
                middle = split_once(&splitter, start, stop, depth)
        if middle != 0:
            parts = [(start, middle), (middle, stop)]
            return [(self.divide, start, stop, depth + 1, grain) for start, stop in parts]
        self.runs[start] = runs.base[:splitter.n_runs].copy()
        return []

    cdef all_runs(self):
        return concatenate([self.runs[start] for start in sorted(self.runs)])
