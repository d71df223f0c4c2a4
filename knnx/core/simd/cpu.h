/* What the processor says of itself: CPUID and XGETBV on x86-64, and two answers on AArch64.
   On any other architecture each gives zeros. */
#include <stdint.h>

#if defined(KNNX_SIMDE) /* It runs every x86 instruction. */
static inline void read_cpuid(uint32_t leaf, uint32_t *out) { (void)leaf; out[0] = out[1] = out[2] = out[3] = UINT32_MAX; }
static inline uint32_t read_xcr0(void) { return UINT32_MAX; }
#elif defined(_M_X64) && !defined(__GNUC__) && !defined(__clang__)
#include <intrin.h>
static inline void read_cpuid(uint32_t leaf, uint32_t *out) { __cpuidex((int *)out, (int)leaf, 0); }
static inline uint32_t read_xcr0(void) { return (uint32_t)_xgetbv(0); }
#elif defined(__x86_64__)
#include <cpuid.h>
static inline void read_cpuid(uint32_t leaf, uint32_t *out) { __cpuid_count(leaf, 0, out[0], out[1], out[2], out[3]); }
static inline uint32_t read_xcr0(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#else
static inline void read_cpuid(uint32_t leaf, uint32_t *out) { (void)leaf; out[0] = out[1] = out[2] = out[3] = 0; }
static inline uint32_t read_xcr0(void) { return 0; }
#endif

#if defined(__aarch64__) || defined(_M_ARM64)
enum { HAS_NEON = 1 };
#else
enum { HAS_NEON = 0 };
#endif

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
static inline int has_dot_product(void) { return getauxval(AT_HWCAP) >> 20 & 1; /* HWCAP_ASIMDDP */ }
#elif defined(_M_ARM64)
#include <windows.h>
static inline int has_dot_product(void) { return IsProcessorFeaturePresent(43); /* PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE */ }
#elif defined(__ARM_FEATURE_DOTPROD) /* Apple's compiler takes it for granted. */
static inline int has_dot_product(void) { return 1; }
#else
static inline int has_dot_product(void) { return 0; }
#endif
