"""A row's time is read as it is alone, whatever other rows a table has, in any order and any chunks."""

import random

import pandas as pd
import pytest

from transit_privacy.core import Clock, InputError, as_table
from transit_privacy.core.reading import base as tables
from transit_privacy.core.reading.clock import NO_TIME
from transit_privacy.core.reading.faults import Faults
from transit_privacy.core.reading.times import TimeReader

FORMS = [
    *(
        "2026-03-02T08:00:00",
        "2026-03-02 08:01",
        "2026-03-02 08:02:00.250",
        "2026-03-02T08:03+01:00",
        "13/03/2026 8:04",
    ),
    *("1772438400", "2026030208", "29170", "81000", "810", "8", "0", "08:05", "25:10:00", "8:06 p. m.", "", "NA", "x"),
    *("1970-01-01 08:07:00", "1900-01-02 00:08:00", "2000-01-01 08:09:00", "9999-12-31T00:00:00"),
]


def read(values, clock, *, live=False):
    """Each row's instant, NO_TIME where it is left out, or None where the table is refused."""
    table, faults = as_table(pd.DataFrame({"time": values, "date": "2026-03-02"})), Faults(live=live)
    reader = TimeReader(table, "time", clock, faults=faults)
    try:
        return [instant for chunk in table.chunks(reader.fields, faults=faults) for instant in reader(chunk).tolist()]
    except InputError:
        return None


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("time_format", [None, "seconds", "epoch", "%H%M"])
@pytest.mark.parametrize("date_field", [None, "date"])
def test_any_mix_of_forms(monkeypatch, date_field, time_format, live):
    clock = Clock("Europe/Berlin", date_field, time_format=time_format)
    alone = {form: read([form], clock, live=live) for form in FORMS}
    assert not live or None not in alone.values()
    for seed in range(25):
        rng = random.Random(seed)
        monkeypatch.setattr(tables, "CHUNK_ROWS", rng.choice([1, 1000]))
        values = rng.choices(rng.sample(FORMS, 3), [20, 5, 1], k=20)
        each = [alone[value] for value in values]
        assert read(values, clock, live=live) == (None if None in each else [time for (time,) in each]), values


@pytest.mark.parametrize("first", [[], ["2026-03-02 08:00"], ["29170"]])
def test_a_new_first_row_drops_no_seconds_from_among_iso_times(first):
    values = first + ["2026-03-02T08:00:00"] * 900 + ["29170"] * 100
    assert read(values, Clock()) is None
    assert NO_TIME not in read(values, Clock(time_format="seconds"))
