"""Search of sparse rows through an inverted index: bound cheaply, verify exactly.

setup.py compiles this source once for each instruction set. Each part uses only those before it.
"""

include "kernels/base/numbers.pxi"
include "kernels/base/memory.pxi"
include "kernels/base/addresses.pxi"
include "kernels/base/checkpoint.pxi"

include "kernels/collect/neighbors.pxi"
include "kernels/collect/rank_sort.pxi"
include "kernels/collect/buckets.pxi"
include "kernels/collect/bisection.pxi"
include "kernels/collect/batch.pxi"
include "kernels/collect/ordered.pxi"
include "kernels/collect/pool.pxi"
include "kernels/collect/radius.pxi"
include "kernels/collect/collector.pxi"

include "kernels/scan/sparse/rows.pxi"
include "kernels/scan/sparse/keys.pxi"
include "kernels/scan/sparse/bounds.pxi"
include "kernels/scan/sparse/columns.pxi"
include "kernels/scan/sparse/sweep.pxi"
include "kernels/scan/sparse/postings.pxi"
include "kernels/scan/sparse/queries.pxi"
include "kernels/scan/sparse/scores.pxi"
include "kernels/scan/sparse/candidates.pxi"
include "kernels/scan/sparse/search.pxi"

# What Python calls
include "kernels/api/searcher.pxi"
include "kernels/api/segments.pxi"
include "kernels/api/inverted_index.pxi"
include "kernels/api/sparse_pairwise.pxi"
