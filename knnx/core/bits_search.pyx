"""Search of binary rows by bit-sliced counting. See docs/architecture.md.

setup.py compiles this source once for each instruction set.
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

include "kernels/scan/bits/formulas.pxi"
include "kernels/scan/bits/packing.pxi"
include "kernels/scan/bits/blocks.pxi"
include "kernels/scan/bits/counters.pxi"
include "kernels/scan/bits/queries.pxi"
include "kernels/scan/bits/scan.pxi"

# What Python calls
include "kernels/api/searcher.pxi"
include "kernels/api/segments.pxi"
include "kernels/api/packed_rows.pxi"
include "kernels/api/bit_index.pxi"
