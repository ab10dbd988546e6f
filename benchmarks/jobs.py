"""Each algorithm's run on a sample city, through both interfaces."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transit_privacy import core

from .measure import Run, qgis_process

MORNING = ("2026-03-02T06:00:00", "2026-03-02T10:00:00")


@dataclass(frozen=True)
class Job:
    parameters: dict[str, object]  # for qgis_process
    in_core: Callable[[dict[str, Any]], object] | None = None  # takes the city's frames, and a release of its "trips"
    output: str = "out.gpkg"

    def run(self, name: str, folder: Path) -> Run:
        with tempfile.TemporaryDirectory(dir=folder) as work:
            return qgis_process(name, self.parameters | {"OUTPUT": Path(work) / self.output})


def write_city(folder: Path, scale: float) -> dict[str, object]:
    qgis_process("createsampledata", {"SCALE": scale, "OUTPUT": folder / "city.gpkg"})
    layers = {name: folder / f"city_{name}.gpkg" for name in ("streets", "taps", "positions")}
    files = {"stops": folder / "city.gpkg", "gtfs": folder / "city_gtfs.zip", "trips": folder / "trips.gpkg"}
    city = {"scale": scale, **files, **layers}
    qgis_process("privatizetrips", jobs(city)["privatizetrips"].parameters | {"OUTPUT": city["trips"]})
    return city


def trips_release(frames: dict[str, Any]) -> core.Release:
    taps, stops = frames["taps"], frames["stops"]
    return core.privatize_trips(taps, "card_id", "tap_on_stop", stops, "stop_id", areas=True, totals=True, model="free")


def jobs(city: dict[str, object]) -> dict[str, Job]:
    gtfs, taps = city["gtfs"], ("card_id", "tap_on_time", "tap_on_stop")
    timed_taps = dict(zip(("PERSON_FIELD", "TIME_FIELD", "STOP_FIELD"), taps, strict=True))
    timed_taps |= {"INPUT": city["taps"], "GTFS": gtfs}
    rides = dict(zip(("person_field", "time_field", "origin_field"), taps, strict=True))
    rides["destination_field"] = "tap_off_stop"
    fixes = {"INPUT": city["positions"], "PERSON_FIELD": "vehicle_id", "TIME_FIELD": "timestamp"}
    fixes |= {"CELLS": city["streets"], "START": MORNING[0], "END": MORNING[1]}
    return {
        "privatizestopcounts": Job(
            {"INPUT": city["stops"], "COUNT_FIELDS": "boardings"},
            lambda f: core.privatize_stop_counts(f["stops"], "boardings"),
        ),
        "privatizetrips": Job(
            {"INPUT": city["taps"], "PERSON_FIELD": "card_id", "ORIGIN_FIELD": "tap_on_stop"}
            | {"STOPS": city["stops"], "STOP_ID_FIELD": "stop_id"},
            trips_release,
        ),
        "privatizeloads": Job(
            {"INPUT": city["taps"], "GTFS": gtfs} | {name.upper(): field for name, field in rides.items()},
            lambda f: core.privatize_loads(f["taps"], gtfs, **rides),
        ),
        "privatizetraffic": Job(
            fixes, lambda f: core.privatize_traffic(f["positions"], "vehicle_id", "timestamp", f["streets"], *MORNING)
        ),
        "replaytrajectorystream": Job(
            fixes,
            lambda f: core.replay_trajectory_stream(f["positions"], "vehicle_id", "timestamp", f["streets"], *MORNING),
        ),
        "cloakingwindowband": Job({"GTFS": gtfs}, lambda f: core.cloaking_window_band(gtfs=gtfs)),
        "cloaktimestamps": Job(
            timed_taps | {"ACCEPT_MOVED_PEAK": True},
            lambda f: core.cloak_timestamps(f["taps"], *taps, gtfs=gtfs, accept_moved_peak=True),
        ),
        "assessrisk": Job(timed_taps, lambda f: core.assess_risk(f["taps"], *taps, gtfs=gtfs)),
        "chooseepsilon": Job(
            {"INPUT": city["stops"], "COUNT_FIELD": "boardings"},
            lambda f: core.choose_epsilon(f["stops"], "boardings"),
        ),
        "summarizerelease": Job({"INPUT": city["trips"]}, lambda f: core.summarize_release(f["trips"])),
        "packagerelease": Job({"INPUT": city["trips"], "LICENSE": "CC-BY-4.0"}, output="package"),
        "writeapprovalmemo": Job({"INPUT": city["trips"]}, output="memo.pdf"),
        "writerelease": Job({"INPUT": city["trips"]}),
        "manageledger": Job({}, lambda f: core.manage_ledger(core.Ledger())),
        "createsampledata": Job({"SCALE": city["scale"]}, lambda f: core.create_sample_data(city["scale"])),
    }
