"""The layers and fields of a stream."""

from ..publishing.kinds import Figure, Kind, LayerKind, Profile
from ..publishing.shared_texts import END_FIELDS, MARGIN, ROAD_MODEL, SPAN_FIELDS, STREET_FIELDS

STREAM = Kind(
    layers={
        "output": LayerKind(
            "counts",
            "Counts over time",
            "The count at each place that is busy enough to show, while that count stands. A place and time with no "
            "row is withheld, which does not mean empty.",
        ),
        "streets": LayerKind(
            "streets", "Streets over time", "Road segments, joined until their count stands out from the noise."
        ),
        "zones": LayerKind(
            "zones",
            "Zones over time",
            "Totals in squares that are as small as the noise allows.",
            mapped=False,
            backdrop="The shaded zones hold all the traffic in them.",
        ),
        "model": ROAD_MODEL,
        "budget": LayerKind("budget", "Privacy budget", "How much of the privacy loss ε was spent at each time step."),
    },
    fields={
        **SPAN_FIELDS,
        **STREET_FIELDS,
        "name": "The name of the road that most of the street lies on. Other long parts follow, each after a slash.",
        "cell_id": "The id of the road segment or other place.",
        **END_FIELDS,
        "noisy_count": "The count at each moment of the row, with random noise, and not a sum over the row's time. "
        "It is often a mean over the minutes before: the statement says what is counted.",
        "margin95": MARGIN,
        "per_km": "The count for each kilometre of road.",
        "zone_id": "The id of the zone.",
        "zone_km": "The side of the zone's square, in kilometres. It is blank for the zone that holds every place.",
        "cells": "The number of road segments or other places in the zone.",
        "per_cell": "The count for each of those places, on average.",
        "tick": "The number of the time step, from the start of the feed.",
        "epsilon_spent": "The privacy loss ε that was spent at this time step.",
        "window_spent": "The privacy loss ε that was spent in the protected span of time that ends at this step.",
        "action": "What the feed did at this time step, such as measuring afresh or repeating its last counts.",
    },
    levels=True,
    figures={
        "noisy_count": Figure(
            "Count", "vehicles or people", {"per_km": "present per km", "per_cell": "present per segment or cell"}
        )
    },
    profiles=(
        Profile("model", "Vehicles or people", "vehicle_minutes", minutes=True),
        Profile("zones", "Published counts", levels=True),
        Profile("output", "Published counts", levels=True),
    ),
    ground=("zones", "output"),
    first_map="streets",
    public_texts=("GAPS",),
)
