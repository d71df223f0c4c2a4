"""`knnx info`."""

import platform

import numpy as np

from knnx import __version__
from knnx.cli.terminal import show, show_json
from knnx.core.dispatch import available_targets, chosen_target
from knnx.search import thread_count


def info(model: str | None = None, as_json: bool = False) -> None:
    if model is not None:
        from knnx.cli.commands import describe_saved  # only this needs pandas

        describe_saved(model, as_json)
        return
    facts = {
        "version": __version__,
        "simd": chosen_target(),
        "available_simd": available_targets(),
        "threads": thread_count(None),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "machine": f"{platform.system()} {platform.machine()}",
    }
    if as_json:
        show_json(facts)
        return
    show(
        f"knnx {__version__}\n"
        f"Instruction set  {chosen_target()} (available: {', '.join(available_targets())})\n"
        f"Threads          {facts['threads']}\n"
        f"Running on       Python {facts['python']}, NumPy {facts['numpy']}, {facts['machine']}"
    )
