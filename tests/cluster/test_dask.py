"""With the same seed, the noise is the same. So equal releases show that every sum equals that of one machine."""

import os
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from support.commuters import commuters
from support.roads import CRS, START, fleet, road_layer
from support.taps import release, stop_list, taps_at, town
from transit_privacy import core
from transit_privacy.benchmarks.route_cities import FIELDS, generated
from transit_privacy.core import InputError, limits
from transit_privacy.core.privacy.meter import Meter
from transit_privacy.core.privacy.noise import Noise
from transit_privacy.core.privacy.riders import Riders
from transit_privacy.core.reading.squares import Extent

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

TAPS, STOPS = town()  # in random order, so most riders have rows in several partitions
ROADS = road_layer(8)
LAYERS = {"flows": True, "areas": True, "totals": True, "corridors": True, "model": True}
EVERYTHING = {"destination_field": "to", "time_field": "time", "time_band": 360, "epsilon": 5, "seed": 1, **LAYERS}


@pytest.fixture(scope="module", autouse=True)
def client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def split(frame, partitions=4):
    return dd.from_pandas(frame, npartitions=partitions)


def assert_same(ours, theirs):
    assert ours.layers.keys() == theirs.layers.keys()
    for name, layer in ours.layers.items():
        pd.testing.assert_frame_equal(layer.table, theirs.layers[name].table, check_exact=True)
    assert ours.statement.to_json() == theirs.statement.to_json()
    assert sorted(ours.private.log) == sorted(theirs.private.log)


def assert_as_on_one_machine(job, frame):
    ours, theirs = job(split(frame)), job(frame)
    assert_same(ours, theirs)
    return ours, theirs


def test_inferred_destinations_journeys_and_travel():
    taps = commuters(1500).merge(stop_list(60), left_on="stop", right_on="stop_id").drop(columns=["stop", "stop_id"])
    lines = pd.DataFrame({"route_id": ["A"], "WKT": ["LINESTRING (10 50.01, 10.2 50.01)"]})
    options = {"infer_destinations": True, "routes": lines, "transfer_minutes": 60, "end_time_field": "until"}
    options |= {"cell_size": 2000, "extent": Extent(9.9, 49.9, 10.3, 50.1, "EPSG:4326"), "time_field": "time"}
    job = partial(core.privatize_trips, person_field="card", travel=True, corridors=True, epsilon=20, seed=1, **options)
    assert assert_as_on_one_machine(job, taps)[0].layers["travel"].table["mean_km"].notna().any()


def test_trips_with_the_automatic_cap_and_every_layer(monkeypatch):
    for kind in (Meter, Noise):
        monkeypatch.setattr(kind, "__reduce_ex__", lambda *_: pytest.fail("Noise left the client."), raising=False)
    ours, theirs = assert_as_on_one_machine(partial(release, stops=STOPS, **EVERYTHING), TAPS)
    facts = ours.private.diagnostics().facts
    assert facts == theirs.private.diagnostics().facts
    assert next(fact.value for fact in facts if fact.key == "riders_capped") > 0.1


def test_large_flows_between_many_stops():
    taps, stops = town(stops=400)
    job = partial(release, stops=stops, destination_field="to", flows=True, epsilon=8, max_trips=3, seed=2)
    ours, _ = assert_as_on_one_machine(job, taps)
    assert "large flows" in ours.statement.to_json() and len(ours.layers["od"].table)


def test_entries_are_paired_with_exits_in_other_partitions():
    entries = TAPS.assign(kind="in", mode=np.where(TAPS.index % 3, "bus", "rail"))
    exits = entries.assign(kind="out", stop=TAPS["to"], time=TAPS["time"] + pd.Timedelta(minutes=1))[::-1]
    rows = pd.concat([entries[4000:], exits], ignore_index=True).drop(columns="to")
    job = partial(release, stops=STOPS, tap_field="kind", time_field="time", flows=True, epsilon=5, seed=3)
    ours, _ = assert_as_on_one_machine(job, rows)
    assert re.search(r"exits with no entry before them. Examples: row \d+ of partition \d", ours.private.warnings[0])


