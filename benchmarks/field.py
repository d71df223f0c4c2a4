"""The field race: knnx against the fastest peer on embeddings, text, bits, point clouds and maps.

FOLDER holds the files that field_data.py describes; without it, data is generated. The time is on
two threads, and includes the fit unless the cell says "built". Answers are checked against the
oracle in the same run.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import field_peers
from field_data import data_sets
from heats import Cell
from peers import Contestant
from standings import conclude, print_header, print_row, race_cell, race_parser
from tasks import FitAndQuery, Pairs, QueryBuilt, SelfQuery
from timing import set_up_peers

K = 10
FINGERPRINT_DENSITY = 0.25

# For each kind of data: each cell's title, task and peers.
CELLS = {
    "dense": [
        ("fit and query", FitAndQuery(K), field_peers.FOR_EMBEDDINGS),
        ("built, 8 calls of 32", QueryBuilt(K, 8, 32), field_peers.FOR_BUILT_EMBEDDINGS),
        ("built, 50 calls of 1", QueryBuilt(K, 50, 1), field_peers.FOR_BUILT_EMBEDDINGS),
    ],
    "sparse": [("fit and query", FitAndQuery(K), field_peers.FOR_TEXT)],
    "bits": [("fit and query", FitAndQuery(K), field_peers.FOR_BITS)],
    "points": [
        ("every row's 16", SelfQuery(16), field_peers.FOR_POINTS),
        ("pairs within 1 m", Pairs(1.0), field_peers.FOR_PAIRS),
    ],
    "geo": [
        ("every row's 10", SelfQuery(K), field_peers.FOR_PLACES),
        ("fit and query", FitAndQuery(K), field_peers.FOR_PLACES),
    ],
}
METRICS = {"dense": "cosine", "sparse": "cosine", "points": "euclidean", "geo": "haversine"}


def usual_metric(kind: str, rows: Any) -> str:
    """Fingerprints, with few bits set, are compared by Jaccard; other bits by Hamming."""
    if kind == "bits":
        return "jaccard" if rows[::100].mean() < FINGERPRINT_DENSITY else "hamming"
    return METRICS[kind]


def cells(folder: Path | None, only: str) -> Iterator[tuple[str, Cell, list[Contestant]]]:
    with TemporaryDirectory() as scratch:
        for data_set, load in data_sets(folder).items():
            kind, cell = data_set.partition("_")[0], None
            for title, task, peers in CELLS[kind]:
                if not re.search(only, name := f"{data_set}, {title}"):
                    continue
                if cell is None:
                    rows, queries = load()
                    cell = Cell(Path(scratch) / "arrays", usual_metric(kind, rows))
                    cell.save(rows, queries)
                entered = [peer for peer in peers if peer.enters(cell.metric, rows.shape[1])]
                yield name, cell._replace(task=task), entered


def main() -> None:
    options = race_parser(__doc__).parse_args()
    set_up_peers()
    print_header()
    results, all_peers = [], []
    for name, cell, peers in cells(options.folder, options.only):
        results.append(race_cell(name, cell, peers, options.cap))
        all_peers += peers
        print_row(results[-1].columns())
    conclude(results, all_peers, options)


if __name__ == "__main__":
    main()
