/* AArch64 NEON, with the dot product instructions where KNNX_DOTPROD is defined.
   simd.pxd says what each operation means. */
#include <stdint.h>
#include <arm_neon.h>

enum { LANES = 2, WORD_LANES = 4 };

typedef float64x2_t Doubles;
typedef float32x4_t Floats;
typedef uint8x16_t Words;

static inline Doubles load(const double *from) { return vld1q_f64(from); }
static inline Doubles load_narrow(const float *from) { return vcvt_f64_f32(vld1_f32(from)); }
static inline void store(double *to, Doubles a) { vst1q_f64(to, a); }
static inline void store_narrow(float *to, Doubles a) { vst1_f32(to, vcvt_f32_f64(a)); }
static inline Doubles splat(double value) { return vdupq_n_f64(value); }
static inline Doubles add(Doubles a, Doubles b) { return vaddq_f64(a, b); }
static inline Doubles subtract(Doubles a, Doubles b) { return vsubq_f64(a, b); }
static inline Doubles multiply(Doubles a, Doubles b) { return vmulq_f64(a, b); }
static inline Doubles divide(Doubles a, Doubles b) { return vdivq_f64(a, b); }
static inline Doubles square_root(Doubles a) { return vsqrtq_f64(a); }
static inline Doubles minimum(Doubles a, Doubles b) { return vminnmq_f64(a, b); }
static inline Doubles maximum(Doubles a, Doubles b) { return vmaxnmq_f64(a, b); }
static inline Doubles absolute(Doubles a) { return vabsq_f64(a); }
static inline Doubles is_nonzero(Doubles a) { return vbslq_f64(vceqzq_f64(a), splat(0), splat(1)); }
static inline uint64_t at_most(Doubles a, Doubles b) {
    static const uint64_t bits[LANES] = {1, 2};
    return vaddvq_u64(vandq_u64(vcleq_f64(a, b), vld1q_u64(bits)));
}
static inline void transpose(Doubles *square) {
    Doubles firsts = vzip1q_f64(square[0], square[1]);
    square[1] = vzip2q_f64(square[0], square[1]);
    square[0] = firsts;
}

static inline Floats load_floats(const float *from) { return vld1q_f32(from); }
static inline void store_floats(float *to, Floats a) { vst1q_f32(to, a); }
static inline Floats splat_float(float value) { return vdupq_n_f32(value); }
static inline Floats to_floats(Words a) { return vcvtq_f32_s32(vreinterpretq_s32_u8(a)); }
static inline Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
static inline Floats subtract_floats(Floats a, Floats b) { return vsubq_f32(a, b); }
static inline Floats absolute_floats(Floats a) { return vabsq_f32(a); }
static inline Floats higher_floats(Floats a, Floats b) { return vmaxq_f32(a, b); }
static inline Floats lower_floats(Floats a, Floats b) { return vminnmq_f32(a, b); }
static inline uint64_t not_above(Floats a, Floats b) {
    static const uint32_t bits[WORD_LANES] = {1, 2, 4, 8};
    return vaddvq_u32(vbicq_u32(vld1q_u32(bits), vcgtq_f32(a, b)));
}

/* The same bits, as four sums and back. */
static inline uint32x4_t as_sums(Words a) { return vreinterpretq_u32_u8(a); }
static inline Words as_words(uint32x4_t a) { return vreinterpretq_u8_u32(a); }

