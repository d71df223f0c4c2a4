"""Numbers, dates, categories and labels, as people write them."""

import datetime
import io

import numpy as np
import pandas as pd
import pytest

import knnx
from knnx.tables import TableError, read_rows, read_table


@pytest.fixture
def labels(load):
    def read(cells, **options):
        rows = (f"{at % 5 / 2},{cell}\n" for at, cell in enumerate(cells))
        return load("x,y\n" + "".join(rows), **options)

    return read


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "7", "12,345,678"], [1234.5, 7, 12345678]),
        (["1.234,5", "7", "2.000"], [1234.5, 7, 2000]),
        (["1\u00a0234,5", "7,25"], [1234.5, 7.25]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["12%", "0", "7.5 %"], [12, 0, 7.5]),
        (["$5", "-$1,200", "$-3", "8"], [5, -1200, -3, 8]),
        (["5,50 €", "12 €"], [5.5, 12]),
        (["(1.5)", "2.5-", "\u22123", "+4"], [-1.5, -2.5, -3, 4]),
        (["\uff11\uff12", "1e3", ".5"], [12, 1000, 0.5]),
        (["39.1 mm", "40mm"], [39.1, 40]),
        (["$ (1,200.50)", "$ -", "$  7"], [-1200.5, 0, 7]),
        (["Rs. 500", "Rs. 1,20,000"], [500, 120000]),
        (["'1.5", "'2.5'", '="007"'], [1.5, 2.5, 7]),
        (["1.5D+02", "\u0663\u0665"], [150, 35]),
        (["1 year", "2 years"], [1, 2]),
        (["850 sq ft", "1200 sq ft."], [850, 1200]),
        (["0:45", "13:05", "1:05 PM", "12:10 am"], [45, 785, 785, 10]),
        (["0:00:59", "1:02:03.5"], [59, 3723.5]),
    ],
)
def test_formatted_numbers(column, cells, numbers):
    assert column(cells)["x"].tolist() == numbers


@pytest.mark.parametrize(
    "mark",
    [
        "",
        "?",
        "-",
        "NA",
        "n/a",
        "N.A.",
        "NaN",
        "null",
        "None",
        "MISSING",
        "No_data",
        "#DIV/0!",
        "#WERT!",
        "\\N",
    ],
)
def test_marks_among_numbers_are_counted_gaps(column, mark):
    X = column([1.5, mark, 3])
    np.testing.assert_array_equal(X["x"], [1.5, np.nan, 3])
    assert '"x" has 1 gap' in X.attrs["notes"]


def test_marks_of_the_users_own(column):
    X = column([1.5, -999.0, "lost", "NA", 2], missing=[-999, "lost"])
    assert X["x"].isna().tolist() == [False, True, True, True, False]


@pytest.mark.parametrize(
    "cells",
    [
        [1.5, 2.5, "about 3", 4.5],
        [1, 2, "about 3", *[1, 2, 3] * 20],
        [1.5, 2.5, "2,4x", 4.5],
        [1.5, 2.5, "inf", 4.5],
        [1.5, 2.5, "2,5", 4.5],
        ["5 kg", "7 kg", "500 g", "200 g", "300 g", "8 kg", "9 kg"],
        [20, 21, *["unknown"] * 5, *range(22, 45)],
        ["5%", "7%", "900"],
        ["5 m", "7 m", "9 ms"],
        ["1:02:03", "1:10:00", "59:10"],
        [1.5, 2.5, *["pending"] * 9, 3.5, 4.5],
        ["2024-03-04", "2024-03-05", "2024-02-30"],
    ],
)
def test_a_dirty_cell_is_named(column, cells):
    with pytest.raises(TableError, match=f'line 4, column "x": "{cells[2]}" is not a'):
        column(cells)


