from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from bayes_wtk import read_table

CLEAN = pd.DataFrame(
    {
        "date": pd.to_datetime(["2020-05-03", "2020-05-14", "2020-06-01"]),
        "price": [1.5, 2.25, 1234.5],
        "sold": [985, 1349, 12000],
        "region": ["NA", "Côte", "a, b"],
    }
)
CSV = CLEAN.to_csv(index=False)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "sales [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return write_and_read


def column(read, *cells, sep=",", **options):
    rows = (f'{k}{sep}"{cell}"' for k, cell in enumerate(cells))
    return read("\n".join([f"k{sep}v", *rows]), **options)["v"]


SPELLINGS = {
    "plain": CSV,
    "byte-order mark": "\ufeff" + CSV,
    "mixed line ends": CSV.replace("\n", "\r\n", 2),
    "title": "Sales, 2020\n\n" + CSV,
    "padded title": "Sales,,,\n,,,\n" + CSV,
    "export details": "Exported\nRows,3\n" + CSV,
    "empty rows": CSV.replace("\n", "\n\n  \n,,,\n"),
    "spaces in the header": CSV.replace("price,", " price ,"),
    "trailing separator": CSV.replace("\n", ",\n"),
    "accents as macOS stores them": CSV.replace("ô", "o\u0302"),
    "no-break spaces": CSV.replace("a, b", "a,\u00a0b"),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "thousands commas": CSV.replace("1349", '"1,349"').replace("1234.5", '"1,234.5"'),
    "thousands points": CLEAN.to_csv(index=False, sep=";", decimal=",").replace("1349", "1.349"),
    "thousands spaces": CSV.replace("12000", "12\u00a0000"),
    **{
        form: CLEAN.to_csv(index=False, date_format=form)
        for form in ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]
    },
    **{
        form: CLEAN.to_csv(index=False, date_format=form)
        for form in ["%m/%d/%y", "%d/%m/%y %H:%M", "%m/%d/%Y %I:%M %p", "%G-W%V-%u"]
    },
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_clean_table(read, spelling):
    assert_frame_equal(read(SPELLINGS[spelling]), CLEAN)


def test_spreadsheets_and_parquet_give_the_clean_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Notes": ["See the next sheet"]}).to_excel(book, index=False)
        CLEAN.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    CLEAN.set_index("date").to_parquet(tmp_path / "t.parquet")
    assert_frame_equal(read_table(tmp_path / "t.xlsx"), CLEAN)
    assert_frame_equal(read_table(tmp_path / "t.parquet"), CLEAN)


def test_parquet_dates_decimals_and_numbers_stored_as_text_are_converted(tmp_path):
    prices = [Decimal(f"{price:.2f}") for price in CLEAN["price"]]
    stored = CLEAN.assign(date=CLEAN["date"].dt.date, price=prices, sold=CLEAN["sold"].astype(str))
    stored.to_parquet(tmp_path / "t.parquet")
    assert_frame_equal(read_table(tmp_path / "t.parquet"), CLEAN)
    CLEAN[["price", "sold"]].to_parquet(tmp_path / "t.parquet")
    assert_frame_equal(read_table(tmp_path / "t.parquet"), CLEAN[["price", "sold"]])


