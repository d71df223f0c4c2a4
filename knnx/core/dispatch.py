"""Choose the compiled search that this processor runs best."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, overload

from knnx.core import cpu
from knnx.core.targets import TARGETS, compiled_for

if TYPE_CHECKING:
    from knnx.core.tree_search import Kernels


def available_targets() -> list[str]:
    """The targets that were built and that this processor can run, slowest first."""
    # A module may use its instructions while it loads, so only the probe can tell.
    features = cpu.features()
    return [
        target.name
        for target in TARGETS
        if features.issuperset(target.features)
        and find_spec(f"knnx.core.tree_search_{target.name}")
    ]


@cache
def chosen_target() -> str:
    """The best available target, or the one that KNNX_SIMD names."""
    available = available_targets()
    cap = os.environ.get("KNNX_SIMD", "").strip().lower()
    if cap and cap not in available:
        known = any(target.name == cap for target in TARGETS)
        problem = "this processor or this build lacks" if known else "knnx does not know"
        raise ValueError(
            f"KNNX_SIMD={cap} names an instruction set that {problem}. "
            f"Unset it, or choose one of: {', '.join(available)}."
        )
    return cap or available[-1]


@overload
def kernels() -> "Kernels": ...
@overload
def kernels(name: str) -> Any: ...
@cache
def kernels(name: str = "tree") -> Any:
    """`name`_search.pyx, as compiled for the chosen target."""
    search = f"{name}_search"
    (target,) = (target for target in TARGETS if target.name == chosen_target())
    return import_module(f"knnx.core.{search}_{compiled_for(search, target).name}")