def test_an_ambiguous_number_is_settled_by_the_option_or_by_other_columns(load):
    for text in ("a;y\n1,234;p\n567;q\n", "a;y\n1.234;p\n567;q\n"):
        with pytest.raises(TableError, match=r"line 2.*decimal="):
            load(text)
        assert {load(text, decimal=mark)[0]["a"][0] for mark in ".,"} == {1.234, 1234}
    assert load("a;b;y\n1.234;0,5;p\n567;1;q\n")[0]["a"][0] == 1234
    assert load("a;b;y\n1,234;0,5;p\n567;1;q\n")[0]["a"][0] == 1.234
    assert load("a,y\n1.234,p\n5.678,q\n")[0]["a"][0] == 1.234


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-04", "2024-03-25"],
        ["4 Mar 2024", "25 March 2024"],
        ["Mar 4, 2024", "Monday, March 25th, 2024"],
        ["04-MAR-24", "2024/03/25"],
        ["04/03/2024", "25/03/2024"],
        ["3/4/24", "3/25/24 12:00 AM"],
        ["4.3.2024", "25.03.2024"],
        ["2024-03-04T05:30:00+05:30", "2024-03-25 00:00:00.000Z"],
    ],
)
def test_dates(column, cells):
    assert column(cells)["x"].tolist() == [pd.Timestamp(2024, 3, 4), pd.Timestamp(2024, 3, 25)]


def test_a_long_column_of_timestamps(column):
    moments = pd.date_range("1969-12-01", periods=1500, freq="4001s")
    X = column([*moments.astype(str), ""])
    assert X["x"].tolist() == [*moments, pd.NaT]


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M:%S", "%m-%d-%Y %H:%M:%S", "%d.%m.%Y %I:%M:%S %p"])
def test_a_long_column_whose_first_rows_prove_no_day_order(column, form):
    moments = pd.date_range("2024-03-04", periods=1100, freq="2001s")
    assert column(moments.strftime(form))["x"].tolist() == moments.tolist()


@pytest.mark.parametrize(
    ("form", "marks"),
    [("${:,.2f}", ",."), ("{:,.2f} €", ".,"), ("{:,.2f}", " ,"), ("{:.5e}%", ",.")],
)
def test_a_long_column_of_amounts(column, form, marks):
    amounts = [at * 37.5 for at in range(-500, 600)]
    cells = [form.format(amount).translate(str.maketrans(",.", marks)) for amount in amounts]
    assert column(cells)["x"].tolist() == amounts


@pytest.mark.parametrize("cell", ["2_5", "2,5", "inf", "2 kg"])
def test_a_dirty_cell_in_a_long_column_is_named(column, cell):
    with pytest.raises(TableError, match=f'line 3, column "x": "{cell}" is not a'):
        column([1.5, cell, *(at / 4 for at in range(2000))])


def test_one_late_cell_settles_a_long_column():
    rows = "".join(f"0.5\t{at % 9 + 1}.{at % 900 + 100}\t{at % 2}\n" for at in range(1101))
    X, _ = knnx.load_table(
        pd.read_csv(io.StringIO(f"a\tx\ty\n{rows}0.5\t2,05\t0"), sep="\t", dtype=str)
    )
    assert X["x"].iloc[[0, -1]].tolist() == [1100, 2.05]


def test_months(column):
    for cells in (["03/2024", "11/2024"], ["2024/03", "2024-11"], ["Mar 2024", "Nov-2024"]):
        assert column(cells)["x"].tolist() == [pd.Timestamp(2024, 3, 1), pd.Timestamp(2024, 11, 1)]


def test_a_short_year_that_may_come_first(column):
    with pytest.raises(TableError, match=r"line 2.*start or end with its year"):
        column(["24-03-15", "24-03-28", "24-04-02"])
    assert column(["15-03-24", "28-03-24", "02-04-24"])["x"][2] == pd.Timestamp(2024, 4, 2)