def test_numbers_typed_as_text_in_a_sheet_are_not_guessed(tmp_path):
    sheet = pd.DataFrame({"a": ["0,5", "1,5"], "b": ["1.349", "985"], "c": [1.234, 2]})
    sheet.to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(ValueError, match="--decimal"):
        read_table(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", decimal=",").iloc[0].tolist() == [0.5, 1349, 1.234]


@pytest.mark.parametrize(
    "cells",
    [
        ("2020Q1", "2020Q2"),
        ("Q1 2020", "Q2 2020"),
        ("2020-01", "2020-04"),
        ("Jan 2020", "Apr 2020"),
        ("Jan-20", "Apr-20"),
        ("01/2020", "04/2020"),
    ],
)
def test_months_and_quarters_become_their_first_days(read, cells):
    assert column(read, *cells).tolist() == [pd.Timestamp("2020-01"), pd.Timestamp("2020-04")]


def test_a_change_to_summer_time_keeps_the_instants(read):
    times = column(read, "2021-03-28 01:00:00+01:00", "2021-03-28 03:00:00+02:00")
    assert times[1] - times[0] == pd.Timedelta(hours=1)


def test_days_stay_whole_across_a_change_to_summer_time(read):
    times = column(read, "2021-03-28T00:00:00+01:00", "2021-03-29T00:00:00+02:00")
    assert times.tolist() == [pd.Timestamp("2021-03-28"), pd.Timestamp("2021-03-29")]


def test_a_week_becomes_its_monday(read):
    mondays = [pd.Timestamp("2020-12-28"), pd.Timestamp("2021-01-04")]
    assert column(read, "2020-W53", "2021-W01").tolist() == mondays
    assert column(read, "2020-53", "2021-01", date_format="%G-%V").tolist() == mondays


def test_truth_values_may_be_missing(read):
    assert column(read, "TRUE", "false", "NA").astype(object).tolist() == [True, False, pd.NA]


def test_ambiguous_dates_need_a_format(read):
    with pytest.raises(ValueError, match=r"03/04/2020.*--date-format"):
        column(read, "03/04/2020", "05/04/2020")
    dates = column(read, "03/04/2020", "05/04/2020", date_format="%d/%m/%Y")
    assert dates.dt.day.tolist() == [3, 5]


@pytest.mark.parametrize(("cell", "sep"), [("1.234", ";"), ("1,234", ";"), ("1,234", "\t")])
def test_an_ambiguous_mark_needs_an_option(read, cell, sep):
    with pytest.raises(ValueError, match="--decimal"):
        column(read, cell, "7", sep=sep)
    assert column(read, cell, "7", sep=sep, decimal=cell[1])[0] == 1.234
    assert column(read, cell, "7", sep=sep, decimal=".,".replace(cell[1], ""))[0] == 1234


def test_percentages_and_prices_are_numbers(read):
    assert column(read, "12.5%", "50 %").tolist() == [0.125, 0.5]
    assert column(read, "$1,200.50", "-$3").tolist() == [1200.5, -3]
    assert column(read, "(1,200.50)", "3-", "4").tolist() == [-1200.5, -3, 4]


def test_words_for_missing_are_missing_among_numbers(read):
    np.testing.assert_array_equal(
        column(read, "1", "NA", "", "#DIV/0!"), [1, np.nan, np.nan, np.nan]
    )


def test_a_stray_word_keeps_the_column_as_text_that_names_it(read):
    cells = column(read, *["0,5"] * 9, "about 3", sep=";")
    assert cells.tolist() == [*["0.5"] * 9, "about 3"]


@pytest.mark.parametrize(
    "years", [(1967, 1968, 1969, 1970), (2001, 1999, 2000), range(1935, 2026), (2024, 2030)]
)
@pytest.mark.parametrize("options", [{}, {"date_format": "%b-%y"}])
def test_two_digit_years_stay_together_and_out_of_the_far_future(read, years, options):
    cells = [f"Jan-{year % 100:02}" for year in years]
    assert column(read, *cells, **options).dt.year.tolist() == list(years)


def test_a_century_of_two_digit_years_is_refused(read):
    with pytest.raises(ValueError, match="four digits"):
        column(read, *(f"Jan-{year % 100:02}" for year in range(1900, 2020)))


@pytest.mark.parametrize("form", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d %H:%M"])
@pytest.mark.parametrize(("step", "n"), [("D", 2), ("D", 400), ("MS", 30)])
def test_a_year_that_may_come_first_needs_a_format(read, form, step, n):
    dates = pd.date_range("2020-01-01", periods=n, freq=step)
    with pytest.raises(ValueError, match=f"--date-format.*{form}"):
        column(read, *dates.strftime(form))
    assert column(read, *dates.strftime(form), date_format=form).tolist() == dates.tolist()


@pytest.mark.parametrize(
    ("form", "n"), [("%m/%d/%y", 5), ("%d/%m/%y", 5), ("%d.%m.%y", 400), ("%d-%m-%y", 40)]
)
def test_days_with_the_year_last_need_no_format(read, form, n):
    dates = pd.date_range("2020-01-13", periods=n)
    for rows in (dates, dates[::-1], dates.append(dates)):
        assert column(read, *rows.strftime(form)).tolist() == rows.tolist()


@pytest.mark.parametrize("title", ["", "Yields\n", "Source,Bank\nRows,3\n"])
@pytest.mark.parametrize(
    "table",
    [
        "date,10y,2y\n2020-01-01,1.5,1\n2020-01-02,NA,NA\n2020-01-03,1.7,1",
        "date,0.5,1\nJan-67,1.5,1\nFeb-67,shut,shut\nMar-67,1.7,1",
        "t1,x1,x2\n1,2,3\n2,NA,4\n3,5,6",
        "country,2019,2020\nFR,1.5,2\nDE,none,secret\nUK,1,2",
        "index,2020Q1,2020Q2\nFR,,2\nDE,NA,NA\nUK,1,2",
        "date,NA,EU\n2020-01-01,1,\n2020-01-02,2,\n2020-01-03,3,4",
    ],
)
def test_no_row_of_data_becomes_the_header(read, title, table):
    found = read(title + table)
    assert (",".join(found.columns), len(found)) == (table.split()[0], 3)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("date,10y\n2020-01-01,1.5\n2020-01-02,NA\n2020-01-03,1.7", ["date", "10y"]),
        ("country,2019\nFR,secret\nDE,1\nUK,2", ["country", "2019"]),
        ("Rows,3\nyear,sales\n2019,1\n2020,2\n2021,3", ["year", "sales"]),
        (",2019,2020\n0,1,2\n1,3,4\n2,5,6", ["index", "2019", "2020"]),
        ("0,1,y\n5,1,2\n6,3,4\n7,5,6", ["0", "1", "y"]),
        ("a,b\nx,y\nz,w\nu,v", ["a", "b"]),
    ],
)
def test_headers_that_look_like_data_are_found(read, content, names):
    found = read(content)
    assert (found.columns.tolist(), len(found)) == (names, 3)


