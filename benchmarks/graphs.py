"""The graph race: exact knnx against approximate libraries, for each row's 14 nearest others.

FOLDER is searched for `fashion_mnist.npz`, the field race's `dense_*.npz`, and `cells.npz`, which
has the `weights`, `means` and `covariances` of a Gaussian mixture. Without it, data is generated.
Rows are float32, and the time is on two threads with the build included. A peer runs at its fastest
setting that finds 95% of the true neighbours of 500 rows. knnx's answers are checked in the run.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import field_data
import numpy as np
from graph_peers import HEATS, Finish, truth_of
from heats import Cell, capped_heat, checked_heat, in_process
from standings import Result, conclude, print_header, print_row, race_parser
from tasks import SelfQuery
from timing import set_up_peers

import data

K = 14
N_COMPONENTS = 50
N_CELLS = 300_000

Rows = Callable[[], np.ndarray]


def principal_components(load: Rows) -> np.ndarray:
    rows = load().astype(np.float32)
    rows -= rows.mean(axis=0)
    return rows @ np.linalg.eigh(rows.T @ rows)[1][:, : -N_COMPONENTS - 1 : -1]


def draw_cells(path: Path) -> np.ndarray:
    rng = np.random.default_rng(0)
    with np.load(path) as file:
        sizes = rng.multinomial(N_CELLS, file["weights"] / file["weights"].sum())
        kinds = map(rng.multivariate_normal, file["means"], file["covariances"], sizes)
        return rng.permutation(np.vstack(list(kinds)))


def tables(folder: Path | None) -> dict[str, tuple[Rows, str]]:
    """Each cell's name, a function that returns its rows, and its metric."""
    if folder is None:
        return {
            "generated_50d": (lambda: data.generate(50_000, 50)[0], "euclidean"),
            "generated_dense": (lambda: field_data.generate_dense(30_000, 384)[0], "cosine"),
        }
    found: dict[str, tuple[Rows, str]] = {}
    for path in folder.rglob("fashion_mnist.npz"):
        pixels = partial(lambda path: data.read(path)[0], path)
        found[f"{path.stem}, {N_COMPONENTS} components"] = (
            partial(principal_components, pixels),
            "euclidean",
        )
        found[f"{path.stem}, all columns"] = pixels, "euclidean"
    for path in sorted(folder.rglob("dense_*.npz")):
        found[path.stem] = (
            partial(lambda path: np.vstack(field_data.read_dense(path)), path),
            "cosine",
        )
    for path in folder.rglob("cells.npz"):
        found[path.stem] = partial(draw_cells, path), "euclidean"
    return found


def race(name: str, cell: Cell, rows: np.ndarray, cap: str | None) -> tuple[Result, str]:
    """The result, and the fastest peer's setting."""
    cell.save(rows, rows[:0])
    ours, truth = in_process("knnx", checked_heat, cell), truth_of(rows, cell.metric, K)
    winner, best = "none", Finish(np.inf, "")
    for peer, heat in HEATS.items():
        if peer.enters(cell.metric, rows.shape[1]):
            finish = in_process(peer.module, heat, cell, truth, best.seconds)
            winner, best = (peer.name, finish) if finish < best else (winner, best)
    if best.seconds == np.inf:
        raise SystemExit(f'No installed peer finds enough on {name!r}: pip install ".[benchmark]".')
    capped = in_process(cap, capped_heat, cell, cap) if cap else None
    return Result(name, ours, winner, best.seconds, capped), best.setting


def main() -> None:
    options = race_parser(__doc__).parse_args()
    set_up_peers()
    print_header("Its setting")
    results = []
    with TemporaryDirectory() as scratch:
        for name, (load, metric) in tables(options.folder).items():
            if re.search(options.only, name):
                cell = Cell(Path(scratch) / "arrays", metric, SelfQuery(K))
                result, setting = race(name, cell, load().astype(np.float32), options.cap)
                results.append(result)
                print_row([*result.columns(), setting])
    conclude(results, [peer for peer in HEATS if peer.enters("euclidean", 1)], options)


if __name__ == "__main__":
    main()