def test_durations_times_and_periods_in_a_dataframe():
    frame = pd.DataFrame(
        {
            "took": pd.to_timedelta([90, None], "s"),
            "at": [datetime.time(1, 0), datetime.time(0, 0, 5)],
            "month": pd.period_range("2024-03", periods=2, freq="M"),
            "y": ["a", "b"],
        }
    )
    X, _ = knnx.load_table(frame)
    np.testing.assert_array_equal(X[["took", "at"]], [[90, 3600], [np.nan, 5]])
    assert X["month"].tolist() == [pd.Timestamp(2024, 3, 1), pd.Timestamp(2024, 4, 1)]


def test_among_few_values_a_number_is_a_gap_only_if_it_is_named(column):
    X = column([1.5, -999, -3])
    assert 'missing={"x": ["-999"]}' in X.attrs["notes"]
    assert X["x"][1] == read_table(X, [0, 1, 0]).values[1, 1] == -999
    assert "-999" not in column([1.5, -999, -800]).attrs["notes"]
    named = read_table(column([1.5, -999, -3], missing=-999), [0, 1, 0])
    assert np.isnan([named.values[1, 1], read_rows(X, named.schema).values[1, 1]]).all()


def test_a_class_of_one_row_is_pointed_out(labels):
    X, _ = labels(["cat", "dog"] * 15 + ["dgo"])
    assert 'only one row: "dgo" (line 32).' in X.attrs["notes"]


def test_ambiguous_dates_name_dayfirst(column):
    cells = ["04/03/2024", "05/06/2024"]
    with pytest.raises(TableError, match=r"line 2.*dayfirst"):
        column(cells)
    assert column(cells, dayfirst=True)["x"][0].month == 3
    assert column(cells, dayfirst=False)["x"][0].month == 4


@pytest.mark.parametrize(
    "levels",
    [
        ["Mild", "None", "Severe"],
        ["AS", "EU", "NA"],
        ["+", "-"],
        ["1st", "2nd", "3rd"],
        ["false", "true"],
        ["0", "1", "2", "3+"],
        ["1 year", "10+ years", "2 years"],
    ],
)
def test_categories_stay_as_written(column, levels):
    assert column(levels * 10)["x"].tolist() == levels * 10


def test_numbers_among_text_are_reported(column):
    assert 'Read "x" as text' in column([0, 1, 2, "3+"] * 5).attrs["notes"]
    tickets = column([f"PC {at}" if at % 4 == 0 else 1000 + at for at in range(200)] * 2)
    assert 'Left out "x": text with more than 100' in tickets.attrs["notes"]


def test_numbers_can_be_declared_categories(column):
    assert column(["01", "1", "20"], categorical="x")["x"].tolist() == ["01", "1", "20"]


@pytest.mark.parametrize("stray", ["yes", " Yes ", "YES", "Yes.", "\uff39es"])
def test_a_stray_spelling_is_merged_and_reported(column, labels, stray):
    cells = ["Yes", "No"] * 8 + [stray]
    X, (other, y) = column(cells), labels(cells)
    assert X["x"].tolist() == y.tolist() == ["Yes", "No"] * 8 + ["Yes"]
    assert all(f'Read "{stray}" as "Yes"' in each.attrs["notes"] for each in (X, other))


def test_common_spellings_are_settled_by_the_option(column, labels):
    cells = ["AA", "Aa", "aa"] * 4
    with pytest.raises(TableError, match="spellings="):
        labels(cells)
    X = column(cells)
    assert X["x"].tolist() == cells
    assert 'Kept "AA", "Aa" apart in "x"' in X.attrs["notes"]
    assert labels(cells, spellings="keep")[1].tolist() == cells
    assert set(column(cells, spellings="merge")["x"]) == {"AA"}
    assert set(labels(cells, spellings="merge")[1]) == {"AA"}


@pytest.mark.parametrize(
    "cells",
    [["None", "Mild"], ["01", "02"], ["1.1", "1.10"], ["true", "false"], ["+", "-"], ["=1+1", "1"]],
)
@pytest.mark.parametrize("repeats", [1, 50])
def test_labels_stay_as_written(labels, cells, repeats):
    assert labels(cells * repeats)[1].tolist() == cells * repeats


