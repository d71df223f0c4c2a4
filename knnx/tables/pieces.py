"""Cut a stream of UTF-8 text into pieces that end where a row ends."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

MAX_LINES_IN_A_CELL = 10_000
SCAN_BYTES = 1 << 19  # stays in cache over several passes


class Pieces:
    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.unread = b""

    def read(self, size: int) -> bytes:
        """About `size` bytes, or more if a row is longer. Empty at the end of the stream."""
        while len(more := self.stream.read(size)) == size:
            if end := _row_end(self.unread, more):
                piece, self.unread = self.unread + memoryview(more)[:end], more[end:]
                return piece
            self.unread, size = self.unread + more, 2 * size
        piece, self.unread = self.unread + more, b""
        return piece

    def rest(self, start: bytes, size: int) -> Iterator[bytes]:
        """`start`, which was read earlier, and all that follows it."""
        self.unread = start + self.unread
        while piece := self.read(size):
            yield piece


def count(data: bytes, character: str) -> int:
    """Several times faster than `bytes.count`, and without the GIL."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def has_lone_return(data: bytes) -> bool:
    if b"\r" not in data:
        return False
    codes = np.frombuffer(data, np.uint8)
    return data.endswith(b"\r") or bool(
        ((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any()
    )


def count_lines(data: bytes) -> int:
    """The lines of `data`, less any empty ones at its end."""
    tail = data[-1000:]
    return count(data, "\n") + 1 - tail.count(b"\n", len(tail.rstrip(b"\r\n")))


def count_plain_lines(path: Path) -> int | None:
    """As `count_lines`, for a file. None if it holds what pandas would misread."""
    n_lines, last = 0, b""
    with path.open("rb") as stream:
        for piece in Pieces(stream).rest(b"", SCAN_BYTES):
            if b"\0" in piece or has_lone_return(piece):
                return None
            if not piece.isascii():
                piece.decode()  # raises unless it is UTF-8
            n_lines, last = n_lines + count(last, "\n"), piece
    return n_lines + count_lines(last)


def _row_end(before: bytes, data: bytes) -> int:
    """Just past the last line break of `data` that is outside quotes, or 0 if there is none."""
    line_break = b"\n" if b"\n" in data else b"\r"
    last = end = data.rfind(line_break, 0, -1) + 1  # a final \r may be half of \r\n
    n_quotes = count(data, '"') - data.count(b'"', end) if b'"' in data else 0
    in_quotes = (before.count(b'"') + n_quotes) % 2 == 1
    for _ in range(MAX_LINES_IN_A_CELL):
        if not in_quotes or not end:
            return end or last
        start = data.rfind(line_break, 0, end - 1) + 1
        in_quotes, end = data.count(b'"', start, end) % 2 == 0, start
    return last  # the lone quote was an inch mark or the like
