"""Fuzz the table reader: every input must end in a result or in a `TableError`.

    pip install atheris
    mkdir corpus && python tests/fuzz/fuzz_tables.py corpus -max_total_time=600 -max_len=600

The first byte of an input picks the options, and the rest is the file.
"""

import csv
import io
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import atheris
import numpy as np

with atheris.instrument_imports(include=["knnx.tables"]):
    from knnx.tables import (
        Schema,
        TableError,
        leak_notes,
        read_chunks,
        read_features,
        read_table,
        read_test_table,
    )
    from knnx.tables.read import delimited
    from knnx.tables.read.text import text_of

delimited.HEAD_BYTES = delimited.PIECE_BYTES = 64  # so that short inputs come in several pieces

OPTIONS = [
    *[{}] * 6,
    {"label": 0},
    {"label": -1, "missing": ["NA", -1]},
    {"label": -1, "missing": [], "spellings": "merge"},
    {"header": False},
    {"header": True},
    {"header": 1},
    {"sep": " "},
    {"sep": ";", "decimal": ","},
    {"dayfirst": True, "categorical": [0]},
    {"features": [0], "encoding": "cp1252"},
    {"quote": "'", "skip": 1},
    {"quote": "none", "id": 0},
    {"task": "regression", "groups": 0},
    {"with_text": True},
    {"with_text": True, "text": [0]},
]
SEEDS = [
    "a,b,y\n1.5,2,cat\n3,NA,dog\n5,6e2,cat\n",
    'Title\n\nid;day;sum;y\n1;04.03.2024;"1.234,5";01\n2;14.03.2024 10:00;(7,5);02\n;;;\n',
    "1 2\t\tx\r3 4 y\r5 6 x\r",
    'a\tb\tc\n"r1"\t$5\t4 Mar 2024\tYes\n"r2"\t$1,200\t2024-03-05T10:00:00+01:00\tyes\n',
    'x, "t", y,\r\n12%, "p\nq", 1,\r\n3%, ?, 0,\r\n',
    "|t|cost|day|y|\n|---|---|---|---|\n|1:05 pm|$ (5)|24-03-15|a|\n"
    "# b\n|2:10|$ -|24-03-28|b|\n\nend\n",
    "n|size|kind|y\n"
    + "".join(f"{n}|{n % 4}{'+' * (n % 4 == 3)}|k{n % 3}|{n % 2}\n" for n in range(24)),
    "patient_id,zip,y\n" + "".join(f"{n // 2},0213{n % 3},{n // 2 % 2}\n" for n in range(44)),
    "born,kg,y\n03/25/58,1.5,10.5\n07/19/71,-999,2\n05/30/1984,3,4\nMean,2.25,5.5\n",
    'title,vector,y\nRed desk lamp,"[0.5, 1, -2]",a\n"Lamp, tall","[1e-3, 0, 4]",b\n?,,a\n',
]


def outcome(read, source, *arguments, **options):
    try:
        return read(source, *arguments, **options)
    except TableError:
        return None


def check(data):
    if not data:
        return
    options, data = OPTIONS[data[0] % len(OPTIONS)], data[1:]
    PATH.write_bytes(data)
    table = outcome(read_table, PATH, **options)
    if table is None:
        return

    assert Schema.from_state(table.schema.to_state()) == table.schema
    table.schema.check(table.values)
    leak_notes(table)

    # Where the pieces end changes nothing.
    with patch.object(delimited, "PIECE_BYTES", 1 << 20):
        at_once = read_table(io.BytesIO(data), **options)
    assert np.array_equal(table.values, at_once.values, equal_nan=True)
    np.testing.assert_equal(table.contents, at_once.contents)
    assert table.labels.tolist() == at_once.labels.tolist()
    assert table.places.numbers.tolist() == at_once.places.numbers.tolist()

    outcome(read_test_table, PATH, table)
    outcome(read_features, PATH, **options)
    outcome(check_against_csv, data, table.schema)
    first_row = table.schema.frame(table.values, None, table.contents)[:1].to_dict("records")[0]
    alone = [column.read_one(first_row[column.name]) for column in table.schema.columns]
    assert np.array_equal(alone, table.values[0], equal_nan=True)


def check_against_csv(data, schema):
    """Each row holds the cells that Python's own reader finds on its line."""
    for rows in read_chunks(io.BytesIO(data), schema, keep=True, sep=","):
        lines = io.StringIO(data.decode("utf-8-sig"), newline=None).readlines()
        for at, number in enumerate(rows.places.numbers):
            kept = [text_of(cells[at]) for cells in rows.kept.values()]
            readers = (csv.reader(lines[number - 1 :], skipinitialspace=it) for it in (False, True))
            assert kept in [[*map(text_of, next(each) or [""])][: len(kept)] for each in readers]


if __name__ == "__main__":
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", ".*Skipped line")
    if len(sys.argv) > 1 and Path(sys.argv[1]).is_dir():
        for number, seed in enumerate(SEEDS):
            for first in 0, len(OPTIONS) - 1:
                path = Path(sys.argv[1], f"seed-{number}-{first}")
                path.write_bytes(bytes([first]) + seed.encode())
    with TemporaryDirectory() as folder:
        PATH = Path(folder, "fuzzed.csv")
        atheris.Setup(sys.argv, check)
        atheris.Fuzz()