@pytest.mark.parametrize("options", [{"unit": "trip"}, {"no_card": "count", "max_trips": 1}], ids=str)
def test_rows_without_a_rider_stay_apart_across_partitions(options):
    taps = TAPS.assign(card=TAPS["card"].where(TAPS.index % 2 == 0))
    assert_as_on_one_machine(partial(release, stops=STOPS, seed=4, **options), taps)


def test_trips_with_coordinates_from_text_files(tmp_path):
    places = STOPS.set_index("stop_id").loc[TAPS["stop"]].to_numpy()
    taps = TAPS.assign(card=TAPS["card"].map("{:06}".format), start_lon=places[:, 0], start_lat=places[:, 1])
    taps.to_csv(tmp_path / "taps.csv", index=False)
    options = {"cell_size": 2000, "extent": Extent(9.9, 49.9, 10.3, 50.1), "time_field": "time", "time_band": 360}
    sources = dd.read_csv(tmp_path / "taps.csv", dtype=str, blocksize=400_000), tmp_path / "taps.csv"
    assert sources[0].npartitions > 1
    assert_same(*(core.privatize_trips(source, "card", seed=8, **options) for source in sources))


def test_the_limit_on_rows_is_for_a_partition(monkeypatch):
    monkeypatch.setattr(limits, "RECORDS", replace(limits.RECORDS, most=len(TAPS) // 2))
    with pytest.raises(InputError, match="Too many rows"):
        release(TAPS, STOPS)
    with dask.config.set({"scheduler": "sync", "dataframe.shuffle.method": "tasks"}):  # where the limit is patched
        assert f"Read {len(TAPS):,} trips of 4,000 riders." in release(split(TAPS), STOPS).private.log


@pytest.mark.parametrize("unit", ["path", "person"])
@pytest.mark.parametrize("speeds", [False, True])
def test_traffic(unit, speeds):
    fixes = fleet(ROADS, 150, 2, 120)[0].sample(frac=1, random_state=0, ignore_index=True)
    frame = pd.DataFrame({"person": fixes.person, "time": fixes.time, "e": fixes.geometry.x, "n": fixes.geometry.y})

    def job(rows):
        table, end = core.as_table(rows, core.Coordinates("e", "n", CRS)), START + pd.Timedelta(hours=2)
        return core.privatize_traffic(
            table, "person", "time", ROADS, START, end, unit=unit, speeds=speeds, epsilon=8, seed=5
        )

    ours, theirs = assert_as_on_one_machine(job, frame)
    assert "STEP was lengthened to 120 s" in " ".join(ours.private.log)
    assert ours.private.diagnostics().facts == theirs.private.diagnostics().facts


def logged_source(folder, change_on_retry=False):
    """TAPS in four partitions, which leave a file in `folder` each time that they are computed."""
    taps = TAPS

    def load(number):
        before = len(list(folder.glob(f"{number}-*")))
        (folder / f"{number}-{before}").touch()
        rows = taps.iloc[np.array_split(np.arange(len(taps)), 4)[number]]
        return rows[1:] if before and change_on_retry else rows

    return dd.from_map(load, range(4), meta=taps[:0])


def end_the_workers_in_the_second_round(client, monkeypatch, marker):
    """Each exits in the middle of a task. If only one did, the other might hold a copy of every batch."""
    table, rounds, first_workers = Riders.table, [], set(client.run(os.getpid).values())

    def exit_once(_):
        if os.getpid() not in first_workers:
            return 1
        marker.touch()
        os._exit(1)

    def with_a_death(self, *args, **options):
        rounds.append(None)
        if len(rounds) == 2:
            assert self._dealt.sum(exit_once) == 4
        return table(self, *args, **options)

    monkeypatch.setattr(Riders, "table", with_a_death)


def test_the_source_is_read_once(tmp_path):
    release(logged_source(tmp_path), STOPS).private.diagnostics()
    assert len(list(tmp_path.iterdir())) == 4


def test_a_worker_dies_between_rounds_and_its_batches_are_dealt_again(client, tmp_path, monkeypatch):
    expected = release(TAPS, STOPS, **EVERYTHING)
    client.wait_for_workers(2)
    end_the_workers_in_the_second_round(client, monkeypatch, tmp_path / "died")
    assert_same(release(logged_source(tmp_path), STOPS, **EVERYTHING), expected)
    assert (tmp_path / "died").exists() and list(tmp_path.glob("*-1"))


def test_a_source_that_changes_on_a_retry_is_refused(client, tmp_path, monkeypatch):
    client.wait_for_workers(2)
    end_the_workers_in_the_second_round(client, monkeypatch, tmp_path / "died")
    with pytest.raises(InputError, match="gave other rows"):
        release(logged_source(tmp_path, change_on_retry=True), STOPS, **EVERYTHING)


@pytest.mark.parametrize(
    ("taps", "options"),
    [
        (TAPS.assign(card=np.arange(len(TAPS))), {}),
        (TAPS.assign(stop="nowhere"), {}),
        (TAPS.rename(columns={"card": "rider"}), {}),
        (TAPS, {"time_field": "time", "start": "2020-01-01", "end": "2020-02-01"}),
        (TAPS.assign(kind="top-up"), {"time_field": "time", "tap_field": "kind"}),
    ],
    ids=["row numbers", "unknown stops", "no such field", "another period", "no entries"],
)
def test_refusals_are_those_of_one_machine(taps, options):
    messages = []
    for source in (taps, split(taps)):
        with pytest.raises(InputError) as refusal:
            release(source, STOPS, **options)
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("13/03/2026 08:00", "03/14/2026 08:00", "different orders. Set DATE_ORDER"),
        ("13/03/2026 08:00", "02/03/2026 08:00", "row 1 of partition 1: .* Set DATE_ORDER"),
        ("2026-03-02T08:00+01:00", "2026-03-02T08:00+02:00", "different UTC offsets"),
    ],
)
def test_partitions_cannot_read_times_in_different_ways(first, second, message):
    taps = taps_at([1, 2] * 10, [0] * 20, time=[first] * 10 + [second] * 10)
    with pytest.raises(InputError, match=message):
        release(split(taps, 2), STOPS, time_field="time", time_band=60)


