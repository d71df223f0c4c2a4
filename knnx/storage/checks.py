"""The checks for damage that end a file of format 3: a CRC-32 for each block of what comes before.

Unlike one digest, they can be computed while the file is still being read, and a mapped file can
have just some of its blocks checked.
"""

from collections.abc import Iterable
from io import BufferedIOBase
from itertools import pairwise
from threading import Thread
from zlib import crc32

import numpy as np

BLOCK_BYTES = 1 << 20
CHECK = np.dtype("<u4")
READ_BYTES = 8 * BLOCK_BYTES  # Small enough to be checked while still in the cache.


class RunningChecks:
    """The checks of bytes that come in pieces."""

    def __init__(self) -> None:
        self.values: list[int] = []
        self.n_bytes = 0

    def update(self, piece: memoryview) -> None:
        while len(piece):
            if self.n_bytes % BLOCK_BYTES == 0:
                self.values.append(0)
            part = piece[: BLOCK_BYTES - self.n_bytes % BLOCK_BYTES]
            self.values[-1] = crc32(part, self.values[-1])
            self.n_bytes += len(part)
            piece = piece[len(part) :]

    def tobytes(self) -> bytes:
        return np.array(self.values, CHECK).tobytes()


def body_size(file_bytes: int) -> int:
    """The bytes that come before the checks."""
    n_blocks = -(-file_bytes // (BLOCK_BYTES + CHECK.itemsize))
    return file_bytes - n_blocks * CHECK.itemsize


def read_checked(stream: BufferedIOBase, data: memoryview) -> bool:
    """Fill `data` with the whole file. Another thread checks each piece as the next is read."""
    checks, body = RunningChecks(), data[: body_size(len(data))]
    pieces = [body[start : start + READ_BYTES] for start in range(0, len(body), READ_BYTES)]
    stream.readinto(pieces[0])
    for piece, following in pairwise(pieces):
        checking = Thread(target=checks.update, args=[piece])
        checking.start()
        stream.readinto(following)
        checking.join()
    checks.update(pieces[-1])
    return stream.read() == checks.tobytes()


def are_intact(data: memoryview, spans: Iterable[range]) -> bool:
    """Whether every block that holds some of these bytes of the file passes its check."""
    end = body_size(len(data))
    body, expected = data[:end], np.frombuffer(data[end:], CHECK)
    blocks = {
        block
        for span in spans
        for block in range(span.start // BLOCK_BYTES, -(-span.stop // BLOCK_BYTES))
    }
    return all(crc32(body[at * BLOCK_BYTES :][:BLOCK_BYTES]) == expected[at] for at in blocks)