def test_whole_labels_become_integers(labels):
    _, y = labels(["-1", "0", "2.0", "1.000000e+00", 10**17 + 1], label="y")
    assert y.dtype == np.int64
    assert y.tolist() == [-1, 0, 2, 1, 10**17 + 1]


@pytest.mark.parametrize(("cells", "kept"), [(["a", "", "b"], ["a", "b"]), ([1, "NA", 2], [1, 2])])
def test_a_row_without_a_label_is_left_out_and_counted(labels, cells, kept):
    X, y = labels(cells)
    assert (X["x"].tolist(), y.tolist()) == ([0, 1], kept)
    assert "Left out 1 row with no label (line 3)" in X.attrs["notes"]


def test_na_among_text_labels_is_settled_by_the_option(labels):
    cells = ["EU", "NA", "AS"]
    with pytest.raises(TableError, match=r"line 3.*missing="):
        labels(cells)
    assert labels(cells, missing=[])[1].tolist() == cells
    assert labels(cells, missing="NA")[1].tolist() == ["EU", "AS"]


@pytest.mark.parametrize(
    "cells", [np.arange(60) * 7, np.arange(10) / 7, ["batch 7"] * 20, [f"n{n}" for n in range(60)]]
)
def test_a_last_column_of_measurements_or_names_must_be_asked_for(labels, cells):
    with pytest.raises(TableError, match=r"does not look like classes.*label="):
        labels(cells)
    assert len(labels(cells, label="y")[1]) == len(cells)


@pytest.mark.parametrize(
    "given",
    [["1", "NA", "1"], [True, False, True], pd.Categorical(["b", "a", "b"]), [10**12, -1, 0]],
)
def test_labels_given_apart_stay_as_given(given):
    labels = read_table(np.array([[1.0], [5.0], [2.0]]), given).labels
    pd.testing.assert_series_equal(labels, pd.Series(given))


def test_a_raw_dataframe_is_read_as_its_file_is():
    text = (
        "price,day,kind,y\n$5,4 Mar 2024,Yes,1\n?,2024-03-09,yes,0\n"
        '"$1,200",,Yes,1\n$7,2024-01-01,No,\n$9,2024-01-01,No,0\n'
    )
    X, y = knnx.load_table(io.StringIO(text))
    for frame in (pd.read_csv(io.StringIO(text)), pd.read_csv(io.StringIO(text)).convert_dtypes()):
        from_frame, labels = knnx.load_table(frame)
        pd.testing.assert_frame_equal(from_frame.reset_index(drop=True), X)
        assert labels.tolist() == y.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("cell", ["10²", "10⁻³", "7₁", "1.5¹²"])
def test_a_small_digit_is_not_one_more_digit(column, cell):
    with pytest.raises(TableError, match=f'line 32, column "x": "{cell}" is not a number'):
        column([*map(str, range(0, 90, 3)), cell])


def test_a_unit_may_have_a_power(column):
    assert column(["12 m²", "30 m²", "7.5 m²"])["x"].tolist() == [12, 30, 7.5]


@pytest.mark.parametrize(
    "codes",
    [["02139", "00501", "10001"], [f"{at}A" for at in range(1, 8)], ["1A", "1B", "2A", "12C"]],
)
def test_codes_are_no_amounts(column, codes):
    assert column(codes * 3)["x"].tolist() == codes * 3


def test_one_late_leading_zero_makes_a_column_of_codes(column):
    codes = [f"{10001 + at % 50}" for at in range(3000)] + ["02139"]
    assert column(codes)["x"].tolist() == codes


def test_padded_hours_and_varied_amounts_stay_numbers(column):
    assert column(["07", "09", "23"])["x"].tolist() == [7, 9, 23]
    assert column(["007.5", "012.0"])["x"].tolist() == [7.5, 12]
    assert column(["1.5A", "2A"])["x"].tolist() == [1.5, 2]
    assert column([f"{7 * at} steps" for at in range(200)])["x"].tolist() == [*range(0, 1400, 7)]


