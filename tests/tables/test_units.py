"""Units, scale words, durations, points between thousands, and compact dates."""

import io

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.tables import Schema, TableError, read_rows, read_table, read_test_table


def saved(cells, sep="\t", **others):
    frame = pd.DataFrame({"x": cells, **others, "y": np.arange(len(cells)) // 2 % 2})
    return io.StringIO(frame.to_csv(index=False, sep=sep))


def read_later(schema, cells):
    from_file = read_rows(saved(cells), schema).values[:, 0].tolist()
    assert from_file == [schema.columns[0].read_one(cell) for cell in cells]
    return from_file


def format_2(unit):
    column = {"name": "x", "kind": "number", "missing": None, "unit": unit}
    column |= {"european": None, "first_year": 1969}
    return {"columns": [column], "source_names": ["x", "y"], "label": "y", "id": None}


@pytest.mark.parametrize(
    "unit",
    ["minutes", "CC", "mmHg", "zł", "A", "K", "лв.", "रुपये", "mmH2O", "L/100km", "N·m", "m/s²"],
)
def test_any_shared_word_is_a_unit(unit):
    numbers = [30, 45, 120, 45]
    cells = [f"{number} {unit}" for number in numbers]
    table = read_table(saved(cells))
    assert table.values[:, 0].tolist() == read_later(table.schema, cells) == numbers
    as_label = read_table(saved(cells), label="x", task="regression")
    assert as_label.labels.tolist() == numbers


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["€2M", "€500K", "€0", "€750"], [2e6, 5e5, 0, 750]),
        (["€2M", "€1.5M"], [2e6, 1.5e6]),
        (["$1.2bn", "$300m", "$5k"], [1.2e9, 3e8, 5e3]),
        (["10 Lakh", "1.10 Crore", "95,000.5"], [1e6, 1.1e7, 95000.5]),
        (["Rs. 10 Lakhs", "Rs. 1.10 Cr"], [1e6, 1.1e7]),
        (["₹45 L", "₹1.2 Cr"], [4.5e6, 1.2e7]),
        (["2,5 Mio. €", "500 Tsd. €"], [2.5e6, 5e5]),
        (["40k€", "1.5M€"], [4e4, 1.5e6]),
        (["900", "1.2K", "3M", "2B"], [900, 1200, 3e6, 2e9]),
        (["3.3k", "475.8m", "1.5b"], [3300, 475.8e6, 1.5e9]),
        (["45k miles", "900 miles"], [45000, 900]),
        (["1.2M views", "800K views"], [1.2e6, 8e5]),
        (["3.5万", "1.2亿"], [35000, 1.2e8]),
        (["2h 50m", "19h", "45m"], [170, 1140, 45]),
        (["19h", "19h", "5m"], [1140, 1140, 5]),
        (["1 hr 30 mins", "2 hours", "45 minutes"], [90, 120, 45]),
        (["PT2H50M", "PT19H", "P1DT5M"], [170, 1140, 1445]),
        (["1 year and 6 months", "2 years", "3 months"], [18, 24, 3]),
        (["1m 30s", "45s"], [90, 45]),
        (["2h50", "1h05"], [170, 65]),
        (["3 days 04:05:06", "0 days 00:00:09"], [273906, 9]),
        (["1M", "950000", "2.5M"], [1e6, 950000, 2.5e6]),
        (["100m", "200m"], [100, 200]),
        (["1.5 L", "2 L"], [1.5, 2]),
        (["1248 CC", "998 cc", "1500 CC"], [1248, 998, 1500]),
        (["1 inch", "2 inches", "5 inches"], [1, 2, 5]),
    ],
)
def test_scales_and_durations(cells, numbers):
    table = read_table(saved(cells))
    assert table.values[:, 0].tolist() == numbers
    schema = Schema.from_state(table.schema.to_state())
    assert [read_later(schema, [cell])[0] for cell in cells] == numbers
    assert read_table(saved(cells * 600)).values[: len(cells), 0].tolist() == numbers


@pytest.mark.parametrize("odd", ["12B", "12M", "12m"])
def test_one_letter_among_plain_numbers_is_no_scale(odd):
    cells = list(map(str, range(0, 90, 3)))
    with pytest.raises(TableError, match=f'"{odd}" is not a number'):
        read_table(saved([*cells, odd]))
    with pytest.raises(TableError, match=f'"{odd}" is not a finite number'):
        read_later(read_table(saved(cells)).schema, [odd])


