"""A table in, a finished classifier out."""

import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from knnx.estimators.base import Estimator
from knnx.storage import FilePath
from knnx.tables import Note, Rows, TableError, read_rows, read_table, read_test_table
from knnx.tables.notes import listed
from knnx.workflow.explanation import Explanation, explain_row
from knnx.workflow.model_file import read_pipeline, write_pipeline
from knnx.workflow.pipeline import Pipeline, require_features
from knnx.workflow.settings import Settings


@dataclass(eq=False, repr=False)
class Model(Estimator):
    """Fills gaps, encodes categories and dates, scales and classifies, by its training rows alone.

    `X` is anything that `load_table` reads, and `options` are those of `load_table`. Columns are
    matched by name, or by position where there are no names. A changed setting takes effect at
    the next `fit`.

    Parameters
    ----------
    n_neighbors : k.
    metric : "euclidean", "manhattan", "chebyshev", "minkowski", "cosine" or "hamming".
    p : the power of "minkowski".
    weights : "uniform", or "distance", where a neighbour counts 1 / distance.
    ties : who wins a tied vote: "first", the class that sorts first, or "nearest".
    n_jobs : the number of threads. The default is every core that the process may use.

    Attributes
    ----------
    classes_ : the labels, sorted.
    features_ : the names of the columns in use.
    notes_ : what `fit` read and what it left out.
    """

    n_neighbors: int = 3
    _: KW_ONLY
    metric: str = "euclidean"
    p: float = 2.0
    weights: str = "uniform"
    ties: str = "first"
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, **options: Any) -> "Model":
        """Learn from `X`. Without `y`, the labels are its last column, or that named by `label`."""
        settings = Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})
        return self._adopt(Pipeline(read_table(X, y, **options), settings, self.n_jobs))

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        """Each row's label."""
        return self.pipeline.classes[self.pipeline.predict(self._queries(X, options).values)]

    def predict_proba(self, X: Any, **options: Any) -> np.ndarray:
        """Each class's share of each row's vote, in the order of `classes_`."""
        rows = self._queries(X, options)
        shares = np.empty((len(rows), len(self.classes_)))
        self.pipeline.predict(rows.values, shares)
        return shares

    def predict_one(self, row: Any) -> Any:
        """The label of one dict, Series or list of values, in microseconds."""
        notes: list[Note] = []
        won = self.pipeline.predict_one(row if type(row) is dict else self._by_name(row), notes)
        _warn(notes, stacklevel=3)
        return self._labels[won]

    def score(self, X: Any, y: Any = None, **options: Any) -> float:
        """The fraction of rows predicted right. Without `y`, `X` must have the label column."""
        test = read_test_table(X, self.pipeline.table, y, **options)
        _warn(self.pipeline.space.encoder.unseen(test), stacklevel=3)
        predicted = self.classes_[self.pipeline.predict(test.values)]
        return float(np.mean(predicted == test.labels.to_numpy()))

    def explain(self, row: Any) -> Explanation:
        """The neighbours behind one row's label, and what parts the row from them."""
        rows = read_rows([self._by_name(row)], self.pipeline.table.schema)
        return explain_row(self.pipeline, rows, 0)

    def save(self, path: FilePath) -> None:
        """Write the settings and the training rows to one file, for `load_model`."""
        write_pipeline(self.pipeline, path)

    @property
    def pipeline(self) -> Pipeline:
        self._require_fitted()
        return self._pipeline

    @classmethod
    def from_pipeline(cls, pipeline: Pipeline) -> "Model":
        return cls(**asdict(pipeline.settings), n_jobs=pipeline.space.n_jobs)._adopt(pipeline)

    def _adopt(self, pipeline: Pipeline) -> "Model":
        self._pipeline, self._labels = pipeline, pipeline.classes.tolist()
        self.classes_ = pipeline.classes.copy()
        self.features_ = list(pipeline.table.schema.names)
        self.notes_ = [note.message for note in pipeline.table.notes]
        self.n_features_in_ = len(self.features_)
        return self

    def _queries(self, X: Any, options: dict[str, Any]) -> Rows:
        rows = read_rows(X, self.pipeline.table.schema, **options)
        if len(rows):
            require_features(rows, int(rows.empty.argmax()))
        _warn(self.pipeline.space.encoder.unseen(rows), stacklevel=4)
        return rows

    def _by_name(self, row: Any) -> dict[Any, Any]:
        """One row, in any of its usual forms, as a dict."""
        if isinstance(row, pd.DataFrame) and len(row) == 1:
            return row.to_dict("records")[0]
        if isinstance(row, Mapping | pd.Series):
            return dict(row.items())
        names, cells = self.pipeline.table.schema.names, np.array(row, dtype=object)
        if cells.shape not in ((len(names),), (1, len(names))):
            raise TableError(
                f"One row is needed, not shape {cells.shape}: a dict, a Series, or a list with a "
                f"value for each of {listed(names)}."
            )
        return dict(zip(names, cells.flat, strict=True))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags


def load_model(path: FilePath, *, n_jobs: int | None = None) -> Model:
    """Read what `Model.save` wrote. Nothing in the file is ever run.

    A file that is damaged, or comes from a later version of knnx, raises a `ValueError`.
    """
    return Model.from_pipeline(read_pipeline(path, n_jobs))


def _warn(notes: list[Note], stacklevel: int) -> None:
    for note in notes:
        warnings.warn(note.message, stacklevel=stacklevel)
