"""Search of dense rows for the metrics that no transformation reduces to the tree's sums.

Rows are scanned in blocks, one row in each vector lane. Similar rows share a block, and each block
has a box, so that a query skips the blocks that cannot hold a neighbour. Keys that the caller
has computed are scanned here too.

setup.py compiles this source once for each instruction set.
"""

include "kernels/base/numbers.pxi"
include "kernels/base/memory.pxi"
include "kernels/base/addresses.pxi"
include "kernels/base/checkpoint.pxi"
include "kernels/base/cells.pxi"
include "kernels/base/matrix.pxi"

include "kernels/collect/neighbors.pxi"
include "kernels/collect/rank_sort.pxi"
include "kernels/collect/buckets.pxi"
include "kernels/collect/bisection.pxi"
include "kernels/collect/batch.pxi"
include "kernels/collect/ordered.pxi"
include "kernels/collect/pool.pxi"
include "kernels/collect/radius.pxi"
include "kernels/collect/collector.pxi"

include "kernels/scan/blocks/storage.pxi"
include "kernels/scan/blocks/keys.pxi"
include "kernels/scan/blocks/packing.pxi"
include "kernels/scan/blocks/search.pxi"

# What Python calls
include "kernels/api/searcher.pxi"
include "kernels/api/segments.pxi"
include "kernels/api/boxed_blocks.pxi"
include "kernels/api/selector.pxi"
include "kernels/api/projection.pxi"


cdef int search_batch(Collector* collector, Searcher searcher, queries) except -1:
    if isinstance(searcher, Selector):
        return select_batch(collector, <GivenKeys?>queries)
    return scan_batch(collector, <BoxedBlocks>searcher, queries)
