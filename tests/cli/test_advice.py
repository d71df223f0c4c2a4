"""The advice in a message works when it is pasted into the command."""

import re
import shlex
from pathlib import Path

import pytest


def write_prices(odd_size="7.5", odd_price="1234.5"):
    rows = [f"{at * 37 % 61 / 2},{'pq'[at % 2]},{1000 + 17.5 * at}" for at in range(60)]
    rows[9] = rows[19] = f"{odd_size},p,{odd_price}"
    Path("prices.csv").write_text("\n".join(["size,kind,price", *rows]))


@pytest.mark.parametrize(
    "cells",
    [
        {"odd_price": "On request"},
        {"odd_price": "-999"},
        {"odd_size": '"new, $soon"', "odd_price": "a=b"},
        {"odd_size": "p"},
    ],
)
def test_the_marks_that_an_error_names_settle_it(knnx, cells):
    write_prices(**cells)
    command = ["fit", "prices.csv", "--label", "price", "-o", "prices.knnx"]
    refused = knnx(*command)
    flags = re.search(r"""(?:--missing ("[^"]+"|'[^']+') ?)+""", refused.err)[0]
    assert (refused.status, "--drop" in refused.err) == (1, "odd_size" in cells)
    assert knnx(*command, *shlex.split(flags)).status == 0


def test_marks_for_one_column_leave_the_others(knnx):
    result = knnx("evaluate", "fruit.csv", "-k", "1", "--missing", "weight=red,150", "--json")
    assert 'weight\\" has 1 gap' in result.out
    assert 'colour\\" has' not in result.out


def test_a_label_named_as_categorical_holds_classes(knnx):
    write_prices(odd_price="On request")
    result = knnx("evaluate", "prices.csv", "--label", "price", "--categorical", "price")
    assert "Accuracy" in result.out


@pytest.mark.parametrize("command", [["evaluate"], ["fit", "-o", "m.knnx"], ["neighbors"]])
@pytest.mark.parametrize("other", ["", "size"])
def test_options_are_spelled_as_flags(knnx, command, other):
    rows = (f"K{at}x,{at * 7 % 11 if other else ''},{'ab'[at % 2]}" for at in range(30))
    Path("codes.csv").write_text("\n".join(["sku,size,y", *rows]))
    result = knnx(*command, "codes.csv", "--label", "y")
    assert '--include "sku"' in result.out + result.err
    assert "include=" not in result.out + result.err
