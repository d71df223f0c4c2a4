/* Plain C for any processor. simd.pxd says what each operation means.
   Each loop keeps to one width of lane, so that compilers turn it into a vector instruction. */
#include <math.h>
#include <stdint.h>
#include <string.h>

/* As in avx2.h: pairs of products are summed in int16. */
enum { LANES = 2, WORD_LANES = 4, PRODUCT_TOP = 127, PRODUCT_STEPS = 8 };

/* An array that gcc and clang keep in a vector register. */
#ifdef __GNUC__
#define ARRAY(type, name) type name __attribute__((vector_size(16)))
#else
#define ARRAY(type, name) type name[16 / sizeof(type)]
#endif
typedef struct { ARRAY(double, at); } Doubles;
typedef struct { ARRAY(float, at); } Floats;
typedef union { ARRAY(uint32_t, at); ARRAY(uint16_t, pair); ARRAY(uint8_t, code); } Words;

/* gcc vectorises a loop over integers only if it has not unrolled it first. */
#if defined(__GNUC__) && !defined(__clang__)
#define ROLLED _Pragma("GCC unroll 1")
#else
#define ROLLED
#endif
#define FILL(field, value) \
    for (int i = 0; i < (int)(16 / sizeof out.field[0]); i++) { out.field[i] = (value); } return out
#define EACH(Type, value) Type out; FILL(at, value)
#define WORDS(field, value) Words out; ROLLED FILL(field, value)
#define BITS(count, test) \
    uint64_t bits = 0; for (int i = 0; i < count; i++) { bits |= (uint64_t)(test) << i; } return bits

static inline Doubles load(const double *from) { EACH(Doubles, from[i]); }
static inline Doubles load_narrow(const float *from) { EACH(Doubles, from[i]); }
static inline void store(double *to, Doubles a) { memcpy(to, &a, sizeof a); }
static inline void store_narrow(float *to, Doubles a) { to[0] = (float)a.at[0]; to[1] = (float)a.at[1]; }
static inline Doubles splat(double value) { EACH(Doubles, value); }
static inline Doubles add(Doubles a, Doubles b) { EACH(Doubles, a.at[i] + b.at[i]); }
static inline Doubles subtract(Doubles a, Doubles b) { EACH(Doubles, a.at[i] - b.at[i]); }
static inline Doubles multiply(Doubles a, Doubles b) { EACH(Doubles, a.at[i] * b.at[i]); }
static inline Doubles divide(Doubles a, Doubles b) { EACH(Doubles, a.at[i] / b.at[i]); }
static inline Doubles square_root(Doubles a) { EACH(Doubles, sqrt(a.at[i])); }
static inline Doubles minimum(Doubles a, Doubles b) { EACH(Doubles, a.at[i] < b.at[i] ? a.at[i] : b.at[i]); }
static inline Doubles maximum(Doubles a, Doubles b) { EACH(Doubles, a.at[i] > b.at[i] ? a.at[i] : b.at[i]); }
static inline Doubles absolute(Doubles a) { EACH(Doubles, fabs(a.at[i])); }
static inline Doubles is_nonzero(Doubles a) { EACH(Doubles, a.at[i] != 0 ? 1.0 : 0.0); }
static inline uint64_t at_most(Doubles a, Doubles b) { BITS(LANES, a.at[i] <= b.at[i]); }
static inline void transpose(Doubles *square) {
    double corner = square[0].at[1];
    square[0].at[1] = square[1].at[0];
    square[1].at[0] = corner;
}

static inline Floats load_floats(const float *from) { EACH(Floats, from[i]); }
static inline void store_floats(float *to, Floats a) { memcpy(to, &a, sizeof a); }
static inline Floats splat_float(float value) { EACH(Floats, value); }
static inline Floats to_floats(Words a) { EACH(Floats, (float)(int32_t)a.at[i]); }
static inline Floats multiply_add(Floats a, Floats b, Floats c) { EACH(Floats, a.at[i] * b.at[i] + c.at[i]); }
static inline Floats subtract_floats(Floats a, Floats b) { EACH(Floats, a.at[i] - b.at[i]); }
static inline Floats absolute_floats(Floats a) { EACH(Floats, fabsf(a.at[i])); }
static inline Floats higher_floats(Floats a, Floats b) { EACH(Floats, a.at[i] > b.at[i] ? a.at[i] : b.at[i]); }
static inline Floats lower_floats(Floats a, Floats b) { EACH(Floats, a.at[i] < b.at[i] ? a.at[i] : b.at[i]); }
static inline uint64_t not_above(Floats a, Floats b) { BITS(WORD_LANES, !(a.at[i] > b.at[i])); }

