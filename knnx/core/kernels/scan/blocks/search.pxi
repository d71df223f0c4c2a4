# Taking a group of queries down the levels together, so that a block is read once for all of them.
#
# Uses: base/checkpoint, collect/collector, scan/blocks/storage, scan/blocks/keys

from libc.stdint cimport int32_t, uint64_t

from knnx.core.simd cimport lowest_bit

cdef enum:
    GROUP = 128  # queries


cdef struct Visit:
    # The queries at one block. Each level has one of these, since it visits one block at a time.
    Py_ssize_t n_active
    int32_t active[GROUP]  # places in the group
    int32_t nearest[GROUP]  # each active query's box with the lowest bound
    uint64_t within[GROUP]  # its other boxes that were within its limit
    double bounds[GROUP][BLOCK]


cdef struct Group:
    const Blocks* blocks
    Py_ssize_t first  # its first query's number in the batch
    BlockQuery queries[GROUP]
    Visit* visits


cdef int search_block(
    Collector* collector, Group* group, Py_ssize_t level, Py_ssize_t block
) except -1 nogil:
    """Search below a block, for the active queries of its level."""
    cdef Visit* visit = group.visits + level
    add_work(&collector.batch.checkpoint, visit.n_active * BLOCK * group.blocks.n_columns)
    if level == 0:
        return offer_rows(collector, group, block)
    cdef Visit* below = visit - 1
    cdef uint64_t nearest_boxes = 0, other_boxes = 0
    cdef Py_ssize_t at, box
    cdef double limit
    for at in range(visit.n_active):
        bound_boxes(collector, group, level, block, at)
        if visit.nearest[at] >= 0:
            nearest_boxes |= <uint64_t>1 << visit.nearest[at]
        other_boxes |= visit.within[at]

    # Each query's nearest box comes first: its rows lower the limit the most.
    while nearest_boxes:
        box = lowest_bit(nearest_boxes)
        nearest_boxes &= nearest_boxes - 1
        below.n_active = 0
        for at in range(visit.n_active):
            below.active[below.n_active] = visit.active[at]
            below.n_active += visit.nearest[at] == box
        search_block(collector, group, level - 1, block * BLOCK + box)
    for at in range(visit.n_active):
        tighten_limit(collector, group.first + visit.active[at])

    while other_boxes:
        box = lowest_bit(other_boxes)
        other_boxes &= other_boxes - 1
        below.n_active = 0
        for at in range(visit.n_active):
            limit = key_limit(collector, group.first + visit.active[at])
            below.active[below.n_active] = visit.active[at]
            below.n_active += (visit.within[at] >> box) & (visit.bounds[at][box] <= limit)
        if below.n_active:
            search_block(collector, group, level - 1, block * BLOCK + box)
    return 0


cdef inline void bound_boxes(
    Collector* collector, Group* group, Py_ssize_t level, Py_ssize_t block, Py_ssize_t at
) noexcept nogil:
    """Fill in one active query's part of the visit. With no box in range, `nearest` is -1."""
    cdef Visit* visit = group.visits + level
    cdef double* bounds = visit.bounds[at]
    cdef double limit = key_limit(collector, group.first + visit.active[at])
    cdef uint64_t boxes = box_bounds(
        group.blocks, group.queries + visit.active[at], group.blocks.levels + level, block, limit,
        bounds,
    )
    cdef int32_t nearest = -1, box
    visit.within[at] = boxes
    while boxes:
        box = lowest_bit(boxes)
        boxes &= boxes - 1
        nearest = box if bounds[box] <= limit else nearest
        limit = min(limit, bounds[box])
    visit.nearest[at] = nearest
    if nearest >= 0:
        visit.within[at] ^= <uint64_t>1 << nearest


cdef int offer_rows(Collector* collector, Group* group, Py_ssize_t block) except -1 nogil:
    cdef const Blocks* blocks = group.blocks
    cdef const int32_t* numbers = blocks.numbers + block * BLOCK
    cdef uint64_t allowed = allowed_rows(collector, numbers, block_size(blocks.levels, block))
    cdef uint64_t chosen
    cdef double keys[BLOCK]
    cdef Py_ssize_t at, place
    if not allowed or block % collector.batch.n_parts != collector.batch.part:
        return 0
    for at in range(group.visits[0].n_active):
        place = group.visits[0].active[at]
        chosen = allowed & row_keys(
            blocks, group.queries + place, block, key_limit(collector, group.first + place), keys
        )
        if chosen:
            offer_block(collector, group.first + place, keys, numbers, chosen)
    return 0
