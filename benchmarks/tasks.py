"""What a contestant is timed on in one cell of a race.

`task.prepare(contestant, rows, queries, metric)` does what is not timed, and returns the work.
`work(share)` does one part in `share` of it. `task.check` compares knnx's answer to the whole of it
with the oracle.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from answers import check_neighbors, check_pairs
from peers import Contestant
from timing import THREADS

Work = Callable[[int], Any]


def first_part(table: Any, share: int, at_least: int = 1) -> Any:
    return table if share == 1 else table[: table.shape[0] // share + at_least]


class FitAndQuery(NamedTuple):
    k: int

    def prepare(self, contestant: Contestant, rows: Any, queries: Any, metric: str) -> Work:
        def work(share: int) -> Any:
            return contestant.fit(rows, metric, THREADS)(first_part(queries, share), self.k)

        return work

    def check(self, answer: Any, rows: Any, queries: Any, metric: str) -> None:
        check_neighbors(answer, rows, queries, metric)


class QueryBuilt(NamedTuple):
    """Calls on an index that is built already."""

    k: int
    n_calls: int
    batch_size: int

    def prepare(self, contestant: Contestant, rows: Any, queries: Any, metric: str) -> Work:
        search = contestant.fit(rows, metric, THREADS)
        size = self.batch_size
        batches = [queries[call * size : (call + 1) * size] for call in range(self.n_calls)]
        return lambda share: [
            search(first_part(batch, share), self.k) for batch in batches[::share]
        ]

    def check(self, answer: Any, rows: Any, queries: Any, metric: str) -> None:
        joined = [np.vstack(parts) for parts in zip(*answer, strict=True)]
        check_neighbors(joined, rows, queries, metric)


class SelfQuery(NamedTuple):
    """A peer without a call for this asks for one more neighbour, and need not drop the row."""

    k: int

    def prepare(self, contestant: Contestant, rows: Any, queries: Any, metric: str) -> Work:
        def work(share: int) -> Any:
            part = first_part(rows, share, self.k + 1)
            if contestant.self_query:
                return contestant.self_query(part, metric, THREADS, self.k)
            return contestant.fit(part, metric, THREADS)(part, self.k + 1)

        return work

    def check(self, answer: Any, rows: Any, queries: Any, metric: str) -> None:
        check_neighbors(answer, rows, None, metric)


class Pairs(NamedTuple):
    radius: float

    def prepare(self, contestant: Contestant, rows: Any, queries: Any, metric: str) -> Work:
        return lambda share: contestant.pairs(first_part(rows, share), self.radius, THREADS)

    def check(self, answer: Any, rows: Any, queries: Any, metric: str) -> None:
        check_pairs(answer, rows, self.radius, metric)


Task = FitAndQuery | QueryBuilt | SelfQuery | Pairs
