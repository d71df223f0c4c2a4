/* AVX-512 F, BW and DQ, with VNNI where KNNX_VNNI is defined. simd.pxd says what each operation means. */
#include <stdint.h>
#ifdef KNNX_SIMDE
#include "simde.h"
#else
#include <immintrin.h>
#endif

enum { LANES = 8, WORD_LANES = 16 };

typedef __m512d Doubles;
typedef __m512 Floats;
typedef __m512i Words;

static inline Doubles load(const double *from) { return _mm512_loadu_pd(from); }
static inline Doubles load_narrow(const float *from) { return _mm512_cvtps_pd(_mm256_loadu_ps(from)); }
static inline void store(double *to, Doubles a) { _mm512_storeu_pd(to, a); }
static inline void store_narrow(float *to, Doubles a) { _mm256_storeu_ps(to, _mm512_cvtpd_ps(a)); }
static inline Doubles splat(double value) { return _mm512_set1_pd(value); }
static inline Doubles add(Doubles a, Doubles b) { return _mm512_add_pd(a, b); }
static inline Doubles subtract(Doubles a, Doubles b) { return _mm512_sub_pd(a, b); }
static inline Doubles multiply(Doubles a, Doubles b) { return _mm512_mul_pd(a, b); }
static inline Doubles divide(Doubles a, Doubles b) { return _mm512_div_pd(a, b); }
static inline Doubles square_root(Doubles a) { return _mm512_sqrt_pd(a); }
static inline Doubles minimum(Doubles a, Doubles b) { return _mm512_min_pd(a, b); }
static inline Doubles maximum(Doubles a, Doubles b) { return _mm512_max_pd(a, b); }
static inline Doubles absolute(Doubles a) { return _mm512_abs_pd(a); }
static inline Doubles is_nonzero(Doubles a) {
    return _mm512_maskz_mov_pd(_mm512_cmp_pd_mask(a, splat(0), _CMP_NEQ_UQ), splat(1));
}
static inline uint64_t at_most(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
static inline void transpose(Doubles *square) {
    Doubles pairs[8], quads[8];
    for (int i = 0; i < 4; i++) {
        pairs[i] = _mm512_unpacklo_pd(square[2 * i], square[2 * i + 1]);
        pairs[i + 4] = _mm512_unpackhi_pd(square[2 * i], square[2 * i + 1]);
    }
    for (int i = 0; i < 4; i++) {
        quads[i] = _mm512_shuffle_f64x2(pairs[2 * i], pairs[2 * i + 1], 0x88);
        quads[i + 4] = _mm512_shuffle_f64x2(pairs[2 * i], pairs[2 * i + 1], 0xDD);
    }
    for (int i = 0; i < 4; i++) {
        square[i] = _mm512_shuffle_f64x2(quads[2 * i], quads[2 * i + 1], 0x88);
        square[i + 4] = _mm512_shuffle_f64x2(quads[2 * i], quads[2 * i + 1], 0xDD);
    }
}

static inline Floats load_floats(const float *from) { return _mm512_loadu_ps(from); }
static inline void store_floats(float *to, Floats a) { _mm512_storeu_ps(to, a); }
static inline Floats splat_float(float value) { return _mm512_set1_ps(value); }
static inline Floats to_floats(Words a) { return _mm512_cvtepi32_ps(a); }
static inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
static inline Floats subtract_floats(Floats a, Floats b) { return _mm512_sub_ps(a, b); }
static inline Floats absolute_floats(Floats a) { return _mm512_abs_ps(a); }
static inline Floats higher_floats(Floats a, Floats b) { return _mm512_max_ps(a, b); }
static inline Floats lower_floats(Floats a, Floats b) { return _mm512_min_ps(a, b); }
static inline uint64_t not_above(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_NGT_UQ); }

