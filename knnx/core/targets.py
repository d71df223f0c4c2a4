"""The instruction sets that the search is compiled for. setup.py reads this table too."""

from typing import NamedTuple


class Target(NamedTuple):
    name: str
    architecture: str | None  # None: any
    header: str
    features: tuple[str, ...] = ()  # As cpu.features() names them.
    gcc_flags: tuple[str, ...] = ()  # clang takes the same.
    msvc_flags: tuple[str, ...] = ()
    macros: tuple[str, ...] = ()


def _x86(name: str, header: str, features: tuple[str, ...], arch: str, *macros: str) -> Target:
    gcc_flags = tuple(f"-m{feature}" for feature in features)
    return Target(name, "x86_64", header, features, gcc_flags, (f"/arch:{arch}",), macros)


_AVX2 = ("avx2", "fma", "bmi", "bmi2")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl")

# Slowest first.
TARGETS = (
    Target("baseline", None, "baseline.h"),
    _x86("avx2", "avx2.h", _AVX2, "AVX2"),
    _x86("avx512bw", "avx512.h", _AVX512, "AVX512"),
    _x86("avx512", "avx512.h", (*_AVX512, "avx512vnni"), "AVX512", "KNNX_VNNI"),
    Target("neon", "aarch64", "neon.h", ("neon",)),
    Target(
        "neondot",
        "aarch64",
        "neon.h",
        ("neon", "dotprod"),
        ("-march=armv8.2-a+dotprod",),
        macros=("KNNX_DOTPROD",),
    ),
)
