"""The commands that print one result. Options that they do not name go to the library."""

from dataclasses import asdict, fields, replace
from typing import Any

from knnx import workflow
from knnx.cli.outputs import check_model_output, check_outputs
from knnx.cli.terminal import progress_bar, show, show_json, tell, with_flags
from knnx.storage import FilePath
from knnx.tables import WINE, Note, read_chunks
from knnx.tables.notes import counted
from knnx.workflow.display import as_text, json_values, note_lines
from knnx.workflow.explanation import explain_row
from knnx.workflow.pipeline import describe
from knnx.workflow.plots import require_drawable


def evaluate(**options: Any) -> None:
    _run_trial(workflow.evaluate, **options)


def tune(**options: Any) -> None:
    _run_trial(workflow.tune, **options)


def _run_trial(
    trial: Any,
    file: FilePath = WINE,
    output: str | None = None,
    plot: str | None = None,
    as_json: bool = False,
    **options: Any,
) -> None:
    check_outputs([output, plot], [file, options.get("test")])
    check_model_output(output)
    if plot is not None:
        require_drawable(plot)
    with progress_bar() as progress:
        result = trial(file, progress=progress, **options)
    # Files first: a reader that closes the pipe early must not cost them.
    if output is not None:
        result.model.save(output)
        tell(f"saved the model to {output}.")
    if plot is not None:
        result.plot(plot)
        tell(f"saved the plot to {plot}.")
    result = replace(result, notes=_in_flags(result.notes))
    if as_json:
        show_json(result.to_dict())
    else:
        show(str(result))


def fit(file: str, output: str, as_json: bool = False, **options: Any) -> None:
    check_outputs([output], [file])
    check_model_output(output)
    names = {field.name for field in fields(workflow.Model)} & options.keys()
    model = workflow.Model(**{name: options.pop(name) for name in names})
    model.fit(file, **options).save(output)
    table, settings = model.pipeline.table, model.pipeline.settings
    notes = _in_flags(table.notes)
    if as_json:
        facts = {"model": output, "n_train": len(table), "label": table.schema.label}
        facts |= {"features": model.features_, "classes": json_values(model.classes_)}
        show_json(facts | asdict(settings) | {"notes": [note.message for note in notes]})
    else:
        show(as_text([[describe(table), *note_lines(notes)], [f"{settings}. Saved to {output}."]]))


def explain(model: str, file: str, row: int = 0, as_json: bool = False, **options: Any) -> None:
    pipeline, n_before = workflow.load_model(model).pipeline, 0
    for rows in read_chunks(file, pipeline.table.schema, **options):
        if 0 <= (at := row - n_before) < len(rows):
            explanation = explain_row(pipeline, rows, at)
            if as_json:
                show_json(explanation.to_dict())
            else:
                show(as_text([[f"Row {row} ({rows.places.describe(at)})"], *explanation.blocks()]))
            return
        n_before += len(rows)
    raise ValueError(
        f"There is no row {row}: {file} has {counted(n_before, 'row')}, counted from 0."
    )


def _in_flags(notes: list[Note]) -> list[Note]:
    return [replace(note, parts=with_flags(note.message)) for note in notes]
