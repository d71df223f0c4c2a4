# The innermost loop of the coded path: a group of queries against a block of rows' codes.
#
# Uses: metric/terms, metric/sums, scan/coded/grid

from libc.stdint cimport uint8_t

from knnx.core.simd cimport *


cdef extern from *:
    """
    enum { CODE_GROUP = WORD_LANES > 8 ? 4 : 2 };  /* their sums fill half of the registers */
    """
    enum:
        CODE_GROUP  # queries that share each load of row codes


cdef inline void sum_codes(
    Term* term, const uint8_t* block, Py_ssize_t n_vectors, Py_ssize_t n_steps,
    const uint8_t** queries, const Words** earlier, Words* sums,
) noexcept nogil:
    """Extend the dot products or distances in codes, for a group of queries and some vectors."""
    cdef Words partials[CODE_GROUP * TILE]
    cdef Words carried[CODE_GROUP * TILE]
    cdef Py_ssize_t step = 0, at, _
    for at in range(CODE_GROUP * n_vectors):
        partials[at] = no_words() if by_products(term) else earlier[at // n_vectors][at % n_vectors]
    # Where a partial sum can hold any row, the compiler drops this loop and frees its registers.
    while by_products(term) and has_int16_sums() and step + PRODUCT_STEPS < n_steps:
        for _ in range(PRODUCT_STEPS):
            block = take_step(term, block, n_vectors, queries, step, partials)
            step += 1
        for at in range(CODE_GROUP * n_vectors):
            carried[at] = add_partial(earlier[at // n_vectors][at % n_vectors], partials[at])
            partials[at] = no_words()
        for at in range(CODE_GROUP):
            earlier[at] = <const Words*>in_memory(carried) + at * n_vectors
    while step < n_steps:
        block = take_step(term, block, n_vectors, queries, step, partials)
        step += 1
    for at in range(CODE_GROUP * n_vectors):
        sums[at] = partials[at]
        if by_products(term):
            sums[at] = add_partial(earlier[at // n_vectors][at % n_vectors], partials[at])


cdef inline const uint8_t* take_step(
    Term* term, const uint8_t* block, Py_ssize_t n_vectors, const uint8_t** queries,
    Py_ssize_t step, Words* partials,
) noexcept nogil:
    cdef Words codes[CODE_GROUP]
    cdef Words rows, more_rows
    cdef Py_ssize_t vector, query, at
    for query in range(CODE_GROUP):
        if Term is Absolute:
            codes[query] = repeat_double_word(queries[query], step)
        else:
            codes[query] = repeat_word(queries[query], step)
    for vector in range(n_vectors):
        rows = load_codes(block)
        block += sizeof(Words)
        if Term is Absolute:
            more_rows = load_codes(block)
            block += sizeof(Words)
        for query in range(CODE_GROUP):
            at = query * n_vectors + vector
            if by_products(term):
                partials[at] = add_products(partials[at], rows, codes[query])
            elif Term is Absolute:
                partials[at] = add_differences(partials[at], rows, more_rows, codes[query])
            else:
                partials[at] = larger_codes(partials[at], code_gaps(rows, rows, codes[query]))
    return block


cdef inline void sum_fine_codes(
    const uint8_t* block, Py_ssize_t n_vectors, Py_ssize_t n_steps, const uint8_t** queries,
    Words* sums,
) noexcept nogil:
    """The dot products of two-byte codes."""
    cdef Words codes[CODE_GROUP]
    cdef Words rows
    cdef Py_ssize_t step, vector, query, at
    for at in range(CODE_GROUP * n_vectors):
        sums[at] = no_words()
    for step in range(n_steps):
        for query in range(CODE_GROUP):
            codes[query] = repeat_word(queries[query], step)
        for vector in range(n_vectors):
            rows = load_codes(block)
            block += sizeof(Words)
            for query in range(CODE_GROUP):
                at = query * n_vectors + vector
                sums[at] = add_wide_products(sums[at], rows, codes[query])
