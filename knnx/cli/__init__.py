"""The `knnx` command; the only layer that prints.

arguments    the options and their help
flags        an option of the library, spelled as a flag
values       the text of an option, read as a value
commands     evaluate, tune, fit, score and explain, which print one result
predict      a prediction for each row of a file, in bounded memory
neighbors    the rows most like each row
info         the version, instruction sets and threads, or what a model holds
outputs      checks on the files to write
writers      tables as CSV, JSON, Excel or Parquet
terminal     messages and the progress bar
search_bar   another bar, for each search that takes seconds
"""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from knnx.cli.arguments import make_parser
from knnx.cli.search_bar import search_bars
from knnx.cli.terminal import in_flags, tell
from knnx.core.dispatch import chosen_target

# What a shell reports for a process that these signals end.
INTERRUPTED, PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if None in (sys.stdin, sys.stdout, sys.stderr):  # closed by the caller, as in `knnx info <&-`
        nowhere = Path(os.devnull).open("r+")  # noqa: SIM115
        sys.stdin, sys.stdout, sys.stderr = (
            stream or nowhere for stream in (sys.stdin, sys.stdout, sys.stderr)
        )
    try:
        try:
            _run(argv)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        tell("interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        _abandon_output()
        return PIPE_CLOSED
    except MemoryError:
        tell("error: out of memory. Use fewer rows or columns, or a smaller k.")
    except OSError as error:
        place = "" if error.filename is None else f"{error.filename}: "
        tell(f"error: {place}{error.strerror or error}.")
        if error.filename is None:
            _abandon_output()
    except (ValueError, TypeError, ImportError) as error:
        tell(f"error: {in_flags(error)}")
    else:
        return 0
    return 1


def _run(argv: Sequence[str] | None) -> None:
    options = vars(make_parser().parse_args(argv))
    chosen_target()  # a bad KNNX_SIMD is reported before any work
    with ExitStack() as undo, warnings.catch_warnings():
        with suppress(ValueError):  # off the main thread
            # This handler unwinds, and so cleans up.
            earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
            undo.callback(signal.signal, signal.SIGTERM, earlier or signal.SIG_DFL)
        warnings.showwarning = lambda message, *_: tell(f"warning: {in_flags(message)}")
        # Imported only now, so that --help and info do not wait for pandas.
        load = _load_for_good if argv is None else resolve_name
        command = load(options.pop("run"))
        with search_bars():
            command(**options)


def _load_for_good(name: str) -> Any:
    """Import a command that has the process to itself.

    Modules live until the end, so the garbage collector need not search them, now or at exit.
    That would take a sixth of a short command's time.
    """
    gc.disable()
    try:
        return resolve_name(name)
    finally:
        gc.freeze()
        gc.enable()


def _abandon_output() -> None:
    """Python flushes once more as it exits, and would complain again."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
