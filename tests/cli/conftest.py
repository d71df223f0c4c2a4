import io
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from knnx.cli import main

FRUIT = """\
id,weight,colour,fruit
a1,150,red,apple
a2,170,green,apple
a3,160,red,apple
b1,120,yellow,banana
b2,110,yellow,banana
b3,130,yellow,banana
"""


@pytest.fixture
def knnx(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in a folder that holds fruit.csv and fruit.knnx."""

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as ending:
            status = ending.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    monkeypatch.chdir(tmp_path)
    Path("fruit.csv").write_text(FRUIT)
    assert run("fit", "fruit.csv", "-o", "fruit.knnx").status == 0
    return run
