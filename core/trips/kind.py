"""The layers and fields of a release of trips."""

from collections.abc import Collection
from dataclasses import replace

from ..errors import InputError
from ..publishing.kinds import Figure, Kind, LayerKind, Profile
from ..publishing.schema import Facts, Measure, Schema
from ..publishing.shared_texts import AREAS, BAND_FIELDS, COUNT_FIELDS, END_FIELDS, MARGIN, SQUARE_FIELDS, TOTALS

_EXITS = "trips with a known destination"  # the table that is measured where many trips have none


def _measures(facts: Facts, _: Facts, fields: Collection[str]) -> list[Measure]:
    if facts["total"] is None:
        raise InputError(
            "A release of trips that has no counts cannot be summarized. This one had too few riders, and says only "
            f"that there were at least {facts['total_at_least']:,} trips. Release a longer period or a larger region."
        )
    both = "noisy_count" not in fields
    boardings = Measure(
        "boardings",
        facts["sum_error"],
        prefix="boardings" if both else None,
        model=("origin", "trips"),
        band_error=facts.get("band_sum_error"),
        flow_error=facts.get("flow_sum_error"),
        total=(facts["total"], facts["total_margin95"]),
        threshold=facts["threshold"],
    )
    alightings = replace(
        boardings,
        name="alightings",
        prefix="alightings",
        model=("destination", "trips"),
        band_error=facts.get("arrival_sum_error", boardings.band_error),
        flow_error=None,
        total=(float("nan"), facts["total_margin95"]) if _EXITS in facts["tables"] else boardings.total,
        partial=True,
    )
    return [boardings, alightings] if both else [boardings]


TRIPS = Kind(
    layers={
        "output": LayerKind(
            "places",
            "Trips by place",
            "Trips at each stop or zone. A count too small to trust is withheld.",
            whole="stops",
        ),
        "stops": LayerKind("stops", "Trips by stop", "Trips at each stop, over the whole period."),
        "areas": AREAS,
        "od": LayerKind(
            "flows", "Flows", "Trips between pairs of places. A pair with no row is withheld, which does not mean zero."
        ),
        "corridors": LayerKind(
            "corridors", "Corridors", "Trips between groups of neighbouring places. A line does not show a route."
        ),
        "transfers": LayerKind(
            "transfers",
            "Transfers",
            "The main places at which riders change. A place with no row is withheld, which does not mean zero.",
            {"noisy_count": "The number of journeys whose first transfer is here, with random noise."},
        ),
        "travel": LayerKind(
            "travel",
            "Travel times and distances",
            "The mean minutes and kilometres of trips, by the area where they began, by corridor and by time, and the "
            "share of trips in each class of time and distance. A figure that is too uncertain is blank.",
            {"stop_ids": AREAS.fields["stop_ids"]},
        ),
        "totals": TOTALS,
        "model": LayerKind(
            "model",
            "Estimates for adding up",
            "Trips with nothing withheld. The rows are not real trips.",
            modelled=True,
        ),
    },
    fields={
        **COUNT_FIELDS,
        **BAND_FIELDS,
        **SQUARE_FIELDS,
        **END_FIELDS,
        "noisy_count": "The number of trips, with random noise. It is blank where it is withheld, which does not "
        "mean zero.",
        "day_type": "The kind of day that the row sums. It is blank where the row sums all of them.",
        "days": "The number of days that the row sums.",
        "per_day": "The mean number of trips a day, with random noise.",
        "per_day_margin95": f"The margin of the mean a day. {MARGIN}",
        "total_of": "How the total is split. Add up only rows that have the same value here.",
        "trips": "The estimated number of trips. Use it only in sums of many rows.",
        "area_total": "The area's trips over all its rows. It is repeated on each of them, so do not add it up.",
        "place_total": "The place's trips over all its rows. It is repeated on each of them, so do not add it up.",
        "name": "The public name of the place. A group of places is named after its busiest, by the noisy counts.",
        "origin_name": "The name of the place, or the group of places, where the trips began.",
        "destination_name": "The name of the place, or the group of places, where the trips ended.",
        "corridor_total": "The corridor's trips over all its rows. It is repeated on each, so do not add it up.",
        "corridor_id": "The number of the corridor in this release.",
        "origin_near": "The id of the busiest place in the group where the trips began.",
        "destination_near": "The id of the busiest place in the group where the trips ended.",
        "origin_stop_ids": "The ids of the places where the trips began, as a JSON list.",
        "destination_stop_ids": "The ids of the places where the trips ended, as a JSON list.",
        "travel_of": "What the row is for: all trips, an interval, a category, a corridor, an area or a class.",
        "mean_minutes": "The mean time from the start of a trip to its end, with random noise.",
        "minutes_margin95": f"The margin of the mean minutes. {MARGIN}",
        "mean_km": "The mean straight distance from the start of a trip to its end, with random noise.",
        "km_margin95": f"The margin of the mean kilometres. {MARGIN}",
        "class_from": "The least minutes or kilometres of a trip in the class.",
        "class_to": "Every trip in the class has fewer minutes or kilometres than this. The last class has no limit.",
        "share": "The share of the trips that are in the class, from 0 to 1, with random noise.",
        "share_margin95": f"The margin of the share. {MARGIN}",
    },
    counts="trips",
    figures={"mean_minutes": Figure("Mean travel time", "minutes"), "mean_km": Figure("Mean distance", "km")},
    profiles=(Profile("totals", rows=("total_of", "band")), Profile("output", "Published records")),
    ground=("stops", "output"),
    first_map="stops",
    public_texts=("GROUP_VALUES",),
    schema=Schema("Privatize trip records", _measures, polygon_noun="zone"),
)