def test_labels_keep_their_spelling_and_measurements_do_not(read, tmp_path):
    cells = ["1234567890123456781", "1234567890123456782", "1.1", "1.10", "007", "7"]
    assert column(read, *cells, labels=["v"]).tolist() == cells
    assert column(read, *cells[2:]).tolist() == [1.1, 1.1, 7, 7]
    with pytest.raises(ValueError, match="labels: there is no 'w'"):
        column(read, *cells, labels=["w"])
    ids = pa.table({"id": [*map(int, cells[:2]), None], "n": [1, 2, None]})
    pq.write_table(ids, tmp_path / "t.parquet")
    found = read_table(tmp_path / "t.parquet", labels=["id"])
    assert found["id"].dropna().tolist() == cells[:2]
    np.testing.assert_array_equal(found["n"], [1, 2, np.nan])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_text_without_a_byte_order_mark_needs_an_option(read, encoding):
    content = "a,b\n1,2\n".encode(encoding)
    with pytest.raises(ValueError, match=r"--encoding.*utf-16-le"):
        read(content)
    assert read(content, encoding=encoding).to_dict("list") == {"a": [1], "b": [2]}


def test_another_encoding_needs_an_option(read):
    with pytest.raises(ValueError, match="--encoding"):
        read(CSV.encode("cp1252"))
    assert_frame_equal(read(CSV.encode("cp1252"), encoding="cp1252"), CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("1,2\n3,4\n", "no header"),
        ("2020-01-01,1.5\n2020-01-02,shut\n2020-01-03,2\n", "no header"),
        ("FR,1.5\nDE,2\n", "no header"),
        ("a,b\nx,2\ny,4,5\nz,7,8\n", "Row 2 .* header does not name"),
        ("a,b\nx,2\nNote,see,below\nz,7\n", "Row 2 .* header does not name"),
        ("a b\n1 2\n", "--sep"),
        ("a,a\n1,2\n", "two columns named 'a'"),
        ("a,b\n1,2\n3,4,5\n", "Row 2 .* header does not name"),
        ('a,b\n1,"x\n2,y\n3,z\n', "unclosed quote"),
    ],
)
def test_a_broken_file_gets_its_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sep": "ab"}, "one character"),
        ({"date_format": "%d%d"}, "Cannot read dates"),
        ({"date_format": "dd/mm/yyyy"}, "No column has dates"),
        ({"encoding": "nope"}, "--encoding"),
    ],
)
def test_a_silly_option_gets_its_cause(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CSV, **options)


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=20))
def test_floats_survive_a_round_trip(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("floats") / "t.csv"
    pd.DataFrame({"v": values}).to_csv(path)
    assert read_table(path)["v"].tolist() == values
