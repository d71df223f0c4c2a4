/* Plain C for any processor; compilers vectorise much of it. simd.pxd says what each operation means. */
#include <math.h>
#include <stdint.h>
#include <string.h>

enum { LANES = 2, WORD_LANES = 4, PRODUCT_TOP = 255, PRODUCT_STEPS = 1 << 20 };

typedef struct { double at[LANES]; } Doubles;
typedef struct { float at[WORD_LANES]; } Floats;
typedef union { int32_t at[WORD_LANES]; uint8_t code[4 * WORD_LANES]; } Words;

#define EACH(Type, field, value) \
    Type out; for (int i = 0; i < (int)(sizeof out.field / sizeof *out.field); i++) { out.field[i] = (value); } return out
#define BITS(count, test) \
    uint64_t bits = 0; for (int i = 0; i < count; i++) { bits |= (uint64_t)(test) << i; } return bits
#define SUM(count, term) \
    for (int i = 0; i < count * WORD_LANES; i++) { sums.at[i / count] += (term); } return sums

static inline Doubles load(const double *from) { EACH(Doubles, at, from[i]); }
static inline Doubles load_narrow(const float *from) { EACH(Doubles, at, from[i]); }
static inline void store(double *to, Doubles a) { memcpy(to, &a, sizeof a); }
static inline Doubles splat(double value) { EACH(Doubles, at, value); }
static inline Doubles add(Doubles a, Doubles b) { EACH(Doubles, at, a.at[i] + b.at[i]); }
static inline Doubles subtract(Doubles a, Doubles b) { EACH(Doubles, at, a.at[i] - b.at[i]); }
static inline Doubles multiply(Doubles a, Doubles b) { EACH(Doubles, at, a.at[i] * b.at[i]); }
static inline Doubles minimum(Doubles a, Doubles b) { EACH(Doubles, at, a.at[i] < b.at[i] ? a.at[i] : b.at[i]); }
static inline Doubles maximum(Doubles a, Doubles b) { EACH(Doubles, at, a.at[i] > b.at[i] ? a.at[i] : b.at[i]); }
static inline Doubles absolute(Doubles a) { EACH(Doubles, at, fabs(a.at[i])); }
static inline Doubles is_nonzero(Doubles a) { EACH(Doubles, at, a.at[i] != 0); }
static inline uint64_t at_most(Doubles a, Doubles b) { BITS(LANES, a.at[i] <= b.at[i]); }
static inline void transpose(Doubles *square) {
    double corner = square[0].at[1];
    square[0].at[1] = square[1].at[0];
    square[1].at[0] = corner;
}

static inline Floats load_floats(const float *from) { EACH(Floats, at, from[i]); }
static inline void store_floats(float *to, Floats a) { memcpy(to, &a, sizeof a); }
static inline Floats splat_float(float value) { EACH(Floats, at, value); }
static inline Floats to_floats(Words a) { EACH(Floats, at, (float)a.at[i]); }
static inline Floats multiply_add(Floats a, Floats b, Floats c) { EACH(Floats, at, a.at[i] * b.at[i] + c.at[i]); }
static inline Floats lower_floats(Floats a, Floats b) { EACH(Floats, at, a.at[i] < b.at[i] ? a.at[i] : b.at[i]); }
static inline uint64_t not_above(Floats a, Floats b) { BITS(WORD_LANES, !(a.at[i] > b.at[i])); }

static inline uint8_t larger(uint8_t a, uint8_t b) { return a > b ? a : b; }
static inline uint8_t surplus(uint8_t a, uint8_t b) { return larger(a, b) - b; }
static inline uint8_t apart(uint8_t a, uint8_t b) { return surplus(a, b) | surplus(b, a); }

static inline Words no_words(void) { EACH(Words, at, 0); }
static inline Words load_codes(const uint8_t *from) { EACH(Words, code, from[i]); }
static inline Words repeat4(uint32_t codes) { EACH(Words, at, (int32_t)codes); }
static inline Words repeat8(uint64_t codes) { EACH(Words, at, (int32_t)(codes >> i % 2 * 32)); }
static inline Words code_gaps(Words low, Words high, Words codes) {
    EACH(Words, code, surplus(low.code[i], codes.code[i]) | surplus(codes.code[i], high.code[i]));
}
static inline Words larger_codes(Words a, Words b) { EACH(Words, code, larger(a.code[i], b.code[i])); }
static inline Words largest_code(Words a) {
    EACH(Words, at, larger(larger(a.code[4 * i], a.code[4 * i + 1]), larger(a.code[4 * i + 2], a.code[4 * i + 3])));
}
static inline Words add_products(Words sums, Words codes, Words signed_codes) {
    SUM(4, codes.code[i] * (int8_t)signed_codes.code[i]);
}
static inline Words add_partial(Words sums, Words partial) { SUM(1, partial.at[i]); }
static inline Words add_codes(Words sums, Words codes) { SUM(4, codes.code[i]); }
static inline Words add_squares(Words sums, Words codes) { SUM(4, codes.code[i] * codes.code[i]); }
static inline Words add_differences(Words sums, Words front, Words back, Words codes) {
    SUM(8, apart((i < 16 ? front : back).code[i % 16], codes.code[i % 16]));
}
static inline Words in_row_order(Words sums) { return sums; }
