"""The commands that print one result. Options that they do not name go to the library."""

from collections.abc import Callable
from typing import Any

from knnx import workflow
from knnx.cli.flags import as_flag
from knnx.cli.outputs import check_model_output, check_other_output, check_outputs
from knnx.cli.terminal import progress_bar, show, show_json, tell
from knnx.settings import Settings
from knnx.storage import FilePath
from knnx.tables import WINE, listed
from knnx.workflow.display import Block, as_text, json_values, messages, note_lines, weight_blocks
from knnx.workflow.fitting.pipeline import describe_table
from knnx.workflow.plots.figure import require_drawable
from knnx.workflow.reports.fitted_model import report_on


def evaluate(file: FilePath = WINE, **options: Any) -> None:
    _measure(workflow.evaluate, file, [file, options.get("test")], **options)


def tune(file: FilePath = WINE, **options: Any) -> None:
    _measure(workflow.tune, file, [file, options.get("test")], **options)


def score(model: str, file: str, n_jobs: int | None = None, **options: Any) -> None:
    def report(file: str, **options: Any) -> workflow.Report:
        return report_on(workflow.load_model(model, n_jobs=n_jobs), file, **options)

    _measure(report, file, [model, file], **options)


def _measure(
    run: Callable[..., Any],
    file: FilePath,
    inputs: list[FilePath | None],
    output: str | None = None,
    plot: str | None = None,
    as_json: bool = False,
    **options: Any,
) -> None:
    check_outputs([output, plot], inputs)
    check_model_output(output)
    check_other_output(plot)
    if plot is not None:
        require_drawable(plot)
    with progress_bar() as progress:
        result = run(file, progress=progress, **options)
    # Files first: a reader that closes the pipe early must not cost them.
    if output is not None:
        result.model.save(output)
        tell(f"saved the model to {output}.")
    if plot is not None:
        result.plot(plot)
        tell(f"saved the plot to {plot}.")
    if as_json:
        show_json(result.to_dict(as_flag))
    else:
        show(as_text(result.blocks(as_flag)))


def fit(
    file: str, output: str, as_json: bool = False, n_jobs: int | None = None, **options: Any
) -> None:
    check_outputs([output], [file])
    check_model_output(output)
    model = workflow.Model(**Settings.pop_from(options), n_jobs=n_jobs)
    with progress_bar() as progress:
        model.fit(file, progress=progress, **options).save(output)
    _show_model(model, output, as_json, f" Saved to {output}.")


def describe_saved(path: str, as_json: bool) -> None:
    model = workflow.load_model(path)
    columns = [f"Features: {listed(model.features_, len(model.features_))}"]
    if hasattr(model, "classes_"):
        columns.append(f"Classes: {listed(model.classes_.tolist(), 30)}")
    _show_model(model, path, as_json, "", columns)


def _show_model(model: workflow.Model, path: str, as_json: bool, remark: str, *more: Block) -> None:
    pipeline = model.pipeline
    table, settings = pipeline.table, pipeline.settings
    if as_json:
        facts = {
            "model": path,
            "task": model.task_,
            "n_train": len(table),
            "label": table.schema.label,
            "features": model.features_,
            "classes": json_values(model.classes_) if hasattr(model, "classes_") else None,
            "column_weights": model.column_weights_,
            "notes": messages(table.notes, as_flag),
        }
        show_json(settings.as_dict() | facts)
        return
    heading = [describe_table(table, pipeline.targets), *note_lines(table.notes, as_flag)]
    weights = weight_blocks(pipeline.learned_weights)
    show(as_text([heading, [f"{settings.describe()}.{remark}"], *more, *weights]))
