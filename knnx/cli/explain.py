"""`knnx explain`: the reasons for some rows of a file."""

from collections.abc import Iterator
from typing import Any

from knnx import workflow
from knnx.cli.flags import as_flag
from knnx.cli.outputs import check_other_output, check_outputs
from knnx.cli.terminal import show, show_json, tell
from knnx.tables import Rows, Schema, counted, read_chunks
from knnx.workflow.display import as_text, json_values
from knnx.workflow.explanation import explain_row
from knnx.workflow.plots.figure import require_drawable


def explain(
    model: str,
    file: str,
    wanted: list[int] | None = None,
    plot: str | None = None,
    as_json: bool = False,
    n_jobs: int | None = None,
    **options: Any,
) -> None:
    if plot is not None:
        if len(set(wanted or ())) > 1:
            raise ValueError("A plot shows one row. Give --row one number, or leave out --plot.")
        check_outputs([plot], [model, file])
        check_other_output(plot)
        require_drawable(plot)
    pipeline, wanted = workflow.load_model(model, n_jobs=n_jobs).pipeline, wanted or [0]
    results: dict[int, Any] = {}
    for number, rows, at in _find(file, pipeline.table.schema, set(wanted), options):
        explanation = explain_row(pipeline, rows, at)
        if plot is not None:
            explanation.plot(plot)
            tell(f"saved the plot to {plot}.")
        own_id = None if rows.ids is None else json_values(rows.ids[at : at + 1])[0]
        if as_json:
            results[number] = explanation.to_dict(as_flag) | {"id": own_id}
        else:
            named = "" if own_id is None else f": {own_id}"
            heading = [f"Row {number} ({rows.places.describe(at)}){named}"]
            results[number] = as_text([heading, *explanation.blocks(as_flag)])
    in_order = [results[number] for number in wanted]
    if as_json:
        show_json(in_order if len(wanted) > 1 else in_order[0])
    else:
        show("\n\n".join(in_order))


def _find(
    file: str, schema: Schema, wanted: set[int], options: dict[str, Any]
) -> Iterator[tuple[int, Rows, int]]:
    """Each wanted row's number, its piece of the file, and its place there."""
    n_before = 0
    for rows in read_chunks(file, schema, **options):
        found = {number for number in wanted if 0 <= number - n_before < len(rows)}
        yield from ((number, rows, number - n_before) for number in found)
        if not (wanted := wanted - found):
            return
        n_before += len(rows)
    raise ValueError(
        f"There is no row {min(wanted)}: {file} has {counted(n_before, 'row')}, counted from 0."
    )
