"""The training rows under one distance: encoded, indexed, and searched a batch at a time."""

from collections.abc import Callable

import numpy as np

from knnx.inputs.checks import require_k
from knnx.predict import Voters, VoterSearch
from knnx.tables import Features
from knnx.workflow.fitting.encoder import Encoder
from knnx.workflow.progress import Progress

BATCH_CELLS = 1 << 22  # 32 MB of encoded queries and their neighbours at a time


class Space:
    def __init__(
        self, encoder: Encoder, features: Features, include_ties: bool, n_jobs: int | None
    ) -> None:
        self.encoder, self.include_ties, self.n_jobs = encoder, include_ties, n_jobs
        self.index = encoder.index(features, n_jobs)
        self._search = VoterSearch(self.index)

    def voters(self, features: Features, k: int) -> Voters:
        """For one row."""
        queries = self.encoder.encode(features)
        (voters,) = self._search.batches(queries, k, 1, include_ties=self.include_ties)
        return voters

    def search(
        self,
        answer: Callable[[Voters], tuple[np.ndarray, ...]],
        features: Features,
        k: int,
        leave_out: np.ndarray | None = None,
        progress: Progress | None = None,
    ) -> tuple[np.ndarray, ...]:
        """`answer` of each row's voters.

        `leave_out` gives each row one training row that must not vote on it, or -1.
        """
        if leave_out is not None:
            require_k(k, self.index.n_rows, without_self=True)

        def answer_rows(rows: slice | np.ndarray) -> tuple[np.ndarray, ...]:
            own = None if leave_out is None or (leave_out[rows] < 0).all() else leave_out[rows]
            queries = self.encoder.encode(features[rows])
            return self._search.answer(
                answer, queries, k, self.n_jobs, include_ties=self.include_ties, leave_out=own
            )

        step = max(1, BATCH_CELLS // (self.index.n_columns + 2 * k))
        if len(features) <= step and leave_out is None and progress is None:
            return answer_rows(slice(None))
        wholes: list[np.ndarray] = []
        for start in range(0, len(features) or 1, step):
            stop = min(start + step, len(features))
            for rows in _by_leaving_out(start, stop, leave_out):
                parts = answer_rows(rows)
                wholes = wholes or [np.empty((len(features), *p.shape[1:]), p.dtype) for p in parts]
                for whole, part in zip(wholes, parts, strict=True):
                    whole[rows] = part
            if progress and stop:
                progress(stop, len(features))
        return tuple(wholes)


def _by_leaving_out(
    start: int, stop: int, leave_out: np.ndarray | None
) -> list[slice | np.ndarray]:
    """A search leaves a row out for all of its queries or for none."""
    if leave_out is None:
        return [slice(start, stop)]
    has_own_row = leave_out[start:stop] >= 0
    return [start + np.flatnonzero(chosen) for chosen in (has_own_row, ~has_own_row)]
