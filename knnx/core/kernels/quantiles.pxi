# Quick values that are at least the k-th lowest of a list, and little more. None is negative.

cdef enum:
    SEED_GROUPS = 16
    RECORD = 16  # bytes from one value of a long list to the next: each starts a record
    QUANTILE_BUCKETS = 128


cdef inline double first_limit(cython.floating* values, Py_ssize_t size, int k) noexcept nogil:
    """For a block of rows, and k below SEED_GROUPS. Writes as many values past `size`."""
    # The minima of disjoint groups belong to different rows, so k rows are within the k-th of them.
    cdef Doubles minima[SEED_GROUPS]  # An array size cannot be a quotient; the rest go unused.
    cdef double candidates[SEED_GROUPS]
    cdef uint64_t within, bits, lowest = bits_of(INFINITY)
    cdef Py_ssize_t stretch, vector, group
    for group in range(SEED_GROUPS):
        values[size + group] = INFINITY
    for vector in range(SEED_GROUPS // LANES):
        minima[vector] = splat(INFINITY)
    for stretch in range(round_up(size, SEED_GROUPS) // SEED_GROUPS):
        for vector in range(SEED_GROUPS // LANES):
            if cython.floating is float:
                minima[vector] = minimum(load_narrow(values), minima[vector])
            else:
                minima[vector] = minimum(load(values), minima[vector])
            values += LANES
    for vector in range(SEED_GROUPS // LANES):
        store(candidates + vector * LANES, minima[vector])
    for group in range(SEED_GROUPS):
        within = 0
        for vector in range(SEED_GROUPS // LANES):
            within |= at_most(minima[vector], splat(candidates[group])) << vector * LANES
        bits = bits_of(candidates[group]) | -<uint64_t>(count_bits(within) < k)
        lowest = min(lowest, bits)
    return value_of(lowest)


cdef struct Buckets:
    # Equal shares of the range of some values.
    double lowest, highest
    double scale  # 0 if the range cannot be divided


cdef inline double value_at(const cython.floating* records, Py_ssize_t at) noexcept nogil:
    cdef cython.floating value
    memcpy(&value, <const char*>records + at * RECORD, sizeof(value))
    return value


cdef inline Buckets buckets_for(
    const cython.floating* records, Py_ssize_t count, Py_ssize_t n_buckets
) noexcept nogil:
    cdef uint64_t lowest = bits_of(INFINITY), highest = 0
    cdef Py_ssize_t at
    for at in range(count):
        lowest = min(lowest, bits_of(value_at(records, at)))
        highest = max(highest, bits_of(value_at(records, at)))
    cdef double scale = (n_buckets - 0.5) / (value_of(highest) - value_of(lowest))
    return Buckets(value_of(lowest), value_of(highest), scale if 0 < scale < INFINITY else 0)


cdef inline Py_ssize_t bucket_of(Buckets buckets, double value) noexcept nogil:
    """Rounding is monotone, so a lower value never gets a later bucket."""
    return <Py_ssize_t>((value - buckets.lowest) * buckets.scale)


cdef inline void tally(
    const cython.floating* records, Py_ssize_t count, Buckets buckets, int32_t* sizes,
    Py_ssize_t n_buckets,
) noexcept nogil:
    cdef Py_ssize_t at
    memset(sizes, 0, n_buckets * sizeof(int32_t))
    for at in range(count):
        sizes[bucket_of(buckets, value_at(records, at))] += 1


cdef double kth_limit(
    const cython.floating* records, Py_ssize_t count, Py_ssize_t k
) noexcept nogil:
    """For a list of k records or more: where the bucket of the k-th lowest ends."""
    cdef int32_t sizes[QUANTILE_BUCKETS]
    cdef Buckets buckets = buckets_for(records, count, QUANTILE_BUCKETS)
    cdef Py_ssize_t bucket = QUANTILE_BUCKETS
    if buckets.scale == 0:
        return buckets.highest
    tally(records, count, buckets, sizes, QUANTILE_BUCKETS)
    while count >= k:
        bucket -= 1
        count -= sizes[bucket]
    cdef double end = (buckets.lowest + (bucket + 1) / buckets.scale) * (1 + 1e-12) + UNDERFLOW
    return min(end, buckets.highest)
