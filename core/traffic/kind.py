"""The layers and fields of a release of road traffic."""

from collections.abc import Collection
from dataclasses import replace

from ..publishing.kinds import Figure, Kind, LayerKind, Profile
from ..publishing.schema import Facts, Measure, Ratio, Schema
from ..publishing.shared_texts import (
    AREA_FIELDS,
    BAND_FIELDS,
    ESTIMATED_MINUTES,
    MARGIN,
    MINUTES,
    ROAD_MODEL,
    STREET_FIELDS,
)
from .speeds import tuning

_WITH_SPEEDS = {"vehicle_km": "vehicle-km", "moving_minutes": "minutes under way"}
_SPEED_FIELDS = {
    "vehicles": "How many of the fleet's vehicles passed, as a mean over the street's length, with random noise.",
    "speed_kmh": "The mean speed in km/h, with random noise. Time in queues counts, and time parked does not. It is "
    "blank where it is too uncertain.",
    "vehicle_km": "The kilometres that the fleet's vehicles drove, with random noise.",
    "moving_minutes": "The part of vehicle_minutes in which vehicles drove or stood in a queue.",
    "delay_percent": "How much longer the street takes than in its own quietest interval, in percent. It is blank if "
    "the street has only one interval.",
    "period_vehicles_per_hour": "The vehicles that passed in a mean hour of the whole period, in this direction. It is "
    "blank where it cannot be told from zero.",
    "period_speed_kmh": "The mean speed in this direction over the whole period.",
}
_ESTIMATED = {
    "vehicle_minutes": ESTIMATED_MINUTES,
    "moving_minutes": "The part of vehicle_minutes in which vehicles drove or stood in a queue.",
    "vehicle_km": "Estimated kilometres driven. For the speed of some rows, divide their sum by that of "
    "moving_minutes, and multiply by 60.",
    "speed_kmh": "The estimated mean speed in km/h, for finding routes. A quiet road has that of the roads around it.",
}


def _measures(facts: Facts, _figures: Facts, _fields: Collection[str]) -> list[Measure]:
    field, by_band = "vehicle_minutes", facts.get("band_sum_error")
    return [
        Measure("vehicle-minutes", facts["sum_error"], field, decimals=1, model=("", field), band_error=by_band),
        *(
            Measure(_WITH_SPEEDS[field], whole, field, field, decimals=1, model=("", field), band_error=by_band)
            for field, (whole, by_band) in facts.get("speed_errors", {}).items()
        ),
    ]


TRAFFIC = Kind(
    layers={
        "output": LayerKind(
            "streets",
            "Streets",
            "Traffic over the whole period, on stretches of road that are busy enough to show. Other roads need not "
            "be empty.",
        ),
        "speeds": LayerKind(
            "vehicles_and_speeds",
            "Vehicles and speeds",
            "The vehicles that passed along each street and their mean speed, by direction and by time where there is "
            "enough traffic. They are those of one fleet, and not all traffic.",
        ),
        "bands": LayerKind(
            "streets_by_time",
            "Streets by time",
            "The same streets at each time. A measured figure has a margin, and a modelled one has none.",
            whole="output",
        ),
        "areas": LayerKind("areas", "Areas", "The traffic that is on no published street, summed by area."),
        "totals": LayerKind(
            "totals",
            "Totals",
            "All traffic, over the whole period and at each time.",
            {"vehicles": "The mean number of vehicles on the roads at one moment."},
        ),
        "segments": LayerKind(
            "segments",
            "Road segments",
            "Every road segment, with its minutes of traffic.",
            _ESTIMATED,
            modelled=True,
            mapped=False,
        ),
        "model": replace(ROAD_MODEL, fields=_ESTIMATED),
    },
    fields={
        **BAND_FIELDS,
        **STREET_FIELDS,
        "cell_id": "The id of the road segment.",
        "area_id": AREA_FIELDS["area_id"],
        "vehicle_minutes": MINUTES,
        "margin95": f"The margin of vehicle_minutes. {MARGIN}",
        "per_km": "Vehicle-minutes for each kilometre of road.",
        "length_km": "The length of the road that the row covers, in kilometres.",
        "name": "The name of the street. An area is named after its busiest road, by the noisy figures.",
        "vehicles_per_km": "The mean number of vehicles on each kilometre at one moment.",
        "basis": "Whether this street was measured at this time, or only modelled. A modelled figure rests mostly on "
        "the street's part of the city, and has no margin.",
        **_SPEED_FIELDS,
        **{f"{field}_margin95": f"The margin of {field}. {MARGIN}" for field in _SPEED_FIELDS},
        "direction": "The way that the vehicles went, in which the line is also drawn, or both ways together.",
        "vehicles_per_hour": "The vehicles that passed, for each hour that the row covers.",
        "modelled_vehicles": "The vehicles that passed, by the pattern over time of this part of the city.",
        "modelled_speed_kmh": "The mean speed in km/h, by the pattern over time of like roads nearby.",
        "modelled_delay_percent": "How much longer the street takes at that speed than in its quiet hours, in percent.",
        "one_way": "The ways in which the segment may be driven, as it is drawn: forward, backward or both.",
        "scope": "Whether the row covers the whole period, or one interval (band) of it. Do not add the two.",
    },
    other_counts={"vehicle_minutes": "vehicle-minutes"},
    first_map="speeds",
    figures={
        "period_vehicles_per_hour": Figure("Vehicles", "vehicles an hour", of_period=True),
        "period_speed_kmh": Figure("Speed", "km/h", of_period=True),
        "vehicles": Figure("Vehicles", "vehicles", {"vehicles_per_hour": "vehicles an hour"}),
        "speed_kmh": Figure("Speed", "km/h", modelled="modelled_speed_kmh"),
        "delay_percent": Figure("Delay", "% longer than at its quietest"),
        "vehicle_minutes": Figure(rates={"per_km": "vehicle-minutes per km", "vehicles_per_km": "vehicles per km"}),
    },
    profiles=(Profile("totals", "Vehicles", "vehicles", levels=True, rows=("scope", "band")),),
    ground=("segments", "output"),
    schema=Schema(
        "Privatize road traffic",
        _measures,
        ratios=[Ratio("speed (km/h)", "speed_kmh", "vehicle-km", "minutes under way", 60, *tuning.CORRELATIONS)],
        places="segments",
        noun="road segment",
        groups=("output", "areas"),
        members="segment_ids",
        groups_noun="streets",
        all_grouped=False,
        left_out=["Time that one vehicle alone spends at a place, such as parking, is left out."],
    ),
)
