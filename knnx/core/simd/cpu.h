/* CPUID and XGETBV. Other architectures report zeros. */
#include <stdint.h>

#if defined(_M_X64)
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