@pytest.mark.parametrize("cells", [["5 mW", "7 mW", "2 MW"], ["100m", "200m", "2km"]])
def test_other_units_are_not_mixed(cells):
    with pytest.raises(TableError, match=f'"{cells[2]}" is not a number'):
        read_table(saved(cells))


@pytest.mark.parametrize(
    ("unit", "cells", "numbers"),
    [
        ("€M", ["€2M", "€500K", "3"], [2, 0.5, 3]),
        ("k", ["5k"], [5]),
        ("Lakh", ["10 Lakh", "1.10 Crore"], [10, 110]),
        ("h", ["19h", "2h 30m"], [19, 2.5]),
    ],
)
def test_a_saved_column_keeps_its_unit(unit, cells, numbers):
    assert read_later(Schema.from_state(format_2(unit)), cells) == numbers


def test_test_labels_take_the_unit_of_training():
    options = {"label": "x", "task": "regression"}
    minutes = read_table(saved(["2h 50m", "19h"]), **options)
    assert read_test_table(saved(["2h", "3h"]), minutes).labels.tolist() == [120, 180]

    euros = read_table(saved(["€2M", "€3M"]), **options)
    assert read_test_table(saved(["€4M"]), euros).labels.tolist() == [4e6]
    state = euros.schema.to_state()
    del state["label_unit"], state["is_reordered"]
    object.__setattr__(euros, "schema", Schema.from_state(state))
    assert read_test_table(saved(["€4M"]), euros).labels.tolist() == [4]


@pytest.mark.parametrize("sep", [",", "\t"])
@pytest.mark.parametrize("other", [7, 1.6])
@pytest.mark.parametrize("repeats", [1, 700])
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["300.000 km", "900 km"], [300_000, 900]),
        (["15.000 €", "7.500 €"], [15_000, 7500]),
        (["$379.000", "$1.250"], [379_000, 1250]),
        (["12.500", "850"], [12_500, 850]),
    ],
)
def test_points_that_may_part_thousands(cells, numbers, repeats, other, sep):
    with pytest.raises(TableError, match=r"line 2.*decimal="):
        read_table(saved(cells * repeats, sep, other=other))
    values = read_table(saved(cells * repeats, sep, other=other), decimal=",").values
    assert values[:2].tolist() == [[number, other] for number in numbers]
    assert read_table(saved(cells, sep), decimal=".").values[0, 0] == numbers[0] / 1000


def test_points_that_come_late_in_a_file():
    with pytest.raises(TableError, match=r"line 302.*decimal="):
        read_table(saved([*map(str, range(600, 900)), "1.250"], ","))


@pytest.mark.parametrize(
    "cells", [["1.250", "0.125", "7"], ["1.250", "1.25", "7"], ["1.250", "7.000"], ["1.234", "7"]]
)
def test_points_that_are_decimal(cells):
    assert read_table(saved(cells, ",", other=1.6)).values[:, 0].tolist() == [*map(float, cells)]


def test_a_later_file_keeps_the_points_of_training():
    schema = read_table(saved(["300.000 km", "900 km"]), decimal=",").schema
    assert read_rows(saved(["20.000 km", "5 km"], other=1.6), schema).values[0, 0] == 20_000


@pytest.mark.parametrize("n_rows", [40, 1500])
@pytest.mark.parametrize(
    "form", ["%Y%m%dT%H%M%S", "%Y-%m-%dT%H%M%SZ", "%Y%m%d %H:%M", "%Y%m%d", "%Y%m%d%H%M%S"]
)
def test_compact_dates(form, n_rows):
    moments = pd.date_range("2014-09-16", periods=n_rows, freq="25h" if "%H" in form else "D")
    X, y = knnx.load_table(saved(moments.strftime(form)))
    assert X["x"].tolist() == moments.tolist()
    later = read_later(read_table(X, y).schema, [moments[0].strftime(form)])
    assert later == [moments[0].value // 1000]


def test_amounts_of_eight_digits_are_no_dates():
    amounts = list(range(20_140_101, 20_150_000, 97))
    assert knnx.load_table(saved(amounts))[0]["x"].tolist() == amounts
