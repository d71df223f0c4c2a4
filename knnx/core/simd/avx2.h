/* AVX2 and FMA. simd.pxd says what each operation means. */
#include <stdint.h>
#include <immintrin.h>

/* vpmaddubsw sums pairs in int16, so rows keep to 7 bits and each query is scaled to fit. */
enum { LANES = 4, WORD_LANES = 8, PRODUCT_TOP = 127, PRODUCT_STEPS = 8 };

typedef __m256d Doubles;
typedef __m256 Floats;
typedef __m256i Words;

static inline Doubles load(const double *from) { return _mm256_loadu_pd(from); }
static inline Doubles load_narrow(const float *from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }
static inline void store(double *to, Doubles a) { _mm256_storeu_pd(to, a); }
static inline void store_narrow(float *to, Doubles a) { _mm_storeu_ps(to, _mm256_cvtpd_ps(a)); }
static inline Doubles splat(double value) { return _mm256_set1_pd(value); }
static inline Doubles add(Doubles a, Doubles b) { return _mm256_add_pd(a, b); }
static inline Doubles subtract(Doubles a, Doubles b) { return _mm256_sub_pd(a, b); }
static inline Doubles multiply(Doubles a, Doubles b) { return _mm256_mul_pd(a, b); }
static inline Doubles divide(Doubles a, Doubles b) { return _mm256_div_pd(a, b); }
static inline Doubles square_root(Doubles a) { return _mm256_sqrt_pd(a); }
static inline Doubles minimum(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
static inline Doubles maximum(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
static inline Doubles absolute(Doubles a) { return _mm256_andnot_pd(splat(-0.0), a); }
static inline Doubles is_nonzero(Doubles a) {
    return _mm256_and_pd(_mm256_cmp_pd(a, splat(0), _CMP_NEQ_UQ), splat(1));
}
static inline uint64_t at_most(Doubles a, Doubles b) {
    return (uint32_t)_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ));
}
static inline void transpose(Doubles *square) {
    Doubles even01 = _mm256_unpacklo_pd(square[0], square[1]);
    Doubles odd01 = _mm256_unpackhi_pd(square[0], square[1]);
    Doubles even23 = _mm256_unpacklo_pd(square[2], square[3]);
    Doubles odd23 = _mm256_unpackhi_pd(square[2], square[3]);
    square[0] = _mm256_insertf128_pd(even01, _mm256_castpd256_pd128(even23), 1);
    square[1] = _mm256_insertf128_pd(odd01, _mm256_castpd256_pd128(odd23), 1);
    square[2] = _mm256_permute2f128_pd(even01, even23, 0x31);
    square[3] = _mm256_permute2f128_pd(odd01, odd23, 0x31);
}

static inline Floats load_floats(const float *from) { return _mm256_loadu_ps(from); }
static inline void store_floats(float *to, Floats a) { _mm256_storeu_ps(to, a); }
static inline Floats splat_float(float value) { return _mm256_set1_ps(value); }
static inline Floats to_floats(Words a) { return _mm256_cvtepi32_ps(a); }
static inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
static inline Floats subtract_floats(Floats a, Floats b) { return _mm256_sub_ps(a, b); }
static inline Floats absolute_floats(Floats a) { return _mm256_andnot_ps(splat_float(-0.0f), a); }
static inline Floats higher_floats(Floats a, Floats b) { return _mm256_max_ps(a, b); }
static inline Floats lower_floats(Floats a, Floats b) { return _mm256_min_ps(a, b); }
static inline uint64_t not_above(Floats a, Floats b) {
    return (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_NGT_UQ));
}

/* Without this, gcc loads a vector again for each use, and spills running sums. */
static inline Words in_register(Words a) {
#ifdef __GNUC__
    __asm__("" : "+x"(a));
#endif
    return a;
}
static inline Words no_words(void) { return _mm256_setzero_si256(); }
static inline Words load_codes(const uint8_t *from) { return in_register(_mm256_loadu_si256((const Words *)from)); }
static inline Words repeat4(uint32_t codes) { return _mm256_set1_epi32((int32_t)codes); }
static inline Words repeat8(uint64_t codes) { return _mm256_set1_epi64x((int64_t)codes); }
static inline Words code_gaps(Words low, Words high, Words codes) {
    return _mm256_or_si256(_mm256_subs_epu8(low, codes), _mm256_subs_epu8(codes, high));
}
static inline Words low_nibbles(Words a) { return _mm256_and_si256(a, _mm256_set1_epi8(15)); }
static inline Words high_nibbles(Words a) { return low_nibbles(_mm256_srli_epi16(a, 4)); }
static inline Words larger_codes(Words a, Words b) { return _mm256_max_epu8(a, b); }
static inline Words largest_code(Words a) {
    a = larger_codes(a, _mm256_slli_epi32(a, 16));
    return _mm256_srli_epi32(larger_codes(a, _mm256_slli_epi32(a, 8)), 24);
}
/* With the intrinsic, gcc copies each running sum to another register and back, at every step. */
#ifdef __GNUC__
#define ADD_IN_PLACE(instruction, intrinsic, sums, more) __asm__(instruction " %1, %0, %0" : "+x"(sums) : "x"(more))
#else
#define ADD_IN_PLACE(instruction, intrinsic, sums, more) (sums = intrinsic(sums, more))
#endif
static inline Words add_products(Words partial, Words codes, Words signed_codes) {
    ADD_IN_PLACE("vpaddw", _mm256_add_epi16, partial, _mm256_maddubs_epi16(codes, signed_codes));
    return partial;
}
static inline Words add_partial(Words sums, Words partial) {
    return _mm256_add_epi32(sums, _mm256_madd_epi16(partial, _mm256_set1_epi16(1)));
}
static inline Words add_wide_products(Words sums, Words a, Words b) {
    ADD_IN_PLACE("vpaddd", _mm256_add_epi32, sums, _mm256_madd_epi16(a, b));
    return sums;
}
static inline Words add_codes(Words sums, Words codes) {
    return add_partial(sums, _mm256_maddubs_epi16(codes, _mm256_set1_epi8(1)));
}
static inline Words add_squares(Words sums, Words codes) {
    Words even = _mm256_and_si256(codes, _mm256_set1_epi16(255)), odd = _mm256_srli_epi16(codes, 8);
    return _mm256_add_epi32(sums, _mm256_add_epi32(_mm256_madd_epi16(even, even), _mm256_madd_epi16(odd, odd)));
}
static inline Words add_differences(Words sums, Words front, Words back, Words codes) {
    Words both = _mm256_packus_epi32(_mm256_sad_epu8(front, codes), _mm256_sad_epu8(back, codes));
    return in_register(_mm256_add_epi32(sums, both));
}
static inline Words in_row_order(Words sums) { return _mm256_permute4x64_epi64(sums, 0xD8); }
static inline uint64_t nonzero_codes(Words a) { return ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, no_words())); }
static inline Words add_bits(Words *sums, Words a, Words b) {
    Words either = _mm256_xor_si256(a, b);
    Words carries = _mm256_or_si256(_mm256_and_si256(a, b), _mm256_and_si256(either, *sums));
    *sums = _mm256_xor_si256(either, *sums);
    return carries;
}
