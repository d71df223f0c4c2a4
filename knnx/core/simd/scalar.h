/* The scalar instructions that C has no name for. */
#include <stdint.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "knnx packs its codes for little-endian processors"
#endif
#if SIZE_MAX < UINT64_MAX
#error "knnx needs a 64-bit Python: its offsets would overflow 32 bits"
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
static inline int lowest_bit(uint64_t bits) { unsigned long at; _BitScanForward64(&at, bits); return (int)at; }
#ifdef _M_ARM64
static inline int count_bits(uint64_t bits) { return (int)_CountOneBits64(bits); }
static inline void prefetch(const void *address) { __prefetch(address); }
#else
static inline int count_bits(uint64_t bits) {
#ifdef __AVX2__
    return (int)__popcnt64(bits);
#else /* The baseline has no POPCNT: add up pairs of bits, then nibbles, then bytes. */
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (int)(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
#endif
}
static inline void prefetch(const void *address) { _mm_prefetch((const char *)address, _MM_HINT_T0); }
#endif
#else
static inline int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
static inline int count_bits(uint64_t bits) { return __builtin_popcountll(bits); }
static inline void prefetch(const void *address) { __builtin_prefetch(address); }
#endif

static inline const void *in_memory(const void *array) {
#ifdef __GNUC__
    __asm__("" : "+r"(array));
#endif
    return array;
}

/* AddressSanitizer sees only whole allocations, so arrays that share one get a fence between them. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { FENCE = 1024 }; /* bytes; NumPy reuses smaller blocks without freeing them */
static inline void put_fence(size_t address) {
    if (address >> 40) { /* Lower ones are not the heap's: they come from counting. */
        ASAN_POISON_MEMORY_REGION((void *)address, FENCE);
    }
}
#else
enum { FENCE = 0 };
static inline void put_fence(size_t address) { (void)address; }
#endif