def test_lists_are_no_decimals(load):
    text = 'picks,kg,y\n1,70.25,a\n"1,3",61.5,b\n2,80,a\n"2,3",55.75,b\n'
    for source in (io.StringIO(text), pd.read_csv(io.StringIO(text))):
        with pytest.raises(TableError, match=r'"1,3" has a comma.*categorical=.*decimal='):
            knnx.load_table(source)
    assert load(text, categorical="picks")[0]["picks"].tolist() == ["1", "1,3", "2", "2,3"]
    assert load(text, decimal=",")[0].iloc[1].tolist() == [1.3, 61.5]


@pytest.mark.parametrize(
    ("cells", "years"),
    [
        (["03/25/58", "07/19/71", "05/30/1984"], [1958, 1971, 1984]),
        (["03/25/58", "07/19/99", "05/30/04"], [1958, 1999, 2004]),
        (["03/25/24", "07/19/45", "05/30/60"], [2024, 2045, 2060]),
        (["25 Mar 12", "19 Jul 1905", "30 May 98"], [1912, 1905, 1898]),
    ],
)
def test_two_digit_years_lie_close_together(column, cells, years):
    assert column(cells)["x"].dt.year.tolist() == years


@pytest.mark.parametrize(
    "words", [["<5", "<10", ">900"], ["≤ 5", "~40", "about 7"], ["ND", "BDL", "trace"]]
)
def test_limits_among_measurements_are_errors(column, words):
    cells = [words[at % 3] if at % 7 == 2 else 11 + 3 * at % 800 for at in range(350)]
    with pytest.raises(TableError, match=f'line 4, column "x": "{words[2]}" is not a number'):
        column(cells)


@pytest.mark.parametrize("limits", [["<5", "<10", ">900"], ["<LOD", "<LOQ", ">ULOQ"]])
def test_three_limits_are_no_scale(column, limits):
    with pytest.raises(TableError, match=f'"{limits[0]}" is not a number'):
        column([12, 15, 20, 25, *limits] * 9)


def test_limits_that_outnumber_the_measurements_are_no_free_text(column):
    with pytest.raises(TableError, match='"<1" is not a number'):
        column([f"<{at}" if at % 3 else at for at in range(200)])


@pytest.mark.parametrize(("name", "step"), [("LOCATION_ID", 1), ("dept_code", 110)])
def test_a_word_among_codes_is_one_more_code(load, name, step):
    cells = [str((at % 12 + 1) * step) for at in range(60)] + ["NORTH"]
    text = f"{name},y\n" + "".join(f"{cell},{at // 5 % 2}\n" for at, cell in enumerate(cells))
    assert load(text)[0][name].tolist() == cells


def test_declared_categories_keep_their_spellings(load):
    X, y = load("gene,y\n" + "AA,p\nAa,q\naa,q\n" * 4, spellings="keep")
    assert read_table(X, y).schema.columns[0].levels == ("AA", "Aa", "aa")


@pytest.mark.parametrize("dtype", ["Int64", "Float64", "int64[pyarrow]", "double[pyarrow]"])
def test_nulls_in_pandas_own_number_types_are_gaps(dtype):
    if "pyarrow" in dtype:
        pytest.importorskip("pyarrow")
    cells = [1, 0, None, 1, 0, 1]
    frame = pd.DataFrame({"a": cells, "b": [7, 2, 3, 4, 9, 1], "y": cells[::-1]}, dtype=dtype)
    X, y = knnx.load_table(frame)
    np.testing.assert_array_equal(X["a"], [1, 0, np.nan, 0, 1])
    assert y.tolist() == [1, 0, 1, 0, 1]


def test_curly_punctuation_is_one_more_spelling():
    schema = read_table({"shop": ["Joe's - East", "Mall"], "y": ["a", "b"]}).schema
    assert read_rows({"shop": ["Joe\u2019s \u2013 East"]}, schema).values.tolist() == [[0]]
