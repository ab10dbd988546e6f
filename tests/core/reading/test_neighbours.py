"""Adding one person's rows never changes how the other rows are read. A live feed is not even refused for them."""

import random

import numpy as np
import pytest

from support.tables import csv_table
from transit_privacy.core import Clock, InputError
from transit_privacy.core.reading import delimited
from transit_privacy.core.reading.ids import texts
from transit_privacy.core.reading.left_out import LeftOut
from transit_privacy.core.reading.numbers import numbers
from transit_privacy.core.reading.people import person_keys
from transit_privacy.core.reading.places import PlaceReader
from transit_privacy.core.reading.times import TimeReader

FIELDS = ["card", "time", "count", "lon", "lat", "note"]
TIMES = ["2026-03-02T08:00:00", "2026-03-02 08:00+01:00", "02/03/2026 08:00", "13/03/2026 08:00", "1772438400"]
COUNTS = ["7", "1.234", "1,234", "2,5"]
ODD_VALUES = [
    *('"', '"open', 'shut"', '"a\nb"', "\r", "\0", "\udcf8", ";;;;;;;;;", ",,,,,,,,,x", "a|b|c|d|e|f|g|h", ""),
    *("1,000,000", "1.000.000", "2.5", "2,5", "inf", "now", "4.9E+15", "181", "0", "29100", "2026-03-02"),
    *("03/13/2026 08:00", "13/03/2026 08:00", "2026-03-02T08:00-06:00", "2026-10-25T02:30", "9999-12-31T00:00:00"),
]


def read(folder, lines, *, live, zone=None):
    """The values of each usable row by its card, and what was left out."""
    table = csv_table(folder, "\n".join(lines).encode(errors="surrogateescape"))
    table.expect(FIELDS[:2])
    left_out, (clock, period) = LeftOut("rows", live=live), Clock(zone).period("2026-03-02T08:00", "2026-03-02T09:00")
    faults = left_out.faults
    times, places = TimeReader(table, "time", clock, faults=faults, period=period), PlaceReader(table, faults=faults)
    rows = {}
    for chunk in table.chunks(FIELDS[:5], numeric=FIELDS[2:5], faults=faults):
        with left_out.reading(chunk):
            count = np.nan_to_num(numbers(chunk["count"], table.decimal, faults=faults), nan=-1)
            values = (person_keys(chunk["card"], faults=faults), times(chunk), count, *places.points(chunk).T)
        for card, usable, *row in zip(texts(chunk["card"]), left_out.usable, *values, strict=True):
            rows |= {card: row} if usable else {}
    return rows, left_out


def others(folder, lines, **options):
    try:
        return {card: row for card, row in read(folder, lines, **options)[0].items() if card.startswith("other")}
    except InputError:
        if options["live"]:
            raise
        return None


@pytest.mark.parametrize("live", [False, True])
def test_any_rows_of_one_person(tmp_path, monkeypatch, live):
    compared = 0
    for seed in range(150):
        rng = random.Random(seed)
        monkeypatch.setattr(delimited, "CHUNK_ROWS", rng.choice([2, 1000]))
        mark, time, count = rng.choice(",;\t"), rng.choice(TIMES), rng.choice(COUNTS)
        usual = [time, f'"{count}"', "10.5", "50.25", rng.choice(["", '"a, b"'])]
        lines = [mark.join([f"other{n}", *usual]) for n in range(rng.choice([1, 6]))]
        more = list(lines)
        for _ in range(rng.randint(1, 3)):
            row = [rng.choice(ODD_VALUES) if rng.random() < 0.3 else value for value in ["one", *usual]]
            more.insert(rng.randint(0, len(more)), mark.join(row))
        zone = rng.choice([None, "Europe/Berlin"])
        before, after = (others(tmp_path, [mark.join(FIELDS), *rows], live=live, zone=zone) for rows in (lines, more))
        if before is not None and after is not None:
            assert before == after, more
            compared += bool(before)
    assert compared > 50


def taps(*notes):
    return [",".join(FIELDS), *(f"other{n},2026-03-02T08:00,1,10,50,{note}" for n, note in enumerate(notes))]


@pytest.mark.parametrize("live", [False, True])
def test_two_stray_quotes_do_not_swallow_the_rows_between(tmp_path, live):
    rows, left_out = read(tmp_path, taps("", '"slip', *[""] * 3000, '"slip', ""), live=live)
    assert (len(rows), left_out.total) == (3002, 2)


@pytest.mark.parametrize("between", [0, 5, 3000])
def test_quotes_that_could_hold_whole_rows_are_refused_unless_the_feed_is_live(tmp_path, monkeypatch, between):
    monkeypatch.setattr(delimited, "CHUNK_ROWS", 500)
    lines = taps("", '"open', *[""] * between, 'shut"', "")
    with pytest.raises(InputError, match=f"opens in row 2 and closes in row {between + 3}"):
        read(tmp_path, lines, live=False)
    assert len(read(tmp_path, lines, live=True)[0]) == between + 3


def test_one_count_cannot_multiply_the_others(tmp_path):
    def counts(*values):
        table = csv_table(tmp_path, "\n".join(["stop;n", *(f"A;{value}" for value in values)]))
        return numbers(table.read(["n"])["n"], table.decimal).tolist()

    assert counts("1,234", "12,500") == [1.234, 12.5]
    with pytest.raises(InputError, match="Set DECIMAL_MARK"):
        counts("1,234", "12,500", "1,000,000")


def test_no_majority_settles_the_date_order(tmp_path):
    lines = [",".join(FIELDS), *(f"other,{date}/2026 08:00,1,10,50," for date in ["02/03", *["13/03"] * 9, "03/13"])]
    with pytest.raises(InputError, match=r"row 11.*Set DATE_ORDER"):
        read(tmp_path, lines, live=False)


def test_a_live_feed_reads_a_date_as_the_one_in_its_period(tmp_path):
    lines = [",".join(FIELDS), "a,02/03/2026 08:00,1,10,50,", "b,03/02/26 08:00,1,10,50,"]
    assert [row[1] for row in read(tmp_path, lines, live=True)[0].values()] == [1772438400000] * 2


def test_bad_rows_are_counted_once_with_examples(tmp_path):
    lines = [*taps(""), "a,0,x,10,50,", "b,2026-03-02T08:00,1,10,91,", "c,2026-03-02T08:00,1,181,91,", "d,1,1,1,1,1,1"]
    rows, left_out = read(tmp_path, lines, live=False)
    assert (list(rows), left_out.total) == (["other0"], 4)
    assert any("a latitude over 90°" in line and "row 3 has '10, 91'" in line for line in left_out.log())
