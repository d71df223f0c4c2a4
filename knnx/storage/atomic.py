"""Write a file whole or not at all: to a draft beside it, which is then renamed."""

import errno
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from knnx.storage.permissions import copy_permissions

FilePath: TypeAlias = str | os.PathLike[str]
DEVICE_FOLDERS = Path("/dev"), Path("/dev/fd")
# By default these end the process at once, and no `finally` block runs.
ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGHUP", "SIGTERM", "SIGBREAK")]
IN_USE = "It is in use, as by Excel or a mapped index. Close it there, or choose another name"


def require_writable(path: FilePath) -> None:
    """Raise the error that `atomic_file` would, without touching anything."""
    target = Path(path).expanduser()
    folder = target.resolve().parent
    if target.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    if _is_stream(target):
        return
    if not folder.is_dir():
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if not os.access(folder, os.W_OK):
        raise OSError(errno.EACCES, "Its folder is read-only", str(path))
    if os.name == "nt" and target.exists():
        try:
            target.rename(target)  # This changes nothing, but is refused if the file is in use.
        except PermissionError:
            raise OSError(errno.EACCES, IN_USE, str(path)) from None


@contextmanager
def atomic_file(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended without an error."""
    require_writable(path)
    target = Path(path).expanduser()
    if _is_stream(target):
        with target.open("ab") as stream:
            yield stream
        return
    target = target.resolve()  # so that a link keeps pointing at it
    draft = target.with_name(f".knnx-{os.urandom(8).hex()}.tmp")
    try:
        with _removed_afterwards(draft) as streams:
            with _create(draft, replacing=target) as stream:
                streams.append(stream)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            require_writable(path)  # Another program may have opened it meanwhile.
            draft.replace(target)
    except OSError as error:
        if str(error.filename) == str(draft):  # a name that the user never chose
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    _sync_folder(target.parent)


def _is_stream(target: Path) -> bool:
    """A pipe or a device must not be replaced, nor the file that /dev/stdout leads to."""
    return target.exists() and (not target.is_file() or target.parent in DEVICE_FOLDERS)


@contextmanager
def _create(draft: Path, replacing: Path) -> Iterator[BinaryIO]:
    """At no moment may the draft be open to more users than the file that it replaces."""
    is_replacement = replacing.exists()
    mode = 0o600 if is_replacement else 0o666
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
        if is_replacement and os.name == "posix":
            copy_permissions(replacing, stream.fileno())
        yield stream


@contextmanager
def _removed_afterwards(draft: Path) -> Iterator[list[BinaryIO]]:
    """Remove the draft however the block ends. A program's own signal handlers stay in place.

    The block lists the stream that it opens, since Windows cannot remove an open file.
    """
    streams: list[BinaryIO] = []

    def remove_and_end(number: int, frame: object) -> None:
        for stream in streams:
            if not stream.closed:
                os.close(stream.fileno())  # The stream itself may be in the middle of a write.
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    handled = []
    with suppress(ValueError):  # only the main thread may set a handler
        for number in ENDING_SIGNALS:
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, remove_and_end)
                handled.append(number)
    try:
        yield streams
    finally:
        draft.unlink(missing_ok=True)
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _sync_folder(folder: Path) -> None:
    """Make the new name survive a power cut. Windows and some network drives cannot."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
