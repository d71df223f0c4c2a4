"""The instruction sets that the search is compiled for. setup.py reads this table too."""

from typing import NamedTuple


class Target(NamedTuple):
    name: str
    architecture: str | None  # None: any
    header: str
    features: tuple[str, ...] = ()  # As cpu.features() names them, and as gcc's -m flags do.
    msvc_flags: tuple[str, ...] = ()
    macros: tuple[str, ...] = ()


_AVX2 = ("avx2", "fma", "bmi", "bmi2")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl")

# Slowest first.
TARGETS = (
    Target("baseline", None, "baseline.h"),
    Target("avx2", "x86_64", "avx2.h", _AVX2, ("/arch:AVX2",)),
    Target("avx512bw", "x86_64", "avx512.h", _AVX512, ("/arch:AVX512",)),
    Target(
        "avx512", "x86_64", "avx512.h", (*_AVX512, "avx512vnni"), ("/arch:AVX512",), ("KNNX_VNNI",)
    ),
)
