"""Files that knnx writes, with NumPy and the standard library alone.

atomic       writing a file whole or not at all
container    a JSON description and named arrays, checked for damage, with no pickle
checks       how a container's damage is noticed
mapped       files that are read through a memory map, and must not change meanwhile
"""

from knnx.storage.atomic import FilePath, atomic_file, require_writable
from knnx.storage.container import (
    Container,
    ContainerError,
    is_container,
    kind_of_container,
    map_container,
    read_container,
    write_container,
)
from knnx.storage.mapped import MappedFile

__all__ = [
    "Container",
    "ContainerError",
    "FilePath",
    "MappedFile",
    "atomic_file",
    "is_container",
    "kind_of_container",
    "map_container",
    "read_container",
    "require_writable",
    "write_container",
]
