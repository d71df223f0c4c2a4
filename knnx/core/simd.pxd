# The vector operations. setup.py includes one header of simd/ for each target.

from libc.stdint cimport uint8_t, uint32_t, uint64_t


cdef extern from * nogil:
    enum:
        LANES          # doubles in a vector
        WORD_LANES     # floats, or 32-bit words, in a vector
        PRODUCT_TOP    # the largest code that add_products takes
        PRODUCT_STEPS  # add_products between two add_partial: 8 if partial sums are int16

    # Each lane is rounded as the scalar operation would be.
    ctypedef struct Doubles:
        pass
    Doubles load(const double* source)
    Doubles load_narrow(const float* source)
    void store(double* target, Doubles a)
    void store_narrow(float* target, Doubles a)
    Doubles splat(double value)
    Doubles add(Doubles a, Doubles b)
    Doubles subtract(Doubles a, Doubles b)
    Doubles multiply(Doubles a, Doubles b)
    Doubles divide(Doubles a, Doubles b)
    Doubles square_root(Doubles a)
    Doubles minimum(Doubles a, Doubles b)   # b where a is NaN
    Doubles maximum(Doubles a, Doubles b)   # b where a is NaN
    Doubles absolute(Doubles a)
    Doubles is_nonzero(Doubles a)           # 1.0 or 0.0
    uint64_t at_most(Doubles a, Doubles b)  # a bit for each lane; clear for NaN
    void transpose(Doubles* square)         # LANES vectors, in place

    # A word is one int32 sum, or four one-byte codes.
    ctypedef struct Words:
        pass
    Words no_words()
    Words load_codes(const uint8_t* source)
    Words repeat4(uint32_t codes)
    Words repeat8(uint64_t codes)
    Words code_gaps(Words low, Words high, Words codes)  # how far each code is outside its range
    Words low_nibbles(Words codes)
    Words high_nibbles(Words codes)  # moved down
    Words larger_codes(Words a, Words b)
    Words largest_code(Words codes)             # of each word's four
    Words add_codes(Words sums, Words codes)    # each word's four
    Words add_squares(Words sums, Words codes)  # each word's four
    # A dot product is summed in a form of the target's choosing, then moved to int32. An int16 sum
    # takes two of a word's products: a neighbouring pair, or the even or the odd ones.
    Words add_products(Words partial, Words codes, Words signed_codes)
    Words add_partial(Words sums, Words partial)
    Words add_wide_products(Words sums, Words a, Words b)  # of each word's two int16, wrapping
    # Absolute differences of eight codes a row, for the rows of `front` and then of `back`.
    # The sums are kept in an order of the target's choosing.
    Words add_differences(Words sums, Words front, Words back, Words codes)
    Words in_row_order(Words sums)
    uint64_t nonzero_codes(Words codes)  # a bit for each code
    # A full adder at every bit: the low bit of sums + a + b goes to `sums`; returns the carries.
    Words add_bits(Words* sums, Words a, Words b)

    # Only bounds use floats, so they may be fused or not.
    ctypedef struct Floats:
        pass
    Floats load_floats(const float* source)
    void store_floats(float* target, Floats a)
    Floats splat_float(float value)
    Floats to_floats(Words sums)
    Floats multiply_add(Floats a, Floats b, Floats c)
    Floats subtract_floats(Floats a, Floats b)
    Floats absolute_floats(Floats a)
    Floats higher_floats(Floats a, Floats b)
    Floats lower_floats(Floats a, Floats b)  # b where a is NaN
    uint64_t not_above(Floats a, Floats b)  # a bit for each lane; set for NaN


cdef extern from "simd/scalar.h" nogil:
    int lowest_bit(uint64_t bits)
    int count_bits(uint64_t bits)
    void prefetch(const void* address)
    # The same address, hidden from the compiler, which would else load the array early and take
    # the registers that an inner loop needs.
    const void* in_memory(const void* array)
    enum:
        FENCE  # bytes after an array that a sanitizer build guards; otherwise 0
    void put_fence(size_t address)
