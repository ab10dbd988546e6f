"""The layers and fields of cloaked records, and of the time windows that would cloak them."""

from ..publishing.kinds import Figure, Kind, LayerKind, Profile
from ..publishing.shared_texts import SQUARE_FIELDS

CLOAKED = Kind(
    layers={
        "output": LayerKind(
            "records",
            "Records",
            "A row for each person or tap at a place in a time window, with no id or exact time.",
            shown_by="cells",
        ),
        "cells": LayerKind(
            "counts", "Counts by place and time", "The same records, counted. Counts that were too small have no row."
        ),
    },
    fields={
        **SQUARE_FIELDS,
        "start_time": "The start of the time window that stands for the exact time.",
        "end_time": "The end of that window. That moment itself is not included.",
        "records": "The number of records at this place in this window. It has no noise.",
    },
    other_counts={"records": "records"},
    profiles=(Profile("cells", "Published records"), Profile("output", "Published records")),
)
WINDOWS = Kind(
    layers={
        "output": LayerKind("windows", "Time windows", "The window that would hide a departure, for each service."),
        "stops": LayerKind("stops", "Time windows by stop", "The same for each stop of each service."),
    },
    fields={
        "time_of_day": "The part of the day that the row covers.",
        "trips": "The number of trips that the service runs.",
        "alone_share": "The share of departures that are alone in their window, from 0 to 1.",
        "headway_min": "The minutes between departures.",
        "floor_min": "The narrowest usable window, in minutes.",
        "ceiling_min": "The widest usable window, in minutes.",
        "feasible": "True where a usable window exists.",
        "chosen_window_min": "The window that was chosen, in minutes.",
        "timetable_candidates": "The most departures in one window.",
        "guaranteed_candidates": "The fewest departures in one window.",
        "timetable_bits": "The uncertainty about which departure was taken, in bits.",
        "verdict": "Whether the window hides a departure among others.",
        "two_feeds": "True where a longer cycle would protect the service.",
        "advice": "What would protect the service.",
        "first_last": "The first and last services, which no window hides.",
        "offset_min": "The minutes by which the windows are shifted from midnight.",
        "offset_version": "The version of the rule that places the windows.",
        "time_zone": "The time zone of the windows.",
    },
    figures={"chosen_window_min": Figure("Time window", "minutes", verdict="verdict")},
    verdicts={"protected": "#0072b2", "weak": "#e69f00", "no window": "#a63603"},
    ground=("stops", "output"),
    first_map="stops",
    public_texts=("CYCLE", "TIMES_OF_DAY"),
)
