"""Each algorithm's run on a sample city, through both interfaces."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from transit_privacy import core

from .measure import qgis_process

MORNING = ("2026-03-02T06:00:00", "2026-03-02T10:00:00")


@dataclass(frozen=True)
class Job:
    parameters: dict[str, object]  # for qgis_process
    in_core: Callable[[dict[str, pd.DataFrame]], object]  # takes the city's frames


def write_city(folder: Path, scale: float) -> dict[str, object]:
    qgis_process("createsampledata", {"SCALE": scale, "OUTPUT": folder / "city.gpkg"})
    layers = {name: folder / f"city_{name}.gpkg" for name in ("streets", "taps", "positions")}
    return {"scale": scale, "stops": folder / "city.gpkg", "gtfs": folder / "city_gtfs.zip", **layers}


def jobs(city: dict[str, object]) -> dict[str, Job]:
    gtfs, taps = city["gtfs"], ("card_id", "tap_on_time", "tap_on_stop")
    timed_taps = dict(zip(("PERSON_FIELD", "TIME_FIELD", "STOP_FIELD"), taps, strict=True))
    timed_taps |= {"INPUT": city["taps"], "GTFS": gtfs}
    return {
        "privatizestopcounts": Job(
            {"INPUT": city["stops"], "COUNT_FIELDS": "boardings"},
            lambda f: core.privatize_stop_counts(f["stops"], "boardings"),
        ),
        "privatizetrips": Job(
            {"INPUT": city["taps"], "PERSON_FIELD": "card_id", "ORIGIN_FIELD": "tap_on_stop"}
            | {"STOPS": city["stops"], "STOP_ID_FIELD": "stop_id"},
            lambda f: core.privatize_trips(f["taps"], "card_id", "tap_on_stop", f["stops"], "stop_id"),
        ),
        "replaytrajectorystream": Job(
            {"INPUT": city["positions"], "PERSON_FIELD": "vehicle_id", "TIME_FIELD": "timestamp"}
            | {"CELLS": city["streets"], "START": MORNING[0], "END": MORNING[1]},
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
        "manageledger": Job({}, lambda f: core.manage_ledger(core.Ledger())),
        "createsampledata": Job({"SCALE": city["scale"]}, lambda f: core.create_sample_data(city["scale"])),
    }
