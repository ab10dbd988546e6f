"""The layers and fields of a release of road traffic."""

from collections.abc import Collection

from ..publishing.kinds import Kind, LayerKind, Profile
from ..publishing.schema import Facts, Measure, Schema
from ..publishing.shared_texts import (
    AREA_FIELDS,
    BAND_FIELDS,
    ESTIMATED_MINUTES,
    MARGIN,
    MINUTES,
    ROAD_MODEL,
    STREET_FIELDS,
)


def _measures(facts: Facts, _figures: Facts, _fields: Collection[str]) -> list[Measure]:
    field, by_band = "vehicle_minutes", facts.get("band_sum_error")
    return [Measure("vehicle-minutes", facts["sum_error"], field, decimals=1, model=("", field), band_error=by_band)]


TRAFFIC = Kind(
    layers={
        "output": LayerKind(
            "streets",
            "Streets",
            "Traffic over the whole period, on stretches of road that are busy enough to show. Other roads need not "
            "be empty.",
        ),
        "bands": LayerKind(
            "streets_by_time",
            "Streets by time",
            "The same streets at each time. A measured figure has a margin, and a modelled one has none.",
        ),
        "areas": LayerKind("areas", "Areas", "The traffic that is on no published street, summed by area."),
        "totals": LayerKind("totals", "Totals", "All traffic, over the whole period and at each time."),
        "segments": LayerKind(
            "segments",
            "Road segments",
            "Every road segment, with its minutes of traffic.",
            {"vehicle_minutes": ESTIMATED_MINUTES},
            modelled=True,
            mapped=False,
        ),
        "model": ROAD_MODEL,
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
        "name": "The name of the street.",
        "vehicles_per_km": "The mean number of vehicles on each kilometre at one moment.",
        "basis": "Whether this street was measured at this time, or only modelled. A modelled figure rests mostly on "
        "the street's part of the city, and has no margin.",
        "vehicles": "The mean number of vehicles on the roads at one moment.",
        "scope": "Whether the row covers the whole period, or one interval (band) of it. Do not add the two.",
    },
    other_counts={"vehicle_minutes": "vehicle-minutes"},
    profiles=(Profile("totals", "Vehicles", "vehicles", levels=True, rows=("scope", "band")),),
    ground=("segments", "output"),
    schema=Schema(
        "Privatize road traffic",
        _measures,
        places="segments",
        noun="road segment",
        groups=("output", "areas"),
        members="segment_ids",
        groups_noun="streets",
        all_grouped=False,
    ),
)
