"""Compile the Cython core, with the search once for each instruction set.

For development, KNNX_TARGETS=avx2,baseline builds only those targets.
"""

import os
import runpy
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

CORE = Path("knnx/core")
STUBS = Path("build/targets")
TARGETS = runpy.run_path(str(CORE / "targets.py"))["TARGETS"]
PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")
ARCHITECTURE = PLATFORM.rpartition("-")[2].replace("amd64", "x86_64").replace("arm64", "aarch64")

# Fusing a multiplication with an addition would change the bits. The last two flags change no
# value; they let loops with comparisons and square roots be vectorised.
GCC_FLAGS = ["-O3", "-g1", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
FLAGS = ["/O2", "/fp:precise"] if MSVC else GCC_FLAGS
# The search's register tiles exist only once their loops are inlined and unrolled.
GCC_SEARCH_FLAGS = [
    "-DCYTHON_INLINE=inline __attribute__((always_inline))",
    "--param=max-completely-peeled-insns=600",
    "-Wno-unused-function",
]
MSVC_SEARCH_FLAGS = ["/DCYTHON_INLINE=__forceinline"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
}


def plain_extensions() -> list[Extension]:
    return [
        Extension(
            f"knnx.core.{source.stem}",
            [source.as_posix()],
            include_dirs=[str(CORE)],
            extra_compile_args=FLAGS,
        )
        for source in sorted(CORE.glob("*.pyx"))
        if source.stem != "search"
    ]


def search_extensions() -> list[Extension]:
    wanted = os.environ.get("KNNX_TARGETS")
    return [
        Extension(
            f"knnx.core.search_{target.name}",
            [stub_for(target.name)],
            include_dirs=[str(CORE)],
            depends=[(CORE / "simd" / target.header).as_posix()],
            define_macros=[(macro, None) for macro in target.macros],
            extra_compile_args=[
                *FLAGS,
                *(MSVC_SEARCH_FLAGS if MSVC else GCC_SEARCH_FLAGS),
                *(target.msvc_flags if MSVC else [f"-m{name}" for name in target.features]),
            ],
        )
        for target in TARGETS
        if target.architecture in (None, ARCHITECTURE)
        and (wanted is None or target.name in wanted.split(","))
    ]


def stub_for(name: str) -> str:
    """Cython compiles a source into one module only, so each target includes it in its own."""
    header = next(target.header for target in TARGETS if target.name == name)
    text = f'cdef extern from "simd/{header}":\n    pass\n\ninclude "search.pyx"\n'
    stub = STUBS / f"search_{name}.pyx"
    if not stub.exists() or stub.read_text() != text:
        STUBS.mkdir(parents=True, exist_ok=True)
        stub.write_text(text)
    return stub.as_posix()


setup(
    packages=[*find_packages(include=["knnx*"]), "knnx.data"],
    package_dir={"knnx.data": "data"},
    package_data={"knnx.data": ["*.csv", "*.md"]},
    include_package_data=False,
    ext_modules=cythonize(
        plain_extensions() + search_extensions(),
        build_dir="build",
        include_path=[".", str(CORE)],
        compiler_directives=DIRECTIVES,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
