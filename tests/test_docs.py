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
    with Path(source.strip() or os.devnull).open() as stream, mock.patch("sys.stdin", stream):
        status = main(shlex.split(arguments))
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


def test_the_readme_shows_about_what_its_commands_print(tmp_path, monkeypatch, capsys):
    """Another processor may learn a slightly different model, so the figures are not exact."""
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    shown = (ROOT / "README.md").read_text("utf-8")
    printed = "".join(run_command(line, capsys) for line in COMMAND.findall(shown))
    for start in ("Prediction:", "90% prediction interval:", "name +Toyota Hilux .*? [+][.0-9]+"):
        figures = [re.search(rf"^{start} +([0-9,]+)", it, re.M)[1] for it in (shown, printed)]
        expected, actual = (int(figure.replace(",", "")) for figure in figures)
        assert actual == pytest.approx(expected, rel=0.1)


def test_every_page_is_in_the_readme_and_every_link_leads_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    readme = pages[0].read_text("utf-8")
    assert [page.name for page in pages[1:] if f"(docs/{page.name})" not in readme] == []
    for page in pages:
        for path, anchor in re.findall(
            r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            # A wheel is tested without the changelog.
            assert target.exists() or path == "CHANGELOG.md", (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                slugs = [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings]
                assert anchor in slugs, (page.name, path, anchor)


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
