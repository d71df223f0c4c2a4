"""Compile the Cython core, with each search module once for each instruction set.

Switches for development, which docs/contributing.md puts to use:

    KNNX_TARGETS=avx2,baseline  builds only those targets
    KNNX_SANITIZE=1             turns on AddressSanitizer, UBSan and Cython's own checks
    KNNX_SIMDE=1                has SIMDe stand in for the x86 vector instructions
"""

import os
import runpy
import subprocess
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

SANITIZE = bool(os.environ.get("KNNX_SANITIZE"))
SIMDE = bool(os.environ.get("KNNX_SIMDE"))
CORE = Path("knnx/core")
STUBS = Path("build/targets")
SEARCHES = sorted(CORE.glob("*_search.pyx"))
TARGETS = runpy.run_path(str(CORE / "targets.py"))["TARGETS"]
TARGET_OF = {
    f"knnx.core.{source.stem}_{target.name}": target for source in SEARCHES for target in TARGETS
}
# Cython's support code for memoryviews is compiled once, here, and not into every module.
SHARED = "knnx.core.memoryviews"
PLATFORM = sysconfig.get_platform()
MACOS = PLATFORM.startswith("macosx")
ARCHITECTURE_NAMES = {
    "x86_64": ("x86_64", "amd64", "universal2"),
    "aarch64": ("arm64", "aarch64", "universal2"),
}

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": SANITIZE,
    "initializedcheck": SANITIZE,
    "show_performance_hints": not SANITIZE,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "freethreading_compatible": True,
}

# Fusing a multiplication with an addition would change the bits. The last two gcc flags change no
# value. They let loops with comparisons and square roots be vectorised.
MSVC_FLAGS = ["/O2", "/fp:precise", "/FIsimd/strict.h"]
GCC_FLAGS = ["-O3", "-g1", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
# The search's register tiles exist only once their loops are inlined and unrolled.
ALWAYS_INLINE = "-DCYTHON_INLINE=inline __attribute__((always_inline))"
TILE_FLAGS = {
    "gcc": [ALWAYS_INLINE, "--param=max-completely-peeled-insns=600"],
    "clang": [ALWAYS_INLINE],
    "msvc": ["/DCYTHON_INLINE=__forceinline"],
}
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow"]
# Python's own -fwrapv would hide signed overflow from UBSan.
SANITIZE_FLAGS = [*SANITIZERS, "-O1", "-fno-wrapv", "-fno-omit-frame-pointer"]


class BuildExtensions(build_ext):
    """Adds the flags, which only the compiler in use can settle."""

    def build_extensions(self) -> None:
        self.parallel = os.cpu_count()
        family = self.compiler_family()
        for extension in self.extensions:
            extension.extra_compile_args, extension.extra_link_args = flags(extension.name, family)
        super().build_extensions()

    def compiler_family(self) -> str:
        if self.compiler.compiler_type == "msvc":
            return "msvc"
        version = subprocess.check_output([*self.compiler.compiler_so, "--version"])
        return "clang" if b"clang" in version else "gcc"


def flags(module: str, family: str) -> tuple[list[str], list[str]]:
    """For the compiler and for the linker."""
    target = TARGET_OF.get(module)
    if family == "msvc":
        return MSVC_FLAGS + ([*TILE_FLAGS[family], *target.msvc_flags] if target else []), []
    compiling, linking = [*GCC_FLAGS], []
    if SANITIZE:
        compiling += SANITIZE_FLAGS
        linking += SANITIZERS
    if SIMDE:
        compiling += ["-DKNNX_SIMDE", "-O1", "-Wno-psabi"]
    if target:
        compiling += ["-Wno-unused-function", *([] if SIMDE else target.gcc_flags)]
        compiling += [] if SANITIZE or SIMDE else TILE_FLAGS[family]
        if MACOS and target.architecture:
            # This overrules a universal build's pair of architectures.
            own = ["-arch", ARCHITECTURE_NAMES[target.architecture][0]]
            return compiling + own, linking + own
    return compiling, linking


def architectures() -> set[str]:
    """What is being built for. On macOS that may be another machine, or two."""
    names = (os.environ.get("ARCHFLAGS", "") if MACOS else "").split() or PLATFORM.split("-")
    return {name for name, aliases in ARCHITECTURE_NAMES.items() if set(aliases) & set(names)}


def plain_extensions() -> list[Extension]:
    return [
        Extension(f"knnx.core.{source.stem}", [source.as_posix()], include_dirs=[str(CORE)])
        for source in sorted(CORE.glob("*.pyx"))
        if source not in SEARCHES
    ]


def shared_extension() -> Extension:
    return Extension(SHARED, ["build/memoryviews.c"], include_dirs=[str(CORE)])


def search_extensions() -> list[Extension]:
    wanted = os.environ.get("KNNX_TARGETS")
    return [
        Extension(
            f"knnx.core.{source.stem}_{target.name}",
            [stub_for(source, target.name, target.header)],
            include_dirs=[str(CORE)],
            depends=[(CORE / "simd" / name).as_posix() for name in (target.header, "scalar.h")],
            define_macros=[(macro, None) for macro in target.macros],
        )
        for source in SEARCHES
        for target in TARGETS
        if target.architecture in (None, *architectures())
        and (not wanted or target.name in wanted.split(","))
    ]


def stub_for(source: Path, name: str, header: str) -> str:
    """Cython compiles a source into one module only, so each target includes it in its own."""
    text = f'cdef extern from "simd/{header}":\n    pass\n\ninclude "{source.name}"\n'
    stub = STUBS / f"{source.stem}_{name}.pyx"
    if not stub.exists() or stub.read_text() != text:
        STUBS.mkdir(parents=True, exist_ok=True)
        stub.write_text(text)
    return stub.as_posix()


if __name__ == "__main__":  # Cython's worker processes may import this file.
    setup(
        packages=[*find_packages(include=["knnx*"]), "knnx.data"],
        package_dir={"knnx.data": "data"},
        package_data={"knnx.data": ["*.csv", "*.md"]},
        include_package_data=False,
        ext_modules=cythonize(
            [*search_extensions(), *plain_extensions(), shared_extension()],
            shared_utility_qualified_name=SHARED,
            # Cython does not notice a change of directives, so the checked C is kept apart.
            build_dir="build/checked" if SANITIZE else "build",
            include_path=[".", str(CORE)],
            compiler_directives=DIRECTIVES,
            nthreads=os.cpu_count(),
        ),
        cmdclass={"build_ext": BuildExtensions},
    )
