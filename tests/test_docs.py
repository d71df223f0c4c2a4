"""Run the examples of the README and of each page under docs/.

A page's examples run in order, in an empty folder with a copy of data/. They are its `python`
blocks and the `knnx` lines of its shell blocks, except those with a placeholder such as FILE or
your.csv. A `text` block right below an example must be all that it prints, in order.
A line of `...` stands for any number of lines.
"""

import os
import re
import shlex
import shutil
import signal
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest

from knnx.cli import main

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(
    r"^```(?P<language>python|sh|bash|console)\n(?P<code>.*?)^```\n"
    r"(?:\n?```text\n(?P<shown>.*?)^```$)?",
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"^(?:\$ )?(?:\S*/|python3? -m )?knnx (?P<arguments>.*?)(?: +#.*)?$", re.M)
PLACEHOLDER = re.compile(r"\b(?:FILE|MODEL|your\S*)\b|\.\.\.")
NEEDS = {
    "dask": r"dask|knnx\.distributed",
    "imblearn": r"(?m)^(?:from|import) imblearn",
    "matplotlib": r"matplotlib|\.plot\(|--plot",
    "openpyxl": r"\.xlsx",
    "polars": "polars",
    "pyarrow": "pyarrow|parquet",
    "skops": r"skops",
    "sklearn": r"(?m)^(?:from|import) sklearn",
}
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if EXAMPLE.search(page.read_text("utf-8"))
]


def can_run(code):
    return all(find_spec(package) for package, sign in NEEDS.items() if re.search(sign, code))


def run_command(line, capsys):
    """In this process, since starting Python takes longer than most examples."""
    arguments, _, source = line.partition("<")
    handler = signal.getsignal(signal.SIGTERM)
    with Path(source.strip() or os.devnull).open() as stream, mock.patch("sys.stdin", stream):
        status = main(shlex.split(arguments))
    signal.signal(signal.SIGTERM, handler)
    out, err = capsys.readouterr()
    assert status == 0, f"knnx {line}\n{err}"
    return out


def matches(shown, printed):
    pattern = "".join(
        r"(?:.*\n)*" if line.strip() == "..." else re.escape(line.rstrip() + "\n")
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, "".join(line.rstrip() + "\n" for line in printed.splitlines()))


def test_the_comparison_notices_order_and_extra_lines():
    assert matches("a\nb\n", "a \nb\n") and matches("a\n...\nd\n", "a\nb\nc\nd\n")
    for printed in ("b\na\n", "a\nb\nc\n", "c\na\nb\n", "a\nc\nb\n", "a\n"):
        assert not matches("a\nb\n", printed)


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    text, names, n_run = page.read_text("utf-8"), {"__name__": "__main__"}, 0
    for example in EXAMPLE.finditer(text):
        code = example["code"]
        if example["language"] == "python":
            if not can_run(code):
                pytest.skip("this example, on which later ones may build, needs another package")
            lines_above = "\n" * text.count("\n", 0, example.start("code"))
            exec(compile(lines_above + code, str(page), "exec"), names)
            outputs = [capsys.readouterr().out]
        else:
            lines = (line for line in COMMAND.findall(code) if not PLACEHOLDER.search(line))
            outputs = [run_command(line, capsys) for line in lines if can_run(line)]
        n_run += len(outputs)
        if outputs and example["shown"]:
            printed = "".join(outputs)
            assert matches(example["shown"], printed), f"{code}printed:\n{printed}"
    if not n_run:
        pytest.skip("no example that can run here")
