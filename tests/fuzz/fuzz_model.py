"""Fuzz `load_model`: every input must end in a working model or in a `ContainerError`.

    pip install atheris
    mkdir corpus && python tests/fuzz/fuzz_model.py corpus -max_total_time=600 -max_len=2000

containers.py makes the files.
"""

import json
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris
import numpy as np
import pandas as pd
from containers import file_from, write_seeds

with atheris.instrument_imports(
    include=["knnx.workflow", "knnx.tables", "knnx.storage", "knnx.settings", "knnx.learning"]
):
    from knnx.storage import ContainerError
    from knnx.tables import TableError
    from knnx.workflow import Model, load_model

FORMAT_1 = Path(__file__).parents[1] / "workflow" / "format-1.knnx"
WORDS = "number date text bool int8 uint64 float16 row minkowski cosine hamming distance nearest"
WORDS += " correlation braycurtis learned kernel rank standard balanced regression classification"
WORDS += " category embedding euclidean manhattan"


def valid_files(path):
    """One of each old format. Of today's, a weighted classifier and two learned models."""
    table = load_model(FORMAT_1).pipeline.table
    rows = table.schema.frame(table.values)
    yield FORMAT_1.read_bytes()
    Model(metric="learned", task="regression").fit(rows, range(len(rows))).save(path)
    yield path.read_bytes()
    weighted = Model(scaling="rank", column_weights={"weight": 2}, class_weight={0: 3})
    weighted.fit(rows, [0, 1] * 4, id="price", groups=[*"aabbccdd"]).save(path)
    yield path.read_bytes()
    Model(metric="learned").fit(lamps(), text="title").save(path)
    yield path.read_bytes()
    yield FORMAT_1.with_name("format-2-prices.knnx").read_bytes()


def lamps():
    """A number, a category, a text and an embedding, each of which tells of the label."""
    random = np.random.default_rng(0)
    kinds = random.integers(3, size=60)
    names = np.array(["desk", "floor", "wall"])[kinds]
    return pd.DataFrame(
        {
            "size": kinds + random.normal(size=60),
            "shop": np.array([*"abcd"])[kinds + random.integers(2, size=60)],
            "title": [f"{name} lamp {at}" for at, name in enumerate(names)],
            "vector": list(kinds[:, None] + random.normal(size=(60, 3))),
            "y": names,
        }
    )


def check(data):
    PATH.write_bytes(file_from(data, VALID, WORDS))
    try:
        model = load_model(PATH)
    except ContainerError:
        return
    pipeline = model.pipeline
    predicted = pipeline.predict(pipeline.table.features).predicted
    assert len(pipeline.targets.decode(predicted)) == len(pipeline.table)
    rows = pipeline.table.schema.frame(pipeline.table.values, None, pipeline.table.contents)
    assert len(rows) == len(pipeline.table)
    if data[0] < 224:  # explaining takes ten times as long as all the rest
        return
    with suppress(TableError):  # an edit may leave a row that cannot be read back
        explanation = model.explain(rows.iloc[0])
        assert str(explanation) and json.dumps(explanation.to_dict(), allow_nan=False)


if __name__ == "__main__":
    warnings.simplefilter("error")
    with TemporaryDirectory() as folder:
        PATH = Path(folder, "fuzzed.knnx")
        VALID = list(valid_files(PATH))
        write_seeds(sys.argv, VALID)
        atheris.Setup(sys.argv, check)
        atheris.Fuzz()