def test_a_partition_may_be_empty_or_wholly_unusable():
    taps = TAPS.assign(stop=TAPS["stop"].where(TAPS.index >= len(TAPS) // 4, "nowhere"), number=TAPS.index)
    parts, last = split(taps), len(taps) * 2 // 3
    assert_same(release(parts[parts["number"] < last], STOPS, seed=6), release(taps[:last], STOPS, seed=6))


def test_other_jobs_fetch_the_partitions():
    assert_same(release(TAPS, split(STOPS), seed=7), release(TAPS, STOPS, seed=7))


def test_diagnostics_need_the_client(client):
    with distributed.Client(client.scheduler.address):
        result = release(split(TAPS), STOPS)
    with pytest.raises(InputError, match=r"client .* is closed"):
        result.private.diagnostics()


@pytest.mark.parametrize("options", [{}, {"destination_field": None, "unit": "rider-day"}], ids=["exits", "inferred"])
def test_loads(options):
    city = generated(6000, 4, 3).with_crowd(900, 0, 1, 4, 2)
    given = FIELDS | {"gtfs": city.feed, "start": "2026-03-02", "end": "2026-03-06", "seed": 1} | options
    assert_as_on_one_machine(partial(core.privatize_loads, **given), city.taps.sort_values("tap_on_time").reset_index())