static inline Words no_words(void) { return vdupq_n_u8(0); }
static inline Words load_codes(const uint8_t *from) { return vld1q_u8(from); }
static inline Words repeat4(uint32_t codes) { return as_words(vdupq_n_u32(codes)); }
static inline Words repeat8(uint64_t codes) { return vreinterpretq_u8_u64(vdupq_n_u64(codes)); }
static inline Words code_gaps(Words low, Words high, Words codes) {
    return vorrq_u8(vqsubq_u8(low, codes), vqsubq_u8(codes, high));
}
static inline Words low_nibbles(Words a) { return vandq_u8(a, vdupq_n_u8(15)); }
static inline Words high_nibbles(Words a) { return vshrq_n_u8(a, 4); }
static inline Words larger_codes(Words a, Words b) { return vmaxq_u8(a, b); }
static inline Words largest_code(Words a) {
    a = larger_codes(a, as_words(vshlq_n_u32(as_sums(a), 16)));
    return as_words(vshrq_n_u32(as_sums(larger_codes(a, as_words(vshlq_n_u32(as_sums(a), 8)))), 24));
}
static inline Words add_pairs(Words sums, uint16x8_t a) { return as_words(vpadalq_u16(as_sums(sums), a)); }
static inline Words add_differences(Words sums, Words front, Words back, Words codes) {
    return add_pairs(sums, vpaddq_u16(vpaddlq_u8(vabdq_u8(front, codes)), vpaddlq_u8(vabdq_u8(back, codes))));
}
static inline Words add_wide_products(Words sums, Words a, Words b) {
    int16x8_t left = vreinterpretq_s16_u8(a), right = vreinterpretq_s16_u8(b);
    int32x4_t pairs = vpaddq_s32(vmull_s16(vget_low_s16(left), vget_low_s16(right)), vmull_high_s16(left, right));
    return as_words(vaddq_u32(as_sums(sums), vreinterpretq_u32_s32(pairs)));
}
static inline Words in_row_order(Words sums) { return sums; }
static inline uint64_t nonzero_codes(Words a) {
    Words bits = vandq_u8(vtstq_u8(a, a), repeat8(0x8040201008040201));
    return vaddv_u8(vget_low_u8(bits)) | (uint64_t)vaddv_u8(vget_high_u8(bits)) << 8;
}
static inline Words add_bits(Words *sums, Words a, Words b) {
    Words either = veorq_u8(a, b), carries = vbslq_u8(either, *sums, a);
    *sums = veorq_u8(either, *sums);
    return carries;
}

#ifdef KNNX_DOTPROD
/* sdot takes both sides as signed, so rows keep to 7 bits. */
enum { PRODUCT_TOP = 127, PRODUCT_STEPS = 1 << 20 };
static inline Words add_products(Words partial, Words codes, Words signed_codes) {
    return vreinterpretq_u8_s32(
        vdotq_s32(vreinterpretq_s32_u8(partial), vreinterpretq_s8_u8(codes), vreinterpretq_s8_u8(signed_codes)));
}
static inline Words add_partial(Words sums, Words partial) { return as_words(vaddq_u32(as_sums(sums), as_sums(partial))); }
static inline Words add_codes(Words sums, Words codes) { return as_words(vdotq_u32(as_sums(sums), codes, vdupq_n_u8(1))); }
static inline Words add_squares(Words sums, Words codes) { return as_words(vdotq_u32(as_sums(sums), codes, codes)); }
#else
/* As in avx2.h, pairs are summed in int16: here a word's first and third codes, and its second and fourth. */
enum { PRODUCT_TOP = 127, PRODUCT_STEPS = 8 };
static inline uint8x8_t front_pairs(Words a) { return vreinterpret_u8_u16(vmovn_u32(as_sums(a))); }
static inline uint8x8_t back_pairs(Words a) { return vreinterpret_u8_u16(vshrn_n_u32(as_sums(a), 16)); }
static inline Words add_halves(Words partial, uint8x8_t a, uint8x8_t b) {
    return vreinterpretq_u8_s16(vmlal_s8(vreinterpretq_s16_u8(partial), vreinterpret_s8_u8(a), vreinterpret_s8_u8(b)));
}
static inline Words add_products(Words partial, Words codes, Words signed_codes) {
    partial = add_halves(partial, front_pairs(codes), front_pairs(signed_codes));
    return add_halves(partial, back_pairs(codes), back_pairs(signed_codes));
}
static inline Words add_partial(Words sums, Words partial) {
    return vreinterpretq_u8_s32(vpadalq_s16(vreinterpretq_s32_u8(sums), vreinterpretq_s16_u8(partial)));
}
static inline Words add_codes(Words sums, Words codes) { return add_pairs(sums, vpaddlq_u8(codes)); }
static inline Words add_squares(Words sums, Words codes) {
    uint8x8_t front = front_pairs(codes), back = back_pairs(codes);
    return add_pairs(add_pairs(sums, vmull_u8(front, front)), vmull_u8(back, back));
}
#endif
