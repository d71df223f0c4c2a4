"""JSON: one object a line, or one array of them."""

import json
from collections.abc import Iterator

from knnx.cli.writers.base import Column, Writer
from knnx.workflow.display import json_values


class JsonLinesWriter(Writer):
    def _write(self, columns: list[Column]) -> None:
        self.stream.write(("\n".join(self._objects(columns)) + "\n").encode())

    def _objects(self, columns: list[Column]) -> Iterator[str]:
        for row in zip(*map(json_values, columns), strict=True):
            yield json.dumps(dict(zip(self.header, row, strict=True)))


class JsonArrayWriter(JsonLinesWriter):
    def _write(self, columns: list[Column]) -> None:
        opening = ",\n" if self.n_rows else "[\n"
        self.stream.write((opening + ",\n".join(self._objects(columns))).encode())

    def finish(self) -> None:
        self.stream.write(b"\n]\n" if self.n_rows else b"[]\n")
