import io

import pytest

import knnx


@pytest.fixture
def load():
    """`load_table` on text."""
    return lambda text, **options: knnx.load_table(io.BytesIO(text.encode()), **options)


@pytest.fixture
def column(load):
    """Load cells as the column "x" of an otherwise plain table; returns X."""

    def read(cells, **options):
        rows = (f"{at % 7 / 2}\t{cell}\t{'ab'[at // 3 % 2]}\n" for at, cell in enumerate(cells))
        return load("other\tx\ty\n" + "".join(rows), **options)[0]

    return read
