"""The layers and fields of a summary."""

from ..publishing.kinds import Kind, LayerKind, Profile
from ..publishing.shared_texts import MARGIN, MINUTES, SPAN_FIELDS

SUMMARY = Kind(
    layers={
        "output": LayerKind(
            "summary",
            "Summary",
            "Sums of the release, which include the places that it withholds. If it is compared with an earlier "
            "release, only a change that is larger than the noise is marked.",
        ),
        "totals": LayerKind("totals", "Totals", "The same for the whole system, and for what lies in no row's place."),
        "od": LayerKind(
            "flows", "Flows", "Trips between zones. A pair with no row is too uncertain to show, and need not be zero."
        ),
    },
    fields={
        **SPAN_FIELDS,
        "band": "The date or the time of day that the row covers. A time of day is summed over all the days.",
        "area_id": "The number of the area in the release.",
        "street_id": "The number of the street in the release. It is blank in the row for all other roads.",
        "name": "The name of the street or the zone.",
        "zone_id": "The id of the zone.",
        "origin": "The id of the zone where the trips began.",
        "destination": "The id of the zone where the trips ended.",
        "km2": "The size of the zone or area, in square kilometres.",
        "length_km": "The length of the street or the corridor, in kilometres.",
        "total_of": "What the row sums. Do not add rows that differ here.",
        "noisy_count": "The count, with random noise. It includes places that the release withholds.",
        "vehicle_minutes": MINUTES,
        "vehicle_km": "The kilometres that the fleet's vehicles drove, with random noise.",
        "moving_minutes": "The part of vehicle_minutes in which vehicles drove or stood in a queue.",
        "speed_kmh": "The mean speed in km/h: vehicle_km over moving_minutes. It is blank where it is too uncertain.",
        "margin95": MARGIN,
        "basis": "Whether the sum was measured, or only modelled. A modelled sum rests on the pattern of its part "
        "of the city, can miss a crowd, and has no margin.",
        "earlier": "The same figure from the earlier release. The statement says whether it was brought to the length "
        "of the later period.",
        "earlier_margin95": f"The margin of the earlier figure. {MARGIN}",
        "change": "The later figure less the earlier one.",
        "change_margin95": f"The margin of the change. {MARGIN}",
        "change_percent": "The change as a percentage of the earlier figure. It is blank where that may be zero.",
        "verdict": "A rise or a fall where the change is larger than its margin, and otherwise no clear change.",
        "list_changed": "True where the row has a stop or a road segment that only one of the two releases lists.",
    },
    counts_fact="count_fields",
    other_counts={"vehicle_minutes": "vehicle-minutes"},
    profiles=(Profile("totals", rows=("total_of", "everything")), Profile("output", "Published records")),
)
