"""The native scan of delimited text agrees with the `csv` module."""

import csv

from hypothesis import given
from hypothesis import strategies as st

from knnx.core.records import GAPS, NUMBERS, TEXT, Scanner


@given(
    st.lists(st.sampled_from([*',,""\n\n a1', "1234567"]), max_size=40).map("".join), st.booleans()
)
def test_lines_and_widths(text, padded):
    text += '\n"",\n'
    reader = csv.reader(text.splitlines(keepends=True), skipinitialspace=padded)
    expected = [(reader.line_num + 1, len(cells) or 1) for cells in reader]
    starts, lines, widths = Scanner(",", '"', ".", padded, 2, 1).scan(text.encode(), 1)
    assert widths.tolist() == [width for _, width in expected]
    # A quote that is open at the end counts one more line.
    assert lines[1:-1].tolist() == [line for line, _ in expected[:-1]]
    assert [text.count("\n", 0, start) + 1 for start in starts[:-1]] == lines[:-1].tolist()


def test_each_byte_of_a_cell_counts_and_none_of_the_next():
    for size in range(1, 20):
        for at in range(size):
            scanner = Scanner(",", '"', ".", False, 3, 1)
            scanner.scan(f"{'1' * size}.5,{'1' * at}x{'1' * (size - at)}.5,7\n".encode(), 1)
            assert scanner.contents.tolist() == [NUMBERS, TEXT, NUMBERS]
            assert scanner.sizes.tolist() == [size + 2, size + 3, 1]


def test_what_columns_hold():
    scanner = Scanner(";", '"', ",", False, 6, 2)
    scanner.scan(
        b'a;b;c;d;e;f\n-1,5e3;NA;007;1.5;"0";1234567890123456\n# a remark\n2;3;4;5;6;7\n', 1
    )
    assert scanner.contents.tolist() == [NUMBERS, NUMBERS | GAPS, TEXT, TEXT, NUMBERS, TEXT]
    assert scanner.sizes.tolist()[1:] == [2, 3, 3, 1, 16]
