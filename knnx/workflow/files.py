"""Write a file whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]
DEVICE_FOLDERS = Path("/dev"), Path("/dev/fd")


def require_writable(path: FilePath) -> None:
    """Raise what opening `path` would, without touching it."""
    target = Path(path).expanduser()
    if target.is_dir():
        fault = errno.EISDIR
    elif not target.parent.is_dir():
        fault = errno.ENOENT
    elif not os.access(target if target.exists() else target.parent, os.W_OK):
        fault = errno.EACCES
    else:
        return
    raise OSError(fault, os.strerror(fault), str(path))


@contextmanager
def atomic_file(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended without an error."""
    require_writable(path)
    target = Path(path).expanduser()
    # A pipe or a device must not be replaced, nor the file that /dev/stdout leads to.
    if target.exists() and (not target.is_file() or target.parent in DEVICE_FOLDERS):
        with target.open("ab") as stream:
            yield stream
        return
    target = target.resolve()  # so that a link keeps pointing at it
    draft = target.with_name(f".knnx-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
