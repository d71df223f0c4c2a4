"""Write a table in batches, in the format that its file name asks for.

    with table_writer("out.xlsx", ["id", "prediction"]) as writer:
        writer.write([ids, predictions])

Users' text stays text: no spreadsheet runs it as a formula, and no terminal obeys it.
"""

import bz2
import gzip
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from knnx.cli.writers.base import Writer
from knnx.cli.writers.delimited import DelimitedWriter
from knnx.cli.writers.excel import ExcelWriter
from knnx.cli.writers.json_text import JsonArrayWriter, JsonLinesWriter
from knnx.cli.writers.parquet import ParquetWriter
from knnx.storage import atomic_file

MakeWriter = Callable[[BinaryIO, list[str], bool], Writer]

WRITERS: dict[str, MakeWriter] = {
    ".tsv": partial(DelimitedWriter, separator="\t"),
    ".tab": partial(DelimitedWriter, separator="\t"),
    ".json": JsonArrayWriter,
    ".jsonl": JsonLinesWriter,
    ".ndjson": JsonLinesWriter,
    ".xlsx": ExcelWriter,
    ".parquet": ParquetWriter,
    ".pq": ParquetWriter,
}
COMPRESSORS: dict[str, Any] = {
    ".gz": partial(gzip.open, compresslevel=6),  # as the gzip command; Python's 9 is much slower
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
OTHER_FORMATS = re.compile(
    r"\.(xls[mb]?|ods|feather|arrow|ipc|orc|avro|h5|hdf5?|np[yz]|pkl|pickle|db|sqlite3?|dta|sav"
    r"|rds|arff|html?|xml|ya?ml|pdf|docx?|zip|zst|tar|tgz|7z|knnx)"
)


def choose_writer(output: str | None, as_json: bool) -> MakeWriter:
    """A name that says nothing about its format, or no name, means CSV."""
    name = Path((output or "").lower())
    suffix = Path(name.stem).suffix if name.suffix in COMPRESSORS else name.suffix
    if OTHER_FORMATS.fullmatch(suffix):
        raise ValueError(f"knnx cannot write {suffix}. Use .csv, .tsv, .json, .xlsx or .parquet.")
    writer = WRITERS.get(suffix, DelimitedWriter)
    if as_json and writer in (ExcelWriter, ParquetWriter):
        raise ValueError(f"--json cannot be written to a {suffix} file. Leave one of them out.")
    return JsonLinesWriter if as_json else writer


@contextmanager
def table_writer(
    output: str | None, header: list[str], as_json: bool, verbatim: bool
) -> Iterator[Writer]:
    """Without an `output`, the table goes to standard output."""
    make_writer = choose_writer(output, as_json)
    with ExitStack() as stack:
        stream = sys.stdout.buffer if output is None else stack.enter_context(atomic_file(output))
        if compressor := COMPRESSORS.get(Path(output or "").suffix.lower()):
            stream = stack.enter_context(compressor(stream, "wb"))
        writer = make_writer(stream, header, verbatim)
        stack.callback(writer.close)
        yield writer
        writer.finish()
