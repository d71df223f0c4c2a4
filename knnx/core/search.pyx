"""Exact search: bound cheaply, verify exactly. docs/architecture.md gives the overview.

setup.py compiles this source once for each instruction set, as search_<target>. The parts are
included, not imported, so that the compiler can inline across them.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject
from libc.math cimport (
    INFINITY, M_PI, NAN, asin, cos, fabs, floor, ldexp, log, nextafter, pow, sin, sqrt, sqrtf,
)
from libc.stdint cimport (
    INT16_MAX, INT32_MAX, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t,
)
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy, memset

from knnx.core.simd cimport *

from numpy import arange, empty, int32, intp, uint8, zeros

include "kernels/basics.pxi"
include "kernels/distance.pxi"
include "kernels/quantiles.pxi"
include "kernels/neighbors.pxi"

# Fitting
include "kernels/extents.pxi"
include "kernels/partition.pxi"
include "kernels/nodes.pxi"
include "kernels/state.pxi"
include "kernels/grid.pxi"
include "kernels/coded_query.pxi"
include "kernels/grid_fitting.pxi"
include "kernels/choice.pxi"
include "kernels/coded_packing.pxi"

# Querying
include "kernels/results.pxi"
include "kernels/exact.pxi"
include "kernels/survivors.pxi"
include "kernels/coded.pxi"
include "kernels/walk.pxi"
include "kernels/batch.pxi"

# What Python calls
include "kernels/packing.pxi"
include "kernels/tree.pxi"
include "kernels/pairwise.pxi"
include "kernels/unit.pxi"
