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
    is_optional: bool = False  # A source install builds it only if it is the best that runs there.
    adds_products_to: "Target | None" = None  # That target differs only in `add_products`.


def _x86(name: str, header: str, features: tuple[str, ...], arch: str) -> Target:
    gcc_flags = tuple(f"-m{feature}" for feature in features)
    return Target(name, "x86_64", header, features, gcc_flags, (f"/arch:{arch}",))


def _with_products(plain: Target, name: str, feature: str, gcc_flag: str, macro: str) -> Target:
    """`plain`, with an instruction for dot products of bytes."""
    return plain._replace(
        name=name,
        features=(*plain.features, feature),
        gcc_flags=(*plain.gcc_flags, gcc_flag),
        macros=(macro,),
        adds_products_to=plain,
    )


_AVX2 = _x86("avx2", "avx2.h", ("avx2", "fma", "bmi", "bmi2"), "AVX2")
_AVX512_FEATURES = (*_AVX2.features, "avx512f", "avx512bw", "avx512dq", "avx512vl")
_AVX512 = _x86("avx512bw", "avx512.h", _AVX512_FEATURES, "AVX512")._replace(is_optional=True)
_NEON = Target("neon", "aarch64", "neon.h", ("neon",))

# Slowest first.
TARGETS = (
    Target("baseline", None, "baseline.h"),
    _AVX2,
    _AVX512,
    _with_products(_AVX512, "avx512", "avx512vnni", "-mavx512vnni", "KNNX_VNNI"),
    _NEON,
    _with_products(_NEON, "neondot", "dotprod", "-march=armv8.2-a+dotprod", "KNNX_DOTPROD"),
)
SEARCHES_WITHOUT_PRODUCTS = (
    "bits_search",
    "blocks_search",
    "density_search",
    "kriging_search",
    "sparse_search",
)


def compiled_for(search: str, target: Target) -> Target:
    """The target whose build of `search` serves `target`, so that no build is made twice."""
    if target.adds_products_to and search in SEARCHES_WITHOUT_PRODUCTS:
        return target.adds_products_to
    return target
