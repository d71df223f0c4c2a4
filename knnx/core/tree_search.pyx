"""Search of dense rows through a tree: bound cheaply, verify exactly. See docs/architecture.md.

setup.py compiles this source once for each instruction set. The parts are included, not imported,
so that the compiler can inline across them. Each uses only parts that come before it, except that
api/searcher calls `search_segments` and, through it, `search_batch`.

A row's *number* is its place in the caller's table, its *position* is its place in tree order, and
its *slot* is its place in storage, where leaves are padded to whole vectors.
"""

include "kernels/base/numbers.pxi"
include "kernels/base/memory.pxi"
include "kernels/base/addresses.pxi"
include "kernels/base/checkpoint.pxi"
include "kernels/base/cells.pxi"
include "kernels/base/matrix.pxi"

include "kernels/metric/terms.pxi"
include "kernels/metric/formula.pxi"
include "kernels/metric/haversine.pxi"
include "kernels/metric/keys.pxi"
include "kernels/metric/sums.pxi"
include "kernels/metric/rotation.pxi"

include "kernels/collect/neighbors.pxi"
include "kernels/collect/rank_sort.pxi"
include "kernels/collect/buckets.pxi"
include "kernels/collect/bisection.pxi"
include "kernels/collect/first_limit.pxi"
include "kernels/collect/batch.pxi"
include "kernels/collect/ordered.pxi"
include "kernels/collect/pool.pxi"
include "kernels/collect/radius.pxi"
include "kernels/collect/collector.pxi"

# What a tree is made of
include "kernels/tree/extents.pxi"
include "kernels/tree/splits.pxi"
include "kernels/tree/top_levels.pxi"
include "kernels/tree/nodes.pxi"
include "kernels/scan/coded/grid.pxi"
include "kernels/tree/storage.pxi"
include "kernels/tree/graph.pxi"
include "kernels/tree/scope.pxi"

# Comparing queries with its boxes and leaves
include "kernels/scan/float32/bounds.pxi"
include "kernels/scan/exact/state.pxi"
include "kernels/scan/exact/boxes.pxi"
include "kernels/scan/exact/columns.pxi"
include "kernels/scan/exact/rows.pxi"
include "kernels/scan/float32/sums.pxi"
include "kernels/scan/float32/columns.pxi"
include "kernels/scan/float32/rows.pxi"
include "kernels/scan/coded/state.pxi"
include "kernels/scan/coded/partial_sums.pxi"
include "kernels/scan/coded/scaled.pxi"
include "kernels/scan/coded/queries.pxi"
include "kernels/scan/coded/grid_fitting.pxi"
include "kernels/scan/coded/packing.pxi"
include "kernels/scan/coded/coarse_packing.pxi"
include "kernels/scan/coded/products.pxi"
include "kernels/scan/coded/rotated.pxi"
include "kernels/scan/coded/bounds.pxi"
include "kernels/scan/coded/boxes.pxi"
include "kernels/scan/coded/candidates.pxi"
include "kernels/scan/coded/coarse_filter.pxi"
include "kernels/scan/coded/sums.pxi"
include "kernels/scan/coded/stages.pxi"
include "kernels/scan/coded/scaled_stages.pxi"
include "kernels/scan/coded/filter.pxi"
include "kernels/scan/scan.pxi"

# Filling it, and searching it
include "kernels/tree/choice.pxi"
include "kernels/tree/dense_regions.pxi"
include "kernels/tree/packing.pxi"
include "kernels/tree/walk.pxi"
include "kernels/tree/zero_rows.pxi"
include "kernels/tree/search.pxi"

# What Python calls
include "kernels/api/searcher.pxi"
include "kernels/api/segments.pxi"
include "kernels/api/row_block.pxi"
include "kernels/api/tail.pxi"
include "kernels/api/chosen_rows.pxi"
include "kernels/api/partition.pxi"
include "kernels/api/bins.pxi"
include "kernels/api/axes.pxi"
include "kernels/api/tree.pxi"
include "kernels/api/tree_arrays.pxi"
include "kernels/api/rotated_tree.pxi"
include "kernels/api/own_rows.pxi"
include "kernels/api/pairs.pxi"
include "kernels/api/pairwise.pxi"
include "kernels/api/sphere.pxi"
include "kernels/api/unit_rows.pxi"


cdef int search_batch(Collector* collector, Searcher searcher, queries) except -1:
    if isinstance(searcher, Tail):
        return search_tail(collector, <Tail>searcher, doubles_of(queries))
    if isinstance(searcher, ChosenRows):
        return search_chosen(collector, <ChosenRows>searcher, doubles_of(queries))
    cdef const Storage* tree = &(<Tree>searcher).storage
    cdef Scope scope
    if isinstance(queries, OwnRows):
        scope = (<OwnRows>queries).scope
        with nogil:
            return search_own_rows(collector, tree, scope)
    cdef const double* cells = doubles_of(queries)
    with nogil:
        return search_tree(collector, tree, cells, WHOLE_TREE)
