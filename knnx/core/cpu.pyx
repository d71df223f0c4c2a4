"""What the processor can run. Built for the baseline, so it is safe to import anywhere."""

from libc.stdint cimport uint32_t


cdef extern from "simd/cpu.h":
    void read_cpuid(uint32_t leaf, uint32_t* registers)
    uint32_t read_xcr0()
    const bint HAS_NEON
    bint has_dot_product()

cdef enum:
    EAX, EBX, ECX

cdef enum:
    # The register files that the operating system saves, as bits of XCR0.
    YMM_STATE = 0x06
    ZMM_STATE = 0xE6
    OSXSAVE_BIT = 27

# name: (CPUID leaf, register, bit, state needed)
FEATURE_BITS = {
    "fma": (1, ECX, 12, YMM_STATE),
    "bmi": (7, EBX, 3, 0),
    "avx2": (7, EBX, 5, YMM_STATE),
    "bmi2": (7, EBX, 8, 0),
    "avx512f": (7, EBX, 16, ZMM_STATE),
    "avx512dq": (7, EBX, 17, ZMM_STATE),
    "avx512bw": (7, EBX, 30, ZMM_STATE),
    "avx512vl": (7, EBX, 31, ZMM_STATE),
    "avx512vnni": (7, ECX, 11, ZMM_STATE),
}


cdef list cpuid(uint32_t leaf):
    cdef uint32_t[4] registers
    read_cpuid(leaf, registers)
    return registers


def features():
    """The features that both the processor and the operating system support."""
    if HAS_NEON:
        return {"neon", "dotprod"} if has_dot_product() else {"neon"}
    last_leaf = cpuid(0)[EAX]
    leaves = {leaf: cpuid(leaf) if leaf <= last_leaf else [0] * 4 for leaf in (1, 7)}
    saved = read_xcr0() if leaves[1][ECX] >> OSXSAVE_BIT & 1 else 0
    return {
        name
        for name, (leaf, register, bit, state) in FEATURE_BITS.items()
        if leaves[leaf][register] >> bit & 1 and saved & state == state
    }
