"""For each algorithm, the least that it needs to run on the sample city."""

MORNING = {"START": "2026-03-02T07:00:00", "END": "2026-03-02T09:00:00"}


def examples(city):
    taps = {"INPUT": city["OUTPUT_TAPS"], "PERSON_FIELD": "card_id"}
    fleet = {
        "INPUT": city["OUTPUT_POSITIONS"],
        "PERSON_FIELD": "vehicle_id",
        "TIME_FIELD": "timestamp",
        "CELLS": city["OUTPUT_STREETS"],
        **MORNING,
    }
    return {
        "createsampledata": {"SCALE": 0.1},
        "privatizestopcounts": {"INPUT": city["OUTPUT"], "COUNT_FIELDS": "boardings"},
        "privatizetrips": {**taps, "ORIGIN_FIELD": "tap_on_stop", "STOPS": city["OUTPUT"], "STOP_ID_FIELD": "stop_id"},
        "privatizeloads": {
            **taps,
            "GTFS": city["OUTPUT_GTFS"],
            "ROUTE_FIELD": "route_id",
            "ORIGIN_FIELD": "tap_on_stop",
            "TIME_FIELD": "tap_on_time",
        },
        "privatizetraffic": fleet,
        "replaytrajectorystream": fleet,
        "cloakingwindowband": {"INPUT": city["OUTPUT_ROUTES"], "HEADWAY_FIELD": "headway_min"},
        "cloaktimestamps": {
            **taps,
            "TIME_FIELD": "tap_on_time",
            "STOP_FIELD": "tap_on_stop",
            "GTFS": city["OUTPUT_GTFS"],
        },
        "assessrisk": {**taps, "TIME_FIELD": "tap_on_time", "STOP_FIELD": "tap_on_stop", "GTFS": city["OUTPUT_GTFS"]},
        "chooseepsilon": {"INPUT": city["OUTPUT"], "COUNT_FIELD": "boardings"},
        "manageledger": {"CEILING": 3},
    }


ALGORITHMS = list(
    examples(dict.fromkeys(f"OUTPUT{part}" for part in ("", "_TAPS", "_POSITIONS", "_STREETS", "_ROUTES", "_GTFS")))
)
OF_A_RELEASE = [
    "summarizerelease",
    "writerelease",
    "packagerelease",
    "writeapprovalmemo",
]  # these read a release, and have tests of their own