/* Without this, gcc loads a vector again for each use, and spills running sums. */
static inline Words in_register(Words a) {
#if defined(__GNUC__) && defined(__AVX512F__)
    __asm__("" : "+v"(a));
#endif
    return a;
}
static inline Words no_words(void) { return _mm512_setzero_si512(); }
static inline Words load_codes(const uint8_t *from) { return in_register(_mm512_loadu_si512(from)); }
static inline Words repeat4(uint32_t codes) { return _mm512_set1_epi32((int32_t)codes); }
static inline Words repeat8(uint64_t codes) { return _mm512_set1_epi64((int64_t)codes); }
static inline Words code_gaps(Words low, Words high, Words codes) {
    return _mm512_or_si512(_mm512_subs_epu8(low, codes), _mm512_subs_epu8(codes, high));
}
static inline Words low_nibbles(Words a) { return _mm512_and_si512(a, _mm512_set1_epi8(15)); }
static inline Words high_nibbles(Words a) { return low_nibbles(_mm512_srli_epi32(a, 4)); }
static inline Words larger_codes(Words a, Words b) { return _mm512_max_epu8(a, b); }
static inline Words largest_code(Words a) {
    a = larger_codes(a, _mm512_slli_epi32(a, 16));
    return _mm512_srli_epi32(larger_codes(a, _mm512_slli_epi32(a, 8)), 24);
}
static inline Words add_pairs(Words sums, Words a, Words b) { return _mm512_add_epi32(sums, _mm512_madd_epi16(a, b)); }
static inline Words add_codes(Words sums, Words codes) {
    return add_pairs(sums, _mm512_maddubs_epi16(codes, _mm512_set1_epi8(1)), _mm512_set1_epi16(1));
}
static inline Words add_squares(Words sums, Words codes) {
    Words even = _mm512_and_si512(codes, _mm512_set1_epi16(255)), odd = _mm512_srli_epi16(codes, 8);
    return add_pairs(add_pairs(sums, even, even), odd, odd);
}
static inline Words add_differences(Words sums, Words front, Words back, Words codes) {
    Words both = _mm512_packus_epi32(_mm512_sad_epu8(front, codes), _mm512_sad_epu8(back, codes));
    return in_register(_mm512_add_epi32(sums, both));
}
static inline Words in_row_order(Words sums) {
    return _mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), sums);
}
static inline uint64_t nonzero_codes(Words a) { return _mm512_cmpgt_epu8_mask(a, no_words()); }
/* The carry is a where a and b agree, and else the opposite of the new sum. Taking it from the new
   sum lets each instruction overwrite an operand that is no longer needed. */
static inline Words add_bits(Words *sums, Words a, Words b) {
    *sums = _mm512_ternarylogic_epi32(*sums, a, b, 0x96);
    return _mm512_ternarylogic_epi32(a, b, *sums, 0xD4);
}

#ifdef KNNX_VNNI
enum { PRODUCT_TOP = 255, PRODUCT_STEPS = 1 << 20 };
static inline Words add_products(Words partial, Words codes, Words signed_codes) {
    return in_register(_mm512_dpbusd_epi32(partial, codes, signed_codes));
}
static inline Words add_partial(Words sums, Words partial) { return _mm512_add_epi32(sums, partial); }
static inline Words add_wide_products(Words sums, Words a, Words b) { return in_register(_mm512_dpwssd_epi32(sums, a, b)); }
#else
/* As in avx2.h: pairs are summed in int16. */
enum { PRODUCT_TOP = 127, PRODUCT_STEPS = 8 };
static inline Words add_products(Words partial, Words codes, Words signed_codes) {
    return in_register(_mm512_add_epi16(partial, _mm512_maddubs_epi16(codes, signed_codes)));
}
static inline Words add_partial(Words sums, Words partial) { return add_pairs(sums, partial, _mm512_set1_epi16(1)); }
static inline Words add_wide_products(Words sums, Words a, Words b) { return in_register(add_pairs(sums, a, b)); }
#endif
