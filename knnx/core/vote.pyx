"""What the neighbours say: the winning class, each class's share, the mean target.

The functions read a `knnx.predict.Voters`, and answer for each k in an increasing array `ks`, or
with `ks=None` for the voters' own k. The first axis of an output belongs to `ks`. Along the second,
the voters' answers start at `first_query`, so that threads can share one output.

A run is a set of neighbours that are treated as equally near: those of one key with
`include_ties`, and otherwise a single neighbour. Where k falls inside a run of m rows, they share
the places left. The last run may be too long to list; `tallies` then sums it up.
"""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport NAN, isfinite, nextafter
from libc.string cimport memset

from numpy import asarray, ascontiguousarray, empty

include "kernels/base/addresses.pxi"
include "tasks/neighbors.pxi"
include "tasks/weights.pxi"
include "tasks/classes.pxi"
include "tasks/means.pxi"
