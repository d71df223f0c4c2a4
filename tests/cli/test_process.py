"""What only a real process shows: signals, pipes and the environment."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from knnx import __file__ as package_file
from knnx.tables import RED_WINE_QUALITY

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and pipes")


def start(*arguments, variables=None, **streams):
    root = str(Path(package_file).parents[1])
    environment = os.environ | {"PYTHONPATH": root} | (variables or {})
    streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | streams
    return subprocess.Popen([sys.executable, "-m", "knnx", *arguments], env=environment, **streams)


def test_a_bad_instruction_set():
    process = start("info", variables={"KNNX_SIMD": "mmx"})
    out, err = process.communicate()
    assert (process.returncode, out, err.count(b"\n")) == (1, b"", 1)
    assert err.startswith(b"knnx: error: KNNX_SIMD=mmx")


def test_a_terminal_that_lacks_the_labels_characters():
    process = start("evaluate", "-", variables={"PYTHONIOENCODING": "ascii"})
    out, err = process.communicate(("x,y\n" + "1,是\n2,否\n" * 5).encode())
    assert (process.returncode, err) == (0, b"") and rb"\u662f" in out


@posix_only
def test_closed_standard_input_reads_as_empty():
    process = start("evaluate", "-", stdin=None, preexec_fn=lambda: os.close(0))
    assert process.communicate()[1] == b"knnx: error: standard input is empty.\n"


@posix_only
def test_a_closed_pipe_is_silent(knnx):
    reading, writing = os.pipe()
    os.close(reading)
    process = start("predict", "fruit.knnx", "fruit.csv", stdout=writing)
    os.close(writing)
    assert (process.communicate()[1], process.returncode) == (b"", 141)


@posix_only
def test_standard_input_is_not_overwritten(knnx):
    with Path("fruit.csv").open() as table:
        process = start("predict", "fruit.knnx", "-", "-o", "fruit.csv", stdin=table)
    assert b"also an input" in process.communicate()[1]


@posix_only
def test_being_stopped_leaves_no_file(knnx):
    process = start("predict", "fruit.knnx", "-", "-o", "out.csv")
    # This is more than a pipe holds, so the command is at work by the time it is written.
    process.stdin.write(b"weight,colour\n" + b"155,red\n" * 30_000)
    process.stdin.flush()
    process.send_signal(signal.SIGTERM)
    assert (process.communicate()[1], process.returncode) == (b"knnx: interrupted.\n", 130)
    assert sorted(path.name for path in Path().iterdir()) == ["fruit.csv", "fruit.knnx"]


def test_a_command_puts_back_the_signal_handler_that_it_found(knnx):
    assert knnx("info").status == 0
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@posix_only
def test_a_log_that_standard_output_leads_to_is_added_to(knnx):
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        start("predict", "fruit.knnx", "fruit.csv", "-o", "/dev/stdout", stdout=log).communicate()
    assert Path("log").read_text().startswith("earlier\nprediction\napple\n")


def test_a_plain_model_does_not_wait_for_scipy():
    process = start("evaluate", RED_WINE_QUALITY, variables={"PYTHONPROFILEIMPORTTIME": "1"})
    imports = process.communicate()[1]
    assert process.returncode == 0 and b"knnx.workflow" in imports
    assert b"scipy" not in imports
