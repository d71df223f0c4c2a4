"""Compile the Cython core."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

FLAGS = ["-O3", "-ffp-contract=off"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}

extensions = [
    Extension(f"knnx.core.{source.stem}", [source.as_posix()], extra_compile_args=FLAGS)
    for source in Path("knnx/core").glob("*.pyx")
]
setup(
    packages=[*find_packages(include=["knnx*"]), "knnx.data"],
    package_dir={"knnx.data": "data"},
    package_data={"knnx.data": ["*.csv", "*.md"]},
    ext_modules=cythonize(extensions, build_dir="build", compiler_directives=DIRECTIVES),
)
