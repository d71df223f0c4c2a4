"""Compile the Cython core, with each search module once for each instruction set.

By default the targets are the baseline, AVX2 and the best that this processor runs.
docs/contributing.md puts these switches to use:

    KNNX_TARGETS=all            builds every target, for a wheel that others will install
    KNNX_TARGETS=check          the same, but those that cannot run here are not optimised
    KNNX_TARGETS=avx2,baseline  builds only those targets
    KNNX_SANITIZE=1             turns on AddressSanitizer, UBSan and Cython's own checks
    KNNX_SIMDE=1                has SIMDe stand in for the x86 vector instructions
"""

import os
import re
import runpy
import subprocess
import sysconfig
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

if TYPE_CHECKING:
    from knnx.core.targets import Target

SANITIZE = bool(os.environ.get("KNNX_SANITIZE"))
WANTED = os.environ.get("KNNX_TARGETS")
SIMDE = bool(os.environ.get("KNNX_SIMDE"))
CORE = Path("knnx/core")
TARGET_TABLE = runpy.run_path(str(CORE / "targets.py"))
TARGETS = {target.name: target for target in TARGET_TABLE["TARGETS"]}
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
GCC_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
# The search's register tiles exist only once their loops are inlined and unrolled.
ALWAYS_INLINE = "-DCYTHON_INLINE=inline __attribute__((always_inline))"
TILE_FLAGS = {
    "gcc": [ALWAYS_INLINE, "--param=max-completely-peeled-insns=600"],
    "clang": [ALWAYS_INLINE],
    "msvc": ["/DCYTHON_INLINE=__forceinline"],
}
# An operation that a target's header lacks would otherwise fail only when the module loads.
TARGET_WARNINGS = ["-Wno-unused-function", "-Werror=implicit-function-declaration"]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow"]
# Python's own -fwrapv would hide signed overflow from UBSan.
SANITIZE_FLAGS = [*SANITIZERS, "-O1", "-g1", "-fno-wrapv", "-fno-omit-frame-pointer"]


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
    target = TARGETS.get(module.partition("_search_")[2])
    if family == "msvc":
        return MSVC_FLAGS + ([*TILE_FLAGS[family], *target.msvc_flags] if target else []), []
    compiling, linking = [*GCC_FLAGS], []
    if SANITIZE:
        compiling += SANITIZE_FLAGS
        linking += SANITIZERS
    if SIMDE:
        compiling += ["-DKNNX_SIMDE", "-O1", "-Wno-psabi"]
    if target:
        compiling += [*TARGET_WARNINGS, *([] if SIMDE else target.gcc_flags)]
        if WANTED == "check" and native_features() and not runs_here(target):
            compiling += ["-O0"]
        elif not WANTED and target.name == "baseline" and runs_here(TARGETS["avx2"]):
            compiling += ["-O2"]  # Only a fallback here. Tiles would be a sixth of the install.
        elif not (SANITIZE or SIMDE):
            compiling += TILE_FLAGS[family]
        if MACOS and target.architecture:
            # This overrules a universal build's pair of architectures.
            own = ["-arch", ARCHITECTURE_NAMES[target.architecture][0]]
            return compiling + own, linking + own
    return compiling, linking


def architectures() -> set[str]:
    """What is being built for. On macOS that may be another machine, or two."""
    names = (os.environ.get("ARCHFLAGS", "") if MACOS else "").split() or PLATFORM.split("-")
    return {name for name, aliases in ARCHITECTURE_NAMES.items() if set(aliases) & set(names)}


def wanted_targets() -> list["Target"]:
    built_for = None, *architectures()
    possible = [target for target in TARGETS.values() if target.architecture in built_for]
    if WANTED and WANTED not in ("all", "check"):
        if unknown := set(WANTED.split(",")) - TARGETS.keys():
            raise SystemExit(f"KNNX_TARGETS names {unknown.pop()}; knnx has {', '.join(TARGETS)}.")
        return [target for target in possible if target.name in WANTED.split(",")]
    if WANTED or not native_features():
        return possible
    # pip may reuse this build on another machine, where the probe then picks a target that runs.
    best = [target for target in possible if runs_here(target)][-1]
    return [target for target in possible if not target.is_optional or target is best]


def runs_here(target: "Target") -> bool:
    return native_features().issuperset(target.features)


@cache
def native_features() -> set[str]:
    """What gcc or clang defines for this x86 processor, as avx2 for __AVX2__. Else nothing."""
    compiler = os.environ.get("CC") or sysconfig.get_config_var("CC")
    if not compiler or architectures() != {"x86_64"}:
        return set()
    macros = subprocess.getoutput(f"{compiler} -march=native -dM -E -x c {os.devnull}")
    return set(re.findall(r"#define __(\w+)__ ", macros.lower()))


def builds_of(search: Extension, targets: list["Target"]) -> list[Extension]:
    """A search module, translated once, as an extension for each target."""
    name = search.name.removeprefix("knnx.core.")
    compiled_for = TARGET_TABLE["compiled_for"]
    return [
        Extension(
            f"{search.name}_{target.name}",
            [wrapper_for(Path(search.sources[0]), target)],
            include_dirs=search.include_dirs,
            depends=[*search.sources, *search.depends, (CORE / "simd" / target.header).as_posix()],
            define_macros=[(macro, None) for macro in target.macros],
        )
        for target in dict.fromkeys(compiled_for(name, target) for target in targets)
    ]


def wrapper_for(translated: Path, target: "Target") -> str:
    """A C file that gives the translated module a target's header, and a name of its own."""
    name = translated.stem
    text = (
        "#define PY_SSIZE_T_CLEAN\n"
        "#include <Python.h>\n"
        f'#include "simd/{target.header}"\n'
        f"#define PyInit_{name} PyInit_{name}_{target.name}\n"
        f'#include "{translated.name}"\n'
    )
    wrapper = translated.with_stem(f"{name}_{target.name}")
    if not wrapper.exists() or wrapper.read_text() != text:
        wrapper.write_text(text)
    return wrapper.as_posix()


def translated_extensions() -> list[Extension]:
    """Each Cython module, as C."""
    modules = [
        Extension(f"knnx.core.{source.stem}", [source.as_posix()], include_dirs=[str(CORE)])
        for source in sorted(CORE.glob("*.pyx"))
    ]
    return cythonize(
        [*modules, Extension(SHARED, ["build/memoryviews.c"], include_dirs=[str(CORE)])],
        shared_utility_qualified_name=SHARED,
        # Cython does not notice a change of directives, so the checked C is kept apart.
        build_dir="build/checked" if SANITIZE else "build",
        include_path=[".", str(CORE)],
        compiler_directives=DIRECTIVES,
        nthreads=os.cpu_count(),
    )


def extensions() -> list[Extension]:
    targets, found = wanted_targets(), []
    # The largest come first, so that the cores finish together.
    for module in sorted(translated_extensions(), key=c_bytes, reverse=True):
        found += builds_of(module, targets) if module.name.endswith("_search") else [module]
    return found


def c_bytes(module: Extension) -> int:
    return Path(module.sources[0]).stat().st_size


if __name__ == "__main__":  # Cython's worker processes may import this file.
    setup(
        packages=[*find_packages(include=["knnx*"]), "knnx.data"],
        package_dir={"knnx.data": "data"},
        package_data={"knnx.data": ["*.csv", "*.md"]},
        include_package_data=False,
        ext_modules=extensions(),
        cmdclass={"build_ext": BuildExtensions},
    )
