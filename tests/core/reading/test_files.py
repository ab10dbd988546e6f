"""Packed text, and folders and zips of like files, are read whole or not at all."""

import gzip
import shutil
import zipfile

import pytest

from support.tables import csv_table
from transit_privacy.core import InputError, as_table
from transit_privacy.core.reading.faults import Faults
from transit_privacy.core.reading.ids import texts
from transit_privacy.core.reading.left_out import LeftOut
from transit_privacy.core.reading.numbers import numbers


def day(number, rows=3):
    return "card,stop\n" + "".join(f"c{number}-{row},0{row}\n" for row in range(rows))


def cards(source):
    table = as_table(source)
    return texts(table.read([table.field("card")])["card"]).tolist()


@pytest.fixture
def week(tmp_path):
    folder = tmp_path / "week"
    (folder / "later").mkdir(parents=True)
    (folder / "1.csv").write_text(day(1))
    (folder / "2.csv.gz").write_bytes(gzip.compress(day(2).encode()))
    (folder / "3.csv").write_text("card,stop\n")
    (folder / "later/4.CSV").write_text("Stop,Card\n00,c4-0\n")
    for other in ("README.txt", ".hidden.csv", "1.csvt", "_SUCCESS"):
        (folder / other).write_text("no rows")
    return folder


def test_a_folder_or_a_zip_is_one_table(week):
    expected = [*(f"c{number}-{row}" for number in (1, 2) for row in range(3)), "c4-0"]
    assert cards(week) == cards(shutil.make_archive(str(week), "zip", week)) == expected
    assert as_table(week).read(["card"]).index.tolist() == list(range(1, 8))
    with zipfile.ZipFile(week / "more.zip", "w") as archive:
        archive.writestr("5.csv", day(5, 1))
    assert cards(week) == [*expected, "c5-0"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("stops.csv", "stop,lon,lat\n", "1.csv and stops.csv differ in their fields"),
        ("5.csv", "card;stop\n", "decimal mark"),
        ("5.csv", "", "5.csv is empty"),
        ("5.csv", 'card,stop\nc,"0\n', "5.csv: Row 1"),
        ("5.csv.7z", "", "5.csv.7z in it cannot be"),
        ("2.csv", day(2), "count twice"),
    ],
)
def test_a_file_that_does_not_fit_is_named(week, name, text, cause):
    (week / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        cards(week)


def test_a_bad_row_of_one_file_takes_no_row_of_another_with_it(week):
    (week / "0.csv").write_text('card,stop\nc0-0,0\nc,"0\nc0-1,0\n')
    left_out = LeftOut("rows")
    kept = sum(map(len, as_table(week).chunks(["card"], faults=left_out.faults)))
    assert (kept, left_out.total) == (9, 1)


@pytest.mark.parametrize("lost", [4, 50_000])
@pytest.mark.parametrize("name", ["t.csv.gz", "t.zip"])
def test_a_cut_off_file_is_refused_even_in_a_live_feed(tmp_path, name, lost):
    path, text = tmp_path / name, day(1, 50_000)
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", text)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert len(cards(path)) == 50_000
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(InputError, match=r"cannot be read to its end|cut off"):
        list(as_table(path).chunks(["card"], faults=Faults(live=True)))


@pytest.mark.parametrize("encoding", ["windows-949", "UTF-16"])
def test_an_encoding_is_named_and_never_guessed(tmp_path, encoding):
    path = tmp_path / "t.csv"
    path.write_bytes("역명,n\n가나,1200\n".encode(encoding.replace("windows-", "cp")))
    with pytest.raises(InputError, match="ENCODING"):
        as_table(path).field("역명")
    assert as_table(path, encoding=encoding).read(["역명"])["역명"].tolist() == ["가나"]
    with pytest.raises(InputError, match="ENCODING 'base64' is not known"):
        as_table(path, encoding="base64")


def test_bytes_in_an_unused_column_do_not_matter(tmp_path):
    table = csv_table(tmp_path, "card,navn på sted\nc1,Tromsø\n".encode("latin-1"))
    assert cards(table) == ["c1"]
    with pytest.raises(InputError, match=r"row 1.*not UTF-8"):
        table.read(table.columns)


def test_a_decimal_mark_settles_thousands(tmp_path):
    table = csv_table(tmp_path, 'stop,n\n1,900\n1,"1,204"\n')
    with pytest.raises(InputError, match="Set DECIMAL_MARK"):
        numbers(table.read(["n"])["n"], table.decimal)
    for mark, value in (("point", 1204), ("comma", 1.204)):
        assert numbers(table.read(["n"])["n"], as_table(table, decimal_mark=mark).decimal).tolist() == [900, value]


@pytest.mark.parametrize("ending", [",", ",,", ",,,,,,"])
def test_delimiters_at_the_end_of_each_row(tmp_path, ending):
    assert cards(csv_table(tmp_path, f"card,stop\nc0,A{ending}\nc1,A{ending}\n")) == ["c0", "c1"]


def test_named_fields_fix_the_header(tmp_path):
    table = csv_table(tmp_path, "Taps, March\ncard,stop\nc0,A\n")
    table.expect(["card", "stop"])
    assert cards(table) == ["c0"]