static inline uint8_t larger(uint8_t a, uint8_t b) { return a > b ? a : b; }
static inline uint8_t smaller(uint8_t a, uint8_t b) { return a < b ? a : b; }
static inline Words shifted(Words a, int bits) { WORDS(at, a.at[i] >> bits); }
static inline Words evens(Words a) { WORDS(pair, a.pair[i] & 255); }
static inline Words odds(Words a) { WORDS(pair, a.pair[i] >> 8); }
static inline Words with_signs(Words a) { WORDS(pair, (a.pair[i] ^ 128) - 128); }
static inline Words times(Words a, Words b) { WORDS(pair, (uint32_t)a.pair[i] * b.pair[i]); }
static inline Words plus(Words a, Words b) { WORDS(pair, a.pair[i] + b.pair[i]); }
static inline Words pair_sums(Words a) { return plus(evens(a), odds(a)); }
static inline Words add_pairs(Words sums, Words a) { WORDS(at, sums.at[i] + (a.at[i] & 65535) + (a.at[i] >> 16)); }

static inline Words repeat4(uint32_t codes) { WORDS(at, codes); }
static inline Words no_words(void) { return repeat4(0); }
static inline Words load_codes(const uint8_t *from) { Words out; memcpy(&out, from, sizeof out); return out; }
static inline Words repeat8(uint64_t codes) { EACH(Words, (uint32_t)(codes >> i % 2 * 32)); }
static inline Words code_gaps(Words low, Words high, Words codes) {
    WORDS(code, larger(low.code[i], codes.code[i]) - smaller(high.code[i], codes.code[i]));
}
static inline Words low_nibbles(Words a) { WORDS(code, a.code[i] & 15); }
static inline Words high_nibbles(Words a) { return low_nibbles(shifted(a, 4)); }
static inline Words larger_codes(Words a, Words b) { WORDS(code, larger(a.code[i], b.code[i])); }
static inline Words largest_code(Words a) {
    a = larger_codes(a, shifted(a, 16));
    a = larger_codes(a, shifted(a, 8));
    WORDS(at, a.at[i] & 255);
}
static inline Words add_products(Words partial, Words codes, Words signed_codes) {
    partial = plus(partial, times(evens(codes), with_signs(evens(signed_codes))));
    return plus(partial, times(odds(codes), with_signs(odds(signed_codes))));
}
static inline Words add_partial(Words sums, Words partial) {
    WORDS(at, sums.at[i] + ((int32_t)(partial.at[i] << 16) >> 16) + ((int32_t)partial.at[i] >> 16));
}
static inline Words add_wide_products(Words sums, Words a, Words b) {
    WORDS(at, sums.at[i] + (int16_t)a.pair[2 * i] * (int16_t)b.pair[2 * i]
                         + (int16_t)a.pair[2 * i + 1] * (int16_t)b.pair[2 * i + 1]);
}
static inline Words add_codes(Words sums, Words codes) { return add_pairs(sums, pair_sums(codes)); }
static inline Words add_squares(Words sums, Words codes) {
    return add_pairs(add_pairs(sums, times(evens(codes), evens(codes))), times(odds(codes), odds(codes)));
}
/* For the first (0) or last (1) four codes of each row. */
static inline Words pair_gaps(Words front, Words back, Words codes, int half) {
    Words rows = {{front.at[half], front.at[2 + half], back.at[half], back.at[2 + half]}};
    return pair_sums(code_gaps(rows, rows, repeat4(codes.at[half])));
}
static inline Words add_differences(Words sums, Words front, Words back, Words codes) {
    return add_pairs(sums, plus(pair_gaps(front, back, codes, 0), pair_gaps(front, back, codes, 1)));
}
static inline Words in_row_order(Words sums) { return sums; }
static inline Words code_flags(Words a) { WORDS(code, a.code[i] != 0); }
static inline uint64_t nonzero_codes(Words a) {
    uint64_t halves[2];
    a = code_flags(a);
    memcpy(halves, &a, sizeof a);
    /* The product gathers the low bits of eight bytes in its top byte. */
    return halves[0] * 0x0102040810204080 >> 56 | halves[1] * 0x0102040810204080 >> 56 << 8;
}
static inline Words bits_xor(Words a, Words b) { WORDS(at, a.at[i] ^ b.at[i]); }
static inline Words bits_and(Words a, Words b) { WORDS(at, a.at[i] & b.at[i]); }
static inline Words add_bits(Words *sums, Words a, Words b) {
    Words either = bits_xor(a, b), carries = bits_xor(bits_and(a, b), bits_and(either, *sums));
    *sums = bits_xor(either, *sums);
    return carries;
}
