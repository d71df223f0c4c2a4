"""`knnx neighbors`: the rows most like each row."""

import sys
from typing import Any

from knnx.cli.flags import as_flag
from knnx.cli.outputs import check_other_output, check_outputs, is_saved
from knnx.cli.terminal import progress_bar, tell
from knnx.cli.writers import choose_writer, table_writer
from knnx.errors import InputError, Option
from knnx.settings import DISTANCE_SETTINGS
from knnx.tables import Note, counted
from knnx.workflow import load_model
from knnx.workflow.display import messages
from knnx.workflow.similar import COLUMNS, DEFAULT_NEIGHBORS, IndexedRows

COLUMN_OPTIONS = ("label", "features", "include", "drop", "categorical", "text")
FIXED_BY_A_MODEL = {*DISTANCE_SETTINGS, *COLUMN_OPTIONS}


def neighbors(
    file: str,
    of: str | None = None,
    n_neighbors: int = DEFAULT_NEIGHBORS,
    output: str | None = None,
    as_json: bool = False,
    verbatim: bool = False,
    n_jobs: int | None = None,
    **options: Any,
) -> None:
    output = None if output == "-" else output
    check_outputs([output], [file, of])
    check_other_output(output)
    choose_writer(output, as_json)
    notes: list[Note] = []
    if is_saved(file):
        if fixed := sorted(options.keys() & FIXED_BY_A_MODEL if of else options):
            raise InputError(
                "A saved model has its own rows, columns and distance. Omit ", Option(fixed[0]), "."
            )
        indexed = IndexedRows.of(load_model(file, n_jobs=n_jobs).pipeline)
    else:
        indexed, notes = IndexedRows.read(file, n_jobs, options)
    with (
        table_writer(output, COLUMNS, as_json, verbatim) as writer,
        progress_bar(wanted=output is not None or not sys.stdout.isatty()) as progress,
    ):
        for columns in indexed.batches(of, n_neighbors, options, writer.prepare):
            writer.write(columns)
            progress(writer.n_rows // n_neighbors, None)
    for message in messages((note for note in notes if note.kind != "read"), as_flag):
        tell(message)
    if output is not None:
        tell(f"wrote {counted(writer.n_rows, 'row')} to {output}.")
