"""Files that knnx writes, with NumPy and the standard library alone.

atomic       writing a file whole or not at all
container    a JSON description and named arrays, checked for damage, with no pickle
"""

from knnx.storage.atomic import FilePath, atomic_file, require_writable
from knnx.storage.container import (
    Container,
    ContainerError,
    is_container,
    read_container,
    write_container,
)

__all__ = [
    "Container",
    "ContainerError",
    "FilePath",
    "atomic_file",
    "is_container",
    "read_container",
    "require_writable",
    "write_container",
]
