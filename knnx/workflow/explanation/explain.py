"""Ask a model for the rows behind one answer, and put them in the table's own terms."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from knnx.predict import Regress
from knnx.tables import Features, Name, Note, Rows
from knnx.workflow.explanation.effects import effects_on
from knnx.workflow.explanation.result import Explanation
from knnx.workflow.fitting.matching import are_equal
from knnx.workflow.fitting.pipeline import Pipeline, Voting, require_features
from knnx.workflow.intervals import DEFAULT_COVERAGE, calibration_of, predict_intervals

MAX_TIED_ROWS_LISTED = 1000


def explain_row(pipeline: Pipeline, rows: Rows, row: int) -> Explanation:
    require_features(rows, row)
    table, targets, chosen = pipeline.table, pipeline.targets, np.array([row])
    features, is_regression = rows.features[chosen], targets.task_name == Regress.name
    predicted, class_shares = pipeline.predict(features, with_shares=not is_regression)
    code = 0 if is_regression else int(predicted[0])
    voting = pipeline.voting(features, code)
    listed = slice(pipeline.settings.n_neighbors + MAX_TIED_ROWS_LISTED)
    nearest, names = voting.rows[listed], table.schema.names
    others = table.features[nearest]
    numbers = pd.Index(table.places.numbers[nearest], name=table.places.unit)

    neighbors = {} if table.ids is None else {"id": table.ids[nearest]}
    neighbors["label"] = targets.decode(targets.values[nearest])
    if is_regression and voting.adjustments is not None:
        neighbors["adjusted"] = pipeline.scale.inverse(voting.adjusted[listed])
    neighbors |= {
        "distance": voting.distances[listed],
        "vote": voting.weights[listed],
        "exact": are_equal(others.values, features.values),
    }
    adjustments = 0.0 if voting.adjustments is None else voting.adjustments[listed]
    unlisted = slice(len(nearest), None)
    notes = pipeline.cautions(rows, chosen)
    return Explanation(
        prediction=targets.decode_one(predicted),
        votes=_votes(pipeline, class_shares),
        interval=_interval(pipeline, features, predicted) if is_regression else None,
        row=_as_read(rows, chosen, notes),
        neighbors=pd.DataFrame(neighbors, numbers),
        features=table.schema.frame(others.values, numbers, others.contents),
        shares=pd.DataFrame(pipeline.encoder.column_shares(features, others), numbers, names),
        scale=voting.scale,
        shift=pipeline.scale.shift,
        grid=_grid(voting).iloc[listed].set_axis(numbers),
        adjustments=pd.DataFrame(adjustments, numbers, names),
        rest=float(voting.rest + voting.weights[unlisted] @ voting.adjusted[unlisted]),
        words={names[at]: _by_size(amounts) for at, amounts in voting.words.items()},
        n_voters=len(voting.rows),
        settings=pipeline.settings,
        source=table.places.source,
        notes=notes,
        _find_effects=partial(effects_on, pipeline, features, code),
    )


def _grid(voting: Voting) -> pd.DataFrame:
    adjusted = voting.adjusted
    columns = {"label": voting.labels, "adjustment": adjusted - voting.labels, "adjusted": adjusted}
    return pd.DataFrame(columns | {"weight": voting.weights, "amount": voting.weights * adjusted})


def _votes(pipeline: Pipeline, class_shares: np.ndarray | None) -> pd.Series:
    votes = pd.Series(dtype=np.float64)
    if class_shares is not None:
        (codes,) = np.nonzero(class_shares[0])
        votes = pd.Series(class_shares[0, codes], pipeline.targets.decode(codes))
    return votes.rename("vote").rename_axis("label").sort_values(ascending=False, kind="stable")


def _interval(
    pipeline: Pipeline, features: Features, predicted: np.ndarray
) -> tuple[float, float] | None:
    if not calibration_of(pipeline).allows(DEFAULT_COVERAGE):
        return None
    low, high = predict_intervals(pipeline, features, predicted, DEFAULT_COVERAGE)[0].tolist()
    return low, high


def _as_read(rows: Rows, chosen: np.ndarray, notes: list[Note]) -> pd.Series:
    features = rows.features[chosen]
    frame = rows.schema.frame(features.values, None, features.contents)
    cells: dict[Name, Any] = dict(zip(rows.schema.names, frame.to_numpy(object)[0], strict=True))
    for note in notes:
        if note.kind == "unseen" and note.column is not None:
            cells[note.column] = rows.texts(note.column, chosen)[0]
    return pd.Series(cells, dtype=object)


def _by_size(amounts: dict[str, float]) -> pd.Series:
    words = pd.Series(amounts, dtype=np.float64, name="amount").rename_axis("word")
    return words.sort_values(key=abs, ascending=False, kind="stable")
