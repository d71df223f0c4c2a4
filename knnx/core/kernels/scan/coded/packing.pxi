# Encoding a leaf's rows.
#
# Uses: base/numbers, base/memory, metric/terms, scan/coded/grid

from libc.math cimport fabs, sqrt
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

from knnx.core.simd cimport *


cdef void lay_out_codes(
    Codes* codes, Py_ssize_t n_slots, Py_ssize_t slot_bytes, char** cursor
) noexcept nogil:
    cdef Py_ssize_t n_offsets = codes.grid.n_stages if codes.grid.by_products else 0
    codes.n_slots, codes.slot_bytes = n_slots, slot_bytes
    codes.blocks = <uint8_t*>carve(cursor, n_slots * slot_bytes)
    codes.errors = <float*>carve(cursor, n_slots * sizeof(float))
    codes.offsets = <float*>carve(cursor, n_offsets * n_slots * sizeof(float))
    if is_scaled(&codes.grid):
        codes.scales = <float*>carve(cursor, n_offsets * n_slots * sizeof(float))


cdef void encode_block(
    Term* term, Codes* codes, const double* values, Py_ssize_t count, Py_ssize_t slot
) noexcept nogil:
    """`values` holds a block's rows column by column, CODE_BLOCK apart."""
    cdef Py_ssize_t padded = round_up(count, WORD_LANES), word, row
    cdef Py_ssize_t words_per_step = facts_of(name_of(term)).codes_per_step // 4
    cdef uint32_t* target = <uint32_t*>(codes.blocks + slot * codes.slot_bytes)
    cdef uint32_t* words_out
    cdef double words[CODE_BLOCK]
    cdef double errors[CODE_BLOCK]
    memset(words, 0, sizeof(words))
    memset(errors, 0, sizeof(errors))
    for word in range(codes.slot_bytes // 4):
        encode_word(term, &codes.grid, 4 * word, values, count, words, errors)
        words_out = target + (word - word % words_per_step) * padded + word % words_per_step
        for row in range(padded):
            words_out[row * words_per_step] = <uint32_t>bits_of(words[row])
    for row in range(count):
        codes.errors[slot + row] = error_bound(term, &codes.grid, errors[row])
    for row in range(count, padded):
        codes.errors[slot + row] = -MAX_ERROR  # Padding then scores too high to be wanted.
    if by_products(term):
        set_offsets(term, codes, count, slot)


cdef inline void encode_word(
    Term* term, const Grid* grid, Py_ssize_t first, const double* values, Py_ssize_t count,
    double* words, double* errors,
) noexcept nogil:
    """Put four columns' codes in the low bytes of each row's word, and add up their errors."""
    cdef Doubles origins[4]
    cdef Doubles scales[4]
    cdef const double* columns[4]
    cdef Doubles value, code, word, error
    cdef double top = grid.top
    cdef Py_ssize_t vector, byte, at
    for byte in range(4):
        origins[byte] = splat(grid.origins[first + byte])
        scales[byte] = splat(grid.scales[first + byte])
        columns[byte] = values + grid.columns[first + byte] * CODE_BLOCK
    for vector in range(round_up(count, LANES) // LANES):
        at = vector * LANES
        word, error = splat(ROUNDER), load(errors + at)
        for byte in range(4):
            value = multiply(subtract(load(columns[byte] + at), origins[byte]), scales[byte])
            code = nearest_code(value, 0, top)
            word = add(word, multiply(code, splat(1 << 8 * byte)))
            if Term is Product:
                error = add_term(<Square*>NULL, error, subtract(value, code), NULL, 0)
            else:
                error = add_term(term, error, subtract(value, code), NULL, 0)
        store(words + at, word)
        store(errors + at, error)


cdef void set_offsets(Term* term, Codes* codes, Py_ssize_t count, Py_ssize_t slot) noexcept nogil:
    """|x' - centres|^2 over the columns up to each stage, less the squared error.

    For the inner product, just |x' - centres|.
    """
    cdef Py_ssize_t padded = round_up(count, WORD_LANES)
    cdef Words norms, rows, centres
    cdef Py_ssize_t vector, stage, word, stop, first, row
    cdef const uint8_t* block
    cdef float* offsets
    cdef double error
    for vector in range(padded // WORD_LANES):
        first = vector * WORD_LANES
        block = codes.blocks + slot * codes.slot_bytes + 4 * first
        norms = no_words()
        for stage in range(codes.grid.n_stages):
            stop = min(codes.grid.stage_stops[stage], codes.slot_bytes)
            for word in range(stage_start(&codes.grid, stage) // 4, stop // 4):
                rows = load_codes(block + 4 * word * padded)
                centres = repeat_word(codes.grid.centre_codes, word)
                norms = add_squares(norms, code_gaps(rows, rows, centres))
            offsets = codes.offsets + stage * codes.n_slots + slot
            store_floats(offsets + first, to_floats(norms))
            for row in range(first, first + WORD_LANES):
                error = codes.errors[slot + row]
                if Term is Product:
                    offsets[row] = sqrt(offsets[row])
                else:
                    offsets[row] -= error * fabs(error)
