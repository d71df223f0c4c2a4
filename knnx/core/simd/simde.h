/* For tests on a processor without AVX-512: SIMDe's portable versions of its intrinsics, and
   those that SIMDe 0.7 lacks or misdeclares. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16

/* SIMDe's keeps the sign of a zero. */
#undef _mm512_abs_pd
#define _mm512_abs_pd(a) _mm512_andnot_pd(_mm512_set1_pd(-0.0), a)

#ifndef _mm512_cvtps_pd
#define _mm512_cvtps_pd(a) __builtin_convertvector(a, __m512d)
#endif

#ifndef _mm512_cvtpd_ps
#define _mm512_cvtpd_ps(a) __builtin_convertvector(a, __m256)
#endif

#ifndef _mm512_cvtepi32_ps
#define _mm512_cvtepi32_ps(a) __builtin_convertvector(simde__m512i_to_private(a).i32, __m512)
#endif

#ifndef _mm512_shuffle_f64x2
static inline __m512d _mm512_shuffle_f64x2(__m512d a, __m512d b, int choices) {
    __m512d out;
    for (int i = 0; i < 8; i++) {
        out[i] = (i < 4 ? a : b)[(choices >> i / 2 * 2 & 3) * 2 + i % 2];
    }
    return out;
}
#endif
